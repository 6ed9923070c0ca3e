#include "bench/problem.h"

#include "bench/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static size_t capacity_bytes(const plica_array *array) {
    return array->capacity * plica_type_size(array->type);
}

static void *place(plica_array *slot, plica_array array) {
    *slot = array;
    return slot->data = memory_allocate(capacity_bytes(slot));
}

void *problem_add_input(Problem *problem, plica_array array) {
    return place(&problem->inputs[problem->input_count++], array);
}

void *problem_add_answer(Problem *problem, plica_array array) {
    return place(&problem->answers[problem->result_count++], array);
}

static void *place_members(plica_array *slots, int slot_count, int64_t count, int members) {
    double *structs = memory_allocate(count * members * sizeof *structs);
    for (int i = 0; i < slot_count; i++)
        slots[i] = plica_spaced(structs + i, PLICA_F64, count, members * (int64_t)sizeof *structs);
    return structs;
}

void *problem_add_structs(Problem *problem, int64_t count, int members) {
    problem->input_count = problem->struct_members = members;
    return place_members(problem->inputs, members, count, members);
}

static void spoil_structs(Problem *problem) {
    plica_array *first = problem->results;
    if (!first->data)
        place_members(first, problem->result_count, problem->answers->shape[0], problem->struct_members);
    memset(first->data, 0xff, first->shape[0] * first->strides[0]);
}

static void spoil_arrays(Problem *problem) {
    for (int i = 0; i < problem->result_count; i++) {
        plica_array *result = &problem->results[i];
        if (!result->data)
            place(result, problem->answers[i]);
        if (result->rank == 1)
            result->shape[0] = result->capacity; // a filter must work its length out
        memset(result->data, 0xff, capacity_bytes(result));
    }
}

void problem_spoil_results(Problem *problem) {
    (problem->struct_members ? spoil_structs : spoil_arrays)(problem);
}

static int64_t element_count(const plica_array *array) {
    return array->rank == 1 ? array->shape[0] : array->capacity;
}

double total_bytes(const plica_array *arrays, int count) {
    double bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += (double)(element_count(&arrays[i]) * plica_type_size(arrays[i].type));
    return bytes;
}

void problem_free(Problem *problem) {
    for (int i = 0; i < MOST_ARRAYS; i++) {
        memory_free(problem->answers[i].data);
        if (i > 0 && i < problem->struct_members)
            continue; // the first member holds the memory of all
        memory_free(problem->inputs[i].data);
        memory_free(problem->results[i].data);
    }
}

// ---- Checking ----

static inline double element(const plica_array *array, int64_t i) {
    if (array->flags & PLICA_STRIDED)
        i *= array->strides[0] / (int64_t)plica_type_size(array->type);
    switch (array->type) {
    case PLICA_F32: return ((const float *)array->data)[i];
    case PLICA_F64: return ((const double *)array->data)[i];
    case PLICA_I32: return ((const int32_t *)array->data)[i];
    case PLICA_U32: return ((const uint32_t *)array->data)[i];
    case PLICA_I64: return (double)((const int64_t *)array->data)[i];
    default: return NAN;
    }
}

static double largest_magnitude(const plica_array *array, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        if (fabs(element(array, i)) > largest)
            largest = fabs(element(array, i));
    return largest;
}

// The position of the first wrong element past the share that is forgiven, or -1.
static int64_t find_mistake(const plica_array *answer, const plica_array *result, double tolerance, double forgiven) {
    int64_t count = element_count(answer), wrong = 0;
    bool packed = !(result->flags & PLICA_STRIDED);
    if (packed && memcmp(answer->data, result->data, count * plica_type_size(answer->type)) == 0)
        return -1;
    double margin = tolerance * largest_magnitude(answer, count);
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(element(result, i) - element(answer, i)) <= margin) && (double)++wrong > forgiven * (double)count)
            return i;
    return -1;
}

static const char *result_mistake(const Problem *problem, int index, double forgiven) {
    static char message[128];
    const plica_array *answer = &problem->answers[index], *result = &problem->results[index];
    int64_t at;
    if (result->shape[0] != answer->shape[0])
        snprintf(message, sizeof message, "result %d has length %" PRId64 ", not %" PRId64, index, result->shape[0],
                 answer->shape[0]);
    else if ((at = find_mistake(answer, result, problem->tolerance, forgiven)) >= 0)
        snprintf(message, sizeof message, "element %" PRId64 " of result %d is %.17g, not %.17g", at, index,
                 element(result, at), element(answer, at));
    else
        return NULL;
    return message;
}

const char *problem_mistake(const Problem *problem, bool fast_math) {
    const char *mistake = NULL;
    for (int i = 0; i < problem->result_count && !mistake; i++)
        mistake = result_mistake(problem, i, fast_math ? problem->fast_math_slips : 0);
    return mistake;
}
