// Which places an access can touch, given the kernel's own index. This is the halo that a block, a strip or a time tile
// needs.
#ifndef PLICA_ANALYSIS_REACH_H
#define PLICA_ANALYSIS_REACH_H

#include "lib/analysis/access.h"

// What becomes of a coordinate that would lie outside its array.
typedef enum Overhang { OVERHANG_NONE, OVERHANG_CLAMPED, OVERHANG_MIRRORED, OVERHANG_WRAPPED } Overhang;

// Bounds one coordinate of an access. Where the kernel's index along `axis` is i, the coordinate lies within `offset`
// of
//
//     centre = i * multiplier / divisor + base * base_factor
//
// If the overhang is clamped, that holds once the centre has been clamped to the array. If it is mirrored or wrapped,
// that holds for the coordinate before it is mirrored or wrapped.
typedef struct Footprint {
    bool is_bounded; // if it is not, the coordinate could be any, and the other fields mean nothing
    int axis;        // -1 if the coordinate follows no index
    int64_t multiplier, divisor;
    const Value *base; // an invariant of the kernel, or NULL
    int64_t base_factor;
    Range offset;
    Overhang overhang;
} Footprint;

// The footprint of an access of `kernel` along that axis of its array.
Footprint find_footprint(const Node *kernel, Access access, int axis);

static inline bool is_unscaled(const Footprint *footprint) {
    return footprint->multiplier == footprint->divisor;
}

// The row that is read lies within `rows` of the kernel's index along `axis`. An index past the end of the array counts
// as that end.
typedef struct Reach {
    int axis; // -1 if the row could be any
    int rows;
    bool wraps; // the distance is counted round the ends of the array
} Reach;

// The reach of a READ in `kernel` along its array's first axis.
Reach read_reach(const Node *kernel, const Node *read);

// The same along any axis of the array.
Reach reach_along(const Node *kernel, const Node *read, int axis);

#endif
