// Chooses which maps run in register tiles, and of what shape. Each thread then has several rows and columns of cells,
// and makes once the loads that they have in common. Where the tiles of a product are too few to fill the card, its
// fold is split among several warps, as in a split-K matrix product.
#include "runtime/cuda/schedule.h"

#include <string.h>

// A tile has at least a few cells, so a launch needs this many times the elements to fill the card with tiles.
enum { LEAST_CELLS = 4 };

typedef struct TileShape {
    int64_t lanes;         // of a warp, along the last axis
    int64_t rows, columns; // of each thread's cells
} TileShape;

// The rows of lanes in a warp that transposes.
static int64_t least_height(const Scheduling *s) {
    return WARP_THREADS / s->tuning->transpose_lanes;
}

// The axis that a tile's rows lie along, or -1.
static int down_axis(const Scheduling *s) {
    int axis = s->work.transposed_axis;
    bool transposes = !s->kernel->nested && axis >= 0 && s->frame->sizes[axis] >= least_height(s);
    return transposes ? axis : s->launch->base.rank - 2;
}

static int64_t height_of(const Scheduling *s) {
    return down_axis(s) < 0 ? 1 : s->frame->sizes[down_axis(s)];
}

// Each term of matmul's fold is just one product, so a tile needs more cells than others do to hide its loads.
static bool is_matrix_product(const Scheduling *s) {
    if (s->launch->base.rank < 2 || !s->kernel->nested)
        return false;
    EACH (node, s->kernel->nests.items[1]->node->body->nodes)
        if (node->traits.in_matmul)
            return true;
    return false;
}

static int64_t least_cells(const Scheduling *s) {
    return is_matrix_product(s) ? LEAST_CELLS * LEAST_CELLS : LEAST_CELLS;
}

// ---- Whether ----

static bool fills_card_with_tiles(const Scheduling *s) {
    return s->work.elements >= least_cells(s) * s->tuning->plenty_of_threads;
}

// A team that cooperated on a fold down the columns of an array would read one element from each line of it.
static bool gains_by_splitting(const Scheduling *s) {
    if (s->kernel->nested != 1 || kernel_sizes(s->kernel->nests.items[1]->node).count != 1)
        return false;
    bool needs_threads = !fills_card_with_tiles(s) || s->work.inner.length > s->tuning->longest_serial_fold;
    return s->work.inner.reads_across && s->work.inner.length >= 2 * s->tuning->split_part && needs_threads;
}

static bool gains_by_whole_folds(const Scheduling *s) {
    const GpuWorkload *work = &s->work;
    if (work->inner.elements > s->tuning->longest_serial_fold)
        return false;
    if (s->launch->base.rank == 1)
        return !work->transposes && fills_card_with_tiles(s);
    bool threads_suffice = work->elements >= s->tuning->plenty_of_threads || work->inner.length < s->tuning->warp_row;
    return height_of(s) >= least_height(s) && threads_suffice;
}

// For a map with no fold inside.
static bool gains_by_shared_loads(const Scheduling *s) {
    if (height_of(s) < least_height(s))
        return false;
    if (s->work.transposes)
        return s->work.length >= s->tuning->transpose_lanes;
    return s->work.gathers && s->work.length >= s->tuning->warp_row;
}

// ---- What shape ----

static int64_t stored_bytes(const Kernel *kernel) {
    int64_t bytes = 0;
    EACH (argument, kernel->arguments)
        bytes += argument.role == ROLE_OUTPUT ? type_size(argument.value->type) : 0;
    return larger(bytes, 1);
}

// As many cells as the registers hold, or as keep the memory busy, while that leaves work for every thread.
static int64_t cells_per_thread(const Scheduling *s) {
    const GpuTuning *tuning = s->tuning;
    int64_t cells = s->work.transposes ? tuning->transpose_cells : tuning->stencil_cells;
    int64_t result_bytes = tuning->tile_bytes / 2;
    if (s->work.inner.reads_columns) {
        cells = smaller(is_matrix_product(s) ? tuning->matmul_cells : tuning->product_cells,
                        tuning->tile_bytes / s->work.inner.total_bytes);
        result_bytes = tuning->tile_bytes;
    }
    cells = smaller(smaller(cells, result_bytes / stored_bytes(s->kernel)), most_copies(s));
    return power_within(smaller(cells, larger(least_cells(s), s->work.elements / tuning->plenty_of_threads)));
}

