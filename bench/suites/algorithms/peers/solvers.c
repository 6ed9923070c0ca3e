// Many small linear systems, with code for each size, so that the compiler can unroll every loop.
#include "bench/suites/algorithms/peers/peers.h"

#include <math.h>
#include <stddef.h>

enum { LARGEST = 8 };

#define UNROLLED static inline __attribute__((always_inline))

typedef double Augmented[LARGEST][2 * LARGEST];

// Makes `m` upper triangular from `a` and the `sides` columns already beside it. Gives the determinant.
UNROLLED double eliminate(int n, const double *a, Augmented m, int sides) {
    double determinant = 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            m[i][j] = a[i * n + j];
#pragma GCC unroll 8
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            best = fabs(m[i][k]) > fabs(m[best][k]) ? i : best;
        for (int j = k; j < n + sides; j++) {
            double upper = m[k][j];
            m[k][j] = m[best][j];
            m[best][j] = upper;
        }
        determinant *= best == k ? m[k][k] : -m[k][k];
        for (int i = k + 1; i < n; i++) {
            double factor = m[i][k] / m[k][k];
            for (int j = k + 1; j < n + sides; j++)
                m[i][j] -= factor * m[k][j];
        }
    }
    return determinant;
}

// There is one right-hand side in `b`, or else they are the identity.
UNROLLED void solve(int n, const double *a, int sides, const double *b, double *restrict x) {
    Augmented m;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < sides; j++)
            m[i][n + j] = sides == 1 ? b[i] : i == j;
    eliminate(n, a, m, sides);
#pragma GCC unroll 8
    for (int i = n - 1; i >= 0; i--)
        for (int j = 0; j < sides; j++) {
            double rest = m[i][n + j];
            for (int t = i + 1; t < n; t++)
                rest -= m[i][t] * x[t * sides + j];
            x[i * sides + j] = rest / m[i][i];
        }
}

UNROLLED void cholesky(int n, const double *a, double *restrict l) {
#pragma GCC unroll 8
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) {
            double rest = a[i * n + j];
            for (int t = 0; t < j && i >= j; t++)
                rest -= l[i * n + t] * l[j * n + t];
            l[i * n + j] = i < j ? 0 : i == j ? sqrt(rest) : rest / l[j * n + j];
        }
}

#define FOR_EACH_MATRIX _Pragma("omp parallel for") for (long i = 0; i < count; i++)

#define DEFINE_SOLVERS(n)                                                           \
    void solve_##n(const double *a, const double *b, long count, double *out) {     \
        FOR_EACH_MATRIX solve(n, a + i * (n) * (n), 1, b + i * (n), out + i * (n)); \
    }                                                                               \
    void inverse_##n(const double *a, long count, double *out) {                    \
        FOR_EACH_MATRIX solve(n, a + i * (n) * (n), n, NULL, out + i * (n) * (n));  \
    }                                                                               \
    void det_##n(const double *a, long count, double *out) {                        \
        FOR_EACH_MATRIX {                                                           \
            Augmented m;                                                            \
            out[i] = eliminate(n, a + i * (n) * (n), m, 0);                         \
        }                                                                           \
    }                                                                               \
    void cholesky_##n(const double *a, long count, double *out) {                   \
        FOR_EACH_MATRIX cholesky(n, a + i * (n) * (n), out + i * (n) * (n));        \
    }
SOLVER_SIZES(DEFINE_SOLVERS)
