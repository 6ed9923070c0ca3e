// Reads the values that cases give and expect:
//
//     3, -0.5, 0xff, true, NAN, -INF    scalars
//     [[1, 2], [3, 4]], []              arrays
//     empty(0, 3)                       an array of that shape
//     range(6), range(2, 3)             0, 1, 2 and so on, in that shape
//     repeat(7, 100), repeat(7, 2, 3)   one value, in that shape
//     ~0.1, ~[0.1, 0.2]                 floats that are expected only to within rounding
#ifndef PLICA_TESTS_NOTATION_H
#define PLICA_TESTS_NOTATION_H

#include "tests/support/fenced.h"

// Adds a value for each of `forms`, which give the types and ranks, or fails the test. `tolerances`, unless it is
// NULL, receives for each what array_difference() should allow.
void read_values(const char *text, const plica_parameter *forms, int count, Fenced *values, double *tolerances);

#endif
