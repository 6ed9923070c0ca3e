// Segmented folds and scans, divided by merge path (Merrill and Garland, "Merge-based parallel sparse matrix-vector
// multiplication"). A tile is a portion of the row's elements and ends of segments, taken in order, so one huge segment
// and a million empty ones divide as evenly. Only the segment that is open at a tile's end has a partial.
//
//     fold P1   result[segment] = its elements in this tile, for each that ends here;  partial[block] = the open one's
//     fold P2   if the first began in an earlier block b, result[first] = partial[b] + ... + result[first]
//     scan P1   partial[block] = the open segment's elements in this tile
//     scan P2   if it began before this tile, partial[block] = partial[block - 1] + partial[block]
//     scan P3   scan each segment, the first from partial[block - 1]
//
// Long segments, and those inside another kernel, go one by one. flagged.c, staged.c and crossing.c have the rest.
#include "jit/cpu/segments/segments.h"

Term offset_of(Emitter *e, const Portion *portion, Term segment) {
    return emit_load(e, address_of(e, portion->offsets, &segment));
}

// The staging area has the flags, and then each field, with room for an element before it.
Address staged(const Sweep *s, const Value *field, Term place) {
    Emitter *e = s->e;
    size_t offset = field ? (size_t)(1 + field->position) * STAGED_BYTES + MOST_LANES : 0;
    View *view = NEW(e->arena, View);
    *view = (View){
        member_address(e, s->portion->staging, offset), field ? field->type : PLICA_BOOL, 1, {integer(e, 1).ref}};
    return address_of(e, view, &place);
}

void store_segment(const Sweep *s, const Node *fold, Term segment, const Term *values) {
    Emitter *e = s->e;
    EACH (result, fold->results)
        emit_store(e, address_of(e, e->views[result->id], row_index(e, s->kernel, segment)), values[result_at]);
}

Term resumes_segment(Emitter *e, const Portion *portion) {
    return binary(e, OP_LT, offset_of(e, portion, portion->first), portion->begin);
}

static Term segments_before(Emitter *e, const Portion *portion, Term block, Term steps) {
    LLVMValueRef service = load_pointer(e, e->frame, offsetof(Frame, services.segments_before));
    const View *offsets = portion->offsets;
    LLVMValueRef hint = nth_element(e, PLICA_I64, member_address(e, e->worker, offsetof(Worker, segment_hints)),
                                    with(e, OP_AND, block, SEGMENT_HINTS - 1).ref);
    return uniform(PLICA_I64,
                   call_address(e, service, scalar_type(e, PLICA_I64),
                                REFS(offsets->data, offsets->strides[0], portion->segments.ref, steps.ref, hint)));
}

static Portion find_portion(Sweep *s) {
    Emitter *e = s->e;
    Portion portion = {e->views[kernel_offsets(s->kernel->node)->id], .begin = s->begin[row_axes(s->kernel)],
                       .end = s->end[row_axes(s->kernel)]};
    portion.segments = with(e, OP_SUB, portion.offsets->sizes[0], 1);
    portion.first = is_outermost(s) ? segments_before(e, &portion, s->block, portion.begin) : integer(e, 0);
    portion.open =
        is_outermost(s) ? segments_before(e, &portion, with(e, OP_ADD, s->block, 1), portion.end) : portion.segments;
    if (is_outermost(s)) {
        portion.begin = binary(e, OP_SUB, portion.begin, portion.first);
        portion.end = binary(e, OP_SUB, portion.end, portion.open);
    }
    return portion;
}

// The part of a segment that starts at `start` and lies in the portion, up to `end`.
static void emit_segment_part(Sweep *s, const Portion *portion, Term start, Term end) {
    bool resumes = is_outermost(s) && s->phase == PHASE_MAIN && s->kernel->skeleton == SKELETON_SEGMENTED_SCAN;
    make_carriers(s, false);
    start_carriers(s, binary(s->e, OP_GE, start, portion->begin), resumes);
    emit_run(s, binary(s->e, OP_MAX, start, portion->begin), end);
}

