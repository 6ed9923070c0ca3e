// Where each lane's element is.
#include "jit/emit/address.h"

#include <stdlib.h>

LLVMValueRef address_past(const Emitter *e, Address address, LLVMValueRef elements) {
    return nth_element(e, address.view->type, address.base, elements);
}

static void add_coordinate(Emitter *e, Address *address, Term coordinate, LLVMValueRef stride) {
    Term size = uniform(PLICA_I64, stride);
    if (coordinate.varying) {
        Term offsets = is_known(size, 1) ? coordinate : binary(e, OP_MUL, coordinate, size);
        address->offsets = address->offsets.varying ? binary(e, OP_ADD, address->offsets, offsets) : offsets;
        return;
    }
    address->base = address_past(e, *address, LLVMBuildMul(e->builder, coordinate.ref, stride, ""));
    if (coordinate.step)
        address->stride = LLVMBuildAdd(e->builder, address->stride, with(e, OP_MUL, size, coordinate.step).ref, "");
}

Term view_elements(Emitter *e, const View *view) {
    Term count = integer(e, 1);
    for (int axis = 0; axis < view->rank; axis++)
        count = binary(e, OP_MUL, count, view->sizes[axis]);
    return count;
}

Address address_of(Emitter *e, const View *view, const Term *index) {
    Address address = {view->data, integer(e, view->per_lane).ref, .view = view};
    for (int axis = 0; axis < view->rank; axis++)
        add_coordinate(e, &address, axis < view->fixed ? view->at[axis] : index[axis - view->fixed],
                       view->strides[axis]);
    return address;
}

Address shift_address(Emitter *e, Address address, const Term *shifts) {
    for (int axis = 0; axis < address.view->rank; axis++)
        add_coordinate(e, &address, shifts[axis], address.view->strides[axis]);
    return address;
}

int lane_stride(Address address) {
    int64_t stride;
    bool fixed = !address.offsets.varying && known_integer(address.stride, &stride);
    return fixed && stride >= -MOST_FIXED_STRIDE && stride <= MOST_FIXED_STRIDE ? (int)stride : ANY_STRIDE;
}

bool is_contiguous(Address address) {
    return abs(lane_stride(address)) == 1;
}

bool has_unit_stride(const View *view, int axis) {
    return is_known(uniform(PLICA_I64, view->strides[axis]), 1);
}

Term address_offsets(Emitter *e, Address address) {
    if (lane_stride(address) == 0)
        return integer(e, 0);
    Term lanes = {integer(e, 0).ref, PLICA_I64, false, 1}, stride = uniform(PLICA_I64, address.stride);
    if (address.offsets.varying && is_known(stride, 0))
        return address.offsets;
    Term spaced = binary(e, OP_MUL, lanes, stride);
    return address.offsets.varying ? binary(e, OP_ADD, spaced, address.offsets) : spaced;
}

Address lane_address(Emitter *e, Address address, Term offset) {
    return (Address){address_past(e, address, offset.ref), integer(e, 0).ref, .view = address.view};
}

bool has_home(Term term) {
    return term.narrower ? term.narrower->home : term.home;
}

Term load_half(Emitter *e, Type type, LLVMValueRef address, int half) {
    Term both = uniform(PLICA_U64, LLVMBuildLoad2(e->builder, memory_type(e, PLICA_U64), address, ""));
    LLVMSetAlignment(both.ref, 4);
    return cast_term(e, type, with(e, OP_SHR, both, half ? 32 : 0));
}

// The number of loads limits the speed of a gather, so 32-bit indices that lie in memory are loaded in pairs. They need
// no sign, since an index that is used is not negative. A distant array's prefetches leave no registers for the pairs.
static Term nth_offset(Emitter *e, Address address, int lane) {
    Term offsets = address.offsets;
    const Term *narrower = offsets.narrower;
    if (address.view->distant || !narrower || !narrower->home || type_size(narrower->type) != 4)
        return lane_of(e, spill(e, offsets), integer(e, lane));
    LLVMValueRef pair = nth_element(e, PLICA_U64, narrower->home, integer(e, lane / 2).ref);
    return cast_term(e, offsets.type, load_half(e, PLICA_U32, pair, lane % 2));
}

LLVMValueRef nth_address(Emitter *e, Address address, int lane) {
    if (address.offsets.varying)
        address.base = address_past(e, address, nth_offset(e, address, lane).ref);
    return address_past(e, address, LLVMBuildMul(e->builder, address.stride, integer(e, lane).ref, ""));
}

LLVMValueRef reverse_lanes(const Emitter *e, LLVMValueRef vector) {
    return vector ? pick_lanes(e, vector, NULL, e->lanes, e->lanes - 1, -1) : NULL;
}

Term lies_within(Emitter *e, const View *view, LLVMValueRef start, int stride) {
    Term ends[] = {integer(e, 0), integer(e, (1 - (int64_t)e->lanes) * stride)}, filled = truth(e, true);
    for (int axis = 0; axis < view->rank; axis++) {
        Term span = binary(e, OP_MUL, with(e, OP_SUB, view->sizes[axis], 1), uniform(PLICA_I64, view->strides[axis]));
        ends[0] = binary(e, OP_ADD, ends[0], with(e, OP_MIN, span, 0));
        ends[1] = binary(e, OP_ADD, ends[1], with(e, OP_MAX, span, 0));
        filled = binary(e, OP_AND, filled, with(e, OP_GT, view->sizes[axis], 0));
    }
    Term place = uniform(PLICA_I64, LLVMBuildPtrDiff2(e->builder, memory_type(e, view->type), start, view->data, ""));
    return binary(e, OP_AND, filled,
                  binary(e, OP_AND, binary(e, OP_GE, place, ends[0]), binary(e, OP_LE, place, ends[1])));
}
