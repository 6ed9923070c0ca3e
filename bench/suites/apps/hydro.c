// One Lagrangian step of an ideal gas on a staggered grid: a time step, a predictor, acceleration and a corrector.
#include "bench/suites/apps/app.h"

#include <math.h>
#include <string.h>

static long side;
static double *density, *heat, *velocity_x, *velocity_y, *pressure, spacing = 0.01;
static double *want[4], *got[4], want_dt[1], got_dt[1];

// Differences and means over the four values round a point, in rows of w.
#define ALONG_X(a, at, w) (0.5 * ((a[at + 1] - a[at]) + (a[at + w + 1] - a[at + w])))
#define ALONG_Y(a, at, w) (0.5 * ((a[at + w] - a[at]) + (a[at + w + 1] - a[at + 1])))
#define MIDDLE(a, at, w) (0.25 * ((a[at] + a[at + 1]) + (a[at + w] + a[at + w + 1])))

static void step(long n, double h, const double *restrict rho, const double *restrict energy, const double *restrict u,
                 const double *restrict v, double *restrict push, double *restrict rho1, double *restrict energy1,
                 double *restrict u1, double *restrict v1) {
    double fastest = 0;
    long w = n + 1;
#pragma omp parallel
    {
#pragma omp for reduction(max : fastest)
        for (long j = 0; j < n; j++) {
#pragma omp simd reduction(max : fastest)
            for (long i = 0; i < n; i++) {
                long c = j * n + i, p = j * w + i;
                double spread = ALONG_X(u, p, w) + ALONG_Y(v, p, w), squeeze = 0.5 * (spread - fabs(spread));
                double speed =
                    sqrt(0.56 * energy[c] + 4 * squeeze * squeeze) + fabs(MIDDLE(u, p, w)) + fabs(MIDDLE(v, p, w));
                fastest = speed > fastest ? speed : fastest;
            }
        }
        double dt = 0.4 * h / fastest, rate = dt / h;
#pragma omp for
        for (long j = 0; j < n; j++) {
#pragma omp simd
            for (long i = 0; i < n; i++) {
                long c = j * n + i, p = j * w + i;
                double spread = ALONG_X(u, p, w) + ALONG_Y(v, p, w), squeeze = 0.5 * (spread - fabs(spread));
                double viscosity = 2 * rho[c] * squeeze * squeeze, half = 0.5 * rate * spread;
                push[c] =
                    0.4 / (1 + half) * (rho[c] * energy[c] - (0.4 * rho[c] * energy[c] + viscosity) * half) + viscosity;
            }
        }
#pragma omp for
        for (long j = 0; j <= n; j++) {
            if (j == 0 || j == n) {
                memcpy(u1 + j * w, u + j * w, 8 * w);
                memcpy(v1 + j * w, v + j * w, 8 * w);
                continue;
            }
            for (long p = j * w; p <= j * w + n; p += n) {
                u1[p] = u[p];
                v1[p] = v[p];
            }
#pragma omp simd
            for (long i = 1; i < n; i++) {
                long c = (j - 1) * n + i - 1, p = j * w + i;
                double kick = rate / MIDDLE(rho, c, n);
                u1[p] = u[p] - kick * ALONG_X(push, c, n);
                v1[p] = v[p] - kick * ALONG_Y(push, c, n);
            }
        }
#pragma omp for
        for (long j = 0; j < n; j++) {
#pragma omp simd
            for (long i = 0; i < n; i++) {
                long c = j * n + i, p = j * w + i;
                double growth =
                    0.5 * rate * (ALONG_X(u, p, w) + ALONG_Y(v, p, w) + ALONG_X(u1, p, w) + ALONG_Y(v1, p, w));
                rho1[c] = rho[c] / (1 + growth);
                energy1[c] = energy[c] - push[c] * growth / rho[c];
            }
        }
    }
    *want_dt = 0.4 * h / fastest;
}

static void openmp(void) {
    step(side, spacing, density, heat, velocity_x, velocity_y, pressure, want[0], want[1], want[2], want[3]);
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(density, side, side), PLICA_ARRAY(heat, side, side),
                          PLICA_ARRAY(velocity_x, side + 1, side + 1), PLICA_ARRAY(velocity_y, side + 1, side + 1),
                          PLICA_SCALAR(&spacing)};
    plica_array results[] = {PLICA_ARRAY(got[0], side, side), PLICA_ARRAY(got[1], side, side),
                             PLICA_ARRAY(got[2], side + 1, side + 1), PLICA_ARRAY(got[3], side + 1, side + 1),
                             PLICA_SCALAR(got_dt)};
    CALL(args, results);
}

static void pose(bool large) {
    side = large ? 1920 : 160;
    long room = (side + 1) * (side + 1);
    density = NEW(double, room);
    heat = NEW(double, room);
    velocity_x = NEW(double, room);
    velocity_y = NEW(double, room);
    pressure = NEW(double, room);
    for (int f = 0; f < 4; f++) {
        want[f] = NEW(double, room);
        got[f] = NEW(double, room);
    }
    for (long i = 0; i < room; i++) {
        density[i] = 1 + random_unit();
        heat[i] = 2 + random_unit();
        velocity_x[i] = 0.2 * random_unit();
        velocity_y[i] = 0.2 * random_unit();
    }
}

static void check(void) {
    long room = (side + 1) * (side + 1);
    for (int f = 0; f < 4; f++)
        EXPECT(want[f], got[f], room, 1e-12);
    EXPECT(want_dt, got_dt, 1, 1e-13);
}

const App hydro_app = {"hydro", pose, openmp, plica, check};
