// Runs jobs made of numbered tiles on a pool of threads that steal ranges from each other.
//
// The scheduler chooses only who runs a tile, never what a tile is, so it cannot change a result.
#ifndef PLICA_SCHED_SCHEDULER_H
#define PLICA_SCHED_SCHEDULER_H

#include "plica.h"
#include "runtime/sched/cores.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Scheduler Scheduler;

// `threads` counts the caller. The others start when a job first needs them, and run in the default floating-point
// mode; jobs do without any that cannot be started. Returns NULL when out of memory.
Scheduler *scheduler_create(int threads);
void scheduler_destroy(Scheduler *scheduler);
int scheduler_threads(const Scheduler *scheduler);

// The cores that a new thread should have.
Cores scheduler_cores(Scheduler *scheduler);

// Runs jobs on the host's parallel-for, if it has one, and starts no threads. Only before the first job.
void scheduler_use_host(Scheduler *scheduler, plica_host host);
bool scheduler_is_hosted(const Scheduler *scheduler);

// Runs the tiles [first, end). `worker` is below scheduler_threads(), and no two threads run one job's tiles under the
// same number at once. With the scheduler's own threads, 0 is the one that submitted the job.
typedef void TileWork(void *state, int worker, int64_t first, int64_t end);

typedef struct Job {
    TileWork *work;
    void *state;
    int64_t tiles;
    int64_t tile_cost;       // a guess at one tile's nanoseconds, which decides between sharing and running inline
    const atomic_int *stop;  // once it is nonzero, the remaining tiles and jobs may be skipped; may be NULL
    const struct Job *after; // the continuation: started by whoever ends this job's last tile; may be NULL
    // Unless this is 0, every other such job is run from its end, in runs of this many tiles. A sweep over the same
    // arrays as the last then starts with what is still in cache.
    int64_t backward_run;
} Job;

// Runs `job` and its continuations, taking part, and returns when all have ended. Any number of threads may call at
// once. It does not allocate or lock unless it must start or wake a thread.
void scheduler_run(Scheduler *scheduler, const Job *job);

// How many threads a job of this size is worth: 1 if it always runs inline.
int scheduler_width(const Scheduler *scheduler, int64_t tiles, int64_t tile_cost);

// A job whose tiles each need a carry from the tile before, as a scan's do. All but `front` take one tile at a time.
typedef struct Chain {
    TileWork *reduce; // P1: sums up a tile. Needs nothing
    TileWork *carry;  // P2: makes the next tile's carry. Needs this tile's carry and its `reduce`
    TileWork *finish; // P3: needs this tile's carry. Best run soon after `reduce` on the same thread, for its cache
    TileWork *whole;  // all three in one pass, for a tile whose carry is there already; NULL if the bits would differ
    void *state;
    int64_t tiles;
    int64_t run_length;     // every tile whose number is a multiple of this starts afresh, so the one before it is
                            // neither reduced nor carried
    int64_t tile_cost;      // as in Job
    const atomic_int *stop; // as in Job
    atomic_uchar *progress; // room for one byte per tile, for the scheduler's use
    // Says how many tiles ahead the worker's next ones lie, so that `finish` can prefetch for `reduce`. May be NULL.
    void (*foresee)(void *state, int worker, int64_t tiles);
    // Finishes a run's first tiles as one, touching no carry and nothing that `reduce` reads. May be NULL.
    TileWork *front;
    // How many tiles a core's cache has room for, if all of them stay in some cache from one job to the next; otherwise
    // 0.
    int64_t cached_tiles;
    int64_t serial; // nonzero if the tiles must be finished one after another
} Chain;

// How much of a chain is its front. Reducing is about two fifths of the work of finishing, so one thread finishes the
// front in the time that another takes to reduce it and finish the rest.
static inline int64_t chain_front(int64_t length) {
    return length - (length * 3 + 3) / 8;
}

// Tiles are claimed in order. One whose carry is late is left as a continuation: the thread that makes the carry passes
// it on, and any thread finishes the tile later. So nobody waits long on a thread that has lost its core.
// The last tile of a run only ever gets `finish`.
void scheduler_run_chain(Scheduler *scheduler, const Chain *chain);

#endif
