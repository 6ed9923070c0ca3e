// Launches a kernel on the device: fills its frame and grid, finds its code, and queues its phases.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

#include <string.h>

enum { SCRATCH_ALIGNMENT = 256, FIRST_HEAP_BYTES = 1 << 20, GROWTH = 8, LEAST_PRIVATE_BLOCKS = 32 };

int64_t resident_blocks(Entrance *entrance, int64_t shared_bytes) {
    int each = 1;
    cuda.occupancy(&each, entrance, BLOCK_THREADS, (size_t)shared_bytes);
    return larger(each, 1) * cuda.multiprocessors;
}

plica_status queue_kernel(const Engine *engine, Entrance *entrance, int64_t blocks, int64_t shared_bytes,
                          void **parameters) {
    return driver_status(cuda.launch(entrance, (unsigned)smaller(blocks, INT32_MAX), 1, 1, BLOCK_THREADS, 1, 1,
                                     (unsigned)shared_bytes, engine->stream, parameters, NULL),
                         "launch a kernel");
}

// One try at a launch.
typedef struct Attempt {
    Launch *launch;
    Call *call;
    Placing *placing;
    Grid grid;
    int64_t blocks, shared_bytes;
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

// Large arrays that fit in shared memory are not worth keeping: fresh blocks spread their loads better.
static bool keeps_local_arrays(const Attempt *a) {
    enum { LARGE_BYTES = 2048 };
    return a->grid.heap_bytes && (a->grid.heap_bytes != FIRST_HEAP_BYTES || a->placing->shared_bytes < LARGE_BYTES);
}

// What a block or a thread keeps for all its items is best kept by no more of them than can run at once.
static void size_grid(Attempt *a) {
    const Launch *launch = a->launch;
    int64_t teams = BLOCK_THREADS / team_threads(a->placing->team);
    const Node *permute = launch->variant[VARIANT_STRATEGY] == STRATEGY_PRIVATE ? launch->kernel->permute : NULL;
    a->blocks = divide_up(a->placing->teams, teams);
    a->shared_bytes =
        permute ? array_elements(array_of(a->call, permute->results.items[0])) * type_size(private_type(permute))
                : a->placing->shared_bytes * teams;
    if (permute || keeps_local_arrays(a) || a->blocks > INT32_MAX)
        a->blocks = smaller(a->blocks, larger(resident_blocks(launch->entry->code.phases[PHASE_MAIN], a->shared_bytes),
                                              permute ? LEAST_PRIVATE_BLOCKS : 1));
    if (a->placing->most_blocks)
        a->blocks = smaller(a->blocks, a->placing->most_blocks);
}

static plica_status queue_phase(Attempt *a, Phase phase, int64_t blocks) {
    Session *session = a->call->session;
    Weight weight = a->launch->kernel->weight;
    a->grid.wary = session->wary || a->call->future;
    session->wary |= weight.checks || a->grid.heap_bytes;
    return queue_kernel(a->call->engine, a->launch->entry->code.phases[phase], blocks,
                        phase == PHASE_COMBINE ? 0 : a->shared_bytes, (void *[]){&a->grid, a->launch->frame});
}

static plica_status queue_phases(Attempt *a) {
    const Launch *launch = a->launch;
    plica_status status = is_linked(launch->kernel, a->placing->team) ? reserve_links(a) : PLICA_OK;
    if (!status && launch->entry->code.phases[PHASE_REDUCE])
        status = queue_phase(a, PHASE_REDUCE, a->blocks);
    status = status ? status : queue_phase(a, PHASE_MAIN, a->blocks);
    if (status || !has_partials(launch))
        return status;
    a->grid.items = launch->rows;
    return queue_phase(a, PHASE_COMBINE,
                       divide_up(launch->rows, BLOCK_THREADS / team_threads(combining_team(launch->kernel))));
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
    status = status ? status : queue_phases(a);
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
    if (had_heap && !placing->most_blocks) {
        placing->heap_bytes *= GROWTH;
        return true;
    }
    placing->heap_bytes /= had_heap ? 1 : 2;
    placing->most_blocks = larger(1, had_heap ? a->blocks / GROWTH : a->blocks);
    return had_heap ? a->blocks > 1 : placing->heap_bytes >= HEAP_HEADER;
}

static Placing *placing_of(const Launch *launch) {
    return &launch->call->session->placings[launch->kernel->number];
}

static plica_status find_device_code(Launch *launch) {
    launch->variant[VARIANT_ALIGNED] = (Variant)(launch->variant[VARIANT_RUN] == 1 || runs_are_aligned(launch));
    return find_code(launch, false);
}

static Attempt new_attempt(Launch *launch) {
    const Session *session = launch->call->session;
    Placing *placing = placing_of(launch);
    if (launch->repeatable && placing->heap_bytes < HEAP_HEADER)
        placing->heap_bytes = FIRST_HEAP_BYTES;
    Attempt a = {launch,
                 launch->call,
                 placing,
                 {session->stop, &session->mailbox->failure, launch->kernel->number, .items = placing->items,
                  .share = placing->share, .heap_bytes = placing->heap_bytes, .shared_bytes = placing->shared_bytes}};
    size_grid(&a);
    return a;
}

static plica_status run_launch(Launch *launch, bool roomy) {
    plica_status status = allocate_outputs(launch, roomy);
    if (!status && (bind_frame(launch) || launch->stale))
        place_launch(launch, placing_of(launch));
    if (status || !placing_of(launch)->teams || (status = find_device_code(launch)))
        return status;
    Attempt a = new_attempt(launch);
    bool waits = address_mail(launch) || launch->repeatable;
    status = queue_with_scratch(&a);
    status = status || !waits ? status : await_device(launch->call);
    if (status == PLICA_ERROR_MEMORY && launch->repeatable && make_room(&a))
        return run_launch(launch, roomy);
    if (status)
        a.placing->heap_bytes = a.placing->most_blocks = 0;
    return status || read_mail(launch) ? status : run_launch(launch, true);
}

plica_status launch_on_device(Launch *launch) {
    if (launch->stale)
        launch->repeatable = has_local_arrays(launch->kernel);
    return run_launch(launch, false);
}

const Variant *usual_device_variant(Launch *launch) {
    place_launch(launch, &(Placing){0});
    launch->variant[VARIANT_ALIGNED] = true;
    launch->stale = true; // the call's own placing has not been made
    return launch->variant;
}
