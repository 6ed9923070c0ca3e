// A short array that lanes jump about in is held in registers, where one shuffle looks up a whole vector.
#include "jit/emit/memory.h"

// Narrow entries are widened to the least that a shuffle moves.
static Type entry_type(Type type) {
    return type_size(type) == 8 ? PLICA_U64 : PLICA_U32;
}

// ---- Bytes, which are looked up in pairs ----

enum { BYTE_TABLE_REGISTERS = MOST_TABLE_BYTES / MOST_LANES };

static void hold_bytes(Emitter *e, View *view) {
    Term count = view_elements(e, view);
    LaneScope outer = enter_lanes(e, MOST_LANES);
    LLVMValueRef pieces[BYTE_TABLE_REGISTERS];
    for (int piece = 0; piece < BYTE_TABLE_REGISTERS; piece++) {
        Term first = with(e, OP_MIN, count, (int64_t)piece * MOST_LANES);
        LLVMValueRef present = first_lanes(e, with(e, OP_MIN, binary(e, OP_SUB, count, first), MOST_LANES), MOST_LANES);
        pieces[piece] = load_vector(e, view->type, nth_element(e, view->type, view->data, first.ref), present);
    }
    leave_lanes(e, outer);
    view->table = LLVMGetPoison(LLVMArrayType2(LLVMVectorType(memory_type(e, PLICA_U16), MOST_LANES), 2));
    for (unsigned half = 0; half < 2; half++) {
        LLVMTypeRef words = LLVMVectorType(memory_type(e, PLICA_U16), MOST_LANES / 2);
        LLVMValueRef pair[] = {LLVMBuildBitCast(e->builder, pieces[2 * (size_t)half], words, ""),
                               LLVMBuildBitCast(e->builder, pieces[2 * (size_t)half + 1], words, "")};
        view->table = LLVMBuildInsertValue(e->builder, view->table, concatenate(e, pair, 2), half, "");
    }
}

static LLVMValueRef read_bytes(Emitter *e, LLVMValueRef table, Term places) {
    Term halves[2];
    for (unsigned half = 0; half < 2; half++) {
        LLVMValueRef words = LLVMBuildExtractValue(e->builder, table, half, "");
        halves[half] = varying(PLICA_U16, shuffle_entries(e, words, with(e, OP_SHR, places, 1)));
    }
    Term pair = choose(e, with(e, OP_LT, places, MOST_TABLE_BYTES / 2), halves[0], halves[1]);
    return binary(e, OP_SHR, pair, with(e, OP_AND, with(e, OP_SHL, places, 3), 8)).ref;
}

// ---- Any table ----

void hold_table(Emitter *e, View *view, int most_entries) {
    Type type = entry_type(view->type);
    if (most_entries == MOST_TABLE_BYTES && shuffled_entries(e, PLICA_U16) == MOST_LANES)
        hold_bytes(e, view);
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
    bool has_pairs = !is_vector(view->table);
    Type type = has_pairs ? PLICA_U16 : entry_type(view->type);
    LLVMTypeRef stored = memory_type(e, view->type);
    Term first = uniform(PLICA_I64, LLVMBuildPtrDiff2(e->builder, stored, address.base, view->data, ""));
    Term places = binary(e, OP_ADD, cast_term(e, type, address_offsets(e, address)), cast_term(e, type, first));
    LLVMValueRef entries = has_pairs ? read_bytes(e, view->table, places) : shuffle_entries(e, view->table, places);
    return LLVMBuildTruncOrBitCast(e->builder, entries, shaped_like(stored, entries), "");
}
