// Liveness analysis: when each array dies. Memory is released then, and a step that is an array's last use may take its
// memory over.
//
// A region owns the arrays that it makes and its state; a branch also owns those whose last use is its IF.
#ifndef PLICA_ANALYSIS_LIFETIME_H
#define PLICA_ANALYSIS_LIFETIME_H

#include "lib/ir/ir.h"

typedef struct Lifetime {
    Values dying;     // the arrays of the node's region that nothing uses after it
    Values taken;     // those of its PERMUTE targets or initial state that it names nowhere else
    Values unused[2]; // what its `body` and `otherwise` own from the start and never use
} Lifetime;

// The lifetime of each node, by its id.
Lifetime *find_lifetimes(Arena *arena, const Function *function);

// Whether `region` owns `array`.
bool owns(const Lifetime *lifetimes, const Region *region, const Value *array);

// Follows `array` back through the updates, loops and branches of its region that make it in the memory of another, and
// returns the earliest such array. That is `array` itself if it is new.
const Value *first_in_memory(const Lifetime *lifetimes, const Region *region, const Value *array);

// Whether every trip of `loop` leaves that field of its state in the same memory.
bool stays_in_place(const Lifetime *lifetimes, const Node *loop, int field);

// The array that `array` is an update of, is borrowed from, or starts as; or NULL. For a branch, that is what its first
// side yields.
const Value *earlier_version(const Value *array);

// The array inside the kernel, and in the same memory, that the first of the updates which end in an `in_place` STORE
// is made to.
const Value *first_updated(const Node *store);

// The `in_place` STORE that gives back what the BORROW took.
const Node *returning_store(const Node *borrow);

// The array from outside its kernel that a STORE's value comes from, if that is the last state of a loop or the STORE
// is `in_place`; or NULL.
const Value *in_place_source(const Node *store);

#endif
