// Segmented folds and scans. A tile is a stretch of the row's elements and ends of segments, taken in order, so one
// huge segment and a million empty ones divide as evenly. Only the segment that is open at a tile's end has a carry:
//
//     P1   partial[block] = the open segment's elements in this tile
//     P2   if it began before this tile, partial[block] = partial[block - 1] + partial[block]
//     P3   flag the segments' first elements; scan all the elements, restarting at flags; for a fold, pick each last
//     one
//
// So P3 runs in full vectors, with no branch on a segment's length. Long segments, and those inside another kernel,
// go one by one.
#include "jit/cpu/sweep.h"

typedef struct Stretch {
    const View *offsets;
    Term segments;    // in a row
    Term first, open; // the first segment that it meets, and the first that does not end in it
    Term begin, end;  // its elements
} Stretch;

static Term offset_of(Emitter *e, const Stretch *stretch, Term segment) {
    return emit_load(e, address_of(e, stretch->offsets, &segment));
}

static Term segments_before(Emitter *e, const Stretch *stretch, Term steps) {
    LLVMValueRef service = load_pointer(e, e->frame, offsetof(Frame, services.segments_before));
    const View *offsets = stretch->offsets;
    return uniform(PLICA_I64, call_address(e, service, scalar_type(e, PLICA_I64),
                                           REFS(offsets->data, offsets->strides[0], stretch->segments.ref, steps.ref)));
}

static Stretch find_stretch(Sweep *s) {
    Emitter *e = s->e;
    Stretch stretch = {e->views[kernel_offsets(s->kernel->node)->id], .begin = s->begin[s->rows],
                       .end = s->end[s->rows]};
    stretch.segments = with(e, OP_SUB, stretch.offsets->sizes[0], 1);
    stretch.first = s->outermost ? segments_before(e, &stretch, stretch.begin) : integer(e, 0);
    stretch.open = s->outermost ? segments_before(e, &stretch, stretch.end) : stretch.segments;
    if (s->outermost) {
        stretch.begin = binary(e, OP_SUB, stretch.begin, stretch.first);
        stretch.end = binary(e, OP_SUB, stretch.end, stretch.open);
    }
    return stretch;
}

// The part of a segment that starts at `start` and lies in the stretch, up to `end`.
static void emit_piece(Sweep *s, const Stretch *stretch, Term start, Term end) {
    start_carriers(s, binary(s->e, OP_GE, start, stretch->begin), s->outermost && s->phase == PHASE_MAIN);
    emit_run(s, binary(s->e, OP_MAX, start, stretch->begin), end);
}

// ---- Across segments ----

// The staging area has the flags, and then each field, with room before it for the carry.
static Address staged(Sweep *s, const Value *field, Term element) {
    Emitter *e = s->e;
    size_t offset = field ? (size_t)(1 + field->position) * STAGED_BYTES + MOST_LANES : 0;
    View *view = NEW(e->arena, View);
    *view = (View){member_address(e, s->staging, offset), field ? field->type : PLICA_BOOL, 1, {integer(e, 1).ref}};
    return address_of(e, view, (Term[]){binary(e, OP_SUB, element, s->first_staged)});
}

static void stage_values(Sweep *s, const Node *fold, const Term *values, Term element) {
    EACH (field, fold->results)
        emit_store(s->e, staged(s, field, element), values[field_at]);
}

static void flag_heads(Sweep *s, const Stretch *stretch, Term end, Term resumes) {
    Emitter *e = s->e;
    LLVMBuildMemSet(e->builder, s->staging, constant(e, PLICA_U8, (Scalar){0}).ref,
                    with(e, OP_MAX, binary(e, OP_SUB, end, stretch->begin), 0).ref, 1);
    Loop loop = loop_begin(e, binary(e, OP_ADD, stretch->first, cast_term(e, PLICA_I64, resumes)),
                           with(e, OP_ADD, stretch->open, 1), 1);
    emit_store(e, staged(s, NULL, offset_of(e, stretch, loop.index)), truth(e, true));
    loop_end(e, loop);
}

