// The interior of a kernel along one axis: where every index of the form step * i + offset is in range. A loop that is
// peeled to it needs no bounds checks, no borders and no tests such as i == 0.
#ifndef PLICA_SKELETON_INTERIOR_H
#define PLICA_SKELETON_INTERIOR_H

#include "jit/skeleton/nest.h"

typedef struct Interior {
    Term begin, end;
    LIST(const Node *) nodes;   // the bounds checks and borders that change nothing there
    LIST(const Node *) holding; // the comparisons with an end of the axis that are true there
    LIST(const Node *) failing; // those that are false
    LIST(const Node *) parting; // the tests whose outcome changes only at a cut
    LIST(Term) cuts;
} Interior;

// The interior within [begin, end) of an axis, for vectors of `lanes` elements along it. `lanes` is 0 on a GPU.
Interior find_interior(Emitter *e, const Kernel *kernel, int axis, int lanes, Term begin, Term end);

// Makes the emitter rely on what holds in the interior, or no longer.
void assume(Emitter *e, Interior interior, bool assumed);

#endif
