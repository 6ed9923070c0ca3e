// Runs a pipeline a strip of rows at a time, so that the arrays between its stages never exist whole.
//
//     for (each strip of the last stage's tiles, on any thread)
//         for (each stage) run it on the rows that later stages will read, into this thread's own buffers
//
// Rows at a strip's edges are computed twice, by the same code, and the last stage keeps its tiles. So no bit changes.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    STRIP_BYTES = 128 * 1024, // of all the buffers together, unless that would repeat too many rows
    LEAST_BYTES = 256 * 1024, // less than this between the stages stays in the cache anyway
    MOST_REPEATED = 8,        // one row in this many, unless threads would then be idle
    FEWEST_STRIPS = 4,
    VECTOR = 16, // elements; a strip of rank 1 starts and ends on a multiple
    MARGIN = (INDICES_AHEAD + 2 * MOST_LANES) * sizeof(Word), // around the buffers, for loads past an element
};

typedef struct Strips {
    Call *call;
    const Pipeline *pipeline;
    Launch *launches[MOST_STAGES], *last;
    int64_t tiles, rows;          // of the last stage, in one strip
    int64_t height;               // of a buffer
    int64_t frames[MOST_STAGES];  // where each stage's frame is in a worker's memory,
    int64_t buffers[MOST_STAGES]; // and where its first buffer is
    int64_t bytes;
} Strips;

static int64_t row_bytes(const Call *call, const Value *array) {
    return array_of(call, array)->strides[0] * type_size(array->type);
}

// An odd number of cache lines, so that the buffers do not compete for the same sets.
static int64_t buffer_bytes(const Strips *s, const Value *array) {
    return round_up(saturating_product(s->height, row_bytes(s->call, array)), 2 * (int64_t)MEMORY_ALIGNMENT) +
           MEMORY_ALIGNMENT;
}

static int64_t frame_bytes(const Launch *launch) {
    return (int64_t)(sizeof(Frame) + sizeof(Word) * (size_t)launch->kernel->words);
}

// ---- One strip ----

static Frame *own_frame(const Strips *s, int worker, int stage) {
    return (Frame *)((char *)cpu_call(s->call)->workers[worker].staging.data + s->frames[stage]);
}

// Going backwards, each stage must give what its readers reach, or else the end that they stop at.
static void find_rows(const Strips *s, int64_t strip, Range *rows) {
    int last = s->pipeline->count - 1;
    rows[last] = (Range){strip * s->rows, smaller((strip + 1) * s->rows, s->last->frame->sizes[0])};
    for (int stage = last - 1; stage >= 0; stage--) {
        int64_t size = s->launches[stage]->frame->sizes[0], low = size, high = 0, unit = s->last->rank > 1 ? 1 : VECTOR;
        for (int reader = stage + 1; reader <= last; reader++) {
            int reach = s->pipeline->reaches[reader][stage];
            low = reach < 0 ? low : smaller(low, smaller(rows[reader].low, size - 1) - reach);
            high = reach < 0 ? high : larger(high, rows[reader].high + reach);
        }
        rows[stage] = (Range){larger(low, 0) / unit * unit, smaller(round_up(high, unit), size)};
    }
}

// Tells the stage and its readers where row 0 of an array would be.
static void aim_frames(const Strips *s, int worker, int stage, const Value *array, intptr_t address) {
    for (int user = stage; user < s->pipeline->count; user++) {
        const Kernel *kernel = s->launches[user]->kernel;
        int count = user == stage || s->pipeline->reaches[user][stage] >= 0 ? kernel->arguments.count : 0;
        for (const Argument *argument = kernel->arguments.items; count--; argument++)
            if (argument->value->origin == array->origin)
                own_frame(s, worker, user)->words[argument->word].integer = address;
    }
}

