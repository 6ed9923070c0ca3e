// Conversions, minima and maxima, whose exact forms differ from target to target.
#include "jit/target/target.h"

#include <math.h>

// A 64-bit integer that an f64 holds exactly, and that rounds to the same f32: its lowest 11 bits become a sticky one.
static LLVMValueRef round_to_odd(const Emitter *e, Type type, LLVMValueRef x) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef low = constant_like(e, type, (Scalar){.u = 0x7ff}, x);
    LLVMValueRef sticky = LLVMBuildOr(b, x, LLVMBuildAdd(b, LLVMBuildAnd(b, x, low, ""), low, ""), "");
    LLVMValueRef bias = constant_like(e, type, (Scalar){.u = type == PLICA_I64 ? UINT64_C(1) << 52 : 0}, x);
    LLVMValueRef limit = constant_like(e, type, (Scalar){.u = UINT64_C(1) << 53}, x);
    LLVMValueRef exact = LLVMBuildICmp(b, LLVMIntULT, LLVMBuildAdd(b, x, bias, ""), limit, "");
    return LLVMBuildSelect(b, exact, x, LLVMBuildAnd(b, sticky, LLVMBuildNot(b, low, ""), ""), "");
}

// For NEON, LLVM takes 64-bit integers to f32 by way of f64, which would round twice.
LLVMValueRef integer_to_float(const Emitter *e, Type from, Type to, LLVMValueRef x) {
    if (e->isa == ISA_NEON && to == PLICA_F32 && type_size(from) == 8)
        x = round_to_odd(e, from, x);
    return LLVMBuildCast(e->builder, type_in(from, SIGNED) ? LLVMSIToFP : LLVMUIToFP, x,
                         shaped_like(scalar_type(e, to), x), "");
}

bool shifts_by_words(const Emitter *e, Operands in) {
    return e->isa == ISA_AVX512 && (in.type == PLICA_I8 || in.type == PLICA_U8) && is_vector(in.x) &&
           !LLVMIsConstant(in.y);
}

// AVX-512 shifts 16-bit words by counts of their own, so the even bytes and the odd ones take turns.
LLVMValueRef shift_bytes(const Emitter *e, Operands in) {
    LLVMBuilderRef b = e->builder;
    LLVMOpcode shift = in.type == PLICA_I8 ? LLVMAShr : LLVMLShr;
    LLVMTypeRef bytes = LLVMTypeOf(in.x),
                words = LLVMVectorType(memory_type(e, PLICA_U16), LLVMGetVectorSize(bytes) / 2);
    LLVMValueRef counts = call_simple(e, "llvm.umin", REFS(in.y, constant_like(e, PLICA_U8, (Scalar){.u = 8}, in.x)));
    LLVMValueRef x = LLVMBuildBitCast(b, in.x, words, "");
    counts = LLVMBuildBitCast(b, counts, words, "");
    LLVMValueRef eight = constant_like(e, PLICA_U16, (Scalar){.u = 8}, x);
    LLVMValueRef low_byte = constant_like(e, PLICA_U16, (Scalar){.u = 0xff}, x);
    LLVMValueRef low = in.type == PLICA_I8 ? LLVMBuildShl(b, x, eight, "") : LLVMBuildAnd(b, x, low_byte, "");
    low = LLVMBuildBinOp(b, shift, low, LLVMBuildAnd(b, counts, low_byte, ""), "");
    low = in.type == PLICA_I8 ? LLVMBuildLShr(b, low, eight, "") : low;
    LLVMValueRef high = LLVMBuildBinOp(b, shift, x, LLVMBuildLShr(b, counts, eight, ""), "");
    high = LLVMBuildAnd(b, high, LLVMBuildNot(b, low_byte, ""), "");
    return LLVMBuildBitCast(b, LLVMBuildOr(b, high, low, ""), bytes, "");
}

