// Stable ascending sorts of the rows of packed arrays. NaNs go last, -0 equals +0, and any nonzero bool is true.
#ifndef PLICA_SORT_SORT_H
#define PLICA_SORT_SORT_H

#include "plica.h"
#include "runtime/memory/pool.h"
#include "runtime/sched/scheduler.h"

typedef struct SortField {
    const void *data;
    plica_type type;
} SortField;

typedef struct Places {
    int64_t first, end;
} Places;

typedef struct Sorting {
    Scheduler *scheduler; // NULL to stay on this thread, as inside a kernel
    Pool *pool;           // for temporaries
    const SortField *fields;
    int field_count;
    int64_t rows, length;
    const struct InstructionSet *instructions; // NULL for the fastest; tests name the others
    const Places *wanted; // at least one, within a row: the rest of each may be left with anything. NULL for all
} Sorting;

// These return false when out of memory. No output overlaps an input.

// Writes the one field's rows in order, each element with its own bits (bools as 0 or 1).
bool sort_values(const Sorting *sorting, void *sorted);

// The same for one row, of which only the first `count` elements are in the field, and the others in `rest`.
bool sort_joined(const Sorting *sorting, int64_t count, const void *rest, void *sorted);

// Writes each row's positions in the order of its tuples, the first field deciding first.
bool sort_positions(const Sorting *sorting, int64_t *positions);

// The keys, or an array that moves with them, with elements of 4 or 8 bytes.
typedef struct SortColumn {
    const void *from;
    void *to;
    int size;
} SortColumn;

// Sorts the one row of the one field, which is also the first column, and moves the other columns' elements alike.
bool sort_columns(const Sorting *sorting, const SortColumn *columns, int count);

#endif
