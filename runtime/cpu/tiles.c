// Cuts a launch into tiles. Their edges depend on sizes and strides alone, and threads take whole tiles: that is why
// results have the same bits on any number of threads.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"
#include "runtime/cpu/contraction.h"

#include <math.h>

// The elements that a tile should have: a power of two.
static int64_t tile_elements(const Launch *launch) {
    const Tuning *tuning = tuning_of(launch);
    int64_t all = volume(launch->rank, launch->frame->sizes), elements = tuning->largest_tile;
    double element_cost = layout_of(launch)->estimate.cost / fmax(1, (double)all);
    // Each tile of an ordered permute may have a queue that passes between cores, which a few updates would not repay.
    const Node *permute = launch->kernel->permute;
    int64_t fewest = permute && needs_fixed_order(permute) ? smaller(all / tuning->queued_tiles, MOST_LANES) : 1;
    for (; elements > larger(fewest, 1); elements /= 2) {
        bool spares_carries = is_chained(launch->kernel) && all / elements >= tuning->plenty_of_tiles;
        int64_t most_cost = tuning->tile_cost * (spares_carries ? tuning->chained_tile_factor : 1);
        if ((double)elements * element_cost <= (double)most_cost)
            break;
    }
    return elements;
}

// What a tile's extent along the lane axis, of that size, is a multiple of.
static int64_t lane_multiple(const Launch *launch, int64_t size) {
    const Tuning *tuning = tuning_of(launch);
    double elements = (double)volume(launch->rank, launch->frame->sizes);
    const NestSchedule *nest = launch->schedule->nests;
    if (nest->halvings)
        return larger(MOST_LANES, (int64_t)nest->narrow << nest->halvings);
    bool is_heavy = layout_of(launch)->estimate.cost / elements > (double)tuning->tile_cost;
    bool has_few_rows =
        launch->rank == 1 || (launch->kernel->skeleton == SKELETON_MAP && elements < 4.0 * (double)size);
    if (!is_heavy || !has_few_rows || is_chained(launch->kernel))
        return MOST_LANES;
    bool has_wide_elements = launch->kernel->profile.bytes[lane_axis(launch)].smallest == 8;
    if (size <= tuning->heavy_extent && has_wide_elements)
        return LEAST_HEAVY_EXTENT;
    // With tiles to spare, each may be wide enough for the unmasked loop.
    int64_t least = round_up(tuning->heavy_extent, STREAM_ALIGNMENT);
    return size / least >= 256 ? 2 * least : least;
}

// Multiplies the tile's extent along `axis` by up to `factor`, and returns what is left of that.
static int64_t grow_tile(const Launch *launch, int axis, int64_t factor) {
    Frame *frame = launch->frame;
    int64_t old = frame->extents[axis], wanted = old * factor, size = larger(frame->sizes[axis], 1);
    // Equal tiles, in a number that a few threads can share equally.
    int64_t count = smaller(size, INT64_MAX / 2) / wanted + (size % wanted >= wanted / 2);
    if (count >= 1)
        wanted = divide_up(size, count < 3 ? count : (count + 2) / 4 * 4);
    if (axis == lane_axis(launch))
        wanted = round_up(wanted, lane_multiple(launch, size));
    frame->extents[axis] = smaller(size, wanted);
    return larger(1, factor * old / frame->extents[axis]);
}

// Finding a tile's segments takes a search, so tiles are long. Those of a long fold are longer still, unless their
// flags must fit the staging area.
static int64_t segmented_budget(const Launch *launch, int64_t budget) {
    const Tuning *tuning = tuning_of(launch);
    bool is_bounded = is_scan(launch->kernel) || launch->schedule->segments == SEGMENTS_FLAGGED;
    int64_t share = is_bounded ? 0 : launch->frame->sizes[launch->rank - 1] / (2 * tuning->plenty_of_tiles);
    return smaller(4 * budget, larger(tuning->segment_extent, share));
}

// Lanes that go across the rows of a fold or a scan pay for each piece of a row, so they take a long piece.
static int64_t reserve_depth(const Launch *launch, int64_t budget) {
    const Tuning *tuning = tuning_of(launch);
    int64_t length = launch->frame->sizes[launch->rank - 1];
    int64_t rows = larger(1, smaller(launch->frame->sizes[lane_axis(launch)], tuning->across_rows));
    // The code for rows of a short, fixed length takes them to be whole.
    bool stays_whole = length <= larger(2 * tuning->across_depth, MOST_FIXED_SIZE);
    int64_t depth = stays_whole ? larger(length, 1) : larger(tuning->across_depth, budget / rows);
    grow_tile(launch, launch->rank - 1, depth);
    bool takes_all_rows = depth >= tuning->across_depth && layout_of(launch)->estimate.cross_axis < 0;
    return larger(budget / depth, takes_all_rows ? rows : 1);
}

