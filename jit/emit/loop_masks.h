// The lanes that are still in a loop which they leave at different times.
#ifndef PLICA_EMIT_LOOP_MASKS_H
#define PLICA_EMIT_LOOP_MASKS_H

#include "jit/emit/operators.h"

typedef struct LoopMasks {
    Variable *masks; // each for an equal part of the lanes
    int count;
} LoopMasks;

// Starts from the active lanes. `condition` is the loop's test, or NULL for a counted loop.
LoopMasks new_loop_masks(Emitter *e, const Value *condition);
LLVMValueRef whole_mask(const Emitter *e, const LoopMasks *staying);

// `yes` in the lanes that are still in the loop, and `no` in the others.
Term choose_by_masks(Emitter *e, const LoopMasks *staying, Term yes, Term no);

// Keeps the lanes in which `condition` holds, and returns whether there are any.
Term keep_lanes(Emitter *e, const LoopMasks *staying, Term condition);

#endif
