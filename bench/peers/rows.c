// The applications that treat each row of a matrix by itself.
#include "bench/peers/peers.h"

#include <math.h>

// ---- tridiagonal ----

enum { MOST_EQUATIONS = 1024, INTERLEAVED = 4 };

// Solves `count` systems in step with each other, from system `first` on.
static inline void solve(Problem *problem, int64_t first, int count) {
    int64_t n = width(problem, 0), start = first * n;
    const double *below = input(problem, 0), *diagonal = input(problem, 1), *above = input(problem, 2);
    const double *right = input(problem, 3);
    double *restrict x = result(problem, 0), ratios[MOST_EQUATIONS][INTERLEAVED];
    double ratio[INTERLEAVED] = {0}, value[INTERLEAVED] = {0};
    for (int64_t i = 0; i < n; i++)
        for (int s = 0; s < count; s++) {
            int64_t at = start + s * n + i;
            double scale = 1 / (diagonal[at] - below[at] * ratio[s]);
            ratios[i][s] = ratio[s] = above[at] * scale;
            x[at] = value[s] = (right[at] - below[at] * value[s]) * scale;
        }
    for (int64_t i = n - 2; i >= 0; i--)
        for (int s = 0; s < count; s++)
            x[start + s * n + i] = value[s] = x[start + s * n + i] - ratios[i][s] * value[s];
}

static void solve_each(Problem *problem, Range range) {
    for (int64_t system = range.begin; system < range.end; system++)
        solve(problem, system, 1);
}

// One system waits on each division in turn; several hide each other's.
static void solve_interleaved(Problem *problem, Range range) {
    for (; range.begin + INTERLEAVED <= range.end; range.begin += INTERLEAVED)
        solve(problem, range.begin, INTERLEAVED);
    solve_each(problem, range);
}

static void tridiagonal(Problem *problem) {
    parallel_for(problem, length(problem, 0), solve_each);
}

static void tridiagonal_interleaved(Problem *problem) {
    parallel_for(problem, length(problem, 0), solve_interleaved);
}

const Method tridiagonal_methods[] = {{"Thomas", tridiagonal}, {"interleaved", tridiagonal_interleaved, BY_HAND}, {0}};

// ---- softmax ----

static inline void scale_to_one(float *shares, int64_t n) {
    float total = 0;
    for (int64_t i = 0; i < n; i++)
        total += shares[i];
    for (int64_t i = 0; i < n; i++)
        shares[i] *= 1 / total;
}

static inline void normalise(const float *restrict scores, float *restrict shares, int64_t n) {
    float greatest = greatest_of(scores, 0, n);
    for (int64_t i = 0; i < n; i++)
        shares[i] = expf(scores[i] - greatest);
    scale_to_one(shares, n);
}

static void normalise_rows(Problem *problem, Range range) {
    int64_t n = width(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++)
        normalise((const float *)input(problem, 0) + row * n, (float *)result(problem, 0) + row * n, n);
}

// The maths library's scalar exp() would take each row's tail, so this has one loop run over several rows.
static inline void normalise_together(const float *restrict scores, float *restrict shares, int64_t rows, int64_t n) {
    for (int64_t start = 0; start < rows * n; start += n) {
        float greatest = greatest_of(scores, start, start + n);
        for (int64_t i = start; i < start + n; i++)
            shares[i] = scores[i] - greatest;
    }
    for (int64_t i = 0; i < rows * n; i++)
        shares[i] = expf(shares[i]);
    for (int64_t start = 0; start < rows * n; start += n)
        scale_to_one(shares + start, n);
}

static void normalise_blocks(Problem *problem, Range range) {
    int64_t n = width(problem, 0), rows = 16;
    for (int64_t row = range.begin; row < range.end; row += rows)
        normalise_together((const float *)input(problem, 0) + row * n, (float *)result(problem, 0) + row * n,
                           smaller(rows, range.end - row), n);
}

static void softmax(Problem *problem) {
    parallel_for(problem, length(problem, 0), normalise_rows);
}

static void softmax_in_blocks(Problem *problem) {
    parallel_for(problem, length(problem, 0), normalise_blocks);
}

const Method softmax_methods[] = {{"rows", softmax}, {"blocks of rows", softmax_in_blocks}, {0}};
