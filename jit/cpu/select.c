// Folds whose operator gives back one of its operands whole, as argmax's does. Such an operator, if it associates,
// picks by some ranking and breaks ties by side. So each lane may keep its own winner, with where it stood:
//
//     if (wins(best, element(i))) { best = element(i); place = i; }
//
// and the lanes' winners then meet, each on the side that its place gives it. A comparison and a select take longer
// than the loads do, so several sets of winners take turns. A target with few registers and no masks keeps one
// register of winners instead, and only compares until some lane wins, which in a long run of most data is seldom.
#include "jit/cpu/sweep.h"

// Whether the operator picks `right`.
static Term picks_right(Emitter *e, const Carrier *carrier, const Term *left, const Term *right) {
    const Region *combine = carrier->sink->body;
    emit_combine(e, combine, left, right, truth(e, true));
    const Node *choice = combine->yields.items[0]->node;
    Term condition = term_of(e, operand(choice, 0));
    return operand(choice, 2) == combine->parameters.items[0] ? condition : unary(e, OP_NOT, condition);
}

static int winner_lanes(const Sweep *s) {
    bool seldom = !has_mask_registers(s->e) && s->outermost && s->kernel->sinks.folds_whole && s->rank == 1;
    return seldom ? s->narrow : s->wide;
}

void begin_selection(Sweep *s, Carrier *carrier, Term first) {
    Emitter *e = s->e;
    int width = carrier->total.width;
    flush_fold(s, carrier);
    carrier->selection.first = first;
    e->lanes = s->narrow;
    carrier->selection.distance = variable(e, constant(e, PLICA_I32, (Scalar){0}), true);
    e->lanes = winner_lanes(s);
    for (int turn = 0; turn < s->turns; turn++) {
        Variable *fields = carrier->selection.winners[turn] = NEW_ARRAY(e->arena, Variable, width + 1);
        for (int field = 0; field <= width; field++)
            fields[field] = variable(
                e, constant(e, field < width ? carrier->total.fields[field].type : PLICA_I32, (Scalar){0}), true);
    }
    e->lanes = 1;
}

static Term *get_winners(Emitter *e, const Carrier *carrier, int turn) {
    Term *fields = NEW_ARRAY(e->arena, Term, carrier->total.width + 1);
    for (int field = 0; field <= carrier->total.width; field++)
        fields[field] = get(e, carrier->selection.winners[turn][field]);
    return fields;
}

static void set_winners(Emitter *e, const Carrier *carrier, int turn, const Term *fields) {
    for (int field = 0; field <= carrier->total.width; field++)
        set(e, carrier->selection.winners[turn][field], fields[field]);
}

// One register holds it for all the lanes.
static Term next_distance(Sweep *s, Variable distance) {
    Emitter *e = s->e;
    LLVMValueRef copies[MOST_LANES];
    e->lanes = s->narrow;
    for (int piece = 0; piece < s->wide / s->narrow; piece++)
        copies[piece] = get(e, distance).ref;
    set(e, distance, with(e, OP_ADD, get(e, distance), s->wide));
    e->lanes = s->wide;
    return varying(PLICA_I32, concatenate(e, copies, s->wide / s->narrow));
}

static void challenge(Sweep *s, const Carrier *carrier, const Term *fields) {
    const Term *best = get_winners(s->e, carrier, s->turn);
    Term wins = picks_right(s->e, carrier, best, fields);
    set_winners(s->e, carrier, s->turn, choose_each(s->e, wins, fields, best, carrier->total.width + 1));
}

static const Term *nth_piece(Emitter *e, const Carrier *carrier, const Term *fields, int first) {
    Term *piece = pick_each(e, fields, NULL, carrier->total.width + 1, first, 1);
    piece[carrier->total.width] = with(e, OP_ADD, piece[carrier->total.width], first);
    return piece;
}

static void challenge_seldom(Sweep *s, const Carrier *carrier, const Term *fields, Term distance) {
    Emitter *e = s->e;
    e->lanes = s->narrow;
    Branch starts = rarely_begin(e, with(e, OP_EQ, distance, 0));
    for (int turn = 0; turn < s->turns; turn++)
        set_winners(e, carrier, turn, nth_piece(e, carrier, fields, 0));
    if_end(e, starts);
    Term wins = truth(e, false);
    for (int first = 0; first < s->wide; first += s->narrow)
        wins = binary(e, OP_OR, wins,
                      picks_right(e, carrier, get_winners(e, carrier, s->turn), nth_piece(e, carrier, fields, first)));
    Branch some = rarely_begin(e, any_lane(e, vector_of(e, wins)));
    for (int first = 0; first < s->wide; first += s->narrow)
        challenge(s, carrier, nth_piece(e, carrier, fields, first));
    if_end(e, some);
    e->lanes = s->wide;
}

void emit_selection(Sweep *s, Carrier *carrier, const Term *values) {
    Emitter *e = s->e;
    Selection *selection = &carrier->selection;
    int width = carrier->total.width;
    Term distance = binary(e, OP_SUB, uniform(PLICA_I64, s->index[s->lane_axis].ref), selection->first);
    Term *fields = NEW_ARRAY(e->arena, Term, width + 1);
    for (int field = 0; field <= width; field++)
        fields[field] = field < width ? values[field] : next_distance(s, selection->distance);
    if (s->turn == 0) {
        selection->sample = values;
        selection->sample_distance = distance;
    }
    if (winner_lanes(s) < s->wide) {
        challenge_seldom(s, carrier, as_vectors(e, fields, width + 1), distance);
        return;
    }
    Branch starts = rarely_begin(e, s->turn == 0 ? with(e, OP_EQ, distance, 0) : truth(e, false));
    for (int turn = 0; s->turn == 0 && turn < s->turns; turn++)
        set_winners(e, carrier, turn, fields);
    if_else(e, &starts);
    challenge(s, carrier, as_vectors(e, fields, width + 1));
    if_end(e, starts);
}

// The last field is the place.
static Term *meet(Emitter *e, const Carrier *carrier, const Term *one, const Term *other) {
    int width = carrier->total.width + 1;
    Term in_order = binary(e, OP_LT, one[width - 1], other[width - 1]);
    const Term *left = choose_each(e, in_order, one, other, width),
               *right = choose_each(e, in_order, other, one, width);
    return choose_each(e, picks_right(e, carrier, left, right), right, left, width);
}

// A linear field, such as a position, follows from the place, so the loop's copy of it is dead code.
void end_selection(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Selection *selection = &carrier->selection;
    int width = carrier->total.width;
    e->lanes = winner_lanes(s);
    Term *fields = get_winners(e, carrier, 0);
    for (int turn = 1; turn < s->turns; turn++)
        fields = meet(e, carrier, fields, get_winners(e, carrier, turn));
    fields[width] = binary(e, OP_ADD, fields[width], lane_ids(e));
    while (e->lanes > 1) {
        e->lanes /= 2;
        fields = meet(e, carrier, pick_each(e, fields, NULL, width + 1, 0, 1),
                      pick_each(e, fields, NULL, width + 1, e->lanes, 1));
    }
    Term back = binary(e, OP_SUB, cast_term(e, PLICA_I64, fields[width]), selection->sample_distance);
    for (int field = 0; field < width; field++) {
        Term sample = selection->sample[field];
        if (sample.step)
            fields[field] = lane_of(e, spill(e, sample), back);
    }
    total_add(e, carrier->total, fields, truth(e, true));
}
