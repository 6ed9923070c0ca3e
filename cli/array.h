// What the tool's readers and writers need to know about an array.
#ifndef PLICA_CLI_ARRAY_H
#define PLICA_CLI_ARRAY_H

#include "lib/scalar/half.h"
#include "lib/scalar/types.h"

#include <stdlib.h>
#include <string.h>

// The values are the letters that NumPy uses.
typedef enum Kind { BOOLEAN = 'b', SIGNED = 'i', UNSIGNED = 'u', FLOATING = 'f', COMPLEX = 'c' } Kind;

static inline Kind kind_of(int32_t type) {
    return (Kind)type_rows[type].numpy_kind;
}

// As strtod(), but rounded to `type`. An f32 is read by strtof(), since going through a double would round twice.
static inline double read_real(Type type, const char *text, char **end) {
    if (type == PLICA_F16)
        return half_to_double(half_from_double(strtod(text, end)));
    return type == PLICA_F32 ? strtof(text, end) : strtod(text, end);
}

// Unsigned, because the other sizes of an empty array may have any product.
static inline uint64_t element_count(const plica_array *array) {
    uint64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= (uint64_t)array->shape[axis];
    return count;
}

// Copies the array's elements to `packed`, and makes it a view of that, which it returns.
static inline void *pack_elements(plica_array *array, char *packed) {
    size_t count = element_count(array), size = plica_type_size(array->type);
    if (!(array->flags & PLICA_STRIDED))
        memcpy(packed, array->data, count * size);
    for (size_t position = 0; array->flags & PLICA_STRIDED && position < count; position++) {
        const char *element = array->data;
        int64_t rest = (int64_t)position;
        for (int axis = array->rank - 1; axis >= 0; rest /= array->shape[axis--])
            element += rest % array->shape[axis] * array->strides[axis];
        memcpy(packed + position * size, element, size);
    }
    array->flags = 0;
    return array->data = packed;
}

// Literals are parsed as, and results printed from, the low bytes of a 64-bit integer.
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the tool assumes a little-endian machine");

#endif
