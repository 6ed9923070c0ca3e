// Arithmetic on untyped values: exact on integers, and in f64 on floats.
#include "lib/elaborate/elaborator.h"

enum { WIDE_BITS = 128 };

static bool shift_left(Wide x, Wide count, Wide *result) {
    if (count < 0 || count >= WIDE_BITS - 1)
        return *result = 0, count < 0 || x == 0;
    return !__builtin_mul_overflow(x, (Wide)1 << count, result);
}

// Whether the exact result fits in 128 bits. A divisor is not zero.
static bool compute_integer(Op op, Wide x, Wide y, Wide *result) {
    switch (op) {
    case OP_ADD: return !__builtin_add_overflow(x, y, result);
    case OP_SUB: return !__builtin_sub_overflow(x, y, result);
    case OP_MUL: return !__builtin_mul_overflow(x, y, result);
    case OP_NEG: return compute_integer(OP_SUB, 0, x, result);
    case OP_ABS: return compute_integer(x < 0 ? OP_SUB : OP_ADD, 0, x, result);
    case OP_SHL: return shift_left(x, y, result);
    case OP_DIV: return y == -1 ? compute_integer(OP_NEG, x, 0, result) : (*result = x / y, true);
    case OP_MOD: *result = y == -1 ? 0 : x % y; break;
    case OP_SHR: *result = x >> (y < 0 || y >= WIDE_BITS ? WIDE_BITS - 1 : y); break;
    case OP_AND: *result = x & y; break;
    case OP_OR: *result = x | y; break;
    case OP_NOT: *result = ~x; break;
    case OP_MIN: *result = x < y ? x : y; break;
    case OP_MAX: *result = x > y ? x : y; break;
    default: UNEXPECTED(op);
    }
    return true;
}

// Whether the operator has a meaning for integers of no particular width.
static bool is_exact(Op op) {
    return !op_has(op, WIDTH_BOUND);
}

static Object *compared(Elaborator *e, Op op, Type type, const Scalar *operands) {
    return typed_constant(e, ir_constant(e->b, PLICA_BOOL, scalar_evaluate(op, type, PLICA_BOOL, operands)));
}

// The error waits for run time, since a branch that is never taken may divide by zero.
static Object *divided_by_zero(Elaborator *e) {
    check_divisor(e, ir_index(e->b, 0));
    return integer_literal(e, 0);
}

static Object *on_integers(Elaborator *e, Op op, Number x, Number y) {
    if (op_has(op, COMPARES))
        return compared(e, op, PLICA_I64, (Scalar[]){{.i = x.integer > y.integer}, {.i = x.integer < y.integer}});
    if ((op == OP_DIV || op == OP_MOD) && y.integer == 0)
        return divided_by_zero(e);
    Wide result;
    if (!compute_integer(op, x.integer, y.integer, &result))
        REJECT(e, "write a float, or give it a type to let it wrap", "this constant does not fit in 128 bits");
    if (op == OP_DIV && result * y.integer != x.integer)
        REJECT(e, "for a fraction write a float, as in 1.0 / 2; to round down use floor_div",
               "%s / %s leaves a remainder", number_text(e, x), number_text(e, y));
    return integer_literal(e, result);
}

static Object *on_floats(Elaborator *e, Op op, Objects literals) {
    Scalar operands[3];
    EACH (item, literals)
        operands[item_at].f64 = real_of(*item->number);
    if (op_has(op, COMPARES))
        return compared(e, op, PLICA_F64, operands);
    return literal(e, (Number){true, ir_evaluate(e->b, op, PLICA_F64, PLICA_F64, operands).f64});
}

// ---- Choices made at run time ----

static Object *apply_in_carrier(Elaborator *e, Op op, Objects operands, Type carrier, Span span) {
    Values values = {0};
    EACH (item, operands)
        PUSH(e->arena, values, convert(e, item, carrier)->value);
    Value *result = ir_apply(e->b, op, values);
    return op_has(op, COMPARES) ? typed(e, result) : untyped_value(e, result, span);
}

// A sum, difference or product has its extremes where its operands have theirs.
static Object *on_integer_choices(Elaborator *e, Op op, Objects operands) {
    Span x = span_of(operands.items[0]), y = span_of(operands.items[operands.count - 1]), span;
    bool has_corners = op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG;
    if (!has_corners || !span_fits(join_spans(x, y), PLICA_I64))
        return NULL;
    for (int corner = 0; corner < 4; corner++) {
        Number end = {0};
        compute_integer(op, (corner & 1 ? x.low : x.high).integer, (corner & 2 ? y.low : y.high).integer, &end.integer);
        span = corner ? join_spans(span, (Span){end, end}) : (Span){end, end};
    }
    return span_fits(span, PLICA_I64) ? apply_in_carrier(e, op, operands, PLICA_I64, span) : NULL;
}

Object *compute_untyped(Elaborator *e, Op op, Objects operands) {
    bool in_floats = operators[op].types == FLOATS, all_literals = true;
    EACH (item, operands) {
        in_floats |= type_of(item) == PLICA_F64;
        all_literals &= item->kind == OBJECT_LITERAL;
    }
    if (op == OP_XOR && (all_literals || in_floats))
        REJECT(e, "for a power use 10 ** 6 or 1e6; for an exclusive or, give one side a type",
               "`^` is not allowed between untyped values");
    if (in_floats && !type_in(PLICA_F64, operators[op].types))
        return NULL;
    if (in_floats)
        return all_literals ? on_floats(e, op, operands)
                            : apply_in_carrier(e, op, operands, PLICA_F64, (Span){{true}, {true}});
    if (!all_literals)
        return on_integer_choices(e, op, operands);

    Number first = *operands.items[0]->number, last = *operands.items[operands.count - 1]->number;
    return is_exact(op) ? on_integers(e, op, first, last) : NULL;
}

Wide constant_integer(Elaborator *e, const Object *object, const char *what) {
    if (!is_known(object) || !type_in(type_of(object), INTEGERS))
        REJECT(e, "a constant is made of literals, ranks and constant sizes", "%s must be a constant integer, not %s",
               what, describe(e, object));
    if (object->kind == OBJECT_LITERAL)
        return object->number->integer;
    Scalar value = constant_of(object->value);
    return type_in(type_of(object), SIGNED) ? (Wide)value.i : (Wide)value.u;
}
