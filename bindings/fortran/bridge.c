// The C half of the Fortran module, but for plica_call: errors, contexts and programs.
#include "bindings/fortran/bridge.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef const CFI_cdesc_t *String;

// In plica.f90.
plica_callback plica_fortran_run_step;
void plica_fortran_run_printer(void *printer, const char *letters, size_t length);
void plica_fortran_stop(void);

// ---- Errors ----

// A copy, so that it covers this file's errors too, and outlasts later calls.
static _Thread_local char message[4096];

plica_status fail(plica_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

plica_status noted(plica_status status) {
    return status ? fail(status, "%s", plica_last_error()) : PLICA_OK;
}

void report(plica_status status, int *stat) {
    if (stat)
        *stat = (int)status;
    else if (status)
        plica_fortran_stop();
}

const char *plica_fortran_message(size_t *length) {
    *length = strlen(message);
    return message;
}

// ---- Contexts ----

// A copy without the blanks that pad a Fortran string.
static plica_status copy_string(String string, char **copy) {
    const char *letters = string->base_addr;
    size_t length = string->elem_len;
    while (length && letters[length - 1] == ' ')
        length--;
    *copy = strndup(length ? letters : "", length);
    return *copy ? PLICA_OK : fail(PLICA_ERROR_MEMORY, "out of memory");
}

static plica_context *context_or_default(plica_context *const *context) {
    return context ? *context : NULL;
}

typedef void ParallelFor(void *user, int count, plica_task *task, void *state);

void plica_fortran_context_create(plica_context **context, const int *threads, ParallelFor *parallel_for, int *stat) {
    plica_options options = {.threads = threads ? *threads : 0, .host = &(plica_host){.parallel_for = parallel_for}};
    report(noted(plica_context_create(&options, context)), stat);
}

void plica_fortran_context_free(plica_context **context) {
    plica_context_free(*context);
    *context = NULL;
}

static plica_status bind(plica_context *context, String name, void (*function)(void), bool is_step) {
    char *text;
    plica_status status = copy_string(name, &text);
    if (!status)
        status = noted(is_step ? plica_bind(context, text, plica_fortran_run_step, (void *)function)
                               : plica_bind_scalar(context, text, function));
    free(text);
    return status;
}

void plica_fortran_bind(String name, void (*step)(void), plica_context *const *context, int *stat) {
    report(bind(context_or_default(context), name, step, true), stat);
}

void plica_fortran_bind_scalar(String name, void (*function)(void), plica_context *const *context, int *stat) {
    report(bind(context_or_default(context), name, function, false), stat);
}

static void print_line(void *printer, const char *line) {
    plica_fortran_run_printer(printer, line, strlen(line));
}

void plica_fortran_bind_printer(void (*printer)(void), plica_context *const *context, int *stat) {
    report(noted(plica_bind_printer(context_or_default(context), printer ? print_line : NULL, (void *)printer)), stat);
}

// ---- Programs ----

typedef plica_status Compiler(plica_context *context, const char *text, const char *const *defines, int define_count,
                              plica_program **program);

typedef struct Strings {
    char **items;
    int count;
} Strings;

// `array` may be absent. The caller frees the copies even after an error.
static plica_status copy_strings(String array, Strings *copies) {
    int count = array ? (int)array->dim[0].extent : 0;
    *copies = (Strings){calloc((size_t)count + 1, sizeof(char *))};
    plica_status status = copies->items ? PLICA_OK : fail(PLICA_ERROR_MEMORY, "out of memory");
    for (; !status && copies->count < count; copies->count++) {
        CFI_cdesc_t one = {(char *)array->base_addr + copies->count * array->dim[0].sm, array->elem_len};
        status = copy_string(&one, &copies->items[copies->count]);
    }
    return status;
}

static void free_strings(Strings strings) {
    for (int at = 0; at < strings.count; at++)
        free(strings.items[at]);
    free(strings.items);
}

static plica_status compile(Compiler *compiler, String string, plica_program **program, const int *threads,
                            plica_context *const *context, String define) {
    char *text = NULL;
    Strings defines;
    plica_context *own = NULL;
    *program = NULL;
    if (threads && context)
        return fail(PLICA_ERROR_ARGUMENT,
                    "a context has its threads already, so give `threads` or `context`, not both");
    plica_status status = copy_strings(define, &defines);
    status = status ? status : copy_string(string, &text);
    if (!status && threads)
        status = noted(plica_context_create(&(plica_options){.threads = *threads}, &own));
    if (!status)
        status =
            noted(compiler(context ? *context : own, text, (const char *const *)defines.items, defines.count, program));
    plica_context_free(own);
    free_strings(defines);
    free(text);
    return status;
}

void plica_fortran_compile(String source, plica_program **program, const int *threads, int *stat,
                           plica_context *const *context, String define) {
    report(compile(plica_compile_with, source, program, threads, context, define), stat);
}

void plica_fortran_compile_file(String path, plica_program **program, const int *threads, int *stat,
                                plica_context *const *context, String define) {
    report(compile(plica_compile_file_with, path, program, threads, context, define), stat);
}

void plica_fortran_load_built(plica_status (*loader)(plica_context *, plica_program **), plica_program **program,
                              int *stat, plica_context *const *context) {
    report(noted(loader(context_or_default(context), program)), stat);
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
