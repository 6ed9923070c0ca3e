// Puts the body of each kernel into an order that follows from what it computes, and not from how it was spelled, so
// that kernels which differ only in the order of `let`s or of commuting operands become the same closed kernel.
//
// Scalar operations and reads of inputs are movable. All other nodes keep their order, and a movable node is placed
// when one of them first needs it. That alone could keep many values alive, as when every term of a long sum is made
// before the first is added. So, as in list scheduling, a node goes at once if it is the last to use some value.
//
// Hashes only break ties here. A collision can keep two kernels from sharing code, but cannot make them share it.
#include "lib/opt/passes.h"

#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"

#include <stdlib.h>

typedef struct ValueOrder {
    uint64_t hash; // of how it is computed and used
    int height;    // the longest chain of movable nodes that ends in it
    int uses_left; // by nodes that are not placed yet
    Nodes users;   // the movable nodes of its own region that use it
    bool is_target;
} ValueOrder;

typedef struct NodeOrder {
    const Node *barrier; // a node of its region that it may not be moved ahead of, or NULL
    Nodes checked_reads; // for a CHECK: the READs whose index it holds against their array's size
    bool is_movable, is_placed;
    bool is_checked; // it is among its barrier's `checked_reads`
} NodeOrder;

typedef struct Orderer {
    Arena *arena;
    const Region *body; // of the outermost kernel
    ValueOrder *values;
    NodeOrder *nodes;
    int fixed_count;  // the nodes so far that are not movable
    Nodes wanted;     // a stack, since chains are too long to recurse along
    Nodes candidates; // those that may have become the last to use a value
} Orderer;

static ValueOrder *order_of(const Orderer *o, const Value *value) {
    return &o->values[value->id];
}

// ---- Hashing ----

// Free values and constants may have been met in an earlier kernel.
static void forget_operands(const Node *node, void *orderer) {
    EACH (value, node->operands)
        *order_of(orderer, value) = (ValueOrder){is_constant(value) ? constant_of(value).u : value->type};
}

// An operation such as x * x uses its operand once.
static bool repeats_operand(const Node *node, int position) {
    return position && operand(node, position) == operand(node, position - 1);
}

static void note_uses(const Node *node, void *orderer) {
    EACH (value, node->operands) {
        ValueOrder *order = order_of(orderer, value);
        order->hash += mix(mix(node->op, UINT64_MAX), op_has(node->op, COMMUTES) ? 0 : (uint64_t)value_at + 1);
        order->uses_left += !repeats_operand(node, value_at);
        order->is_target |= node->op == OP_PERMUTE && value->rank;
    }
}

static bool is_movable(const Orderer *o, const Node *node) {
    if (node->op != OP_READ)
        return is_scalar_op(node->op);
    return !is_within(operand(node, 0), o->body) && !order_of(o, operand(node, 0))->is_target;
}

// All free values are alike in this, wherever they come from.
static int depth_of(const Orderer *o, const Value *value) {
    return (int)larger(value->region->depth, o->body->depth - 1);
}

// The builder puts constants and newer values on the right, and this order is close to that.
static bool goes_left(const Orderer *o, const Value *x, const Value *y) {
    if (is_constant(x) || is_constant(y))
        return !is_constant(x);
    if (depth_of(o, x) != depth_of(o, y))
        return depth_of(o, x) < depth_of(o, y);
    const ValueOrder *one = order_of(o, x), *other = order_of(o, y);
    return one->height != other->height ? one->height > other->height : one->hash < other->hash;
}

static void hash_movable(Orderer *o, Node *node) {
    Value **operands = node->operands.items;
    if (op_has(node->op, COMMUTES) && goes_left(o, operands[1], operands[0])) {
        Value *first = operands[0];
        operands[0] = operands[1];
        operands[1] = first;
    }
    ValueOrder *result = order_of(o, node->results.items[0]);
    result->hash = mix(result->hash, node->op);
    EACH (value, node->operands) {
        ValueOrder *order = order_of(o, value);
        result->hash = mix(result->hash, order->hash);
        result->height = (int)larger(result->height, order->height + 1);
        if (value->node && value->region == node->parent && !repeats_operand(node, value_at))
            PUSH(o->arena, order->users, node);
    }
}

static void hash_region(Orderer *o, const Region *region);

// A node that keeps its place is known by that place.
static void hash_fixed(Orderer *o, const Node *node) {
    uint64_t place = mix((uint64_t)++o->fixed_count, 0);
    EACH (result, node->results)
        order_of(o, result)->hash = mix(place, result_at);
    EACH (parameter, node->body ? node->body->parameters : NO_VALUES)
        order_of(o, parameter)->hash = mix(~place, parameter_at);
    hash_region(o, node->body);
    hash_region(o, node->otherwise);
}

static void note_checked_read(Orderer *o, Node *read) {
    NodeOrder *order = &o->nodes[read->id];
    if (!order->barrier || order->barrier->op != OP_CHECK)
        return;
    Values shown = order->barrier->operands, shape = operand(read, 0)->shape;
    shown.count -= element_operands(order->barrier).count;
    EACH (coordinate, read_index(read))
        order->is_checked |= values_find(shown, coordinate) >= 0 && values_find(shown, shape.items[coordinate_at]) >= 0;
    if (order->is_checked)
        PUSH(o->arena, o->nodes[order->barrier->id].checked_reads, read);
}

