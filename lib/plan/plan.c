#include "lib/plan/plan.h"

#include "lib/plan/ranking.h"

#include <stdlib.h>

typedef struct Planner {
    Arena *arena;
    Plan *plan;
    FreeFinder finder;
    Usage *usage; // by value
} Planner;

static void add_argument(Planner *p, Kernel *kernel, const Value *value, Role role, int rank) {
    bool in_step =
        role == ROLE_INPUT && values_equal(value->shape, kernel_sizes(kernel->node)) && !p->usage[value->id].strays;
    PUSH(p->arena, kernel->arguments, ((Argument){value, role, rank, kernel->words, in_step}));
    kernel->words += 1 + 2 * rank;
}

static int compare_ranks(const void *a, const void *b, void *state) {
    const Argument *one = *(Argument *const *)a, *other = *(Argument *const *)b;
    const Usage *usage = state;
    uint64_t x = usage[one->value->id].uses, y = usage[other->value->id].uses;
    return x != y ? (x > y) - (x < y) : (one > other) - (one < other);
}

// Lays the free values, which are the only arguments so far, out afresh in the order of their ranks.
static void rank_words(const Planner *p, Kernel *kernel) {
    int count = kernel->arguments.count, word = 0;
    Argument **ranked = NEW_ARRAY(p->arena, Argument *, count);
    for (int at = 0; at < count; at++)
        ranked[at] = &kernel->arguments.items[at];
    qsort_r(ranked, (size_t)count, sizeof *ranked, compare_ranks, p->usage);
    for (int at = 0; at < count; word += 1 + 2 * ranked[at++]->rank)
        ranked[at]->word = word;
}

static void add_arguments(Planner *p, Kernel *kernel) {
    Values free = free_values(&p->finder, kernel->node);
    rank_free_values(p->usage, kernel->node, free);
    EACH (value, free)
        add_argument(p, kernel, value, value->rank ? ROLE_INPUT : ROLE_SCALAR, value->rank);
    rank_words(p, kernel);
    Nodes nodes = kernel->node->body->nodes;
    EACH (node, nodes)
        if (is_sink(node))
            EACH (result, node->results)
                add_argument(p, kernel, result, ROLE_OUTPUT, result->rank);
    int rank = kernel->sinks.folds_whole ? 1 : kernel_sizes(kernel->node).count;
    EACH (node, nodes)
        if (carries_total(node))
            for (int field = 0; field < (node->op == OP_COMPACT ? 1 : node->results.count); field++)
                add_argument(p, kernel, node->results.items[field], ROLE_PARTIAL, rank);
}

typedef struct Survey {
    const Plan *plan;
    Kernel *kernel;
} Survey;

static void survey_node(const Node *node, void *state) {
    const Survey *survey = state;
    Kernel *kernel = survey->kernel;
    bool own = node->parent == kernel->node->body;
    if (node->op == OP_SORT || node->op == OP_ARGSORT || node->traits.segmented || (node->op == OP_COMPACT && !own) ||
        survey->plan->steps[node->id].rebinds)
        kernel->takes_lanes = false;
    if (node->op == OP_PERMUTE && own && !node->traits.distinct && !kernel->sinks.scans)
        kernel->permute = node;
    kernel->serial |= node->op == OP_PERMUTE && own && kernel->sinks.scans && needs_fixed_order(node);
    if (own && node->op == OP_SCAN && rounds(node->body)) {
        kernel->exact = false;
        kernel->one_pass &= is_known_operator(node->body);
    }
    kernel->unflattens |= node->op == OP_REMAINDER;
    // The walker would interpret this loop.
    if (is_loop(node) && enclosing_kernel(node->parent) == kernel->node && !weigh_node(node).sweeps)
        kernel->spreads = false;
}

// Elements that differ along an axis which is itself a coordinate of the index never meet. Along any one other axis,
// every loop nest takes them in order.
static bool permutes_in_row_major_order(const Kernel *kernel) {
    const Node *permute = kernel->permute;
    if (!permute || !needs_fixed_order(permute) || is_known_operator(permute->body))
        return false;
    int colliding_axes = 0;
    EACH (counter, kernel->node->body->parameters)
        colliding_axes += values_find(permute_index(permute), counter) < 0;
    return colliding_axes > 1;
}

