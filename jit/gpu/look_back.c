// A scan in one pass, by decoupled look-back (Merrill and Garland, 2016). Each part of a row publishes a descriptor
// with its total, and looks back at those of earlier parts. Their method groups the totals as timing has it. Here the
// parts are the leaves of a fixed tree with 32 children to a node, and each whole node has a descriptor. What precedes
// a part is, at each level, the earlier siblings of its ancestor; warp k takes level k:
//
//     totals[0][part] = own total;
//     found = totals[k][(part >> 5 * k) & ~31] + ... + totals[k][(part >> 5 * k) - 1];      waiting for each
//     if (the part is the last under its node at level k + 1)  totals[k + 1][part >> 5 * (k + 1)] = that node's total;
//
// So no descriptor waits for a whole prefix, and none depends on which block was quicker. A word of a descriptor has 32
// bits of data beside the launch's tag, so it needs no fence and no clearing.
#include "jit/gpu/traversal.h"

// Blocks may start in any order, and only some are resident. Since they take their items from a counter, a wait is
// always for a block that runs. Whoever takes the last item leaves the counter at zero for the next launch.
Term take_next_item(Traversal *t) {
    Emitter *e = t->e;
    const View *counter =
        row_at(e, PLICA_I64, member_address(e, GRID_POINTER(t->gpu, signals), offsetof(Signals, taken)));
    Term zero = integer(e, 0);
    Variable item = variable(e, zero, false);
    Branch leader = leader_begin(e, TEAM_BLOCK);
    set(e, item, atomic_at(e, LLVMAtomicRMWBinOpAdd, counter, zero, integer(e, 1)));
    Branch last = rarely_begin(e, binary(e, OP_EQ, with(e, OP_ADD, get(e, item), 1), GRID_INTEGER(t->gpu, items)));
    store_at(e, counter, zero, zero);
    if_end(e, last);
    if_end(e, leader);
    return from_leader(e, TEAM_BLOCK, get(e, item));
}

static Term at_level(Emitter *e, Term part, Term level) {
    return binary(e, OP_SHR, part, with(e, OP_MUL, level, LEVEL_BITS));
}

// Only whole nodes have descriptors, so level k needs at most parts / 2^k, and starts where the one below has to end.
static LLVMValueRef descriptor_address(Traversal *t, const RunningTotal *running, Term level, Term node) {
    Emitter *e = t->e;
    Term parts = block_count(e), room = with(e, OP_MUL, parts, ROW_DESCRIPTORS(1));
    Term start = binary(e, OP_SUB, binary(e, OP_MUL, with(e, OP_ADD, t->row, 1), room), binary(e, OP_SHR, room, level));
    Term word = with(e, OP_ADD, with(e, OP_MUL, binary(e, OP_ADD, start, node), descriptor_words(t->kernel)),
                     running->first_word);
    return address_of(e, row_at(e, PLICA_U64, GRID_POINTER(t->gpu, descriptors)), &word).base;
}

static bool is_sent(const Traversal *t, Total total, int at) {
    return at < total.width || (at == total.width + HEAD && is_segmented(t->kernel));
}

static void publish(Traversal *t, LLVMValueRef descriptor, Total total) {
    Emitter *e = t->e;
    Term tag = cast_term(e, PLICA_U32, GRID_INTEGER(t->gpu, tag));
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        for (int word = 0; is_sent(t, total, at) && word < word_count(total.terms[at].type); word++) {
            Term tagged = from_words(e, PLICA_U64, (Term[]){nth_word(e, total.terms[at], word), tag});
            instruction(e, 0, "st.relaxed.gpu.u64 [$0], $1;", "l,l", REFS(descriptor, tagged.ref));
            descriptor = member_address(e, descriptor, sizeof(uint64_t));
        }
}

// Returns whether all of it has come.
static Term try_descriptor(Traversal *t, LLVMValueRef descriptor, Total total) {
    Emitter *e = t->e;
    Term tag = cast_term(e, PLICA_U32, GRID_INTEGER(t->gpu, tag)), ready = truth(e, true), words[2];
    for (int at = 0; at < total.width + FLAG_COUNT; at++) {
        for (int word = 0; is_sent(t, total, at) && word < word_count(total.terms[at].type); word++) {
            Term tagged = instruction(e, PLICA_U64, "ld.relaxed.gpu.u64 $0, [$1];", "=l,l", REFS(descriptor));
            ready = both(e, ready, binary(e, OP_EQ, nth_word(e, tagged, 1), tag));
            words[word] = nth_word(e, tagged, 0);
            descriptor = member_address(e, descriptor, sizeof(uint64_t));
        }
        total.terms[at] =
            is_sent(t, total, at) ? from_words(e, total.terms[at].type, words) : truth(e, at == total.width + PRESENT);
    }
    return ready;
}

