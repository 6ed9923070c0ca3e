// Variables, branches, loops and masks, so that no other file writes a phi or a basic block by hand.
#include "jit/target/target.h"

LLVMValueRef stack_room(const Emitter *e, LLVMTypeRef type) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder), entry = LLVMGetEntryBasicBlock(e->function);
    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef room = LLVMBuildAlloca(e->builder, type, "");
    move_to(e, here);
    return room;
}

static LLVMTypeRef variable_type(const Emitter *e, Variable variable) {
    LLVMTypeRef type = scalar_type(e, variable.type);
    return variable.lanes > 1 ? LLVMVectorType(type, (unsigned)variable.lanes) : type;
}

Variable variable(const Emitter *e, Term initial, bool varies) {
    Variable made = {NULL, initial.type, varies ? e->lanes : 1};
    made.address = stack_room(e, variable_type(e, made));
    set(e, made, initial);
    return made;
}

Term get(const Emitter *e, Variable variable) {
    LLVMValueRef ref = LLVMBuildLoad2(e->builder, variable_type(e, variable), variable.address, "");
    return (Term){ref, variable.type, variable.lanes > 1, 0};
}

void set(const Emitter *e, Variable variable, Term term) {
    bool repeats = variable.lanes > 1 && is_uniform(term);
    LLVMValueRef ref = repeats              ? splat(e, unchained(e, term).ref, variable.lanes)
                       : variable.lanes > 1 ? vector_of(e, term)
                                            : term.ref;
    LLVMBuildStore(e->builder, ref, variable.address);
}

// ---- Branches ----

LLVMBasicBlockRef new_block(const Emitter *e) {
    return LLVMAppendBasicBlockInContext(e->context, e->function, "");
}

void move_to(const Emitter *e, LLVMBasicBlockRef block) {
    LLVMPositionBuilderAtEnd(e->builder, block);
}

void continue_if(const Emitter *e, Term condition, LLVMBasicBlockRef exit) {
    LLVMBasicBlockRef next = new_block(e);
    LLVMBuildCondBr(e->builder, condition.ref, next, exit);
    move_to(e, next);
}

Branch if_begin(const Emitter *e, Term condition) {
    Branch branch = {new_block(e), NULL};
    continue_if(e, condition, branch.otherwise);
    return branch;
}

void if_else(const Emitter *e, Branch *branch) {
    branch->end = new_block(e);
    LLVMBuildBr(e->builder, branch->end);
    move_to(e, branch->otherwise);
}

void if_end(const Emitter *e, Branch branch) {
    LLVMBasicBlockRef end = branch.end ? branch.end : branch.otherwise;
    LLVMBuildBr(e->builder, end);
    move_to(e, end);
}

Branch rarely_begin(const Emitter *e, Term condition) {
    static const char kind[] = "branch_weights";
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    Branch branch = if_begin(e, condition);
    LLVMValueRef name = LLVMMDStringInContext(e->context, kind, sizeof kind - 1);
    set_metadata(e, LLVMGetLastInstruction(here), "prof", REFS(name, int32(e, 1), int32(e, 2000)));
    return branch;
}

void return_end(const Emitter *e, Branch branch, int status) {
    if (e->platform)
        e->platform->leave(e, status);
    else
        LLVMBuildRet(e->builder, int32(e, status));
    move_to(e, branch.otherwise);
}

void poll_stop(const Emitter *e) {
    if (e->platform) {
        e->platform->poll(e);
        return;
    }
    LLVMValueRef address = member_address(e, e->frame, offsetof(Frame, stop));
    LLVMValueRef stop = LLVMBuildLoad2(e->builder, memory_type(e, PLICA_I32), address, "");
    LLVMSetOrdering(stop, LLVMAtomicOrderingMonotonic);
    return_end(e, rarely_begin(e, uniform(PLICA_BOOL, LLVMBuildIsNotNull(e->builder, stop, ""))), KERNEL_OK);
}

// ---- Loops ----

Cycle cycle_begin(const Emitter *e) {
    Cycle cycle = {new_block(e), new_block(e)};
    LLVMBuildBr(e->builder, cycle.head);
    move_to(e, cycle.head);
    if (e->polls)
        poll_stop(e);
    return cycle;
}

void cycle_end(const Emitter *e, Cycle cycle) {
    LLVMBuildBr(e->builder, cycle.head);
    move_to(e, cycle.exit);
}

// A GPU's assembler can spend minutes on a long loop whose count it knows.
static Term hide_long_count(Emitter *e, Term end) {
    enum { LONG_COUNT = 256 };
    int64_t count;
    bool hides = e->isa == ISA_PTX && known_integer(end.ref, &count) && count > LONG_COUNT;
    return hides ? binary(e, OP_ADD, end, e->zero) : end;
}

