#include "lib/analysis/early_exit.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/sinks.h"

// Whether the value is either the element's own position in its row, or no less than the row's length.
static bool is_position_or_beyond(const Value *value, const Node *kernel) {
    if (!made_by(value, OP_SELECT) && !(made_by(value, OP_IF) && value->node->results.count == 1))
        return false;
    const Node *choice = value->node;
    const Value *length = values_last(kernel_sizes(kernel));
    for (int side = 0; side < 2; side++) {
        const Value *chosen = choice->op == OP_SELECT ? operand(choice, 1 + side)
                                                      : (side ? choice->otherwise : choice->body)->yields.items[0];
        bool is_beyond = chosen == length || chosen->range.low >= length->range.high;
        if (chosen != values_last(kernel->body->parameters) && !is_beyond)
            return false;
    }
    return true;
}

EarlyExit find_early_exit(const Node *kernel) {
    const Node *fold = NULL;
    EACH (node, kernel->body->nodes)
        fold = node->op == OP_FOLD ? node : fold;
    Sinks sinks = sinks_of(kernel);
    if (!fold || sinks.count != 1 || sinks.scans || kernel->traits.segmented || !kernel_sizes(kernel).count)
        return EXIT_NEVER;
    Weight weight = weigh_region(kernel->body);
    if (weight.checks || weight.calls || kernel->traits.was_loop)
        return EXIT_NEVER;
    const Value *value = operand(fold, 0);
    Op op = field_operator(fold->body, 0);
    if (value->type == PLICA_BOOL)
        return op == OP_OR || op == OP_MAX ? EXIT_IF_TRUE : op == OP_AND || op == OP_MIN ? EXIT_IF_FALSE : EXIT_NEVER;
    bool has_rows = !fold->traits.whole || kernel_sizes(kernel).count == 1;
    bool finds_first = op == OP_MIN && value->type == PLICA_I64 && has_rows && is_position_or_beyond(value, kernel);
    return finds_first ? EXIT_IF_PASSED : EXIT_NEVER;
}
