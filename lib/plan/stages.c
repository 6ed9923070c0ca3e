// Finds the runs of kernels that pass arrays on to one another, to be read only a few rows either side of the reader's
// own. Fusing those would repeat work, but a strip of rows can go through all of them while it is in the cache.
#include "lib/plan/plan.h"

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
           !works_by_rows(sinks) && !sinks.permutes && !sinks.stores_arrays && !kernel->weight.calls;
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
    EACH (array, s->open) {
        int reach = array_reach(step, array, 0, false), *most = &reaches[stage_of(s, array)];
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
    return !kernel->sinks.folds_whole && !kernel->sinks.kept && s->pipeline.count < MOST_STAGES &&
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
