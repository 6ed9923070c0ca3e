// Finds loop nests in which each element of the arrays has a history of its own: every read and write of them is at one
// place, which some of the nest's counters pick. Those are its axes. The other loops take the element from step to
// step.
//
//     for k in 0..m { y = y * x + c[k]; }                              the axis is that of the statement
//     for k in 0..p { for j in 0..n { c[i, j] += a[k] * b[k, j]; } }   the axis is the loop over j
#ifndef PLICA_ANALYSIS_ELEMENTWISE_H
#define PLICA_ANALYSIS_ELEMENTWISE_H

#include "lib/analysis/box.h"

typedef struct Elementwise {
    const Node *loop;   // the outermost
    const Node *writer; // the first kernel in it; all the others have the same sizes
    bool replaces;      // the kernels make whole arrays anew, and do not update boxes in them
    Values shape;       // of all the arrays
    Box place;          // its starts are invariant in the nest, and its counters may be those of FORs
    Values counters;    // those of the place, in order

    bool has_steps_outside; // some loop that is no axis stands around one that is
    bool streams;           // each step reads other elements of some array than the last did
    bool streams_own_rows;  // and no other element of the kernel around the nest reads those
    int64_t steps;          // the product of the other loops' counts, or INT64_MAX if that is no constant
} Elementwise;

// NULL unless `loop`, a FOR, is such a nest, and the work between its statements is light enough
// for each element to repeat.
const Elementwise *find_elementwise(Arena *arena, const Node *loop);

// The position in `counters` of the axis that `counter` runs along, or -1.
int nest_axis(const Elementwise *nest, const Value *counter);

// Whether `region`, which is in the nest, is in none of its kernels.
bool is_between_statements(const Elementwise *nest, const Region *region);

// Whether `value` is one of the arrays that pass from statement to statement.
bool is_version(const Elementwise *nest, const Value *value);

#endif
