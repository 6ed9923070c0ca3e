// Chains, built on ordinary jobs. Each thread claims a link (a few tiles) from one counter, reduces it, waits briefly
// for its carry, passes that on, and finishes the link while it is still in cache.
#include "lib/base/numbers.h"
#include "runtime/sched/team.h"

enum {
    // Nanoseconds. A link is long enough to hide the counter and the carry, which both move between cores.
    SHORTEST_LINK = 4000,
    // Past its own cost and this, a link that has not passed its carry on has probably lost its core.
    CARRY_PATIENCE = 10000,
    // With this many runs for each thread, sharing out whole runs balances well enough.
    RUNS_PER_THREAD = 4,
};

// A link's byte of progress. Whichever of the two marks comes second decides who passes the link's carry on.
enum {
    HAS_CARRY = 1, // set by the thread that made its carry
    ABANDONED = 2, // set by the thread that reduced it and gave up waiting
};

typedef struct Relay {
    const Chain *chain;
    int64_t link_tiles, links;
    atomic_bool any_abandoned;           // set by any thread, and read when the job has ended
    atomic_int runners;                  // how many threads have joined; only a hint
    alignas(APART) _Atomic int64_t next; // the first link that nobody has claimed; raised by any thread
} Relay;

static bool ends_run(const Chain *chain, int64_t tile) {
    return tile + 1 == chain->tiles || (tile + 1) % chain->run_length == 0;
}

static void run_tile(const Chain *chain, TileWork *phase, int worker, int64_t tile) {
    if (!is_stopped(chain->stop))
        phase(chain->state, worker, tile, tile + 1);
}

// For `reduce` and `carry`, which only serve the next tile.
static void run_for_successors(const Chain *chain, TileWork *phase, int worker, TileRange tiles) {
    for (int64_t tile = tiles.first; tile < tiles.end; tile++)
        if (!ends_run(chain, tile))
            run_tile(chain, phase, worker, tile);
}

static void foresee(const Chain *chain, int worker, int64_t tiles) {
    if (chain->foresee)
        chain->foresee(chain->state, worker, tiles);
}

// The first tile's carry must be there.
static void run_in_order(const Chain *chain, int worker, TileRange tiles) {
    foresee(chain, worker, 1);
    for (int64_t tile = tiles.first; tile < tiles.end && !is_stopped(chain->stop); tile++)
        if (ends_run(chain, tile)) {
            run_tile(chain, chain->finish, worker, tile);
        } else if (chain->whole) {
            run_tile(chain, chain->whole, worker, tile);
        } else {
            run_tile(chain, chain->reduce, worker, tile);
            run_tile(chain, chain->carry, worker, tile);
            run_tile(chain, chain->finish, worker, tile);
        }
}

// Links

static TileRange tiles_of(const Relay *relay, int64_t link) {
    return (TileRange){link * relay->link_tiles, smaller((link + 1) * relay->link_tiles, relay->chain->tiles)};
}

// Acquire: pairs with release_successors().
static bool has_carry(const void *progress) {
    return atomic_load_explicit((const atomic_uchar *)progress, memory_order_acquire) & HAS_CARRY;
}

static int marks_of(const Relay *relay, int64_t link) {
    return atomic_load_explicit(&relay->chain->progress[link], memory_order_relaxed);
}

// Tells the link after `link` that its carry is made, and carries on through the links that gave up waiting.
static void release_successors(const Relay *relay, int worker, int64_t link) {
    for (int64_t next = link + 1; next < relay->links; next++) {
        // Release: pairs with has_carry(). Acquire: pairs with abandon().
        if (atomic_fetch_or_explicit(&relay->chain->progress[next], HAS_CARRY, memory_order_acq_rel) != ABANDONED)
            return;
        run_for_successors(relay->chain, relay->chain->carry, worker, tiles_of(relay, next));
    }
}

// Gives up on a link, unless its carry has come after all.
static bool abandon(const Relay *relay, int64_t link) {
    unsigned char waiting = 0;
    // Release: hands the link's sums to release_successors(). Acquire: takes the carry from it.
    return atomic_compare_exchange_strong_explicit(&relay->chain->progress[link], &waiting, ABANDONED,
                                                   memory_order_acq_rel, memory_order_acquire);
}

// Behind a link that gave up and still has no carry, the stall is known already and is not waited for again.
static bool await_carry(const Relay *relay, int64_t link) {
    Spin spin = {CARRY_PATIENCE + smaller(relay->link_tiles * relay->chain->tile_cost, WAKE_COST)};
    while (!spin_briefly(has_carry, &relay->chain->progress[link]))
        if (marks_of(relay, link - 1) == ABANDONED || spin_is_over(&spin))
            return !abandon(relay, link);
    return true;
}

static void finish_link(const Relay *relay, int worker, int64_t link) {
    TileRange tiles = tiles_of(relay, link);
    for (int64_t tile = tiles.first; tile < tiles.end; tile++)
        run_tile(relay->chain, relay->chain->finish, worker, tile);
}

static int64_t claim_link(Relay *relay) {
    return atomic_fetch_add_explicit(&relay->next, 1, memory_order_relaxed);
}

