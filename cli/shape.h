// Arguments that are only a type and a shape, such as f64[1000, 3], and the data that they get.
#ifndef PLICA_CLI_SHAPE_H
#define PLICA_CLI_SHAPE_H

#include "plica.h"

// Whether the word starts with a name and a bracket, as no literal does, and cannot be the name of a file.
bool is_shape(const char *word);

// Makes a packed array, whose data the caller frees.
bool shape_parse(const char *text, const plica_parameter *parameter, plica_array *array);

#endif
