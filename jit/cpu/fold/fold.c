// Folds. With lanes along the row, an operator that commutes has an accumulator in each lane:
//
//     wide = wide + element(i);  ...  total = total + (all lanes of wide and near, by halves)
//
// Any other is in ordered.c or select.c.
#include "jit/cpu/sweep.h"

static Total total_in_lanes(Emitter *e, const Node *sink, int lanes, bool masked) {
    e->lanes = lanes;
    Total total = new_total(e, sink, masked);
    e->lanes = 1;
    return total;
}

static Variable *counters(Emitter *e, const Node *fold) {
    Variable *counts = NEW_ARRAY(e->arena, Variable, fold->results.count);
    for (int field = 0; field < fold->results.count; field++)
        if (counts_truths(fold, field))
            counts[field] = variable(e, integer(e, 0), false);
    return counts;
}

bool folds_in_blocks(const Sweep *s, const Carrier *carrier) {
    return !s->outermost && rounds(carrier->sink->body) && !carrier->total.offset_count;
}

void prepare_fold(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    carrier->buffered = s->along || folds_in_blocks(s, carrier);
    if (s->along) {
        carrier->near = total_in_lanes(e, carrier->sink, s->narrow, true);
        carrier->wide = total_in_lanes(e, carrier->sink, s->wide ? s->wide : s->narrow, false);
        carrier->held = variable(e, integer(e, 0), false);
        carrier->extremes = new_extremes(s, carrier);
        carrier->counts = counters(e, carrier->sink);
        carrier->selects = s->nest->selection != SELECT_IN_ORDER && only_selects(carrier->sink->body);
    } else {
        carrier->near = new_total(e, carrier->sink, carrier->total.masked);
    }
}

// ---- In any order ----

static Term *combine_quietly(Emitter *e, const Carrier *carrier, const Term *left, const Term *right) {
    Term *next = emit_combine(e, carrier->sink->body, left, right, truth(e, true));
    for (int field = 0; field < carrier->total.width; field++)
        if (carrier->extremes[field])
            next[field] = quiet_extreme(e, carrier->extremes[field]->op, left[field], right[field]);
    return next;
}

// A product keeps the multipliers busy itself.
static bool crowds_extremes(const Sweep *s, const Node *sink, int field) {
    const Value *value = sink_values(sink).items[field];
    return field_operator(sink->body, field) == OP_ADD && type_in(value->type, FLOATS) && !made_by(value, OP_MUL) &&
           has_extremes(s);
}

static void fold_commuting(Sweep *s, const Carrier *carrier, const Term *values) {
    Emitter *e = s->e;
    // Where the two are as wide, the unmasked loop takes them in turn, so that neither waits for itself.
    Total total = e->mask || (s->turns > 1 && s->turn == 1 && s->wide == s->narrow) ? carrier->near : carrier->wide;
    values = as_vectors(e, values, total.width);
    for (int field = 0; field < total.width; field++)
        if (carrier->extremes[field])
            note_extreme(e, carrier->extremes[field], values[field]);
    Term *old = total_values(e, total), *next = combine_quietly(e, carrier, old, values);
    for (int field = 0; field < total.width; field++) {
        if (!e->mask && crowds_extremes(s, carrier->sink, field))
            next[field] = add_beside_extremes(e, old[field], values[field]);
        if (values[field].type == PLICA_BOOL && field_operator(carrier->sink->body, field) == OP_AND)
            next[field] = binary(e, OP_AND, old[field], unchained(e, values[field]));
        Variable count = carrier->counts[field];
        if (!count.address)
            continue;
        Term truths = term_of(e, left_of(operand(carrier->sink, field)));
        set(e, count, binary(e, OP_ADD, get(e, count), count_lanes(e, mask_where(e, truths))));
        next[field] = old[field];
    }
    total_set(e, total, e->mask ? choose_each(e, varying(PLICA_BOOL, e->mask), next, old, total.width) : next);
}

static void take_counts(Emitter *e, const Carrier *carrier, Term *values) {
    for (int field = 0; field < carrier->total.width; field++)
        if (carrier->counts[field].address) {
            values[field] = get(e, carrier->counts[field]);
            set(e, carrier->counts[field], integer(e, 0));
        }
}

static void flush_commuting(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    int width = carrier->total.width;
    Term *values = total_values(e, carrier->wide);
    for (e->lanes = carrier->wide.fields[0].lanes; e->lanes > 1;) {
        if (e->lanes == s->narrow)
            values = combine_quietly(e, carrier, values, total_values(e, carrier->near));
        e->lanes /= 2;
        const Term *low = pick_each(e, values, NULL, width, 0, 1),
                   *high = pick_each(e, values, NULL, width, e->lanes, 1);
        values = e->lanes > 1 ? combine_quietly(e, carrier, low, high)
                              : emit_combine(e, carrier->sink->body, low, high, truth(e, true));
    }
    for (int field = 0; field < width; field++)
        if (carrier->extremes[field])
            values[field] = settle_extreme(e, carrier->extremes[field], values[field]);
    take_counts(e, carrier, values);
    total_add(e, carrier->total, values, truth(e, true));
    total_clear(e, carrier->wide);
    total_clear(e, carrier->near);
}

// ---- Either ----

void emit_fold(Sweep *s, Carrier *carrier, const Term *values) {
    Emitter *e = s->e;
    bool unmasked = s->along && !e->mask;
    if (s->along && reduces_as_scan(carrier))
        reduce_as_scan(s, carrier, values);
    else if (unmasked && carrier->selects)
        emit_selection(s, carrier, values);
    else if (s->along && !carrier->total.has_identity)
        fold_in_order(s, carrier, values);
    else if (s->along)
        fold_commuting(s, carrier, values);
    else
        total_add(e, carrier->buffered ? carrier->near : carrier->total, values, truth(e, true));
}

void flush_fold(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    if (s->along) {
        (carrier->total.has_identity ? flush_commuting : flush_in_order)(s, carrier);
        return;
    }
    total_add(e, carrier->total, total_values(e, carrier->near), total_filled(e, carrier->near));
    total_clear(e, carrier->near);
}
