// Shapes the vector loop of each nest: how many lanes it has, how often its body is written out, and the method by
// which it folds, filters or updates.
#include "runtime/cpu/loops.h"

#include "lib/analysis/access.h"
#include "lib/analysis/combiners.h"
#include "lib/analysis/small.h"
#include "lib/base/numbers.h"
#include "lib/plan/frame.h"

typedef struct Nest {
    Schedule *schedule;
    const Kernel *root;
    const Target *target;
    const Tuning *tuning;
    Switches *switches;

    const Kernel *kernel; // the root, or one inside it
    NestSchedule *loop;
    int rank;
    bool outermost;
} Nest;

static const ArgumentSchedule *fixed_for(const Nest *n, const Value *value) {
    EACH (argument, n->root->arguments)
        if (argument.value == value)
            return argument_schedule(n->schedule, argument_at);
    return NULL;
}

// ---- The direction of the lanes ----

// The kernel's size along that axis if the code takes it for a constant, and otherwise INT64_MAX.
static int64_t known_size(const Nest *n, int axis) {
    const Value *size = operand(n->kernel->node, axis);
    if (is_constant(size))
        return constant_of(size).i;
    const ArgumentSchedule *fixed = fixed_for(n, size);
    return fixed && fixed->sizes[0] ? fixed->sizes[0] : INT64_MAX;
}

// Whether the length of the kernel's rows is a constant that is small enough to write their loop out.
static bool has_short_rows(const Nest *n) {
    return known_size(n, n->rank - 1) <= MOST_FIXED_SIZE;
}

// Whether the root's last axis runs through contiguous elements of the array, while its lanes are far apart.
static bool crosses_rows_of(const Nest *n, const Value *array, Values index) {
    int swept = swept_axis(n->root->node, array, index);
    if (swept < 0)
        return false;
    const ArgumentSchedule *fixed = fixed_for(n, array);
    bool lanes_are_far = false;
    EACH (coordinate, index)
        if (own_axis(n->root->node, coordinate) == n->loop->lane_axis)
            lanes_are_far |= !has_fixed_stride(fixed, coordinate_at);
    return fixed->strides[swept] == 1 && lanes_are_far;
}

static bool gains_by_squares(const Nest *n) {
    if (n->loop->lane_axis == NO_LANES || n->loop->lane_axis == n->rank - 1)
        return false;
    EACH (access, n->root->accesses.list) {
        const Node *node = access.node;
        bool moves_scalars = node->op == OP_READ || (node->op == OP_STORE && !store_inner_sizes(node).count);
        if (moves_scalars && node->parent == n->root->node->body && crosses_rows_of(n, access.array, access.index))
            return true;
    }
    return false;
}

// Lanes on an axis other than the last go across the rows, each taking a row of its own, where the skeleton keeps rows
// apart or the rows can then be loaded whole. Otherwise the lane axis becomes the innermost loop.
static void choose_direction(const Nest *n) {
    NestSchedule *loop = n->loop;
    int axis = loop->lane_axis, last = n->rank - 1;
    if (axis == NO_LANES) {
        // The lanes of an outer kernel may go across this one's rows.
        bool may_transpose = !n->outermost && is_enabled(n->switches, SWITCH_TRANSPOSE);
        loop->squares = (uint8_t)(may_transpose ? n->tuning->most_squares : 0);
        return;
    }
    bool takes_short_rows = axis == last - 1 && !folds_whole(n->kernel) && has_short_rows(n);
    bool must_cross = takes_short_rows || (axis < last && takes_rows(n->kernel));
    bool transposes = n->outermost ? (must_cross || can_transpose(n->kernel)) && gains_by_squares(n) &&
                                         take_switch(n->switches, SWITCH_TRANSPOSE)
                                   : must_cross && is_enabled(n->switches, SWITCH_TRANSPOSE);
    loop->squares = (uint8_t)(transposes ? n->tuning->most_squares : 0);
    loop->along = !must_cross && !transposes;
    // A transpose's last axis may be cut into tiles, or joined to the one before.
    loop->whole_rows = n->outermost && must_cross && !is_segmented(n->kernel) && has_short_rows(n);
}

