// A set of row numbers that many threads can add to at once, in memory that follows its size and not the array's.
#ifndef PLICA_MPI_ROW_SET_H
#define PLICA_MPI_ROW_SET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { CHUNK_ROWS = 64 };

// An entry of an open hash table, with a bit for each of some neighbouring rows. The atomics are all relaxed: only the
// end of the kernel that writes them orders them before the steps that read them.
typedef struct Chunk {
    _Atomic int64_t key;     // one more than its number, or 0 for a free entry
    _Atomic uint64_t wanted; // by any thread
    uint64_t held;           // what was wanted at the latest row_set_settle()
    int64_t place;           // how many rows are held in earlier chunks
} Chunk;

typedef struct RowSet {
    Chunk *table;
    int64_t capacity;     // a power of two
    _Atomic int64_t used; // entries, at most
    atomic_bool is_full;  // a row has been turned away

    Chunk **order; // of the entries, as of the latest row_set_settle()
    int64_t chunks, rows;
} RowSet;

// These two return false if memory is short.
bool row_set_clear(RowSet *set);

// Holds all that is wanted, and makes room for more if it is full.
bool row_set_settle(RowSet *set);
void row_set_free(RowSet *set);

// The exchange's `want`, for a `set` that is the address of a RowSet.
int64_t want_row(int64_t set, int64_t row);

static inline int64_t first_row_of(const Chunk *chunk) {
    return (chunk->key - 1) * CHUNK_ROWS;
}

#endif
