// Calls of the host's scalar functions, and claims:
//
//     for (each active lane)
//         results[lane] = function(arguments[lane]);
#include "jit/emit/body.h"

// In C a caller widens what is narrower than an int.
static LLVMValueRef pass(Emitter *e, Term argument) {
    return type_size(argument.type) < 4 ? cast_term(e, PLICA_I32, argument).ref : argument.ref;
}

static LLVMValueRef claim(Emitter *e, Term address, Term value) {
    LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic; // the end of the kernel publishes the word
    LLVMValueRef word = LLVMBuildIntToPtr(e->builder, address.ref, pointer_type(e), "");
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(value.ref));
    LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(e->builder, word, zero, value.ref, relaxed, relaxed, false);
    return LLVMBuildExtractValue(e->builder, outcome, 0, "");
}

// `operands` are uniform, and begin with the address. The result is in its form in memory.
static LLVMValueRef call_once(Emitter *e, const Node *call, const Term *operands) {
    if (is_claim(call))
        return claim(e, operands[1], operands[2]);
    int count = call->operands.count - 1;
    LLVMValueRef *arguments = NEW_ARRAY(e->arena, LLVMValueRef, count);
    for (int at = 0; at < count; at++)
        arguments[at] = pass(e, operands[1 + at]);
    LLVMValueRef function = LLVMBuildIntToPtr(e->builder, operands[0].ref, pointer_type(e), "");
    return call_address(e, function, memory_type(e, call->results.items[0]->type), arguments, count);
}

static void call_each_lane(Emitter *e, const Node *call, Term *operands, LLVMValueRef results) {
    Spilled *spilled = NEW_ARRAY(e->arena, Spilled, call->operands.count);
    for (int at = 0; at < call->operands.count; at++)
        spilled[at] = spill(e, operands[at]);
    LaneLoop loop = lanes_begin(e, e->mask);
    for (int at = 0; at < call->operands.count; at++)
        operands[at] = lane_of(e, spilled[at], loop.lane);
    LLVMValueRef result = call_once(e, call, operands);
    LLVMBuildStore(e->builder, result, LLVMBuildGEP2(e->builder, LLVMTypeOf(result), results, &loop.lane.ref, 1, ""));
    lanes_end(e, loop);
}

static bool all_uniform(const Term *terms, int count) {
    return !count || (is_uniform(*terms) && all_uniform(terms + 1, count - 1));
}

Term emit_call(Emitter *e, const Node *call) {
    Type type = call->results.items[0]->type;
    Term *operands = terms_of(e, call->operands);
    if (e->lanes == 1 || all_uniform(operands, call->operands.count))
        return uniform(type, from_memory(e, type, call_once(e, call, operands)));
    LLVMTypeRef vector = LLVMVectorType(memory_type(e, type), (unsigned)e->lanes);
    LLVMValueRef results = stack_room(e, vector);
    LLVMBuildStore(e->builder, LLVMConstNull(vector), results);
    call_each_lane(e, call, operands, results);
    return varying(type, from_memory(e, type, LLVMBuildLoad2(e->builder, vector, results, "")));
}
