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

static Term segment_count(const March *m) {
    return with(m->s.e, OP_SUB, offsets_of(m)->sizes[0], 1);
}

// The same by a whole warp, whose lanes try 32 places at a time.
static Term search_together(const March *m, Term element) {
    Emitter *e = m->s.e;
    Variable low = variable(e, integer(e, 0), false), span = variable(e, segment_count(m), false);
    Cycle cycle = cycle_begin(e);
    continue_if(e, with(e, OP_GT, get(e, span), 1), cycle.exit);
    Term stride = with(e, OP_DIV, with(e, OP_ADD, get(e, span), WARP_THREADS - 1), WARP_THREADS);
    Term probe = binary(e, OP_ADD, get(e, low), binary(e, OP_MUL, member_number(e, TEAM_WARP), stride));
    Term reached = binary(e, OP_LE, load_at(e, offsets_of(m), binary(e, OP_MIN, probe, segment_count(m))), element);
    Term passed = with(e, OP_SUB, cast_term(e, PLICA_I64, unary(e, OP_POPCOUNT, ballot(e, reached))), 1);
    set(e, low, binary(e, OP_ADD, get(e, low), binary(e, OP_MUL, with(e, OP_MAX, passed, 0), stride)));
    set(e, span, stride);
    cycle_end(e, cycle);
    return get(e, low);
}

// Unless some are empty, there are no more segments than elements between the two.
Segment next_segment(March *m, Term element, Segment earlier) {
    Emitter *e = m->s.e;
    Variable number = variable(e, earlier.number, false);
    Branch left = if_begin(e, binary(e, OP_GE, element, earlier.end));
    Term next = with(e, OP_ADD, earlier.number, 1), count = segment_count(m);
    Term near =
        binary(e, OP_MIN, with(e, OP_ADD, binary(e, OP_ADD, next, binary(e, OP_SUB, element, earlier.end)), 1), count);
    set(e, number,
        bisect(m, element, next, choose(e, binary(e, OP_LT, element, load_at(e, offsets_of(m), near)), near, count)));
    if_end(e, left);
    return nth_segment(m, get(e, number));
}

Segment first_segment(March *m, Term element) {
    Emitter *e = m->s.e;
    if (!m->team)
        return nth_segment(m, bisect(m, element, integer(e, 0), segment_count(m)));
    Term number = search_together(m, from_lane(e, element, integer(e, 0)));
    leave_if_bereft(m->gpu);
    return next_segment(m, element, nth_segment(m, number));
}

void fill_empty_segments(March *m) {
    Emitter *e = m->s.e;
    const Node *sink = m->tallies.items[0].sink;
    if (sink->op != OP_FOLD || !sink_seeds(sink).count)
        return;
    Term first = binary(e, OP_ADD, with(e, OP_MUL, m->part, team_threads(m->team)), member_number(e, m->team));
    Term threads = with(e, OP_MUL, load_integer(e, e->frame, offsetof(Frame, blocks)), team_threads(m->team));
    Loop loop = stride_begin(e, first, segment_count(m), threads);
    Segment segment = nth_segment(m, loop.index);
    Branch empty = if_begin(e, binary(e, OP_EQ, segment.begin, segment.end));
    store_fold(m, seed_piece(e, sink), loop.index);
    if_end(e, empty);
    loop_end(e, loop);
}
