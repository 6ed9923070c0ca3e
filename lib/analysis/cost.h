// How much code a piece of IR holds, and of what kinds.
#ifndef PLICA_ANALYSIS_COST_H
#define PLICA_ANALYSIS_COST_H

#include "lib/ir/ir.h"

// Counts of the nodes as they are written, at any depth. A loop's body counts once.
typedef struct Weight {
    int nodes;
    int cost; // as in the operator table
    int reads, loops, kernels;
    int checks;  // CHECKs and PRINTs
    int filters; // COMPACTs
    int updates; // PERMUTEs whose indices are distinct
    int sweeps;  // kernels with at least one axis
    int arrays;  // values that are arrays
    int calls;   // of the host's scalar functions
    int claims;  // which count as calls too
    int externs; // steps that the host supplies
    int borders; // uses of CLAMP, MIRROR or WRAP, and branches on INSIDE for a fill
    int library; // calls of maths functions
} Weight;

Weight weigh_region(const Region *region);
Weight weigh_node(const Node *node);

// Whether the cost says all, because the code has no loops or kernels and calls none of the host's functions.
static inline bool is_straight_line(Weight weight) {
    return !weight.loops && !weight.kernels && !weight.calls;
}

// Whether the code is harmless to run when it need not be.
static inline bool is_pure(Weight weight) {
    bool touches_arrays = weight.reads || weight.arrays;
    bool may_fail = weight.checks || weight.externs;
    return is_straight_line(weight) && !touches_arrays && !may_fail;
}

#endif
