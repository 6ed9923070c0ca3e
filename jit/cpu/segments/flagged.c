// Scans of short segments, and the folds that staged.c leaves, run in full vectors with no branch on a length:
//
//     flag the segments' first elements;  scan all the elements, restarting at flags;  for a fold, pick each last one
#include "jit/cpu/scan.h"
#include "jit/cpu/segments/segments.h"

// A loop over runs of segments. Where most segments are empty, a run that starts and ends at one offset is skipped.
typedef struct SegmentRun {
    Loop runs;
    Term first, end;
    Branch empty;
} SegmentRun;

static SegmentRun empty_run_begin(const Sweep *s, const Portion *portion, Term first, Term end) {
    Emitter *e = s->e;
    int length = s->e->schedule->empty_run;
    SegmentRun run = {loop_begin(e, first, end, length ? length : SEGMENT_EXTENT)};
    run.first = run.runs.index;
    run.end = binary(e, OP_MIN, binary(e, OP_ADD, run.first, run.runs.step), end);
    Term empty = binary(e, OP_EQ, offset_of(e, portion, run.first), offset_of(e, portion, run.end));
    run.empty = if_begin(e, length ? empty : truth(e, false));
    return run;
}

static void run_end(Emitter *e, SegmentRun run) {
    if_end(e, run.empty);
    loop_end(e, run.runs);
}

// Where an element has its flag, or with a `field` of a fold, its result.
static Address staged_element(const Sweep *s, const Value *field, Term element) {
    return staged(s, field, binary(s->e, OP_SUB, element, s->portion->begin));
}

void flag_heads(Sweep *s) {
    Emitter *e = s->e;
    const Portion *portion = s->portion;
    LLVMBuildMemSet(e->builder, portion->staging, constant(e, PLICA_U8, (Scalar){0}).ref,
                    binary(e, OP_SUB, portion->end, portion->begin).ref, 1);
    Term first = binary(e, OP_ADD, portion->first, cast_term(e, PLICA_I64, resumes_segment(e, portion)));
    SegmentRun run = empty_run_begin(s, portion, first, portion->open);
    if_else(e, &run.empty);
    Loop loop = loop_begin(e, run.first, run.end, 1);
    emit_store(e, staged_element(s, NULL, offset_of(e, portion, loop.index)), truth(e, true));
    loop_end(e, loop);
    run_end(e, run);
    // The open segment is a run of its own, which needs no flag. An empty segment before it may have set one.
    Term open_start = binary(e, OP_MAX, offset_of(e, portion, portion->open), portion->begin);
    emit_store(e, staged_element(s, NULL, open_start), truth(e, false));
}

// The state is the sweep.
static void take_flagged(Emitter *e, const Carrier *carrier) {
    const Sweep *s = carrier->state;
    Term element = lane_index(s),
         heads = uniform(PLICA_U64, mask_bits(e, emit_load(e, staged_element(s, NULL, element)).ref));
    const Term *results = scan_vector(s, carrier, &heads);
    if (carrier->sink->op == OP_SCAN)
        bind_terms(e, carrier->sink->results, results);
    else
        EACH (field, carrier->sink->results)
            emit_store(e, staged_element(s, field, element), results[field_at]);
}

static void store_seeds(Sweep *s, SegmentRun run, const Node *fold) {
    Emitter *e = s->e;
    Loop loop = loop_begin(e, run.first, run.end, 1);
    if (sink_seeds(fold).count)
        store_segment(s, fold, loop.index, terms_of(e, sink_seeds(fold)));
    loop_end(e, loop);
}

// A segment's total is the scan at its last element.
static void pick_totals(Sweep *s, const Portion *portion, const Node *fold) {
    Emitter *e = s->e;
    SegmentRun run = empty_run_begin(s, portion, portion->first, portion->open);
    store_seeds(s, run, fold);
    if_else(e, &run.empty);
    Loop loop = loop_begin(e, run.first, run.end, 1);
    Term end = offset_of(e, portion, with(e, OP_ADD, loop.index, 1));
    Term empty = binary(e, OP_EQ, offset_of(e, portion, loop.index), end);
    EACH (result, fold->results) {
        Term total = emit_load(e, staged_element(s, result, with(e, OP_SUB, end, 1)));
        if (sink_seeds(fold).count)
            total = choose(e, empty, term_of(e, sink_seeds(fold).items[result_at]), total);
        emit_store(e, address_of(e, e->views[result->id], row_index(s->e, s->kernel, loop.index)), total);
    }
    loop_end(e, loop);
    run_end(e, run);
}

static void leave_open_segment(Sweep *s, const Portion *portion, const Carrier *carrier) {
    Emitter *e = s->e;
    Branch open = if_begin(e, binary(e, OP_LT, portion->open, portion->segments));
    EACH (field, carrier->sink->results)
        emit_store(e, partial_address(s, field, s->block),
                   emit_load(e, staged_element(s, field, with(e, OP_SUB, portion->end, 1))));
    if_end(e, open);
}

// The segment that is open at the end is scanned from its own start, as P1 takes it, so that both group it alike.
void scan_under_flags(Sweep *s) {
    static const SinkMethod method = {take_flagged};
    Emitter *e = s->e;
    const Portion *portion = s->portion;
    bool folds = s->kernel->skeleton == SKELETON_SEGMENTED_FOLD;
    Term first_start = offset_of(e, portion, portion->first), open_start = offset_of(e, portion, portion->open);
    Loop runs = loop_begin(e, integer(e, 0), integer(e, 2), 1);
    Term is_open = with(e, OP_EQ, runs.index, 1);
    Term start = choose(e, is_open, open_start, first_start), end = choose(e, is_open, portion->end, open_start);
    make_carriers(s, true);
    EACH (carrier, s->row.all)
        carrier->method = &method;
    start_carriers(s, binary(e, OP_GE, start, portion->begin), !folds);
    emit_run(s, binary(e, OP_MAX, start, portion->begin), end);
    loop_end(e, runs);
    if (!folds)
        return;
    pick_totals(s, portion, s->row.all.items[0]->sink);
    leave_open_segment(s, portion, s->row.all.items[0]);
}
