// A closed kernel: all that the emitter may know of a program.
//
// It is a function of its own, which ends with the KERNEL node. The parameters stand for the kernel's free values, and
// state what is known of them: a range, a shape, and a size that they stay below. Everything else here is worked out
// from that function alone, so two kernels whose functions have the same bytes can run the same code.
#ifndef PLICA_PLAN_KERNEL_H
#define PLICA_PLAN_KERNEL_H

#include "lib/analysis/access.h"
#include "lib/analysis/combiners.h"
#include "lib/analysis/contraction.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/early_exit.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/steps.h"
#include "lib/analysis/uses.h"
#include "lib/plan/fission.h"
#include "lib/plan/profile.h"
#include "lib/plan/skeleton.h"

typedef enum Role {
    ROLE_SCALAR,
    ROLE_INPUT,
    ROLE_OUTPUT,  // a sink's result; a scalar one is an array of rank 0
    ROLE_PARTIAL, // one value per row and block for a field of a FOLD, SCAN or COMPACT
} Role;

// A scalar takes one word of the frame. An array takes its address, then its strides in elements, then its sizes.
typedef struct Argument {
    const Value *value;
    Role role;
    int rank;
    int word;
    bool in_step;       // an input that is read only at the kernel's own index, so that an output may replace it
    bool is_size;       // a scalar that is the size of a kernel or the count of a loop
    bool affects_sizes; // a scalar that is such a size, or that one is computed from; the schedule depends on it
} Argument;

static inline Type argument_type(Argument argument) {
    return argument.role == ROLE_PARTIAL && made_by(argument.value, OP_COMPACT) ? PLICA_I64 : argument.value->type;
}

// As the slot of an array that stays in an argument's memory.
enum { NO_SLOT = -1 };

typedef struct Kernel Kernel;

// What is known of one node inside a closed kernel.
typedef struct NodeFacts {
    Kernel *kernel; // for a KERNEL
    int check;      // for a CHECK: its place among the `checks`
    bool rebinds;   // for an IF or a loop: its arrays may change their memory
} NodeFacts;

// Describes a closed kernel, which is called the root, or one of the kernels inside it.
struct Kernel {
    const Function *function; // the root's
    const Node *node;
    int number; // in the plan's order, so that the kernels inside this one follow it
    int nested; // how many those are
    Skeleton skeleton;
    Sinks sinks;
    Weight weight;
    Profile profile;
    Fission fission;
    EarlyExit early_exit;
    // Its PERMUTE, if indices may collide. One after a SCAN is a plain store, which needs no strategy.
    const Node *permute;
    const Contraction *contraction; // NULL unless its reductions can run ahead of it, in register tiles
    int totals_slot, panels_slot;   // the scratch that they then use
    unsigned joinable;              // bit k: axes k and k + 1 can run as one where the strides allow
    bool takes_lanes;               // its body can run for several elements at once
    bool serial;                    // its scan feeds a scatter whose duplicates must come in order
    bool row_major;                 // a sink must meet the elements in that order
    bool exact;                     // its scans give the same bits however they are grouped
    bool one_pass;                  // scanning a tile gives the same carry as reducing it does
    bool unflattens;                // it reads some array at a position in row-major order
    bool spreads;                   // its elements can run one by one as plans, with their kernels on every core

    // Only a root has the rest.
    LIST(Argument) arguments;  // free values by first use, then outputs, then partials
    int words;                 // that the arguments take in a frame
    LIST(Kernel *) nests;      // the root itself, and then the kernels inside it, in order
    LIST(const Node *) checks; // in order
    Accesses accesses;
    const Steps *steps; // by value
    NodeFacts *facts;   // by node
    int *slots;         // by local array: the scratch slot that holds it
    int slot_count;
};

// `function` is what close_kernel() gave.
Kernel *describe_kernel(Arena *arena, const Function *function, int number);

// Fills in a root's `slots`, `slot_count` and each node's `rebinds`.
void plan_scratch(Arena *arena, Kernel *root);

// For a KERNEL node of the root's function.
static inline const Kernel *inner_kernel(const Kernel *root, const Node *node) {
    return root->facts[node->id].kernel;
}

static inline const SkeletonRow *skeleton_of(const Kernel *kernel) {
    return &skeleton_rows[kernel->skeleton];
}

static inline bool is_segmented(const Kernel *kernel) {
    return skeleton_of(kernel)->segmented;
}

static inline bool is_fold(const Kernel *kernel) {
    return skeleton_of(kernel)->coupling == TILES_COMBINED || skeleton_of(kernel)->coupling == TILES_MENDED;
}

static inline bool is_scan(const Kernel *kernel) {
    return kernel->skeleton == SKELETON_SCAN || kernel->skeleton == SKELETON_SEGMENTED_SCAN;
}

// Whether the kernel combines all its elements into one total.
static inline bool folds_whole(const Kernel *kernel) {
    return skeleton_of(kernel)->partials == PARTIALS_BY_TILE;
}

// Whether the kernel combines along its last axis, and keeps the other axes apart.
static inline bool takes_rows(const Kernel *kernel) {
    return skeleton_of(kernel)->partials == PARTIALS_BY_ROW;
}

// Whether the results of a tile depend on the tiles before it in its row.
static inline bool is_chained(const Kernel *kernel) {
    return skeleton_of(kernel)->coupling == TILES_CHAINED || skeleton_of(kernel)->coupling == TILES_MENDED;
}

static inline bool only_totals_rows(const Kernel *kernel) {
    return kernel->skeleton == SKELETON_ROW_FOLD && !kernel->sinks.stores;
}

// Whether a map or a sweep of rows may put its lanes across the rows, and run along the last axis serially.
static inline bool can_transpose(const Kernel *kernel) {
    return !folds_whole(kernel) && !kernel->sinks.permutes;
}

// Whether the output is a scan's running totals, each placed a constant distance past its own index, as in a full_scan.
// Such a place is not aligned, so only words can be streamed there.
bool is_shifted_scan(const Kernel *kernel, const Value *output);

// Whether one element may take any length of time.
static inline bool has_own_loops(const Kernel *kernel) {
    return kernel->weight.loops || kernel->nested;
}

// "fold_0", "map_3": its skeleton and its number.
typedef struct KernelName {
    char text[32];
} KernelName;

const char *skeleton_name(const Kernel *kernel);
KernelName kernel_name(const Kernel *kernel);

#endif
