// Folds of short segments by an operator that commutes. The body runs in full vectors, straight across the segments'
// ends, and each segment then takes its values from the first cache, a short one with no branch on its length:
//
//     for (each batch of the tile) {
//         staged[batch] = body(batch);
//         for (each segment that ends in the batch) result[segment] = before + fold(staged[segment]);
//         before = before + fold(the rest), for the segment that goes on into the next batch;
//     }
#include "jit/cpu/segments/segments.h"

#include "jit/emit/compensation.h"
#include "lib/base/numbers.h"

typedef struct Staging {
    Sweep *s;
    const Stretch *stretch;
    const Node *fold;
    Variable segment, position; // the current one, and the first of its values that is not yet folded
    Total before;               // its seed, if it began in this tile, and its values in earlier batches
} Staging;

void stage_values(Sweep *s, const Node *fold, const Term *values) {
    EACH (field, fold->results)
        emit_store(s->e, staged(s, field, s->index[s->rows]), values[field_at]);
}

// ---- One piece ----

// Enough for most short segments, in no more than two registers.
static int piece_lanes(const Staging *staging) {
    int lanes = 16;
    EACH (field, staging->fold->results)
        lanes = (int)smaller(lanes, 2 * vector_bytes(staging->s->e) / type_size(field->type));
    return lanes;
}

// The staging area has room for a whole vector past any element.
static const Term *load_piece(const Staging *staging, Term first, Term count) {
    Emitter *e = staging->s->e;
    Term present = varying(PLICA_BOOL, first_lanes(e, count, e->lanes));
    Term *values = NEW_ARRAY(e->arena, Term, staging->fold->results.count);
    first.step = 1;
    EACH (field, staging->fold->results) {
        Scalar identity = scalar_identity(field_operator(staging->fold->body, field_at), field->type);
        values[field_at] =
            choose(e, present, emit_load(e, staged(staging->s, field, first)), constant(e, field->type, identity));
    }
    return values;
}

static const Term *add_lanes(Emitter *e, Total total) {
    const Term *values = total_values(e, total);
    while (e->lanes > 1) {
        e->lanes /= 2;
        values = emit_combine(e, total.combine, pick_each(e, values, NULL, total.width, 0, 1),
                              pick_each(e, values, NULL, total.width, e->lanes, 1), truth(e, true));
    }
    return values;
}

// Folds the values from the position up to `end`, and moves there.
static const Term *fold_piece(const Staging *staging, Term end) {
    Emitter *e = staging->s->e;
    int lanes = e->lanes = piece_lanes(staging);
    Term first = get(e, staging->position), count = binary(e, OP_SUB, end, first);
    Total total = new_total(e, staging->fold, false);
    Branch longer = rarely_begin(e, with(e, OP_GT, count, lanes));
    Term rest = with(e, OP_ADD, with(e, OP_AND, with(e, OP_SUB, count, 1), lanes - 1), 1);
    total_set(e, total, load_piece(staging, first, rest));
    Loop loop = loop_begin(e, binary(e, OP_ADD, first, rest), end, lanes);
    total_add(e, total, load_piece(staging, loop.index, integer(e, lanes)), truth(e, true));
    loop_end(e, loop);
    if_else(e, &longer);
    total_set(e, total, load_piece(staging, first, count));
    if_end(e, longer);
    set(e, staging->position, end);
    return add_lanes(e, total);
}

// ---- Batches ----

static void take_seed(const Staging *staging) {
    total_clear(staging->s->e, staging->before);
    if (sink_seeds(staging->fold).count)
        total_set(staging->s->e, staging->before, terms_of(staging->s->e, sink_seeds(staging->fold)));
}

static void end_segments(const Staging *staging, Term limit) {
    Sweep *s = staging->s;
    Emitter *e = s->e;
    Cycle cycle = cycle_begin(e);
    Term segment = get(e, staging->segment), next = with(e, OP_ADD, segment, 1);
    continue_if(e, binary(e, OP_LT, segment, staging->stretch->open), cycle.exit);
    Term end = offset_of(e, staging->stretch, next);
    continue_if(e, binary(e, OP_LE, end, limit), cycle.exit);
    total_add(e, staging->before, fold_piece(staging, end), truth(e, true));
    const Term *values = total_values(e, staging->before);
    EACH (result, staging->fold->results)
        emit_store(e, address_of(e, e->views[result->id], row_index(s, segment)), values[result_at]);
    take_seed(staging);
    set(e, staging->segment, next);
    cycle_end(e, cycle);
}

static void stage_batch(Sweep *s, const Stretch *stretch, Term end, int64_t multiple) {
    Emitter *e = s->e;
    Term whole = with(e, OP_AND, with(e, OP_ADD, end, multiple - 1), -multiple);
    s->stages = true;
    emit_run(s, s->first_staged, binary(e, OP_MIN, whole, offset_of(e, stretch, stretch->segments)));
    s->stages = false;
}

static void emit_batches(const Staging *staging) {
    Sweep *s = staging->s;
    Emitter *e = s->e;
    const Stretch *stretch = staging->stretch;
    int64_t multiple = s->cpu->schedule->overruns ? s->wide : 1;
    int64_t length = smaller(s->nest->buffer_length, LONGEST_PLAIN_RUN * (int64_t)piece_lanes(staging));
    Variable batch = variable(e, with(e, OP_AND, stretch->begin, -multiple), false);
    Cycle cycle = cycle_begin(e);
    s->first_staged = get(e, batch);
    Term end = binary(e, OP_MIN, with(e, OP_ADD, s->first_staged, length), stretch->end);
    stage_batch(s, stretch, end, multiple);
    end_segments(staging, end);
    total_add(e, staging->before, fold_piece(staging, end), truth(e, true));
    continue_if(e, binary(e, OP_LT, end, stretch->end), cycle.exit);
    rebase_total(e, staging->before);
    set(e, batch, end);
    cycle_end(e, cycle);
}

static const Node *only_fold(const Sweep *s) {
    Node *const *node = s->kernel->node->body->nodes.items;
    while ((*node)->op != OP_FOLD)
        node++;
    return *node;
}

void stage_stretch(Sweep *s, const Stretch *stretch) {
    Emitter *e = s->e;
    const Node *fold = only_fold(s);
    Staging staging = {s,
                       stretch,
                       fold,
                       variable(e, stretch->first, false),
                       variable(e, stretch->begin, false),
                       new_total(e, fold, false)};
    compensate_total(e, &staging.before, false);
    Branch starts = if_begin(e, unary(e, OP_NOT, resumes_segment(e, stretch)));
    take_seed(&staging);
    if_end(e, starts);
    emit_batches(&staging);
    Branch open = if_begin(e, binary(e, OP_LT, stretch->open, stretch->segments));
    const Term *rest = total_values(e, staging.before);
    for (int field = 0; field < fold->results.count; field++)
        emit_store(e, carrier_partial(s, &(Carrier){fold}, field, s->block), rest[field]);
    if_end(e, open);
}