// ---- Widths ----

// Whether much of each row is in masked vectors, at its ends or at cuts, as a stencil's is. A grid of three axes has
// short rows.
static bool has_ragged_rows(const Nest *n) {
    const Kernel *kernel = n->kernel;
    bool has_little_in_row = n->rank > 2 || kernel->weight.cost <= n->tuning->light_branching_cost;
    bool is_cut = kernel->profile.branches_on_index && has_little_in_row;
    return n->rank > 1 && (kernel->weight.borders || is_cut);
}

// Whether the kernel gathers along a run whose length comes from data, as a sparse matrix's row does. Most such runs
// are short, and a long one is bound by its gathers.
static bool gathers_along_ragged_run(const Nest *n) {
    const Value *length = operand(n->kernel->node, n->loop->lane_axis);
    return !n->outermost && n->kernel->weight.checks && dependence_of(length, n->root->node->body).on_data;
}

// Whether the lanes update their places one after another.
static bool updates_by_lane(const Nest *n) {
    return n->kernel->permute && !(n->outermost && n->schedule->tallies);
}

static bool makes_local_arrays(const Kernel *kernel) {
    return kernel->weight.arrays > kernel->sinks.count;
}

// Whether it is a scan whose only local array is a short record that it stores, such as a complex number. That stays in
// registers, and counts as up to two arrays: the list of its members, and the same in its shape.
static bool scans_records(const Kernel *kernel) {
    enum { MOST_MEMBERS = 4 };
    if (!is_scan(kernel) || kernel->weight.loops || kernel->weight.arrays > kernel->sinks.count + 2)
        return false;
    EACH (node, kernel->node->body->nodes)
        if (node->op == OP_STORE && store_inner_sizes(node).count)
            return literal_behind(operand(node, 0)) && small_volume(store_inner_sizes(node)) <= MOST_MEMBERS;
    return false;
}

// How many registers each value of the unmasked loop should fill: enough to hide latency and the loop itself, but not
// so many that the body spills or takes long to compile. Only more lanes keep the processor busy with one long chain.
static int registers_per_value(const Nest *n) {
    enum { NODES_PER_CALL = 8 };
    const Kernel *kernel = n->kernel;
    const Tuning *tuning = n->tuning;
    if (updates_by_lane(n) || has_ragged_rows(n) || gathers_along_ragged_run(n) || n->schedule->rows_collide)
        return 1;
    if (n->root->nested >= tuning->many_nests)
        return 1;
    int nodes = kernel->weight.nodes + kernel->weight.library * NODES_PER_CALL, registers = n->target->vector_registers;
    // Updates of single elements are the sign of a recurrence, whose latency a second register hides.
    if (makes_local_arrays(kernel) && !scans_records(kernel))
        return kernel->weight.updates && nodes <= 4 * registers ? 2 : 1;
    bool is_chain = kernel->profile.is_one_chain;
    bool is_light = kernel->weight.loops ? nodes <= tuning->light_looping_body && registers > 16
                                         : nodes <= tuning->light_chain && is_chain;
    if (is_light || nodes <= tuning->light_body) {
        int64_t live_values = larger(kernel->sinks.count, kernel->profile.loop_state);
        return 4 * live_values < registers * 3 / 4 ? 4 : 2;
    }
    return nodes <= 4 * registers || (is_chain && nodes <= tuning->longest_wide_chain) ? 2 : 1;
}

// Short rows that lanes take side by side are held whole, with a register for each member.
static int leave_room_for_rows(const Nest *n, int registers) {
    if (scans_records(n->kernel))
        return registers;
    int members = 0;
    EACH (argument, n->root->arguments)
        if (argument.rank > 1)
            members += argument_schedule(n->schedule, argument_at)->sizes[argument.rank - 1];
    while (registers > 1 && registers * members > n->target->vector_registers / 4)
        registers /= 2;
    return registers;
}

