// Dead code elimination, field by field: an unused member of a tuple costs nothing, in a fold or a loop either.
#include "lib/opt/passes.h"

#include "lib/analysis/index.h"
#include "lib/analysis/lifetime.h"

typedef struct Pruner {
    Arena *arena;
    bool *live_values, *live_nodes;
    Values pending; // live, but not yet followed; a list because chains are too long to recurse along
} Pruner;

static void need(Pruner *p, Value *value) {
    if (p->live_values[value->id])
        return;
    p->live_values[value->id] = true;
    PUSH(p->arena, p->pending, value);
}

static void need_all(Pruner *p, Values values) {
    EACH (value, values)
        need(p, value);
}

// How a node's operands line up with its results: `blocks` runs of one operand per result, after `first` others.
typedef struct Fields {
    int first, blocks;
} Fields;

static Fields fields_of(const Node *node) {
    switch (node->op) {
    case OP_FOR: return (Fields){1, 1};
    case OP_WHILE:
    case OP_STORE:
    case OP_COMPACT: return (Fields){0, 1};
    case OP_FOLD:
    case OP_SCAN: return (Fields){0, sink_seeds(node).count ? 2 : 1};
    case OP_PERMUTE: return (Fields){0, 2};
    default: break;
    }
    if (is_collective(node))
        UNEXPECTED(node->op);
    return (Fields){0, 0};
}

static bool has_effect(const Node *node);

static bool region_has_effect(const Region *region) {
    if (region)
        EACH (node, region->nodes)
            if (node->op != OP_TEST && has_effect(node))
                return true;
    return false;
}

// A kernel's CHECKs are no effect: an error in an element that no result needs may go unreported.
static bool has_effect(const Node *node) {
    if (node->traits.prints)
        return true;
    if (node->op == OP_IF || is_loop(node) || node->traits.was_loop)
        return region_has_effect(node->body) || region_has_effect(node->otherwise);
    return node->op == OP_CHECK || node->op == OP_EXTERN || node->op == OP_DECLARE || node->op == OP_TEST;
}

static void need_node(Pruner *p, const Node *node);

static void need_effects(Pruner *p, const Region *region) {
    if (region)
        EACH (node, region->nodes)
            if (has_effect(node))
                need_node(p, node);
}

static void need_node(Pruner *p, const Node *node) {
    if (p->live_nodes[node->id])
        return;
    p->live_nodes[node->id] = true;
    Fields fields = fields_of(node);
    need_all(p, values_slice(node->operands, 0, node->op == OP_TEST ? 1 : fields.first));
    if (node->op != OP_TEST)
        need_all(p, values_from(node->operands, fields.first + fields.blocks * node->results.count));
    if (node->op == OP_EXTERN || node->traits.carries)
        need_all(p, node->results);
    if (node->op == OP_BORROW) // its memory is the result's
        need_all(p, returning_store(node)->results);
    if (node->op == OP_KERNEL && node->traits.prints) // a kernel is run for its results
        EACH (sink, node->body->nodes)
            need_all(p, is_sink(sink) ? sink->results : NO_VALUES);
    if (is_sink(node))
        need_node(p, node->parent->owner);
    need_effects(p, node->body);
    need_effects(p, node->otherwise);
}

static void follow_result(Pruner *p, const Node *node, int field) {
    need_node(p, node);
    Fields fields = fields_of(node);
    for (int block = 0; block < fields.blocks; block++)
        need(p, operand(node, fields.first + block * node->results.count + field));
    if (node->body)
        need(p, node->body->yields.items[field]);
    if (node->otherwise)
        need(p, node->otherwise->yields.items[field]);
}

// A loop's state and an operator's operands live or die with the result of the same field.
static void follow_parameter(Pruner *p, const Value *parameter) {
    const Node *owner = parameter->region->owner;
    if (owner && !is_counter(parameter))
        need(p, owner->results.items[(parameter->position - (owner->op == OP_FOR)) % owner->results.count]);
}

// Drops from `blocks` runs of `*values`, starting at `first`, those in the places of the node's dead results.
static void drop_fields(const Pruner *p, const Node *node, Values *values, Fields fields) {
    int kept = 0, width = node->results.count;
    Values all = *values;
    EACH (value, all) {
        int place = value_at - fields.first;
        if (place < 0 || place >= fields.blocks * width || p->live_values[node->results.items[place % width]->id])
            values->items[kept++] = value;
    }
    values->count = kept;
}

static void renumber(Values values) {
    EACH (value, values)
        value->position = value_at;
}

static void prune_region(const Pruner *p, Region *region);

static void prune_inside(const Pruner *p, const Node *node, Region *region) {
    if (!region)
        return;
    drop_fields(p, node, &region->yields, (Fields){0, 1});
    drop_fields(p, node, &region->parameters, is_loop(node) ? fields_of(node) : (Fields){0, 2});
    renumber(region->parameters);
    EACH (inner, region->nodes)
        if (inner->op == OP_TEST)
            drop_fields(p, node, &inner->operands, (Fields){1, 1});
    prune_region(p, region);
}

static void prune_node(const Pruner *p, Node *node) {
    drop_fields(p, node, &node->operands, fields_of(node));
    prune_inside(p, node, node->body);
    prune_inside(p, node, node->otherwise);
    Values results = node->results;
    drop_fields(p, node, &results, (Fields){0, 1});
    node->results = results;
    renumber(results);
}

static void prune_region(const Pruner *p, Region *region) {
    int kept = 0;
    EACH (node, region->nodes)
        if (p->live_nodes[node->id]) {
            prune_node(p, node);
            region->nodes.items[kept++] = node;
        }
    region->nodes.count = kept;
}

Function *prune(Arena *arena, Function *function) {
    Pruner p = {arena, NEW_ARRAY(arena, bool, function->value_count), NEW_ARRAY(arena, bool, function->node_count)};
    need_all(&p, function->body->yields);
    need_effects(&p, function->body);
    while (p.pending.count) {
        const Value *value = p.pending.items[--p.pending.count];
        if (value->node)
            follow_result(&p, value->node, value->position);
        else
            follow_parameter(&p, value);
    }
    prune_region(&p, function->body);
    return function;
}
