// Cuts a launch into items for the device, and picks its variant. All of it follows from sizes and strides, and none
// from the card, so that results have the same bits on every run.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUSY_THREADS = 1 << 19, // enough for any card, twice over
    PLENTY = 1 << 16,       // threads, with which a card is well used
    LONG_ROW = 1024,        // worth a block, unless there are rows for every warp
    MOST_PARTIALS = 1 << 13,
    MOST_SERIAL = 1 << 16, // elements that one thread folds, so that a float sum cannot stall
    MOST_PRIVATE_BYTES = 32 * 1024,
    MOST_RUNS = 16,
    MOST_INNER_RUNS = 32,
    MOST_NODES = 1024,  // in all the copies of the body that one step has
    SEARCH_NODES = 100, // what finding an element's segment counts as
    UNKNOWN_SIZE = WARP_THREADS,
};

// What the kernel's reads, and the kernels inside it, are like at this launch.
typedef struct Survey {
    const Launch *launch;
    bool along, across;  // some array is contiguous along the last axis; along the one before
    bool gathers;        // an array is read other than in step, but where the index says
    bool inner_by_outer; // an inner kernel reads an array that is contiguous from one element to the next
    bool inner_rows;     // an inner kernel reads an array of several rows
    int64_t inner;       // the longest row of a kernel directly inside
    int64_t *slot_bytes;
} Survey;

static int64_t known_size(const Launch *launch, const Value *size) {
    return is_within(size, launch->kernel->node->body) ? UNKNOWN_SIZE : larger(launch->call->scalars[size->id].i, 0);
}

static bool is_contiguous_along(const Launch *launch, const Node *read, int axis) {
    const Region *body = launch->kernel->node->body;
    int at = axis < 0 ? -1 : values_find(read_index(read), body->parameters.items[axis]);
    return at >= 0 && llabs(array_of(launch->call, operand(read, 0))->strides[at]) == 1;
}

static void survey_read(Survey *s, const Node *read) {
    const Node *kernel = s->launch->kernel->node;
    bool along = is_contiguous_along(s->launch, read, s->launch->rank - 1),
         inner = enclosing_kernel(read->parent) != kernel;
    s->along |= along;
    s->across |= is_contiguous_along(s->launch, read, s->launch->rank - 2);
    s->inner_by_outer |= inner && along;
    s->inner_rows |= inner && operand(read, 0)->rank > 1;
    s->gathers |=
        !made_by(values_last(read_index(read)), OP_CAST) && !values_equal(read_index(read), kernel->body->parameters);
}

static bool is_stored_whole(const Node *kernel, const Value *array) {
    EACH (node, kernel->body->nodes)
        if (node->op == OP_STORE && values_find(sink_values(node), array) >= 0)
            return true;
    return false;
}

static void survey_local(Survey *s, const Value *array) {
    int64_t bytes = type_size(array->type), *slot = &s->slot_bytes[s->launch->call->plan->slots[array->id]];
    EACH (size, array->shape)
        bytes = saturating_product(bytes, known_size(s->launch, size));
    *slot = larger(*slot, round_up(smaller(bytes, INT32_MAX), WIDEST_ACCESS));
}

static void survey_node(const Node *node, void *state) {
    Survey *s = state;
    const Node *kernel = s->launch->kernel->node;
    if (node->op == OP_READ && !is_within(operand(node, 0), kernel->body))
        survey_read(s, node);
    if (node->op == OP_KERNEL && kernel_sizes(node).count && enclosing_kernel(node->parent) == kernel)
        s->inner = larger(s->inner, known_size(s->launch, values_last(kernel_sizes(node))));
    EACH (result, node->results)
        if (result->rank && is_within(result, kernel->body) && !is_stored_whole(kernel, result))
            survey_local(s, result);
}

// ---- Teams ----

typedef struct Space {
    int64_t rows, length, local_bytes;
    Survey survey;
} Space;

static bool lends_team(const Launch *launch, const Space *space) {
    const Survey *s = &space->survey;
    bool threads_suffice = saturating_product(space->rows, space->length) >= PLENTY && !space->local_bytes &&
                           (s->inner_by_outer || !s->inner_rows);
    return s->inner >= WARP_THREADS && !threads_suffice && can_share_elements(launch->kernel);
}

