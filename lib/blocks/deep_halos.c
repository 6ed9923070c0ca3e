// A loop of stencils trades deep halos once for several trips. Those trips have no step between them, so they can share
// a sweep of memory, as they do in one process:
//
//     wide = the block, with a rim of trips * reach;
//     for (each round) {
//         wide = renew_rim(wide);
//         for (each of its trips)
//             the kernels on `wide`, over the block and as much of the rim as later kernels will read;
//     }
//     block = wide without its rim;
//
// A rim ends where the array does, unless it wraps, so the ends of `wide` serve for a stencil's boundary.
#include "lib/blocks/splitter.h"

// A rim is at most this share of the largest block, since its elements are worked out twice. Copying the blocks takes
// about as long as two trips, which a few would not repay. No sweep takes more trips than the last figure.
enum { BLOCKS_TO_A_RIM = 6, FEWEST_TRIPS = 8, MOST_TRIPS_TO_A_ROUND = 32 };

struct Deepening {
    const StencilLoop *loop;
    int axes;
    BlockSpan spans[MAX_RANK];
    Values sizes, origin; // of a wide block, and where it begins in the whole array
    Value *trips_left;    // in the round, after this one
    const Node *kernel;   // the cut one that is being copied, or NULL
    Values index;         // of its copy
};

static Values with_first(Splitter *s, Values first, Values values) {
    return values_join(s->r.b.arena, first, values_from(values, first.count));
}

// ---- In a kernel ----

// The place in a wide block of a coordinate that lies near the kernel's own index.
static Value *place_near(Splitter *s, const Value *coordinate, int axis) {
    Builder *b = &s->r.b;
    const Deepening *d = s->deepening;
    const Value *counter = d->kernel->body->parameters.items[axis];
    Affine form = affine_of(coordinate, d->kernel->body);
    int own = find_summand(&form, counter);
    if (own >= 0)
        form = affine_without(form, own);
    Value *offset = copy_of_form(&s->r, &form);
    return ir_binary(b, OP_ADD, d->index.items[axis],
                     own >= 0 ? offset : ir_binary(b, OP_SUB, offset, copy_of(&s->r, counter)));
}

// A border stays outermost, where the planner of time tiles can see it.
static Value *place_read(Splitter *s, const Value *coordinate, int axis) {
    const Deepening *d = s->deepening;
    bool is_border = coordinate->node && is_border_op(coordinate->node->op);
    if (!is_border || made_by(coordinate, OP_WRAP) != d->spans[axis].wraps)
        return place_near(s, coordinate, axis);
    return ir_binary(&s->r.b, coordinate->node->op, place_near(s, left_of(coordinate), axis), d->sizes.items[axis]);
}

static void read_wide(Splitter *s, const Node *read) {
    Values index = copies_of(&s->r, read_index(read));
    for (int axis = 0; axis < s->deepening->axes; axis++)
        index.items[axis] = place_read(s, read_index(read).items[axis], axis);
    set_copies(&s->r, read->results, VALUES(ir_read(&s->r.b, copy_of(&s->r, operand(read, 0)), index)));
}

// Every rank goes through all the updates, and makes those that fall in its wide block.
static void scatter_into_wide(Splitter *s, const Node *permute) {
    Builder *b = &s->r.b;
    const Deepening *d = s->deepening;
    Values operands = copies_of(&s->r, permute->operands);
    Value **keep = &operands.items[2 * (int64_t)permute->results.count], **index = keep + 1;
    for (int axis = 0; axis < d->axes; axis++) {
        index[axis] = ir_binary(b, OP_SUB, index[axis], d->origin.items[axis]);
        if (d->spans[axis].wraps)
            index[axis] = ir_binary(b, OP_WRAP, index[axis], d->spans[axis].total);
        *keep = ir_binary(b, OP_AND, *keep, ir_binary(b, OP_INSIDE, index[axis], d->sizes.items[axis]));
    }
    copy_node_with(&s->r, permute, operands);
}

