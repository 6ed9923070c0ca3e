// Conversions to and from f16, which is held as its 16 bits. They all go by way of f32.
#include "jit/emit/operators.h"

#include "lib/scalar/half.h"

// An f32 has 13 more bits of fraction, and its exponent's bias is 112 more.
enum { EXTRA_BITS = 13, REBIAS = 112 << 23 };

static Term to_bits(Emitter *e, Term single) {
    return reinterpret(e, PLICA_U32, single);
}

// ---- With the processor's instructions ----

static LLVMValueRef convert_natively(Emitter *e, Op op, Type type, Operands in) {
    (void)op;
    LLVMTypeRef half = shaped_like(LLVMHalfTypeInContext(context_of(e)), in.x);
    LLVMTypeRef result = shaped_like(scalar_type(e, type), in.x);
    if (type == PLICA_F16)
        return LLVMBuildBitCast(e->builder, LLVMBuildFPTrunc(e->builder, in.x, half, ""), result, "");
    return LLVMBuildFPExt(e->builder, LLVMBuildBitCast(e->builder, in.x, half, ""), result, "");
}

// ---- Without them ----

// Multiplying mends the bias, and normalises a subnormal number.
static Term widen_by_bits(Emitter *e, Term half) {
    Term bits = cast_term(e, PLICA_U32, reinterpret(e, PLICA_U16, half));
    Term magnitude = with(e, OP_AND, bits, HALF_SIGN - 1), shifted = with(e, OP_SHL, magnitude, EXTRA_BITS);
    Term finite = binary(e, OP_MUL, reinterpret(e, PLICA_F32, shifted), real(e, PLICA_F32, 0x1p112));
    Term wide =
        choose(e, with(e, OP_LT, magnitude, HALF_INFINITY), to_bits(e, finite), with(e, OP_OR, shifted, 0x7f800000));
    return reinterpret(e, PLICA_F32, binary(e, OP_OR, wide, with(e, OP_SHL, with(e, OP_AND, bits, HALF_SIGN), 16)));
}

// Adding a half leaves a subnormal result in the lowest bits, rounded. A normal one is rounded to even as an integer.
static Term narrow_by_bits(Emitter *e, Term single) {
    Term magnitude = unary(e, OP_ABS, single), bits = to_bits(e, magnitude), half = real(e, PLICA_F32, 0.5);
    Term subnormal = binary(e, OP_SUB, to_bits(e, binary(e, OP_ADD, magnitude, half)), to_bits(e, half));
    Term is_odd = with(e, OP_AND, with(e, OP_SHR, bits, EXTRA_BITS), 1);
    Term rounded = with(e, OP_ADD, binary(e, OP_ADD, bits, is_odd), (1 << (EXTRA_BITS - 1)) - 1 - REBIAS);
    Term normal = with(e, OP_MIN, with(e, OP_SHR, rounded, EXTRA_BITS), HALF_INFINITY);
    Term number = choose(e, binary(e, OP_LT, magnitude, real(e, PLICA_F32, 0x1p-14)), subnormal, normal);
    Term result = choose(e, binary(e, OP_EQ, single, single), number, constant(e, PLICA_U32, (Scalar){.u = HALF_NAN}));
    Term sign = with(e, OP_AND, with(e, OP_SHR, to_bits(e, single), 16), HALF_SIGN);
    return reinterpret(e, PLICA_F16, cast_term(e, PLICA_U16, binary(e, OP_OR, result, sign)));
}

// ---- Any type ----

// Cuts an f64 to the digits of an f32, whose last is set if any was dropped. Rounding again then does no harm.
static Term round_to_odd(Emitter *e, Term wide) {
    enum { DROPPED = (1 << 29) - 1 };
    Term bits = reinterpret(e, PLICA_U64, wide), sticky = with(e, OP_ADD, with(e, OP_AND, bits, DROPPED), DROPPED);
    return reinterpret(e, PLICA_F64, with(e, OP_AND, binary(e, OP_OR, bits, sticky), ~(int64_t)DROPPED));
}

Term convert_half(Emitter *e, Type type, Term x) {
    bool is_native = instruction_sets[e->isa].converts_halves;
    if (x.type == PLICA_F16)
        return cast_term(e, type,
                         is_native ? apply_to_terms(e, convert_natively, OP_CAST, PLICA_F32, &x) : widen_by_bits(e, x));
    Term single = cast_term(e, PLICA_F32, x.type == PLICA_F64 ? round_to_odd(e, x) : x);
    return is_native ? apply_to_terms(e, convert_natively, OP_CAST, PLICA_F16, &single) : narrow_by_bits(e, single);
}
