#include "jit/llvm/lanes.h"

static LaneScope enter(Emitter *e, LaneScope inner) {
    LaneScope outer = {e->lanes, e->mask, e->full};
    e->lanes = inner.lanes;
    e->mask = inner.mask;
    e->full = inner.full;
    return outer;
}

LaneScope enter_lanes(Emitter *e, int count) {
    return enter(e, (LaneScope){count, NULL, false});
}

LaneScope enter_mask(Emitter *e, LLVMValueRef mask) {
    return enter(e, (LaneScope){e->lanes, mask, e->full});
}

LaneScope enter_where(Emitter *e, Term condition) {
    return enter_mask(e, condition.varying ? mask_where(e, condition) : e->mask);
}

LaneScope enter_elements(Emitter *e, int count, LLVMValueRef mask) {
    return enter(e, (LaneScope){count, mask, !mask});
}

void leave_lanes(Emitter *e, LaneScope outer) {
    enter(e, outer);
}

// ---- Masks ----

LLVMValueRef mask_where(const Emitter *e, Term condition) {
    LLVMValueRef lanes = vector_of(e, condition);
    return e->mask ? LLVMBuildAnd(e->builder, e->mask, lanes, "") : lanes;
}

LLVMValueRef mask_bits(const Emitter *e, LLVMValueRef mask) {
    LLVMTypeRef bits = LLVMIntTypeInContext(context_of(e), LLVMGetVectorSize(LLVMTypeOf(mask)));
    return LLVMBuildZExt(e->builder, LLVMBuildBitCast(e->builder, mask, bits, ""), memory_type(e, PLICA_I64), "");
}

LLVMValueRef bits_to_mask(const Emitter *e, LLVMValueRef bits) {
    LLVMValueRef cut = LLVMBuildTrunc(e->builder, bits, LLVMIntTypeInContext(context_of(e), (unsigned)e->lanes), "");
    return LLVMBuildBitCast(e->builder, cut, LLVMVectorType(scalar_type(e, PLICA_BOOL), (unsigned)e->lanes), "");
}

Term any_lane(const Emitter *e, LLVMValueRef mask) {
    return uniform(PLICA_BOOL, LLVMBuildIsNotNull(e->builder, mask_bits(e, mask), ""));
}

Term lowest_bit(const Emitter *e, LLVMValueRef bits) {
    return uniform(PLICA_I64, call_simple(e, "llvm.cttz", REFS(bits, truth(e, true).ref)));
}

Term every_lane(const Emitter *e, LLVMValueRef mask) {
    return uniform(PLICA_BOOL, LLVMBuildIsNull(e->builder, mask_bits(e, LLVMBuildNot(e->builder, mask, "")), ""));
}

Term first_lane(const Emitter *e, LLVMValueRef mask) {
    return lowest_bit(e, mask_bits(e, mask));
}

Term count_lanes(const Emitter *e, LLVMValueRef mask) {
    return uniform(PLICA_I64, call_simple(e, "llvm.ctpop", REFS(mask_bits(e, mask))));
}

Term largest_lane(Emitter *e, Term term) {
    if (is_uniform(term))
        return term;
    Term active = e->mask ? choose(e, varying(PLICA_BOOL, e->mask), term, integer(e, 0)) : term;
    return uniform(PLICA_I64, call_simple(e, "llvm.vector.reduce.smax", REFS(vector_of(e, active))));
}
