// Nodes, values and regions, and the nodes that are shared and placed by their operands.
#include "lib/ir/nodes.h"

#include "lib/base/numbers.h"

Node *new_node(Builder *b, Op op, Values operands, Traits traits) {
    if (b->function->node_count >= MAX_NODES)
        arena_fail(b->arena, error_at(PLICA_ERROR_LIMIT, b->site, NULL,
                                      "the program grows past %d operations once its calls are inlined", MAX_NODES));
    Node *node = NEW(b->arena, Node);
    *node = (Node){.id = b->function->node_count++, .op = op, .parent = b->region, .traits = traits, .site = b->site};
    node->operands = values_join(b->arena, operands, NO_VALUES);
    return node;
}

static Value *new_value(Builder *b, Region *region, Type type, int rank) {
    Value *value = NEW(b->arena, Value);
    *value = (Value){.id = b->function->value_count++, .type = type, .rank = rank, .region = region};
    value->origin = value->id;
    value->range = (Range){INT64_MIN, INT64_MAX};
    return value;
}

Value *add_result(Builder *b, Node *node, Type type, Values shape) {
    Value *value = new_value(b, is_sink(node) ? node->parent->parent : node->parent, type, shape.count);
    value->shape = shape.count ? values_join(b->arena, shape, NO_VALUES) : NO_VALUES;
    value->node = node;
    value->position = node->results.count;
    PUSH(b->arena, node->results, value);
    return value;
}

void append_node(Builder *b, Node *node) {
    PUSH(b->arena, node->parent->nodes, node);
}

Region *enter_region(Builder *b, Node *owner) {
    Region *region = NEW(b->arena, Region);
    *region = (Region){.owner = owner, .parent = b->region, .depth = b->region ? b->region->depth + 1 : 0};
    return b->region = region;
}

Value *add_parameter(Builder *b, Region *region, Type type, int rank) {
    Value *value = new_value(b, region, type, rank);
    value->position = region->parameters.count;
    PUSH(b->arena, region->parameters, value);
    measure_shape(b, value);
    Value *limit = counter_limit(value);
    if (limit)
        value->range = (Range){0, larger(limit->range.high, 1) - 1};
    return value;
}

void measure_shape(Builder *b, Value *array) {
    for (int axis = array->shape.count; axis < array->rank; axis++)
        PUSH(b->arena, array->shape, ir_dim(b, array, axis));
}

// ---- Sharing ----

// What makes two nodes the same. A CHECK is known by its condition alone: only the first of two can fail.
typedef struct NodeKey {
    Op op;
    Type type;
    Values operands;
    uint64_t detail;
} NodeKey;

static NodeKey make_key(Op op, Type type, Values operands, Traits traits) {
    return (NodeKey){op, type, op == OP_CHECK ? values_slice(operands, 0, 1) : operands,
                     traits.constant.u + traits.axis};
}

static NodeKey key_of(const Node *node) {
    return make_key(node->op, node->results.count ? node->results.items[0]->type : PLICA_BOOL, node->operands,
                    node->traits);
}

static bool keys_equal(NodeKey a, NodeKey b) {
    return a.op == b.op && a.type == b.type && a.detail == b.detail && values_equal(a.operands, b.operands);
}

// The slot that holds the latest node with `key`, or the empty one where it would go.
static Node **find_slot(const Builder *b, NodeKey key) {
    uint64_t hash = mix(mix(key.op, (uint64_t)key.type << 32), key.detail);
    EACH (value, key.operands)
        hash = mix(hash, (uint64_t)value->id);
    for (hash = mix(hash, 0);; hash++) {
        Node **slot = &b->known[hash & (uint64_t)(b->known_capacity - 1)];
        if (!*slot || keys_equal(key_of(*slot), key))
            return slot;
    }
}

static void grow_table(Builder *b) {
    Nodes old = {b->known, b->known_capacity, 0};
    b->known_capacity = old.count ? 4 * old.count : 64;
    b->known = NEW_ARRAY(b->arena, Node *, b->known_capacity);
    EACH (node, old)
        if (node)
            *find_slot(b, key_of(node)) = node;
}

// ---- Placing ----

// The innermost region that makes one of `operands`.
static Region *home_of(const Builder *b, Values operands) {
    Region *home = b->function->body;
    EACH (value, operands)
        if (value->region && value->region->depth > home->depth)
            home = value->region;
    return home;
}

// Whether a READ is safe wherever its operands are in sight. One without a counter stays in its kernel, since outside
// it would fetch the array from a device.
static bool always_in_range(Values operands) {
    bool has_counter = false;
    EACH (size, operands.items[0]->shape) {
        const Value *coordinate = operands.items[1 + size_at];
        bool is_member = is_constant(coordinate) && is_constant(size) && constant_of(coordinate).i >= 0 &&
                         constant_of(coordinate).i < constant_of(size).i;
        if (!is_member && counter_limit(coordinate) != size)
            return false;
        has_counter |= !is_member;
    }
    return has_counter;
}

