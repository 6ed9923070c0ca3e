// Cuts a launch into tiles and picks its variant. Tile edges depend on sizes and strides alone, and threads take whole
// tiles: that is why results have the same bits on any number of threads.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TILE_COST = 8192,    // instructions
    MOST_TILE = 32768,   // elements, so that a scan's tile stays in cache between its phases
    PLENTY = 16,         // tiles
    HEAVY_LANES = 16,    // a tile's least extent when a full one would be far too costly
    CROSS_EXTENT = 128,  // for a transpose: a few cache lines each way
    ACROSS_LANES = 1024, // when lanes go across rows: how many rows a tile has at most,
    ACROSS_DEPTH = 64,   // and the least that it takes of each
    LONG_SEGMENT = 32,   // elements, on average
    SHORT_ROW = 64,      // its segments go one by one, as long ones do
    MANY_ROWS = 16,      // this many rows, up to the next length, are not cut
    WHOLE_ROW = 1 << 17,
    PAIR_COST = 20 * TILE_COST,
    DISTANT_BYTES = 4 << 20,
};

static const double NANOSECONDS_PER_INSTRUCTION = 0.3;

static void measure_space(Launch *launch) {
    const Kernel *kernel = launch->kernel;
    int64_t *sizes = launch->frame->sizes;
    integers_of(launch->call, kernel_sizes(kernel->node), sizes);
    for (int axis = 0; axis < launch->rank; axis++) // when preparing, no check has refused a negative constant
        sizes[axis] = larger(sizes[axis], 0);
    if (is_segmented(kernel)) {
        int64_t segments = array_of(launch->call, kernel_offsets(kernel->node))->shape[0] - 1;
        launch->schedule->long_segments = sizes[launch->rank - 1] / LONG_SEGMENT > segments ||
                                          (launch->rank > 1 && sizes[launch->rank - 1] <= SHORT_ROW);
        launch->schedule->sparse_segments = sizes[launch->rank - 1] < segments;
        sizes[launch->rank - 1] += smaller(segments, INT64_MAX - sizes[launch->rank - 1]);
    }
    if (!takes_rows(kernel) && !volume(launch->rank, sizes))
        memset(sizes, 0, sizeof launch->frame->sizes);
    join_axes(launch);
}

// ---- Tiles ----

// A carry moves between cores for each tile of a scan, so those grow further while there are plenty.
static int64_t tile_elements(const Launch *launch) {
    int64_t all = volume(launch->rank, launch->frame->sizes), elements = MOST_TILE;
    double each = layout_of(launch)->estimate.cost / fmax(1, (double)all);
    while (elements > 1 &&
           (double)elements * each > TILE_COST * (is_chained(launch->kernel) && all / elements >= PLENTY ? 6 : 1))
        elements /= 2;
    return elements;
}

// Multiplies the tile's extent along `axis` by up to `factor`, and returns what is left of that.
static int64_t grow_tile(const Launch *launch, int axis, int64_t factor) {
    Frame *frame = launch->frame;
    int64_t old = frame->extents[axis], wanted = old * factor, size = larger(frame->sizes[axis], 1);
    // Equal tiles, in a number that a few threads can share equally.
    int64_t count = smaller(size, INT64_MAX / 2) / wanted + (size % wanted >= wanted / 2);
    if (count >= 1)
        wanted = divide_up(size, count < 3 ? count : (count + 2) / 4 * 4);
    if (axis == lane_axis(launch)) {
        bool heavy =
            layout_of(launch)->estimate.cost / (double)size * TILE_MULTIPLE > 64 * TILE_COST && launch->rank == 1;
        // With tiles to spare, each may be wide enough for the unmasked loop.
        int64_t least = size >= 256 * (int64_t)HEAVY_LANES ? 2 * HEAVY_LANES : HEAVY_LANES;
        wanted = round_up(wanted, heavy && !is_chained(launch->kernel) ? least : TILE_MULTIPLE);
    }
    frame->extents[axis] = smaller(size, wanted);
    return larger(1, factor * old / frame->extents[axis]);
}

