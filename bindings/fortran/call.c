// The body of plica_call: from Fortran's descriptors to plica_arrays.
#include "bindings/fortran/bridge.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

// The numbers of arrays that the two forms of plica_call declare, in plica.f90.
enum { FEW_ARRAYS = 16, MANY_ARRAYS = FEW_ARRAYS + 1 + 512 };

typedef const Descriptor *Actual;

// ---- Arrays ----

// Fortran has no unsigned integers, so the signed one of the same width stands in, as it does for the bits of an f16.
// 0 if there is no such type.
static int32_t element_type(Actual given, int32_t wanted) {
    size_t size = given->elem_len;
    if (category_of(given) == CATEGORY_LOGICAL)
        return size == 1 ? PLICA_BOOL : 0;
    if (category_of(given) == CATEGORY_REAL)
        return size == 4 ? PLICA_F32 : size == 8 ? PLICA_F64 : 0;
    if (category_of(given) == CATEGORY_COMPLEX)
        return size == 8 ? PLICA_C64 : size == 16 ? PLICA_C128 : 0;
    if (size == 2 && wanted == PLICA_F16 && category_of(given) == CATEGORY_INTEGER)
        return PLICA_F16;
    if (category_of(given) != CATEGORY_INTEGER || size > 8)
        return 0;
    bool is_unsigned = wanted >= PLICA_U8 && wanted <= PLICA_U64;
    return (is_unsigned ? PLICA_U8 : PLICA_I8) + __builtin_ctzl(size);
}

// NULL if nothing is.
static const char *what_is_wrong(Actual given, int32_t type) {
    if (is_unallocated(given))
        return "a variable that is not allocated or not associated";
    if (!type)
        return "a type that is no integer, real32, real64, complex of those or logical(c_bool)";
    if (given->rank > PLICA_MAX_RANK)
        return "more than 8 axes";
    if (is_assumed_size(given))
        return "an assumed-size array, whose size is unknown; pass a section, as in x(:n). An empty array with a last "
               "extent of -1, such as x(3:1), looks the same; write that as x(3:2)";
    if (may_be_misplaced(given))
        return "a pointer to a component, which gfortran may pass with a wrong address; pass the component itself, as "
               "in particles%x, or a copy";
    return NULL;
}

static void reverse_axes(Actual given, plica_array *array) {
    for (int axis = 0; axis < given->rank; axis++) {
        array->shape[axis] = extent_of(given, given->rank - 1 - axis);
        array->strides[axis] = byte_stride_of(given, given->rank - 1 - axis);
    }
}

