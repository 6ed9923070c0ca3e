#include "runtime/sort/runs.h"

#include "runtime/sort/workspace.h"

#include <stdalign.h>

enum {
    PROBES = 32,
    WINDOW = 512,      // words that are read from a run at a time
    TILE = 8 * WINDOW, // of the output
    WORDS_PER_NANOSECOND = 3,
};

static uint64_t word_of(const Stretch *run, int64_t index) {
    alignas(uint64_t) char word[sizeof(uint64_t)];
    stretch_read(run, index, 1, word);
    return word_at(run->sorter->format, word, 0);
}

// ---- Merging ----

typedef struct Merging {
    Stretch runs[2];
    atomic_int failed;     // set by any thread, and polled by the scheduler
    atomic_bool lost_bits; // set by any thread, and read when the job has ended
} Merging;

// What one thread has yet to merge of a run, and the next few of those words.
typedef struct RunReader {
    const Stretch *run;
    int64_t next, end;
    uint64_t earlier; // the word before `next`
    const char *words;
    int64_t count;
    bool lost_bits;
    alignas(MEMORY_ALIGNMENT) uint64_t room[WINDOW];
} RunReader;

// How many of the first `count` results come from the first run.
static int64_t taken_from_first(const Stretch runs[2], int64_t count) {
    int64_t low = larger(0, count - runs[1].keys.count);
    for (int64_t high = smaller(count, runs[0].keys.count); low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (word_of(&runs[0], middle) <= word_of(&runs[1], count - middle - 1))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void start_reader(RunReader *reader, const Stretch *run, int64_t first, int64_t end) {
    reader->run = run;
    reader->next = first;
    reader->end = end;
    reader->earlier = first ? word_of(run, first - 1) : 0;
    reader->lost_bits = false;
}

// Returns whether the words are in order.
static bool read_window(WordFormat format, RunReader *reader) {
    reader->count = smaller(WINDOW, reader->end - reader->next);
    reader->words = stretch_words(reader->run, reader->next, reader->count, (char *)reader->room, &reader->lost_bits);
    return !reader->count || (reader->earlier <= word_at(format, reader->words, 0) &&
                              format.routines->ascends(reader->words, reader->count));
}

// No word that is yet to be read is less than this.
static uint64_t unread_bound(WordFormat format, const RunReader *reader) {
    bool has_more = reader->next + reader->count < reader->end;
    return has_more ? word_at(format, reader->words, reader->count - 1) : UINT64_MAX;
}

// Cuts the window down to the words up to `bound`, and moves past them.
static void take_up_to(WordFormat format, RunReader *reader, uint64_t bound) {
    int64_t low = 0;
    for (int64_t span = reader->count; span > 0; span /= 2)
        low += word_at(format, reader->words, low + span / 2) <= bound ? span - span / 2 : 0;
    reader->count = low;
    reader->next += low;
    reader->earlier = low ? word_at(format, reader->words, low - 1) : reader->earlier;
}

static bool merge_readers(const Stretch *output, RunReader *first, RunReader *second) {
    WordFormat format = output->sorter->format;
    alignas(MEMORY_ALIGNMENT) uint64_t room[2 * WINDOW];
    while (first->next < first->end || second->next < second->end) {
        if (!read_window(format, first) || !read_window(format, second))
            return false;
        int64_t place = first->next + second->next;
        uint64_t one = unread_bound(format, first), other = unread_bound(format, second);
        take_up_to(format, first, one < other ? one : other);
        take_up_to(format, second, one < other ? one : other);
        if (!first->count || !second->count) {
            stretch_write(output, place, first->count + second->count, first->count ? first->words : second->words);
            continue;
        }
        char *merged = stretch_aim(output, place, (Buffers){.sorted = (char *)room}).sorted;
        format.routines->merge(first->words, first->count, second->words, second->count, merged);
        if (merged == (char *)room)
            stretch_write(output, place, first->count + second->count, merged);
    }
    return true;
}

// If every tile finds its own parts in order, the runs are, and so the parts were the right ones.
static void merge_tiles(void *state, int worker, int64_t first_tile, int64_t end_tile) {
    (void)worker;
    Merging *merging = state;
    const Stretch *runs = merging->runs;
    int64_t from = first_tile * TILE, to = smaller(end_tile * TILE, runs[0].keys.count + runs[1].keys.count);
    int64_t start = taken_from_first(runs, from), end = taken_from_first(runs, to);
    RunReader first, second;
    start_reader(&first, &runs[0], start, end);
    start_reader(&second, &runs[1], from - start, to - end);
    if (end < start || end - start > to - from || !merge_readers(&runs[0], &first, &second))
        atomic_store_explicit(&merging->failed, 1, memory_order_relaxed);
    if (first.lost_bits || second.lost_bits)
        atomic_store_explicit(&merging->lost_bits, true, memory_order_relaxed);
}

bool merge_runs(Stretch first, Stretch second, bool *lost_bits) {
    Merging merging = {{first, second}};
    int64_t tiles = divide_up(first.keys.count + second.keys.count, TILE);
    run_on_threads(first.sorter, first.sorter->threads,
                   &(Job){merge_tiles, &merging, tiles, TILE / WORDS_PER_NANOSECOND, &merging.failed});
    *lost_bits |= atomic_load_explicit(&merging.lost_bits, memory_order_relaxed);
    return !atomic_load_explicit(&merging.failed, memory_order_relaxed);
}

// ---- Finding the runs ----

// The start of the second run, given that the word at `last` is less than that at `first`. The second run starts lower
// than that, or else the first goes on.
static int64_t find_fall(const Stretch *row, int64_t first, int64_t last) {
    uint64_t start = word_of(row, first);
    while (last - first > 1) {
        int64_t middle = first + (last - first) / 2;
        if (word_of(row, middle) < start)
            last = middle;
        else
            first = middle;
    }
    return last;
}

bool sort_as_runs(Stretch row, bool *lost_bits) {
    int64_t count = row.keys.count, cut = count;
    for (int64_t probe = 0, place = 0; probe < PROBES; probe++) {
        int64_t next = probe + 1 == PROBES ? count - 1 : place + count / PROBES;
        if (word_of(&row, next) < word_of(&row, place)) {
            if (cut < count)
                return false;
            cut = find_fall(&row, place, next);
        }
        place = next;
    }
    Stretch second = row;
    second.keys.data = stretch_input_at(&row, cut);
    second.keys.count = count - cut;
    row.keys.count = cut;
    return merge_runs(row, second, lost_bits);
}
