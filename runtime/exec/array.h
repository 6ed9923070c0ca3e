// Arrays as the runtime holds them.
#ifndef PLICA_EXEC_ARRAY_H
#define PLICA_EXEC_ARRAY_H

#include "lib/ir/ir.h"
#include "runtime/sched/scheduler.h"

// The head of a pool block, whose elements are at pool_elements(), or a stand-in for a result's memory.
typedef struct Buffer {
    int references; // from the arrays of one call, so not atomic
    bool borrowed;  // the memory is the caller's, or has become so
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
int64_t volume(int rank, const int64_t *sizes);

static inline int64_t array_elements(const Array *array) {
    return volume(array->rank, array->shape);
}

int64_t array_bytes(const Array *array);

void pack_strides(Array *array);
bool is_packed(const Array *array);
bool same_shape(const Array *a, const Array *b);

// The same elements in the same places.
bool same_view(const Array *a, const Array *b);

// The first `count` axes indexed by `index`.
Array subarray(const Array *array, int count, const int64_t *index);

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
