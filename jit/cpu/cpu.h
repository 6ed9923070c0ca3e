// The CPU's skeletons.
#ifndef PLICA_CPU_CPU_H
#define PLICA_CPU_CPU_H

#include "jit/llvm/emitter.h"

// Adds to `module` a function for each phase that the kernel has, under that phase's name, and returns them as bits.
unsigned emit_cpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
                         const Schedule *schedule, const char *const *names);

#endif
