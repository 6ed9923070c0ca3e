#include "tests/support/tuning.h"

#include "runtime/cpu/tuning.h"
#include "tests/support/dice.h"

#include <stddef.h>

typedef struct Lowering {
    size_t offset; // in a Tuning
    int64_t least, most;
} Lowering;

#define LOWER(name, least, most) {offsetof(Tuning, name), least, most}

static const Lowering lowerings[] = {
    LOWER(small_cost, 0, 0),
    LOWER(spread_cost, 0, 200),
    LOWER(walked_step_cost, 0, 8),
    LOWER(varying_step_cost, 0, 200),
    LOWER(tiled_step_cost, 0, 0),
    LOWER(shared_step_cost, 0, 2),
    LOWER(packing_cost, 1, 4),
    LOWER(large_local, 1, 16),
    LOWER(tile_cost, 1, 256),
    LOWER(plenty_of_tiles, 1, 4),
    LOWER(two_tile_cost, 0, 20000),
    LOWER(cross_extent, 1, 20),
    LOWER(across_rows, 1, 64),
    LOWER(across_depth, 1, 8),
    LOWER(whole_row, 1, 1000),
    LOWER(long_segment, 1, 8),
    LOWER(short_segmented_row, 0, 4),
    LOWER(segment_extent, 1, 128),
    LOWER(staged_batch, 1, 128),
    LOWER(two_chunk_cost, 0, 64),
    LOWER(two_chunk_place_cost, 0, 0),
    LOWER(chunk_cost, 0, 256),
    LOWER(chunk_place_cost, 0, 0),
    LOWER(cache_bytes, 1, 256),
    LOWER(core_cache_bytes, 16, 512),
    LOWER(unguarded_cost, 0, 8),
    LOWER(unrolled_nodes, 0, 40),
    LOWER(many_nests, 2, 40),
    LOWER(long_body, 30, 120),
    LOWER(fixed_extent_cost, 0, 100),
    LOWER(distant_bytes, 0, 64),
    LOWER(most_squares, 1, 2),
    LOWER(filter_buffer, 1, 128),
    LOWER(empty_run, 1, 4),
    LOWER(least_split_chain, 1, 2),
    LOWER(fission_batch, 1, 3),
    LOWER(least_stretched_cost, 0, 8),
    LOWER(stretched_bytes, 256, 2048),
    LOWER(update_buffer, 1, 128),
    LOWER(atomic_element_cost, 0, 4),
    LOWER(many_threads, 2, 3),
    LOWER(uncontended_bytes, 0, 256),
    LOWER(owned_bytes, 0, 256),
    LOWER(pending_update_bytes, 1, 1024),
    LOWER(near_target_bytes, 0, 64),
    LOWER(least_buffered_bytes, 1, 1),
    LOWER(fewest_strips, 2, 2),
    LOWER(strip_bytes, 1, 1024),
    LOWER(largest_strip_bytes, 64, 16384),
    LOWER(strip_halo_ratio, 0, 1),
    LOWER(shortest_strip_row, 1, 1),
    LOWER(least_tiled_bytes, 1, 1),
    LOWER(least_tiled_map_bytes, 1, 1),
    LOWER(wavefront_bytes, 64, 4096),
    LOWER(chunk_bytes, 16, 1024),
    LOWER(line_chunk_bytes, 16, 1024),
    LOWER(block_rows, 1, 3),
    LOWER(most_skewed_steps, 1, 8),
};

void force_contractions(Engine *engine, int seed) {
    Dice dice = {(uint64_t)seed << 16};
    Tuning *tuning = engine->tuning;
    tuning->small_cost = tuning->least_blocked_bytes = 0;
    tuning->contraction_share = INT32_MAX;
    tuning->block_depth = roll_between(&dice, 2, one_in(&dice, 2) ? 8 : 40);
    tuning->least_line = one_in(&dice, 2) ? 1 : INT32_MAX;
    tuning->least_row_depth = 1;
    tuning->sum_run = roll_between(&dice, 1, 20);
    tuning->most_streams = roll_between(&dice, 1, 8);
    tuning->near_totals_bytes = roll_between(&dice, 1, 4000);
    tuning->contracted_side = roll_between(&dice, 1, 30);
    tuning->split_elements = one_in(&dice, 2) ? 0 : tuning->split_elements;
    tuning->panel_bytes = roll_between(&dice, 1, 8000);
}

void vary_engine(Engine *engine, int seed) {
    static const Strategy strategies[] = {STRATEGY_ATOMIC,  STRATEGY_ATOMIC, STRATEGY_LOCKED, STRATEGY_PRIVATE,
                                          STRATEGY_CHUNKED, STRATEGY_OWNED,  STRATEGY_QUEUED};
    if (seed % 11 < COUNT_OF(strategies))
        engine->strategy = &strategies[seed % 11];
    Dice dice = {(uint64_t)seed << 32};
    if (one_in(&dice, 4))
        return;
    for (const Lowering *row = lowerings; row < lowerings + COUNT_OF(lowerings); row++) {
        int64_t *value = (int64_t *)((char *)engine->tuning + row->offset);
        if (!one_in(&dice, 4))
            *value = roll_between(&dice, row->least, row->most);
    }
    if (!one_in(&dice, 4))
        force_contractions(engine, seed);
    // Slower instructions give a small launch several threads. Only some seeds defer more launches for that, since a
    // call that defers one is never repeated.
    int64_t slowdown = roll_between(&dice, 100, 10000);
    engine->tuning->instruction_time *= slowdown;
    engine->tuning->least_deferred_time *= one_in(&dice, 3) ? 0 : slowdown;
}