// These return the thread's next link. Claiming it while holding the carry makes the threads take strict turns, so each
// meets the same data on every call. Claiming it at the end balances better.
static int64_t run_link_in_phases(Relay *relay, int worker, int64_t link) {
    const Chain *chain = relay->chain;
    run_for_successors(chain, chain->reduce, worker, tiles_of(relay, link));
    if (!await_carry(relay, link)) {
        atomic_store_explicit(&relay->any_abandoned, true, memory_order_relaxed);
        return claim_link(relay);
    }
    int64_t next = chain->cached_tiles ? claim_link(relay) : 0;
    run_for_successors(chain, chain->carry, worker, tiles_of(relay, link));
    release_successors(relay, worker, link);
    // Threads that keep pace with each other claim links in turn.
    foresee(chain, worker, atomic_load_explicit(&relay->runners, memory_order_relaxed) * relay->link_tiles);
    finish_link(relay, worker, link);
    return next ? next : claim_link(relay);
}

// One pass is less work than three, but holds the carry back to its end. That is free while no other thread has come.
static int64_t run_link(Relay *relay, int worker, int64_t link) {
    bool alone = atomic_load_explicit(&relay->runners, memory_order_relaxed) == 1;
    if (!alone || !relay->chain->whole || !has_carry(&relay->chain->progress[link]))
        return run_link_in_phases(relay, worker, link);
    run_in_order(relay->chain, worker, tiles_of(relay, link));
    release_successors(relay, worker, link);
    return claim_link(relay);
}

// The jobs

// A tile of this job is only an invitation to claim links.
static void claim_links(void *state, int worker, int64_t first, int64_t end) {
    (void)first, (void)end;
    Relay *relay = state;
    atomic_fetch_add_explicit(&relay->runners, 1, memory_order_relaxed);
    for (int64_t link = claim_link(relay); link < relay->links && !is_stopped(relay->chain->stop);)
        link = run_link(relay, worker, link);
}

static void finish_abandoned(void *state, int worker, int64_t first, int64_t end) {
    for (int64_t link = first; link < end; link++)
        if (marks_of(state, link) & ABANDONED)
            finish_link(state, worker, link);
}

// Links that take strict turns fill half of a cache, in a number that the threads share equally.
static int64_t link_length(const Chain *chain, int width) {
    int64_t shortest = smaller(divide_up(SHORTEST_LINK, chain->tile_cost), chain->tiles / width);
    if (!chain->cached_tiles)
        return shortest;
    int64_t share = divide_up(chain->tiles, width), length = smaller(share, larger(shortest, chain->cached_tiles / 2));
    while (round_up(share, length) - share > share / 32)
        length--;
    return length;
}

static void run_relay(Scheduler *scheduler, const Chain *chain, int width) {
    int64_t link_tiles = link_length(chain, width);
    Relay relay = {chain, link_tiles, divide_up(chain->tiles, link_tiles)};
    for (int64_t link = 0; link < relay.links; link++)
        atomic_init(&chain->progress[link], link == 0 ? HAS_CARRY : 0);
    int64_t cost = saturating_product(chain->tiles, chain->tile_cost);
    scheduler_run(scheduler, &(Job){claim_links, &relay, width, divide_up(cost, width), chain->stop});
    if (atomic_load_explicit(&relay.any_abandoned, memory_order_relaxed))
        scheduler_run(scheduler, &(Job){finish_abandoned, &relay, relay.links, cost / relay.links, chain->stop});
}

static void run_whole_runs(void *state, int worker, int64_t first, int64_t end) {
    const Chain *chain = state;
    run_in_order(chain, worker, (TileRange){first * chain->run_length, smaller(end * chain->run_length, chain->tiles)});
}

// Two threads need not wait for each other at all. One finishes the front, while the other reduces it and goes on from
// there.
static void run_pair(void *state, int worker, int64_t first, int64_t end) {
    const Chain *chain = state;
    TileRange front = {0, chain_front(chain->tiles)};
    if (end - first == 2) {
        run_in_order(chain, worker, (TileRange){0, chain->tiles});
    } else if (first == 0) {
        foresee(chain, worker, 0);
        chain->front(chain->state, worker, 0, front.end);
    } else {
        run_for_successors(chain, chain->reduce, worker, front);
        run_for_successors(chain, chain->carry, worker, front);
        run_in_order(chain, worker, (TileRange){front.end, chain->tiles});
    }
}

void scheduler_run_chain(Scheduler *scheduler, const Chain *chain) {
    int width = scheduler_width(scheduler, chain->tiles, chain->tile_cost);
    if (width == 1 || chain->serial) {
        run_in_order(chain, 0, (TileRange){0, chain->tiles});
        return;
    }
    int64_t runs = divide_up(chain->tiles, chain->run_length);
    int64_t run_cost = saturating_product(chain->run_length, chain->tile_cost);
    if (runs % width == 0 || runs / width >= RUNS_PER_THREAD)
        scheduler_run(scheduler, &(Job){run_whole_runs, (void *)chain, runs, run_cost, chain->stop});
    else if (width == 2 && runs == 1 && chain->front)
        scheduler_run(scheduler, &(Job){run_pair, (void *)chain, 2, run_cost / 2, chain->stop});
    else
        run_relay(scheduler, chain, width);
}
