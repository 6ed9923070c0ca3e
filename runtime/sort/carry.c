// A gather by the positions of a long row misses the cache at every element. So here every column is distributed as the
// keys are, and positions are sorted only within a bucket, whose elements are then gathered in one thread's cache.
#include "runtime/sort/carry.h"

#include "runtime/sort/distribution.h"
#include "runtime/sort/split.h"

#include <string.h>

enum {
    SHORTEST_CARRIED = 4 * CACHED_WORDS, // a shorter row is gathered from the caches, which is quicker
    GATHERED_TILE = 2048,
    BUCKETS = 512, // the aim, while that gives them a size between the next two
    SMALL_BUCKET = 2048,
    LARGE_BUCKET = 8192,
};

static const SortRoutines *routines_for(const Sorter *sorter, int size) {
    return size == 8 ? sorter->instructions.wide : sorter->instructions.narrow;
}

// Sorting positions, and gathering by them

typedef struct ColumnGather {
    const Sorter *sorter;
    const SortColumn *columns;
    int column_count;
    int64_t length, *positions;
} ColumnGather;

static void gather_tiles(void *state, int worker, int64_t first_tile, int64_t end_tile) {
    (void)worker;
    const ColumnGather *g = state;
    int64_t first = first_tile * GATHERED_TILE, count = smaller(end_tile * GATHERED_TILE, g->length) - first;
    for (const SortColumn *column = g->columns; column < g->columns + g->column_count; column++)
        routines_for(g->sorter, column->size)
            ->gather(column->from, g->positions + first, count, (char *)column->to + first * column->size);
}

static bool sort_and_gather(const Sorter *sorter, const SortColumn *columns, int count, int64_t length) {
    Sorting sorting = *sorter->sorting;
    sorting.fields = &(SortField){columns->from, sorting.fields->type};
    sorting.length = length;
    ColumnGather gather = {sorter, columns, count, length, pool_allocate(sorting.pool, length * sizeof(int64_t))};
    bool sorted = gather.positions && sort_positions(&sorting, gather.positions);
    if (sorted)
        run_on_threads(sorter, sorter->threads,
                       &(Job){gather_tiles, &gather, divide_up(length, GATHERED_TILE), GATHERED_TILE * count / 2});
    pool_free(gather.positions);
    return sorted;
}

// Splitting the chunks

typedef struct ColumnSort {
    Distribution split; // first, so that a Gatherer can find the rest
    const SortColumn *columns;
    int column_count;
    char **spread; // for each column, its chunks once split; each is written by the thread that splits it
    Workspace rooms;
} ColumnSort;

static void split_chunks(void *state, int worker, int64_t first, int64_t end) {
    const ColumnSort *c = state;
    const Distribution *split = &c->split;
    Buffers buffers = workspace_buffers(split->workspace, worker);
    uint16_t *buckets = (uint16_t *)buffers.spare;
    Digit listed = {.buckets = split->digit.buckets, .listed = buckets};
    for (int64_t chunk = first; chunk < end; chunk++) {
        int64_t start = chunk_start(split, chunk), count = chunk_start(split, chunk + 1) - start;
        bool lost_bits = false; // the words only choose the buckets
        const char *words = stretch_words(&split->stretch, start, count, buffers.words, &lost_bits);
        if (split->splitters.count)
            split->format.routines->classify(&split->splitters, words, count, buckets);
        else
            split->format.routines->list_buckets(split->digit, words, count, buckets);
        for (int at = 0; at < c->column_count; at++) {
            SortColumn column = c->columns[at], next = c->columns[(at + 1) % c->column_count];
            int64_t next_start = at + 1 < c->column_count ? start : start + count;
            routines_for(split->stretch.sorter, column.size)
                ->distribute(listed, (const char *)column.from + start * column.size, count,
                             c->spread[at] + start * column.size, pieces_of(split, chunk),
                             (const char *)next.from + next_start * next.size);
        }
    }
}

// Gathering the buckets

// Equal keys are in one bucket, so taking the chunks in turn keeps their order.
static void collect(const ColumnSort *c, int column, int first, int end, char *to) {
    const Distribution *split = &c->split;
    int64_t size = c->columns[column].size;
    for (int64_t chunk = 0; chunk < split->chunks; chunk++) {
        const uint32_t *pieces = pieces_of(split, chunk);
        fetch_pieces(split, c->spread[column], size, chunk, first, end);
        to = mempcpy(to, c->spread[column] + (chunk_start(split, chunk) + pieces[first]) * size,
                     (pieces[end] - pieces[first]) * size);
    }
}

// Whether `count` elements, which have the keys' type, are in order.
static bool keys_ascend(const Distribution *split, const char *keys, int64_t count, char *room) {
    Stretch stretch = split->stretch;
    stretch.keys.data = keys;
    bool lost_bits = false;
    return split->format.routines->ascends(stretch_words(&stretch, 0, count, room, &lost_bits), count);
}

