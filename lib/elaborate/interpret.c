#include "lib/elaborate/interpret.h"

#include "lib/syntax/lexer.h"

// ---- What can be run ----

static bool all_known(Values values, const Region *whole) {
    EACH (value, values)
        if (!is_constant(value) && (value->rank || !is_within(value, whole)))
            return false;
    return true;
}

static bool can_run(const Region *region, const Region *whole) {
    if (!region)
        return true;
    EACH (node, region->nodes) {
        bool is_control = node->op == OP_CHECK || node->op == OP_IF || node->op == OP_TEST || is_loop(node);
        if (!(is_scalar_op(node->op) || is_control) || !all_known(node->operands, whole) ||
            !can_run(node->body, whole) || !can_run(node->otherwise, whole))
            return false;
    }
    return all_known(region->yields, whole);
}

bool can_interpret(const Region *region) {
    return can_run(region, region);
}

// ---- Running ----

typedef enum Outcome { WENT_ON, LEFT_LOOP, GAVE_UP } Outcome;

static Outcome run_region(Interpreter *in, const Region *region);

static Scalar *slot(const Interpreter *in, const Value *value) {
    return &in->values[value->id - in->first_id];
}

static Scalar get(const Interpreter *in, const Value *value) {
    return is_constant(value) ? constant_of(value) : *slot(in, value);
}

static void copy(const Interpreter *in, Values to, Values from) {
    EACH (value, to)
        *slot(in, value) = get(in, from.items[value_at]);
}

static Wide integer_in(const Interpreter *in, const Value *value) {
    return type_in(value->type, SIGNED) ? (Wide)get(in, value).i : (Wide)get(in, value).u;
}

// For a node that has just run.
static bool has_wrapped(const Interpreter *in, const Node *node) {
    const Value *result = node->results.items[0];
    if (!type_in(result->type, INTEGERS) || !type_in(operand(node, 0)->type, INTEGERS))
        return false;
    Wide x = integer_in(in, operand(node, 0)), y = integer_in(in, values_last(node->operands));
    Wide given = integer_in(in, result), product;
    switch (node->op) {
    case OP_ADD: return x + y != given;
    case OP_SUB: return x - y != given;
    case OP_MUL: return __builtin_mul_overflow(x, y, &product) || product != given;
    case OP_CAST: return x != given;
    default: return false;
    }
}

static Outcome run_operation(Interpreter *in, const Node *node) {
    Scalar operands[3];
    EACH (value, node->operands)
        operands[value_at] = get(in, value);
    const Value *result = node->results.items[0];
    *slot(in, result) = scalar_evaluate(node->op, values_last(node->operands)->type, result->type, operands);
    in->wrapped |= has_wrapped(in, node);
    return WENT_ON;
}

static Outcome run_branch(Interpreter *in, const Node *branch) {
    const Region *taken = get(in, operand(branch, 0)).u ? branch->body : branch->otherwise;
    Outcome outcome = run_region(in, taken);
    copy(in, branch->results, taken->yields);
    return outcome;
}

// The results hold the state between trips, so that all of it moves at once.
static Outcome run_loop(Interpreter *in, const Node *loop) {
    copy(in, loop->results, loop_initial(loop));
    for (int64_t trip = 0; loop->op == OP_WHILE || trip < get(in, operand(loop, 0)).i; trip++) {
        if (loop->op == OP_FOR)
            slot(in, loop->body->parameters.items[0])->i = trip;
        copy(in, loop_state(loop), loop->results);
        Outcome outcome = run_region(in, loop->body);
        if (outcome == LEFT_LOOP)
            break;
        if (outcome == GAVE_UP || ++in->trips >= in->most_trips)
            return GAVE_UP;
        copy(in, loop->results, loop->body->yields);
    }
    return WENT_ON;
}

static Outcome run_node(Interpreter *in, const Node *node) {
    if (is_scalar_op(node->op))
        return run_operation(in, node);
    switch (node->op) {
    case OP_CHECK: return get(in, operand(node, 0)).u ? WENT_ON : GAVE_UP;
    case OP_TEST: return get(in, operand(node, 0)).u ? WENT_ON : LEFT_LOOP;
    case OP_IF: return run_branch(in, node);
    case OP_FOR:
    case OP_WHILE: return run_loop(in, node);
    default: UNEXPECTED(node->op);
    }
}

static Outcome run_region(Interpreter *in, const Region *region) {
    Outcome outcome = ++in->work > in->most_work ? GAVE_UP : WENT_ON;
    for (int i = 0; i < region->nodes.count && outcome == WENT_ON; i++)
        outcome = ++in->work > in->most_work ? GAVE_UP : run_node(in, region->nodes.items[i]);
    return outcome;
}

Interpreter new_interpreter(Arena *arena, const Function *function, const Region *region) {
    int first_id = region->parameters.items[0]->id;
    return (Interpreter){region, NEW_ARRAY(arena, Scalar, function->value_count - first_id), first_id};
}

bool run_interpreter(Interpreter *in, const Scalar *arguments, Scalar *results) {
    EACH (parameter, in->region->parameters)
        *slot(in, parameter) = arguments[parameter_at];
    in->trips = 0;
    if (run_region(in, in->region) == GAVE_UP)
        return false;
    EACH (value, in->region->yields)
        results[value_at] = get(in, value);
    return true;
}
