// Which maps run in patches, and of what shape.
#include "runtime/cuda/placing.h"

#include <string.h>

enum { CROSSING_LANES = 8, LEAST_HEIGHT = WARP_THREADS / CROSSING_LANES, LEAST_PART = 64 };

typedef struct Patch {
    int64_t lanes, rows, columns; // as in the variant
} Patch;

static int64_t stored_bytes(const Kernel *kernel) {
    int64_t bytes = 0;
    EACH (argument, kernel->arguments)
        bytes += argument.role == ROLE_OUTPUT ? type_size(argument.value->type) : 0;
    return larger(bytes, 1);
}

// What the registers hold of totals or results, or what keeps the memory busy; and no more than leaves work for every
// thread.
static int64_t cells_per_thread(const Launch *launch, const Space *space) {
    enum { MOST_TOTAL_BYTES = 256, FOLDING_CELLS = 32, CROSSING_CELLS = 16, STENCIL_CELLS = 8 };
    int64_t cells = space->inner_columns ? smaller(FOLDING_CELLS, MOST_TOTAL_BYTES / space->total_bytes)
                    : space->crosses     ? CROSSING_CELLS
                                         : STENCIL_CELLS;
    cells =
        smaller(cells, (space->inner_columns ? MOST_TOTAL_BYTES : MOST_TOTAL_BYTES / 2) / stored_bytes(launch->kernel));
    return power_within(
        smaller(smaller(cells, most_copies(launch->kernel->weight)), larger(4, space->elements / PLENTY)));
}

// Folds that read both a row and a column share most in a square of totals.
static Patch shape_patch(const Launch *launch, const Space *space, int64_t height) {
    enum { MOST_ROWS = 8, COLUMN_BYTES = 32 };
    int64_t cells = cells_per_thread(launch, space),
            lanes = space->crosses && height >= LEAST_HEIGHT ? CROSSING_LANES : WARP_THREADS;
    int64_t rows = power_within(smaller(cells, height / (WARP_THREADS / lanes)));
    if (space->inner_columns)
        rows = smaller(rows, larger(1, COLUMN_BYTES / power_within(space->total_bytes)));
    rows = smaller(rows, MOST_ROWS);
    bool wide = space->inner_columns || space->crosses || rows < cells / 2;
    return (Patch){lanes, rows, wide ? power_within(smaller(cells / rows, space->length / lanes)) : 1};
}

static const Node *only_fold(const Launch *launch) {
    return launch->kernel->nests.items[1]->node;
}

static int down_axis(const Launch *launch, const Space *space) {
    bool turns = !launch->kernel->nested && space->crossed >= 0 && launch->frame->sizes[space->crossed] >= LEAST_HEIGHT;
    return turns ? space->crossed : launch->rank - 2;
}

static int64_t height_of(const Launch *launch, const Space *space) {
    return launch->rank > 1 ? launch->frame->sizes[down_axis(launch, space)] : 1;
}

// A team that was lent to a fold down the columns of an array would read one element from each line of it.
static bool splits_fold(const Launch *launch, const Space *space) {
    return launch->kernel->nested == 1 && space->inner_by_outer && kernel_sizes(only_fold(launch)).count == 1 &&
           space->inner >= 2 * (int64_t)LEAST_PART &&
           (space->elements < 4 * (int64_t)PLENTY || space->inner > MOST_SERIAL);
}

static bool shares_folds(const Launch *launch, const Space *space) {
    if (space->inner_own || space->length < WARP_THREADS)
        return false;
    if (splits_fold(launch, space))
        return true;
    if (launch->rank == 1)
        return !space->crosses && space->inner_elements <= MOST_SERIAL && space->elements >= 4 * (int64_t)PLENTY;
    return space->inner_elements <= MOST_SERIAL && height_of(launch, space) >= LEAST_HEIGHT &&
           (space->elements >= PLENTY || space->inner < WARP_THREADS);
}

bool takes_patches(const Launch *launch, const Space *space) {
    if (!space->elements || !can_take_patches(launch->kernel))
        return false;
    if (launch->kernel->nested)
        return shares_folds(launch, space);
    return height_of(launch, space) >= LEAST_HEIGHT &&
           (space->crosses ? space->length >= CROSSING_LANES : space->gathers && space->length >= WARP_THREADS);
}

static void place_parts(Launch *launch, const Space *space, Placing *placing) {
    enum { MOST_PARTS = 256 };
    int64_t wanted = smaller(divide_up(4 * (int64_t)PLENTY, placing->items * WARP_THREADS), MOST_PARTS);
    int64_t extent = smaller(round_up(divide_up(space->inner, wanted), LEAST_PART), MOST_SERIAL);
    launch->schedule->gpu.folding = FOLDING_SPLIT;
    launch->frame->extents[0] = extent;
    launch->frame->blocks = divide_up(space->inner, extent);
    placing->partial_words =
        saturating_product(saturating_product(space->elements, launch->frame->blocks), total_fields(only_fold(launch)));
}

void place_patches(Launch *launch, const Space *space, Placing *placing) {
    Frame *frame = launch->frame;
    int down = down_axis(launch, space);
    Patch patch = shape_patch(launch, space, height_of(launch, space));
    launch->schedule->gpu.team = placing->team = TEAM_WARP;
    launch->schedule->gpu.patch = (uint8_t)patch.lanes;
    launch->schedule->gpu.down = (int8_t)down;
    launch->schedule->gpu.runs = (uint8_t)patch.rows;
    launch->schedule->gpu.run = (uint8_t)patch.columns;
    launch->schedule->gpu.folding = space->inner_elements > LONGEST_SHORT_FOLD ? FOLDING_LONG : FOLDING_SHORT;
    memcpy(frame->counts, frame->sizes, sizeof frame->counts);
    if (down >= 0)
        frame->counts[down] = divide_up(frame->sizes[down], patch.rows * (WARP_THREADS / patch.lanes));
    frame->counts[launch->rank - 1] = divide_up(space->length, patch.columns * patch.lanes);
    placing->teams = placing->items = volume(launch->rank, frame->counts);
    if (splits_fold(launch, space))
        place_parts(launch, space, placing);
}
