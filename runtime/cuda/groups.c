// Which segmented folds give each segment a group of lanes, and of how many.
#include "runtime/cuda/placing.h"

static int64_t segment_count(const Launch *launch) {
    return array_of(launch->call, kernel_offsets(launch->kernel->node))->shape[0] - 1;
}

// Looking at the offsets first takes as long as a scan of so many elements.
bool takes_groups(const Launch *launch, const Space *space) {
    enum { LEAST_ELEMENTS = 1 << 20, LEAST_SEGMENTS = 1 << 11 };
    return can_group_segments(launch->kernel) && space->length >= LEAST_ELEMENTS &&
           segment_count(launch) >= LEAST_SEGMENTS;
}

// A group has time for as many steps as a scan of all the elements would take.
void place_groups(Launch *launch, const Space *space, Placing *placing) {
    enum { ELEMENTS_IN_A_STEP = 1 << 16, LEAST_STEPS = 32, LANE_ELEMENTS = 4 };
    int64_t runs = smaller(2, elements_per_thread(launch->kernel));
    int64_t lanes =
        power_within(smaller(launch->frame->sizes[0] / segment_count(launch) / LANE_ELEMENTS, WARP_THREADS));
    launch->schedule->gpu.team = placing->team = TEAM_WARP;
    launch->schedule->gpu.group = (uint8_t)lanes;
    launch->schedule->gpu.run = 1;
    launch->schedule->gpu.runs = (uint8_t)runs;
    launch->frame->extents[0] =
        smaller(LEAST_STEPS + space->length / ELEMENTS_IN_A_STEP, MOST_SERIAL / runs) * runs * lanes;
    placing->teams = placing->items = divide_up(segment_count(launch), WARP_THREADS / lanes);
}
