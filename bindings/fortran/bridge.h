// What the C files of the Fortran module share. An absent optional argument is NULL.
#ifndef PLICA_FORTRAN_BRIDGE_H
#define PLICA_FORTRAN_BRIDGE_H

#include "bindings/fortran/descriptor.h"

#include <plica.h>

// These names end up in the user's program, so they have a prefix there.
#define fail plica_fortran_fail
#define noted plica_fortran_noted
#define report plica_fortran_report

// Sets the message that plica_last_error() gives in Fortran, and returns `status`.
__attribute__((format(printf, 2, 3))) plica_status fail(plica_status status, const char *format, ...);

// The same with the library's own message, unless `status` is PLICA_OK.
plica_status noted(plica_status status);

// Sets `stat`. Without one, an error stops the program.
void report(plica_status status, int *stat);

#endif
