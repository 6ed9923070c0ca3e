// The part of an array that an update such as a[i, s:t] = b writes.
#ifndef PLICA_ANALYSIS_BOX_H
#define PLICA_ANALYSIS_BOX_H

#include "lib/ir/ir.h"

// Along each axis of the array: a start, plus one of the kernel's counters. Either may be NULL.
typedef struct Box {
    const Value *starts[MAX_RANK], *counters[MAX_RANK];
} Box;

// The kernel's one sink, if that overwrites a box, which is then filled in; or NULL.
const Node *box_update(const Node *kernel, Box *box);

// Whether all that `reader` does with `target` is to read, for each element, its own place in the box or a place
// outside it. `reader` is the update's own kernel, or another of the same sizes.
bool spares_box(const Node *reader, const Value *target, const Box *box);

#endif
