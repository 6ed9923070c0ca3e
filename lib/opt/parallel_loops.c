// The loop's arrays are updated where they lie, each element of the kernel in its own part of them. Each trip starts
// its scalars from their operators' identities, and folds combine what the trips make of them:
//
//     (a, count) = for (n, a0, count0) |i, a, count| { trip }
//
//     kernel(n) |i| { a = borrow(a0); count = 0; trip; store(a) in place; fold(count, count0) }
#include "lib/opt/parallel_loops.h"

#include "lib/analysis/box.h"
#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"

// Tracing a loop's state takes quadratic time.
enum { MOST_LOOP_NODES = 2000 };

// ---- Which loops ----

typedef struct ParallelFinder {
    Arena *arena;
    const Lifetime *lifetimes;
    ParallelLoop *loops;
} ParallelFinder;

static bool keeps_arrays_in_place(const ParallelFinder *f, const Node *loop) {
    EACH (state, loop_state(loop)) {
        bool keeps_shape = values_equal(state->shape, loop_initial(loop).items[state_at]->shape);
        if (state->rank && (!keeps_shape || !stays_in_place(f->lifetimes, loop, state_at)))
            return false;
    }
    return true;
}

// The parallel loop that is all that `outer` does, if it has the same count in every trip; or NULL.
static const Node *nested_loop(const ParallelFinder *f, const Node *outer) {
    const Node *inner = NULL;
    EACH (node, outer->body->nodes) {
        if (is_scalar_op(node->op) || (node->op == OP_READ && !inner && !is_within(operand(node, 0), outer->body)))
            continue;
        if (inner || !f->loops[node->id].fields)
            return NULL;
        inner = node;
    }
    bool passes_state = inner && values_equal(loop_initial(inner), loop_state(outer)) &&
                        values_equal(inner->results, outer->body->yields);
    bool has_room = passes_state && f->loops[inner->id].innermost->body->depth - outer->parent->depth <= MAX_RANK;
    for (const Node *loop = has_room ? f->loops[inner->id].innermost : outer; loop != outer; loop = loop->parent->owner)
        has_room &= is_invariant(operand(loop, 0), outer->body);
    return has_room ? inner : NULL;
}

const StateField *trace_if_candidate(Arena *arena, const Node *loop) {
    bool is_long = loop->op == OP_FOR && operand(loop, 0)->range.high >= SHORTEST_VECTOR; // or else it is written out
    if (!is_long || !loop->results.count || loop->traits.prints)
        return NULL;
    Weight weight = weigh_node(loop);
    return weight.externs || weight.nodes > MOST_LOOP_NODES ? NULL : trace_state(arena, loop);
}

static bool only_adds_to_total(const StateField *field) {
    EACH (access, field->accesses)
        if (!access.node->traits.is_shared ||
            field_operator(access.node->body, 0) != field_operator(field->accesses.items[0].node->body, 0))
            return false;
    return !field->is_opaque;
}

bool has_independent_field(Arena *arena, const Node *loop, const StateField *field) {
    StateField *alone = NEW_ARRAY(arena, StateField, loop->results.count);
    *alone = *field;
    return only_adds_to_total(field) || has_independent_trips(loop, alone);
}

static void find_in_region(const ParallelFinder *f, const Region *region) {
    for (int at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        if (node->op == OP_KERNEL)
            continue;
        find_in_region(f, node->body);
        find_in_region(f, node->otherwise);
        const StateField *fields =
            node->op == OP_FOR && keeps_arrays_in_place(f, node) ? trace_if_candidate(f->arena, node) : NULL;
        for (int field = 0; fields && field < node->results.count; field++)
            fields = has_independent_field(f->arena, node, &fields[field]) ? fields : NULL;
        if (!fields)
            continue;
        const Node *inner = nested_loop(f, node);
        f->loops[node->id] = (ParallelLoop){fields, inner ? f->loops[inner->id].innermost : node};
    }
}

const ParallelLoop *find_parallel_loops(Arena *arena, const Function *function, const Lifetime *lifetimes) {
    ParallelFinder f = {arena, lifetimes, NEW_ARRAY(arena, ParallelLoop, function->node_count)};
    find_in_region(&f, function->body);
    return f.loops;
}

// ---- Scalars ----

static Value *identity_of(Builder *b, const StateField *field, Type type) {
    Op op = field->op == OP_GT ? OP_MAX : field->op == OP_LT ? OP_MIN : field->op;
    return ir_constant(b, type, scalar_identity(op, type));
}

// Folds the scalars that have that leader, or with -1 the accumulators. `state` goes from the initial to the final.
// A trip that beat nothing has the identity for its leader, and so beats nothing in the fold.
static void fold_fields(Builder *b, const StateField *fields, int leader, Values next, Values state) {
    Values values = {0}, seeds = {0}, yields = {0};
    LIST(int) members = {0};
    int leading = 0;
    EACH (value, next) {
        if (value->rank || fields[value_at].leader != leader)
            continue;
        leading = value_at == leader ? members.count : leading;
        PUSH(b->arena, members, value_at);
        PUSH(b->arena, values, value);
        PUSH(b->arena, seeds, state.items[value_at]);
    }
    if (!members.count)
        return;
    Region *body = b->region;
    ir_resume(b, body->parent);
    Region *combine = ir_begin_operator(b, values);
    Value **left = combine->parameters.items, **right = left + members.count;
    Value *wins = leader < 0 ? NULL : ir_binary(b, fields[leader].op, right[leading], left[leading]);
    EACH (field, members)
        PUSH(b->arena, yields,
             wins ? ir_select(b, wins, right[field_at], left[field_at])
                  : ir_binary(b, fields[field].op, left[field_at], right[field_at]));
    ir_end_operator(b, combine, yields);
    ir_resume(b, body);
    Values totals = ir_fold(b, values, seeds, combine, (Traits){.whole = true});
    EACH (field, members)
        state.items[field] = totals.items[field_at];
}

