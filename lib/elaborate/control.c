// Branches and loops. The variables that one rebinds become its results, or its state.
#include "lib/elaborate/elaborator.h"

#include <limits.h>

// Two branches that together cost no more than this are both computed, and a select picks one.
enum { SELECT_COST = 6 };

static bool is_scalar_bool(const Object *object) {
    return object->kind == OBJECT_TYPED && type_of(object) == PLICA_BOOL && !is_array(object);
}

Value *condition_of(Elaborator *e, Object *condition) {
    if (is_scalar_bool(condition))
        return condition->value;
    const char *hint = is_array(condition)  ? "reduce it with all() or any(), or choose per element with where()"
                       : is_leaf(condition) ? "compare it, as in x != 0"
                                            : NULL;
    REJECT(e, hint, "a condition must be a bool, not %s", describe(e, condition));
}

// ---- Variables ----

// The present objects of the variables that `node` rebinds, as a tuple, which may be empty.
static Object *variables_of(Elaborator *e, const Syntax *node) {
    Objects variables = {0};
    EACH (slot, node->rebound)
        PUSH(e->arena, variables, e->frame->slots[slot]);
    return make_tuple(e, variables, false);
}

static void set_variables(Elaborator *e, const Syntax *node, const Object *variables) {
    EACH (slot, node->rebound)
        e->frame->slots[slot] = variables->fields.items[slot_at];
}

// ---- Branches ----

// The cost of a region that has only scalar operations, which are safe to run unasked; for any other, INT_MAX.
static int speculation_cost(const Region *region) {
    int cost = 0;
    EACH (node, region->nodes) {
        if (!is_scalar_op(node->op))
            return INT_MAX;
        cost += operators[node->op].cost;
    }
    return cost;
}

static bool suits_selects(const Node *branch, Values yields) {
    EACH (value, yields)
        if (value->rank)
            return false;
    return (int64_t)speculation_cost(branch->body) + speculation_cost(branch->otherwise) <= SELECT_COST;
}

static Values end_with_selects(Elaborator *e, Node *branch, Values yes, Values no) {
    Values chosen = {0};
    ir_dissolve_if(e->b, branch);
    EACH (value, yes)
        PUSH(e->arena, chosen, ir_select(e->b, operand(branch, 0), value, no.items[value_at]));
    return chosen;
}

// A value that both branches give comes from before them, and need not pass through.
static Values end_with_values(Elaborator *e, Node *branch, Values yes, Values no) {
    Values yes_yields = {0}, no_yields = {0}, chosen = {0};
    EACH (value, yes)
        if (value != no.items[value_at]) {
            PUSH(e->arena, yes_yields, value);
            PUSH(e->arena, no_yields, no.items[value_at]);
        }
    Value **next = suits_selects(branch, yes_yields) ? end_with_selects(e, branch, yes_yields, no_yields).items
                                                     : ir_end_if(e->b, branch, yes_yields, no_yields).items;
    EACH (value, yes)
        PUSH(e->arena, chosen, value == no.items[value_at] ? value : *next++);
    return chosen;
}

static Object *branch_form(Elaborator *e, Object *yes, Object *no) {
    Object *form = meet(e, yes, no);
    if (form && ranks_agree(e, yes, no))
        return form;
    if (is_function(yes) || is_function(no))
        REJECT(e, "put the `if` inside the function", "only a constant can choose between functions");
    if (yes->kind == OBJECT_NOTHING || no->kind == OBJECT_NOTHING)
        REJECT(e, "an `if` with a value needs an `else` with one", "only one branch has a value");
    REJECT(e, "both need one type and rank", "the branches give %s and %s", describe(e, yes), describe(e, no));
}

Object *end_branch(Elaborator *e, Node *branch, Object *yes, Object *no) {
    Object *form = branch_form(e, yes, no);
    ir_resume(e->b, branch->body);
    yes = conform(e, yes, form);
    ir_resume(e->b, branch->otherwise);
    no = conform(e, no, form);
    return rebuild(e, yes, end_with_values(e, branch, values_of(e, yes), values_of(e, no)));
}

// What one branch of `node` leaves: a pair of its value and its variables.
static Object *outcome_of(Elaborator *e, const Syntax *node, Object *value) {
    return make_tuple(e, OBJECTS(value, variables_of(e, node)), false);
}

static Object *join_outcomes(Elaborator *e, const Syntax *node, Node *branch, Object *yes, Object *no) {
    Object *yes_value = yes->fields.items[0], *no_value = no->fields.items[0];
    if (yes_value->kind == OBJECT_NOTHING && no_value->kind == OBJECT_NOTHING) {
        set_variables(e, node, end_branch(e, branch, yes->fields.items[1], no->fields.items[1]));
        return yes_value;
    }
    branch_form(e, yes_value, no_value); // so that a mismatch is reported without the variables
    Object *joined = end_branch(e, branch, yes, no);
    set_variables(e, node, joined->fields.items[1]);
    return joined->fields.items[0];
}

