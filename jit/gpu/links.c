// A scan in one pass. The parts of a row are the leaves of a fixed tree with 32 children to a node, whose totals are
// the links. What precedes a part is, at each level, the earlier siblings of its ancestor; warp k takes level k:
//
//     link[0][part] = own total;
//     found = link[k][(part >> 5 * k) & ~31] + ... + link[k][(part >> 5 * k) - 1];      waiting for each
//     if (the part is the last under its node at level k + 1)  link[k + 1][part >> 5 * (k + 1)] = that node's total;
//
// No link waits for a whole prefix, and none depends on which block was quicker. A word of a link has 32 bits of data
// beside the launch's tag, so it needs no fence and no clearing.
#include "jit/gpu/march.h"

// Blocks may start in any order, and only some are resident. Since they take their items from a counter, a wait is
// always for a block that runs. Whoever takes the last item leaves the counter at zero for the next launch.
Term take_linked_item(March *m) {
    Emitter *e = m->s.e;
    const View *counter =
        row_at(e, PLICA_I64, member_address(e, GRID_POINTER(m->gpu, signals), offsetof(Signals, taken)));
    Term zero = integer(e, 0);
    Variable item = variable(e, zero, false);
    Branch leader = leader_begin(e, TEAM_BLOCK);
    set(e, item, atomic_at(e, LLVMAtomicRMWBinOpAdd, counter, zero, integer(e, 1)));
    Branch last = rarely_begin(e, binary(e, OP_EQ, with(e, OP_ADD, get(e, item), 1), GRID_INTEGER(m->gpu, items)));
    store_at(e, counter, zero, zero);
    if_end(e, last);
    if_end(e, leader);
    return from_leader(e, TEAM_BLOCK, get(e, item));
}

static Term at_level(Emitter *e, Term part, Term level) {
    return binary(e, OP_SHR, part, with(e, OP_MUL, level, LINK_BITS));
}

// Only whole nodes have links, so level k needs at most parts / 2^k, and starts where the one below has to end.
static LLVMValueRef link_address(March *m, const Tally *tally, Term level, Term node) {
    Emitter *e = m->s.e;
    Term parts = block_count(e), room = with(e, OP_MUL, parts, ROW_LINKS(1));
    Term start = binary(e, OP_SUB, binary(e, OP_MUL, with(e, OP_ADD, m->row, 1), room), binary(e, OP_SHR, room, level));
    Term word =
        with(e, OP_ADD, with(e, OP_MUL, binary(e, OP_ADD, start, node), link_words(m->s.kernel)), tally->first_word);
    return address_of(e, row_at(e, PLICA_U64, GRID_POINTER(m->gpu, links)), &word).base;
}

static bool is_sent(const March *m, Piece piece, int at) {
    return at < piece.width || (at == piece.width + HEAD && m->s.kernel->node->traits.segmented);
}

static void publish(March *m, LLVMValueRef link, Piece piece) {
    Emitter *e = m->s.e;
    Term tag = cast_term(e, PLICA_U32, GRID_INTEGER(m->gpu, tag));
    for (int at = 0; at < piece.width + FLAGS; at++)
        for (int word = 0; is_sent(m, piece, at) && word < word_count(piece.terms[at].type); word++) {
            Term tagged = from_words(e, PLICA_U64, (Term[]){nth_word(e, piece.terms[at], word), tag});
            instruction(e, 0, "st.relaxed.gpu.u64 [$0], $1;", "l,l", REFS(link, tagged.ref));
            link = member_address(e, link, sizeof(uint64_t));
        }
}

// Returns whether all of it has come.
static Term try_link(March *m, LLVMValueRef link, Piece piece) {
    Emitter *e = m->s.e;
    Term tag = cast_term(e, PLICA_U32, GRID_INTEGER(m->gpu, tag)), ready = truth(e, true), words[2];
    for (int at = 0; at < piece.width + FLAGS; at++) {
        for (int word = 0; is_sent(m, piece, at) && word < word_count(piece.terms[at].type); word++) {
            Term tagged = instruction(e, PLICA_U64, "ld.relaxed.gpu.u64 $0, [$1];", "=l,l", REFS(link));
            ready = both(e, ready, binary(e, OP_EQ, nth_word(e, tagged, 1), tag));
            words[word] = nth_word(e, tagged, 0);
            link = member_address(e, link, sizeof(uint64_t));
        }
        piece.terms[at] =
            is_sent(m, piece, at) ? from_words(e, piece.terms[at].type, words) : truth(e, at == piece.width + PRESENT);
    }
    return ready;
}

