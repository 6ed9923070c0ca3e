// The terms of a sliding window, computed apart from its kernel. Term p is the first of the window at index p, were
// that not clipped.
#ifndef PLICA_OPT_WINDOW_TERMS_H
#define PLICA_OPT_WINDOW_TERMS_H

#include "lib/analysis/windows.h"
#include "lib/opt/rewrite.h"

// The window at i has the terms from max(i, low) up to min(i + width, high). An unclipped one that reaches beyond
// those is out of bounds.
typedef struct WindowSpan {
    Value *width, *low, *high;
    Value *end;   // of the whole windows, which are those from `low` on; not below `low`
    Value *holds; // whether all this is so, and the terms are within their bounds
} WindowSpan;

static inline Values values_with(Arena *arena, Values values, int position, Value *value) {
    Values copy = values_join(arena, values, NO_VALUES);
    copy.items[position] = value;
    return copy;
}

WindowSpan measure_window(Rewriter *r, const SlidingWindow *window);

// Whether no term meets a hazard, given that the span holds. This sweeps the terms, if there are hazards.
Value *avoids_hazards(Rewriter *r, const SlidingWindow *window, WindowSpan span);

// The fields of all the window's folds, for the term that lies `ahead` of `index`. Nothing is checked.
Values term_at(Rewriter *r, const SlidingWindow *window, Values index, Value *ahead);

// In the copy of the kernel, for a window that is out of bounds: makes the checks of its first term that is.
void check_stray_term(Rewriter *r, const SlidingWindow *window, WindowSpan span);

#endif
