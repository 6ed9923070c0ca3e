// Which sizes of their arrays a function's loops never change.
#ifndef PLICA_ANALYSIS_FIXED_AXES_H
#define PLICA_ANALYSIS_FIXED_AXES_H

#include "lib/ir/ir.h"

// By loop and field of its state: bit k says that every trip keeps the field's size along axis k.
unsigned **find_fixed_axes(Arena *arena, const Function *function);

#endif
