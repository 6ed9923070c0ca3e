// Folds whose operator gives back one of its operands whole, as argmax's does. Such an operator, if it associates,
// picks by some ranking and breaks ties by side. So each lane may keep its own winner, with where it stood:
//
//     if (wins(best, element(i))) { best = element(i); place = i; }
//
// and the lanes' winners then meet, each on the side that its place gives it.
#include "jit/cpu/sweep.h"

// Whether the operator picks `right`.
static Term picks_right(Emitter *e, const Carrier *carrier, const Term *left, const Term *right) {
    const Region *combine = carrier->sink->body;
    emit_combine(e, combine, left, right, truth(e, true));
    const Node *choice = combine->yields.items[0]->node;
    Term condition = term_of(e, operand(choice, 0));
    return operand(choice, 2) == combine->parameters.items[0] ? condition : unary(e, OP_NOT, condition);
}

void begin_selection(Sweep *s, Carrier *carrier, Term first) {
    Emitter *e = s->e;
    flush_fold(s, carrier);
    e->lanes = s->wide;
    carrier->selection = (Selection){first, variable(e, constant(e, PLICA_I32, (Scalar){0}), true)};
    e->lanes = 1;
}

void emit_selection(Sweep *s, Carrier *carrier, const Term *values) {
    Emitter *e = s->e;
    Selection *selection = &carrier->selection;
    int width = carrier->total.width;
    Term distance = binary(e, OP_SUB, uniform(PLICA_I64, s->index[s->lane_axis].ref), selection->first);
    selection->last_values = values;
    selection->last_distance = distance;
    Branch starts = rarely_begin(e, with(e, OP_EQ, distance, 0));
    total_set(e, carrier->wide, values);
    if_else(e, &starts);
    const Term *best = total_values(e, carrier->wide);
    Term wins = picks_right(e, carrier, best, as_vectors(e, values, width));
    total_set(e, carrier->wide, choose_each(e, wins, values, best, width));
    set(e, selection->places, choose(e, wins, cast_term(e, PLICA_I32, distance), get(e, selection->places)));
    if_end(e, starts);
}

// The winners among the two halves of the lanes. The last field is the place.
static Term *halve(Emitter *e, const Carrier *carrier, const Term *fields) {
    int width = carrier->total.width + 1;
    e->lanes /= 2;
    const Term *low = pick_each(e, fields, NULL, width, 0, 1), *high = pick_each(e, fields, NULL, width, e->lanes, 1);
    Term in_order = binary(e, OP_LT, low[width - 1], high[width - 1]);
    const Term *left = choose_each(e, in_order, low, high, width), *right = choose_each(e, in_order, high, low, width);
    return choose_each(e, picks_right(e, carrier, left, right), right, left, width);
}

// A linear field, such as a position, follows from the place, so the loop's copy of it is dead code.
void end_selection(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Selection *selection = &carrier->selection;
    int width = carrier->total.width;
    Term *fields = NEW_ARRAY(e->arena, Term, width + 1);
    for (int field = 0; field < width; field++)
        fields[field] = get(e, carrier->wide.fields[field]);
    e->lanes = s->wide;
    fields[width] = binary(e, OP_ADD, get(e, selection->places), lane_ids(e));
    while (e->lanes > 1)
        fields = halve(e, carrier, fields);
    Term back = binary(e, OP_SUB, cast_term(e, PLICA_I64, fields[width]), selection->last_distance);
    for (int field = 0; field < width; field++) {
        Term last = selection->last_values[field];
        if (last.step)
            fields[field] = lane_of(e, spill(e, last), back);
    }
    total_add(e, carrier->total, fields, truth(e, true));
}