// Gives their extent to the axes that need a certain one, and returns the factor that is left for the rest to share.
static int64_t reserve_extents(const Launch *launch, int64_t budget) {
    const Kernel *kernel = launch->kernel;
    const Tuning *tuning = tuning_of(launch);
    const int64_t *sizes = launch->frame->sizes;
    int last = launch->rank - 1, lanes = lane_axis(launch), cross = layout_of(launch)->estimate.cross_axis;
    bool crosses_rows = lanes != NO_LANES && lanes < last;
    if (is_segmented(kernel) && !crosses_rows)
        return segmented_budget(launch, budget);
    if (takes_rows(kernel) && crosses_rows)
        return reserve_depth(launch, budget);
    if (crosses_rows && lanes == last - 1 && sizes[last] <= MOST_FIXED_SIZE)
        return grow_tile(launch, last, larger(sizes[last], 1)) * larger(1, budget / larger(sizes[last], 1));
    bool transposes = lanes != NO_LANES && cross >= 0 && cross != lanes;
    if (transposes && !kernel->row_major) {
        grow_tile(launch, cross, tuning->cross_extent);
        return larger(MOST_LANES, budget / launch->frame->extents[cross]);
    }
    if (takes_rows(kernel) && volume(last, sizes) >= tuning->many_rows && sizes[last] <= tuning->whole_row)
        return larger(budget, sizes[last]);
    return budget;
}

static void shape_tiles(Launch *launch) {
    int lanes = lane_axis(launch), last = launch->rank - 1;
    for (int axis = 0; axis <= last; axis++)
        launch->frame->extents[axis] = 1;
    int64_t budget = reserve_extents(launch, tile_elements(launch));
    if (lanes != NO_LANES)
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
    const Tuning *tuning = tuning_of(launch);
    int last = launch->rank - 1;
    if (!is_chained(launch->kernel) || is_segmented(launch->kernel) || volume(last, frame->sizes) != 1)
        return;
    int64_t size = frame->sizes[last];
    bool is_short = size <= tuning->whole_row && layout_of(launch)->estimate.cost <= (double)tuning->two_tile_cost;
    if (frame->extents[last] < size && is_short && take_switch(switches_of(launch->call), SWITCH_PAIR_TILES))
        frame->extents[last] = smaller(size, round_up(chain_front(size), MOST_LANES));
}

static void count_tiles(Launch *launch) {
    Frame *frame = launch->frame;
    Layout *layout = layout_of(launch);
    const Kernel *kernel = launch->kernel;
    int last = launch->rank - 1;
    for (int axis = 0; axis <= last; axis++) {
        bool needs_a_tile = skeleton_of(kernel)->has_total && (axis == last || folds_whole(kernel));
        frame->counts[axis] = larger(needs_a_tile, divide_up(frame->sizes[axis], frame->extents[axis]));
    }
    layout->tiles = volume(launch->rank, frame->counts);
    frame->blocks = folds_whole(kernel) ? layout->tiles : takes_rows(kernel) ? frame->counts[last] : 1;
    launch->rows = takes_rows(kernel) ? volume(last, frame->sizes) : 1;
    double time = layout->estimate.cost * (double)tuning_of(launch)->instruction_time / 1000;
    layout->tile_cost = 1 + (int64_t)fmin(time / (double)larger(layout->tiles, 1), 1e12);
}

// They lie block by block, so that lanes across rows are contiguous. A fold of one block writes its result instead.
static void lay_out_partials(const Launch *launch, Argument partial) {
    Word *strides = words_of(launch, partial) + 1;
    int64_t stride = 1;
    for (int axis = partial.rank - 2; axis >= 0; axis--) {
        strides[axis].integer = writes_result(launch) ? array_of(launch->call, partial.value)->strides[axis] : stride;
        stride = saturating_product(stride, launch->frame->sizes[axis]);
    }
    strides[partial.rank - 1].integer = stride;
}

void cut_into_tiles(Launch *launch) {
    if (runs_contracted(launch))
        shape_contracted_tiles(launch);
    else
        shape_tiles(launch);
    pair_tiles(launch);
    count_tiles(launch);
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL)
            lay_out_partials(launch, argument);
}
