// LLVM's portable intrinsics for masks become hundreds of scalar instructions where the target lacks the operation.
#include "jit/emit/target.h"

#include <llvm/Config/llvm-config.h>
#include <math.h>
#include <string.h>

int vector_bytes(const Emitter *e) {
    return e->isa == ISA_AVX512 ? 64 : e->isa == ISA_AVX2 ? 32 : 16;
}

int vector_registers(const Emitter *e) {
    return e->isa == ISA_AVX512 || e->isa == ISA_NEON ? 32 : 16;
}

bool has_mask_registers(const Emitter *e) {
    return e->isa == ISA_AVX512;
}

bool has_fma(const Emitter *e) {
    return e->isa != ISA_SSE;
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

// LLVM turns a select on a constant into a shuffle, where a mask register would have cost nothing.
LLVMValueRef fixed_mask(Emitter *e, uint64_t bits) {
    if (e->isa == ISA_AVX512)
        return bits_to_mask(e, with(e, OP_XOR, e->zero, (int64_t)bits).ref);
    LLVMValueRef flags[MOST_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        flags[lane] = truth(e, bits >> lane & 1).ref;
    return LLVMConstVector(flags, (unsigned)e->lanes);
}

bool shifts_cheaply(const Emitter *e, int lanes) {
    return e->isa == ISA_AVX512 && lanes <= 16;
}

// LLVM makes two instructions of a shuffle of 32-bit lanes across 16 bytes, unless it cannot see the order.
LLVMValueRef permute_lanes(Emitter *e, Term vector, const int *order, int run) {
    bool whole = (e->isa == ISA_AVX2 || e->isa == ISA_AVX512) && e->lanes * 4 == vector_bytes(e);
    if (!whole || type_size(vector.type) != 4 || run <= 4)
        return shuffle(e, vector.ref, NULL, e->lanes, order);
    Term places = varying(PLICA_I32, shuffle(e, lane_ids(e).ref, NULL, e->lanes, order));
    places = binary(e, OP_OR, places, cast_term(e, PLICA_I32, e->zero));
    LLVMValueRef words = LLVMBuildBitCast(e->builder, vector.ref, LLVMTypeOf(places.ref), "");
    const char *name = e->isa == ISA_AVX2 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512";
    return LLVMBuildBitCast(e->builder, call_intrinsic(e, name, NULL, 0, REFS(words, places.ref)),
                            LLVMTypeOf(vector.ref), "");
}

bool converts_long_integers(const Emitter *e) {
    return e->isa != ISA_SSE && e->isa != ISA_AVX2;
}

const char *maths_suffix(Isa isa) {
    static const char *const suffixes[] = {"sse4", "avx2", "avx512f", "advsimd"};
    return suffixes[isa];
}

LLVMValueRef first_lanes(const Emitter *e, Term count, int lanes) {
    int bytes = vector_bytes(e) / lanes; // so that they fill one register
    LLVMTypeRef type = memory_type(e, bytes < 2 ? PLICA_I8 : bytes < 4 ? PLICA_I16 : PLICA_I32);
    LLVMValueRef limit = splat(e, LLVMBuildTrunc(e->builder, count.ref, type, ""), lanes);
    return LLVMBuildICmp(e->builder, LLVMIntSLT, lane_numbers(type, lanes, 1), limit, "");
}

// ---- Masked loads and stores ----

bool masks_natively(const Emitter *e, Type type) {
    return e->isa == ISA_AVX512 || (e->isa == ISA_AVX2 && type_size(type) >= 4);
}

LLVMValueRef nth_element(const Emitter *e, Type type, LLVMValueRef base, LLVMValueRef offset) {
    return LLVMBuildGEP2(e->builder, memory_type(e, type), base, &offset, 1, "");
}

static LLVMValueRef aligned(LLVMValueRef access, Type type) {
    LLVMSetAlignment(access, (unsigned)type_size(type));
    return access;
}

static void copy_element(const Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from) {
    LLVMBuildStore(e->builder, LLVMBuildLoad2(e->builder, memory_type(e, type), from, ""), to);
}

// A masked load, store or gather, with the alignment right after the address. LLVM 22 made that an attribute.
static LLVMValueRef call_masked(const Emitter *e, const char *name, const LLVMTypeRef *overloads, int overload_count,
                                LLVMValueRef *arguments, int count) {
    if (LLVM_VERSION_MAJOR < 22)
        return call_intrinsic(e, name, overloads, overload_count, arguments, count);
    unsigned at = LLVMIsAConstantInt(arguments[1]) ? 1 : 2;
    uint64_t alignment = LLVMConstIntGetZExtValue(arguments[at]);
    memmove(arguments + at, arguments + at + 1, (count - at - 1) * sizeof *arguments);
    LLVMValueRef call = call_intrinsic(e, name, overloads, overload_count, arguments, count - 1);
    unsigned align = LLVMGetEnumAttributeKindForName("align", strlen("align"));
    LLVMAddCallSiteAttribute(call, at, LLVMCreateEnumAttribute(LLVMGetModuleContext(e->module), align, alignment));
    return call;
}

static void copy_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, LLVMValueRef mask) {
    LaneLoop loop = lanes_begin(e, mask);
    copy_element(e, type, nth_element(e, type, to, loop.lane.ref), nth_element(e, type, from, loop.lane.ref));
    lanes_end(e, loop);
}

// A piece for each bit of the count.
void copy_first_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, Term count, int lanes) {
    for (int piece = lanes; piece; piece /= 2) {
        Branch branch = if_begin(e, with(e, OP_NE, with(e, OP_AND, count, piece), 0));
        LLVMValueRef done = with(e, OP_AND, count, -2 * (int64_t)piece).ref;
        LLVMBuildMemCpy(e->builder, nth_element(e, type, to, done), 1, nth_element(e, type, from, done), 1,
                        integer(e, (int64_t)piece * type_size(type)).ref);
        if_end(e, branch);
    }
}

