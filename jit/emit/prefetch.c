// Prefetches, for streams and for scattered elements.
#include "jit/emit/address.h"

#include <stdlib.h>

void prefetch_ahead(Emitter *e, Address address, int stride) {
    const View *view = address.view;
    bool reads_in_order = !address.offsets.varying && abs(stride) <= MOST_FIXED_STRIDE;
    if (!view->prefetches || !view->ahead || e->mask || !reads_in_order)
        return;
    address.base = address_past(e, address, with(e, OP_MUL, uniform(PLICA_I64, view->ahead), stride < 0 ? -1 : 1).ref);
    for (int offset = 0; offset < e->lanes * abs(stride); offset += LINE / type_size(address.view->type))
        prefetch(e, address_past(e, address, integer(e, stride < 0 ? -offset : offset).ref));
}

// The step is learnt from the trip before, so the first trip prefetches nonsense, which does no harm.
void prefetch_next_trips(Emitter *e, const Node *access, Address address) {
    enum { TRIPS_AHEAD = 8 };
    const Node *loop = access->parent->owner;
    while (loop && loop->op == OP_IF)
        loop = loop->parent->owner;
    if (!loop || loop->op != OP_FOR || !take_shortcut(e, SWITCH_PREFETCH))
        return;
    LLVMTypeRef word = scalar_type(e, PLICA_I64);
    LLVMValueRef room = stack_room(e, word), here = LLVMBuildPtrToInt(e->builder, address.base, word, "");
    LLVMValueRef before = LLVMBuildFreeze(e->builder, LLVMBuildLoad2(e->builder, word, room, ""), "");
    LLVMBuildStore(e->builder, here, room);
    Term ahead = with(e, OP_MUL, uniform(PLICA_I64, LLVMBuildSub(e->builder, here, before, "")), TRIPS_AHEAD);
    for (int offset = 0; offset < e->lanes * lane_stride(address) * type_size(address.view->type); offset += LINE)
        prefetch(e, nth_element(e, PLICA_U8, address.base, with(e, OP_ADD, ahead, offset).ref));
}

void prefetch_lanes(Emitter *e, Address address) {
    if (!address.view->distant || !address.offsets.varying || e->mask)
        return;
    Spilled offsets = spill(e, address_offsets(e, address));
    for (int lane = 0; lane < e->lanes; lane++)
        prefetch(e, address_past(e, address, lane_of(e, offsets, integer(e, lane)).ref));
}

void prefetch_scattered(Emitter *e, Address address) {
    if (!address.view->distant || !address.offsets.varying || !has_home(address.offsets))
        return;
    Term narrower = address.offsets.narrower ? *address.offsets.narrower : address.offsets;
    LLVMValueRef later = nth_element(e, narrower.type, narrower.home, integer(e, INDICES_AHEAD).ref);
    narrower.home =
        LLVMBuildSelect(e->builder, lies_within(e, narrower.source, later, 1).ref, later, narrower.home, "");
    address.offsets.narrower = &narrower;
    prefetch_lanes(e, address);
}
