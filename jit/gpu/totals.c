// Totals that pass between the threads of a warp, by shuffles, or of a block, through shared memory.
#include "jit/gpu/traversal.h"

Accumulator hold_total(Emitter *e, Total initial) {
    return new_accumulator(e, initial, initial.sink->parent->owner->traits.segmented ? WITH_HEADS : 0);
}

// ---- Across a warp ----

Total lower_half(Emitter *e, Total total, int half) {
    Total lower = blank_total(e, total.sink);
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        lower.terms[at] = from_group(e, total.terms[at], 2 * half, half - 1);
    return only_if(e, with(e, OP_NE, with(e, OP_AND, member_number(e, TEAM_WARP), half), 0), lower);
}

// No lane looks outside its own group, so the operator meets only neighbours.
Total scan_warp(Emitter *e, Total total, int lanes) {
    for (int half = 1; half < lanes; half *= 2)
        total = join(e, lower_half(e, total, half), total);
    return total;
}

// The operator commutes, so every lane ends with the same bits.
Total reduce_warp(Emitter *e, Team team, Total total, int lanes) {
    for (int distance = 1; distance < lanes; distance *= 2) {
        Total other = blank_total(e, total.sink);
        for (int at = 0; at < total.width + FLAG_COUNT; at++)
            other.terms[at] = from_partner(e, team, total.terms[at], distance);
        total = join(e, total, other);
    }
    return total;
}

Total total_of_lane(Emitter *e, Total total, Term lane) {
    Total result = blank_total(e, total.sink);
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        result.terms[at] = from_lane(e, total.terms[at], lane);
    return result;
}

// ---- Across a block ----

SharedTotals new_shared_totals(Emitter *e, Total model, int places) {
    SharedTotals shared = {model, NEW_ARRAY(e->arena, View *, model.width + FLAG_COUNT)};
    for (int at = 0; at < model.width + FLAG_COUNT; at++)
        if (!LLVMIsConstant(model.terms[at].ref))
            shared.rows[at] = shared_row(e, model.terms[at].type, places);
    return shared;
}

void store_shared_total(Emitter *e, SharedTotals shared, Term place, Total total) {
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        if (shared.rows[at])
            store_at(e, shared.rows[at], place, total.terms[at]);
}

Total load_shared_total(Emitter *e, SharedTotals shared, Term place) {
    Total total = blank_total(e, shared.model.sink);
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        total.terms[at] = shared.rows[at] ? load_at(e, shared.rows[at], place) : shared.model.terms[at];
    return total;
}

SharedTotals share_among_warps(Emitter *e, Total own, Term place) {
    SharedTotals shared = new_shared_totals(e, own, BLOCK_WARPS);
    Branch leader = leader_begin(e, TEAM_WARP);
    store_shared_total(e, shared, place, own);
    if_end(e, leader);
    barrier(e, TEAM_BLOCK);
    return shared;
}