// Work is saved by leaving a loop, but wasted by leaving only a branch. Sizes leave anyway, to stay comparable.
static Region *place(const Builder *b, Op op, Values operands) {
    if (op == OP_CHECK || op == OP_CALL || (op == OP_READ && !always_in_range(operands)))
        return b->region;
    Region *home = home_of(b, operands), *best = b->region;
    if (op == OP_DIM || op == OP_ADDRESS ||
        (is_scalar_op(op) && values_last(operands)->type == PLICA_I64 && operators[op].cost <= 2))
        return home;
    for (Region *region = b->region; region->depth > home->depth; region = region->parent)
        if (!region->owner || region->owner->op != OP_IF)
            best = region->parent;
    return best;
}

static Node *make_shared(Builder *b, Op op, Type type, Values operands, Traits traits) {
    Node *node = new_node(b, op, operands, traits);
    node->parent = op == OP_CONSTANT ? NULL : place(b, op, operands);
    if (op != OP_CHECK) {
        Value *result = add_result(b, node, type, op == OP_LITERAL ? VALUES(ir_index(b, operands.count)) : NO_VALUES);
        if (type == PLICA_I64)
            result->range = result_range(node);
    }
    if (node->parent)
        append_node(b, node);
    return node;
}

// The node with this key that is in sight, made if there is none.
static Node *share(Builder *b, Op op, Type type, Values operands, Traits traits) {
    NodeKey key = make_key(op, type, operands, traits);
    if (2 * b->known_count >= b->known_capacity)
        grow_table(b);
    Node *known = *find_slot(b, key);
    if (known && (!known->parent || region_encloses(known->parent, b->region)))
        return known;
    Node *node = make_shared(b, op, type, operands, traits);
    b->known_count += !known;
    return *find_slot(b, key) = node;
}

static Value *shared_value(Builder *b, Op op, Type type, Values operands, Traits traits) {
    return share(b, op, type, operands, traits)->results.items[0];
}

// ---- The shared nodes ----

Value *ir_constant(Builder *b, Type type, Scalar value) {
    return shared_value(b, OP_CONSTANT, type, NO_VALUES, (Traits){.constant = scalar_load(type, &value)});
}

Value *ir_index(Builder *b, int64_t value) {
    return ir_constant(b, PLICA_I64, (Scalar){.i = value});
}

Value *ir_bool(Builder *b, bool value) {
    return ir_constant(b, PLICA_BOOL, (Scalar){.u = value});
}

Value *ir_new_size(Builder *b) {
    if (!b->new_size)
        b->new_size =
            make_shared(b, OP_CONSTANT, PLICA_I64, NO_VALUES, (Traits){.constant = {.i = 1}})->results.items[0];
    return b->new_size;
}

Scalar ir_evaluate(Builder *b, Op op, Type type, Type result_type, const Scalar *operands) {
    if (!op_has(op, LIBRARY))
        return scalar_evaluate(op, type, result_type, operands);
    const Maths *maths = b->function->maths;
    Scalar result;
    plica_status status = maths->evaluate(maths, op, type, operands[0], operands[operators[op].arity - 1], &result);
    if (status)
        arena_fail(b->arena, status);
    return result;
}

static Value *fold_constants(Builder *b, Op op, Type type, Values operands) {
    if (op_has(op, LIBRARY) && !b->function->maths)
        return NULL;
    Scalar constants[3];
    EACH (value, operands) {
        if (!is_constant(value))
            return NULL;
        constants[value_at] = constant_of(value);
    }
    return ir_constant(b, type, ir_evaluate(b, op, values_last(operands)->type, type, constants));
}

// Constants and newer values go right, so that operands that commute have one order.
static bool out_of_order(const Value *x, const Value *y) {
    return is_constant(x) != is_constant(y) ? is_constant(x) : x->id > y->id;
}

Value *ir_operation(Builder *b, Op op, Type type, Values operands) {
    Value *result = fold_constants(b, op, type, operands);
    if (result)
        return result;
    if (op_has(op, COMMUTES) && out_of_order(operands.items[0], operands.items[1]))
        return ir_operation(b, op, type, VALUES(operands.items[1], operands.items[0]));
    if ((op == OP_CAST || op == OP_BITCAST) && operands.items[0]->type == type)
        return operands.items[0];
    result = simplify(b, op, operands);
    return result ? result : shared_value(b, op, type, operands, (Traits){0});
}

Value *ir_apply(Builder *b, Op op, Values operands) {
    return ir_operation(b, op, op_has(op, COMPARES) ? PLICA_BOOL : values_last(operands)->type, operands);
}