// Whether the block or a later kernel of the round needs this element. All that such an element reads is up to date.
static Value *is_needed(Splitter *s) {
    Builder *b = &s->r.b;
    const Deepening *d = s->deepening;
    Value *needed = ir_bool(b, true);
    for (int axis = 0; axis < d->axes; axis++) {
        int reach = d->loop->reaches[axis], later = reach - d->loop->kernels[d->kernel->id].reaches[axis];
        Value *margin = ir_with(b, OP_ADD, ir_with(b, OP_MUL, d->trips_left, reach), later);
        Value *place = ir_binary(b, OP_ADD, d->index.items[axis], ir_binary(b, OP_SUB, margin, d->spans[axis].before));
        Value *extent = ir_binary(b, OP_ADD, d->spans[axis].count, ir_with(b, OP_MUL, margin, 2));
        needed = reach ? ir_binary(b, OP_AND, needed, ir_binary(b, OP_INSIDE, place, extent)) : needed;
    }
    return needed;
}

// Copies all but the sinks. Those take zeros for an element that is not needed.
static void copy_elements_if(Splitter *s, Value *needed) {
    Builder *b = &s->r.b;
    Nodes nodes = s->deepening->kernel->body->nodes;
    Node *branch = ir_begin_if(b, needed);
    Values taken = {0}, zeros = {0};
    EACH (node, nodes) {
        if (!is_sink(node))
            rewrite_node(&s->r, node);
        EACH (value, is_sink(node) ? node->operands : NO_VALUES)
            if (copy_of(&s->r, value)->region == branch->body) {
                PUSH(b->arena, taken, value);
                PUSH(b->arena, zeros, zero_like(s, value));
            }
    }
    set_copies(&s->r, taken, ir_end_if(b, branch, copies_of(&s->r, taken), zeros));
}

// An update stands at its kernel's own place. If it chooses among the later places, a zero may be none of them.
static void update_wide(Splitter *s, const Node *permute, Value *needed) {
    const Deepening *d = s->deepening;
    Values operands = copies_of(&s->r, permute->operands);
    Value **keep = &operands.items[2 * (int64_t)permute->results.count], **index = keep + 1;
    bool is_in_range = true;
    EACH (size, copy_of(&s->r, permute_targets(permute).items[0])->shape) {
        index[size_at] = size_at < d->axes ? d->index.items[size_at] : index[size_at];
        is_in_range &= size_at < d->axes || is_in_bounds(index[size_at], size);
    }
    *keep = is_in_range ? *keep : ir_binary(&s->r.b, OP_AND, *keep, needed);
    copy_node_with(&s->r, permute, operands);
}

static void sweep_wide(Splitter *s, const Node *old) {
    Builder *b = &s->r.b;
    Deepening *d = s->deepening;
    Node *kernel = ir_begin_kernel(b, with_first(s, d->sizes, copies_of(&s->r, kernel_sizes(old))), NULL);
    d->kernel = old;
    d->index = kernel->body->parameters;
    Values index = values_join(b->arena, d->index, NO_VALUES);
    for (int axis = 0; axis < d->axes; axis++) {
        Value *place = ir_binary(b, OP_ADD, index.items[axis], d->origin.items[axis]);
        index.items[axis] = d->spans[axis].wraps ? ir_binary(b, OP_WRAP, place, d->spans[axis].total) : place;
    }
    set_copies(&s->r, old->body->parameters, index);
    Value *needed = is_needed(s);
    copy_elements_if(s, needed);
    EACH (node, old->body->nodes)
        if (node->op == OP_PERMUTE)
            update_wide(s, node, needed);
        else if (is_sink(node))
            copy_node(&s->r, node);
    ir_end_kernel(b, kernel);
    d->kernel = NULL;
}

