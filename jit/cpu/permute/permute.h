// The methods of running a PERMUTE.
#ifndef PLICA_CPU_PERMUTE_PERMUTE_H
#define PLICA_CPU_PERMUTE_PERMUTE_H

#include "jit/cpu/sweep.h"
#include "jit/skeleton/update.h"

enum { UNROLLED_UPDATES = 8 };

// How a thread makes its updates.
typedef struct Updater {
    const Sweep *s;
    const Node *permute;
    Strategy strategy;
    Term first_owned, owned_count; // the places that are this thread's to update, under STRATEGY_OWNED
} Updater;

// ---- permute.c ----

// The carrier of the sweep's PERMUTE.
Carrier *new_permute_carrier(const Sweep *s, const Node *permute);

// The lanes that are kept, and whose places are this thread's to update.
Term kept_lanes(Emitter *e, const Updater *updater);

void update_one(Emitter *e, Update update, Strategy strategy);

// The `count` lanes from `first`, as scalars.
Term *take_apart(Emitter *e, Spilled spilled, Term first, int count);

// Merges one tile of the threads' copies of the target into the result.
void emit_merge(Sweep *s, Term tile);

// ---- queue.c ----

Carrier *new_queue(const Updater *updater);

// Under STRATEGY_QUEUED, leaves a tile's queue for drain_tile_queue().
void close_tile_queue(Emitter *e, const Carrier *queue);

void drain_tile_queue(const Sweep *s);

// ---- tally.c ----

// The carrier of a PERMUTE whose counting is left to the runtime. It serves all of a worker's tiles.
Carrier *begin_tally(Emitter *e);
void end_tally(Emitter *e, const Carrier *tally);

#endif
