// What the files for a GPU's permutes share.
#ifndef PLICA_GPU_PERMUTE_H
#define PLICA_GPU_PERMUTE_H

#include "jit/gpu/traversal.h"
#include "jit/skeleton/update.h"

// Who may be waiting for a lock.
typedef enum Rivals { THREADS_OF_BLOCK, ONE_THREAD_PER_BLOCK, ALL_THREADS } Rivals;

// ---- permute.c ----

Term flat_position(Emitter *e, const Term *index, const Term *sizes, int rank);

// For a permute whose fields can be updated apart.
void update_field(Emitter *e, const Node *permute, Address target, Term value);

// Updates the target itself, which any thread may be doing too.
void update_shared_target(Gpu *gpu, Update update, Rivals rivals);

// ---- private_copies.c ----

// For the outermost kernel's permute, at its current index.
void update_private_copy(Gpu *gpu, Term *values);

// ---- locks.c ----

// What a lock's word holds.
typedef enum PlaceState { PLACE_EMPTY, PLACE_HELD, PLACE_FILLED } PlaceState;

typedef struct HeldLock {
    const View *locks;
    Term number;
    Rivals rivals;
    Term before; // its state when it was taken
    Variable pause;
    Cycle wait;
    Branch held;
} HeldLock;

// What is emitted between these two runs once, under the lock.
HeldLock lock_begin(Emitter *e, const View *locks, Term number, Rivals rivals);
void lock_end(Emitter *e, HeldLock lock, PlaceState after);

#endif
