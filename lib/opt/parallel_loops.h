// Makes a kernel of a FOR whose trips are independent, so that they can take the lanes and the cores.
#ifndef PLICA_OPT_PARALLEL_LOOPS_H
#define PLICA_OPT_PARALLEL_LOOPS_H

#include "lib/analysis/lifetime.h"
#include "lib/analysis/trips.h"
#include "lib/opt/rewrite.h"

typedef struct ParallelLoop {
    const StateField *fields; // NULL if the loop is serial
    const Node *innermost;    // the loop itself, or the last of those that it holds and that become further axes
} ParallelLoop;

// trace_state(), for a FOR that is long enough to be a kernel and has no effects that need an order; otherwise NULL.
const StateField *trace_if_candidate(Arena *arena, const Node *loop);

// Whether the trips would be independent if this were their only field. That includes a total which they share.
bool has_independent_field(Arena *arena, const Node *loop, const StateField *field);

// By node. Loops inside kernels are left serial.
const ParallelLoop *find_parallel_loops(Arena *arena, const Function *function, const Lifetime *lifetimes);

// Makes the kernel, and returns the loop's results.
Values copy_as_kernel(Rewriter *r, const Node *loop, const ParallelLoop *parallel);

#endif
