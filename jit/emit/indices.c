// Arithmetic on indices and other i64s. Vectors of those are long and slow, so the work is done on the first lane's
// scalar, or in 32 bits, wherever that gives the same answer.
#include "jit/emit/operators.h"

// ---- Borders and positions ----

static Term floor_modulo(Emitter *e, Term x, Term period) {
    Term rest = binary(e, OP_MOD, x, period);
    return choose(e, with(e, OP_LT, rest, 0), binary(e, OP_ADD, rest, period), rest);
}

static Term mirror(Emitter *e, Term x, Term size) {
    Term period = with(e, OP_SUB, with(e, OP_MUL, size, 2), 2), place = floor_modulo(e, x, period);
    return choose(e, binary(e, OP_LT, place, size), place, binary(e, OP_SUB, period, place));
}

// Neighbouring positions share one scalar division, and what each lane adds to it is small enough for an f32.
static Term unflatten(Emitter *e, Term position, Term size) {
    if (position.step != 1 || !is_uniform(size))
        return binary(e, OP_DIV, position, size);
    Term first = uniform(PLICA_I64, position.ref), rows = binary(e, OP_DIV, first, size);
    Term room = binary(e, OP_SUB, size, binary(e, OP_SUB, first, binary(e, OP_MUL, rows, size)));
    Term short_size = with(e, OP_MIN, size, MOST_LANES);
    Term ahead = binary(e, OP_SUB, short_size, with(e, OP_MIN, room, MOST_LANES));
    ahead.step = 1;
    Term more = binary(e, OP_DIV, cast_term(e, PLICA_I16, ahead), cast_term(e, PLICA_I16, short_size));
    return binary(e, OP_ADD, rows, cast_term(e, PLICA_I64, more));
}

static Term index_operation(Emitter *e, Op op, const Term *in) {
    switch (op) {
    case OP_CLAMP: return with(e, OP_MAX, binary(e, OP_MIN, in[0], with(e, OP_SUB, in[1], 1)), 0);
    case OP_MIRROR: return mirror(e, in[0], in[1]);
    case OP_WRAP: return floor_modulo(e, in[0], in[1]);
    case OP_LINEAR: return binary(e, OP_ADD, binary(e, OP_MUL, in[0], in[1]), in[2]);
    case OP_QUOTIENT: return unflatten(e, in[0], in[1]);
    case OP_REMAINDER: return binary(e, OP_SUB, in[0], binary(e, OP_MUL, unflatten(e, in[0], in[1]), in[1]));
    default: UNEXPECTED(op);
    }
}

// ---- Without vectors of i64 ----

Term lanes_below(Emitter *e, Term index, Term limit) {
    Term first = uniform(PLICA_I64, index.ref),
         end = uniform(PLICA_I64, call_simple(e, "llvm.sadd.sat", REFS(index.ref, integer(e, e->lanes).ref)));
    Term count = binary(e, OP_SUB, binary(e, OP_MAX, binary(e, OP_MIN, limit, end), first), first);
    return varying(PLICA_BOOL, first_lanes(e, count, e->lanes));
}

Term neighbours_below(Emitter *e, Term counter, int offset, Term limit) {
    int bytes = vector_bytes(e) / e->lanes; // so that they fill one register
    Type type = bytes < 2 ? PLICA_I8 : bytes < 4 ? PLICA_I16 : PLICA_I32;
    Term room = binary(e, OP_SUB, limit, uniform(PLICA_I64, counter.ref));
    room = with(e, OP_MAX, with(e, OP_MIN, room, INT8_MAX), INT8_MIN);
    Term places = with(e, OP_ADD, varying(type, lane_numbers(scalar_type(e, type), e->lanes, 1)), offset);
    return binary(e, OP_LT, places, cast_term(e, type, room));
}

// Converts the first lane alone, so that no i64 vector is made.
static Term narrow_linear(Emitter *e, Type type, Term x) {
    LLVMValueRef first = splat(e, cast_term(e, type, uniform(x.type, x.ref)).ref, e->lanes);
    return varying(type, LLVMBuildAdd(e->builder, first, lane_numbers(scalar_type(e, type), e->lanes, x.step), ""));
}

// Up to 32 bits, a negative index is beyond any limit as an unsigned number too.
static Term inside_narrowly(Emitter *e, Term index, Term size) {
    Term limit = cast_term(e, PLICA_U32, with(e, OP_MIN, size, INT64_C(1) << 31));
    return binary(e, OP_LT, cast_term(e, PLICA_U32, index), limit);
}

static Term widen(Emitter *e, Term x) {
    Term wide = emit_plain_operation(e, OP_CAST, PLICA_I64, &x);
    wide.narrower = arena_copy(e->arena, &x, sizeof x);
    return wide;
}

static Term inside(Emitter *e, const Term *in) {
    const Term *narrower = in[0].narrower;
    if (in[0].step == 1 && is_uniform(in[1]))
        return binary(e, OP_AND, lanes_below(e, in[0], in[1]), unary(e, OP_NOT, lanes_below(e, in[0], integer(e, 0))));
    bool fits_i32 = narrower && narrower->type != PLICA_U32 && type_size(narrower->type) < 8;
    if (fits_i32 && is_uniform(in[1]))
        return inside_narrowly(e, *narrower, in[1]);
    return emit_plain_operation(e, OP_INSIDE, PLICA_BOOL, in);
}

// ---- In 32 bits while the values allow ----

