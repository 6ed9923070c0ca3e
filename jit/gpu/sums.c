// One step of a running sum of floats, which must not fall at an element that is not negative, nor change at a zero.
// Other scans combine all that precedes a run first. Here each result has those totals added to it one by one:
//
//     result = carry + (parts + (warps + (runs + (lanes + (the elements of its own run)))))
//
// At each level, what a group adds is bit for bit that level's last result in the group before, and rounding keeps
// order. The runs and the warps are few, and form chains. The lanes and the parts are scanned by halves (Sklansky,
// "Conditional-sum addition logic"), so each adds one total for every bit that is set in its number.
#include "jit/gpu/traversal.h"

static void put_before(Emitter *e, Total earlier, Total *results, int count) {
    for (int at = 0; at < count; at++)
        results[at] = join(e, earlier, results[at]);
}

// Left alone, LLVM puts the additions off until after the wait for the descriptors, and all their operands wait in
// registers.
static void compute_now(Emitter *e, Total *results, int count) {
    for (int at = 0; at < count; at++)
        for (int field = 0; field < results->width; field++)
            if (sums_floats(results->sink->body, field))
                results[at].terms[field] = pinned(e, results[at].terms[field]);
}

// Each of these functions scans one level, and returns that level's total.
static Total scan_run(Emitter *e, Total *results, int run) {
    Total total = empty_total(e, results->sink);
    for (int at = 0; at < run; at++) {
        Total through = at ? join(e, total, results[at]) : results[at];
        results[at] = through.sink->traits.exclusive ? total : through;
        total = through;
    }
    return total;
}

static Total scan_lanes(Emitter *e, Total own, Total *results, int run) {
    for (int half = 1; half < WARP_THREADS; half *= 2) {
        Total earlier = lower_half(e, own, half);
        put_before(e, earlier, results, run);
        own = join(e, earlier, own);
    }
    return total_of_lane(e, own, integer(e, WARP_THREADS - 1));
}

static Total chain_runs(Traversal *t, Total *results, int count, int run) {
    Emitter *e = t->e;
    Total total = empty_total(e, results->sink);
    for (int first = 0; first < count; first += run) {
        Total own = scan_run(e, results + first, run);
        if (t->team)
            own = scan_lanes(e, own, results + first, run);
        if (first)
            put_before(e, total, results + first, run);
        if (t->team == TEAM_BLOCK)
            compute_now(e, results + first, run);
        total = first ? join(e, total, own) : own;
    }
    return total;
}

static Total chain_warps(Emitter *e, Total own, Total *results, int count) {
    Term warp = team_in_block(e, TEAM_WARP);
    SharedTotals shared = share_among_warps(e, own, warp);
    Total total = load_shared_total(e, shared, integer(e, 0)), earlier = empty_total(e, own.sink);
    for (int next = 1; next < BLOCK_WARPS; next++) {
        earlier = choose_total(e, with(e, OP_EQ, warp, next), total, earlier);
        total = join(e, total, load_shared_total(e, shared, integer(e, next)));
    }
    put_before(e, earlier, results, count);
    return total;
}

static void add_earlier_parts(Traversal *t, SharedTotals halves, Total *results, int count) {
    Emitter *e = t->e;
    Accumulator *sums = NEW_ARRAY(e->arena, Accumulator, count);
    for (int at = 0; at < count; at++)
        sums[at] = hold_total(e, results[at]);
    Variable bits = variable(e, t->part, false);
    Cycle cycle = cycle_begin(e);
    Term left = get(e, bits);
    continue_if(e, with(e, OP_NE, left, 0), cycle.exit);
    Total earlier = load_shared_total(e, halves, unary(e, OP_CTZ, left));
    for (int at = 0; at < count; at++)
        set_running_part(e, sums[at], join(e, earlier, running_part(e, sums[at])));
    set(e, bits, binary(e, OP_AND, left, with(e, OP_SUB, left, 1)));
    cycle_end(e, cycle);
    for (int at = 0; at < count; at++)
        results[at] = running_part(e, sums[at]);
}

void scan_sums(Traversal *t, const RunningTotal *running, Total *elements, int count, int run) {
    Emitter *e = t->e;
    Total total = chain_runs(t, elements, count, run);
    if (t->team == TEAM_BLOCK)
        total = chain_warps(e, total, elements, count);
    if (t->looks_back)
        add_earlier_parts(t, look_back_by_halves(t, running, total), elements, count);
    else if (t->team == TEAM_BLOCK)
        barrier(e, TEAM_BLOCK); // the shared totals are read before the next step writes them
    for (int at = 0; at < count; at++)
        elements[at] = accumulated_with(e, running->accumulator, elements[at]);
    if (!t->looks_back)
        accumulate(e, running->accumulator, total);
}
