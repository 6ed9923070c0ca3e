// Sliding windows: folds inside a kernel whose elements depend on the kernel's index i and their own j only as i + j.
// Neighbouring elements of the kernel then share all but one of their terms.
#ifndef PLICA_ANALYSIS_WINDOWS_H
#define PLICA_ANALYSIS_WINDOWS_H

#include "lib/analysis/index.h"

enum { NARROWEST_WINDOW = 20 }; // a narrower one is best folded as it stands

// The terms can be computed anywhere that each `place` is within its `size`. A place follows at most one of the
// kernel's indices, by steps of 1 or -1.
typedef struct WindowBound {
    const Value *place, *size;
} WindowBound;

typedef struct SlidingWindow {
    const Node *inner; // a kernel of rank 1 that only folds
    Nodes folds;
    Nodes terms; // the scalars and reads that the folds' values need, of both kernels, in order
    LIST(WindowBound) bounds;
    bool spans_array; // some read follows all the kernel's indices, so an array in memory is as large as the terms
} SlidingWindow;

typedef struct SlidingWindows {
    const Node *kernel;
    int axis; // that they all slide along
    LIST(SlidingWindow) all;
} SlidingWindows;

// Those that stand directly in the kernel's body, and may be as wide as NARROWEST_WINDOW.
SlidingWindows find_windows(Arena *arena, const Node *kernel);

#endif
