// The lanes that are still in a loop which they leave at different times.
#ifndef PLICA_EMIT_LOOP_MASKS_H
#define PLICA_EMIT_LOOP_MASKS_H

#include "jit/emit/operators.h"

typedef struct Crowd {
    Variable *masks;
    int count;
} Crowd;

// The active lanes, for a loop whose test is `condition`, or if that is NULL a count of trips.
Crowd gather_crowd(Emitter *e, const Value *condition);
LLVMValueRef crowd_mask(const Emitter *e, const Crowd *crowd);

Term choose_in_crowd(Emitter *e, const Crowd *crowd, Term yes, Term no);

// Keeps the lanes in which `condition` holds, and returns whether there are any.
Term thin_crowd(Emitter *e, const Crowd *crowd, Term condition);

#endif