Value *ir_unary(Builder *b, Op op, Value *x) {
    return ir_apply(b, op, VALUES(x));
}

Value *ir_binary(Builder *b, Op op, Value *x, Value *y) {
    return ir_apply(b, op, VALUES(x, y));
}

Value *ir_select(Builder *b, Value *condition, Value *yes, Value *no) {
    return ir_apply(b, OP_SELECT, VALUES(condition, yes, no));
}

Values ir_select_each(Builder *b, Value *condition, Values yes, Values no) {
    Values chosen = {0};
    EACH (value, yes)
        PUSH(b->arena, chosen, ir_select(b, condition, value, no.items[value_at]));
    return chosen;
}

Value *ir_cast(Builder *b, Type type, Value *x) {
    return ir_operation(b, OP_CAST, type, VALUES(x));
}

Value *ir_bitcast(Builder *b, Type type, Value *x) {
    return ir_operation(b, OP_BITCAST, type, VALUES(x));
}

Value *ir_product(Builder *b, Values sizes) {
    Value *product = ir_index(b, 1);
    EACH (size, sizes)
        product = ir_binary(b, OP_MUL, product, size);
    return product;
}

// The distance between the ends may need all 64 bits.
Value *ir_trip_count(Builder *b, Value *low, Value *high, Value *step) {
    if (is_integer(step, 1) && low->range.low >= 0)
        return is_integer(low, 0) ? high : ir_binary(b, OP_SUB, ir_binary(b, OP_MAX, high, low), low);
    Value *ascends = ir_binary(b, OP_GT, step, ir_index(b, 0));
    Value *from = ir_select(b, ascends, low, high), *to = ir_select(b, ascends, high, low);
    Value *distance = ir_binary(b, OP_SUB, ir_binary(b, OP_SUB, to, from), ir_index(b, 1));
    Value *stride = ir_cast(b, PLICA_U64, ir_unary(b, OP_ABS, step));
    Value *strides = ir_binary(b, OP_DIV, ir_cast(b, PLICA_U64, distance), stride);
    strides = ir_binary(b, OP_MIN, strides, ir_constant(b, PLICA_U64, (Scalar){.u = INT64_MAX - 1}));
    Value *count = ir_binary(b, OP_ADD, ir_cast(b, PLICA_I64, strides), ir_index(b, 1));
    return ir_select(b, ir_binary(b, OP_LT, from, to), count, ir_index(b, 0));
}

Value *ir_flatten_index(Builder *b, Values index, Values sizes) {
    Value *position = ir_index(b, 0);
    EACH (coordinate, index)
        position = ir_apply(b, OP_LINEAR, VALUES(position, sizes.items[coordinate_at], coordinate));
    return position;
}

Values ir_unflatten_index(Builder *b, Value *position, Values sizes) {
    Values index = values_join(b->arena, sizes, NO_VALUES);
    EACH_REVERSED (size, sizes) {
        index.items[size_at] = size_at ? ir_binary(b, OP_REMAINDER, position, size) : position;
        if (size_at)
            position = ir_binary(b, OP_QUOTIENT, position, size);
    }
    return index;
}

void ir_check(Builder *b, Value *holds, Fault fault, Values shown) {
    if (is_integer(holds, true))
        return;
    fault.caller = fault.caller ? fault.caller : b->caller;
    Traits traits = {.fault = arena_copy(b->arena, &fault, sizeof fault)};
    share(b, OP_CHECK, PLICA_BOOL, values_join(b->arena, VALUES(holds), shown), traits);
}

Value *ir_dim(Builder *b, Value *array, int axis) {
    if (axis < array->shape.count)
        return array->shape.items[axis];
    return shared_value(b, OP_DIM, PLICA_I64, VALUES(array), (Traits){.axis = axis});
}

Value *ir_read(Builder *b, Value *array, Values index) {
    if (made_by(array, OP_LITERAL) && is_constant(index.items[0]) &&
        constant_of(index.items[0]).u < (uint64_t)array->node->operands.count)
        return operand(array->node, (int)constant_of(index.items[0]).i);
    return shared_value(b, OP_READ, array->type, values_join(b->arena, VALUES(array), index), (Traits){0});
}

Value *ir_literal(Builder *b, Values elements) {
    return shared_value(b, OP_LITERAL, elements.items[0]->type, elements, (Traits){0});
}

Value *ir_address(Builder *b, Scalar address) {
    return shared_value(b, OP_ADDRESS, PLICA_U64, NO_VALUES, (Traits){.constant = address});
}

Value *ir_call(Builder *b, Type type, Values address_and_arguments) {
    return shared_value(b, OP_CALL, type, address_and_arguments, (Traits){0});
}

Value *ir_claim(Builder *b, Value *address, Value *value) {
    return ir_call(b, PLICA_I64, VALUES(ir_constant(b, PLICA_U64, (Scalar){0}), address, value));
}
