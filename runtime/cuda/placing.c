// Cuts a launch into items for the device, and picks its variant. The teams and items follow from sizes and strides,
// and not from the card, so that results have the same bits on every run.
#include "runtime/cuda/placing.h"

#include <string.h>

enum {
    BUSY_THREADS = 1 << 19, // enough for any card, twice over
    LONG_ROW = 1024,        // worth a block, unless there are rows for every warp
    MOST_PARTIALS = 1 << 13,
};

// ---- Teams ----

static bool lends_team(const Launch *launch, const Space *space) {
    bool threads_suffice =
        space->elements >= PLENTY && !space->local_bytes && (space->inner_by_outer || !space->inner_rows);
    return space->inner >= WARP_THREADS && !threads_suffice && can_share_elements(launch->kernel);
}

// Launching an inner kernel takes as long as a team needs for so many of its elements.
static bool spreads(const Launch *launch, const Space *space, bool lends) {
    int64_t worth_a_launch = lends ? 1 << 16 : 1 << 9;
    return launch->kernel->spreads && space->elements && space->inner_elements / worth_a_launch >= space->elements;
}

static Team warp_or_block(int64_t rows, int64_t length) {
    return length > LONG_ROW && rows < PLENTY / WARP_THREADS ? TEAM_BLOCK : TEAM_WARP;
}

static Team lent_team(const Launch *launch, const Space *space) {
    enum { MOST_QUARTER_BYTES = 1024 };
    if (space->inner_elements < BLOCK_THREADS && space->local_bytes <= MOST_QUARTER_BYTES &&
        space->elements >= PLENTY / WARP_THREADS && can_share_in_quarters(launch->kernel))
        return TEAM_QUARTER;
    bool roomy = space->local_bytes * BLOCK_WARPS > MOST_SHARED_BYTES / 3;
    // The rows that all the warps of a card are on would not stay in its cache from one inner kernel to the next.
    bool returns = space->inner_kernels > 1 && space->inner >= 2 * (int64_t)LONG_ROW;
    return roomy || returns ? TEAM_BLOCK : warp_or_block(space->elements, space->inner);
}

// Whether a fold or a scan has its neighbouring elements in neighbouring rows.
static bool goes_across(const Launch *launch, const Space *space) {
    return takes_rows(launch->kernel) && space->across && !space->along && space->rows > 1;
}

static Team own_team(const Launch *launch, const Space *space) {
    Sinks sinks = launch->kernel->sinks;
    if (space->length < WARP_THREADS ||
        (goes_across(launch, space) && space->rows >= (is_chained(launch->kernel) ? LONG_ROW : LONGEST_RUN)))
        return TEAM_THREAD;
    return works_by_rows(sinks) ? warp_or_block(space->rows, space->length)
           : sinks.folds_whole  ? warp_or_block(1, space->length)
                                : TEAM_WARP;
}

// ---- Items ----

static int64_t part_extent(const Launch *launch, const Space *space, Team team, int64_t step) {
    int64_t length = larger(space->length, 1), threads = team_threads(launch->schedule->gpu.team);
    if (is_chained(launch->kernel))
        return team == TEAM_BLOCK ? step : length;
    if (!launch->kernel->sinks.folds_rows)
        return step;
    int64_t parts = smaller(MOST_PARTIALS, larger(1, BUSY_THREADS / threads / larger(space->rows, 1)));
    int64_t least = launch->schedule->gpu.lends ? 1 : larger(step, WARP_THREADS);
    return round_up(smaller(larger(divide_up(length, parts), least), (int64_t)MOST_SERIAL * team_threads(team)), step);
}

// A fold of nothing still has a team, which gives its seed.
static void count_items(Launch *launch, const Space *space, int64_t extent, Placing *placing) {
    Frame *frame = launch->frame;
    Sinks sinks = launch->kernel->sinks;
    int64_t parts = larger(sinks.folds_rows || sinks.compacts, divide_up(space->length, extent));
    if (is_linked(launch->kernel, placing->team)) {
        int64_t wide = frame->sizes[launch->rank - 1] / extent;
        parts = wide + divide_up(space->length - wide * extent, BLOCK_THREADS);
    }
    memcpy(frame->counts, frame->sizes, sizeof frame->counts);
    frame->counts[larger(launch->rank - 1, 0)] = frame->blocks = parts;
    frame->extents[larger(launch->rank - 1, 0)] = extent;
    placing->teams = placing->items = saturating_product(space->rows, parts);
    placing->share = launch->rows = space->rows;
    if (!sinks.folds_whole)
        return;
    placing->share =
        larger(1, divide_up(placing->items, smaller(MOST_PARTIALS, BUSY_THREADS / team_threads(placing->team))));
    placing->teams = frame->blocks = larger(1, divide_up(placing->items, placing->share));
    launch->rows = 1;
}

// ---- Shared memory ----

int64_t private_copy_bytes(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    int64_t places = array_elements(array_of(launch->call, permute->results.items[0]));
    return saturating_product(divide_up(places, 2), private_pair_bytes(permute, permute->results.count));
}

