// The elements that one thread has in a register tile.
#ifndef PLICA_GPU_REGISTER_TILE_H
#define PLICA_GPU_REGISTER_TILE_H

#include "jit/gpu/traversal.h"

typedef struct Cell {
    Term row, column;
    Term *terms;         // by value
    Accumulator *totals; // by node of the current fold's body
} Cell;

typedef struct RegisterTile {
    Traversal *t;
    Emitter *e;
    int count;
    Cell *cells;
} RegisterTile;

// ---- register_tile.c ----

void enter_cell(const RegisterTile *p, const Cell *cell);

// A node that is no sink, unless an earlier cell has the same result.
void compute_in_cell(const RegisterTile *p, const Cell *cell, const Node *node);

// ---- products.c ----

void emit_shared_fold(const RegisterTile *p, const Node *fold);

#endif
