// Pieces of a fold or a scan. An operator need have no identity, so a piece may be absent; and with its HEAD flag a
// segmented scan is an ordinary one:
//
//     join(left, right) = !left.present || right.head ? right : !right.present ? left : combine(left, right)
//
// Flags that are constants stay so, and cost nothing.
#include "jit/gpu/march.h"

static int width_of(const Node *sink) {
    return sink->op == OP_COMPACT ? 1 : sink->results.count;
}

static Piece blank_piece(const Emitter *e, const Node *sink) {
    return (Piece){sink, width_of(sink), NEW_ARRAY(e->arena, Term, width_of(sink) + FLAGS)};
}

Piece new_piece(Emitter *e, const Node *sink, const Term *values, Term present, Term head) {
    Piece piece = blank_piece(e, sink);
    for (int field = 0; field < piece.width; field++)
        piece.terms[field] = values[field];
    piece.terms[piece.width + PRESENT] = present;
    piece.terms[piece.width + HEAD] = head;
    return piece;
}

static bool has_identity(const Node *sink) {
    return sink->op == OP_COMPACT || is_known_operator(sink->body);
}

Piece no_piece(Emitter *e, const Node *sink) {
    bool present = has_identity(sink);
    Term *values = NEW_ARRAY(e->arena, Term, width_of(sink));
    for (int field = 0; field < width_of(sink); field++) {
        Type type = sink->body ? sink->results.items[field]->type : PLICA_I64;
        bool named = sink->body && present;
        values[field] =
            constant(e, type, named ? scalar_identity(field_operator(sink->body, field), type) : (Scalar){0});
    }
    return new_piece(e, sink, values, truth(e, present), truth(e, false));
}

Piece seed_piece(Emitter *e, const Node *sink) {
    if (sink->op == OP_COMPACT || !sink_seeds(sink).count)
        return no_piece(e, sink);
    return new_piece(e, sink, terms_of(e, sink_seeds(sink)), truth(e, true), truth(e, false));
}

static Term pick(Emitter *e, Term condition, Term yes, Term no) {
    return is_known(condition, true) || yes.ref == no.ref ? yes : choose(e, condition, yes, no);
}

Piece choose_piece(Emitter *e, Term condition, Piece yes, Piece no) {
    Piece result = blank_piece(e, yes.sink);
    for (int at = 0; at < yes.width + FLAGS; at++)
        result.terms[at] = pick(e, condition, yes.terms[at], no.terms[at]);
    return result;
}

Piece only_if(Emitter *e, Term condition, Piece piece) {
    return choose_piece(e, condition, piece, no_piece(e, piece.sink));
}

Term pieces_meet(Emitter *e, Piece left, Piece right) {
    return both(e, both(e, flag_of(left, PRESENT), flag_of(right, PRESENT)), unary(e, OP_NOT, flag_of(right, HEAD)));
}

Piece join(Emitter *e, Piece left, Piece right) {
    Term has_left = flag_of(left, PRESENT), has_right = flag_of(right, PRESENT), head = flag_of(right, HEAD);
    Term meet = pieces_meet(e, left, right);
    const Term *combined = left.sink->body ? emit_combine(e, left.sink->body, left.terms, right.terms, meet)
                                           : (Term[]){binary(e, OP_ADD, left.terms[0], right.terms[0])};
    Piece result =
        new_piece(e, left.sink, combined, either(e, has_left, has_right), either(e, flag_of(left, HEAD), head));
    for (int field = 0; field < result.width; field++)
        result.terms[field] = pick(e, meet, combined[field], pick(e, has_right, right.terms[field], left.terms[field]));
    return result;
}

// ---- Across branches and loops ----

Variable *piece_variables(Emitter *e, Piece initial) {
    Variable *variables = NEW_ARRAY(e->arena, Variable, initial.width + FLAGS);
    for (int at = 0; at < initial.width + FLAGS; at++)
        variables[at] = variable(e, initial.terms[at], false);
    return variables;
}

Piece get_piece(Emitter *e, const Node *sink, const Variable *variables) {
    Piece piece = blank_piece(e, sink);
    for (int at = 0; at < piece.width + FLAGS; at++)
        piece.terms[at] = get(e, variables[at]);
    return new_piece(e, sink, piece.terms, has_identity(sink) ? truth(e, true) : flag_of(piece, PRESENT),
                     sink->parent->owner->traits.segmented ? flag_of(piece, HEAD) : truth(e, false));
}

void set_piece(Emitter *e, const Variable *variables, Piece piece) {
    for (int at = 0; at < piece.width + FLAGS; at++)
        set(e, variables[at], piece.terms[at]);
}

// ---- Across a warp ----

Piece lower_half(Emitter *e, Piece piece, int half) {
    Piece lower = blank_piece(e, piece.sink);
    for (int at = 0; at < piece.width + FLAGS; at++)
        lower.terms[at] = from_group(e, piece.terms[at], 2 * half, half - 1);
    return only_if(e, with(e, OP_NE, with(e, OP_AND, member_number(e, TEAM_WARP), half), 0), lower);
}

// No lane looks outside its own group, so the operator meets only neighbours.
Piece scan_warp(Emitter *e, Piece piece, int lanes) {
    for (int half = 1; half < lanes; half *= 2)
        piece = join(e, lower_half(e, piece, half), piece);
    return piece;
}

// The operator commutes, so every lane ends with the same bits.
Piece reduce_warp(Emitter *e, Team team, Piece piece, int lanes) {
    for (int distance = 1; distance < lanes; distance *= 2) {
        Piece other = blank_piece(e, piece.sink);
        for (int at = 0; at < piece.width + FLAGS; at++)
            other.terms[at] = from_partner(e, team, piece.terms[at], distance);
        piece = join(e, piece, other);
    }
    return piece;
}

Piece piece_of_lane(Emitter *e, Piece piece, Term lane) {
    Piece result = blank_piece(e, piece.sink);
    for (int at = 0; at < piece.width + FLAGS; at++)
        result.terms[at] = from_lane(e, piece.terms[at], lane);
    return result;
}

// ---- Across a block ----

Board new_board(Emitter *e, Piece model, int places) {
    Board board = {model, NEW_ARRAY(e->arena, View *, model.width + FLAGS)};
    for (int at = 0; at < model.width + FLAGS; at++)
        if (!LLVMIsConstant(model.terms[at].ref))
            board.rows[at] = shared_row(e, model.terms[at].type, places);
    return board;
}

void write_board(Emitter *e, Board board, Term place, Piece piece) {
    for (int at = 0; at < piece.width + FLAGS; at++)
        if (board.rows[at])
            store_at(e, board.rows[at], place, piece.terms[at]);
}

Piece read_board(Emitter *e, Board board, Term place) {
    Piece piece = blank_piece(e, board.model.sink);
    for (int at = 0; at < piece.width + FLAGS; at++)
        piece.terms[at] = board.rows[at] ? load_at(e, board.rows[at], place) : board.model.terms[at];
    return piece;
}

Board post_for_warp(Emitter *e, Piece own, Term place) {
    Board board = new_board(e, own, BLOCK_WARPS);
    Branch leader = leader_begin(e, TEAM_WARP);
    write_board(e, board, place, own);
    if_end(e, leader);
    barrier(e, TEAM_BLOCK);
    return board;
}