// Folds that read both a row and a column share most loads in a square of totals.
static TileShape shape_tile(const Scheduling *s) {
    const GpuWorkload *work = &s->work;
    int64_t cells = cells_per_thread(s), height = height_of(s);
    int64_t lanes = work->transposes && height >= least_height(s) ? s->tuning->transpose_lanes : WARP_THREADS;
    if (is_matrix_product(s))
        lanes = smaller(lanes, power_within(work->length));
    int64_t rows = smaller(power_within(smaller(cells, height / (WARP_THREADS / lanes))), s->tuning->tile_rows);
    if (work->inner.reads_columns)
        rows = smaller(rows, larger(1, s->tuning->tile_column_bytes / power_within(work->inner.total_bytes)));
    bool is_wide = work->inner.reads_columns || work->transposes || rows < cells / 2;
    return (TileShape){lanes, rows, is_wide ? power_within(smaller(cells / rows, work->length / lanes)) : 1};
}

static void split_fold(const Scheduling *s) {
    const GpuTuning *tuning = s->tuning;
    int64_t length = s->work.inner.length, threads = s->launch->items * WARP_THREADS;
    int64_t parts = smaller(divide_up(LEAST_CELLS * tuning->plenty_of_threads, threads), tuning->most_split_parts);
    int64_t extent = smaller(round_up(divide_up(length, parts), tuning->split_part), tuning->longest_serial_fold);
    s->schedule->gpu.folding = FOLDING_SPLIT;
    s->frame->extents[0] = round_up(extent, TILE_UNROLLING);
    s->frame->blocks = divide_up(length, s->frame->extents[0]);
    s->launch->partial_words = saturating_product(saturating_product(s->work.elements, s->frame->blocks),
                                                  total_fields(s->kernel->nests.items[1]->node));
}

static void schedule_tiles(const Scheduling *s, TileShape tile) {
    GpuSchedule *gpu = &s->schedule->gpu;
    Frame *frame = s->frame;
    int rank = s->launch->base.rank, down = down_axis(s);
    gpu->team = TEAM_WARP;
    gpu->tile_lanes = (uint8_t)tile.lanes;
    gpu->down = (int8_t)down;
    gpu->folding = s->work.inner.elements > LONGEST_SHORT_FOLD ? FOLDING_LONG : FOLDING_SHORT;
    gpu->loop_nodes = (int16_t)s->tuning->tile_loop_nodes;
    set_runs(s, tile.rows, tile.columns);
    memcpy(frame->counts, frame->sizes, sizeof frame->counts);
    if (down >= 0)
        frame->counts[down] = divide_up(frame->sizes[down], tile.rows * (WARP_THREADS / tile.lanes));
    frame->counts[rank - 1] = divide_up(s->work.length, tile.columns * tile.lanes);
    s->launch->teams = s->launch->items = volume(rank, frame->counts);
}

bool try_register_tiles(const Scheduling *s) {
    if (!s->work.elements || !can_tile_registers(s->kernel))
        return false;
    if (try_library_product(s)) {
        schedule_tiles(s, (TileShape){WARP_THREADS, fills_card_with_tiles(s) ? LEAST_CELLS : 1, 1});
        s->schedule->gpu.folding = FOLDING_LIBRARY;
        return true;
    }
    int64_t least_length = smaller(s->tuning->warp_row, is_matrix_product(s) ? s->tuning->transpose_lanes : INT64_MAX);
    bool shares_reads = !s->work.inner.reads_own && s->work.length >= least_length;
    bool splits = gains_by_splitting(s) && is_enabled(s->switches, SWITCH_GPU_SPLIT_FOLDS);
    bool gains = s->kernel->nested ? shares_reads && (splits || gains_by_whole_folds(s)) : gains_by_shared_loads(s);
    if (!gains || !take_switch(s->switches, SWITCH_GPU_REGISTER_TILES))
        return false;
    schedule_tiles(s, shape_tile(s));
    if (splits && take_switch(s->switches, SWITCH_GPU_SPLIT_FOLDS))
        split_fold(s);
    return true;
}
