#include "lib/analysis/selection.h"

#include <math.h>

// Any greater depth is no plain ranking, and sharing could make it slow to follow.
enum { MOST_DEPTH = 6 };

typedef struct Trial {
    const Region *combine;
    int field; // -1 until a comparison names it
    double left, right;
    bool is_ranking; // so far, it only compares that field of the two operands
} Trial;

static Scalar sample(Trial *trial, const Value *value) {
    int width = trial->combine->yields.count;
    trial->field = trial->field < 0 ? value->position % width : trial->field;
    trial->is_ranking &= !value->node && value->region == trial->combine && value->position % width == trial->field;
    return (Scalar){.f64 = value->position < width ? trial->left : trial->right};
}

static bool holds(Trial *trial, const Value *condition, int depth) {
    const Node *node = condition->node;
    Op op = node && depth < MOST_DEPTH ? node->op : OP_COUNT;
    if (op_has(op, EQUATES | ORDERS)) {
        Scalar operands[] = {sample(trial, operand(node, 0)), sample(trial, operand(node, 1))};
        return scalar_evaluate(op, PLICA_F64, PLICA_BOOL, operands).u & 1;
    }
    if (op == OP_NOT)
        return !holds(trial, operand(node, 0), depth + 1);
    if (op != OP_AND && op != OP_OR)
        return trial->is_ranking = false;
    bool first = holds(trial, operand(node, 0), depth + 1), second = holds(trial, operand(node, 1), depth + 1);
    return op == OP_AND ? first && second : first || second;
}

static bool prefers_right(Trial *trial, double left, double right) {
    const Node *choice = trial->combine->yields.items[0]->node;
    trial->left = left;
    trial->right = right;
    return holds(trial, operand(choice, 0), 0) == (operand(choice, 2) == trial->combine->parameters.items[0]);
}

Ranking find_ranking(const Region *combine) {
    Trial trial = {combine, -1, .is_ranking = true};
    bool rises = prefers_right(&trial, 0, 1), falls = prefers_right(&trial, 1, 0);
    if (!trial.is_ranking || rises == falls)
        return (Ranking){OP_COUNT};
    Type type = combine->yields.items[trial.field]->type;
    bool nan_wins = prefers_right(&trial, 0, NAN) && !prefers_right(&trial, NAN, 0);
    if (!type_in(type, INTEGERS) && !(type_in(type, FLOATS) && nan_wins))
        return (Ranking){OP_COUNT};
    return (Ranking){rises ? OP_MAX : OP_MIN, trial.field};
}
