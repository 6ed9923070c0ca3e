// The list of all that a kernel reads and writes, with each coordinate as an affine form.
#ifndef PLICA_ANALYSIS_ACCESS_H
#define PLICA_ANALYSIS_ACCESS_H

#include "lib/analysis/index.h"

// A READ, or what a sink writes into one of its results.
typedef struct Access {
    const Node *node;
    const Value *array;  // for a sink, the result
    Values index;        // for a STORE, FOLD or COMPACT, the index of the element that the sink takes
    const Affine *forms; // of `index`, in the scope of the listed kernel's body
} Access;

typedef struct Accesses {
    const Node *kernel;
    LIST(Access) list; // in program order, with those of the loops and kernels inside
    Values whole;      // the arrays that it uses other than by a READ or as the target of its own PERMUTE
} Accesses;

Accesses list_accesses(Arena *arena, const Node *kernel);

static inline bool is_read_of(Access access, const Value *array) {
    return access.node->op == OP_READ && access.array == array;
}

static inline bool is_update_of(Access access, const Value *array) {
    return access.node->op == OP_PERMUTE && permute_targets(access.node).items[access.array->position] == array;
}

// Whether the kernel does nothing with `array` but read elements of it.
bool only_reads(const Accesses *accesses, const Value *array);

// Whether the kernel does nothing with `array` but read it at the kernel's own index.
bool reads_in_step(const Accesses *accesses, const Value *array);

// The axis of the array whose coordinate is just the index of `kernel` along `axis`, or -1.
int array_axis(const Node *kernel, Access access, int axis);

// The one axis of the array that the last index of `kernel` runs along, if every coordinate is a counter that cannot
// leave its axis or an invariant that needs no more checks; or -1.
int swept_axis(const Node *kernel, const Value *array, Values index);

#endif
