// Lends a team to the caller of each job that is worth sharing, and has the workers serve the teams.
#include "runtime/sched/scheduler.h"

#include "lib/base/forks.h"
#include "lib/base/numbers.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/team.h"

#include <stdlib.h>
#include <string.h>

// With more callers than this at once, the rest run inline.
enum { MAX_TEAMS = 8 };

// Nanoseconds. A host's parallel-for waits for all its threads at both ends, which less work would not repay.
enum { SMALLEST_HOSTED_JOB = 4000 };

struct Scheduler {
    Team teams[MAX_TEAMS];

    int threads, cores; // as at its creation
    plica_host host;
    Seat *seats;             // every team's
    atomic_int teams_in_use; // the most there have been, which is how many the workers watch; raised by callers
    atomic_int caller_core;  // where a job was last shared from; written by callers, and only a hint
    atomic_uint forks_seen;  // fork_count() when the workers and teams were last reset; written under lock_process()
    Workers workers;

    alignas(APART) History history;
};

// The workers' part

static int teams_in_use(const Scheduler *scheduler) {
    return atomic_load(&scheduler->teams_in_use);
}

static bool any_team(const WorkerThread *worker, bool (*test)(const Team *, int)) {
    const Scheduler *scheduler = worker->all->owner;
    for (int i = 0; i < teams_in_use(scheduler); i++)
        if (test(&scheduler->teams[i], worker->number))
            return true;
    return false;
}

static bool has_share(const void *worker) {
    return any_team(worker, team_has_share);
}

static bool is_needed(const void *subject) {
    const WorkerThread *worker = subject;
    return workers_are_ending(worker->all) || any_team(worker, team_has_work);
}

static bool serve_teams(const WorkerThread *worker, bool (*serve)(Team *, int)) {
    Scheduler *scheduler = worker->all->owner;
    bool served = false;
    for (int i = 0; i < teams_in_use(scheduler); i++)
        served |= serve(&scheduler->teams[i], worker->number);
    return served;
}

// A worker beyond the number of cores would spin at the cost of one that has work. The rest spin politely, since on a
// busy machine they may be on their caller's core.
static bool spin_for_work(WorkerThread *worker) {
    const Scheduler *scheduler = worker->all->owner;
    bool has_core = worker->number < workers_core_count(worker->all);
    if (has_core)
        worker_leave_core(worker, atomic_load_explicit(&scheduler->caller_core, memory_order_relaxed));
    Spin spin = {has_core ? WAKE_COST : 0, .is_polite = true};
    do {
        if (serve_teams(worker, spin_briefly(has_share, worker) ? team_run_share : team_steal))
            return true;
    } while (!spin_is_over(&spin));
    return false;
}

static void run_worker(WorkerThread *worker) {
    while (!workers_are_ending(worker->all))
        if (!spin_for_work(worker))
            worker_sleep_unless(worker, is_needed);
}

// Creation, and starting again after fork()

static size_t seat_bytes(int threads) {
    return sizeof(Seat) * MAX_TEAMS * threads;
}

static void reset_teams(Scheduler *scheduler) {
    memset(scheduler->seats, 0, seat_bytes(scheduler->threads));
    for (int64_t i = 0; i < MAX_TEAMS; i++)
        scheduler->teams[i] = (Team){
            .scheduler = scheduler, .workers = &scheduler->workers, .seats = scheduler->seats + i * scheduler->threads};
    // Release: pairs with has_forked().
    atomic_store_explicit(&scheduler->forks_seen, fork_count(), memory_order_release);
}

static bool has_forked(const Scheduler *scheduler) {
    return atomic_load_explicit(&scheduler->forks_seen, memory_order_acquire) != fork_count();
}

// A child has none of its parent's threads, and may have their jobs half done.
static void recover_from_fork(Scheduler *scheduler) {
    if (!has_forked(scheduler))
        return;
    lock_process();
    if (has_forked(scheduler)) {
        workers_forget(&scheduler->workers);
        reset_teams(scheduler);
    }
    unlock_process();
}

static bool initialise(Scheduler *scheduler, int threads) {
    *scheduler = (Scheduler){.threads = threads, .seats = aligned_alloc(APART, seat_bytes(threads))};
    if (!scheduler->seats || !workers_init(&scheduler->workers, threads, run_worker, scheduler)) {
        free(scheduler->seats);
        return false;
    }
    scheduler->cores = core_count(&scheduler->workers.cores);
    reset_teams(scheduler);
    return true;
}

