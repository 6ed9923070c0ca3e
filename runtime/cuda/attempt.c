// Queues one try at a launch: its scratch memory, and the blocks of each phase.
#include "runtime/cuda/attempt.h"

#include "lib/base/numbers.h"
#include "runtime/call/trace.h"
#include "runtime/cuda/cublas.h"
#include "runtime/sched/waiting.h"

enum { SCRATCH_ALIGNMENT = 256, LEAST_PRIVATE_BLOCKS = 32 };

// ---- Scratch ----

// Without `scratch` this only adds up the bytes.
static void *carve(LaunchAttempt *a, int64_t count, int64_t size) {
    char *part = a->scratch ? a->scratch + a->scratch_bytes : NULL;
    a->scratch_bytes += round_up(smaller(saturating_product(count, size), INT64_C(1) << 50), SCRATCH_ALIGNMENT);
    return part;
}

// For the grid's `winners`, `locks` or `regions`, whichever the launch may need.
static int64_t claim_words(const Launch *launch) {
    const Kernel *root = launch->kernel;
    if (root->permute && root->permute->traits.rows)
        return target_places(launch);
    if (launch->schedule->gpu.in_windows)
        return 1;
    EACH (kernel, root->nests) {
        bool is_shared = kernel == root || launch->schedule->gpu.cooperates;
        if (is_shared && kernel->permute && !updates_fields_apart(kernel->permute))
            return LOCK_COUNT / 2;
    }
    return 0;
}

static bool has_partials(const Launch *launch) {
    return launch->entry->code.phases[PHASE_COMBINE] && launch->frame->blocks > 1;
}

// Returns how many bytes, from the first, have to be zero.
static int64_t carve_scratch(LaunchAttempt *a) {
    const Launch *launch = a->launch;
    a->scratch_bytes = 0;
    if (!launch->schedule->gpu.group)
        a->grid.winners = carve(a, claim_words(launch), sizeof(int64_t));
    int64_t cleared = a->scratch_bytes + (a->grid.heap_bytes ? HEAP_HEADER : 0);
    a->grid.heap = carve(a, a->grid.heap_bytes, 1);
    if (is_split(launch->schedule))
        a->grid.partials = carve(a, a->device->partial_words, sizeof(Word));
    if (launch->schedule->gpu.folding == FOLDING_LIBRARY)
        a->workspace = carve(a, CUBLAS_WORKSPACE_BYTES, 1);
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && has_partials(launch))
            words_of(launch, argument)->address =
                carve(a, saturating_product(launch->rows, launch->frame->blocks), type_size(argument.value->type));
    return cleared;
}

static plica_status reserve_descriptors(LaunchAttempt *a) {
    Session *session = session_of(a->call);
    int64_t bytes = saturating_product(a->device->items, ROW_DESCRIPTORS((int64_t)sizeof(uint64_t)) *
                                                             descriptor_words(a->launch->kernel));
    bool fits = session->descriptors && (int64_t)pool_capacity(session->descriptors) >= bytes;
    if (!fits) {
        pool_free(session->descriptors);
        session->descriptors = pool_allocate(a->call->engine->device_pool, (size_t)bytes);
    }
    if (!session->descriptors)
        return out_of_memory(a->call, "a scan's totals");
    a->grid.descriptors = pool_elements(session->descriptors);
    bool clears = !fits || session->tag == UINT32_MAX;
    a->grid.tag = session->tag = clears ? 1 : session->tag + 1;
    return clear_memory(a->call->engine, a->grid.descriptors, clears ? pool_capacity(session->descriptors) : 0);
}

// ---- Phases ----

// Memory from the heap is never given back, unlike shared memory.
static bool keeps_local_arrays(const LaunchAttempt *a) {
    return a->grid.heap_bytes && a->grid.heap_bytes != FIRST_HEAP_BYTES;
}

static Needs needs_of(const LaunchAttempt *a, Phase phase) {
    const Launch *launch = a->launch;
    const Schedule *schedule = launch->schedule;
    Needs needs = {launch->entry->code.phases[phase], schedule->gpu.team};
    if (schedule->strategy == STRATEGY_PRIVATE)
        needs.block_bytes = private_copy_bytes(launch);
    else if (is_segmented(launch->kernel) && !schedule->gpu.group)
        needs.warp_bytes = needs.team ? mark_bytes(schedule->nests[0].run * schedule->nests[0].runs) : 0;
    else if (schedule->gpu.cooperates && needs.team == TEAM_BLOCK)
        needs.block_bytes = a->device->shared_bytes;
    else
        needs.warp_bytes =
            a->device->shared_bytes * WARP_THREADS / (schedule->gpu.cooperates ? team_threads(needs.team) : 1);
    return needs;
}

// Sets the grid's items too.
static int64_t count_teams(LaunchAttempt *a, Phase phase) {
    const Schedule *schedule = a->launch->schedule;
    a->grid.items = a->device->items;
    if (phase == PHASE_REDUCE && schedule->gpu.group)
        return a->grid.items = divide_up(a->grid.items, schedule->gpu.group);
    if (phase == PHASE_REDUCE && schedule->gpu.in_windows)
        return a->grid.items = smaller(a->grid.items, SAMPLED_ITEMS);
    if (phase == PHASE_REDUCE && is_split(schedule))
        return a->grid.items = saturating_product(a->grid.items, a->launch->frame->blocks);
    return a->device->teams;
}

