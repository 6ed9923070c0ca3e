// Each operator is total, as in the IR: the cases in which LLVM would give poison are selected away.
#include "jit/llvm/arithmetic.h"

#include <math.h>
#include <stdlib.h>

static LLVMValueRef number(const Emitter *e, Operands in, int64_t value) {
    return constant_like(e, in.type, scalar_of(in.type, value), in.x);
}

static LLVMValueRef compare(const Emitter *e, Op op, Operands in) {
    static const LLVMRealPredicate real[] = {LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT,
                                             LLVMRealOLE, LLVMRealOGT, LLVMRealOGE};
    static const LLVMIntPredicate whole[2][6] = {
        {LLVMIntEQ, LLVMIntNE, LLVMIntULT, LLVMIntULE, LLVMIntUGT, LLVMIntUGE},
        {LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntSLE, LLVMIntSGT, LLVMIntSGE}};
    if (type_in(in.type, FLOATS))
        return LLVMBuildFCmp(e->builder, real[op - OP_EQ], in.x, in.y, "");
    return LLVMBuildICmp(e->builder, whole[type_in(in.type, SIGNED)][op - OP_EQ], in.x, in.y, "");
}

// ---- Conversions ----

static LLVMValueRef real_bound(const Emitter *e, Op op, Operands in, double bound) {
    in.y = constant_like(e, in.type, scalar_convert(PLICA_F64, in.type, (Scalar){.f64 = bound}), in.x);
    return compare(e, op, in);
}

static LLVMValueRef saturate(const Emitter *e, Type to, Operands in) {
    LLVMBuilderRef b = e->builder;
    bool is_signed = type_in(to, SIGNED);
    double limit = ldexp(1, 8 * type_size(to) - is_signed);
    LLVMTypeRef type = shaped_like(scalar_type(e, to), in.x);
    LLVMValueRef cut = LLVMBuildCast(b, is_signed ? LLVMFPToSI : LLVMFPToUI, in.x, type, "");
    LLVMValueRef result =
        LLVMBuildSelect(b, real_bound(e, OP_GT, in, is_signed ? -limit : 0), cut, LLVMConstNull(type), "");
    if (is_signed)
        result = LLVMBuildSelect(b, real_bound(e, OP_LE, in, -limit),
                                 constant_like(e, to, scalar_identity(OP_MAX, to), in.x), result, "");
    return LLVMBuildSelect(b, real_bound(e, OP_GE, in, limit), constant_like(e, to, scalar_identity(OP_MIN, to), in.x),
                           result, "");
}

static LLVMValueRef cast(const Emitter *e, Type to, Operands in) {
    LLVMTypeRef type = shaped_like(scalar_type(e, to), in.x);
    bool is_signed = type_in(in.type, SIGNED);
    if (to == PLICA_BOOL)
        return compare(e, OP_NE, (Operands){in.type, in.x, number(e, in, 0)});
    if (type_in(in.type, FLOATS))
        return type_in(to, FLOATS) ? LLVMBuildFPCast(e->builder, in.x, type, "") : saturate(e, to, in);
    if (type_in(to, FLOATS))
        return LLVMBuildCast(e->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, in.x, type, "");
    return LLVMBuildIntCast2(e->builder, in.x, type, is_signed, "");
}

// ---- Floats ----

static LLVMValueRef real_operation(Emitter *e, Op op, Operands in) {
    switch (op) {
    case OP_ADD: return LLVMBuildFAdd(e->builder, in.x, in.y, "");
    case OP_SUB: return LLVMBuildFSub(e->builder, in.x, in.y, "");
    case OP_MUL: return LLVMBuildFMul(e->builder, in.x, in.y, "");
    case OP_DIV: return LLVMBuildFDiv(e->builder, in.x, in.y, "");
    case OP_NEG: return LLVMBuildFNeg(e->builder, in.x, "");
    case OP_ABS: return call_simple(e, "llvm.fabs", REFS(in.x));
    case OP_FLOOR: return call_simple(e, "llvm.floor", REFS(in.x));
    case OP_CEIL: return call_simple(e, "llvm.ceil", REFS(in.x));
    case OP_TRUNC: return call_simple(e, "llvm.trunc", REFS(in.x));
    case OP_ROUND: return call_simple(e, "llvm.roundeven", REFS(in.x));
    case OP_SQRT: return call_simple(e, "llvm.sqrt", REFS(in.x));
    case OP_COPYSIGN: return call_simple(e, "llvm.copysign", REFS(in.x, in.y));
    case OP_FMA: return call_simple(e, "llvm.fma", REFS(in.x, in.y, in.z));
    default: UNEXPECTED(op);
    }
}

