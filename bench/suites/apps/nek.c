// The spectral-element Laplacian on elements of 8 x 8 x 8 points.
#include "bench/suites/apps/app.h"

enum { N = 8, POINTS = N * N * N };
static long e;
static double *u, *g, *want, *got, d[N][N], dt[N][N];

static inline void element(const double (*restrict v)[N][N], const double (*restrict m)[N][N][N],
                           double (*restrict out)[N][N]) {
    _Alignas(64) double wr[N][N][N], ws[N][N][N], wt[N][N][N];
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++) {
#pragma omp simd
            for (int i = 0; i < N; i++) {
                double r = 0, s = 0, t = 0;
#pragma GCC unroll 8
                for (int l = 0; l < N; l++) {
                    r += dt[l][i] * v[k][j][l];
                    s += d[j][l] * v[k][l][i];
                    t += d[k][l] * v[l][j][i];
                }
                wr[k][j][i] = m[0][k][j][i] * r + m[1][k][j][i] * s + m[2][k][j][i] * t;
                ws[k][j][i] = m[1][k][j][i] * r + m[3][k][j][i] * s + m[4][k][j][i] * t;
                wt[k][j][i] = m[2][k][j][i] * r + m[4][k][j][i] * s + m[5][k][j][i] * t;
            }
        }
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++) {
#pragma omp simd
            for (int i = 0; i < N; i++) {
                double r = 0, s = 0, t = 0;
#pragma GCC unroll 8
                for (int l = 0; l < N; l++) {
                    r += d[l][i] * wr[k][j][l];
                    s += dt[j][l] * ws[k][l][i];
                    t += dt[k][l] * wt[l][j][i];
                }
                out[k][j][i] = r + s + t;
            }
        }
}

static void openmp(void) {
#pragma omp parallel for schedule(static)
    for (long el = 0; el < e; el++)
        element((void *)(u + el * POINTS), (void *)(g + 6 * el * POINTS), (void *)(want + el * POINTS));
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(u, e, N, N, N), PLICA_ARRAY(g, e, 6, N, N, N), PLICA_ARRAY(d[0], N, N)};
    plica_array results[] = {PLICA_ARRAY(got, e, N, N, N)};
    CALL(args, results);
}

static void pose(bool large) {
    e = large ? 6000 : 48;
    u = NEW(double, e *POINTS);
    g = NEW(double, 6 * e * POINTS);
    want = NEW(double, e *POINTS);
    got = NEW(double, e *POINTS);
    for (long p = 0; p < 6 * e * POINTS; p++) {
        g[p] = random_unit();
        u[p / 6] = random_unit();
    }
    for (int p = 0; p < N * N; p++)
        d[p / N][p % N] = dt[p % N][p / N] = random_unit() - 0.5;
}

static void check(void) {
    EXPECT(want, got, e * POINTS, 1e-13);
}

const App nek_app = {"nek", pose, openmp, plica, check};
