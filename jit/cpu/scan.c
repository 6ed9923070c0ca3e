// Scans. With lanes along the row, each vector is scanned in its register and then joined to the carry:
//
//     for (distance = 1; distance < lanes; distance *= 2)
//         v[distance:] = v[:-distance] + v[distance:];
//     result = carry + v;
//     carry = carry + v[last];
#include "jit/cpu/sweep.h"

// `values` moved up by `distance` lanes, with `fill` below them.
static Term *shift_up(Emitter *e, const Term *fill, const Term *values, int width, int distance) {
    return pick_each(e, fill, values, width, e->lanes - distance, 1);
}

static const Term *identities(Emitter *e, Total total) {
    Term *fill = NEW_ARRAY(e->arena, Term, total.width);
    for (int field = 0; field < total.width; field++) {
        Term identity = initial_value(e, total, field);
        fill[field] = varying(identity.type, vector_of(e, identity));
    }
    return fill;
}

static const Term *scan_register(Emitter *e, Total total, const Term *values) {
    for (int distance = 1; distance < e->lanes; distance *= 2) {
        Term low = varying(PLICA_BOOL, first_lanes(e, integer(e, distance), e->lanes));
        Term joins = total.has_identity ? truth(e, true) : unary(e, OP_NOT, low);
        const Term *earlier =
            shift_up(e, total.has_identity ? identities(e, total) : values, values, total.width, distance);
        Term *joined = emit_combine(e, total.combine, earlier, values, joins);
        for (int field = 0; field < total.width; field++)
            joined[field] = choose(e, joins, joined[field], values[field]);
        values = joined;
    }
    return values;
}

static const Term *scan_vector(Emitter *e, const Carrier *carrier, const Term *values) {
    Total total = carrier->total;
    const Term *before = total_values(e, total), *local = scan_register(e, total, values);
    const Term *inclusive = total_with(e, total, local, truth(e, true));
    // Both give the same bits. The first keeps a shuffle out of the loop's critical path, but meets inactive lanes.
    if (is_pure(weigh_region(total.combine)))
        total_set(e, total,
                  total_with(e, total, pick_each(e, local, NULL, total.width, e->lanes - 1, 0), truth(e, true)));
    else
        total_set(e, total, pick_each(e, inclusive, NULL, total.width, e->lanes - 1, 0));
    return carrier->sink->traits.exclusive ? shift_up(e, before, inclusive, total.width, 1) : inclusive;
}

static void scan_along(Sweep *s, const Carrier *carrier) {
    Emitter *e = s->e;
    const Term *values = sink_vectors(e, carrier->sink), *pieces[MOST_LANES];
    int lanes = e->lanes, count = lanes / s->narrow;
    e->lanes = s->narrow;
    for (int piece = 0; piece < count; piece++)
        pieces[piece] = scan_vector(e, carrier, pick_each(e, values, NULL, carrier->total.width, piece * s->narrow, 1));
    e->lanes = lanes;
    EACH (result, carrier->sink->results) {
        LLVMValueRef vectors[MOST_LANES];
        for (int piece = 0; piece < count; piece++)
            vectors[piece] = pieces[piece][result_at].ref;
        e->terms[result->id] = varying(result->type, concatenate(e, vectors, count));
    }
}

void emit_scan(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Node *scan = carrier->sink;
    if (s->along) {
        scan_along(s, carrier);
        return;
    }
    const Term *before = total_values(e, carrier->total);
    total_add(e, carrier->total, terms_of(e, sink_values(scan)), truth(e, true));
    bind_terms(e, scan->results, scan->traits.exclusive ? before : total_values(e, carrier->total));
}
