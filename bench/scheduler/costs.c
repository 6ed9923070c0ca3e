// What the scheduler itself costs on two threads: the figures from which to model a machine with more cores.
#include "bench/clock.h"
#include "runtime/sched/scheduler.h"

#include <err.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

// Every job claims that a tile takes TILE_COST nanoseconds, so that it is shared as a real one would be.
enum { THREADS = 2, TILES = 1024, TILE_COST = 10000, RALLY = 10000, LINE_PAIR = 128 };
static const double SECONDS = 0.2, WORK_SECONDS = 2e-6, PATIENCE_SECONDS = 0.01;

static Scheduler *scheduler;

// Each is written by its own worker alone, and read once the job has ended.
static struct Worker {
    alignas(LINE_PAIR) int64_t next; // the tile after the last that it ran
    int64_t jumps;                   // ranges that did not follow on from its last
    double working;                  // seconds inside tiles
} workers[THREADS];

// ---- Tiles ----

static void do_nothing(void *state, int worker, int64_t first, int64_t end) {
    (void)state;
    workers[worker].jumps += first != workers[worker].next;
    workers[worker].next = end;
}

static void work(void *state, int worker, int64_t first, int64_t end) {
    do_nothing(state, worker, first, end);
    double start = now(), time = start;
    while (time - start < WORK_SECONDS * (double)(end - first))
        time = now();
    workers[worker].working += time - start;
}

// Two tiles take turns to raise a count, so each needs a thread. Relaxed, as the count is all that they share.
typedef struct Rally {
    alignas(LINE_PAIR) atomic_long count;
    alignas(LINE_PAIR) long length;
} Rally;

// Gives up if the other thread does not come, as when the job runs inline.
static bool await_count(Rally *rally, long count) {
    double start = 0;
    for (long spins = 1; atomic_load_explicit(&rally->count, memory_order_relaxed) < count; spins++)
        if (spins % 4096 == 0 && now() - (start = start ? start : now()) > PATIENCE_SECONDS)
            return false;
    return true;
}

static void take_turns(void *state, int worker, int64_t first, int64_t end) {
    (void)worker, (void)end;
    Rally *rally = state;
    for (long count = first; count < rally->length && await_count(rally, count); count += THREADS)
        atomic_store_explicit(&rally->count, count + 1, memory_order_relaxed);
    await_count(rally, rally->length);
}

// ---- Jobs ----

static void run_job(void *job) {
    workers[0].next = 0;
    workers[1].next = -1;
    scheduler_run(scheduler, job);
}

static void run_chain(void *chain) {
    scheduler_run_chain(scheduler, chain);
}

static void run_rally(void *length) {
    Rally rally = {0, *(long *)length};
    run_job(&(Job){take_turns, &rally, THREADS, 100 * TILE_COST});
}

static double time_rally(long length) {
    return best_time(run_rally, &length, SECONDS);
}

typedef struct Overhead {
    double seconds, jumps; // of all threads in one job
} Overhead;

// The threads' time outside tiles, in the job that had least of it.
static Overhead overhead_of(void (*run)(void *), void *job) {
    Overhead least = {SECONDS};
    for (double begun = now(); now() - begun < SECONDS;) {
        workers[0] = workers[1] = (struct Worker){0};
        double start = now();
        run(job);
        double idle = THREADS * (now() - start) - workers[0].working - workers[1].working;
        if (idle < least.seconds)
            least = (Overhead){idle, (double)(workers[0].jumps + workers[1].jumps)};
    }
    return least;
}

// ---- The table ----

static void print_cost(const char *name, double seconds) {
    printf("| %-70s | %7.1f |\n", name, 1e9 * seconds);
}

static void print_meetings(void) {
    print_cost("Passing a cache line to the other core", time_rally(RALLY) / RALLY);
    print_cost("A job of one empty tile, run inline", best_time(run_job, &(Job){do_nothing, NULL, 1, 1}, SECONDS));
    print_cost("A job of two tiles that meet: its start, one steal and its end", time_rally(THREADS));
}

static void print_chains(void) {
    static atomic_uchar progress[TILES];
    Chain empty = {do_nothing, do_nothing, do_nothing, NULL, NULL, TILES, TILES, TILE_COST, NULL, progress},
          busy = empty;
    busy.reduce = busy.finish = work;
    print_cost("A carry: the time per tile of a chain of empty tiles", best_time(run_chain, &empty, SECONDS) / TILES);
    print_cost("Thread time outside a chain's tiles of 4 us, per tile", overhead_of(run_chain, &busy).seconds / TILES);
}

int main(void) {
    if (!(scheduler = scheduler_create(THREADS)))
        errx(EXIT_FAILURE, "out of memory");
    printf("| %-70s | %7s |\n|:--|--:|\n", "Cost", "ns");
    print_meetings();
    Overhead job = overhead_of(run_job, &(Job){work, NULL, TILES, TILE_COST});
    print_cost("Thread time outside a job's tiles of 2 us, per tile", job.seconds / TILES);
    print_chains();
    printf("\nThat job of %d tiles had %.0f steals.\n", TILES, job.jumps);
    scheduler_destroy(scheduler);
    return EXIT_SUCCESS;
}
