// Segmented folds and scans. A tile is a stretch of the row's elements and ends of segments, taken in order, so one
// huge segment and a million empty ones divide as evenly. Only the segment that is open at a tile's end has a partial.
//
//     fold P1   result[segment] = its elements in this tile, for each that ends here;  partial[block] = the open one's
//     fold P2   if the first began in an earlier block b, result[first] = partial[b] + ... + result[first]
//     scan P1   partial[block] = the open segment's elements in this tile
//     scan P2   if it began before this tile, partial[block] = partial[block - 1] + partial[block]
//     scan P3   scan each segment, the first from partial[block - 1]
//
// Long segments, and those inside another kernel, go one by one. flagged.c, staged.c and crossing.c have the rest.
#include "jit/cpu/segments/segments.h"

Term offset_of(Emitter *e, const Stretch *stretch, Term segment) {
    return emit_load(e, address_of(e, stretch->offsets, &segment));
}

// The staging area has the flags, and then each field, with room for an element before it.
Address staged(Sweep *s, const Value *field, Term element) {
    Emitter *e = s->e;
    size_t offset = field ? (size_t)(1 + field->position) * STAGED_BYTES + MOST_LANES : 0;
    View *view = NEW(e->arena, View);
    *view = (View){member_address(e, s->staging, offset), field ? field->type : PLICA_BOOL, 1, {integer(e, 1).ref}};
    return address_of(e, view, (Term[]){binary(e, OP_SUB, element, s->first_staged)});
}

Term resumes_segment(Emitter *e, const Stretch *stretch) {
    return binary(e, OP_LT, offset_of(e, stretch, stretch->first), stretch->begin);
}

static Term segments_before(Emitter *e, const Stretch *stretch, Term block, Term steps) {
    LLVMValueRef service = load_pointer(e, e->frame, offsetof(Frame, services.segments_before));
    const View *offsets = stretch->offsets;
    LLVMValueRef hint = nth_element(e, PLICA_I64, member_address(e, e->worker, offsetof(Worker, segment_hints)),
                                    with(e, OP_AND, block, SEGMENT_HINTS - 1).ref);
    return uniform(PLICA_I64,
                   call_address(e, service, scalar_type(e, PLICA_I64),
                                REFS(offsets->data, offsets->strides[0], stretch->segments.ref, steps.ref, hint)));
}

static Stretch find_stretch(Sweep *s) {
    Emitter *e = s->e;
    Stretch stretch = {e->views[kernel_offsets(s->kernel->node)->id], .begin = s->begin[s->rows],
                       .end = s->end[s->rows]};
    stretch.segments = with(e, OP_SUB, stretch.offsets->sizes[0], 1);
    stretch.first = s->outermost ? segments_before(e, &stretch, s->block, stretch.begin) : integer(e, 0);
    stretch.open =
        s->outermost ? segments_before(e, &stretch, with(e, OP_ADD, s->block, 1), stretch.end) : stretch.segments;
    if (s->outermost) {
        stretch.begin = binary(e, OP_SUB, stretch.begin, stretch.first);
        stretch.end = binary(e, OP_SUB, stretch.end, stretch.open);
    }
    return stretch;
}

// The part of a segment that starts at `start` and lies in the stretch, up to `end`.
static void emit_piece(Sweep *s, const Stretch *stretch, Term start, Term end) {
    bool resumes = s->outermost && s->phase == PHASE_MAIN && s->kernel->skeleton == SKELETON_SEGMENTED_SCAN;
    start_carriers(s, binary(s->e, OP_GE, start, stretch->begin), resumes);
    emit_run(s, binary(s->e, OP_MAX, start, stretch->begin), end);
}

