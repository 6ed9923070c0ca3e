// A skeleton is the pattern by which a kernel runs in parallel. Its row in the table says how the kernel's tiles depend
// on one another, and the layout, the phases and the runner of a launch all follow from that row.
#ifndef PLICA_PLAN_SKELETON_H
#define PLICA_PLAN_SKELETON_H

#include "lib/ir/ir.h"

typedef enum Skeleton {
    SKELETON_MAP,
    SKELETON_FOLD, // of all the elements
    SKELETON_ROW_FOLD,
    SKELETON_SEGMENTED_FOLD,
    SKELETON_SCAN,
    SKELETON_SEGMENTED_SCAN,
    SKELETON_COMPACT,
    SKELETON_PERMUTE,
    SKELETON_COUNT,
} Skeleton;

// The functions that a kernel is compiled into.
//
//                 map     fold                scan, compact        permute
// PHASE_MAIN      all     reduces a tile      finishes a tile      all
// PHASE_REDUCE                                reduces a tile
// PHASE_COMBINE           joins the partials  passes a carry on    merges copies, or drains a queue
typedef enum Phase { PHASE_MAIN, PHASE_REDUCE, PHASE_COMBINE, PHASE_COUNT } Phase;

// The partial results that each tile leaves.
typedef enum Partials {
    PARTIALS_NONE,
    PARTIALS_BY_TILE, // one for all its elements
    PARTIALS_BY_ROW,  // one for its part of each row
} Partials;

// How the tiles along a row depend on one another.
typedef enum Coupling {
    TILES_INDEPENDENT,
    TILES_COMBINED, // they run in any order, and one more pass over each row joins their partials
    TILES_MENDED,   // they run in any order, and one more pass over each tile completes what began in earlier tiles
    TILES_CHAINED,  // each needs a carry from those before it
} Coupling;

// What a sink or a scan needs from the other blocks of an array that is cut into blocks.
typedef enum Passage {
    PASS_NOTHING,
    PASS_PARTIAL, // a fold, or a permute into a whole array: each block's share, to be combined in order
    PASS_STRIPES, // the same, but the blocks take turns, so that each has a share of every stripe (see stripes.c)
    PASS_CARRY,   // a scan: what the blocks before have come to
    PASS_COUNT,   // a filter: how many elements the others kept
    PASS_OUTCOME, // a permute of whole arrays, whose order matters: the one outcome that all are to have
    PASS_UPDATES, // a permute: each value goes to the block that holds its place
} Passage;

typedef struct SkeletonRow {
    const char *name;
    unsigned phases; // bit p stands for the Phase p. A schedule may need fewer, and a permute's one more
    Partials partials;
    Coupling coupling;
    Passage passage; // where blocks cut across what the skeleton combines
    bool segmented;  // offsets cut each row into segments, and the ends of those count as elements of the row
    bool has_total;  // a row of no elements still gives a result, and so still has a tile
} SkeletonRow;

extern const SkeletonRow skeleton_rows[SKELETON_COUNT];

// The skeleton that a sink or a scan needs.
Skeleton skeleton_for(const Node *collective);

// The skeleton of a KERNEL. Any skeleton can store as well, and a scan can also scatter.
Skeleton find_skeleton(const Node *kernel);

#endif
