// Interval arithmetic on i64s. A result that might wrap is ANY_INDEX.
#ifndef PLICA_IR_RANGE_H
#define PLICA_IR_RANGE_H

#include "lib/base/numbers.h"
#include "lib/ir/ir.h"

#define ANY_INDEX ((Range){INT64_MIN, INT64_MAX})

static inline bool range_within(Range inner, Range outer) {
    return inner.low >= outer.low && inner.high <= outer.high;
}

// Whether no number in `range` is further than `distance` from zero.
static inline bool is_near_zero(Range range, int64_t distance) {
    return range_within(range, (Range){-distance, distance});
}

// The least range that holds both.
static inline Range range_hull(Range x, Range y) {
    return (Range){smaller(x.low, y.low), larger(x.high, y.high)};
}

// What lies in both. Its low end is above its high end if nothing does.
static inline Range range_overlap(Range x, Range y) {
    return (Range){larger(x.low, y.low), smaller(x.high, y.high)};
}

// What the numbers become when each is clamped to 0..last.
static inline Range range_clamped(Range x, int64_t last) {
    return (Range){larger(0, smaller(x.low, last)), larger(0, smaller(x.high, last))};
}

static inline Range range_sum(Range x, Range y) {
    Range sum;
    bool overflows =
        __builtin_add_overflow(x.low, y.low, &sum.low) || __builtin_add_overflow(x.high, y.high, &sum.high);
    return overflows ? ANY_INDEX : sum;
}

static inline Range range_product(Range x, Range y) {
    Range product = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t value;
        if (__builtin_mul_overflow(corner & 1 ? x.low : x.high, corner & 2 ? y.low : y.high, &value))
            return ANY_INDEX;
        product = (Range){smaller(product.low, value), larger(product.high, value)};
    }
    return product;
}

#endif