// ---- The kernel ----

// Whether the access reads the old value of the element that `write` replaces, at an index of counters in their
// loops' order. A kernel can do that in place.
static bool reads_replaced_element(const Node *loop, StateAccess access, const Node *write) {
    bool reads = access.node->op == OP_READ && values_find(loop_state(loop), operand(access.node, 0)) >= 0;
    EACH (coordinate, access.index)
        reads = reads && is_counter(coordinate) &&
                (!coordinate_at || coordinate->region->depth > access.index.items[coordinate_at - 1]->region->depth);
    return reads && values_equal(access.index, permute_index(write));
}

// If the trips only replace or add to one element each, and read no other of those arrays: the PERMUTE that does so, or
// NULL.
static const Node *lone_write(const ParallelLoop *parallel) {
    const Node *loop = parallel->innermost, *write = NULL;
    EACH (next, loop->body->yields) {
        if (!made_by(next, OP_PERMUTE) || (write && next->node != write))
            return NULL;
        write = next->node;
        EACH (access, parallel->fields[next_at].accesses)
            if (access.node != write && !reads_replaced_element(loop, access, write))
                return NULL;
    }
    return (is_single_write(write) || write->traits.is_shared) && write->results.count == loop->results.count ? write
                                                                                                              : NULL;
}

// On a GPU, a write that replaces a whole array makes a map, which needs no copy of the old one and can have tiles.
static void copy_lone_write(Rewriter *r, const Node *write) {
    const Node *kernel = r->b.region->owner;
    bool is_map = r->b.function->for_gpu && !write->body && !enclosing_kernel(kernel->parent) &&
                  values_equal(copies_of(r, permute_index(write)), kernel->body->parameters) &&
                  values_equal(copy_of(r, permute_targets(write).items[0])->shape, kernel_sizes(kernel));
    if (is_map)
        set_copies(r, write->results, ir_store(&r->b, copies_of(r, sink_values(write)), NO_VALUES, (Traits){0}));
    else
        rewrite_node(r, write);
}

// Copies the body of `loop`, with `index` for its counter and those of the loops in it that are axes too.
static void copy_trip(Rewriter *r, const Node *loop, const Node *innermost, Values index, Values state,
                      const Node *write) {
    set_copies(r, loop->body->parameters, values_join(r->b.arena, values_slice(index, 0, 1), state));
    EACH (node, loop->body->nodes) {
        if (loop != innermost && node->op == OP_FOR) {
            copy_trip(r, node, innermost, values_from(index, 1), state, write);
            return;
        }
        if (write && node == write->parent->owner)
            copy_lone_write(r, write);
        else
            rewrite_node(r, node);
    }
}

// The last coordinate of the write that changes with this counter, or -1.
static int written_axis(const Node *write, const Node *loop, const Value *counter) {
    int axis = -1;
    EACH (coordinate, permute_index(write))
        if (dependence_of(coordinate, loop->body).counters & counter_bit(counter, loop->body))
            axis = coordinate_at;
    return axis;
}

// The nest's counters in the order of the kernel's axes. A GPU's threads follow the last axis, and so for a GPU that is
// the order in which the `write`, if any, takes them.
static Values order_axes(const Builder *b, const Node *loop, Values counters, const Node *write) {
    Values axes = values_join(b->arena, counters, NO_VALUES);
    for (int at = 1; b->function->for_gpu && write && !write->traits.is_shared && at < axes.count; at++)
        for (int place = at;
             place && written_axis(write, loop, axes.items[place]) < written_axis(write, loop, axes.items[place - 1]);
             place--) {
            Value *later = axes.items[place];
            axes.items[place] = axes.items[place - 1];
            axes.items[place - 1] = later;
        }
    return axes;
}

Values copy_as_kernel(Rewriter *r, const Node *loop, const ParallelLoop *parallel) {
    Builder *b = &r->b;
    const Node *innermost = parallel->innermost, *write = lone_write(parallel);
    Values sizes = {0}, state = copies_of(r, loop_initial(loop)), own = values_join(b->arena, state, NO_VALUES);
    Values counters = {0}, index = {0};
    for (const Node *axis = innermost; axis != loop->parent->owner; axis = axis->parent->owner)
        counters = values_join(b->arena, values_slice(axis->body->parameters, 0, 1), counters);
    Values axes = order_axes(b, loop, counters, write);
    EACH (counter, axes)
        PUSH(b->arena, sizes, ir_with(b, OP_MAX, copy_of(r, operand(counter->region->owner, 0)), 0));

    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    kernel->traits.was_loop = true;
    EACH (initial, write ? NO_VALUES : state)
        own.items[initial_at] =
            initial->rank ? ir_borrow(b, initial) : identity_of(b, &parallel->fields[initial_at], initial->type);
    EACH (counter, counters)
        PUSH(b->arena, index, kernel->body->parameters.items[values_find(axes, counter)]);
    copy_trip(r, loop, innermost, index, own, write);
    Values next = copies_of(r, innermost->body->yields);
    for (int leader = -1; leader < next.count; leader++)
        fold_fields(b, parallel->fields, leader, next, state);
    EACH (array, next) {
        Values shape = state.items[array_at]->shape;
        if (array->rank)
            state.items[array_at] =
                write ? array : ir_store(b, VALUES(array), shape, (Traits){.in_place = true}).items[0];
    }
    ir_end_kernel(b, kernel);
    return state;
}
