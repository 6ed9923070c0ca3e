// A patch overwrites a face or an element of an argument, on its way to becoming a result:
//
//     var v = u;  v[0] = v[1];  v[:, n - 1] = 0;  v
//
// If the caller gives the same memory for both, patches can be made where the argument lies.
#ifndef PLICA_ANALYSIS_PATCHES_H
#define PLICA_ANALYSIS_PATCHES_H

#include "lib/ir/ir.h"

// The kernels that are patches. No other value can share the memory of the arrays that they update.
Nodes find_patches(Arena *arena, const Function *function);

bool is_patch(Nodes patches, const Node *kernel);

#endif