static bool copy_for_wide(Rewriter *r, const Node *node) {
    Splitter *s = (Splitter *)r;
    if (node->op == OP_KERNEL && s->deepening->loop->kernels[node->id].is_cut)
        sweep_wide(s, node);
    else if (node->op == OP_READ && is_cut(s->survey, operand(node, 0)))
        read_wide(s, node);
    else if (node->op == OP_PERMUTE && is_cut(s->survey, node->results.items[0]))
        scatter_into_wide(s, node);
    else
        return false;
    return true;
}

// ---- Wide blocks ----

static Value *widen(Splitter *s, Value *block) {
    Builder *b = &s->r.b;
    const Deepening *d = s->deepening;
    Node *kernel = ir_begin_kernel(b, with_first(s, d->sizes, block->shape), NULL);
    Values index = values_join(b->arena, kernel->body->parameters, NO_VALUES);
    Value *is_own = ir_bool(b, true);
    for (int axis = 0; axis < d->axes; axis++) {
        index.items[axis] = ir_binary(b, OP_SUB, index.items[axis], d->spans[axis].before);
        is_own = ir_binary(b, OP_AND, is_own, ir_binary(b, OP_INSIDE, index.items[axis], d->spans[axis].count));
    }
    Node *branch = ir_begin_if(b, is_own);
    Value *element = ir_read(b, block, index);
    return end_storing(b, kernel, ir_end_if(b, branch, VALUES(element), VALUES(zero_like(s, element)))).items[0];
}

static Value *narrow(Splitter *s, Value *wide) {
    Builder *b = &s->r.b;
    const Deepening *d = s->deepening;
    Values sizes = wide->shape;
    for (int axis = 0; axis < d->axes; axis++)
        sizes = replaced(s, sizes, axis, d->spans[axis].count);
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    Values index = kernel->body->parameters;
    for (int axis = 0; axis < d->axes; axis++)
        index = replaced(s, index, axis, ir_binary(b, OP_ADD, index.items[axis], d->spans[axis].before));
    return end_storing(b, kernel, VALUES(ir_read(b, wide, index))).items[0];
}

// The faces along each axis take in the rims of the axes before, and so bring the corners.
static Value *renew_rims(Splitter *s, Value *wide) {
    const Deepening *d = s->deepening;
    for (int axis = 0; axis < d->axes; axis++)
        wide = d->loop->reaches[axis] ? renew_rim(s, wide, &d->spans[axis]) : wide;
    return wide;
}

static Values change_cut_state(Splitter *s, Value *change(Splitter *s, Value *array), Values state) {
    EACH (result, s->deepening->loop->node->results)
        if (is_cut(s->survey, result))
            state = replaced(s, state, result_at, change(s, state.items[result_at]));
    return state;
}

// ---- The loop ----

static Value *is_undivided(Splitter *s, const BlockSpan *span) {
    return ir_binary(&s->r.b, OP_EQ, span->most, span->total);
}

// The same on every rank. A rim that wraps must not come round to its own block, where a scatter would miss one copy.
static Value *trips_to_a_round(Splitter *s, const Deepening *d, Value *count) {
    Builder *b = &s->r.b;
    Value *trips = ir_with(b, OP_MIN, count, MOST_TRIPS_TO_A_ROUND);
    for (int axis = 0; axis < d->axes; axis++) {
        const BlockSpan *span = &d->spans[axis];
        if (!d->loop->reaches[axis])
            continue;
        Value *depth = ir_with(b, OP_DIV, span->most, BLOCKS_TO_A_RIM);
        if (span->wraps)
            depth = ir_binary(b, OP_MIN, depth, ir_with(b, OP_DIV, ir_binary(b, OP_SUB, span->total, span->most), 2));
        Value *most = ir_binary(b, OP_MIN, trips, ir_with(b, OP_DIV, depth, d->loop->reaches[axis]));
        trips = ir_select(b, is_undivided(s, span), trips, most);
    }
    return trips;
}

