// Arguments that are .npy files.
#ifndef PLICA_CLI_LOAD_H
#define PLICA_CLI_LOAD_H

#include "cli/npy_header.h"

typedef struct Mapping {
    char *bytes; // NULL if nothing is mapped
    size_t size;
} Mapping;

// Maps the file and points `array` into it. The caller ends the mapping whether or not this succeeds. Here and
// below, `field` is as for npy_header_parse().
bool load_npy(const char *path, const char *field, plica_array *array, Mapping *mapping);

bool find_if_structured(const char *path, const char *field, bool *is_structured);

void mapping_end(Mapping *mapping);

// A file whose rows are read a few at a time.
typedef struct Reader {
    const char *path;
    FILE *file; // NULL if it is not open
    NpyHeader header;
    int64_t rows_read;
} Reader;

// The caller closes the file whether or not this succeeds.
bool reader_open(Reader *reader, const char *path, const char *field);

// Reads up to `most` rows into `rows->data`, and describes them there.
bool reader_next(Reader *reader, int64_t most, plica_array *rows);

#endif
