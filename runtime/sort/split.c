// A distribution of words. A bucket too large for one thread is written out unsorted, and becomes a stretch of its own.
#include "runtime/sort/split.h"

#include "runtime/sort/distribution.h"

#include <string.h>

static int64_t bytes_of(const Distribution *split, int64_t words) {
    return words * split->format.routines->word_size;
}

static char *chunk_words(const Distribution *split, int64_t chunk, int64_t first) {
    return split->temporary + bytes_of(split, chunk * split->chunk_length + first);
}

// Values that the digit tells all about need not be moved: counting them is enough.
static bool only_counts(const Distribution *split) {
    return !split->stretch.sorter->wants_positions && is_last_digit(split->format, split->digit);
}

// Splitting the chunks

static void split_chunks(void *state, int worker, int64_t first, int64_t end) {
    Distribution *split = state;
    Buffers buffers = workspace_buffers(split->workspace, worker);
    Digit digit = split->digit;
    digit.listed = split->splitters.count ? (uint16_t *)buffers.spare : NULL;
    for (int64_t chunk = first; chunk < end; chunk++) {
        int64_t start = chunk_start(split, chunk), count = chunk_start(split, chunk + 1) - start;
        bool lost_bits = false;
        const char *words = stretch_words(&split->stretch, start, count, buffers.words, &lost_bits);
        if (lost_bits)
            atomic_store_explicit(&split->lost_bits, true, memory_order_relaxed);
        char *to = only_counts(split) ? NULL : chunk_words(split, chunk, 0);
        if (digit.listed)
            split->format.routines->classify(&split->splitters, words, count, (uint16_t *)buffers.spare);
        split->format.routines->distribute(digit, words, count, to, pieces_of(split, chunk),
                                           stretch_input_at(&split->stretch, start + count));
    }
}

// Gathering the buckets

// Copies the buckets [first, end) to `words`, and writes where each starts there.
static void gather(const Distribution *split, int first, int end, char *words, uint32_t *starts) {
    uint32_t *cursors = starts + 1; // each stops where the next bucket starts
    starts[0] = 0;
    for (int bucket = first; bucket < end; bucket++)
        cursors[bucket - first] = (uint32_t)size_of_buckets(split, first, bucket);
    for (int64_t chunk = 0; chunk < split->chunks; chunk++) {
        const uint32_t *pieces = pieces_of(split, chunk);
        fetch_pieces(split, split->temporary, bytes_of(split, 1), chunk, first, end);
        for (int bucket = first; bucket < end; bucket++) {
            uint32_t count = pieces[bucket + 1] - pieces[bucket];
            memcpy(words + bytes_of(split, cursors[bucket - first]), chunk_words(split, chunk, pieces[bucket]),
                   bytes_of(split, count));
            cursors[bucket - first] += count;
        }
    }
}

static void sort_group(const Distribution *split, int first, int end, int worker) {
    Buffers buffers = workspace_buffers(split->workspace, worker);
    uint32_t starts[MAX_BUCKETS + 1];
    gather(split, first, end, buffers.words, starts);
    buffers = stretch_aim(&split->stretch, split->starts[first], buffers);
    if (!is_last_digit(split->format, split->digit))
        sort_buckets(split->format, buffers, starts, end - first);
    stretch_finish(&split->stretch, split->starts[first], size_of_buckets(split, first, end), buffers);
}

static void write_piece(const Distribution *split, int64_t from, int64_t count, int64_t to) {
    stretch_write(&split->stretch, to, count, split->temporary + bytes_of(split, from));
}

static void fill_tiles(void *state, int worker, int64_t first_tile, int64_t end_tile) {
    (void)worker;
    const Distribution *split = state;
    int64_t from = first_tile * split->tile_length, to = smaller(end_tile * split->tile_length, split->count);
    for (int bucket = bucket_from(split, from + 1) - 1; from < to; bucket++) {
        int64_t end = smaller(split->starts[bucket + 1], to);
        stretch_fill(&split->stretch, from, end - from, split->digit.base + bucket);
        from = end;
    }
}

// The whole

// Both jobs take about a nanosecond for each word.
static bool split_and_gather(Distribution *split) {
    const Sorter *sorter = split->stretch.sorter;
    split->temporary = pool_allocate(sorter->sorting->pool, only_counts(split) ? 0 : bytes_of(split, split->count));
    if (!split->temporary)
        return false;
    run_distribution(split, split_chunks, split->chunks, split->chunk_length);
    find_starts(split);
    if (only_counts(split))
        run_distribution(split, fill_tiles, divide_up(split->count, split->tile_length), split->tile_length);
    else
        gather_buckets(split, (Gatherer){sort_group, write_piece});
    pool_free(split->temporary);
    return true;
}

static bool sort_at_level(Stretch stretch, int level, bool *lost_bits);

static bool sort_oversized(const Distribution *split, bool *lost_bits) {
    for (int bucket = 0; bucket < split->digit.buckets; bucket++) {
        if (!is_oversized(split, bucket))
            continue;
        bool tie = is_tied(split, bucket);
        if (tie && !stretch_has_more_key(&split->stretch))
            continue;
        int64_t first = split->starts[bucket], count = size_of_buckets(split, bucket, bucket + 1);
        if (!sort_at_level(stretch_within(&split->stretch, first, count, tie), split->level + 1, lost_bits))
            return false;
    }
    return true;
}

static bool sort_at_level(Stretch stretch, int level, bool *lost_bits) {
    Distribution split = {stretch, stretch.sorter->format, stretch.keys.count, level};
    bool sorted = plan_distribution(&split) && split_and_gather(&split);
    pool_free(split.pieces);
    pool_free(split.workspace.memory);
    sorted = sorted && sort_oversized(&split, lost_bits);
    *lost_bits |= atomic_load_explicit(&split.lost_bits, memory_order_relaxed);
    pool_free(split.starts);
    return sorted;
}

bool sort_by_splitting(Stretch stretch, bool *lost_bits) {
    return sort_at_level(stretch, 0, lost_bits);
}
