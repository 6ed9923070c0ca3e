// Finds a serial recurrence along the rows of some arrays, in which each row is independent of the others. It is
// written either as a loop round statements on whole columns, or as a loop over the rows round a loop along each:
//
//     for k in 1..m { c[:, k] += c[:, k - 1]; }             for i in 0..n { for k in 1..m { c[i, k] += c[i, k - 1]; } }
//
// A line is all that is done for one such row. It has a row, or a single element, of each array that it makes.
#ifndef PLICA_ANALYSIS_LINES_H
#define PLICA_ANALYSIS_LINES_H

#include "lib/analysis/index.h"

// Which part of an array, and of its later versions, each line has.
typedef struct LinePart {
    const Value *source; // the array from outside the lines that they update; NULL if they make it
    int axes[MAX_RANK];  // by axis of the lines: the array's axis that it runs along
    int64_t offsets[MAX_RANK];
    int row_axis;    // the array's one other axis, or -1
    bool is_known;   // some access has shown the above
    bool is_whole;   // the lines are just the array's leading axes
    bool is_carried; // some version is the state of a loop
} LinePart;

typedef struct Lines {
    Nodes nodes;           // neighbours in one region, whose scalar steps do not depend on the others
    Values sizes;          // of the space of lines; they may be negative
    const Node *innermost; // of the loops over the rows, the first of which is the only node; NULL for statements
    Values arrays;         // all that the lines make
    LIST(LinePart *) parts;
} Lines;

// The lines round the FOR at that place among `nodes`, or NULL.
Lines *find_lines(Arena *arena, Nodes nodes, int place);

// NULL unless the lines make the array.
LinePart *part_of(const Lines *lines, const Value *array);

// Whether `coordinate` is `counter` plus a constant, `*offset`, and lies below `size` wherever the counter does below
// its own limit.
bool is_shifted_within(const Value *coordinate, const Value *counter, const Value *size, int64_t *offset);

// Whether the FOR goes along nearly all of a row of that length, an element at a time, with that coordinate.
bool sweeps_row(const Node *loop, const Value *coordinate, const Value *length);

#endif
