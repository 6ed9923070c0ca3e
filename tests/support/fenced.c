#include "tests/support/fenced.h"

#include "lib/base/numbers.h"
#include "tests/support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Fence Fence;

const char *const placement_names[PLACEMENT_COUNT] = {
    "packed", "packed from a page's start", "packed off alignment", "column-major", "reversed", "gapped", "repeated",
};

// ---- Elements ----

int64_t element_count(const plica_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count = saturating_product(count, array->shape[axis]);
    return count;
}

void *element_address(const plica_array *array, int64_t position) {
    char *address = array->data;
    if (!(array->flags & PLICA_STRIDED))
        return address + position * type_size(array->type);
    for (int axis = array->rank - 1; axis >= 0; position /= array->shape[axis--])
        address += position % array->shape[axis] * array->strides[axis];
    return address;
}

plica_array as_parts(const plica_array *array) {
    plica_array parts = *array;
    if (is_complex_type(array->type)) {
        parts.type = part_type(array->type);
        parts.shape[parts.rank] = 2;
        parts.strides[parts.rank++] = type_size(parts.type);
    }
    return parts;
}

Scalar element_at(const plica_array *array, int64_t position) {
    return scalar_load(array->type, element_address(array, position));
}

void set_element(const plica_array *array, int64_t position, Scalar value) {
    scalar_store(array->type, element_address(array, position), value);
}

// ---- Placing ----

// Sets positive strides, and returns the bytes from the first element to the end of the last.
static int64_t choose_strides(plica_array *array, Placement placement) {
    int64_t size = type_size(array->type), span = size, stride = placement == GAPPED ? 2 * size : size;
    int repeated_axis = placement == REPEATED && array->rank ? (int)(element_count(array) % array->rank) : -1;
    for (int step = 0; step < array->rank; step++) {
        int axis = placement == COLUMN_MAJOR ? step : array->rank - 1 - step;
        if (axis == repeated_axis)
            continue;
        array->strides[axis] = stride;
        span += (array->shape[axis] - 1) * stride;
        stride = stride * array->shape[axis] + (placement == GAPPED ? 3 * size : 0);
    }
    return span;
}

static void reverse_strides(plica_array *array) {
    array->data = element_address(array, element_count(array) - 1);
    for (int axis = 0; axis < array->rank; axis++)
        array->strides[axis] = -array->strides[axis];
}

static Fence map_fence(int64_t needed) {
    size_t page = (size_t)getpagesize(), bytes = (size_t)round_up(needed, (int64_t)page);
    char *mapping = mmap(NULL, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mapping != MAP_FAILED && !mprotect(mapping + page, bytes, PROT_READ | PROT_WRITE), "cannot map an array");
    madvise(mapping + page, bytes, MADV_HUGEPAGE); // so that gigabytes fill quickly
    return (Fence){memset(mapping + page, CANARY, bytes), bytes};
}

static Fence place(plica_array *array, Placement placement) {
    int64_t span = choose_strides(array, placement), shift = placement == PACKED_SHIFTED ? type_size(array->type) : 0;
    Fence fence = map_fence(span + shift);
    array->data = fence.start + (placement == PACKED_FIRST || shift ? shift : (int64_t)fence.bytes - span);
    if (placement == REVERSED)
        reverse_strides(array);
    if (!(array->flags & PLICA_STRIDED))
        memset(array->strides, 0, sizeof array->strides);
    return fence;
}

plica_array *fenced_add(Fenced *arrays, Type type, int rank, const int64_t *shape, Placement placement) {
    REQUIRE(arrays->count < MAX_FENCED, "too many arrays");
    plica_array *array = &arrays->items[arrays->count];
    *array = plica_packed(NULL, type, (size_t)rank, shape);
    array->flags = placement >= COLUMN_MAJOR ? PLICA_STRIDED : 0;
    arrays->fences[arrays->count++] = element_count(array) ? place(array, placement) : (Fence){0};
    return array;
}

plica_array *fenced_add_vector(Fenced *arrays, Type type, int64_t length) {
    return fenced_add(arrays, type, 1, &length, PACKED);
}

plica_array *fenced_add_copy(Fenced *arrays, const plica_array *original, Placement placement) {
    plica_array *copy = fenced_add(arrays, original->type, original->rank, original->shape, placement);
    for (int64_t position = 0, count = element_count(copy); position < count; position++)
        memcpy(element_address(copy, position), element_address(original, position), (size_t)type_size(copy->type));
    return copy;
}

