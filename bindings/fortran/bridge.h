// What the C files of the Fortran module share. An absent optional argument is NULL.
#ifndef PLICA_FORTRAN_BRIDGE_H
#define PLICA_FORTRAN_BRIDGE_H

#include "bindings/fortran/descriptor.h"

#include <plica.h>

#include <stdarg.h>

// These names end up in the user's program, so they have a prefix there.
#define call_with_list plica_fortran_call_with_list
#define fail plica_fortran_fail
#define noted plica_fortran_noted
#define report plica_fortran_report

// Sets the message that plica_last_error() gives in Fortran, and returns `status`.
__attribute__((format(printf, 2, 3))) plica_status fail(plica_status status, const char *format, ...);

// The same with the library's own message, unless `status` is PLICA_OK.
plica_status noted(plica_status status);

// Sets `stat`. Without one, an error stops the program.
void report(plica_status status, int *stat);

// A function, and the job that runs it if it is to run across ranks.
typedef struct Callee {
    const plica_function *function;
    void *job;
    plica_callback *run;
} Callee;

// `rest` has what follows the function in the long form of plica_call.
void call_with_list(Callee callee, va_list rest);

#endif