static Team warp_or_block(int64_t rows, int64_t length) {
    return length > LONG_ROW && rows < PLENTY / WARP_THREADS ? TEAM_BLOCK : TEAM_WARP;
}

static Team lent_team(const Space *space) {
    bool roomy = space->local_bytes * BLOCK_WARPS > MOST_SHARED_BYTES / 3;
    return roomy ? TEAM_BLOCK : warp_or_block(saturating_product(space->rows, space->length), space->survey.inner);
}

static Team own_team(const Launch *launch, const Space *space) {
    Sinks sinks = launch->kernel->sinks;
    bool across = works_by_rows(sinks) && space->survey.across && !space->survey.along;
    if (space->length < WARP_THREADS ||
        (across && space->rows >= (is_chained(launch->kernel) ? LONG_ROW : WARP_THREADS)))
        return TEAM_THREAD;
    return works_by_rows(sinks) ? warp_or_block(space->rows, space->length)
           : sinks.folds_whole  ? warp_or_block(1, space->length)
                                : TEAM_WARP;
}

// ---- Steps ----

// The largest power of two that is at most `count`, or else 1.
static int64_t power_within(int64_t count) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)larger(count, 1)));
}

static int64_t largest_streamed(const Kernel *kernel) {
    int64_t largest = 4;
    EACH (argument, kernel->arguments)
        if (is_streamed(kernel, argument))
            largest = larger(largest, type_size(argument.value->type));
    return largest;
}

// As many as keep the memory busy, in code that compiles quickly. A scan's loads are in flight for only a part of its
// time, so it takes all that the registers hold.
static int64_t elements_per_thread(const Kernel *kernel) {
    Weight weight = kernel->weight;
    int64_t nodes = weight.nodes + 10 * weight.library + (kernel->node->traits.segmented ? SEARCH_NODES : 0);
    int64_t elements = is_chained(kernel) ? smaller(64, 512 / waiting_bytes(kernel)) : 64 / largest_streamed(kernel);
    if (weight.kernels || weight.loops || has_local_arrays(kernel))
        return 1;
    return power_within(smaller(elements, MOST_NODES / larger(nodes, 1)));
}

static int64_t elements_per_step(const Launch *launch, const Space *space, Team team) {
    int64_t most = team ? larger(4, saturating_product(space->rows, space->length) / PLENTY)
                   : works_by_rows(launch->kernel->sinks) && space->length >= WARP_THREADS ? 4
                                                                                           : 1;
    if (team != TEAM_BLOCK)
        most = smaller(most, MOST_RUNS);
    return power_within(
        smaller(smaller(most, space->length / team_threads(team)), elements_per_thread(launch->kernel)));
}

// Returns the elements in a team's step. A stencil's neighbours are best read one to a lane, and a filter votes so.
static int64_t choose_runs(const Launch *launch, const Space *space, Team team) {
    const Kernel *kernel = launch->kernel;
    int64_t elements = elements_per_step(launch, space, team);
    bool side_by_side =
        team && !kernel->sinks.compacts && (!space->survey.gathers || is_chained(kernel) || kernel->sinks.ordered);
    int64_t run = side_by_side ? smaller(elements, WIDEST_ACCESS / largest_streamed(kernel)) : 1;
    run = team && kernel->node->traits.segmented ? elements : run; // one search for the segment serves them all
    launch->variant[VARIANT_RUN] = (Variant)run;
    launch->variant[VARIANT_RUNS] = (Variant)(elements / run);
    return elements * team_threads(team);
}

// The outer kernel then goes one element at a time.
static int64_t choose_inner_runs(const Launch *launch, const Space *space, Team team) {
    launch->variant[VARIANT_RUN] = 1;
    launch->variant[VARIANT_RUNS] =
        (Variant)power_within(smaller(space->survey.inner / team_threads(team), MOST_INNER_RUNS));
    return 1;
}

// ---- Items ----

