// What a kernel makes of its elements.
#ifndef PLICA_ANALYSIS_SINKS_H
#define PLICA_ANALYSIS_SINKS_H

#include "lib/ir/ir.h"

// The sinks and scans that stand directly in a kernel's body.
typedef struct Sinks {
    int count; // of the sinks' results
    bool stores;
    bool stores_arrays; // each element of a STORE is itself an array
    bool kept;          // the program asked for a STORE with `compute`
    bool folds_whole;
    bool folds_rows; // or segments
    bool scans, compacts, permutes;
    bool collides; // two elements of a PERMUTE may have the same index
    bool tears;    // colliding updates from several threads would need atomics, locks or an order
    bool sums;     // a fold or a scan needs compensation
    bool ordered;  // a fold's operator is not known to commute
} Sinks;

Sinks sinks_of(const Node *kernel);

// What the sinks would be if `kernel` were fused with the kernel that has `sinks`.
Sinks add_sinks(Sinks sinks, const Node *kernel);

// Whether all that the kernel does is to store scalars, which may be computed elsewhere instead.
bool is_plain_map(const Node *kernel);

// Whether the kernel treats its last axis apart from the others.
static inline bool works_by_rows(Sinks sinks) {
    return sinks.folds_rows || sinks.scans || sinks.compacts;
}

// Whether a PERMUTE's result depends on the order of the updates of one place, and has been promised not to vary.
bool needs_fixed_order(const Node *permute);

#endif
