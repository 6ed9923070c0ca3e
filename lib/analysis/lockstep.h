// Whether all the elements of a kernel go the same way through a branch or a loop.
#ifndef PLICA_ANALYSIS_LOCKSTEP_H
#define PLICA_ANALYSIS_LOCKSTEP_H

#include "lib/ir/ir.h"

// For an IF or a loop inside `kernel`: whether its test or its count, and the sizes of the arrays that it gives, are
// the same for every element. Lanes can then all trade their arrays at once.
bool runs_in_lockstep(const Node *kernel, const Node *node);

#endif
