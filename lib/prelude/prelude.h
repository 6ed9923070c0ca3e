// The functions that every program sees, written in Plica and embedded in the library.
#ifndef PLICA_PRELUDE_PRELUDE_H
#define PLICA_PRELUDE_PRELUDE_H

#include "lib/base/error.h"
#include "lib/base/list.h"

typedef LIST(const Source *) Sources;

Sources prelude_sources(Arena *arena);

#endif
