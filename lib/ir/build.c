// Functions, control flow, kernels and their sinks: the nodes that stay where they are put.
#include "lib/ir/nodes.h"

#include "lib/base/numbers.h"

Builder ir_begin_function(Arena *arena) {
    Builder b = {.arena = arena, .function = NEW(arena, Function)};
    b.function->switches = NEW(arena, Switches);
    b.function->body = enter_region(&b, NULL);
    return b;
}

Value *ir_parameter(Builder *b, Type type, int rank, const char *name) {
    Value *parameter = add_parameter(b, b->function->body, type, rank);
    parameter->name = name;
    return parameter;
}

void ir_declare_shape(Builder *b, Value *parameter, Values sizes) {
    if (values_equal(parameter->shape, sizes))
        return;
    append_node(b, new_node(b, OP_DECLARE, values_join(b->arena, VALUES(parameter), sizes), (Traits){0}));
    parameter->shape = values_join(b->arena, sizes, NO_VALUES);
}

static void set_yields(Builder *b, Region *region, Values yields) {
    region->yields = values_join(b->arena, yields, NO_VALUES);
}

Function *ir_end_function(Builder *b, Values results) {
    set_yields(b, b->function->body, results);
    return b->function;
}

static Value *array_node(Builder *b, Op op, Values operands, Type type, Values shape) {
    Node *node = new_node(b, op, operands, (Traits){0});
    append_node(b, node);
    return add_result(b, node, type, shape);
}

Value *ir_blank(Builder *b, Type type, Values sizes) {
    return array_node(b, OP_BLANK, sizes, type, sizes);
}

Value *ir_borrow(Builder *b, Value *array) {
    return array_node(b, OP_BORROW, VALUES(array), array->type, array->shape);
}

Value *ir_any_sort(Builder *b, Op op, Values operands, Traits traits) {
    const Value *first = operands.items[0];
    Node *node = new_node(b, op, operands, traits);
    Value *length =
        is_joined_sort(node) ? ir_binary(b, OP_ADD, first->shape.items[0], operands.items[1]->shape.items[0]) : NULL;
    append_node(b, node);
    return add_result(b, node, op == OP_SORT ? first->type : PLICA_I64, length ? VALUES(length) : first->shape);
}

Values ir_carrying_sort(Builder *b, Values arrays) {
    Node *node = new_node(b, OP_SORT, arrays, (Traits){.carries = true});
    append_node(b, node);
    EACH (array, arrays)
        add_result(b, node, array->type, arrays.items[0]->shape);
    return node->results;
}

Value *ir_sort(Builder *b, Value *array) {
    return ir_any_sort(b, OP_SORT, VALUES(array), (Traits){0});
}

Value *ir_argsort(Builder *b, Values fields) {
    return ir_any_sort(b, OP_ARGSORT, fields, (Traits){0});
}

Node *ir_begin_extern(Builder *b, const Binding *binding, Values arguments) {
    return new_node(b, OP_EXTERN, arguments, (Traits){.binding = binding});
}

Value *ir_extern_result(Builder *b, Node *step, Type type, Values shape) {
    step->operands = values_join(b->arena, step->operands, shape);
    return add_result(b, step, type, shape);
}

void ir_end_extern(Builder *b, Node *step) {
    append_node(b, step);
}

// ---- Control ----

static Node *begin_node(Builder *b, Op op, Values operands, Traits traits) {
    Node *node = new_node(b, op, operands, traits);
    node->body = enter_region(b, node);
    return node;
}

// A node joins its region only now, so that whatever has left its body stands before it.
static void end_node(Builder *b, Node *node) {
    b->region = node->parent;
    append_node(b, node);
}

// A result that is one of two values. It has the sizes that they share, and its own DIMs for the rest.
static void add_either(Builder *b, Node *node, const Value *one, const Value *other) {
    Value *result = add_result(b, node, one->type, NO_VALUES);
    result->rank = one->rank;
    EACH (size, one->shape)
        PUSH(b->arena, result->shape, size == other->shape.items[size_at] ? size : ir_dim(b, result, size_at));
}

