#include "lib/analysis/reach.h"

// The limits on a footprint's offsets, and on its multiplier and divisor.
enum { MOST_REACH = 64, MOST_SCALE = 64 };

// Deeper expressions are not looked into.
enum { MOST_DEPTH = 16 };

static const Footprint UNBOUNDED = {.axis = -1};

// What stays the same while one coordinate is taken apart.
typedef struct Coordinate {
    const Node *kernel;
    const Value *length; // of the array's axis, which a CHECK may have found equal to the kernel's
} Coordinate;

static Footprint form_footprint(Coordinate c, const Affine *form, int depth);

static Footprint value_footprint(Coordinate c, const Value *value, int depth) {
    Affine form = affine_of(value, c.kernel->body);
    return depth < MOST_DEPTH ? form_footprint(c, &form, depth + 1) : UNBOUNDED;
}

// ---- Operators that are not affine ----

// Whether `limiter`, with that `limit`, only brings its other operand back to the indices below `size`.
static bool limits_to(const Node *limiter, const Value *limit, const Value *size) {
    if (limiter->op == OP_MAX)
        return is_integer(limit, 0);
    return limiter->op == OP_MIN ? exceeds_by(size, limit, (Range){1, 1}) : limit == size;
}

// For a MIN, a MAX or a border operator.
static Footprint limiter_footprint(Coordinate c, const Node *limiter, int depth) {
    // Operands that commute stand oldest first, so only an invariant can precede the one that follows the index.
    bool is_swapped = op_has(limiter->op, COMMUTES) && is_invariant(operand(limiter, 0), c.kernel->body);
    const Value *limit = operand(limiter, !is_swapped);
    Footprint f = value_footprint(c, operand(limiter, is_swapped), depth);
    if (f.axis < 0 || f.overhang == OVERHANG_MIRRORED || f.overhang == OVERHANG_WRAPPED)
        return UNBOUNDED;
    bool mirrors = limiter->op == OP_MIRROR, wraps = limiter->op == OP_WRAP;
    f.offset = (Range){smaller(f.offset.low, 0), larger(f.offset.high, 0)};
    // A coordinate that is brought back to where the centre always lies comes no further from the centre.
    bool holds_centre = !wraps && !f.base && (is_unscaled(&f) || limiter->op == OP_MAX);
    if (holds_centre && limits_to(limiter, limit, operand(c.kernel, f.axis))) {
        int64_t furthest = larger(-f.offset.low, f.offset.high);
        f.offset = mirrors ? (Range){-furthest, furthest} : f.offset;
        return f;
    }
    if (!limits_to(limiter, limit, c.length) || (f.overhang && (mirrors || wraps)))
        return UNBOUNDED;
    f.overhang = wraps ? OVERHANG_WRAPPED : mirrors ? OVERHANG_MIRRORED : OVERHANG_CLAMPED;
    return f;
}

// A negative quotient may be rounded towards zero, which the centre is never below.
static Footprint quotient_footprint(Footprint f, int64_t divisor) {
    if (f.axis < 0 || f.base || f.overhang || divisor < 1 || divisor > MOST_SCALE / f.divisor)
        return UNBOUNDED;
    f.divisor *= divisor;
    f.offset = (Range){-divide_up(larger(-f.offset.low, 0), divisor), divide_up(larger(f.offset.high, 0), divisor)};
    return f;
}

static Footprint product_footprint(Footprint f, int64_t factor) {
    if (factor == 1)
        return f;
    if (f.axis < 0 || f.base || f.overhang || factor < 1 || factor > MOST_SCALE / f.multiplier)
        return UNBOUNDED;
    int64_t rounded_off = f.multiplier % f.divisor ? factor - 1 : 0;
    f.multiplier *= factor;
    f.offset = (Range){f.offset.low * factor - rounded_off, f.offset.high * factor};
    return f;
}

