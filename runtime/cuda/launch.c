// Launches a kernel on the device: fills its frame and grid, finds its code, and queues its phases.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"
#include "runtime/exec/trace.h"
#include "runtime/sched/waiting.h"

#include <string.h>

enum { SCRATCH_ALIGNMENT = 256, FIRST_HEAP_BYTES = 1 << 20, GROWTH = 8, LEAST_PRIVATE_BLOCKS = 32 };

// One try at a launch.
typedef struct Attempt {
    Launch *launch;
    Call *call;
    Placing *placing;
    Grid grid;
    int64_t threads; // of the main phase
    char *scratch;
    int64_t scratch_bytes;
} Attempt;

// ---- Scratch ----

// Without `scratch` this only adds up the bytes.
static void *carve(Attempt *a, int64_t count, int64_t size) {
    char *part = a->scratch ? a->scratch + a->scratch_bytes : NULL;
    a->scratch_bytes += round_up(smaller(saturating_product(count, size), INT64_C(1) << 50), SCRATCH_ALIGNMENT);
    return part;
}

static int64_t claim_words(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    bool may_lock = (permute && permute->results.count > 1) || launch->variant[VARIANT_LENDS];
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
    if (launch->variant[VARIANT_SPLITS])
        a->grid.claims = carve(a, a->placing->partial_words, sizeof(Word));
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && has_partials(launch))
            words_of(launch, argument)->address =
                carve(a, saturating_product(launch->rows, launch->frame->blocks), type_size(argument.value->type));
    return cleared;
}

static plica_status reserve_links(Attempt *a) {
    Session *session = a->call->session;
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
    const Variant *variant = launch->variant;
    Needs needs = {launch->entry->code.phases[phase], a->placing->team};
    const Node *permute = launch->kernel->permute;
    if (variant[VARIANT_STRATEGY] == STRATEGY_PRIVATE)
        needs.block_bytes =
            array_elements(array_of(a->call, permute->results.items[0])) * type_size(private_type(permute));
    else if (launch->kernel->node->traits.segmented && !variant[VARIANT_GROUP])
        needs.warp_bytes = needs.team ? mark_bytes(variant[VARIANT_RUN] * variant[VARIANT_RUNS]) : 0;
    else if (variant[VARIANT_LENDS] && needs.team == TEAM_BLOCK)
        needs.block_bytes = a->placing->shared_bytes;
    else
        needs.warp_bytes =
            a->placing->shared_bytes * WARP_THREADS / (variant[VARIANT_LENDS] ? team_threads(needs.team) : 1);
    return needs;
}

// Sets the grid's items too.
static int64_t count_teams(Attempt *a, Phase phase) {
    const Variant *variant = a->launch->variant;
    a->grid.items = a->placing->items;
    if (phase == PHASE_REDUCE && variant[VARIANT_GROUP])
        return a->grid.items = divide_up(a->grid.items, variant[VARIANT_GROUP]);
    if (phase == PHASE_REDUCE && variant[VARIANT_SPLITS])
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
    bool copies = a->launch->variant[VARIANT_STRATEGY] == STRATEGY_PRIVATE;
    if (copies || keeps_local_arrays(a) || blocks.count > INT32_MAX)
        blocks.count = smaller(blocks.count, larger(blocks.resident, copies ? LEAST_PRIVATE_BLOCKS : 1));
    a->threads = blocks.count * blocks.threads;
    return blocks;
}

// The operator may have local arrays too, which find no shared memory here.
static Blocks blocks_for_partials(Attempt *a) {
    Needs needs = {a->launch->entry->code.phases[PHASE_COMBINE], (Team)a->launch->variant[VARIANT_COMBINER]};
    a->grid.items = a->launch->rows;
    a->grid.shared_bytes = 0;
    return form_blocks(&a->placing->occupancies[PHASE_COMBINE], needs, a->launch->rows);
}

static plica_status queue_phase(Attempt *a, Phase phase) {
    Session *session = a->call->session;
    Blocks blocks = phase == PHASE_COMBINE ? blocks_for_partials(a) : blocks_for_items(a, phase);
    // A cancellation stops the kernels behind the first, and any that waits for links.
    a->grid.wary = session->wary || (a->call->future && is_chained(a->launch->kernel));
    session->wary |= a->launch->kernel->weight.checks || a->launch->repeatable || a->call->future;
    return queue_blocks(a->call->engine, blocks, (void *[]){&a->grid, a->launch->frame});
}