Node *ir_begin_if(Builder *b, Value *condition) {
    return begin_node(b, OP_IF, VALUES(condition), (Traits){0});
}

void ir_else(Builder *b, Node *branch) {
    b->region = branch->parent;
    branch->otherwise = enter_region(b, branch);
}

void ir_resume(Builder *b, Region *region) {
    b->region = region;
}

Values ir_end_if(Builder *b, Node *branch, Values yes, Values no) {
    if (!branch->otherwise)
        ir_else(b, branch);
    set_yields(b, branch->body, yes);
    set_yields(b, branch->otherwise, no);
    end_node(b, branch);
    EACH (value, yes)
        add_either(b, branch, value, no.items[value_at]);
    return branch->results;
}

static void move_operations(Builder *b, const Region *from) {
    EACH (node, from->nodes) {
        node->parent = node->results.items[0]->region = b->region;
        append_node(b, node);
    }
}

void ir_dissolve_if(Builder *b, Node *branch) {
    b->region = branch->parent;
    move_operations(b, branch->body);
    move_operations(b, branch->otherwise);
}

Node *ir_begin_loop(Builder *b, Value *count, Values initial, const unsigned *fixed_axes) {
    Values operands = values_join(b->arena, count ? VALUES(count) : NO_VALUES, initial);
    Node *loop = begin_node(b, count ? OP_FOR : OP_WHILE, operands, (Traits){0});
    if (count)
        add_parameter(b, loop->body, PLICA_I64, 0);
    EACH (value, initial) {
        Value *state = add_parameter(b, loop->body, value->type, value->rank);
        EACH (size, value->shape)
            if (fixed_axes && fixed_axes[value_at] >> size_at & 1)
                state->shape.items[size_at] = size;
    }
    return loop;
}

Node *ir_begin_for(Builder *b, Value *count, Values initial) {
    return ir_begin_loop(b, count, initial, NULL);
}

Node *ir_begin_while(Builder *b, Values initial) {
    return ir_begin_loop(b, NULL, initial, NULL);
}

Value *ir_add_state(Builder *b, Node *loop, Value *initial) {
    loop->operands = values_join(b->arena, loop->operands, VALUES(initial));
    Value *state = add_parameter(b, loop->body, initial->type, initial->rank);
    EACH (node, loop->body->nodes)
        if (node->op == OP_TEST)
            node->operands = values_join(b->arena, node->operands, VALUES(state));
    return state;
}

void ir_assume_limit(Value *number, Value *limit) {
    number->limit = limit;
    number->range = (Range){0, limit ? larger(limit->range.high, 1) - 1 : INT64_MAX};
}

void ir_print_line(Builder *b, Fault message, Values shown) {
    Traits traits = {.fault = arena_copy(b->arena, &message, sizeof message), .prints = true};
    append_node(b, new_node(b, OP_PRINT, shown, traits));
    for (const Region *region = b->region; region->owner; region = region->parent)
        region->owner->traits.prints = true;
    b->function->signature.prints = true;
}

void ir_test(Builder *b, Value *condition) {
    Values operands = values_join(b->arena, VALUES(condition), b->region->parameters);
    append_node(b, new_node(b, OP_TEST, operands, (Traits){0}));
}

// A loop's result has each initial size that no trip can change, and its own DIMs for the rest.
static void add_final_state(Builder *b, Node *loop, const Value *initial, const Value *state, const Value *next) {
    Value *result = add_result(b, loop, initial->type, NO_VALUES);
    result->rank = initial->rank;
    EACH (size, initial->shape) {
        const Value *before = state->shape.items[size_at], *after = next->shape.items[size_at];
        bool is_kept = before == size || after == size || after == before;
        PUSH(b->arena, result->shape, is_kept ? size : ir_dim(b, result, size_at));
    }
}