// A READ may rely on any check before it. Other operations are safe anywhere, but wasted before a loop's test.
static void hash_region(Orderer *o, const Region *region) {
    const Node *last_fixed = NULL, *test = NULL;
    EACH (node, region ? region->nodes : (Nodes){0}) {
        o->nodes[node->id] = (NodeOrder){node->op == OP_READ ? last_fixed : test, .is_movable = is_movable(o, node)};
        if (o->nodes[node->id].is_movable) {
            hash_movable(o, node);
            if (node->op == OP_READ)
                note_checked_read(o, node);
            continue;
        }
        hash_fixed(o, node);
        last_fixed = node;
        test = node->op == OP_TEST ? node : test;
    }
}

// ---- Placing ----

// A sink's results are there once its whole kernel is.
static bool is_ready(const Orderer *o, const Value *value) {
    if (!value->node || !value->region || value->region->depth < o->body->depth)
        return true;
    return o->nodes[(is_sink(value->node) ? value->node->parent->owner : value->node)->id].is_placed;
}

static int compare_hashes(const void *a, const void *b, void *orderer) {
    const Node *one = *(Node *const *)a, *other = *(Node *const *)b;
    uint64_t x = order_of(orderer, one->results.items[0])->hash, y = order_of(orderer, other->results.items[0])->hash;
    return x != y ? (x > y) - (x < y) : one->id - other->id;
}

static void offer(Orderer *o, Nodes nodes) {
    if (nodes.count > 1)
        qsort_r(nodes.items, (size_t)nodes.count, sizeof(Node *), compare_hashes, o);
    EACH (node, nodes)
        PUSH(o->arena, o->candidates, node);
}

static void append(Orderer *o, Node *node) {
    node->parent->nodes.items[node->parent->nodes.count++] = node;
    o->nodes[node->id].is_placed = true;
    EACH (value, node->operands)
        if (!repeats_operand(node, value_at) && --order_of(o, value)->uses_left == 1)
            offer(o, order_of(o, value)->users);
    EACH (result, is_sink(node) ? NO_VALUES : node->results)
        offer(o, order_of(o, result)->users);
    EACH (sink, node->op == OP_KERNEL ? node->body->nodes : (Nodes){0})
        EACH (result, is_sink(sink) ? sink->results : NO_VALUES)
            offer(o, order_of(o, result)->users);
    offer(o, o->nodes[node->id].checked_reads);
}

// Whether an operand had best be used at once. Its last use frees a register. A value that was made before anything
// needed it is taken up by its few users too, which starts any sums that later values will be added to.
static bool is_pressing(const Orderer *o, const Value *value) {
    enum { FEW_USERS = 4 };
    const ValueOrder *order = order_of(o, value);
    NodeOrder maker = o->nodes[value->node->id];
    bool came_unasked = !maker.is_movable || maker.is_checked;
    return order->uses_left == 1 || (came_unasked && order->users.count <= FEW_USERS);
}

// Whether the node can be placed now, and has a reason to go before it is needed.
static bool is_due(const Orderer *o, const Node *node) {
    NodeOrder order = o->nodes[node->id];
    bool can_go = !order.is_placed && (!order.barrier || o->nodes[order.barrier->id].is_placed);
    bool has_reason = order.is_checked;
    EACH (value, node->operands) {
        can_go &= is_ready(o, value);
        has_reason |= value->node && value->region == node->parent && is_pressing(o, value);
    }
    return can_go && has_reason;
}

static void place(Orderer *o, Node *node) {
    append(o, node);
    while (o->candidates.count) {
        Node *candidate = o->candidates.items[--o->candidates.count];
        if (is_due(o, candidate))
            append(o, candidate);
    }
}

// As in Sethi and Ullman's order, the operand that takes longest goes first.
static Node *next_maker(const Orderer *o, const Node *node) {
    const Value *tallest = NULL;
    EACH (value, node->operands)
        if (!is_ready(o, value) && (!tallest || order_of(o, value)->height > order_of(o, tallest)->height))
            tallest = value;
    return tallest ? tallest->node : NULL;
}

// Places the movable nodes that these values need, each in its own region.
static void make_ready(Orderer *o, Values values) {
    EACH (value, values) {
        if (!is_ready(o, value))
            PUSH(o->arena, o->wanted, value->node);
        while (o->wanted.count) {
            Node *node = o->wanted.items[o->wanted.count - 1], *maker = next_maker(o, node);
            if (maker)
                PUSH(o->arena, o->wanted, maker);
            else if (o->nodes[node->id].is_placed)
                o->wanted.count--;
            else
                place(o, node);
        }
    }
}

static void order_region(Orderer *o, Region *region) {
    if (!region)
        return;
    Nodes fixed = {0};
    EACH (node, region->nodes)
        if (!o->nodes[node->id].is_movable)
            PUSH(o->arena, fixed, node);
    region->nodes.count = 0;
    EACH (node, fixed) {
        make_ready(o, node->operands);
        order_region(o, node->body);
        order_region(o, node->otherwise);
        place(o, node);
    }
    make_ready(o, region->yields);
}

static void order_outermost(Orderer *o, const Region *region) {
    EACH (node, region ? region->nodes : (Nodes){0}) {
        if (node->op != OP_KERNEL) {
            order_outermost(o, node->body);
            order_outermost(o, node->otherwise);
            continue;
        }
        o->body = node->body;
        o->fixed_count = 0;
        walk_node(node, forget_operands, o);
        walk_node(node, note_uses, o);
        hash_fixed(o, node);
        order_region(o, node->body);
    }
}

Function *order_kernels(Arena *arena, Function *function) {
    Orderer o = {.arena = arena};
    o.values = NEW_ARRAY(arena, ValueOrder, function->value_count);
    o.nodes = NEW_ARRAY(arena, NodeOrder, function->node_count);
    order_outermost(&o, function->body);
    return function;
}