static plica_status queue_phases(Attempt *a) {
    const Launch *launch = a->launch;
    plica_status status = is_linked(launch->kernel, a->placing->team) ? reserve_links(a) : PLICA_OK;
    if (!status && launch->entry->code.phases[PHASE_REDUCE] && !launch->variant[VARIANT_GROUP])
        status = queue_phase(a, PHASE_REDUCE);
    status = status ? status : queue_phase(a, PHASE_MAIN);
    return status || !has_partials(launch) ? status : queue_phase(a, PHASE_COMBINE);
}

// The host waits for each kernel, and reports the time that the device took.
static plica_status queue_traced(Attempt *a) {
    Call *call = a->call;
    void **events = call->session->stopwatch;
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

static plica_status queue_with_scratch(Attempt *a) {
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

// ---- The outcome ----

static bool is_mailed(Argument argument) {
    return argument.role == ROLE_PARTIAL ? made_by(argument.value, OP_COMPACT)
                                         : argument.role == ROLE_OUTPUT && !argument.rank;
}

// Returns whether the host needs anything from the kernel.
static bool address_mail(const Launch *launch) {
    bool any = false;
    EACH (argument, launch->kernel->arguments)
        if (is_mailed(argument)) {
            words_of(launch, argument)->address = &launch->call->session->mailbox->words[argument.word];
            any = true;
        }
    return any;
}

// Returns false if a COMPACT did not fit.
static bool read_mail(const Launch *launch) {
    Call *call = launch->call;
    bool fitted = true;
    EACH (argument, launch->kernel->arguments) {
        const Scalar *word = &call->session->mailbox->words[argument.word];
        if (is_mailed(argument) && argument.role == ROLE_OUTPUT)
            call->scalars[argument.value->id] = scalar_load(argument.value->type, word);
        else if (is_mailed(argument))
            fitted &= cut_to_count(call, argument.value->node, word->i);
    }
    return fitted;
}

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
    return &launch->call->session->placings[launch->kernel->number];
}

static plica_status find_device_code(Launch *launch) {
    describe_addresses(launch);
    return find_code(launch, false);
}

static bool has_heap(const Launch *launch) {
    return launch->repeatable && !launch->variant[VARIANT_STACK];
}

static Attempt new_attempt(Launch *launch) {
    const Session *session = launch->call->session;
    Placing *placing = placing_of(launch);
    if (has_heap(launch) && placing->heap_bytes < HEAP_HEADER)
        placing->heap_bytes = FIRST_HEAP_BYTES;
    return (Attempt){launch,
                     launch->call,
                     placing,
                     {session->stop, &session->mailbox->failure, launch->kernel->number, .share = placing->share,
                      .heap_bytes = has_heap(launch) ? placing->heap_bytes : 0, .shared_bytes = placing->shared_bytes}};
}

// A segment that is far longer than the rest would keep its group busy long after the others.
static plica_status regroup_if_uneven(Launch *launch) {
    Attempt a = new_attempt(launch);
    const Session *session = launch->call->session;
    Mailbox *mailbox = session->mailbox;
    mailbox->uneven = false;
    a.grid.claims = &mailbox->uneven;
    plica_status status = queue_phase(&a, PHASE_REDUCE);
    status = status ? status : await_device(launch->call);
    if (status)
        return status;
    const Value *offsets = kernel_offsets(launch->kernel->node);
    a.placing->measured =
        values_find(launch->call->plan->function->body->parameters, offsets) >= 0 ? session->calls : 0;
    if (!(a.placing->uneven = mailbox->uneven))
        return PLICA_OK;
    place_launch(launch, a.placing);
    return find_device_code(launch);
}

static bool is_measured(const Launch *launch) {
    return placing_of(launch)->measured == launch->call->session->calls;
}

static plica_status run_launch(Launch *launch, bool roomy) {
    plica_status status = allocate_outputs(launch, roomy);
    if (!status && (bind_frame(launch) || launch->stale))
        place_launch(launch, placing_of(launch));
    if (!status && placing_of(launch)->spreads)
        return run_spread(launch->call, launch->kernel);
    if (status || !placing_of(launch)->teams || (status = find_device_code(launch)))
        return status;
    if (launch->variant[VARIANT_GROUP] && !is_measured(launch) && (status = regroup_if_uneven(launch)))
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

const Variant *usual_device_variant(Launch *launch) {
    place_launch(launch, &(Placing){0});
    launch->variant[VARIANT_ALIGNED] = gains_by_aligned_rows(launch) ? ALIGNED_ROWS : ALIGNED_RUNS;
    launch->variant[VARIANT_REPLACES] = false;
    launch->stale = true; // the call's own placing has not been made
    return launch->variant;
}
