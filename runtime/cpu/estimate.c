// Chooses the axis that a kernel's lanes run along, by estimating the instructions that each choice would take.
//
// Contiguous loads decide most cases: a row sum of long rows goes along them and one of short rows across; a transpose
// goes with its result; n-body gives each lane a body, and a softmax leaves the lanes to the kernels in its rows.
// Nothing here depends on the thread count or on addresses, since the choice decides the order of float sums.
#include "runtime/cpu/launch.h"

#include "lib/analysis/box.h"
#include "lib/analysis/lifetime.h"
#include "lib/analysis/small.h"
#include "lib/base/numbers.h"
#include "runtime/cpu/contraction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The model's own figures. Costs are in simple instructions, for one vector.
enum {
    LANES = 16, // in a vector, whatever the target, so that every target lays a launch out alike
    CORES = 4,  // whatever the machine, for the same reason
    GATHER_COST = 24,
    SCATTER_COST = 30,
    MASKED_SLOWDOWN = 2,  // of either under a mask, where it cannot be done by scalar loads or stores
    CROWDED_SLOWDOWN = 4, // where each lane has a large local array
    TRANSPOSE_COST = 6,
    RECORD_COST = 6,    // for each member of 4 bytes, of records that are moved in groups
    SEGMENT_COST = 4,   // for each segment
    GUESSED_TRIPS = 16, // of a loop whose count depends on data
    USUAL_SIZE = 1024,  // stands for each size of a small launch, which so shares the variant of a large one
};

// Another choice than the last axis must be this much cheaper.
static const double MARGIN = 0.8;

struct Estimator {
    Launch *launch;
    int counter;  // the number of the counter that the lanes run along, if `lanes`
    bool lanes;   // the kernel in hand, or one around it, has lanes
    bool masked;  // the lanes make different numbers of trips
    bool commits; // this pass records its choices in the schedule and the layout
    bool usual;   // this pass takes every size to be USUAL_SIZE
    bool packs;   // this pass takes every input to be packed
    Surroundings around;
    double unknown_size;           // a guess at any size that depends on data
    const Region *across;          // the body of a kernel in which each lane runs along a row of its own, or NULL
    const Contraction *contracted; // its reductions have run ahead, so only their totals are loaded; may be NULL
    const Node *one_vector;        // an inner kernel of several axes whose lane axis takes just one vector, or NULL
};

static bool is_outside(const Estimator *e, const Value *value) {
    return is_invariant(value, e->launch->kernel->node->body);
}

static int64_t step_of(const Estimator *e, const Value *value) {
    return e->lanes ? step_along(e->launch->kernel->steps[value->id], e->counter) : 0;
}

static double size_of(const Estimator *e, const Value *size, double guess) {
    guess = fmin(guess, fmax(0, (double)size->range.high));
    if (!is_outside(e, size))
        return e->usual ? guess : typical_size(&e->around, size, guess);
    return e->usual && !is_constant(size) ? USUAL_SIZE : fmax(0, (double)register_of(e->launch->call, size)->i);
}

static void note_serial_loop(const Estimator *e, const Value *size) {
    if (e->commits && e->lanes)
        EACH (argument, e->launch->kernel->arguments)
            layout_of(e->launch)->moves[argument_at] |= argument.value == size;
}

// Narrow elements fill a register with more than the nominal lanes.
static double register_share(const Estimator *e, Type type) {
    return e->lanes && type_size(type) < 4 ? type_size(type) / 4.0 : 1;
}

// ---- Memory ----

// Records how the lanes move through an array that is an argument.
static void note_moves(const Estimator *e, const Value *array, Values index) {
    Layout *layout = layout_of(e->launch);
    EACH (argument, e->launch->kernel->arguments) {
        if (argument.value != array || argument.role == ROLE_PARTIAL)
            continue;
        EACH (coordinate, index) {
            int64_t step = step_of(e, coordinate);
            layout->moves[argument_at] |= (uint8_t)((step != 0) << coordinate_at);
            layout->estimate.jumps |= (uint64_t)(step == IRREGULAR) << argument_at % 64;
        }
    }
}