static int64_t element_count(const plica_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

static bool is_packed(const plica_array *array) {
    int64_t bytes = (int64_t)plica_type_size(array->type);
    for (int axis = array->rank - 1; axis >= 0; bytes *= array->shape[axis--])
        if (array->shape[axis] > 1 && array->strides[axis] != bytes)
            return !array->capacity;
    return true;
}

static plica_status view(Actual given, const plica_parameter *declared, plica_array *array) {
    int32_t type = element_type(given, declared->type);
    const char *wrong = what_is_wrong(given, type);
    if (wrong)
        return fail(PLICA_ERROR_ARGUMENT, "`%s` is declared %s, but got %s", declared->name, declared->text, wrong);
    *array = (plica_array){given->base_addr, type, given->rank};
    reverse_axes(given, array);
    array->capacity = element_count(array);
    array->flags = is_packed(array) ? 0 : PLICA_STRIDED;
    return PLICA_OK;
}

// ---- Integer and logical scalars of any kind ----

static bool is_integer_type(int32_t type) {
    return type >= PLICA_I8 && type <= PLICA_U64;
}

// Whether it is a scalar of another width than was declared, which passes through a temporary.
static bool needs_conversion(Actual given, const plica_parameter *declared) {
    bool is_alike = declared->type == PLICA_BOOL
                        ? category_of(given) == CATEGORY_LOGICAL
                        : is_integer_type(declared->type) && category_of(given) == CATEGORY_INTEGER;
    bool is_scalar = !given->rank && !declared->rank && given->base_addr;
    return is_scalar && is_alike && given->elem_len <= 8 && given->elem_len != plica_type_size(declared->type);
}

// The value of the lowest `size` bytes of `bits`.
static int64_t extend(uint64_t bits, size_t size, bool is_signed) {
    int spare = 64 - 8 * (int)size;
    return is_signed ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

typedef struct Integer {
    void *data;
    size_t size;
    bool is_signed;
} Integer;

// Whether the value fits. Every supported processor is little-endian, so an integer's lowest bytes come first.
static bool convert(Integer from, Integer to) {
    uint64_t bits = 0;
    memcpy(&bits, from.data, from.size);
    int64_t value = extend(bits, from.size, from.is_signed);
    bool fits =
        value == extend((uint64_t)value, to.size, to.is_signed) && (value >= 0 || (from.is_signed && to.is_signed));
    if (fits)
        memcpy(to.data, &value, to.size);
    return fits;
}

static Integer fortran_integer(Actual given) {
    return (Integer){given->base_addr, given->elem_len, true};
}

static Integer plica_integer(const plica_array *array) {
    return (Integer){array->data, plica_type_size(array->type), array->type < PLICA_U8};
}

static plica_status convert_argument(Actual given, const plica_parameter *declared, const plica_array *array) {
    if (convert(fortran_integer(given), plica_integer(array)))
        return PLICA_OK;
    int64_t value = 0;
    convert(fortran_integer(given), (Integer){&value, sizeof value, true});
    return fail(PLICA_ERROR_ARGUMENT, "`%s` is declared %s, which cannot hold %" PRId64, declared->name, declared->text,
                value);
}

static plica_status convert_result(Actual given, const plica_parameter *declared, const plica_array *array) {
    return convert(plica_integer(array), fortran_integer(given))
               ? PLICA_OK
               : fail(PLICA_ERROR_ARGUMENT, "`%s` is declared %s, and its value does not fit an integer of %zu bytes",
                      declared->name, declared->text, given->elem_len);
}

// ---- Calls ----

static plica_status check_counts(const plica_signature *signature, int count, Actual counts) {
    if (count != signature->parameter_count + signature->result_count)
        return fail(PLICA_ERROR_ARGUMENT,
                    "%s needs its arguments (%d) and then its results (%d), but got %d in all" ABSENCE_HINT,
                    signature->name, signature->parameter_count, signature->result_count, count);
    if (counts && extent_of(counts, 0) < signature->result_count)
        return fail(PLICA_ERROR_ARGUMENT, "`counts` needs an element for each result of %s", signature->name);
    return PLICA_OK;
}

// `temporaries` has room for each scalar that needs conversion.
static plica_status view_all(const plica_signature *signature, const Actual *given, plica_array *arrays,
                             int64_t *temporaries) {
    plica_status status = PLICA_OK;
    int first = signature->parameter_count;
    for (int at = 0; at < first + signature->result_count && !status; at++) {
        const plica_parameter *declared = at < first ? &signature->parameters[at] : &signature->results[at - first];
        if (needs_conversion(given[at], declared)) {
            arrays[at] = plica_packed(&temporaries[at], declared->type, 0, NULL);
            status = at < first ? convert_argument(given[at], declared, &arrays[at]) : PLICA_OK;
        } else {
            status = view(given[at], declared, &arrays[at]);
        }
    }
    return status;
}

// `given` ends at its first NULL, or after `most`.
static plica_status call(Callee callee, const Actual *given, int most, Actual counts) {
    const plica_signature *signature = plica_function_signature(callee.function);
    if (!signature)
        return fail(PLICA_ERROR_ARGUMENT,
                    callee.run ? "the job is not open" : "the function was not set by plica_find");
    int count = 0, first = signature->parameter_count;
    while (count < most && given[count])
        count++;
    plica_array arrays[count + 1];
    int64_t temporaries[count + 1];
    if (counts && !counts->base_addr) // an unallocated array stands for an absent one
        counts = NULL;
    plica_status status = check_counts(signature, count, counts);
    if (status || (status = view_all(signature, given, arrays, temporaries))) {
        if (callee.run) // the other ranks must hear that this one has failed
            callee.run(callee.job, NULL, -1, NULL, -1);
        return status;
    }
    status = noted(callee.run ? callee.run(callee.job, arrays, first, arrays + first, signature->result_count)
                              : plica_call(callee.function, arrays, first, arrays + first, signature->result_count));
    for (int at = 0; at < first && !status; at++)
        if (signature->parameters[at].inout && arrays[at].data == &temporaries[at])
            status = convert_result(given[at], &signature->parameters[at], &arrays[at]);
    for (int at = first; at < count; at++) {
        if (counts)
            *(int64_t *)((char *)counts->base_addr + (at - first) * byte_stride_of(counts, 0)) =
                element_count(&arrays[at]);
        if (!status && arrays[at].data == &temporaries[at])
            status = convert_result(given[at], &signature->results[at - first], &arrays[at]);
    }
    return status;
}

// The bodies of two module procedures, under the names that the compiler gives them.

void MODULE_PROCEDURE(plica, call_with_few)(const plica_function *const *function, Actual a, Actual b, Actual c,
                                            Actual d, Actual e, Actual f, Actual g, Actual h, Actual i, Actual j,
                                            Actual k, Actual l, Actual m, Actual n, Actual o, Actual p,
                                            void (*no_more)(void), Actual counts, int *stat) {
    (void)no_more;
    const Actual given[FEW_ARRAYS] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p};
    report(call((Callee){*function}, given, FEW_ARRAYS, counts), stat);
}

void call_with_list(Callee callee, va_list rest) {
    Actual given[MANY_ARRAYS];
    for (int at = 0; at < MANY_ARRAYS; at++)
        given[at] = va_arg(rest, Actual);
    Actual counts = va_arg(rest, Actual);
    int *stat = va_arg(rest, int *);
    report(call(callee, given, MANY_ARRAYS, counts), stat);
}

// Linux passes pointers to a variadic function as it does to any other.
void MODULE_PROCEDURE(plica, call_with_many)(const plica_function *const *function, ...) {
    va_list rest;
    va_start(rest, function);
    call_with_list((Callee){*function}, rest);
    va_end(rest);
}