// Whether every lane, active or not, is so small that no operation below overflows an i32.
static Term is_small(Emitter *e, Term x) {
    enum { SMALL = INT32_MAX - (1 << 27) }; // leaves room for a linear term's other lanes
    if (x.narrower && type_size(x.narrower->type) < 4)
        return truth(e, true);
    Term first = x.step ? uniform(x.type, x.ref) : x;
    int64_t bias = x.type == PLICA_I64 ? SMALL : 0;
    Term small = type_in(x.type, FLOATS)
                     ? with(e, OP_LT, unary(e, OP_ABS, x), SMALL)
                     : with(e, OP_LT, cast_term(e, PLICA_U64, with(e, OP_ADD, first, bias)), SMALL + bias);
    return small.varying ? unary(e, OP_NOT, any_lane(e, unary(e, OP_NOT, small).ref)) : small;
}

static bool is_long(Type type) {
    return type == PLICA_I64 || type == PLICA_U64;
}

// Targets divide long integers one lane at a time, and most convert them to and from floats in that way too.
static bool is_slow_when_long(const Emitter *e, Op op, Type type, const Term *in) {
    if (op == OP_CAST) {
        bool from_long = is_long(in[0].type) && type_in(type, FLOATS) && !in[0].narrower;
        bool to_long = type == PLICA_I64 && type_in(in[0].type, FLOATS);
        return (from_long || to_long) && !is_uniform(in[0]) && !converts_long_integers(e);
    }
    bool divides_long = (op == OP_DIV || op == OP_MOD) && is_long(type);
    if (!divides_long || (is_uniform(in[0]) && is_uniform(in[1])))
        return false;
    int64_t divisor;
    bool is_constant_divisor = is_uniform(in[1]) && known_integer(in[1].ref, &divisor);
    bool shifts = is_constant_divisor && divisor > 0 && !(divisor & (divisor - 1));
    return !shifts || in[0].step;
}

static Term narrowed(Emitter *e, Term x) {
    if (!type_in(x.type, FLOATS))
        return cast_term(e, PLICA_I32, x);
    LLVMTypeRef type = shaped_like(scalar_type(e, PLICA_I32), x.ref);
    return varying(PLICA_I32, LLVMBuildFPToSI(e->builder, x.ref, type, ""));
}

// LLVM would write out a division for each lane, which takes long to compile and runs no faster.
static Term divide_each(Emitter *e, Op op, Term x, Term y) {
    Spilled dividends = spill(e, x), divisors = spill(e, y);
    LLVMValueRef buffer = stack_room(e, LLVMVectorType(memory_type(e, x.type), (unsigned)e->lanes));
    LaneLoop loop = lanes_begin(e, NULL);
    Term result = binary(e, op, lane_of(e, dividends, loop.lane), lane_of(e, divisors, loop.lane));
    LLVMBuildStore(e->builder, result.ref, nth_element(e, x.type, buffer, loop.lane.ref));
    lanes_end(e, loop);
    return varying(x.type, load_vector(e, x.type, buffer, NULL));
}

static Term narrowly_if_small(Emitter *e, Op op, Type type, const Term *in) {
    Term x = in[0], y = in[op != OP_CAST];
    Variable result = variable(e, constant(e, type, (Scalar){0}), true);
    Branch large = rarely_begin(e, unary(e, OP_NOT, binary(e, OP_AND, is_small(e, x), is_small(e, y))));
    set(e, result,
        op == OP_CAST || LLVMIsConstant(y.ref) ? emit_plain_operation(e, op, type, in) : divide_each(e, op, x, y));
    if_else(e, &large);
    set(e, result, cast_term(e, type, op == OP_CAST ? narrowed(e, x) : binary(e, op, narrowed(e, x), narrowed(e, y))));
    if_end(e, large);
    return get(e, result);
}

// ---- Without a division while the values allow ----

static bool may_spare_division(Op op, Type type, const Term *in) {
    bool takes_remainder = op == OP_MOD && type_in(type, INTEGERS) && type_size(type) >= 4;
    return takes_remainder && in[0].varying && is_uniform(in[1]) && !LLVMIsConstant(in[1].ref);
}

// A periodic index is seldom more than one turn out. No lane is near if the period is not positive. Inactive
// lanes count too, since a read at a WRAP needs no mask.
static Term remainder_if_near(Emitter *e, const Term *in) {
    Term x = in[0], period = in[1];
    Term turned = choose(e, binary(e, OP_GE, x, period), binary(e, OP_SUB, x, period), x);
    Term is_near = binary(e, OP_LT, turned, period);
    if (type_in(x.type, SIGNED))
        is_near = binary(e, OP_AND, is_near, binary(e, OP_GT, turned, unary(e, OP_NEG, period)));
    Variable result = variable(e, turned, true);
    Branch far = if_begin(e, any_lane(e, unary(e, OP_NOT, is_near).ref));
    bool narrows = is_long(x.type) && take_shortcut(e, SWITCH_NARROW_INDICES);
    set(e, result, (narrows ? narrowly_if_small : emit_plain_operation)(e, OP_MOD, x.type, in));
    if_end(e, far);
    return get(e, result);
}

bool emit_index_operation(Emitter *e, Op op, Type type, const Term *in, Term *result) {
    Term x = in[0];
    bool casts_integer = op == OP_CAST && type_in(x.type, INTEGERS) && type_in(type, INTEGERS);
    if (op == OP_INSIDE)
        *result = inside(e, in);
    else if (operators[op].types == INDICES)
        *result = index_operation(e, op, in);
    else if (casts_integer && x.step && type != PLICA_I64)
        *result = narrow_linear(e, type, x);
    else if (casts_integer && x.varying && type == PLICA_I64)
        *result = widen(e, x);
    else if (may_spare_division(op, type, in) && take_shortcut(e, SWITCH_NEAR_REMAINDERS))
        *result = remainder_if_near(e, in);
    else if (is_slow_when_long(e, op, type, in) && take_shortcut(e, SWITCH_NARROW_INDICES))
        *result = narrowly_if_small(e, op, type, in);
    else
        return false;
    return true;
}
