// Makes closed copies of a function's kernels.
#ifndef PLICA_PLAN_CLOSE_H
#define PLICA_PLAN_CLOSE_H

#include "lib/ir/ir.h"

// One closer serves all the kernels of a function, so that each takes time in proportion to its own size.
typedef struct Closer Closer;

Closer *new_closer(Arena *arena, const Function *function);

// Returns a function whose last node is a copy of `kernel`, and which shares no node or value with the original.
Function *close_kernel(Closer *closer, const Node *kernel);

#endif