// For a value that changes within the kernel, and is no sum or product.
static Footprint part_footprint(Coordinate c, const Value *value, int depth) {
    int axis = own_axis(c.kernel, value);
    if (axis >= 0)
        return (Footprint){true, axis, 1, 1};
    if (made_by(value, OP_MIN) || made_by(value, OP_MAX) || (value->node && is_border_op(value->node->op)))
        return limiter_footprint(c, value->node, depth);
    bool divides = made_by(value, OP_DIV) || made_by(value, OP_QUOTIENT), shifts = made_by(value, OP_SHR);
    if (!(divides || shifts) || !is_constant(right_of(value)))
        return UNBOUNDED;
    Scalar right = constant_of(right_of(value));
    int64_t divisor = shifts ? INT64_C(1) << (right.u < 32 ? right.u : 32) : right.i;
    return quotient_footprint(value_footprint(c, left_of(value), depth), divisor);
}

// ---- Sums ----

// The position of the summand that varies the most within the kernel, or -1 if none does.
static int widest_summand(const Node *kernel, const Affine *form) {
    int widest = -1;
    uint64_t most = 0;
    for (int at = 0; at < form->count; at++) {
        const Value *value = form->summands[at].value;
        uint64_t width = (uint64_t)value->range.high - (uint64_t)value->range.low;
        if (!is_invariant(value, kernel->body) && width >= most) {
            widest = at;
            most = width;
        }
    }
    return widest;
}

// Returns false if the summand is neither small nor fit to be the base.
static bool add_summand(const Node *kernel, Footprint *f, Summand summand) {
    Range range = affine_range(&(Affine){0, 1, {summand}});
    if (is_near_zero(range, MOST_REACH)) {
        f->offset = range_sum(f->offset, range);
        return true;
    }
    if (f->base || f->overhang || summand.scale || !is_invariant(summand.value, kernel->body))
        return false;
    f->base = summand.value;
    f->base_factor = summand.factor;
    return true;
}

static Footprint form_footprint(Coordinate c, const Affine *form, int depth) {
    Footprint f = UNBOUNDED;
    int widest = widest_summand(c.kernel, form);
    if (widest >= 0 && !form->summands[widest].scale)
        f = product_footprint(part_footprint(c, form->summands[widest].value, depth), form->summands[widest].factor);
    Affine rest = f.is_bounded ? affine_without(*form, widest) : *form;
    f = f.is_bounded ? f : (Footprint){true, -1, 1, 1};
    bool is_final = f.overhang == OVERHANG_MIRRORED || f.overhang == OVERHANG_WRAPPED;
    if (is_final && (rest.count || rest.constant))
        return UNBOUNDED;
    f.offset = range_sum(f.offset, (Range){rest.constant, rest.constant});
    for (int at = 0; at < rest.count; at++)
        if (!add_summand(c.kernel, &f, rest.summands[at]))
            return UNBOUNDED;
    // A coordinate that is limited at only one end may come back from beyond the other, and so lie on the centre.
    if (f.overhang == OVERHANG_CLAMPED)
        f.offset = range_hull(f.offset, (Range){0, 0});
    // A constant row may be any, but must be safe to do sums with.
    return is_near_zero(f.offset, f.axis < 0 ? INT32_MAX : MOST_REACH) ? f : UNBOUNDED;
}

Footprint find_footprint(const Node *kernel, Access access, int axis) {
    return form_footprint((Coordinate){kernel, access.array->shape.items[axis]}, &access.forms[axis], 0);
}

Reach read_reach(const Node *kernel, const Node *read) {
    return reach_along(kernel, read, 0);
}

Reach reach_along(const Node *kernel, const Node *read, int axis) {
    Footprint f =
        value_footprint((Coordinate){kernel, operand(read, 0)->shape.items[axis]}, read_index(read).items[axis], 0);
    if (f.axis < 0 || f.base || !is_unscaled(&f))
        return (Reach){.axis = -1};
    // Past the end of a shorter array, a clamped read goes on reading the row before that end.
    int least = f.overhang == OVERHANG_CLAMPED || f.overhang == OVERHANG_MIRRORED;
    return (Reach){f.axis, (int)larger(least, larger(-f.offset.low, f.offset.high)), f.overhang == OVERHANG_WRAPPED};
}
