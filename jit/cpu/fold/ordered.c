// Folds along a row whose operator may not commute. They keep their order by pairing neighbours. The lanes of `near`
// cover, in order, the elements so far, and so do the pairs of `near` followed by the next vector:
//
//     near = evens(near, element(i)) + odds(near, element(i));  ...  total = total + (the lanes of near, by pairs)
//
// A wide vector is first paired down to one register. Shuffles are much of the cost, so those steps leave their
// results in whatever order is cheapest, and where a few values make many fields it is the few that are shuffled.
#include "jit/cpu/fold/fold.h"
#include "lib/base/numbers.h"

typedef struct OrderedFold {
    Sweep *s;
    Accumulator near;
    Variable held; // how many leading lanes of `near` hold values
} OrderedFold;

// ---- Pairing ----

// One step of combining neighbours.
typedef struct Pairing {
    int count;                               // of pairs
    int left[MOST_LANES], right[MOST_LANES]; // the two lanes of each pair
    int places[MOST_LANES];                  // where each pair comes in the order of the elements
} Pairing;

static Pairing in_order(int count) {
    Pairing pairing = {count};
    for (int lane = 0; lane < count; lane++)
        pairing.places[lane] = lane;
    return pairing;
}

// The next step, by the cheapest shuffles. While neighbours stand side by side, they meet within their own 16 bytes of
// a register. After a few steps they stand 16 bytes apart, and from then on whole runs of 16 bytes move.
static Pairing pair_cheaply(const Sweep *s, const Pairing *before) {
    int run = s->nest->narrow * 16 / vector_bytes(s->e);
    int gap = before->places[1] == 1 ? 1 : run, span = gap == 1 && run > 1 ? run : s->nest->narrow, half = span / 2;
    Pairing pairing = {before->count / 2};
    for (int lane = 0; lane < pairing.count; lane++) {
        int from_register = 2 * (lane / s->nest->narrow) + lane % span / half, within = lane % half;
        pairing.left[lane] =
            from_register * s->nest->narrow + lane % s->nest->narrow / span * span + 2 * within - within % gap;
        pairing.right[lane] = pairing.left[lane] + gap;
        pairing.places[lane] = before->places[pairing.left[lane]] / 2;
    }
    return pairing;
}

// Combines the pairs where `paired` holds, and keeps the left of any other.
static const Term *combine_pairs(Emitter *e, const Carrier *carrier, const Term *low, const Term *high,
                                 const Pairing *pairing, Term paired) {
    int width = carrier->total.width;
    const Term *left = shuffle_each(e, low, high, width, pairing->left);
    const Term *right = shuffle_each(e, low, high, width, pairing->right);
    const Term *pairs = choose_each(e, paired, emit_combine(e, carrier->sink->body, left, right, paired), left, width);
    // An operator may give a field that is the same in every lane, which the next shuffle needs as a vector.
    return e->lanes > 1 ? as_vectors(e, pairs, width) : pairs;
}

// ---- What the fields are made from ----

enum { MOST_REMADE = 16 };

// The values that are shuffled, from which a fold's fields are then computed again.
typedef struct FieldSources {
    Values values;
    int bytes;  // of one lane of all the values
    int remade; // how many nodes lie between the values and the fields
} FieldSources;

static bool can_remake(const Value *value, const Node *sink) {
    const Node *node = value->node;
    if (!node || value->region != sink->parent || !is_scalar_op(node->op))
        return false;
    return operators[node->op].cost <= 2 && operators[node->op].types != INDICES;
}

static int source_number(const FieldSources *sources, const Value *value) {
    EACH (source, sources->values)
        if (source == value)
            return source_at;
    return -1;
}

static void add_sources(Emitter *e, FieldSources *sources, const Node *sink, Value *value) {
    Term term = term_of(e, value);
    if (is_uniform(term) || source_number(sources, value) >= 0)
        return;
    if (term.varying && can_remake(value, sink) && sources->remade++ < MOST_REMADE) {
        EACH (input, value->node->operands)
            add_sources(e, sources, sink, input);
        return;
    }
    PUSH(e->arena, sources->values, value);
    sources->bytes += type_size(value->type);
}

