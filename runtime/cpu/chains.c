// Describes a scan's or a filter's launch to the scheduler, as a chain.
#include "runtime/cpu/launch.h"

#include <string.h>

static void run_whole(void *state, int worker, int64_t first, int64_t end) {
    Worker *own = &((Launch *)state)->frame->workers[worker];
    own->passes_carry = 1;
    run_main(state, worker, first, end);
    own->passes_carry = 0;
}

static void run_front(void *state, int worker, int64_t first, int64_t end) {
    Worker *own = &((Launch *)state)->frame->workers[worker];
    own->joined_tiles = end - first - 1;
    run_main(state, worker, first, first + 1);
    own->joined_tiles = 0;
}

static void foresee(void *state, int worker, int64_t tiles) {
    const Launch *launch = state;
    launch->frame->workers[worker].ahead =
        layout_of(launch)->caching.fetches_ahead ? tiles * launch->frame->extents[launch->rank - 1] : 0;
}

static bool replaces_input(const Launch *launch) {
    EACH (input, launch->kernel->arguments)
        EACH (output, launch->kernel->arguments)
            if (input.in_step && output.role == ROLE_OUTPUT &&
                words_of(launch, input)->address == words_of(launch, output)->address)
                return true;
    return false;
}

// Joining tiles regroups a scan, which changes no bit of an exact one. The front of two tiles joins none.
static bool has_front(const Launch *launch) {
    const Layout *layout = layout_of(launch);
    bool is_brief =
        layout->tile_cost <= tuning_of(launch)->longest_front_time / layout->tiles && !has_own_loops(launch->kernel);
    bool joins = launch->kernel->exact && layout->caching.tiles && is_brief;
    return (joins || layout->tiles == 2) && !is_segmented(launch->kernel) && !replaces_input(launch);
}

// Fetching a later tile pays from memory, and from the last cache if there is arithmetic enough to hide it. Otherwise
// it only evicts what is about to be used. Links are then short, since the cache must hold two.
Caching plan_caching(const Launch *launch) {
    enum { HEAVY_BYTES = 8 }; // for each instruction, at most
    const Tuning *tuning = tuning_of(launch);
    double bytes = is_chained(launch->kernel) ? kernel_bytes(launch->call, launch->kernel) : 0;
    if (bytes == 0 || bytes > (double)tuning->cache_bytes)
        return (Caching){0, true};
    double caches = bytes / (double)tuning->core_cache_bytes;
    if (caches > 1 && bytes <= HEAVY_BYTES * layout_of(launch)->estimate.cost && !launch->kernel->exact)
        return (Caching){1, true};
    return (Caching){1 + (int64_t)((double)layout_of(launch)->tiles / caches), false};
}

void run_chain(Launch *launch, int64_t tile_cost, void *progress) {
    bool one_pass = launch->kernel->one_pass && !is_segmented(launch->kernel);
    Chain chain = {.reduce = run_reduce,
                   .carry = run_combine,
                   .finish = run_main,
                   .whole = one_pass ? run_whole : NULL,
                   .state = launch,
                   .tiles = layout_of(launch)->tiles,
                   .run_length = launch->frame->blocks,
                   .tile_cost = tile_cost,
                   .stop = &launch->frame->stop,
                   .progress = progress,
                   .foresee = foresee,
                   .front = has_front(launch) ? run_front : NULL,
                   .cached_tiles = layout_of(launch)->caching.tiles,
                   .serial = launch->kernel->serial};
    // Storing only a change keeps it in the workers' caches.
    if (memcmp(&cpu_launch(launch)->chain, &chain, sizeof chain) != 0)
        cpu_launch(launch)->chain = chain;
    scheduler_run_chain(launch->call->engine->scheduler, &cpu_launch(launch)->chain);
}