// Records the kernel's axis that runs through contiguous elements of an argument which the lanes stride through.
static void note_cross_axis(const Estimator *e, const Value *array, Values index) {
    EACH (coordinate, index) {
        if (llabs(array_of(e->launch->call, array)->strides[coordinate_at]) != 1)
            continue;
        EACH (own, e->launch->kernel->node->body->parameters)
            if (coordinate == own || (coordinate->node && values_find(coordinate->node->operands, own) >= 0))
                layout_of(e->launch)->estimate.cross_axis = own_at;
    }
}

static double stride_of(const Estimator *e, const Value *array, int axis) {
    if (!is_outside(e, array))
        return axis == array->rank - 1 && !step_of(e, array) ? 1 : USUAL_SIZE;
    const Array *actual = array_of(e->launch->call, array);
    bool is_input = !array->node || !is_sink(array->node) || array->node->parent->owner != e->launch->kernel->node;
    if (is_input && layout_of(e->launch)->estimate.general)
        return USUAL_SIZE;
    return (double)(e->packs && is_input ? volume(array->rank - 1 - axis, actual->shape + axis + 1)
                                         : actual->strides[axis]);
}

// Whether the index has to be found by division, as a reshape's does unless its array is one run.
static bool divides(const Estimator *e, const Value *array, Values index) {
    bool unflattens = index.count > 1 && made_by(values_last(index), OP_REMAINDER) && step_of(e, values_last(index));
    return unflattens && !e->packs && is_outside(e, array) && !is_one_run(array_of(e->launch->call, array));
}

// The elements from each lane to the next, which may be negative.
static double lane_distance(const Estimator *e, const Value *array, Values index) {
    double distance = 0;
    EACH (coordinate, index) {
        int64_t step = step_of(e, coordinate);
        distance += step == IRREGULAR ? LARGEST_STEP : (double)step * stride_of(e, array, coordinate_at);
    }
    return distance;
}

// Lanes that cross a border are gathered, unless they are contiguous.
static double border_cost(const Estimator *e, Values index) {
    bool crosses = false;
    EACH (coordinate, index)
        crosses |= step_of(e, coordinate) && coordinate->node && is_border_op(coordinate->node->op);
    return crosses ? GATHER_COST / 4 : 0;
}

// Lanes that each jump about in a large array of their own, as in a hash table, crowd one another out of the cache.
static double crowding(const Estimator *e, const Value *array) {
    if (is_outside(e, array) || !step_of(e, array) || made_by(array, OP_BORROW))
        return 1;
    double elements = 1;
    EACH (size, array->shape)
        elements *= size_of(e, size, e->unknown_size);
    return LANES * elements > (double)tuning_of(e->launch)->large_local ? CROWDED_SLOWDOWN : 1;
}

// Rows that are contiguous are taken in whole squares, even if they are shorter.
static double far_cost(const Estimator *e, const Node *access, const Value *array, Values index) {
    int axis = access->parent == e->across ? swept_axis(e->across->owner, array, index) : -1;
    bool is_box_inside =
        axis >= 0 && e->across->owner != e->launch->kernel->node && box_update(e->across->owner, &(Box){0});
    if (axis < 0 || stride_of(e, array, axis) != 1 || (access->op == OP_PERMUTE && !is_box_inside))
        return (access->op == OP_READ ? GATHER_COST : SCATTER_COST) * (e->masked ? MASKED_SLOWDOWN : 1);
    double length = fmax(1, size_of(e, array->shape.items[axis], e->unknown_size));
    double side = type_size(array->type) == 8 ? LANES / 2 : LANES;
    return TRANSPOSE_COST * LANES * ceil(length / side) / length;
}

// Whether each lane has one short row of an argument, and those rows lie side by side.
static bool are_adjacent_rows(const Estimator *e, const Value *array, Values index, double distance) {
    if (!is_outside(e, array) || step_of(e, values_last(index)))
        return false;
    return distance == (double)array_of(e->launch->call, array)->shape[array->rank - 1];
}

