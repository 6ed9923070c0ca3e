// Makes a kernel's schedule for a GPU, and cuts its launch into items. Teams and items follow from sizes and strides,
// and not from the card, so that results have the same bits on every run.
#include "runtime/cuda/schedule.h"

#include "runtime/call/variants.h"

#include <string.h>

// ---- Teams ----

static bool has_plenty_of_warps(const Scheduling *s, int64_t warps) {
    return warps >= s->tuning->plenty_of_threads / WARP_THREADS;
}

// Whether the kernel stands for a loop whose trips are too few to fill the card, so that only one's time matters.
static bool is_nest(const Scheduling *s) {
    bool was_loop = !s->launch->base.rank || s->kernel->node->traits.was_loop;
    return was_loop && s->work.elements < s->tuning->least_parallel_trips;
}

static bool gains_by_cooperating(const Scheduling *s) {
    const GpuWorkload *work = &s->work;
    if (is_nest(s))
        return nest_team(&s->launch->base);
    // With a warp for each element the card still has room, so idle lanes cost nothing.
    if (!has_plenty_of_warps(s, work->elements))
        return work->inner.elements >= s->tuning->warp_row;
    bool threads_coalesce = work->inner.reads_across || !work->inner.reads_rows;
    bool threads_suffice = work->elements >= s->tuning->plenty_of_threads && !work->locals.bytes && threads_coalesce;
    return work->inner.length >= s->tuning->warp_row && !threads_suffice && !work->inner.has_serial_steps;
}

// Whether a team runs each element, and shares out the kernels inside. This is Futhark's intra-group parallelism.
static bool cooperates(const Scheduling *s) {
    return gains_by_cooperating(s) && can_cooperate(s->kernel) && take_switch(s->switches, SWITCH_GPU_COOPERATE);
}

// Whether the elements are so few and so large that each had better launch its inner kernels on the whole card.
static bool spreads(const Scheduling *s) {
    int64_t worth_a_launch = s->schedule->gpu.cooperates ? s->tuning->spread_team_work : s->tuning->spread_thread_work;
    bool gains = s->work.elements && s->work.inner.terms / worth_a_launch >= s->work.elements;
    return gains && s->kernel->spreads && take_switch(s->switches, SWITCH_SPREAD);
}

static Team warp_or_block(const Scheduling *s, int64_t rows, int64_t length) {
    return length > s->tuning->block_row && !has_plenty_of_warps(s, rows) ? TEAM_BLOCK : TEAM_WARP;
}

static Team cooperative_team(const Scheduling *s) {
    const GpuWorkload *work = &s->work;
    if (is_nest(s))
        return nest_team(&s->launch->base);
    bool is_small = work->inner.elements < BLOCK_THREADS && work->locals.bytes <= s->tuning->small_local_bytes;
    if (is_small && has_plenty_of_warps(s, work->elements) && can_cooperate_in_quarters(s->kernel))
        return TEAM_QUARTER;
    // Three blocks of warps, each warp with arrays of its own, would not fit in shared memory.
    bool is_roomy = work->locals.bytes * BLOCK_WARPS > MOST_SHARED_BYTES / 3;
    // The rows that all the warps of a card are on would not stay in its cache from one inner kernel to the next.
    bool rereads = work->inner.count > 1 && work->inner.length >= 2 * s->tuning->block_row;
    return is_roomy || rereads ? TEAM_BLOCK : warp_or_block(s, work->elements, work->inner.elements);
}

// Whether a fold or a scan has its neighbouring elements in neighbouring rows.
static bool goes_across(const Scheduling *s) {
    bool is_column_major = s->work.across && !s->work.along;
    return takes_rows(s->kernel) && is_column_major && s->work.rows > 1;
}

// Whether the kernel is a fold that one team ends sooner than a second launch would start.
static bool is_lone_fold(const Scheduling *s) {
    bool folds =
        folds_whole(s->kernel) ? s->work.rows == 1 : s->kernel->skeleton == SKELETON_ROW_FOLD && !goes_across(s);
    return folds && !has_own_loops(s->kernel) && s->work.length <= s->tuning->longest_lone_fold;
}

static Team row_team(const Scheduling *s) {
    const GpuWorkload *work = &s->work;
    int64_t enough_columns = is_chained(s->kernel) ? s->tuning->many_columns : LONGEST_RUN;
    if (work->length < s->tuning->warp_row || (goes_across(s) && work->rows >= enough_columns))
        return TEAM_THREAD;
    if (is_lone_fold(s) && s->work.length > BLOCK_THREADS && s->work.rows <= BLOCK_THREADS)
        return TEAM_BLOCK;
    if (takes_rows(s->kernel))
        return warp_or_block(s, work->rows, work->length);
    return folds_whole(s->kernel) ? warp_or_block(s, 1, work->length) : TEAM_WARP;
}

