// Runs a permute whose indices may collide, by the strategy that strategy.c has chosen. ordered_permute.c has those
// strategies that keep an order.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"

#include <string.h>

// ---- Targets that are still needed ----

static bool is_near(const Launch *launch, const Array *target) {
    return array_bytes(target) <= tuning_of(launch)->near_target_bytes;
}

// The thread that will update a small one had better not find half of it in another core's cache.
void copy_targets(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    EACH (result, permute ? permute->results : NO_VALUES) {
        const Array *to = array_of(launch->call, result);
        const Array *from = array_of(launch->call, permute_targets(permute).items[result_at]);
        if (to->data != from->data)
            copy_array(is_near(launch, to) ? NULL : launch->call->engine->scheduler, to, from);
    }
}

// Another output might replace a target.
bool copies_meanwhile(const Launch *launch) {
    bool near = true;
    EACH (result, launch->kernel->permute->results)
        near &= is_near(launch, array_of(launch->call, result));
    return near && launch->array_outputs.count == launch->kernel->permute->results.count;
}

// ---- Private copies ----

static void fill(char *data, Type type, int64_t count, Scalar value) {
    enum { LONGEST_COPY = 1024 }; // stays in cache
    int64_t size = type_size(type);
    if (!value.u || !count) {
        memset(data, 0, (size_t)(count * size));
        return;
    }
    scalar_store(type, data, value);
    for (int64_t done = 1, copied; done < count; done += copied) {
        copied = smaller(smaller(done, count - done), LONGEST_COPY);
        memcpy(data + done * size, data, (size_t)(copied * size));
    }
}

void clear_copy(const Launch *launch, void *const *fields, int64_t first, int64_t end) {
    const Node *permute = launch->kernel->permute;
    EACH (result, permute->results)
        fill((char *)fields[result_at] + first * type_size(result->type), result->type, end - first,
             scalar_identity(field_operator(permute->body, result_at), result->type));
}

// Other cores keep the frame in their caches for as long as nothing is written to it.
Job merge_job(Launch *launch, void ***copies, int64_t count) {
    Frame *frame = launch->frame;
    if (frame->copies != copies || frame->copy_count != count) {
        frame->copies = copies;
        frame->copy_count = count;
    }
    int64_t tiles = divide_up(array_elements(first_target(launch)), MERGE_EXTENT);
    return (Job){run_combine, launch, tiles, 250 * count, &frame->stop};
}

static void **copies_of(const Launch *launch, int worker) {
    return cpu_launch(launch)->copies + (size_t)worker * (size_t)launch->kernel->permute->results.count;
}

typedef struct Sharing {
    Launch *launch;
    int64_t places;
    alignas(64) bool uncopied; // written by worker 0, and then read by whoever ends the last tile
} Sharing;

static void finish_copying(Sharing *sharing) {
    if (sharing->uncopied)
        copy_targets(sharing->launch);
    sharing->uncopied = false;
}

static void prepare_merge(void *state, int worker, int64_t first, int64_t end) {
    (void)worker, (void)first, (void)end;
    Sharing *sharing = state;
    const Launch *launch = sharing->launch;
    finish_copying(sharing);
    for (int other = 1; other < launch->call->worker_count; other++)
        cpu_launch(launch)->sharers[other - 1] = cpu_call(launch->call)->workers[other].targets;
}

// A worker clears its own copy, and only if it takes part.
static void run_privately(void *state, int worker, int64_t first, int64_t end) {
    Sharing *sharing = state;
    Launch *launch = sharing->launch;
    Worker *own = &launch->frame->workers[worker];
    if (!worker) {
        finish_copying(sharing);
    } else if (!own->targets) {
        own->targets = copies_of(launch, worker);
        clear_copy(launch, own->targets, 0, sharing->places);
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
        cpu_call(launch->call)->workers[worker].targets = NULL;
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
    Job merge = merge_job(launch, cpu_launch(launch)->sharers, launch->call->worker_count - 1);
    Job finish = {prepare_merge, sharing, 1, 1, job.stop, &merge};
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
        run_privately(&sharing, 0, 0, layout_of(launch)->tiles);
    for (void **copy = copies_of(launch, 1); copy < copies_of(launch, launch->call->worker_count); copy++)
        pool_free(*copy);
}

static void aim_at_results(Launch *launch, int worker) {
    if (!launch->kernel->permute)
        return;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT)
            set_address(&cpu_launch(launch)->copies[argument.value->position], words_of(launch, argument)->address);
    cpu_call(launch->call)->workers[worker].targets = cpu_launch(launch)->copies;
}

void run_serially(Launch *launch, int worker) {
    aim_at_results(launch, worker);
    run_main(launch, worker, 0, layout_of(launch)->tiles);
}

static void run_shared(Launch *launch, Job job, void *scratch) {
    if (layout_of(launch)->strategy == STRATEGY_LOCKED)
        launch->frame->locks = memset(scratch, 0, LOCK_COUNT);
    copy_targets(launch);
    scheduler_run(launch->call->engine->scheduler, &job);
}

void run_permute(Launch *launch, Job job, void *spare) {
    aim_at_results(launch, 0);
    switch (layout_of(launch)->strategy) {
    case STRATEGY_SERIAL:
        copy_targets(launch);
        run_main(launch, 0, 0, layout_of(launch)->tiles);
        break;
    case STRATEGY_PRIVATE: run_with_copies(launch, job); break;
    case STRATEGY_CHUNKED:
    case STRATEGY_OWNED: run_in_chunks(launch, job, spare); break;
    case STRATEGY_QUEUED: run_through_queues(launch, job, spare); break;
    case STRATEGY_ATOMIC:
    case STRATEGY_LOCKED: run_shared(launch, job, spare); break;
    }
}
