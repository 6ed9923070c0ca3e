// Loop distribution. A loop that adds up floats, or updates places that may collide, must take its trips in order.
// Often most of a trip's work does not depend on the trips before. A kernel does that part for a block of trips, in
// lanes and perhaps on every core, and leaves the loop only to take in the results:
//
//     for i in 0..n { s += sin(x[i]); }      for each block { let t = sin(x[block]); for i in block { s += t[i]; } }
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"
#include "lib/opt/parallel_loops.h"

enum {
    BLOCK_VALUES = 16384,       // enough to share among the cores, and few enough for the second cache
    GPU_BLOCK_VALUES = 1 << 20, // enough to fill a card
    MOST_CROSSING = 24,
    MOST_LOOP_NODES = 2000,
    CROSSING_COST = 3, // to store a value and read it back; one that costs no more is computed again instead
    LEAST_GAIN = 10,
    LEAST_SHARE = 4,       // the gain is at least one part in this many of what stays serial
    MOST_CHOICE_COST = 48, // which is wasted, in lanes, if the branch is seldom taken
    GUESSED_TRIPS = 16,
    SLOW_READ_COST = 16,
};

typedef enum Part { SERIAL, AHEAD, IN_BOTH } Part;

typedef struct Distributor {
    Rewriter r;
    FreeFinder finder;
    Part *parts;                  // by node
    int64_t *costs;               // by node that is not SERIAL: its own and that of all that it needs
    const ParallelLoop *parallel; // by node, for a GPU
    bool is_off;                  // while the loop for a few trips is being copied
} Distributor;

// ---- Which work ----

// A branch of plain arithmetic is taken both ways, so that its work can go ahead too. Only a choice of results is left.
static bool is_choice(const Node *node) {
    return node->op == OP_IF && is_pure(weigh_node(node)) && weigh_node(node).cost <= MOST_CHOICE_COST;
}

// The nodes of a trip in order, with those of each choice ahead of it.
static void list_steps(Arena *arena, const Region *region, Nodes *steps) {
    EACH (node, region->nodes) {
        if (is_choice(node)) {
            list_steps(arena, node->body, steps);
            list_steps(arena, node->otherwise, steps);
        }
        PUSH(arena, *steps, node);
    }
}

static Values inputs_of(Distributor *d, const Node *step) {
    Arena *arena = d->r.b.arena;
    if (!is_choice(step))
        return free_values(&d->finder, step);
    return values_join(arena, step->operands, values_join(arena, step->body->yields, step->otherwise->yields));
}

static void copy_step(Rewriter *r, const Node *step) {
    if (!is_choice(step)) {
        rewrite_node(r, step);
        return;
    }
    EACH (result, step->results) {
        Value *yes = copy_of(r, step->body->yields.items[result_at]),
              *no = copy_of(r, step->otherwise->yields.items[result_at]);
        set_copies(r, VALUES(result), VALUES(ir_select(&r->b, copy_of(r, operand(step, 0)), yes, no)));
    }
}

// The step that makes `value`, which some step uses; or NULL.
static const Node *maker_in(const Node *loop, const Value *value) {
    if (!value->node || !is_within(value, loop->body))
        return NULL;
    return is_sink(value->node) ? value->node->parent->owner : value->node;
}

static bool is_while(const Node *node) {
    return node->op == OP_WHILE;
}

// A WHILE might never end for a trip that the loop would not have reached.
static bool can_run_early(Arena *arena, const Node *node) {
    EACH (result, results_of(arena, node))
        if (result->rank)
            return false;
    bool has_while = is_while(node) || any_node(node->body, is_while) || any_node(node->otherwise, is_while);
    return !has_while && !weigh_node(node).calls;
}

// Whether the node may rely on the checks before it.
static bool needs_checks(const Node *node) {
    if (node->op != OP_READ)
        return !is_scalar_op(node->op) && !is_choice(node);
    EACH (coordinate, read_index(node))
        if (!is_in_bounds(coordinate, operand(node, 0)->shape.items[coordinate_at]))
            return true;
    return false;
}

static int64_t own_cost(const Node *node) {
    if (is_choice(node))
        return node->results.count;
    Weight weight = weigh_node(node);
    return (int64_t)weight.cost * (is_straight_line(weight) ? 1 : GUESSED_TRIPS);
}

