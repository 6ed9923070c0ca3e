#include "bench/peers/peers.h"

#include <string.h>

// ---- histogram ----

enum { BINS = 256, BLOCK = 256, TABLES = 4 };

static struct {
    APART uint32_t counts[BINS];
} tallies[MOST_PARTS];

static void tally(Problem *problem, Range range) {
    const float *x = input(problem, 0);
    uint32_t *counts = memset(tallies[range.part].counts, 0, sizeof tallies->counts);
    for (int64_t i = range.begin; i < range.end; i++)
        counts[(int32_t)(x[i] * BINS)]++;
}

// Finds a block's bins in vectors, and spreads them over several tables so that equal bins do not wait on each other.
static inline void tally_block(const float *x, uint32_t tables[TABLES][BINS]) {
    uint32_t bins[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        bins[i] = (int32_t)(x[i] * BINS);
    for (int i = 0; i < BLOCK; i += TABLES)
        for (int table = 0; table < TABLES; table++)
            tables[table][bins[i + table]]++;
}

static void tally_blocks(Problem *problem, Range range) {
    uint32_t tables[TABLES][BINS] = {0};
    for (; range.begin + BLOCK <= range.end; range.begin += BLOCK)
        tally_block((const float *)input(problem, 0) + range.begin, tables);
    tally(problem, range);
    for (int table = 0; table < TABLES; table++)
        for (int bin = 0; bin < BINS; bin++)
            tallies[range.part].counts[bin] += tables[table][bin];
}

static void tally_and_merge(Problem *problem, Body *body) {
    parallel_for(problem, length(problem, 0), body);
    int64_t *counts = memset(result(problem, 0), 0, BINS * sizeof *counts);
    for (int part = 0; part < part_count(); part++)
        for (int bin = 0; bin < BINS; bin++)
            counts[bin] += tallies[part].counts[bin];
}

static void histogram(Problem *problem) {
    tally_and_merge(problem, tally);
}

static void histogram_in_blocks(Problem *problem) {
    tally_and_merge(problem, tally_blocks);
}

const Method histogram_methods[] = {{"private counts", histogram}, {"blocks", histogram_in_blocks, BY_HAND}, {0}};

// ---- deposit ----

static double *private_grids;

// The first part works on the result itself.
static double *grid_of(const Problem *problem, int part) {
    return part == 0 ? result(problem, 0) : private_grids + (part - 1) * length(problem, 0);
}

static void deposit_privately(Problem *problem, Range range) {
    const int32_t *cell = input(problem, 1);
    const double *charge = input(problem, 2);
    double *grid = grid_of(problem, range.part);
    if (range.part == 0)
        memcpy(grid, input(problem, 0), length(problem, 0) * sizeof *grid);
    else
        memset(grid, 0, length(problem, 0) * sizeof *grid);
    for (int64_t i = range.begin; i < range.end; i++)
        grid[cell[i]] += charge[i];
}

static void merge_grids(Problem *problem, Range cells) {
    double *restrict grid = result(problem, 0);
    for (int part = 1; part < part_count(); part++) {
        const double *other = grid_of(problem, part);
        for (int64_t i = cells.begin; i < cells.end; i++)
            grid[i] += other[i];
    }
}

static Range cells_of(const Problem *problem, Range range) {
    return share_of(length(problem, 0), range.part, part_count(), range.step);
}

static void deposit_then_merge(Problem *problem, Range range) {
    if (range.step == 0)
        deposit_privately(problem, range);
    else
        merge_grids(problem, cells_of(problem, range));
}

static void deposit_in_copies(Problem *problem) {
    private_grids = scratch(0, (part_count() - 1) * length(problem, 0) * sizeof *private_grids);
    parallel_steps(problem, 2, length(problem, 1), deposit_then_merge);
}

static void deposit_shared(Problem *problem, Range range) {
    const int32_t *cell = input(problem, 1);
    const double *charge = input(problem, 2);
    double *grid = result(problem, 0);
    for (int64_t i = range.begin; i < range.end; i++) {
        double old = grid[cell[i]];
        while (!__atomic_compare_exchange(&grid[cell[i]], &old, &(double){old + charge[i]}, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED))
            continue;
    }
}

static void copy_then_deposit(Problem *problem, Range range) {
    Range cells = cells_of(problem, range);
    if (range.step == 0)
        memcpy(grid_of(problem, 0) + cells.begin, (const double *)input(problem, 0) + cells.begin,
               (cells.end - cells.begin) * sizeof(double));
    else
        deposit_shared(problem, range);
}

static void deposit_atomically(Problem *problem) {
    parallel_steps(problem, 2, length(problem, 1), copy_then_deposit);
}

const Method deposit_methods[] = {{"private grids", deposit_in_copies}, {"atomics", deposit_atomically, THREADED}, {0}};
