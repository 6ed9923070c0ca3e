// Compiles code ahead of time, for any instruction sets, into one object file. It fails through its arena.
#ifndef PLICA_JIT_BUNDLE_H
#define PLICA_JIT_BUNDLE_H

#include "lib/image/image.h"

typedef struct Bundle Bundle;

Bundle *bundle_begin(Arena *arena);

// Kernels of one structure share their code.
BuiltCode bundle_kernel(Bundle *bundle, Isa isa, const Kernel *kernel, const Schedule *schedule);
BuiltCode bundle_routine(Bundle *bundle, Routine routine);

// The object. Its one global function has that name, and passes the image and the code to plica_load().
Bytes bundle_finish(Bundle *bundle, const char *loader, Bytes image);

// Comes before the arena is freed, whether or not anything has failed. NULL is ignored.
void bundle_end(Bundle *bundle);

#endif
