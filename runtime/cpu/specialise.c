// Chooses what a kernel's code takes for granted about each argument. Something is fixed only where that gives better
// code, since each value is another variant to compile.
#include "runtime/cpu/launch.h"

#include "lib/analysis/small.h"
#include "lib/base/numbers.h"

#include <stdlib.h>

typedef struct Specialiser {
    const Launch *launch;
    const Estimate *estimate;
    Argument argument;
    int position;
    unsigned moves; // as in Layout
    ArgumentSchedule *fixed;
} Specialiser;

// ---- Strides and sizes ----

// Partials and a fold's results have an element for each row, so lanes move through them only across rows.
static bool is_by_row(Argument argument) {
    return argument.role == ROLE_PARTIAL || (argument.role == ROLE_OUTPUT && made_by(argument.value, OP_FOLD));
}

// Neighbouring lanes then load whole vectors, and shuffle them unless the stride is 1.
static bool gains_by_fixed_stride(const Specialiser *s, int axis, int64_t stride) {
    const Launch *launch = s->launch;
    if (is_by_row(s->argument)) {
        bool crosses_rows = axis == lane_axis(launch) && axis < launch->rank - 1 && !folds_whole(launch->kernel);
        return llabs(stride) == 1 && crosses_rows;
    }
    if (s->estimate->general && s->argument.role == ROLE_INPUT)
        return false;
    bool moves = s->moves >> axis & 1;
    if (llabs(stride) == 1)
        return moves || axis == s->argument.rank - 1 || s->estimate->cross_axis >= 0;
    return moves && !s->estimate->small && llabs(stride) <= MOST_FIXED_STRIDE;
}

static void fix_size_if_short(const Specialiser *s, int axis, int64_t size) {
    bool is_short = size > 0 && size <= MOST_FIXED_SIZE;
    if (is_short && !s->estimate->small && take_switch(switches_of(s->launch->call), SWITCH_FIX_SIZES))
        s->fixed->sizes[axis] = (int16_t)size;
}

// The most axes that a record of the argument has. Where kernels are nested, that is every last axis of constant size.
static int record_rank(const Specialiser *s) {
    int64_t rank = 0;
    Values shape = s->argument.value->shape;
    while (s->launch->kernel->nested && rank < shape.count && is_constant(shape.items[shape.count - 1 - rank]))
        rank++;
    EACH (access, s->launch->kernel->accesses.list) {
        if (access.array != s->argument.value)
            continue;
        if (access.node->op == OP_READ)
            rank = larger(rank, record_axes(access.array, access.index));
        else if (access.node->op == OP_STORE && small_volume(store_inner_sizes(access.node)))
            rank = larger(rank, store_inner_sizes(access.node).count);
    }
    return (int)rank;
}

// The strides of packed records follow from the program's constants, so fixing them makes no more variants.
static void fix_records(const Specialiser *s, const Word *strides) {
    int axes = record_rank(s), axis = s->argument.rank - 1;
    for (int64_t packed = 1; axes && axis >= 0 && packed <= INT8_MAX && strides[axis].integer == packed; axis--) {
        if (take_switch(switches_of(s->launch->call), SWITCH_FIX_STRIDES))
            fix_stride(s->fixed, axis, packed);
        if (axis < s->argument.rank - axes)
            break;
        // A program may name a negative size, and is listed although it cannot run.
        packed *= smaller(larger(constant_of(s->argument.value->shape.items[axis]).i, 0), INT16_MAX);
    }
}

static void fix_shape(const Specialiser *s) {
    int rank = s->argument.rank, last = rank - 1;
    const Word *strides = words_of(s->launch, s->argument) + 1, *sizes = strides + rank;
    for (int axis = 0; axis < rank; axis++)
        if (gains_by_fixed_stride(s, axis, strides[axis].integer) &&
            take_switch(switches_of(s->launch->call), SWITCH_FIX_STRIDES))
            fix_stride(s->fixed, axis, strides[axis].integer);
    if (rank < 2 || s->argument.role == ROLE_PARTIAL)
        return;
    fix_records(s, strides);
    // Short rows that lanes read side by side are loaded whole.
    if (s->moves >> (last - 1) & 1 && strides[last - 1].integer == sizes[last].integer)
        fix_size_if_short(s, last, sizes[last].integer);
}

// ---- The sizes of inner kernels ----

// Whether the scalar has one value for the whole call. One that a loop changes would make a variant for each trip.
static bool lasts_for_call(const Launch *launch, const Value *scalar) {
    const Region *body = launch->call->plan->function->body;
    EACH (node, body->nodes)
        if (values_find_origin(node->results, scalar) >= 0)
            return true;
    return values_find_origin(body->parameters, scalar) >= 0;
}

static bool is_inner_lane_size(const Launch *launch, const Value *size) {
    EACH (nest, launch->kernel->nests) {
        int axis = (int)launch->schedule->nests[nest_at].lane_axis;
        if (nest_at && axis != NO_LANES && operand(nest->node, axis) == size)
            return true;
    }
    return false;
}

// A short axis that an inner kernel's lanes run along then needs no loop.
static void fix_extent(const Specialiser *s, int64_t size) {
    const Launch *launch = s->launch;
    bool pays = size > 0 && size <= MOST_LANES && s->estimate->cost >= (double)tuning_of(launch)->fixed_extent_cost;
    if (!pays || !is_inner_lane_size(launch, s->argument.value) || !lasts_for_call(launch, s->argument.value))
        return;
    if (take_switch(switches_of(launch->call), SWITCH_FIX_SIZES))
        s->fixed->sizes[0] = (int16_t)size;
}