// The argument in whose memory the kernel updates `array`, or else the array's first version.
static const Value *memory_of(const Estimator *e, const Value *array) {
    const Value *first = array;
    while (!is_outside(e, first) && earlier_version(first))
        first = earlier_version(first);
    EACH (node, e->launch->kernel->node->body->nodes)
        if (first != array && node->traits.in_place && in_place_source(node) == first)
            return node->results.items[0];
    return first;
}

// Whether each lane reads a member of a record, or stores a whole one, whose members are adjacent.
static bool moves_records(const Estimator *e, const Node *access, const Value *array, Values index) {
    if (!is_outside(e, array) || type_size(array->type) < 4 || stride_of(e, array, array->rank - 1) != 1)
        return false;
    if (access->op == OP_STORE)
        return operand(access, array->position)->rank && literal_behind(operand(access, array->position));
    return access->op == OP_READ && record_axes(array, index);
}

// Whether the read gives the same vector all through the kernel, so that LLVM takes it out of the loops.
static bool is_read_once(const Estimator *e, const Node *access, const Value *array, Values index) {
    if (access->op != OP_READ || !e->one_vector || access->parent != e->one_vector->body || !is_outside(e, array))
        return false;
    EACH (coordinate, index)
        if (!is_invariant(coordinate, access->parent) && !(is_counter(coordinate) && step_of(e, coordinate)))
            return false;
    return true;
}

static double access_cost(const Estimator *e, const Node *access, const Value *version, Values index) {
    const Value *array = memory_of(e, version);
    double distance = fabs(lane_distance(e, array, index));
    if (e->commits && is_outside(e, array)) {
        note_moves(e, array, index);
        if (distance > 1 && !layout_of(e->launch)->estimate.general)
            note_cross_axis(e, array, index);
    }
    if (divides(e, array, index))
        return 2 * GATHER_COST * index.count;
    if (distance <= 1)
        return distance == 1 && type_size(array->type) == 8 ? 2 : register_share(e, array->type);
    if (is_read_once(e, access, array, index))
        return 1;
    if (moves_records(e, access, array, index))
        return fmin(1.5 * distance, RECORD_COST * type_size(array->type) / 4.0);
    if (distance > MOST_FIXED_STRIDE)
        return far_cost(e, access, array, index) * crowding(e, array);
    // Near elements are shuffled out of whole vectors. A store can do that only if it fills all that lies between.
    if (access->op != OP_READ && !are_adjacent_rows(e, array, index, distance))
        return SCATTER_COST;
    return 1.5 * distance * register_share(e, array->type) + border_cost(e, index);
}

// ---- Nodes ----

static double kernel_cost(const Estimator *e, const Node *kernel);
static double region_cost(const Estimator *e, const Region *region);

// For one vector of elements.
static double sink_cost(const Estimator *e, const Node *sink) {
    Values index = sink->op == OP_PERMUTE ? permute_index(sink) : sink->parent->parameters;
    bool along = index.count && step_of(e, values_last(index));
    double cost = sink->body ? region_cost(e, sink->body) : 0, inner = 1;
    if (sink->traits.in_place)
        return 0;
    if (sink->op == OP_SCAN)
        return along ? (6 * cost + 5 * sink->results.count) * (type_size(operand(sink, 0)->type) == 8 ? 1.5 : 1) : cost;
    if (sink->op == OP_FOLD && only_selects(sink->body))
        return cost / 2;
    if (sink->op == OP_FOLD || sink->op == OP_COMPACT)
        return cost + (along && !is_known_operator(sink->body) ? 3 * sink->results.count : 0);
    EACH (size, sink->op == OP_STORE ? store_inner_sizes(sink) : NO_VALUES)
        inner *= size_of(e, size, e->unknown_size) / (e->lanes ? 1 : LANES);
    bool whole_rows =
        sink->op == OP_STORE && e->lanes && store_inner_sizes(sink).count == 1 && inner <= MOST_FIXED_SIZE;
    EACH (result, sink->results)
        cost += inner * fmin(access_cost(e, sink, result, index), whole_rows ? 1.5 * inner : INFINITY);
    return cost;
}

