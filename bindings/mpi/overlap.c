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

static Span room_of(const plica_array *result, bool is_open) {
    return is_open && !(result->flags & PLICA_ALLOCATE) ? packed_span(result, (uintptr_t)result->capacity)
                                                        : span_of(result);
}

bool may_overwrite_arguments(const plica_signature *signature, const plica_array *args, const plica_array *results) {
    for (int result = 0; result < signature->result_count; result++) {
        Span room = room_of(&results[result], signature->results[result].open);
        for (int arg = 0; arg < signature->parameter_count; arg++) {
            Span read = span_of(&args[arg]);
            if (read.begin < room.end && room.begin < read.end)
                return true;
        }
    }
    return false;
}
