#include "lib/opt/groupings.h"

#include "lib/opt/rounding.h"

const char ASSOCIATIVITY_HINT[] = "for a serial loop, use accumulate(a, z, f); or map first and then combine, as in "
                                  "sum(x * x); or if only rounding or other data part the two, write associative(f)";

// The error bounds are only to first order, and take the operator's own constants as exact.
static const double MARGIN = 4;

// An operator may be approximate by design, as with a tiny number that guards a divisor. This much is forgiven of how
// far it moves its left operand. A share of the result's size would hide an accumulator that takes small steps.
static const double FORGIVEN = 1e-6;

static Value *has_no_nan(Builder *b, Triple triple) {
    Value *holds = ir_bool(b, true);
    Values fields = values_join(b->arena, triple.a, values_join(b->arena, triple.b, triple.c));
    EACH (field, fields)
        if (type_in(field->type, REALS)) {
            Value *number = ir_cast(b, working_type(field->type), field);
            holds = ir_binary(b, OP_AND, holds, ir_binary(b, OP_EQ, number, number));
        }
    return holds;
}

// One field on its way through the operator.
typedef struct Field {
    Value *a, *ab, *from_left, *from_right, *error;
} Field;

// A NaN or an infinity anywhere makes this false.
static Value *disagrees(Builder *b, Field field) {
    if (!type_in(field.a->type, REALS))
        return ir_binary(b, OP_AND, ir_binary(b, OP_NE, field.from_left, field.from_right),
                         ir_binary(b, OP_EQ, field.error, real_constant(b, 0)));
    Value *moved =
        ir_binary(b, OP_ADD, distance_between(b, field.a, field.ab), distance_between(b, field.ab, field.from_left));
    Value *tolerance = ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, field.error, real_constant(b, MARGIN)),
                                 ir_binary(b, OP_MUL, moved, real_constant(b, FORGIVEN)));
    return ir_binary(b, OP_GT, distance_between(b, field.from_left, field.from_right), tolerance);
}

Groupings group_both_ways(Rewriter *r, Value **errors, const Region *combine, Triple triple) {
    Builder *b = &r->b;
    Bounded first = exactly(b, triple.a), second = exactly(b, triple.b), third = exactly(b, triple.c);
    Bounded ab = apply_with_errors(r, errors, combine, first, second);
    Bounded bc = apply_with_errors(r, errors, combine, second, third);
    Bounded left = apply_with_errors(r, errors, combine, ab, third);
    Bounded right = apply_with_errors(r, errors, combine, first, bc);
    Groupings groupings = {left.values, right.values};
    Value *are_numbers = has_no_nan(b, triple);
    for (int at = 0; at < triple.a.count; at++) {
        Field field = {triple.a.items[at], ab.values.items[at], left.values.items[at], right.values.items[at],
                       ir_binary(b, OP_ADD, left.errors.items[at], right.errors.items[at])};
        PUSH(b->arena, groupings.disagree, ir_binary(b, OP_AND, are_numbers, disagrees(b, field)));
    }
    return groupings;
}
