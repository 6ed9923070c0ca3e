// Runs a straight pipeline a strip at a time, so that the arrays between its stages never exist whole. This is
// overlapped tiling, with the bounds inference of Ragan-Kelley and others, "Halide" (PLDI 2013).
//
//     for (each strip, which is a box of the last stage's indices, on any thread)
//         for (each stage) run it on the box that later stages will read, into this thread's own buffers
//
// The elements round a strip's edges are computed twice. An array that is needed after the pipeline has no buffer, so
// two threads may then store the same bits in one place.
#include "runtime/cpu/stages.h"

#include "runtime/call/trace.h"

#include <math.h>

// The bytes that a kernel may load past an element.
enum { OVERRUN = (INDICES_AHEAD + 2 * MOST_LANES) * sizeof(Word) };

// Along its lanes, the box of an earlier stage starts and ends on a multiple of this.
enum { BOX_MULTIPLE = 16 };

typedef struct Strips {
    const Runner *r;
    int last; // the number of the last stage
    Launch *last_launch;
    int64_t extents[MAX_RANK], counts[MAX_RANK];
    int64_t margin; // the bytes that are left on each side of the buffers
} Strips;

// ---- Bounds inference ----

// What a reader with that range of indices needs along an axis of `length`. Neighbouring ranges get ranges with no gap
// between them, and those at the ends get the ends, so that the strips cover every stage.
static Range needed_range(const Call *call, const Footprint *f, Range reader, int64_t reader_size, int64_t length) {
    Range centre = reader;
    if (!is_unscaled(f))
        centre = (Range){reader.low * f->multiplier / f->divisor, ((reader.high + 1) * f->multiplier - 1) / f->divisor};
    int64_t base = footprint_base(call, f), end = length - 1;
    centre = (Range){centre.low + base, centre.high + base};
    if (f->overhang == OVERHANG_CLAMPED)
        centre = range_clamped(centre, end);
    Range need = range_sum(centre, f->offset);
    if (f->overhang == OVERHANG_MIRRORED)
        need = (Range){smaller(need.low, 2 * end - need.high), larger(need.high, -need.low)};
    need = range_clamped(need, end);
    return (Range){reader.low ? need.low : 0, reader.high < reader_size - 1 ? need.high : end};
}

static void widen_for_lanes(const Launch *launch, IndexBox *box) {
    int lanes = lane_axis(launch);
    for (int axis = lanes; lanes != NO_LANES && axis < launch->rank; axis++) {
        int64_t size = launch->sizes[axis]->i, multiple = axis == lanes ? BOX_MULTIPLE : size;
        Range *side = &box->sides[axis];
        *side = (Range){side->low / multiple * multiple, smaller(round_up(side->high + 1, multiple), size) - 1};
    }
}

// Fills in the box of each stage from that of the last.
static void infer_boxes(const Strips *s, IndexBox *boxes) {
    const Runner *r = s->r;
    for (int stage = 0; stage < s->last; stage++)
        for (int axis = 0; axis < r->launches[stage]->rank; axis++)
            boxes[stage].sides[axis] = (Range){INT64_MAX, -1};
    for (int stage = s->last; stage >= 0; stage--) {
        const Launch *reader = r->launches[stage];
        if (stage < s->last)
            widen_for_lanes(reader, &boxes[stage]);
        EACH (read, r->pipeline->stages.items[stage].reads)
            for (int axis = 0; axis < read.array->rank; axis++) {
                const Footprint *f = &read.footprints[axis];
                int64_t length = r->launches[read.producer]->sizes[axis]->i;
                Range need = {0, length - 1}, *side = &boxes[read.producer].sides[axis];
                if (f->axis >= 0 && f->overhang != OVERHANG_WRAPPED)
                    need = needed_range(r->call, f, boxes[stage].sides[f->axis], reader->sizes[f->axis]->i, length);
                *side = range_hull(*side, need);
            }
    }
}

// ---- Buffers ----

