// A parallel counting sort into cells, and then a search of nine runs of particles around each.
#include "bench/peers/peers.h"

#include <string.h>

static struct {
    int32_t side, count;
    int32_t *next;   // for each part, the size of each cell, and then where its next particle goes
    int32_t *first;  // each cell's first particle
    int32_t *places; // each particle's in the sorted arrays, which follow
    float *x, *y, *z;
    int32_t *others;
} cells;

static inline int32_t cell_at(int32_t i, int32_t j, int32_t k) {
    return (i * cells.side + j) * cells.side + k;
}

static void count_particles(Problem *problem, Range range) {
    const float *x = input(problem, 0), *y = input(problem, 1), *z = input(problem, 2);
    int32_t *restrict sizes = memset(cells.next + range.part * cells.count, 0, cells.count * sizeof *sizes);
    for (int64_t i = range.begin; i < range.end; i++)
        sizes[cell_at((int32_t)x[i], (int32_t)y[i], (int32_t)z[i])]++;
}

static void find_starts(void) {
    int32_t position = 0;
    for (int32_t cell = 0, parts = part_count(); cell < cells.count; cell++) {
        cells.first[cell] = position;
        for (int part = 0; part < parts; part++) {
            int32_t *next = &cells.next[part * cells.count + cell];
            position += *next;
            *next = position - *next;
        }
    }
    cells.first[cells.count] = position;
}

static void place_particles(Problem *problem, Range range) {
    const float *x = input(problem, 0), *y = input(problem, 1), *z = input(problem, 2);
    int32_t *restrict next = cells.next + range.part * cells.count;
    for (int64_t i = range.begin; i < range.end; i++) {
        int32_t place = next[cell_at((int32_t)x[i], (int32_t)y[i], (int32_t)z[i])]++;
        cells.places[i] = place;
        cells.x[place] = x[i];
        cells.y[place] = y[i];
        cells.z[place] = z[i];
    }
}

static inline int32_t count_near(int64_t particle, int32_t begin, int32_t end) {
    const float *x = cells.x, *y = cells.y, *z = cells.z;
    int32_t count = 0;
    for (int32_t i = begin; i < end; i++) {
        float dx = x[i] - x[particle], dy = y[i] - y[particle], dz = z[i] - z[particle];
        count += dx * dx + dy * dy + dz * dz < 1;
    }
    return count;
}

static inline int32_t low(float position) {
    return position >= 1 ? (int32_t)position - 1 : 0;
}

static inline int32_t high(float position) {
    return (int32_t)smaller((int32_t)position + 2, cells.side);
}

static void count_neighbours(Problem *problem, Range range) {
    (void)problem;
    for (int64_t particle = range.begin; particle < range.end; particle++) {
        float x = cells.x[particle], y = cells.y[particle], z = cells.z[particle];
        int32_t others = -1;
        for (int32_t i = low(x); i < high(x); i++)
            for (int32_t j = low(y); j < high(y); j++)
                others += count_near(particle, cells.first[cell_at(i, j, low(z))], cells.first[cell_at(i, j, high(z))]);
        cells.others[particle] = others;
    }
}

// A gather, since threads that scattered would fight over the result's cache lines.
static void restore_order(Problem *problem, Range range) {
    int64_t *counts = result(problem, 0);
    for (int64_t i = range.begin; i < range.end; i++)
        counts[i] = cells.others[cells.places[i]];
}

static void find_room(const Problem *problem) {
    size_t bytes = length(problem, 0) * sizeof(float);
    cells.side = (int32_t)((const int64_t *)input(problem, 3))[0];
    cells.count = cells.side * cells.side * cells.side;
    cells.next = scratch(0, sizeof *cells.next * cells.count * part_count());
    cells.first = scratch(1, sizeof *cells.first * (cells.count + 1));
    cells.places = scratch(2, bytes);
    cells.x = scratch(3, bytes);
    cells.y = scratch(4, bytes);
    cells.z = scratch(5, bytes);
    cells.others = scratch(6, bytes);
}

static void cell_list(Problem *problem) {
    find_room(problem);
    parallel_for(problem, length(problem, 0), count_particles);
    find_starts();
    parallel_for(problem, length(problem, 0), place_particles);
    parallel_for(problem, length(problem, 0), count_neighbours);
    parallel_for(problem, length(problem, 0), restore_order);
}

const Method cell_list_methods[] = {{"counting sort", cell_list}, {0}};
