// Makes the schedule and the layout of a launch, from its sizes and strides, its kernel's profile, the target and the
// tuning. Whatever decides how floats are grouped depends on neither the thread count nor any address.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"
#include "runtime/call/variants.h"
#include "runtime/cpu/loops.h"

#include <string.h>

// Along the last axis, a segmented kernel's space counts both elements and ends of segments.
static void measure_segments(Launch *launch) {
    const Tuning *tuning = tuning_of(launch);
    int64_t *length = &launch->frame->sizes[launch->rank - 1];
    int64_t segments = array_of(launch->call, kernel_offsets(launch->kernel->node))->shape[0] - 1;
    bool has_short_rows = launch->rank > 1 && *length <= tuning->short_segmented_row;
    layout_of(launch)->long_segments = *length / tuning->long_segment > segments || has_short_rows;
    layout_of(launch)->sparse_segments = *length < segments;
    *length += smaller(segments, INT64_MAX - *length);
}

static void measure_space(Launch *launch) {
    int64_t *sizes = launch->frame->sizes;
    integers_of(launch->call, kernel_sizes(launch->kernel->node), sizes);
    for (int axis = 0; axis < launch->rank; axis++) // when preparing, no check has refused a negative constant
        sizes[axis] = larger(sizes[axis], 0);
    if (is_segmented(launch->kernel))
        measure_segments(launch);
    if (!takes_rows(launch->kernel) && !volume(launch->rank, sizes))
        memset(sizes, 0, sizeof launch->frame->sizes);
    join_axes(launch);
}

// ---- Segments, rows and phases ----

static SegmentMethod best_segment_method(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    bool commutes = kernel->skeleton == SKELETON_SEGMENTED_FOLD && !kernel->sinks.ordered;
    if (lane_axis(launch) != launch->rank - 1)
        return SEGMENTS_ONE_BY_ONE;
    // A check is the sign of a gather.
    if (layout_of(launch)->long_segments)
        return commutes && kernel->weight.checks ? SEGMENTS_CROSSED : SEGMENTS_ONE_BY_ONE;
    return commutes && !layout_of(launch)->sparse_segments ? SEGMENTS_STAGED : SEGMENTS_FLAGGED;
}

static void schedule_segments(const Launch *launch) {
    Schedule *schedule = launch->schedule;
    const Tuning *tuning = tuning_of(launch);
    SegmentMethod method = best_segment_method(launch);
    if (guide_of(launch) && guide_of(launch)->segments != method)
        return;
    if (method == SEGMENTS_ONE_BY_ONE || !take_switch(switches_of(launch->call), SWITCH_CROSS_SEGMENTS))
        return;
    schedule->segments = method;
    if (method == SEGMENTS_FLAGGED && layout_of(launch)->sparse_segments)
        schedule->empty_run = (uint8_t)tuning->empty_run;
    Weight weight = launch->kernel->weight;
    bool is_cheap = weight.cost <= tuning->overrun_cost && !has_own_loops(launch->kernel);
    schedule->overruns = method == SEGMENTS_STAGED && is_cheap && !weight.calls;
}

static RowFit fit_of_rows(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    int last = launch->rank - 1;
    bool sums_rows = kernel->sinks.sums && takes_rows(kernel) && !is_segmented(kernel);
    if (!sums_rows || last < 1 || launch->frame->blocks > 1)
        return ROWS_CUT;
    bool is_short = lane_axis(launch) == last && launch->frame->sizes[last] <= LONGEST_SHORT_ROW;
    if (is_short && !layout_of(launch)->estimate.small)
        return ROWS_SHORT;
    return is_chained(kernel) ? ROWS_WHOLE : ROWS_CUT;
}

static uint8_t needed_phases(const Kernel *kernel, const Schedule *schedule) {
    if (is_chained(kernel) && schedule->rows != ROWS_CUT)
        return 1 << PHASE_MAIN;
    bool merges = updates_copies(schedule->strategy) && is_known_operator(kernel->permute->body);
    bool combines = merges || schedule->strategy == STRATEGY_QUEUED;
    bool reduces = schedule->nests[0].contraction.splits;
    return (uint8_t)(skeleton_of(kernel)->phases | (unsigned)reduces << PHASE_REDUCE |
                     (unsigned)combines << PHASE_COMBINE);
}

static void shape_loops(const Launch *launch) {
    const Call *call = launch->call;
    schedule_loops(launch->schedule, launch->kernel, call->engine->target, tuning_of(launch), switches_of(call));
}

// ---- The caches ----

static bool is_written_once(const Kernel *kernel, const Value *output) {
    return (made_by(output, OP_STORE) && !output->node->traits.in_place) || only_totals_rows(kernel);
}

// A result that would fit the cache is still pushed out of it by inputs that are much larger.
static bool stores_past_cache(const Launch *launch) {
    double bytes = 0;
    EACH (output, launch->array_outputs)
        if (is_written_once(launch->kernel, output) || made_by(output, OP_COMPACT) ||
            is_shifted_scan(launch->kernel, output))
            bytes += (double)array_bytes(array_of(launch->call, output));
    double cache = (double)tuning_of(launch)->cache_bytes;
    return bytes >= cache || (bytes >= cache / 8 && kernel_bytes(launch->call, launch->kernel) >= 3 * cache);
}

