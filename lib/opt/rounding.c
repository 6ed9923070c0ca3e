// Every value gets a companion for its error. A branch, a loop or a sink carries those as further fields.
#include "lib/opt/rounding.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/uses.h"

#include <float.h>
#include <math.h>

// What a maths function may be off by, in epsilons. A GPU's are the least exact.
enum { LIBRARY_EPSILONS = 8 };

typedef struct Bounder {
    Rewriter *r;
    Builder *b;
    Value **errors; // by old value; NULL for one that is exact
} Bounder;

// ---- Arithmetic on errors ----

Value *real_constant(Builder *b, double value) {
    return ir_constant(b, PLICA_F64, (Scalar){.f64 = value});
}

static bool is_zero(const Value *error) {
    return is_constant(error) && !constant_of(error).u;
}

static Value *plus(Builder *b, Value *error, Value *other) {
    return is_zero(error) ? other : is_zero(other) ? error : ir_binary(b, OP_ADD, error, other);
}

static Value *times(Builder *b, Value *error, Value *factor) {
    return is_zero(error) ? error : ir_binary(b, OP_MUL, error, factor);
}

static Value *magnitude(Builder *b, Value *x) {
    return ir_unary(b, OP_ABS, ir_cast(b, PLICA_F64, x));
}

Value *distance_between(Builder *b, Value *x, Value *y) {
    return magnitude(b, ir_binary(b, OP_SUB, ir_cast(b, PLICA_F64, x), ir_cast(b, PLICA_F64, y)));
}

static Value *unknown_unless(Builder *b, Value *is_certain) {
    return ir_select(b, is_certain, real_constant(b, 0), real_constant(b, INFINITY));
}

Bounded exactly(Builder *b, Values values) {
    Bounded bounded = {values};
    while (bounded.errors.count < values.count)
        PUSH(b->arena, bounded.errors, real_constant(b, 0));
    return bounded;
}

// An exact array has a scalar zero.
static Value *error_of(const Bounder *d, const Value *value) {
    return d->errors[value->id] ? d->errors[value->id] : real_constant(d->b, 0);
}

// ---- Scalar operations ----

// What the operation itself rounds away, to the smallest normal number if it can underflow.
static Value *own_error(Builder *b, Op op, Value *result) {
    bool is_exact = op == OP_NEG || op == OP_ABS || op == OP_MIN || op == OP_MAX || op == OP_SELECT;
    if (is_exact || !type_in(result->type, REALS))
        return real_constant(b, 0);
    bool is_library = op == OP_CALL || op_has(op, LIBRARY);
    double least = result->type == PLICA_F16 ? 0x1p-14 : result->type == PLICA_F32 ? FLT_MIN : DBL_MIN;
    double relative = ldexp(1, -fraction_bits(result->type)) * (is_library ? LIBRARY_EPSILONS : 1);
    Value *error = times(b, magnitude(b, result), real_constant(b, relative));
    return op == OP_ADD || op == OP_SUB ? error : plus(b, error, real_constant(b, least));
}

// How far the result of `node` moves when the operand at `position` is moved by its error, up or down.
static Value *moved_by(const Bounder *d, const Node *node, int position, Op direction, Value *result) {
    Builder *b = d->b;
    Values operands = copies_of(d->r, node->operands);
    Value *exact = operands.items[position], *error = error_of(d, operand(node, position));
    operands.items[position] = ir_binary(b, direction, exact, ir_cast(b, exact->type, error));
    copy_node_with(d->r, node, operands);
    Value *moved = copy_of(d->r, node->results.items[0]);
    set_copies(d->r, node->results, VALUES(result));
    return type_in(result->type, REALS) ? distance_between(b, moved, result)
                                        : unknown_unless(b, ir_binary(b, OP_EQ, moved, result));
}

// The share of one operand's error in the result's.
static Value *passed_on(const Bounder *d, const Node *node, int position, Value *result) {
    Builder *b = d->b;
    const Value *source = operand(node, position);
    Value *error = error_of(d, source);
    if (is_zero(error) || !type_in(source->type, FLOATS))
        return error;
    if (node->op == OP_ADD || node->op == OP_SUB || node->op == OP_NEG || node->op == OP_ABS)
        return error;
    if (node->op == OP_MUL) {
        const Value *other = operand(node, !position);
        return times(b, error, plus(b, magnitude(b, copy_of(d->r, other)), error_of(d, other)));
    }
    Value *furthest =
        ir_binary(b, OP_MAX, moved_by(d, node, position, OP_ADD, result), moved_by(d, node, position, OP_SUB, result));
    // A function can come back to where it was, as sin does after a period and a division does past its pole. So an
    // operand that is wrong by a radian, or by half of its size where zero matters, leaves the result unknown.
    bool is_periodic = node->op == OP_SIN || node->op == OP_COS || node->op == OP_TAN;
    bool divides = (node->op == OP_DIV && position == 1) || (node->op == OP_POW && position == 0);
    if (node->op == OP_MOD)
        return plus(b, furthest, error);
    if (!is_periodic && !divides)
        return furthest;
    Value *most =
        is_periodic ? real_constant(b, 1) : times(b, magnitude(b, copy_of(d->r, source)), real_constant(b, 0.5));
    return plus(b, furthest, unknown_unless(b, ir_binary(b, OP_LE, error, most)));
}

