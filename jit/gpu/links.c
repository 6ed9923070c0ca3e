// A scan in one pass. The parts of a row are the leaves of a fixed tree with 32 children to a node, whose totals are
// the links. What precedes a part is, at each level, the earlier siblings of its ancestor; warp k takes level k:
//
//     link[0][part] = own total;
//     found = link[k][(part >> 5 * k) & ~31] + ... + link[k][(part >> 5 * k) - 1];      waiting for each
//     if (the part is the last under its node at level k + 1)  link[k + 1][part >> 5 * (k + 1)] = that node's total;
//
// No link waits for a whole prefix, and none depends on which block was quicker. A word of a link has 32 bits of data
// beside the launch's tag, so it needs no fence and no clearing. Blocks start in order, so a wait is for one that runs.
#include "jit/gpu/march.h"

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
    return piece_of_lane(e, scan_warp(e, get_piece(e, tally->sink, found), WARP_THREADS), integer(e, WARP_THREADS - 1));
}

static void publish_if(March *m, const Tally *tally, Term condition, Term level, Piece total) {
    Emitter *e = m->s.e;
    Branch leader = if_begin(e, both(e, condition, is_leader(e, TEAM_WARP)));
    publish(m, link_address(m, tally, level, at_level(e, m->part, level)), total);
    if_end(e, leader);
}

// A warp that closes a node gathers the levels below for itself, so that it waits for no higher one.
Piece look_back(March *m, const Tally *tally, Piece own) {
    Emitter *e = m->s.e;
    Term level = team_in_block(e, TEAM_WARP), above = with(e, OP_ADD, level, 1), zero = integer(e, 0);
    Term closes = binary(e, OP_NE, at_level(e, m->part, above), at_level(e, with(e, OP_ADD, m->part, 1), above));
    publish_if(m, tally, with(e, OP_EQ, level, 0), zero, own);
    const Variable *found = piece_variables(e, no_piece(e, tally->sink)), *total = piece_variables(e, own);
    Term end = choose(e, with(e, OP_GT, at_level(e, m->part, level), 0), above, zero);
    Loop levels = loop_begin(e, choose(e, closes, zero, level), end, 1);
    Piece siblings = earlier_siblings(m, tally, levels.index);
    set_piece(e, found, siblings);
    set_piece(e, total, join(e, only_if(e, closes, siblings), get_piece(e, tally->sink, total)));
    loop_end(e, levels);
    publish_if(m, tally, closes, above, get_piece(e, tally->sink, total));
    return get_piece(e, tally->sink, found);
}
