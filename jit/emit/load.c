// Loads: a broadcast, a plain vector, shuffled vectors or a gather, by how the index moves.
#include "jit/emit/address.h"

#include <stdlib.h>

static LLVMValueRef load_element(const Emitter *e, const View *view, LLVMValueRef pointer) {
    LLVMValueRef load = LLVMBuildLoad2(e->builder, memory_type(e, view->type), pointer, "");
    if (view->constant)
        set_metadata(e, load, "invariant.load", NULL, 0);
    return load;
}

static LLVMValueRef load_constant_vector(Emitter *e, Address address, int64_t offset) {
    LLVMValueRef load = load_vector(e, address.view->type, address_past(e, address, integer(e, offset).ref), NULL);
    if (address.view->constant)
        set_metadata(e, load, "invariant.load", NULL, 0);
    return load;
}

// Loads one register of evenly spaced elements, by shuffling whole vectors. The last of those vectors is moved back, so
// that nothing past the last element is read.
static LLVMValueRef load_spaced_register(Emitter *e, Address address, int stride, int member) {
    address.base = address_past(e, address, integer(e, member).ref);
    int lanes = e->lanes, span = (lanes - 1) * stride + 1;
    LLVMValueRef result = NULL;
    for (int start = 0; start < span; start += lanes) {
        int first = start + lanes > span ? span - lanes : start, order[MOST_LANES];
        LLVMValueRef piece = load_constant_vector(e, address, first);
        for (int lane = 0; lane < lanes; lane++)
            order[lane] =
                lane * stride >= first && lane * stride < first + lanes ? lanes + lane * stride - first : lane;
        result = shuffle(e, result ? result : piece, piece, lanes, order);
    }
    return result;
}

typedef LLVMValueRef RegisterLoad(Emitter *e, Address address, int stride, int member);

static LLVMValueRef load_by_register(Emitter *e, Address address, int stride, int member, RegisterLoad *load) {
    int count = register_count(e, address.view->type);
    LLVMValueRef pieces[MOST_LANES];
    LaneScope outer = enter_lanes(e, e->lanes / count);
    for (int piece = 0; piece < count; piece++) {
        pieces[piece] = load(e, address, stride, member);
        address.base = address_past(e, address, integer(e, (int64_t)e->lanes * stride).ref);
    }
    leave_lanes(e, outer);
    return concatenate(e, pieces, count);
}

// Scalar loads at scalar addresses beat a hardware gather, even if the offsets must first leave their vector.
static LLVMValueRef load_each(Emitter *e, Address address) {
    LLVMValueRef vector = LLVMConstNull(LLVMVectorType(memory_type(e, address.view->type), (unsigned)e->lanes));
    for (int lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef element = load_element(e, address.view, nth_address(e, address, lane));
        vector = LLVMBuildInsertElement(e->builder, vector, element, int32(e, lane), "");
    }
    return vector;
}

// Loads the active lanes in a loop, which is slow but little code.
static LLVMValueRef load_one_by_one(Emitter *e, Address address) {
    Type type = address.view->type;
    LLVMValueRef buffer = on_stack(e, LLVMConstNull(LLVMVectorType(memory_type(e, type), (unsigned)e->lanes)));
    LaneLoop loop = lanes_begin(e, e->mask);
    LLVMValueRef source = address_past(e, address, LLVMBuildMul(e->builder, address.stride, loop.lane.ref, ""));
    LLVMBuildStore(e->builder, load_element(e, address.view, source), nth_element(e, type, buffer, loop.lane.ref));
    lanes_end(e, loop);
    return load_vector(e, type, buffer, NULL);
}

