#include "runtime/sort/selection.h"

#include "lib/scalar/scalar.h"
#include "runtime/sort/workspace.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

enum {
    WORDS_PER_SAMPLE = 128, // in a long row
    SHORTEST_SAMPLE = 32,
    LONGEST_SAMPLE = 8192,
    BATCH = 512,        // words that are made and sifted at a time
    CHUNK = 32 * BATCH, // words in a tile
    OVERRUN = 64,       // words that select() may write past those that it keeps
    WORDS_PER_NANOSECOND = 4,
};

// Some of a row's words, in their first order: all that belong in the places from `below` on.
typedef struct Candidates {
    Buffers buffers;
    int64_t below, count;
} Candidates;

static Places wanted_places(const Stretch *row) {
    return *row->sorter->sorting->wanted;
}

bool suits_selection(const Sorter *sorter) {
    const Places *wanted = sorter->sorting->wanted;
    int64_t length = sorter->sorting->length;
    return wanted && length > 2 * (int64_t)sorter->format.routines->few && wanted->end - wanted->first <= length / 4;
}

static bool encloses(const Stretch *row, int64_t below, int64_t count) {
    return below <= wanted_places(row).first && wanted_places(row).end <= below + count;
}

// ---- Samples ----

// The part of a sorted sample that the wanted places are expected in, give or take that many standard deviations.
static Places likely_places(Places wanted, Candidates all, int64_t samples, double deviations) {
    double first = (double)(wanted.first - all.below) / (double)all.count;
    double end = (double)(wanted.end - all.below) / (double)all.count, size = (double)samples;
    return (Places){(int64_t)floor(first * size - deviations * (sqrt(size * first * (1 - first)) + 1)),
                    (int64_t)ceil(end * size + deviations * (sqrt(size * end * (1 - end)) + 1))};
}

// Sorts the sample that starts `buffers.words`. Words that tie stay together if something else must then order them.
static KeySpan bounds_from_sample(const Stretch *row, Buffers buffers, int64_t samples, Places likely) {
    WordFormat format = row->sorter->format;
    uint64_t ties = stretch_has_more_key(row) ? (UINT64_C(1) << format.position_bits) - 1 : 0;
    sort_words(format, buffers, samples);
    return (KeySpan){likely.first < 0 ? 0 : word_at(format, buffers.sorted, likely.first) & ~ties,
                     likely.end >= samples ? greatest_word(format)
                                           : word_at(format, buffers.sorted, likely.end) | ties};
}

// ---- On one thread ----

static SelectionCounts keep_within(WordFormat format, KeySpan bounds, Candidates all) {
    return format.routines->select(bounds, all.buffers.words, all.count, all.buffers.spare);
}

// Returns false if that gained too little to be worth another try.
static bool sift(const Stretch *row, Candidates *candidates) {
    WordFormat format = row->sorter->format;
    Buffers buffers = candidates->buffers;
    int64_t count = candidates->count, size = format.routines->word_size;
    int64_t samples = smaller(larger(count / 32, SHORTEST_SAMPLE), count / 2);
    for (int64_t i = 0; i < samples; i++)
        set_word(format, buffers.spare, i, word_at(format, buffers.words, sampled_place(count, samples, i)));
    Buffers sample = {buffers.spare, buffers.spare + samples * size, buffers.spare, buffers.spare};
    KeySpan bounds =
        bounds_from_sample(row, sample, samples, likely_places(wanted_places(row), *candidates, samples, 2));
    SelectionCounts kept = keep_within(format, bounds, *candidates);
    // After a miss, the wanted places most often lie wholly on one side.
    if (wanted_places(row).end <= candidates->below + kept.below)
        kept = keep_within(format, (KeySpan){0, bounds.least - 1}, *candidates);
    else if (wanted_places(row).first >= candidates->below + kept.below + kept.count)
        kept = keep_within(format, (KeySpan){bounds.most + 1, greatest_word(format)}, *candidates);
    if (!encloses(row, candidates->below + kept.below, kept.count))
        return false;
    *candidates = (Candidates){
        {buffers.spare, buffers.words, buffers.spare, buffers.spare}, candidates->below + kept.below, kept.count};
    return kept.count <= count - count / 4;
}

static void finish(const Stretch *row, Candidates candidates) {
    WordFormat format = row->sorter->format;
    int64_t enough = larger(format.routines->few, 2 * (wanted_places(row).end - wanted_places(row).first));
    for (bool gains = true; gains && candidates.count > enough;)
        gains = sift(row, &candidates);
    sort_words(format, candidates.buffers, candidates.count);
    stretch_finish(row, candidates.below, candidates.count, candidates.buffers);
}

bool select_alone(Stretch row, Buffers buffers) {
    stretch_plan_alone(&row);
    bool lost_bits = stretch_read(&row, 0, row.keys.count, buffers.words);
    finish(&row, (Candidates){buffers, 0, row.keys.count});
    return lost_bits;
}

// ---- On every thread ----

typedef struct Sifting {
    Stretch row;
    KeySpan bounds;
    int64_t chunks;
    char *kept;              // CHUNK + OVERRUN words for each chunk
    SelectionCounts *counts; // a chunk's words and its counts are written by the thread that takes it
    atomic_bool lost_bits;   // set by any thread, and read when the job has ended
} Sifting;

