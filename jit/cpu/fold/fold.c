// Folds with lanes along the row. An operator that commutes has an accumulator in each lane:
//
//     wide = wide + element(i);  ...  total = total + (all lanes of wide and narrow, by halves)
//
// ordered.c and select.c have the other operators.
#include "jit/cpu/fold/fold.h"

typedef struct CommutingFold {
    const Sweep *s;
    Accumulator narrow; // for masked vectors
    Accumulator wide;   // for unmasked vectors
    Extreme **extremes; // by field; NULL unless it is a quiet minimum or maximum
    Variable *counts;   // for each field that counts: how many lanes were true
} CommutingFold;

Accumulator accumulator_in_lanes(Emitter *e, const Node *sink, int lanes) {
    LaneScope outer = enter_lanes(e, lanes);
    Accumulator accumulator = new_accumulator(e, empty_total(e, sink), 0);
    leave_lanes(e, outer);
    return accumulator;
}

static Term *combine_quietly(Emitter *e, const Carrier *carrier, const Term *left, const Term *right) {
    const CommutingFold *fold = carrier->state;
    Term *next = emit_combine(e, carrier->sink->body, left, right, truth(e, true));
    for (int field = 0; field < carrier->total.width; field++)
        if (fold->extremes[field])
            next[field] = quiet_extreme(e, fold->extremes[field]->op, left[field], right[field]);
    return next;
}

static void take_commuting(Emitter *e, const Carrier *carrier);

// Another carrier's quiet minima and maxima, by field; or NULL.
static Extreme **extremes_of(const Carrier *carrier) {
    return carrier->method->take == take_commuting ? ((CommutingFold *)carrier->state)->extremes : NULL;
}

static bool has_extremes(const Sweep *s) {
    EACH (carrier, s->row.all)
        for (int field = 0; extremes_of(carrier) && field < carrier->total.width; field++)
            if (extremes_of(carrier)[field])
                return true;
    return false;
}

// Whether to do this sum on the multipliers, because the kernel's minima and maxima already fill the adders.
// A sum of products gains nothing, since its multiplications fill the multipliers too.
static bool adds_on_multipliers(const Sweep *s, const Node *sink, int field) {
    const Value *value = sink_values(sink).items[field];
    bool is_plain_sum = field_operator(sink->body, field) == OP_ADD && !made_by(value, OP_MUL);
    bool gains = is_plain_sum && type_in(value->type, FLOATS) && has_extremes(s);
    return gains && adders_take_extremes(s->e) && take_shortcut(s->e, SWITCH_MULTIPLIER_SUMS);
}

static void take_commuting(Emitter *e, const Carrier *carrier) {
    const CommutingFold *fold = carrier->state;
    const Sweep *s = fold->s;
    const Node *sink = carrier->sink;
    // Where the two accumulators are as wide, the unmasked loop takes them in turn, so that neither waits for itself.
    bool alternates = s->nest->turns > 1 && s->turn == 1 && s->nest->wide == s->nest->narrow;
    Accumulator lanes = e->mask || alternates ? fold->narrow : fold->wide;
    const Term *values = as_vectors(e, terms_of(e, sink_values(sink)), lanes.width);
    for (int field = 0; field < lanes.width; field++)
        if (fold->extremes[field])
            note_extreme(e, fold->extremes[field], values[field]);
    Term *old = running_part(e, lanes).terms, *next = combine_quietly(e, carrier, old, values);
    for (int field = 0; field < lanes.width; field++) {
        if (!e->mask && adds_on_multipliers(s, sink, field))
            next[field] = add_on_multipliers(e, old[field], values[field]);
        if (values[field].type == PLICA_BOOL && field_operator(sink->body, field) == OP_AND)
            next[field] = binary(e, OP_AND, old[field], unchained(e, values[field]));
        Variable count = fold->counts[field];
        if (!count.address)
            continue;
        Term truths = term_of(e, left_of(operand(sink, field)));
        set(e, count, binary(e, OP_ADD, get(e, count), count_lanes(e, mask_where(e, truths))));
        next[field] = old[field];
    }
    if (e->mask)
        next = choose_each(e, varying(PLICA_BOOL, e->mask), next, old, lanes.width);
    set_running_part(e, lanes, as_total(e, sink, next));
}

// All the lanes of both accumulators, combined by halves.
static Term *combine_lanes(Emitter *e, const Carrier *carrier) {
    const CommutingFold *fold = carrier->state;
    int width = carrier->total.width;
    Term *values = running_part(e, fold->wide).terms;
    for (int lanes = fold->wide.running[0].lanes; lanes > 1; lanes /= 2) {
        LaneScope outer = enter_lanes(e, lanes);
        if (lanes == fold->s->nest->narrow)
            values = combine_quietly(e, carrier, values, running_part(e, fold->narrow).terms);
        leave_lanes(e, outer);
        outer = enter_lanes(e, lanes / 2);
        const Term *low = pick_each(e, values, NULL, width, 0, 1);
        const Term *high = pick_each(e, values, NULL, width, e->lanes, 1);
        values = e->lanes > 1 ? combine_quietly(e, carrier, low, high)
                              : emit_combine(e, carrier->sink->body, low, high, truth(e, true));
        leave_lanes(e, outer);
    }
    return values;
}

