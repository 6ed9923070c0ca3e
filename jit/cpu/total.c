// Running combinations, for any operator: one without an identity simply starts out empty.
#include "jit/cpu/sweep.h"

static Term initial_value(const Emitter *e, Total total, int field) {
    Type type = total.fields[field].type;
    bool named = total.combine && total.has_identity;
    return constant(e, type, named ? scalar_identity(field_operator(total.combine, field), type) : (Scalar){0});
}

Total new_total(Emitter *e, const Node *sink, bool masked) {
    bool counts = sink->op == OP_COMPACT;
    Total total = {sink->body, counts ? 1 : sink->results.count, .masked = masked};
    total.has_identity = counts || is_known_operator(sink->body);
    total.fields = NEW_ARRAY(e->arena, Variable, total.width);
    for (int field = 0; field < total.width; field++) {
        total.fields[field].type = counts ? PLICA_I64 : sink->results.items[field]->type;
        total.fields[field] = variable(e, initial_value(e, total, field), true);
    }
    total.filled = variable(e, truth(e, false), masked);
    return total;
}

static Term *running_values(Emitter *e, Total total) {
    Term *values = NEW_ARRAY(e->arena, Term, total.width);
    for (int field = 0; field < total.width; field++)
        values[field] = get(e, total.fields[field]);
    return values;
}

Term *total_values(Emitter *e, Total total) {
    return with_offsets(e, total, running_values(e, total));
}

Term total_filled(const Emitter *e, Total total) {
    return total.has_identity ? truth(e, true) : get(e, total.filled);
}

void total_clear(Emitter *e, Total total) {
    for (int field = 0; field < total.width; field++)
        set(e, total.fields[field], initial_value(e, total, field));
    set(e, total.filled, truth(e, false));
    clear_offsets(e, total, truth(e, false));
}

void total_set(Emitter *e, Total total, const Term *values) {
    for (int field = 0; field < total.width; field++)
        set(e, total.fields[field], values[field]);
    set(e, total.filled, truth(e, true));
}

Term *total_with(Emitter *e, Total total, const Term *values, Term present) {
    Term *old = running_values(e, total), filled = total_filled(e, total);
    if (!total.combine) {
        old[0] = binary(e, OP_ADD, old[0], values[0]);
        return old;
    }
    Term *combined = emit_combine(e, total.combine, old, values, binary(e, OP_AND, filled, present));
    return choose_each(e, filled, combined, values, total.width);
}

void total_add(Emitter *e, Total total, const Term *values, Term present) {
    const Term *combined = total_with(e, total, values, present);
    if (total.masked && e->mask)
        present = varying(PLICA_BOOL, mask_where(e, present));
    for (int field = 0; field < total.width; field++)
        set(e, total.fields[field], choose(e, present, combined[field], get(e, total.fields[field])));
    if (!total.has_identity)
        set(e, total.filled, binary(e, OP_OR, get(e, total.filled), present));
}

Term *pick_each(Emitter *e, const Term *low, const Term *high, int width, int first, int step) {
    Term *picked = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++) {
        LLVMValueRef ref = e->lanes == 1
                               ? LLVMBuildExtractElement(e->builder, low[field].ref, int32(e, first), "")
                               : pick_lanes(e, low[field].ref, high ? high[field].ref : NULL, e->lanes, first, step);
        picked[field] = (Term){ref, low[field].type, e->lanes > 1, 0};
    }
    return picked;
}

const Term *shuffle_each(Emitter *e, const Term *low, const Term *high, int width, const int *lanes) {
    if (e->lanes == 1)
        return pick_each(e, low, high, width, lanes[0], 1);
    Term *terms = NEW_ARRAY(e->arena, Term, width);
    for (int at = 0; at < width; at++)
        terms[at] = varying(low[at].type, shuffle(e, low[at].ref, high ? high[at].ref : NULL, e->lanes, lanes));
    return terms;
}

Term *as_vectors(Emitter *e, const Term *terms, int width) {
    Term *vectors = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++)
        vectors[field] = varying(terms[field].type, vector_of(e, terms[field]));
    return vectors;
}

Term *choose_each(Emitter *e, Term condition, const Term *yes, const Term *no, int width) {
    Term *chosen = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++)
        chosen[field] = choose(e, condition, yes[field], no[field]);
    return chosen;
}
