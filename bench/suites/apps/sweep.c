// A diamond-difference transport sweep of one octant. Threads take energy groups, and lanes take directions.
#include "bench/suites/apps/app.h"

#include <stdlib.h>
#include <string.h>

static long groups = 16, n, d = 24;
static double *source, *sigma, *cx, *cy, *cz, *weight, *want, *got;

static void openmp(void) {
#pragma omp parallel
    {
        double *below = malloc(8 * (n * n + n + 1) * d), *front = below + n * n * d, *left = front + n * d;
#pragma omp for schedule(static)
        for (long g = 0; g < groups; g++) {
            memset(below, 0, 8 * n * n * d);
            for (long z = 0; z < n; z++) {
                memset(front, 0, 8 * n * d);
                for (long y = 0; y < n; y++) {
                    memset(left, 0, 8 * d);
                    for (long x = 0; x < n; x++) {
                        long p = ((g * n + z) * n + y) * n + x;
                        double *f = front + x * d, *b = below + (y * n + x) * d, q = source[p], s = sigma[p], flux = 0;
#pragma omp simd reduction(+ : flux)
                        for (long a = 0; a < d; a++) {
                            double psi =
                                (q + cx[a] * left[a] + cy[a] * f[a] + cz[a] * b[a]) / (s + cx[a] + cy[a] + cz[a]);
                            left[a] = 2 * psi - left[a];
                            f[a] = 2 * psi - f[a];
                            b[a] = 2 * psi - b[a];
                            flux += weight[a] * psi;
                        }
                        want[p] = flux;
                    }
                }
            }
        }
        free(below);
    }
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(source, groups, n, n, n),
                          PLICA_ARRAY(sigma, groups, n, n, n),
                          PLICA_ARRAY(cx, d),
                          PLICA_ARRAY(cy, d),
                          PLICA_ARRAY(cz, d),
                          PLICA_ARRAY(weight, d)};
    plica_array results[] = {PLICA_ARRAY(got, groups, n, n, n)};
    CALL(args, results);
}

static void pose(bool large) {
    n = large ? 60 : 12;
    long cells = groups * n * n * n;
    source = NEW(double, cells);
    sigma = NEW(double, cells);
    want = NEW(double, cells);
    got = NEW(double, cells);
    cx = NEW(double, d);
    cy = NEW(double, d);
    cz = NEW(double, d);
    weight = NEW(double, d);
    for (long p = 0; p < cells; p++) {
        source[p] = random_unit();
        sigma[p] = 1 + random_unit();
    }
    for (long a = 0; a < d; a++) {
        cx[a] = 0.5 + random_unit();
        cy[a] = 0.5 + random_unit();
        cz[a] = 0.5 + random_unit();
        weight[a] = 1.0 / d;
    }
}

static void check(void) {
    long cells = groups * n * n * n;
    EXPECT(want, got, cells, 1e-12);
}

const App sweep_app = {"sweep", pose, openmp, plica, check};
