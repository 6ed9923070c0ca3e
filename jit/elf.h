// Joins object files into one, as `ld -r` would, so that building needs no other tool.
#ifndef PLICA_JIT_ELF_H
#define PLICA_JIT_ELF_H

#include "lib/image/image.h"

typedef LIST(Bytes) ObjectFiles;

// The files are LLVM's, for this architecture, and aligned as an arena aligns them. Only `exported` stays global. What
// they call in other libraries, they then call through the library's own stubs; see jit/target/symbols.h.
Bytes join_objects(Arena *arena, ObjectFiles files, const char *exported);

#endif