// ---- Items ----

// The team that goes along the kernel's own rows.
static Team outer_team(const Scheduling *s) {
    return s->schedule->gpu.cooperates ? TEAM_THREAD : s->schedule->gpu.team;
}

// The most teams that may each leave a partial of one row.
static int64_t most_parts(const Scheduling *s, int64_t rows) {
    if (is_lone_fold(s) && s->schedule->gpu.team != TEAM_THREAD)
        return 1;
    int64_t threads = s->tuning->most_busy_threads;
    if (s->schedule->gpu.team == TEAM_THREAD && takes_rows(s->kernel))
        threads =
            smaller(threads, larger(s->tuning->plenty_of_threads, s->work.elements / s->tuning->elements_per_partial));
    int64_t teams = threads / team_threads(s->schedule->gpu.team);
    return smaller(s->tuning->most_partials, larger(1, teams / larger(rows, 1)));
}

static int64_t part_extent(const Scheduling *s, int64_t step) {
    int64_t length = larger(s->work.length, 1);
    if (is_chained(s->kernel))
        return outer_team(s) == TEAM_BLOCK ? step : length;
    if (s->kernel->skeleton != SKELETON_ROW_FOLD)
        return step;
    int64_t least = s->schedule->gpu.cooperates ? 1 : larger(step, WARP_THREADS);
    int64_t most = s->tuning->longest_serial_fold * team_threads(outer_team(s));
    return round_up(smaller(larger(divide_up(length, most_parts(s, s->work.rows)), least), most), step);
}

static int64_t count_parts(const Scheduling *s, int64_t extent) {
    if (!looks_back(s->kernel, s->schedule->gpu.team))
        return larger(skeleton_of(s->kernel)->has_total && takes_rows(s->kernel), divide_up(s->work.length, extent));
    // Each part is a single step, so what the wide ones leave is cut into narrow ones.
    int64_t wide = s->frame->sizes[s->launch->base.rank - 1] / extent;
    return wide + divide_up(s->work.length - wide * extent, BLOCK_THREADS);
}

static void count_items(const Scheduling *s, int64_t extent) {
    DeviceLaunch *launch = s->launch;
    Frame *frame = s->frame;
    int64_t last = larger(launch->base.rank - 1, 0);
    memcpy(frame->counts, frame->sizes, sizeof frame->counts);
    frame->counts[last] = frame->blocks = count_parts(s, extent);
    frame->extents[last] = extent;
    launch->teams = launch->items = saturating_product(s->work.rows, frame->blocks);
    launch->share = launch->base.rows = s->work.rows;
    if (!folds_whole(s->kernel))
        return;
    // A fold of nothing still has a team, which gives its seed.
    launch->share = larger(1, divide_up(launch->items, most_parts(s, 1)));
    launch->teams = frame->blocks = larger(1, divide_up(launch->items, launch->share));
    launch->base.rows = 1;
}

// A team that takes several items finds its place and its memory only once. That tells where the items are small, or
// are limited by arithmetic.
static int64_t items_per_team(const Scheduling *s) {
    if (s->schedule->gpu.cooperates)
        return larger(1, s->tuning->work_per_thread * team_threads(s->schedule->gpu.team) /
                             larger(s->work.inner.elements, 1));
    bool is_heavy = s->kernel->weight.library && !has_own_loops(s->kernel) && !is_chained(s->kernel);
    return is_heavy ? s->tuning->heavy_items : 1;
}

// ---- Shared memory ----

static int64_t bytes_in_copies(const Launch *launch, int64_t copies) {
    const Node *permute = launch->kernel->permute;
    return saturating_product(divide_up(saturating_product(target_places(launch), copies), 2),
                              private_pair_bytes(permute, private_fields(permute)));
}

int64_t private_copy_bytes(const Launch *launch) {
    return bytes_in_copies(launch, launch->schedule->gpu.copies);
}

static uint8_t count_copies(const Scheduling *s) {
    enum { MOST_WARPS = 32 };
    int64_t fitting = s->tuning->locked_copy_bytes / larger(bytes_in_copies(&s->launch->base, 1), 1);
    return locks_copies(s->kernel->permute) ? (uint8_t)power_within(smaller(fitting, MOST_WARPS)) : 1;
}

