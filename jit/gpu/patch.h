// The elements that one thread has of a patch.
#ifndef PLICA_GPU_PATCH_H
#define PLICA_GPU_PATCH_H

#include "jit/gpu/march.h"

typedef struct Cell {
    Term row, column;
    Term *terms;         // by value
    Accumulator *totals; // by node of the current fold's body
} Cell;

typedef struct Patch {
    March *m;
    Emitter *e;
    int count;
    Cell *cells;
} Patch;

// ---- patch.c ----

void enter_cell(const Patch *p, const Cell *cell);

// A node that is no sink, unless an earlier cell has the same result.
void compute_in_cell(const Patch *p, const Cell *cell, const Node *node);

// ---- products.c ----

void emit_shared_fold(const Patch *p, const Node *fold);

#endif
