#include "runtime/cpu/search.h"

#include "lib/base/numbers.h"

#include <string.h>

enum { TILES_FOR_ONE_MORE = 32 }; // a thread takes more at a time as it goes, but never many beyond the answer

typedef struct TileSearch {
    Launch *launch;
    char *partials;
    int size;                 // of one
    _Atomic int64_t next;     // the first tile that no thread has taken
    _Atomic int64_t settling; // some tile whose partial does, or -1
} TileSearch;

static bool settles(const TileSearch *search, int64_t tile) {
    const Frame *frame = search->launch->frame;
    const char *partial = search->partials + tile * search->size;
    if (search->launch->kernel->early_exit != EXIT_IF_PASSED)
        return (*partial != 0) == (search->launch->kernel->early_exit == EXIT_IF_TRUE);
    int last = search->launch->rank - 1;
    return *(const int64_t *)partial < smaller(frame->sizes[last], (tile + 1) * frame->extents[last]);
}

// Relaxed, here and below: the end of the job publishes the partials.
static void search_tiles(TileSearch *search, int worker, int64_t count) {
    int64_t first = atomic_fetch_add_explicit(&search->next, count, memory_order_relaxed);
    int64_t end = smaller(first + count, search->launch->frame->blocks);
    if (first < end)
        run_main(search->launch, worker, first, end);
    for (int64_t tile = first; tile < end && !is_stopped(search->launch); tile++)
        if (settles(search, tile))
            atomic_store_explicit(&search->settling, tile, memory_order_relaxed);
}

static bool is_over(const TileSearch *search) {
    return atomic_load_explicit(&search->settling, memory_order_relaxed) >= 0 || is_stopped(search->launch) ||
           atomic_load_explicit(&search->next, memory_order_relaxed) >= search->launch->frame->blocks;
}

// The job's own tiles only bring threads along.
static void join_search(void *state, int worker, int64_t first, int64_t end) {
    (void)first, (void)end;
    TileSearch *search = state;
    while (!is_over(search))
        search_tiles(search, worker,
                     1 + atomic_load_explicit(&search->next, memory_order_relaxed) / TILES_FOR_ONE_MORE);
}

bool may_search(const Launch *launch) {
    return launch->kernel->early_exit && launch->rows == 1 && launch->frame->blocks > 2 &&
           take_switch(switches_of(launch->call), SWITCH_EARLY_EXIT);
}

// Every tile that was taken has run. The others get the settling partial, which changes no total that has met it.
void run_search(Launch *launch, int64_t tile_cost) {
    Argument partial = launch->kernel->arguments.items[launch->kernel->arguments.count - 1];
    TileSearch search = {launch, words_of(launch, partial)->address, type_size(argument_type(partial)), 0, -1};
    Scheduler *scheduler = launch->call->engine->scheduler;
    int64_t tiles = launch->frame->blocks, threads = scheduler_width(scheduler, tiles, tile_cost);
    scheduler_run(scheduler, &(Job){join_search, &search, threads, saturating_product(tiles / threads, tile_cost)});
    for (int64_t tile = search.next; tile < tiles && search.settling >= 0; tile++)
        memcpy(search.partials + tile * search.size, search.partials + search.settling * search.size, search.size);
    run_combine(launch, 0, 0, 1);
}
