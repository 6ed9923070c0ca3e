// A long stretch is cut into chunks, and each chunk is split by the top digit within its own part of a temporary. Then
// each bucket is gathered from its piece of every chunk, sorted in one thread's cache, and written out. So scattered
// writes stay in cache, no two threads write near each other, and memory is swept only twice.
//
// Keys that crowd into parts of their range, as floats do, are split by a sample instead of by a digit.
//
// Here are the plan and the places of the pieces. split.c moves words by them, and carry.c whole columns.
#ifndef PLICA_SORT_DISTRIBUTION_H
#define PLICA_SORT_DISTRIBUTION_H

#include "runtime/sort/splitters.h"
#include "runtime/sort/workspace.h"

enum { CACHE_LINE = 64 };

typedef struct Distribution {
    Stretch stretch;
    WordFormat format;
    int64_t count;
    int level;   // how many distributions the stretch has been through
    int64_t aim; // if this is not 0, the size that buckets should have
    int64_t chunk_length, chunks;
    Digit digit;
    Splitters splitters;  // if there are any, the digit only counts their buckets
    int64_t bucket_limit; // the most words that one thread sorts
    int64_t tile_length;  // of the output, in the gathering job
    int64_t *starts;      // of each bucket in the output, and then `count`
    uint32_t *pieces;     // for each chunk, the starts of its buckets; written by the thread that splits it
    char *temporary;      // likewise, its words, if they are what moves
    Workspace workspace;
    atomic_bool lost_bits; // set by any thread, and read when the job has ended
    // Widened by any thread, and read when the job has ended.
    _Atomic uint64_t least, most;
} Distribution;

static inline void run_distribution(Distribution *split, TileWork *work, int64_t tiles, int64_t tile_cost) {
    run_on_threads(split->stretch.sorter, split->stretch.sorter->threads, &(Job){work, split, tiles, tile_cost});
}

static inline int64_t chunk_start(const Distribution *split, int64_t chunk) {
    return smaller(chunk * split->chunk_length, split->count);
}

// Rows of the table are whole cache lines, since each is counted into by its own thread.
static inline int64_t pieces_stride(const Distribution *split) {
    return round_up(split->digit.buckets + 1, 2 * CACHE_LINE / sizeof(uint32_t));
}

static inline uint32_t *pieces_of(const Distribution *split, int64_t chunk) {
    return split->pieces + chunk * pieces_stride(split);
}

static inline int64_t size_of_buckets(const Distribution *split, int first, int end) {
    return split->starts[end] - split->starts[first];
}

static inline bool is_oversized(const Distribution *split, int bucket) {
    return size_of_buckets(split, bucket, bucket + 1) > split->bucket_limit;
}

// Pieces are too short for the processor to see them coming. This fetches those of the buckets [first, end) in
// `elements` that are due when `chunk` is read. (GCC drops calls to a function that only prefetches.)
static inline __attribute__((always_inline)) void fetch_pieces(const Distribution *split, const char *elements,
                                                               int64_t size, int64_t chunk, int first, int end) {
    enum { LOOKAHEAD = 8 }; // chunks
    for (int64_t due = chunk ? chunk + LOOKAHEAD - 1 : 0; due < smaller(chunk + LOOKAHEAD, split->chunks); due++) {
        const uint32_t *pieces = pieces_of(split, due);
        const char *start = elements + chunk_start(split, due) * size;
        for (const char *line = start + pieces[first] * size; line < start + pieces[end] * size; line += CACHE_LINE)
            __builtin_prefetch(line);
    }
}

// Chooses the chunks and the buckets, and allocates `workspace`, `starts` and `pieces`, which the caller frees in any
// case. Returns false when out of memory.
bool plan_distribution(Distribution *split);

// Whether the words in that bucket all tie.
bool is_tied(const Distribution *split, int bucket);

// Once every chunk has been split.
void find_starts(Distribution *split);

// The first bucket that starts at or after `index`.
int bucket_from(const Distribution *split, int64_t index);

typedef struct Gatherer {
    // Sorts the buckets [first, end) into the output.
    void (*sort_group)(const Distribution *split, int first, int end, int worker);
    // Writes `count` elements of an oversized bucket, from that index of the temporary, to the output as they are.
    void (*write_piece)(const Distribution *split, int64_t from, int64_t count, int64_t to);
} Gatherer;

void gather_buckets(const Distribution *split, Gatherer gatherer);

#endif
