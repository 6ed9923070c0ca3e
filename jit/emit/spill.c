// Takes single lanes out of a term, by way of memory.
#include "jit/emit/operators.h"

Spilled spill(const Emitter *e, Term term) {
    if (term.narrower)
        return (Spilled){term, spill(e, *term.narrower).buffer};
    if (!term.varying || term.home)
        return (Spilled){term, term.home};
    return (Spilled){term, on_stack(e, to_memory(e, term.type, term.ref))};
}

Term lane_of(Emitter *e, Spilled spilled, Term lane) {
    Term term = spilled.term;
    if (!term.varying)
        return term.step ? binary(e, OP_ADD, uniform(term.type, term.ref), with(e, OP_MUL, lane, term.step)) : term;
    if (term.narrower)
        return cast_term(e, term.type, lane_of(e, (Spilled){*term.narrower, spilled.buffer}, lane));
    LLVMTypeRef type = memory_type(e, term.type);
    LLVMValueRef address = LLVMBuildGEP2(e->builder, type, spilled.buffer, &lane.ref, 1, "");
    return uniform(term.type, from_memory(e, term.type, LLVMBuildLoad2(e->builder, type, address, "")));
}