// A buffer has the strides of the whole array, and runs from the first element of its box to the last. This gives
// their positions, which are the same in all the buffers of a stage.
static Range buffer_span(const Runner *r, const Stage *stage, const IndexBox *box) {
    Range span = {0, 0};
    const Array *array = stage->buffered.count ? array_of(r->call, stage->buffered.items[0]) : NULL;
    for (int axis = 0; array && axis < array->rank; axis++) {
        span.low += box->sides[axis].low * array->strides[axis];
        span.high += box->sides[axis].high * array->strides[axis];
    }
    return span;
}

// This is an odd number of cache lines, so that the buffers do not compete for the same sets.
static int64_t buffer_bytes(Range span, const Value *array) {
    return round_up(range_length(span) * type_size(array->type), 2 * (int64_t)MEMORY_ALIGNMENT) + MEMORY_ALIGNMENT;
}

// Lanes that cross a border along any axis but the first load the element at its end, whether or not they need that.
static int64_t find_margin(const Runner *r) {
    int64_t margin = 0;
    EACH (stage, r->pipeline->stages)
        EACH (value, stage.buffered) {
            const Array *array = array_of(r->call, value);
            for (int axis = 1; axis < array->rank; axis++)
                if (array->strides[axis] <= MOST_FIXED_STRIDE)
                    margin = larger(margin, array->strides[axis - 1] * type_size(array->type));
        }
    return round_up(margin + OVERRUN, MEMORY_ALIGNMENT);
}

static int64_t all_buffer_bytes(const Strips *s, const IndexBox *boxes) {
    int64_t bytes = 2 * s->margin;
    for (int at = 0; at < s->last; at++) {
        const Stage *stage = &s->r->pipeline->stages.items[at];
        Range span = buffer_span(s->r, stage, &boxes[at]);
        EACH (array, stage->buffered)
            bytes += buffer_bytes(span, array);
    }
    return bytes;
}

// Lays the worker's buffers out, and tells each stage where the first element of each array would be.
static void aim_frames(const Strips *s, int worker, const IndexBox *boxes) {
    const Runner *r = s->r;
    intptr_t addresses[MOST_STRAIGHT_STAGES * MOST_STAGE_OUTPUTS], *next = addresses;
    intptr_t buffer = (intptr_t)staging_of(r, worker)->data + r->buffers + s->margin;
    for (int at = 0; at <= s->last; at++) {
        const Stage *stage = &r->pipeline->stages.items[at];
        Range span = buffer_span(r, stage, &boxes[at]);
        EACH (array, stage->buffered) {
            *next++ = buffer - span.low * type_size(array->type);
            buffer += buffer_bytes(span, array);
        }
        Word *words = own_frame(r, worker, at)->words;
        EACH (use, stage->buffer_uses)
            words[use.word].integer = addresses[use.buffer];
    }
}

// ---- One strip ----

static void find_boxes(const Strips *s, int64_t strip, IndexBox *boxes) {
    for (int axis = s->last_launch->rank - 1; axis >= 0; axis--) {
        int64_t first = strip % s->counts[axis] * s->extents[axis];
        int64_t end = smaller(first + s->extents[axis], s->last_launch->sizes[axis]->i);
        boxes[s->last].sides[axis] = (Range){first, end - 1};
        strip /= s->counts[axis];
    }
    infer_boxes(s, boxes);
}

// A fold keeps its own tiles, since they decide the order of its sums.
static void run_last_stage(const Strips *s, int worker, const IndexBox *box) {
    Launch *launch = s->last_launch;
    if (!folds_whole(launch->kernel)) {
        run_box(s->r, worker, s->last, box);
        return;
    }
    int64_t rows = launch->frame->extents[0], tiles = layout_of(launch)->tiles / launch->frame->counts[0];
    call_code(launch, own_frame(s->r, worker, s->last), PHASE_MAIN, worker, box->sides[0].low / rows * tiles,
              (box->sides[0].high / rows + 1) * tiles);
}

