// Scans, windows and searches.
#include "bench/suites/algorithms/peers/peers.h"

#include <math.h>

// A step is one shift. Each thread guesses its first state, and wrong guesses are repaired afterwards.
void lexer(const uint8_t *text, long n, const uint8_t *moves, uint8_t *states) {
    uint64_t rows[256] = {0};
    for (int c = 0; c < 256; c++)
        for (int state = 0; state < 4; state++)
            rows[c] |= (uint64_t)(moves[c] >> 2 * state & 3) * 8 << 8 * state;
#pragma omp parallel firstprivate(rows)
    {
        Share s = my_share(n);
        uint64_t state = 0;
        for (long block = s.lo; block < s.hi; block += 4096) {
            uint8_t raw[4096];
            long size = least(4096, s.hi - block);
#pragma GCC unroll 8
            for (long i = 0; i < size; i++)
                raw[i] = state = rows[text[block + i]] >> (state & 63);
            for (long i = 0; i < size; i++)
                states[block + i] = raw[i] >> 3;
        }
    }
    for (long t = 1, count = omp_get_max_threads(); t < count; t++)
        for (long i = n * t / count; i < n; i++) {
            uint8_t right = moves[text[i]] >> 2 * states[i - 1] & 3;
            if (right == states[i])
                break;
            states[i] = right;
        }
}

// Each thread starts at a flag. Multiplying by 0 or 1 avoids a branch.
void flagged_scan(const float *x, const uint8_t *starts, long n, float *out) {
    static const float keep[2] = {1, 0};
#pragma omp parallel
    {
        Share s = my_share(n);
        while (s.lo > 0 && s.lo < n && !starts[s.lo])
            s.lo++;
        while (s.hi < n && !starts[s.hi])
            s.hi++;
        float total = 0;
        for (long i = s.lo; i < s.hi; i++)
            out[i] = total = total * keep[starts[i]] + x[i];
    }
}

// Windows double in length within a block that stays in the first cache.
void rolling_max(const float *x, long n, long w, float *restrict out) {
#pragma omp parallel for
    for (long block = 0; block < n - w + 1; block += 2048) {
        long size = least(2048, n - w + 1 - block), span = 1;
        float buffers[2][2048 + w];
        const float *from = x + block;
        for (int turn = 0; 2 * span <= w; span *= 2, from = buffers[turn], turn ^= 1) {
#pragma omp simd
            for (long i = 0; i < size + w - 2 * span; i++)
                buffers[turn][i] = fmaxf(from[i], from[i + span]);
        }
        for (long i = 0; i < size; i++)
            out[block + i] = fmaxf(from[i], from[i + w - span]);
    }
}

void rolling_mean(const double *x, long n, long w, double *restrict out) {
#pragma omp parallel
    {
        Share s = my_share(n - w + 1);
        double total = 0;
        for (long j = 0; j < w; j++)
            total += x[s.lo + j];
        out[s.lo] = total / w;
        for (long i = s.lo + 1; i < s.hi; i++) {
            double change = x[i + w - 1] - x[i - 1];
            __asm__("" : "+x"(change)); // keeps the subtraction out of the chain of additions
            out[i] = (total += change) / w;
        }
    }
}

static Matrix times(Matrix p, Matrix q) {
    return (Matrix){p.a * q.a + p.b * q.c, p.a * q.b + p.b * q.d, p.c * q.a + p.d * q.c, p.c * q.b + p.d * q.d};
}

// One more part than threads: the first is scanned while the middle ones are reduced, and then the rest are scanned.
void matrix_scan(const Matrix *m, long n, Matrix *out) {
    Matrix totals[MOST_THREADS];
#pragma omp parallel
    {
        long t = omp_get_thread_num(), parts = omp_get_num_threads() + 1;
        Matrix p = {1, 0, 0, 1};
        for (long i = n * t / parts, end = n * (t + 1) / parts; i < end; i++) {
            p = times(p, m[i]);
            if (t == 0)
                out[i] = p;
        }
        totals[t] = p;
#pragma omp barrier
        p = totals[0];
        for (long k = 1; k <= t; k++)
            p = times(p, totals[k]);
        for (long i = n * (t + 1) / parts, end = n * (t + 2) / parts; i < end; i++)
            out[i] = p = times(p, m[i]);
    }
}

long find_first(const int32_t *x, long n, long wanted) {
    _Atomic long found = n;
#pragma omp parallel
    for (long block = 4096L * omp_get_thread_num(); block < found; block += 4096L * omp_get_num_threads()) {
        int hits = 0;
        for (long i = block; i < least(block + 4096, n); i++)
            hits |= x[i] == (int32_t)wanted;
        if (!hits)
            continue;
        long i = block;
        while (x[i] != wanted)
            i++;
#pragma omp critical
        found = least(found, i);
    }
    return found;
}
