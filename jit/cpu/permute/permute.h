// What a permute's updates and its queue share.
#ifndef PLICA_CPU_PERMUTE_PERMUTE_H
#define PLICA_CPU_PERMUTE_PERMUTE_H

#include "jit/cpu/sweep.h"

enum { UNROLLED_UPDATES = 8 };

typedef struct Update {
    const Node *permute;
    int width;
    Address *targets;
    Term *values;
} Update;

Strategy strategy_of(const Sweep *s);

// The lanes that are kept, and whose places are this thread's to update.
Term kept_lanes(const Sweep *s, const Node *permute);

// From the current terms of its operands.
Update find_update(Emitter *e, const Node *permute);
void update_one(Emitter *e, Update update, Strategy strategy);

// The `count` lanes from `first`, as scalars.
Term *take_apart(Emitter *e, Spilled spilled, Term first, int count);

void enqueue(Sweep *s, const Node *permute);

#endif
