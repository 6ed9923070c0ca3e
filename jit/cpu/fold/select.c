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
#include "jit/cpu/fold/fold.h"
#include "lib/analysis/selection.h"

typedef struct Selection {
    Sweep *s;
    Carrier in_order; // takes the masked vectors, into the same total
    bool is_running;  // the unmasked loop is being emitted
    int width;        // the fields, after which a winner has its place

    Term first;        // the index at which the unmasked loop began
    Variable distance; // from there to the current vector, in each lane, since a broadcast is slower than a sum
    Variable *winners[MOST_TURNS]; // each lane's fields, and then the distance to the vector that they were in
    const Term *sample;            // one vector of values
    Term sample_distance;
} Selection;

// Whether the operator picks `right`.
static Term picks_right(Emitter *e, const Selection *selection, const Term *left, const Term *right) {
    const Region *combine = selection->in_order.sink->body;
    emit_combine(e, combine, left, right, truth(e, true));
    const Node *choice = combine->yields.items[0]->node;
    Term condition = term_of(e, operand(choice, 0));
    return operand(choice, 2) == combine->parameters.items[0] ? condition : unary(e, OP_NOT, condition);
}

static bool seeks_vector(const Sweep *s) {
    return s->nest->selection == SELECT_BY_VECTOR;
}

static int winner_lanes(const Sweep *s) {
    return s->nest->selection == SELECT_BY_LANE ? s->nest->wide : s->nest->narrow;
}

static void flush_selection(Emitter *e, const Carrier *carrier) {
    const Selection *selection = carrier->state;
    selection->in_order.method->flush(e, &selection->in_order);
}

static void begin_selection(Emitter *e, const Carrier *carrier, Term first) {
    Selection *selection = carrier->state;
    const Sweep *s = selection->s;
    flush_selection(e, carrier);
    selection->is_running = true;
    selection->first = first;
    selection->distance = variable_in_lanes(e, constant(e, PLICA_I32, (Scalar){0}), s->nest->narrow);
    for (int turn = 0; turn < s->nest->turns; turn++) {
        selection->winners[turn] = NEW_ARRAY(e->arena, Variable, selection->width + 1);
        for (int field = 0; field <= selection->width; field++) {
            Type type = field < selection->width ? carrier->total.running[field].type : PLICA_I32;
            selection->winners[turn][field] = variable_in_lanes(e, constant(e, type, (Scalar){0}), winner_lanes(s));
        }
    }
}

static Term *get_winners(Emitter *e, const Selection *selection, int turn) {
    Term *fields = NEW_ARRAY(e->arena, Term, selection->width + 1);
    for (int field = 0; field <= selection->width; field++)
        fields[field] = get(e, selection->winners[turn][field]);
    return fields;
}

static void set_winners(Emitter *e, const Selection *selection, int turn, const Term *fields) {
    for (int field = 0; field <= selection->width; field++)
        set(e, selection->winners[turn][field], fields[field]);
}

// ---- One unmasked vector ----

// The distance to the current vector, which one register holds for all the lanes. It then moves on to the next.
static Term next_distance(Emitter *e, const Selection *selection) {
    const Sweep *s = selection->s;
    LLVMValueRef copies[MOST_LANES];
    LaneScope outer = enter_lanes(e, s->nest->narrow);
    for (int piece = 0; piece < s->nest->wide / s->nest->narrow; piece++)
        copies[piece] = get(e, selection->distance).ref;
    set(e, selection->distance, with(e, OP_ADD, get(e, selection->distance), s->nest->wide));
    leave_lanes(e, outer);
    return varying(PLICA_I32, concatenate(e, copies, s->nest->wide / s->nest->narrow));
}

static void challenge(Emitter *e, const Selection *selection, const Term *fields) {
    int turn = selection->s->turn;
    const Term *best = get_winners(e, selection, turn);
    Term wins = picks_right(e, selection, best, fields);
    set_winners(e, selection, turn, choose_each(e, wins, fields, best, selection->width + 1));
}

