// The oracle: a serial interpreter of the IR as ir.h describes it, which shares nothing with the optimiser, the code
// generator or the runtime. Its maths functions have the processor's own bits, which test_maths.c checks against libm.
//
// It trusts nothing that compiled code would take on trust. An index out of range, a read of an element that was never
// written, a false `distinct` and a size that is not what the IR claims are all PLICA_ERROR_INTERNAL.
#ifndef PLICA_TESTS_INTERPRETER_H
#define PLICA_TESTS_INTERPRETER_H

#include "lib/ir/ir.h"
#include "tests/support/fenced.h"

// `args` match the function's parameters in number, type and rank. On success the results are added to `results`.
plica_status interpret(const Function *function, const plica_array *args, Fenced *results);

#endif
