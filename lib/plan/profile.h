// What a schedule needs to know of a kernel's body, and that no size or stride can change. It is found at planning.
#ifndef PLICA_PLAN_PROFILE_H
#define PLICA_PLAN_PROFILE_H

#include "lib/ir/ir.h"

// The sizes of the scalars that a body's vectors hold.
typedef struct ElementBytes {
    int smallest; // of those that go to or from memory
    int largest;  // of those that are no mere indices
} ElementBytes;

typedef struct Profile {
    ElementBytes bytes[MAX_RANK]; // by lane axis. They leave out the target of Kernel.permute, which may be tallied
    bool carries_masks;           // some vector of bools lives across a branch or a loop
    bool is_one_chain;            // the body is mostly one chain of dependent operations
    bool branches_on_index;       // an IF in the body compares an index with something, as a concatenation's does
    int loop_state;               // the most values that a loop in the body carries
    int update_nodes;             // in the update of one place by a PERMUTE, over all its fields
    bool selects;                 // the operator of a fold or a scan only picks one of its operands
    bool only_ranks;              // the only sink is such a fold, which goes by the least or greatest of one field
    bool pairs;                   // the operator of a fold neither commutes nor selects
    bool *reads_once;             // by argument: it is an input that is read in step, or as one element or record
} Profile;

static inline void include_element(ElementBytes *bytes, Type type, bool in_memory) {
    int size = type_size(type);
    if (in_memory && size < bytes->smallest)
        bytes->smallest = size;
    if ((in_memory || type != PLICA_I64) && size > bytes->largest)
        bytes->largest = size;
}

struct Kernel;

// All else in the kernel must have been filled in.
Profile profile_kernel(Arena *arena, const struct Kernel *kernel);

#endif
