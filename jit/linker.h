// Links object files into the process with ORC, each under a tracker that can take it out again.
#ifndef PLICA_JIT_LINKER_H
#define PLICA_JIT_LINKER_H

#include "jit/disk.h"
#include "jit/pages.h"

#include <llvm-c/LLJIT.h>

// For one thread at a time. It starts on first use, and must not move after that.
typedef struct Linker {
    LLVMOrcLLJITRef orc;
    bool announces; // tells gdb and perf of each function
    Slabs slabs;
    Pages *filling;     // those of the object that is being linked
    LLVMErrorRef cause; // of that link's failure, which the look-up knows only as symbols that it could not get
} Linker;

typedef struct Linkage {
    LLVMOrcResourceTrackerRef tracker;
    Pages pages;
} Linkage;

// Fills in `code` with the object's phases, which have these names. The object is copied.
plica_status linker_add(Linker *linker, ObjectCode object, const char *const *names, Code *code, Linkage *linkage);
void linker_remove(Linker *linker, const Linkage *linkage);

// Only once all objects have been removed.
void linker_end(const Linker *linker);

#endif
