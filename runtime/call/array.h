// Arrays as the runtime holds them.
#ifndef PLICA_CALL_ARRAY_H
#define PLICA_CALL_ARRAY_H

#include "lib/base/numbers.h"
#include "lib/ir/ir.h"
#include "runtime/sched/scheduler.h"

// The head of a pool block, whose elements are at pool_elements(), or a stand-in for a result's memory.
typedef struct Buffer {
    int references; // from the arrays of one call, so not atomic
    bool borrowed;  // its last reference does not free it: the caller or a back end has the memory
} Buffer;

typedef struct Array {
    char *data;
    Buffer *buffer; // NULL for an argument, and once released
    Type type;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK]; // in elements; along an axis of size 1, as if packed
    bool on_device;
} Array;

// The product of `sizes`, or INT64_MAX if that is less.
static inline int64_t volume(int rank, const int64_t *sizes) {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count = saturating_product(count, sizes[axis]);
    return count;
}

static inline int64_t array_elements(const Array *array) {
    return volume(array->rank, array->shape);
}

static inline int64_t array_bytes(const Array *array) {
    return saturating_product(array_elements(array), type_size(array->type));
}

static inline void pack_strides(Array *array) {
    int64_t stride = 1;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        array->strides[axis] = stride;
        stride = saturating_product(stride, array->shape[axis]);
    }
}

bool is_packed(const Array *array);

// Whether the axis before this one only continues it; and whether that holds for all, as in a field of packed structs.
bool runs_on(const Array *array, int axis);
bool is_one_run(const Array *array);

static inline bool is_aligned_for(Type type, const void *data) {
    return !((uintptr_t)data & (uintptr_t)(type_size(part_type(type)) - 1));
}

static inline bool same_shape(const Array *a, const Array *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

// The same elements in the same places.
bool same_view(const Array *a, const Array *b);

// The first `count` axes indexed by `index`.
Array subarray(const Array *array, int count, const int64_t *index);

// The addresses of its first byte and its last. For an array with no elements, a range that meets no other.
Range array_span(const Array *array);

static inline bool ranges_meet(Range a, Range b) {
    return a.low <= b.high && b.low <= a.high;
}

// Whether a byte belongs to both, or to two elements of one. In the rare case that takes too long to settle, true.
bool arrays_overlap(const Array *a, const Array *b);
bool overlaps_itself(const Array *array);

// Between arrays of one shape and type that do not overlap. With no scheduler, on this thread.
void copy_array(Scheduler *scheduler, const Array *to, const Array *from);

// "f64[3, 4]"
typedef struct ArrayText {
    char text[8 + 22 * MAX_RANK];
} ArrayText;

ArrayText array_text(Type type, int rank, const int64_t *shape);

#endif
