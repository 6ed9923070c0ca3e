#include "runtime/sched/team.h"

#include "lib/base/numbers.h"
#include "lib/base/stack.h"
#include "runtime/float_mode.h"

enum {
    WIDTH_BITS = 13,
    // Nanoseconds. A batch is long enough to hide the call and the deque, and short enough to wait for.
    SHORTEST_BATCH = 6000,
    LONGEST_BATCH = 50000,
    // Each call for help wakes this many more threads, so that none makes a long row of system calls.
    WAKES_EACH = 2,
    CALLER_BIT = 1,
};

_Static_assert(MAX_THREADS < 1 << WIDTH_BITS, "a ticket has room for any width");

static int width_of(uint64_t ticket) {
    return (int)(ticket % (1 << WIDTH_BITS));
}

// Starting and ending jobs

static void start_job(Team *team, const Job *job, int width) {
    uint64_t serial = (atomic_load_explicit(&team->ticket, memory_order_relaxed) >> WIDTH_BITS) + 1;
    atomic_store_explicit(&team->pending, job->tiles + (job->after != NULL), memory_order_relaxed);
    team->job = *job;
    // Publishes the job to every load of the ticket, and is a reason to stay up: see Sleepers.
    atomic_store(&team->ticket, serial << WIDTH_BITS | width);
}

static void continue_with(Team *team, int worker, const Job *job) {
    for (; job; job = job->after) {
        int width = scheduler_width(team->scheduler, job->tiles, job->tile_cost);
        if (width > 1) {
            start_job(team, job, width);
            return;
        }
        run_inline(job, worker);
    }
    atomic_store(&team->pending, 0); // publishes the inline jobs' output to is_done()
}

static void end_tiles(Team *team, int worker, int64_t count) {
    const Job *after = team->job.after;
    // Publishes these tiles' output to the thread that ends the last one, and to is_done().
    if (atomic_fetch_sub(&team->pending, count) - count != (after != NULL))
        return;
    if (after)
        continue_with(team, worker, after);
    wake_sleeper(&team->caller_asleep, CALLER_BIT);
}

static bool is_done(const Team *team) {
    return atomic_load(&team->pending) == 0;
}

// Running a range

static TileRange mirrored(const Job *job, TileRange range) {
    return job->backward_run ? (TileRange){job->tiles - range.end, job->tiles - range.first} : range;
}

void run_tiles(const Job *job, int worker, TileRange range) {
    while (range.first < range.end && !is_stopped(job->stop)) {
        bool is_cut = job->backward_run && (range.end - range.first) / 2 >= job->backward_run;
        int64_t end = is_cut ? range.first + job->backward_run : range.end;
        TileRange run = mirrored(job, (TileRange){range.first, end});
        job->work(job->state, worker, run.first, run.end);
        range.first = end;
    }
}

// Batches shrink with what is left, so that there are few calls and yet the threads end together. Skipping takes no
// time.
static int64_t batch_tiles(const Job *job, int64_t left) {
    if (is_stopped(job->stop))
        return left;
    int64_t cost = larger(job->tile_cost, 1);
    return larger(divide_up(SHORTEST_BATCH, cost), smaller(left / 4, LONGEST_BATCH / cost));
}

// Leaves all of `range` but its first batch where thieves can get it.
static TileRange split_off_batch(Deque *deque, TileRange range, int64_t batch) {
    while ((range.end - range.first) / 2 >= batch) {
        int64_t middle = range.first + (range.end - range.first) / 2;
        deque_push(deque, (TileRange){middle, range.end});
        range.end = middle;
    }
    return range;
}

static void call_for_help(Team *team) {
    wake_sleeper(&team->caller_asleep, CALLER_BIT);
    workers_wake(team->workers, width_of(atomic_load_explicit(&team->ticket, memory_order_relaxed)), WAKES_EACH);
}

// Runs whatever of `taken` is not stolen meanwhile, from its first tile on.
static void run_range(Team *team, int worker, TileRange taken, bool wants_help) {
    const Job *job = &team->job;
    Deque *deque = &team->seats[worker].deque;
    TileRange range = taken;
    int64_t reached;
    do {
        TileRange batch = split_off_batch(deque, range, batch_tiles(job, taken.end - range.first));
        // A thread may have found the deque empty, and gone to sleep, between the last pop and these pushes.
        if (wants_help && (batch.first == taken.first || batch.end < range.end))
            call_for_help(team);
        run_tiles(job, worker, batch);
        reached = batch.end;
    } while (deque_pop(deque, &range));
    end_tiles(team, worker, reached - taken.first);
}

// Finding a range

// Every share of a job is claimed before the job ends, so a stale ticket never finds one waiting.
static bool share_is_waiting(const Team *team, int seat, uint64_t ticket) {
    return seat < width_of(ticket) && atomic_load_explicit(&team->seats[seat].claimed, memory_order_relaxed) < ticket;
}

static int64_t share_start(int64_t tiles, int width, int seat) {
    return tiles / width * seat + smaller(seat, tiles % width);
}

