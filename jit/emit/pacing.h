// Fetches the next lanes' records a line at a time, evenly through the body that works on the present ones. Asked for
// all at once, the lines would fill the processor's queue of misses, and no arithmetic would overlap them.
#ifndef PLICA_EMIT_PACING_H
#define PLICA_EMIT_PACING_H

#include "jit/emit/memory.h"

// For one copy of a kernel's body, while it is the emitter's `pacer`.
Pacer *new_pacer(const Emitter *e, const Region *body);

// Has the rest of the body fetch these bytes of an array, unless it already fetches others. Returns false if the code
// that is being emitted does not run once in each body.
bool pace_prefetches(Emitter *e, const View *view, LLVMValueRef first, int bytes);

// These go around the code of every node.
void pace_before(Emitter *e, const Node *node);
void pace_after(Emitter *e, const Node *node);

#endif