// An ordered fold pairs its registers down to one, and joins that to its total. Each join waits for the last, so more
// registers make fewer of them.
static int registers_to_pair(const Nest *n) {
    const Kernel *kernel = n->kernel;
    bool is_light =
        kernel->weight.nodes <= n->tuning->light_ordered_fold && !kernel->weight.loops && !kernel->weight.library;
    if (!n->loop->along || !kernel->profile.pairs || !is_light || makes_local_arrays(kernel))
        return 1;
    // Only one long run has the length for eight, which hide the latency of an operator such as a 64-bit product.
    return n->outermost && n->rank == 1 && !is_segmented(kernel) ? 8 : 4;
}

static ElementBytes element_bytes(const Nest *n) {
    ElementBytes bytes = n->kernel->profile.bytes[n->loop->lane_axis];
    if (updates_by_lane(n))
        EACH (target, n->kernel->permute->results)
            include_element(&bytes, target->type, true);
    bytes.smallest = (int)smaller(bytes.smallest, bytes.largest);
    return bytes;
}

static bool scans_bools(const Kernel *kernel) {
    EACH (node, kernel->node->body->nodes)
        EACH (field, node->op == OP_SCAN ? node->results : NO_VALUES)
            if (field->type == PLICA_BOOL)
                return true;
    return false;
}

static void choose_widths(const Nest *n, ElementBytes bytes) {
    int vector_bytes = n->target->vector_bytes;
    int registers = is_enabled(n->switches, SWITCH_WIDE_LOOPS) ? registers_per_value(n) : 1;
    // A scan pays for every register of a vector that a short row hardly fills, and for parting a mask among them.
    bool keeps_to_one = scans_bools(n->kernel) || gathers_along_ragged_run(n);
    int narrow_registers = keeps_to_one ? 1 : is_scan(n->kernel) ? 2 : (int)larger(registers, 2);
    int64_t narrow = vector_bytes / larger(bytes.smallest, bytes.largest / narrow_registers);
    registers = (int)larger(leave_room_for_rows(n, registers), registers_to_pair(n));
    int64_t wide = smaller(MOST_LANES, larger(narrow, registers * vector_bytes / bytes.largest));
    // Without mask registers, LLVM carries more bools than one register has bytes one by one.
    if (n->kernel->profile.carries_masks && !n->target->has_mask_registers)
        wide = smaller(wide, vector_bytes);
    bool crosses_segments = n->outermost && n->schedule->segments == SEGMENTS_CROSSED;
    bool widens = wide > narrow && !crosses_segments && take_switch(n->switches, SWITCH_WIDE_LOOPS);
    n->loop->narrow = (uint8_t)narrow;
    n->loop->wide = (uint8_t)(widens ? wide : narrow);
}

// The body's nodes, with the loads and shuffles that each member of a record takes.
static int body_length(const Nest *n) {
    enum { NODES_PER_MEMBER = 6 };
    int nodes = n->kernel->weight.nodes;
    EACH (access, n->root->accesses.list) {
        bool is_own_read = access.node->op == OP_READ && region_encloses(n->kernel->node->body, access.node->parent);
        nodes += is_own_read && record_axes(access.array, access.index) ? NODES_PER_MEMBER : 0;
    }
    return nodes;
}

// Whether the kernel folds a constant flag and is run only for its checks, as the trial of an operator is.
static bool only_checks(const Kernel *kernel) {
    Nodes nodes = kernel->node->body->nodes;
    if (kernel->skeleton != SKELETON_FOLD || !kernel->weight.checks)
        return false;
    const Node *last = nodes.items[nodes.count - 1];
    EACH (node, nodes)
        if (is_sink(node) && node != last)
            return false;
    bool folds_one = last->op == OP_FOLD && last->results.count == 1;
    return folds_one && is_constant(operand(last, 0)) && operand(last, 0)->type == PLICA_BOOL;
}