Values ir_end_loop(Builder *b, Node *loop, Values next) {
    set_yields(b, loop->body, next);
    end_node(b, loop);
    Values initial = loop_initial(loop);
    EACH (value, initial)
        add_final_state(b, loop, value, loop_state(loop).items[value_at], next.items[value_at]);
    return loop->results;
}

// ---- Kernels ----

Node *ir_begin_kernel(Builder *b, Values sizes, Value *offsets) {
    Values operands = values_join(b->arena, sizes, offsets ? VALUES(offsets) : NO_VALUES);
    Node *kernel = begin_node(b, OP_KERNEL, operands, (Traits){.segmented = offsets != NULL});
    for (int axis = 0; axis < sizes.count; axis++)
        add_parameter(b, kernel->body, PLICA_I64, 0);
    return kernel;
}

// The fields of a COMPACT have one length, which is known only now.
static void measure_compacted(Builder *b, Node *compact) {
    Value *first = compact->results.items[0];
    first->rank = 1;
    measure_shape(b, first);
    EACH (field, compact->results) {
        field->rank = 1;
        field->shape = first->shape;
    }
}

void ir_end_kernel(Builder *b, Node *kernel) {
    end_node(b, kernel);
    EACH (node, kernel->body->nodes)
        if (node->op == OP_COMPACT)
            measure_compacted(b, node);
}

Region *ir_begin_operator(Builder *b, Values fields) {
    Region *combine = enter_region(b, NULL);
    for (int side = 0; side < 2; side++)
        EACH (field, fields)
            add_parameter(b, combine, field->type, 0);
    return combine;
}

void ir_end_operator(Builder *b, Region *combine, Values yields) {
    set_yields(b, combine, yields);
    b->region = combine->parent;
}

static Values add_sink(Builder *b, Op op, Values values, Values rest, Region *combine, Traits traits, Values shape) {
    Node *sink = new_node(b, op, values_join(b->arena, values, rest), traits);
    sink->body = combine;
    if (combine)
        combine->owner = sink;
    append_node(b, sink);
    EACH (value, values)
        add_result(b, sink, value->type, shape);
    return sink->results;
}

Values ir_store(Builder *b, Values values, Values inner_sizes, Traits traits) {
    Values shape = values_join(b->arena, traits.in_place ? NO_VALUES : kernel_sizes(b->region->owner), inner_sizes);
    return add_sink(b, OP_STORE, values, inner_sizes, NULL, traits, shape);
}

static Values folded_shape(Builder *b, const Node *kernel, bool whole) {
    Values sizes = kernel_sizes(kernel), rows = values_slice(sizes, 0, whole ? 0 : sizes.count - 1);
    if (!kernel->traits.segmented)
        return rows;
    Value *segments = ir_binary(b, OP_SUB, kernel_offsets(kernel)->shape.items[0], ir_index(b, 1));
    return values_join(b->arena, rows, VALUES(segments));
}

Values ir_fold(Builder *b, Values values, Values seeds, Region *combine, Traits traits) {
    const Node *kernel = b->region->owner;
    traits.whole |= kernel_sizes(kernel).count == 1 && !kernel->traits.segmented;
    Values one = values_join(b->arena, traits.boxed ? VALUES(ir_index(b, 1)) : NO_VALUES, NO_VALUES);
    return add_sink(b, OP_FOLD, values, seeds, combine, traits,
                    traits.boxed ? one : folded_shape(b, kernel, traits.whole));
}

Values ir_scan(Builder *b, Values values, Values seeds, Region *combine, Traits traits) {
    return add_sink(b, OP_SCAN, values, seeds, combine, traits, NO_VALUES);
}

Values ir_permute(Builder *b, Values values, Values targets, Value *keep, Values index, Region *combine,
                  Traits traits) {
    Values rest = values_join(b->arena, targets, values_join(b->arena, VALUES(keep), index));
    return add_sink(b, OP_PERMUTE, values, rest, combine, traits, targets.items[0]->shape);
}

Values ir_compact(Builder *b, Values values, Value *keep) {
    return add_sink(b, OP_COMPACT, values, VALUES(keep), NULL, (Traits){0}, NO_VALUES);
}
