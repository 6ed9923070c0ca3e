// Sorts only the wanted places of a row. A sample gives two words that very likely enclose those places, and all the
// words outside them are only counted.
#ifndef PLICA_SORT_SELECTION_H
#define PLICA_SORT_SELECTION_H

#include "runtime/sort/stretch.h"

// Whether few enough places are wanted for this to beat a sort.
bool suits_selection(const Sorter *sorter);

// On this thread, in buffers of the row's length. Returns what stretch_read() does.
bool select_alone(Stretch row, Buffers buffers);

// On every thread. Returns false, with nothing written, if the sample misleads or memory is short. Sets `lost_bits` if
// stretch_read() says so.
bool select_together(Stretch row, bool *lost_bits);

#endif
