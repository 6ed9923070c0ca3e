// Segmented folds and scans are scans of the elements, so the work is even whatever the lengths:
//
//     segment = (the last whose offset is not past i, by bisection);
//     total = scan(element(i), head: i == offsets[segment]);
//     if (a fold && i + 1 == offsets[segment + 1])  result[segment] = total;
//
// That meets no empty segment, so a fold's parts also share those out and give each its seed.
#include "jit/gpu/march.h"

static const View *offsets_of(const March *m) {
    return m->s.e->views[kernel_offsets(m->s.kernel->node)->id];
}

static Segment nth_segment(const March *m, Term number) {
    Emitter *e = m->s.e;
    return (Segment){number, load_at(e, offsets_of(m), number), load_at(e, offsets_of(m), with(e, OP_ADD, number, 1))};
}

// Keeps offsets[low] <= element < offsets[high].
static Term bisect(const March *m, Term element, Term first, Term end) {
    Emitter *e = m->s.e;
    Variable low = variable(e, first, false), high = variable(e, end, false);
    Cycle cycle = cycle_begin(e);
    Term middle = with(e, OP_SHR, binary(e, OP_ADD, get(e, low), get(e, high)), 1);
    continue_if(e, binary(e, OP_GT, middle, get(e, low)), cycle.exit);
    Term reached = binary(e, OP_LE, load_at(e, offsets_of(m), middle), element);
    set(e, low, choose(e, reached, middle, get(e, low)));
    set(e, high, choose(e, reached, get(e, high), middle));
    cycle_end(e, cycle);
    return get(e, low);
}

// From one element to the next, the segment is nearly always the same or the one after.
Segment find_segment(March *m, Term element, const Segment *earlier) {
    Emitter *e = m->s.e;
    Term count = with(e, OP_SUB, offsets_of(m)->sizes[0], 1);
    if (!earlier)
        return nth_segment(m, bisect(m, element, integer(e, 0), count));
    Term next = binary(e, OP_ADD, earlier->number, cast_term(e, PLICA_I64, binary(e, OP_GE, element, earlier->end)));
    Term found = binary(e, OP_LT, element, nth_segment(m, next).end);
    return nth_segment(m, bisect(m, element, next, choose(e, found, next, count)));
}

void fill_empty_segments(March *m) {
    Emitter *e = m->s.e;
    const Node *sink = m->tallies.items[0].sink;
    if (sink->op != OP_FOLD || !sink_seeds(sink).count)
        return;
    Term first = binary(e, OP_ADD, with(e, OP_MUL, m->part, team_threads(m->team)), member_number(e, m->team));
    Term threads = with(e, OP_MUL, load_integer(e, e->frame, offsetof(Frame, blocks)), team_threads(m->team));
    Loop loop = stride_begin(e, first, with(e, OP_SUB, offsets_of(m)->sizes[0], 1), threads);
    Segment segment = nth_segment(m, loop.index);
    Branch empty = if_begin(e, binary(e, OP_EQ, segment.begin, segment.end));
    store_fold(m, seed_piece(e, sink), loop.index);
    if_end(e, empty);
    loop_end(e, loop);
}
