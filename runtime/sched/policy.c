#include "runtime/sched/policy.h"

#include "lib/base/numbers.h"
#include "runtime/sched/waiting.h"

enum {
    SMALLEST_SHARE = 750,             // repays handing it to a spinning thread
    SMALLEST_CROWDED_SHARE = 2000000, // repays handing it to one that has no core of its own
    JOIN_COST = 50,                   // the allowance for one thread's turn at a job's counter
    LONGEST_STALL = 5000000,          // about a time slice; a longer one is taken as this
    MOST_UNWATCHED_COST = 1000000,
    REST_PER_STALL = 8,
    STALL_MEMORY = 2 * REST_PER_STALL * LONGEST_STALL,
};

static int64_t recall(const _Atomic int64_t *field) {
    return atomic_load_explicit(field, memory_order_relaxed);
}

static void note(_Atomic int64_t *field, int64_t value) {
    atomic_store_explicit(field, value, memory_order_relaxed);
}

int policy_width(int threads, int cores, int64_t tiles, int64_t cost) {
    int64_t width = smaller(smaller(tiles, threads), cost / SMALLEST_SHARE);
    width = smaller(width, larger(cores, cost / SMALLEST_CROWDED_SHARE));
    while (width * JOIN_COST * width > cost) // the turns at the counter must not outlast a share
        width -= divide_up(width, 8);
    return (int)larger(width, 1);
}

// One small job does not repay waking a worker, but a streak of them does, if the gaps are short enough to spin
// through.
static bool repays_waking(History *history, int64_t cost) {
    if (cost >= WAKE_COST)
        return true;
    int64_t now = clock_nanoseconds();
    int64_t streak = cost + (now < recall(&history->streak_expiry) ? recall(&history->streak_cost) : 0);
    note(&history->streak_cost, streak % WAKE_COST);
    note(&history->streak_expiry, now + cost + WAKE_COST);
    return streak >= WAKE_COST;
}

static bool is_resting(History *history, int64_t cost) {
    if (cost >= recall(&history->rest_cost))
        return false;
    if (clock_nanoseconds() < recall(&history->rest_end))
        return true;
    note(&history->rest_cost, 0);
    return false;
}

bool policy_shares(History *history, int64_t cost, bool workers_are_asleep) {
    return !is_resting(history, cost) && (!workers_are_asleep || repays_waking(history, cost));
}

bool policy_looks_around(History *history, int64_t cost, bool workers_are_asleep) {
    int64_t unwatched = recall(&history->unwatched_cost) + smaller(cost, MOST_UNWATCHED_COST);
    bool looks = workers_are_asleep || unwatched >= MOST_UNWATCHED_COST;
    note(&history->unwatched_cost, looks ? 0 : unwatched);
    return looks;
}

bool policy_turns_back(History *history) {
    int64_t sweeps = recall(&history->sweeps);
    note(&history->sweeps, sweeps + 1);
    return sweeps % 2;
}

// A worker that loses its core holds its batch for a whole time slice. Once is chance. Twice means that the machine
// is busy, so jobs of that size run inline for long enough to make the next stall a small loss.
void policy_note_stall(History *history, int64_t cost, int64_t stall) {
    int64_t now = clock_nanoseconds(), slice = smaller(stall, LONGEST_STALL);
    if (recall(&history->last_stall) && now - recall(&history->last_stall) < STALL_MEMORY) {
        note(&history->rest_end, now + REST_PER_STALL * slice);
        note(&history->rest_cost, smaller(saturating_product(cost, 4), slice));
    }
    note(&history->last_stall, now);
}
