// Which maps run in patches, and of what shape.
#include "runtime/cuda/placing.h"

#include <string.h>

typedef struct Patch {
    int64_t lanes, rows, columns; // as in the variant
} Patch;

static int64_t stored_bytes(const Kernel *kernel) {
    int64_t bytes = 0;
    EACH (argument, kernel->arguments)
        bytes += argument.role == ROLE_OUTPUT ? type_size(argument.value->type) : 0;
    return larger(bytes, 1);
}

// What the registers hold of totals or results, or what keeps the memory busy; and no more than leaves work for every thread.
static int64_t cells_per_thread(const Launch *launch, const Space *space) {
    enum { MOST_TOTAL_BYTES = 256, FOLDING_CELLS = 32, CROSSING_CELLS = 16, STENCIL_CELLS = 8 };
    int64_t cells = space->inner_columns ? smaller(FOLDING_CELLS, MOST_TOTAL_BYTES / space->total_bytes)
                    : space->crosses     ? CROSSING_CELLS : STENCIL_CELLS;
    cells = smaller(cells, (space->inner_columns ? MOST_TOTAL_BYTES : MOST_TOTAL_BYTES / 2) / stored_bytes(launch->kernel));
    return power_within(
        smaller(smaller(cells, most_copies(launch->kernel->weight)), larger(4, space->elements / PLENTY)));
}

// Folds that read both a row and a column share most in a square of totals.
static Patch shape_patch(const Launch *launch, const Space *space, int64_t height) {
    enum { CROSSING_LANES = 8, MOST_ROWS = 8, COLUMN_BYTES = 32 };
    int64_t cells = cells_per_thread(launch, space), lanes = space->crosses ? CROSSING_LANES : WARP_THREADS;
    int64_t rows = power_within(smaller(cells, height / (WARP_THREADS / lanes)));
    if (space->inner_columns)
        rows = smaller(rows, larger(1, COLUMN_BYTES / power_within(space->total_bytes)));
    rows = smaller(rows, MOST_ROWS);
    bool wide = space->inner_columns || space->crosses || rows < cells / 2;
    return (Patch){lanes, rows, wide ? power_within(smaller(cells / rows, space->length / lanes)) : 1};
}

bool takes_patches(const Launch *launch, const Space *space) {
    if (!can_take_patches(launch->kernel) || launch->frame->sizes[launch->rank - 2] < 4)
        return false;
    if (!launch->kernel->nested)
        return space->crosses ? space->length >= 8 : space->gathers && space->length >= WARP_THREADS;
    return !space->inner_own && space->length >= WARP_THREADS && space->inner_elements <= MOST_SERIAL &&
           (space->elements >= PLENTY || space->inner < WARP_THREADS);
}

void place_patches(Launch *launch, const Space *space, Placing *placing) {
    Frame *frame = launch->frame;
    int last = launch->rank - 1;
    Patch patch = shape_patch(launch, space, frame->sizes[last - 1]);
    launch->variant[VARIANT_TEAM] = (Variant)(placing->team = TEAM_WARP);
    launch->variant[VARIANT_PATCH] = (Variant)patch.lanes;
    launch->variant[VARIANT_RUNS] = (Variant)patch.rows;
    launch->variant[VARIANT_RUN] = (Variant)patch.columns;
    memcpy(frame->counts, frame->sizes, sizeof frame->counts);
    frame->counts[last - 1] = divide_up(frame->sizes[last - 1], patch.rows * (WARP_THREADS / patch.lanes));
    frame->counts[last] = divide_up(space->length, patch.columns * patch.lanes);
    placing->teams = placing->items = volume(launch->rank, frame->counts);
}