static void size_rims(Splitter *s, Deepening *d, Value *trips) {
    Builder *b = &s->r.b;
    Value *zero = ir_index(b, 0);
    for (BlockSpan *span = d->spans; span < d->spans + d->axes; span++) {
        span->depth =
            ir_select(b, is_undivided(s, span), zero, ir_with(b, OP_MUL, trips, d->loop->reaches[span->axis]));
        Value *depth = ir_select(b, ir_binary(b, OP_GT, span->count, zero), span->depth, zero);
        Value *rest = ir_binary(b, OP_SUB, ir_binary(b, OP_SUB, span->total, span->first), span->count);
        span->before = span->wraps ? depth : ir_binary(b, OP_MIN, depth, span->first);
        span->after = span->wraps ? depth : ir_binary(b, OP_MIN, depth, rest);
        PUSH(b->arena, d->sizes, ir_binary(b, OP_ADD, span->count, ir_binary(b, OP_ADD, span->before, span->after)));
        PUSH(b->arena, d->origin, ir_binary(b, OP_SUB, span->first, span->before));
    }
}

// Runs `count` trips, of which the first is that trip of the old loop.
static Values run_round(Splitter *s, Value *first, Value *count, Values state) {
    Builder *b = &s->r.b;
    const Node *old = s->deepening->loop->node;
    Rewriter outside = s->r;
    Node *loop = ir_begin_loop(b, count, change_cut_state(s, renew_rims, state), s->r.fixed_axes[old->id]);
    Value *trip = loop->body->parameters.items[0];
    s->deepening->trips_left = ir_binary(b, OP_SUB, ir_with(b, OP_SUB, count, 1), trip);
    s->r.hook = copy_for_wide;
    s->r.yield_hook = NULL;
    state = copy_region(&s->r, old->body, replaced(s, loop->body->parameters, 0, ir_binary(b, OP_ADD, first, trip)));
    s->r.hook = outside.hook;
    s->r.yield_hook = outside.yield_hook;
    return ir_end_loop(b, loop, state);
}

static Values run_rounds(Splitter *s, Value *count, Value *trips, Values initial) {
    Builder *b = &s->r.b;
    Node *loop = ir_begin_loop(b, ir_trip_count(b, ir_index(b, 0), count, trips), change_cut_state(s, widen, initial),
                               s->r.fixed_axes[s->deepening->loop->node->id]);
    Value *first = ir_binary(b, OP_MUL, loop->body->parameters.items[0], trips);
    Values next =
        run_round(s, first, ir_binary(b, OP_MIN, trips, ir_binary(b, OP_SUB, count, first)), loop_state(loop));
    return change_cut_state(s, narrow, ir_end_loop(b, loop, next));
}

DeepLoop begin_deep_loop(Splitter *s, const StencilLoop *loop, const BlockSpan *spans) {
    Builder *b = &s->r.b;
    Deepening *d = NEW(b->arena, Deepening);
    *d = (Deepening){loop, loop->totals.count};
    for (int axis = 0; axis < d->axes; axis++) {
        d->spans[axis] = spans[axis];
        d->spans[axis].wraps = loop->wraps[axis];
    }
    Value *count = copy_of(&s->r, operand(loop->node, 0)), *trips = trips_to_a_round(s, d, count);
    Value *pays = ir_binary(b, OP_AND, ir_with(b, OP_GT, trips, 1), ir_with(b, OP_GE, count, FEWEST_TRIPS));
    return (DeepLoop){d, ir_begin_if(b, pays), trips};
}

Values run_deep_loop(Splitter *s, DeepLoop deep, Values initial, Values constants) {
    const StencilLoop *loop = deep.deepening->loop;
    Values outside = copies_of(&s->r, loop->constants);
    s->deepening = deep.deepening;
    size_rims(s, s->deepening, deep.trips);
    EACH (block, constants)
        s->r.copies[loop->constants.items[block_at]->id] = renew_rims(s, widen(s, block));
    Values results = run_rounds(s, copy_of(&s->r, operand(loop->node, 0)), deep.trips, initial);
    set_copies(&s->r, loop->constants, outside);
    s->deepening = NULL;
    return results;
}
