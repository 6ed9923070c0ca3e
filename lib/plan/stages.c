// Finds the runs of kernels that pass arrays on to one another, to be read only a few rows either side of the reader's
// own. Fusing those would repeat work, but a strip of rows can go through all of them while it is in the cache.
#include "lib/plan/plan.h"

#include "lib/analysis/reach.h"

typedef struct Search {
    Arena *arena;
    const Plan *plan;
    Pipeline pipeline;
    Values open; // the arrays that stages have stored, and that are still to be read
} Search;

static bool can_be_stage(const Kernel *kernel, const Kernel *first) {
    Sinks sinks = kernel->sinks;
    int rank = kernel_sizes(kernel->node).count;
    return rank && rank == kernel_sizes(first->node).count && !kernel->weight.loops && !kernel->nested &&
           !takes_rows(kernel) && !sinks.permutes && !sinks.stores_arrays && !kernel->weight.calls;
}

// Whether it can be run ahead of the stages.
static bool is_aside(const Search *s, const Node *node) {
    if (node->op == OP_READ || node->op == OP_DIM)
        return values_find(s->open, operand(node, 0)) < 0;
    return is_scalar_op(node->op) || node->op == OP_CHECK;
}

static int stage_of(const Search *s, const Value *array) {
    int stage = 0;
    while (s->pipeline.stages[stage] != kernel_of(s->plan, array->node->parent->owner))
        stage++;
    return stage;
}

// Notes what the kernel reads from the stages before it, unless that is out of reach.
static bool add_stage(Search *s, Kernel *kernel) {
    Pipeline *pipeline = &s->pipeline;
    const Node *step = step_of_kernel(s->plan, kernel);
    int *reaches = pipeline->reaches[pipeline->count];
    Values open = {0};
    for (int stage = 0; stage < pipeline->count; stage++)
        reaches[stage] = -1;
    Accesses accesses = list_accesses(s->arena, step);
    EACH (array, s->open) {
        int reach = array_reach(&accesses, array, 0, false), *most = &reaches[stage_of(s, array)];
        if (reach < 0)
            return false;
        *most = count_uses(step, array) && reach > *most ? reach : *most;
        if (values_find(s->plan->lifetimes[step->id].dying, array) < 0)
            PUSH(s->arena, open, array);
    }
    s->open = open;
    pipeline->stages[pipeline->count++] = kernel;
    return true;
}

// Whether the latest stage may have others after it; if so, its arrays are open.
static bool passes_on(Search *s, const Kernel *kernel) {
    EACH (node, step_of_kernel(s->plan, kernel)->body->nodes)
        EACH (result, is_sink(node) ? node->results : NO_VALUES)
            PUSH(s->arena, s->open, result);
    return !folds_whole(kernel) && !kernel->sinks.kept && s->pipeline.count < MOST_STAGES &&
           s->open.count <= MOST_PASSED_ARRAYS;
}

// The longest that starts at the first of `nodes`, or NULL.
static Pipeline *longest_pipeline(Arena *arena, const Plan *plan, Nodes nodes) {
    Search s = {arena, plan};
    Pipeline *longest = NULL;
    EACH (node, nodes) {
        Kernel *kernel = plan->steps[node->id].kernel;
        if (!kernel && is_aside(&s, node))
            continue;
        if (!kernel || !can_be_stage(kernel, kernel_of(plan, nodes.items[0])) || !add_stage(&s, kernel))
            break;
        s.pipeline.nodes = (Nodes){nodes.items, node_at + 1, 0};
        if (node_at && !s.open.count)
            longest = arena_copy(arena, &s.pipeline, sizeof s.pipeline);
        if (!passes_on(&s, kernel))
            break;
    }
    return longest;
}

void find_pipelines(Arena *arena, Plan *plan, const Region *region) {
    for (int at = 0; region && at < region->nodes.count; at++) {
        Node *node = region->nodes.items[at];
        if (node->op != OP_KERNEL) {
            find_pipelines(arena, plan, node->body);
            find_pipelines(arena, plan, node->otherwise);
            continue;
        }
        Pipeline *pipeline =
            longest_pipeline(arena, plan, (Nodes){region->nodes.items + at, region->nodes.count - at, 0});
        plan->steps[node->id].pipeline = pipeline;
        plan->has_scratch |= pipeline != NULL;
        for (int stage = 0; pipeline && stage < pipeline->count; stage++)
            pipeline->stages[stage]->joinable &= ~1U; // strips are cut along axis 0
        at += pipeline ? pipeline->nodes.count - 1 : 0;
    }
}

// ---- Loops of one stencil ----

static bool is_stepped(const Node *loop, const Node *kernel, int field) {
    const Value *next = loop->body->yields.items[field];
    return made_by(next, OP_STORE) && next->region == loop->body && values_find(loop->body->yields, next) == field &&
           values_equal(loop_state(loop).items[field]->shape, kernel_sizes(kernel));
}

int leader_of(const Node *loop, int field) {
    return values_find(loop_state(loop), loop->body->yields.items[field]);
}

// It shares its buffer with the step that reads it, which may thus read it only in step.
static bool lags(const Node *loop, const Accesses *accesses, int field) {
    const Node *kernel = accesses->kernel;
    const Value *state = loop_state(loop).items[field];
    int leader = leader_of(loop, field);
    return leader >= 0 && is_stepped(loop, kernel, leader) && values_equal(state->shape, kernel_sizes(kernel)) &&
           reads_in_step(accesses, state);
}

static bool only_steps_state(const Node *loop, const Accesses *accesses) {
    const Node *kernel = accesses->kernel;
    Sinks sinks = sinks_of(kernel);
    Weight weight = weigh_region(kernel->body);
    int stepped = 0, lagging = 0;
    for (int field = 0; field < loop->results.count; field++) {
        stepped += is_stepped(loop, kernel, field);
        lagging += lags(loop, accesses, field);
    }
    return sinks.count == stepped && stepped + lagging == loop->results.count && weight.arrays == sinks.count &&
           !weight.loops && !weight.kernels && !works_by_rows(sinks) && !sinks.stores_arrays;
}

// The last node of a FOR's body, if only sums on the counter and checks of them precede it; or NULL.
static const Node *lone_step(const Node *loop) {
    Nodes nodes = loop->body->nodes;
    EACH (node, nodes)
        if (loop->op == OP_FOR && !is_scalar_op(node->op) && node->op != OP_CHECK)
            return node_at == nodes.count - 1 ? node : NULL;
    return NULL;
}

int stencil_loop_reach(Arena *arena, const Node *loop, int axis) {
    const Node *kernel = lone_step(loop);
    if (!kernel || kernel->op != OP_KERNEL || axis >= kernel_sizes(kernel).count)
        return -1;
    Accesses accesses = list_accesses(arena, kernel);
    if (!only_steps_state(loop, &accesses))
        return -1;
    int most = 0;
    EACH (state, loop_state(loop)) {
        int reach = array_reach(&accesses, state, axis, true);
        if (reach < 0)
            return -1;
        most = (int)larger(most, reach);
    }
    return most;
}
