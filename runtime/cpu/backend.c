// The CPU's table of functions, and the scratch memory that it keeps with a call.
#include "runtime/cpu/launch.h"
#include "runtime/cpu/stand_ins.h"

// A block of scratch up to this size stays with an idle call.
enum { MOST_KEPT_BYTES = 512 * 1024 };

// The state is set only once it has its workers, so that end_on_cpu() finds none half made.
static void begin_on_cpu(Call *call) {
    const Plan *plan = call->plan;
    CpuCall *cpu = NEW(&call->arena, CpuCall);
    cpu->workers = allocate_apart(call, sizeof(Worker) * (size_t)call->worker_count);
    for (int worker = 0; worker < call->worker_count && plan->slot_count; worker++)
        cpu->workers[worker].slots = allocate_apart(call, sizeof(Slot) * (size_t)plan->slot_count);
    cpu->step_slots = NEW_ARRAY(&call->arena, Slot, plan->slot_count);
    call->state = cpu;
    EACH (kernel, plan->kernels)
        add_cpu_launch(call, kernel);
    cpu->repeat = new_repeat(call);
}

static void trim_slot(Slot *slot, int64_t most) {
    if (slot->capacity <= most)
        return;
    pool_free(slot->data);
    *slot = (Slot){0};
}

static void trim_scratch(const Call *call, int64_t most) {
    CpuCall *cpu = cpu_call(call);
    trim_slot(&cpu->spare, most);
    for (int slot = 0; slot < call->plan->slot_count; slot++)
        trim_slot(&cpu->step_slots[slot], most);
    for (int worker = 0; call->plan->has_scratch && worker < call->worker_count; worker++) {
        trim_slot(&cpu->workers[worker].staging, most);
        for (int slot = 0; slot < call->plan->slot_count; slot++)
            trim_slot(&cpu->workers[worker].slots[slot], most);
    }
}

static void trim_on_cpu(Call *call) {
    trim_scratch(call, MOST_KEPT_BYTES);
}

static void end_on_cpu(Call *call) {
    if (call->state)
        trim_scratch(call, 0);
}

// A future takes the general path, which alone heeds a cancellation.
static plica_status call_on_cpu(Call *call, const Request *request) {
    CpuCall *cpu = cpu_call(call);
    plica_status status;
    if (cpu->repeats && !call->future && repeat_call(call, request, &status))
        return status;
    status = bind_request(call, request);
    status = status ? status : run_region(call, call->plan->function->body);
    call->knows_sizes = !status;
    status = status ? status : deliver_results(call, request->results);
    cpu->repeats = !status && !call->future && !call->undo_count && cpu->repeat && note_call(call, request);
    end_patches(call, status);
    return status;
}

static bool has_deferred(const Call *call) {
    return cpu_call(call)->deferred_count;
}

static plica_status run_cpu_step(Call *call, const Node *node) {
    if (cpu_call(call)->tiler)
        return run_tiled_step(call, node);
    plica_status status = has_deferred(call) && waits_for_deferred(call, node) ? run_deferred(call) : PLICA_OK;
    return status ? status : walk_step(call, node);
}

static plica_status copy_on_host(const Engine *engine, const Array *to, const Array *from) {
    copy_array(engine->scheduler, to, from);
    return PLICA_OK;
}

const Backend cpu_backend = {
    .copies_targets = true,
    .begin = begin_on_cpu,
    .call = call_on_cpu,
    .trim = trim_on_cpu,
    .end = end_on_cpu,
    .run_step = run_cpu_step,
    .has_pending_launches = has_deferred,
    .end_region = run_deferred,
    .run_pipeline = run_pipeline_on_cpu,
    .has_large_steps = has_large_steps,
    .launch = launch_on_cpu,
    .sort = sort_on_host,
    .copy = copy_on_host,
    .schedule_ahead = schedule_cpu_ahead,
    .wish = wish_on_cpu,
    .groups_floats = groups_floats,
};
