// How the Fortran compiler describes an array or an assumed-rank scalar to an ordinary procedure. Each compiler's
// header defines the same names.
#ifndef PLICA_FORTRAN_DESCRIPTOR_H
#define PLICA_FORTRAN_DESCRIPTOR_H

// The build gives the path of the Fortran compiler's own, since GCC and Clang would each find one of theirs first.
#include ISO_FORTRAN_BINDING

#include <stdbool.h>
#include <stddef.h>

// The numbers are gfortran's.
typedef enum Category {
    CATEGORY_INTEGER = 1,
    CATEGORY_LOGICAL,
    CATEGORY_REAL,
    CATEGORY_COMPLEX,
    CATEGORY_OTHER
} Category;

#ifdef FOR_FLANG
#include "bindings/fortran/flang.h"
#else
#include "bindings/fortran/gfortran.h"
#endif

#endif
