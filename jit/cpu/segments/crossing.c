// Long segments of a body that gathers. Its masked vectors are slow, so full ones run straight across the segments'
// ends, and only the fold takes them apart:
//
//     for (each vector of the tile) {
//         while (the segment ends within it) { total += its lanes; result[segment++] = total; total = seed; }
//         total += the other lanes;
//     }
#include "jit/cpu/segments/segments.h"

typedef struct Crossing {
    const Stretch *stretch;
    Variable segment, end; // the current one; past any element if it is the open one
} Crossing;

static void enter_segment(Emitter *e, const Crossing *crossing, Term segment) {
    set(e, crossing->segment, segment);
    Term ends = binary(e, OP_LT, segment, crossing->stretch->open);
    Term end = offset_of(e, crossing->stretch, binary(e, OP_ADD, segment, cast_term(e, PLICA_I64, ends)));
    set(e, crossing->end, choose(e, ends, end, integer(e, INT64_MAX)));
}

static void end_segment(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    int lanes = e->lanes;
    e->lanes = 1;
    e->mask = NULL;
    flush_fold(s, carrier);
    store_results(s, get(e, s->crossing->segment));
    total_clear(e, carrier->total);
    if (sink_seeds(carrier->sink).count)
        total_set(e, carrier->total, terms_of(e, sink_seeds(carrier->sink)));
    enter_segment(e, s->crossing, with(e, OP_ADD, get(e, s->crossing->segment), 1));
    e->lanes = lanes;
}

void fold_across(Sweep *s, Carrier *carrier, const Term *values) {
    Emitter *e = s->e;
    LLVMValueRef outer = e->mask;
    Term index = s->index[s->rows], past = binary(e, OP_ADD, uniform(PLICA_I64, index.ref), s->active);
    Branch splits = if_begin(e, binary(e, OP_LT, get(e, s->crossing->end), past));
    Variable done = variable(e, integer(e, 0), false);
    Cycle cycle = cycle_begin(e);
    Term end = get(e, s->crossing->end), rest = unary(e, OP_NOT, lanes_below(e, index, get(e, done)));
    e->mask = mask_where(e, binary(e, OP_AND, rest, lanes_below(e, index, end)));
    emit_fold(s, carrier, values);
    continue_if(e, binary(e, OP_LT, end, past), cycle.exit);
    end_segment(s, carrier);
    set(e, done, end);
    cycle_end(e, cycle);
    e->mask = outer;
    if_else(e, &splits);
    emit_fold(s, carrier, values);
    if_end(e, splits);
}

void cross_stretch(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    Crossing crossing = {stretch, variable(e, stretch->first, false), variable(e, stretch->end, false)};
    s->crossing = &crossing;
    enter_segment(e, &crossing, stretch->first);
    start_carriers(s, binary(e, OP_GE, offset_of(e, stretch, stretch->first), stretch->begin), false);
    emit_run(s, stretch->begin, stretch->end);
    Cycle cycle = cycle_begin(e);
    continue_if(e, binary(e, OP_LE, get(e, crossing.end), stretch->end), cycle.exit);
    end_segment(s, s->carriers.items[0]);
    cycle_end(e, cycle);
    Branch open = if_begin(e, binary(e, OP_LT, stretch->open, stretch->segments));
    store_partials(s);
    if_end(e, open);
    s->crossing = NULL;
}
