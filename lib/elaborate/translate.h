// The text front end: from source to IR.
#ifndef PLICA_ELABORATE_TRANSLATE_H
#define PLICA_ELABORATE_TRANSLATE_H

#include "lib/ir/ir.h"
#include "lib/syntax/files.h"

// Parses `source` and its imports, and elaborates each `export fn`, in source order. Runs within arena_try(), and fails
// through it. `source` and `bindings`, which may be NULL, must last as long as the functions do.
Functions translate(Arena *arena, const Source *source, HostSettings settings, const Binding *bindings,
                    const Maths *maths);

#endif