// LLVM's time for a long body would be felt, and what a mask costs is lost in the rest of its work. Stencils and sinks
// that keep totals gain too much from their unmasked copies.
static void spare_long_body(const Nest *n, ElementBytes bytes) {
    const Kernel *kernel = n->kernel;
    bool keeps_totals = kernel->skeleton != SKELETON_MAP && kernel->skeleton != SKELETON_PERMUTE;
    bool masks_are_cheap = n->target->has_mask_registers || kernel->sinks.stores_arrays;
    bool is_long = !keeps_totals && !kernel->weight.borders && masks_are_cheap && body_length(n) > n->tuning->long_body;
    if (!(is_long || only_checks(kernel)) || !take_switch(n->switches, SWITCH_MASK_LONG_BODIES))
        return;
    n->loop->only_masked = true;
    n->loop->narrow = n->loop->wide = (uint8_t)(n->target->vector_bytes / bytes.largest);
}

// A vector that is wider than the lane axis would never run unmasked. An inner kernel needs no loop along such an axis.
static void fit_to_extent(const Nest *n, ElementBytes bytes) {
    enum { FEWEST_LANES = 4 };
    NestSchedule *loop = n->loop;
    const Kernel *kernel = n->kernel;
    int64_t extent = known_size(n, loop->lane_axis);
    bool commutes = is_fold(kernel) && !is_segmented(kernel) && !kernel->sinks.ordered && !kernel->profile.selects;
    bool is_plain =
        !kernel->permute && (commutes || kernel->skeleton == SKELETON_MAP || kernel->skeleton == SKELETON_PERMUTE);
    if (extent < 1 || extent > MOST_LANES || !loop->along || !is_plain || kernel->weight.borders)
        return;
    if (n->outermost && (loop->lane_axis && kernel->joinable >> (loop->lane_axis - 1) & 1))
        return;
    int64_t lanes = n->target->vector_bytes / bytes.largest;
    while (lanes > FEWEST_LANES && lanes / 2 >= extent)
        lanes /= 2;
    bool is_short = divide_up(extent, lanes) * kernel->weight.nodes <= n->tuning->straight_nodes;
    if (n->outermost ? loop->wide <= extent : !is_short || !take_switch(n->switches, SWITCH_STRAIGHT_VECTORS))
        return;
    loop->narrow = loop->wide = (uint8_t)lanes;
    loop->extent = (uint8_t)(n->outermost ? 0 : extent);
}

// A shorter chain overlaps with the next vector's as it is. One with many values at the cut has enough to do side by
// side.
static bool gains_by_fission(const Nest *n) {
    const Fission *fission = &n->kernel->fission;
    bool is_narrow = fission->crossing.count && fission->crossing.count <= n->tuning->most_crossing;
    return n->loop->along && is_narrow && fission->latency >= n->tuning->least_split_chain;
}

// ---- Folds ----

static bool is_tiny(const Nest *n) {
    return n->kernel->weight.nodes <= n->tuning->tiny_body;
}

// The methods that skip most of the work gain only over one long run.
static SelectionMethod choose_selection(const Nest *n) {
    const Kernel *kernel = n->kernel;
    if (!n->loop->along || !kernel->profile.selects || !take_switch(n->switches, SWITCH_SELECT))
        return SELECT_IN_ORDER;
    if (!n->outermost || n->rank != 1 || !folds_whole(kernel))
        return SELECT_BY_LANE;
    if (!n->target->has_mask_registers)
        return SELECT_ON_CHANGE;
    bool can_run_again = kernel->profile.only_ranks && is_tiny(n) && !kernel->weight.calls;
    return can_run_again && n->loop->wide > n->loop->narrow ? SELECT_BY_VECTOR : SELECT_BY_LANE;
}

static bool only_maps_or_commutes(const Nest *n) {
    const Kernel *kernel = n->kernel;
    if (kernel->skeleton == SKELETON_MAP)
        return !kernel->sinks.stores_arrays;
    bool commutes = is_fold(kernel) && !kernel->sinks.ordered;
    return commutes && n->loop->along && !kernel->nested && !kernel->weight.checks;
}

