// Loops of stencils, whose trips can share deep halos.
#ifndef PLICA_BLOCKS_STENCIL_LOOPS_H
#define PLICA_BLOCKS_STENCIL_LOOPS_H

#include "lib/blocks/survey.h"

// A kernel of such a loop. Unless it is cut, it reads no cut array, and every rank goes through all its elements.
typedef struct LoopedKernel {
    bool is_cut;
    int reaches[MAX_RANK]; // by cut axis: its own, and those of the trip's kernels before it, in all
} LoopedKernel;

typedef struct StencilLoop {
    const Node *node;
    LoopedKernel *kernels; // by kernel
    Values totals;         // by cut axis: the size that every cut array and kernel has
    Values constants;      // the cut arrays from outside that its steps use
    int reaches[MAX_RANK];
    bool wraps[MAX_RANK];
} StencilLoop;

// NULL unless `node` is such a loop.
const StencilLoop *find_stencil_loop(FreeFinder *finder, const Survey *survey, const Node *node);

#endif