void emit_flagged(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    Term element = s->index[s->rows],
         heads = uniform(PLICA_U64, mask_bits(e, emit_load(e, staged(s, NULL, element)).ref));
    const Term *results = scan_along(s, carrier, &heads);
    if (carrier->sink->op == OP_SCAN)
        bind_terms(e, carrier->sink->results, results);
    else
        stage_values(s, carrier->sink, results, element);
}

// A segment's total is the scan at its last element.
static void pick_totals(Sweep *s, const Stretch *stretch, const Node *fold) {
    Emitter *e = s->e;
    Loop loop = loop_begin(e, stretch->first, stretch->open, 1);
    Term end = offset_of(e, stretch, with(e, OP_ADD, loop.index, 1));
    Term empty = binary(e, OP_EQ, offset_of(e, stretch, loop.index), end);
    EACH (result, fold->results) {
        Term total = emit_load(e, staged(s, result, with(e, OP_SUB, end, 1)));
        if (sink_seeds(fold).count)
            total = choose(e, empty, term_of(e, sink_seeds(fold).items[result_at]), total);
        emit_store(e, address_of(e, e->views[result->id], row_index(s, loop.index)), total);
    }
    loop_end(e, loop);
}

// A fold stops at the open segment, whose elements P1 has taken.
static void scan_stretch(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    bool folds = !s->kernel->sinks.scans;
    Term end = folds ? offset_of(e, stretch, stretch->open) : stretch->end;
    Term resumes = binary(e, OP_LT, offset_of(e, stretch, stretch->first), stretch->begin);
    s->flagged = true;
    s->staging = load_pointer(e, e->worker, offsetof(Worker, staging.data));
    s->first_staged = stretch->begin;
    flag_heads(s, stretch, end, resumes);
    start_carriers(s, unary(e, OP_NOT, resumes), true);
    const Carrier *carrier = s->carriers.items[0];
    if (folds)
        stage_values(s, carrier->sink, final_values(s, carrier), with(e, OP_SUB, stretch->begin, 1));
    emit_run(s, stretch->begin, end);
    if (folds)
        pick_totals(s, stretch, carrier->sink);
}

// ---- The phases ----

static void prefetch_offsets(Emitter *e, const Stretch *stretch) {
    enum { PER_LINE = 8 };
    Loop loop = loop_begin(e, stretch->first, stretch->open, PER_LINE);
    prefetch(e, address_of(e, stretch->offsets, &loop.index).base);
    loop_end(e, loop);
}

static void emit_each_segment(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    Term last = s->kernel->sinks.scans ? binary(e, OP_MIN, with(e, OP_ADD, stretch->open, 1), stretch->segments)
                                       : stretch->open;
    Loop loop = loop_begin(e, stretch->first, last, 1);
    Term end = binary(e, OP_MIN, offset_of(e, stretch, with(e, OP_ADD, loop.index, 1)), stretch->end);
    emit_piece(s, stretch, offset_of(e, stretch, loop.index), end);
    store_results(s, loop.index);
    loop_end(e, loop);
}

void emit_segments(Sweep *s) {
    Emitter *e = s->e;
    Stretch stretch = find_stretch(s);
    if (s->phase == PHASE_MAIN && s->outermost && s->along && !s->cpu->variant[VARIANT_LONG_SEGMENTS]) {
        scan_stretch(s, &stretch);
    } else if (s->phase == PHASE_MAIN) {
        emit_each_segment(s, &stretch);
    } else if (s->phase == PHASE_REDUCE) {
        emit_piece(s, &stretch, offset_of(e, &stretch, stretch.open), stretch.end);
        store_partials(s);
        prefetch_offsets(e, &stretch);
    } else {
        Branch began = if_begin(e, binary(e, OP_LT, offset_of(e, &stretch, stretch.open), stretch.begin));
        pass_carries(s);
        if_end(e, began);
    }
}
