// The maths functions of single values, with the bits that a CPU's kernels give, and without compiling anything.
#ifndef PLICA_JIT_SCALAR_MATHS_H
#define PLICA_JIT_SCALAR_MATHS_H

#include "lib/maths/maths.h"

// `cpu` is as for jit_create(). The result lasts for ever.
const Maths *processor_maths(const char *cpu);

#endif
