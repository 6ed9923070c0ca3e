// Schedules a contraction: its register tile, how its factors are packed, its blocks, and the launch's tiles.
#ifndef PLICA_CPU_CONTRACTION_H
#define PLICA_CPU_CONTRACTION_H

#include "runtime/cpu/launch.h"

typedef struct Estimator Estimator;

// In estimate.c: the instructions that these nodes take for one vector whose lanes run along `counter`.
double vector_cost(const Estimator *e, Nodes nodes, const Value *counter);

// In estimate.c: the elements from lane to lane of a READ, for lanes along `counter`.
double read_distance(const Estimator *e, const Node *read, const Value *counter);

// Fills in `*schedule` for a kernel that has a contraction, and returns the instructions that its reductions then take.
// That is INFINITY if the kernel cannot run so. `e` must not record its choices.
double schedule_contraction(const Estimator *e, const Launch *launch, const Kernel *kernel,
                            ContractionSchedule *schedule);

// The counter that the lanes run along while that factor is packed.
const Value *packing_counter(const Kernel *kernel, const Reduction *reduction, Hand hand, bool along_depth);

// For a launch whose own kernel is contracted: sets the frame's extents, and the parts of its depth.
void shape_contracted_tiles(const Launch *launch);

// The spare memory that a launch needs for the totals of those parts.
int64_t part_totals_bytes(const Launch *launch);

#endif
