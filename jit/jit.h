// LLVM, behind one narrow boundary: from a kernel and a variant to machine code.
#ifndef PLICA_JIT_JIT_H
#define PLICA_JIT_JIT_H

#include "lib/opt/launch.h"

// A code generator and a linker, both started on first use. Any number of threads may share one.
typedef struct Jit Jit;

// Owns the machine code of one kernel variant.
typedef struct Linked Linked;

// `cpu` is NULL for this machine's, or one of the levels "x86-64-v2", "x86-64-v3" and "x86-64-v4".
plica_status jit_create(const char *cpu, Jit **jit);

// Only once all its code has been released.
void jit_destroy(Jit *jit);

plica_status jit_compile(Jit *jit, const Plan *plan, const Kernel *kernel, const Variant *variant, Code *code,
                         Linked **linked);
void jit_release(Jit *jit, Linked *linked);

// Prints what jit_compile() would make, as PLICA_LLVM or PLICA_ASSEMBLY.
plica_status jit_list(Jit *jit, const Plan *plan, const Kernel *kernel, const Variant *variant, plica_listing listing,
                      FILE *out);

#endif
