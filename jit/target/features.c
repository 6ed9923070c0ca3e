// What each target has, and its ways with registers, masks and shuffles.
#include "jit/target/target.h"

int vector_bytes(const Emitter *e) {
    return instruction_sets[e->isa].vector_bytes;
}

int vector_registers(const Emitter *e) {
    return instruction_sets[e->isa].vector_registers;
}

bool has_mask_registers(const Emitter *e) {
    return instruction_sets[e->isa].has_mask_registers;
}

bool has_fma(const Emitter *e) {
    return instruction_sets[e->isa].has_fma;
}

int register_count(const Emitter *e, Type type) {
    return (e->lanes * type_size(type) + vector_bytes(e) - 1) / vector_bytes(e);
}

LLVMValueRef nth_register(const Emitter *e, Type type, LLVMValueRef vector, int piece) {
    int width = vector_bytes(e) / type_size(type), order[MOST_LANES];
    for (int lane = 0; lane < width; lane++)
        order[lane] = (piece * width + lane) % e->lanes;
    return shuffle(e, vector, NULL, width, order);
}

LLVMValueRef join_registers(const Emitter *e, Type type, const LLVMValueRef *pieces) {
    return pick_lanes(e, concatenate(e, pieces, register_count(e, type)), NULL, e->lanes, 0, 1);
}

// LLVM turns a select on a constant mask into a shuffle, where a mask register would cost nothing. So the mask is
// hidden.
LLVMValueRef fixed_mask(Emitter *e, uint64_t bits) {
    if (e->isa == ISA_AVX512)
        return bits_to_mask(e, portable_with(e, OP_XOR, e->zero, (int64_t)bits).ref);
    LLVMValueRef flags[MOST_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        flags[lane] = truth(e, bits >> lane & 1).ref;
    return LLVMConstVector(flags, (unsigned)e->lanes);
}

bool shifts_cheaply(const Emitter *e, int lanes) {
    return e->isa == ISA_AVX512 && lanes <= 16;
}

// LLVM would move a mask register's bits one by one.
LLVMValueRef shuffle_terms(const Emitter *e, Term low, const Term *high, const int *order) {
    if (low.type != PLICA_BOOL || !has_mask_registers(e))
        return shuffle(e, low.ref, high ? high->ref : NULL, e->lanes, order);
    LLVMValueRef other = high ? to_memory(e, PLICA_BOOL, high->ref) : NULL;
    return from_memory(e, PLICA_BOOL, shuffle(e, to_memory(e, PLICA_BOOL, low.ref), other, e->lanes, order));
}

// LLVM makes two instructions of a shuffle of 32-bit lanes across 16 bytes, unless it cannot see the order.
LLVMValueRef permute_lanes(Emitter *e, Term vector, const int *order, int run) {
    bool whole = (e->isa == ISA_AVX2 || e->isa == ISA_AVX512) && e->lanes * 4 == vector_bytes(e);
    if (!whole || type_size(vector.type) != 4 || run <= 4)
        return shuffle_terms(e, vector, NULL, order);
    Term places = varying(PLICA_I32, shuffle(e, lane_ids(e).ref, NULL, e->lanes, order));
    places = portable_binary(e, OP_OR, places, portable_cast(e, PLICA_I32, e->zero));
    LLVMValueRef words = LLVMBuildBitCast(e->builder, vector.ref, LLVMTypeOf(places.ref), "");
    const char *name = e->isa == ISA_AVX2 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512";
    return LLVMBuildBitCast(e->builder, call_intrinsic(e, name, NULL, 0, REFS(words, places.ref)),
                            LLVMTypeOf(vector.ref), "");
}

Term seal_shuffle(Emitter *e, Term vector) {
    if (type_size(vector.type) < 4)
        return vector;
    Term floats = reinterpret(e, type_size(vector.type) == 4 ? PLICA_F32 : PLICA_F64, vector);
    return reinterpret(e, vector.type, varying(floats.type, call_simple(e, "llvm.arithmetic.fence", REFS(floats.ref))));
}

// On AVX-512, LLVM makes an AND of masks into a masked comparison, which takes several times as long.
Term unchained(const Emitter *e, Term mask) {
    if (e->isa != ISA_AVX512)
        return mask;
    return varying(PLICA_BOOL, LLVMBuildXor(e->builder, mask.ref, bits_to_mask(e, e->zero.ref), ""));
}

int shuffled_entries(const Emitter *e, Type type) {
    return e->isa == ISA_AVX512                      ? 2 * vector_bytes(e) / type_size(type)
           : e->isa == ISA_AVX2 && type == PLICA_U32 ? 8
                                                     : 0;
}

LLVMValueRef shuffle_entries(const Emitter *e, LLVMValueRef table, Term places) {
    int width = vector_bytes(e) / type_size(places.type);
    const char *name = arena_format(e->arena, "llvm.x86.avx512.vpermi2var.%s.512",
                                    places.type == PLICA_U16   ? "hi"
                                    : places.type == PLICA_U32 ? "d"
                                                               : "q");
    LLVMValueRef pieces[MOST_LANES];
    for (int piece = 0; piece < register_count(e, places.type); piece++) {
        LLVMValueRef order = nth_register(e, places.type, places.ref, piece);
        pieces[piece] = e->isa == ISA_AVX2 ? call_intrinsic(e, "llvm.x86.avx2.permd", NULL, 0, REFS(table, order))
                                           : call_intrinsic(e, name, NULL, 0,
                                                            REFS(pick_lanes(e, table, NULL, width, 0, 1), order,
                                                                 pick_lanes(e, table, NULL, width, width, 1)));
    }
    return join_registers(e, places.type, pieces);
}

bool converts_long_integers(const Emitter *e) {
    return e->isa != ISA_SSE && e->isa != ISA_AVX2;
}

const char *maths_suffix(Isa isa) {
    static const char *const suffixes[] = {"sse4", "avx2", "avx512f", "advsimd"};
    return suffixes[isa];
}

LLVMValueRef first_lanes(const Emitter *e, Term count, int lanes) {
    if (e->isa == ISA_AVX512) {
        LLVMValueRef bits = call_intrinsic(e, "llvm.x86.bmi.bzhi.64", NULL, 0, REFS(integer(e, -1).ref, count.ref));
        bits = LLVMBuildTrunc(e->builder, bits, LLVMIntTypeInContext(context_of(e), (unsigned)lanes), "");
        return LLVMBuildBitCast(e->builder, bits, LLVMVectorType(scalar_type(e, PLICA_BOOL), (unsigned)lanes), "");
    }
    int bytes = vector_bytes(e) / lanes; // so that they fill one register
    LLVMTypeRef type = memory_type(e, bytes < 2 ? PLICA_I8 : bytes < 4 ? PLICA_I16 : PLICA_I32);
    LLVMValueRef limit = splat(e, LLVMBuildTrunc(e->builder, count.ref, type, ""), lanes);
    return LLVMBuildICmp(e->builder, LLVMIntSLT, lane_numbers(type, lanes, 1), limit, "");
}
