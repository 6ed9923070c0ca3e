// Four steps of Yee's scheme for Maxwell's equations in a box, in place.
#include "bench/suites/apps/app.h"

static long n, steps = 4;
static double *want[6], *got[6], c = 0.4;

// Adds factor times the curl of (x, y, z) along one row. The differences look forwards if `way` is 1, and backwards if
// -1.
static inline void curl(double *restrict fx, double *restrict fy, double *restrict fz, const double *restrict x,
                        const double *restrict y, const double *restrict z, long from, long to, long w, long way,
                        double factor) {
    long dx = way, dy = way * w, dz = way * w * w;
#pragma omp simd
    for (long p = from; p < to; p++) {
        fx[p] -= factor * ((z[p + dy] - z[p]) - (y[p + dz] - y[p]));
        fy[p] -= factor * ((x[p + dz] - x[p]) - (z[p + dx] - z[p]));
        fz[p] -= factor * ((y[p + dx] - y[p]) - (x[p + dy] - x[p]));
    }
}

static void openmp(void) {
    long w = n + 1;
    double **f = want;
#pragma omp parallel
    for (long t = 0; t < steps; t++) {
#pragma omp for schedule(static)
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++)
                curl(f[3], f[4], f[5], f[0], f[1], f[2], (k * w + j) * w, (k * w + j) * w + n, w, 1, c);
#pragma omp for schedule(static)
        for (long k = 1; k < n; k++)
            for (long j = 1; j < n; j++)
                curl(f[0], f[1], f[2], f[3], f[4], f[5], (k * w + j) * w + 1, (k * w + j) * w + n, w, -1, c);
    }
}

static void plica(void) {
    plica_array args[8] = {[6] = PLICA_SCALAR(&c), PLICA_SCALAR(&steps)};
    for (int f = 0; f < 6; f++)
        args[f] = PLICA_ARRAY(got[f], n + 1, n + 1, n + 1);
    call_plica(args, 8, NULL, 0);
}

static void pose(bool large) {
    n = large ? 150 : 36;
    long w = n + 1, points = w * w * w;
    for (int f = 0; f < 6; f++) {
        want[f] = NEW(double, points);
        got[f] = NEW(double, points);
        for (long p = 0; p < points; p++)
            want[f][p] = got[f][p] = p % w % n && p / w % w % n && p / w / w % n ? random_unit() - 0.5 : 0;
    }
}

static void check(void) {
    long points = (n + 1) * (n + 1) * (n + 1);
    for (int f = 0; f < 6; f++)
        EXPECT(want[f], got[f], points, 1e-13);
}

const App fdtd_app = {"fdtd", pose, openmp, plica, check};