// The fields themselves, or what they come from if that is less. The steps before a check may have been left out.
static FieldSources find_sources(Sweep *s, const Node *sink) {
    bool has_steps = !s->kernel->weight.checks;
    FieldSources fields = {.remade = MOST_REMADE}, inputs = {.remade = has_steps ? 0 : MOST_REMADE};
    EACH (value, sink_values(sink)) {
        add_sources(s->e, &fields, sink, value);
        add_sources(s->e, &inputs, sink, value);
    }
    return inputs.bytes < fields.bytes ? inputs : fields;
}

static Term remake(Emitter *e, const FieldSources *sources, const Term *shuffled, const Value *value) {
    if (is_uniform(term_of(e, value)))
        return term_of(e, value);
    if (source_number(sources, value) >= 0)
        return shuffled[source_number(sources, value)];
    Term *operands = NEW_ARRAY(e->arena, Term, 3);
    EACH (input, value->node->operands)
        operands[input_at] = remake(e, sources, shuffled, input);
    return emit_operation(e, value->node->op, value->type, operands);
}

// ---- From a wide vector to a narrow one ----

// Lane by lane, the combination of `count` parts of the sources.
static const Term *combine_parts(Emitter *e, const Node *sink, const FieldSources *sources, const Term **parts,
                                 int count) {
    Term *fields = NEW_ARRAY(e->arena, Term, sink_values(sink).count);
    if (count > 1) {
        const Term *left = combine_parts(e, sink, sources, parts, count / 2);
        const Term *right = combine_parts(e, sink, sources, parts + count / 2, count / 2);
        return emit_combine(e, sink->body, left, right, truth(e, true));
    }
    EACH (value, sink_values(sink))
        fields[value_at] = remake(e, sources, parts[0], value);
    return fields;
}

static const Term *seal_each(Emitter *e, const Term *terms, int width) {
    Term *sealed = NEW_ARRAY(e->arena, Term, width);
    for (int at = 0; at < width; at++)
        sealed[at] = seal_shuffle(e, terms[at]);
    return sealed;
}

// Deals the sources out into parts, so that each lane has neighbouring elements, for as long as that takes fewer
// shuffles than combining them first would. The result has `pairing->count` lanes.
static const Term *deal_and_combine(Sweep *s, const Node *sink, Pairing *pairing) {
    Emitter *e = s->e;
    FieldSources sources = find_sources(s, sink);
    int width = sources.values.count, field_bytes = 0, count = 1;
    EACH (value, sink_values(sink))
        field_bytes += type_size(value->type);
    const Term *parts[MOST_LANES] = {as_vectors(e, terms_of(e, sources.values), width)};
    for (; pairing->count > s->nest->narrow && count * sources.bytes <= field_bytes; count *= 2) {
        *pairing = pair_cheaply(s, pairing);
        LaneScope outer = enter_lanes(e, pairing->count);
        for (int part = 0; part < count; part++) {
            parts[part] = count > 1 ? seal_each(e, parts[part], width) : parts[part];
            parts[count + part] = shuffle_each(e, parts[part], NULL, width, pairing->right);
            parts[part] = shuffle_each(e, parts[part], NULL, width, pairing->left);
        }
        leave_lanes(e, outer);
    }
    LaneScope outer = enter_lanes(e, pairing->count);
    const Term *values = as_vectors(e, combine_parts(e, sink, &sources, parts, count), sink_values(sink).count);
    leave_lanes(e, outer);
    return values;
}

static const Term *narrow_down(Sweep *s, const Carrier *carrier, Pairing *pairing) {
    Emitter *e = s->e;
    const Term *values = deal_and_combine(s, carrier->sink, pairing);
    while (pairing->count > s->nest->narrow) {
        *pairing = pair_cheaply(s, pairing);
        LaneScope outer = enter_lanes(e, pairing->count);
        values = combine_pairs(e, carrier, values, NULL, pairing, truth(e, true));
        leave_lanes(e, outer);
    }
    return values;
}

// ---- Joining what has gone before ----