// Writes the keys in order, and the positions that they came from. A word seldom leaves out bits that matter, so ties
// are settled only if the keys show the need.
static void sort_keys(const Distribution *split, SortColumn keys, int64_t count, int64_t *positions, Buffers buffers) {
    const Sorter *whole = split->stretch.sorter;
    Sorting sorting = {.fields = &(SortField){keys.from, split->stretch.keys.type}, .field_count = 1, 1, count};
    Sorter sorter = {&sorting, whole->instructions, true, {whole->instructions.wide, bit_width(count - 1)}, 8, 1};
    Stretch stretch = stretch_of_row(&sorter, 0, positions);
    stretch_plan_alone(&stretch);
    stretch_read(&stretch, 0, count, buffers.words);
    buffers.upcoming = keys.to;
    sort_words(sorter.format, buffers, count);
    stretch_write(&stretch, 0, count, buffers.sorted);
    split->format.routines->gather(keys.from, positions, count, keys.to);
    if (!stretch_has_more_key(&stretch) || keys_ascend(split, keys.to, count, buffers.spare))
        return;
    stretch_finish(&stretch, 0, count, buffers);
    split->format.routines->gather(keys.from, positions, count, keys.to);
}

static void sort_group(const Distribution *split, int first, int end, int worker) {
    const ColumnSort *c = (const ColumnSort *)split;
    int64_t start = split->starts[first], count = size_of_buckets(split, first, end);
    if (count == 0)
        return;
    Buffers buffers = workspace_buffers(c->rooms, 2 * worker), others = workspace_buffers(c->rooms, 2 * worker + 1);
    char *collected = others.words;
    int64_t *positions = (int64_t *)others.spare;
    bool is_in_order = end == first + 1 && is_tied(split, first);
    for (int at = 0; at < c->column_count; at++) {
        int size = c->columns[at].size;
        char *to = (char *)c->columns[at].to + start * size;
        collect(c, at, first, end, is_in_order ? to : collected);
        if (is_in_order)
            continue;
        if (at > 0)
            routines_for(split->stretch.sorter, size)->gather(collected, positions, count, to);
        else if ((is_in_order = keys_ascend(split, collected, count, buffers.words)))
            memcpy(to, collected, count * size);
        else
            sort_keys(split, (SortColumn){collected, to, size}, count, positions, buffers);
    }
}

static void write_piece(const Distribution *split, int64_t from, int64_t count, int64_t to) {
    const ColumnSort *c = (const ColumnSort *)split;
    for (int at = 0; at < c->column_count; at++) {
        int64_t size = c->columns[at].size;
        memcpy((char *)c->columns[at].to + to * size, c->spread[at] + from * size, count * size);
    }
}

// An oversized bucket has been written out unsorted, and the temporaries are free again.
static bool sort_oversized(const ColumnSort *c, int bucket) {
    const Distribution *split = &c->split;
    int64_t start = split->starts[bucket], count = size_of_buckets(split, bucket, bucket + 1);
    SortColumn parts[c->column_count];
    Keys keys = {c->columns->to, split->stretch.keys.type, .first = start, .count = count};
    KeySpan span = split->format.routines->span(&keys);
    if (span.least == span.most)
        return true;
    for (int at = 0; at < c->column_count; at++) {
        int size = c->columns[at].size;
        char *to = (char *)c->columns[at].to + start * size;
        parts[at] = (SortColumn){memcpy(c->spread[at], to, count * size), to, size};
    }
    return sort_and_gather(split->stretch.sorter, parts, c->column_count, count);
}

// The whole

static bool allocate(ColumnSort *c) {
    Sorter wide = *c->split.stretch.sorter;
    wide.format.routines = wide.instructions.wide;
    c->rooms = workspace_create(&wide, 2 * wide.threads, c->split.bucket_limit);
    bool has_memory = c->rooms.memory != NULL;
    for (int at = 0; at < c->column_count && has_memory; at++)
        has_memory = (c->spread[at] = pool_allocate(wide.sorting->pool, c->split.count * c->columns[at].size));
    return has_memory;
}

static bool distribute_columns(ColumnSort *c) {
    Distribution *split = &c->split;
    run_distribution(split, split_chunks, split->chunks, split->chunk_length * c->column_count);
    find_starts(split);
    gather_buckets(split, (Gatherer){sort_group, write_piece});
    for (int bucket = 0; bucket < split->digit.buckets; bucket++)
        if (is_oversized(split, bucket) && !is_tied(split, bucket) && !sort_oversized(c, bucket))
            return false;
    return true;
}

bool carry_columns(const Sorter *sorter, const SortColumn *columns, int count) {
    int64_t length = sorter->sorting->length;
    if (length < SHORTEST_CARRIED)
        return sort_and_gather(sorter, columns, count, length);
    char *spread[count];
    memset(spread, 0, sizeof spread);
    Distribution split = {stretch_of_row(sorter, 0, columns->to), sorter->format, length};
    split.aim = smaller(larger(length / BUCKETS, SMALL_BUCKET), LARGE_BUCKET);
    ColumnSort c = {split, columns, count, spread};
    bool has_room = plan_distribution(&c.split) && allocate(&c);
    bool sorted = has_room && distribute_columns(&c);
    for (int at = 0; at < count; at++)
        pool_free(spread[at]);
    pool_free(c.rooms.memory);
    pool_free(c.split.pieces);
    pool_free(c.split.starts);
    pool_free(c.split.workspace.memory);
    // Gathering needs no copy of each column.
    return has_room ? sorted : sort_and_gather(sorter, columns, count, length);
}
