// What the files of a contraction share. lib/analysis/contraction.h says what its parts are.
#ifndef PLICA_CPU_CONTRACTION_CONTRACTION_H
#define PLICA_CPU_CONTRACTION_CONTRACTION_H

#include "jit/cpu/sweep.h"

// ---- axes.c ----

// Several axes of a box that run as one. A position counts its elements in row-major order.
typedef struct Axes {
    int count;
    const Value *counters[MAX_RANK];
    Term begins[MAX_RANK], extents[MAX_RANK];
    Term pitch; // the positions that the last axis takes, which is its extent rounded up
    Term size;  // all the positions
} Axes;

// The axes of a sweep's box whose bits are set in `chosen`, with the last of them padded to a multiple of `lanes`.
Axes box_axes(const Sweep *s, unsigned chosen, int lanes);

Axes depth_axes(Emitter *e, const Reduction *reduction);

// The positions [first, end) of some axes.
typedef struct Interval {
    const Axes *axes;
    Term first, end;
    Term places[MAX_RANK]; // of the first position along each axis
} Interval;

Interval interval_of(Emitter *e, const Axes *axes, Term first, Term end);

// The interval of up to `most` positions from `first`, which stops at `end`.
Interval block_interval(Emitter *e, const Axes *axes, Term first, int64_t most, Term end);

static inline Term interval_length(Emitter *e, const Interval *interval) {
    return binary(e, OP_SUB, interval->end, interval->first);
}

// Sets the counters to the interval's first position.
void bind_counters(Emitter *e, const Interval *interval);

// A loop over the lines of an interval, which are its pieces along the last axis. It sets the other axes' counters.
typedef struct AxisLine {
    const Value *counter; // of the last axis
    Term start;           // its first value in this line
    Term length;          // without padding
    Term offset;          // from the interval's first position
    bool loops;
    Cycle cycle;
} AxisLine;

AxisLine lines_begin(Emitter *e, const Interval *interval);
void lines_end(Emitter *e, AxisLine line);

// A loop over the elements of a line, which sets its counter.
Loop elements_begin(Emitter *e, AxisLine line);

// Calls `visit` in vectors along a line, with the offset of each from the first position of the line's interval.
typedef void VectorVisit(void *state, Term offset);
void visit_vectors(Emitter *e, AxisLine line, int lanes, VectorVisit *visit, void *state);

// Rounds up a number that is not negative.
Term round_up_term(Emitter *e, Term number, int64_t multiple);

// ---- panels.c ----

enum { PANEL_ALIGNMENT = 64 };

// Packed copies of a factor's values. A member is a row or a column, and counts from the first that was packed, as the
// depth does.
typedef struct Panels {
    Values values;
    LLVMValueRef *data;    // by value
    int64_t member_stride; // in elements. Columns lie in vectors, so for them this holds only from vector to vector
    int64_t depth_stride;
} Panels;

// The state of emitting one reduction over one box.
typedef struct Product {
    Emitter *e;
    const Reduction *reduction;
    const ContractionSchedule *schedule;
    Axes rows, columns, depth;
    Panels panels[HAND_COUNT];
    Panels staging; // one vector of columns, before it is transposed
} Product;

// Finds room in that scratch slot for the panels, with `groups` groups of rows.
void allocate_panels(Product *p, int slot, Term groups);

// The rows that are packed at a time.
int64_t group_rows(const ContractionSchedule *schedule);

// The left panels for the group with that number.
Panels group_panels(const Product *p, Term group);

// These pack a block of a factor, and fill the rest of its last register tile with zeros.
void pack_rows(const Product *p, Panels panels, const Interval *rows, const Interval *depth);
void pack_columns(const Product *p, const Interval *columns, const Interval *depth);

LLVMValueRef panel_address(Emitter *e, const Panels *panels, int value, Term member, Term depth);

// These take whole vectors of the current lanes, whatever the mask.
Term load_whole(Emitter *e, Type type, LLVMValueRef address);
void store_whole(Emitter *e, LLVMValueRef address, Term value);

// Stores zeros in the whole vectors of `lanes` that cover `count` elements.
void clear_elements(Emitter *e, Type type, LLVMValueRef first, Term count, int lanes);

// ---- registers.c ----

// Where a reduction's totals are kept, by batch, row and column.
typedef struct TotalsInMemory {
    LLVMValueRef *high; // by total
    LLVMValueRef *low;  // what the additions to a compensated sum have lost; NULL for any other total
    Term pitch;         // from row to row
} TotalsInMemory;

// One register tile's share of a block.
typedef struct TileOfTotals {
    Panels left;
    const Interval *rows; // if the left factor is read in place: the position of each row of the tile
    Term row, column;     // its first, in the panels
    TotalsInMemory totals;
    Term place;            // of its first element among the totals
    const Interval *depth; // the block
    Term starts;           // whether no block came before
} TileOfTotals;

// A contraction without rows has no panels. Its tile is the current vector of columns, whose counters are set.
void add_to_totals(const Product *p, const TileOfTotals *tile);

// Applies each fold's operator to its own fields among those of a reduction.
Term *combine_totals(Emitter *e, const Reduction *reduction, const Term *left, const Term *right);

// Whether that total is a sum of floats that may be kept in two parts.
bool is_float_sum(const Value *total);

#endif
