// Float sums whose error does not grow with their length. Terms are added plainly in short runs, and the runs' totals
// go into a sum that is kept in two parts.
#ifndef PLICA_EMIT_COMPENSATION_H
#define PLICA_EMIT_COMPENSATION_H

#include "jit/emit/operators.h"

// The language allows a sum 64 epsilons, which is 128 roundings on the way from any term to the result. A run may take
// this many of them, and leaves the rest for the trees of lanes and tiles above it.
enum { LONGEST_PLAIN_RUN = 96 };

// `high` is the sum, rounded, and `low` is what that rounding lost. So high + low rounds to `high` again.
typedef struct TwoParts {
    Term high, low;
} TwoParts;

// x + y, exactly (Knuth's TwoSum). Where nothing is lost, or the sum is not finite, `low` is -0, which changes nothing
// that it is added to.
TwoParts two_sum(Emitter *e, Term x, Term y);

// Adds `value` to a sum. The new `high` is high + (low + value), so it moves only in the direction of `value`.
TwoParts add_compensated(Emitter *e, TwoParts sum, Term value);

#endif