// Whether each block updates a copy of a permute's target in shared memory, as a privatised histogram does.
static bool has_private_copies(const Scheduling *s) {
    const Launch *launch = &s->launch->base;
    const Node *permute = s->kernel->permute;
    if (!permute || !can_copy_target(permute))
        return false;
    if (is_chained(s->kernel) || s->kernel->nested || has_local_arrays(s->kernel))
        return false;
    EACH (result, permute->results)
        if (!is_packed(array_of(launch->call, result)))
            return false;
    int64_t least_updates = locks_copies(permute) ? s->tuning->updates_per_lock : s->tuning->updates_per_place;
    bool gains = s->work.elements / least_updates >= target_places(launch);
    bool narrow_counts_suffice = s->work.elements < INT64_C(1) << 35; // in any one block
    bool fits = narrow_counts_suffice && bytes_in_copies(launch, count_copies(s)) <= most_shared_bytes(s->launch);
    return gains && fits && take_switch(s->switches, SWITCH_GPU_PRIVATE_COPIES);
}

// Scattered updates are several times quicker in the cache than in memory, which repays computing them again for each
// window of the target.
static bool goes_in_windows(const Scheduling *s) {
    const Launch *launch = &s->launch->base;
    const Node *permute = s->kernel->permute;
    if (!permute || !s->kernel->sinks.collides || permute->traits.rows || !updates_fields_apart(permute))
        return false;
    bool only_updates = s->kernel->sinks.count == permute->results.count && !is_chained(s->kernel);
    bool is_light = !has_own_loops(s->kernel) && !s->kernel->weight.library && !has_local_arrays(s->kernel);
    if (!only_updates || !is_light || s->kernel->node->traits.prints || s->schedule->strategy == STRATEGY_PRIVATE)
        return false;
    int64_t bytes = 0;
    EACH (result, permute->results) {
        if (!is_packed(array_of(launch->call, result)))
            return false;
        bytes += array_bytes(array_of(launch->call, result));
    }
    enum { SHARES = 4096, LEAST_WINDOW_BYTES = 64 };
    int64_t unit = cuda.cache_bytes / SHARES;
    s->launch->windows = divide_up(bytes, larger(unit * s->tuning->window_share, LEAST_WINDOW_BYTES));
    bool are_dense = s->work.elements >= s->tuning->updates_per_window_place * target_places(launch);
    bool gains =
        unit && bytes > unit * s->tuning->cached_target_share && s->launch->windows <= MOST_WINDOWS && are_dense;
    return gains && take_switch(s->switches, SWITCH_GPU_TARGET_WINDOWS);
}

// Arrays on a thread's stack are most often kept in registers.
static bool has_stack_arrays(const Scheduling *s) {
    int64_t slot = s->work.locals.largest_slot;
    bool may_stack = slot && !s->work.locals.is_guess && !s->schedule->gpu.cooperates;
    bool fit = slot <= s->tuning->stack_slot_bytes && slot * (s->kernel->slot_count + 1) <= s->tuning->stack_bytes;
    return may_stack && fit && take_switch(s->switches, SWITCH_GPU_STACK_ARRAYS);
}

// For the local arrays of one element. Those that do not fit spill to the heap.
static int64_t local_shared_bytes(const Scheduling *s) {
    Team team = s->schedule->gpu.team;
    int64_t bytes = s->work.locals.bytes, room = most_shared_bytes(s->launch);
    if (s->schedule->gpu.cooperates && is_nest(s)) // it has a multiprocessor to itself, and its arrays may grow
        return bytes ? room : 0;
    if (s->schedule->gpu.cooperates)
        return smaller(bytes, room / (BLOCK_THREADS / team_threads(team)));
    if (!bytes || bytes > s->tuning->small_local_bytes || is_segmented(s->kernel))
        return 0;
    // A word's padding keeps neighbouring threads out of each other's banks.
    bytes += (int64_t)sizeof(Word);
    // Any block but a team of BLOCK_THREADS can be made smaller to fit.
    return team == TEAM_BLOCK && bytes > room / BLOCK_THREADS ? 0 : bytes;
}

static void place_local_arrays(const Scheduling *s) {
    if (has_stack_arrays(s))
        s->schedule->gpu.stack = (uint8_t)(s->work.locals.largest_slot / WIDEST_ACCESS);
    else if (local_shared_bytes(s) && take_switch(s->switches, SWITCH_GPU_SHARED_ARRAYS))
        s->launch->shared_bytes = local_shared_bytes(s);
}

// ---- Hints to the card ----

// Blocks that wait for their carries load nothing, so each prefetches what a later block will want.
static int32_t prefetch_distance(const Scheduling *s) {
    enum { WHOLE_LINES = 128 };
    int64_t bytes = 0;
    EACH (argument, s->kernel->arguments)
        bytes += argument.in_step ? type_size(argument.value->type) : 0;
    if (!bytes || !looks_back(s->kernel, s->schedule->gpu.team) || !take_switch(s->switches, SWITCH_PREFETCH))
        return 0;
    return (int32_t)(s->tuning->prefetch_bytes / bytes / WHOLE_LINES * WHOLE_LINES);
}