// How many elements each index of the launch has in the output, if they are few, constant and adjacent; or 0.
static int64_t record_length(const Launch *launch, const Value *output) {
    enum { LONGEST_RECORD = 256 };
    const Array *array = array_of(launch->call, output);
    int64_t length = 1;
    for (int axis = array->rank - 1; axis >= launch->rank; axis--) {
        if (!is_constant(output->shape.items[axis]) || array->strides[axis] != length || !type_in(array->type, FLOATS))
            return 0;
        length *= array->shape[axis];
    }
    return length <= LONGEST_RECORD ? length : 0;
}

static bool can_stream_into(const Launch *launch, const Value *output) {
    const Array *array = array_of(launch->call, output);
    int64_t length = record_length(launch, output);
    if (!length || (uintptr_t)array->data % STREAM_ALIGNMENT != 0)
        return false;
    for (int axis = 0; axis < smaller(array->rank, launch->rank); axis++) {
        bool is_aligned = array->strides[axis] * type_size(array->type) % STREAM_ALIGNMENT == 0;
        if (axis != lane_axis(launch) && launch->frame->sizes[axis] > 1 && !is_aligned)
            return false;
    }
    // What replaces an input is in the cache already.
    EACH (input, launch->kernel->arguments)
        if (input.in_step && array_of(launch->call, input.value)->data == array->data)
            return false;
    return array->strides[lane_axis(launch)] == length;
}

static bool can_stream(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    if (lane_axis(launch) == NO_LANES || is_segmented(kernel) || layout_of(launch)->estimate.cross_axis >= 0)
        return false;
    if (only_totals_rows(kernel) && (!writes_result(launch) || lane_axis(launch) == launch->rank - 1))
        return false;
    EACH (output, launch->array_outputs)
        if (is_written_once(kernel, output) && !can_stream_into(launch, output))
            return false;
    return true;
}

void choose_streaming(const Launch *launch, bool may_stream) {
    bool streams = may_stream && layout_of(launch)->large && can_stream(launch) &&
                   take_switch(switches_of(launch->call), SWITCH_STREAM);
    if (streams == launch->schedule->streams)
        return;
    launch->schedule->streams = streams;
    if (!is_built(launch))
        shape_loops(launch);
    else if (!take_stand_in(launch))
        launch->schedule->streams = !streams;
}

// Turning back gains where a thread's share of the arrays is one to several times its core's cache. Below that it is
// all still there, and above, too little is to repay restarting the prefetcher. A kernel that can fail goes forwards,
// so that one thread always reports the same fault.
static int64_t backward_run(const Launch *launch) {
    const Call *call = launch->call;
    double caches = kernel_bytes(call, launch->kernel) / (double)tuning_of(launch)->core_cache_bytes;
    bool gains = caches > 0.75 * call->worker_count && caches < 10 * call->worker_count;
    bool has_any_order = !launch->kernel->permute && (!is_chained(launch->kernel) || launch->frame->blocks == 1);
    bool may_turn = has_any_order && !launch->kernel->weight.checks;
    if (!gains || !may_turn || !take_switch(switches_of(call), SWITCH_SWEEP_BACKWARDS))
        return 0;
    return 1 + (int64_t)((double)layout_of(launch)->tiles / caches / 4);
}

// ---- The whole schedule ----

// A step of a compiled nest is right whether or not it is launched.
static void follow_guide(const Launch *launch) {
    const Schedule *guide = guide_of(launch);
    for (int nest = 0; nest < guide->nest_count; nest++)
        launch->schedule->nests[nest].may_launch = guide->nests[nest].may_launch;
    launch->schedule->tallies &= guide->tallies;
    launch->schedule->rows_collide = guide->rows_collide;
    weaken_arguments(launch->schedule, guide);
}

static void choose_schedule(Launch *launch, Guidance guidance) {
    Schedule *schedule = clear_schedule(launch->schedule, launch->kernel);
    schedule->unguarded_cost = (uint8_t)tuning_of(launch)->unguarded_cost;
    schedule->unrolled_nodes = (uint8_t)tuning_of(launch)->unrolled_nodes;
    estimate_launch(launch);
    if (is_segmented(launch->kernel))
        schedule_segments(launch);
    cut_into_tiles(launch);
    if (launch->kernel->permute)
        choose_strategy(launch);
    RowFit rows = fit_of_rows(launch);
    bool may_fit_rows = !guidance.guide || guidance.guide->rows == rows;
    if (rows != ROWS_CUT && may_fit_rows && take_switch(switches_of(launch->call), SWITCH_WHOLE_ROW_SUMS))
        schedule->rows = rows;
    schedule->phases = needed_phases(launch->kernel, schedule);
    if (is_compiled_nest(launch->call->plan, launch->kernel))
        schedule_shared_steps(launch);
    specialise_arguments(launch);
    if (guidance.guide)
        follow_guide(launch);
    shape_loops(launch);
    keep_schedule(launch);
}

void make_schedule(Launch *launch, Guidance guidance) {
    cpu_launch(launch)->guidance = guidance;
    measure_space(launch);
    if (recall_schedule(launch))
        cut_into_tiles(launch);
    else
        choose_schedule(launch, guidance);

    Layout *layout = layout_of(launch);
    layout->large = stores_past_cache(launch);
    layout->caching = plan_caching(launch);
    layout->backward_run = backward_run(launch);
    layout->settled = launch->stale = false;
    cpu_launch(launch)->trial->settled_launches = cpu_launch(launch)->trial->spent = 0;
}

void schedule_launch(Launch *launch) {
    if (is_built(launch))
        schedule_built_launch(launch);
    else
        make_schedule(launch, (Guidance){0});
}