// ---- Integers ----

// No target divides vectors of integers, but the truncated quotient of two narrow ones is exact in floating point.
static LLVMValueRef quotient(const Emitter *e, Operands in) {
    bool is_signed = type_in(in.type, SIGNED);
    if (type_size(in.type) == 8 || LLVMIsConstant(in.y) || !is_vector(in.x))
        return LLVMBuildBinOp(e->builder, is_signed ? LLVMSDiv : LLVMUDiv, in.x, in.y, "");
    Type real = type_size(in.type) == 4 ? PLICA_F64 : PLICA_F32;
    LLVMValueRef exact = LLVMBuildFDiv(e->builder, cast(e, real, in), cast(e, real, (Operands){in.type, in.y}), "");
    return LLVMBuildCast(e->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, exact, LLVMTypeOf(in.x), "");
}

// The two divisors that trap, 0 and -1, are replaced by 1.
static LLVMValueRef divide(const Emitter *e, Op op, Operands in) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef zero = LLVMBuildIsNull(b, in.y, ""), negates = LLVMConstNull(LLVMTypeOf(zero));
    if (type_in(in.type, SIGNED))
        negates = LLVMBuildICmp(b, LLVMIntEQ, in.y, number(e, in, -1), "");
    in.y = LLVMBuildSelect(b, LLVMBuildOr(b, zero, negates, ""), number(e, in, 1), in.y, "");
    LLVMValueRef whole = quotient(e, in);
    if (op == OP_MOD)
        return LLVMBuildSub(b, in.x, LLVMBuildMul(b, whole, in.y, ""), "");
    return LLVMBuildSelect(b, negates, LLVMBuildNeg(b, in.x, ""), whole, "");
}

static LLVMValueRef shift(const Emitter *e, Op op, Operands in) {
    LLVMValueRef most = number(e, in, 8 * type_size(in.type) - 1);
    if (op == OP_SHR && type_in(in.type, SIGNED))
        return LLVMBuildAShr(e->builder, in.x, call_simple(e, "llvm.umin", REFS(in.y, most)), "");
    LLVMValueRef shifted = LLVMBuildBinOp(e->builder, op == OP_SHL ? LLVMShl : LLVMLShr, in.x, in.y, "");
    return LLVMBuildSelect(e->builder, LLVMBuildICmp(e->builder, LLVMIntULE, in.y, most, ""), shifted, number(e, in, 0),
                           "");
}

static LLVMValueRef multiply_high(const Emitter *e, Operands in) {
    LLVMBuilderRef b = e->builder;
    bool is_signed = type_in(in.type, SIGNED);
    LLVMTypeRef wide = shaped_like(LLVMIntTypeInContext(context_of(e), 16 * (unsigned)type_size(in.type)), in.x);
    LLVMValueRef product = LLVMBuildMul(b, LLVMBuildIntCast2(b, in.x, wide, is_signed, ""),
                                        LLVMBuildIntCast2(b, in.y, wide, is_signed, ""), "");
    LLVMValueRef width = LLVMBuildZExt(b, number(e, in, 8 * (int64_t)type_size(in.type)), wide, "");
    return LLVMBuildTrunc(b, LLVMBuildLShr(b, product, width, ""), LLVMTypeOf(in.x), "");
}

static LLVMValueRef integer_operation(const Emitter *e, Op op, Operands in) {
    bool is_signed = type_in(in.type, SIGNED);
    LLVMValueRef defined = truth(e, false).ref;
    switch (op) {
    case OP_ADD: return LLVMBuildAdd(e->builder, in.x, in.y, "");
    case OP_SUB: return LLVMBuildSub(e->builder, in.x, in.y, "");
    case OP_MUL: return LLVMBuildMul(e->builder, in.x, in.y, "");
    case OP_DIV:
    case OP_MOD: return divide(e, op, in);
    case OP_AND: return LLVMBuildAnd(e->builder, in.x, in.y, "");
    case OP_OR: return LLVMBuildOr(e->builder, in.x, in.y, "");
    case OP_XOR: return LLVMBuildXor(e->builder, in.x, in.y, "");
    case OP_SHL:
    case OP_SHR: return shift(e, op, in);
    case OP_NEG: return LLVMBuildNeg(e->builder, in.x, "");
    case OP_NOT: return LLVMBuildNot(e->builder, in.x, "");
    case OP_ABS: return is_signed ? call_simple(e, "llvm.abs", REFS(in.x, defined)) : in.x;
    case OP_MIN: return call_simple(e, is_signed ? "llvm.smin" : "llvm.umin", REFS(in.x, in.y));
    case OP_MAX: return call_simple(e, is_signed ? "llvm.smax" : "llvm.umax", REFS(in.x, in.y));
    case OP_POPCOUNT: return call_simple(e, "llvm.ctpop", REFS(in.x));
    case OP_CLZ: return call_simple(e, "llvm.ctlz", REFS(in.x, defined));
    case OP_CTZ: return call_simple(e, "llvm.cttz", REFS(in.x, defined));
    case OP_ROTL: return call_simple(e, "llvm.fshl", REFS(in.x, in.x, in.y));
    case OP_ROTR: return call_simple(e, "llvm.fshr", REFS(in.x, in.x, in.y));
    case OP_MUL_HIGH: return multiply_high(e, in);
    default: UNEXPECTED(op);
    }
}