// Any other loop gains nothing by a fixed count, which would only make more variants.
static bool can_be_written_out(const Estimator *e, const Node *loop) {
    Weight weight = weigh_region(loop->body);
    return !weight.loops && !weight.kernels && weight.nodes <= tuning_of(e->launch)->unrolled_nodes;
}

static double loop_cost(const Estimator *e, const Node *loop) {
    if (loop->op == OP_FOR && e->commits && can_be_written_out(e, loop))
        note_serial_loop(e, operand(loop, 0));
    double trips = loop->op == OP_FOR ? size_of(e, operand(loop, 0), GUESSED_TRIPS) : 4 * GUESSED_TRIPS;
    int64_t divergence = loop->op == OP_FOR ? step_of(e, operand(loop, 0)) : 0;
    Estimator inside = *e;
    inside.masked |= divergence != 0;
    // All lanes wait for the longest, and counts from data differ the most.
    return trips * (divergence == IRREGULAR ? 4 : divergence ? 2.5 : 1) * (1 + region_cost(&inside, loop->body));
}

static double node_cost(const Estimator *e, const Node *node) {
    if (find_reduction(e->contracted, node))
        return find_reduction(e->contracted, node)->totals.count;
    if (is_scalar_op(node->op)) {
        bool index = node->results.items[0]->type == PLICA_I64 && step_of(e, node->results.items[0]) != IRREGULAR;
        double share =
            fmax(register_share(e, values_last(node->operands)->type), register_share(e, node->results.items[0]->type));
        return operators[node->op].cost * (index ? 0.25 : share);
    }
    switch (node->op) {
    case OP_READ: return access_cost(e, node, operand(node, 0), read_index(node));
    case OP_IF: return 1 + region_cost(e, node->body) + region_cost(e, node->otherwise);
    case OP_FOR:
    case OP_WHILE: return loop_cost(e, node);
    case OP_KERNEL: return kernel_cost(e, node);
    case OP_CALL: return 50 * (e->lanes ? LANES : 1);
    case OP_SORT:
    case OP_ARGSORT: return 20 * e->unknown_size;
    default: break;
    }
    return is_collective(node) ? sink_cost(e, node) : 1;
}

static double region_cost(const Estimator *e, const Region *region) {
    double cost = 0;
    EACH (node, region->nodes)
        cost += node_cost(e, node);
    return cost;
}

static Estimator with_lanes_along(const Estimator *e, const Value *counter) {
    Estimator in_lanes = *e;
    in_lanes.lanes = true;
    in_lanes.counter = counter_number(counter, e->launch->kernel->node->body);
    return in_lanes;
}

double vector_cost(const Estimator *e, Nodes nodes, const Value *counter) {
    Estimator in_lanes = with_lanes_along(e, counter);
    return region_cost(&in_lanes, &(Region){.nodes = nodes});
}

double read_distance(const Estimator *e, const Node *read, const Value *counter) {
    Estimator in_lanes = with_lanes_along(e, counter);
    return lane_distance(&in_lanes, operand(read, 0), read_index(read));
}

// ---- Kernels ----

typedef struct IndexSpace {
    const Kernel *kernel;
    int rank;
    double sizes[MAX_RANK], elements;
    unsigned joined;
} IndexSpace;

static IndexSpace space_of(const Estimator *e, const Node *node) {
    IndexSpace space = {inner_kernel(e->launch->kernel, node), kernel_sizes(node).count, .elements = 1};
    space.joined = space.kernel == e->launch->kernel ? e->launch->joined : 0;
    bool joined = space.kernel == e->launch->kernel && !e->usual;
    EACH (size, kernel_sizes(node)) {
        space.sizes[size_at] = joined ? (double)e->launch->frame->sizes[size_at] : size_of(e, size, e->unknown_size);
        space.elements *= space.sizes[size_at] = fmax(space.sizes[size_at], 1);
    }
    return space;
}

