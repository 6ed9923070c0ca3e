// Filters: a scan of the count, whose last phase compresses each vector.
//
//     if (position + count(keep) <= capacity)
//         result[position:] = values[keep];
//     position += count(keep);
//
// The count goes on past the capacity, so that the runtime learns what is needed.
#include "jit/cpu/sweep.h"

static void store_kept(Sweep *s, const Node *compact, Term position, LLVMValueRef kept) {
    Emitter *e = s->e;
    EACH (result, compact->results) {
        Address address = address_of(e, e->views[result->id], &position);
        Term value = term_of(e, operand(compact, result_at));
        if (kept)
            store_compressed(e, value.type, address.base, to_memory(e, value.type, vector_of(e, value)), kept);
        else
            emit_store(e, address, value);
    }
}

void emit_compact(Sweep *s, Carrier *carrier) {
    Emitter *e = s->e;
    const Node *compact = carrier->sink;
    Term keep = term_of(e, sink_keep(compact)), position = get(e, carrier->total.fields[0]);
    LLVMValueRef kept = s->along ? mask_where(e, keep) : NULL;
    Term next = binary(e, OP_ADD, position, kept ? count_lanes(e, kept) : cast_term(e, PLICA_I64, keep));
    set(e, carrier->total.fields[0], next);
    if (s->phase != PHASE_MAIN)
        return;
    Term fits = kept ? truth(e, true) : keep;
    EACH (result, compact->results)
        fits = binary(e, OP_AND, fits, binary(e, OP_LE, next, e->views[result->id]->sizes[0]));
    Branch room = if_begin(e, fits);
    store_kept(s, compact, position, kept);
    if_end(e, room);
}
