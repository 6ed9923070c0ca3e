// The only way to make IR. Front ends and passes share it, so every node is simplified as it is made:
//
// - operators on constants are evaluated, and identities such as i + 0 vanish;
// - a scalar operation, READ or CHECK that is already in sight is reused, so equal sizes tend to be the same value;
// - a scalar operation leaves the loops and kernels that it does not depend on, and a cheap one on i64s leaves
//   branches too.
//
// The builder trusts its caller's types; ir_verify() checks them. Past MAX_NODES it fails with PLICA_ERROR_LIMIT.
#ifndef PLICA_IR_BUILD_H
#define PLICA_IR_BUILD_H

#include "lib/ir/ir.h"

enum { MAX_NODES = 1000000 };

typedef struct Builder {
    Arena *arena;
    Function *function;
    Region *region;       // where nodes go
    Site site;            // given to each new node; the caller keeps it current
    const Caller *caller; // likewise, to each new CHECK that has none
    Node **known;         // open hash table of the nodes that can be reused
    int known_count, known_capacity;
    Value *new_size; // see ir_new_size(); NULL until it is asked for
} Builder;

// Starts a function with no parameters. The caller fills in its signature.
Builder ir_begin_function(Arena *arena);

// An array parameter's shape is its own DIMs, until ir_declare_shape() names sizes that it was checked against.
Value *ir_parameter(Builder *b, Type type, int rank, const char *name);
void ir_declare_shape(Builder *b, Value *parameter, Values sizes);

Function *ir_end_function(Builder *b, Values results);

// ---- Scalars ----

Value *ir_constant(Builder *b, Type type, Scalar value);
Value *ir_index(Builder *b, int64_t value);
Value *ir_bool(Builder *b, bool value);

// The size of an axis that NEW makes. It is the constant 1, but no other 1 is the same Value, so the front end knows
// such an axis in every shape that has inherited it. A copy of the function has a plain 1.
Value *ir_new_size(Builder *b);

// Any scalar operator, with the type of its result.
Value *ir_operation(Builder *b, Op op, Type type, Values operands);

// What a scalar operator gives for these constants on the function's processor. `type` is that of the last.
Scalar ir_evaluate(Builder *b, Op op, Type type, Type result_type, const Scalar *operands);

// Any but the two casts, whose type their operands do not tell.
Value *ir_apply(Builder *b, Op op, Values operands);
Value *ir_unary(Builder *b, Op op, Value *x);
Value *ir_binary(Builder *b, Op op, Value *x, Value *y);
Value *ir_select(Builder *b, Value *condition, Value *yes, Value *no);
Values ir_select_each(Builder *b, Value *condition, Values yes, Values no);
Value *ir_cast(Builder *b, Type type, Value *x);
Value *ir_bitcast(Builder *b, Type type, Value *x);

// An operator on an i64 and a constant.
static inline Value *ir_with(Builder *b, Op op, Value *x, int64_t y) {
    return ir_binary(b, op, x, ir_index(b, y));
}

// The number of elements in an array of these sizes.
Value *ir_product(Builder *b, Values sizes);

// How many of low, low + step, ... come before `high`. For none it may be negative, as a FOR's count may.
Value *ir_trip_count(Builder *b, Value *low, Value *high, Value *step);

// From an index to its row-major position among `sizes`, and back.
Value *ir_flatten_index(Builder *b, Values index, Values sizes);
Values ir_unflatten_index(Builder *b, Value *position, Values sizes);

// `fault` is copied; its strings must last as long as the arena.
void ir_check(Builder *b, Value *holds, Fault fault, Values shown);

void ir_print_line(Builder *b, Fault message, Values shown);

// ---- Arrays ----