static void run_strip(const Strips *s, int worker, int64_t strip) {
    const Runner *r = s->r;
    IndexBox boxes[MOST_STRAIGHT_STAGES];
    find_boxes(s, strip, boxes);
    // The room that was reserved is for a few sample strips, and another may need more.
    Slot *staging = staging_of(r, worker);
    int64_t bytes = r->buffers + all_buffer_bytes(s, boxes);
    if (bytes > staging->capacity) {
        if (!reserve_slot(r->call->engine->pool, staging, bytes)) {
            note_failure(s->last_launch, KERNEL_OUT_OF_MEMORY, worker);
            return;
        }
        copy_frames(r, worker);
    }
    aim_frames(s, worker, boxes);
    for (int stage = 0; stage < s->last; stage++) {
        run_box(r, worker, stage, &boxes[stage]);
        if (is_stopped(r->launches[stage]))
            return;
    }
    run_last_stage(s, worker, &boxes[s->last]);
}

static void run_some_strips(void *state, int worker, int64_t first, int64_t end) {
    const Strips *s = state;
    if (is_stopped(s->last_launch)) // this worker may have lost its frames, for want of memory
        return;
    trace_resume(s->r->call->activities, worker);
    copy_frames(s->r, worker);
    for (int64_t strip = first; strip < end && !is_stopped(s->last_launch); strip++)
        run_strip(s, worker, strip);
    trace_pause(s->r->call->activities, worker);
}

// ---- The shape of a strip ----

typedef struct Effort {
    double cost;  // in instructions
    double bytes; // that it touches in buffers
} Effort;

static Effort stage_effort(const Runner *r, int stage, const IndexBox *box) {
    const Launch *launch = r->launches[stage];
    Effort effort = {layout_of(launch)->estimate.cost};
    EACH (array, r->pipeline->stages.items[stage].buffered)
        effort.bytes += type_size(array->type);
    for (int axis = 0; axis < launch->rank; axis++) {
        effort.bytes *= (double)range_length(box->sides[axis]);
        effort.cost *= (double)range_length(box->sides[axis]) / (double)launch->sizes[axis]->i;
    }
    return effort;
}

// For a strip of the present extents, in the middle of the index space.
static Effort strip_effort(const Strips *s) {
    IndexBox boxes[MOST_STRAIGHT_STAGES];
    for (int axis = 0; axis < s->last_launch->rank; axis++) {
        int64_t first = s->last_launch->sizes[axis]->i / 2 / s->extents[axis] * s->extents[axis];
        boxes[s->last].sides[axis] = (Range){first, first + s->extents[axis] - 1};
    }
    infer_boxes(s, boxes);
    Effort effort = {0};
    for (int stage = 0; stage <= s->last; stage++) {
        Effort own = stage_effort(s->r, stage, &boxes[stage]);
        effort = (Effort){effort.cost + own.cost, effort.bytes + own.bytes};
    }
    return effort;
}

// What a strip's extent along that axis must be a multiple of. It is the whole axis if that cannot be cut.
static int64_t extent_unit(const Strips *s, int axis) {
    const Launch *last = s->last_launch;
    int lanes = lane_axis(last);
    if (folds_whole(last->kernel))
        return axis ? last->sizes[axis]->i : last->frame->extents[0];
    if (lanes == NO_LANES || axis < lanes)
        return 1;
    if (axis > lanes)
        return last->sizes[axis]->i;
    return axis ? round_up(s->r->tuning->shortest_strip_row, MOST_LANES) : MOST_LANES;
}

