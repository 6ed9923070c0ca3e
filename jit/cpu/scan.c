// Scans. With lanes along the row, each vector is scanned in its register and then joined to the carry:
//
//     for (half = 1; half < lanes; half *= 2)
//         for (each run of 2 * half lanes) run[half:] = run[half - 1] + run[half:];
//     result = carry + v;
//     carry = carry + v[last];
//
// Where segments start within the vector, a lane takes nothing from before its segment's head. Which lanes those are
// is worked out on the bits of a scalar.
#include "jit/cpu/scan.h"

#include <string.h>

// The lanes whose number has the bit `half`.
static uint64_t upper_halves(int half) {
    uint64_t lanes = 0;
    for (int lane = 0; lane < MOST_LANES; lane++)
        lanes |= (uint64_t)((lane & half) != 0) << lane;
    return lanes;
}

static Term lanes_of(Emitter *e, Term bits, int first) {
    return varying(PLICA_BOOL, bits_to_mask(e, with(e, OP_SHR, bits, first).ref));
}

// The lanes that take from an earlier one in this step. `*cut` has those with a head at or before them in their run.
static Term unbroken_lanes(Emitter *e, Term *cut, int half) {
    uint64_t upper = upper_halves(half), last_lower = (upper & ~(upper << 1)) >> 1;
    Term joins = with(e, OP_AND, unary(e, OP_NOT, *cut), (int64_t)upper);
    *cut = binary(e, OP_OR, *cut,
                  with(e, OP_MUL, with(e, OP_AND, *cut, (int64_t)last_lower), ((INT64_C(1) << half) - 1) * 2));
    return joins;
}

static const Term *combine_where(Emitter *e, Accumulator total, Term wanted, const Term *left, const Term *right) {
    return choose_each(e, wanted, emit_combine(e, total.sink->body, left, right, wanted), right, total.width);
}

// Each run of `run` lanes takes the value of its lane `source`.
static const Term *spread_lane(Emitter *e, const Term *values, int width, int run, int source) {
    int order[MOST_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        order[lane] = lane / run * run + source;
    Term *spread = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++)
        spread[field] = varying(values[field].type, permute_lanes(e, values[field], order, run));
    return spread;
}

// Scans each piece by itself. The early steps stay within 16 bytes, where shuffles are cheapest.
static void scan_registers(Emitter *e, Accumulator total, const Term **pieces, int count, Term *cut) {
    for (int half = 1; half < e->lanes; half *= 2) {
        Term joins = cut ? unbroken_lanes(e, cut, half) : varying(PLICA_BOOL, fixed_mask(e, upper_halves(half)));
        for (int piece = 0; piece < count; piece++)
            pieces[piece] =
                combine_where(e, total, cut ? lanes_of(e, joins, piece * e->lanes) : joins,
                              spread_lane(e, pieces[piece], total.width, 2 * half, half - 1), pieces[piece]);
    }
}

static const Term *last_lanes(Emitter *e, Accumulator total, const Term *values) {
    return spread_lane(e, values, total.width, e->lanes, e->lanes - 1);
}

// Joins the carry to the narrow vector that starts at lane `first`, and moves the carry past that vector.
static const Term *carry_through(Emitter *e, Accumulator total, const Term *values, const Term *cut, int first) {
    Term head = cut ? lanes_of(e, *cut, first) : truth(e, false);
    Total carry = running_part(e, total),
          running = join(e, carry, new_total(e, total.sink, values, truth(e, true), head));
    const Term *inclusive = with_sum_parts(e, total, running, head).terms;
    // Taking the last lane before the join gives the same bits as taking it after. That keeps a shuffle out of the
    // loop's critical path, but the operator then meets inactive lanes.
    if (!cut && is_pure(weigh_region(total.sink->body)))
        accumulate(e, total, as_total(e, total.sink, last_lanes(e, total, values)));
    else
        set_running_part(e, total, as_total(e, total.sink, last_lanes(e, total, running.terms)));
    if (cut && total.compensation) {
        Term has_head = with(e, OP_AND, with(e, OP_SHR, *cut, first + e->lanes - 1), 1);
        clear_sum_parts(e, total, lanes_of(e, unary(e, OP_NEG, has_head), 0));
    }
    return inclusive;
}

static const Term *join_pieces(Emitter *e, const Term *const *pieces, int count, int width) {
    Term *results = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++) {
        LLVMValueRef vectors[MOST_LANES];
        for (int piece = 0; piece < count; piece++)
            vectors[piece] = pieces[piece][field].ref;
        results[field] = varying(pieces[0][field].type, concatenate(e, vectors, count));
    }
    return results;
}

