// Closure conversion: copies a kernel into a function of its own, whose parameters are its free values.
//
// The emitter sees only that copy, so whatever it can know of a kernel is in the bytes that the key is made from. The
// copy's values and nodes are numbered as they are met, and order_kernels() has made that order canonical.
#include "lib/plan/close.h"

// What has become of one value of the plan.
typedef struct Counterpart {
    const Function *function; // in which the rest holds; it is out of date for any other
    Value *value;
    Value *relative; // the parameter that stands for this value plus `offset`, if there is one
    uint64_t offset;
} Counterpart;

struct Closer {
    Arena *arena;
    const Function *source;
    Counterpart *copies; // by value of the source

    // For the kernel in hand.
    const Node *kernel;
    Function *function;
    Values originals; // the originals of the copy's values, but for its constants
};

Closer *new_closer(Arena *arena, const Function *function) {
    Closer *closer = NEW(arena, Closer);
    *closer = (Closer){arena, function, NEW_ARRAY(arena, Counterpart, function->value_count)};
    return closer;
}

static Counterpart *entry_for(const Closer *c, const Value *original) {
    Counterpart *copy = &c->copies[original->id];
    if (copy->function != c->function)
        *copy = (Counterpart){c->function};
    return copy;
}

// ---- Values ----

static Value *add_value(Closer *c, Value *original, Region *region) {
    Value *value = entry_for(c, original)->value = NEW(c->arena, Value);
    *value = (Value){.id = c->function->value_count++, .origin = original->id, .region = region};
    value->type = original->type;
    value->rank = original->rank;
    value->range = original->range;
    value->name = original->name;
    PUSH(c->arena, c->originals, original);
    return value;
}

static Node *add_node(const Closer *c, Op op, Region *parent) {
    Node *node = NEW(c->arena, Node);
    *node = (Node){.id = c->function->node_count++, .op = op, .parent = parent};
    return node;
}

static Value *give_result(const Closer *c, Node *node, Value *value) {
    value->node = node;
    value->position = node->results.count;
    PUSH(c->arena, node->results, value);
    return value;
}

static Value *give_parameter(const Closer *c, Region *region, Value *value) {
    value->position = region->parameters.count;
    PUSH(c->arena, region->parameters, value);
    return value;
}

static Value *add_constant(const Closer *c, Type type, Scalar constant, int origin) {
    Node *node = add_node(c, OP_CONSTANT, NULL);
    node->traits.constant = constant;
    Value *value = NEW(c->arena, Value);
    *value = (Value){.id = c->function->value_count++, .origin = origin, .type = type};
    value->range = type == PLICA_I64 ? (Range){constant.i, constant.i} : (Range){INT64_MIN, INT64_MAX};
    return give_result(c, node, value);
}

// Free values that differ by a constant, as the bounds of a stencil's interior do, keep that relation. The first of
// them becomes a parameter, and each of the others a sum, which is still passed as an argument.
static Value *copy_free_value(Closer *c, Value *original) {
    Region *body = c->function->body;
    Value *value = add_value(c, original, body);
    bool is_shifted = original->type == PLICA_I64 && adds_constant(original);
    uint64_t offset = is_shifted ? constant_of(right_of(original)).u : 0;
    Counterpart *base = entry_for(c, is_shifted ? left_of(original) : original);
    if (!base->relative) {
        base->relative = value;
        base->offset = offset;
        return give_parameter(c, body, value);
    }
    Node *sum = add_node(c, OP_ADD, body);
    Value *difference = add_constant(c, PLICA_I64, (Scalar){.u = offset - base->offset}, NO_ORIGIN);
    sum->operands = values_join(c->arena, VALUES(base->relative, difference), NO_VALUES);
    PUSH(c->arena, body->nodes, sum);
    return give_result(c, sum, value);
}

// A value that the kernel makes has been copied before its first use, so any other is a constant or is free.
static Value *copy_value(Closer *c, Value *original) {
    Counterpart *copy = entry_for(c, original);
    if (!copy->value && is_constant(original))
        copy->value = add_constant(c, original->type, constant_of(original), original->id);
    return copy->value ? copy->value : copy_free_value(c, original);
}

static Values copy_values(Closer *c, Values originals) {
    Values values = values_join(c->arena, originals, NO_VALUES);
    EACH (original, originals)
        values.items[original_at] = copy_value(c, original);
    return values;
}

// ---- Nodes ----

static Region *copy_region(Closer *c, const Region *original, Node *owner);

static Node *copy_node(Closer *c, const Node *original, Region *parent) {
    Node *node = add_node(c, original->op, parent);
    node->site = original->site;
    node->traits = original->traits;
    node->operands = copy_values(c, original->operands);
    node->body = copy_region(c, original->body, node);
    node->otherwise = copy_region(c, original->otherwise, node);
    EACH (result, original->results)
        give_result(c, node, add_value(c, result, is_sink(node) ? parent->parent : parent));
    return node;
}

static Region *copy_region(Closer *c, const Region *original, Node *owner) {
    if (!original)
        return NULL;
    Region *region = NEW(c->arena, Region), *parent = is_collective(owner) ? owner->parent->parent : owner->parent;
    *region = (Region){.owner = owner, .parent = parent, .depth = parent->depth + 1};
    EACH (parameter, original->parameters)
        give_parameter(c, region, add_value(c, parameter, region));
    EACH (node, original->nodes)
        PUSH(c->arena, region->nodes, copy_node(c, node, region));
    region->yields = copy_values(c, original->yields);
    return region;
}

// ---- What is known of the values ----

// Pruning may have dropped the node that made a local array's size. The size then stands for itself, as a DIM that is
// in no region's list.
static Value *copy_size(Closer *c, Value *array, int axis, Value *original) {
    if (entry_for(c, original)->value || !is_within(original, c->kernel->body))
        return copy_value(c, original);
    Node *dim = add_node(c, OP_DIM, array->region);
    dim->operands = values_join(c->arena, VALUES(array), NO_VALUES);
    dim->traits.axis = axis;
    return give_result(c, dim, add_value(c, original, array->region));
}

// Shapes and limits may name further free values. Those become parameters too, though no argument is passed for them.
static void copy_facts(Closer *c) {
    EACH (original, c->originals) {
        Value *value = entry_for(c, original)->value;
        EACH (size, original->shape)
            PUSH(c->arena, value->shape, copy_size(c, value, size_at, size));
        if (value->region == c->function->body && counter_limit(original))
            value->limit = copy_value(c, counter_limit(original));
    }
}

Function *close_kernel(Closer *c, const Node *kernel) {
    const Function *source = c->source;
    c->kernel = kernel;
    c->originals.count = 0;
    c->function = NEW(c->arena, Function);
    *c->function =
        (Function){.signature.name = source->signature.name, .for_gpu = source->for_gpu, .switches = source->switches};
    Region *body = c->function->body = NEW(c->arena, Region);
    Node *copy = copy_node(c, kernel, body);
    copy_facts(c);
    PUSH(c->arena, body->nodes, copy);
    return c->function;
}
