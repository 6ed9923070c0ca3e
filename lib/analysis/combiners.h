// What is known of `combine`, the operator of a FOLD, a SCAN or a PERMUTE.
#ifndef PLICA_ANALYSIS_COMBINERS_H
#define PLICA_ANALYSIS_COMBINERS_H

#include "lib/ir/ir.h"

// The operator that `combine` applies to that field alone, if it ASSOCIATES; otherwise OP_COUNT.
Op field_operator(const Region *combine, int field);

// Whether every field has such an operator, so that `combine` has an identity and may take its operands in any order. A
// product of floats may not: factors that are not neighbours can overflow where the neighbours would have cancelled.
// `combine` may be NULL.
bool is_known_operator(const Region *combine);

// Whether `combine`, which may be NULL, adds up that field of floats.
bool sums_floats(const Region *combine, int field);

// Whether `combine`, which may be NULL, adds up any field of floats.
bool has_float_sum(const Region *combine);

// Whether `combine` sums floats and treats every field by itself, so that the sums can be kept in several parts.
bool needs_compensation(const Region *combine);

// Whether `combine` cannot fail, and gives all the fields of its left operand or all those of its right.
bool only_selects(const Region *combine);

// Whether that field of the FOLD adds up bools, which needs no vector.
bool counts_truths(const Node *fold, int field);

// Whether regrouping can change the bits that `combine` gives.
bool rounds(const Region *combine);

#endif
