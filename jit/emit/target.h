// The operations whose best form depends on the instruction set. No other file knows one target from another.
#ifndef PLICA_EMIT_TARGET_H
#define PLICA_EMIT_TARGET_H

#include "jit/emit/emitter.h"

int vector_bytes(const Emitter *e);
int vector_registers(const Emitter *e);

// How the maths library's vector functions are named on this target.
const char *maths_suffix(Isa isa);

// The lanes below the uniform `count`, which is from 0 to `lanes`.
LLVMValueRef first_lanes(const Emitter *e, Term count, int lanes);

// Neighbouring elements in their memory form. `mask` may be NULL, and may have no lane set.
LLVMValueRef load_vector(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef mask);
void store_vector(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, LLVMValueRef mask);

// The elements at the i64 `offsets` from `base`, in the active lanes.
LLVMValueRef gather(Emitter *e, Type type, LLVMValueRef base, LLVMValueRef offsets);

// Stores the lanes of `mask` side by side, and touches nothing past them.
void store_compressed(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, LLVMValueRef mask);

// MIN or MAX on floats, as the language defines them.
LLVMValueRef float_extreme(const Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);

// Makes streaming stores visible to other threads.
void fence_streams(const Emitter *e);

#endif