// The first vector of the loop is every turn's winner. Any other challenges those of its own turn.
static void start_or_challenge(Emitter *e, const Selection *selection, const Term *fields, Term distance) {
    const Sweep *s = selection->s;
    Branch starts = rarely_begin(e, s->turn == 0 ? with(e, OP_EQ, distance, 0) : truth(e, false));
    for (int turn = 0; s->turn == 0 && turn < s->nest->turns; turn++)
        set_winners(e, selection, turn, fields);
    if_else(e, &starts);
    challenge(e, selection, as_vectors(e, fields, selection->width + 1));
    if_end(e, starts);
}

static const Term *nth_piece(Emitter *e, const Selection *selection, const Term *fields, int first) {
    Term *piece = pick_each(e, fields, NULL, selection->width + 1, first, 1);
    piece[selection->width] = with(e, OP_ADD, piece[selection->width], first);
    return piece;
}

// With one register of winners, each register of a wide vector only compares, unless some lane wins.
static void challenge_seldom(Emitter *e, const Selection *selection, const Term *fields, Term distance) {
    const Sweep *s = selection->s;
    LaneScope outer = enter_lanes(e, s->nest->narrow);
    Branch starts = rarely_begin(e, with(e, OP_EQ, distance, 0));
    for (int turn = 0; turn < s->nest->turns; turn++)
        set_winners(e, selection, turn, nth_piece(e, selection, fields, 0));
    if_end(e, starts);
    Term wins = truth(e, false);
    for (int first = 0; first < s->nest->wide; first += s->nest->narrow) {
        const Term *piece = nth_piece(e, selection, fields, first);
        wins = binary(e, OP_OR, wins, picks_right(e, selection, get_winners(e, selection, s->turn), piece));
    }
    Branch some = rarely_begin(e, any_lane(e, vector_of(e, wins)));
    for (int first = 0; first < s->nest->wide; first += s->nest->narrow)
        challenge(e, selection, nth_piece(e, selection, fields, first));
    if_end(e, some);
    leave_lanes(e, outer);
}

// The best key in each lane of a wide vector's registers, with a NaN wherever one of them has it. The lanes are narrow.
static Term best_of_registers(const Sweep *s, Op op, Term key) {
    Emitter *e = s->e;
    bool quiet = type_in(key.type, FLOATS) && has_quiet_extremes(e);
    Term unordered = {0};
    for (int lanes = s->nest->wide / 2; lanes >= s->nest->narrow; lanes /= 2) {
        LaneScope outer = enter_lanes(e, lanes);
        Term low = lanes_from(e, key, 0), high = lanes_from(e, key, lanes);
        if (quiet && !unordered.ref)
            unordered = varying(PLICA_BOOL, LLVMBuildFCmp(e->builder, LLVMRealUNO, low.ref, high.ref, ""));
        else if (quiet)
            unordered = binary(e, OP_OR, lanes_from(e, unordered, 0), lanes_from(e, unordered, lanes));
        key = quiet ? quiet_extreme(e, op, low, high) : binary(e, op, low, high);
        leave_lanes(e, outer);
    }
    Type bits = integer_as_wide(key.type);
    return quiet ? choose(e, unordered, reinterpret(e, key.type, constant(e, bits, scalar_of(bits, -1))), key) : key;
}

// Only the best key of each lane takes part, without the other fields.
static void challenge_with_keys(Emitter *e, const Selection *selection, Term *fields, Term distance) {
    Ranking ranking = find_ranking(selection->in_order.sink->body);
    Term key = *as_vectors(e, &fields[ranking.field], 1);
    LaneScope outer = enter_lanes(e, selection->s->nest->narrow);
    Term best = best_of_registers(selection->s, ranking.op, key);
    for (int field = 0; field < selection->width; field++)
        fields[field] = field == ranking.field ? best : constant(e, fields[field].type, (Scalar){0});
    fields[selection->width] = lanes_from(e, fields[selection->width], 0);
    start_or_challenge(e, selection, fields, distance);
    leave_lanes(e, outer);
}

