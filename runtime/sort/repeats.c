#include "runtime/sort/repeats.h"

#include "runtime/sort/workspace.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_ROW = 16384,
    SAMPLE = 128, // of which half must be repeats
    SLOT_BITS = 11,
    SLOTS = 1 << SLOT_BITS,
    MOST_VALUES = SLOTS / 8,
    MOST_PROBES = 8,
    BATCH = 512,
    TILE = 8 * BATCH,
    WORDS_PER_NANOSECOND = 2,
};

// An empty slot has no count, and a word that is not at home there.
typedef struct CountedValue {
    uint64_t word;
    int64_t count;
} CountedValue;

// Written by one thread.
typedef struct RepeatTable {
    alignas(MEMORY_ALIGNMENT) CountedValue slots[SLOTS];
    int used;
    bool lost_bits;
} RepeatTable;

typedef struct RepeatSort {
    const Stretch *row;
    RepeatTable *tables; // by worker. The first ends as a list of the values, each with the place where it ends
    atomic_int failed;   // set by any thread, and polled by the scheduler
} RepeatSort;

static inline uint64_t home_of(uint64_t word) {
    return word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
}

// Returns false if the table is crowded.
static bool add_repeats(RepeatTable *table, uint64_t word, int64_t count) {
    for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
        CountedValue *slot = &table->slots[(home_of(word) + probe) % SLOTS];
        if (slot->count && slot->word != word)
            continue;
        table->used += !slot->count;
        *slot = (CountedValue){word, slot->count + count};
        return table->used <= MOST_VALUES;
    }
    return false;
}

static inline bool count_words(RepeatTable *table, const char *words, int64_t count, int size, const char *upcoming) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t word = size == 4 ? ((const uint32_t *)words)[i] : ((const uint64_t *)words)[i];
        CountedValue *slot = &table->slots[home_of(word)];
        __builtin_prefetch(upcoming + i * size);
        if (__builtin_expect(slot->word == word, true))
            slot->count++;
        else if (!add_repeats(table, word, 1))
            return false;
    }
    return true;
}

static void count_tiles(void *state, int worker, int64_t first_tile, int64_t end_tile) {
    RepeatSort *sort = state;
    RepeatTable *table = &sort->tables[worker];
    alignas(MEMORY_ALIGNMENT) uint64_t room[BATCH];
    int64_t end = smaller(end_tile * TILE, sort->row->keys.count);
    bool fits = !atomic_load_explicit(&sort->failed, memory_order_relaxed);
    for (int64_t first = first_tile * TILE; first < end && fits; first += BATCH) {
        int64_t count = smaller(BATCH, end - first);
        const char *words = stretch_words(sort->row, first, count, (char *)room, &table->lost_bits);
        const char *upcoming = stretch_input_at(sort->row, first + BATCH);
        fits = sort->row->sorter->format.routines->word_size == 4 ? count_words(table, words, count, 4, upcoming)
                                                                  : count_words(table, words, count, 8, upcoming);
    }
    if (!fits)
        atomic_store_explicit(&sort->failed, 1, memory_order_relaxed);
}

static void fill_tiles(void *state, int worker, int64_t first_tile, int64_t end_tile) {
    (void)worker;
    const RepeatSort *sort = state;
    int64_t from = first_tile * TILE, to = smaller(end_tile * TILE, sort->row->keys.count);
    for (const CountedValue *value = sort->tables->slots; from < to; value++)
        if (value->count > from) {
            stretch_fill(sort->row, from, smaller(value->count, to) - from, value->word);
            from = value->count;
        }
}

static int compare_words(const void *left, const void *right) {
    uint64_t a = ((const CountedValue *)left)->word, b = ((const CountedValue *)right)->word;
    return (a > b) - (a < b);
}

static bool list_values(RepeatTable *tables, int count) {
    for (const RepeatTable *table = tables + 1; table < tables + count; table++)
        for (const CountedValue *slot = table->slots; table->used && slot < table->slots + SLOTS; slot++)
            if (slot->count && !add_repeats(tables, slot->word, slot->count))
                return false;
    int used = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        if (tables->slots[slot].count)
            tables->slots[used++] = tables->slots[slot];
    qsort(tables->slots, used, sizeof(CountedValue), compare_words);
    for (int value = 1; value < used; value++)
        tables->slots[value].count += tables->slots[value - 1].count;
    return true;
}

// Values that lie close together are counted faster by their digit.
static bool seems_to_repeat(const Stretch *row) {
    WordFormat format = row->sorter->format;
    alignas(MEMORY_ALIGNMENT) uint64_t room[2][SAMPLE];
    char *words = (char *)room[0];
    for (int64_t i = 0; i < SAMPLE; i++)
        stretch_read(row, i * (row->keys.count / SAMPLE - 1) + i * i % 61, 1, words + i * format.routines->word_size);
    sort_words(format, (Buffers){words, (char *)room[1], words, words}, SAMPLE);
    int repeats = 0;
    for (int i = 1; i < SAMPLE; i++)
        repeats += word_at(format, words, i) == word_at(format, words, i - 1);
    return repeats >= SAMPLE / 2 && word_at(format, words, SAMPLE - 1) - word_at(format, words, 0) >= MAX_BUCKETS;
}

bool sort_repeats(const Stretch *row, bool *lost_bits) {
    const Sorter *sorter = row->sorter;
    if (sorter->wants_positions || row->keys.count < SHORTEST_ROW || !seems_to_repeat(row))
        return false;
    RepeatSort sort = {row, pool_allocate(sorter->sorting->pool, sorter->threads * sizeof(RepeatTable))};
    if (!sort.tables)
        return false;
    memset(sort.tables, 0, sorter->threads * sizeof(RepeatTable));
    for (int worker = 0; worker < sorter->threads; worker++)
        sort.tables[worker].slots[home_of(0)].word = 1;
    Job job = {count_tiles, &sort, divide_up(row->keys.count, TILE), TILE / WORDS_PER_NANOSECOND, &sort.failed};
    run_on_threads(sorter, sorter->threads, &job);
    bool counted =
        !atomic_load_explicit(&sort.failed, memory_order_relaxed) && list_values(sort.tables, sorter->threads);
    job.work = fill_tiles;
    if (counted)
        run_on_threads(sorter, sorter->threads, &job);
    for (int worker = 0; worker < sorter->threads; worker++)
        *lost_bits |= sort.tables[worker].lost_bits;
    pool_free(sort.tables);
    return counted;
}