// Narrows the strips along one axis until their buffers take `bytes`, unless that would repeat too much of the work.
// Costs and bytes are taken to grow linearly with the extent. `*effort` is kept up to date.
static void cut_axis(Strips *s, int axis, int64_t bytes, Effort *effort) {
    int64_t size = s->extents[axis], unit = extent_unit(s, axis);
    if (2 * unit > size)
        return;
    s->extents[axis] = unit;
    Effort thin = strip_effort(s);
    double rows = (double)(size - unit);
    Effort row = {fmax(effort->cost - thin.cost, 1e-9) / rows, fmax(effort->bytes - thin.bytes, 1) / rows};
    double halo = fmax(thin.cost / row.cost - (double)unit, 0), least = halo * (double)s->r->tuning->strip_halo_ratio;
    double wanted = fmax(least, (double)unit + ((double)bytes - thin.bytes) / row.bytes);
    // More is repeated rather than leave threads idle.
    int64_t shares = divide_up(s->r->tuning->fewest_strips * s->r->call->worker_count, volume(axis, s->counts));
    if (2 * least <= (double)size)
        wanted = fmin(wanted, fmax(2 * halo, (double)size / (double)shares));
    int64_t count = size / (int64_t)fmin(fmax(wanted, (double)unit), (double)size);
    s->extents[axis] = smaller(round_up(divide_up(size, count), unit), size);
    s->counts[axis] = divide_up(size, s->extents[axis]);
    double more = (double)(s->extents[axis] - unit);
    *effort = (Effort){thin.cost + more * row.cost, thin.bytes + more * row.bytes};
}

// Returns the bytes of a worker's buffers, or 0 if strips would gain nothing. `*cost` receives a strip's nanoseconds.
static int64_t shape_strips(Strips *s, double whole_bytes, int64_t *cost) {
    const Tuning *tuning = s->r->tuning;
    int rank = s->last_launch->rank;
    Effort effort = {.bytes = whole_bytes};
    for (int stage = 0; stage <= s->last; stage++)
        effort.cost += layout_of(s->r->launches[stage])->estimate.cost;
    for (int axis = 0; axis < rank; axis++) {
        s->extents[axis] = s->last_launch->sizes[axis]->i;
        s->counts[axis] = 1;
    }
    // Short rows are slow, so a second axis is cut only if the buffers would be far too large for the cache.
    for (int axis = 0; axis < rank; axis++) {
        if (volume(axis, s->counts) == 1)
            cut_axis(s, axis, tuning->strip_bytes, &effort);
        else if (effort.bytes > (double)tuning->largest_strip_bytes)
            cut_axis(s, axis, tuning->largest_strip_bytes / 4, &effort);
    }
    *cost = 1 + (int64_t)fmin(effort.cost * (double)tuning->instruction_time / 1000, 1e12);
    int64_t strips = volume(rank, s->counts), bytes = 0;
    const int64_t samples[] = {0, strips / 2, strips - 1};
    for (int at = 0; at < COUNT_OF(samples); at++) {
        IndexBox boxes[MOST_STRAIGHT_STAGES];
        find_boxes(s, samples[at], boxes);
        bytes = larger(bytes, all_buffer_bytes(s, boxes));
    }
    bool saves_memory =
        (double)(bytes - 2 * s->margin) <= fmax(whole_bytes / 2, (double)tuning->largest_strip_bytes / 4);
    return strips >= tuning->fewest_strips && saves_memory ? bytes + bytes / 16 : 0;
}

// ---- The whole pipeline ----

// The bytes that the buffered arrays would take whole, or 0 if a stage is empty or too large to do sums with.
static double whole_buffered_bytes(const Runner *r) {
    double bytes = 0;
    EACH (stage, r->pipeline->stages) {
        int64_t sizes[MAX_RANK], elements = 1;
        integers_of(r->call, kernel_sizes(stage.step), sizes);
        for (int axis = 0; axis < r->launches[stage_at]->rank; axis++)
            elements = saturating_product(elements, larger(sizes[axis], 0));
        if (!elements || elements > INT64_C(1) << 48)
            return 0;
        EACH (array, stage.buffered)
            bytes += (double)elements * type_size(array->type);
    }
    return bytes;
}

static bool fills_strided_result(const Runner *r, int stage) {
    EACH (output, r->pipeline->stages.items[stage].outputs)
        if (!is_packed(array_of(r->call, output)))
            return true;
    return false;
}

