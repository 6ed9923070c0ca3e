#include "lib/analysis/cost.h"

#include "lib/analysis/uses.h"

// Whether the condition is that of a stencil's fill: an INSIDE, or several joined by AND.
static bool tests_inside(const Value *condition) {
    if (!made_by(condition, OP_AND))
        return made_by(condition, OP_INSIDE);
    return made_by(left_of(condition), OP_INSIDE) || made_by(right_of(condition), OP_INSIDE);
}

static void add_weight(const Node *node, void *state) {
    Weight *weight = state;
    weight->nodes++;
    weight->cost += operators[node->op].cost;
    weight->reads += node->op == OP_READ;
    weight->checks += node->op == OP_CHECK || node->op == OP_PRINT;
    weight->calls += node->op == OP_CALL;
    weight->claims += is_claim(node);
    weight->externs += node->op == OP_EXTERN;
    weight->borders += is_border_op(node->op) || (node->op == OP_IF && tests_inside(operand(node, 0)));
    weight->loops += is_loop(node);
    weight->kernels += node->op == OP_KERNEL;
    weight->filters += node->op == OP_COMPACT;
    weight->updates += node->op == OP_PERMUTE && node->traits.distinct;
    weight->sweeps += node->op == OP_KERNEL && kernel_sizes(node).count;
    weight->library += op_has(node->op, LIBRARY);
    EACH (result, node->results)
        weight->arrays += result->rank > 0;
}

Weight weigh_region(const Region *region) {
    Weight weight = {0};
    walk_region(region, add_weight, &weight);
    return weight;
}

Weight weigh_node(const Node *node) {
    Weight weight = {0};
    walk_node(node, add_weight, &weight);
    return weight;
}
