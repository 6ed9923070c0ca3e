// At this size, moving words between cores takes about as long as sorting them. So every thread reads the whole row,
// takes the same sample of it, and keeps and sorts only the words between two of the sample's quantiles.
#include "runtime/sort/parts.h"

#include "runtime/sort/workspace.h"

enum {
    MAX_PARTS = 4,
    SAMPLE = 256,
    MOST_BYTES_READ = 512 << 10, // by all threads together
};

typedef struct Parts {
    Stretch row;
    int count;
    Workspace workspace;
    bool lost_bits; // written by the thread that sorts the first part
} Parts;

bool suits_parts(const Stretch *row) {
    const Sorter *sorter = row->sorter;
    int64_t bytes = row->keys.count * sorter->format.routines->word_size;
    return bytes <= MOST_BYTES_READ / smaller(sorter->threads, 4 * MAX_PARTS);
}

// Leaves it in order at the start of `buffers.spare`.
static void take_sample(WordFormat format, const char *words, Buffers buffers, int64_t count) {
    int64_t size = format.routines->word_size, step = (count / SAMPLE - 1) | 1; // odd, to miss most patterns
    for (int64_t i = 0; i < SAMPLE; i++)
        set_word(format, buffers.spare, i, word_at(format, words, i * step));
    sort_words(format, (Buffers){buffers.spare, buffers.spare + SAMPLE * size, buffers.spare, buffers.spare}, SAMPLE);
}

// The greatest word that goes before part `end`. Words that tie stay together.
static uint64_t last_word(const Parts *parts, const char *sample, int64_t end) {
    WordFormat format = parts->row.sorter->format;
    if (end == parts->count)
        return greatest_word(format);
    return word_at(format, sample, end * SAMPLE / parts->count - 1) | ((UINT64_C(1) << format.position_bits) - 1);
}

static void sort_between(const Stretch *row, KeySpan bounds, const char *words, Buffers buffers) {
    WordFormat format = row->sorter->format;
    SelectionCounts kept = format.routines->select(bounds, words, row->keys.count, buffers.spare);
    Buffers swapped = stretch_aim(row, kept.below, (Buffers){buffers.spare, buffers.words, buffers.spare});
    sort_words(format, swapped, kept.count);
    stretch_finish(row, kept.below, kept.count, swapped);
}

static void sort_parts(void *state, int worker, int64_t first, int64_t end) {
    Parts *parts = state;
    Stretch row = parts->row;
    Buffers buffers = workspace_buffers(parts->workspace, worker);
    bool lost_bits = false;
    stretch_plan_alone(&row);
    const char *words = stretch_words(&row, 0, row.keys.count, buffers.words, &lost_bits);
    if (first == 0)
        parts->lost_bits = lost_bits;
    take_sample(row.sorter->format, words, buffers, row.keys.count);
    uint64_t most = last_word(parts, buffers.spare, end);
    if (first == 0)
        sort_between(&row, (KeySpan){0, most}, words, buffers);
    else if (last_word(parts, buffers.spare, first) < most)
        sort_between(&row, (KeySpan){last_word(parts, buffers.spare, first) + 1, most}, words, buffers);
}

bool parts_sort(Stretch row, bool *lost_bits) {
    const Sorter *sorter = row.sorter;
    Parts parts = {row, (int)smaller(sorter->threads, MAX_PARTS),
                   workspace_create(sorter, sorter->threads, row.keys.count)};
    if (!parts.workspace.memory)
        return false;
    run_on_threads(sorter, sorter->threads,
                   &(Job){sort_parts, &parts, parts.count, row.keys.count * WORD_COST / parts.count});
    pool_free(parts.workspace.memory);
    *lost_bits |= parts.lost_bits;
    return true;
}
