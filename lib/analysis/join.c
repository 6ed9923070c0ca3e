#include "lib/analysis/join.h"

#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"

typedef struct Joining {
    const Node *kernel;
    unsigned joinable;
} Joining;

// The axis whose index `value` is, or whose index is the last in the position that `value` is; or -1.
static int last_axis(const Node *kernel, const Value *value) {
    if (!made_by(value, OP_LINEAR))
        return own_axis(kernel, value);
    int axis = own_axis(kernel, operand(value->node, 2));
    return axis >= 0 && operand(value->node, 1) == operand(kernel, axis) ? axis : -1;
}

// An index can be joined to the axis before only if it follows that axis wherever it is used. `before` is what precedes
// `value` in an index or a position, or NULL.
static void note_before(Joining *j, const Value *before, const Value *value) {
    int axis = own_axis(j->kernel, value);
    if (axis > 0 && (!before || last_axis(j->kernel, before) != axis - 1))
        j->joinable &= ~(1U << (axis - 1));
}

// An index can be joined to the next axis only if that follows it wherever it is used.
static void note_use(Joining *j, const Value *before, const Value *value, const Value *after) {
    int axis = last_axis(j->kernel, value);
    if (axis >= 0 && (!after || own_axis(j->kernel, after) != axis + 1))
        j->joinable &= ~(1U << axis);
    note_before(j, before, value);
}

static void note_plain_uses(Joining *j, Values values) {
    EACH (value, values)
        note_use(j, NULL, value, NULL);
}

// A launch checks the strides of arguments, but cannot see those of local arrays.
static void note_index(Joining *j, const Value *array, Values index) {
    EACH (coordinate, index) {
        bool plain = is_within(array, j->kernel->body) || coordinate->node;
        const Value *before = plain || !coordinate_at ? NULL : index.items[coordinate_at - 1];
        const Value *after = plain || coordinate_at == index.count - 1 ? NULL : index.items[coordinate_at + 1];
        note_use(j, before, coordinate, after);
    }
}

// A message takes a joined index apart again, if it shows the size to do that by.
static void note_element(Joining *j, Values words) {
    for (int at = 0; at < words.count; at += 2) {
        const Value *before = at ? words.items[at - 2] : NULL,
                    *after = at + 2 < words.count ? words.items[at + 2] : NULL;
        bool has_size = at && counter_limit(words.items[at]) == words.items[at - 1];
        note_use(j, has_size && !before->node ? before : NULL, words.items[at], words.items[at]->node ? NULL : after);
        if (at)
            note_use(j, NULL, words.items[at - 1], NULL);
    }
}

static void note_uses(const Node *node, void *state) {
    Joining *j = state;
    Values index = node->op == OP_READ ? read_index(node) : node->op == OP_PERMUTE ? permute_index(node) : NO_VALUES;
    if (node->op == OP_LINEAR && last_axis(j->kernel, node->results.items[0]) >= 0) {
        note_use(j, NULL, operand(node, 0), operand(node, 2));
        note_before(j, operand(node, 0), operand(node, 2));
        return;
    }
    if (node->op == OP_BORROW)
        j->joinable = 0;
    if (index.count)
        note_index(j, node->op == OP_READ ? operand(node, 0) : node->results.items[0], index);
    note_element(j, element_operands(node));
    note_plain_uses(j,
                    values_slice(node->operands, 0, node->operands.count - index.count - element_operands(node).count));
    note_plain_uses(j, node->body ? node->body->yields : NO_VALUES);
    note_plain_uses(j, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

unsigned joinable_axes(const Node *kernel) {
    int pairs = kernel_sizes(kernel).count - 1 - works_by_rows(sinks_of(kernel));
    Joining j = {kernel, pairs > 0 ? (1U << pairs) - 1 : 0};
    if (j.joinable)
        walk_region(kernel->body, note_uses, &j);
    return j.joinable;
}
