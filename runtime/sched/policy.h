// When sharing a job pays. All times and costs are in nanoseconds.
#ifndef PLICA_SCHED_POLICY_H
#define PLICA_SCHED_POLICY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// What recent jobs have met with. Written by callers, who may overwrite each other: it is only a hint. Starts as zero.
typedef struct History {
    _Atomic int64_t streak_cost, streak_expiry; // of the small jobs that have found the workers asleep
    _Atomic int64_t last_stall;                 // when a caller last waited far longer than it worked
    _Atomic int64_t rest_end, rest_cost;        // until then, jobs that cost less than this run inline
    _Atomic int64_t sweeps;                     // jobs that could go either way
    _Atomic int64_t unwatched_cost;             // of the jobs since the process's cores were looked at
} History;

// How many threads a job is worth; at least 1.
int policy_width(int threads, int cores, int64_t tiles, int64_t cost);

bool policy_shares(History *history, int64_t cost, bool workers_are_asleep);

// Whether to look at the process's cores before sharing a job. That takes system calls, which a streak of small jobs
// repays only now and then.
bool policy_looks_around(History *history, int64_t cost, bool workers_are_asleep);

// Whether a job that can go either way is to go backwards.
bool policy_turns_back(History *history);

// A job of this cost made its caller wait for `stall`.
void policy_note_stall(History *history, int64_t cost, int64_t stall);

#endif
