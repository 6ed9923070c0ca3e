// Launches a kernel: has it scheduled, finds its code and its scratch, and has its phases run.
#include "runtime/cpu/launch.h"

#include "runtime/call/trace.h"

#include <string.h>

void add_cpu_launch(Call *call, const Kernel *kernel) {
    static ffi_type *parameters[] = {&ffi_type_pointer};
    Arena *arena = &call->arena;
    CpuLaunch *cpu = add_launch(call, kernel, sizeof(CpuLaunch));
    Frame *frame = cpu->launch.frame;
    frame->services = kernel_services;
    frame->context = cpu;
    frame->workers = cpu_call(call)->workers;
    frame->launched_from = NEW_ARRAY(arena, int64_t, kernel->nests.count);
    wire_results(&cpu->launch);
    ffi_prep_cif(&cpu->signature, FFI_DEFAULT_ABI, COUNT_OF(parameters), &ffi_type_sint32, parameters);
    cpu->activities = call->activities ? NEW_ARRAY(arena, Activity, call->worker_count) : NULL;
    cpu->held = NEW_ARRAY(arena, Array, kernel->arguments.count);
    cpu->trial = allocate_apart(call, sizeof(ThreadTrial));
    cpu->layout.moves = NEW_ARRAY(arena, uint8_t, kernel->arguments.count);
    cpu->recent = new_recent_schedules(arena, &cpu->launch);
    if (kernel->permute) {
        cpu->copies = NEW_ARRAY(arena, void *, call->worker_count * kernel->permute->results.count);
        cpu->sharers = NEW_ARRAY(arena, void **, call->worker_count);
    }
}

// ---- Its code and its scratch ----

static plica_status reserve_staging(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    int64_t bytes = (int64_t)STAGED_BYTES * (kernel->skeleton == SKELETON_SEGMENTED_SCAN ? 1 : 1 + kernel->sinks.count);
    for (int worker = 0; worker < launch->call->worker_count; worker++)
        if (!reserve_slot(launch->call->engine->pool, &cpu_call(launch->call)->workers[worker].staging, bytes))
            return out_of_memory(launch->call, "segments");
    return PLICA_OK;
}

plica_status find_cpu_code(Launch *launch, bool may_stream) {
    const Call *call = launch->call;
    choose_streaming(launch, may_stream);
    plica_status status = find_code(launch);
    layout_of(launch)->settled = !status && !layout_of(launch)->large && !call->future;
    return status;
}

static plica_status equip(Launch *launch, char **spare) {
    plica_status status = layout_of(launch)->settled && !launch->call->future ? PLICA_OK : find_cpu_code(launch, true);
    if (!status && is_segmented(launch->kernel))
        status = reserve_staging(launch);
    return status ? status : bind_partials(launch, spare);
}

// ---- The whole launch ----

// The copies stand in for the arrays from here on, so later kernels gain too. Any that are queued run first,
// while their code still suits the old strides.
static plica_status pack_inputs(const Launch *launch) {
    plica_status status = run_queued_tasks(launch->call);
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
        hash = hash * odd + (argument.affects_sizes ? register_of(launch->call, argument.value)->u : 0);
        for (int axis = 0; array && axis < argument.rank; axis++)
            hash = (hash * odd + (uint64_t)array->shape[axis]) * odd + (uint64_t)array->strides[axis];
    }
    return hash << 1 | 1;
}

// Inputs like those that were last packed are packed at once, which keeps the layout of their copies.
plica_status begin_launch(Launch *launch, bool roomy) {
    plica_status status = allocate_outputs(launch, roomy);
    bool packs = !status && layout_of(launch)->packed_hash && layout_of(launch)->packed_hash == hash_layout(launch);
    if (!status && !packs && (bind_frame(launch) || launch->stale)) {
        status = run_queued_tasks(launch->call); // while the launch still has the code that suits them
        schedule_launch(launch);
        packs = layout_of(launch)->estimate.packs;
        layout_of(launch)->packed_hash = packs ? hash_layout(launch) : layout_of(launch)->packed_hash;
    }
    status = packs && !status ? pack_inputs(launch) : status;
    if (packs && bind_frame(launch))
        schedule_launch(launch);
    if (status)
        launch->stale = true;
    return status;
}

static plica_status run_launch(Launch *launch, bool roomy) {
    plica_status status = begin_launch(launch, roomy);
    if (status)
        return status;
    if (layout_of(launch)->estimate.spreads || !layout_of(launch)->tiles) {
        copy_targets(launch);
        return layout_of(launch)->tiles ? run_spread(launch->call, launch->kernel) : PLICA_OK;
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

plica_status launch_on_cpu(Launch *launch) {
    return run_launch(launch, false);
}

plica_status launch_again(Launch *launch) {
    char *spare = NULL;
    follow_wires(&launch->data_wires);
    plica_status status = equip(launch, &spare);
    if (status)
        return status;
    run_phases(launch, spare);
    collect_outputs(launch);
    return end_launch(launch);
}

void schedule_cpu_ahead(Launch *launch) {
    cpu_call(launch->call)->repeats = false;
    schedule_launch(launch);
}
