// Recognises the selections that go by the greatest or the least value of one field, as argmax and argmin do.
#ifndef PLICA_ANALYSIS_SELECTION_H
#define PLICA_ANALYSIS_SELECTION_H

#include "lib/ir/ir.h"

// What a selection goes by: the MIN or MAX of a field, in which any NaN wins.
typedef struct Ranking {
    Op op; // OP_COUNT if it is anything else
    int field;
} Ranking;

// `combine` must be one that only_selects().
Ranking find_ranking(const Region *combine);

#endif
