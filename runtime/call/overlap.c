// Whether strided arrays share memory. Comparing their ends would not do: the fields of an array of structs, or two
// column blocks of a matrix, interleave without touching. So this searches for indices that meet:
//
//     low <= stride[0] * x[0] + stride[1] * x[1] + ... <= high,  with each x in its range
#include "runtime/call/array.h"

#include "lib/base/numbers.h"

#include <stdlib.h>

enum { MOST_TRIES = 100000 };

typedef struct Unknown {
    int64_t stride; // in bytes, and positive
    Range range;
} Unknown;

typedef struct Equation {
    Unknown unknowns[2 * MAX_RANK]; // by falling stride
    int count, tries;
} Equation;

static void add_unknown(Equation *equation, int64_t stride, Range range) {
    if (!stride || (range.low == 0 && range.high == 0))
        return;
    Unknown added = stride > 0 ? (Unknown){stride, range} : (Unknown){-stride, {-range.high, -range.low}};
    for (int at = 0; at < equation->count; at++) {
        Unknown known = equation->unknowns[at];
        if (known.stride == added.stride) {
            equation->unknowns[at].range =
                (Range){known.range.low + added.range.low, known.range.high + added.range.high};
            return;
        }
        if (known.stride < added.stride) {
            equation->unknowns[at] = added;
            added = known;
        }
    }
    equation->unknowns[equation->count++] = added;
}

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static bool solvable(Equation *equation, int first, Range target) {
    if (first == equation->count)
        return target.low <= 0 && target.high >= 0;
    Unknown unknown = equation->unknowns[first];
    Range rest = {0, 0};
    int64_t divisor = unknown.stride;
    for (int at = first + 1; at < equation->count; at++) {
        Unknown later = equation->unknowns[at];
        rest = (Range){rest.low + later.stride * later.range.low, rest.high + later.stride * later.range.high};
        divisor = common_divisor(divisor, later.stride);
    }
    if (floor_divide(target.high, divisor) * divisor < target.low)
        return false;
    int64_t last = smaller(unknown.range.high, floor_divide(target.high - rest.low, unknown.stride));
    for (int64_t x = larger(unknown.range.low, -floor_divide(rest.high - target.low, unknown.stride)); x <= last; x++)
        if (++equation->tries > MOST_TRIES ||
            solvable(equation, first + 1, (Range){target.low - x * unknown.stride, target.high - x * unknown.stride}))
            return true;
    return false;
}

Range array_span(const Array *array) {
    if (!array_elements(array))
        return (Range){INT64_MAX, INT64_MIN};
    Range bytes = {(intptr_t)array->data, (intptr_t)array->data + type_size(array->type) - 1};
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t reach = (array->shape[axis] - 1) * array->strides[axis] * type_size(array->type);
        *(reach < 0 ? &bytes.low : &bytes.high) += reach;
    }
    return bytes;
}

bool arrays_overlap(const Array *a, const Array *b) {
    if (!ranges_meet(array_span(a), array_span(b)))
        return false;
    Equation equation = {0};
    for (int axis = 0; axis < a->rank; axis++)
        add_unknown(&equation, a->strides[axis] * type_size(a->type), (Range){0, a->shape[axis] - 1});
    for (int axis = 0; axis < b->rank; axis++)
        add_unknown(&equation, -b->strides[axis] * type_size(b->type), (Range){0, b->shape[axis] - 1});
    int64_t distance = (intptr_t)b->data - (intptr_t)a->data;
    return solvable(&equation, 0, (Range){distance - type_size(a->type) + 1, distance + type_size(b->type) - 1});
}

// Two indices that differ do so first along some axis.
bool overlaps_itself(const Array *array) {
    for (int first = 0; first < array->rank && array_elements(array); first++) {
        Equation equation = {0};
        for (int axis = first; axis < array->rank; axis++) {
            int64_t most = array->shape[axis] - 1;
            add_unknown(&equation, array->strides[axis], (Range){axis == first ? 1 : -most, most});
        }
        if (array->shape[first] > 1 && solvable(&equation, 0, (Range){0, 0}))
            return true;
    }
    return false;
}
