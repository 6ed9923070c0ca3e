// What a workload costs besides its steady time: the first result, a call, and memory.
#ifndef PLICA_BENCH_COSTS_H
#define PLICA_BENCH_COSTS_H

#include "bench/race.h"

// Prints a row for each workload of `races`, which have been run, and in which each has `sizes` races in a row.
// Gives whether all went well.
bool run_costs(const Race *races, int count, int sizes);

#endif
