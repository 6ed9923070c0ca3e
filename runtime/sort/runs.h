// Values that are in order already, or are two runs that are, need only be merged. The runs are checked on the way.
#ifndef PLICA_SORT_RUNS_H
#define PLICA_SORT_RUNS_H

#include "runtime/sort/stretch.h"

// Both return false, with anything in the output, if the elements are otherwise. They set `lost_bits` if stretch_read()
// says so.

// Writes the elements of both to the first one's output.
bool merge_runs(Stretch first, Stretch second, bool *lost_bits);

bool sort_as_runs(Stretch row, bool *lost_bits);

#endif
