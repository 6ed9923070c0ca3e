// The part of an array that an update such as a[i, s:t] = b writes, and whether reads of that array can meet it.
#ifndef PLICA_ANALYSIS_BOX_H
#define PLICA_ANALYSIS_BOX_H

#include "lib/analysis/access.h"

// The coordinates start + counter along one axis of an array.
typedef struct BoxSide {
    Affine start;         // of invariants alone
    const Value *counter; // an index of the kernel, or NULL for a side of one place
} BoxSide;

typedef struct Box {
    BoxSide sides[MAX_RANK];
} Box;

// Whether `sink` is a PERMUTE in which every element overwrites a place of its own.
bool overwrites_distinctly(const Node *sink);

// The kernel's one sink, if that does so; or NULL.
const Node *lone_update(const Node *kernel);

// Whether `sink` is a PERMUTE that overwrites a box, which is then filled in.
bool overwrites_box(const Node *sink, Box *box);

// Whether every PERMUTE of the kernel does so, and it has one.
bool updates_boxes(const Node *kernel);

// The kernel's one sink, if that overwrites a box, which is then filled in; or NULL.
const Node *box_update(const Node *kernel, Box *box);

// Whether the PERMUTE overwrites one element, and is all that its kernel does, as in a[i, j] = x.
bool is_single_write(const Node *permute);

// How what an element reads lies to the box, where the reader has the sizes of the box's own kernel.
typedef enum Overlap {
    MAY_OVERLAP,
    SAME_PLACE,       // each element reads its own place in the box
    DISJOINT,         // no element reads any place in it
    SAME_OR_DISJOINT, // one of those holds, according to invariants
} Overlap;

Overlap overlap_with_box(const Node *reader, Access read, const Box *box);

// Whether each element of `reader` reads `target` only at its own place in the box or outside the box, so that the
// update carries no dependence. `reader` is the update's own kernel, or another of the same sizes.
bool spares_box(const Accesses *reader, const Value *target, const Box *box);

// The same for any PERMUTE. One of a slice with steps, as in a red-black sweep, spares the places between its own.
bool spares_update(const Accesses *reader, const Value *target, const Node *update);

#endif