// No stage may write over an input, since other strips read round its edges. Nor may one follow a stage that fills a
// strided result, which it might pack while that is still empty. `*all_begun` stays false then.
static plica_status begin_stages(const Runner *r, bool *all_begun) {
    plica_status status = PLICA_OK;
    for (int stage = 0; stage < r->pipeline->stages.count && !status; stage++) {
        if (stage && fills_strided_result(r, stage - 1))
            return PLICA_OK;
        Launch *launch = r->launches[stage];
        bool was_repeatable = launch->repeatable;
        launch->repeatable = true;
        launch->buffered = r->pipeline->stages.items[stage].buffered;
        status = begin_launch(launch, false);
        launch->buffered = NO_VALUES;
        launch->repeatable = was_repeatable;
    }
    *all_begun = !status;
    return status;
}

// A streaming store must be aligned, and so must each row that a box of joined axes starts at.
static bool may_stream(const Launch *launch) {
    bool is_aligned = true;
    EACH (output, launch->array_outputs)
        is_aligned &= launch->sizes[launch->rank - 1]->i * type_size(output->type) % STREAM_ALIGNMENT == 0;
    return is_aligned || !launch->joined || folds_whole(launch->kernel);
}

// The bytes of the arrays in memory that the stages read or write, each counted once.
static double outer_bytes(const Runner *r) {
    double bytes = 0;
    for (int stage = 0; stage < r->pipeline->stages.count; stage++)
        EACH (argument, r->launches[stage]->kernel->arguments) {
            bool is_counted = argument.rank && argument.role != ROLE_PARTIAL;
            for (int earlier = 0; earlier < stage; earlier++)
                EACH (other, r->launches[earlier]->kernel->arguments)
                    is_counted &= other.value->origin != argument.value->origin;
            if (is_counted && values_find_origin(r->pipeline->stages.items[stage].buffered, argument.value) < 0)
                bytes += (double)array_bytes(array_of(r->call, argument.value));
        }
    return bytes;
}

static plica_status run_strips(Strips *s, int64_t bytes, int64_t strip_cost) {
    const Runner *r = s->r;
    Launch *last = s->last_launch;
    plica_status status = reserve_frames(r, bytes);
    for (int stage = 0; stage <= s->last && !status; stage++)
        status = find_cpu_code(r->launches[stage], stage == s->last && may_stream(last));
    status = status ? status : bind_partials(last, &(char *){NULL});
    if (status)
        return status;
    Job job = {run_some_strips, s, volume(last->rank, s->counts), strip_cost, &last->frame->stop};
    scheduler_run(r->call->engine->scheduler, &job);
    if (!any_stage_stopped(r) && last->frame->blocks > 1)
        call_code(last, last->frame, PHASE_COMBINE, 0, 0, 1);
    collect_outputs(last);
    return end_stages(r, (Range){0, s->last}, "strips", r->call->activities ? outer_bytes(r) : 0);
}

plica_status run_in_strips(Runner *r, bool *ran) {
    Call *call = r->call;
    const Pipeline *pipeline = r->pipeline;
    plica_status status = PLICA_OK;
    EACH (node, pipeline->nodes)
        status = status || node->op == OP_KERNEL ? status : walk_step(call, node);
    double whole_bytes = status ? 0 : whole_buffered_bytes(r);
    if (whole_bytes < (double)r->tuning->least_buffered_bytes || !is_enabled(switches_of(call), SWITCH_STRIPS))
        return status;
    Strips s = {r, pipeline->stages.count - 1, r->launches[pipeline->stages.count - 1]};
    bool all_begun = false;
    status = begin_stages(r, &all_begun);
    s.margin = all_begun ? find_margin(r) : 0;
    int64_t strip_cost = 0, buffer_bytes = all_begun ? shape_strips(&s, whole_bytes, &strip_cost) : 0;
    *ran = buffer_bytes && take_switch(switches_of(call), SWITCH_STRIPS);
    if (!*ran) {
        EACH (stage, pipeline->stages)
            release_arrays(call, stage.outputs);
        return status;
    }
    status = run_strips(&s, buffer_bytes, strip_cost);
    EACH (node, pipeline->nodes)
        release_arrays(call, call->plan->lifetimes[node->id].dying);
    return status;
}