// Most masks are those of a row's last vector.
static void store_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, LLVMValueRef mask) {
    Term bits = uniform(PLICA_I64, mask_bits(e, mask));
    Branch gaps = if_begin(e, with(e, OP_NE, binary(e, OP_AND, bits, with(e, OP_ADD, bits, 1)), 0));
    copy_lanes(e, type, to, from, mask);
    if_else(e, &gaps);
    copy_first_lanes(e, type, to, from, count_lanes(e, mask), (int)LLVMGetVectorSize(LLVMTypeOf(mask)));
    if_end(e, gaps);
}

LLVMValueRef on_stack(const Emitter *e, LLVMValueRef vector) {
    LLVMValueRef buffer = stack_room(e, LLVMTypeOf(vector));
    LLVMBuildStore(e->builder, vector, buffer);
    return buffer;
}

LLVMValueRef load_vector(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef mask) {
    LLVMTypeRef whole = LLVMVectorType(memory_type(e, type), (unsigned)e->lanes);
    if (!mask)
        return aligned(LLVMBuildLoad2(e->builder, whole, address, ""), type);
    if (masks_natively(e, type))
        return call_masked(e, "llvm.masked.load", TYPES(whole, pointer_type(e)),
                           REFS(address, int32(e, type_size(type)), mask, LLVMConstNull(whole)));
    LLVMValueRef buffer = on_stack(e, LLVMConstNull(whole));
    copy_lanes(e, type, buffer, address, mask);
    return LLVMBuildLoad2(e->builder, whole, buffer, "");
}

void store_vector(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, LLVMValueRef mask) {
    if (!mask)
        aligned(LLVMBuildStore(e->builder, vector, address), type);
    else if (masks_natively(e, type))
        call_masked(e, "llvm.masked.store", TYPES(LLVMTypeOf(vector), pointer_type(e)),
                    REFS(vector, address, int32(e, type_size(type)), mask));
    else
        store_lanes(e, type, address, on_stack(e, vector), mask);
}

