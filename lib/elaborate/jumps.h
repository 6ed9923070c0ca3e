// `break`, `continue` and `return`, as plain branches and flags.
//
// When one side of a branch has jumped, the branch stays open, and what follows it is built in its other side:
//
//     if c { a; return x; } b; y            if c { a; x } else { b; y }
//
// So whatever is being built is reached only if nothing has jumped. Open branches end with the arm, the loop's body or
// the function that they stand in, which then reports by flags what has happened.
#ifndef PLICA_ELABORATE_JUMPS_H
#define PLICA_ELABORATE_JUMPS_H

#include "lib/elaborate/elaborator.h"

// How a piece of code has ended.
typedef struct Outcome {
    Object *value;     // NULL if it always jumps
    Object *variables; // a tuple of those that it may rebind
    Value *jumped;     // in any way
    Value *stopped;    // by `break` or `return`
    Value *returned;
    Object *result; // what it has returned, if it has; NULL if it never does
} Outcome;

// The present objects of some variables, as a tuple, which may be empty.
Object *variables_of(Elaborator *e, Slots slots);
void set_variables(Elaborator *e, Slots slots, const Object *variables);

// The outcome of code that has come to its end.
Outcome outcome_of(Elaborator *e, Slots variables, Object *value);

// Evaluates `code`, which may be NULL, as a scope: an arm of a branch, or the body of a loop or a function.
Outcome run_scope(Elaborator *e, const Syntax *code, Slots variables);

// Ends an IF whose regions had these outcomes.
Outcome join_outcomes(Elaborator *e, Node *branch, Outcome yes, Outcome no);

// These go on in the current scope after some code, or after a branch, which they end or leave open. They give its
// value, or if it always jumps, go straight to the end of the scope.
Object *proceed(Elaborator *e, Slots variables, Outcome outcome);
Object *proceed_from_branch(Elaborator *e, Slots variables, Node *branch, Outcome yes, Outcome no);

// Data of the types and ranks of `like`, in the current region, for a place whose contents will not be looked at.
Object *placeholder_like(Elaborator *e, Object *like);

#endif