static void run_stage(const Strips *s, int worker, int stage, Range rows) {
    Launch *launch = s->launches[stage];
    Frame *frame = own_frame(s, worker, stage);
    intptr_t buffer = (intptr_t)cpu_call(s->call)->workers[worker].staging.data + s->buffers[stage];
    EACH (array, launch->array_outputs) {
        aim_frames(s, worker, stage, array, buffer - rows.low * row_bytes(s->call, array));
        buffer += buffer_bytes(s, array);
    }
    for (int axis = 0; axis < launch->rank; axis++) {
        frame->extents[axis] = launch->frame->sizes[axis];
        frame->counts[axis] = 1;
    }
    frame->origins[0] = rows.low;
    frame->sizes[0] = rows.high;
    call_phase(launch, frame, PHASE_MAIN, worker, 0, 1);
}

static void run_strip(const Strips *s, int worker, int64_t strip) {
    int last = s->pipeline->count - 1;
    Range rows[MOST_STAGES];
    find_rows(s, strip, rows);
    for (int stage = 0; stage < last; stage++) {
        run_stage(s, worker, stage, rows[stage]);
        if (is_stopped(s->launches[stage]))
            return;
    }
    call_phase(s->last, own_frame(s, worker, last), PHASE_MAIN, worker, strip * s->tiles,
               smaller((strip + 1) * s->tiles, layout_of(s->last)->tiles));
}

// Other threads may set a frame's stop flag, so that is not copied.
static void run_some_strips(void *state, int worker, int64_t first, int64_t end) {
    const Strips *s = state;
    for (int stage = 0; stage < s->pipeline->count; stage++) {
        Frame *frame = own_frame(s, worker, stage);
        atomic_init(&frame->stop, 0);
        memcpy(&frame->zero, &s->launches[stage]->frame->zero,
               (size_t)frame_bytes(s->launches[stage]) - offsetof(Frame, zero));
    }
    for (int64_t strip = first; strip < end && !is_stopped(s->last); strip++)
        run_strip(s, worker, strip);
}

// ---- Their shape ----

// The most rows that any stage computes on one side of a strip.
static int64_t halo(const Pipeline *pipeline, int rank) {
    int64_t rows = 0;
    for (int reader = 1; reader < pipeline->count; reader++) {
        int most = 0;
        for (int stage = 0; stage < reader; stage++)
            most = (int)larger(most, pipeline->reaches[reader][stage]);
        rows += most + (rank > 1 ? 0 : VECTOR);
    }
    return rows;
}

// Returns false if the strips would be too few to be worth it, or some stage cannot run on a part of its rows. That
// must not depend on the thread count, since it may change the strides that later kernels see.
static bool shape_strips(Strips *s) {
    const Frame *frame = s->last->frame;
    int64_t bytes = 1, extra = 2 * halo(s->pipeline, s->last->rank);
    for (int stage = 0; stage < s->pipeline->count; stage++) {
        const Launch *launch = s->launches[stage];
        if (!layout_of(launch)->tiles || (launch->rank > 1 && lane_axis(launch) == 0) ||
            llabs(launch->frame->sizes[0] - frame->sizes[0]) > VECTOR)
            return false;
        EACH (array, launch->array_outputs)
            bytes += launch == s->last ? 0 : smaller(row_bytes(s->call, array), INT32_MAX);
    }
    int64_t share = frame->sizes[0] / (4 * (int64_t)s->call->worker_count);
    int64_t wanted = smaller(larger(MOST_REPEATED * extra, STRIP_BYTES / bytes), larger(2 * extra, share));
    int64_t bands = divide_up(larger(wanted, 1), frame->extents[0]);
    s->rows = bands * frame->extents[0];
    s->tiles = bands * (layout_of(s->last)->tiles / frame->counts[0]);
    s->height = s->rows + extra + (s->last->rank > 1 ? 0 : VECTOR) + 1;
    return bytes < INT32_MAX && frame->sizes[0] / FEWEST_STRIPS >= larger(MOST_REPEATED * extra, frame->extents[0]);
}

