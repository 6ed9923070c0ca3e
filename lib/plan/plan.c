#include "lib/plan/plan.h"

#include "lib/analysis/patches.h"
#include "lib/base/numbers.h"
#include "lib/ir/inout.h"
#include "lib/plan/close.h"

// A kernel inside this many others does not spread. Each level that does needs its own copy of the kernels inside it,
// so this keeps a plan's size in proportion to its function's.
enum { MOST_SPREAD_DEPTH = 8 };

typedef struct Planner {
    Arena *arena;
    Plan *plan;
    Closer *closer;
} Planner;

static int kernels_around(const Node *node) {
    const Node *outer = enclosing_kernel(node->parent);
    return outer ? 1 + kernels_around(outer) : 0;
}

static Kernel *add_root(Planner *p, const Node *node) {
    Plan *plan = p->plan;
    Kernel *root = describe_kernel(p->arena, close_kernel(p->closer, node), plan->kernels.count);
    root->spreads &= kernels_around(node) < MOST_SPREAD_DEPTH;
    plan->slot_count = (int)larger(plan->slot_count, root->slot_count);
    plan->has_scratch |= root->slot_count > 0;
    return root;
}

// The nearest kernel around `node` that has been closed, or NULL.
static const Kernel *root_around(const Plan *plan, const Node *node) {
    const Node *outer = enclosing_kernel(node->parent);
    if (!outer)
        return NULL;
    return kernel_of(plan, outer)->nests.count ? kernel_of(plan, outer) : root_around(plan, outer);
}

// A kernel is launched by itself if it is outermost, stands directly in one that may be spread, or is a step of a
// compiled loop.
static bool is_launched(const Plan *plan, const Node *node, const Kernel *root) {
    return !root || root->spreads || (is_compiled_nest(plan, root) && kernel_sizes(node).count);
}

static void add_kernel(Planner *p, const Node *node) {
    Plan *plan = p->plan;
    const Kernel *root = root_around(plan, node);
    Kernel *kernel =
        is_launched(plan, node, root) ? add_root(p, node) : root->nests.items[plan->kernels.count - root->number];
    plan->steps[node->id].kernel = kernel;
    plan->has_scratch |= node->traits.segmented;
    PUSH(p->arena, plan->kernels, kernel);
    PUSH(p->arena, plan->kernel_steps, node);
}

static bool calls_out(const Node *node) {
    return op_has(node->op, LIBRARY) || node->op == OP_CALL || node->op == OP_EXTERN || node->op == OP_PRINT ||
           (node->op == OP_MOD && type_in(operand(node, 0)->type, FLOATS));
}

static bool may_store_over(const Kernel *kernel, const Value *array) {
    EACH (argument, kernel->arguments)
        if (argument.value->origin == array->id)
            return argument.in_step || kernel->sinks.permutes;
    return false;
}

// A state keeps its memory if that is free again before the next state is stored, or if the next is stored over it.
static bool alternates(const Plan *plan, const Node *loop, int field) {
    const Value *state = loop_state(loop).items[field], *next = loop->body->yields.items[field];
    while (made_by(next, OP_PERMUTE))
        next = permute_targets(next->node).items[next->position];
    EACH (node, made_by(next, OP_STORE) ? loop->body->nodes : (Nodes){0}) {
        bool makes_next = node == next->node->parent->owner;
        if (node->op == OP_KERNEL && values_find(plan->lifetimes[node->id].dying, state) >= 0)
            return may_store_over(kernel_of(plan, node), state) != makes_next;
        if (makes_next)
            break;
    }
    return true;
}

static void note_alternation(const Node *node, void *state) {
    const Plan *plan = state;
    EACH (result, is_loop(node) && !enclosing_kernel(node->parent) ? node->results : NO_VALUES)
        plan->alternates[result->id] = result->rank && alternates(plan, node, result_at);
}

static Arithmetic arithmetic_of(const Node *node) {
    if (node->op != OP_CHECK && (!is_scalar_op(node->op) || op_has(node->op, LIBRARY)))
        return (Arithmetic){0};
    Values operands = node->op == OP_CHECK ? values_slice(node->operands, 0, 1) : node->operands;
    Arithmetic arithmetic = {true, node->op, values_last(operands)->type};
    EACH (value, operands) {
        arithmetic.is_plain &= !value->node || !is_sink(value->node);
        arithmetic.operands[value_at] = value->id;
    }
    EACH (result, node->results) {
        arithmetic.result_type = result->type;
        arithmetic.result = result->id;
    }
    return arithmetic;
}

