// Folds whose operator gives back one of its operands whole, as argmax's does. Such an operator, if it associates,
// picks by some ranking and breaks ties by side. So each lane may keep its own winner, with where it stood:
//
//     if (wins(best, element(i))) { best = element(i); place = i; }
//
// and the lanes' winners then meet, each on the side that its place gives it. A comparison and a select take longer
// than the loads do, so several sets of winners take turns. A target with few registers and no masks keeps one
// register of winners instead, and only compares until some lane wins, which in a long run of most data is seldom.
//
// With masks, and a ranking that is plainly a maximum or a minimum, only the best of a wide vector's registers takes
// part, with no other field. That finds the winner's vector, and the ordered fold then goes over that one again.
#include "jit/cpu/sweep.h"

#include "lib/analysis/selection.h"

// Whether the operator picks `right`.
static Term picks_right(Emitter *e, const Carrier *carrier, const Term *left, const Term *right) {
    const Region *combine = carrier->sink->body;
    emit_combine(e, combine, left, right, truth(e, true));
    const Node *choice = combine->yields.items[0]->node;
    Term condition = term_of(e, operand(choice, 0));
    return operand(choice, 2) == combine->parameters.items[0] ? condition : unary(e, OP_NOT, condition);
}

static bool seeks_vector(const Sweep *s) {
    return s->nest->selection == SELECT_BY_VECTOR;
}

static int winner_lanes(const Sweep *s) {
    return s->nest->selection == SELECT_BY_LANE ? s->wide : s->narrow;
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

// Lane by lane over the registers, with a NaN wherever one of them has it.
static Term best_of_registers(Sweep *s, Op op, Term key) {
    Emitter *e = s->e;
    bool floats = type_in(key.type, FLOATS), quiet = floats && has_quiet_extremes(e);
    Term unordered = {0};
    while (e->lanes > s->narrow) {
        e->lanes /= 2;
        Term low = *pick_each(e, &key, NULL, 1, 0, 1), high = *pick_each(e, &key, NULL, 1, e->lanes, 1);
        if (quiet && !unordered.ref)
            unordered = varying(PLICA_BOOL, LLVMBuildFCmp(e->builder, LLVMRealUNO, low.ref, high.ref, ""));
        else if (quiet)
            unordered = binary(e, OP_OR, *pick_each(e, &unordered, NULL, 1, 0, 1),
                               *pick_each(e, &unordered, NULL, 1, e->lanes, 1));
        key = quiet ? quiet_extreme(e, op, low, high) : binary(e, op, low, high);
    }
    Type bits = integer_as_wide(key.type);
    return quiet ? choose(e, unordered, reinterpret(e, key.type, constant(e, bits, scalar_of(bits, -1))), key) : key;
}

static void keep_only_ranks(Sweep *s, const Carrier *carrier, Term *fields) {
    Emitter *e = s->e;
    Ranking ranking = find_ranking(carrier->sink->body);
    Term best = best_of_registers(s, ranking.op, *as_vectors(e, &fields[ranking.field], 1));
    for (int field = 0; field < carrier->total.width; field++)
        fields[field] = field == ranking.field ? best : constant(e, fields[field].type, (Scalar){0});
    fields[carrier->total.width] = *pick_each(e, &fields[carrier->total.width], NULL, 1, 0, 1);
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
    if (seeks_vector(s))
        keep_only_ranks(s, carrier, fields);
    if (winner_lanes(s) < e->lanes) {
        challenge_seldom(s, carrier, as_vectors(e, fields, width + 1), distance);
        return;
    }
    Branch starts = rarely_begin(e, s->turn == 0 ? with(e, OP_EQ, distance, 0) : truth(e, false));
    for (int turn = 0; s->turn == 0 && turn < s->turns; turn++)
        set_winners(e, carrier, turn, fields);
    if_else(e, &starts);
    challenge(s, carrier, as_vectors(e, fields, width + 1));
    if_end(e, starts);
    e->lanes = s->wide;
}

// The last field is the place.
static Term *meet(Emitter *e, const Carrier *carrier, const Term *one, const Term *other) {
    int width = carrier->total.width + 1;
    Term in_order = binary(e, OP_LT, one[width - 1], other[width - 1]);
    const Term *left = choose_each(e, in_order, one, other, width),
               *right = choose_each(e, in_order, other, one, width);
    return choose_each(e, picks_right(e, carrier, left, right), right, left, width);
}

static void fold_again(Sweep *s, Carrier *carrier, Term first, SweepPart *part) {
    Emitter *e = s->e;
    Loop loop = loop_begin(e, first, with(e, OP_ADD, first, s->wide), s->narrow);
    carrier->selects = false;
    emit_vector(s, variable(e, loop.index, false), s->narrow, integer(e, s->narrow), part);
    carrier->selects = true;
    loop_end(e, loop);
}

// A linear field, such as a position, follows from the place, so the loop's copy of it is dead code.
void end_selection(Sweep *s, Carrier *carrier, SweepPart *part) {
    Emitter *e = s->e;
    const Selection *selection = &carrier->selection;
    int width = carrier->total.width;
    e->lanes = winner_lanes(s);
    Term *fields = get_winners(e, carrier, 0);
    for (int turn = 1; turn < s->turns; turn++)
        fields = meet(e, carrier, fields, get_winners(e, carrier, turn));
    fields[width] = seeks_vector(s) ? fields[width] : binary(e, OP_ADD, fields[width], lane_ids(e));
    while (e->lanes > 1) {
        e->lanes /= 2;
        fields = meet(e, carrier, pick_each(e, fields, NULL, width + 1, 0, 1),
                      pick_each(e, fields, NULL, width + 1, e->lanes, 1));
    }
    if (seeks_vector(s)) {
        fold_again(s, carrier, binary(e, OP_ADD, selection->first, cast_term(e, PLICA_I64, fields[width])), part);
        return;
    }
    Term back = binary(e, OP_SUB, cast_term(e, PLICA_I64, fields[width]), selection->sample_distance);
    for (int field = 0; field < width; field++) {
        Term sample = selection->sample[field];
        if (sample.step)
            fields[field] = lane_of(e, spill(e, sample), back);
    }
    total_add(e, carrier->total, fields, truth(e, true));
}
