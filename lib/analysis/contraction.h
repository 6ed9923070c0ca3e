// Finds contractions: kernels with an inner fold or loop whose reads are each shared along some of the kernel's axes,
// as those of a matrix product, a table of distances or a convolution are.
//
// Such a reduction is taken apart into three pieces. The left factor does not change along the kernel's columns, the
// right factor does not change along its rows, and the product is the scalar arithmetic that brings the two together:
//
//     total[batch, row, column] = fold over depth of product(left(batch, row, depth), right(batch, depth, column))
//
// Each of the four names may stand for several axes. A factor may hold any reads, checks, branches and arithmetic.
//
// A vector times a matrix has no rows. It shares nothing worth packing, but gains by taking its depth in blocks.
#ifndef PLICA_ANALYSIS_CONTRACTION_H
#define PLICA_ANALYSIS_CONTRACTION_H

#include "lib/analysis/sinks.h"

typedef enum Hand { LEFT_HAND, RIGHT_HAND, HAND_COUNT } Hand;

typedef struct Factor {
    Nodes nodes;   // in program order, from the reduction and from the kernel's body before it
    Values values; // that the product takes from it
    // Each value is a READ whose index is affine in the innermost counter of the depth, on which nothing else depends.
    bool only_reads;
} Factor;

typedef struct Reduction {
    // It stands directly in the kernel's body. It is a KERNEL whose only sinks are whole FOLDs, or a FOR of scalars.
    // Either may do nothing but hand on to another of its kind.
    const Node *node;
    const Region *body; // the innermost
    Values counters;    // of its depth, from the outside in
    Values sizes;       // of those counters; they are the same throughout the kernel
    Nodes folds;        // none for a FOR
    Values totals;      // its results
    Values terms;       // for each total, what is folded into it; or for a FOR, its next value
    Factor factors[HAND_COUNT];
    Nodes product; // scalar operators, in program order
} Reduction;

typedef struct Contraction {
    // Bit k stands for the kernel's axis k. The last axis is always a column, and an axis in neither set is a batch.
    unsigned rows, columns;
    // None uses another's totals. A kernel with many folds is listed as several, each with some of them.
    LIST(Reduction) reductions;
    // What must run for each element before any reduction does: the checks that the factors may rely on, and whatever
    // makes the initial state of a FOR.
    Nodes prologue;
    int widest; // the bytes in the largest scalar of any product
} Contraction;

// Returns NULL unless `kernel`, a node of `function`, is one.
const Contraction *find_contraction(Arena *arena, const Function *function, const Node *kernel);

// The first reduction of `node`, or NULL. `contraction` may be NULL too.
const Reduction *find_reduction(const Contraction *contraction, const Node *node);

// Whether the operator of a fold uses nothing that is made inside `scope`, other than by itself.
bool is_closed_operator(Arena *arena, const Function *function, const Region *combine, const Region *scope);

// ---- For the passes, which meet a contraction before it has this form ----

// How surely a kernel is a contraction, once all inside it has been fused.
typedef enum Likeness {
    UNLIKE_CONTRACTION,
    LIKE_CONTRACTION,  // it has rows, columns, and a long reduction of several reads
    KNOWN_CONTRACTION, // and that is a matrix product or a convolution
} Likeness;

Likeness likeness_to_contraction(const Node *kernel);

// Whether a fold or a FOR inside the kernel, at any depth, has a length that is not known to be short.
bool has_long_reduction(const Node *kernel);

// Whether a kernel with these sinks can take its elements in tiles of any shape, as a contraction's must.
static inline bool takes_any_tiles(Sinks sinks) {
    return !sinks.scans && !sinks.compacts && !sinks.collides && !(sinks.folds_whole && sinks.ordered);
}

// Whether the reduction must take its terms one after another.
static inline bool is_serial_reduction(const Reduction *reduction) {
    return reduction->node->op == OP_FOR;
}

#endif