LLVMValueRef portable_instructions(Emitter *e, Op op, Type type, Operands in) {
    if (op == OP_CAST)
        return cast(e, type, in);
    if (op == OP_BITCAST)
        return LLVMBuildBitCast(e->builder, in.x, shaped_like(scalar_type(e, type), in.x), "");
    if (op == OP_INSIDE)
        return LLVMBuildICmp(e->builder, LLVMIntULT, in.x, in.y, "");
    if (op_has(op, COMPARES))
        return compare(e, op, in);
    return type_in(in.type, FLOATS) ? real_operation(e, op, in) : integer_operation(e, op, in);
}

// ---- Any operator ----

// Whether the result of `op` on terms that do not vary is linear, and if so its step.
static bool linear_step(Op op, Term x, Term y, int64_t *step) {
    enum { MOST_STEP = 1 << 20 };
    int64_t factor;
    switch (op) {
    case OP_ADD: *step = x.step + y.step; break;
    case OP_SUB: *step = x.step - y.step; break;
    case OP_NEG: *step = -x.step; break;
    case OP_MUL:
        if ((x.step && y.step) || !known_integer(x.step ? y.ref : x.ref, &factor) ||
            __builtin_mul_overflow(x.step + y.step, factor, step))
            return false;
        break;
    default: return false;
    }
    return *step >= -MOST_STEP && *step <= MOST_STEP;
}

Term choose(Emitter *e, Term condition, Term yes, Term no) {
    if (is_uniform(condition) && !yes.varying && !no.varying && yes.step == no.step)
        return (Term){LLVMBuildSelect(e->builder, condition.ref, yes.ref, no.ref, ""), yes.type, false, yes.step};
    if (is_known(condition, true) || is_known(condition, false))
        return is_known(condition, true) ? yes : no;
    return varying(yes.type, LLVMBuildSelect(e->builder, condition.ref, vector_of(e, yes), vector_of(e, no), ""));
}

Term apply_to_terms(Emitter *e, Instructions *instructions, Op op, Type type, const Term *operands) {
    int arity = operators[op].arity;
    Term x = operands[0], y = operands[arity > 1], z = operands[arity - 1];
    int64_t step = 0;
    bool all_uniform = is_uniform(x) && is_uniform(y) && is_uniform(z);
    if (all_uniform || (!x.varying && !y.varying && linear_step(op, x, y, &step)))
        return (Term){instructions(e, op, type, (Operands){z.type, x.ref, y.ref, z.ref}), type, false, step};
    Operands in = {z.type, vector_of(e, x), arity > 1 ? vector_of(e, y) : NULL, arity > 2 ? vector_of(e, z) : NULL};
    return varying(type, instructions(e, op, type, in));
}

Term portable_binary(Emitter *e, Op op, Term x, Term y) {
    Type type = op_has(op, COMPARES) ? PLICA_BOOL : x.type;
    return apply_to_terms(e, portable_instructions, op, type, (Term[]){x, y});
}

Term portable_with(Emitter *e, Op op, Term x, int64_t y) {
    return portable_binary(e, op, x, constant(e, x.type, scalar_of(x.type, y)));
}

Term portable_cast(Emitter *e, Type type, Term x) {
    return apply_to_terms(e, portable_instructions, OP_CAST, type, &x);
}

Term reinterpret(Emitter *e, Type type, Term x) {
    return apply_to_terms(e, portable_instructions, OP_BITCAST, type, &x);
}
