// Filters: a scan of the count, whose last phase compresses each vector.
//
//     if (position + count(keep) <= capacity)
//         result[position:] = values[keep];
//     position += count(keep);
//
// The count goes on past the capacity, so that the runtime learns what is needed. Where masked stores are slow, or the
// result is to be streamed, whole vectors go to a tray on the stack, which is emptied after each block of elements.
//
// The unmasked loop stores each vector after it has loaded the next. A load may wait for the addresses of the stores
// before it, and those depend on the last load, which would leave one cache miss under way at a time.
#include "jit/cpu/sweep.h"

void prepare_compact(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    carrier->buffered = s->phase == PHASE_MAIN && s->along && s->nest->buffer_length;
    if (!carrier->buffered)
        return;
    carrier->held = variable(e, integer(e, 0), false);
    carrier->trays = NEW_ARRAY(e->arena, LLVMValueRef, carrier->sink->results.count);
    EACH (result, carrier->sink->results)
        carrier->trays[result_at] =
            stack_room(e, LLVMArrayType2(memory_type(e, result->type), (uint64_t)s->nest->buffer_length + MOST_LANES));
}

static LLVMValueRef place_in_result(Emitter *e, const Value *result, Term position) {
    return address_of(e, e->views[result->id], &position).base;
}

static Term fits(Emitter *e, const Node *compact, Term count) {
    Term all = truth(e, true);
    EACH (result, compact->results)
        all = binary(e, OP_AND, all, binary(e, OP_LE, count, e->views[result->id]->sizes[0]));
    return all;
}

void flush_compact(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    Term end = get(e, carrier->total.fields[0]), held = get(e, carrier->held);
    Branch room = if_begin(e, fits(e, carrier->sink, end));
    EACH (result, carrier->sink->results)
        copy_elements_to(e, result->type, place_in_result(e, result, binary(e, OP_SUB, end, held)),
                         carrier->trays[result_at], held, s->outermost && s->cpu->schedule->streams);
    if_end(e, room);
    set(e, carrier->held, integer(e, 0));
}

static LLVMValueRef field_vector(Emitter *e, Term value) {
    return to_memory(e, value.type, vector_of(e, value));
}

static void put_on_trays(Emitter *e, Carrier *carrier, const Term *values, LLVMValueRef kept) {
    Term held = get(e, carrier->held);
    EACH (result, carrier->sink->results)
        store_compressed(e, result->type, nth_element(e, result->type, carrier->trays[result_at], held.ref),
                         field_vector(e, values[result_at]), kept, true);
    set(e, carrier->held, binary(e, OP_ADD, held, count_lanes(e, kept)));
}

static void store_kept(Emitter *e, const Node *compact, const Term *values, Term position, LLVMValueRef kept) {
    EACH (result, compact->results) {
        if (kept)
            store_compressed(e, result->type, place_in_result(e, result, position), field_vector(e, values[result_at]),
                             kept, false);
        else
            emit_store(e, address_of(e, e->views[result->id], &position), values[result_at]);
    }
}

static void compact_values(Sweep *s, Carrier *carrier, const Term *values, Term keep) {
    Emitter *e = s->e;
    Term position = get(e, carrier->total.fields[0]);
    LLVMValueRef kept = s->along ? mask_where(e, keep) : NULL;
    Term next = binary(e, OP_ADD, position, kept ? count_lanes(e, kept) : cast_term(e, PLICA_I64, keep));
    set(e, carrier->total.fields[0], next);
    if (carrier->buffered)
        put_on_trays(e, carrier, values, kept);
    if (s->phase != PHASE_MAIN || carrier->buffered)
        return;
    Branch room = if_begin(e, binary(e, OP_AND, kept ? truth(e, true) : keep, fits(e, carrier->sink, next)));
    store_kept(e, carrier->sink, values, position, kept);
    if_end(e, room);
}

// ---- One vector late ----

// Its mask is kept in the form that store_compressed() works on: a mask register for each piece, or else bits.
typedef struct Late {
    Variable fields[MOST_LATE_FIELDS], masks[MOST_LANES], bits;
    int pieces;
} Late;

static void hold_mask(Emitter *e, const Late *late, LLVMValueRef mask) {
    if (!late->pieces)
        set(e, late->bits, uniform(PLICA_I64, mask_bits(e, mask)));
    for (int piece = 0; piece < late->pieces; piece++) {
        int lanes = late->masks[piece].lanes;
        set(e, late->masks[piece], varying(PLICA_BOOL, pick_lanes(e, mask, NULL, lanes, piece * lanes, 1)));
    }
}

static Term late_mask(Emitter *e, const Late *late) {
    LLVMValueRef masks[MOST_LANES];
    for (int piece = 0; piece < late->pieces; piece++)
        masks[piece] = get(e, late->masks[piece]).ref;
    return varying(PLICA_BOOL,
                   late->pieces ? concatenate(e, masks, late->pieces) : bits_to_mask(e, get(e, late->bits).ref));
}

void begin_late_stores(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    if (carrier->sink->op != OP_COMPACT || s->phase != PHASE_MAIN || !s->nest->stores_late)
        return;
    Late *late = carrier->late = NEW(e->arena, Late);
    e->lanes = s->narrow;
    late->pieces = has_mask_registers(e) ? s->wide / e->lanes : 0;
    for (int piece = 0; piece < late->pieces; piece++)
        late->masks[piece] = variable(e, truth(e, false), true);
    late->bits = variable(e, integer(e, 0), false);
    e->lanes = s->wide;
    EACH (result, carrier->sink->results)
        late->fields[result_at] =
            variable(e, constant(e, result->type == PLICA_BOOL ? PLICA_U8 : result->type, (Scalar){0}), true);
    e->lanes = 1;
}

static void compact_late(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    Term *values = NEW_ARRAY(e->arena, Term, carrier->sink->results.count);
    for (int field = 0; field < carrier->sink->results.count; field++)
        values[field] = get(e, carrier->late->fields[field]);
    compact_values(s, carrier, values, late_mask(e, carrier->late));
}

void end_late_stores(Sweep *s, Carrier *carrier) {
    if (!carrier->late)
        return;
    s->e->lanes = s->wide;
    compact_late(s, carrier);
    s->e->lanes = 1;
    carrier->late = NULL;
}

void emit_compact(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Term *values = terms_of(e, sink_values(carrier->sink));
    Term keep = term_of(e, sink_keep(carrier->sink));
    if (!carrier->late) {
        compact_values(s, carrier, values, keep);
        return;
    }
    compact_late(s, carrier);
    hold_mask(e, carrier->late, mask_where(e, keep));
    for (int field = 0; field < carrier->sink->results.count; field++)
        set(e, carrier->late->fields[field],
            varying(carrier->late->fields[field].type, field_vector(e, values[field])));
}
