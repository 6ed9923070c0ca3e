// The results, as Markdown on standard output.
#ifndef PLICA_BENCH_TABLE_H
#define PLICA_BENCH_TABLE_H

#include "bench/columns.h"
#include "bench/race.h"

// Sizes are this far past a power of two, so that no loop divides evenly.
enum { SIZE_EXCESS = 37 };

typedef struct Label {
    char text[24];
} Label;

Label size_label(int64_t n);

// These show the first `contestant_count` contestants.
void print_heading(const char *title, int contestant_count);
void print_row(const Race *race, int contestant_count);

// The time of every method and build, on standard error.
void print_entries(const Race *race);

// The geometric means of the ratios, and the worst of them.
void print_summary(const Race *races, int count);

// Plica's time for one warm call and from source to its first result.
void print_latency(const Race *race);

#endif
