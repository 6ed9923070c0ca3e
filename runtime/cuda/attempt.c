// Queues one try at a launch: its scratch memory, and the blocks of each phase.
#include "runtime/cuda/attempt.h"

#include "lib/base/numbers.h"
#include "runtime/call/trace.h"
#include "runtime/sched/waiting.h"

enum { SCRATCH_ALIGNMENT = 256, LEAST_PRIVATE_BLOCKS = 32 };

// ---- Scratch ----

// Without `scratch` this only adds up the bytes.
static void *carve(Attempt *a, int64_t count, int64_t size) {
    char *part = a->scratch ? a->scratch + a->scratch_bytes : NULL;
    a->scratch_bytes += round_up(smaller(saturating_product(count, size), INT64_C(1) << 50), SCRATCH_ALIGNMENT);
    return part;
}

static int64_t claim_words(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    bool may_lock = (permute && !updates_fields_apart(permute)) || launch->schedule->gpu.lends;
    bool rows = permute && permute->traits.rows;
    return rows ? array_elements(array_of(launch->call, permute->results.items[0])) : may_lock ? LOCK_COUNT / 2 : 0;
}

static bool has_partials(const Launch *launch) {
    return launch->entry->code.phases[PHASE_COMBINE] && launch->frame->blocks > 1;
}

// Returns how many bytes, from the first, have to be zero.
static int64_t carve_scratch(Attempt *a) {
    const Launch *launch = a->launch;
    a->scratch_bytes = 0;
    a->grid.claims = carve(a, claim_words(launch), sizeof(int64_t));
    int64_t cleared = a->scratch_bytes + (a->grid.heap_bytes ? HEAP_HEADER : 0);
    a->grid.heap = carve(a, a->grid.heap_bytes, 1);
    if (is_split(launch->schedule))
        a->grid.claims = carve(a, a->placing->partial_words, sizeof(Word));
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && has_partials(launch))
            words_of(launch, argument)->address =
                carve(a, saturating_product(launch->rows, launch->frame->blocks), type_size(argument.value->type));
    return cleared;
}

static plica_status reserve_links(Attempt *a) {
    Session *session = session_of(a->call);
    int64_t bytes =
        saturating_product(a->placing->items, ROW_LINKS((int64_t)sizeof(uint64_t)) * link_words(a->launch->kernel));
    bool fits = session->links && (int64_t)pool_capacity(session->links) >= bytes;
    if (!fits) {
        pool_free(session->links);
        session->links = pool_allocate(a->call->engine->device_pool, (size_t)bytes);
    }
    if (!session->links)
        return out_of_memory(a->call, "a scan's totals");
    a->grid.links = pool_elements(session->links);
    bool clears = !fits || session->tag == UINT32_MAX;
    a->grid.tag = session->tag = clears ? 1 : session->tag + 1;
    return driver_status(clears ? cuda.fill(a->grid.links, 0, pool_capacity(session->links), a->call->engine->stream)
                                : 0,
                         "clear memory");
}

// ---- Phases ----

// Memory from the heap is never given back, unlike shared memory.
static bool keeps_local_arrays(const Attempt *a) {
    return a->grid.heap_bytes && a->grid.heap_bytes != FIRST_HEAP_BYTES;
}

static Needs needs_of(const Attempt *a, Phase phase) {
    const Launch *launch = a->launch;
    const Schedule *schedule = launch->schedule;
    Needs needs = {launch->entry->code.phases[phase], a->placing->team};
    if (schedule->strategy == STRATEGY_PRIVATE)
        needs.block_bytes = private_copy_bytes(launch);
    else if (is_segmented(launch->kernel) && !schedule->gpu.group)
        needs.warp_bytes = needs.team ? mark_bytes(schedule->gpu.run * schedule->gpu.runs) : 0;
    else if (schedule->gpu.lends && needs.team == TEAM_BLOCK)
        needs.block_bytes = a->placing->shared_bytes;
    else
        needs.warp_bytes =
            a->placing->shared_bytes * WARP_THREADS / (schedule->gpu.lends ? team_threads(needs.team) : 1);
    return needs;
}

