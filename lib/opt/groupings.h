// Code that groups three operands of an operator both ways, and says whether more than rounding parts the results.
#ifndef PLICA_OPT_GROUPINGS_H
#define PLICA_OPT_GROUPINGS_H

#include "lib/opt/rewrite.h"

// Three elements, as their fields.
typedef struct Triple {
    Values a, b, c;
} Triple;

typedef struct Groupings {
    Values from_left, from_right; // f(f(a, b), c) and f(a, f(b, c))
    Values disagree;              // a bool for each field
} Groupings;

// `r` and `errors` are as for apply_with_errors(), which must be able to follow `combine`.
Groupings group_both_ways(Rewriter *r, Value **errors, const Region *combine, Triple triple);

// What to do about an operator that is not associative.
extern const char ASSOCIATIVITY_HINT[];

#endif
