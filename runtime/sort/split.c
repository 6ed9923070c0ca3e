// The stretch is cut into chunks, and each chunk is split by the top digit within its own part of a temporary. Then
// each bucket is gathered from its piece of every chunk, sorted in one thread's cache, and written out. So scattered
// writes stay in cache, no two threads write near each other, and memory is swept only twice.
//
// A bucket too large for one thread is written out unsorted, and becomes a stretch of its own.
#include "runtime/sort/split.h"

#include "lib/base/tray.h"
#include "lib/scalar/scalar.h"
#include "runtime/sort/workspace.h"

#include <string.h>

enum {
    SAMPLE = 64,           // keys looked at before deciding to look at all
    SHORTEST_CHUNK = 2048, // in words, as are the next two
    GROUP = 2048,          // small buckets are gathered together up to this size
    LARGE_BUCKET = 16384,  // the aim when a second pass is needed anyway
    WORDS_PER_NANOSECOND_SPANNED = 8,
    CACHE_LINE = 64,
    LOOKAHEAD = 8, // chunks
};

typedef struct Distribution {
    Stretch stretch;
    WordFormat format;
    int64_t count, chunk_length, chunks;
    Digit digit;
    int64_t bucket_limit; // the most words that one thread sorts
    int64_t tile_length;  // of the output, in the gathering job
    int64_t *starts;      // of each bucket in the output, and then `count`
    uint32_t *pieces;     // for each chunk, the starts of its buckets; written by the thread that splits it
    char *temporary;      // likewise, its words
    Workspace workspace;
    atomic_bool lost_bits; // set by any thread, and read when the job has ended
    // Widened by any thread, and read when the job has ended.
    _Atomic uint64_t least, most;
} Distribution;

static void run(Distribution *split, TileWork *work, int64_t tiles, int64_t tile_cost) {
    run_on_threads(split->stretch.sorter, split->stretch.sorter->threads, &(Job){work, split, tiles, tile_cost});
}

static int64_t chunk_start(const Distribution *split, int64_t chunk) {
    return smaller(chunk * split->chunk_length, split->count);
}

static int64_t bytes_of(const Distribution *split, int64_t words) {
    return words * split->format.routines->word_size;
}

// Rows of the table are whole cache lines, since each is counted into by its own thread.
static int64_t pieces_stride(const Distribution *split) {
    return round_up(split->digit.buckets + 1, 2 * CACHE_LINE / sizeof(uint32_t));
}

static uint32_t *pieces_of(const Distribution *split, int64_t chunk) {
    return split->pieces + chunk * pieces_stride(split);
}

static char *chunk_words(const Distribution *split, int64_t chunk, int64_t first) {
    return split->temporary + bytes_of(split, chunk * split->chunk_length + first);
}

// Choosing the digit

static void widen(_Atomic uint64_t *bound, uint64_t key, bool upwards) {
    uint64_t old = atomic_load_explicit(bound, memory_order_relaxed);
    while (upwards ? key > old : key < old)
        if (atomic_compare_exchange_weak_explicit(bound, &old, key, memory_order_relaxed, memory_order_relaxed))
            return;
}

static void span_chunks(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    Distribution *split = state;
    int64_t start = chunk_start(split, first);
    KeySpan span = stretch_span(&split->stretch, start, chunk_start(split, end) - start);
    widen(&split->least, span.least, false);
    widen(&split->most, span.most, true);
}

// If a few keys already cover most of their type, the exact span is not worth a sweep.
static KeySpan find_span(Distribution *split) {
    KeySpan any_key = stretch_type_span(&split->stretch);
    KeySpan sample = stretch_span(&split->stretch, 0, smaller(SAMPLE, split->count));
    if (sample.most - sample.least > any_key.most / 2)
        return any_key;
    atomic_init(&split->least, sample.least);
    atomic_init(&split->most, sample.most);
    run(split, span_chunks, split->chunks, split->chunk_length / WORDS_PER_NANOSECOND_SPANNED);
    return (KeySpan){atomic_load(&split->least), atomic_load(&split->most)};
}

