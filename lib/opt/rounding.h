// Copies an operator together with a bound on the rounding error of each of its values: Wilkinson's running error
// analysis, done by the copied code as it runs.
#ifndef PLICA_OPT_ROUNDING_H
#define PLICA_OPT_ROUNDING_H

#include "lib/opt/rewrite.h"

// Each error is an f64. One that is not finite means that nothing is known, as of a comparison that rounding could
// turn. An integer or a bool is either exact or unknown.
typedef struct Bounded {
    Values values, errors;
} Bounded;

// Values that have no error.
Bounded exactly(Builder *b, Values values);

// Whether apply_with_errors() can follow all that `combine` does.
bool can_bound_errors(const Region *combine);

// Applies `combine`, which belongs to the function that `r` copies, in the current region. `errors` has a NULL for each
// value of that function, and is left so.
Bounded apply_with_errors(Rewriter *r, Value **errors, const Region *combine, Bounded left, Bounded right);

// The distance between two floats, as an f64.
Value *distance_between(Builder *b, Value *x, Value *y);

Value *real_constant(Builder *b, double value);

#endif
