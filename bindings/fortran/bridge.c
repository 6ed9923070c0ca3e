// The C half of the Fortran module: from Fortran's descriptors to plica_arrays and C strings.
// An absent optional argument is NULL.
#include <ISO_Fortran_binding.h>
#include <plica.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 16 };

typedef const CFI_cdesc_t *Descriptor;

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
static plica_status copy_string(Descriptor string, char **copy) {
    const char *letters = string->base_addr;
    size_t length = string->elem_len;
    while (length && letters[length - 1] == ' ')
        length--;
    *copy = strndup(length ? letters : "", length);
    return *copy ? PLICA_OK : fail(PLICA_ERROR_MEMORY, "out of memory");
}

typedef plica_status Compiler(plica_context *context, const char *text, plica_program **program);

static plica_status compile(Compiler *compiler, Descriptor string, plica_program **program, const int *threads) {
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

void plica_fortran_compile(Descriptor source, plica_program **program, const int *threads, int *stat) {
    report(compile(plica_compile, source, program, threads), stat);
}

void plica_fortran_compile_file(Descriptor path, plica_program **program, const int *threads, int *stat) {
    report(compile(plica_compile_file, path, program, threads), stat);
}

void plica_fortran_find(plica_program *const *program, Descriptor name, const plica_function **function, int *stat) {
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
static int32_t element_type(Descriptor given, int32_t wanted) {
    bool is_unsigned = wanted >= PLICA_U8 && wanted <= PLICA_U64;
    switch (given->type) {
    case CFI_type_Bool: return PLICA_BOOL;
    case CFI_type_int8_t: return is_unsigned ? PLICA_U8 : PLICA_I8;
    case CFI_type_int16_t: return is_unsigned ? PLICA_U16 : PLICA_I16;
    case CFI_type_int32_t: return is_unsigned ? PLICA_U32 : PLICA_I32;
    case CFI_type_int64_t: return is_unsigned ? PLICA_U64 : PLICA_I64;
    case CFI_type_float: return PLICA_F32;
    case CFI_type_double: return PLICA_F64;
    default: return 0;
    }
}

static void reverse_axes(Descriptor given, plica_array *array) {
    for (int axis = 0; axis < given->rank; axis++) {
        CFI_dim_t along = given->dim[given->rank - 1 - axis];
        array->shape[axis] = along.extent > 0 ? along.extent : 0;
        array->strides[axis] = along.sm;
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

static plica_status view(Descriptor given, const plica_parameter *declared, plica_array *array) {
    int32_t type = element_type(given, declared->type);
    if (!type || given->rank > PLICA_MAX_RANK)
        return fail(PLICA_ERROR_ARGUMENT, "`%s` is declared %s, but got %s", declared->name, declared->text,
                    type ? "more than 8 axes" : "a type that is no integer, real32, real64 or logical(c_bool)");
    *array = (plica_array){given->base_addr, type, given->rank};
    reverse_axes(given, array);
    array->capacity = element_count(array);
    array->flags = is_packed(array) ? 0 : PLICA_STRIDED;
    return PLICA_OK;
}

// ---- Calls ----

static plica_status check_counts(const plica_signature *signature, const Descriptor *given, Descriptor counts) {
    int count = 0;
    while (count < MOST_ARRAYS && given[count])
        count++;
    if (count != signature->parameter_count + signature->result_count)
        return fail(PLICA_ERROR_ARGUMENT, "%s needs its arguments (%d) and then its results (%d), but got %d in all",
                    signature->name, signature->parameter_count, signature->result_count, count);
    if (counts && counts->dim[0].extent < signature->result_count)
        return fail(PLICA_ERROR_ARGUMENT, "`counts` needs an element for each result of %s", signature->name);
    return PLICA_OK;
}

static plica_status view_all(const plica_signature *signature, const Descriptor *given, plica_array *arrays) {
    plica_status status = PLICA_OK;
    int first = signature->parameter_count;
    for (int at = 0; at < first + signature->result_count && !status; at++)
        status =
            view(given[at], at < first ? &signature->parameters[at] : &signature->results[at - first], arrays + at);
    return status;
}

static plica_status call(const plica_function *function, const Descriptor *given, Descriptor counts) {
    const plica_signature *signature = plica_function_signature(function);
    if (!signature)
        return fail(PLICA_ERROR_ARGUMENT, "the function was not set by plica_find");
    plica_array arrays[MOST_ARRAYS];
    plica_status status = check_counts(signature, given, counts);
    if (status || (status = view_all(signature, given, arrays)))
        return status;
    plica_array *results = arrays + signature->parameter_count;
    status = noted(plica_call(function, arrays, signature->parameter_count, results, signature->result_count));
    for (int at = 0; counts && at < signature->result_count; at++)
        *(int64_t *)((char *)counts->base_addr + at * counts->dim[0].sm) = element_count(&results[at]);
    return status;
}

void plica_fortran_call(const plica_function *const *function, Descriptor a, Descriptor b, Descriptor c, Descriptor d,
                        Descriptor e, Descriptor f, Descriptor g, Descriptor h, Descriptor i, Descriptor j,
                        Descriptor k, Descriptor l, Descriptor m, Descriptor n, Descriptor o, Descriptor p,
                        Descriptor counts, int *stat) {
    const Descriptor given[MOST_ARRAYS] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p};
    report(call(*function, given, counts), stat);
}
