// Copies a function through the builder, which simplifies it afresh. A pass is a hook that copies some nodes its own
// way.
//
// Unless `faithful`, a copy also settles branches on constants, unrolls short loops and sorts in kernels, drops copies
// of whole arrays and notes the sizes that a loop never changes.
#ifndef PLICA_OPT_REWRITE_H
#define PLICA_OPT_REWRITE_H

#include "lib/analysis/index.h"
#include "lib/ir/build.h"

typedef struct Rewriter Rewriter;

// Returns false to have `node` copied as it is.
typedef bool Hook(Rewriter *r, const Node *node);

// May replace some of the new `yields` of the old `region`.
typedef void YieldHook(Rewriter *r, const Region *region, Values yields);

// A pass puts this first in its own state, and sets the hooks and `faithful`.
struct Rewriter {
    Hook *hook;
    YieldHook *yield_hook; // may be NULL
    bool faithful;         // keeps every branch, loop and array, for a pass that has counted on them
    bool drops_copies;     // of whole arrays, although it is faithful
    Builder b;
    Value **copies;        // by old value
    unsigned **fixed_axes; // by old loop, for ir_begin_loop()
};

Function *rewrite(Rewriter *r, Arena *arena, const Function *function);

// Begins a new function with no parameters, for a caller who copies parts of `function` into it.
void begin_copying(Rewriter *r, Arena *arena, const Function *function);

// take_switch(), for the function that is being copied.
static inline bool may_apply(const Rewriter *r, Switch which) {
    return take_switch(r->b.function->switches, which);
}

// The new values that stand for old ones.
Value *copy_of(Rewriter *r, const Value *value);
Values copies_of(Rewriter *r, Values values);
Value *copy_of_form(Rewriter *r, const Affine *form);
void set_copies(Rewriter *r, Values values, Values copies);

// Copies one node without asking the hook.
void copy_node(Rewriter *r, const Node *node);

// Copies one node without asking the hook, and gives the copy these new operands.
void copy_node_with(Rewriter *r, const Node *node, Values operands);

// From within a new kernel's body: the operator of `sink`, for these new `fields`; NULL if it has none.
Region *copy_operator(Rewriter *r, const Node *sink, Values fields);

// Zeros and empty arrays of the types and ranks of `values`, to stand where nothing will read them.
Values placeholders_like(Builder *b, Values values);

// That element, or a placeholder if the index is out of range.
Value *read_if_inside(Builder *b, Value *array, Values index);

// Offers a node to the hook, and copies it if the hook declines.
void rewrite_node(Rewriter *r, const Node *node);

// Rewrites a region's nodes into the current one, given its new parameters, and returns its new yields.
Values copy_region(Rewriter *r, const Region *region, Values parameters);

#endif