// What it takes to begin and end a run along the lane axis.
static double run_cost(const IndexSpace *space, int axis) {
    const Kernel *kernel = space->kernel;
    Sinks sinks = kernel->sinks;
    bool folds_each_run = folds_whole(kernel) ? space->rank == 1 || sinks.ordered : is_fold(kernel);
    bool reduces = axis == space->rank - 1 && folds_each_run;
    return 8 + (reduces ? sinks.count * (sinks.ordered ? 24 : 10) : 0);
}

// Segments cost scalar code each, however narrow the elements. A root's last axis counts them beside its elements.
static double cost_of_segments(const Estimator *e, const IndexSpace *space, int axis) {
    double elements = size_of(e, operand(space->kernel->node, axis), INFINITY);
    return SEGMENT_COST * space->elements * fmax(0, 1 - elements / space->sizes[axis]);
}

// Whether lanes on that axis would each take a row of their own.
static bool goes_across(const IndexSpace *space, int axis) {
    int last = space->rank - 1;
    if (axis == NO_LANES || axis == last || folds_whole(space->kernel))
        return false;
    return takes_rows(space->kernel) || (axis == last - 1 && space->sizes[last] <= MOST_FIXED_SIZE);
}

// The cost of the whole kernel with its lanes on that axis.
static double choice_cost(Estimator e, const IndexSpace *space, int axis) {
    const Kernel *kernel = space->kernel;
    const Node *node = kernel->node;
    int last = space->rank - 1;
    // A copy for each lane outgrows one cache after another, and at last the memory.
    double excess = space->elements / (double)tuning_of(e.launch)->large_local;
    double crowded = e.lanes && excess > 1 && !folds_whole(kernel) ? CROWDED_SLOWDOWN * sqrt(excess) : 1;
    EACH (size, kernel_sizes(node))
        e.masked |= step_of(&e, size) != 0;
    if (axis != NO_LANES)
        e.counter = counter_number(node->body->parameters.items[axis], e.launch->kernel->node->body);
    e.lanes |= axis != NO_LANES;

    bool across = goes_across(space, axis), runs_rows_serially = across || axis == NO_LANES;
    if (space->rank && runs_rows_serially)
        note_serial_loop(&e, operand(node, last));
    bool transposes = axis < last && kernel == e.launch->kernel && can_transpose(kernel);
    e.across = e.lanes && (runs_rows_serially || transposes) ? node->body : NULL;
    bool is_inner = kernel != e.launch->kernel;
    if (is_inner && axis != NO_LANES && !across && space->elements >= LANES * space->sizes[axis])
        e.one_vector = space->sizes[axis] <= MOST_FIXED_SIZE ? node : NULL;
    double body = region_cost(&e, node->body);
    if (axis == NO_LANES)
        return 2 + space->elements * (body + 0.5) * crowded;

    double runs = space->elements / space->sizes[axis], vectors = ceil(space->sizes[axis] / LANES);
    // A short inner axis of wide elements is run a register at a time, which is half a vector.
    if (is_inner && space->sizes[axis] <= MOST_LANES && kernel->profile.bytes[axis].largest == 8)
        vectors = ceil(2 * space->sizes[axis] / LANES) / 2;
    // Across the rows, a run is begun once for all of a row.
    double cost = across ? runs * vectors * (body + 0.5 + 8 / space->sizes[last])
                         : runs * (vectors * body + run_cost(space, axis));
    if (!is_segmented(kernel))
        return cost;
    return cost * (layout_of(e.launch)->long_segments ? 1 : 2) + (across ? 0 : cost_of_segments(&e, space, axis));
}

static bool may_choose(const IndexSpace *space, int axis) {
    const Kernel *kernel = space->kernel;
    if (axis == NO_LANES)
        return !kernel->takes_lanes || kernel->nested || kernel->weight.loops;
    return kernel->takes_lanes && !(space->joined >> axis & 1) && (axis == space->rank - 1 || !kernel->row_major);
}

