// Finds the positions of a row with one field whose keys are close together, in a single counting pass.
#ifndef PLICA_SORT_COUNTED_H
#define PLICA_SORT_COUNTED_H

#include "runtime/sort/stretch.h"

// Returns false, having written nothing, if the row is not of that kind or there is no memory.
bool counted_sort(const Stretch *row);

#endif
