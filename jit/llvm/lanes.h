// The current lanes and their mask. They change only within a scope:
//
//     LaneScope outer = enter_lanes(e, 8);  ...  leave_lanes(e, outer);
#ifndef PLICA_LLVM_LANES_H
#define PLICA_LLVM_LANES_H

#include "jit/llvm/arithmetic.h"

// The lanes to go back to at the end of a scope.
typedef struct LaneScope {
    int lanes;
    LLVMValueRef mask;
    bool full;
} LaneScope;

// Starts a scope of `count` lanes, all active.
LaneScope enter_lanes(Emitter *e, int count);

// Starts a scope of the same lanes under another mask, which is NULL for all of them.
LaneScope enter_mask(Emitter *e, LLVMValueRef mask);

// Starts a scope of those active lanes in which `condition` holds. A uniform condition is left to a branch.
LaneScope enter_where(Emitter *e, Term condition);

// Starts a scope of `count` lanes that take neighbouring elements of a kernel. `mask` is NULL if there are that many.
LaneScope enter_elements(Emitter *e, int count, LLVMValueRef mask);

void leave_lanes(Emitter *e, LaneScope outer);

// ---- Masks ----

// The active lanes in which `condition` holds.
LLVMValueRef mask_where(const Emitter *e, Term condition);

// A mask as an i64, with a bit for each lane.
LLVMValueRef mask_bits(const Emitter *e, LLVMValueRef mask);

LLVMValueRef bits_to_mask(const Emitter *e, LLVMValueRef bits);
Term any_lane(const Emitter *e, LLVMValueRef mask);
Term every_lane(const Emitter *e, LLVMValueRef mask);
Term first_lane(const Emitter *e, LLVMValueRef mask);
Term count_lanes(const Emitter *e, LLVMValueRef mask);

// The number of the lowest bit that is set in an i64, which must have one.
Term lowest_bit(const Emitter *e, LLVMValueRef bits);

// The largest value, or 0, that the i64 `term` has in an active lane.
Term largest_lane(Emitter *e, Term term);

#endif
