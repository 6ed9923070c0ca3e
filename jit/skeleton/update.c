#include "jit/skeleton/update.h"

Update find_update(Emitter *e, const Node *permute) {
    int width = permute->results.count;
    Update update = {permute, width, NEW_ARRAY(e->arena, Address, width), terms_of(e, sink_values(permute))};
    EACH (result, permute->results)
        update.targets[result_at] = address_of(e, e->views[result->id], terms_of(e, permute_index(permute)));
    return update;
}

static const Term *updated(Emitter *e, Update update, const Term *old) {
    const Region *combine = update.permute->body;
    return combine ? emit_combine(e, combine, old, update.values, truth(e, true)) : update.values;
}

void update_plainly(Emitter *e, Update update) {
    Term *old = NEW_ARRAY(e->arena, Term, update.width);
    for (int field = 0; update.permute->body && field < update.width; field++)
        old[field] = emit_load(e, update.targets[field]);
    const Term *values = updated(e, update, old);
    for (int field = 0; field < update.width; field++)
        emit_store(e, update.targets[field], values[field]);
}

// ---- Between threads ----

static bool native_update(Op op, Type type, LLVMAtomicRMWBinOp *native) {
    bool is_signed = type_in(type, SIGNED);
    switch (type_in(type, INTEGERS) ? op : OP_COUNT) {
    case OP_ADD: *native = LLVMAtomicRMWBinOpAdd; return true;
    case OP_AND: *native = LLVMAtomicRMWBinOpAnd; return true;
    case OP_OR: *native = LLVMAtomicRMWBinOpOr; return true;
    case OP_XOR: *native = LLVMAtomicRMWBinOpXor; return true;
    case OP_MIN: *native = is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin; return true;
    case OP_MAX: *native = is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax; return true;
    default: return false;
    }
}

static void compare_and_swap(Emitter *e, Update update) {
    Type type = update.values[0].type;
    LLVMTypeRef bits = LLVMIntTypeInContext(context_of(e), 8 * (unsigned)type_size(type));
    LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic; // the end of the job publishes the result
    Cycle retry = cycle_begin(e);
    LLVMValueRef seen = LLVMBuildLoad2(e->builder, bits, update.targets[0].base, "");
    LLVMSetOrdering(seen, relaxed);
    Term old = uniform(type, from_memory(e, type, LLVMBuildBitCast(e->builder, seen, memory_type(e, type), "")));
    LLVMValueRef wanted = LLVMBuildBitCast(e->builder, to_memory(e, type, updated(e, update, &old)[0].ref), bits, "");
    LLVMValueRef outcome =
        LLVMBuildAtomicCmpXchg(e->builder, update.targets[0].base, seen, wanted, relaxed, relaxed, false);
    continue_if(e, unary(e, OP_NOT, uniform(PLICA_BOOL, LLVMBuildExtractValue(e->builder, outcome, 1, ""))),
                retry.exit);
    cycle_end(e, retry);
}

void update_atomically(Emitter *e, Update update) {
    const Region *combine = update.permute->body;
    LLVMAtomicRMWBinOp native;
    if (is_known_operator(combine) && native_update(field_operator(combine, 0), update.values[0].type, &native))
        LLVMBuildAtomicRMW(e->builder, native, update.targets[0].base, update.values[0].ref,
                           LLVMAtomicOrderingMonotonic, false);
    else
        compare_and_swap(e, update);
}

Term lock_number(Emitter *e, Address target) {
    Term place = uniform(PLICA_I64, LLVMBuildPtrToInt(e->builder, target.base, scalar_type(e, PLICA_I64), ""));
    return with(e, OP_AND, with(e, OP_SHR, with(e, OP_MUL, place, 0x9e3779b1), 20), LOCK_COUNT - 1);
}
