// Arguments that are written out on the command line.
#ifndef PLICA_CLI_LITERAL_H
#define PLICA_CLI_LITERAL_H

#include "plica.h"

// Reads `text` with the type and rank of `parameter`. On success the caller frees `array->data`.
bool literal_parse(const char *text, const plica_parameter *parameter, plica_array *array);

#endif
