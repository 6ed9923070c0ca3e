// The unmasked loop of a body that lib/plan/fission.h has split:
//
//     for (each batch of vectors) {
//         for (each vector) buffer[vector] = first_half(vector);
//         for (each vector) body(vector), with the values that cross taken from buffer[vector];
//     }
//
// The second loop is given the whole body, and LLVM drops the part that nothing needs any more. So every value still
// has its term there, for any shortcut that looks at what a value is made from.
#include "jit/cpu/sweep.h"

struct Batch {
    Term start;
    LLVMValueRef *buffers; // by crossing value; NULL for one that does not vary, and so is not worth handing over
};

static Values crossing_values(const Sweep *s) {
    return s->kernel->fission.crossing;
}

static LLVMValueRef buffered_lanes(Sweep *s, int crossing) {
    Term place = binary(s->e, OP_SUB, uniform(PLICA_I64, lane_index(s).ref), s->batch->start);
    return nth_element(s->e, crossing_values(s).items[crossing]->type, s->batch->buffers[crossing], place.ref);
}

static void emit_first_half(Sweep *s) {
    Emitter *e = s->e;
    EACH (node, s->kernel->fission.first)
        emit_node(e, node);
    EACH (value, crossing_values(s)) {
        Term term = term_of(e, value);
        LLVMValueRef *buffer = &s->batch->buffers[value_at];
        if (!term.varying)
            continue;
        if (!*buffer) {
            *buffer = stack_room(e, LLVMArrayType2(memory_type(e, term.type), (uint64_t)s->nest->batch_length));
            LLVMSetAlignment(*buffer, (unsigned)vector_bytes(e));
        }
        store_vector(e, term.type, buffered_lanes(s, value_at), to_memory(e, term.type, term.ref), NULL);
    }
}

static void emit_second_half(Sweep *s) {
    Emitter *e = s->e;
    EACH (value, crossing_values(s)) {
        if (!s->batch->buffers[value_at])
            continue;
        LLVMValueRef lanes = load_vector(e, value->type, buffered_lanes(s, value_at), NULL);
        e->terms[value->id] = varying(value->type, from_memory(e, value->type, lanes));
    }
    emit_body(s);
}

bool is_handed_over(const Sweep *s, const Node *node) {
    int crossing = s->batch ? values_find(crossing_values(s), node->results.items[0]) : -1;
    return crossing >= 0 && s->batch->buffers[crossing];
}

void emit_split_loop(Sweep *s, Variable position, Interior interior, Term last) {
    Emitter *e = s->e;
    int length = s->nest->batch_length;
    Loop batches = loop_begin(e, get(e, position), with(e, OP_ADD, last, 1), length);
    Term stop = binary(e, OP_MIN, with(e, OP_ADD, batches.index, length - 1), last);
    Batch batch = {batches.index, NEW_ARRAY(e->arena, LLVMValueRef, crossing_values(s).count)};
    s->batch = &batch;
    emit_unmasked(s, variable(e, batches.index, false), interior, stop, emit_first_half);
    emit_unmasked(s, position, interior, stop, emit_second_half);
    s->batch = NULL;
    loop_end(e, batches);
}
