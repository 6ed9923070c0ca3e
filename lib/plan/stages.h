// A pipeline is a set of kernels, its stages, each of which reads the others' arrays only near its own index. Fusing
// them would repeat work, but a part of the index space can go through them all while it is in the cache.
//
// The stages of a straight pipeline stand one after another, and pass arrays on towards the last. Those of a looped
// pipeline are all the kernels of a loop, and may update their arrays in place.
#ifndef PLICA_PLAN_STAGES_H
#define PLICA_PLAN_STAGES_H

#include "lib/analysis/reach.h"
#include "lib/plan/kernel.h"

enum {
    MOST_STAGES = 32,
    MOST_STRAIGHT_STAGES = 8,
    MOST_STAGE_OUTPUTS = 32,
    MOST_STAGE_ARRAYS = 64, // that one stage reads and writes
    TILED_AXES = 2,         // a looped pipeline is cut along at most this many of its arrays' first axes
};

// Some of the reads that a stage makes of one array, or in a straight pipeline of the arrays of one stage.
typedef struct StageRead {
    const Value *array;
    int producer;                // in a straight pipeline: the stage that stores the array
    const Footprint *footprints; // by axis of the array
} StageRead;

// A word of a stage's frame that holds the address of a buffered array. Those are numbered through the pipeline.
typedef struct BufferUse {
    int word, buffer;
} BufferUse;

typedef struct Stage {
    const Node *step; // its KERNEL in the plan's function
    Kernel *kernel;
    LIST(StageRead) reads; // of the arrays that the pipeline writes
    Values outputs;
    Values buffered; // in a straight pipeline: those of the outputs that only its stages read
    LIST(BufferUse) buffer_uses;
    const Footprint *writes; // in a looped pipeline: by axis of the outputs
} Stage;

typedef struct Pipeline {
    Nodes nodes;      // the loop; or the stages, with steps between them that need none of their results
    const Node *loop; // NULL for a straight pipeline
    LIST(Stage) stages;

    // Only a looped pipeline has the rest.
    int rank;  // of every array that it writes
    int axes;  // how many of their first axes every read stays near its stage's write along
    int reach; // the furthest constant offset of a read along axis 0
} Pipeline;

// Gives a Step of the plan to each pipeline that starts in `region`, at any depth.
struct Plan;
void find_pipelines(Arena *arena, struct Plan *plan, const Region *region);

#endif
