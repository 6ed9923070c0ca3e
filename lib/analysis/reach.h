// How far from its own index a kernel reads. This is the width of the halo that a block, a strip or a time tile needs.
#ifndef PLICA_ANALYSIS_REACH_H
#define PLICA_ANALYSIS_REACH_H

#include "lib/analysis/access.h"

// The row that is read lies within `rows` of the kernel's index along `axis`. An index past the end of the array counts
// as that end.
typedef struct Reach {
    int axis; // -1 if the row could be any
    int rows;
    bool wraps; // the distance is counted round the ends of the array
} Reach;

// The reach of a READ in `kernel` along its array's first axis.
Reach read_reach(const Node *kernel, const Node *read);

// How far from its own index along `axis` the kernel reads `array` along that same axis. This is -1 if the distance is
// not a small constant, or if the kernel does anything else with the array.
int array_reach(const Accesses *accesses, const Value *array, int axis, bool may_wrap);

#endif