static int64_t part_extent(const Launch *launch, const Space *space, Team team, int64_t step) {
    int64_t length = larger(space->length, 1), threads = team_threads((Team)launch->variant[VARIANT_TEAM]);
    if (is_chained(launch->kernel))
        return team == TEAM_BLOCK ? step : length;
    if (!launch->kernel->sinks.folds_rows)
        return step;
    int64_t parts = smaller(MOST_PARTIALS, larger(1, BUSY_THREADS / threads / larger(space->rows, 1)));
    int64_t least = launch->variant[VARIANT_LENDS] ? 1 : larger(step, WARP_THREADS);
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

// ---- The variant ----

static bool has_private_copies(const Launch *launch, const Space *space) {
    const Node *permute = launch->kernel->permute;
    if (!permute || !private_type(permute) || is_chained(launch->kernel) || launch->kernel->nested ||
        has_local_arrays(launch->kernel))
        return false;
    const Array *target = array_of(launch->call, permute->results.items[0]);
    int64_t elements = saturating_product(space->rows, space->length), places = array_elements(target);
    // The last bound keeps a narrow count from overflowing in any one block.
    return is_packed(target) && places <= MOST_PRIVATE_BYTES / type_size(private_type(permute)) &&
           elements / LONG_ROW >= places && elements < INT64_C(1) << 35;
}

static void describe_arguments(const Launch *launch) {
    EACH (argument, launch->kernel->arguments) {
        Variant *fixed = launch->variant + variant_words(launch->kernel) + argument.word;
        bool has_strides = argument.rank && argument.role != ROLE_PARTIAL;
        memset(fixed, ANY_STRIDE, 1 + 2 * (size_t)argument.rank);
        if (argument.rank)
            fixed[0] = (Variant)(argument.role == ROLE_INPUT && launch->kernel->unflattens &&
                                 is_packed(array_of(launch->call, argument.value)));
        if (has_strides && words_of(launch, argument)[argument.rank].integer == 1)
            fixed[argument.rank] = 1;
    }
}

// A fold's empty segments are shared among its parts too, so it has parts enough for them.
static Space measure(Launch *launch, int64_t *slot_bytes) {
    const Node *kernel = launch->kernel->node;
    int64_t *sizes = launch->frame->sizes;
    integers_of(launch->call, kernel_sizes(kernel), sizes);
    join_axes(launch);
    Space space = {volume(launch->rank - 1, sizes),
                   launch->rank ? sizes[launch->rank - 1] : 1,
                   0,
                   {launch, .slot_bytes = slot_bytes}};
    if (kernel->traits.segmented && !launch->kernel->sinks.scans)
        space.length = larger(space.length, array_of(launch->call, kernel_offsets(kernel))->shape[0] - 1);
    walk_region(kernel->body, survey_node, &space.survey);
    for (int slot = 0; slot < launch->call->plan->slot_count; slot++)
        space.local_bytes += slot_bytes[slot];
    return space;
}

void place_launch(Launch *launch, Placing *placing) {
    int64_t slot_bytes[launch->call->plan->slot_count + 1];
    Space space = measure(launch, memset(slot_bytes, 0, sizeof slot_bytes));
    bool lends = lends_team(launch, &space);
    placing->most_blocks = 0;
    placing->team = lends ? lent_team(&space) : own_team(launch, &space);
    placing->shared_bytes =
        lends ? smaller(space.local_bytes, MOST_SHARED_BYTES / (BLOCK_THREADS / team_threads(placing->team))) : 0;
    launch->variant[VARIANT_TEAM] = (Variant)placing->team;
    launch->variant[VARIANT_LENDS] = (Variant)lends;
    launch->variant[VARIANT_STRATEGY] = has_private_copies(launch, &space) ? STRATEGY_PRIVATE : STRATEGY_SERIAL;
    memset(launch->variant + VARIANT_AXES, NO_LANES, 1 + (size_t)launch->kernel->nested);
    Team team = lends ? TEAM_THREAD : placing->team;
    int64_t step = (lends ? choose_inner_runs : choose_runs)(launch, &space, placing->team);
    count_items(launch, &space, part_extent(launch, &space, team, step), placing);
    describe_arguments(launch);
    launch->stale = false;
}

static bool is_aligned(const Launch *launch, const Array *array) {
    int64_t run = (uint8_t)launch->variant[VARIANT_RUN];
    bool aligned = (uintptr_t)array->data % (uintptr_t)smaller(run * type_size(array->type), WIDEST_ACCESS) == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= launch->frame->sizes[axis] == 1 || array->strides[axis] % run == 0;
    return aligned || array->strides[array->rank - 1] != 1;
}

bool runs_are_aligned(const Launch *launch) {
    EACH (argument, launch->kernel->arguments)
        if (is_streamed(launch->kernel, argument) && !is_aligned(launch, array_of(launch->call, argument.value)))
            return false;
    return true;
}
