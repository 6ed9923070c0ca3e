// A complex 3-D transform by radix-2 Stockham passes. OpenMP takes 16 lines at a time through a buffer.
#include "bench/suites/apps/app.h"

#include <math.h>
#include <string.h>

enum { LANES = 16, LONGEST = 256, ROOTS = LONGEST / 2 };
static long nz, ny, nx;
static double *in[2], *want[2], *got[2], root[2][ROOTS];

// Transforms LANES lines that start `across` apart and have n points `along` apart.
static void lines(double **from, long base, long n, long along, long across) {
    _Alignas(64) double buffer[2][2][LONGEST][LANES];
    int side = 0;
    for (int part = 0; part < 2; part++)
        for (long i = 0; i < n; i++)
            if (across == 1)
                memcpy(buffer[0][part][i], from[part] + base + i * along, 8 * LANES);
            else
                for (int l = 0; l < LANES; l++)
                    buffer[0][part][i][l] = from[part][base + i * along + l * across];
    for (long span = 1; span < n; span *= 2, side ^= 1) {
        double(*a)[LONGEST][LANES] = buffer[side], (*b)[LONGEST][LANES] = buffer[!side];
        for (long r = 0, step = ROOTS / span; r < span; r++)
            for (long i = r, o = r; i < n / 2; i += span, o += 2 * span) {
                double c = root[0][r * step], s = root[1][r * step];
#pragma omp simd
                for (int l = 0; l < LANES; l++) {
                    double re = c * a[0][i + n / 2][l] - s * a[1][i + n / 2][l],
                           im = c * a[1][i + n / 2][l] + s * a[0][i + n / 2][l];
                    double even_re = a[0][i][l], even_im = a[1][i][l];
                    b[0][o][l] = even_re + re;
                    b[0][o + span][l] = even_re - re;
                    b[1][o][l] = even_im + im;
                    b[1][o + span][l] = even_im - im;
                }
            }
    }
    for (int part = 0; part < 2; part++)
        for (long i = 0; i < n; i++)
            if (across == 1)
                memcpy(want[part] + base + i * along, buffer[side][part][i], 8 * LANES);
            else
                for (int l = 0; l < LANES; l++)
                    want[part][base + i * along + l * across] = buffer[side][part][i][l];
}

static void openmp(void) {
#pragma omp parallel
    {
#pragma omp for
        for (long k = 0; k < nz; k++) {
            for (long j = 0; j < ny; j += LANES)
                lines(in, (k * ny + j) * nx, nx, 1, nx);
            for (long i = 0; i < nx; i += LANES)
                lines(want, k * ny * nx + i, ny, nx, 1);
        }
#pragma omp for
        for (long p = 0; p < ny * nx; p += LANES)
            lines(want, p, nz, ny * nx, 1);
    }
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(in[0], nz, ny, nx), PLICA_ARRAY(in[1], nz, ny, nx), PLICA_ARRAY(root[0], ROOTS),
                          PLICA_ARRAY(root[1], ROOTS)};
    plica_array results[] = {PLICA_ARRAY(got[0], nz, ny, nx), PLICA_ARRAY(got[1], nz, ny, nx)};
    CALL(args, results);
}

static void pose(bool large) {
    nz = ny = large ? 128 : 32;
    nx = large ? 256 : 32;
    long n = nz * ny * nx;
    for (int part = 0; part < 2; part++) {
        in[part] = NEW(double, n);
        want[part] = NEW(double, n);
        got[part] = NEW(double, n);
        for (long i = 0; i < n; i++)
            in[part][i] = random_unit() - 0.5;
    }
    for (int r = 0; r < ROOTS; r++) {
        root[0][r] = cos(2 * M_PI * r / LONGEST);
        root[1][r] = -sin(2 * M_PI * r / LONGEST);
    }
}

static void check(void) {
    long n = nz * ny * nx;
    double direct[1] = {0}; // one mode by its definition
    for (long i = 0; i < n; i++) {
        long x = i % nx, y = i / nx % ny, z = i / nx / ny;
        double angle = -2 * M_PI * (3.0 * x / nx + 2.0 * y / ny + 1.0 * z / nz);
        *direct += in[0][i] * cos(angle) - in[1][i] * sin(angle);
    }
    EXPECT(direct, got[0] + (ny + 2) * nx + 3, 1, 1e-9);
    for (int part = 0; part < 2; part++)
        EXPECT(want[part], got[part], n, 1e-13);
}

const App fft_app = {"fft", pose, openmp, plica, check};