// A GPU's thread cannot start a load before its check, and so waits for the memory in every trip.
static bool is_slow_read(const Distributor *d, const Node *node) {
    return d->parallel && node->op == OP_READ && needs_checks(node);
}

static Part choose_part(Distributor *d, const Node *loop, const Node *node) {
    int64_t cost = own_cost(node);
    bool can_repeat = is_scalar_op(node->op) || (node->op == OP_READ && !is_slow_read(d, node));
    Values inputs = inputs_of(d, node);
    EACH (input, inputs) {
        const Node *maker = maker_in(loop, input);
        if (maker ? d->parts[maker->id] == SERIAL : values_find(loop_state(loop), input) >= 0)
            return SERIAL;
        cost += maker ? d->costs[maker->id] : 0;
        can_repeat &= !maker || d->parts[maker->id] == IN_BOTH;
    }
    d->costs[node->id] = smaller(cost, INT32_MAX);
    return can_repeat && cost <= CROSSING_COST ? IN_BOTH : AHEAD;
}

static void add_crossing(const Distributor *d, const Node *loop, Values values, Values *crossing) {
    EACH (value, values) {
        const Node *maker = maker_in(loop, value);
        if (maker && d->parts[maker->id] == AHEAD && values_find(*crossing, value) < 0)
            PUSH(d->r.b.arena, *crossing, value);
    }
}

// A GPU's host may walk a loop that has others or array statements inside. It does scalar arithmetic sooner than it
// could fetch the results, and it would have to wait for each integer.
static bool suits_gpu(const Distributor *d, Nodes steps, Values crossing) {
    bool loops[IN_BOTH + 1] = {0}, passes_integers = false;
    EACH (node, steps)
        loops[d->parts[node->id]] |= weigh_node(node).loops || weigh_node(node).sweeps;
    EACH (value, crossing)
        passes_integers |= !type_in(value->type, FLOATS);
    return !loops[SERIAL] || (loops[AHEAD] && !passes_integers);
}

// Gives each node its part. Returns the values that pass from the kernel to the loop, or none if that gains too little.
static Values divide_work(Distributor *d, const Node *loop, Nodes steps) {
    Values crossing = {0};
    int64_t gain = 0, serial_cost = 0;
    bool follows_serial_check = false;
    EACH (node, steps) {
        bool may_move = can_run_early(d->r.b.arena, node) && !(follows_serial_check && needs_checks(node));
        Part part = d->parts[node->id] = may_move ? choose_part(d, loop, node) : SERIAL;
        gain += part == AHEAD ? own_cost(node) : 0;
        gain += part == AHEAD && is_slow_read(d, node) ? SLOW_READ_COST : 0;
        if (part != SERIAL)
            continue;
        serial_cost += own_cost(node);
        follows_serial_check |= weigh_node(node).checks > 0;
        add_crossing(d, loop, inputs_of(d, node), &crossing);
    }
    add_crossing(d, loop, loop->body->yields, &crossing);
    gain -= (int64_t)CROSSING_COST * crossing.count;
    bool gains = crossing.count <= MOST_CROSSING && gain >= larger(LEAST_GAIN, serial_cost / LEAST_SHARE);
    return gains && (!d->parallel || suits_gpu(d, steps, crossing)) ? crossing : NO_VALUES;
}

// ---- A block ----

typedef struct TripBlock {
    Value *first, *trips;
    Values state;
} TripBlock;

static Values compute_ahead(Distributor *d, const Node *loop, Nodes steps, Values crossing, TripBlock block) {
    Rewriter *r = &d->r;
    Node *kernel = ir_begin_kernel(&r->b, VALUES(block.trips), NULL);
    kernel->traits.was_loop = true;
    Value *trip = ir_binary(&r->b, OP_ADD, kernel->body->parameters.items[0], block.first);
    set_copies(r, values_slice(loop->body->parameters, 0, 1), VALUES(trip));
    EACH (node, steps)
        if (d->parts[node->id] != SERIAL)
            copy_step(r, node);
    Values arrays = ir_store(&r->b, copies_of(r, crossing), NO_VALUES, (Traits){0});
    ir_end_kernel(&r->b, kernel);
    return arrays;
}

