// Results that go to standard output.
#ifndef PLICA_CLI_PRINT_H
#define PLICA_CLI_PRINT_H

#include "plica.h"

// Prints a packed array on one line, as a literal. A terminal gets only the corners and shape of a large one.
void print_array(const plica_array *array);

#endif
