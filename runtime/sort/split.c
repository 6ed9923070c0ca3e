// The stretch is cut into chunks, and each chunk is split by the top digit within its own part of a temporary. Then
// each bucket is gathered from its piece of every chunk, sorted in one thread's cache, and written out. So scattered
// writes stay in cache, no two threads write near each other, and memory is swept only twice.
//
// Keys that crowd into parts of their range, as floats do, are split by a sample instead of by a digit.
//
// A bucket too large for one thread is written out unsorted, and becomes a stretch of its own.
#include "runtime/sort/split.h"

#include "lib/base/tray.h"
#include "lib/scalar/scalar.h"
#include "runtime/sort/splitters.h"
#include "runtime/sort/workspace.h"

#include <string.h>

enum {
    SAMPLE = 64,           // keys looked at before deciding to look at all
    SHORTEST_CHUNK = 2048, // in words, as are the next two
    GROUP = 2048,          // small buckets are gathered together up to this size
    LARGE_BUCKET = 16384,  // the aim when a second pass is needed anyway
    WORDS_PER_NANOSECOND_SPANNED = 8,
    WORDS_PER_SAMPLE = 128,
    SHORTEST_SAMPLE = 128,
    LONGEST_SAMPLE = 8192,
    SAMPLED_LEVELS = 3, // below these, only digits are used, which no order of the keys can mislead
    CACHE_LINE = 64,
    LOOKAHEAD = 8, // chunks
};

typedef struct Distribution {
    Stretch stretch;
    WordFormat format;
    int64_t count;
    int level; // how many distributions the stretch has been through
    int64_t chunk_length, chunks;
    Digit digit;
    Splitters splitters;  // if there are any, the digit only counts their buckets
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

static int64_t bucket_size(const Distribution *split) {
    int64_t leaf = leaf_size(split->format);
    if (split->count <= leaf * MAX_BUCKETS)
        return leaf;
    int64_t tallied = smaller(divide_up(split->count, MOST_TALLIED_BINS), CACHED_WORDS);
    return smaller(larger(LARGE_BUCKET, tallied), split->count / (8 * (int64_t)split->stretch.sorter->threads));
}

static Sample take_sample(const Distribution *split, int64_t count, Buffers buffers) {
    stretch_sample(&split->stretch, count, buffers.words);
    sort_words(split->format, buffers, count);
    return (Sample){buffers.sorted, count};
}

// A sample's buckets vary more in size, so they aim lower.
static void follow_sample(Distribution *split, Buffers buffers) {
    int64_t samples = smaller(larger(split->count / WORDS_PER_SAMPLE, SHORTEST_SAMPLE), LONGEST_SAMPLE);
    int64_t wanted = smaller(divide_up(split->count, leaf_size(split->format) * 3 / 4), MAX_BUCKETS);
    Sample sample = take_sample(split, samples, buffers);
    split->digit = (Digit){.buckets = choose_splitters(split->format, sample, (int)wanted, &split->splitters)};
}

// Floats crowd into a few exponents, so their span is worth a sweep only if they must be packed.
static void choose_buckets(Distribution *split, Buffers buffers) {
    bool may_sample = split->level < SAMPLED_LEVELS, has_floats = type_in(split->stretch.keys.type, FLOATS);
    if (may_sample && has_floats && !split->stretch.sorter->wants_positions) {
        follow_sample(split, buffers);
        return;
    }
    KeySpan span = stretch_plan(&split->stretch, find_span(split));
    split->digit = choose_digit(split->format, span, split->count, bucket_size(split));
    if (!may_sample || is_last_digit(split->format, split->digit))
        return;
    if (has_floats || is_crowded(split->format, split->digit, take_sample(split, SHORTEST_SAMPLE, buffers)))
        follow_sample(split, buffers);
}

// Returns false when out of memory.
static bool plan(Distribution *split) {
    const Sorter *sorter = split->stretch.sorter;
    int64_t count = split->count, threads = sorter->threads;
    int64_t chunks = round_up(divide_up(count, CACHED_WORDS), threads);
    split->chunk_length = larger(round_up(divide_up(count, chunks), CACHE_LINE), SHORTEST_CHUNK);
    split->chunks = divide_up(count, split->chunk_length);
    split->tile_length = larger(GROUP, count / MAX_BUCKETS);
    split->bucket_limit = larger(4 * split->tile_length, smaller(2 * CACHED_WORDS, count / (2 * threads)));
    split->workspace = workspace_create(sorter, sorter->threads, larger(split->chunk_length, split->bucket_limit));
    if (split->workspace.memory)
        choose_buckets(split, workspace_buffers(split->workspace, 0));
    return split->workspace.memory != NULL;
}

// Whether the words in that bucket all tie.
static bool is_tied(const Distribution *split, int bucket) {
    return split->splitters.count ? has_one_key(split->format, &split->splitters, bucket)
                                  : is_last_digit(split->format, split->digit);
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
    bool has_memory = split->temporary && split->pieces;
    if (has_memory) {
        run(split, split_chunks, split->chunks, split->chunk_length);
        find_starts(split);
        run(split, only_counts(split) ? fill_tiles : gather_tiles, divide_up(split->count, split->tile_length),
            split->tile_length);
    }
    pool_free(split->pieces);
    pool_free(split->temporary);
    return has_memory;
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
    if (!plan(&split))
        return false;
    split.starts = pool_allocate(stretch.sorter->sorting->pool, (split.digit.buckets + 1) * sizeof *split.starts);
    bool sorted = split.starts && split_and_gather(&split);
    pool_free(split.workspace.memory);
    sorted = sorted && sort_oversized(&split, lost_bits);
    *lost_bits |= atomic_load_explicit(&split.lost_bits, memory_order_relaxed);
    pool_free(split.starts);
    return sorted;
}

bool sort_by_splitting(Stretch stretch, bool *lost_bits) {
    return sort_at_level(stretch, 0, lost_bits);
}