static bool has_private_copies(const Launch *launch, const Space *space, const Placing *placing) {
    const Kernel *kernel = launch->kernel;
    const Node *permute = kernel->permute;
    if (!permute || !can_copy_target(permute) || is_chained(kernel) || kernel->nested || has_local_arrays(kernel))
        return false;
    EACH (result, permute->results)
        if (!is_packed(array_of(launch->call, result)))
            return false;
    int64_t places = array_elements(array_of(launch->call, permute->results.items[0]));
    bool pays = space->elements / LONG_ROW >= places;
    bool narrow_counts_suffice = space->elements < INT64_C(1) << 35; // in any one block
    return pays && narrow_counts_suffice && private_copy_bytes(launch) <= most_shared_bytes(placing);
}

// A thread's arrays had best be in registers, and otherwise in shared memory, where a word's padding keeps
// neighbouring threads out of each other's banks.
static void place_local_arrays(const Launch *launch, const Space *space, bool lends, Placing *placing) {
    enum { MOST_SLOT_BYTES = 128, MOST_THREAD_BYTES = 1024 };
    int64_t slots = launch->kernel->slot_count + 1;
    bool stacks = !lends && !space->guesses && space->largest_slot <= MOST_SLOT_BYTES &&
                  space->largest_slot * slots <= 2 * (int64_t)MOST_THREAD_BYTES;
    bool shares =
        space->local_bytes && space->local_bytes <= MOST_THREAD_BYTES && !stacks && !is_segmented(launch->kernel);
    launch->schedule->gpu.stack = (uint8_t)(stacks ? space->largest_slot / WIDEST_ACCESS : 0);
    placing->shared_bytes =
        lends ? smaller(space->local_bytes, most_shared_bytes(placing) / (BLOCK_THREADS / team_threads(placing->team)))
        : shares ? space->local_bytes + (int64_t)sizeof(Word)
                 : 0;
    // A block of BLOCK_THREADS cannot be made smaller.
    if (!lends && placing->team == TEAM_BLOCK && placing->shared_bytes > most_shared_bytes(placing) / BLOCK_THREADS)
        placing->shared_bytes = 0;
}

// ---- The launch ----

// A team that takes several items finds its place and its memory once. That tells where they are small, or are limited
// by arithmetic.
static int64_t choose_turns(const Launch *launch, const Space *space, bool lends, Team team) {
    enum { LANE_ELEMENTS = 16, HEAVY_TURNS = 4 };
    Weight weight = launch->kernel->weight;
    if (lends)
        return larger(1, (int64_t)LANE_ELEMENTS * team_threads(team) / space->inner);
    return weight.library && !has_own_loops(launch->kernel) && !is_chained(launch->kernel) ? HEAVY_TURNS : 1;
}

static Team combining_team(const Launch *launch, const Space *space) {
    Sinks sinks = launch->kernel->sinks;
    return sinks.folds_whole || (sinks.folds_rows && space->rows < BLOCK_THREADS) ? TEAM_BLOCK : TEAM_WARP;
}

static void place_rows(Launch *launch, const Space *space, Placing *placing) {
    const Kernel *kernel = launch->kernel;
    Schedule *schedule = launch->schedule;
    bool lends = lends_team(launch, space);
    placing->spreads = spreads(launch, space, lends);
    placing->team = lends ? lent_team(launch, space) : own_team(launch, space);
    placing->turns = choose_turns(launch, space, lends, placing->team);
    place_local_arrays(launch, space, lends, placing);
    schedule->gpu.team = placing->team;
    schedule->gpu.lends = lends;
    schedule->strategy = has_private_copies(launch, space, placing) ? STRATEGY_PRIVATE : STRATEGY_SERIAL;
    Team team = lends ? TEAM_THREAD : placing->team;
    schedule->gpu.across = !folds_whole(kernel) && (goes_across(launch, space) || (!team && kernel->sinks.folds_rows));
    int64_t step = (lends ? choose_inner_runs : choose_runs)(launch, space, placing->team);
    count_items(launch, space, part_extent(launch, space, team, step), placing);
    schedule->gpu.combiner = combining_team(launch, space);
}

void place_launch(Launch *launch, Placing *placing) {
    Space space = survey_launch(launch);
    clear_schedule(launch->schedule, launch->kernel);
    placing->spreads = false;
    placing->turns = 1;
    placing->most_threads = placing->shared_bytes = placing->partial_words = 0;
    if (takes_patches(launch, &space))
        place_patches(launch, &space, placing);
    else if (!placing->uneven && takes_groups(launch, &space))
        place_groups(launch, &space, placing);
    else
        place_rows(launch, &space, placing);
    describe_arguments(launch, space.elements >= PLENTY && (launch->kernel->nested || launch->kernel->weight.loops));
    if (launch->schedule->gpu.lends && space.elements >= PLENTY / WARP_THREADS)
        fix_inner_length(launch, space.inner);
    launch->stale = false;
}