// Without a masked gather, the inactive lanes read an active one's element, which needs no branch.
LLVMValueRef gather(Emitter *e, Type type, LLVMValueRef base, LLVMValueRef offsets) {
    LLVMValueRef mask = e->mask;
    if (mask && (e->isa != ISA_AVX512 || type_size(type) < 4)) {
        LLVMValueRef safe = LLVMBuildExtractElement(e->builder, offsets, first_lane(e, mask).ref, "");
        offsets = LLVMBuildSelect(e->builder, mask, offsets, splat(e, safe, e->lanes), "");
        mask = NULL;
    }
    LLVMValueRef addresses = nth_element(e, type, base, offsets);
    LLVMTypeRef whole = shaped_like(memory_type(e, type), offsets);
    mask = mask ? mask : splat(e, truth(e, true).ref, e->lanes);
    return call_masked(e, "llvm.masked.gather", TYPES(whole, LLVMTypeOf(addresses)),
                       REFS(addresses, int32(e, type_size(type)), mask, LLVMConstNull(whole)));
}

// ---- Compression ----

// For each mask of 8 / `words` elements, the 32-bit words that bring its elements to the front, a byte each.
static LLVMValueRef compression_table(const Emitter *e, int words) {
    const char *name = words == 1 ? "compress_32" : "compress_64";
    LLVMValueRef table = LLVMGetNamedGlobal(e->module, name);
    if (table)
        return table;
    char rows[256][8] = {{0}};
    int count = 1 << 8 / words;
    for (int mask = 0; mask < count; mask++)
        for (int word = 0, kept = 0; word < 8; word++)
            if (mask >> word / words & 1)
                rows[mask][kept++] = (char)word;
    LLVMValueRef bytes = LLVMConstStringInContext(e->context, rows[0], 8 * (unsigned)count, true);
    table = LLVMAddGlobal(e->module, LLVMTypeOf(bytes), name);
    LLVMSetInitializer(table, bytes);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    return table;
}

static LLVMValueRef compress_by_table(const Emitter *e, LLVMValueRef vector, LLVMValueRef mask) {
    LLVMValueRef table = compression_table(e, 8 / (int)LLVMGetVectorSize(LLVMTypeOf(mask)));
    LLVMTypeRef words = LLVMVectorType(memory_type(e, PLICA_I32), 8),
                bytes = LLVMVectorType(memory_type(e, PLICA_I8), 8);
    LLVMValueRef row = nth_element(e, PLICA_I64, table, mask_bits(e, mask));
    LLVMValueRef order =
        LLVMBuildZExt(e->builder, aligned(LLVMBuildLoad2(e->builder, bytes, row, ""), PLICA_I8), words, "");
    LLVMValueRef moved =
        call_intrinsic(e, "llvm.x86.avx2.permd", NULL, 0, REFS(LLVMBuildBitCast(e->builder, vector, words, ""), order));
    return LLVMBuildBitCast(e->builder, moved, LLVMTypeOf(vector), "");
}

// Compresses in a register: the form that writes memory is microcoded on AMD. Narrow elements go as 32-bit ones.
static LLVMValueRef compress_register(const Emitter *e, Type type, LLVMValueRef vector, LLVMValueRef mask) {
    if (type_size(type) < 4) {
        LLVMValueRef wide = LLVMBuildZExt(e->builder, vector, shaped_like(memory_type(e, PLICA_I32), vector), "");
        return LLVMBuildTrunc(e->builder, compress_register(e, PLICA_I32, wide, mask), LLVMTypeOf(vector), "");
    }
    if (e->isa == ISA_AVX2)
        return compress_by_table(e, vector, mask);
    return call_simple(e, "llvm.x86.avx512.mask.compress", REFS(vector, vector, mask));
}

// Each lane is written over the one before unless that was kept, which needs no branch.
static void store_every_lane(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, Term bits) {
    LLVMValueRef buffer = on_stack(e, vector);
    for (int lane = 0; lane < e->lanes; lane++) {
        copy_element(e, type, address, nth_element(e, type, buffer, integer(e, lane).ref));
        address = nth_element(e, type, address, with(e, OP_AND, with(e, OP_SHR, bits, lane), 1).ref);
    }
}

