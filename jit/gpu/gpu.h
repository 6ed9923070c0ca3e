// The GPU's skeletons.
#ifndef PLICA_GPU_GPU_H
#define PLICA_GPU_GPU_H

#include "jit/llvm/emitter.h"
#include "lib/plan/grid.h"

// Each adds to `module` a function for each phase, under that phase's name, and returns the phases as bits.
unsigned emit_gpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, const Kernel *kernel,
                         const Schedule *schedule, const char *const *names);
unsigned emit_gpu_routine(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Routine routine,
                          const char *const *names);

#endif
