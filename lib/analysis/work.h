// Estimates of the sizes and the work inside a loop nest that is about to run, from the scalars outside it.
#ifndef PLICA_ANALYSIS_WORK_H
#define PLICA_ANALYSIS_WORK_H

#include "lib/ir/ir.h"

typedef struct Surroundings {
    const Region *scope;   // the nest's outermost region
    const Scalar *scalars; // by origin: the values from outside it
    double largest_array;  // in elements
} Surroundings;

// What a size in the scope is when every counter is at the middle of its range, which is the mean size of a triangular
// loop's steps. This is `guess` if the size depends on data.
double typical_size(const Surroundings *around, const Value *size, double guess);

// The array statements that the plan's walker would launch, and their cost in simple instructions.
typedef struct Workload {
    double steps, instructions;
    double scalar_instructions; // those of the `instructions` that stand between the steps
    double copy_instructions;   // and those of the steps that only compiled code needs, to copy its arrays
    bool has_varying_sizes;     // some step's size changes from one trip to another
    bool has_ragged_loops;      // some step has a loop whose count each element reads
} Workload;

// For one run of a node in the scope, or of the scope's owner. A kernel is one step, whatever it holds.
Workload typical_workload(const Surroundings *around, const Node *node);

// The same for one run of all the nodes of a region.
Workload region_workload(const Surroundings *around, const Region *region);

static inline double mean_step_cost(Workload workload) {
    return workload.steps > 0 ? (workload.instructions - workload.scalar_instructions) / workload.steps : 0;
}

#endif
