// Speculation that indices which vary in no fixed way are, in this vector, linear or uniform after all.
#ifndef PLICA_EMIT_SPECULATE_H
#define PLICA_EMIT_SPECULATE_H

#include "jit/emit/operators.h"

// Whether it pays to speculate on these integers or bools. If so, `guesses` has them as linear or uniform terms, which
// are right for this vector where `*holds` is true.
bool speculate(Emitter *e, Values values, Term *guesses, Term *holds);

// How far that lane of a guess is above its `ref`; and the least and the most for any lane.
int64_t lane_rise(Term term, int lane);
Range lane_rises(const Emitter *e, Term term);

// Works a speculated value out afresh, for a vector in which the guess fails.
Term emit_again(Emitter *e, const Value *value);

// The value of a condition, by way of a guess if that saves work.
Term speculate_condition(Emitter *e, const Value *condition);

#endif
