// Facts about a piece of IR that passes, the plan and the emitter all ask for.
#ifndef PLICA_ANALYSIS_MEASURE_H
#define PLICA_ANALYSIS_MEASURE_H

#include "lib/ir/ir.h"

// Calls `visit` on each node of `region` at any depth, a node before those inside it. `region` may be NULL.
typedef void Visit(const Node *node, void *state);
void walk_region(const Region *region, Visit *visit, void *state);
void walk_node(const Node *node, Visit *visit, void *state);

// Counts, at any depth, of what is written; a loop's body counts once.
typedef struct Weight {
    int nodes, cost; // cost as in the operator table
    int reads, checks, loops, kernels, filters, updates;
    int sweeps;         // the kernels that are more than a single update
    int arrays;         // values that are arrays
    int calls, externs; // of the host's scalar functions, and its steps
    int borders;        // uses of CLAMP, MIRROR, WRAP, or INSIDE for a fill
    int library;        // calls of maths functions
} Weight;

Weight weigh_region(const Region *region);
Weight weigh_node(const Node *node);

// Whether the code is harmless to run when it need not be.
static inline bool is_pure(Weight weight) {
    return !weight.reads && !weight.checks && !weight.loops && !weight.kernels && !weight.arrays && !weight.calls &&
           !weight.externs;
}

// What stands directly in a kernel's body.
typedef struct Sinks {
    int count;
    bool stores, stores_arrays, kept;
    bool folds_whole, folds_rows; // a segment counts as a row
    bool scans, compacts;
    bool permutes, collides; // `collides` if two elements may have the same index
    bool tears;              // colliding updates from several threads would need atomics, locks or an order
    bool sums;               // a fold or a scan needs compensation
    bool ordered;            // a fold's operator is not known to commute
} Sinks;

Sinks sinks_of(const Node *kernel);
Sinks add_sinks(Sinks sinks, const Node *kernel);

// Whether all that the kernel does is to store scalars, which may be computed elsewhere instead.
bool is_plain_map(const Node *kernel);

// Whether the kernel treats its last axis apart from the others.
static inline bool works_by_rows(Sinks sinks) {
    return sinks.folds_rows || sinks.scans || sinks.compacts;
}

// The operator that `combine` applies to that field alone, if it ASSOCIATES; otherwise OP_COUNT.
Op field_operator(const Region *combine, int field);

// Whether every field has such an operator, so that `combine` has an identity and may take its operands in any order. A
// product of floats may not: factors that are not neighbours can overflow where the neighbours would have cancelled.
// `combine` may be NULL.
bool is_known_operator(const Region *combine);

// Whether `combine`, which may be NULL, adds up that field of floats.
bool sums_floats(const Region *combine, int field);

// Whether it does so with any field.
bool has_float_sum(const Region *combine);

// Whether it sums floats and treats every field by itself, so that the sums can be kept in several parts.
bool needs_compensation(const Region *combine);

// Whether `combine` cannot fail, and gives all the fields of its left operand or all those of its right.
bool only_selects(const Region *combine);

// Whether regrouping can change the bits that `combine` gives.
bool rounds(const Region *combine);

// Whether a PERMUTE's result depends on the order of the updates of one place, and has been promised not to vary.
bool needs_fixed_order(const Node *permute);

// Finds the values that a node uses but does not make. One serves any number of searches in a function.
typedef struct FreeFinder {
    Arena *arena;
    int *seen, search; // by value: the last search that met it
} FreeFinder;

FreeFinder free_finder(Arena *arena, const Function *function);

// In order of first use, without constants.
Values free_values(FreeFinder *finder, const Node *node);

// How often `node` names `value` as an operand or a yield, at any depth.
int count_uses(const Node *node, const Value *value);

// The same for every value, by its id, over the whole function.
int *count_all_uses(Arena *arena, const Function *function);

// Whether all that `kernel` does with `array` is to read it at the kernel's own index.
bool reads_in_step(const Node *kernel, const Value *array);

// The one axis of `array` that the last index of `kernel` runs along, if each coordinate is a counter that cannot leave
// its axis; or -1.
int swept_axis(const Node *kernel, const Value *array, Values index);

// The innermost kernel around `region`, or NULL.
const Node *enclosing_kernel(const Region *region);

#endif