static LLVMValueRef load_lanes(Emitter *e, Address address, int stride) {
    Type type = address.view->type;
    if (stride == 1)
        return load_vector(e, type, address.base, address.view->per_lane ? NULL : e->mask);
    if (stride == -1)
        return reverse_lanes(e, load_vector(e, type, nth_address(e, address, e->lanes - 1), reverse_lanes(e, e->mask)));
    if (e->mask)
        return gather(e, type, address.base, vector_of(e, address_offsets(e, address)));
    if (abs(stride) > MOST_FIXED_STRIDE || abs(stride) * type_size(type) > vector_bytes(e) / 2)
        return load_each(e, address);
    if (stride > 0)
        return load_by_register(e, address, stride, 0, load_spaced_register);
    address.base = nth_address(e, address, e->lanes - 1);
    return reverse_lanes(e, load_by_register(e, address, -stride, 0, load_spaced_register));
}

bool loads_under_any_mask(const View *view, int64_t stride) {
    return llabs(stride) == 1 ||
           (stride && llabs(stride) <= (type_size(view->type) < 4 ? MOST_FIXED_STRIDE : MOST_FIXED_STRIDE / 2) &&
            view->argument);
}

// Where a masked load is slow, all the lanes are loaded, provided that the inactive ones also lie within the array.
static LLVMValueRef load_active_lanes(Emitter *e, Address address, int stride) {
    Type type = address.view->type, stored = type == PLICA_BOOL ? PLICA_U8 : type;
    bool slow = abs(stride) == 1 ? !masks_natively(e, type) : loads_under_any_mask(address.view, stride);
    if (!e->mask || !slow || !address.view->argument)
        return load_lanes(e, address, stride);
    Variable loaded = variable(e, constant(e, stored, (Scalar){0}), true);
    LLVMValueRef lowest = nth_address(e, address, stride < 0 ? e->lanes - 1 : 0);
    Branch within = if_begin(e, lies_within(e, address.view, lowest, abs(stride)));
    LaneScope outer = enter_mask(e, NULL);
    set(e, loaded, varying(stored, load_lanes(e, address, stride)));
    leave_lanes(e, outer);
    if_else(e, &within);
    set(e, loaded, varying(stored, load_one_by_one(e, address)));
    if_end(e, within);
    return get(e, loaded).ref;
}

Term emit_load(Emitter *e, Address address) {
    Type type = address.view->type;
    int stride = lane_stride(address);
    if (stride == 0)
        return uniform(type, from_memory(e, type, load_element(e, address.view, address.base)));
    if (address.view->table && address.offsets.varying)
        return varying(type, from_memory(e, type, read_table(e, address)));
    Term loaded = varying(type, from_memory(e, type, load_active_lanes(e, address, stride)));
    if (address.view->argument && !e->mask && stride == 1)
        loaded.home = address.base, loaded.source = address.view;
    prefetch_ahead(e, address, stride);
    prefetch_scattered(e, address);
    return loaded;
}

// Every member's loads are the same, so LLVM keeps one set. In rows of odd length a member is in a different lane of
// each vector, and blends, which are cheaper than shuffles, bring it into one.
static LLVMValueRef load_member_register(Emitter *e, Address first, int length, int member) {
    int lanes = e->lanes, order[MOST_LANES];
    LLVMValueRef result = NULL;
    for (int piece = 0; piece < length; piece++) {
        LLVMValueRef next = load_constant_vector(e, first, (int64_t)piece * lanes);
        uint64_t places = 0;
        for (int lane = 0; lane < lanes; lane++) {
            int at = lane * length + member;
            order[lane] = at / lanes == piece ? lanes + at % lanes : lane;
            places |= (uint64_t)(at / lanes == piece) << at % lanes;
        }
        result = length % 2 == 0 ? shuffle(e, result ? result : next, next, lanes, order)
                 : result        ? LLVMBuildSelect(e->builder, fixed_mask(e, places), next, result, "")
                                 : next;
    }
    for (int lane = 0; lane < lanes; lane++)
        order[lane] = length % 2 ? (lane * length + member) % lanes : lane;
    return shuffle(e, result, NULL, lanes, order);
}

Term load_member(Emitter *e, Address first, int member) {
    Type type = first.view->type;
    if (member == 0)
        prefetch_ahead(e, first, lane_stride(first));
    return varying(type,
                   from_memory(e, type, load_by_register(e, first, lane_stride(first), member, load_member_register)));
}
