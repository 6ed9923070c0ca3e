#include "lib/analysis/steps.h"

typedef struct StepFinder {
    Arena *arena;
    const Region *scope;
    Steps *steps; // by value
} StepFinder;

static int32_t known_step(const StepFinder *f, const Value *value, int counter) {
    return step_along(f->steps[value->id], counter);
}

static int32_t form_step(const StepFinder *f, const Affine *form, int counter) {
    int64_t total = 0;
    for (const Summand *s = form->summands; s < form->summands + form->count; s++) {
        int64_t step = known_step(f, s->value, counter);
        bool scale_moves = s->scale && known_step(f, s->scale, counter);
        if (!step && !scale_moves)
            continue;
        if (s->scale || step == IRREGULAR || s->factor < -LARGEST_STEP || s->factor > LARGEST_STEP)
            return IRREGULAR;
        total += step * s->factor;
    }
    return total < -LARGEST_STEP || total > LARGEST_STEP ? IRREGULAR : (int32_t)total;
}

// Whether the lanes may take different ways through a branch or a loop, or get different values for this result of it.
static bool differs_by_lane(const StepFinder *f, const Value *result, int counter) {
    const Node *node = result->node;
    Values sources = is_loop(node) ? loop_initial(node) : node->otherwise->yields;
    bool differs = known_step(f, sources.items[result->position], counter) ||
                   known_step(f, node->body->yields.items[result->position], counter);
    EACH (test, node->body->nodes)
        differs |= test->op == OP_TEST && known_step(f, operand(test, 0), counter);
    return differs || (node->op != OP_WHILE && known_step(f, operand(node, 0), counter));
}

// For a result that is no sum of other values.
static int32_t opaque_step(const StepFinder *f, const Value *result, int counter) {
    const Node *node = result->node;
    if (node->op == OP_IF || is_loop(node))
        return result->rank || differs_by_lane(f, result, counter) ? IRREGULAR : 0;
    if (!is_scalar_op(node->op) && node->op != OP_READ)
        return IRREGULAR;
    bool moves = false, is_regular = true;
    EACH (part, node->operands) {
        moves |= known_step(f, part, counter) != 0;
        is_regular &= known_step(f, part, counter) != IRREGULAR;
    }
    if (!moves || (is_regular && node->op == OP_QUOTIENT))
        return 0;
    bool follows_operand = is_border_op(node->op) || node->op == OP_REMAINDER;
    return is_regular && follows_operand ? known_step(f, operand(node, 0), counter) : IRREGULAR;
}

// A loop's state is taken to move only if its initial value does. An operator's parameters always move.
static int32_t parameter_step(const StepFinder *f, const Value *parameter, int counter) {
    const Node *owner = parameter->region->owner;
    if (is_counter(parameter))
        return counter == counter_number(parameter, f->scope);
    if (!is_loop(owner))
        return IRREGULAR;
    const Value *initial = loop_initial(owner).items[values_find(loop_state(owner), parameter)];
    return known_step(f, initial, counter) ? IRREGULAR : 0;
}

static void add_steps(const StepFinder *f, const Value *value, int counters) {
    Affine form = affine_of(value, f->scope);
    bool is_opaque = find_summand(&form, value) >= 0;
    Steps steps = {NEW_ARRAY(f->arena, int32_t, counters), counters};
    for (int counter = 0; counter < counters; counter++) {
        if (!value->node)
            steps.items[counter] = parameter_step(f, value, counter);
        else
            steps.items[counter] = is_opaque ? opaque_step(f, value, counter) : form_step(f, &form, counter);
    }
    f->steps[value->id] = steps;
}

// `outer` is the number of counters around the region.
static void find_in_region(const StepFinder *f, const Region *region, int outer) {
    int counters = outer;
    EACH (parameter, region->parameters)
        counters += is_counter(parameter);
    EACH (parameter, region->parameters)
        add_steps(f, parameter, counters);
    EACH (node, region->nodes) {
        if (node->body)
            find_in_region(f, node->body, counters);
        if (node->otherwise)
            find_in_region(f, node->otherwise, counters);
        EACH (result, node->results)
            add_steps(f, result, is_sink(node) ? outer : counters);
    }
}

const Steps *find_steps(Arena *arena, const Function *function, const Node *kernel) {
    StepFinder f = {arena, kernel->body, NEW_ARRAY(arena, Steps, function->value_count)};
    find_in_region(&f, kernel->body, 0);
    return f.steps;
}