// Floats crowd into a few exponents, so most of their buckets stay empty and they need as many as can be had.
static int64_t bucket_size(const Distribution *split) {
    int64_t leaf = leaf_size(split->format);
    if (split->count <= leaf * MAX_BUCKETS || type_in(split->stretch.keys.type, FLOATS))
        return leaf;
    int64_t tallied = smaller(divide_up(split->count, MOST_TALLIED_BINS), CACHED_WORDS);
    return smaller(larger(LARGE_BUCKET, tallied), split->count / (8 * (int64_t)split->stretch.sorter->threads));
}

static void plan(Distribution *split) {
    int64_t count = split->count, threads = split->stretch.sorter->threads;
    int64_t chunks = round_up(divide_up(count, CACHED_WORDS), threads);
    split->chunk_length = larger(round_up(divide_up(count, chunks), CACHE_LINE), SHORTEST_CHUNK);
    split->chunks = divide_up(count, split->chunk_length);
    KeySpan span = stretch_plan(&split->stretch, find_span(split));
    split->digit = choose_digit(split->format, span, count, bucket_size(split));
    split->tile_length = larger(GROUP, count / MAX_BUCKETS);
    split->bucket_limit = larger(4 * split->tile_length, smaller(2 * CACHED_WORDS, count / (2 * threads)));
}

// Values that the digit tells all about need not be moved: counting them is enough.
static bool only_counts(const Distribution *split) {
    return !split->stretch.sorter->wants_positions && is_last_digit(split->format, split->digit);
}

// Splitting the chunks

static void split_chunks(void *state, int worker, int64_t first, int64_t end) {
    Distribution *split = state;
    char *room = workspace_buffers(split->workspace, worker).words;
    for (int64_t chunk = first; chunk < end; chunk++) {
        int64_t start = chunk_start(split, chunk), count = chunk_start(split, chunk + 1) - start;
        bool lost_bits = false;
        const char *words = stretch_words(&split->stretch, start, count, room, &lost_bits);
        if (lost_bits)
            atomic_store_explicit(&split->lost_bits, true, memory_order_relaxed);
        char *to = only_counts(split) ? NULL : chunk_words(split, chunk, 0);
        split->format.routines->distribute(split->digit, words, count, to, pieces_of(split, chunk),
                                           stretch_input_at(&split->stretch, start + count));
    }
}

// What comes before a bucket in the output is what comes before it in each chunk.
static void find_starts(Distribution *split) {
    memset(split->starts, 0, (split->digit.buckets + 1) * sizeof *split->starts);
    for (int64_t chunk = 0; chunk < split->chunks; chunk++) {
        const uint32_t *pieces = pieces_of(split, chunk);
        for (int bucket = 0; bucket <= split->digit.buckets; bucket++)
            split->starts[bucket] += pieces[bucket];
    }
}

// Gathering the buckets

static int64_t size_of_buckets(const Distribution *split, int first, int end) {
    return split->starts[end] - split->starts[first];
}

static bool is_oversized(const Distribution *split, int bucket) {
    return size_of_buckets(split, bucket, bucket + 1) > split->bucket_limit;
}

// Pieces are too short for the processor to see them coming. (GCC drops calls to a function that only prefetches.)
static inline __attribute__((always_inline)) void fetch_pieces(const Distribution *split, int64_t chunk, int first,
                                                               int end) {
    const uint32_t *pieces = pieces_of(split, chunk);
    const char *stop = chunk_words(split, chunk, pieces[end]);
    for (const char *line = chunk_words(split, chunk, pieces[first]); line < stop; line += CACHE_LINE)
        __builtin_prefetch(line);
}

// Copies the buckets [first, end) to `words`, and writes where each starts there.
static void gather(const Distribution *split, int first, int end, char *words, uint32_t *starts) {
    uint32_t *cursors = starts + 1; // each stops where the next bucket starts
    starts[0] = 0;
    for (int bucket = first; bucket < end; bucket++)
        cursors[bucket - first] = (uint32_t)size_of_buckets(split, first, bucket);
    for (int64_t chunk = 0, fetched = 0; chunk < split->chunks; chunk++) {
        const uint32_t *pieces = pieces_of(split, chunk);
        for (; fetched < smaller(chunk + LOOKAHEAD, split->chunks); fetched++)
            fetch_pieces(split, fetched, first, end);
        for (int bucket = first; bucket < end; bucket++) {
            uint32_t count = pieces[bucket + 1] - pieces[bucket];
            memcpy(words + bytes_of(split, cursors[bucket - first]), chunk_words(split, chunk, pieces[bucket]),
                   bytes_of(split, count));
            cursors[bucket - first] += count;
        }
    }
}

