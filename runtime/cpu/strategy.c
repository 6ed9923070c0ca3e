// Chooses how a permute whose indices may collide is run.
//
// Most permutes must give the same bits on any number of threads. The sizes alone then decide how many chunks a float
// sum is cut into, and anything else is one chunk. Within a chunk each place gets its updates in the order of the
// input, whether one thread makes them, or several that own different places, or one that the others feed by queues.
//
// Where order does not matter, each thread has a copy of the target. Atomics lose to the serial loop by up to ten times
// while the target is in cache, so threads share a target only when the work on each element dwarfs its update, or when
// there are many.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"
#include "lib/base/tray.h"

#include <math.h>

static int64_t element_count(const Launch *launch) {
    return volume(launch->rank, launch->frame->sizes);
}

static bool costs_each(const Launch *launch, int64_t instructions) {
    return layout_of(launch)->estimate.cost >= (double)instructions * (double)element_count(launch);
}

static bool can_be_private(const Launch *launch) {
    bool packed = true;
    EACH (result, launch->kernel->permute->results)
        packed &= is_packed(array_of(launch->call, result));
    return packed && is_known_operator(launch->kernel->permute->body);
}

// Every owner runs the whole body, which must therefore store nothing else.
static bool can_be_owned(const Launch *launch) {
    return launch->kernel->sinks.count == launch->kernel->permute->results.count;
}

static bool can_use(const Launch *launch, Strategy strategy) {
    const Node *permute = launch->kernel->permute;
    bool in_any_order = !needs_fixed_order(permute) && !permute->traits.rows;
    switch (strategy) {
    case STRATEGY_SERIAL: return true;
    case STRATEGY_PRIVATE: return can_be_private(launch) && !needs_fixed_order(permute);
    case STRATEGY_CHUNKED: return can_be_private(launch);
    case STRATEGY_OWNED: return can_be_owned(launch);
    case STRATEGY_QUEUED: return permute->operands.count <= MOST_QUEUED_OPERANDS;
    case STRATEGY_ATOMIC: return in_any_order && permute->results.count == 1;
    case STRATEGY_LOCKED: return in_any_order;
    }
    return false;
}

// ---- In a fixed order ----

// Whether the work repays that many chunks. Every machine gains by two, but a small one pays for the copies of any
// more.
static bool repays_chunks(const Launch *launch, int64_t chunks) {
    const Tuning *tuning = tuning_of(launch);
    double places = (double)array_elements(first_target(launch)), cost = layout_of(launch)->estimate.cost;
    if (chunks == 2)
        return cost >= fmax((double)tuning->two_chunk_cost, (double)tuning->two_chunk_place_cost * places);
    return cost / (double)chunks >= (double)tuning->chunk_cost + (double)tuning->chunk_place_cost * places;
}

// A power of two, which must not depend on the thread count.
static int64_t count_chunks(const Launch *launch) {
    if (!needs_fixed_order(launch->kernel->permute) || !can_be_private(launch))
        return 1;
    int64_t chunks = 1, most = smaller(layout_of(launch)->tiles, tuning_of(launch)->most_chunks);
    while (2 * chunks <= most && repays_chunks(launch, 2 * chunks))
        chunks *= 2;
    return chunks;
}

static bool scatters_lanes(const Launch *launch) {
    EACH (argument, launch->kernel->arguments)
        if (argument.value == launch->kernel->permute->results.items[0])
            return layout_of(launch)->estimate.jumps >> argument_at % 64 & 1;
    return false;
}

// Each owner reads all the input, so the elements must be cheap and the updates slow.
static bool gains_by_owners(const Launch *launch, int64_t owners) {
    const Tuning *tuning = tuning_of(launch);
    if (owners < 2 || !can_be_owned(launch) || costs_each(launch, tuning->queued_element_cost))
        return false;
    int64_t least_bytes = owners >= tuning->many_owners ? tuning->uncontended_bytes : tuning->owned_bytes;
    return scatters_lanes(launch) && array_bytes(first_target(launch)) >= least_bytes;
}

static Strategy best_ordered_strategy(const Launch *launch, int width) {
    int64_t chunks = layout_of(launch)->division.chunks;
    if (gains_by_owners(launch, width / chunks))
        return STRATEGY_OWNED;
    if (chunks > 1)
        return STRATEGY_CHUNKED;
    bool repays_queue = costs_each(launch, tuning_of(launch)->queued_element_cost);
    return width > 1 && repays_queue && can_use(launch, STRATEGY_QUEUED) ? STRATEGY_QUEUED : STRATEGY_SERIAL;
}

// ---- In any order ----

static Strategy best_strategy(const Launch *launch, int width) {
    const Node *permute = launch->kernel->permute;
    if (needs_fixed_order(permute) || width == 1 || permute->traits.rows)
        return best_ordered_strategy(launch, width);
    int64_t places = array_elements(first_target(launch));
    if (can_be_private(launch) && saturating_product(places, width - 1) <= element_count(launch) / 2)
        return STRATEGY_PRIVATE;
    const Tuning *tuning = tuning_of(launch);
    bool is_one_store = !permute->body && permute->results.count == 1;
    bool is_large = array_bytes(first_target(launch)) >= tuning->uncontended_bytes;
    bool uncontended = is_large && (is_one_store || width >= tuning->many_threads);
    if (!uncontended && !costs_each(launch, tuning->atomic_element_cost))
        return best_ordered_strategy(launch, width);
    return permute->results.count == 1 ? STRATEGY_ATOMIC : STRATEGY_LOCKED;
}

// ---- Scratch ----