static void flush_commuting(Emitter *e, const Carrier *carrier) {
    const CommutingFold *fold = carrier->state;
    Term *values = combine_lanes(e, carrier);
    for (int field = 0; field < carrier->total.width; field++) {
        if (fold->extremes[field])
            values[field] = settle_extreme(e, fold->extremes[field], values[field]);
        if (fold->counts[field].address) {
            values[field] = get(e, fold->counts[field]);
            set(e, fold->counts[field], integer(e, 0));
        }
    }
    accumulate(e, carrier->total, as_total(e, carrier->sink, values));
    restart(e, fold->wide, empty_total(e, carrier->sink));
    restart(e, fold->narrow, empty_total(e, carrier->sink));
}

// ---- Searches ----

// The SELECT of a search that takes the least of where(found, position, something beyond the row); or NULL.
static const Node *search_choice(const Sweep *s, const Node *sink) {
    const Value *value = operand(sink, 0);
    if (s->kernel->early_exit != EXIT_IF_PASSED || !made_by(value, OP_SELECT))
        return NULL;
    bool gives_position = operand(value->node, 1) == values_last(sink->parent->parameters);
    return gives_position && is_invariant(operand(value->node, 2), sink->parent) ? value->node : NULL;
}

// What lies beyond is taken once, so that vectors in which nothing is found can be passed over.
static void begin_search(Emitter *e, const Carrier *carrier, Term first) {
    (void)first;
    const CommutingFold *fold = carrier->state;
    LaneScope outer = enter_lanes(e, fold->s->nest->wide);
    Term beyond = term_of(e, operand(search_choice(fold->s, carrier->sink), 2));
    accumulate(e, fold->wide, as_total(e, carrier->sink, as_vectors(e, &beyond, 1)));
    leave_lanes(e, outer);
}

static void take_if_found(Emitter *e, const Carrier *carrier) {
    const CommutingFold *fold = carrier->state;
    Term found = term_of(e, operand(search_choice(fold->s, carrier->sink), 0));
    bool must_take = e->mask || !found.varying;
    Branch branch = rarely_begin(e, must_take ? truth(e, true) : any_lane(e, found.ref));
    take_commuting(e, carrier);
    if_end(e, branch);
}

// ---- The choice of method ----

// A minimum and a maximum of one value meet the same NaNs. Carriers are flushed in the order that they are made.
static void share_with_earlier(const Sweep *s, const Extreme *extreme) {
    EACH (carrier, s->row.all)
        for (int field = 0; extremes_of(carrier) && field < carrier->total.width; field++) {
            Extreme *earlier = extremes_of(carrier)[field];
            if (earlier && earlier->value == extreme->value && take_shortcut(s->e, SWITCH_SHARE_NANS))
                share_nans(earlier, extreme);
        }
}

static void fold_commuting(Sweep *s, Carrier *carrier) {
    static const SinkMethod method = {take_commuting, flush_commuting};
    static const SinkMethod search = {take_if_found, flush_commuting, begin_search};
    Emitter *e = s->e;
    const Node *sink = carrier->sink;
    CommutingFold *fold = NEW(e->arena, CommutingFold);
    *fold = (CommutingFold){
        s, accumulator_in_lanes(e, sink, s->nest->narrow), accumulator_in_lanes(e, sink, s->nest->wide),
        NEW_ARRAY(e->arena, Extreme *, sink->results.count), NEW_ARRAY(e->arena, Variable, sink->results.count)};
    EACH (value, sink_values(sink)) {
        fold->extremes[value_at] = new_extreme(e, field_operator(sink->body, value_at), value, s->nest->narrow);
        if (fold->extremes[value_at])
            share_with_earlier(s, fold->extremes[value_at]);
        if (counts_truths(sink, value_at))
            fold->counts[value_at] = variable(e, integer(e, 0), false);
    }
    carrier->method = search_choice(s, sink) && take_shortcut(e, SWITCH_EARLY_EXIT) ? &search : &method;
    carrier->state = fold;
}

void fold_along(Sweep *s, Carrier *carrier) {
    // A selection keeps its places as i32s, so it too needs blocks where there are no tiles.
    bool selects = s->nest->selection != SELECT_IN_ORDER && only_selects(carrier->sink->body);
    if ((selects && !is_outermost(s)) || folds_in_blocks(s->e, carrier))
        carrier->block_length = BLOCK_LENGTH * s->nest->narrow;
    if (selects)
        fold_by_selection(s, carrier);
    else if (has_identity(carrier->sink))
        fold_commuting(s, carrier);
    else
        fold_in_order(s, carrier);
}
