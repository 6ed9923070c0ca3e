// What the trips of a FOR pass to one another in its state.
#ifndef PLICA_ANALYSIS_TRIPS_H
#define PLICA_ANALYSIS_TRIPS_H

#include "lib/ir/ir.h"

// A READ of some version of an array in the state, or a PERMUTE that makes the next version.
typedef struct StateAccess {
    const Node *node;
    Values index;
} StateAccess;

// What becomes of one field of the state.
typedef struct StateField {
    // The trips do something with it that the rest does not describe, as a sum of floats or a recurrence does.
    bool is_opaque;

    // For an array.
    LIST(StateAccess) accesses;

    // A scalar is either an accumulator, into which `op` combines values that do not depend on it, or is replaced
    // whenever a value beats the field `leader` by `op`, which is then GT or LT. That may be this field itself.
    Op op;
    int leader; // -1 for an accumulator
} StateField;

// Describes each field of the loop's state.
StateField *trace_state(Arena *arena, const Node *loop);

// Whether the trips may run in any order or at once, since none touches an element that another updates, and each
// scalar can be found by a fold. `fields` is what trace_state() gave.
bool has_independent_trips(const Node *loop, const StateField *fields);

#endif