// Lane k gets the descriptor of sibling k, if that comes before this part's ancestor at the level.
static Total earlier_siblings(Traversal *t, const RunningTotal *running, Term level) {
    Emitter *e = t->e;
    Term node = at_level(e, t->part, level), lane = member_number(e, TEAM_WARP);
    Term sibling = binary(e, OP_ADD, with(e, OP_AND, node, -WARP_THREADS), lane);
    Total total = empty_total(e, running->sink);
    Accumulator found = hold_total(e, total);
    Branch earlier = if_begin(e, binary(e, OP_LT, sibling, node));
    LLVMValueRef descriptor = descriptor_address(t, running, level, sibling);
    Cycle wait = cycle_begin(e);
    continue_if(e, unary(e, OP_NOT, try_descriptor(t, descriptor, total)), wait.exit);
    poll_stop(e);
    cycle_end(e, wait);
    set_running_part(e, found, total);
    if_end(e, earlier);
    return running_part(e, found);
}

static void publish_if(Traversal *t, const RunningTotal *running, Term condition, Term level, Total total) {
    Emitter *e = t->e;
    Branch leader = if_begin(e, both(e, condition, is_leader(e, TEAM_WARP)));
    publish(t, descriptor_address(t, running, level, at_level(e, t->part, level)), total);
    if_end(e, leader);
}

// One warp's way up the tree, to the level that has its number.
typedef struct Climb {
    Term level;
    Term closes;       // the part is the last under its node at the level above that
    Accumulator total; // if so, of its ancestor at the current level
    Loop levels;
    Total siblings; // at the current level
} Climb;

// A warp that closes a node gathers the levels below for itself, so that it waits for no higher one.
static Climb climb_begin(Traversal *t, const RunningTotal *running, Total own) {
    Emitter *e = t->e;
    Term level = team_in_block(e, TEAM_WARP), above = with(e, OP_ADD, level, 1), zero = integer(e, 0);
    Term closes = binary(e, OP_NE, at_level(e, t->part, above), at_level(e, with(e, OP_ADD, t->part, 1), above));
    publish_if(t, running, with(e, OP_EQ, level, 0), zero, own);
    Accumulator total = hold_total(e, own);
    Term end = choose(e, with(e, OP_GT, at_level(e, t->part, level), 0), above, zero);
    Loop levels = loop_begin(e, choose(e, closes, zero, level), end, 1);
    return (Climb){level, closes, total, levels, earlier_siblings(t, running, levels.index)};
}

static void widen_total(Emitter *e, const Climb *climb, Total earlier) {
    set_running_part(e, climb->total, join(e, only_if(e, climb->closes, earlier), running_part(e, climb->total)));
}

static void climb_end(Traversal *t, const RunningTotal *running, const Climb *climb) {
    Emitter *e = t->e;
    loop_end(e, climb->levels);
    publish_if(t, running, climb->closes, with(e, OP_ADD, climb->level, 1), running_part(e, climb->total));
}

Total look_back(Traversal *t, const RunningTotal *running, Total own) {
    Emitter *e = t->e;
    Accumulator found = hold_total(e, empty_total(e, running->sink));
    Climb climb = climb_begin(t, running, own);
    Total siblings = total_of_lane(e, scan_warp(e, climb.siblings, WARP_THREADS), integer(e, WARP_THREADS - 1));
    set_running_part(e, found, siblings);
    widen_total(e, &climb, siblings);
    climb_end(t, running, &climb);
    return running_part(e, found);
}

// A node's total takes in the halves as the last result under it does, and so has the same bits.
SharedTotals look_back_by_halves(Traversal *t, const RunningTotal *running, Total own) {
    Emitter *e = t->e;
    Climb climb = climb_begin(t, running, own);
    SharedTotals halves = new_shared_totals(e, climb.siblings, BLOCK_WARPS * LEVEL_BITS);
    Term ancestor = with(e, OP_AND, at_level(e, t->part, climb.levels.index), WARP_THREADS - 1);
    Term writes = both(e, binary(e, OP_EQ, climb.levels.index, climb.level), is_leader(e, TEAM_WARP));
    Total scanned = climb.siblings;
    for (int bit = 0; bit < LEVEL_BITS; bit++) {
        Total lower = lower_half(e, scanned, 1 << bit), half = total_of_lane(e, lower, ancestor);
        Branch writer = if_begin(e, writes);
        store_shared_total(e, halves, with(e, OP_ADD, with(e, OP_MUL, climb.level, LEVEL_BITS), bit), half);
        if_end(e, writer);
        widen_total(e, &climb, half);
        scanned = join(e, lower, scanned);
    }
    climb_end(t, running, &climb);
    barrier(e, TEAM_BLOCK);
    return halves;
}
