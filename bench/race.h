// Times the contestants on one problem.
#ifndef PLICA_BENCH_RACE_H
#define PLICA_BENCH_RACE_H

#include "bench/contestants.h"

// Times are in seconds, and zero until they are measured.
typedef struct Score {
    double best;         // for one call
    int winner;          // the entry that took it
    double first_result; // from nothing loaded or compiled
    Entries entries;     // the same in every turn, but for the addresses
    double entry_best[MOST_ENTRIES];
    bool failed;
} Score;

typedef struct Race {
    const Workload *workload;
    int64_t n;
    Score scores[CONTESTANT_COUNT];
} Race;

// Fills in the scores of the first `contestant_count` contestants. `race` must be in shared memory.
void race_run(Race *race, int contestant_count, int rounds);

// Calls Plica alone, in this process, for a profiler to watch.
void race_loop(Race *race, double seconds);

#endif
