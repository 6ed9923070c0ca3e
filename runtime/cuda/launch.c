// Launches a kernel on the device: places it, finds its code, and tries again until its local arrays and results fit.
#include "runtime/cuda/attempt.h"

#include "lib/base/numbers.h"

enum { GROWTH = 8 };

// ---- Mail ----

static bool is_mailed(Argument argument) {
    return argument.role == ROLE_PARTIAL ? made_by(argument.value, OP_COMPACT)
                                         : argument.role == ROLE_OUTPUT && !argument.rank;
}

// Returns whether the host needs anything from the kernel.
static bool address_mail(const Launch *launch) {
    bool any = false;
    EACH (argument, launch->kernel->arguments)
        if (is_mailed(argument)) {
            words_of(launch, argument)->address = &session_of(launch->call)->mailbox->words[argument.word];
            any = true;
        }
    return any;
}

// Returns false if a COMPACT did not fit.
static bool read_mail(const Launch *launch) {
    Call *call = launch->call;
    bool fitted = true;
    EACH (argument, launch->kernel->arguments) {
        const Scalar *word = &session_of(call)->mailbox->words[argument.word];
        if (is_mailed(argument) && argument.role == ROLE_OUTPUT)
            *register_of(call, argument.value) = scalar_load(argument.value->type, word);
        else if (is_mailed(argument))
            fitted &= cut_to_count(call, argument.value->node, word->i);
    }
    return fitted;
}

// ---- Attempts ----

// No one knows beforehand what local arrays will need. The heap grows while memory lasts, and then fewer threads run.
static bool make_room(const Attempt *a) {
    Placing *placing = a->placing;
    bool had_heap = a->scratch != NULL;
    if (had_heap && !placing->most_threads) {
        placing->heap_bytes *= GROWTH;
        return true;
    }
    placing->heap_bytes /= had_heap ? 1 : 2;
    int64_t threads = a->threads ? a->threads : placing->most_threads ? placing->most_threads : INT32_MAX;
    placing->most_threads = larger(1, had_heap ? threads / GROWTH : threads);
    return had_heap ? threads > larger(WARP_THREADS, team_threads(placing->team)) : placing->heap_bytes >= HEAP_HEADER;
}

static Placing *placing_of(const Launch *launch) {
    return &session_of(launch->call)->placings[launch->kernel->number];
}

// Only the code tells how much shared memory it leaves for the launch. If that is less than the placing counted on,
// more of the local arrays spill, or a permute does without its copies.
static plica_status find_device_code(Launch *launch) {
    Placing *placing = placing_of(launch);
    describe_addresses(launch);
    plica_status status = find_code(launch);
    bool asks_for_shared = placing->shared_bytes || launch->schedule->strategy == STRATEGY_PRIVATE;
    if (status || !asks_for_shared)
        return status;
    int room = shared_room(launch->entry->code.phases[PHASE_MAIN]);
    if (room >= most_shared_bytes(placing))
        return PLICA_OK;
    placing->withheld_bytes = MOST_SHARED_BYTES - room;
    place_launch(launch, placing);
    return find_device_code(launch);
}

static bool has_heap(const Launch *launch) {
    return launch->repeatable && !launch->schedule->gpu.stack;
}

static Attempt new_attempt(Launch *launch) {
    const Session *session = session_of(launch->call);
    Placing *placing = placing_of(launch);
    if (has_heap(launch) && placing->heap_bytes < HEAP_HEADER)
        placing->heap_bytes = FIRST_HEAP_BYTES;
    return (Attempt){launch,
                     launch->call,
                     placing,
                     {session->signals, &session->mailbox->failure, launch->kernel->number, .share = placing->share,
                      .heap_bytes = has_heap(launch) ? placing->heap_bytes : 0, .shared_bytes = placing->shared_bytes}};
}

// A segment that is far longer than the rest would keep its group busy long after the others.
static plica_status regroup_if_uneven(Launch *launch) {
    Attempt a = new_attempt(launch);
    const Session *session = session_of(launch->call);
    Mailbox *mailbox = session->mailbox;
    mailbox->uneven = false;
    a.grid.claims = &mailbox->uneven;
    plica_status status = queue_phase(&a, PHASE_REDUCE);
    status = status ? status : await_device(launch->call);
    if (status)
        return status;
    const Value *offsets = kernel_offsets(launch->kernel->node);
    a.placing->measured =
        values_find_origin(launch->call->plan->function->body->parameters, offsets) >= 0 ? session->calls : 0;
    if (!(a.placing->uneven = mailbox->uneven))
        return PLICA_OK;
    place_launch(launch, a.placing);
    return find_device_code(launch);
}

static bool is_measured(const Launch *launch) {
    return placing_of(launch)->measured == session_of(launch->call)->calls;
}

static plica_status run_launch(Launch *launch, bool roomy) {
    plica_status status = allocate_outputs(launch, roomy);
    if (!status && (bind_frame(launch) || launch->stale))
        place_launch(launch, placing_of(launch));
    if (!status && placing_of(launch)->spreads)
        return run_spread(launch->call, launch->kernel);
    if (status || !placing_of(launch)->teams || (status = find_device_code(launch)))
        return status;
    if (launch->schedule->gpu.group && !is_measured(launch) && (status = regroup_if_uneven(launch)))
        return status;
    Attempt a = new_attempt(launch);
    bool waits = address_mail(launch) || has_heap(launch);
    status = queue_with_scratch(&a);
    status = status || !waits ? status : await_device(launch->call);
    if (status == PLICA_ERROR_MEMORY && has_heap(launch) && make_room(&a))
        return run_launch(launch, roomy);
    if (status)
        a.placing->heap_bytes = a.placing->most_threads = 0;
    return status || read_mail(launch) ? status : run_launch(launch, true);
}

plica_status launch_on_device(Launch *launch) {
    Placing *placing = placing_of(launch);
    if (placing->uneven && !is_measured(launch))
        placing->uneven = false, launch->stale = true;
    if (launch->stale)
        launch->repeatable = has_local_arrays(launch->kernel);
    return run_launch(launch, false);
}

void schedule_device_ahead(Launch *launch) {
    place_launch(launch, &(Placing){0});
    launch->schedule->gpu.aligned = gains_by_aligned_rows(launch) ? ALIGNED_ROWS : ALIGNED_RUNS;
    launch->schedule->gpu.replaces = false;
    launch->stale = true; // the call's own placing has not been made
}
