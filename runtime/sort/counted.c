// Keys become bytes, a tray at a time. Each chunk tallies its own, and then writes its positions straight to the
// output.
#include "runtime/sort/counted.h"

#include "lib/scalar/scalar.h"
#include "runtime/sort/workspace.h"
#include "runtime/tally/tally.h"

#include <string.h>

enum {
    SAMPLE = 64,
    SHORTEST_CHUNK = 16384, // shorter ones would share too many of the output's cache lines
    KEYS_PER_NANOSECOND = 4,
};

// Written by the thread that takes it.
typedef struct CountedChunk {
    alignas(MEMORY_ALIGNMENT) KeySpan span;
    int64_t next[MOST_TALLIED_BINS]; // how many it has of each key, and then where the next of them goes
} CountedChunk;

typedef struct CountingSort {
    const Stretch *row;
    KeySpan span;
    int64_t count, length; // of the chunks
    CountedChunk *chunks;
} CountingSort;

static bool is_narrow(KeySpan span) {
    return span.most - span.least < MOST_TALLIED_BINS;
}

static int64_t chunk_start(const CountingSort *counting, int64_t chunk) {
    return smaller(chunk * counting->length, counting->row->keys.count);
}

static void run(CountingSort *counting, TileWork *work) {
    run_on_threads(counting->row->sorter, (int)counting->count,
                   &(Job){work, counting, counting->count, counting->length / KEYS_PER_NANOSECOND});
}

static void span_chunks(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    const CountingSort *counting = state;
    for (int64_t chunk = first; chunk < end; chunk++) {
        int64_t start = chunk_start(counting, chunk);
        counting->chunks[chunk].span = stretch_span(counting->row, start, chunk_start(counting, chunk + 1) - start);
    }
}

static bool find_narrow_span(CountingSort *counting) {
    run(counting, span_chunks);
    KeySpan *all = &counting->span;
    for (const CountedChunk *chunk = counting->chunks; chunk < counting->chunks + counting->count; chunk++) {
        all->least = chunk->span.least < all->least ? chunk->span.least : all->least;
        all->most = chunk->span.most > all->most ? chunk->span.most : all->most;
    }
    return is_narrow(*all);
}

static int64_t bins_of(const CountingSort *counting) {
    return (int64_t)(counting->span.most - counting->span.least) + 1;
}

static void place_tray(const uint8_t *tray, int64_t first, int64_t length, int64_t *restrict next,
                       int64_t *restrict positions) {
#pragma GCC unroll 8
    for (int64_t at = 0; at < length; at++)
        positions[next[tray[at]]++] = first + at;
}

static void sweep_chunk(const CountingSort *counting, int64_t chunk, bool places) {
    alignas(MEMORY_ALIGNMENT) uint8_t tray[TALLY_ROOM];
    const Stretch *row = counting->row;
    int64_t *next = counting->chunks[chunk].next, end = chunk_start(counting, chunk + 1);
    for (int64_t first = chunk_start(counting, chunk); first < end; first += TALLY_LENGTH) {
        int64_t length = smaller(end - first, TALLY_LENGTH);
        stretch_narrow(row, first, length, counting->span.least, tray);
        if (places)
            place_tray(tray, first, length, next, (int64_t *)row->output);
        else
            tally_tray(tray, length, next, bins_of(counting), PLICA_I64, 1, stretch_input_at(row, first + length),
                       type_size(row->keys.type));
    }
}

static void count_chunks(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    const CountingSort *counting = state;
    for (int64_t chunk = first; chunk < end; chunk++) {
        memset(counting->chunks[chunk].next, 0, sizeof counting->chunks->next);
        sweep_chunk(counting, chunk, false);
    }
}

static void place_chunks(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    for (int64_t chunk = first; chunk < end; chunk++)
        sweep_chunk(state, chunk, true);
}

static void count_and_place(CountingSort *counting) {
    run(counting, count_chunks);
    for (int64_t bin = 0, start = 0; bin < bins_of(counting); bin++)
        for (CountedChunk *chunk = counting->chunks; chunk < counting->chunks + counting->count; chunk++) {
            start += chunk->next[bin];
            chunk->next[bin] = start - chunk->next[bin];
        }
    run(counting, place_chunks);
}

bool counted_sort(const Stretch *row) {
    const Sorter *sorter = row->sorter;
    if (!sorter->wants_positions || sorter->sorting->field_count > 1)
        return false;
    CountingSort counting = {row, stretch_span(row, 0, smaller(SAMPLE, row->keys.count))};
    if (!is_narrow(counting.span))
        return false;
    counting.count = larger(1, smaller(sorter->threads, row->keys.count / SHORTEST_CHUNK));
    counting.length = divide_up(row->keys.count, counting.count);
    counting.chunks = pool_allocate(sorter->sorting->pool, (size_t)counting.count * sizeof(CountedChunk));
    bool suits = counting.chunks && find_narrow_span(&counting);
    if (suits)
        count_and_place(&counting);
    pool_free(counting.chunks);
    return suits;
}
