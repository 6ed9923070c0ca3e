#include "bindings/mpi/row_set.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 4096, GROWTH = 8 };

// The entry with `key`, which is taken if there is none; or NULL if the table would then be over half full.
static inline Chunk *find_chunk(RowSet *set, int64_t key) {
    for (uint64_t at = mix(0, (uint64_t)key);; at++) {
        Chunk *chunk = &set->table[at & (uint64_t)(set->capacity - 1)];
        int64_t found = atomic_load_explicit(&chunk->key, memory_order_relaxed);
        if (found == key)
            return chunk;
        if (found)
            continue;
        if (atomic_load_explicit(&set->is_full, memory_order_relaxed))
            return NULL;
        if (2 * atomic_fetch_add_explicit(&set->used, 1, memory_order_relaxed) >= set->capacity) {
            atomic_store_explicit(&set->is_full, true, memory_order_relaxed);
            return NULL;
        }
        if (atomic_compare_exchange_strong(&chunk->key, &found, key) || found == key)
            return chunk;
    }
}

int64_t want_row(int64_t set, int64_t row) {
    Chunk *chunk = find_chunk((RowSet *)(intptr_t)set, (int64_t)((uint64_t)row / CHUNK_ROWS) + 1);
    uint64_t bit = UINT64_C(1) << (uint64_t)row % CHUNK_ROWS;
    if (chunk && chunk->held & bit)
        return chunk->place + __builtin_popcountll(chunk->held & (bit - 1));
    if (chunk && !(atomic_load_explicit(&chunk->wanted, memory_order_relaxed) & bit))
        atomic_fetch_or_explicit(&chunk->wanted, bit, memory_order_relaxed);
    return -1;
}

void row_set_free(RowSet *set) {
    free(set->table);
    free((void *)set->order);
}

static bool grow(RowSet *set, int64_t capacity) {
    RowSet grown = {calloc((size_t)capacity, sizeof(Chunk)), capacity};
    grown.order = (Chunk **)malloc((size_t)capacity / 2 * sizeof(Chunk *));
    if (!grown.table || !grown.order) {
        row_set_free(&grown);
        return false;
    }
    for (const Chunk *chunk = set->table; chunk && chunk < set->table + set->capacity; chunk++)
        if (chunk->key)
            memcpy(find_chunk(&grown, chunk->key), chunk, sizeof *chunk);
    row_set_free(set);
    memcpy(set, &grown, sizeof grown);
    return true;
}

bool row_set_clear(RowSet *set) {
    set->used = set->chunks = set->rows = 0;
    set->is_full = false;
    if (set->table)
        memset(set->table, 0, (size_t)set->capacity * sizeof(Chunk));
    return set->table || grow(set, FIRST_CAPACITY);
}

static int compare_keys(const void *one, const void *other) {
    int64_t x = (*(Chunk *const *)one)->key, y = (*(Chunk *const *)other)->key;
    return (x > y) - (x < y);
}

bool row_set_settle(RowSet *set) {
    if (set->is_full && !grow(set, GROWTH * set->capacity))
        return false;
    set->chunks = set->rows = 0;
    for (Chunk *chunk = set->table; chunk < set->table + set->capacity; chunk++)
        if (chunk->key)
            set->order[set->chunks++] = chunk;
    qsort((void *)set->order, (size_t)set->chunks, sizeof(Chunk *), compare_keys);
    for (int64_t at = 0; at < set->chunks; at++) {
        Chunk *chunk = set->order[at];
        chunk->held = chunk->wanted;
        chunk->place = set->rows;
        set->rows += __builtin_popcountll(chunk->held);
    }
    return true;
}
