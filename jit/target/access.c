// Loads and stores. LLVM's portable intrinsics for masks become hundreds of scalar instructions where the target lacks
// the operation.
#include "jit/target/target.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

// To turn a mask register into bytes, LLVM would load a vector of ones each time, unless it cannot see that they are
// ones.
LLVMValueRef to_memory(const Emitter *e, Type type, LLVMValueRef value) {
    if (type != PLICA_BOOL)
        return value;
    LLVMTypeRef byte = memory_type(e, type), bytes = shaped_like(byte, value);
    if (bytes == byte || !has_mask_registers(e) || LLVMIsConstant(value))
        return LLVMBuildZExt(e->builder, value, bytes, "");
    LLVMValueRef one =
        LLVMBuildTrunc(e->builder, LLVMBuildXor(e->builder, e->zero.ref, integer(e, 1).ref, ""), byte, "");
    return LLVMBuildSelect(e->builder, value, splat(e, one, (int)LLVMGetVectorSize(bytes)), LLVMConstNull(bytes), "");
}

LLVMValueRef from_memory(const Emitter *e, Type type, LLVMValueRef value) {
    return type == PLICA_BOOL ? LLVMBuildIsNotNull(e->builder, value, "") : value;
}

// ---- Masked loads and stores ----

bool masks_natively(const Emitter *e, Type type) {
    return e->isa == ISA_AVX512 || (e->isa == ISA_AVX2 && type_size(type) >= 4);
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
    LLVMAddCallSiteAttribute(call, at, LLVMCreateEnumAttribute(context_of(e), align, alignment));
    return call;
}

static void copy_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, LLVMValueRef mask) {
    LaneLoop loop = lanes_begin(e, mask);
    copy_element(e, type, nth_element(e, type, to, loop.lane.ref), nth_element(e, type, from, loop.lane.ref));
    lanes_end(e, loop);
}

// Makes one copy of a constant length for each bit of the count.
void copy_first_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, Term count, int lanes) {
    for (int piece = lanes; piece; piece /= 2) {
        Branch branch = if_begin(e, portable_with(e, OP_NE, portable_with(e, OP_AND, count, piece), 0));
        LLVMValueRef done = portable_with(e, OP_AND, count, -2 * (int64_t)piece).ref;
        LLVMBuildMemCpy(e->builder, nth_element(e, type, to, done), 1, nth_element(e, type, from, done), 1,
                        integer(e, (int64_t)piece * type_size(type)).ref);
        if_end(e, branch);
    }
}

// Most masks are of the first few lanes, as at the end of a row, and those lanes can be copied together.
static void store_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, LLVMValueRef mask) {
    Term bits = uniform(PLICA_I64, mask_bits(e, mask));
    Branch gaps =
        if_begin(e, portable_with(e, OP_NE, portable_binary(e, OP_AND, bits, portable_with(e, OP_ADD, bits, 1)), 0));
    copy_lanes(e, type, to, from, mask);
    if_else(e, &gaps);
    copy_first_lanes(e, type, to, from, count_lanes(e, mask), (int)LLVMGetVectorSize(LLVMTypeOf(mask)));
    if_end(e, gaps);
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
    LLVMValueRef bytes = LLVMConstStringInContext(context_of(e), rows[0], 8 * (unsigned)count, true);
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
        address = nth_element(e, type, address, portable_with(e, OP_AND, portable_with(e, OP_SHR, bits, lane), 1).ref);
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
    LaneScope outer = enter_lanes(e, piece);
    for (int first = 0; first < lanes; first += piece) {
        LLVMValueRef kept = has_mask_registers(e) ? pick_lanes(e, mask, NULL, piece, first, 1)
                                                  : bits_to_mask(e, portable_with(e, OP_SHR, bits, first).ref);
        Term count = count_lanes(e, kept);
        LLVMValueRef front = compress_register(e, type, pick_lanes(e, vector, NULL, piece, first, 1), kept);
        store_vector(e, type, address, front, roomy ? NULL : first_lanes(e, count, piece));
        address = nth_element(e, type, address, count.ref);
    }
    leave_lanes(e, outer);
}

// ---- The cache ----

void prefetch(const Emitter *e, LLVMValueRef address) {
    enum { FOR_READING = 0, NEAREST_CACHE = 3, DATA = 1 };
    call_simple(e, "llvm.prefetch", REFS(address, int32(e, FOR_READING), int32(e, NEAREST_CACHE), int32(e, DATA)));
}

void fence_streams(const Emitter *e) {
    if (e->isa != ISA_NEON)
        call_intrinsic(e, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
}
