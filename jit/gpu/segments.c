// Segmented folds and scans are scans of the elements under head flags, so the work is even whatever the lengths:
//
//     each warp finds the segment of its first element, and marks in shared memory those that end in its slice;
//     total = scan(element(i), head: ends[i] is marked);
//     if (a fold && ends[i + 1] is marked)  result[ends[i + 1]] = total;
//
// That meets no empty segment, so a fold's parts also share those out and give each its seed.
// Where no segment is very long and the operator commutes, a group of lanes simply takes each (CSR-vector).
#include "jit/gpu/traversal.h"

typedef struct Segment {
    Term number, begin, end;
} Segment;

static const View *offsets_of(const Traversal *t) {
    return t->e->views[kernel_offsets(t->kernel->node)->id];
}

static Segment nth_segment(const Traversal *t, Term number) {
    Emitter *e = t->e;
    return (Segment){number, load_at(e, offsets_of(t), number), load_at(e, offsets_of(t), with(e, OP_ADD, number, 1))};
}

// Keeps offsets[low] <= element < offsets[high].
static Term bisect(const Traversal *t, Term element, Term first, Term end) {
    Emitter *e = t->e;
    Variable low = variable(e, first, false), high = variable(e, end, false);
    Cycle cycle = cycle_begin(e);
    Term middle = with(e, OP_SHR, binary(e, OP_ADD, get(e, low), get(e, high)), 1);
    continue_if(e, binary(e, OP_GT, middle, get(e, low)), cycle.exit);
    Term reached = binary(e, OP_LE, load_at(e, offsets_of(t), middle), element);
    set(e, low, choose(e, reached, middle, get(e, low)));
    set(e, high, choose(e, reached, get(e, high), middle));
    cycle_end(e, cycle);
    return get(e, low);
}

static Term segment_count(const Traversal *t) {
    return with(t->e, OP_SUB, offsets_of(t)->sizes[0], 1);
}

// The same by a whole warp, whose lanes try 32 places at a time.
static Term search_together(const Traversal *t, Term element) {
    Emitter *e = t->e;
    Variable low = variable(e, integer(e, 0), false), span = variable(e, segment_count(t), false);
    Cycle cycle = cycle_begin(e);
    continue_if(e, with(e, OP_GT, get(e, span), 1), cycle.exit);
    Term stride = with(e, OP_DIV, with(e, OP_ADD, get(e, span), WARP_THREADS - 1), WARP_THREADS);
    Term probe = binary(e, OP_ADD, get(e, low), binary(e, OP_MUL, member_number(e, TEAM_WARP), stride));
    Term reached = binary(e, OP_LE, load_at(e, offsets_of(t), binary(e, OP_MIN, probe, segment_count(t))), element);
    Term passed = with(e, OP_SUB, cast_term(e, PLICA_I64, unary(e, OP_POPCOUNT, ballot(e, reached))), 1);
    set(e, low, binary(e, OP_ADD, get(e, low), binary(e, OP_MUL, with(e, OP_MAX, passed, 0), stride)));
    set(e, span, stride);
    cycle_end(e, cycle);
    return get(e, low);
}

// Unless some are empty, there are no more segments than elements between the two.
static Segment next_segment(Traversal *t, Term element, Segment earlier) {
    Emitter *e = t->e;
    Variable number = variable(e, earlier.number, false);
    Branch left = if_begin(e, binary(e, OP_GE, element, earlier.end));
    Term next = with(e, OP_ADD, earlier.number, 1), count = segment_count(t);
    Term near =
        binary(e, OP_MIN, with(e, OP_ADD, binary(e, OP_ADD, next, binary(e, OP_SUB, element, earlier.end)), 1), count);
    set(e, number,
        bisect(t, element, next, choose(e, binary(e, OP_LT, element, load_at(e, offsets_of(t), near)), near, count)));
    if_end(e, left);
    return nth_segment(t, get(e, number));
}

static void find_alone(Traversal *t, const Term *elements, int count, SegmentFlags *flags) {
    Emitter *e = t->e;
    Segment segment = nth_segment(t, bisect(t, *elements, integer(e, 0), segment_count(t)));
    for (int at = 0; at < count; at++) {
        segment = at ? next_segment(t, elements[at], segment) : segment;
        Term ends = binary(e, OP_EQ, with(e, OP_ADD, elements[at], 1), segment.end);
        flags[at] = (SegmentFlags){binary(e, OP_EQ, elements[at], segment.begin),
                                   choose(e, ends, segment.number, integer(e, -1))};
    }
}

// ---- Marks ----

static const View *cleared_marks(Emitter *e, int count) {
    Term start = with(e, OP_MUL, team_in_block(e, TEAM_WARP), mark_bytes(count)), lane = member_number(e, TEAM_WARP);
    const View *marks = row_at(e, PLICA_I64, address_of(e, shared_row(e, PLICA_U8, 0), &start).base);
    barrier(e, TEAM_WARP);
    for (int at = 0; at < count; at++)
        store_at(e, marks, with(e, OP_ADD, lane, at * WARP_THREADS + 1), integer(e, -1));
    barrier(e, TEAM_WARP);
    return marks;
}

// After a lane has left, a search gives anything.
static Segment mark_batch(Traversal *t, const View *marks, Term first, Term length, Term number) {
    Emitter *e = t->e;
    Term own = binary(e, OP_ADD, number, member_number(e, TEAM_WARP));
    Term exists = binary(e, OP_INSIDE, own, segment_count(t));
    Segment segment = nth_segment(t, choose(e, exists, own, with(e, OP_SUB, segment_count(t), 1)));
    Term place = binary(e, OP_SUB, segment.end, first),
         full = both(e, exists, binary(e, OP_LT, segment.begin, segment.end));
    Branch ends = if_begin(e, both(e, full, binary(e, OP_INSIDE, with(e, OP_SUB, place, 1), length)));
    store_at(e, marks, place, own);
    if_end(e, ends);
    Branch opens =
        if_begin(e, both(e, full, both(e, binary(e, OP_LE, segment.begin, first), with(e, OP_GT, place, 0))));
    store_at(e, marks, integer(e, 0), binary(e, OP_SUB, segment.begin, first));
    if_end(e, opens);
    return segment;
}

