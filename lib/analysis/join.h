// Which neighbouring axes of a kernel can run as one, so that short rows still fill vectors. This is loop coalescing.
//
// To join axes k and k + 1, a launch gives axis k the size 1 and axis k + 1 their product. The code is the same, and
// it is right if the two indices only ever address neighbouring axes of an array, or make a row-major position.
#ifndef PLICA_ANALYSIS_JOIN_H
#define PLICA_ANALYSIS_JOIN_H

#include "lib/analysis/index.h"

// Bit k says that axes k and k + 1 can be joined, where the strides allow.
unsigned joinable_axes(const Node *kernel);

#endif
