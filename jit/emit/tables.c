// A short array that lanes jump about in is held in registers, where one shuffle looks up a whole vector.
#include "jit/emit/memory.h"

// Narrow entries are widened to the least that a shuffle moves.
static Type entry_type(Type type) {
    return type_size(type) == 8 ? PLICA_U64 : PLICA_U32;
}

void hold_table(Emitter *e, View *view, int most_entries) {
    Type type = entry_type(view->type);
    if (most_entries > shuffled_entries(e, type))
        return;
    Term count = view_elements(e, view);
    LaneScope outer = enter_lanes(e, shuffled_entries(e, type));
    LLVMValueRef entries = load_vector(e, view->type, view->data, first_lanes(e, count, e->lanes));
    view->table = LLVMBuildZExtOrBitCast(e->builder, entries, shaped_like(memory_type(e, type), entries), "");
    leave_lanes(e, outer);
}

LLVMValueRef read_table(Emitter *e, Address address) {
    const View *view = address.view;
    Type type = entry_type(view->type);
    LLVMTypeRef stored = memory_type(e, view->type);
    Term first = uniform(PLICA_I64, LLVMBuildPtrDiff2(e->builder, stored, address.base, view->data, ""));
    Term places = binary(e, OP_ADD, cast_term(e, type, address_offsets(e, address)), cast_term(e, type, first));
    LLVMValueRef entries = shuffle_entries(e, view->table, places);
    return LLVMBuildTruncOrBitCast(e->builder, entries, shaped_like(stored, entries), "");
}