static const Term *scan_pieces(const Sweep *s, const Carrier *carrier, const Term *values, Term *cut, bool exclusive) {
    Emitter *e = s->e;
    int lanes = e->lanes, width = carrier->total.width, count = 0;
    const Term *pieces[MOST_LANES];
    LaneScope outer = enter_elements(e, s->nest->narrow, e->mask); // a masked vector is narrow already
    do
        pieces[count] = pick_each(e, values, NULL, width, count * s->nest->narrow, 1);
    while (++count < lanes / s->nest->narrow);
    scan_registers(e, carrier->total, pieces, count, cut);
    for (int piece = 0; piece < count; piece++) {
        const Term *before = accumulated(e, carrier->total).terms;
        const Term *own = carry_through(e, carrier->total, pieces[piece], cut, piece * s->nest->narrow);
        pieces[piece] = exclusive ? pick_each(e, before, own, width, s->nest->narrow - 1, 1) : own;
    }
    leave_lanes(e, outer);
    return join_pieces(e, pieces, count, width);
}

const Term *scan_vector(const Sweep *s, const Carrier *carrier, const Term *heads) {
    Emitter *e = s->e;
    Accumulator total = carrier->total;
    const Term *values = as_vectors(e, terms_of(e, sink_values(carrier->sink)), total.width);
    const Term *seeds = heads && sink_seeds(carrier->sink).count ? terms_of(e, sink_seeds(carrier->sink)) : NULL;
    Term broken = heads ? *heads : (Term){0}, *cut = heads ? &broken : NULL;
    if (seeds)
        values = combine_where(e, total, lanes_of(e, *heads, 0), as_vectors(e, seeds, total.width), values);
    values = scan_pieces(s, carrier, values, cut, carrier->sink->traits.exclusive);
    return seeds && carrier->sink->traits.exclusive ? choose_each(e, lanes_of(e, *heads, 0), seeds, values, total.width)
                                                    : values;
}

const Term *scan_next_vector(const Sweep *s, const Carrier *carrier, const Term *values) {
    return scan_pieces(s, carrier, values, NULL, false);
}

// The state is the sweep.
static void take_scan(Emitter *e, const Carrier *carrier) {
    bind_terms(e, carrier->sink->results, scan_vector(carrier->state, carrier, NULL));
}

void scan_along(Sweep *s, Carrier *carrier) {
    static const SinkMethod method = {take_scan};
    carrier->method = &method;
    carrier->state = s;
}

// ---- The same total, without the results ----

static int lane_starting_at(const int *starts, int element) {
    int lane = 0;
    while (starts[lane] != element)
        lane++;
    return lane;
}

// The left lane of each pair of groups of `span` elements, where `starts` has each lane's first element. While there
// are several registers, two at a time share out each 16 bytes of the result, since such shuffles are the cheapest.
static void choose_left_lanes(const Sweep *s, const int *starts, int count, int span, int *left) {
    int run = s->nest->narrow * 16 / vector_bytes(s->e), found = 0;
    bool interleaves = count > s->nest->narrow && span < run;
    for (int at = 0; at < count; at++) {
        int pair = at / (2 * s->nest->narrow), within = at % (2 * s->nest->narrow);
        int interleaved = (2 * pair + within / run % 2) * s->nest->narrow + within / (2 * run) * run + within % run;
        int lane = interleaves ? interleaved : at;
        if (starts[lane] % (2 * span) == 0)
            left[found++] = lane;
    }
}

// A register's last result is its lanes joined by pairs, and those by pairs, and so on. The state is the sweep.
static void take_as_scan(Emitter *e, const Carrier *carrier) {
    const Sweep *s = carrier->state;
    const Node *scan = carrier->sink;
    int width = carrier->total.width, lanes = e->lanes, starts[MOST_LANES], left[MOST_LANES] = {0}, right[MOST_LANES];
    const Term *values = terms_of(e, sink_values(scan));
    if (e->mask)
        values = choose_each(e, varying(PLICA_BOOL, e->mask), values, empty_total(e, scan).terms, width);
    values = as_vectors(e, values, width);
    for (int lane = 0; lane < MOST_LANES; lane++)
        starts[lane] = lane;
    for (int span = 1; span < s->nest->narrow; span *= 2) {
        choose_left_lanes(s, starts, lanes / span, span, left);
        LaneScope outer = enter_lanes(e, lanes / span / 2);
        int joined[MOST_LANES];
        for (int lane = 0; lane < e->lanes; lane++) {
            joined[lane] = starts[left[lane]];
            right[lane] = lane_starting_at(starts, joined[lane] + span);
        }
        memcpy(starts, joined, (size_t)e->lanes * sizeof *starts);
        values = emit_combine(e, scan->body, shuffle_each(e, values, NULL, width, left),
                              shuffle_each(e, values, NULL, width, right), truth(e, true));
        leave_lanes(e, outer);
    }
    LaneScope outer = enter_lanes(e, 1);
    for (int first = 0; first < lanes; first += s->nest->narrow) {
        int lane = lane_starting_at(starts, first);
        const Term *own = values[0].varying ? pick_each(e, values, NULL, width, lane, 1) : values;
        accumulate(e, carrier->total, as_total(e, scan, own));
    }
    leave_lanes(e, outer);
}

void reduce_as_scan(Sweep *s, Carrier *carrier) {
    static const SinkMethod method = {take_as_scan};
    carrier->method = &method;
    carrier->state = s;
}
