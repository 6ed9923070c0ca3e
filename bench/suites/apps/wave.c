// Eight steps of the acoustic wave equation, eighth order in space, with point sources. OpenMP's fields have a rim of
// zeros.
#include "bench/suites/apps/app.h"

#include <math.h>

enum { STEPS = 8, SOURCES = 4, RIM = 4, LEAD = 16, BLOCK = 16 };
static long n, row, plane;
static float *padded[2], *speed, *got[2], wavelet[STEPS][SOURCES];
static int source[3][SOURCES];

static long at(long z, long y, long x) {
    return (z + RIM) * plane + (y + RIM) * row + x + LEAD;
}

static inline void line(long length, long dy, long dz, float *restrict old, const float *restrict u,
                        const float *restrict c) {
    static const float weight[] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
#pragma omp simd
    for (long x = 0; x < length; x++) {
        float total = 3 * weight[0] * u[x];
#pragma GCC unroll 4
        for (int r = 1; r <= RIM; r++)
            total += weight[r] * (u[x - r] + u[x + r] + u[x - r * dy] + u[x + r * dy] + u[x - r * dz] + u[x + r * dz]);
        old[x] = 2 * u[x] - old[x] + c[x] * total;
    }
}

static void openmp(void) {
#pragma omp parallel
    for (int t = 0; t < STEPS; t++) {
        float *old = padded[t % 2], *u = padded[1 - t % 2];
#pragma omp for schedule(static)
        for (long block = 0; block < n; block += BLOCK)
            for (long z = 0; z < n; z++)
                for (long y = block; y < block + BLOCK; y++)
                    line(n, row, plane, old + at(z, y, 0), u + at(z, y, 0), speed + (z * n + y) * n);
#pragma omp single
        for (int s = 0; s < SOURCES; s++)
            old[at(source[0][s], source[1][s], source[2][s])] += wavelet[t][s];
    }
}

static void plica(void) {
    plica_array args[] = {
        PLICA_ARRAY(got[0], n, n, n),           PLICA_ARRAY(got[1], n, n, n),    PLICA_ARRAY(speed, n, n, n),
        PLICA_ARRAY(source[0], SOURCES),        PLICA_ARRAY(source[1], SOURCES), PLICA_ARRAY(source[2], SOURCES),
        PLICA_ARRAY(wavelet[0], STEPS, SOURCES)};
    plica_array results[] = {args[0], args[1]};
    CALL(args, results);
}

static void pose(bool large) {
    n = large ? 224 : 64;
    row = n + LEAD;
    plane = (n + 2 * RIM) * row;
    long cells = n * n * n;
    speed = NEW(float, cells);
    for (int f = 0; f < 2; f++) {
        padded[f] = NEW(float, plane *(n + 2 * RIM + 1));
        got[f] = NEW(float, cells);
    }
    for (long p = 0; p < cells; p++) {
        long q = at(p / n / n, p / n % n, p % n);
        speed[p] = 0.05 + 0.05 * random_unit();
        padded[0][q] = padded[1][q] = got[0][p] = got[1][p] = 0.01 * random_unit();
    }
    for (int s = 0; s < SOURCES; s++) {
        for (int d = 0; d < 3; d++)
            source[d][s] = n * random_unit();
        for (int t = 0; t < STEPS; t++)
            wavelet[t][s] = sin(2 * M_PI * t / STEPS + s);
    }
}

static void check(void) {
    long cells = n * n * n;
    float *want = NEW(float, cells);
    for (int f = 0; f < 2; f++) {
        for (long p = 0; p < cells; p++)
            want[p] = padded[f][at(p / n / n, p / n % n, p % n)];
        EXPECT(want, got[f], cells, 1e-5);
    }
}

const App wave_app = {"wave", pose, openmp, plica, check};
