#include "lib/ir/ir.h"

#include <string.h>

Values values_join(Arena *arena, Values first, Values second) {
    int count = first.count + second.count;
    Values joined = {NEW_ARRAY(arena, Value *, count), 0, count};
    EACH (value, first)
        joined.items[joined.count++] = value;
    EACH (value, second)
        joined.items[joined.count++] = value;
    return joined;
}

bool values_equal(Values a, Values b) {
    return a.count == b.count && (!a.count || !memcmp(a.items, b.items, (size_t)a.count * sizeof(Value *)));
}

int values_find(Values values, const Value *value) {
    EACH (item, values)
        if (item == value)
            return item_at;
    return -1;
}

int values_find_origin(Values values, const Value *value) {
    EACH (item, values)
        if (item->origin == value->origin)
            return item_at;
    return -1;
}

Value *counter_limit(const Value *value) {
    const Node *owner = value->node ? NULL : value->region->owner;
    bool counts = owner && (owner->op == OP_KERNEL || (owner->op == OP_FOR && value->position == 0));
    return counts ? operand(owner, value->position) : value->limit;
}

bool region_encloses(const Region *outer, const Region *inner) {
    while (inner->depth > outer->depth)
        inner = inner->parent;
    return inner == outer;
}

bool is_within(const Value *value, const Region *region) {
    return value->region && region_encloses(region, value->region);
}
