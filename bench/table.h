// The results, as Markdown on standard output.
#ifndef PLICA_BENCH_TABLE_H
#define PLICA_BENCH_TABLE_H

#include "bench/race.h"

// Sizes are this far past a power of two, so that no loop divides evenly.
enum { SIZE_EXCESS = 37 };

void print_heading(const char *title);
void print_row(const Race *race);

// The time of every method and build, on standard error.
void print_entries(const Race *race);

// The geometric mean of the ratios, and the worst of them.
void print_summary(const Race *races, int count);

// Plica's time for one warm call and from source to its first result.
void print_latency(const Race *race);

// The median time from source to first result, over the races of size `n`.
void print_first_results(const Race *races, int count, int64_t n);

#endif
