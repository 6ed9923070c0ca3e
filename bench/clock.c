#include "bench/clock.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

static const double PATIENCE_SECONDS = 0.02;
enum { LEAST_BATCHES = 3, USUAL_BATCHES = 8 };

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double best_time(void (*action)(void *state), void *state, double seconds) {
    double best = INFINITY, start = now(), end = start;
    for (int batch = 0; end - start < seconds || (batch < LEAST_BATCHES && end - start < PATIENCE_SECONDS); batch++) {
        long calls = 1 + (long)(seconds / USUAL_BATCHES / best);
        double before = end;
        for (long call = 0; call < calls; call++)
            action(state);
        end = now();
        best = fmin(best, fmax(end - before, 1e-8) / (double)calls);
    }
    return best;
}

double mean_time(void (*action)(void *state), void *state, double seconds) {
    double start = now();
    long calls = 0;
    for (; now() - start < seconds; calls++)
        action(state);
    return (now() - start) / (double)calls;
}

static int compare_figures(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_figures);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
