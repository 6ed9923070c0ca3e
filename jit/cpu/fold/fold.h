// The methods of folding with lanes along the row.
#ifndef PLICA_CPU_FOLD_FOLD_H
#define PLICA_CPU_FOLD_FOLD_H

#include "jit/cpu/sweep.h"

// ---- fold.c ----

// Gives a FOLD its method, or a SCAN one that finds only its total.
void fold_along(Sweep *s, Carrier *carrier);

// An empty accumulator of that many lanes.
Accumulator accumulator_in_lanes(Emitter *e, const Node *sink, int lanes);

// ---- ordered.c ----

void fold_in_order(Sweep *s, Carrier *carrier);

// Gives such a carrier a full, narrow vector of `values`, as if they were the next elements.
void fold_next_vector(Emitter *e, const Carrier *carrier, const Term *values);

// ---- select.c ----

void fold_by_selection(Sweep *s, Carrier *carrier);

// ---- extremes.c ----

// What a quiet minimum or maximum has passed over, in each lane.
typedef struct Extreme {
    Op op;
    const Value *value;
    bool borrows;   // a later fold of the same value keeps `nans` for both
    Variable nans;  // nonzero after a NaN
    Variable signs; // the values' bits, joined as `op` joins their signs; unused where it orders zeros by itself
} Extreme;

// The notes for a MIN or MAX of `value`, in vectors of `lanes` or more. NULL unless it has a quiet form.
Extreme *new_extreme(Emitter *e, Op op, const Value *value, int lanes);

// Has two extremes of one value look for its NaNs only once. `earlier` must also be settled first.
void share_nans(Extreme *earlier, const Extreme *later);

void note_extreme(Emitter *e, const Extreme *extreme, Term value);

// The exact answer, from the quiet one. The notes then start afresh.
Term settle_extreme(Emitter *e, const Extreme *extreme, Term quiet);

#endif