static plica_status reserve_buffers(Strips *s) {
    for (int stage = 0; stage < s->pipeline->count; stage++) {
        s->frames[stage] = s->bytes;
        s->bytes += round_up(frame_bytes(s->launches[stage]), MEMORY_ALIGNMENT);
    }
    s->bytes += MARGIN;
    for (int stage = 0; stage < s->pipeline->count - 1; stage++) {
        s->buffers[stage] = s->bytes;
        EACH (array, s->launches[stage]->array_outputs)
            s->bytes += smaller(buffer_bytes(s, array), INT64_C(1) << 50);
    }
    for (int worker = 0; worker < s->call->worker_count; worker++)
        if (!reserve_slot(s->call->engine->pool, &cpu_call(s->call)->workers[worker].staging, s->bytes + MARGIN))
            return out_of_memory(s->call, "the strips of a pipeline");
    return PLICA_OK;
}

// ---- The whole pipeline ----

static bool is_large(const Strips *s) {
    double bytes = 0;
    for (int stage = 0; stage < s->pipeline->count - 1; stage++) {
        int64_t sizes[MAX_RANK];
        integers_of(s->call, kernel_sizes(s->launches[stage]->kernel->node), sizes);
        EACH (array, s->launches[stage]->array_outputs)
            bytes += (double)volume(s->last->rank, sizes) * type_size(array->type);
    }
    return bytes >= LEAST_BYTES;
}

// Stages that run whole would free such a result and use it again, and strips would not. The strides that later
// kernels see, and so the order of their sums, would then depend on whether the call is traced.
static bool holds_strided_result(const Call *call) {
    for (int result = 0; result < call->plan->function->body->yields.count; result++) {
        const Destination *destination = &call->destinations[result];
        if (destination->buffer.references && !destination->open && !is_packed(&destination->array))
            return true;
    }
    return false;
}

// The last stage may not write over an input, since other strips read round its edges.
static plica_status begin_stages(const Strips *s) {
    plica_status status = PLICA_OK;
    for (int stage = 0; stage < s->pipeline->count && !status; stage++) {
        Launch *launch = s->launches[stage];
        bool was_repeatable = launch->repeatable;
        launch->repeatable = true;
        launch->passes_on = launch != s->last;
        status = begin_launch(launch, false);
        launch->passes_on = false;
        launch->repeatable = was_repeatable;
    }
    return status;
}

static plica_status run_stages(Strips *s) {
    plica_status status = reserve_buffers(s);
    int64_t strips = divide_up(layout_of(s->last)->tiles, s->tiles), cost = 1;
    for (int stage = 0; stage < s->pipeline->count && !status; stage++) {
        status = find_cpu_code(s->launches[stage], s->launches[stage] == s->last);
        cost += saturating_product(layout_of(s->launches[stage])->tiles, layout_of(s->launches[stage])->tile_cost) /
                (strips + 1);
    }
    status = status ? status : bind_partials(s->last, &(char *){NULL});
    if (status)
        return status;
    scheduler_run(s->call->engine->scheduler, &(Job){run_some_strips, s, strips, cost, &s->last->frame->stop});
    bool stopped = false;
    for (int stage = 0; stage < s->pipeline->count; stage++)
        stopped |= is_stopped(s->launches[stage]);
    if (!stopped && s->last->frame->blocks > 1)
        run_combine(s->last, 0, 0, 1);
    collect_outputs(s->last);
    for (int stage = s->pipeline->count - 1; stage >= 0; stage--) {
        plica_status outcome = end_launch(s->launches[stage]);
        status = outcome ? outcome : status;
    }
    return status;
}

plica_status run_in_strips(Call *call, const Pipeline *pipeline, bool *ran) {
    if (call->activities)
        return PLICA_OK;
    Strips s = {call, pipeline};
    for (int stage = 0; stage < pipeline->count; stage++)
        s.last = s.launches[stage] = call->launches[pipeline->stages[stage]->number];
    plica_status status = run_deferred(call);
    EACH (node, pipeline->nodes)
        status = status || node->op == OP_KERNEL ? status : walk_step(call, node);
    if (status || !is_large(&s) || holds_strided_result(call))
        return status;
    status = begin_stages(&s);
    *ran = !status && shape_strips(&s);
    if (!*ran) {
        release_arrays(call, (Values){(Value **)s.last->array_outputs.items, s.last->array_outputs.count});
        return status;
    }
    status = run_stages(&s);
    EACH (node, pipeline->nodes)
        release_arrays(call, call->plan->lifetimes[node->id].dying);
    return status;
}
