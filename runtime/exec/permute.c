// Runs a permute whose indices may collide. Atomics lose to the serial loop by up to ten times while the target is in
// cache, so threads share a target only when the work on each element dwarfs its update, or when there are many.
#include "runtime/exec/launch.h"

#include "lib/base/numbers.h"
#include "lib/opt/tray.h"

#include <string.h>

enum {
    HEAVY_ELEMENT = 60, // instructions
    MANY_THREADS = 12,
    UNCONTENDED_BYTES = 256 << 10, // of the target
    NEAR_BYTES = 2 << 20,
};

static const Array *first_target(const Launch *launch) {
    return array_of(launch->call, launch->kernel->permute->results.items[0]);
}

static bool can_be_private(const Launch *launch) {
    bool packed = true;
    EACH (result, launch->kernel->permute->results)
        packed &= is_packed(array_of(launch->call, result));
    return packed && is_known_operator(launch->kernel->permute->body);
}

static bool can_use(const Launch *launch, Strategy strategy) {
    const Node *permute = launch->kernel->permute;
    switch (strategy) {
    case STRATEGY_PRIVATE: return can_be_private(launch);
    case STRATEGY_ATOMIC: return !permute->traits.rows && permute->results.count == 1;
    case STRATEGY_LOCKED: return !permute->traits.rows;
    default: return true;
    }
}

static Strategy best_strategy(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    int width = scheduler_width(launch->call->engine->scheduler, launch->tiles, launch->tile_cost);
    int64_t elements = volume(launch->rank, launch->frame->sizes), places = array_elements(first_target(launch));
    if (width == 1)
        return STRATEGY_SERIAL;
    if (can_be_private(launch) && saturating_product(places, width - 1) <= elements / 2)
        return STRATEGY_PRIVATE;
    bool plain = !permute->body && permute->results.count == 1;
    bool heavy = launch->estimate.cost >= HEAVY_ELEMENT * (double)elements;
    bool shares = heavy || (array_bytes(first_target(launch)) >= UNCONTENDED_BYTES && (plain || width >= MANY_THREADS));
    if (!shares || permute->traits.rows)
        return STRATEGY_SERIAL;
    return permute->results.count == 1 ? STRATEGY_ATOMIC : STRATEGY_LOCKED;
}

// The serial case borrows the code of another where it can, so that an input that grows needs no new variant.
static Strategy code_for(const Launch *launch, Strategy strategy) {
    if (strategy == STRATEGY_SERIAL && is_known_operator(launch->kernel->permute->body))
        return STRATEGY_PRIVATE;
    // A plain store of one element is atomic as it is.
    return strategy == STRATEGY_ATOMIC && !launch->kernel->permute->body ? STRATEGY_SERIAL : strategy;
}

// Whether it only counts, into bins that a byte can number. A float sum would round otherwise than its additions do.
static bool can_tally(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    const Value *addend = sink_values(permute).items[0];
    return permute->results.count == 1 && can_be_private(launch) && field_operator(permute->body, 0) == OP_ADD &&
           type_in(addend->type, INTEGERS) && !is_within(addend, launch->kernel->node->body) && !permute->traits.rows &&
           array_elements(first_target(launch)) <= MOST_TALLIED_BINS;
}

static Updates updates_of(const Launch *launch) {
    if (launch->strategy <= STRATEGY_PRIVATE && can_tally(launch))
        return UPDATES_TALLIED;
    bool cached = 2 * kernel_bytes(launch->call, launch->kernel) < (double)launch->call->engine->cache_bytes;
    return cached && launch->estimate.jumps ? UPDATES_FROM_CACHE : UPDATES_PLAIN;
}

void choose_strategy(Launch *launch) {
    if (!launch->kernel->permute)
        return;
    const Strategy *forced = launch->call->engine->strategy;
    launch->strategy = forced && can_use(launch, *forced) ? *forced : best_strategy(launch);
    launch->variant[VARIANT_STRATEGY] = (Variant)code_for(launch, launch->strategy);
    launch->variant[VARIANT_UPDATES] = (Variant)updates_of(launch);
}

// ---- Targets that are still needed ----

static bool is_near(const Array *target) {
    return array_bytes(target) <= NEAR_BYTES;
}

// The thread that will update a small one had better not find half of it in another core's cache.
void copy_targets(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    EACH (result, permute ? permute->results : NO_VALUES) {
        const Array *to = array_of(launch->call, result);
        const Array *from = array_of(launch->call, permute_targets(permute).items[result_at]);
        if (to->data != from->data)
            copy_array(is_near(to) ? NULL : launch->call->engine->scheduler, to, from);
    }
}

// Whether the first worker can copy them while the others clear their copies. Another output might replace one.
static bool copies_meanwhile(const Launch *launch) {
    bool near = true;
    EACH (result, launch->kernel->permute->results)
        near &= is_near(array_of(launch->call, result));
    return near && launch->array_outputs.count == launch->kernel->permute->results.count;
}