// The lanes take 32 segments at a time. If all of those were empty, it searches again.
static void mark_ends(Traversal *t, const View *marks, Term first, Term length) {
    Emitter *e = t->e;
    Variable number = variable(e, integer(e, -1), false), reached = variable(e, first, false);
    Cycle cycle = cycle_begin(e);
    Branch lost = if_begin(e, with(e, OP_LT, get(e, number), 0));
    set(e, number, search_together(t, get(e, reached)));
    if_end(e, lost);
    Term end = from_lane(e, mark_batch(t, marks, first, length, get(e, number)).end, integer(e, WARP_THREADS - 1));
    continue_if(e, binary(e, OP_LT, binary(e, OP_SUB, end, first), length), cycle.exit);
    set(e, number,
        choose(e, binary(e, OP_GT, end, get(e, reached)), with(e, OP_ADD, get(e, number), WARP_THREADS),
               integer(e, -1)));
    set(e, reached, end);
    poll_stop(e);
    cycle_end(e, cycle);
    barrier(e, TEAM_WARP);
}

SegmentFlags *find_segment_flags(Traversal *t, Term first, const Term *elements, int count) {
    Emitter *e = t->e;
    SegmentFlags *flags = NEW_ARRAY(e->arena, SegmentFlags, count);
    if (!t->team) {
        find_alone(t, elements, count, flags);
        return flags;
    }
    const View *marks = cleared_marks(e, t->run * t->runs);
    Term left = binary(e, OP_SUB, term_of(e, values_last(kernel_sizes(t->kernel->node))), first);
    mark_ends(t, marks, first, with(e, OP_MIN, left, count * WARP_THREADS));
    for (int at = 0; at < count; at++) {
        Term place = binary(e, OP_SUB, elements[at], first);
        flags[at] =
            (SegmentFlags){with(e, OP_GE, load_at(e, marks, place), 0), load_at(e, marks, with(e, OP_ADD, place, 1))};
    }
    return flags;
}

// ---- Groups ----

// Returns whether the warp has no such segment.
static Term report_if_long(Traversal *t, Segment segment) {
    Emitter *e = t->e;
    Term most = frame_entry(e, offsetof(Frame, extents), 0);
    Term is_long = binary(e, OP_GT, binary(e, OP_SUB, segment.end, segment.begin), most);
    Term are_short = with(e, OP_EQ, ballot(e, is_long), 0);
    Branch uneven = rarely_begin(e, is_long);
    store_at(e, row_at(e, PLICA_I32, GRID_POINTER(t->gpu, has_long_segment)), integer(e, 0),
             constant(e, PLICA_I32, (Scalar){.i = 1}));
    if_end(e, uneven);
    return are_short;
}

static void fold_in_group(Traversal *t, Segment segment, Term member, Term exists) {
    Emitter *e = t->e;
    start_running_totals(t);
    Loop steps = loop_begin(e, binary(e, OP_ADD, segment.begin, member), choose(e, exists, segment.end, integer(e, 0)),
                            (int64_t)t->group * t->runs);
    emit_step(t, 1, t->runs, steps.index, segment.end);
    loop_end(e, steps);
    EACH (running, t->totals) {
        Total own = accumulated(e, running.accumulator);
        own.terms[own.width + HEAD] = truth(e, false); // a constant needs no shuffle
        Total total = reduce_warp(e, TEAM_WARP, own, t->group);
        Branch leader = if_begin(e, both(e, exists, with(e, OP_EQ, member, 0)));
        store_fold(t, join(e, seed_total(e, running.sink), total), segment.number);
        if_end(e, leader);
    }
}

void emit_groups(Traversal *t, Term item) {
    Emitter *e = t->e;
    t->team = TEAM_THREAD;
    int lanes = t->phase == PHASE_MAIN ? t->group : 1;
    Term thread = binary(e, OP_ADD, with(e, OP_MUL, item, WARP_THREADS), member_number(e, TEAM_WARP));
    Term number = with(e, OP_SHR, thread, __builtin_ctz(lanes)), last = with(e, OP_SUB, segment_count(t), 1);
    Segment segment = nth_segment(t, binary(e, OP_MIN, number, last));
    Branch are_short = if_begin(e, report_if_long(t, segment));
    if (t->phase == PHASE_MAIN)
        fold_in_group(t, segment, with(e, OP_AND, thread, lanes - 1), binary(e, OP_LE, number, last));
    if_end(e, are_short);
}

// ---- Empty segments ----

void fill_empty_segments(Traversal *t) {
    Emitter *e = t->e;
    const Node *sink = t->totals.items[0].sink;
    if (sink->op != OP_FOLD || !sink_seeds(sink).count)
        return;
    Term first = binary(e, OP_ADD, with(e, OP_MUL, t->part, team_threads(t->team)), member_number(e, t->team));
    Term threads = with(e, OP_MUL, block_count(e), team_threads(t->team));
    Loop loop = stride_begin(e, first, segment_count(t), threads);
    Segment segment = nth_segment(t, loop.index);
    Branch empty = if_begin(e, binary(e, OP_EQ, segment.begin, segment.end));
    store_fold(t, seed_total(e, sink), loop.index);
    if_end(e, empty);
    loop_end(e, loop);
}