// A few threads in serial loops have too few loads in flight to hide the memory's delay.
static uint8_t trips_together(const Scheduling *s) {
    enum { FEWEST_TRIPS = 8 }; // LLVM writes out half as many by itself
    int64_t trips =
        power_within(smaller(s->tuning->trips_in_flight, s->tuning->all_trips_in_flight / larger(s->work.elements, 1)));
    bool gains = s->kernel->weight.loops && !s->schedule->gpu.cooperates && trips >= FEWEST_TRIPS;
    return gains && take_switch(s->switches, SWITCH_GPU_WIDE_STEPS) ? (uint8_t)trips : 0;
}

// Left alone, the assembler would have too few blocks of a scan, a product or groups running side by side. Where
// threads are few, it would have too few of their loads in flight.
static uint8_t register_limit(const Scheduling *s) {
    enum { REGISTER_BYTES = 4, ALL_REGISTERS = 255 };
    const GpuSchedule *gpu = &s->schedule->gpu;
    int64_t run = s->schedule->nests[0].run, elements = run * s->schedule->nests[0].runs;
    bool fills_half = elements * waiting_bytes(s->kernel) > s->tuning->shared_registers / 2 * REGISTER_BYTES;
    bool is_light_scan = looks_back(s->kernel, gpu->team) && !fills_half;
    bool is_product = gpu->tile_lanes && s->kernel->nested && run > 1;
    if (is_light_scan || is_product)
        return (uint8_t)s->tuning->shared_registers;
    bool is_light_group = gpu->group && most_copies(s) >= 4 * s->tuning->warp_step && !s->kernel->weight.library &&
                          total_fields(s->kernel->node) == 1;
    if (is_light_group)
        return (uint8_t)s->tuning->group_registers;
    bool has_long_steps = outer_team(s) == TEAM_THREAD && elements >= s->tuning->longest_thread_step;
    return has_long_steps || gpu->trips_together ? ALL_REGISTERS : 0;
}

// ---- The launch ----

// The general method, by which teams go along rows.
static void schedule_rows(const Scheduling *s, bool is_general, const Team *team) {
    GpuSchedule *gpu = &s->schedule->gpu;
    bool folds_rows = s->kernel->skeleton == SKELETON_ROW_FOLD;
    gpu->cooperates = cooperates(s);
    gpu->team = team ? *team : gpu->cooperates ? cooperative_team(s) : row_team(s);
    gpu->across = (goes_across(s) && !is_general) || (folds_rows && outer_team(s) == TEAM_THREAD);
    bool has_few_rows = is_general || s->work.rows < BLOCK_THREADS;
    gpu->combiner = folds_whole(s->kernel) || (folds_rows && has_few_rows) ? TEAM_BLOCK : TEAM_WARP;
    gpu->partials_in_flight = (uint8_t)s->tuning->partials_in_flight;
    gpu->prefetch_distance = prefetch_distance(s);
    s->schedule->strategy = has_private_copies(s) ? STRATEGY_PRIVATE : STRATEGY_SERIAL;
    gpu->copies = s->schedule->strategy == STRATEGY_PRIVATE ? count_copies(s) : 0;
    gpu->in_windows = goes_in_windows(s);
    gpu->trips_together = trips_together(s);
    gpu->loop_nodes = (int16_t)s->tuning->inner_step_nodes;
    s->launch->spreads = spreads(s);
    s->launch->items_per_team = items_per_team(s);
    place_local_arrays(s);
    count_items(s, part_extent(s, choose_runs(s)));
}

void make_device_schedule(DeviceLaunch *launch, bool is_general, const Team *team) {
    static Switches all_off = {~(SwitchSet)0};
    Launch *base = &launch->base;
    Scheduling s = {.launch = launch,
                    .kernel = base->kernel,
                    .frame = base->frame,
                    .schedule = clear_schedule(base->schedule, base->kernel),
                    .tuning = base->call->engine->gpu_tuning,
                    .switches = is_general ? &all_off : switches_of(base->call),
                    .work = measure_workload(base)};
    launch->spreads = false;
    launch->items_per_team = 1;
    launch->most_threads = launch->shared_bytes = launch->partial_words = 0;
    if (!try_register_tiles(&s) && !try_segment_groups(&s))
        schedule_rows(&s, is_general, team);
    s.schedule->gpu.register_limit = register_limit(&s);
    if (!is_general)
        specialise_layouts(&s);
    base->stale = false;
}

void schedule_on_device(DeviceLaunch *launch) {
    if (is_built(&launch->base))
        schedule_built_on_device(launch);
    else
        make_device_schedule(launch, false, NULL);
}
