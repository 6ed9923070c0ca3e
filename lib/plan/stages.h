// A pipeline is a set of kernels, its stages, each of which reads the others' arrays only near its own index. Fusing
// them would repeat work, but a part of the index space can go through them all while it is in the cache.
//
// The stages of a straight pipeline stand one after another, and pass arrays on towards the last. Those of a looped
// pipeline are the kernels of a loop, and may update their arrays in place.
#ifndef PLICA_PLAN_STAGES_H
#define PLICA_PLAN_STAGES_H

#include "lib/analysis/reach.h"
#include "lib/plan/kernel.h"

enum {
    MOST_STAGES = 32,
    MOST_STRAIGHT_STAGES = 8,
    MOST_STAGE_OUTPUTS = 32,
    MOST_STAGE_ACCESSES = 96, // the reads, writes and constants of one stage in a looped pipeline
    TILED_AXES = 2,           // a looped pipeline is cut along at most this many of its arrays' first axes
};

// Some of the accesses that a stage makes to one array, or in a straight pipeline to the arrays of one stage.
typedef struct StageAccess {
    const Value *array;
    int producer;          // in a straight pipeline: the stage that stores the array
    Footprint *footprints; // by axis of the array
} StageAccess;

// A word of a stage's frame that holds the address of a buffered array. Those are numbered through the pipeline.
typedef struct BufferUse {
    int word, buffer;
} BufferUse;

typedef struct Stage {
    const Node *step; // its KERNEL in the plan's function
    Kernel *kernel;
    LIST(StageAccess) reads;  // of the arrays that the pipeline writes
    LIST(StageAccess) writes; // in a looped pipeline; the first gives the stage's own place in the arrays
    Values outputs;
    Values constants; // in a looped pipeline: the arrays from outside the loop that it reads
    Values buffered;  // in a straight pipeline: those of the outputs that only its stages read
    LIST(BufferUse) buffer_uses;
} Stage;

// By axis of a looped pipeline's arrays: where an element of the stage stands.
static inline const Footprint *stage_place(const Stage *stage) {
    return stage->writes.items[0].footprints;
}

typedef struct Pipeline {
    Nodes nodes;      // the loop; or the stages, with steps between them that need none of their results
    const Node *loop; // NULL for a straight pipeline
    LIST(Stage) stages;

    // Only a looped pipeline has the rest.
    int rank;  // of every array that it writes
    int axes;  // how many of their first axes every read stays near its stage's write along
    int reach; // the furthest constant offset of a read along axis 0
} Pipeline;

// Whether a step of a looped pipeline's loop, which is none of its stages, needs those before it to have run.
bool waits_for_stages(const Pipeline *pipeline, const Node *node);

// Gives a Step of the plan to each pipeline that starts in `region`, at any depth.
struct Plan;
void find_pipelines(Arena *arena, struct Plan *plan, const Region *region);

#endif
