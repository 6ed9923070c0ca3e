#include "lib/plan/ranking.h"

#include "lib/base/numbers.h"

static uint64_t place_of(const Node *node, int position) {
    return op_has(node->op, COMMUTES) ? 0 : (uint64_t)position + 1;
}

static uint64_t makeup_of(const Usage *usage, const Value *value) {
    return mix(is_constant(value) ? constant_of(value).u : usage[value->id].makeup, value->type);
}

static uint64_t node_makeup(const Usage *usage, const Node *node) {
    uint64_t makeup = mix(node->op, 0);
    EACH (value, node->operands)
        makeup += mix(makeup_of(usage, value), place_of(node, value_at));
    return mix(makeup, 0);
}

static void note_makeup(const Node *node, void *state) {
    Usage *usage = state;
    uint64_t makeup = node_makeup(usage, node);
    EACH (result, node->results)
        usage[result->id] = (Usage){makeup + result_at};
    if (node->body)
        EACH (parameter, node->body->parameters)
            usage[parameter->id] = (Usage){mix(node->op, parameter_at + 1)};
}

static void note_uses(Usage *usage, const Node *node);

// Backwards, so that a value's uses are complete before they pass on to its operands.
static void note_region(Usage *usage, const Region *region, uint64_t user) {
    if (!region)
        return;
    EACH (value, region->yields)
        usage[value->id].uses += mix(user, value_at);
    EACH_REVERSED (node, region->nodes)
        note_uses(usage, node);
}

static void note_uses(Usage *usage, const Node *node) {
    uint64_t user = node_makeup(usage, node);
    EACH (result, node->results)
        user = mix(user, usage[result->id].uses);
    note_region(usage, node->body, user);
    note_region(usage, node->otherwise, ~user);
    EACH (value, node->operands)
        usage[value->id].uses += mix(user, place_of(node, value_at));
}

typedef struct Strays {
    Usage *usage;
    Values index;
} Strays;

static void note_strays(const Node *node, void *state) {
    const Strays *s = state;
    Values uses[] = {node->op == OP_READ && values_equal(read_index(node), s->index) ? NO_VALUES : node->operands,
                     node->body ? node->body->yields : NO_VALUES,
                     node->otherwise ? node->otherwise->yields : NO_VALUES};
    for (int at = 0; at < COUNT_OF(uses); at++)
        EACH (value, uses[at])
            s->usage[value->id].strays = true;
}

void rank_free_values(Usage *usage, const Node *kernel, Values free) {
    EACH (value, free)
        usage[value->id] = (Usage){0};
    walk_node(kernel, note_makeup, usage);
    note_uses(usage, kernel);
    walk_node(kernel, note_strays, &(Strays){usage, kernel->body->parameters});
}
