// Scans of short segments, and the folds that staged.c leaves, run in full vectors with no branch on a length:
//
//     flag the segments' first elements;  scan all the elements, restarting at flags;  for a fold, pick each last one
#include "jit/cpu/segments/segments.h"

// Where most segments are empty, a run of them that starts and ends at one offset need not be looked into.
typedef struct Run {
    Loop runs;
    Term first, end;
    Branch empty;
} Run;

static Run empty_run_begin(const Sweep *s, const Stretch *stretch, Term first, Term end) {
    Emitter *e = s->e;
    int length = s->cpu->schedule->empty_run;
    Run run = {loop_begin(e, first, end, length ? length : SEGMENT_EXTENT)};
    run.first = run.runs.index;
    run.end = binary(e, OP_MIN, binary(e, OP_ADD, run.first, run.runs.step), end);
    Term empty = binary(e, OP_EQ, offset_of(e, stretch, run.first), offset_of(e, stretch, run.end));
    run.empty = if_begin(e, length ? empty : truth(e, false));
    return run;
}

static void run_end(Emitter *e, Run run) {
    if_end(e, run.empty);
    loop_end(e, run.runs);
}

void flag_heads(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    s->first_staged = stretch->begin;
    LLVMBuildMemSet(e->builder, s->staging, constant(e, PLICA_U8, (Scalar){0}).ref,
                    binary(e, OP_SUB, stretch->end, stretch->begin).ref, 1);
    Term first = binary(e, OP_ADD, stretch->first, cast_term(e, PLICA_I64, resumes_segment(e, stretch)));
    Run run = empty_run_begin(s, stretch, first, stretch->open);
    if_else(e, &run.empty);
    Loop loop = loop_begin(e, run.first, run.end, 1);
    emit_store(e, staged(s, NULL, offset_of(e, stretch, loop.index)), truth(e, true));
    loop_end(e, loop);
    run_end(e, run);
    // The open segment is a run of its own, which needs no flag. An empty segment before it may have set one.
    Term open_start = binary(e, OP_MAX, offset_of(e, stretch, stretch->open), stretch->begin);
    emit_store(e, staged(s, NULL, open_start), truth(e, false));
}

void emit_flagged(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    Term element = s->index[s->rows],
         heads = uniform(PLICA_U64, mask_bits(e, emit_load(e, staged(s, NULL, element)).ref));
    const Term *results = scan_along(s, carrier, &heads);
    if (carrier->sink->op == OP_SCAN)
        bind_terms(e, carrier->sink->results, results);
    else
        EACH (field, carrier->sink->results)
            emit_store(e, staged(s, field, element), results[field_at]);
}

static void store_seeds(Sweep *s, Run run, const Node *fold) {
    Emitter *e = s->e;
    Loop loop = loop_begin(e, run.first, run.end, 1);
    EACH (seed, sink_seeds(fold))
        emit_store(e, address_of(e, e->views[fold->results.items[seed_at]->id], row_index(s, loop.index)),
                   term_of(e, seed));
    loop_end(e, loop);
}

// A segment's total is the scan at its last element.
static void pick_totals(Sweep *s, const Stretch *stretch, const Node *fold) {
    Emitter *e = s->e;
    Run run = empty_run_begin(s, stretch, stretch->first, stretch->open);
    store_seeds(s, run, fold);
    if_else(e, &run.empty);
    Loop loop = loop_begin(e, run.first, run.end, 1);
    Term end = offset_of(e, stretch, with(e, OP_ADD, loop.index, 1));
    Term empty = binary(e, OP_EQ, offset_of(e, stretch, loop.index), end);
    EACH (result, fold->results) {
        Term total = emit_load(e, staged(s, result, with(e, OP_SUB, end, 1)));
        if (sink_seeds(fold).count)
            total = choose(e, empty, term_of(e, sink_seeds(fold).items[result_at]), total);
        emit_store(e, address_of(e, e->views[result->id], row_index(s, loop.index)), total);
    }
    loop_end(e, loop);
    run_end(e, run);
}

static void leave_open_segment(Sweep *s, const Stretch *stretch, const Carrier *carrier) {
    Emitter *e = s->e;
    Branch open = if_begin(e, binary(e, OP_LT, stretch->open, stretch->segments));
    EACH (field, carrier->sink->results)
        emit_store(e, carrier_partial(s, carrier, field_at, s->block),
                   emit_load(e, staged(s, field, with(e, OP_SUB, stretch->end, 1))));
    if_end(e, open);
}

// The segment that is open at the end is scanned from its own start, as P1 takes it, so that both group it alike.
void scan_stretch(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    bool folds = s->kernel->skeleton == SKELETON_SEGMENTED_FOLD;
    s->flagged = true;
    Term first_start = offset_of(e, stretch, stretch->first), open_start = offset_of(e, stretch, stretch->open);
    Loop runs = loop_begin(e, integer(e, 0), integer(e, 2), 1);
    Term is_open = with(e, OP_EQ, runs.index, 1);
    Term start = choose(e, is_open, open_start, first_start), end = choose(e, is_open, stretch->end, open_start);
    start_carriers(s, binary(e, OP_GE, start, stretch->begin), !folds);
    emit_run(s, binary(e, OP_MAX, start, stretch->begin), end);
    loop_end(e, runs);
    if (!folds)
        return;
    pick_totals(s, stretch, s->carriers.items[0]->sink);
    leave_open_segment(s, stretch, s->carriers.items[0]);
}
