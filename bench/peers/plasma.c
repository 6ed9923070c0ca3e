// Two passes over the particles: one deposits them in a grid for each thread, and one pushes them.
#include "bench/peers/peers.h"

#include <string.h>

typedef struct Particle {
    double position, velocity, weight;
} Particle;

// These have a point past the last, which is the first again.
static double *grids, *field;

static int64_t cells_of(const Problem *problem) {
    return *(const int64_t *)input(problem, 3);
}

static double *grid_of(const Problem *problem, int part) {
    return grids + part * (cells_of(problem) + 32);
}

static void deposit(Problem *problem, Range range) {
    const Particle *particles = input(problem, 0);
    double *restrict grid = memset(grid_of(problem, range.part), 0, (cells_of(problem) + 1) * sizeof *grid);
    for (int64_t i = range.begin; i < range.end; i++) {
        int32_t cell = (int32_t)particles[i].position;
        double right = particles[i].weight * (particles[i].position - cell);
        grid[cell] += particles[i].weight - right;
        grid[cell + 1] += right;
    }
}

static void merge_grids(const Problem *problem, int64_t cells) {
    for (int part = 1; part < part_count(); part++) {
        const double *other = grid_of(problem, part);
        for (int64_t i = 0; i <= cells; i++)
            grids[i] += other[i];
    }
    grids[0] += grids[cells];
}

static double mean_of(const double *values, int64_t count) {
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += values[i];
    return total / (double)count;
}

static void find_field(int64_t cells) {
    double ions = mean_of(grids, cells), enclosed = 0;
    for (int64_t i = 0; i < cells; i++) {
        double charge = ions - grids[i];
        enclosed += charge;
        field[i] = enclosed - 0.5 * charge;
    }
    double mean = mean_of(field, cells);
    for (int64_t i = 0; i < cells; i++)
        field[i] -= mean;
    field[cells] = field[0];
}

static void push(Problem *problem, Range range) {
    const Particle *particles = input(problem, 0);
    Particle *moved = result(problem, 0);
    const double *at = field, dt = *(const double *)input(problem, 4), ring = (double)cells_of(problem);
#pragma omp simd
    for (int64_t i = range.begin; i < range.end; i++) {
        int32_t cell = (int32_t)particles[i].position;
        double felt = at[cell] + (particles[i].position - cell) * (at[cell + 1] - at[cell]);
        double velocity = particles[i].velocity - dt * felt, position = particles[i].position + dt * velocity;
        position -= ring * floor(position / ring);
        moved[i].position = position < ring ? position : 0;
        moved[i].velocity = velocity;
    }
}

// The grid is too small to be worth sharing out.
static void take_phase(Problem *problem, Range range) {
    if (range.step == 0) {
        deposit(problem, range);
    } else if (range.step == 2) {
        push(problem, range);
    } else if (range.part == 0) {
        merge_grids(problem, cells_of(problem));
        find_field(cells_of(problem));
    }
}

static void plasma(Problem *problem) {
    grids = scratch(0, part_count() * (cells_of(problem) + 32) * sizeof *grids);
    field = scratch(1, (cells_of(problem) + 1) * sizeof *field);
    parallel_steps(problem, 3, length(problem, 0), take_phase);
}

const Method plasma_methods[] = {{"private grids", plasma}, {0}};
