// Whether two accesses in a FOR can name the same element. This is Banerjee's test, with bounds that are affine forms:
// the two never meet if, along some axis, the least coordinate of one is above the greatest of the other.
#ifndef PLICA_ANALYSIS_OVERLAP_H
#define PLICA_ANALYSIS_OVERLAP_H

#include "lib/analysis/index.h"

// The count of a FOR as an affine form, without the steps that keep it from being negative. It holds wherever the count
// is positive, and may be too high for a loop with a longer step than 1.
Affine plain_count(const Value *count);

// Whether `one` in a trip of `loop` may be the same index as `other` in a different trip.
bool may_meet_across_trips(const Node *loop, Values one, Values other);

// Whether `one` in a trip of `loop` may be the same index as `other` in any trip.
bool may_meet(const Node *loop, Values one, Values other);

#endif
