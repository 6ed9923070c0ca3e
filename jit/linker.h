// Links object files into the process with ORC, each under a tracker that can take it out again.
#ifndef PLICA_JIT_LINKER_H
#define PLICA_JIT_LINKER_H

#include "jit/disk.h"

#include <llvm-c/LLJIT.h>

// For one thread at a time. It starts on first use.
typedef struct Linker {
    LLVMOrcLLJITRef orc;
    bool announces; // tells gdb and perf of each function
} Linker;

// Fills in `code` with the object's phases, which have these names. The object is copied.
plica_status linker_add(Linker *linker, Stored object, const char *const *names, Code *code,
                        LLVMOrcResourceTrackerRef *tracker);
void linker_remove(const Linker *linker, LLVMOrcResourceTrackerRef tracker);
void linker_end(const Linker *linker);

#endif
