#include "jit/llvm/values.h"

#include <string.h>

LLVMTypeRef memory_type(const Emitter *e, Type type) {
    if (type_in(type, FLOATS))
        return type == PLICA_F32 ? LLVMFloatTypeInContext(context_of(e)) : LLVMDoubleTypeInContext(context_of(e));
    return LLVMIntTypeInContext(context_of(e), 8 * (unsigned)type_size(type));
}

LLVMTypeRef scalar_type(const Emitter *e, Type type) {
    return type == PLICA_BOOL ? LLVMInt1TypeInContext(context_of(e)) : memory_type(e, type);
}

LLVMTypeRef pointer_type(const Emitter *e) {
    return LLVMPointerTypeInContext(context_of(e), 0);
}

bool is_vector(LLVMValueRef ref) {
    return LLVMGetTypeKind(LLVMTypeOf(ref)) == LLVMVectorTypeKind;
}

LLVMTypeRef shaped_like(LLVMTypeRef type, LLVMValueRef model) {
    LLVMTypeRef shape = LLVMTypeOf(model);
    return LLVMGetTypeKind(shape) == LLVMVectorTypeKind ? LLVMVectorType(type, LLVMGetVectorSize(shape)) : type;
}

Term constant(const Emitter *e, Type type, Scalar value) {
    unsigned bits = type == PLICA_BOOL ? 1 : 8 * (unsigned)type_size(type);
    LLVMValueRef ref =
        LLVMConstInt(LLVMIntTypeInContext(context_of(e), bits), value.u << (64 - bits) >> (64 - bits), false);
    return uniform(type, LLVMConstBitCast(ref, scalar_type(e, type)));
}

LLVMValueRef constant_like(const Emitter *e, Type type, Scalar value, LLVMValueRef model) {
    LLVMValueRef ref = constant(e, type, value).ref;
    LLVMTypeRef shape = LLVMTypeOf(model);
    return LLVMGetTypeKind(shape) == LLVMVectorTypeKind ? splat(e, ref, (int)LLVMGetVectorSize(shape)) : ref;
}

Term integer(const Emitter *e, int64_t value) {
    return constant(e, PLICA_I64, (Scalar){.i = value});
}

Term real(const Emitter *e, Type type, double value) {
    return constant(e, type, scalar_convert(PLICA_F64, type, (Scalar){.f64 = value}));
}

Term truth(const Emitter *e, bool value) {
    return constant(e, PLICA_BOOL, (Scalar){.u = value});
}

LLVMValueRef int32(const Emitter *e, int value) {
    return constant(e, PLICA_I32, (Scalar){.i = value}).ref;
}

bool known_integer(LLVMValueRef ref, int64_t *value) {
    if (!LLVMIsAConstantInt(ref))
        return false;
    bool flag = LLVMGetIntTypeWidth(LLVMTypeOf(ref)) == 1;
    *value = flag ? (int64_t)LLVMConstIntGetZExtValue(ref) : LLVMConstIntGetSExtValue(ref);
    return true;
}

bool is_known(Term term, int64_t value) {
    int64_t found;
    return is_uniform(term) && known_integer(term.ref, &found) && found == value;
}

Term opaque(const Emitter *e, Term term) {
    LLVMValueRef zero = LLVMBuildTrunc(e->builder, e->zero.ref, scalar_type(e, term.type), "");
    return uniform(term.type, LLVMBuildXor(e->builder, term.ref, zero, ""));
}

Term term_of(const Emitter *e, const Value *value) {
    return is_constant(value) ? constant(e, value->type, constant_of(value)) : e->terms[value->id];
}

Term *terms_of(const Emitter *e, Values values) {
    Term *terms = NEW_ARRAY(e->arena, Term, values.count);
    EACH (value, values)
        terms[value_at] = term_of(e, value);
    return terms;
}

void bind_terms(Emitter *e, Values values, const Term *terms) {
    EACH (value, values)
        e->terms[value->id] = terms[value_at];
}

// ---- Vectors ----

LLVMValueRef shuffle(const Emitter *e, LLVMValueRef low, LLVMValueRef high, int count, const int *lanes) {
    LLVMValueRef order[MOST_LANES];
    for (int lane = 0; lane < count; lane++)
        order[lane] = int32(e, lanes[lane]);
    high = high ? high : LLVMConstNull(LLVMTypeOf(low));
    return LLVMBuildShuffleVector(e->builder, low, high, LLVMConstVector(order, (unsigned)count), "");
}

LLVMValueRef pick_lanes(const Emitter *e, LLVMValueRef low, LLVMValueRef high, int count, int first, int step) {
    if (first == 0 && step == 1 && count == (int)LLVMGetVectorSize(LLVMTypeOf(low)))
        return low;
    int lanes[MOST_LANES];
    for (int lane = 0; lane < count; lane++)
        lanes[lane] = first + lane * step;
    return shuffle(e, low, high, count, lanes);
}

