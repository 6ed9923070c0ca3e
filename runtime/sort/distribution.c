#include "runtime/sort/distribution.h"

#include "lib/base/tray.h"
#include "lib/scalar/scalar.h"
#include "runtime/sort/split.h"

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
};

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
    run_distribution(split, span_chunks, split->chunks, split->chunk_length / WORDS_PER_NANOSECOND_SPANNED);
    return (KeySpan){atomic_load(&split->least), atomic_load(&split->most)};
}

static int64_t bucket_size(const Distribution *split) {
    if (split->aim)
        return split->aim;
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
    int64_t aim = split->aim ? split->aim : leaf_size(split->format);
    int64_t wanted = smaller(divide_up(split->count, aim * 3 / 4), MAX_BUCKETS);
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

bool plan_distribution(Distribution *split) {
    const Sorter *sorter = split->stretch.sorter;
    int64_t count = split->count, threads = sorter->threads;
    int64_t chunks = round_up(divide_up(count, CACHED_WORDS), threads);
    split->chunk_length = larger(round_up(divide_up(count, chunks), CACHE_LINE), SHORTEST_CHUNK);
    split->chunks = divide_up(count, split->chunk_length);
    split->tile_length = larger(GROUP, count / MAX_BUCKETS);
    split->bucket_limit = larger(4 * split->tile_length, smaller(2 * CACHED_WORDS, count / (2 * threads)));
    split->workspace = workspace_create(sorter, sorter->threads, larger(split->chunk_length, split->bucket_limit));
    if (!split->workspace.memory)
        return false;
    choose_buckets(split, workspace_buffers(split->workspace, 0));
    split->starts = pool_allocate(sorter->sorting->pool, (split->digit.buckets + 1) * sizeof *split->starts);
    split->pieces = pool_allocate(sorter->sorting->pool, split->chunks * pieces_stride(split) * sizeof(uint32_t));
    return split->starts && split->pieces;
}

bool is_tied(const Distribution *split, int bucket) {
    return split->splitters.count ? has_one_key(split->format, &split->splitters, bucket)
                                  : is_last_digit(split->format, split->digit);
}

// Gathering the buckets

// What comes before a bucket in the output is what comes before it in each chunk.
void find_starts(Distribution *split) {
    memset(split->starts, 0, (split->digit.buckets + 1) * sizeof *split->starts);
    for (int64_t chunk = 0; chunk < split->chunks; chunk++) {
        const uint32_t *pieces = pieces_of(split, chunk);
        for (int bucket = 0; bucket <= split->digit.buckets; bucket++)
            split->starts[bucket] += pieces[bucket];
    }
}

typedef struct Gathering {
    const Distribution *split;
    Gatherer gatherer;
} Gathering;

// Writes the part of a bucket that belongs in the output's [from, to).
static void write_unsorted(const Gathering *gathering, int bucket, int64_t from, int64_t to) {
    const Distribution *split = gathering->split;
    for (int64_t chunk = 0, start = split->starts[bucket]; chunk < split->chunks && start < to; chunk++) {
        const uint32_t *piece = pieces_of(split, chunk) + bucket;
        int64_t first = larger(start, from), end = smaller(start + piece[1] - piece[0], to);
        if (first < end)
            gathering->gatherer.write_piece(split, chunk_start(split, chunk) + piece[0] + first - start, end - first,
                                            first);
        start += piece[1] - piece[0];
    }
}

int bucket_from(const Distribution *split, int64_t index) {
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
    const Gathering *gathering = state;
    const Distribution *split = gathering->split;
    int64_t from = first_tile * split->tile_length, to = end_tile * split->tile_length;
    int first = bucket_from(split, from), last_end = bucket_from(split, to);
    if (first > 0 && is_oversized(split, first - 1))
        write_unsorted(gathering, first - 1, from, to);
    for (int end; first < last_end; first = end) {
        end = group_end(split, first, last_end);
        if (is_oversized(split, first))
            write_unsorted(gathering, first, from, to);
        else
            gathering->gatherer.sort_group(split, first, end, worker);
    }
}

void gather_buckets(const Distribution *split, Gatherer gatherer) {
    const Sorter *sorter = split->stretch.sorter;
    Gathering gathering = {split, gatherer};
    run_on_threads(sorter, sorter->threads,
                   &(Job){gather_tiles, &gathering, divide_up(split->count, split->tile_length), split->tile_length});
}