// A merge loads whole words.
int64_t target_copy_bytes(const Launch *launch, const Value *field) {
    return round_up(array_bytes(array_of(launch->call, field)) + (int64_t)sizeof(Scalar), MEMORY_ALIGNMENT);
}

static int64_t wave_length(const Launch *launch, int64_t part_bytes, int width) {
    return larger(1, tuning_of(launch)->pending_update_bytes / part_bytes) * width;
}

// Each copy is followed by the addresses of its fields, and the list of the copies comes last.
static void divide_into_chunks(Launch *launch, int width) {
    Division *division = &layout_of(launch)->division;
    const Node *permute = launch->kernel->permute;
    division->owners = layout_of(launch)->strategy == STRATEGY_OWNED ? larger(1, width / division->chunks) : 1;
    division->part_bytes = round_up(permute->results.count * (int64_t)sizeof(void *), MEMORY_ALIGNMENT);
    EACH (result, permute->results)
        division->part_bytes += target_copy_bytes(launch, result);
    division->wave = smaller(division->chunks, wave_length(launch, division->part_bytes, width));
    int64_t copies = smaller(division->wave, division->chunks - 1);
    division->scratch_bytes = saturating_product(copies, division->part_bytes + (int64_t)sizeof(void **));
}

// One wave of queues is drained while the next is filled.
static void divide_into_queues(Launch *launch, int width) {
    enum { TILES_PER_THREAD = 4 };
    Division *division = &layout_of(launch)->division;
    const Node *permute = launch->kernel->permute;
    int64_t entries = volume(launch->rank, launch->frame->extents) + MOST_LANES;
    launch->frame->column_bytes = round_up(entries * (int64_t)sizeof(Scalar), MEMORY_ALIGNMENT);
    division->part_bytes = QUEUE_HEADER;
    for (int position = 0; position < permute->operands.count; position++)
        division->part_bytes += is_queued_operand(permute, position) * launch->frame->column_bytes;
    int64_t wave = larger(wave_length(launch, division->part_bytes, width), (int64_t)TILES_PER_THREAD * width);
    division->wave = smaller(layout_of(launch)->tiles, wave);
    division->scratch_bytes = 2 * division->wave * division->part_bytes;
}

// ---- The schedule ----

// Strategies share code where they can, so that an input that grows needs no new variant.
static Strategy code_for(const Launch *launch, Strategy strategy) {
    bool is_plain = strategy == STRATEGY_SERIAL || strategy == STRATEGY_CHUNKED;
    if (is_plain && is_known_operator(launch->kernel->permute->body))
        return STRATEGY_PRIVATE;
    // A plain store of one element is atomic as it is.
    return strategy == STRATEGY_ATOMIC && !launch->kernel->permute->body ? STRATEGY_SERIAL : strategy;
}

// Whether it only counts, into bins that a byte can number. A float sum would round otherwise than its additions do.
static bool can_tally(const Launch *launch) {
    const Node *permute = launch->kernel->permute;
    const Value *addend = sink_values(permute).items[0];
    if (permute->results.count != 1 || !can_be_private(launch) || permute->traits.rows)
        return false;
    bool adds_integers = field_operator(permute->body, 0) == OP_ADD && type_in(addend->type, INTEGERS);
    bool counts = adds_integers && is_invariant(addend, permute->parent);
    return counts && array_elements(first_target(launch)) <= MOST_TALLIED_BINS;
}

// A test's choice must not change the bits either.
static bool can_force(const Launch *launch, const Strategy *forced) {
    if (!forced || !can_use(launch, *forced))
        return false;
    return layout_of(launch)->division.chunks == 1 || *forced == STRATEGY_CHUNKED || *forced == STRATEGY_OWNED;
}

// A few updates in a loop of stencils can join its time tiles, each of which owns the places that it covers.
static bool joins_time_tiles(const Launch *launch) {
    const Plan *plan = launch->call->plan;
    bool is_few =
        element_count(launch) <= tuning_of(launch)->most_tiled_updates && layout_of(launch)->division.chunks == 1;
    return is_few && plan->steps[step_of_kernel(plan, launch->kernel)->id].is_tiled;
}

void choose_strategy(Launch *launch) {
    const Engine *engine = launch->call->engine;
    Layout *layout = layout_of(launch);
    layout->division = (Division){.chunks = count_chunks(launch)};
    Guidance guidance = cpu_launch(launch)->guidance;
    const Strategy *forced = guidance.strategy ? guidance.strategy : engine->strategy;
    bool is_forced = can_force(launch, forced);
    int width =
        is_forced ? launch->call->worker_count : scheduler_width(engine->scheduler, layout->tiles, layout->tile_cost);
    layout->strategy = is_forced ? *forced : best_strategy(launch, width);
    if (joins_time_tiles(launch))
        layout->strategy = STRATEGY_OWNED;
    if (guidance.is_plain && code_for(launch, layout->strategy) != code_for(launch, STRATEGY_SERIAL))
        layout->strategy = best_ordered_strategy(launch, 1);
    if (layout->strategy == STRATEGY_CHUNKED || layout->strategy == STRATEGY_OWNED)
        divide_into_chunks(launch, width);
    else if (layout->strategy == STRATEGY_QUEUED)
        divide_into_queues(launch, width);
    else if (layout->strategy == STRATEGY_LOCKED)
        layout->division.scratch_bytes = LOCK_COUNT;
    Schedule *schedule = launch->schedule;
    schedule->strategy = code_for(launch, layout->strategy);
    if (schedule->strategy == STRATEGY_PRIVATE && can_tally(launch))
        schedule->tallies = take_switch(switches_of(launch->call), SWITCH_TALLY);
}
