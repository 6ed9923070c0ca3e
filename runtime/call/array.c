#include "runtime/call/array.h"

#include <inttypes.h>

bool is_packed(const Array *array) {
    int64_t stride = 1;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        if (array->strides[axis] != stride)
            return false;
        stride = saturating_product(stride, array->shape[axis]);
    }
    return true;
}

bool runs_on(const Array *array, int axis) {
    int64_t span;
    return !__builtin_mul_overflow(array->strides[axis], array->shape[axis], &span) && array->strides[axis - 1] == span;
}

bool is_one_run(const Array *array) {
    bool runs = true;
    for (int axis = 1; axis < array->rank; axis++)
        runs &= runs_on(array, axis);
    return runs;
}

bool same_view(const Array *a, const Array *b) {
    bool same = a->data == b->data && a->type == b->type && same_shape(a, b);
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->strides[axis] == b->strides[axis];
    return same;
}

Array subarray(const Array *array, int count, const int64_t *index) {
    Array part = {.data = array->data, .type = array->type, .rank = array->rank - count, .on_device = array->on_device};
    for (int axis = 0; axis < count; axis++)
        part.data += index[axis] * array->strides[axis] * type_size(array->type);
    for (int axis = 0; axis < part.rank; axis++) {
        part.shape[axis] = array->shape[count + axis];
        part.strides[axis] = array->strides[count + axis];
    }
    return part;
}

ArrayText array_text(Type type, int rank, const int64_t *shape) {
    ArrayText result;
    char *end = result.text + sprintf(result.text, "%s", type_name(type));
    for (int axis = 0; axis < rank; axis++)
        end += sprintf(end, "%s%" PRId64 "%s", axis ? ", " : "[", shape[axis], axis == rank - 1 ? "]" : "");
    return result;
}
