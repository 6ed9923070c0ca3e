// Chooses which segmented folds give each segment a group of lanes, and of how many. This is the CSR-vector method for
// a sparse product (Bell and Garland, 2009), which a launch gives up if it finds a very long segment.
#include "runtime/cuda/schedule.h"

bool try_segment_groups(const Scheduling *s) {
    const GpuTuning *tuning = s->tuning;
    if (s->launch->has_long_segment || !can_group_segments(s->kernel))
        return false;
    // The offsets must be looked at first, which takes as long as a scan of a smaller row would.
    int64_t segments = segment_count(&s->launch->base);
    bool gains = s->work.length >= tuning->least_grouped_elements && segments >= tuning->least_grouped_segments;
    if (!gains || !take_switch(s->switches, SWITCH_GPU_SEGMENT_GROUPS))
        return false;

    int64_t runs = smaller(2, elements_per_thread(s));
    int64_t lanes = power_within(smaller(s->frame->sizes[0] / segments / tuning->group_lane_work, WARP_THREADS));
    int64_t steps = tuning->least_group_steps + s->work.length / tuning->elements_per_scan_step;
    s->schedule->gpu.team = TEAM_WARP;
    s->schedule->gpu.group = (uint8_t)lanes;
    set_runs(s, runs, 1);
    s->frame->extents[0] = smaller(steps, tuning->longest_serial_fold / runs) * runs * lanes;
    s->launch->teams = s->launch->items = divide_up(segments, WARP_THREADS / lanes);
    return true;
}
