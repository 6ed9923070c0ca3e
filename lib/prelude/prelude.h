// The functions that every program sees, written in Plica and embedded in the library.
#ifndef PLICA_PRELUDE_PRELUDE_H
#define PLICA_PRELUDE_PRELUDE_H

#include "lib/base/arena.h"
#include "lib/base/error.h"

const Source *prelude_source(Arena *arena);

#endif
