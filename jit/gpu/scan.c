// One step of a scan, a filter or a fold that keeps its order, by warp shuffles. Each warp has a slice of the step:
//
//     for (each run)  before[run] = warp's total + (the lanes below, by shuffles);  warp's total += (all lanes);
//     shared[warp] = warp's total;  barrier;
//     start = (the steps before) + (the parts before, by look-back) + (the warps before);
//
// The grouping depends on positions alone, so every run gives the same bits.
#include "jit/gpu/traversal.h"

// A filter's places come later, from votes, so that they need not wait in registers.
static Total count_kept(Emitter *e, Team team, const Total *runs, int count) {
    Term total = constant(e, PLICA_U32, (Scalar){0});
    for (int run = 0; run < count; run++)
        total = binary(e, OP_ADD, total, cast_term(e, PLICA_U32, runs[run].terms[0]));
    if (team)
        total = instruction(e, PLICA_U32, "redux.sync.add.u32 $0, $1, -1;", "=r,r", REFS(total.ref));
    return as_total(e, runs->sink, (Term[]){cast_term(e, PLICA_I64, total)});
}

Term next_place(Traversal *t, Term *count, Total own) {
    Emitter *e = t->e;
    Term keeps = with(e, OP_NE, own.terms[0], 0), kept = t->team ? ballot(e, keeps) : cast_term(e, PLICA_U32, keeps);
    Term first = count->ref ? *count : constant(e, PLICA_U32, (Scalar){0});
    *count = binary(e, OP_ADD, first, unary(e, OP_POPCOUNT, kept));
    return t->team ? binary(e, OP_ADD, first, lanes_before(e, kept)) : first;
}

// What precedes `lane`, given an inclusive scan.
static Total before_lane(Emitter *e, Total scanned, Term lane) {
    return only_if(e, with(e, OP_GT, lane, 0), total_of_lane(e, scanned, with(e, OP_SUB, lane, 1)));
}

static Total scan_runs(Emitter *e, Team team, Total *runs, int count) {
    Total total = empty_total(e, runs->sink);
    for (int run = 0; run < count; run++) {
        Total scanned = team ? scan_warp(e, runs[run], WARP_THREADS) : runs[run];
        runs[run] = team ? join(e, total, before_lane(e, scanned, member_number(e, TEAM_WARP))) : total;
        total = join(e, total, team ? total_of_lane(e, scanned, integer(e, WARP_THREADS - 1)) : scanned);
    }
    return total;
}

// ---- Between warps ----

// A total from each warp, in shared memory. Lane k of every warp gets warp k's, scanned.
static Total scan_warps(Emitter *e, Total own, Term place) {
    Term lane = with(e, OP_AND, member_number(e, TEAM_WARP), BLOCK_WARPS - 1);
    return scan_warp(e, load_shared_total(e, share_among_warps(e, own, place), lane), BLOCK_WARPS);
}

// Moves the running total to the start of the step, makes `total` the block's, and returns the warps before this one.
static Total cross_block(Traversal *t, const RunningTotal *running, Total *total) {
    Emitter *e = t->e;
    Term warp = team_in_block(e, TEAM_WARP), last = integer(e, BLOCK_WARPS - 1);
    Total scanned = scan_warps(e, *total, warp);
    *total = total_of_lane(e, scanned, last);
    if (t->looks_back) {
        Total parts = scan_warps(e, look_back(t, running, *total), binary(e, OP_SUB, last, warp));
        accumulate(e, running->accumulator, total_of_lane(e, parts, last));
    } else {
        barrier(e, TEAM_BLOCK); // the shared totals are read before the next step writes them
    }
    return before_lane(e, scanned, warp);
}

Total scan_team(Traversal *t, const RunningTotal *running, Total *runs, int count) {
    Emitter *e = t->e;
    Total total =
        running->sink->op == OP_COMPACT ? count_kept(e, t->team, runs, count) : scan_runs(e, t->team, runs, count);
    Total start = t->team == TEAM_BLOCK ? accumulated_with(e, running->accumulator, cross_block(t, running, &total))
                                        : accumulated(e, running->accumulator);
    accumulate(e, running->accumulator, total);
    return start;
}

Total reduce_team(Traversal *t, Total own) {
    Emitter *e = t->e;
    own = reduce_warp(e, t->team, own, team_threads(within_warp(t->team)));
    if (t->team != TEAM_BLOCK)
        return own;
    Total scanned = scan_warps(e, own, team_in_block(e, TEAM_WARP));
    barrier(e, TEAM_BLOCK);
    return total_of_lane(e, scanned, integer(e, BLOCK_WARPS - 1));
}