// A tiny body that fills one register with all its lanes would take no longer than the jump back, or than its fold's
// latency. A lone selection has the registers for several sets of winners.
static int count_turns(const Nest *n, ElementBytes bytes) {
    const NestSchedule *loop = n->loop;
    if (!is_tiny(n) || !is_enabled(n->switches, SWITCH_WIDE_LOOPS))
        return 1;
    bool fills_one_register = loop->wide == MOST_LANES && loop->wide * bytes.largest <= n->target->vector_bytes;
    if (fills_one_register && only_maps_or_commutes(n))
        return 2;
    if (loop->selection == SELECT_BY_VECTOR)
        return MOST_TURNS;
    bool is_lone_selection = loop->selection != SELECT_IN_ORDER && is_fold(n->kernel) && n->kernel->sinks.count <= 2;
    return is_lone_selection && n->target->vector_registers > 16 ? 2 : 1;
}

// ---- Scans ----

// The kernel's one SCAN, if it has no other total and its body may run twice; or NULL.
static const Node *stretchable_scan(const Kernel *kernel) {
    const Node *scan = NULL;
    EACH (node, kernel->node->body->nodes) {
        if (carries_total(node) && (scan || node->op != OP_SCAN))
            return NULL;
        scan = carries_total(node) ? node : scan;
    }
    if (!scan || is_segmented(kernel) || kernel->node->traits.prints || kernel->weight.calls)
        return NULL;
    bool has_own_method = is_known_operator(scan->body) || needs_compensation(scan->body) || only_selects(scan->body);
    return has_own_method ? NULL : scan;
}

// Only one long row has the length for batches.
static void schedule_stretches(const Nest *n) {
    enum { FEWEST_HALVINGS = 2, MOST_HALVINGS = 4 };
    NestSchedule *loop = n->loop;
    const Node *scan = n->outermost && n->rank == 1 ? stretchable_scan(n->kernel) : NULL;
    if (!scan)
        return;
    int64_t bytes = 0, saved = (int64_t)weigh_region(scan->body).cost * __builtin_ctz(loop->narrow);
    EACH (field, scan->results)
        bytes += type_size(field->type);
    int64_t vectors = n->tuning->stretched_bytes / (bytes * loop->narrow);
    bool gains = saved >= n->tuning->least_stretched_cost * scan->results.count && vectors >> FEWEST_HALVINGS;
    if (!gains || !take_switch(n->switches, SWITCH_STRETCHES))
        return;
    loop->halvings = (int16_t)smaller(63 - __builtin_clzll((uint64_t)vectors), MOST_HALVINGS);
    loop->batch_length = (int16_t)(loop->narrow * (vectors >> loop->halvings << loop->halvings));
    loop->wide = loop->narrow;
    loop->turns = 1;
}

// ---- Filters and permutes ----

// A buffer takes whole vectors, which also keeps each block's streaming stores aligned.
static int16_t buffer_of(int64_t elements) {
    return (int16_t)round_up(elements, MOST_LANES);
}

// Whole vectors go to a buffer where masked stores are slow, and where the result is streamed.
static void schedule_filter(const Nest *n) {
    int fields = n->kernel->sinks.count;
    bool streams = n->outermost && n->schedule->streams;
    bool buffers = (streams || !n->target->has_mask_registers) && fields <= n->tuning->most_buffered_fields;
    bool stores_late = n->outermost && fields <= MOST_LATE_FIELDS;
    if ((buffers || stores_late) && take_switch(n->switches, SWITCH_BUFFER_FILTERS)) {
        n->loop->buffer_length = buffer_of(buffers ? n->tuning->filter_buffer : 0);
        n->loop->stores_late = stores_late;
    }
}

// A row's update is a vector's as it is, and one whose index comes straight from memory has nothing to wait for.
static bool gains_by_queue(const Nest *n) {
    const Node *permute = n->kernel->permute;
    bool is_computed = !is_integer(sink_keep(permute), true) || n->schedule->strategy == STRATEGY_OWNED;
    EACH (coordinate, permute_index(permute)) {
        if (own_axis(n->kernel->node, coordinate) == n->loop->lane_axis)
            return false;
        is_computed |= !is_invariant(coordinate, permute->parent) && !made_by(before_widening(coordinate), OP_READ);
    }
    return is_computed && permute->operands.count <= MOST_QUEUED_OPERANDS;
}

