// The upper hull of points in a plane.
#include "bench/suites/algorithms/peers/peers.h"

#include <string.h>

typedef struct Cloud {
    const double *x, *y;
} Cloud;

// Keeps the points of `from` (all from `first` on, if that is NULL) that are above an edge, and finds the highest.
static long above(Cloud c, long l, long r, const int32_t *from, long first, long n, int32_t *to, long *top) {
    double x0 = c.x[l], y0 = c.y[l], dx = c.x[r] - x0, dy = c.y[r] - y0, best = 0;
    long count = 0;
    for (long i = 0; i < n; i++) {
        long p = from ? from[i] : first + i;
        double height = dx * (c.y[p] - y0) - dy * (c.x[p] - x0);
        to[count] = p;
        count += (height > 0) & (p != r);
        if (__builtin_expect(height > best, 0) && p != r) {
            best = height;
            *top = p;
        }
    }
    return count;
}

// Replaces `points` by the hull between `l` and `r`, and gives its length.
static long hull_between(Cloud c, long l, long r, int32_t *points, long n, int32_t *spare) {
    long top = -1, count = above(c, l, r, points, 0, n, spare, &top), left, right;
    if (!count)
        return 0;
    long lefts = 0, rights = count;
    for (long i = 0; i < count; i++) {
        int is_left = c.x[spare[i]] < c.x[top];
        points[lefts] = points[rights - 1] = spare[i];
        lefts += is_left;
        rights -= !is_left;
    }
#pragma omp task shared(left) if (count > 2000)
    left = hull_between(c, l, top, points, lefts, spare);
    right = hull_between(c, top, r, points + lefts, count - lefts, spare + lefts);
#pragma omp taskwait
    memmove(points + left + 1, points + lefts, right * sizeof *points);
    points[left] = top;
    return left + 1 + right;
}

long quickhull(const double *x, const double *y, long n, int32_t *spare, int32_t *hull) {
    long l = 0, r = 0, count;
    double low = x[0], high = x[0];
    for (long i = 0; i < n; i++) {
        if (__builtin_expect(x[i] < low, 0))
            low = x[l = i];
        if (__builtin_expect(x[i] > high, 0))
            high = x[r = i];
        hull[i + 1] = i;
    }
#pragma omp parallel
#pragma omp single
    count = hull_between((Cloud){x, y}, l, r, hull + 1, n, spare);
    hull[0] = l;
    hull[count + 1] = r;
    return count + 2;
}