// x86's own instruction: `y` when the two are equal or unordered.
static LLVMValueRef native_extreme(const Emitter *e, Op op, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef wins = LLVMBuildFCmp(e->builder, op == OP_MIN ? LLVMRealOLT : LLVMRealOGT, x, y, "");
    return LLVMBuildSelect(e->builder, wins, x, y, "");
}

// An AVX-512 operation on floats, for every lane and in the current rounding mode. `y` and `control` may be NULL.
static Term call_avx512(const Emitter *e, const char *stem, Term x, LLVMValueRef y, LLVMValueRef control) {
    bool single = x.type == PLICA_F32;
    const char *name = arena_format(e->arena, "llvm.x86.avx512.mask.%s.%s.512", stem, single ? "ps" : "pd");
    LLVMValueRef pieces[MOST_LANES];
    for (int piece = 0; piece < register_count(e, x.type); piece++) {
        LLVMValueRef arguments[6] = {nth_register(e, x.type, x.ref, piece)}, *next = arguments + 1;
        if (y)
            *next++ = nth_register(e, x.type, y, piece);
        if (control)
            *next++ = control;
        *next++ = arguments[0];
        *next++ = LLVMConstAllOnes(memory_type(e, single ? PLICA_U16 : PLICA_U8));
        *next++ = int32(e, 4);
        pieces[piece] = call_intrinsic(e, name, NULL, 0, arguments, (int)(next - arguments));
    }
    return varying(x.type, join_registers(e, x.type, pieces));
}

bool has_quiet_extremes(const Emitter *e) {
    return e->isa != ISA_NEON;
}

bool quietly_orders_zeros(const Emitter *e) {
    return e->isa == ISA_AVX512;
}

Term quiet_extreme(const Emitter *e, Op op, Term x, Term y) {
    enum { MINIMUM_WITH_ITS_SIGN = 4, MAXIMUM_WITH_ITS_SIGN = 5 };
    if (!quietly_orders_zeros(e))
        return varying(x.type, native_extreme(e, op, y.ref, x.ref));
    LLVMValueRef control = int32(e, op == OP_MIN ? MINIMUM_WITH_ITS_SIGN : MAXIMUM_WITH_ITS_SIGN);
    return call_avx512(e, "range", x, y.ref, control);
}

bool adders_take_extremes(const Emitter *e) {
    return e->isa == ISA_AVX512;
}

// y * 1 + x rounds as y + x does. LLVM would make that addition of it, if it could see the 1.
Term add_on_multipliers(Emitter *e, Term x, Term y) {
    Term one = portable_cast(e, x.type, portable_with(e, OP_ADD, e->zero, 1));
    return apply_to_terms(e, portable_instructions, OP_FMA, x.type, (Term[]){y, one, x});
}

// Whether a float, or every lane of a vector of floats, is one constant. If so, `*value` is set to it.
static bool known_real(LLVMValueRef ref, double *value) {
    LLVMValueRef first =
        LLVMIsAConstantDataVector(ref) || LLVMIsAConstantAggregateZero(ref) ? LLVMGetAggregateElement(ref, 0) : ref;
    for (unsigned lane = 1; first != ref && lane < LLVMGetVectorSize(LLVMTypeOf(ref)); lane++)
        if (LLVMGetAggregateElement(ref, lane) != first)
            return false;
    *value = LLVMIsAConstantFP(first) ? LLVMConstRealGetDouble(first, &(LLVMBool){0}) : 0;
    return LLVMIsAConstantFP(first);
}

// Against a constant that is no NaN, the native instruction is right but for max(-0, 0), which adding 0 mends.
static LLVMValueRef bounded(const Emitter *e, Op op, LLVMValueRef x, LLVMValueRef y, double bound) {
    LLVMValueRef result = native_extreme(e, op, y, x);
    return op == OP_MAX && bound == 0 ? LLVMBuildFAdd(e->builder, result, y, "") : result;
}

