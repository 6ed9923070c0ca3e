// Filters: a scan of the count, whose last phase compresses each vector.
//
//     if (position + count(keep) <= capacity)
//         result[position:] = values[keep];
//     position += count(keep);
//
// The count goes on past the capacity, so that the runtime learns what is needed. Where masked stores are slow, or the
// result is to be streamed, whole vectors go to a tray on the stack, which is emptied after each block of elements.
#include "jit/cpu/sweep.h"

enum { MOST_TRAYS = 8 };

void prepare_compact(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    bool streams = s->outermost && s->cpu->variant[VARIANT_STREAMS];
    carrier->buffered = s->phase == PHASE_MAIN && s->along && (streams || !has_mask_registers(e)) &&
                        s->kernel->sinks.count <= MOST_TRAYS && !s->kernel->permute;
    if (!carrier->buffered)
        return;
    carrier->held = variable(e, integer(e, 0), false);
    carrier->trays = NEW_ARRAY(e->arena, LLVMValueRef, carrier->sink->results.count);
    EACH (result, carrier->sink->results)
        carrier->trays[result_at] =
            stack_room(e, LLVMArrayType2(memory_type(e, result->type), TRAY_LENGTH + MOST_LANES));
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
                         carrier->trays[result_at], held, s->outermost && s->cpu->variant[VARIANT_STREAMS]);
    if_end(e, room);
    set(e, carrier->held, integer(e, 0));
}

static LLVMValueRef field_vector(Emitter *e, const Node *compact, int field) {
    Term value = term_of(e, operand(compact, field));
    return to_memory(e, value.type, vector_of(e, value));
}

static void put_on_trays(Emitter *e, Carrier *carrier, LLVMValueRef kept) {
    Term held = get(e, carrier->held);
    EACH (result, carrier->sink->results)
        store_compressed(e, result->type, nth_element(e, result->type, carrier->trays[result_at], held.ref),
                         field_vector(e, carrier->sink, result_at), kept, true);
    set(e, carrier->held, binary(e, OP_ADD, held, count_lanes(e, kept)));
}

static void store_kept(Emitter *e, const Node *compact, Term position, LLVMValueRef kept) {
    EACH (result, compact->results) {
        if (kept)
            store_compressed(e, result->type, place_in_result(e, result, position), field_vector(e, compact, result_at),
                             kept, false);
        else
            emit_store(e, address_of(e, e->views[result->id], &position), term_of(e, operand(compact, result_at)));
    }
}

void emit_compact(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Node *compact = carrier->sink;
    Term keep = term_of(e, sink_keep(compact)), position = get(e, carrier->total.fields[0]);
    LLVMValueRef kept = s->along ? mask_where(e, keep) : NULL;
    Term next = binary(e, OP_ADD, position, kept ? count_lanes(e, kept) : cast_term(e, PLICA_I64, keep));
    set(e, carrier->total.fields[0], next);
    if (carrier->buffered)
        put_on_trays(e, carrier, kept);
    if (s->phase != PHASE_MAIN || carrier->buffered)
        return;
    Branch room = if_begin(e, binary(e, OP_AND, kept ? truth(e, true) : keep, fits(e, compact, next)));
    store_kept(e, compact, position, kept);
    if_end(e, room);
}
