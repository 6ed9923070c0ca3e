// Scans. With lanes along the row, each vector is scanned in its register and then joined to the carry:
//
//     for (half = 1; half < lanes; half *= 2)
//         for (each run of 2 * half lanes) run[half:] = run[half - 1] + run[half:];
//     result = carry + v;
//     carry = carry + v[last];
//
// Where segments start within the vector, a lane takes nothing from before its segment's head. Which lanes those are
// is worked out on the bits of a scalar.
#include "jit/cpu/sweep.h"

enum { MOST_STEPS = 7 };

// For each step, and then for the carry, the lanes that take from an earlier one; and the heads. A bit for each lane.
typedef struct Joins {
    bool segmented;
    Term steps[MOST_STEPS], heads;
} Joins;

// The lanes whose number has the bit `half`.
static uint64_t upper_halves(int half) {
    uint64_t lanes = 0;
    for (int lane = 0; lane < MOST_LANES; lane++)
        lanes |= (uint64_t)((lane & half) != 0) << lane;
    return lanes;
}

static Joins find_joins(Emitter *e, Term heads, int lanes) {
    Joins joins = {true, .heads = heads};
    Term cut = heads; // the lanes that have a head at or before them in their run
    int step = 0;
    for (int half = 1; half < lanes; half *= 2) {
        uint64_t upper = upper_halves(half), last_lower = (upper & ~(upper << 1)) >> 1;
        joins.steps[step++] = with(e, OP_AND, unary(e, OP_NOT, cut), (int64_t)upper);
        cut = binary(e, OP_OR, cut,
                     with(e, OP_MUL, with(e, OP_AND, cut, (int64_t)last_lower), ((INT64_C(1) << half) - 1) * 2));
    }
    joins.steps[step] = unary(e, OP_NOT, cut);
    return joins;
}

static Term lanes_of(Emitter *e, Term bits, int first) {
    return varying(PLICA_BOOL, bits_to_mask(e, with(e, OP_SHR, bits, first).ref));
}

// The early steps stay within 16 bytes, where shuffles are cheapest.
static const Term *scan_step(Emitter *e, Total total, const Term *values, int half, Term joins) {
    int order[MOST_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        order[lane] = lane / (2 * half) * 2 * half + half - 1;
    Term *earlier = NEW_ARRAY(e->arena, Term, total.width);
    for (int field = 0; field < total.width; field++)
        earlier[field] = varying(values[field].type, shuffle(e, values[field].ref, NULL, e->lanes, order));
    return choose_each(e, joins, emit_combine(e, total.combine, earlier, values, joins), values, total.width);
}

static const Term *last_lanes(Emitter *e, Total total, const Term *values) {
    return pick_each(e, values, NULL, total.width, e->lanes - 1, 0);
}

static const Term *scan_plainly(Emitter *e, Total total, const Term *values) {
    for (int half = 1; half < e->lanes; half *= 2)
        values = scan_step(e, total, values, half, varying(PLICA_BOOL, fixed_mask(e, upper_halves(half))));
    const Term *inclusive = total_with(e, total, values, truth(e, true));
    // Both give the same bits. The first keeps a shuffle out of the loop's critical path, but meets inactive lanes.
    bool pure = is_pure(weigh_region(total.combine));
    total_set(e, total,
              pure ? total_with(e, total, last_lanes(e, total, values), truth(e, true))
                   : last_lanes(e, total, inclusive));
    return inclusive;
}

static const Term *scan_segments(Emitter *e, const Carrier *carrier, const Term *values, const Joins *joins,
                                 int first) {
    Total total = carrier->total;
    Term heads = lanes_of(e, joins->heads, first);
    if (sink_seeds(carrier->sink).count) {
        const Term *seeds = as_vectors(e, terms_of(e, sink_seeds(carrier->sink)), total.width);
        values = choose_each(e, heads, emit_combine(e, total.combine, seeds, values, heads), values, total.width);
    }
    int step = 0;
    for (int half = 1; half < e->lanes; half *= 2)
        values = scan_step(e, total, values, half, lanes_of(e, joins->steps[step++], first));
    Term carried = lanes_of(e, joins->steps[step], first);
    values = choose_each(e, carried, emit_combine(e, total.combine, total_values(e, total), values, carried), values,
                         total.width);
    total_set(e, total, last_lanes(e, total, values));
    return values;
}

// The narrow vector that starts at lane `first`.
static const Term *scan_vector(Emitter *e, const Carrier *carrier, const Term *values, const Joins *joins, int first) {
    Total total = carrier->total;
    const Term *before = total_values(e, total);
    values = pick_each(e, values, NULL, total.width, first, 1);
    values = joins->segmented ? scan_segments(e, carrier, values, joins, first) : scan_plainly(e, total, values);
    if (!carrier->sink->traits.exclusive)
        return values;
    values = pick_each(e, before, values, total.width, e->lanes - 1, 1);
    const Term *seeds = terms_of(e, sink_seeds(carrier->sink));
    return joins->segmented ? choose_each(e, lanes_of(e, joins->heads, first), seeds, values, total.width) : values;
}

const Term *scan_along(Sweep *s, const Carrier *carrier, const Term *heads) {
    Emitter *e = s->e;
    int lanes = e->lanes, count = lanes / s->narrow, width = carrier->total.width;
    const Term *values = as_vectors(e, terms_of(e, sink_values(carrier->sink)), width), *pieces[MOST_LANES];
    Joins joins = heads ? find_joins(e, *heads, s->narrow) : (Joins){false};
    e->lanes = s->narrow;
    for (int piece = 0; piece < count; piece++)
        pieces[piece] = scan_vector(e, carrier, values, &joins, piece * s->narrow);
    e->lanes = lanes;
    Term *results = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++) {
        LLVMValueRef vectors[MOST_LANES];
        for (int piece = 0; piece < count; piece++)
            vectors[piece] = pieces[piece][field].ref;
        results[field] = varying(values[field].type, concatenate(e, vectors, count));
    }
    return results;
}

void emit_scan(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Node *scan = carrier->sink;
    if (s->along) {
        bind_terms(e, scan->results, scan_along(s, carrier, NULL));
        return;
    }
    const Term *before = total_values(e, carrier->total);
    total_add(e, carrier->total, terms_of(e, sink_values(scan)), truth(e, true));
    bind_terms(e, scan->results, scan->traits.exclusive ? before : total_values(e, carrier->total));
}
