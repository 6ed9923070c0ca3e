// How each value in a kernel changes from one trip of a loop around it to the next. Where lanes run along that loop, a
// step of 0 makes a broadcast, a small one a plain load, and an irregular one a gather.
//
// These are the steps of most trips, for estimates of cost. They ignore the trips at which a border or a REMAINDER
// turns back, or a QUOTIENT moves on.
#ifndef PLICA_ANALYSIS_STEPS_H
#define PLICA_ANALYSIS_STEPS_H

#include "lib/analysis/index.h"

enum {
    LARGEST_STEP = 1 << 20,
    IRREGULAR = INT32_MAX, // the step of a value that changes by no constant up to LARGEST_STEP
};

// One value's step along each counter around it, by counter_number().
typedef LIST(int32_t) Steps;

// The steps of every value of `function`, by its id, in the scope of the kernel's body.
const Steps *find_steps(Arena *arena, const Function *function, const Node *kernel);

static inline int32_t step_along(Steps steps, int counter) {
    return counter < steps.count ? steps.items[counter] : 0;
}

#endif
