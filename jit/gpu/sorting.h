// What the GPU's sorts share.
#ifndef PLICA_GPU_SORTING_H
#define PLICA_GPU_SORTING_H

#include "jit/gpu/traversal.h"

#define PASS_INTEGER(e, member) load_integer(e, (e)->frame, offsetof(SortPass, member))
#define PASS_ROW(e, member, type) row_at(e, type, load_pointer(e, (e)->frame, offsetof(SortPass, member)))

// ---- network.c ----

// An unsigned integer that sorts as `value` should.
Term sort_key(Emitter *e, Term value);

// One row that a team orders, of fewer than 2^31 elements.
typedef struct Network {
    Emitter *e;
    Team team;
    const View *entries; // room for a u64 for each element
    Term length;
    int field_count;
    Term (*field_at)(const void *state, int field, Term place);
    const void *state;
} Network;

void order_row(const Network *n);

// After order_row(), the place of the element that belongs at `rank`.
Term place_of_rank(const Network *n, Term rank);

// A SORT or ARGSORT inside a lambda.
void sort_locally(Emitter *e, const Node *sort);

// ---- short_sort.c, radix.c: the phases of a routine ----

void sort_short_rows(Emitter *e, Routine routine);
void count_digits(Emitter *e, Routine routine);
void sum_counts(Emitter *e);
void move_keys(Emitter *e, Routine routine);

#endif