// What a block or a thread keeps for all its items is best kept by no more of them than can run at once.
static Blocks blocks_for_items(LaunchAttempt *a, Phase phase) {
    DeviceLaunch *device = a->device;
    Needs needs = needs_of(a, phase);
    int64_t most_teams = device->most_threads ? larger(device->most_threads / team_threads(needs.team), 1) : INT64_MAX;
    Blocks blocks = form_blocks(&device->occupancies[phase], needs, smaller(count_teams(a, phase), most_teams));
    blocks.count = larger(smaller(blocks.count, blocks.resident), blocks.count / device->items_per_team);
    bool copies = a->launch->schedule->strategy == STRATEGY_PRIVATE;
    if (copies || keeps_local_arrays(a) || blocks.count > INT32_MAX)
        blocks.count = smaller(blocks.count, larger(blocks.resident, copies ? LEAST_PRIVATE_BLOCKS : 1));
    // The blocks merge copies that need locks one after another.
    if (copies && locks_copies(a->launch->kernel->permute))
        blocks.count = smaller(blocks.count, INT64_C(2) * cuda.multiprocessors);
    a->threads = blocks.count * blocks.threads;
    return blocks;
}

// The operator may have local arrays too, which find no shared memory here.
static Blocks blocks_for_partials(LaunchAttempt *a) {
    Needs needs = {a->launch->entry->code.phases[PHASE_COMBINE], a->launch->schedule->gpu.combiner};
    a->grid.items = a->launch->rows;
    a->grid.shared_bytes = 0;
    return form_blocks(&a->device->occupancies[PHASE_COMBINE], needs, a->launch->rows);
}

plica_status queue_phase(LaunchAttempt *a, Phase phase) {
    Session *session = session_of(a->call);
    Blocks blocks = phase == PHASE_COMBINE ? blocks_for_partials(a) : blocks_for_items(a, phase);
    // A cancellation stops the kernels behind the first, and any that looks back.
    a->grid.may_be_stopped = session->may_have_failed || (a->call->future && is_chained(a->launch->kernel));
    session->may_have_failed |= a->launch->kernel->weight.checks || a->launch->repeatable || a->call->future;
    return queue_kernel(a->launch, blocks, &a->grid);
}

static plica_status queue_windows(LaunchAttempt *a) {
    a->grid.window_places = round_up(divide_up(target_places(a->launch), a->device->windows), REGIONS_PER_WINDOW);
    plica_status status = queue_phase(a, PHASE_REDUCE);
    for (a->grid.window = 0; a->grid.window < a->device->windows && !status; a->grid.window++)
        status = queue_phase(a, PHASE_MAIN);
    return status;
}

static plica_status queue_phases(LaunchAttempt *a) {
    const Launch *launch = a->launch;
    if (launch->schedule->gpu.in_windows)
        return queue_windows(a);
    plica_status status = looks_back(launch->kernel, launch->schedule->gpu.team) ? reserve_descriptors(a) : PLICA_OK;
    if (!status && launch->entry->code.phases[PHASE_REDUCE] && !launch->schedule->gpu.group)
        status = queue_phase(a, PHASE_REDUCE);
    if (!status && launch->schedule->gpu.folding == FOLDING_LIBRARY)
        status = queue_library_product(a);
    status = status ? status : queue_phase(a, PHASE_MAIN);
    return status || !has_partials(launch) ? status : queue_phase(a, PHASE_COMBINE);
}

// The host waits for each kernel, and reports the time that the device took.
static plica_status queue_traced(LaunchAttempt *a) {
    Call *call = a->call;
    void **events = session_of(call)->stopwatch;
    float milliseconds = 0;
    cuda.record(events[0], stream_of(call->engine));
    plica_status status = queue_phases(a);
    cuda.record(events[1], stream_of(call->engine));
    status = status ? status : await_device(call);
    cuda.elapsed(&milliseconds, events[0], events[1]);
    int64_t end = clock_nanoseconds();
    call->activities[0] = (Activity){.begin = end - (int64_t)(1e6 * milliseconds), .end = end};
    trace_kernel(call, a->launch->kernel, call->activities);
    return status;
}

plica_status queue_with_scratch(LaunchAttempt *a) {
    const Engine *engine = a->call->engine;
    carve_scratch(a);
    void *block = a->scratch_bytes ? pool_allocate(engine->device_pool, (size_t)a->scratch_bytes) : NULL;
    if (a->scratch_bytes && !block)
        return out_of_memory(a->call, a->grid.heap_bytes ? "an array inside a lambda" : "partial results");
    a->scratch = block ? pool_elements(block) : NULL;
    int64_t cleared = carve_scratch(a);
    plica_status status = clear_memory(engine, a->scratch, (size_t)cleared);
    status = status ? status : (a->call->activities ? queue_traced : queue_phases)(a);
    pool_free(block);
    return status;
}