// The two orders of the native instruction differ only for NaNs and zeros. Their OR is a NaN if either is, and has the
// sign of the minimum; their AND has that of the maximum.
LLVMValueRef float_extreme(const Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    if (e->isa == ISA_NEON || (e->isa == ISA_PTX && type == PLICA_F32)) // PTX's min.f64 drops a NaN
        return call_simple(e, op == OP_MIN ? "llvm.minimum" : "llvm.maximum", REFS(x, y));
    double bound;
    bool is_number = known_real(y, &bound) && !isnan(bound);
    if (is_number && (bound != 0 || !signbit(bound)))
        return bounded(e, op, x, y, bound);
    LLVMBuilderRef b = e->builder;
    LLVMValueRef unordered = LLVMBuildFCmp(b, LLVMRealUNO, x, y, "");
    bool in_lanes = is_vector(x);
    if (op == OP_MAX && in_lanes && quietly_orders_zeros(e))
        return LLVMBuildSelect(b, unordered,
                               constant_like(e, type, scalar_convert(PLICA_F64, type, (Scalar){.f64 = NAN}), x),
                               quiet_extreme(e, op, varying(type, x), varying(type, y)).ref, "");
    LLVMTypeRef bits = shaped_like(memory_type(e, integer_as_wide(type)), x);
    LLVMValueRef one = LLVMBuildBitCast(b, native_extreme(e, op, x, y), bits, "");
    LLVMValueRef other = LLVMBuildBitCast(b, native_extreme(e, op, y, x), bits, "");
    LLVMValueRef result =
        op == OP_MIN ? LLVMBuildOr(b, one, other, "")
                     : LLVMBuildOr(b, LLVMBuildAnd(b, one, other, ""), LLVMBuildSExt(b, unordered, bits, ""), "");
    return LLVMBuildBitCast(b, result, LLVMTypeOf(x), "");
}

Term look_up_natively(const Emitter *e, const double *table, Term index) {
    LLVMValueRef entries[TABLE_LENGTH], pieces[MOST_LANES];
    for (int entry = 0; entry < TABLE_LENGTH; entry++)
        entries[entry] = real(e, index.type, table[entry]).ref;
    unsigned width = (unsigned)(vector_bytes(e) / type_size(index.type));
    LLVMValueRef low = LLVMConstVector(entries, width), high = LLVMConstVector(entries + TABLE_LENGTH - width, width);
    for (int piece = 0; piece < register_count(e, index.type); piece++) {
        LLVMValueRef places = LLVMBuildBitCast(e->builder, nth_register(e, index.type, index.ref, piece),
                                               shaped_like(memory_type(e, integer_as_wide(index.type)), low), "");
        pieces[piece] = width == TABLE_LENGTH
                            ? call_intrinsic(e, "llvm.x86.avx512.permvar.sf.512", NULL, 0, REFS(low, places))
                            : call_intrinsic(e, "llvm.x86.avx512.vpermi2var.pd.512", NULL, 0, REFS(low, places, high));
    }
    return varying(index.type, join_registers(e, index.type, pieces));
}

Term scale_natively(const Emitter *e, Term x, Term exponent) {
    return call_avx512(e, "scalef", x, exponent.ref, NULL);
}

Term native_fraction(const Emitter *e, Term x) {
    enum { POSITIVE_OR_NAN = 12 };
    return call_avx512(e, "getmant", x, NULL, int32(e, POSITIVE_OR_NAN));
}

Term native_exponent(const Emitter *e, Term x) {
    return call_avx512(e, "getexp", x, NULL, NULL);
}

Term confine_natively(const Emitter *e, Term x, double limit) {
    enum { SMALLER_WITH_THE_FIRST_SIGN = 2 };
    return call_avx512(e, "range", x, vector_of(e, real(e, x.type, limit)), int32(e, SMALLER_WITH_THE_FIRST_SIGN));
}
