// Small products, and distances between points.
#include "bench/suites/algorithms/peers/peers.h"

#include <math.h>

void batched_4(const float *a, const float *b, long n, float *restrict out) {
    typedef float Row __attribute__((vector_size(16), aligned(4)));
#pragma omp parallel for
    for (long m = 0; m < n; m++) {
        const Row *right = (const Row *)b + m * 4;
        for (long i = m * 4; i < (m + 1) * 4; i++) {
            Row total = {0};
            for (int j = 0; j < 4; j++)
                total += a[i * 4 + j] * right[j];
            ((Row *)out)[i] = total;
        }
    }
}

typedef float Vector __attribute__((vector_size(64), aligned(4)));

// Four rows of `a`, each k long, times k rows of 64 from `b`. The sums stay in registers.
static inline void panel(const float *a, const float *b, long k, float *out, long stride) {
    Vector sums[4][4] = {0};
    for (long r = 0; r < k; r++)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                sums[i][j] += a[i * k + r] * ((const Vector *)b)[4 * r + j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            ((Vector *)(out + i * stride))[j] = sums[i][j];
}

// Transposes each 64 by 64 square, sharing them among the team.
static void turn_squares(const float *from, long n, float *to) {
#pragma omp for
    for (long square = 0; square < 64 * n; square += 4096)
        for (int i = 0; i < 64; i++)
            for (int j = 0; j < 64; j++)
                to[square + 64 * j + i] = from[square + 64 * i + j];
}

static float squared(const float *point) {
    float total = 0;
    for (int k = 0; k < 64; k++)
        total += point[k] * point[k];
    return total;
}

// Points have 64 coordinates, and n is a multiple of 64.
void distances(const float *p, const float *q, long n, float *turned, float *restrict out) {
    float qq[n];
#pragma omp parallel
    {
#pragma omp for nowait
        for (long j = 0; j < n; j++)
            qq[j] = squared(q + 64 * j);
        turn_squares(q, n, turned);
#pragma omp for
        for (long i = 0; i < n; i += 4) {
            for (long j = 0; j < n; j += 64)
                panel(p + 64 * i, turned + 64 * j, 64, out + i * n + j, n);
            for (long r = i; r < i + 4; r++) {
                float pp = squared(p + 64 * r), *row = out + r * n;
                for (long j = 0; j < n; j++)
                    row[j] = sqrtf(fmaxf(pp + qq[j] - 2 * row[j], 0));
            }
        }
    }
}

// Turns the products of points into their distances, given the points' squared lengths.
void finish_distances(float *products, long n, const float *pp, const float *qq) {
    for (long i = 0; i < n; i++)
#pragma omp simd
        for (long j = 0; j < n; j++)
            products[i * n + j] = sqrtf(fmaxf(pp[i] + qq[j] - 2 * products[i * n + j], 0));
}
