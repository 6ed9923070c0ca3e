// Sorts a row that fits one core's cache on a few threads.
#ifndef PLICA_SORT_PARTS_H
#define PLICA_SORT_PARTS_H

#include "runtime/sort/stretch.h"

// Whether this beats sort_by_splitting().
bool suits_parts(const Stretch *row);

// Returns false when out of memory. Sets `lost_bits` if stretch_read() says so.
bool parts_sort(Stretch row, bool *lost_bits);

#endif
