// Compares only the first and last addresses of arrays, so those that interleave count as overlapping.
#include "bindings/mpi/overlap.h"

// Unsigned, so that the sizes of an array that plica_call() will refuse may wrap.
typedef struct Span {
    uintptr_t begin, end;
} Span;

static Span packed_span(const plica_array *array, uintptr_t count) {
    return (Span){(uintptr_t)array->data, (uintptr_t)array->data + count * plica_type_size(array->type)};
}

static Span span_of(const plica_array *array) {
    Span strided = packed_span(array, 1);
    uintptr_t count = 1;
    for (int axis = 0; axis < array->rank && axis < PLICA_MAX_RANK; axis++) {
        count *= (uintptr_t)array->shape[axis];
        if (array->flags & PLICA_STRIDED)
            *(array->strides[axis] < 0 ? &strided.begin : &strided.end) +=
                ((uintptr_t)array->shape[axis] - 1) * (uintptr_t)array->strides[axis];
    }
    return array->flags & PLICA_STRIDED && count ? strided : packed_span(array, count);
}

plica_array room_of(const plica_array *result, bool is_open) {
    plica_array room = *result;
    if (is_open || result->flags & PLICA_ALLOCATE)
        for (int axis = 0; axis < PLICA_MAX_RANK; axis++)
            room.shape[axis] = axis ? 1 : result->capacity;
    return room;
}

bool may_overlap_any(const plica_array *room, const plica_array *args, int arg_count) {
    Span written = span_of(room);
    for (int at = 0; at < arg_count; at++) {
        Span read = span_of(&args[at]);
        if (read.begin < written.end && written.begin < read.end)
            return true;
    }
    return false;
}

bool is_same_view(const plica_array *one, const plica_array *other) {
    bool same = one->data == other->data && one->type == other->type;
    same &= one->rank == other->rank && one->flags == other->flags;
    for (int axis = 0; axis < one->rank && axis < PLICA_MAX_RANK; axis++) {
        same &= one->shape[axis] == other->shape[axis];
        same &= !(one->flags & PLICA_STRIDED) || one->strides[axis] == other->strides[axis];
    }
    return same;
}