// Sets the grid's items too.
static int64_t count_teams(Attempt *a, Phase phase) {
    const Schedule *schedule = a->launch->schedule;
    a->grid.items = a->placing->items;
    if (phase == PHASE_REDUCE && schedule->gpu.group)
        return a->grid.items = divide_up(a->grid.items, schedule->gpu.group);
    if (phase == PHASE_REDUCE && is_split(schedule))
        return a->grid.items = saturating_product(a->grid.items, a->launch->frame->blocks);
    return a->placing->teams;
}

// What a block or a thread keeps for all its items is best kept by no more of them than can run at once.
static Blocks blocks_for_items(Attempt *a, Phase phase) {
    Placing *placing = a->placing;
    int64_t most_teams =
        placing->most_threads ? larger(placing->most_threads / team_threads(placing->team), 1) : INT64_MAX;
    Blocks blocks =
        form_blocks(&placing->occupancies[phase], needs_of(a, phase), smaller(count_teams(a, phase), most_teams));
    blocks.count = larger(smaller(blocks.count, blocks.resident), blocks.count / placing->turns);
    bool copies = a->launch->schedule->strategy == STRATEGY_PRIVATE;
    if (copies || keeps_local_arrays(a) || blocks.count > INT32_MAX)
        blocks.count = smaller(blocks.count, larger(blocks.resident, copies ? LEAST_PRIVATE_BLOCKS : 1));
    a->threads = blocks.count * blocks.threads;
    return blocks;
}

// The operator may have local arrays too, which find no shared memory here.
static Blocks blocks_for_partials(Attempt *a) {
    Needs needs = {a->launch->entry->code.phases[PHASE_COMBINE], a->launch->schedule->gpu.combiner};
    a->grid.items = a->launch->rows;
    a->grid.shared_bytes = 0;
    return form_blocks(&a->placing->occupancies[PHASE_COMBINE], needs, a->launch->rows);
}

plica_status queue_phase(Attempt *a, Phase phase) {
    Session *session = session_of(a->call);
    Blocks blocks = phase == PHASE_COMBINE ? blocks_for_partials(a) : blocks_for_items(a, phase);
    // A cancellation stops the kernels behind the first, and any that waits for links.
    a->grid.wary = session->wary || (a->call->future && is_chained(a->launch->kernel));
    session->wary |= a->launch->kernel->weight.checks || a->launch->repeatable || a->call->future;
    return queue_blocks(a->call->engine, blocks, (void *[]){&a->grid, a->launch->frame});
}

static plica_status queue_phases(Attempt *a) {
    const Launch *launch = a->launch;
    plica_status status = is_linked(launch->kernel, a->placing->team) ? reserve_links(a) : PLICA_OK;
    if (!status && launch->entry->code.phases[PHASE_REDUCE] && !launch->schedule->gpu.group)
        status = queue_phase(a, PHASE_REDUCE);
    status = status ? status : queue_phase(a, PHASE_MAIN);
    return status || !has_partials(launch) ? status : queue_phase(a, PHASE_COMBINE);
}

// The host waits for each kernel, and reports the time that the device took.
static plica_status queue_traced(Attempt *a) {
    Call *call = a->call;
    void **events = session_of(call)->stopwatch;
    float milliseconds = 0;
    cuda.record(events[0], call->engine->stream);
    plica_status status = queue_phases(a);
    cuda.record(events[1], call->engine->stream);
    status = status ? status : await_device(call);
    cuda.elapsed(&milliseconds, events[0], events[1]);
    int64_t end = clock_nanoseconds();
    call->activities[0] = (Activity){.begin = end - (int64_t)(1e6 * milliseconds), .end = end};
    trace_kernel(call, a->launch->kernel);
    return status;
}

plica_status queue_with_scratch(Attempt *a) {
    const Engine *engine = a->call->engine;
    carve_scratch(a);
    void *block = a->scratch_bytes ? pool_allocate(engine->device_pool, (size_t)a->scratch_bytes) : NULL;
    if (a->scratch_bytes && !block)
        return out_of_memory(a->call, a->grid.heap_bytes ? "an array inside a lambda" : "partial results");
    a->scratch = block ? pool_elements(block) : NULL;
    int64_t cleared = carve_scratch(a);
    plica_status status =
        driver_status(cleared ? cuda.fill(a->scratch, 0, (size_t)cleared, engine->stream) : 0, "clear memory");
    status = status ? status : (a->call->activities ? queue_traced : queue_phases)(a);
    pool_free(block);
    return status;
}
