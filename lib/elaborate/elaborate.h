// From syntax to IR. The elaborator is an interpreter whose numbers and arrays are IR values: running an export leaves
// its IR behind, with every call inlined and every tuple and function gone.
#ifndef PLICA_ELABORATE_ELABORATE_H
#define PLICA_ELABORATE_ELABORATE_H

#include "lib/ir/ir.h"
#include "lib/syntax/tree.h"

// Gives each built-in its name. This comes before any names are resolved.
void declare_builtins(Symbols *symbols);

Functions elaborate_exports(Symbols *symbols, Definitions program, const Binding *bindings, const Maths *maths,
                            bool for_gpu);

#endif
