// LLVM, behind one narrow boundary: from a closed kernel and a schedule to machine code.
#ifndef PLICA_JIT_JIT_H
#define PLICA_JIT_JIT_H

#include "lib/plan/grid.h"
#include "lib/plan/target.h"

// A code generator and a linker, both started on first use. Any number of threads may share one.
typedef struct Jit Jit;

// The machine code of one kernel variant, shared by all the kernels that have its structure.
typedef struct Linked Linked;

// `cpu` is NULL for this machine's, or one of the levels "x86-64-v2", "x86-64-v3" and "x86-64-v4". `cache` is as in
// plica_options.
plica_status jit_create(const char *cpu, const char *cache, Jit **jit);

static inline plica_status check_level(const char *cpu) {
    if (find_level(cpu, &(Isa){0}))
        return PLICA_OK;
    return error_set(
        PLICA_ERROR_ARGUMENT,
        "PLICA_CPU is \"%s\", but must be one of x86-64-v2, x86-64-v3 and x86-64-v4 that this machine can run", cpu);
}

// How PTX becomes code on a device. `phases` has a bit for each of `names` that it defines.
typedef struct Loader {
    plica_status (*load)(const char *ptx, unsigned phases, const char *const *names, Code *code, void **module);
    void (*unload)(void *module);
} Loader;

// A JIT for NVIDIA's GPUs. Without a `loader` it can only list.
plica_status jit_create_ptx(const char *cache, const Loader *loader, Jit **jit);

// Only once all its code has been released.
void jit_destroy(Jit *jit);

// Takes a hold on the code, which it finds in memory or on disk, or else compiles. The last release frees it.
plica_status jit_compile(Jit *jit, const Kernel *kernel, const Schedule *schedule, Code *code, Linked **linked);
void jit_release(Jit *jit, Linked *linked);

// The largest stack frame of the code, or 0 if none is over USUAL_FRAME.
int64_t jit_frame_bytes(const Linked *linked);

// The code lasts as long as the JIT.
plica_status jit_routine(Jit *jit, Routine routine, Code *code);

typedef struct JitCounts {
    int held;     // variants in memory now
    int loaded;   // ever, from disk
    int compiled; // ever
} JitCounts;

JitCounts jit_counts(Jit *jit);

// Prints what jit_compile() would make, as PLICA_LLVM or PLICA_ASSEMBLY. For PLICA_PLAN it prints nothing, and only
// runs the emitter, which counts the switches that it takes.
plica_status jit_list(Jit *jit, const Kernel *kernel, const Schedule *schedule, plica_listing listing, FILE *out);

#endif
