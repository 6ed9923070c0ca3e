// The tables of built-ins on which parts of the prelude rest. Each ends with a row of zeros.
#ifndef PLICA_ELABORATE_LIBRARY_H
#define PLICA_ELABORATE_LIBRARY_H

#include "lib/elaborate/elaborator.h"

extern const Builtin arranging_builtins[], einsum_builtins[];

#endif