Scheduler *scheduler_create(int threads) {
    Scheduler *scheduler = aligned_alloc(APART, sizeof *scheduler);
    if (scheduler && initialise(scheduler, (int)larger(1, smaller(threads, MAX_THREADS))))
        return scheduler;
    free(scheduler);
    return NULL;
}

void scheduler_destroy(Scheduler *scheduler) {
    if (!scheduler)
        return;
    if (has_forked(scheduler))
        workers_forget(&scheduler->workers);
    workers_end(&scheduler->workers);
    free(scheduler->seats);
    free(scheduler);
}

int scheduler_threads(const Scheduler *scheduler) {
    return scheduler->threads;
}

Cores scheduler_cores(Scheduler *scheduler) {
    recover_from_fork(scheduler);
    workers_follow_process(&scheduler->workers);
    return workers_cores(&scheduler->workers);
}

bool scheduler_is_hosted(const Scheduler *scheduler) {
    return scheduler->host.parallel_for;
}

void scheduler_use_host(Scheduler *scheduler, plica_host host) {
    scheduler->host = host;
}

// The callers' part

int scheduler_width(const Scheduler *scheduler, int64_t tiles, int64_t tile_cost) {
    return policy_width(scheduler->threads, scheduler->cores, tiles, saturating_product(tiles, tile_cost));
}

// Workers are woken in order, so the first speaks for them all.
static bool can_get_help(Scheduler *scheduler, int64_t cost) {
    recover_from_fork(scheduler);
    if (scheduler->host.parallel_for)
        return cost >= SMALLEST_HOSTED_JOB;
    return policy_shares(&scheduler->history, cost, worker_is_asleep(&scheduler->workers, 1));
}

// The process may have been pinned to fewer cores since the scheduler was made.
static int present_width(Scheduler *scheduler, const Job *job, int64_t cost) {
    if (policy_looks_around(&scheduler->history, cost, worker_is_asleep(&scheduler->workers, 1)))
        workers_follow_process(&scheduler->workers);
    int cores = workers_core_count(&scheduler->workers);
    return cores < scheduler->cores ? policy_width(scheduler->threads, cores, job->tiles, cost) : scheduler->threads;
}

static void watch_teams(Scheduler *scheduler, int count) {
    // Comes before the team's ticket, so a worker that is about to sleep misses neither: see Sleepers.
    for (int seen = teams_in_use(scheduler); seen < count;)
        if (atomic_compare_exchange_weak(&scheduler->teams_in_use, &seen, count))
            return;
}

static Team *borrow_team(Scheduler *scheduler) {
    for (int i = 0; i < MAX_TEAMS; i++)
        // Acquire: pairs with the last borrower's release in run_shared().
        if (!atomic_exchange_explicit(&scheduler->teams[i].taken, true, memory_order_acquire)) {
            watch_teams(scheduler, i + 1);
            return &scheduler->teams[i];
        }
    return NULL;
}

// Storing only a change keeps the line in the workers' caches.
static void note_caller_core(Scheduler *scheduler) {
    int core = sched_getcpu();
    if (atomic_load_explicit(&scheduler->caller_core, memory_order_relaxed) != core)
        atomic_store_explicit(&scheduler->caller_core, core, memory_order_relaxed);
}

// Runs `job` and its continuations, unless it is better run inline.
static bool run_shared(Scheduler *scheduler, const Job *job) {
    int width = scheduler_width(scheduler, job->tiles, job->tile_cost);
    int64_t cost = saturating_product(job->tiles, job->tile_cost);
    if (width == 1 || !can_get_help(scheduler, cost))
        return false;
    if (!scheduler->host.parallel_for)
        width = (int)smaller(width, present_width(scheduler, job, cost));
    Team *team = width > 1 ? borrow_team(scheduler) : NULL;
    if (!team)
        return false;
    note_caller_core(scheduler);
    int64_t stall = 0;
    if (scheduler->host.parallel_for)
        team_run_hosted(team, job, &scheduler->host);
    else
        stall = team_lead(team, job, width);
    atomic_store_explicit(&team->taken, false, memory_order_release);
    if (stall)
        policy_note_stall(&scheduler->history, cost, stall);
    return true;
}

void scheduler_run(Scheduler *scheduler, const Job *job) {
    Job forward;
    if (job->backward_run && !policy_turns_back(&scheduler->history)) {
        forward = *job;
        forward.backward_run = 0;
        job = &forward;
    }
    for (; job && !run_shared(scheduler, job); job = job->after)
        run_inline(job, 0);
}
