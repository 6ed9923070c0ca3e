// The header of NumPy's .npy format: a magic string, a version, a length, and a Python dictionary.
#ifndef PLICA_CLI_NPY_HEADER_H
#define PLICA_CLI_NPY_HEADER_H

#include "plica.h"

#include <stdio.h>

typedef struct NpyHeader {
    plica_array array; // its type, rank, shape and strides
    bool big_endian;
    bool fortran_order;
    size_t size;       // the bytes before the first element
    size_t data_size;  // and those after it
    int file_rank;     // of the file's own shape; the axes of a field follow those
    int64_t item_size; // of an element, or of a whole record if the dtype is structured
    int64_t offset;    // of the field in a record
    bool is_structured;
} NpyHeader;

// Reads the header at the start of a file's `size` bytes. Messages name `path`. If the dtype is structured, the array
// is its `field`, a path of names or positions such as "ends.x"; and then that must not be NULL.
bool npy_header_parse(const char *path, const char *field, const char *bytes, size_t size, NpyHeader *header);

// Writes the header of a packed array. An error is left on the stream.
void npy_header_write(FILE *file, const plica_array *array);

#endif
