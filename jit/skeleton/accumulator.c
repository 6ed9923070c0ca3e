#include "jit/skeleton/accumulator.h"

// ---- Totals ----

bool has_identity(const Node *sink) {
    return sink->op == OP_COMPACT || is_known_operator(sink->body);
}

Total blank_total(const Emitter *e, const Node *sink) {
    int width = sink->op == OP_COMPACT ? 1 : sink->results.count;
    return (Total){sink, width, NEW_ARRAY(e->arena, Term, width + FLAG_COUNT)};
}

Total new_total(const Emitter *e, const Node *sink, const Term *values, Term present, Term head) {
    Total total = blank_total(e, sink);
    for (int field = 0; field < total.width; field++)
        total.terms[field] = values[field];
    total.terms[total.width + PRESENT] = present;
    total.terms[total.width + HEAD] = head;
    return total;
}

Total as_total(const Emitter *e, const Node *sink, const Term *values) {
    return new_total(e, sink, values, truth(e, true), truth(e, false));
}

// Even an absent sum is -0, since rebase() moves it into the base regardless.
static Term empty_value(const Emitter *e, const Node *sink, int field) {
    if (sink->op == OP_COMPACT)
        return integer(e, 0);
    Type type = sink->results.items[field]->type;
    if (has_identity(sink))
        return constant(e, type, scalar_identity(field_operator(sink->body, field), type));
    return can_compensate(sink, field) ? real(e, type, -0.0) : constant(e, type, (Scalar){0});
}

Total empty_total(const Emitter *e, const Node *sink) {
    Total total = blank_total(e, sink);
    for (int field = 0; field < total.width; field++)
        total.terms[field] = empty_value(e, sink, field);
    return new_total(e, sink, total.terms, truth(e, has_identity(sink)), truth(e, false));
}

Total seed_total(const Emitter *e, const Node *sink) {
    if (sink->op == OP_COMPACT || !sink_seeds(sink).count)
        return empty_total(e, sink);
    return as_total(e, sink, terms_of(e, sink_seeds(sink)));
}

Total element_total(Emitter *e, const Node *sink) {
    if (sink->op == OP_COMPACT)
        return as_total(e, sink, (Term[]){cast_term(e, PLICA_I64, term_of(e, sink_keep(sink)))});
    return as_total(e, sink, terms_of(e, sink_values(sink)));
}

// A choose() that keeps a constant flag constant.
static Term pick(Emitter *e, Term condition, Term yes, Term no) {
    bool are_same = yes.ref == no.ref && yes.step == no.step;
    return is_known(condition, true) || are_same ? yes : choose(e, condition, yes, no);
}

Total choose_total(Emitter *e, Term condition, Total yes, Total no) {
    Total total = blank_total(e, yes.sink);
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        total.terms[at] = pick(e, condition, yes.terms[at], no.terms[at]);
    return total;
}

Total only_if(Emitter *e, Term condition, Total total) {
    return choose_total(e, condition, total, empty_total(e, total.sink));
}

Total join(Emitter *e, Total left, Total right) {
    Term has_left = flag_of(left, PRESENT), has_right = flag_of(right, PRESENT), head = flag_of(right, HEAD);
    Term combines = both(e, both(e, has_left, has_right), unary(e, OP_NOT, head));
    const Term *combined = left.sink->body ? emit_combine(e, left.sink->body, left.terms, right.terms, combines)
                                           : (Term[]){binary(e, OP_ADD, left.terms[0], right.terms[0])};
    Total total =
        new_total(e, left.sink, combined, either(e, has_left, has_right), either(e, flag_of(left, HEAD), head));
    for (int field = 0; field < total.width; field++)
        total.terms[field] =
            pick(e, combines, combined[field], pick(e, has_right, right.terms[field], left.terms[field]));
    return total;
}

// ---- Accumulators ----

Accumulator new_accumulator(Emitter *e, Total initial, unsigned options) {
    Variable *running = NEW_ARRAY(e->arena, Variable, initial.width + FLAG_COUNT);
    for (int field = 0; field < initial.width; field++)
        running[field] = variable(e, initial.terms[field], true);
    if (!has_identity(initial.sink))
        running[initial.width + PRESENT] = variable(e, flag_of(initial, PRESENT), options & UNDER_MASKS);
    if (options & WITH_HEADS)
        running[initial.width + HEAD] = variable(e, flag_of(initial, HEAD), true);
    return (Accumulator){initial.sink, initial.width, running, options & UNDER_MASKS};
}

Total running_part(const Emitter *e, Accumulator accumulator) {
    Total total = empty_total(e, accumulator.sink);
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        if (accumulator.running[at].address)
            total.terms[at] = get(e, accumulator.running[at]);
    return total;
}

void set_running_part(const Emitter *e, Accumulator accumulator, Total total) {
    for (int at = 0; at < total.width + FLAG_COUNT; at++)
        if (accumulator.running[at].address)
            set(e, accumulator.running[at], total.terms[at]);
}

void restart(Emitter *e, Accumulator accumulator, Total total) {
    set_running_part(e, accumulator, total);
    clear_sum_parts(e, accumulator, truth(e, true));
}

void accumulate(Emitter *e, Accumulator accumulator, Total next) {
    Total old = running_part(e, accumulator), joined = join(e, old, next);
    if (accumulator.under_masks && e->mask)
        joined = choose_total(e, varying(PLICA_BOOL, e->mask), joined, old);
    set_running_part(e, accumulator, joined);
    clear_sum_parts(e, accumulator, flag_of(next, HEAD));
    if (accumulator.compensation == COMPENSATED_EACH_TIME)
        rebase(e, accumulator);
}

Total accumulated(Emitter *e, Accumulator accumulator) {
    Total total = running_part(e, accumulator);
    if (accumulator.compensation != COMPENSATED_EACH_TIME)
        return with_sum_parts(e, accumulator, total, truth(e, false));
    // Straight after a rebase, the base is the whole sum, rounded.
    for (int field = 0; field < total.width; field++)
        if (is_compensated(&accumulator, field))
            total.terms[field] = get(e, accumulator.parts[SUM_BASE][field]);
    return total;
}

Total accumulated_with(Emitter *e, Accumulator accumulator, Total next) {
    return with_sum_parts(e, accumulator, join(e, running_part(e, accumulator), next), flag_of(next, HEAD));
}
