#include "bench/peers/peers.h"

#include <float.h>
#include <string.h>

// Like Plica's program, the loops learn the sizes only when they are called.
enum { MOST_CLUSTERS = 32, MOST_DIMENSIONS = 16, LANES = 32 };

// What one thread keeps.
typedef struct Sums {
    APART int64_t sizes[MOST_CLUSTERS];
    double totals[MOST_CLUSTERS * MOST_DIMENSIONS];
} Sums;

static Sums *sums;

static inline int64_t nearest(const double *point, const double *centres, int64_t k, int64_t d) {
    int64_t best = 0;
    double least = DBL_MAX;
    for (int64_t c = 0; c < k; c++) {
        double distance = 0;
        for (int64_t j = 0; j < d; j++)
            distance += (centres[c * d + j] - point[j]) * (centres[c * d + j] - point[j]);
        best = distance < least ? c : best;
        least = fmin(least, distance);
    }
    return best;
}

static inline void add_point(Sums *restrict own, const double *point, int64_t c, int64_t d) {
    own->sizes[c]++;
    for (int64_t j = 0; j < d; j++)
        own->totals[c * d + j] += point[j];
}

static void assign_each(Problem *problem, Range range) {
    const double *points = input(problem, 0), *centres = result(problem, 0);
    int64_t k = length(problem, 1), d = width(problem, 1);
    for (int64_t i = range.begin; i < range.end; i++)
        add_point(&sums[range.part], points + i * d, nearest(points + i * d, centres, k, d), d);
}

// A block of points, transposed so that each has a lane.
typedef struct Block {
    APART double by_axis[MOST_DIMENSIONS][LANES];
    double least[LANES];
    int64_t best[LANES];
} Block;

static inline void try_centre(Block *restrict block, const double *centre, int64_t c, int64_t d) {
    double distances[LANES] = {0};
    for (int64_t j = 0; j < d; j++)
        for (int lane = 0; lane < LANES; lane++)
            distances[lane] += (centre[j] - block->by_axis[j][lane]) * (centre[j] - block->by_axis[j][lane]);
    for (int lane = 0; lane < LANES; lane++) {
        block->best[lane] = distances[lane] < block->least[lane] ? c : block->best[lane];
        block->least[lane] = fmin(block->least[lane], distances[lane]);
    }
}

static inline void assign_block(Sums *own, const double *points, const double *centres, int64_t k, int64_t d) {
    Block block;
    for (int lane = 0; lane < LANES; lane++) {
        block.least[lane] = DBL_MAX;
        block.best[lane] = 0;
        for (int64_t j = 0; j < d; j++)
            block.by_axis[j][lane] = points[lane * d + j];
    }
    for (int64_t c = 0; c < k; c++)
        try_centre(&block, centres + c * d, c, d);
    for (int lane = 0; lane < LANES; lane++)
        add_point(own, points + lane * d, block.best[lane], d);
}

static void assign_blocks(Problem *problem, Range range) {
    const double *points = input(problem, 0), *centres = result(problem, 0);
    int64_t k = length(problem, 1), d = width(problem, 1);
    for (; range.begin + LANES <= range.end; range.begin += LANES)
        assign_block(&sums[range.part], points + range.begin * d, centres, k, d);
    assign_each(problem, range);
}

static void move_centres(double *centres, int64_t k, int64_t d) {
    for (int part = 1; part < part_count(); part++) {
        for (int64_t i = 0; i < k * d; i++)
            sums->totals[i] += sums[part].totals[i];
        for (int64_t c = 0; c < k; c++)
            sums->sizes[c] += sums[part].sizes[c];
    }
    for (int64_t c = 0; c < k; c++)
        for (int64_t j = 0; sums->sizes[c] > 0 && j < d; j++)
            centres[c * d + j] = sums->totals[c * d + j] / (double)sums->sizes[c];
}

static void cluster(Problem *problem, Body *assign_points) {
    int64_t k = length(problem, 1), d = width(problem, 1), rounds = *(const int64_t *)input(problem, 2);
    double *centres = memcpy(result(problem, 0), input(problem, 1), k * d * sizeof *centres);
    sums = scratch(0, part_count() * sizeof *sums);
    for (int64_t round = 0; round < rounds; round++) {
        memset(sums, 0, part_count() * sizeof *sums);
        parallel_for(problem, length(problem, 0), assign_points);
        move_centres(centres, k, d);
    }
}

static void kmeans(Problem *problem) {
    cluster(problem, assign_each);
}

static void kmeans_in_lanes(Problem *problem) {
    cluster(problem, assign_blocks);
}

const Method kmeans_methods[] = {{"loop", kmeans}, {"lanes", kmeans_in_lanes, BY_HAND}, {0}};