void store_compressed(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, LLVMValueRef mask, bool roomy) {
    int lanes = e->lanes, piece = vector_bytes(e) / (type_size(type) < 4 ? 4 : type_size(type));
    Term bits = uniform(PLICA_I64, mask_bits(e, mask));
    if ((e->isa != ISA_AVX2 && e->isa != ISA_AVX512) || lanes < piece) {
        LLVMValueRef front = roomy ? address : stack_room(e, LLVMTypeOf(vector));
        store_every_lane(e, type, front, vector, bits);
        if (!roomy)
            copy_first_lanes(e, type, address, front, count_lanes(e, mask), lanes);
        return;
    }
    e->lanes = piece;
    for (int first = 0; first < lanes; first += piece) {
        LLVMValueRef kept = has_mask_registers(e) ? pick_lanes(e, mask, NULL, piece, first, 1)
                                                  : bits_to_mask(e, with(e, OP_SHR, bits, first).ref);
        Term count = count_lanes(e, kept);
        LLVMValueRef front = compress_register(e, type, pick_lanes(e, vector, NULL, piece, first, 1), kept);
        store_vector(e, type, address, front, roomy ? NULL : first_lanes(e, count, piece));
        address = nth_element(e, type, address, count.ref);
    }
    e->lanes = lanes;
}

// ---- Arithmetic ----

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

// x86's own instruction: `y` when the two are equal or unordered.
static LLVMValueRef native_extreme(const Emitter *e, Op op, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef wins = LLVMBuildFCmp(e->builder, op == OP_MIN ? LLVMRealOLT : LLVMRealOGT, x, y, "");
    return LLVMBuildSelect(e->builder, wins, x, y, "");
}

bool scales_natively(const Emitter *e) {
    return e->isa == ISA_AVX512;
}

// An AVX-512 operation on floats, for every lane and in the current rounding mode. `control` may be NULL.
static LLVMValueRef call_avx512(const Emitter *e, const char *stem, Type type, LLVMValueRef x, LLVMValueRef y,
                                LLVMValueRef control) {
    const char *name = arena_format(e->arena, "llvm.x86.avx512.mask.%s.%s.512", stem, type == PLICA_F32 ? "ps" : "pd");
    LLVMValueRef all = LLVMConstAllOnes(memory_type(e, type == PLICA_F32 ? PLICA_U16 : PLICA_U8)), mode = int32(e, 4);
    LLVMValueRef pieces[MOST_LANES];
    for (int piece = 0; piece < register_count(e, type); piece++) {
        LLVMValueRef left = nth_register(e, type, x, piece), right = nth_register(e, type, y, piece);
        pieces[piece] = control ? call_intrinsic(e, name, NULL, 0, REFS(left, right, control, left, all, mode))
                                : call_intrinsic(e, name, NULL, 0, REFS(left, right, left, all, mode));
    }
    return join_registers(e, type, pieces);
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
    return varying(x.type, call_avx512(e, "range", x.type, x.ref, y.ref, control));
}

// Whether it is one constant, in every lane if it has lanes.
static bool known_real(LLVMValueRef ref, double *value) {
    LLVMValueRef first =
        LLVMIsAConstantDataVector(ref) || LLVMIsAConstantAggregateZero(ref) ? LLVMGetAggregateElement(ref, 0) : ref;
    for (unsigned lane = 1; first != ref && lane < LLVMGetVectorSize(LLVMTypeOf(ref)); lane++)
        if (LLVMGetAggregateElement(ref, lane) != first)
            return false;
    *value = LLVMIsAConstantFP(first) ? LLVMConstRealGetDouble(first, &(LLVMBool){0}) : 0;
    return LLVMIsAConstantFP(first);
}

// Against a number the native instruction is right as it is, but for max(-0, 0), which adding 0 mends.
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
    if (known_real(y, &bound) && !isnan(bound) && (bound != 0 || !signbit(bound)))
        return bounded(e, op, x, y, bound);
    LLVMBuilderRef b = e->builder;
    LLVMValueRef unordered = LLVMBuildFCmp(b, LLVMRealUNO, x, y, "");
    bool in_lanes = LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind;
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

LLVMValueRef scale_natively(const Emitter *e, Type type, LLVMValueRef x, LLVMValueRef exponent) {
    return call_avx512(e, "scalef", type, x, exponent, NULL);
}

void prefetch(const Emitter *e, LLVMValueRef address) {
    enum { FOR_READING = 0, NEAREST_CACHE = 3, DATA = 1 };
    call_simple(e, "llvm.prefetch", REFS(address, int32(e, FOR_READING), int32(e, NEAREST_CACHE), int32(e, DATA)));
}

void fence_streams(const Emitter *e) {
    if (e->isa != ISA_NEON)
        call_intrinsic(e, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
}
