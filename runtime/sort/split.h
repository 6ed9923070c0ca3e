// Sorts a long stretch on every thread.
#ifndef PLICA_SORT_SPLIT_H
#define PLICA_SORT_SPLIT_H

#include "runtime/sort/stretch.h"

// The most words that a thread sorts within its own cache.
enum { CACHED_WORDS = 1 << 16 };

// Returns false when out of memory. Sets `lost_bits` if stretch_read() says so.
bool sort_by_splitting(Stretch stretch, bool *lost_bits);

#endif