// Finding a tile's segments takes a search, so tiles are long, and those of a long fold longer still.
static int64_t segment_extent(const Launch *launch, int64_t budget) {
    bool bounded = launch->kernel->sinks.scans || flags_segments(launch->kernel, launch->schedule);
    int64_t share = bounded ? 0 : launch->frame->sizes[launch->rank - 1] / (2 * (int64_t)PLENTY);
    return smaller(4 * budget, larger(SEGMENT_EXTENT * 5 / 8, share));
}

// Some axes need a certain extent before the rest share what is left of the tile.
static int64_t reserve_extents(const Launch *launch, int64_t budget) {
    const Kernel *kernel = launch->kernel;
    const int64_t *sizes = launch->frame->sizes;
    int last = launch->rank - 1, lanes = lane_axis(launch), cross = layout_of(launch)->estimate.cross_axis;
    if (is_segmented(launch->kernel) && (lanes < 0 || lanes == last))
        return segment_extent(launch, budget);
    if (takes_rows(kernel) && lanes >= 0 && lanes < last) {
        int64_t rows = larger(1, smaller(sizes[lanes], ACROSS_LANES));
        int64_t depth =
            sizes[last] <= 2 * (int64_t)ACROSS_DEPTH ? larger(sizes[last], 1) : larger(ACROSS_DEPTH, budget / rows);
        grow_tile(launch, last, depth);
        return larger(budget / depth, depth >= ACROSS_DEPTH && cross < 0 ? rows : 1);
    }
    if (lanes >= 0 && lanes == last - 1 && sizes[last] <= MOST_FIXED_SIZE)
        return grow_tile(launch, last, larger(sizes[last], 1)) * larger(1, budget / larger(sizes[last], 1));
    if (cross >= 0 && cross != lanes && lanes >= 0 && !launch->kernel->row_major) {
        grow_tile(launch, cross, CROSS_EXTENT);
        return larger(TILE_MULTIPLE, budget / launch->frame->extents[cross]);
    }
    if (takes_rows(kernel) && volume(last, sizes) >= MANY_ROWS && sizes[last] <= WHOLE_ROW)
        return larger(budget, sizes[last]);
    return budget;
}

static void shape_tiles(Launch *launch) {
    Frame *frame = launch->frame;
    int lanes = lane_axis(launch), last = launch->rank - 1;
    for (int axis = 0; axis <= last; axis++)
        frame->extents[axis] = 1;
    int64_t budget = reserve_extents(launch, tile_elements(launch));
    if (lanes >= 0)
        budget = grow_tile(launch, lanes, budget);
    for (int at = 0; at <= last; at++) {
        int axis = lanes == 0 ? at : last - at;
        if (axis != lanes)
            budget = grow_tile(launch, axis, budget);
    }
}

// A scan of a few microseconds has no time to pass carries along. It gets two tiles: a front and the rest.
static void pair_tiles(const Launch *launch) {
    Frame *frame = launch->frame;
    int last = launch->rank - 1;
    if (!is_chained(launch->kernel) || is_segmented(launch->kernel) || volume(last, frame->sizes) != 1)
        return;
    int64_t size = frame->sizes[last];
    if (frame->extents[last] < size && size <= WHOLE_ROW && layout_of(launch)->estimate.cost <= PAIR_COST)
        frame->extents[last] = smaller(size, round_up(chain_front(size), TILE_MULTIPLE));
}