static void sort_group(const Distribution *split, int first, int end, Buffers buffers) {
    uint32_t starts[MAX_BUCKETS + 1];
    gather(split, first, end, buffers.words, starts);
    buffers = stretch_aim(&split->stretch, split->starts[first], buffers);
    if (!is_last_digit(split->format, split->digit))
        sort_buckets(split->format, buffers, starts, end - first);
    stretch_finish(&split->stretch, split->starts[first], size_of_buckets(split, first, end), buffers);
}

// Writes the part of a bucket that belongs in the output's [from, to).
static void write_unsorted(const Distribution *split, int bucket, int64_t from, int64_t to) {
    for (int64_t chunk = 0, start = split->starts[bucket]; chunk < split->chunks && start < to; chunk++) {
        const uint32_t *piece = pieces_of(split, chunk) + bucket;
        int64_t first = larger(start, from), end = smaller(start + piece[1] - piece[0], to);
        if (first < end)
            stretch_write(&split->stretch, first, end - first, chunk_words(split, chunk, piece[0] + first - start));
        start += piece[1] - piece[0];
    }
}

// The first bucket that starts at or after `index`.
static int bucket_from(const Distribution *split, int64_t index) {
    int low = 0;
    for (int high = split->digit.buckets; low < high;) {
        int middle = (low + high) / 2;
        if (split->starts[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int group_end(const Distribution *split, int first, int last_end) {
    int end = first + 1;
    while (end < last_end && size_of_buckets(split, first, end + 1) <= GROUP)
        end++;
    return end;
}

// Tiles divide the output evenly, however uneven the buckets. Each sorts the buckets that start in it, and writes its
// own part of the oversized ones.
static void gather_tiles(void *state, int worker, int64_t first_tile, int64_t end_tile) {
    const Distribution *split = state;
    int64_t from = first_tile * split->tile_length, to = end_tile * split->tile_length;
    int first = bucket_from(split, from), last_end = bucket_from(split, to);
    if (first > 0 && is_oversized(split, first - 1))
        write_unsorted(split, first - 1, from, to);
    for (int end; first < last_end; first = end) {
        end = group_end(split, first, last_end);
        if (is_oversized(split, first))
            write_unsorted(split, first, from, to);
        else
            sort_group(split, first, end, workspace_buffers(split->workspace, worker));
    }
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
    split->pieces = pool_allocate(sorter->sorting->pool, split->chunks * pieces_stride(split) * sizeof(uint32_t));
    split->workspace = workspace_create(sorter, sorter->threads, larger(split->chunk_length, split->bucket_limit));
    bool has_memory = split->temporary && split->pieces && split->workspace.memory;
    if (has_memory) {
        run(split, split_chunks, split->chunks, split->chunk_length);
        find_starts(split);
        run(split, only_counts(split) ? fill_tiles : gather_tiles, divide_up(split->count, split->tile_length),
            split->tile_length);
    }
    pool_free(split->workspace.memory);
    pool_free(split->pieces);
    pool_free(split->temporary);
    return has_memory;
}

static bool sort_oversized(const Distribution *split, bool *lost_bits) {
    bool tie = is_last_digit(split->format, split->digit);
    if (tie && !stretch_has_more_key(&split->stretch))
        return true;
    for (int bucket = 0; bucket < split->digit.buckets; bucket++) {
        int64_t first = split->starts[bucket], count = size_of_buckets(split, bucket, bucket + 1);
        if (is_oversized(split, bucket) &&
            !sort_by_splitting(stretch_within(&split->stretch, first, count, tie), lost_bits))
            return false;
    }
    return true;
}

bool sort_by_splitting(Stretch stretch, bool *lost_bits) {
    Distribution split = {stretch, stretch.sorter->format, stretch.keys.count};
    plan(&split);
    split.starts = pool_allocate(stretch.sorter->sorting->pool, (split.digit.buckets + 1) * sizeof *split.starts);
    bool sorted = split.starts && split_and_gather(&split) && sort_oversized(&split, lost_bits);
    *lost_bits |= atomic_load_explicit(&split.lost_bits, memory_order_relaxed);
    pool_free(split.starts);
    return sorted;
}
