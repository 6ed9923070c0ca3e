// A ramp is an index that goes up by one with a counter, but may be held at either end, as max(i - w, 0) is.
#ifndef PLICA_ANALYSIS_RAMPS_H
#define PLICA_ANALYSIS_RAMPS_H

#include "lib/analysis/index.h"

enum { MOST_CLIPS = 3 };

// A MIN, MAX or CLAMP. The ramp rises while that gives its operand number `rising`.
typedef struct Clip {
    const Value *value;
    int rising;
} Clip;

// The forms of the ramp and of its clips' operands have only invariants, the counter and the next clip.
typedef struct Ramp {
    Affine form;
    Affine unclipped; // the counter plus invariants
    int clip_count;
    Clip clips[MOST_CLIPS]; // the outermost first
} Ramp;

// Returns false unless `form` is a ramp in `counter`, which is one of the parameters of `scope`.
bool find_ramp(Affine form, const Value *counter, const Region *scope, Ramp *ramp);

#endif
