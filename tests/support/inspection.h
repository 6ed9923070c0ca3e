// Looks at how a program's first export is planned and launched, and holds its results against the interpreter's.
#ifndef PLICA_TESTS_INSPECTION_H
#define PLICA_TESTS_INSPECTION_H

#include "runtime/cpu/launch.h"
#include "tests/support/compiled.h"

const Plan *plan_of(const plica_program *program);

// Changes take effect if they come before the first call.
Engine *engine_of(const plica_program *program);

// What the latest call left of its state, and of a kernel's launch. Calls must not have overlapped.
const Call *latest_call(const plica_program *program);
const Launch *latest_launch(const plica_program *program, int kernel);

// The kernels by skeleton, within the loops and kernels around them, as in "fold for(stencil map(fold))". Of a loop
// that is planned both ways, it shows the walked one.
const char *outline(const plica_program *program);

// A program with arguments, and the interpreter's results for them.
typedef struct Sample {
    const char *text;
    Fenced args, expected;
} Sample;

// Each array parameter of rank r has the last r of these sizes, and each scalar is `scalar`.
typedef struct Inputs {
    int64_t sizes[3], scalar;
    Placement placement;
} Inputs;

// The elements are small, so that floats add exactly in any order.
Sample make_sample(const char *text, Inputs inputs);
void free_sample(Sample *sample);

// Calls `program`, which was compiled from the sample's text, with results placed so.
void expect_agreement(const Sample *sample, const plica_program *program, Placement placement);

#endif
