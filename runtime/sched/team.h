// A team is where one caller's jobs are shared out, one job at a time.
//
// A job of width w is cut into w equal shares, and share i waits at seat i for participant i. Whoever takes a range
// halves it into its own deque until a batch is left. Whoever runs dry takes a share that nobody has come for, or
// steals. Teams last as long as their scheduler, so a late thread may always look at one; it reads the job itself only
// while it holds a range, which keeps the job from ending. tests/models/team.pml mirrors this protocol.
#ifndef PLICA_SCHED_TEAM_H
#define PLICA_SCHED_TEAM_H

#include "runtime/sched/deque.h"
#include "runtime/sched/scheduler.h"
#include "runtime/sched/workers.h"

#include <stdalign.h>

typedef struct Seat {
    alignas(APART) _Atomic uint64_t claimed; // the last ticket whose share was taken from here, by anyone
    Deque deque;
} Seat;

typedef struct Team {
    // Written by whoever starts a job. They share a cache line, so one transfer tells a worker everything.
    alignas(APART) _Atomic uint64_t ticket; // the job's serial number, and its width in the low bits
    Job job;

    // The tiles that have not ended, plus one if there is a continuation. Lowered once per range taken.
    alignas(APART) _Atomic int64_t pending;

    // Seldom written, so that looking at it costs nothing; and set at creation.
    alignas(APART) Sleepers caller_asleep;
    const Scheduler *scheduler;
    Workers *workers;
    Seat *seats; // one per thread

    alignas(APART) atomic_bool taken; // by a caller
    // Only the caller touches these.
    bool caller_stole;    // in its last wait
    int64_t caller_slept; // nanoseconds, in this call
} Team;

static inline bool is_stopped(const atomic_int *stop) {
    return stop && atomic_load_explicit(stop, memory_order_relaxed);
}

// Runs a range, which in a job that goes backwards counts from the job's end.
void run_tiles(const Job *job, int worker, TileRange range);

static inline void run_inline(const Job *job, int worker) {
    run_tiles(job, worker, (TileRange){0, job->tiles});
}

// Runs `job`, `width` threads wide, and its continuations, as participant 0. Returns the nanoseconds that it
// slept if they were so many that running alone would have been quicker, and otherwise 0.
int64_t team_lead(Team *team, const Job *job, int width);

// Runs `job` and its continuations with the tasks of the host's parallel-for as the participants.
void team_run_hosted(Team *team, const Job *job, const plica_host *host);

// Whether the worker's own share is waiting. Polling this disturbs no other thread.
bool team_has_share(const Team *team, int worker);

// Whether there is anything that the worker could take.
bool team_has_work(const Team *team, int worker);

// Each runs what it can get, and says whether there was anything.
bool team_run_share(Team *team, int worker);
bool team_steal(Team *team, int worker);

#endif