static void emit_each_segment(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    Loop loop =
        loop_begin(e, stretch->first, binary(e, OP_MIN, with(e, OP_ADD, stretch->open, 1), stretch->segments), 1);
    Term end = binary(e, OP_MIN, offset_of(e, stretch, with(e, OP_ADD, loop.index, 1)), stretch->end);
    emit_piece(s, stretch, offset_of(e, stretch, loop.index), end);
    Branch ends = if_begin(e, binary(e, OP_LT, loop.index, stretch->open));
    store_results(s, loop.index);
    if_else(e, &ends);
    if (s->outermost && s->kernel->skeleton == SKELETON_SEGMENTED_FOLD)
        store_partials(s);
    if_end(e, ends);
    loop_end(e, loop);
}

static SegmentMethod method_of(const Sweep *s) {
    return s->outermost ? s->cpu->schedule->segments : SEGMENTS_ONE_BY_ONE;
}

// Among short segments a long one may fill whole tiles, which a fold takes far more quickly than by flags.
static void emit_flagged_stretch(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    bool folds = s->kernel->skeleton == SKELETON_SEGMENTED_FOLD;
    Branch one = rarely_begin(e, folds ? binary(e, OP_EQ, stretch->first, stretch->open) : truth(e, false));
    if (folds)
        emit_each_segment(s, stretch);
    if_else(e, &one);
    scan_stretch(s, stretch);
    if_end(e, one);
}

static void emit_stretch(Sweep *s, const Stretch *stretch) {
    switch (method_of(s)) {
    case SEGMENTS_ONE_BY_ONE: emit_each_segment(s, stretch); break;
    case SEGMENTS_CROSSED: cross_stretch(s, stretch); break;
    case SEGMENTS_STAGED: stage_stretch(s, stretch); break;
    case SEGMENTS_FLAGGED: emit_flagged_stretch(s, stretch); break;
    }
}

// ---- Between tiles ----

static void add_result(Sweep *s, Term segment, Term present) {
    Emitter *e = s->e;
    EACH (carrier, s->carriers) {
        Term *values = NEW_ARRAY(e->arena, Term, carrier->total.width);
        EACH (result, carrier->sink->results)
            values[result_at] = emit_load(e, address_of(e, e->views[result->id], row_index(s, segment)));
        total_add(e, carrier->total, values, present);
    }
}

static void complete_first_segment(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    Term start = offset_of(e, stretch, stretch->first);
    Branch closes = if_begin(
        e, binary(e, OP_AND, binary(e, OP_LT, start, stretch->begin), binary(e, OP_LT, stretch->first, stretch->open)));
    Term extent = frame_entry(e, offsetof(Frame, extents), s->rows);
    add_up_partials(s, binary(e, OP_DIV, binary(e, OP_ADD, start, stretch->first), extent), s->block);
    add_result(s, stretch->first,
               binary(e, OP_GT, offset_of(e, stretch, with(e, OP_ADD, stretch->first, 1)), stretch->begin));
    store_results(s, stretch->first);
    if_end(e, closes);
}

static void pass_open_segment(Sweep *s, const Stretch *stretch) {
    Branch began = if_begin(s->e, binary(s->e, OP_LT, offset_of(s->e, stretch, stretch->open), stretch->begin));
    pass_carries(s);
    if_end(s->e, began);
}

void prepare_segments(Sweep *s) {
    Stretch stretch = find_stretch(s);
    s->stretch = arena_copy(s->e->arena, &stretch, sizeof stretch);
    if (s->outermost)
        s->staging = load_pointer(s->e, s->e->worker, offsetof(Worker, staging.data));
    if (s->phase == PHASE_MAIN && method_of(s) == SEGMENTS_FLAGGED)
        flag_heads(s, &stretch);
}

void emit_segments(Sweep *s) {
    Stretch stretch = *s->stretch;
    if (s->phase == PHASE_MAIN) {
        emit_stretch(s, &stretch);
    } else if (s->phase == PHASE_REDUCE) {
        emit_piece(s, &stretch, offset_of(s->e, &stretch, stretch.open), stretch.end);
        store_partials(s);
    } else {
        (s->kernel->skeleton == SKELETON_SEGMENTED_SCAN ? pass_open_segment : complete_first_segment)(s, &stretch);
    }
}
