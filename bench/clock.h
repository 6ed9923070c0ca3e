// Measures time, in seconds.
#ifndef PLICA_BENCH_CLOCK_H
#define PLICA_BENCH_CLOCK_H

double now(void);

// The time of one call of `action`, in the best of the batches that fit in about `seconds`. An action that is slower
// than that still gets three tries, unless they would take over 20 ms.
double best_time(void (*action)(void *state), void *state, double seconds);

// The mean time of the calls that fill `seconds`.
double mean_time(void (*action)(void *state), void *state, double seconds);

// Sorts `values`, of which there is at least one.
double median(double *values, int count);

#endif