static void schedule_updates(const Nest *n) {
    Strategy strategy = n->outermost ? n->schedule->strategy : STRATEGY_SERIAL;
    n->loop->unrolls_updates = !shares_places(strategy) && n->kernel->profile.update_nodes <= n->tuning->small_update;
    bool may_queue = n->outermost && n->loop->along && updates_by_lane(n) && strategy != STRATEGY_QUEUED;
    if (may_queue && gains_by_queue(n) && take_switch(n->switches, SWITCH_BUFFER_UPDATES))
        n->loop->buffer_length = buffer_of(n->tuning->update_buffer);
}

// ---- Each nest ----

static void schedule_nest(const Nest *n) {
    NestSchedule *loop = n->loop;
    *loop =
        (NestSchedule){.lane_axis = loop->lane_axis, .may_launch = loop->may_launch, .contraction = loop->contraction};
    choose_direction(n);
    if (n->kernel->sinks.permutes)
        schedule_updates(n);
    if (loop->lane_axis == NO_LANES)
        return;
    ElementBytes bytes = element_bytes(n);
    choose_widths(n, bytes);
    spare_long_body(n, bytes);
    fit_to_extent(n, bytes);
    loop->selection = choose_selection(n);
    loop->turns = (uint8_t)count_turns(n, bytes);
    if (!loop->only_masked && !loop->extent && gains_by_fission(n) && take_switch(n->switches, SWITCH_FISSION))
        loop->batch_length = (int16_t)(loop->wide * n->tuning->fission_batch);
    schedule_stretches(n);
    if (n->kernel->skeleton == SKELETON_COMPACT)
        schedule_filter(n);
    if (n->outermost && n->schedule->segments == SEGMENTS_STAGED)
        loop->buffer_length = buffer_of(n->tuning->staged_batch);
}

// Whether the kernel is a sparse product, or the like, whose gathers find their array in the nearer caches.
static bool gathers_nearby(const Schedule *schedule, const Kernel *root) {
    if (root->skeleton != SKELETON_SEGMENTED_FOLD || !root->weight.checks)
        return false;
    EACH (argument, root->arguments)
        if (argument.role == ROLE_INPUT && argument_schedule(schedule, argument_at)->distant)
            return false;
    return true;
}

// The inputs share the room for lines that wait in the first cache. With more of them there, a loop over unaligned
// arrays in the second cache is slower than with no prefetches at all.
static int64_t distance_for_streams(const Schedule *schedule, const Kernel *root, const Tuning *tuning) {
    int64_t bytes = 0, most = tuning->prefetch_distance;
    EACH (argument, root->arguments)
        bytes += argument_schedule(schedule, argument_at)->prefetches ? type_size(argument.value->type) : 0;
    int64_t distance = most;
    while (distance * bytes > tuning->prefetched_bytes && distance > most / 4)
        distance /= 2;
    return distance;
}

static int64_t prefetch_distance(const Schedule *schedule, const Kernel *root, const Tuning *tuning) {
    const NestSchedule *own = &schedule->nests[0];
    // Going down the columns of a tile, the next lanes' turn comes a whole column later.
    if (own->lane_axis != NO_LANES && !own->along && !own->whole_rows)
        return own->wide;
    if (gathers_nearby(schedule, root))
        return tuning->sparse_prefetch_distance;
    return distance_for_streams(schedule, root, tuning);
}

void schedule_loops(Schedule *schedule, const Kernel *root, const Target *target, const Tuning *tuning,
                    Switches *switches) {
    Nest nest = {schedule, root, target, tuning, switches};
    for (int at = 0; at < schedule->nest_count; at++) {
        nest.kernel = root->nests.items[at];
        nest.loop = &schedule->nests[at];
        nest.rank = kernel_sizes(nest.kernel->node).count;
        nest.outermost = at == 0;
        schedule_nest(&nest);
    }
    schedule->prefetch_distance = (int16_t)prefetch_distance(schedule, root, tuning);
}
