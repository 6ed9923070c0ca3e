// Arguments that are .npy files.
#ifndef PLICA_CLI_LOAD_H
#define PLICA_CLI_LOAD_H

#include "plica.h"

typedef struct Mapping {
    char *bytes; // NULL if nothing is mapped
    size_t size;
} Mapping;

// Maps the file and points `array` into it. The caller ends the mapping whether or not this succeeds.
bool load_npy(const char *path, plica_array *array, Mapping *mapping);

void mapping_end(Mapping *mapping);

#endif
