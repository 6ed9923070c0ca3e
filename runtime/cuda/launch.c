// Launches a kernel on the device: schedules it, finds its code, and tries again until its local arrays and results
// fit.
#include "runtime/cuda/attempt.h"

#include "lib/base/numbers.h"

enum { GROWTH = 8 };

// ---- Results for the host ----

static bool is_read_back(Argument argument) {
    return argument.role == ROLE_PARTIAL ? made_by(argument.value, OP_COMPACT)
                                         : argument.role == ROLE_OUTPUT && !argument.rank;
}

// Returns whether the host needs anything from the kernel.
static bool address_readback(const Launch *launch) {
    bool any = false;
    EACH (argument, launch->kernel->arguments)
        if (is_read_back(argument)) {
            words_of(launch, argument)->address = &session_of(launch->call)->readback->words[argument.word];
            any = true;
        }
    return any;
}

// Returns false if a COMPACT did not fit.
static bool read_back(const Launch *launch) {
    Call *call = launch->call;
    bool fitted = true;
    EACH (argument, launch->kernel->arguments) {
        const Scalar *word = &session_of(call)->readback->words[argument.word];
        if (is_read_back(argument) && argument.role == ROLE_OUTPUT)
            *register_of(call, argument.value) = scalar_load(argument.value->type, word);
        else if (is_read_back(argument))
            fitted &= cut_to_count(call, argument.value->node, word->i);
    }
    return fitted;
}

// ---- Attempts ----

// No one knows beforehand what local arrays will need. The heap grows while memory lasts, and then fewer threads run.
// Returns false once nothing is left to try.
static bool make_room(const LaunchAttempt *a) {
    DeviceLaunch *device = a->device;
    if (!a->scratch) { // the heap itself could not be had
        device->heap_bytes /= 2;
        device->most_threads = device->most_threads ? device->most_threads : INT32_MAX;
        return device->heap_bytes >= HEAP_HEADER;
    }
    if (!device->most_threads) {
        device->heap_bytes *= GROWTH;
        return true;
    }
    int64_t threads = a->threads ? a->threads : device->most_threads;
    device->most_threads = larger(1, threads / GROWTH);
    return threads > larger(WARP_THREADS, team_threads(a->launch->schedule->gpu.team));
}

// Only the code tells how much shared memory it leaves for the launch. If that is less than the schedule counted on,
// more of the local arrays spill, or a permute does without its copies.
static plica_status find_device_code(DeviceLaunch *device) {
    Launch *launch = &device->base;
    specialise_addresses(launch);
    plica_status status = find_code(launch);
    bool asks_for_shared = device->shared_bytes || launch->schedule->strategy == STRATEGY_PRIVATE;
    if (status || !asks_for_shared)
        return status;
    int room = shared_room(launch->entry->code.phases[PHASE_MAIN]);
    if (room >= most_shared_bytes(device))
        return PLICA_OK;
    device->withheld_bytes = MOST_SHARED_BYTES - room;
    schedule_on_device(device);
    return find_device_code(device);
}

static bool has_heap(const Launch *launch) {
    return launch->repeatable && !launch->schedule->gpu.stack;
}

static LaunchAttempt new_attempt(DeviceLaunch *device) {
    Launch *launch = &device->base;
    const Session *session = session_of(launch->call);
    if (has_heap(launch) && device->heap_bytes < HEAP_HEADER)
        device->heap_bytes = FIRST_HEAP_BYTES;
    Grid grid = {.signals = session->signals,
                 .failure = &session->readback->failure,
                 .lines = session->lines,
                 .kernel = launch->kernel->number,
                 .share = device->share,
                 .heap_bytes = has_heap(launch) ? device->heap_bytes : 0,
                 .shared_bytes = device->shared_bytes};
    if (launch->schedule->gpu.group)
        grid.has_long_segment = &session->readback->has_long_segment;
    return (LaunchAttempt){launch, launch->call, device, grid};
}

// A segment that is far longer than the rest would keep its group busy long after the others, so it ends the groups.
// Either phase finds that out.
static plica_status measure_segments(DeviceLaunch *device, Phase phase) {
    LaunchAttempt a = new_attempt(device);
    const Session *session = session_of(a.call);
    session->readback->has_long_segment = false;
    plica_status status = phase == PHASE_MAIN ? queue_with_scratch(&a) : queue_phase(&a, phase);
    status = status ? status : await_device(a.call);
    if (status)
        return status;
    const Value *offsets = kernel_offsets(a.launch->kernel->node);
    device->measured_call =
        values_find_origin(a.call->plan->function->body->parameters, offsets) >= 0 ? session->calls : 0;
    device->had_long_segment = device->has_long_segment = session->readback->has_long_segment;
    if (!device->has_long_segment)
        return PLICA_OK;
    schedule_on_device(device);
    return find_device_code(device);
}

static bool is_measured(const DeviceLaunch *device) {
    return device->measured_call == session_of(device->base.call)->calls;
}

// Unless `roomy`, the results of a filter may prove too small, and the launch then runs again.
static plica_status run_launch(DeviceLaunch *device, bool roomy) {
    Launch *launch = &device->base;
    plica_status status = allocate_outputs(launch, roomy);
    if (status)
        return status;
    bool has_changed = bind_frame(launch) || launch->stale;
    if (has_changed || (launch->schedule->gpu.folding == FOLDING_LIBRARY && !suits_library(launch)))
        schedule_on_device(device);
    if (device->spreads)
        return run_spread(launch->call, launch->kernel);
    if (!device->teams)
        return PLICA_OK;
    status = find_device_code(device);
    if (!status && launch->schedule->gpu.group && !is_measured(device)) {
        bool tries_groups = !device->had_long_segment && !launch->kernel->node->traits.prints;
        status = measure_segments(device, tries_groups ? PHASE_MAIN : PHASE_REDUCE);
        if (tries_groups && !device->has_long_segment)
            return status;
    }
    if (status)
        return status;

    LaunchAttempt a = new_attempt(device);
    bool prints = launch->kernel->node->traits.prints, waits = address_readback(launch) || has_heap(launch) || prints;
    status = queue_with_scratch(&a);
    status = status || !waits ? status : await_device(launch->call);
    bool tries_again = status == PLICA_ERROR_MEMORY && has_heap(launch) && make_room(&a);
    plica_status cleared = prints ? take_lines(launch->call, !tries_again) : PLICA_OK;
    status = status ? status : cleared;
    if (tries_again)
        return run_launch(device, roomy);
    if (status)
        device->heap_bytes = device->most_threads = 0;
    return status || read_back(launch) ? status : run_launch(device, true);
}

plica_status launch_on_device(Launch *launch) {
    DeviceLaunch *device = (DeviceLaunch *)launch;
    if (device->has_long_segment && !is_measured(device)) {
        device->has_long_segment = false;
        launch->stale = true;
    }
    if (launch->stale)
        launch->repeatable = has_local_arrays(launch->kernel);
    return run_launch(device, false);
}

void schedule_device_ahead(Launch *launch) {
    schedule_on_device((DeviceLaunch *)launch);
    suppose_usual_addresses(launch);
    launch->stale = true; // a real launch has other sizes
}
