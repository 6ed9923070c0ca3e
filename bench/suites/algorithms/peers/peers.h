// The algorithms in careful OpenMP: the right method, no unpredictable branches, and no intrinsics. Python calls them.
#ifndef PLICA_BENCH_ALGORITHM_PEERS_H
#define PLICA_BENCH_ALGORITHM_PEERS_H

#include <omp.h>
#include <stdint.h>

// Two rows of two.
typedef struct Matrix {
    double a, b, c, d;
} Matrix;

// selecting.c
long between(const double *x, long n, double low, double high, double *spare, double *kept, long *below);
void greatest(const float *x, long n, long k, float *heaps);
void merge(const uint64_t *a, long n, const uint64_t *b, long m, uint64_t *out);

// grouping.c
long group_by(const uint64_t *keys, const double *values, long n, uint64_t *distinct, double *totals);

// scans.c
void lexer(const uint8_t *text, long n, const uint8_t *moves, uint8_t *states);
void flagged_scan(const float *x, const uint8_t *starts, long n, float *out);
void rolling_max(const float *x, long n, long w, float *out);
void rolling_mean(const double *x, long n, long w, double *out);
void matrix_scan(const Matrix *m, long n, Matrix *out);
long find_first(const int32_t *x, long n, long wanted);

// geometry.c
long quickhull(const double *x, const double *y, long n, int32_t *spare, int32_t *hull);

// contractions.c
void batched_4(const float *a, const float *b, long n, float *out);
void distances(const float *p, const float *q, long n, float *turned, float *out);
void finish_distances(float *products, long n, const float *pp, const float *qq);

// solvers.c
#define SOLVER_SIZES(X) X(3) X(5) X(8)
#define DECLARE_SOLVERS(n)                                                     \
    void solve_##n(const double *a, const double *b, long count, double *out); \
    void inverse_##n(const double *a, long count, double *out);                \
    void det_##n(const double *a, long count, double *out);                    \
    void cholesky_##n(const double *a, long count, double *out);
SOLVER_SIZES(DECLARE_SOLVERS)

// ---- Sharing a range among a team ----

enum { MOST_THREADS = 64 };

typedef struct Share {
    long index, count, lo, hi;
} Share;

static inline Share my_share(long n) {
    long index = omp_get_thread_num(), count = omp_get_num_threads();
    return (Share){index, count, n * index / count, n * (index + 1) / count};
}

static inline long least(long a, long b) {
    return a < b ? a : b;
}

// The total of `mine` over the earlier threads. Every thread of a team must call it.
static inline long before(long *counts, Share s, long mine) {
    counts[s.index] = mine;
#pragma omp barrier
    long total = 0;
    for (long t = 0; t < s.index; t++)
        total += counts[t];
    return total;
}

#endif
