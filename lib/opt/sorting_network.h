#ifndef PLICA_OPT_SORTING_NETWORK_H
#define PLICA_OPT_SORTING_NETWORK_H

#include "lib/ir/build.h"

// Whether a network can stand in for a SORT of `array` in the builder's current region.
bool is_short_sort(const Builder *b, const Value *array);

Value *sort_by_network(Builder *b, Value *array);

#endif
