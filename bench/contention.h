// Plica on cores that it does not have to itself.
#ifndef PLICA_BENCH_CONTENTION_H
#define PLICA_BENCH_CONTENTION_H

#include "bench/race.h"

// Prints a row for the workload and size of each of `races`, and gives whether all went well.
bool run_contention(const Race *races, int count);

#endif
