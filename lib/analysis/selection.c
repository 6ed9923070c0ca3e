#include "lib/analysis/selection.h"

#include <math.h>

// Any greater depth is no plain ranking, and sharing could make it slow to follow.
enum { MOST_DEPTH = 6 };

// An evaluation of the condition on two sample values of one field.
typedef struct Probe {
    const Region *combine;
    int field; // -1 until a comparison names it
    double left, right;
    bool is_ranking; // so far, it only compares that field of the two operands
} Probe;

static Scalar sample(Probe *probe, const Value *value) {
    int width = probe->combine->yields.count;
    probe->field = probe->field < 0 ? value->position % width : probe->field;
    probe->is_ranking &= !value->node && value->region == probe->combine && value->position % width == probe->field;
    return (Scalar){.f64 = value->position < width ? probe->left : probe->right};
}

static bool holds(Probe *probe, const Value *condition, int depth) {
    const Node *node = condition->node;
    if (!node || depth >= MOST_DEPTH)
        return probe->is_ranking = false;
    Op op = node->op;
    if (op_has(op, EQUATES | ORDERS)) {
        Scalar operands[] = {sample(probe, operand(node, 0)), sample(probe, operand(node, 1))};
        return scalar_evaluate(op, PLICA_F64, PLICA_BOOL, operands).u & 1;
    }
    if (op == OP_NOT)
        return !holds(probe, operand(node, 0), depth + 1);
    if (op != OP_AND && op != OP_OR)
        return probe->is_ranking = false;
    bool first = holds(probe, operand(node, 0), depth + 1), second = holds(probe, operand(node, 1), depth + 1);
    return op == OP_AND ? first && second : first || second;
}

static bool prefers_right(Probe *probe, double left, double right) {
    const Node *choice = probe->combine->yields.items[0]->node;
    probe->left = left;
    probe->right = right;
    return holds(probe, operand(choice, 0), 0) == (operand(choice, 2) == probe->combine->parameters.items[0]);
}

Ranking find_ranking(const Region *combine) {
    Probe probe = {combine, -1, .is_ranking = true};
    bool rises = prefers_right(&probe, 0, 1), falls = prefers_right(&probe, 1, 0);
    if (!probe.is_ranking || rises == falls)
        return (Ranking){OP_COUNT};
    Type type = combine->yields.items[probe.field]->type;
    bool nan_wins = prefers_right(&probe, 0, NAN) && !prefers_right(&probe, NAN, 0);
    if (!type_in(type, INTEGERS) && !(type_in(type, FLOATS) && nan_wins))
        return (Ranking){OP_COUNT};
    return (Ranking){rises ? OP_MAX : OP_MIN, probe.field};
}
