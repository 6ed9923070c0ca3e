// Streams and collides in one pass between two lattices, with each row's inside in vectors.
#include "bench/peers/peers.h"

enum { DIRECTIONS = 9, SOLID = DIRECTIONS, VISCOSITY, FORCE, STEPS };
static const int X[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, Y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int OPPOSITE[] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const double WEIGHT[] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

#define EACH_DIRECTION(k) _Pragma("GCC unroll 9") for (int k = 0; k < DIRECTIONS; k++)

static double *spare;

typedef struct Sweep {
    const double *old[DIRECTIONS];
    double *next[DIRECTIONS];
    const uint8_t *solid;
    double rate, force;
    int64_t rows[3]; // where the rows before, at and after the site begin
} Sweep;

__attribute__((always_inline)) static inline void update_site(const Sweep *sweep, int64_t before, int64_t column,
                                                              int64_t after) {
    int64_t here = sweep->rows[1] + column;
    double f[DIRECTIONS], density = 0, u = 0, v = 0;
    EACH_DIRECTION(k) {
        int64_t from = sweep->rows[1 - Y[k]] + (X[k] > 0 ? before : X[k] < 0 ? after : column);
        double bounced = sweep->old[OPPOSITE[k]][here], passed = sweep->old[k][from];
        f[k] = sweep->solid[from] ? bounced : passed;
        density += f[k];
        u += X[k] * f[k];
        v += Y[k] * f[k];
    }
    u /= density;
    v /= density;
    EACH_DIRECTION(k) {
        double along = 3 * (X[k] * u + Y[k] * v);
        double settled = WEIGHT[k] * density * (1 - 1.5 * (u * u + v * v) + along + 0.5 * along * along);
        double fluid = f[k] + sweep->rate * (settled - f[k]) + 3 * WEIGHT[k] * X[k] * sweep->force;
        sweep->next[k][here] = sweep->solid[here] ? WEIGHT[k] : fluid;
    }
}

static inline void update_row(const Sweep *sweep, int64_t n) {
    update_site(sweep, n - 1, 0, 1);
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int64_t column = 1; column < n - 1; column++)
        update_site(sweep, column - 1, column, column + 1);
    update_site(sweep, n - 2, n - 1, 0);
}

static int64_t steps_of(const Problem *problem) {
    return *(const int64_t *)input(problem, STEPS);
}

// The spare fields are an odd number of cache lines apart, so that they do not compete for the same sets.
static int64_t spare_stride(const Problem *problem) {
    return 8 * ((length(problem, 0) * width(problem, 0) / 8 + 16) | 1);
}

// The last step writes the results.
static double *field_after(const Problem *problem, int step, int k) {
    return (steps_of(problem) - step) % 2 ? result(problem, k) : spare + k * spare_stride(problem);
}

static void update_rows(Problem *problem, Range range) {
    Sweep sweep = {.solid = input(problem, SOLID),
                   .rate = 1 / (3 * *(const double *)input(problem, VISCOSITY) + 0.5),
                   .force = *(const double *)input(problem, FORCE)};
    EACH_DIRECTION(k) {
        sweep.old[k] = range.step == 0 ? input(problem, k) : field_after(problem, range.step - 1, k);
        sweep.next[k] = field_after(problem, range.step, k);
    }
    int64_t height = length(problem, 0), n = width(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++) {
        sweep.rows[0] = (row > 0 ? row - 1 : height - 1) * n;
        sweep.rows[1] = row * n;
        sweep.rows[2] = (row < height - 1 ? row + 1 : 0) * n;
        update_row(&sweep, n);
    }
}

static void lattice(Problem *problem) {
    spare = scratch(0, DIRECTIONS * spare_stride(problem) * sizeof *spare);
    parallel_steps(problem, (int)steps_of(problem), length(problem, 0), update_rows);
}

const Method lattice_methods[] = {{"two lattices", lattice}, {0}};