// Relaxed: loading the ticket has made its job visible, and this only settles who gets the share.
static bool claim_share(Team *team, int seat, uint64_t ticket, TileRange *share) {
    _Atomic uint64_t *claimed = &team->seats[seat].claimed;
    uint64_t last = atomic_load_explicit(claimed, memory_order_relaxed);
    if (last >= ticket ||
        !atomic_compare_exchange_strong_explicit(claimed, &last, ticket, memory_order_relaxed, memory_order_relaxed))
        return false;
    int width = width_of(ticket);
    int64_t tiles = team->job.tiles;
    *share = mirrored(&team->job, (TileRange){share_start(tiles, width, seat), share_start(tiles, width, seat + 1)});
    return true;
}

// A thief that was held up must leave a later job alone: it may have a share of its own there, or no part in it.
static bool steal_range(Team *team, int seat, uint64_t ticket, TileRange *range) {
    Deque *deque = &team->seats[seat].deque;
    int64_t top;
    return deque_peek(deque, &top, range) && atomic_load(&team->ticket) == ticket && deque_take(deque, top);
}

// Each thief starts at its own seat, which spreads thieves over victims and tries near ones first.
static bool find_range(Team *team, int worker, TileRange *range) {
    uint64_t ticket = atomic_load(&team->ticket);
    int width = width_of(ticket);
    if (worker >= width || is_done(team))
        return false;
    for (int step = 0; step < width; step++) {
        int seat = (worker + step) % width;
        if (claim_share(team, seat, ticket, range) || steal_range(team, seat, ticket, range))
            return true;
    }
    return false;
}

bool team_has_share(const Team *team, int worker) {
    return share_is_waiting(team, worker, atomic_load(&team->ticket));
}

bool team_has_work(const Team *team, int worker) {
    uint64_t ticket = atomic_load(&team->ticket);
    for (int seat = 0; seat < width_of(ticket) && worker < width_of(ticket); seat++)
        if (share_is_waiting(team, seat, ticket) || !deque_is_empty(&team->seats[seat].deque))
            return true;
    return false;
}

bool team_run_share(Team *team, int worker) {
    uint64_t ticket = atomic_load(&team->ticket);
    TileRange share;
    if (worker >= width_of(ticket) || !claim_share(team, worker, ticket, &share))
        return false;
    run_range(team, worker, share, true);
    return true;
}

bool team_steal(Team *team, int worker) {
    bool found = false;
    for (TileRange range; find_range(team, worker, &range); found = true)
        run_range(team, worker, range, saturating_product(range.end - range.first, team->job.tile_cost) >= WAKE_COST);
    return found;
}

// The caller's part

static bool is_done_or_has_share(const void *team) {
    return is_done(team) || team_has_share(team, 0);
}

static bool is_done_or_has_work(const void *team) {
    return is_done(team) || team_has_work(team, 0);
}

static void sleep_as_caller(Team *team) {
    int64_t start = clock_nanoseconds();
    sleep_unless(&team->caller_asleep, CALLER_BIT, is_done_or_has_work, team);
    team->caller_slept += clock_nanoseconds() - start;
}

// Stealing comes after a round of polling: by then the others have often ended, with their cache lines left in peace.
// Says whether it stole.
static bool steal_or_wait(Team *team) {
    for (Spin spin = {WAKE_COST}; !spin_briefly(is_done_or_has_share, team);) {
        if (team_steal(team, 0))
            return true;
        if (spin_is_over(&spin)) {
            sleep_as_caller(team);
            break;
        }
    }
    return false;
}

// A caller that had to steal last time is probably short of workers, and does not poll for them first.
int64_t team_lead(Team *team, const Job *job, int width) {
    start_job(team, job, width);
    int64_t start = clock_nanoseconds(); // while the workers are still reading the ticket
    team->caller_slept = 0;
    do {
        team_run_share(team, 0);
        team->caller_stole = (team->caller_stole && team_steal(team, 0)) || steal_or_wait(team);
    } while (!is_done(team));
    int64_t slept = team->caller_slept;
    return slept && slept > 2 * width * (clock_nanoseconds() - start - slept) ? slept : 0;
}

// On the host's threads

typedef struct Participant {
    Team *team;
    int worker;
} Participant;

// It never waits: what it cannot steal is in the hands of a task that will end it.
static plica_status run_hosted_ranges(void *state) {
    const Participant *p = state;
    FloatMode host = float_mode_enter();
    for (TileRange range; find_range(p->team, p->worker, &range);)
        run_range(p->team, p->worker, range, false);
    float_mode_leave(host);
    return PLICA_OK;
}

// A task that can get no stack leaves the work to the others, or else to the caller.
static void take_part(void *team, int worker) {
    run_with_stack(SHALLOW_STACK, run_hosted_ranges, &(Participant){team, worker});
}

typedef struct Hosting {
    const plica_host *host;
    Team *team;
    int width;
} Hosting;

static plica_status call_parallel_for(void *state) {
    const Hosting *h = state;
    h->host->parallel_for(h->host->user, h->width, take_part, h->team);
    return PLICA_OK;
}

void team_run_hosted(Team *team, const Job *job, const plica_host *host) {
    for (; job; job = job->after) {
        Job alone = *job;
        alone.after = NULL;
        int width = scheduler_width(team->scheduler, job->tiles, job->tile_cost);
        if (width == 1) {
            run_inline(job, 0);
            continue;
        }
        start_job(team, &alone, width);
        run_on_hosts_stack(call_parallel_for, &(Hosting){host, team, width});
        if (!is_done(team))
            run_hosted_ranges(&(Participant){team, 0});
    }
}