Value *ir_dim(Builder *b, Value *array, int axis);
Value *ir_read(Builder *b, Value *array, Values index);
Value *ir_literal(Builder *b, Values elements);
Value *ir_blank(Builder *b, Type type, Values sizes);
Value *ir_borrow(Builder *b, Value *array);
Value *ir_sort(Builder *b, Value *array);
Value *ir_argsort(Builder *b, Values fields);
Value *ir_any_sort(Builder *b, Op op, Values operands, Traits traits);
Values ir_carrying_sort(Builder *b, Values arrays);

static inline Values ir_read_each(Builder *b, Values arrays, Values index) {
    Values elements = {0};
    EACH (array, arrays)
        PUSH(b->arena, elements, ir_read(b, array, index));
    return elements;
}

// ---- Foreign functions ----

Value *ir_address(Builder *b, Scalar address);
Value *ir_call(Builder *b, Type type, Values address_and_arguments);

// Atomically puts the i64 `value` at `address` on a GPU, if zero is there, and gives what was. As with any call, that
// may be done more than once, or not at all if nothing needs the result.
Value *ir_claim(Builder *b, Value *address, Value *value);

// A step's results are added one by one; it takes its place at its end, after whatever their sizes need.
Node *ir_begin_extern(Builder *b, const Binding *binding, Values arguments);
Value *ir_extern_result(Builder *b, Node *step, Type type, Values shape);
void ir_end_extern(Builder *b, Node *step);

// ---- Control ----
// Each ir_begin_...() sends the nodes that follow into the new node's body, until its ir_end_...().
// Yields and state may be arrays, whose sizes may differ between branches and trips.

Node *ir_begin_if(Builder *b, Value *condition);

// Starts the second branch. Neither branch's yields are needed before the end, and ir_resume() can return to a
// branch to add to it, as when its values take their type from the other.
void ir_else(Builder *b, Node *branch);
void ir_resume(Builder *b, Region *region);
Values ir_end_if(Builder *b, Node *branch, Values yes, Values no);

// Ends a branch whose two regions hold only scalar operations by moving those out, so that they always run.
void ir_dissolve_if(Builder *b, Node *branch);

// The counter is body->parameters.items[0]; the state is loop_state().
Node *ir_begin_for(Builder *b, Value *count, Values initial);
Node *ir_begin_while(Builder *b, Values initial);

// The same as either, for a caller who knows that some sizes never change: bit k of fixed_axes[v] says that every
// state v has the size of initial[v] along axis k. `count` is NULL for a WHILE.
Node *ir_begin_loop(Builder *b, Value *count, Values initial, const unsigned *fixed_axes);

// Adds to the state of a loop that has not ended, and gives the new part. `initial` comes from before the loop.
Value *ir_add_state(Builder *b, Node *loop, Value *initial);

// From now on a WHILE's state `number`, which counts from 0, is taken to be below `limit`; NULL ends that.
void ir_assume_limit(Value *number, Value *limit);

void ir_test(Builder *b, Value *condition);
Values ir_end_loop(Builder *b, Node *loop, Values next);

// ---- Kernels ----

// The index is body->parameters. `sizes` have been checked not to be negative. `offsets` may be NULL.
Node *ir_begin_kernel(Builder *b, Values sizes, Value *offsets);
void ir_end_kernel(Builder *b, Node *kernel);

// An operator for one FOLD, SCAN or PERMUTE, made before its kernel begins. It has two parameters for each of
// `fields`, of that value's type: first all the left ones, then the right.
Region *ir_begin_operator(Builder *b, Values fields);
void ir_end_operator(Builder *b, Region *combine, Values yields);

// These go directly in a kernel's body. A sink's results may be used once the kernel has ended.
Values ir_store(Builder *b, Values values, Values inner_sizes, Traits traits);
Values ir_fold(Builder *b, Values values, Values seeds, Region *combine, Traits traits);
Values ir_scan(Builder *b, Values values, Values seeds, Region *combine, Traits traits);
Values ir_permute(Builder *b, Values values, Values targets, Value *keep, Values index, Region *combine, Traits traits);
Values ir_compact(Builder *b, Values values, Value *keep);

#endif
