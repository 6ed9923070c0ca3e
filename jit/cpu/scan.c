// Scans. With lanes along the row, each vector is scanned in its register and then joined to the carry:
//
//     for (half = 1; half < lanes; half *= 2)
//         for (each run of 2 * half lanes) run[half:] = run[half - 1] + run[half:];
//     result = carry + v;
//     carry = carry + v[last];
#include "jit/cpu/sweep.h"

// Each lane in the upper half of a run of 2 * `half` lanes takes in the last lane of the lower half. The early steps
// stay within 16 bytes, where shuffles are cheapest.
static const Term *scan_step(Emitter *e, Total total, const Term *values, int half) {
    int order[MOST_LANES];
    uint64_t upper = 0;
    for (int lane = 0; lane < e->lanes; lane++) {
        order[lane] = lane / (2 * half) * 2 * half + half - 1;
        upper |= (uint64_t)((lane & half) != 0) << lane;
    }
    Term joins = varying(PLICA_BOOL, fixed_mask(e, upper)), *earlier = NEW_ARRAY(e->arena, Term, total.width);
    for (int field = 0; field < total.width; field++)
        earlier[field] = varying(values[field].type, shuffle(e, values[field].ref, NULL, e->lanes, order));
    return choose_each(e, joins, emit_combine(e, total.combine, earlier, values, joins), values, total.width);
}

static const Term *scan_register(Emitter *e, Total total, const Term *values) {
    for (int half = 1; half < e->lanes; half *= 2)
        values = scan_step(e, total, values, half);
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
    return carrier->sink->traits.exclusive ? pick_each(e, before, inclusive, total.width, e->lanes - 1, 1) : inclusive;
}

static void scan_along(Sweep *s, const Carrier *carrier) {
    Emitter *e = s->e;
    const Term *values = as_vectors(e, terms_of(e, sink_values(carrier->sink)), carrier->total.width),
               *pieces[MOST_LANES];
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
