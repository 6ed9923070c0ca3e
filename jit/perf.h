// perf finds the names of generated code in a file that the process keeps for it.
#ifndef PLICA_JIT_PERF_H
#define PLICA_JIT_PERF_H

#include "jit/disk.h"

// Adds the function `name` of `object`, which now lies at `address`.
void tell_perf(ObjectCode object, const char *name, uint64_t address);

#endif