static void note_sizes(const Node *node, void *state) {
    const Kernel *kernel = state;
    Values sizes = node->op == OP_KERNEL  ? kernel_sizes(node)
                   : node->op == OP_STORE ? store_inner_sizes(node)
                                          : values_slice(node->operands, 0, node->op == OP_FOR);
    for (int at = 0; sizes.count && at < kernel->arguments.count; at++)
        kernel->arguments.items[at].is_size |= values_find(sizes, kernel->arguments.items[at].value) >= 0;
}

static bool calls_out(const Node *node) {
    return op_has(node->op, LIBRARY) || node->op == OP_CALL || node->op == OP_EXTERN ||
           (node->op == OP_MOD && type_in(operand(node, 0)->type, FLOATS));
}

static void plan_kernel(const Node *node, void *state) {
    Planner *p = state;
    p->plan->calls_out |= calls_out(node);
    p->plan->steps[node->id].checks_before = p->plan->checks.count;
    if (node->op == OP_CHECK)
        PUSH(p->arena, p->plan->checks, node);
    for (int axis = 0; is_loop(node) && axis < 2; axis++)
        p->plan->steps[node->id].reaches[axis] = stencil_loop_reach(node, axis);
    if (node->op != OP_KERNEL)
        return;
    Kernel *kernel = p->plan->steps[node->id].kernel = NEW(p->arena, Kernel);
    *kernel = (Kernel){.node = node, .number = p->plan->kernels.count, .sinks = sinks_of(node)};
    kernel->exact = kernel->one_pass = true;
    kernel->weight = weigh_region(node->body);
    kernel->nested = kernel->weight.kernels;
    kernel->joinable = joinable_axes(node);
    kernel->takes_lanes = kernel_sizes(node).count > 0;
    kernel->spreads =
        kernel_sizes(node).count && kernel->weight.sweeps && !works_by_rows(kernel->sinks) && !kernel->sinks.permutes;
    add_arguments(p, kernel);
    walk_region(node->body, survey_node, &(Survey){p->plan, kernel});
    kernel->row_major = (node->traits.segmented && kernel->sinks.scans) || kernel->serial ||
                        (kernel->sinks.folds_whole && kernel->sinks.ordered) || permutes_in_row_major_order(kernel);
    walk_node(node, note_sizes, kernel);
    p->plan->has_scratch |= p->plan->slot_count || node->traits.segmented;
    PUSH(p->arena, p->plan->kernels, kernel);
}

static bool follows_shapes(const Plan *plan, const Node *node) {
    if (node->op == OP_DIM)
        return !operand(node, 0)->node;
    bool follows = is_scalar_op(node->op) || node->op == OP_CHECK;
    EACH (value, node->operands)
        follows &= is_constant(value) || (value->node && plan->steps[value->node->id].follows_shapes);
    return follows || node->op == OP_DECLARE;
}

// Follows a result back through the steps that may hand its memory on.
static void aim(Plan *plan, const Value *array, int result) {
    while (array && array->rank && plan->destinations[array->id] < 0) {
        plan->destinations[array->id] = result;
        const Node *node = array->node;
        int field = array->position;
        if (node && (node->op == OP_IF || is_loop(node)))
            aim(plan, node->body->yields.items[field], result);
        array = made_by(array, OP_PERMUTE) ? permute_targets(node).items[field]
                : made_by(array, OP_IF)    ? node->otherwise->yields.items[field]
                : node && is_loop(node)    ? loop_initial(node).items[field]
                                           : NULL;
    }
}

Plan *make_plan(Arena *arena, const Function *function) {
    Plan *plan = NEW(arena, Plan);
    plan->function = function;
    plan->lifetimes = find_lifetimes(arena, function);
    plan->steps = NEW_ARRAY(arena, Step, function->node_count);
    plan_scratch(arena, plan);
    Planner planner = {arena, plan, free_finder(arena, function), NEW_ARRAY(arena, Usage, function->value_count)};
    walk_region(function->body, plan_kernel, &planner);
    EACH (node, function->body->nodes)
        plan->steps[node->id].follows_shapes = follows_shapes(plan, node);
    find_pipelines(arena, plan, function->body);
    plan->destinations = NEW_ARRAY(arena, int, function->value_count);
    for (int id = 0; id < function->value_count; id++)
        plan->destinations[id] = -1;
    EACH (result, function->body->yields)
        aim(plan, result, result_at);
    return plan;
}
