// Walks over the IR, and the places where a value is used.
#ifndef PLICA_ANALYSIS_USES_H
#define PLICA_ANALYSIS_USES_H

#include "lib/ir/ir.h"

// These call `visit` on each node at any depth, a node before those inside it. `region` may be NULL.
typedef void Visit(const Node *node, void *state);
void walk_region(const Region *region, Visit *visit, void *state);
void walk_node(const Node *node, Visit *visit, void *state);

// Whether some node at any depth passes the test. `region` may be NULL.
bool any_node(const Region *region, bool test(const Node *node));

// The innermost kernel around `region`, or NULL.
const Node *enclosing_kernel(const Region *region);

// Whether `region` is in a kernel of one element that stands in no other, as a compiled loop does.
static inline bool is_serial_code(const Region *region) {
    const Node *kernel = enclosing_kernel(region);
    return kernel && !kernel_sizes(kernel).count && !enclosing_kernel(kernel->parent);
}

// The values that a node gives to the region around it. For a kernel, these are the results of its sinks.
Values results_of(Arena *arena, const Node *node);

// Finds a node's free values, which are those that it uses but does not make. One finder serves any number of searches
// in a function.
typedef struct FreeFinder {
    Arena *arena;
    int *seen;  // by value: the last search that met it
    int search; // the number of the latest
} FreeFinder;

FreeFinder free_finder(Arena *arena, const Function *function);

// The node's free values in order of first use, without constants.
Values free_values(FreeFinder *finder, const Node *node);

// How often `node` names `value` as an operand or a yield, at any depth.
int count_uses(const Node *node, const Value *value);

// How often the whole function names each value, by the value's id.
int *count_all_uses(Arena *arena, const Function *function);

// The same, but not counting the uses of an array that only need an element or a size, nor those of a TEST.
int *count_whole_uses(Arena *arena, const Function *function);

#endif