// Lane k gets the link of sibling k, if that comes before this part's ancestor at the level.
static Piece earlier_siblings(March *m, const Tally *tally, Term level) {
    Emitter *e = m->s.e;
    Term node = at_level(e, m->part, level), lane = member_number(e, TEAM_WARP);
    Term sibling = binary(e, OP_ADD, with(e, OP_AND, node, -WARP_THREADS), lane);
    Piece piece = no_piece(e, tally->sink);
    const Variable *found = piece_variables(e, piece);
    Branch earlier = if_begin(e, binary(e, OP_LT, sibling, node));
    LLVMValueRef link = link_address(m, tally, level, sibling);
    Cycle wait = cycle_begin(e);
    continue_if(e, unary(e, OP_NOT, try_link(m, link, piece)), wait.exit);
    poll_stop(e);
    cycle_end(e, wait);
    set_piece(e, found, piece);
    if_end(e, earlier);
    return get_piece(e, tally->sink, found);
}

static void publish_if(March *m, const Tally *tally, Term condition, Term level, Piece total) {
    Emitter *e = m->s.e;
    Branch leader = if_begin(e, both(e, condition, is_leader(e, TEAM_WARP)));
    publish(m, link_address(m, tally, level, at_level(e, m->part, level)), total);
    if_end(e, leader);
}

// One warp's way up the tree, to the level that has its number.
typedef struct Climb {
    Term level;
    Term closes;           // the part is the last under its node at the level above that
    const Variable *total; // if so, of its ancestor at the current level
    Loop levels;
    Piece siblings; // at the current level
} Climb;

// A warp that closes a node gathers the levels below for itself, so that it waits for no higher one.
static Climb climb_begin(March *m, const Tally *tally, Piece own) {
    Emitter *e = m->s.e;
    Term level = team_in_block(e, TEAM_WARP), above = with(e, OP_ADD, level, 1), zero = integer(e, 0);
    Term closes = binary(e, OP_NE, at_level(e, m->part, above), at_level(e, with(e, OP_ADD, m->part, 1), above));
    publish_if(m, tally, with(e, OP_EQ, level, 0), zero, own);
    const Variable *total = piece_variables(e, own);
    Term end = choose(e, with(e, OP_GT, at_level(e, m->part, level), 0), above, zero);
    Loop levels = loop_begin(e, choose(e, closes, zero, level), end, 1);
    return (Climb){level, closes, total, levels, earlier_siblings(m, tally, levels.index)};
}

static void widen_total(Emitter *e, const Climb *climb, Piece earlier) {
    set_piece(e, climb->total, join(e, only_if(e, climb->closes, earlier), get_piece(e, earlier.sink, climb->total)));
}

static void climb_end(March *m, const Tally *tally, const Climb *climb) {
    Emitter *e = m->s.e;
    loop_end(e, climb->levels);
    publish_if(m, tally, climb->closes, with(e, OP_ADD, climb->level, 1), get_piece(e, tally->sink, climb->total));
}

Piece look_back(March *m, const Tally *tally, Piece own) {
    Emitter *e = m->s.e;
    const Variable *found = piece_variables(e, no_piece(e, tally->sink));
    Climb climb = climb_begin(m, tally, own);
    Piece siblings = piece_of_lane(e, scan_warp(e, climb.siblings, WARP_THREADS), integer(e, WARP_THREADS - 1));
    set_piece(e, found, siblings);
    widen_total(e, &climb, siblings);
    climb_end(m, tally, &climb);
    return get_piece(e, tally->sink, found);
}

// A node's total takes in the halves as the last result under it does, and so has the same bits.
Board look_back_by_halves(March *m, const Tally *tally, Piece own) {
    Emitter *e = m->s.e;
    Climb climb = climb_begin(m, tally, own);
    Board halves = new_board(e, climb.siblings, BLOCK_WARPS * LINK_BITS);
    Term ancestor = with(e, OP_AND, at_level(e, m->part, climb.levels.index), WARP_THREADS - 1);
    Term writes = both(e, binary(e, OP_EQ, climb.levels.index, climb.level), is_leader(e, TEAM_WARP));
    Piece scanned = climb.siblings;
    for (int bit = 0; bit < LINK_BITS; bit++) {
        Piece lower = lower_half(e, scanned, 1 << bit), half = piece_of_lane(e, lower, ancestor);
        Branch writer = if_begin(e, writes);
        write_board(e, halves, with(e, OP_ADD, with(e, OP_MUL, climb.level, LINK_BITS), bit), half);
        if_end(e, writer);
        widen_total(e, &climb, half);
        scanned = join(e, lower, scanned);
    }
    climb_end(m, tally, &climb);
    barrier(e, TEAM_BLOCK);
    return halves;
}
