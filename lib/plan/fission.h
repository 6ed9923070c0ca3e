// Loop fission for a body that is one long chain of dependent operations.
//
// Such a chain leaves the processor waiting, since it cannot see as far ahead as the next vector. If each half of the
// chain has a loop of its own over a few vectors, the trips of that loop do overlap.
#ifndef PLICA_PLAN_FISSION_H
#define PLICA_PLAN_FISSION_H

#include "lib/ir/ir.h"

// Where a kernel's body can be split. All is zero if it cannot.
typedef struct Fission {
    int latency;     // of the whole chain, in halves of the time that a multiplication takes
    Nodes first;     // the nodes of the first loop, in order
    Values crossing; // the results of those that the second loop needs
} Fission;

Fission plan_fission(Arena *arena, const Node *kernel);

#endif