Term lanes_from(const Emitter *e, Term vector, int first) {
    if (e->lanes == 1)
        return uniform(vector.type, LLVMBuildExtractElement(e->builder, vector.ref, int32(e, first), ""));
    return varying(vector.type, pick_lanes(e, vector.ref, NULL, e->lanes, first, 1));
}

LLVMValueRef concatenate(const Emitter *e, const LLVMValueRef *pieces, int count) {
    if (count == 1)
        return pieces[0];
    LLVMValueRef low = concatenate(e, pieces, count / 2), high = concatenate(e, pieces + count / 2, count / 2);
    return pick_lanes(e, low, high, 2 * (int)LLVMGetVectorSize(LLVMTypeOf(low)), 0, 1);
}

LLVMValueRef splat(const Emitter *e, LLVMValueRef scalar, int lanes) {
    LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), (unsigned)lanes));
    return pick_lanes(e, LLVMBuildInsertElement(e->builder, empty, scalar, int32(e, 0), ""), empty, lanes, 0, 0);
}

LLVMValueRef lane_numbers(LLVMTypeRef type, int lanes, int64_t step) {
    LLVMValueRef numbers[MOST_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        unsigned spare = 64 - LLVMGetIntTypeWidth(type);
        numbers[lane] = LLVMConstInt(type, (uint64_t)lane * (uint64_t)step << spare >> spare, false);
    }
    return LLVMConstVector(numbers, (unsigned)lanes);
}

Term lane_ids(const Emitter *e) {
    return varying(PLICA_I32, lane_numbers(scalar_type(e, PLICA_I32), e->lanes, 1));
}

LLVMValueRef vector_of(const Emitter *e, Term term) {
    if (term.varying)
        return term.ref;
    LLVMValueRef vector = splat(e, term.ref, e->lanes);
    if (!term.step)
        return vector;
    return LLVMBuildAdd(e->builder, vector, lane_numbers(LLVMTypeOf(term.ref), e->lanes, term.step), "");
}

// ---- Calls and C structs ----

LLVMValueRef call_intrinsic(const Emitter *e, const char *name, const LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *arguments, int count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(e->module, id, (LLVMTypeRef *)overloads, (size_t)overload_count);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments, (unsigned)count, "");
}

LLVMValueRef call_simple(const Emitter *e, const char *name, LLVMValueRef *arguments, int count) {
    return call_intrinsic(e, name, TYPES(LLVMTypeOf(arguments[0])), arguments, count);
}

LLVMTypeRef function_type(const Emitter *e, LLVMTypeRef result, const LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = NEW_ARRAY(e->arena, LLVMTypeRef, count);
    for (int at = 0; at < count; at++)
        types[at] = LLVMTypeOf(arguments[at]);
    return LLVMFunctionType(result, types, (unsigned)count, false);
}

LLVMValueRef call_address(const Emitter *e, LLVMValueRef address, LLVMTypeRef result, LLVMValueRef *arguments,
                          int count) {
    return LLVMBuildCall2(e->builder, function_type(e, result, arguments, count), address, arguments, (unsigned)count,
                          "");
}

static LLVMValueRef mark_pure(const Emitter *e, LLVMValueRef call) {
    static const char *const names[] = {"memory", "nounwind", "willreturn"}; // `memory` with no bits set is none
    for (int at = 0; at < COUNT_OF(names); at++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(names[at], strlen(names[at]));
        LLVMAddCallSiteAttribute(call, (unsigned)LLVMAttributeFunctionIndex,
                                 LLVMCreateEnumAttribute(context_of(e), kind, 0));
    }
    return call;
}

LLVMValueRef call_pure(const Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    function = function ? function : LLVMAddFunction(e->module, name, function_type(e, result, arguments, count));
    return mark_pure(e, call_address(e, function, result, arguments, count));
}

LLVMValueRef nth_element(const Emitter *e, Type type, LLVMValueRef base, LLVMValueRef offset) {
    return LLVMBuildGEP2(e->builder, memory_type(e, type), base, &offset, 1, "");
}

LLVMValueRef member_address(const Emitter *e, LLVMValueRef base, size_t offset) {
    return LLVMBuildGEP2(e->builder, memory_type(e, PLICA_U8), base, REFS(integer(e, (int64_t)offset).ref), "");
}

LLVMValueRef load_pointer(const Emitter *e, LLVMValueRef base, size_t offset) {
    return LLVMBuildLoad2(e->builder, pointer_type(e), member_address(e, base, offset), "");
}

Term load_integer(const Emitter *e, LLVMValueRef base, size_t offset) {
    return uniform(PLICA_I64,
                   LLVMBuildLoad2(e->builder, memory_type(e, PLICA_I64), member_address(e, base, offset), ""));
}

void set_metadata(const Emitter *e, LLVMValueRef instruction, const char *name, LLVMValueRef *operands, int count) {
    unsigned kind = LLVMGetMDKindIDInContext(context_of(e), name, (unsigned)strlen(name));
    LLVMSetMetadata(instruction, kind, LLVMMDNodeInContext(context_of(e), operands, (unsigned)count));
}
