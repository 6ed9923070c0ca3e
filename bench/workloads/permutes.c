// Workloads whose data decides where each element goes.
#include "bench/workloads/random.h"
#include "bench/workloads/workloads.h"

#include <stdlib.h>
#include <string.h>

void pose_histogram(Problem *problem, int64_t n) {
    const float *x = uniform_floats(problem, n);
    int64_t *counts = ANSWER(problem, int64_t, 256);
    for (int64_t i = 0; i < n; i++)
        counts[(int)(x[i] * 256)]++;
}

void pose_deposit(Problem *problem, int64_t n) {
    int64_t cells = n / 8;
    const double *before = uniform_doubles(problem, cells);
    const int32_t *cell = random_integers(INPUT(problem, int32_t, n), n, 0, cells);
    const double *charge = uniform_doubles(problem, n);
    double *after = memcpy(ANSWER(problem, double, cells), before, cells * sizeof *before);
    for (int64_t i = 0; i < n; i++)
        after[cell[i]] += charge[i];
    problem->tolerance = 1e-13;
}

static int compare_keys(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void pose_sort(Problem *problem, int64_t n) {
    int64_t count = n / 4;
    uint32_t *keys = INPUT(problem, uint32_t, count), *sorted = ANSWER(problem, uint32_t, count);
    for (int64_t i = 0; i < count; i++)
        sorted[i] = keys[i] = (uint32_t)random_bits();
    qsort(sorted, count, sizeof *sorted, compare_keys);
}