// A fold of nothing still has a tile, which gives its seed.
static void count_tiles(Launch *launch) {
    Frame *frame = launch->frame;
    const Kernel *kernel = launch->kernel;
    int last = launch->rank - 1;
    for (int axis = 0; axis <= last; axis++) {
        bool reduced = skeleton_of(kernel)->has_total && (axis == last || folds_whole(kernel));
        frame->counts[axis] = larger(reduced, divide_up(frame->sizes[axis], frame->extents[axis]));
    }
    layout_of(launch)->tiles = volume(launch->rank, frame->counts);
    frame->blocks = folds_whole(kernel) ? layout_of(launch)->tiles : takes_rows(kernel) ? frame->counts[last] : 1;
    launch->rows = takes_rows(kernel) ? volume(last, frame->sizes) : 1;
    double cost =
        layout_of(launch)->estimate.cost * NANOSECONDS_PER_INSTRUCTION / (double)larger(layout_of(launch)->tiles, 1);
    layout_of(launch)->tile_cost = 1 + (int64_t)fmin(cost, 1e12);
}

// ---- Partials ----

// They lie block by block, so that lanes across rows are contiguous. A fold of one block writes its result instead.
static void lay_out_partials(Launch *launch, Argument argument) {
    Word *strides = words_of(launch, argument) + 1;
    int64_t stride = 1;
    for (int axis = argument.rank - 2; axis >= 0; axis--) {
        strides[axis].integer = writes_result(launch) ? array_of(launch->call, argument.value)->strides[axis] : stride;
        stride = saturating_product(stride, launch->frame->sizes[axis]);
    }
    strides[argument.rank - 1].integer = stride;
}

// ---- The variant ----

static bool is_written_once(const Kernel *kernel, const Value *output) {
    return made_by(output, OP_STORE) || only_totals_rows(kernel);
}

static bool can_stream(const Launch *launch, const Array *array) {
    bool aligned = (uintptr_t)array->data % STREAM_ALIGNMENT == 0 && array->strides[lane_axis(launch)] == 1;
    for (int axis = 0; axis < array->rank; axis++)
        if (axis != lane_axis(launch) && launch->frame->sizes[axis] > 1)
            aligned &= array->strides[axis] * type_size(array->type) % STREAM_ALIGNMENT == 0;
    return aligned;
}

bool should_stream(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    if (!layout_of(launch)->large || lane_axis(launch) == NO_LANES || is_segmented(kernel) ||
        layout_of(launch)->estimate.cross_axis >= 0)
        return false;
    if (only_totals_rows(kernel) && (!writes_result(launch) || lane_axis(launch) == launch->rank - 1))
        return false;
    EACH (output, kernel->arguments) {
        if (output.role != ROLE_OUTPUT || !is_written_once(kernel, output.value))
            continue;
        const Array *array = array_of(launch->call, output.value);
        if (output.rank > launch->rank || !can_stream(launch, array))
            return false;
        // What replaces an input is in the cache already.
        EACH (input, kernel->arguments)
            if (input.in_step && array_of(launch->call, input.value)->data == array->data)
                return false;
    }
    return true;
}

// A stride is fixed only where that gives better code, since each value is another variant to compile.
static bool fixes_stride(const Launch *launch, int at, int axis) {
    Argument argument = launch->kernel->arguments.items[at];
    int64_t stride = words_of(launch, argument)[1 + axis].integer;
    bool per_row = argument.role == ROLE_PARTIAL || (argument.role == ROLE_OUTPUT && made_by(argument.value, OP_FOLD));
    bool moves = per_row ? axis == lane_axis(launch) && axis < launch->rank - 1 && !folds_whole(launch->kernel)
                         : layout_of(launch)->moves[at] >> axis & 1;
    if (llabs(stride) == 1 &&
        (moves || (!per_row && (axis == argument.rank - 1 || layout_of(launch)->estimate.cross_axis >= 0))))
        return true;
    return moves && !per_row && !layout_of(launch)->estimate.small && llabs(stride) <= MOST_FIXED_STRIDE;
}

// A short loop that all lanes share is written out, and short rows that they read side by side are loaded whole.
static int16_t fixed_size(const Launch *launch, int at, int axis) {
    Argument argument = launch->kernel->arguments.items[at];
    const Word *words = words_of(launch, argument);
    int64_t size = words[argument.rank ? 1 + argument.rank + axis : 0].integer;
    bool pays = argument.rank ? argument.role != ROLE_PARTIAL && axis > 0 && axis == argument.rank - 1 &&
                                    layout_of(launch)->moves[at] >> (axis - 1) & 1 && words[axis].integer == size
                              : layout_of(launch)->moves[at];
    return pays && !layout_of(launch)->estimate.small && size > 0 && size <= MOST_FIXED_SIZE ? (int16_t)size : 0;
}

