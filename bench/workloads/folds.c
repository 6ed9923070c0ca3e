// Workloads that reduce an array, its rows or its segments.
#include "bench/workloads/random.h"
#include "bench/workloads/workloads.h"

#include <math.h>

void pose_dot(Problem *problem, int64_t n) {
    const double *x = uniform_doubles(problem, n), *y = uniform_doubles(problem, n);
    long double total = 0;
    for (int64_t i = 0; i < n; i++)
        total += x[i] * y[i];
    *SCALAR_ANSWER(problem, double) = (double)total;
    problem->tolerance = 1e-11;
}

void pose_stats(Problem *problem, int64_t n) {
    const double *x = uniform_doubles(problem, n);
    double least = x[0], greatest = x[0];
    long double total = 0, squares = 0;
    for (int64_t i = 0; i < n; i++) {
        least = fmin(least, x[i]);
        greatest = fmax(greatest, x[i]);
        total += x[i];
        squares += x[i] * x[i];
    }
    const double answers[] = {least, greatest, (double)total, (double)squares};
    for (int i = 0; i < 4; i++)
        *SCALAR_ANSWER(problem, double) = answers[i];
    problem->tolerance = 1e-11;
}

void pose_argmax(Problem *problem, int64_t n) {
    const float *x = uniform_floats(problem, n);
    int64_t *best = SCALAR_ANSWER(problem, int64_t);
    for (int64_t i = 1; i < n; i++)
        if (x[i] > x[*best])
            *best = i;
}

// Kadane's algorithm.
void pose_mss(Problem *problem, int64_t n) {
    const int32_t *x = random_integers(INPUT(problem, int32_t, n), n, -50, 50);
    int32_t *best = SCALAR_ANSWER(problem, int32_t), ending_here = 0;
    for (int64_t i = 0; i < n; i++) {
        ending_here = (ending_here > 0 ? ending_here : 0) + x[i];
        if (ending_here > *best)
            *best = ending_here;
    }
}

void pose_rowsum(Problem *problem, int64_t n) {
    int64_t width = 7, rows = n / width;
    const float *x = random_floats(INPUT(problem, float, rows, width), rows * width, 0, 1);
    float *totals = ANSWER(problem, float, rows);
    for (int64_t i = 0; i < rows * width; i++)
        totals[i / width] += x[i];
    problem->tolerance = 1e-6;
}

// Zipf's law with exponent 1.8, by rejection from a Pareto distribution; longer rows are cut to 2,000.
static int64_t random_row_length(void) {
    const double power = 0.8, scale = pow(2, power);
    for (;;) {
        double length = floor(pow(1 - random_unit(), -1 / power)), ratio = pow(1 + 1 / length, power);
        if (random_unit() * length * (ratio - 1) / (scale - 1) <= ratio / scale)
            return (int64_t)fmin(length, 2000);
    }
}

static const int32_t *banded_columns(Problem *problem, const int64_t *first, int64_t rows) {
    int32_t *columns = INPUT(problem, int32_t, first[rows]);
    for (int64_t row = 0; row < rows; row++)
        random_integers(columns + first[row], first[row + 1] - first[row], row > 2000 ? row - 2000 : 0,
                        row + 2000 < rows ? row + 2001 : rows);
    return columns;
}

void pose_spmv(Problem *problem, int64_t n) {
    int64_t rows = n / 12, *first = INPUT(problem, int64_t, rows + 1);
    for (int64_t row = 0; row < rows; row++)
        first[row + 1] = first[row] + random_row_length();
    const int32_t *columns = banded_columns(problem, first, rows);
    const double *values = uniform_doubles(problem, first[rows]), *x = uniform_doubles(problem, rows);
    double *y = ANSWER(problem, double, rows);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = first[row]; k < first[row + 1]; k++)
            y[row] += values[k] * x[columns[k]];
    problem->tolerance = 1e-13;
}
