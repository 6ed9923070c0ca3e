// Arrays for tests, in any layout, that notice a stray access.
//
// Each lies in a mapping of its own between two guard pages, against one of them, and every byte of the mapping that
// is not an element holds a canary.
#ifndef PLICA_TESTS_FENCED_H
#define PLICA_TESTS_FENCED_H

#include "lib/scalar/scalar.h"

typedef enum Placement {
    PACKED,         // row-major, ending at a guard page
    PACKED_FIRST,   // row-major, starting at a guard page
    PACKED_SHIFTED, // row-major, one element past a guard page, so that no vector is aligned
    COLUMN_MAJOR,
    REVERSED, // every stride is negative
    GAPPED,   // there is room between elements, and more between rows
    REPEATED, // one axis has stride zero, which suits only arguments
    PLACEMENT_COUNT,
} Placement;

extern const char *const placement_names[PLACEMENT_COUNT];

enum { MAX_FENCED = 64, CANARY = 0xa5 };

// The arguments or the results of one call. Zero is empty.
typedef struct Fenced {
    plica_array items[MAX_FENCED];
    struct Fence {
        char *start;
        size_t bytes;
    } fences[MAX_FENCED]; // what lies between the guard pages
    int count;
} Fenced;

// The new array's elements hold canaries too. Without elements, its data is NULL.
plica_array *fenced_add(Fenced *arrays, Type type, int rank, const int64_t *shape, Placement placement);
plica_array *fenced_add_vector(Fenced *arrays, Type type, int64_t length);
plica_array *fenced_add_copy(Fenced *arrays, const plica_array *original, Placement placement);

// From now on a write to any of them is a crash.
void fenced_seal(const Fenced *arrays);

// Adds sealed copies of `given` to `args`.
void place_arguments(const Fenced *given, Placement placement, Fenced *args);

// Whether every byte around and between the elements is still a canary.
bool fenced_intact(const Fenced *arrays);

void fenced_free(Fenced *arrays);

// ---- Any plica_array. A position counts elements in row-major order. ----

int64_t element_count(const plica_array *array);
void *element_address(const plica_array *array, int64_t position);

// The same memory, in which a complex array has its parts along a last axis, as the IR sees it.
plica_array as_parts(const plica_array *array);

// These two are not for complex arrays.
Scalar element_at(const plica_array *array, int64_t position);
void set_element(const plica_array *array, int64_t position, Scalar value);

// As in "f32[2, 3] with strides [4, 8]".
const char *describe_array(const plica_array *array);

double as_double(Type type, Scalar value);

// Equal bits, or both NaN.
bool same_scalar(Type type, Scalar a, Scalar b);

// NULL, or the first way in which they differ. Floats may be apart by `tolerance` times the expected magnitude.
const char *array_difference(const plica_array *expected, const plica_array *actual, double tolerance);

// The same for all of them, exactly.
const char *fenced_difference(const Fenced *expected, const Fenced *actual);

#endif
