#include "cli/timing.h"

#include "cli/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FEWEST_BATCHES = 3, MOST_BATCHES = 200 };
static const double BATCH_SECONDS = 0.005, TOTAL_SECONDS = 1;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void print_time(const char *label, double seconds) {
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    int unit = 0;
    for (; seconds < 1 && unit < 3; unit++)
        seconds *= 1000;
    printf("%-18s %7.2f %s\n", label, seconds, units[unit]);
}

// Gives the mean time of `calls` calls.
static bool time_batch(Call *call, long calls, double *seconds) {
    double start = seconds_now();
    for (long i = 0; i < calls; i++)
        if (!call_make(call))
            return false;
    *seconds = (seconds_now() - start) / (double)calls;
    return true;
}

// A batch must be long enough that reading the clock does not count.
static bool choose_batch(Call *call, long *calls) {
    double seconds;
    for (*calls = 1; time_batch(call, *calls, &seconds); *calls *= 2)
        if (seconds * (double)*calls >= BATCH_SECONDS)
            return true;
    return false;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bool print_warm_calls(Call *call, long calls) {
    double times[MOST_BATCHES], deadline = seconds_now() + TOTAL_SECONDS;
    int count = 0;
    while (count < FEWEST_BATCHES || (count < MOST_BATCHES && seconds_now() < deadline))
        if (!time_batch(call, calls, &times[count++]))
            return false;
    qsort(times, count, sizeof *times, compare_times);
    print_time("warm call, best", times[0]);
    print_time("warm call, median", times[count / 2]);
    printf("%-18s %7ld\n", "warm calls timed", count * calls);
    return true;
}

bool print_timings(Call *call, double planning_seconds) {
    double start = seconds_now(), first_call;
    if (!succeeded(plica_prepare(call->function)))
        return false;
    double preparing_seconds = seconds_now() - start;
    long calls;
    if (!time_batch(call, 1, &first_call) || !choose_batch(call, &calls))
        return false;
    print_time("check and plan", planning_seconds);
    print_time("machine code", preparing_seconds);
    print_time("first call", first_call);
    return print_warm_calls(call, calls);
}