static Value *comparison_error(const Bounder *d, const Value *x, const Value *y) {
    Builder *b = d->b;
    Value *errors = plus(b, error_of(d, x), error_of(d, y)), *zero = real_constant(b, 0);
    if (is_zero(errors) || x == y)
        return zero;
    Value *are_apart = ir_binary(b, OP_GT, distance_between(b, copy_of(d->r, x), copy_of(d->r, y)), errors);
    return unknown_unless(b, ir_binary(b, OP_OR, are_apart, ir_binary(b, OP_EQ, errors, zero)));
}

static Value *operation_error(const Bounder *d, const Node *node, Value *result) {
    Builder *b = d->b;
    if (node->op == OP_SELECT) {
        Value *chosen =
            ir_select(b, copy_of(d->r, operand(node, 0)), error_of(d, operand(node, 1)), error_of(d, operand(node, 2)));
        return plus(b, chosen, error_of(d, operand(node, 0)));
    }
    if (op_has(node->op, COMPARES) && type_in(operand(node, 0)->type, FLOATS))
        return comparison_error(d, operand(node, 0), operand(node, 1));
    Value *error = own_error(b, node->op, result);
    for (int position = 0; position < node->operands.count; position++)
        error = plus(b, error, passed_on(d, node, position, result));
    return error;
}

// ---- Fields and their errors, as one list ----

static Values with_errors(const Bounder *d, Values old) {
    Values fields = copies_of(d->r, old);
    EACH (value, old)
        PUSH(d->b->arena, fields, error_of(d, value));
    return fields;
}

// `doubt` is the error of whatever chose these fields.
static void set_with_errors(const Bounder *d, Values old, Values fields, Value *doubt) {
    set_copies(d->r, old, fields);
    EACH (value, old) {
        Value *error = fields.items[old.count + value_at];
        d->errors[value->id] = value->rank ? error : plus(d->b, error, doubt);
    }
}

static Values bound_region(const Bounder *d, const Region *region);

// ---- Structure ----

static Value *sum_of_errors(const Bounder *d, Values old) {
    Value *sum = real_constant(d->b, 0);
    EACH (value, old)
        sum = plus(d->b, sum, error_of(d, value));
    return sum;
}

static void bound_read(const Bounder *d, const Node *read) {
    copy_node(d->r, read);
    Value *errors = error_of(d, operand(read, 0));
    Value *error = errors->rank ? ir_read(d->b, errors, copies_of(d->r, read_index(read))) : errors;
    d->errors[read->results.items[0]->id] = plus(d->b, error, sum_of_errors(d, read_index(read)));
}

static void bound_literal(const Bounder *d, const Node *literal) {
    copy_node(d->r, literal);
    Values errors = values_from(with_errors(d, literal->operands), literal->operands.count);
    d->errors[literal->results.items[0]->id] = ir_literal(d->b, errors);
}

static void bound_branch(const Bounder *d, const Node *node) {
    Node *branch = ir_begin_if(d->b, copy_of(d->r, operand(node, 0)));
    Values yes = bound_region(d, node->body);
    ir_else(d->b, branch);
    Values results = ir_end_if(d->b, branch, yes, bound_region(d, node->otherwise));
    set_with_errors(d, node->results, results, error_of(d, operand(node, 0)));
}

// The last of the state gathers the errors of the count and of the tests.
static void bound_loop(const Bounder *d, const Node *node) {
    Builder *b = d->b;
    Values count = values_slice(node->operands, 0, node->op == OP_FOR);
    Values initial = values_join(b->arena, with_errors(d, loop_initial(node)), VALUES(sum_of_errors(d, count)));
    Node *loop = ir_begin_loop(b, count.count ? copy_of(d->r, count.items[0]) : NULL, initial, NULL);
    set_copies(d->r, values_slice(node->body->parameters, 0, count.count), loop->body->parameters);
    set_with_errors(d, loop_state(node), loop_state(loop), real_constant(b, 0));
    Values next = bound_region(d, node->body);
    Value *doubt = values_last(loop_state(loop));
    EACH (test, node->body->nodes)
        if (test->op == OP_TEST)
            doubt = plus(b, doubt, error_of(d, operand(test, 0)));
    Values results = ir_end_loop(b, loop, values_join(b->arena, next, VALUES(doubt)));
    set_with_errors(d, node->results, results, values_last(results));
}