// The test stands at the bottom, behind a guard, so that LLVM may hoist loads out of the body.
Loop loop_begin(Emitter *e, Term begin, Term end, int64_t step) {
    Loop loop = {.end = is_uniform(end) ? hide_long_count(e, end) : largest_lane(e, end),
                 .step = integer(e, step),
                 .outer_mask = e->mask};
    loop.counter = variable(e, begin, false);
    loop.guard = if_begin(e, binary(e, OP_LT, begin, loop.end));
    loop.cycle = cycle_begin(e);
    loop.index = get(e, loop.counter);
    if (!is_uniform(end))
        e->mask = mask_where(e, binary(e, OP_LT, loop.index, end));
    return loop;
}

void loop_end(Emitter *e, Loop loop) {
    Term next = binary(e, OP_ADD, loop.index, loop.step);
    set(e, loop.counter, next);
    continue_if(e, binary(e, OP_LT, next, loop.end), loop.cycle.exit);
    cycle_end(e, loop.cycle);
    if_end(e, loop.guard);
    e->mask = loop.outer_mask;
}

// ---- Masks ----

LLVMValueRef mask_where(const Emitter *e, Term condition) {
    LLVMValueRef lanes = vector_of(e, condition);
    return e->mask ? LLVMBuildAnd(e->builder, e->mask, lanes, "") : lanes;
}

LLVMValueRef mask_bits(const Emitter *e, LLVMValueRef mask) {
    LLVMTypeRef bits = LLVMIntTypeInContext(e->context, LLVMGetVectorSize(LLVMTypeOf(mask)));
    return LLVMBuildZExt(e->builder, LLVMBuildBitCast(e->builder, mask, bits, ""), memory_type(e, PLICA_I64), "");
}

LLVMValueRef bits_to_mask(const Emitter *e, LLVMValueRef bits) {
    LLVMValueRef cut = LLVMBuildTrunc(e->builder, bits, LLVMIntTypeInContext(e->context, (unsigned)e->lanes), "");
    return LLVMBuildBitCast(e->builder, cut, LLVMVectorType(scalar_type(e, PLICA_BOOL), (unsigned)e->lanes), "");
}

Term any_lane(const Emitter *e, LLVMValueRef mask) {
    return uniform(PLICA_BOOL, LLVMBuildIsNotNull(e->builder, mask_bits(e, mask), ""));
}

static Term lowest_bit(const Emitter *e, LLVMValueRef bits) {
    return uniform(PLICA_I64, call_simple(e, "llvm.cttz", REFS(bits, truth(e, true).ref)));
}

Term first_lane(const Emitter *e, LLVMValueRef mask) {
    return lowest_bit(e, mask_bits(e, mask));
}

Term count_lanes(const Emitter *e, LLVMValueRef mask) {
    return uniform(PLICA_I64, call_simple(e, "llvm.ctpop", REFS(mask_bits(e, mask))));
}

Term largest_lane(Emitter *e, Term term) {
    if (is_uniform(term))
        return term;
    Term active = e->mask ? choose(e, varying(PLICA_BOOL, e->mask), term, integer(e, 0)) : term;
    return uniform(PLICA_I64, call_simple(e, "llvm.vector.reduce.smax", REFS(vector_of(e, active))));
}

// ---- One lane at a time ----

Spilled spill(const Emitter *e, Term term) {
    if (term.narrower)
        return (Spilled){term, spill(e, *term.narrower).buffer};
    if (!term.varying || term.home)
        return (Spilled){term, term.home};
    LLVMValueRef stored = to_memory(e, term.type, term.ref);
    LLVMValueRef buffer = stack_room(e, LLVMTypeOf(stored));
    LLVMBuildStore(e->builder, stored, buffer);
    return (Spilled){term, buffer};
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

LaneLoop lanes_begin(Emitter *e, LLVMValueRef mask) {
    LaneLoop loop = {.lanes = e->lanes, .outer_mask = e->mask};
    LLVMValueRef bits = mask ? mask_bits(e, mask) : integer(e, (int64_t)(UINT64_MAX >> (64 - e->lanes))).ref;
    loop.left = variable(e, uniform(PLICA_I64, bits), false);
    loop.cycle = cycle_begin(e);
    e->lanes = 1;
    e->mask = NULL;
    Term left = get(e, loop.left);
    continue_if(e, with(e, OP_NE, left, 0), loop.cycle.exit);
    loop.lane = lowest_bit(e, left.ref);
    set(e, loop.left, binary(e, OP_AND, left, with(e, OP_SUB, left, 1)));
    return loop;
}

void lanes_end(Emitter *e, LaneLoop loop) {
    cycle_end(e, loop.cycle);
    e->lanes = loop.lanes;
    e->mask = loop.outer_mask;
}
