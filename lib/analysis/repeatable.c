#include "lib/analysis/repeatable.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/uses.h"

static void note_regrouping(const Node *node, void *state) {
    bool combines = node->op == OP_FOLD || node->op == OP_SCAN || node->op == OP_PERMUTE;
    bool collides = node->op == OP_PERMUTE && !node->traits.distinct;
    bool order_shows = collides && !is_known_operator(node->body);
    if ((combines && rounds(node->body)) || order_shows)
        *(bool *)state = false;
}

bool is_repeatable(const Node *node) {
    bool repeatable = true;
    walk_node(node, note_regrouping, &repeatable);
    return repeatable;
}

// ---- What a value depends on ----

// The arrays that `array` may be, if a branch or a loop only passes it on. A loop that is still being built has no
// yields, and its state may yet become anything.
static Values passed_arrays(Arena *arena, const Value *array) {
    const Node *node = array->node ? array->node : array->region->owner;
    if (!node || (node->op != OP_IF && !is_loop(node)) || !node->body->yields.count)
        return NO_VALUES;
    int field = array->position - (!array->node && node->op == OP_FOR);
    Values others = node->op == OP_IF ? node->otherwise->yields : loop_initial(node);
    return values_join(arena, VALUES(node->body->yields.items[field]), VALUES(others.items[field]));
}

Value *sole_origin(Arena *arena, Value *value) {
    Value *origin = NULL;
    Values sizes = values_join(arena, VALUES(value), NO_VALUES);
    for (int at = 0; at < sizes.count; at++) {
        Value *size = sizes.items[at];
        Values arrays = made_by(size, OP_DIM) ? passed_arrays(arena, operand(size->node, 0)) : NO_VALUES;
        if (!arrays.count && origin && origin != size)
            return value;
        origin = arrays.count ? origin : size;
        EACH (array, arrays)
            if (values_find(sizes, array->shape.items[size->node->traits.axis]) < 0)
                PUSH(arena, sizes, array->shape.items[size->node->traits.axis]);
    }
    return origin;
}

bool are_repeatable(Arena *arena, const Function *function, Values values, const Node *kernel) {
    if (is_repeatable(kernel))
        return true;
    FreeFinder finder = free_finder(arena, function);
    bool *seen = NEW_ARRAY(arena, bool, function->node_count);
    for (Values pending = values_join(arena, values, NO_VALUES); pending.count;) {
        const Value *value = sole_origin(arena, pending.items[--pending.count]);
        if (!value->node || !is_within(value, kernel->body))
            continue;
        const Node *node = is_sink(value->node) ? value->node->parent->owner : value->node;
        if (seen[node->id])
            continue;
        seen[node->id] = true;
        if (!is_repeatable(node))
            return false;
        Values used = free_values(&finder, node);
        EACH (other, used)
            PUSH(arena, pending, other);
    }
    return true;
}
