// Sorts a long row of a few distinct values by counting each in a small hash table.
#ifndef PLICA_SORT_REPEATS_H
#define PLICA_SORT_REPEATS_H

#include "runtime/sort/stretch.h"

// Returns false, with nothing written, if there are too many or memory is short. Sets `lost_bits` if stretch_read()
// says so.
bool sort_repeats(const Stretch *row, bool *lost_bits);

#endif