void fenced_seal(const Fenced *arrays) {
    for (const Fence *fence = arrays->fences; fence < arrays->fences + arrays->count; fence++)
        REQUIRE(!fence->start || !mprotect(fence->start, fence->bytes, PROT_READ), "cannot seal an array");
}

void place_arguments(const Fenced *given, Placement placement, Fenced *args) {
    for (int i = 0; i < given->count; i++)
        fenced_add_copy(args, &given->items[i], placement);
    fenced_seal(args);
}

// Paints over the elements in a copy of the mapping, which should leave nothing but canaries.
static bool is_intact(const plica_array *array, Fence fence) {
    unsigned char *copy = memcpy(malloc(fence.bytes), fence.start, fence.bytes);
    for (int64_t position = 0, count = element_count(array); position < count; position++)
        memset(copy + ((char *)element_address(array, position) - fence.start), CANARY, (size_t)type_size(array->type));
    bool intact = copy[0] == CANARY && !memcmp(copy, copy + 1, fence.bytes - 1);
    free(copy);
    return intact;
}

bool fenced_intact(const Fenced *arrays) {
    for (int i = 0; i < arrays->count; i++)
        if (arrays->fences[i].start && !is_intact(&arrays->items[i], arrays->fences[i]))
            return false;
    return true;
}

void fenced_free(Fenced *arrays) {
    size_t page = (size_t)getpagesize();
    for (const Fence *fence = arrays->fences; fence < arrays->fences + arrays->count; fence++)
        if (fence->start)
            munmap(fence->start - page, fence->bytes + 2 * page);
    arrays->count = 0;
}

// ---- Comparing ----

static const char *describe_sizes(const int64_t *sizes, int rank) {
    const char *text = "";
    for (int axis = 0; axis < rank; axis++)
        text = FORMAT("%s%s%lld", text, axis ? ", " : "", (long long)sizes[axis]);
    return rank ? FORMAT("[%s]", text) : "";
}

const char *describe_array(const plica_array *array) {
    const char *text = FORMAT("%s%s", type_name(array->type), describe_sizes(array->shape, array->rank));
    bool strided = array->flags & PLICA_STRIDED && array->rank;
    return strided ? FORMAT("%s with strides %s", text, describe_sizes(array->strides, array->rank)) : text;
}

static const char *describe_position(const plica_array *array, int64_t position) {
    int64_t index[PLICA_MAX_RANK];
    for (int axis = array->rank - 1; axis >= 0; position /= array->shape[axis--])
        index[axis] = position % array->shape[axis];
    return array->rank ? FORMAT("element %s", describe_sizes(index, array->rank)) : "the value";
}

double as_double(Type type, Scalar value) {
    return scalar_convert(type, PLICA_F64, value).f64;
}

bool same_scalar(Type type, Scalar a, Scalar b) {
    return a.u == b.u || (type_in(type, REALS) && isnan(as_double(type, a)) && isnan(as_double(type, b)));
}

static bool is_near(Type type, Scalar expected, Scalar actual, double tolerance) {
    double wanted = as_double(type, expected);
    return type_in(type, FLOATS) && fabs(as_double(type, actual) - wanted) < tolerance * fabs(wanted);
}

static bool same_form(const plica_array *a, const plica_array *b) {
    return a->type == b->type && a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t));
}

const char *array_difference(const plica_array *expected, const plica_array *actual, double tolerance) {
    if (!same_form(expected, actual))
        return FORMAT("it is %s, not %s", describe_array(actual), describe_array(expected));
    Type type = expected->type;
    if (is_complex_type(type)) {
        plica_array parts[] = {as_parts(expected), as_parts(actual)};
        return array_difference(&parts[0], &parts[1], tolerance);
    }
    for (int64_t position = 0, count = element_count(expected); position < count; position++) {
        Scalar wanted = element_at(expected, position), found = element_at(actual, position);
        if (!same_scalar(type, wanted, found) && !is_near(type, wanted, found, tolerance))
            return FORMAT("%s of %s is %s, not %s", describe_position(actual, position), describe_array(actual),
                          scalar_text(type, found).text, scalar_text(type, wanted).text);
    }
    return NULL;
}

const char *fenced_difference(const Fenced *expected, const Fenced *actual) {
    if (expected->count != actual->count)
        return FORMAT("there are %d results, not %d", actual->count, expected->count);
    for (int i = 0; i < expected->count; i++) {
        const char *difference = array_difference(&expected->items[i], &actual->items[i], 0);
        if (difference)
            return FORMAT("result %d: %s", i, difference);
    }
    return NULL;
}
