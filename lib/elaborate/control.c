// Branches. The variables that one rebinds become its results.
#include "lib/elaborate/jumps.h"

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

// A flag that only says which way the branch went is its condition.
static Value *select_value(Builder *b, Value *condition, Value *yes, Value *no) {
    if (yes->type == PLICA_BOOL && is_constant(yes) && is_constant(no))
        return is_integer(yes, true) ? condition : ir_unary(b, OP_NOT, condition);
    return ir_select(b, condition, yes, no);
}

static Values end_with_selects(Elaborator *e, Node *branch, Values yes, Values no) {
    Values chosen = {0};
    ir_dissolve_if(e->b, branch);
    EACH (value, yes)
        PUSH(e->arena, chosen, select_value(e->b, operand(branch, 0), value, no.items[value_at]));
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

Object *branch_form(Elaborator *e, Object *yes, Object *no) {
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

Object *evaluate_if(Elaborator *e, const Syntax *node) {
    Object *condition = evaluate(e, child(node, 0));
    Value *holds = condition_of(e, condition);
    if (condition->constant) {
        const Syntax *arm = child(node, is_integer(holds, true) ? 1 : 2);
        return arm ? evaluate(e, arm) : nothing(e);
    }
    Object *before = variables_of(e, node->rebound);
    Node *branch = ir_begin_if(e->b, holds);
    Outcome yes = run_scope(e, child(node, 1), node->rebound);
    set_variables(e, node->rebound, before);
    ir_else(e->b, branch);
    return proceed_from_branch(e, node->rebound, branch, yes, run_scope(e, child(node, 2), node->rebound));
}

// ---- && and || ----

Value *end_conjunction(Elaborator *e, Node *branch, Value *right) {
    ir_else(e->b, branch);
    if (speculation_cost(branch->body) == INT_MAX)
        return ir_end_if(e->b, branch, VALUES(right), VALUES(ir_bool(e->b, false))).items[0];
    ir_dissolve_if(e->b, branch);
    return ir_binary(e->b, OP_AND, operand(branch, 0), right);
}

static Object *evaluate_both_sides(Elaborator *e, Object *left, const Syntax *link) {
    return apply_operator(e, link->symbol, OBJECTS(left, evaluate(e, child(link, 0))));
}

// The right side is built under a guard, which stays only if that side reads, checks, loops or rebinds something.
// If it turns out not to be a scalar, the operator is element-wise and guards nothing.
Object *evaluate_logical(Elaborator *e, Object *left, const Syntax *link) {
    bool is_and = link->symbol->kind == TOKEN_AND_ALSO;
    if (!is_scalar_bool(left) || is_integer(left->value, is_and))
        return evaluate_both_sides(e, left, link);
    Outcome skipped = outcome_of(e, link->rebound, typed(e, ir_bool(e->b, !is_and)));
    Node *branch = ir_begin_if(e->b, left->value);
    ir_else(e->b, branch);
    ir_resume(e->b, is_and ? branch->body : branch->otherwise);
    Object *right = evaluate(e, child(link, 0));
    Outcome taken = outcome_of(e, link->rebound, right);
    if (!link->rebound.count && speculation_cost(e->b->region) < INT_MAX) {
        ir_dissolve_if(e->b, branch);
        return apply_operator(e, link->symbol, OBJECTS(left, right));
    }
    if (is_scalar_bool(right))
        return proceed_from_branch(e, link->rebound, branch, is_and ? taken : skipped, is_and ? skipped : taken);
    ir_resume(e->b, branch->parent);
    set_variables(e, link->rebound, skipped.variables);
    return evaluate_both_sides(e, left, link);
}
