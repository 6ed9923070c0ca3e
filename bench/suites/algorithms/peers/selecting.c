// Selection and merging.
#include "bench/suites/algorithms/peers/peers.h"

#include <string.h>

// Keeps the values from `low` to `high`, and counts those below.
long between(const double *x, long n, double low, double high, double *spare, double *kept, long *below) {
    long counts[MOST_THREADS], under = 0, total = 0;
#pragma omp parallel reduction(+ : under, total)
    {
        Share s = my_share(n);
        double *mine = spare + s.lo;
        for (long i = s.lo; i < s.hi; i++) {
            double v = x[i];
            mine[total] = v;
            total += (v >= low) & (v <= high);
            under += v < low;
        }
        memcpy(kept + before(counts, s, total), mine, total * sizeof *mine);
    }
    *below = under;
    return total;
}

static void replace_least(float *heap, long k, float v) {
    long at = 0;
    for (long child = 1; child < k; at = child, child = 2 * at + 1) {
        child += child + 1 < k && heap[child + 1] < heap[child];
        if (heap[child] >= v)
            break;
        heap[at] = heap[child];
    }
    heap[at] = v;
}

// Each thread's k greatest values, in no order.
void greatest(const float *x, long n, long k, float *heaps) {
#pragma omp parallel
    {
        Share s = my_share(n);
        float heap[k];
        for (long i = 0; i < k; i++)
            heap[i] = -1e38F;
        for (long i = s.lo; i < s.hi; i += 64) {
            long size = least(64, s.hi - i);
            int hits = size < 64;
            if (!hits)
                for (long j = 0; j < 64; j++)
                    hits += x[i + j] > heap[0];
            for (long j = 0; hits && j < size; j++)
                if (x[i + j] > heap[0])
                    replace_least(heap, k, x[i + j]);
        }
        memcpy(heaps + s.index * k, heap, sizeof heap);
    }
}

// How many of the first `k` merged values come from `a`.
static long from_first(const uint64_t *a, long n, const uint64_t *b, long m, long k) {
    long lo = k > m ? k - m : 0, hi = least(k, n);
    while (lo < hi) {
        long mid = (lo + hi) / 2;
        if (a[mid] <= b[k - mid - 1])
            lo = mid + 1;
        else
            hi = mid;
    }
    return lo;
}

// Each thread interleaves four merges, to hide the wait for each comparison.
void merge(const uint64_t *a, long n, const uint64_t *b, long m, uint64_t *out) {
#pragma omp parallel
    {
        Share s = my_share(n + m);
        long i[4], j[4], length = (s.hi - s.lo) / 4, done = 0;
        for (int w = 0; w < 4; w++) {
            i[w] = from_first(a, n, b, m, s.lo + w * length);
            j[w] = s.lo + w * length - i[w];
        }
        for (long safe; (safe = least(length - done, least(n - i[3], m - j[3]))) > 0; done += safe)
            for (long step = 0; step < safe; step++)
                for (int w = 0; w < 4; w++) {
                    uint64_t p = a[i[w]], q = b[j[w]];
                    out[i[w] + j[w]] = p <= q ? p : q;
                    i[w] += p <= q;
                    j[w] += p > q;
                }
        for (int w = 0; w < 4; w++)
            for (long k = i[w] + j[w]; k < (w == 3 ? s.hi : s.lo + (w + 1) * length); k++)
                out[k] = j[w] == m || (i[w] < n && a[i[w]] <= b[j[w]]) ? a[i[w]++] : b[j[w]++];
    }
}
