// Filters with lanes along the row: a scan of the count, whose last phase compresses each vector.
//
//     if (position + count(keep) <= capacity)
//         result[position:] = values[keep];
//     position += count(keep);
//
// The count goes on past the capacity, so that the runtime learns what is needed. Where masked stores are slow, or the
// result is to be streamed, whole vectors go to a buffer on the stack, which is emptied after each block of elements.
//
// The unmasked loop stores each vector after it has loaded the next. A load may wait for the addresses of the stores
// before it, and those depend on the last load, which would leave one cache miss under way at a time.
#include "jit/cpu/scan.h"

// The vector that the unmasked loop has yet to store. Its mask is kept in the form that store_compressed() works on.
typedef struct LateVector {
    Variable fields[MOST_LATE_FIELDS];
    int pieces;                 // how many mask registers it takes, or 0 on a target without them
    Variable masks[MOST_LANES]; // by piece
    Variable bits;              // the mask, if there are no pieces
} LateVector;

typedef struct Filter {
    const Sweep *s;
    LLVMValueRef *buffers; // by field; NULL if kept elements go straight to the results
    Variable held;         // how many elements the buffers hold
    LateVector *late;      // NULL outside the unmasked loop, or if that stores each vector at once
} Filter;

static bool streams(const Sweep *s) {
    return is_outermost(s) && s->e->schedule->streams;
}

static LLVMValueRef place_in_result(Emitter *e, const Value *result, Term position) {
    return address_of(e, e->views[result->id], &position).base;
}

static void empty_buffers(Emitter *e, const Carrier *carrier) {
    const Filter *filter = carrier->state;
    if (!filter->buffers)
        return;
    Term end = get(e, carrier->total.running[0]), held = get(e, filter->held);
    Branch room = if_begin(e, has_room(e, carrier->sink, end));
    EACH (result, carrier->sink->results)
        copy_elements_to(e, result->type, place_in_result(e, result, binary(e, OP_SUB, end, held)),
                         filter->buffers[result_at], held, streams(filter->s));
    if_end(e, room);
    set(e, filter->held, integer(e, 0));
}

static LLVMValueRef field_vector(Emitter *e, Term value) {
    return to_memory(e, value.type, vector_of(e, value));
}

static void compact_values(Emitter *e, const Carrier *carrier, const Term *values, Term keep) {
    const Filter *filter = carrier->state;
    const Node *compact = carrier->sink;
    LLVMValueRef kept = mask_where(e, keep);
    Term position = get(e, carrier->total.running[0]), count = count_lanes(e, kept);
    accumulate(e, carrier->total, as_total(e, compact, &count));
    if (filter->buffers) {
        Term held = get(e, filter->held);
        EACH (result, compact->results)
            store_compressed(e, result->type, nth_element(e, result->type, filter->buffers[result_at], held.ref),
                             field_vector(e, values[result_at]), kept, true);
        set(e, filter->held, binary(e, OP_ADD, held, count));
    } else if (filter->s->phase == PHASE_MAIN) {
        Branch room = if_begin(e, has_room(e, compact, get(e, carrier->total.running[0])));
        EACH (result, compact->results)
            store_compressed(e, result->type, place_in_result(e, result, position), field_vector(e, values[result_at]),
                             kept, false);
        if_end(e, room);
    }
}

// ---- One vector late ----

static void hold_mask(Emitter *e, const LateVector *late, LLVMValueRef mask) {
    if (!late->pieces)
        set(e, late->bits, uniform(PLICA_I64, mask_bits(e, mask)));
    for (int piece = 0; piece < late->pieces; piece++) {
        int lanes = late->masks[piece].lanes;
        set(e, late->masks[piece], varying(PLICA_BOOL, pick_lanes(e, mask, NULL, lanes, piece * lanes, 1)));
    }
}

static Term late_mask(Emitter *e, const LateVector *late) {
    LLVMValueRef masks[MOST_LANES];
    for (int piece = 0; piece < late->pieces; piece++)
        masks[piece] = get(e, late->masks[piece]).ref;
    return varying(PLICA_BOOL,
                   late->pieces ? concatenate(e, masks, late->pieces) : bits_to_mask(e, get(e, late->bits).ref));
}

static void begin_late_stores(Emitter *e, const Carrier *carrier, Term first) {
    (void)first;
    Filter *filter = carrier->state;
    const Sweep *s = filter->s;
    if (s->phase != PHASE_MAIN || !s->nest->stores_late)
        return;
    LateVector *late = filter->late = NEW(e->arena, LateVector);
    late->pieces = has_mask_registers(e) ? s->nest->wide / s->nest->narrow : 0;
    for (int piece = 0; piece < late->pieces; piece++)
        late->masks[piece] = variable_in_lanes(e, truth(e, false), s->nest->narrow);
    late->bits = variable(e, integer(e, 0), false);
    EACH (result, carrier->sink->results) {
        Type stored = result->type == PLICA_BOOL ? PLICA_U8 : result->type;
        late->fields[result_at] = variable_in_lanes(e, constant(e, stored, (Scalar){0}), s->nest->wide);
    }
}

static void store_late_vector(Emitter *e, const Carrier *carrier) {
    const Filter *filter = carrier->state;
    Term values[MOST_LATE_FIELDS];
    for (int field = 0; field < carrier->sink->results.count; field++)
        values[field] = get(e, filter->late->fields[field]);
    compact_values(e, carrier, values, late_mask(e, filter->late));
}

static void end_late_stores(Emitter *e, const Carrier *carrier) {
    Filter *filter = carrier->state;
    if (!filter->late)
        return;
    LaneScope outer = enter_lanes(e, filter->s->nest->wide);
    store_late_vector(e, carrier);
    leave_lanes(e, outer);
    filter->late = NULL;
}

// ---- The method ----

static void take_compact(Emitter *e, const Carrier *carrier) {
    const LateVector *late = ((Filter *)carrier->state)->late;
    const Term *values = terms_of(e, sink_values(carrier->sink));
    Term keep = term_of(e, sink_keep(carrier->sink));
    if (!late) {
        compact_values(e, carrier, values, keep);
        return;
    }
    store_late_vector(e, carrier);
    hold_mask(e, late, mask_where(e, keep));
    for (int field = 0; field < carrier->sink->results.count; field++)
        set(e, late->fields[field], varying(late->fields[field].type, field_vector(e, values[field])));
}

void compact_along(Sweep *s, Carrier *carrier) {
    static const SinkMethod method = {take_compact, empty_buffers, begin_late_stores, end_late_stores};
    Emitter *e = s->e;
    Filter *filter = NEW(e->arena, Filter);
    filter->s = s;
    carrier->method = &method;
    carrier->state = filter;
    if (s->phase != PHASE_MAIN || !s->nest->buffer_length)
        return;
    carrier->block_length = s->nest->buffer_length;
    filter->held = variable(e, integer(e, 0), false);
    filter->buffers = NEW_ARRAY(e->arena, LLVMValueRef, carrier->sink->results.count);
    EACH (result, carrier->sink->results)
        filter->buffers[result_at] =
            stack_room(e, LLVMArrayType2(memory_type(e, result->type), (uint64_t)carrier->block_length + MOST_LANES));
}
