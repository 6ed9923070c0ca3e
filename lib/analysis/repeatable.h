// Which work a pass may compute more than once.
#ifndef PLICA_ANALYSIS_REPEATABLE_H
#define PLICA_ANALYSIS_REPEATABLE_H

#include "lib/ir/ir.h"

// Whether every copy of `node` gives the same bits, wherever it stands. A copy of a fold, scan or permute may be
// grouped in another way, which shows if its operator rounds, and a scatter on a GPU may keep another of its
// duplicates.
bool is_repeatable(const Node *node);

// Whether the same holds for all the work in `kernel` that `values` depend on.
bool are_repeatable(Arena *arena, const Function *function, Values values, const Node *kernel);

// A size that is the same on every way through the branches and loops before it does not depend on their work. This
// gives that size, or else `value` itself.
Value *sole_origin(Arena *arena, Value *value);

#endif
