// What strips and time tiles share: each worker's frames, and running a stage on a box.
#include "runtime/cpu/stages.h"

#include "runtime/call/trace.h"

#include <string.h>

int64_t footprint_base(const Call *call, const Footprint *footprint) {
    static const int64_t FAR = INT64_C(1) << 56;
    if (!footprint->base)
        return 0;
    int64_t base = (int64_t)(call->scalars[footprint->base->id].u * (uint64_t)footprint->base_factor);
    return larger(-FAR, smaller(base, FAR));
}

// ---- Frames ----

static size_t frame_bytes(const Launch *launch) {
    return sizeof(Frame) + sizeof(Word) * (size_t)launch->kernel->words;
}

plica_status reserve_frames(const Runner *r, int64_t buffer_bytes) {
    for (int worker = 0; worker < r->call->worker_count; worker++)
        if (!reserve_slot(r->call->engine->pool, staging_of(r, worker), r->buffers + buffer_bytes))
            return out_of_memory(r->call, "the stages of a pipeline");
    return PLICA_OK;
}

// Other threads may set a frame's stop flag, so that is not copied.
void copy_frames(const Runner *r, int worker) {
    for (int stage = 0; stage < r->pipeline->stages.count; stage++) {
        Frame *frame = own_frame(r, worker, stage);
        atomic_init(&frame->stop, 0);
        memcpy(&frame->zero, &r->launches[stage]->frame->zero, frame_bytes(r->launches[stage]) - offsetof(Frame, zero));
    }
}

// ---- Boxes ----

// The first axis that is joined to the next although the box is not one run of indices from there on; or -1.
static int find_broken_join(const Launch *launch, const IndexBox *box) {
    for (int axis = 0; launch->joined >> axis; axis++) {
        for (int inner = axis + 1; range_length(box->sides[axis]) > 1 && launch->joined >> (inner - 1) & 1; inner++)
            if (range_length(box->sides[inner]) < launch->sizes[inner]->i)
                return axis;
    }
    return -1;
}

// The box becomes the frame's one tile.
static void set_tile(const Launch *launch, Frame *frame, const IndexBox *box) {
    Range run = {0, 0};
    for (int axis = 0; axis < launch->rank; axis++) {
        int64_t size = launch->sizes[axis]->i;
        run = (Range){run.low * size + box->sides[axis].low, run.high * size + box->sides[axis].high};
        bool is_joined = launch->joined >> axis & 1;
        frame->origins[axis] = is_joined ? 0 : run.low;
        frame->sizes[axis] = frame->extents[axis] = is_joined ? 1 : run.high + 1;
        frame->counts[axis] = 1;
        run = is_joined ? run : (Range){0, 0};
    }
}

void run_box(const Runner *r, int worker, int stage, const IndexBox *box) {
    Launch *launch = r->launches[stage];
    int broken = find_broken_join(launch, box);
    if (broken < 0) {
        set_tile(launch, own_frame(r, worker, stage), box);
        call_code(launch, own_frame(r, worker, stage), PHASE_MAIN, worker, 0, 1);
        return;
    }
    IndexBox slice = *box;
    for (int64_t at = box->sides[broken].low; at <= box->sides[broken].high && !is_stopped(launch); at++) {
        slice.sides[broken] = (Range){at, at};
        run_box(r, worker, stage, &slice);
    }
}

// ---- The whole pipeline ----

bool any_stage_stopped(const Runner *r) {
    bool stopped = false;
    for (int stage = 0; stage < r->pipeline->stages.count; stage++)
        stopped |= is_stopped(r->launches[stage]);
    return stopped;
}

plica_status end_stages(const Runner *r, Range ran, const char *order, double bytes) {
    if (r->call->activities)
        trace_stages(r->call, r->pipeline, ran, order, bytes);
    plica_status status = PLICA_OK;
    for (int stage = r->pipeline->stages.count - 1; stage >= 0; stage--) {
        plica_status outcome = end_launch(r->launches[stage]);
        status = outcome ? outcome : status;
    }
    return status;
}

// A pipeline gives its arrays other memory than whole launches would. Where all of that is packed, later kernels see
// the same strides, and so add floats in the same order.
static bool holds_strided_result(const Call *call) {
    for (int result = 0; result < call->plan->function->body->yields.count; result++)
        if (call->destinations[result].buffer.references && is_strided(&call->destinations[result]))
            return true;
    return false;
}

plica_status run_pipeline_on_cpu(Call *call, const Pipeline *pipeline, bool *ran) {
    if (cpu_call(call)->tiler)
        return PLICA_OK;
    plica_status status = run_deferred(call);
    if (status || holds_strided_result(call))
        return status;
    Runner r;
    r.call = call;
    r.pipeline = pipeline;
    r.tuning = call->engine->tuning;
    r.buffers = 0;
    EACH (stage, pipeline->stages) {
        r.launches[stage_at] = call->launches[stage.kernel->number];
        r.frames[stage_at] = r.buffers;
        r.buffers += round_up((int64_t)frame_bytes(r.launches[stage_at]), MEMORY_ALIGNMENT);
    }
    return pipeline->loop ? run_in_time_tiles(&r, ran) : run_in_strips(&r, ran);
}
