// One update of a PERMUTE: target[index] = combine(target[index], value).
#ifndef PLICA_SKELETON_UPDATE_H
#define PLICA_SKELETON_UPDATE_H

#include "jit/emit/body.h"

typedef struct Update {
    const Node *permute;
    int width;
    Address *targets; // by field
    Term *values;     // by field
} Update;

// The update that the current terms of the permute's operands describe.
Update find_update(Emitter *e, const Node *permute);

// Updates in any lanes. No other lane or thread may have the same place.
void update_plainly(Emitter *e, Update update);

// Updates one field in one lane, by a read-modify-write instruction or else by compare-and-swap.
void update_atomically(Emitter *e, Update update);

// Which of LOCK_COUNT locks guards the place.
Term lock_number(Emitter *e, Address target);

#endif
