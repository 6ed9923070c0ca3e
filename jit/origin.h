// What machine code depends on besides its kernel.
#ifndef PLICA_JIT_ORIGIN_H
#define PLICA_JIT_ORIGIN_H

#include "jit/key.h"

// Hashes the linker's build ID for this library, LLVM's version and the processor, which is `cpu` or else this
// machine's. Returns false if there is no build ID.
bool find_origin(const char *cpu, Key *origin);

#endif
