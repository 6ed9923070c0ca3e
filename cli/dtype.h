// NumPy's names for the types of elements.
#ifndef PLICA_CLI_DTYPE_H
#define PLICA_CLI_DTYPE_H

#include "plica.h"

typedef struct Dtype {
    int32_t type; // 0 if Plica has no such type
    bool big_endian;
    int64_t size;            // in bytes, or -1 if it is not known
    const char *description; // of a type that Plica lacks, as in "complex numbers"
} Dtype;

// Reads a string as numpy.dtype() does on 64-bit Linux: "<f8", "d", "float64", "double".
Dtype dtype_parse(const char *text);

#endif