static void hold(Emitter *e, const Carrier *carrier, const Term *values, Term count) {
    const OrderedFold *fold = carrier->state;
    set_running_part(e, fold->near, as_total(e, carrier->sink, values));
    set(e, fold->held, count);
}

// Pairs the first `count` lanes of `near` followed by `next`, whose lanes stand at `places`.
static void hold_pairs(Emitter *e, const Carrier *carrier, const Term *next, const int *places, Term count) {
    const OrderedFold *fold = carrier->state;
    Pairing pairing = in_order(e->lanes);
    for (int lane = 0; lane < e->lanes; lane++) {
        (lane % 2 ? pairing.right : pairing.left)[lane / 2] = lane;
        (places[lane] % 2 ? pairing.right : pairing.left)[(e->lanes + places[lane]) / 2] = e->lanes + lane;
    }
    Term paired = is_known(count, 2 * (int64_t)e->lanes)
                      ? truth(e, true)
                      : varying(PLICA_BOOL, first_lanes(e, with(e, OP_SHR, count, 1), e->lanes));
    const Term *pairs = combine_pairs(e, carrier, running_part(e, fold->near).terms, next, &pairing, paired);
    hold(e, carrier, pairs, with(e, OP_SHR, with(e, OP_ADD, count, 1), 1));
}

static const Term *put_in_order(Emitter *e, const Term *values, int width, const int *places) {
    int lanes[MOST_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        lanes[places[lane]] = lane;
    return shuffle_each(e, values, NULL, width, lanes);
}

// Only a row's last vector is partial, so `near` is empty or full.
static void hold_next(Emitter *e, const Carrier *carrier, const Term *values, const int *places, Term active) {
    const OrderedFold *fold = carrier->state;
    LaneScope outer = enter_lanes(e, fold->s->nest->narrow);
    Branch empty = rarely_begin(e, with(e, OP_EQ, get(e, fold->held), 0));
    hold(e, carrier, put_in_order(e, values, carrier->total.width, places), active);
    if_else(e, &empty);
    hold_pairs(e, carrier, values, places, with(e, OP_ADD, active, e->lanes));
    if_end(e, empty);
    leave_lanes(e, outer);
}

static void take_in_order(Emitter *e, const Carrier *carrier) {
    Sweep *s = ((const OrderedFold *)carrier->state)->s;
    Pairing pairing = in_order(e->lanes);
    const Term *values = e->lanes > s->nest->narrow
                             ? narrow_down(s, carrier, &pairing)
                             : as_vectors(e, terms_of(e, sink_values(carrier->sink)), carrier->total.width);
    hold_next(e, carrier, values, pairing.places, e->mask ? s->active : integer(e, s->nest->narrow));
}

void fold_next_vector(Emitter *e, const Carrier *carrier, const Term *values) {
    Pairing plain = in_order(e->lanes);
    hold_next(e, carrier, values, plain.places, integer(e, e->lanes));
}

static void flush_in_order(Emitter *e, const Carrier *carrier) {
    const OrderedFold *fold = carrier->state;
    Cycle cycle = cycle_begin(e);
    Term held = get(e, fold->held);
    continue_if(e, with(e, OP_GT, held, 1), cycle.exit);
    LaneScope outer = enter_lanes(e, fold->s->nest->narrow);
    Pairing plain = in_order(e->lanes);
    hold_pairs(e, carrier, running_part(e, fold->near).terms, plain.places, held);
    leave_lanes(e, outer);
    cycle_end(e, cycle);
    const Term *values = pick_each(e, running_part(e, fold->near).terms, NULL, carrier->total.width, 0, 1);
    accumulate(e, carrier->total, new_total(e, carrier->sink, values, with(e, OP_GT, held, 0), truth(e, false)));
    set(e, fold->held, integer(e, 0));
}

void fold_in_order(Sweep *s, Carrier *carrier) {
    static const SinkMethod method = {take_in_order, flush_in_order};
    Emitter *e = s->e;
    OrderedFold fold = {s, accumulator_in_lanes(e, carrier->sink, s->nest->narrow), variable(e, integer(e, 0), false)};
    carrier->method = &method;
    carrier->state = arena_copy(e->arena, &fold, sizeof fold);
}