// The entries of a table that registers might hold, rounded up; or 0. A size that is a constant needs no new variant.
static int table_entries(const Launch *launch, Argument argument) {
    const Array *array = array_of(launch->call, argument.value);
    int64_t entries = array_elements(array);
    bool pays = !layout_of(launch)->estimate.small || is_constant(argument.value->shape.items[0]);
    if (!pays || argument.in_step || !is_packed(array) || !entries)
        return 0;
    return entries <= 8 ? 8 : entries <= 16 ? 16 : entries <= 32 ? 32 : 0;
}

static void describe_argument(Launch *launch, int at) {
    Argument argument = launch->kernel->arguments.items[at];
    ArgumentSchedule *fixed = argument_schedule(launch->schedule, at);
    if (argument.role == ROLE_PARTIAL)
        lay_out_partials(launch, argument);
    const Array *array = argument.role == ROLE_PARTIAL ? NULL : array_of(launch->call, argument.value);
    bool jumps = layout_of(launch)->estimate.jumps >> at % 64 & 1 && array && argument.rank;
    fixed->flat = argument.role == ROLE_INPUT && launch->kernel->unflattens && is_one_run(array);
    fixed->distant = jumps && array_bytes(array) >= DISTANT_BYTES;
    fixed->table_entries = (uint8_t)(jumps && argument.role == ROLE_INPUT ? table_entries(launch, argument) : 0);
    if (argument.is_size)
        fixed->sizes[0] = fixed_size(launch, at, 0);
    for (int axis = 0; axis < argument.rank; axis++) {
        if (fixes_stride(launch, at, axis))
            fix_stride(fixed, axis, words_of(launch, argument)[1 + axis].integer);
        fixed->sizes[axis] = fixed_size(launch, at, axis);
    }
}

static RowFit describe_rows(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    bool sums_rows = kernel->sinks.sums && takes_rows(kernel) && !is_segmented(kernel);
    if (!sums_rows || launch->rank < 2 || launch->frame->blocks > 1)
        return ROWS_CUT;
    int last = launch->rank - 1;
    if (lane_axis(launch) == last && launch->frame->sizes[last] <= LONGEST_SHORT_ROW &&
        !layout_of(launch)->estimate.small)
        return ROWS_SHORT;
    return kernel->sinks.scans ? ROWS_WHOLE : ROWS_CUT;
}

// A result that would fit the cache is still pushed out of it by inputs that are much larger.
static bool stores_past_cache(const Launch *launch) {
    double bytes = 0;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT && argument.rank &&
            (is_written_once(launch->kernel, argument.value) || made_by(argument.value, OP_COMPACT)))
            bytes += (double)array_bytes(array_of(launch->call, argument.value));
    double cache = (double)launch->call->engine->cache_bytes;
    return bytes >= cache || (bytes >= cache / 8 && kernel_bytes(launch->call, launch->kernel) >= 3 * cache);
}

void lay_out(Launch *launch) {
    clear_schedule(launch->schedule, launch->kernel);
    measure_space(launch);
    estimate_launch(launch);
    shape_tiles(launch);
    pair_tiles(launch);
    count_tiles(launch);
    choose_strategy(launch);
    launch->schedule->rows = describe_rows(launch);
    layout_of(launch)->large = stores_past_cache(launch);
    layout_of(launch)->caching = plan_caching(launch);
    for (int at = 0; at < launch->kernel->arguments.count; at++)
        describe_argument(launch, at);
    launch->stale = false;
    cpu_launch(launch)->pace->settled_launches = cpu_launch(launch)->pace->spent = 0;
}
