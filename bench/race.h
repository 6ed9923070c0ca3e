// Times the contestants on one problem.
#ifndef PLICA_BENCH_RACE_H
#define PLICA_BENCH_RACE_H

#include "bench/contestants.h"

typedef enum Standing {
    RUNNING,
    FAILED,  // it crashed or was wrong
    SKIPPED, // it is not installed
    DROPPED, // it was far behind at a smaller size
} Standing;

// Times are in seconds, and zero until they are measured.
typedef struct Score {
    double best;         // for one call
    int winner;          // the entry that took it
    double first_result; // from nothing loaded or compiled
    Entries entries;     // the same in every turn, but for the addresses
    double entry_best[MOST_ENTRIES];
    Standing standing;
} Score;

typedef struct Race {
    const Workload *workload;
    int64_t n;
    const struct Race *smaller; // of the same workload, and run already; may be NULL
    bool weighs;                // whether to measure `extra_bytes`
    Score scores[CONTESTANT_COUNT];
    double input_bytes, result_bytes, extra_bytes;
} Race;

// Fills in the scores of the first `contestant_count` contestants. `race` must be in shared memory.
void race_run(Race *race, int contestant_count, int rounds);

// Calls Plica alone, in this process, for a profiler to watch.
void race_loop(Race *race, double seconds);

bool has_time(const Score *score);

// The fastest rival whose role is at most `strictest`; or PLICA if none has a time.
int fastest_rival(const Race *race, Role strictest);

// How many times as fast as that rival Plica is; or 0 if either has no time.
double race_ratio(const Race *race, Role strictest);

#endif