// A guide rules out the other choices, unless its own is not open.
static bool may_try(const Estimator *e, const IndexSpace *space, int axis) {
    const NestSchedule *guide = guide_for_nest(e->launch, space->kernel);
    return may_choose(space, axis) && (!guide || guide->lane_axis == axis || !may_choose(space, guide->lane_axis));
}

// The cost of running the kernel's reductions ahead of it in register tiles, and the rest along its last axis. Unless
// that is well below `plain_cost` it is not chosen, and the answer is INFINITY.
static double contracted_cost(const Estimator *e, const IndexSpace *space, double plain_cost) {
    const Kernel *kernel = space->kernel;
    Switches *switches = switches_of(e->launch->call);
    double least_cost = (double)tuning_of(e->launch)->small_cost;
    bool is_small = e->usual || (kernel == e->launch->kernel && plain_cost < least_cost);
    const NestSchedule *guide = guide_for_nest(e->launch, kernel);
    bool is_ruled_out = guide && !guide->contraction.rows;
    if (!kernel->contraction || is_small || is_ruled_out || !is_enabled(switches, SWITCH_CONTRACT))
        return INFINITY;
    Estimator sweep = *e;
    sweep.commits = false;
    sweep.contracted = kernel->contraction;
    NestSchedule nest = {.lane_axis = (int16_t)(space->rank - 1)};
    double cost = schedule_contraction(&sweep, e->launch, kernel, &nest.contraction);
    cost += choice_cost(sweep, space, nest.lane_axis);
    if (!(cost < plain_cost * (double)tuning_of(e->launch)->contraction_share / 100))
        return INFINITY;
    if (e->commits && take_switch(switches, SWITCH_CONTRACT)) {
        e->launch->schedule->nests[kernel->number - e->launch->kernel->number] = nest;
        sweep.commits = true;
        choice_cost(sweep, space, nest.lane_axis);
        EACH (reduction, kernel->contraction->reductions)
            for (Hand hand = kernel->contraction->rows ? LEFT_HAND : RIGHT_HAND; hand < HAND_COUNT; hand++)
                vector_cost(e, reduction.factors[hand].nodes,
                            packing_counter(kernel, &reduction, hand, nest.contraction.along_depth[hand]));
    }
    // A launch that seemed small would not get the variant that makes it so.
    return kernel == e->launch->kernel ? fmax(cost, least_cost) : cost;
}

// By how much a launch's time exceeds its share of the cost, where a few heavy elements make too few vectors to go
// round the cores.
static double idleness(const Estimator *e, const IndexSpace *space, int axis, double cost) {
    if (space->kernel != e->launch->kernel || cost < (double)tuning_of(e->launch)->spread_cost)
        return 1;
    double vectors = space->elements;
    if (axis != NO_LANES)
        vectors *= ceil(space->sizes[axis] / LEAST_HEAVY_EXTENT) / space->sizes[axis];
    return fmax(1, CORES / vectors);
}

static double kernel_cost(const Estimator *e, const Node *kernel) {
    IndexSpace space = space_of(e, kernel);
    if (e->lanes)
        return choice_cost(*e, &space, NO_LANES);
    Estimator trial = *e;
    trial.commits = false;
    Switches *switches = switches_of(e->launch->call);
    int best = NO_LANES;
    double least = INFINITY, soonest = INFINITY;
    for (int axis = space.rank - 1; axis >= NO_LANES; axis--) {
        double cost = may_try(e, &space, axis) ? fmin(choice_cost(trial, &space, axis), 1e100) : INFINITY;
        double time = cost * idleness(e, &space, axis, cost);
        if (time < soonest * MARGIN && (least == INFINITY || is_enabled(switches, SWITCH_CHOOSE_LANES)))
            best = axis, least = cost, soonest = time;
    }
    double contracted = contracted_cost(e, &space, least);
    if (contracted < INFINITY)
        return contracted;
    if (e->commits) {
        e->launch->schedule->nests[space.kernel->number - e->launch->kernel->number].lane_axis = (int16_t)best;
        choice_cost(*e, &space, best);
        if (best != space.rank - 1 && may_choose(&space, space.rank - 1))
            take_switch(switches, SWITCH_CHOOSE_LANES);
    }
    return least;
}

