// Shares a sort out: whole rows to a thread where there are enough of them, and otherwise every thread on each row.
#include "runtime/sort/sort.h"

#include "lib/scalar/scalar.h"
#include "runtime/sort/counted.h"
#include "runtime/sort/parts.h"
#include "runtime/sort/split.h"
#include "runtime/sort/workspace.h"

#include <string.h>

enum {
    SHORTEST_SHARED_ROW = 2048,
    ROWS_PER_THREAD = 4, // enough to balance
    BATCH_WORDS = 2048,  // short rows are read and written this many words at a time
};

// Zeros and NaNs

typedef enum FloatClass { NEGATIVE, ZERO, POSITIVE, NOT_A_NUMBER } FloatClass;

static inline FloatClass classify(const char *element, int size) {
    uint64_t bits = size == 4 ? (uint64_t)*(const uint32_t *)element << 32 : *(const uint64_t *)element;
    uint64_t magnitude = bits << 1, infinity = size == 4 ? UINT64_C(0xff) << 56 : UINT64_C(0x7ff) << 53;
    return magnitude > infinity ? NOT_A_NUMBER : magnitude == 0 ? ZERO : (FloatClass)(POSITIVE - 2 * (bits >> 63));
}

// Where `wanted` starts in a sorted row.
static char *find_class(const Stretch *row, FloatClass wanted) {
    int size = row->sorter->output_size;
    int64_t low = 0;
    for (int64_t high = row->keys.count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (classify(row->output + middle * size, size) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return row->output + low * size;
}

// All zeros have one key, and so have all NaNs. This gives them back their own bits, in the order they came in.
static void restore_floats(const Stretch *row) {
    int size = row->sorter->output_size;
    char *next[] = {[ZERO] = find_class(row, ZERO), [NOT_A_NUMBER] = find_class(row, NOT_A_NUMBER)};
    for (int64_t i = 0; i < row->keys.count; i++) {
        const char *element = (const char *)row->keys.data + i * size;
        FloatClass class = classify(element, size);
        if (next[class])
            next[class] = mempcpy(next[class], element, size);
    }
}

// A row to a thread

typedef struct SortedRows {
    const Sorter *sorter;
    void *output;
    int64_t batch; // how many rows the workspace has room for
    Workspace workspace;
} SortedRows;

// Rows of values need no positions, so several can be read and written as one.
static bool sort_value_rows(const SortedRows *rows, int64_t first, int64_t count, Buffers buffers) {
    WordFormat format = rows->sorter->format;
    Stretch stretch = stretch_of_row(rows->sorter, first, rows->output);
    int64_t length = stretch.keys.count;
    bool lost_bits = stretch_read(&stretch, 0, count * length, buffers.words);
    buffers.sorted = buffers.spare; // a row's masked store would hold up the next row's load from the same vector
    for (int64_t row = 0; row < count; row++)
        sort_words(format, buffers_from(format, buffers, row * length), length);
    stretch_write(&stretch, 0, count * length, buffers.sorted);
    return lost_bits;
}

static void sort_value_batches(void *state, int worker, int64_t first, int64_t end) {
    const SortedRows *rows = state;
    for (int64_t count; (count = smaller(rows->batch, end - first)); first += count)
        if (sort_value_rows(rows, first, count, workspace_buffers(rows->workspace, worker)))
            for (int64_t row = first; row < first + count; row++) {
                Stretch stretch = stretch_of_row(rows->sorter, row, rows->output);
                restore_floats(&stretch);
            }
}

static void sort_position_rows(void *state, int worker, int64_t first, int64_t end) {
    const SortedRows *rows = state;
    for (int64_t row = first; row < end; row++)
        stretch_sort(stretch_of_row(rows->sorter, row, rows->output), workspace_buffers(rows->workspace, worker));
}

static bool share_rows(const Sorter *sorter, void *output) {
    int64_t count = sorter->sorting->rows, length = sorter->sorting->length;
    int threads = count > 1 ? sorter->threads : 1;
    SortedRows rows = {sorter, output, smaller(divide_up(BATCH_WORDS, length), count)};
    rows.workspace = workspace_create(sorter, threads, rows.batch * length);
    if (!rows.workspace.memory)
        return false;
    TileWork *work = sorter->wants_positions ? sort_position_rows : sort_value_batches;
    run_on_threads(sorter, threads, &(Job){work, &rows, count, length * WORD_COST});
    pool_free(rows.workspace.memory);
    return true;
}

// Every thread on each row

static bool split_rows(const Sorter *sorter, void *output) {
    for (int64_t row = 0; row < sorter->sorting->rows; row++) {
        Stretch stretch = stretch_of_row(sorter, row, output);
        bool lost_bits = false;
        if (!counted_sort(&stretch) && !(suits_parts(&stretch) ? parts_sort : split_sort)(stretch, &lost_bits))
            return false;
        if (lost_bits)
            restore_floats(&stretch);
    }
    return true;
}

// The interface

static InstructionSet choose_instructions(const Sorting *sorting) {
    InstructionSet sets[MAX_INSTRUCTION_SETS];
    return sorting->instructions ? *sorting->instructions : sets[sort_instruction_sets(sets) - 1];
}

static Sorter make_sorter(const Sorting *sorting, bool wants_positions) {
    InstructionSet instructions = choose_instructions(sorting);
    int output_size = wants_positions ? (int)sizeof(int64_t) : type_size(sorting->fields[0].type);
    WordFormat format = {output_size == 8 ? instructions.wide : instructions.narrow,
                         wants_positions ? bit_width(sorting->length - 1) : 0};
    int threads = sorting->scheduler ? scheduler_threads(sorting->scheduler) : 1;
    return (Sorter){sorting, instructions, wants_positions, format, output_size, threads};
}

static bool sort(const Sorting *sorting, bool wants_positions, void *output) {
    if (sorting->rows == 0 || sorting->length == 0)
        return true;
    Sorter sorter = make_sorter(sorting, wants_positions);
    bool has_enough_rows = sorter.threads == 1 || sorting->rows / sorter.threads >= ROWS_PER_THREAD;
    if (sorting->length < SHORTEST_SHARED_ROW || (has_enough_rows && sorting->length <= 2 * CACHED_WORDS))
        return share_rows(&sorter, output);
    return split_rows(&sorter, output);
}

bool sort_values(const Sorting *sorting, void *sorted) {
    return sort(sorting, false, sorted);
}

bool sort_positions(const Sorting *sorting, int64_t *positions) {
    return sort(sorting, true, positions);
}
