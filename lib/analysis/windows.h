// Sliding windows: folds inside a kernel whose elements depend on the kernel's index i and their own j only as i + j.
// Neighbouring elements of the kernel then share all but one of their terms.
//
// A window may be clipped, as x[max(i - w, 0):min(i + w, n)] is. Its terms then depend only on its start plus j.
#ifndef PLICA_ANALYSIS_WINDOWS_H
#define PLICA_ANALYSIS_WINDOWS_H

#include "lib/analysis/ramps.h"

// A narrower one is best folded as it stands. That is slower where each lane has its own width.
enum { NARROWEST_WINDOW = 20, NARROWEST_CLIPPED_WINDOW = 4 };

// A `place` that must be within its `size`, and follows at most one of the kernel's indices, by steps of 1 or -1.
typedef struct WindowBound {
    const Value *place, *size;
    int step; // along the window
} WindowBound;

typedef struct SlidingWindow {
    const Node *kernel;
    int axis;          // of the kernel, that it slides along
    const Node *inner; // a kernel of rank 1 that only folds
    Ramp start, end;   // their difference is the inner kernel's size
    Nodes folds;
    Nodes terms; // the scalars, reads, branches and checks that the folds' values need, of both kernels, in order
    LIST(WindowBound) bounds;
    Nodes hazards;    // the reads and checks among the terms that the bounds do not make safe
    bool is_guarded;  // it stands under a branch, so some elements have no window
    bool spans_array; // some read follows all the kernel's indices, so an array in memory is as large as the terms
} SlidingWindow;

typedef LIST(SlidingWindow) SlidingWindows;

static inline bool is_clipped(const SlidingWindow *window) {
    return window->start.clip_count || window->end.clip_count;
}

static inline int narrowest_to_slide(const SlidingWindow *window) {
    return is_clipped(window) ? NARROWEST_CLIPPED_WINDOW : NARROWEST_WINDOW;
}

bool is_listed(Nodes nodes, const Node *node);

// Those that stand in the kernel's body or its branches, slide along one axis, and may be wide enough.
SlidingWindows find_windows(Arena *arena, const Node *kernel);

#endif
