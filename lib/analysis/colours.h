// The colour of an element is the parity of the sum of its coordinates, as on a chessboard. A red-black sweep writes
// one colour and reads the other, so its trips are independent although their indices range over the same places.
#ifndef PLICA_ANALYSIS_COLOURS_H
#define PLICA_ANALYSIS_COLOURS_H

#include "lib/analysis/trips.h"

// Whether each of two accesses keeps to one colour throughout `loop`, and those colours differ.
bool differ_in_colour(const Node *loop, StateAccess one, StateAccess other);

#endif
