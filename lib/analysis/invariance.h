// What each node in a loop's body changes with, and which nodes are worth computing less often. Here a loop is a FOR, a
// WHILE or a KERNEL.
//
// The analysis holds only before fusion, while every node still stands behind checks of its own operands. Those checks
// then change with no more than the node does, and can go wherever it goes.
#ifndef PLICA_ANALYSIS_INVARIANCE_H
#define PLICA_ANALYSIS_INVARIANCE_H

#include "lib/analysis/uses.h"

// Bit k stands for the loop's counter k, and these follow.
typedef unsigned Variation;
enum {
    WITH_COUNTERS = (1 << MAX_RANK) - 1,
    WITH_OUTER_LOOP = 1 << MAX_RANK,  // the next loop around this one
    WITH_STATE = 1 << (MAX_RANK + 1), // earlier trips, elements or steps of the host
};

typedef struct Invariance {
    FreeFinder finder;
    Variation *variations; // by node, for the innermost loop around it
} Invariance;

Invariance begin_invariance(Arena *arena, const Function *function);

// Finds the variation of each node in the loop's body and in the branches there. The loops around it must have been
// through this first.
void find_variations(Invariance *invariance, const Node *loop);

Variation variation_of(const Invariance *invariance, const Node *loop, const Value *value);

static inline bool varies_only(const Invariance *invariance, const Node *node, Variation allowed) {
    return !(invariance->variations[node->id] & ~allowed);
}

// The loop in whose body `node` stands, perhaps within branches; or NULL.
const Node *loop_around(const Node *node);

// The loop's counters, of which a WHILE has none.
Values counters_of(const Node *loop);

// Whether the node is a loop with array work or other loops in it.
bool has_nested_work(const Node *node);

// Whether the node is better computed once and kept than left to be fused into its readers.
bool is_worth_keeping(const Node *node);

// Whether repeating the node can multiply a program's time by more than a small constant.
bool has_unbounded_work(const Node *node);

// The same, but not counting loops of scalars.
bool has_unbounded_array_work(const Node *node);

// Whether an array of this shape is small, or no larger than one that certainly takes memory. Most arrays need not,
// since they may yet be fused away.
bool is_bounded_by_data(const Function *function, Values shape);

#endif
