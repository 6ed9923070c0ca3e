// Shares a sort out: whole rows to a thread where there are enough of them, and otherwise every thread on each row.
#include "runtime/sort/sort.h"

#include "lib/scalar/scalar.h"
#include "runtime/sort/carry.h"
#include "runtime/sort/counted.h"
#include "runtime/sort/floats.h"
#include "runtime/sort/parts.h"
#include "runtime/sort/repeats.h"
#include "runtime/sort/runs.h"
#include "runtime/sort/selection.h"
#include "runtime/sort/split.h"
#include "runtime/sort/workspace.h"

#include <string.h>

enum {
    SHORTEST_SHARED_ROW = 2048,
    ROWS_PER_THREAD = 4, // enough to balance
    BATCH_WORDS = 2048,  // short rows are read and written this many words at a time
};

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
                restore_floats(&stretch, 1);
            }
}

static void sort_position_rows(void *state, int worker, int64_t first, int64_t end) {
    const SortedRows *rows = state;
    for (int64_t row = first; row < end; row++)
        stretch_sort(stretch_of_row(rows->sorter, row, rows->output), workspace_buffers(rows->workspace, worker));
}

static void select_in_rows(void *state, int worker, int64_t first, int64_t end) {
    const SortedRows *rows = state;
    for (int64_t row = first; row < end; row++) {
        Stretch stretch = stretch_of_row(rows->sorter, row, rows->output);
        if (select_alone(stretch, workspace_buffers(rows->workspace, worker)))
            restore_floats(&stretch, 1);
    }
}

static bool share_rows(const Sorter *sorter, void *output) {
    int64_t count = sorter->sorting->rows, length = sorter->sorting->length;
    int threads = count > 1 ? sorter->threads : 1;
    SortedRows rows = {sorter, output, smaller(divide_up(BATCH_WORDS, length), count)};
    rows.workspace = workspace_create(sorter, threads, rows.batch * length);
    if (!rows.workspace.memory)
        return false;
    TileWork *work = suits_selection(sorter)   ? select_in_rows
                     : sorter->wants_positions ? sort_position_rows
                                               : sort_value_batches;
    run_on_threads(sorter, threads, &(Job){work, &rows, count, length * WORD_COST});
    pool_free(rows.workspace.memory);
    return true;
}

// Every thread on each row

static bool split_row(Stretch row, bool *lost_bits) {
    if (suits_selection(row.sorter) && select_together(row, lost_bits))
        return true;
    if (counted_sort(&row) || sort_repeats(&row, lost_bits))
        return true;
    return (suits_parts(&row) ? parts_sort : sort_by_splitting)(row, lost_bits);
}

static bool split_rows(const Sorter *sorter, void *output) {
    for (int64_t row = 0; row < sorter->sorting->rows; row++) {
        Stretch stretch = stretch_of_row(sorter, row, output);
        bool lost_bits = false;
        if (!split_row(stretch, &lost_bits))
            return false;
        if (lost_bits)
            restore_floats(&stretch, 1);
    }
    return true;
}

// Rows that are nearly done

static bool is_done_by_merging(const Sorter *sorter, void *output) {
    const Sorting *sorting = sorter->sorting;
    bool is_long_row = sorting->rows == 1 && sorting->length >= SHORTEST_SHARED_ROW;
    if (sorter->wants_positions || !is_long_row || suits_selection(sorter))
        return false;
    Stretch row = stretch_of_row(sorter, 0, output);
    bool lost_bits = false, merged = sort_as_runs(row, &lost_bits);
    if (merged && lost_bits)
        restore_floats(&row, 1);
    return merged;
}

static bool sort_copies(const Sorter *sorter, const Stretch runs[2]) {
    Sorting sorting = *sorter->sorting;
    char *both = pool_allocate(sorting.pool, sorting.length * sorter->output_size), *next = both;
    for (int run = 0; run < 2 && both; run++)
        if (runs[run].keys.count)
            next = mempcpy(next, runs[run].keys.data, runs[run].keys.count * sorter->output_size);
    sorting.fields = &(SortField){both, runs->keys.type};
    bool sorted = both && sort_values(&sorting, runs->output);
    pool_free(both);
    return sorted;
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
    if (is_done_by_merging(&sorter, output))
        return true;
    bool has_enough_rows = sorter.threads == 1 || sorting->rows / sorter.threads >= ROWS_PER_THREAD;
    if (sorting->length < SHORTEST_SHARED_ROW || (has_enough_rows && sorting->length <= 2 * CACHED_WORDS))
        return share_rows(&sorter, output);
    return split_rows(&sorter, output);
}

bool sort_values(const Sorting *sorting, void *sorted) {
    return sort(sorting, false, sorted);
}

bool sort_joined(const Sorting *sorting, int64_t count, const void *rest, void *sorted) {
    if (sorting->length == 0)
        return true;
    Sorter sorter = make_sorter(sorting, false);
    plica_type type = sorting->fields[0].type;
    Stretch runs[] = {{&sorter, .keys = {sorting->fields[0].data, type, .count = count}, .output = sorted},
                      {&sorter, .keys = {rest, type, .count = sorting->length - count}, .output = sorted}};
    bool lost_bits = false;
    if (!merge_runs(runs[0], runs[1], &lost_bits))
        return sort_copies(&sorter, runs);
    if (lost_bits)
        restore_floats(runs, 2);
    return true;
}

bool sort_positions(const Sorting *sorting, int64_t *positions) {
    return sort(sorting, true, positions);
}

bool sort_columns(const Sorting *sorting, const SortColumn *columns, int count) {
    if (sorting->length == 0)
        return true;
    Sorter sorter = make_sorter(sorting, false);
    return carry_columns(&sorter, columns, count);
}