// ---- Private copies ----

static void fill(char *data, Type type, int64_t count, Scalar value) {
    enum { LONGEST_COPY = 1024 }; // stays in cache
    int64_t size = type_size(type);
    if (!value.u) {
        memset(data, 0, (size_t)(count * size));
        return;
    }
    scalar_store(type, data, value);
    for (int64_t done = 1, copied; done < count; done += copied) {
        copied = smaller(smaller(done, count - done), LONGEST_COPY);
        memcpy(data + done * size, data, (size_t)(copied * size));
    }
}

static void **copies_of(const Launch *launch, int worker) {
    return launch->copies + (size_t)worker * (size_t)launch->kernel->permute->results.count;
}

typedef struct Sharing {
    Launch *launch;
    int64_t places;
    alignas(64) bool uncopied; // written by worker 0, and then read by whoever ends the last tile
} Sharing;

static void finish_copying(void *state, int worker, int64_t first, int64_t end) {
    (void)worker, (void)first, (void)end;
    Sharing *sharing = state;
    if (sharing->uncopied)
        copy_targets(sharing->launch);
    sharing->uncopied = false;
}

// A worker clears its own copy, and only if it takes part.
static void run_privately(void *state, int worker, int64_t first, int64_t end) {
    const Sharing *sharing = state;
    Launch *launch = sharing->launch;
    const Node *permute = launch->kernel->permute;
    Worker *own = &launch->frame->workers[worker];
    if (!worker) {
        finish_copying(state, worker, first, end);
    } else if (!own->targets) {
        own->targets = copies_of(launch, worker);
        EACH (result, permute->results)
            fill(own->targets[result_at], result->type, sharing->places,
                 scalar_identity(field_operator(permute->body, result_at), result->type));
    }
    run_main(launch, worker, first, end);
}

// Other cores keep these addresses in their caches for as long as the pool gives the same ones.
static void set_address(void **place, void *address) {
    if (*place != address)
        *place = address;
}

static bool allocate_copies(Launch *launch) {
    bool allocated = true;
    for (int worker = 1; worker < launch->call->worker_count; worker++) {
        launch->call->workers[worker].targets = NULL;
        EACH (result, launch->kernel->permute->results) {
            size_t bytes = (size_t)array_bytes(array_of(launch->call, result)) + sizeof(Scalar);
            void *copy = allocated ? pool_allocate(launch->call->engine->pool, bytes) : NULL;
            set_address(&copies_of(launch, worker)[result_at], copy);
            allocated &= copy != NULL;
        }
    }
    return allocated;
}

// A merge that one thread would run is left to this one, which has the target and wants the result.
static void share_and_merge(Sharing *sharing, Job job) {
    Launch *launch = sharing->launch;
    Scheduler *scheduler = launch->call->engine->scheduler;
    Job merge = {run_combine, launch, divide_up(sharing->places, MERGE_EXTENT),
                 250 * (int64_t)(launch->call->worker_count - 1), job.stop};
    Job finish = {finish_copying, sharing, 1, 1, job.stop, &merge};
    bool merges_here = scheduler_width(scheduler, merge.tiles, merge.tile_cost) == 1;
    scheduler_run(scheduler,
                  &(Job){run_privately, sharing, job.tiles, job.tile_cost, job.stop, merges_here ? NULL : &finish});
    if (merges_here)
        scheduler_run(scheduler, &finish);
}

static void run_with_copies(Launch *launch, Job job) {
    Sharing sharing = {launch, array_elements(first_target(launch)), copies_meanwhile(launch)};
    if (!sharing.uncopied)
        copy_targets(launch);
    if (allocate_copies(launch))
        share_and_merge(&sharing, job);
    else
        run_privately(&sharing, 0, 0, launch->tiles);
    for (void **copy = copies_of(launch, 1); copy < copies_of(launch, launch->call->worker_count); copy++)
        pool_free(*copy);
}

static void aim_at_results(Launch *launch, int worker) {
    if (!launch->kernel->permute)
        return;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT)
            set_address(&launch->copies[argument.value->position], words_of(launch, argument)->address);
    launch->call->workers[worker].targets = launch->copies;
}

void run_serially(Launch *launch, int worker) {
    aim_at_results(launch, worker);
    run_main(launch, worker, 0, launch->tiles);
}

void run_permute(Launch *launch, Job job, void *spare) {
    aim_at_results(launch, 0);
    if (launch->strategy != STRATEGY_PRIVATE)
        copy_targets(launch);
    if (launch->strategy == STRATEGY_LOCKED)
        launch->frame->locks = memset(spare, 0, LOCK_COUNT);
    if (launch->strategy == STRATEGY_SERIAL)
        run_main(launch, 0, 0, launch->tiles);
    else if (launch->strategy == STRATEGY_PRIVATE)
        run_with_copies(launch, job);
    else
        scheduler_run(launch->call->engine->scheduler, &job);
}
