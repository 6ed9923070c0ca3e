// Segmented folds and scans. A tile is a stretch of the row's elements and ends of segments, taken in order, so one
// huge segment and a million empty ones divide as evenly. Only the segment that is open at a tile's end has a carry:
//
//     P1   partial[block] = the open segment's elements in this tile
//     P2   if it began before this tile, partial[block] = partial[block - 1] + partial[block]
//     P3   for (each segment that the tile meets) { start from the seed or the carry; elements; }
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

// ---- Staging ----

static Address staged_address(Sweep *s, const Value *field) {
    Emitter *e = s->e;
    View *view = NEW(e->arena, View);
    LLVMValueRef area = load_pointer(e, e->worker, offsetof(Worker, staging.data));
    set_metadata(e, area, "invariant.load", NULL, 0);
    *view = (View){member_address(e, area, (size_t)field->position * SEGMENT_EXTENT * sizeof(Word)),
                   field->type,
                   1,
                   {integer(e, 1).ref}};
    return address_of(e, view, (Term[]){binary(e, OP_SUB, s->index[s->rows], s->first_staged)});
}

void stage_values(Sweep *s, const Node *fold) {
    EACH (field, fold->results)
        emit_store(s->e, staged_address(s, field), term_of(s->e, operand(fold, field_at)));
}

void fold_staged_values(Sweep *s) {
    Carrier *carrier = s->carriers.items[0];
    Term *values = NEW_ARRAY(s->e->arena, Term, carrier->total.width);
    EACH (field, carrier->sink->results)
        values[field_at] = emit_load(s->e, staged_address(s, field));
    emit_fold(s, carrier, values);
}

// Up to the open segment, whose elements P1 has taken.
static void stage_stretch(Sweep *s, const Stretch *stretch) {
    s->staging = STAGING;
    s->first_staged = stretch->begin;
    emit_run(s, stretch->begin, offset_of(s->e, stretch, stretch->open));
    s->staging = STAGED;
    choose_widths(s);
}

// ---- The phases ----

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
    if (s->phase == PHASE_MAIN) {
        if (s->outermost && !s->kernel->sinks.scans)
            stage_stretch(s, &stretch);
        emit_each_segment(s, &stretch);
    } else if (s->phase == PHASE_REDUCE) {
        emit_piece(s, &stretch, offset_of(e, &stretch, stretch.open), stretch.end);
        store_partials(s);
    } else {
        Branch began = if_begin(e, binary(e, OP_LT, offset_of(e, &stretch, stretch.open), stretch.begin));
        pass_carries(s);
        if_end(e, began);
    }
}