// Whether it is quicker to pack the inputs first, as when a stencil would gather each element many times.
static bool gains_by_packing(Estimator e, double cost) {
    double copies = 0, byte_cost = (double)tuning_of(e.launch)->packing_cost / 100;
    EACH (argument, e.launch->kernel->arguments)
        if (argument.role == ROLE_INPUT && !is_packed(array_of(e.launch->call, argument.value)))
            copies += byte_cost * (double)array_bytes(array_of(e.launch->call, argument.value));
    e.packs = true;
    return copies > 0 && copies < cost && kernel_cost(&e, e.launch->kernel->node) + copies < MARGIN * cost;
}

// A few elements leave cores idle, unless their own steps are too small to be shared.
static bool gains_by_spreading(const Estimator *e, int64_t elements) {
    const Kernel *kernel = e->launch->kernel;
    const Tuning *tuning = tuning_of(e->launch);
    if (!kernel->spreads || elements < 1 || elements >= tuning->few_elements)
        return false;
    bool are_large = layout_of(e->launch)->estimate.cost > (double)tuning->spread_cost * (double)elements;
    return are_large &&
           mean_step_cost(region_workload(&e->around, kernel->node->body)) >= (double)tuning->shared_step_cost;
}

// ---- The general variant ----

// The axis along which an array's elements are nearest, counted from its last, and their distance there.
typedef struct Grain {
    int axis;
    int64_t stride;
} Grain;

static Grain grain_of(const Array *array) {
    Grain grain = {0, 0};
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        int64_t stride = array->shape[axis] > 1 ? array->strides[axis] : 0;
        if (stride && (!grain.stride || llabs(stride) < llabs(grain.stride)))
            grain = (Grain){array->rank - 1 - axis, stride};
    }
    return grain;
}

// Whether two inputs that are not contiguous differ in their grain. There is no end to such mixtures.
static bool mixes_layouts(const Launch *launch) {
    Grain odd = {0, 0};
    EACH (argument, launch->kernel->arguments) {
        const Array *input = argument.role == ROLE_INPUT ? array_of(launch->call, argument.value) : NULL;
        Grain grain = input && !is_packed(input) ? grain_of(input) : (Grain){0, 0};
        if (!grain.stride || (grain.axis == 0 && grain.stride == 1))
            continue;
        if (odd.stride && (odd.axis != grain.axis || odd.stride != grain.stride))
            return true;
        odd = grain;
    }
    return false;
}

void estimate_launch(Launch *launch) {
    const Kernel *kernel = launch->kernel;
    int64_t elements = volume(launch->rank, launch->frame->sizes);
    Estimator e = {launch, .around = surroundings_of(launch->call, kernel)};
    // An inner size that depends on data most often shares an input out among the elements.
    e.unknown_size = fmax(GUESSED_TRIPS, floor(e.around.largest_array / (double)larger(elements, 1)));
    const Tuning *tuning = tuning_of(launch);
    Switches *switches = switches_of(launch->call);
    Estimate *estimate = &layout_of(launch)->estimate;
    *estimate = (Estimate){.cross_axis = -1};
    estimate->cost = kernel_cost(&e, kernel->node);
    bool is_cheap = estimate->cost < (double)tuning->small_cost;
    estimate->packs = !is_cheap && gains_by_packing(e, estimate->cost) && take_switch(switches, SWITCH_PACK);
    estimate->general = !estimate->packs && estimate->cost < (double)tuning->general_cost && mixes_layouts(launch) &&
                        take_switch(switches, SWITCH_GENERAL_VARIANT);
    estimate->small = e.usual = estimate->general || (is_cheap && elements < tuning->small_space);
    bool may_spread = gains_by_spreading(&e, elements);
    memset(layout_of(launch)->moves, 0, (size_t)kernel->arguments.count);
    e.commits = true;
    kernel_cost(&e, kernel->node);
    estimate->spreads = may_spread && !runs_contracted(launch) && take_switch(switches, SWITCH_SPREAD);
}