// The block's trips, which read the values of `crossing` from `arrays`. With none of those, they do all the work.
static Values take_trips(Distributor *d, const Node *loop, Nodes steps, Values crossing, Values arrays,
                         TripBlock block) {
    Rewriter *r = &d->r;
    Builder *b = &r->b;
    Node *inner = ir_begin_loop(b, block.trips, block.state, r->fixed_axes[loop->id]);
    Value *counter = inner->body->parameters.items[0];
    set_copies(r, loop->body->parameters,
               values_join(b->arena, VALUES(ir_binary(b, OP_ADD, counter, block.first)), loop_state(inner)));
    set_copies(r, crossing, ir_read_each(b, arrays, VALUES(counter)));
    EACH (node, steps)
        if (!crossing.count || d->parts[node->id] != AHEAD)
            copy_step(r, node);
    return ir_end_loop(b, inner, copies_of(r, loop->body->yields));
}

// The loop over the blocks takes the place of the old one, so that it too can update a kernel's arrays in place.
static Values copy_blocks(Distributor *d, const Node *loop, Nodes steps, Values crossing) {
    Rewriter *r = &d->r;
    Builder *b = &r->b;
    int64_t length = round_up((d->parallel ? GPU_BLOCK_VALUES : BLOCK_VALUES) / crossing.count, 64);
    Value *count = copy_of(r, operand(loop, 0)), *blocks = ir_trip_count(b, ir_index(b, 0), count, ir_index(b, length));
    Node *outer = ir_begin_loop(b, blocks, copies_of(r, loop_initial(loop)), r->fixed_axes[loop->id]);
    TripBlock block = {ir_with(b, OP_MUL, outer->body->parameters.items[0], length), .state = loop_state(outer)};
    block.trips = ir_with(b, OP_MAX, ir_with(b, OP_MIN, ir_binary(b, OP_SUB, count, block.first), length), 0);

    Node *branch = ir_begin_if(b, ir_with(b, OP_GE, block.trips, SHORTEST_VECTOR));
    Values many = take_trips(d, loop, steps, crossing, compute_ahead(d, loop, steps, crossing, block), block);
    ir_else(b, branch);
    d->is_off = true;
    Values few = take_trips(d, loop, steps, NO_VALUES, NO_VALUES, block);
    d->is_off = false;
    return ir_end_loop(b, outer, ir_end_if(b, branch, many, few));
}

// ---- The pass ----

static bool is_long_loop(const Node *node) {
    bool is_long = node->op == OP_FOR && operand(node, 0)->range.high >= SHORTEST_VECTOR;
    return is_long && !node->traits.prints && weigh_node(node).nodes <= MOST_LOOP_NODES;
}

// Outside serial code a loop is the walker's, or has the lanes across other elements.
static bool is_in_serial_code(const Node *node) {
    return is_serial_code(node->parent) && is_long_loop(node);
}

static bool is_step(const Node *node) {
    return !enclosing_kernel(node->parent) && is_long_loop(node);
}

static bool is_candidate(const Distributor *d, const Node *node) {
    if (!d->parallel)
        return is_in_serial_code(node) && is_serial_code(d->r.b.region);
    for (const Node *around = node; around; around = around->parent->owner)
        if (d->parallel[around->id].fields)
            return false;
    return is_step(node);
}

static bool distribute_node(Rewriter *r, const Node *node) {
    Distributor *d = (Distributor *)r;
    if (d->is_off || !is_candidate(d, node))
        return false;
    Nodes steps = {0};
    list_steps(r->b.arena, node->body, &steps);
    Values crossing = divide_work(d, node, steps);
    if (!crossing.count || !may_apply(r, SWITCH_DISTRIBUTE_LOOPS))
        return false;
    set_copies(r, node->results, copy_blocks(d, node, steps, crossing));
    return true;
}

Function *distribute_loops(Arena *arena, Function *function) {
    if (!any_node(function->body, function->for_gpu ? is_step : is_in_serial_code))
        return NULL;
    Distributor d = {{.hook = distribute_node},
                     free_finder(arena, function),
                     NEW_ARRAY(arena, Part, function->node_count),
                     NEW_ARRAY(arena, int64_t, function->node_count)};
    if (function->for_gpu)
        d.parallel = find_parallel_loops(arena, function, find_lifetimes(arena, function));
    return rewrite(&d.r, arena, function);
}
