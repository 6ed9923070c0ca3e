// All zeros have one key, and so have all NaNs. This gives them back their own bits, in the order they came in.
#ifndef PLICA_SORT_FLOATS_H
#define PLICA_SORT_FLOATS_H

#include "runtime/sort/stretch.h"

// The row's elements are those of all the `pieces` in turn, and all have its output.
void restore_floats(const Stretch *pieces, int count);

#endif
