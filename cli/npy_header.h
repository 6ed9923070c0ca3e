// The header of NumPy's .npy format: a magic string, a version, a length, and a Python dictionary.
#ifndef PLICA_CLI_NPY_HEADER_H
#define PLICA_CLI_NPY_HEADER_H

#include "plica.h"

#include <stdio.h>

typedef struct NpyHeader {
    plica_array array; // its type, rank and shape
    bool big_endian;
    bool fortran_order;
    size_t size; // the bytes before the first element
} NpyHeader;

// Reads the header at the start of a file's `size` bytes. Messages name `path`.
bool npy_header_parse(const char *path, const char *bytes, size_t size, NpyHeader *header);

// Writes the header of a packed array. An error is left on the stream.
void npy_header_write(FILE *file, const plica_array *array);

#endif