static void bound_kernel(const Bounder *d, const Node *node) {
    Node *kernel = ir_begin_kernel(d->b, copies_of(d->r, kernel_sizes(node)), NULL);
    set_copies(d->r, node->body->parameters, kernel->body->parameters);
    bound_region(d, node->body);
    ir_end_kernel(d->b, kernel);
}

static Values apply_to_fields(const Bounder *d, const Region *combine, Values left, Values right) {
    int width = combine->yields.count;
    set_with_errors(d, values_slice(combine->parameters, 0, width), left, real_constant(d->b, 0));
    set_with_errors(d, values_from(combine->parameters, width), right, real_constant(d->b, 0));
    return bound_region(d, combine);
}

static Region *bound_operator(const Bounder *d, const Node *sink, Values fields) {
    Region *body = d->b->region;
    ir_resume(d->b, body->parent);
    Region *combine = ir_begin_operator(d->b, fields);
    Values left = values_slice(combine->parameters, 0, fields.count);
    ir_end_operator(d->b, combine, apply_to_fields(d, sink->body, left, values_from(combine->parameters, left.count)));
    ir_resume(d->b, body);
    return combine;
}

static void bound_sink(const Bounder *d, const Node *sink) {
    Values fields = with_errors(d, sink_values(sink));
    Traits traits = {.whole = sink->traits.whole, .exclusive = sink->traits.exclusive};
    Values results = sink->op == OP_STORE
                         ? ir_store(d->b, fields, NO_VALUES, traits)
                         : (sink->op == OP_FOLD ? ir_fold : ir_scan)(d->b, fields, with_errors(d, sink_seeds(sink)),
                                                                     bound_operator(d, sink, fields), traits);
    set_with_errors(d, sink->results, results, real_constant(d->b, 0));
}

static void bound_node(const Bounder *d, const Node *node) {
    switch (node->op) {
    case OP_READ: bound_read(d, node); return;
    case OP_LITERAL: bound_literal(d, node); return;
    case OP_IF: bound_branch(d, node); return;
    case OP_FOR:
    case OP_WHILE: bound_loop(d, node); return;
    case OP_KERNEL: bound_kernel(d, node); return;
    case OP_STORE:
    case OP_FOLD:
    case OP_SCAN: bound_sink(d, node); return;
    default: break;
    }
    copy_node(d->r, node);
    if (is_scalar_op(node->op) || node->op == OP_CALL)
        d->errors[node->results.items[0]->id] = operation_error(d, node, copy_of(d->r, node->results.items[0]));
}

static Values bound_region(const Bounder *d, const Region *region) {
    EACH (node, region->nodes)
        bound_node(d, node);
    return with_errors(d, region->yields);
}

// ---- Whole operators ----

// Arrays are followed only from the kernel or the literal that makes them to their reads.
static void note_unbounded(const Node *node, void *state) {
    bool makes_arrays = false;
    EACH (result, node->results)
        makes_arrays |= result->rank > 0;
    bool is_followed =
        node->op == OP_LITERAL || node->op == OP_FOLD || (node->op == OP_STORE && !store_inner_sizes(node).count);
    if ((makes_arrays && !is_followed) || node->traits.segmented)
        *(bool *)state = true;
}

bool can_bound_errors(const Region *combine) {
    bool found = false;
    walk_region(combine, note_unbounded, &found);
    return !found || !rounds(combine);
}

static void forget_values(Value **errors, Values values) {
    EACH (value, values)
        errors[value->id] = NULL;
}

static void forget_errors(const Node *node, void *errors) {
    forget_values(errors, node->results);
    forget_values(errors, node->body ? node->body->parameters : NO_VALUES);
}

Bounded apply_with_errors(Rewriter *r, Value **errors, const Region *combine, Bounded left, Bounded right) {
    Arena *arena = r->b.arena;
    if (!rounds(combine))
        return exactly(&r->b, copy_region(r, combine, values_join(arena, left.values, right.values)));
    Values fields = apply_to_fields(&(Bounder){r, &r->b, errors}, combine, values_join(arena, left.values, left.errors),
                                    values_join(arena, right.values, right.errors));
    forget_values(errors, combine->parameters);
    walk_region(combine, forget_errors, errors);
    return (Bounded){values_slice(fields, 0, left.values.count), values_from(fields, left.values.count)};
}