// ---- Inputs ----

// The least room for these entries that makes a difference to some target, or 0 if none could hold them. A table that
// grows in a loop has a variant for each room that it passes through.
static int table_room(Type type, int64_t entries) {
    enum { NARROWEST_TABLE = 8 };
    if (type_size(type) == 8)
        return entries <= MOST_TABLE_ENTRIES / 2 ? MOST_TABLE_ENTRIES / 2 : 0;
    if (entries <= MOST_TABLE_ENTRIES)
        return entries <= NARROWEST_TABLE ? NARROWEST_TABLE : MOST_TABLE_ENTRIES;
    return type_size(type) == 1 && entries <= MOST_TABLE_BYTES ? MOST_TABLE_BYTES : 0;
}

// A size that is a constant needs no new variant, so even a small launch gains by its table.
static void fix_table(const Specialiser *s, const Array *array) {
    int64_t entries = array_elements(array);
    bool pays = !s->estimate->small || is_constant(s->argument.value->shape.items[0]);
    int room = entries > 0 && is_packed(array) && !s->argument.in_step ? table_room(array->type, entries) : 0;
    if (pays && room && take_switch(switches_of(s->launch->call), SWITCH_REGISTER_TABLES))
        s->fixed->table_entries = (uint16_t)room;
}

// The processor's own prefetching keeps up with a loop that does little more than copy narrow elements.
static bool is_merely_copied(const Specialiser *s) {
    const Kernel *kernel = s->launch->kernel;
    bool copies = kernel->skeleton == SKELETON_MAP && kernel->weight.cost <= 2 && !kernel->weight.checks;
    bool is_contiguous = s->fixed->strides[s->argument.rank - 1] == 1;
    return copies && !kernel->nested && is_contiguous && type_size(s->argument.value->type) < 4;
}

// Prefetching inputs that are in the cache would take loads from a permute's scattered updates.
static bool updates_from_cache(const Launch *launch) {
    if (!launch->kernel->permute || launch->schedule->tallies || !layout_of(launch)->estimate.jumps)
        return false;
    return 2 * kernel_bytes(launch->call, launch->kernel) < (double)tuning_of(launch)->cache_bytes;
}

// The processor follows the rows of a contraction's block better by itself.
static bool reads_many_streams(const Launch *launch) {
    const ContractionSchedule *schedule = &launch->schedule->nests[0].contraction;
    return schedule->rows && !launch->kernel->contraction->rows &&
           schedule->block_depth == tuning_of(launch)->most_streams;
}

// Rows that are a multiple of this many bytes apart share one or two sets of the first cache.
enum { COLLIDING_BYTES = 2048 };

// Fewer lanes then do better. The number of lanes must not decide how a total is grouped.
static bool rows_collide(const Specialiser *s, const Array *array) {
    const Kernel *kernel = s->launch->kernel;
    bool walks_rows = kernel->weight.loops || kernel->nested || takes_rows(kernel);
    bool crosses_rows = lane_axis(s->launch) != NO_LANES && !folds_whole(kernel) && !kernel->permute;
    if (!walks_rows || !crosses_rows || s->estimate->small || runs_contracted(s->launch) || s->estimate->jumps)
        return false;
    if (takes_rows(kernel) && lane_axis(s->launch) == s->launch->rank - 1)
        return false;
    int64_t period = COLLIDING_BYTES / type_size(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        if (s->moves >> axis & 1 && array->strides[axis] && array->strides[axis] % period == 0)
            return true;
    return false;
}

static void specialise_array(const Specialiser *s, bool may_prefetch) {
    const Launch *launch = s->launch;
    Switches *switches = switches_of(launch->call);
    const Array *array = array_of(launch->call, s->argument.value);
    bool jumps = s->estimate->jumps >> s->position % 64 & 1;
    s->fixed->distant =
        jumps && array_bytes(array) >= tuning_of(launch)->distant_bytes && take_switch(switches, SWITCH_PREFETCH);
    if (s->argument.role != ROLE_INPUT)
        return;
    launch->schedule->rows_collide |= rows_collide(s, array);
    s->fixed->flat = launch->kernel->unflattens && is_one_run(array);
    if (jumps)
        fix_table(s, array);
    bool is_stream = may_prefetch && launch->kernel->profile.reads_once[s->position];
    s->fixed->prefetches = is_stream && !is_merely_copied(s) && take_switch(switches, SWITCH_PREFETCH);
}

void specialise_arguments(const Launch *launch) {
    const Layout *layout = layout_of(launch);
    bool may_prefetch = !updates_from_cache(launch) && !reads_many_streams(launch);
    EACH (argument, launch->kernel->arguments) {
        Specialiser s = {launch,      &layout->estimate,          argument,
                         argument_at, layout->moves[argument_at], argument_schedule(launch->schedule, argument_at)};
        // A short loop that all lanes share is written out.
        if (argument.is_size && s.moves)
            fix_size_if_short(&s, 0, words_of(launch, argument)->integer);
        if (argument.is_size)
            fix_extent(&s, words_of(launch, argument)->integer);
        fix_shape(&s);
        if (argument.rank && argument.role != ROLE_PARTIAL)
            specialise_array(&s, may_prefetch);
    }
}
