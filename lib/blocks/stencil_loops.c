// Finds the loops in which nothing passes between blocks but halos, and how far each of their trips reaches.
#include "lib/blocks/stencil_loops.h"

#include "lib/base/numbers.h"

typedef struct LoopCheck {
    const Survey *survey;
    StencilLoop *loop;
    const Node *kernel; // the one that is being gone through
    bool fits;
} LoopCheck;

static bool spans_blocks(const LoopCheck *c, Values sizes) {
    Values totals = c->loop->totals;
    return sizes.count >= totals.count && values_equal(values_slice(sizes, 0, totals.count), totals);
}

static void check_shapes(LoopCheck *c, Values values) {
    EACH (value, values)
        c->fits &= !is_cut(c->survey, value) || spans_blocks(c, value->shape);
}

// ---- Kernels ----

static void check_read(LoopCheck *c, const Node *read) {
    LoopedKernel *looped = &c->loop->kernels[c->kernel->id];
    looped->is_cut = true;
    for (int axis = 0; axis < c->loop->totals.count; axis++) {
        Reach reach = reach_along(c->kernel, read, axis);
        c->fits &= reach.axis == axis && (!reach.wraps || made_by(read_index(read).items[axis], OP_WRAP));
        looped->reaches[axis] = (int)larger(looped->reaches[axis], reach.rows);
        c->loop->wraps[axis] |= reach.wraps;
    }
}

static void check_inner_node(const Node *node, void *state) {
    LoopCheck *c = state;
    if (node->op == OP_READ && is_cut(c->survey, operand(node, 0)))
        check_read(c, node);
    else if (node->op == OP_PERMUTE && node->parent == c->kernel->body)
        c->fits &= !any_cut(c->survey, sink_values(node));
    else
        c->fits &= !any_cut(c->survey, node->operands);
    c->fits &= !any_cut(c->survey, node->body ? node->body->yields : NO_VALUES);
    c->fits &= !any_cut(c->survey, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

// The operator also meets the stale places of a rim, so it must be harmless.
static bool can_update_rims(const LoopCheck *c, const Node *permute) {
    bool fits = !permute->body || is_pure(weigh_region(permute->body));
    EACH (target, permute_targets(permute))
        fits &= is_cut(c->survey, target);
    for (int axis = 0; c->loop->kernels[c->kernel->id].is_cut && axis < c->loop->totals.count; axis++)
        fits &= own_axis(c->kernel, permute_index(permute).items[axis]) == axis;
    return fits;
}

static bool suits_rims(const LoopCheck *c, const Node *sink) {
    if (!any_cut(c->survey, sink->results))
        return !c->loop->kernels[c->kernel->id].is_cut && !c->survey->passages[sink->id];
    return sink->op == OP_PERMUTE ? can_update_rims(c, sink) : sink->op == OP_STORE && !store_inner_sizes(sink).count;
}

static void check_kernel(LoopCheck *c, const Node *kernel) {
    LoopedKernel *looped = &c->loop->kernels[kernel->id];
    c->kernel = kernel;
    walk_region(kernel->body, check_inner_node, c);
    EACH (node, kernel->body->nodes)
        looped->is_cut |= node->op == OP_STORE && any_cut(c->survey, node->results);
    EACH (node, kernel->body->nodes) {
        c->fits &= !is_collective(node) || suits_rims(c, node);
        check_shapes(c, node->results);
    }
    c->fits &= !any_cut(c->survey, kernel->operands);
    c->fits &= !looped->is_cut || (spans_blocks(c, kernel_sizes(kernel)) && !kernel->traits.segmented);
    for (int axis = 0; axis < c->loop->totals.count; axis++)
        looped->reaches[axis] = c->loop->reaches[axis] += looped->reaches[axis];
}

// ---- The loop ----

static void check_alike_parts(LoopCheck *c, Values results, Values others) {
    check_shapes(c, others);
    EACH (result, results)
        c->fits &= is_cut(c->survey, result) == is_cut(c->survey, others.items[result_at]);
}

static void check_steps(LoopCheck *c, const Region *region) {
    check_alike_parts(c, region->owner->results, region->yields);
    EACH (node, region->nodes) {
        if (node->op == OP_KERNEL) {
            check_kernel(c, node);
        } else if (node->op == OP_IF) {
            check_steps(c, node->body);
            check_steps(c, node->otherwise);
        } else {
            c->fits &= !node->body && !any_cut(c->survey, node->operands) && !any_cut(c->survey, node->results);
        }
    }
}

const StencilLoop *find_stencil_loop(FreeFinder *finder, const Survey *survey, const Node *node) {
    bool may_tile = is_enabled(survey->function->switches, SWITCH_TIME_TILES);
    if (!may_tile || node->op != OP_FOR || node->traits.prints || !any_cut(survey, node->results))
        return NULL;
    StencilLoop *loop = NEW(finder->arena, StencilLoop);
    *loop = (StencilLoop){node, NEW_ARRAY(finder->arena, LoopedKernel, survey->function->node_count)};
    EACH (state, loop_state(node))
        if (is_cut(survey, state))
            loop->totals = values_slice(state->shape, 0, survey->grid_axes ? survey->grid_axes : 1);
    LoopCheck c = {survey, loop, .fits = are_invariant(loop->totals, node->body)};
    check_shapes(&c, loop_state(node));
    EACH (initial, loop_initial(node))
        c.fits &= !is_cut(survey, node->results.items[initial_at]) || spans_blocks(&c, initial->shape);
    check_steps(&c, node->body);
    EACH (step, node->body->nodes) {
        Values used = free_values(finder, step);
        EACH (value, used)
            if (is_cut(survey, value) && !is_within(value, node->body) && values_find(loop->constants, value) < 0)
                PUSH(finder->arena, loop->constants, value);
    }
    check_shapes(&c, loop->constants);
    bool has_halos = false;
    for (int axis = 0; axis < loop->totals.count; axis++)
        has_halos |= loop->reaches[axis] > 0;
    EACH (next, node->body->yields)
        c.fits &= !is_cut(survey, next) || is_within(next, node->body);
    return c.fits && has_halos ? loop : NULL;
}