static Object *evaluate_arm(Elaborator *e, const Syntax *arm) {
    return arm ? evaluate(e, arm) : nothing(e);
}

Object *evaluate_if(Elaborator *e, const Syntax *node) {
    Object *condition = evaluate(e, child(node, 0));
    Value *holds = condition_of(e, condition);
    if (condition->constant)
        return evaluate_arm(e, child(node, is_integer(holds, true) ? 1 : 2));
    Object *before = variables_of(e, node);
    Node *branch = ir_begin_if(e->b, holds);
    Object *yes = outcome_of(e, node, evaluate_arm(e, child(node, 1)));
    set_variables(e, node, before);
    ir_else(e->b, branch);
    return join_outcomes(e, node, branch, yes, outcome_of(e, node, evaluate_arm(e, child(node, 2))));
}

// ---- && and || ----

static Object *evaluate_both_sides(Elaborator *e, Object *left, const Syntax *link) {
    return apply_operator(e, link->symbol, OBJECTS(left, evaluate(e, child(link, 0))));
}

// The right side is built under a guard, which stays only if that side reads, checks, loops or rebinds something.
// If it turns out not to be a scalar, the operator is element-wise and guards nothing.
Object *evaluate_logical(Elaborator *e, Object *left, const Syntax *link) {
    bool is_and = link->symbol->kind == TOKEN_AND_ALSO;
    if (!is_scalar_bool(left) || is_integer(left->value, is_and))
        return evaluate_both_sides(e, left, link);
    Object *skipped = outcome_of(e, link, typed(e, ir_bool(e->b, !is_and)));
    Node *branch = ir_begin_if(e->b, left->value);
    ir_else(e->b, branch);
    ir_resume(e->b, is_and ? branch->body : branch->otherwise);
    Object *right = evaluate(e, child(link, 0)), *taken = outcome_of(e, link, right);
    if (!link->rebound.count && speculation_cost(e->b->region) < INT_MAX) {
        ir_dissolve_if(e->b, branch);
        return apply_operator(e, link->symbol, OBJECTS(left, right));
    }
    if (is_scalar_bool(right))
        return join_outcomes(e, link, branch, is_and ? taken : skipped, is_and ? skipped : taken);
    ir_resume(e->b, branch->parent);
    set_variables(e, link, skipped->fields.items[1]);
    return evaluate_both_sides(e, left, link);
}

// ---- Loops ----

static void run_body(Elaborator *e, const Syntax *body) {
    Object *value = evaluate(e, body);
    if (value->kind == OBJECT_NOTHING)
        return;
    locate(e, last_child(body));
    REJECT(e, "keep it in a `var`", "a loop's body cannot have a value");
}

static Value *loop_bound(Elaborator *e, const Syntax *bound) {
    return bound ? index_of(e, evaluate(e, bound), "a loop's bound") : ir_index(e->b, 1);
}

void run_for(Elaborator *e, const Syntax *node) {
    Builder *b = e->b;
    Value *low = loop_bound(e, child(node, 1)), *high = loop_bound(e, child(node, 2));
    Value *step = loop_bound(e, child(node, 3));
    ir_check(b, ir_binary(b, OP_NE, step, ir_index(b, 0)), (Fault){PLICA_ERROR_SHAPE, "a loop cannot step by 0"},
             NO_VALUES);
    Object *before = variables_of(e, node);
    Node *loop = ir_begin_for(b, ir_trip_count(b, low, high, step), values_of(e, before));
    Value *counter = ir_binary(b, OP_ADD, low, ir_binary(b, OP_MUL, loop->body->parameters.items[0], step));
    bind_pattern(e, child(node, 0), typed(e, counter));
    set_variables(e, node, rebuild(e, before, loop_state(loop)));
    run_body(e, last_child(node));
    set_variables(e, node, rebuild(e, before, ir_end_loop(b, loop, values_of(e, variables_of(e, node)))));
}

static Value *run_test(Elaborator *e, const Syntax *test) {
    return condition_of(e, evaluate(e, child(test, 0)));
}

// A loop leaves with the state that a trip began with. So a test that rebinds variables runs before the loop and at the
// end of each trip, and its verdict is the last of the state.
static Values while_state(Elaborator *e, const Syntax *node) {
    const Syntax *test = child(node, 0);
    Value *verdict = test->rebound.count ? run_test(e, test) : NULL;
    return values_join(e->arena, values_of(e, variables_of(e, node)), verdict ? VALUES(verdict) : NO_VALUES);
}

void run_while(Elaborator *e, const Syntax *node) {
    const Syntax *test = child(node, 0);
    Object *before = variables_of(e, node);
    Node *loop = ir_begin_while(e->b, while_state(e, node));
    set_variables(e, node, rebuild(e, before, loop_state(loop)));
    ir_test(e->b, test->rebound.count ? values_last(loop_state(loop)) : run_test(e, test));
    run_body(e, child(node, 1));
    set_variables(e, node, rebuild(e, before, ir_end_loop(e->b, loop, while_state(e, node))));
}
