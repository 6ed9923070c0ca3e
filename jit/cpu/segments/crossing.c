// Long segments of a body that gathers. Its masked vectors are slow, so full ones run straight across the segments'
// ends, and only the fold takes them apart:
//
//     for (each vector of the tile) {
//         while (the segment ends within it) { total += its lanes; result[segment++] = total; total = seed; }
//         total += the other lanes;
//     }
#include "jit/cpu/segments/segments.h"

typedef struct Crossing {
    Sweep *s;
    Carrier inner;    // folds the lanes of one segment, into the same total
    Variable segment; // the current one
    Variable end;     // of the current segment; past any element if that is the open one
} Crossing;

static void enter_segment(Emitter *e, const Crossing *crossing, Term segment) {
    set(e, crossing->segment, segment);
    Term ends = binary(e, OP_LT, segment, crossing->s->portion->open);
    Term end = offset_of(e, crossing->s->portion, binary(e, OP_ADD, segment, cast_term(e, PLICA_I64, ends)));
    set(e, crossing->end, choose(e, ends, end, integer(e, INT64_MAX)));
}

static void flush_inner(Emitter *e, const Carrier *carrier) {
    const Crossing *crossing = carrier->state;
    crossing->inner.method->flush(e, &crossing->inner);
}

static void end_segment(Emitter *e, const Carrier *carrier) {
    const Crossing *crossing = carrier->state;
    LaneScope outer = enter_lanes(e, 1);
    flush_inner(e, carrier);
    store_segment(crossing->s, carrier->sink, get(e, crossing->segment), accumulated(e, carrier->total).terms);
    restart(e, carrier->total, seed_total(e, carrier->sink));
    enter_segment(e, crossing, with(e, OP_ADD, get(e, crossing->segment), 1));
    leave_lanes(e, outer);
}

static void take_across(Emitter *e, const Carrier *carrier) {
    const Crossing *crossing = carrier->state;
    const Carrier *inner = &crossing->inner;
    Term index = lane_index(crossing->s), past = binary(e, OP_ADD, uniform(PLICA_I64, index.ref), crossing->s->active);
    Branch splits = if_begin(e, binary(e, OP_LT, get(e, crossing->end), past));
    Variable done = variable(e, integer(e, 0), false);
    Cycle cycle = cycle_begin(e);
    Term end = get(e, crossing->end), rest = unary(e, OP_NOT, lanes_below(e, index, get(e, done)));
    LaneScope outer = enter_where(e, binary(e, OP_AND, rest, lanes_below(e, index, end)));
    inner->method->take(e, inner);
    leave_lanes(e, outer);
    continue_if(e, binary(e, OP_LT, end, past), cycle.exit);
    end_segment(e, carrier);
    set(e, done, end);
    cycle_end(e, cycle);
    if_else(e, &splits);
    inner->method->take(e, inner);
    if_end(e, splits);
}

void fold_across_segments(Sweep *s) {
    static const SinkMethod method = {take_across, flush_inner};
    Emitter *e = s->e;
    const Portion *portion = s->portion;
    make_carriers(s, false);
    Carrier *carrier = s->row.all.items[0];
    Crossing *crossing = NEW(e->arena, Crossing);
    *crossing = (Crossing){s, *carrier, variable(e, portion->first, false), variable(e, portion->end, false)};
    carrier->method = &method;
    carrier->state = crossing;

    enter_segment(e, crossing, portion->first);
    start_carriers(s, unary(e, OP_NOT, resumes_segment(e, portion)), false);
    emit_run(s, portion->begin, portion->end);
    Cycle cycle = cycle_begin(e);
    continue_if(e, binary(e, OP_LE, get(e, crossing->end), portion->end), cycle.exit);
    end_segment(e, carrier);
    cycle_end(e, cycle);
    Branch open = if_begin(e, binary(e, OP_LT, portion->open, portion->segments));
    store_partials(s);
    if_end(e, open);
}