static char *kept_words(const Sifting *sifting, int64_t chunk) {
    return sifting->kept + chunk * (CHUNK + OVERRUN) * sifting->row.sorter->format.routines->word_size;
}

static SelectionCounts sift_positions(const Sifting *sifting, Keys keys, char *to) {
    alignas(MEMORY_ALIGNMENT) uint64_t words[BATCH];
    SelectionCounts total = {0};
    for (int64_t done = 0; done < keys.count; done += BATCH) {
        int64_t count = smaller(BATCH, keys.count - done);
        stretch_read(&sifting->row, keys.first + done, count, words);
        SelectionCounts kept = sifting->row.sorter->format.routines->select(sifting->bounds, words, count,
                                                                            to + total.count * sizeof *words);
        total = (SelectionCounts){total.below + kept.below, total.count + kept.count};
    }
    return total;
}

// The chunks of one call keep their words end to end, so that they touch few pages.
static void sift_chunks(void *state, int worker, int64_t first_chunk, int64_t end_chunk) {
    (void)worker;
    Sifting *sifting = state;
    const Sorter *sorter = sifting->row.sorter;
    Keys keys = sifting->row.keys;
    keys.first = first_chunk * CHUNK;
    keys.count = smaller(end_chunk * CHUNK, keys.count) - keys.first;
    char *to = kept_words(sifting, first_chunk);
    bool lost_bits = false;
    SelectionCounts total = sorter->wants_positions
                                ? sift_positions(sifting, keys, to)
                                : sorter->format.routines->sift(&keys, sifting->bounds, to, &lost_bits);
    for (int64_t chunk = first_chunk; chunk < end_chunk; chunk++)
        sifting->counts[chunk] = chunk == first_chunk ? total : (SelectionCounts){0};
    if (lost_bits)
        atomic_store_explicit(&sifting->lost_bits, true, memory_order_relaxed);
}

// Returns false if one thread would be left with too many words, as where most are equal.
static bool choose_bounds(Sifting *sifting) {
    const Stretch *row = &sifting->row;
    WordFormat format = row->sorter->format;
    int64_t count = row->keys.count, size = format.routines->word_size, inside = 0;
    int64_t samples = smaller(larger(count / WORDS_PER_SAMPLE, 8 * (int64_t)SHORTEST_SAMPLE), LONGEST_SAMPLE);
    stretch_sample(row, samples, sifting->kept);
    Buffers sample = {sifting->kept, sifting->kept + samples * size, sifting->kept, sifting->kept};
    Places likely = likely_places(wanted_places(row), (Candidates){.count = count}, samples, 3.5);
    sifting->bounds = bounds_from_sample(row, sample, samples, likely);
    for (int64_t i = 0; i < samples; i++) {
        uint64_t word = word_at(format, sample.sorted, i);
        inside += sifting->bounds.least <= word && word <= sifting->bounds.most;
    }
    return inside <= samples / 3;
}

static bool finish_sifted(const Sifting *sifting) {
    const Stretch *row = &sifting->row;
    int64_t size = row->sorter->format.routines->word_size, below = 0, count = 0;
    for (int64_t chunk = 0; chunk < sifting->chunks; chunk++) {
        below += sifting->counts[chunk].below;
        count += sifting->counts[chunk].count;
    }
    if (!encloses(row, below, count) || count > INT32_MAX)
        return false;
    Workspace workspace = workspace_create(row->sorter, 1, count);
    if (!workspace.memory)
        return false;
    char *next = workspace.memory;
    for (int64_t chunk = 0; chunk < sifting->chunks; chunk++)
        next = mempcpy(next, kept_words(sifting, chunk), sifting->counts[chunk].count * size);
    finish(row, (Candidates){workspace_buffers(workspace, 0), below, count});
    pool_free(workspace.memory);
    return true;
}

// One thread sorts the wanted places, so they must be less than its share.
bool select_together(Stretch row, bool *lost_bits) {
    const Sorter *sorter = row.sorter;
    if (wanted_places(&row).end - wanted_places(&row).first > row.keys.count / (2 * (int64_t)sorter->threads))
        return false;
    // Floats differ in their top bits, so their span is not worth a sweep.
    if (type_in(row.keys.type, FLOATS))
        stretch_plan(&row, stretch_type_span(&row));
    else
        stretch_plan_alone(&row);
    Sifting sifting = {row, .chunks = divide_up(row.keys.count, CHUNK)};
    Pool *pool = sorter->sorting->pool;
    sifting.kept = pool_allocate(pool, sifting.chunks * (CHUNK + OVERRUN) * sorter->format.routines->word_size);
    sifting.counts = pool_allocate(pool, sifting.chunks * sizeof *sifting.counts);
    bool selected = sifting.kept && sifting.counts && choose_bounds(&sifting);
    if (selected) {
        run_on_threads(sorter, sorter->threads,
                       &(Job){sift_chunks, &sifting, sifting.chunks, CHUNK / WORDS_PER_NANOSECOND});
        selected = finish_sifted(&sifting);
    }
    *lost_bits |= atomic_load_explicit(&sifting.lost_bits, memory_order_relaxed);
    pool_free(sifting.counts);
    pool_free(sifting.kept);
    return selected;
}
