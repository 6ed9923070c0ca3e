// Launches a kernel: has it laid out, finds its code and its scratch, and has its phases run.
#include "runtime/cpu/launch.h"

#include "runtime/cuda/device.h"

#include <string.h>

Launch *new_launch(Call *call, const Kernel *kernel) {
    static ffi_type *parameters[] = {&ffi_type_pointer};
    Arena *arena = &call->arena;
    Launch *launch = allocate_apart(call, sizeof(Launch));
    *launch = (Launch){call, kernel, kernel_sizes(kernel->node).count, .activities = call->activities, .stale = true};
    make_frame(launch);
    ffi_prep_cif(&launch->signature, FFI_DEFAULT_ABI, COUNT_OF(parameters), &ffi_type_sint32, parameters);
    launch->schedule = clear_schedule(arena_allocate(arena, schedule_room(kernel)), kernel);
    launch->held = NEW_ARRAY(arena, Array, kernel->arguments.count);
    launch->pace = allocate_apart(call, sizeof(Pace));
    launch->moves = NEW_ARRAY(arena, uint8_t, kernel->arguments.count);
    launch->copies =
        NEW_ARRAY(arena, void *, kernel->permute ? call->worker_count * kernel->permute->results.count : 0);
    launch->sharers = NEW_ARRAY(arena, void **, kernel->permute ? call->worker_count : 0);
    return launch;
}

// ---- Its code and its scratch ----

static plica_status reserve_staging(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    int64_t bytes = (int64_t)STAGED_BYTES * (kernel->sinks.scans ? 1 : 1 + kernel->sinks.count);
    for (int worker = 0; worker < launch->call->worker_count; worker++)
        if (!reserve_slot(launch->call->engine->pool, &launch->call->workers[worker].staging, bytes))
            return out_of_memory(launch->call, "segments");
    return PLICA_OK;
}

plica_status find_code(Launch *launch, bool may_stream) {
    const Call *call = launch->call;
    launch->schedule->streams = may_stream && should_stream(launch);
    launch->schedule->polls = call->future && has_own_loops(launch->kernel);
    bool has_code = launch->entry && schedules_equal(launch->entry->schedule, launch->schedule);
    plica_status status =
        has_code ? PLICA_OK : find_entry(call->executable, launch->kernel, launch->schedule, &launch->entry);
    launch->settled = !status && !launch->large && !call->future;
    return status;
}

static plica_status equip(Launch *launch, char **spare) {
    plica_status status = launch->settled && !launch->call->future ? PLICA_OK : find_code(launch, true);
    if (!status && launch->kernel->node->traits.segmented)
        status = reserve_staging(launch);
    return status ? status : bind_partials(launch, spare);
}

// ---- The whole launch ----

double kernel_bytes(const Call *call, const Kernel *kernel) {
    double bytes = 0;
    EACH (argument, kernel->arguments)
        if (argument.rank && argument.role != ROLE_PARTIAL)
            bytes += (double)array_bytes(array_of(call, argument.value));
    return bytes;
}

// Turning back gains where a thread's share of the arrays is one to several times its core's cache. Below that it is
// all still there, and above, too little is to repay restarting the prefetcher. A kernel that can fail goes forwards,
// so that one thread always reports the same fault.
static int64_t backward_run(const Launch *launch) {
    const Call *call = launch->call;
    double caches = kernel_bytes(call, launch->kernel) / (double)call->engine->core_cache_bytes;
    bool gains = caches > 0.75 * call->worker_count && caches < 10 * call->worker_count;
    return gains && !launch->kernel->weight.checks ? 1 + (int64_t)((double)launch->tiles / caches / 4) : 0;
}

static void lay_out_anew(Launch *launch) {
    launch->settled = false;
    lay_out(launch);
    launch->backward_run = backward_run(launch);
}

// The copies stand in for the arrays from here on, so later kernels gain too.
static plica_status pack_inputs(const Launch *launch) {
    plica_status status = PLICA_OK;
    EACH (argument, launch->kernel->arguments)
        if (!status && argument.role == ROLE_INPUT && !is_packed(array_of(launch->call, argument.value)))
            status = copy_to_temporary(launch->call, array_of(launch->call, argument.value));
    return status;
}

// Sums up all that a layout depends on, and is never zero.
static uint64_t hash_layout(const Launch *launch) {
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0;
    EACH (argument, launch->kernel->arguments) {
        const Array *array = argument.role == ROLE_PARTIAL ? NULL : array_of(launch->call, argument.value);
        hash = hash * odd + (argument.is_size ? launch->call->scalars[argument.value->id].u : 0);
        for (int axis = 0; array && axis < argument.rank; axis++)
            hash = (hash * odd + (uint64_t)array->shape[axis]) * odd + (uint64_t)array->strides[axis];
    }
    return hash << 1 | 1;
}

// Inputs like those that were last packed are packed at once, which keeps the layout of their copies.
plica_status begin_launch(Launch *launch, bool roomy) {
    plica_status status = allocate_outputs(launch, roomy);
    bool packs = !status && launch->packed_hash && launch->packed_hash == hash_layout(launch);
    if (!status && !packs && (bind_frame(launch) || launch->stale)) {
        lay_out_anew(launch);
        packs = launch->estimate.packs;
        launch->packed_hash = packs ? hash_layout(launch) : launch->packed_hash;
    }
    status = packs ? pack_inputs(launch) : status;
    if (packs && bind_frame(launch))
        lay_out_anew(launch);
    if (status)
        launch->stale = true;
    return status;
}

static plica_status run_launch(Launch *launch, bool roomy) {
    plica_status status = begin_launch(launch, roomy);
    if (status)
        return status;
    if (launch->estimate.spreads || !launch->tiles) {
        copy_targets(launch);
        return launch->tiles ? run_spread(launch->call, launch->kernel) : PLICA_OK;
    }
    char *spare = NULL;
    status = equip(launch, &spare);
    if (status)
        return status;
    if (should_defer(launch) && take_switch(switches_of(launch->call), SWITCH_DEFER)) {
        copy_targets(launch);
        defer(launch);
        return PLICA_OK;
    }
    run_phases(launch, spare);
    status = end_launch(launch);
    return status || collect_outputs(launch) ? status : run_launch(launch, true);
}

plica_status run_kernel(Call *call, const Kernel *kernel) {
    return run_launch(call->launches[kernel->number], false);
}

plica_status launch_again(Launch *launch) {
    char *spare = NULL;
    bind_data(launch);
    plica_status status = equip(launch, &spare);
    if (status)
        return status;
    run_phases(launch, spare);
    collect_outputs(launch);
    return end_launch(launch);
}

// ---- Before any call ----

static void suppose_usual(const Call *call, const Value *value) {
    enum { USUAL_SIZE = 1000 };
    call->scalars[value->id].i = USUAL_SIZE;
    if (!value->rank)
        return;
    Array *array = array_of(call, value);
    EACH (size, value->shape)
        array->shape[size_at] = is_constant(size) ? larger(constant_of(size).i, 0) : USUAL_SIZE;
    pack_strides(array);
}

const Schedule *usual_schedule(Call *call, const Kernel *kernel) {
    Launch *launch = call->launches[kernel->number];
    EACH (argument, kernel->arguments)
        suppose_usual(call, argument.value);
    bind_frame(launch);
    if (call->engine->device_pool)
        return usual_device_schedule(launch);
    lay_out_anew(launch);
    launch->schedule->streams = launch->schedule->polls = false;
    return launch->schedule;
}
