#include "lib/analysis/combiners.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"

Op field_operator(const Region *combine, int field) {
    const Node *node = combine->yields.items[field]->node;
    if (!node || !op_has(node->op, ASSOCIATES))
        return OP_COUNT;
    Value *left = combine->parameters.items[field], *right = combine->parameters.items[combine->yields.count + field];
    return values_find(node->operands, left) >= 0 && values_find(node->operands, right) >= 0 ? node->op : OP_COUNT;
}

static bool treats_fields_apart(const Region *combine) {
    if (!combine || combine->nodes.count != combine->yields.count)
        return false;
    for (int field = 0; field < combine->yields.count; field++)
        if (field_operator(combine, field) == OP_COUNT)
            return false;
    return true;
}

bool is_known_operator(const Region *combine) {
    if (!treats_fields_apart(combine))
        return false;
    EACH (field, combine->yields)
        if (field_operator(combine, field_at) == OP_MUL && type_in(field->type, FLOATS))
            return false;
    return true;
}

bool sums_floats(const Region *combine, int field) {
    return combine && field_operator(combine, field) == OP_ADD && type_in(combine->yields.items[field]->type, FLOATS);
}

bool has_float_sum(const Region *combine) {
    for (int field = 0; combine && field < combine->yields.count; field++)
        if (sums_floats(combine, field))
            return true;
    return false;
}

bool needs_compensation(const Region *combine) {
    return treats_fields_apart(combine) && has_float_sum(combine);
}

bool only_selects(const Region *combine) {
    const Value *first = combine->yields.items[0];
    if (!made_by(first, OP_SELECT) || !is_pure(weigh_region(combine)))
        return false;
    bool left_first = operand(first->node, 1) == combine->parameters.items[0];
    EACH (field, combine->yields) {
        Value *left = combine->parameters.items[field_at],
              *right = combine->parameters.items[combine->yields.count + field_at];
        Values wanted = VALUES(operand(first->node, 0), left_first ? left : right, left_first ? right : left);
        if (!made_by(field, OP_SELECT) || !values_equal(field->node->operands, wanted))
            return false;
    }
    return true;
}

static void note_rounding(const Node *node, void *state) {
    bool picks = node->op == OP_MIN || node->op == OP_MAX || node->op == OP_SELECT;
    bool computes = (is_scalar_op(node->op) || node->op == OP_CALL) && !picks;
    if (computes && node->op != OP_ABS && type_in(node->results.items[0]->type, REALS))
        *(bool *)state = true;
}

bool rounds(const Region *combine) {
    bool found = false;
    walk_region(combine, note_rounding, &found);
    return found;
}

bool counts_truths(const Node *fold, int field) {
    const Value *value = operand(fold, field);
    return fold->op == OP_FOLD && is_known_operator(fold->body) && field_operator(fold->body, field) == OP_ADD &&
           value->type == PLICA_I64 && value->region == fold->parent && made_by(value, OP_CAST) &&
           operand(value->node, 0)->type == PLICA_BOOL;
}
