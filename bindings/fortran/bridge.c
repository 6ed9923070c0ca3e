// The C half of the Fortran module: from Fortran's descriptors to plica_arrays and C strings.
// An absent optional argument is NULL.
#include "bindings/fortran/descriptor.h"

#include <ISO_Fortran_binding.h>
#include <plica.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 16 };

typedef const CFI_cdesc_t *String;
typedef const Descriptor *Actual;

void plica_fortran_stop(void);

// ---- Errors ----

// A copy, so that it covers this file's errors too, and outlasts later calls.
static _Thread_local char message[4096];

__attribute__((format(printf, 2, 3))) static plica_status fail(plica_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

static plica_status noted(plica_status status) {
    return status ? fail(status, "%s", plica_last_error()) : PLICA_OK;
}

static void report(plica_status status, int *stat) {
    if (stat)
        *stat = (int)status;
    else if (status)
        plica_fortran_stop();
}

const char *plica_fortran_message(size_t *length) {
    *length = strlen(message);
    return message;
}

// ---- Programs ----

// A copy without the blanks that pad a Fortran string.
static plica_status copy_string(String string, char **copy) {
    const char *letters = string->base_addr;
    size_t length = string->elem_len;
    while (length && letters[length - 1] == ' ')
        length--;
    *copy = strndup(length ? letters : "", length);
    return *copy ? PLICA_OK : fail(PLICA_ERROR_MEMORY, "out of memory");
}

typedef plica_status Compiler(plica_context *context, const char *text, plica_program **program);

static plica_status compile(Compiler *compiler, String string, plica_program **program, const int *threads) {
    char *text;
    plica_context *context = NULL;
    *program = NULL;
    plica_status status = copy_string(string, &text);
    if (!status && threads)
        status = noted(plica_context_create(&(plica_options){.threads = *threads}, &context));
    status = status ? status : noted(compiler(context, text, program));
    plica_context_free(context);
    free(text);
    return status;
}

void plica_fortran_compile(String source, plica_program **program, const int *threads, int *stat) {
    report(compile(plica_compile, source, program, threads), stat);
}

void plica_fortran_compile_file(String path, plica_program **program, const int *threads, int *stat) {
    report(compile(plica_compile_file, path, program, threads), stat);
}

void plica_fortran_find(plica_program *const *program, String name, const plica_function **function, int *stat) {
    char *text;
    plica_status status = copy_string(name, &text);
    *function = status ? NULL : plica_find(*program, text);
    status = status || *function ? status : noted(PLICA_ERROR_ARGUMENT);
    free(text);
    report(status, stat);
}

void plica_fortran_free(plica_program **program) {
    plica_program_free(*program);
    *program = NULL;
}

// ---- Arrays ----

// Fortran has no unsigned integers, so the signed one of the same width stands in. 0 if there is no such type.
static int32_t element_type(Actual given, int32_t wanted) {
    size_t size = given->element_size;
    if (given->category == CATEGORY_LOGICAL)
        return size == 1 ? PLICA_BOOL : 0;
    if (given->category == CATEGORY_REAL)
        return size == 4 ? PLICA_F32 : size == 8 ? PLICA_F64 : 0;
    if (given->category != CATEGORY_INTEGER || size > 8)
        return 0;
    bool is_unsigned = wanted >= PLICA_U8 && wanted <= PLICA_U64;
    return (is_unsigned ? PLICA_U8 : PLICA_I8) + __builtin_ctzl(size);
}

// NULL if nothing is.
static const char *what_is_wrong(Actual given, int32_t type) {
    if (is_unallocated(given))
        return "a variable that is not allocated or not associated";
    if (!type)
        return "a type that is no integer, real32, real64 or logical(c_bool)";
    if (given->rank > PLICA_MAX_RANK)
        return "more than 8 axes";
    if (is_assumed_size(given))
        return "an assumed-size array, whose size is unknown; pass a section, as in x(:n). An empty array with a last "
               "extent of -1, such as x(3:1), looks the same; write that as x(3:2)";
    if (points_to_component(given))
        return "a pointer to a component, which gfortran may pass with a wrong address; pass the component itself, as "
               "in particles%x, or a copy";
    return NULL;
}

static void reverse_axes(Actual given, plica_array *array) {
    for (int axis = 0; axis < given->rank; axis++) {
        Dimension along = given->dimensions[given->rank - 1 - axis];
        array->shape[axis] = extent_of(along);
        array->strides[axis] = along.stride * (ptrdiff_t)given->element_size;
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
    *array = (plica_array){given->data, type, given->rank};
    reverse_axes(given, array);
    array->capacity = element_count(array);
    array->flags = is_packed(array) ? 0 : PLICA_STRIDED;
    return PLICA_OK;
}

// ---- Calls ----

static plica_status check_counts(const plica_signature *signature, const Actual *given, Actual counts) {
    int count = 0;
    while (count < MOST_ARRAYS && given[count])
        count++;
    if (count != signature->parameter_count + signature->result_count)
        return fail(PLICA_ERROR_ARGUMENT, "%s needs its arguments (%d) and then its results (%d), but got %d in all",
                    signature->name, signature->parameter_count, signature->result_count, count);
    if (counts && extent_of(counts->dimensions[0]) < signature->result_count)
        return fail(PLICA_ERROR_ARGUMENT, "`counts` needs an element for each result of %s", signature->name);
    return PLICA_OK;
}

static plica_status view_all(const plica_signature *signature, const Actual *given, plica_array *arrays) {
    plica_status status = PLICA_OK;
    int first = signature->parameter_count;
    for (int at = 0; at < first + signature->result_count && !status; at++)
        status =
            view(given[at], at < first ? &signature->parameters[at] : &signature->results[at - first], arrays + at);
    return status;
}

static plica_status call(const plica_function *function, const Actual *given, Actual counts) {
    const plica_signature *signature = plica_function_signature(function);
    if (!signature)
        return fail(PLICA_ERROR_ARGUMENT, "the function was not set by plica_find");
    plica_array arrays[MOST_ARRAYS];
    if (counts && !counts->data) // an unallocated array stands for an absent one
        counts = NULL;
    plica_status status = check_counts(signature, given, counts);
    if (status || (status = view_all(signature, given, arrays)))
        return status;
    plica_array *results = arrays + signature->parameter_count;
    status = noted(plica_call(function, arrays, signature->parameter_count, results, signature->result_count));
    for (int at = 0; counts && at < signature->result_count; at++)
        ((int64_t *)counts->data)[at * counts->dimensions[0].stride] = element_count(&results[at]);
    return status;
}

// The body of the module procedure plica_call, under the name that gfortran gives it.
void __plica_MOD_plica_call(const plica_function *const *function, Actual a, Actual b, Actual c, Actual d, Actual e,
                            Actual f, Actual g, Actual h, Actual i, Actual j, Actual k, Actual l, Actual m, Actual n,
                            Actual o, Actual p, Actual counts, int *stat) {
    const Actual given[MOST_ARRAYS] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p};
    report(call(*function, given, counts), stat);
}
