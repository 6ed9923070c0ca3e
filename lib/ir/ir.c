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

static const char *fault_hint(const Node *check, const Scalar *shown) {
    EACH (value, values_from(check->operands, 1))
        if (type_in(value->type, SIGNED) && scalar_convert(value->type, PLICA_I64, shown[value_at]).i < 0)
            return check->traits.fault->hint;
    return NULL;
}

plica_status report_fault(const Node *check, const Scalar *shown) {
    const Fault *fault = check->traits.fault;
    char words[2048];
    size_t used = 0;
    int next = 0;
    for (const char *format = fault->format; *format && used < sizeof words - sizeof(ScalarText); format++) {
        if (!strncmp(format, "{}", 2) && next < check->operands.count - 1) {
            used += (size_t)sprintf(words + used, "%s", scalar_text(operand(check, next + 1)->type, shown[next]).text);
            next++;
            format++;
        } else {
            words[used++] = *format;
        }
    }
    return error_at(fault->status, check->site, fault_hint(check, shown), "%.*s%s", (int)used, words,
                    fault->text ? fault->text : "");
}
