// Folds of short segments by an operator that commutes. The body runs in full vectors, straight across the segments'
// ends, and each segment then takes its values from the first cache, a short one with no branch on its length:
//
//     for (each batch of the tile) {
//         staged[batch] = body(batch);
//         for (each segment that ends in the batch) result[segment] = before + fold(staged[segment]);
//         before = before + fold(the rest), for the segment that goes on into the next batch;
//     }
#include "jit/cpu/segments/segments.h"

#include "lib/base/numbers.h"

typedef struct StagedFold {
    Sweep *s;
    const Portion *portion;
    const Node *fold;
    Term batch;         // the element at the start of the staging area
    Variable segment;   // the current one
    Variable position;  // the first of that segment's values that is not yet folded
    Accumulator before; // that segment's seed, if it began in this tile, and its values in earlier batches
} StagedFold;

static Address staged_value(const StagedFold *staging, const Value *field, Term element) {
    return staged(staging->s, field, binary(staging->s->e, OP_SUB, element, staging->batch));
}

static void stage_values(Emitter *e, const Carrier *carrier) {
    const StagedFold *staging = carrier->state;
    const Term *values = terms_of(e, sink_values(carrier->sink));
    EACH (field, carrier->sink->results)
        emit_store(e, staged_value(staging, field, lane_index(staging->s)), values[field_at]);
}

// ---- One piece ----

// Enough for most short segments, in no more than two registers.
static int piece_lanes(const StagedFold *staging) {
    int lanes = 16;
    EACH (field, staging->fold->results)
        lanes = (int)smaller(lanes, 2 * vector_bytes(staging->s->e) / type_size(field->type));
    return lanes;
}

// The staging area has room for a whole vector past any element.
static Total load_piece(const StagedFold *staging, Term first, Term count) {
    Emitter *e = staging->s->e;
    Term present = varying(PLICA_BOOL, first_lanes(e, count, e->lanes));
    Term *values = NEW_ARRAY(e->arena, Term, staging->fold->results.count);
    first.step = 1;
    EACH (field, staging->fold->results)
        values[field_at] = emit_load(e, staged_value(staging, field, first));
    return only_if(e, present, as_total(e, staging->fold, values));
}

static Total join_lanes(Emitter *e, Total total, int lanes) {
    for (int half = lanes / 2; half; half /= 2) {
        LaneScope outer = enter_lanes(e, half);
        total = join(e, as_total(e, total.sink, pick_each(e, total.terms, NULL, total.width, 0, 1)),
                     as_total(e, total.sink, pick_each(e, total.terms, NULL, total.width, half, 1)));
        leave_lanes(e, outer);
    }
    return total;
}

// Folds the values from the position up to `end`, and moves there.
static Total fold_piece(const StagedFold *staging, Term end) {
    Emitter *e = staging->s->e;
    int lanes = piece_lanes(staging);
    LaneScope outer = enter_lanes(e, lanes);
    Term first = get(e, staging->position), count = binary(e, OP_SUB, end, first);
    Accumulator total = new_accumulator(e, empty_total(e, staging->fold), 0);
    Branch longer = rarely_begin(e, with(e, OP_GT, count, lanes));
    Term rest = with(e, OP_ADD, with(e, OP_AND, with(e, OP_SUB, count, 1), lanes - 1), 1);
    set_running_part(e, total, load_piece(staging, first, rest));
    Loop loop = loop_begin(e, binary(e, OP_ADD, first, rest), end, lanes);
    accumulate(e, total, load_piece(staging, loop.index, integer(e, lanes)));
    loop_end(e, loop);
    if_else(e, &longer);
    set_running_part(e, total, load_piece(staging, first, count));
    if_end(e, longer);
    set(e, staging->position, end);
    leave_lanes(e, outer);
    return join_lanes(e, accumulated(e, total), lanes);
}

// ---- Batches ----

static void end_segments(const StagedFold *staging, Term limit) {
    Sweep *s = staging->s;
    Emitter *e = s->e;
    Cycle cycle = cycle_begin(e);
    Term segment = get(e, staging->segment), next = with(e, OP_ADD, segment, 1);
    continue_if(e, binary(e, OP_LT, segment, staging->portion->open), cycle.exit);
    Term end = offset_of(e, staging->portion, next);
    continue_if(e, binary(e, OP_LE, end, limit), cycle.exit);
    accumulate(e, staging->before, fold_piece(staging, end));
    store_segment(s, staging->fold, segment, accumulated(e, staging->before).terms);
    restart(e, staging->before, seed_total(e, staging->fold));
    set(e, staging->segment, next);
    cycle_end(e, cycle);
}

static void emit_batches(StagedFold *staging) {
    Sweep *s = staging->s;
    Emitter *e = s->e;
    const Portion *portion = staging->portion;
    int64_t multiple = s->e->schedule->overruns ? s->nest->wide : 1;
    int64_t length = smaller(s->nest->buffer_length, LONGEST_PLAIN_RUN * (int64_t)piece_lanes(staging));
    Variable batch = variable(e, with(e, OP_AND, portion->begin, -multiple), false);
    Cycle cycle = cycle_begin(e);
    staging->batch = get(e, batch);
    Term end = binary(e, OP_MIN, with(e, OP_ADD, staging->batch, length), portion->end);
    Term whole = with(e, OP_AND, with(e, OP_ADD, end, multiple - 1), -multiple);
    emit_run(s, staging->batch, binary(e, OP_MIN, whole, offset_of(e, portion, portion->segments)));
    end_segments(staging, end);
    accumulate(e, staging->before, fold_piece(staging, end));
    continue_if(e, binary(e, OP_LT, end, portion->end), cycle.exit);
    rebase(e, staging->before);
    set(e, batch, end);
    cycle_end(e, cycle);
}

static const Node *only_fold(const Sweep *s) {
    Node *const *node = s->kernel->node->body->nodes.items;
    while ((*node)->op != OP_FOLD)
        node++;
    return *node;
}

void fold_staged(Sweep *s) {
    static const SinkMethod method = {stage_values};
    Emitter *e = s->e;
    const Portion *portion = s->portion;
    const Node *fold = only_fold(s);
    StagedFold *staging = NEW(e->arena, StagedFold);
    *staging = (StagedFold){s,
                            portion,
                            fold,
                            .segment = variable(e, portion->first, false),
                            .position = variable(e, portion->begin, false),
                            .before = new_accumulator(e, empty_total(e, fold), 0)};
    compensate(e, &staging->before, COMPENSATED_BY_RUNS);
    Carrier *carrier = NEW(e->arena, Carrier);
    *carrier = (Carrier){fold, .method = &method, .state = staging};
    s->row = new_row_carriers(e, false, false);
    PUSH(e->arena, s->row.all, carrier);

    Branch starts = if_begin(e, unary(e, OP_NOT, resumes_segment(e, portion)));
    set_running_part(e, staging->before, seed_total(e, fold));
    if_end(e, starts);
    emit_batches(staging);
    Branch open = if_begin(e, binary(e, OP_LT, portion->open, portion->segments));
    Total rest = accumulated(e, staging->before);
    EACH (field, fold->results)
        emit_store(e, partial_address(s, field, s->block), rest.terms[field_at]);
    if_end(e, open);
}