static void plan_node(const Node *node, void *state) {
    Planner *p = state;
    p->plan->calls_out |= calls_out(node);
    p->plan->steps[node->id].arithmetic = arithmetic_of(node);
    if (node->op == OP_KERNEL)
        add_kernel(p, node);
}

static bool has_steady_operands(const Plan *plan, const Node *node) {
    bool steady = true;
    EACH (value, node->operands)
        if (!value->node)
            steady &= places_block(plan->function, value);
        else if (!is_constant(value))
            steady &= plan->steps[value->node->id].follows_shapes || plan->steps[value->node->id].reads_cut;
    return steady;
}

static bool follows_shapes(const Plan *plan, const Node *node) {
    if (node->op == OP_DIM)
        return !operand(node, 0)->node;
    bool is_scalar = is_scalar_op(node->op) || node->op == OP_CHECK;
    return node->op == OP_DECLARE || (is_scalar && has_steady_operands(plan, node));
}

// The memory of an `inout` array is free for its next value once the step at which it dies has run.
static void hold_inouts(Arena *arena, Plan *plan) {
    const Region *body = plan->function->body;
    EACH (parameter, body->parameters) {
        if (!parameter->rank || !is_inout(plan->function, parameter))
            continue;
        bool is_used = values_find(body->yields, parameter) >= 0;
        EACH (node, body->nodes)
            if (values_find(plan->lifetimes[node->id].dying, parameter) >= 0) {
                plan->steps[node->id].follows_shapes = false;
                is_used = true;
            }
        if (is_used)
            PUSH(arena, plan->held_inouts, parameter);
    }
}

// An input that the map which makes `array` could store over, and that is bound for no result yet; or NULL.
static const Value *replaced_input(const Plan *plan, const Value *array) {
    const Node *map = array->node->parent->owner;
    EACH (input, plan->lifetimes[map->id].dying) {
        bool is_alike = input->type == array->type && input->rank == array->rank;
        bool is_free = input->node && plan->destinations[input->id] < 0 && input->node->parent != map->body;
        if (is_alike && is_free && may_store_over(kernel_of(plan, map), input))
            return input;
    }
    return NULL;
}

// Follows a result back through the steps that may hand its memory on. An `inout` array starts in that memory, so it
// is followed through maps too.
static void aim(Plan *plan, const Value *array, int result) {
    bool passes_maps = result >= plan->function->signature.result_count;
    while (array && array->rank && plan->destinations[array->id] < 0) {
        plan->destinations[array->id] = result;
        const Node *node = array->node;
        int field = array->position;
        if (node && (node->op == OP_IF || is_loop(node)))
            aim(plan, node->body->yields.items[field], result);
        array = node && node->traits.in_place             ? in_place_source(node)
                : made_by(array, OP_PERMUTE)              ? permute_targets(node).items[field]
                : made_by(array, OP_IF)                   ? node->otherwise->yields.items[field]
                : node && is_loop(node)                   ? loop_initial(node).items[field]
                : passes_maps && made_by(array, OP_STORE) ? replaced_input(plan, array)
                                                          : NULL;
    }
}

Plan *make_plan(Arena *arena, const Function *function) {
    Plan *plan = NEW(arena, Plan);
    plan->function = function;
    plan->lifetimes = find_lifetimes(arena, function);
    plan->steps = NEW_ARRAY(arena, Step, function->node_count);
    walk_region(function->body, plan_node, &(Planner){arena, plan, new_closer(arena, function)});
    EACH (node, function->body->nodes) {
        plan->steps[node->id].follows_shapes = follows_shapes(plan, node);
        plan->steps[node->id].reads_cut = node->op == OP_READ && has_steady_operands(plan, node);
    }
    hold_inouts(arena, plan);
    plan->alternates = NEW_ARRAY(arena, bool, function->value_count);
    walk_region(function->body, note_alternation, plan);
    find_pipelines(arena, plan, function->body);
    plan->patches = find_patches(arena, function);
    plan->destinations = NEW_ARRAY(arena, int, function->value_count);
    for (int id = 0; id < function->value_count; id++)
        plan->destinations[id] = -1;
    for (int result = function->signature.result_count; result < function->body->yields.count; result++)
        aim(plan, function->body->yields.items[result], result);
    EACH (result, values_slice(function->body->yields, 0, function->signature.result_count))
        aim(plan, result, result_at);
    return plan;
}
