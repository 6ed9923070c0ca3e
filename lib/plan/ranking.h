// Ranks a kernel's free values by how it uses them, so that the order of `let`s does not decide the layout of its
// frame. A collision here only keeps two kernels from sharing their code.
#ifndef PLICA_PLAN_RANKING_H
#define PLICA_PLAN_RANKING_H

#include "lib/analysis/measure.h"

// Hashes of one value.
typedef struct Usage {
    uint64_t makeup; // how it is computed, with all free values alike
    uint64_t uses;   // what it goes into
    bool strays;     // it has a use other than a READ at the kernel's own index
} Usage;

// Sets `uses` and `strays` for each of the values in `free`. `usage` is by value, and serves any number of kernels.
void rank_free_values(Usage *usage, const Node *kernel, Values free);

#endif
