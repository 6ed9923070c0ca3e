// Small arrays of constant shape, which can be held as one scalar for each element.
#ifndef PLICA_ANALYSIS_SMALL_H
#define PLICA_ANALYSIS_SMALL_H

#include "lib/ir/build.h"

// A float sum of this many terms keeps its error bound without compensation.
enum { MOST_SMALL_ELEMENTS = 81 };

// A row whose length is a multiple of this fills vectors by itself, on any target.
enum { SHORTEST_VECTOR = 8 };

// The number of elements, if the sizes are constants that give from 1 to MOST_SMALL_ELEMENTS of them; otherwise 0.
int small_volume(Values sizes);

// The array of these elements, in the form that the functions below know; or without sizes the one element.
Value *small_array(Builder *b, Values elements, Values sizes);

// The LITERAL whose elements are all that the kernel stores, in row-major order and in a small shape; or NULL.
const Value *reshaped_literal(const Node *kernel);

// The LITERAL that is `array`, or that `array` is a reshape of; or NULL.
const Value *literal_behind(const Value *array);

// Whether nothing but kernels that reshape it use the LITERAL's array, so that it need never be in memory itself.
// A reshape inside a further kernel does not count, since that kernel may be launched with the array as an argument.
bool is_only_reshaped(const Node *literal);

// How many of the last axes of `array` have a constant size and, in `index`, a constant coordinate. Together they
// select one member of a record, such as a vector or a small matrix.
int record_axes(const Value *array, Values index);

// Whether two indices, whose last `axes` pick members, differ before those only by a constant in the nearest
// coordinate. If so, `*distance` is how many records `later` lies past `earlier`.
bool records_lie_apart(Values earlier, Values later, int axes, int64_t *distance);

// Whether it is a compiled loop that is given a large array. Only as a loop can it update that in place.
bool carries_large_array(const Node *node);

#endif