static void emit_each_segment(Sweep *s, const Portion *portion) {
    Emitter *e = s->e;
    Loop loop =
        loop_begin(e, portion->first, binary(e, OP_MIN, with(e, OP_ADD, portion->open, 1), portion->segments), 1);
    Term end = binary(e, OP_MIN, offset_of(e, portion, with(e, OP_ADD, loop.index, 1)), portion->end);
    emit_segment_part(s, portion, offset_of(e, portion, loop.index), end);
    Branch ends = if_begin(e, binary(e, OP_LT, loop.index, portion->open));
    store_results(s->e, s->kernel, &s->row, loop.index);
    if_else(e, &ends);
    if (is_outermost(s) && s->kernel->skeleton == SKELETON_SEGMENTED_FOLD)
        store_partials(s);
    if_end(e, ends);
    loop_end(e, loop);
}

static SegmentMethod method_of(const Sweep *s) {
    return is_outermost(s) ? s->e->schedule->segments : SEGMENTS_ONE_BY_ONE;
}

// Among short segments a long one may fill whole tiles, which a fold takes far more quickly than by flags.
static void emit_flagged_portion(Sweep *s, const Portion *portion) {
    Emitter *e = s->e;
    bool folds = s->kernel->skeleton == SKELETON_SEGMENTED_FOLD;
    Branch one = rarely_begin(e, folds ? binary(e, OP_EQ, portion->first, portion->open) : truth(e, false));
    if (folds)
        emit_each_segment(s, portion);
    if_else(e, &one);
    scan_under_flags(s);
    if_end(e, one);
}

static void emit_portion(Sweep *s, const Portion *portion) {
    switch (method_of(s)) {
    case SEGMENTS_ONE_BY_ONE: emit_each_segment(s, portion); break;
    case SEGMENTS_CROSSED: fold_across_segments(s); break;
    case SEGMENTS_STAGED: fold_staged(s); break;
    case SEGMENTS_FLAGGED: emit_flagged_portion(s, portion); break;
    }
}

// ---- Between tiles ----

static void add_result(Sweep *s, Term segment, Term present) {
    Emitter *e = s->e;
    EACH (carrier, s->row.all) {
        Term *values = NEW_ARRAY(e->arena, Term, carrier->total.width);
        EACH (result, carrier->sink->results)
            values[result_at] = emit_load(e, address_of(e, e->views[result->id], row_index(s->e, s->kernel, segment)));
        accumulate(e, carrier->total, new_total(e, carrier->sink, values, present, truth(e, false)));
    }
}

static void complete_first_segment(Sweep *s, const Portion *portion) {
    Emitter *e = s->e;
    Term start = offset_of(e, portion, portion->first);
    Branch closes = if_begin(
        e, binary(e, OP_AND, binary(e, OP_LT, start, portion->begin), binary(e, OP_LT, portion->first, portion->open)));
    Term extent = frame_entry(e, offsetof(Frame, extents), row_axes(s->kernel));
    add_up_partials(s, binary(e, OP_DIV, binary(e, OP_ADD, start, portion->first), extent), s->block);
    add_result(s, portion->first,
               binary(e, OP_GT, offset_of(e, portion, with(e, OP_ADD, portion->first, 1)), portion->begin));
    store_results(s->e, s->kernel, &s->row, portion->first);
    if_end(e, closes);
}

static void pass_open_segment(Sweep *s, const Portion *portion) {
    Branch began = if_begin(s->e, binary(s->e, OP_LT, offset_of(s->e, portion, portion->open), portion->begin));
    pass_carries(s);
    if_end(s->e, began);
}

void prepare_segments(Sweep *s) {
    Portion portion = find_portion(s);
    if (is_outermost(s))
        portion.staging = load_pointer(s->e, s->e->worker, offsetof(Worker, staging.data));
    s->portion = arena_copy(s->e->arena, &portion, sizeof portion);
    if (s->phase == PHASE_MAIN && method_of(s) == SEGMENTS_FLAGGED)
        flag_heads(s);
}

void emit_segments(Sweep *s) {
    Portion portion = *s->portion;
    if (s->phase == PHASE_MAIN) {
        emit_portion(s, &portion);
    } else if (s->phase == PHASE_REDUCE) {
        emit_segment_part(s, &portion, offset_of(s->e, &portion, portion.open), portion.end);
        store_partials(s);
    } else {
        (s->kernel->skeleton == SKELETON_SEGMENTED_SCAN ? pass_open_segment : complete_first_segment)(s, &portion);
    }
}
