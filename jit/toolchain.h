// What machine code depends on besides its kernel.
#ifndef PLICA_JIT_TOOLCHAIN_H
#define PLICA_JIT_TOOLCHAIN_H

#include "jit/key.h"

// Hashes the linker's build ID for this library, LLVM's version and the processor, which is `cpu` or else this
// machine's. Returns false if there is no build ID.
bool hash_toolchain(const char *cpu, Key *toolchain);

#endif