static void take_selection(Emitter *e, const Carrier *carrier) {
    Selection *selection = carrier->state;
    const Sweep *s = selection->s;
    if (!selection->is_running) {
        selection->in_order.method->take(e, &selection->in_order);
        return;
    }
    const Term *values = terms_of(e, sink_values(carrier->sink));
    Term distance = binary(e, OP_SUB, uniform(PLICA_I64, lane_index(s).ref), selection->first);
    Term *fields = NEW_ARRAY(e->arena, Term, selection->width + 1);
    for (int field = 0; field <= selection->width; field++)
        fields[field] = field < selection->width ? values[field] : next_distance(e, selection);
    if (s->turn == 0) {
        selection->sample = values;
        selection->sample_distance = distance;
    }
    if (seeks_vector(s))
        challenge_with_keys(e, selection, fields, distance);
    else if (winner_lanes(s) < e->lanes)
        challenge_seldom(e, selection, as_vectors(e, fields, selection->width + 1), distance);
    else
        start_or_challenge(e, selection, fields, distance);
}

// ---- After the unmasked loop ----

// The winner of two, each on the side that its place gives it.
static Term *meet(Emitter *e, const Selection *selection, const Term *one, const Term *other) {
    int count = selection->width + 1;
    Term in_order = binary(e, OP_LT, one[selection->width], other[selection->width]);
    const Term *left = choose_each(e, in_order, one, other, count);
    const Term *right = choose_each(e, in_order, other, one, count);
    return choose_each(e, picks_right(e, selection, left, right), right, left, count);
}

// The winner of all turns and lanes.
static Term *overall_winner(Emitter *e, const Selection *selection) {
    const Sweep *s = selection->s;
    int place = selection->width;
    LaneScope outer = enter_lanes(e, winner_lanes(s));
    Term *fields = get_winners(e, selection, 0);
    for (int turn = 1; turn < s->nest->turns; turn++)
        fields = meet(e, selection, fields, get_winners(e, selection, turn));
    if (!seeks_vector(s))
        fields[place] = binary(e, OP_ADD, fields[place], lane_ids(e));
    leave_lanes(e, outer);
    for (int lanes = winner_lanes(s) / 2; lanes; lanes /= 2) {
        outer = enter_lanes(e, lanes);
        fields = meet(e, selection, pick_each(e, fields, NULL, place + 1, 0, 1),
                      pick_each(e, fields, NULL, place + 1, lanes, 1));
        leave_lanes(e, outer);
    }
    return fields;
}

// Gives the wide vector from `first` to the ordered fold.
static void fold_again(Sweep *s, Term first) {
    Emitter *e = s->e;
    Loop loop = loop_begin(e, first, with(e, OP_ADD, first, s->nest->wide), s->nest->narrow);
    emit_vector(s, variable(e, loop.index, false), s->nest->narrow, integer(e, s->nest->narrow), emit_body);
    loop_end(e, loop);
}

// A linear field, such as a position, follows from the place, so the loop's copy of that field is dead code.
static void end_selection(Emitter *e, const Carrier *carrier) {
    Selection *selection = carrier->state;
    selection->is_running = false;
    Term *fields = overall_winner(e, selection), place = cast_term(e, PLICA_I64, fields[selection->width]);
    if (seeks_vector(selection->s)) {
        fold_again(selection->s, binary(e, OP_ADD, selection->first, place));
        return;
    }
    Term back = binary(e, OP_SUB, place, selection->sample_distance);
    for (int field = 0; field < selection->width; field++)
        if (selection->sample[field].step)
            fields[field] = lane_of(e, spill(e, selection->sample[field]), back);
    accumulate(e, carrier->total, as_total(e, carrier->sink, fields));
}

void fold_by_selection(Sweep *s, Carrier *carrier) {
    static const SinkMethod method = {take_selection, flush_selection, begin_selection, end_selection};
    Selection *selection = NEW(s->e->arena, Selection);
    *selection = (Selection){s, *carrier, .width = carrier->total.width};
    fold_in_order(s, &selection->in_order);
    carrier->method = &method;
    carrier->state = selection;
}
