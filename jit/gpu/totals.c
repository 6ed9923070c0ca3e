// Totals that pass between the threads of a warp, by shuffles, or of a block, through shared memory.
#include "jit/gpu/march.h"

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

Board new_board(Emitter *e, Total model, int places) {
    Board board = {model, NEW_ARRAY(e->arena, View *, model.width + FLAG_COUNT)};
    for (int at = 0; at < model.width + FLAG_COUNT; at++)
        if (!LLVMIsConstant(model.terms[at].ref))
            board.rows[at] = shared_row(e, model.terms[at].type, places);
    return board;
}

void write_board(Emitter *e, Board board, Term place, Total total) {
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        if (board.rows[at])
            store_at(e, board.rows[at], place, total.terms[at]);
}

Total read_board(Emitter *e, Board board, Term place) {
    Total total = blank_total(e, board.model.sink);
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        total.terms[at] = board.rows[at] ? load_at(e, board.rows[at], place) : board.model.terms[at];
    return total;
}

Board post_for_warp(Emitter *e, Total own, Term place) {
    Board board = new_board(e, own, BLOCK_WARPS);
    Branch leader = leader_begin(e, TEAM_WARP);
    write_board(e, board, place, own);
    if_end(e, leader);
    barrier(e, TEAM_BLOCK);
    return board;
}
