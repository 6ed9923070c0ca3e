#include "jit/llvm/flow.h"

static LLVMBasicBlockRef new_block(const Emitter *e) {
    return LLVMAppendBasicBlockInContext(context_of(e), function_of(e), "");
}

static void move_to(const Emitter *e, LLVMBasicBlockRef block) {
    LLVMPositionBuilderAtEnd(e->builder, block);
}

LLVMValueRef begin_function(const Emitter *e, const char *name, LLVMTypeRef type) {
    LLVMValueRef function = LLVMAddFunction(e->module, name, type);
    move_to(e, LLVMAppendBasicBlockInContext(context_of(e), function, ""));
    return function;
}

// ---- Variables ----

LLVMValueRef stack_room(const Emitter *e, LLVMTypeRef type) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder), entry = LLVMGetEntryBasicBlock(function_of(e));
    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef room = LLVMBuildAlloca(e->builder, type, "");
    move_to(e, here);
    return room;
}

LLVMValueRef on_stack(const Emitter *e, LLVMValueRef value) {
    LLVMValueRef buffer = stack_room(e, LLVMTypeOf(value));
    LLVMBuildStore(e->builder, value, buffer);
    return buffer;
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

Variable variable_in_lanes(Emitter *e, Term initial, int lanes) {
    LaneScope outer = enter_lanes(e, lanes);
    Variable made = variable(e, initial, true);
    leave_lanes(e, outer);
    return made;
}

Term get(const Emitter *e, Variable variable) {
    LLVMValueRef ref = LLVMBuildLoad2(e->builder, variable_type(e, variable), variable.address, "");
    return (Term){ref, variable.type, variable.lanes > 1, 0};
}

void set(const Emitter *e, Variable variable, Term term) {
    if (variable.lanes > 1 && is_uniform(term)) {
        bool hides_ones = instruction_sets[e->isa].chains_ones && is_known(term, -1);
        term.ref = splat(e, hides_ones ? opaque(e, term).ref : term.ref, variable.lanes);
    } else if (variable.lanes > 1) {
        term.ref = vector_of(e, term);
    }
    LLVMBuildStore(e->builder, term.ref, variable.address);
}

// ---- Branches ----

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
    LLVMValueRef name = LLVMMDStringInContext(context_of(e), kind, sizeof kind - 1);
    set_metadata(e, LLVMGetLastInstruction(here), "prof", REFS(name, int32(e, 1), int32(e, 2000)));
    return branch;
}

void return_end(Emitter *e, Branch branch, int status) {
    e->platform->leave(e, status);
    move_to(e, branch.otherwise);
}

void poll_stop(Emitter *e) {
    e->platform->poll(e);
}

// ---- Loops ----

// Jumps to `block`, and goes on there.
static LLVMBasicBlockRef jump_on(const Emitter *e, LLVMBasicBlockRef block) {
    LLVMBuildBr(e->builder, block);
    move_to(e, block);
    return block;
}

Cycle short_cycle_begin(const Emitter *e) {
    LLVMBasicBlockRef head = jump_on(e, new_block(e));
    return (Cycle){head, new_block(e)};
}

Cycle cycle_begin(Emitter *e) {
    Cycle cycle = short_cycle_begin(e);
    if (polls_in_loops(e))
        poll_stop(e);
    return cycle;
}

void cycle_end(const Emitter *e, Cycle cycle) {
    LLVMBuildBr(e->builder, cycle.head);
    move_to(e, cycle.exit);
}

static Term hide_long_count(Emitter *e, Term end) {
    int64_t count, longest = instruction_sets[e->isa].longest_known_loop;
    bool hides = longest && known_integer(end.ref, &count) && count > longest;
    return hides ? portable_binary(e, OP_ADD, end, e->zero) : end;
}

// A function of the host's may be slow.
int64_t trips_per_lap(const Emitter *e) {
    return e->root->weight.calls ? 4 : 1024;
}

// Laps would hide from a GPU's tiles and teams the alignment on which their wide loads depend.
static bool may_take_laps(const Emitter *e) {
    return !e->schedule->gpu.tile_lanes && !e->schedule->gpu.cooperates;
}

// A loop that is known to take one lap needs no loop round it. Returns false if each trip has to poll instead.
static bool begin_lap(Emitter *e, Loop *loop, Term begin, int64_t step) {
    int64_t first, last, length = trips_per_lap(e) * step;
    bool is_short = known_integer(begin.ref, &first) && known_integer(loop->end.ref, &last) && last <= first + length;
    if (is_short) {
        poll_stop(e);
        return true;
    }
    if (!may_take_laps(e))
        return false;
    loop->lap = jump_on(e, new_block(e));
    poll_stop(e);
    Term start = get(e, loop->counter);
    Term left = portable_binary(e, OP_SUB, loop->end, start);
    loop->lap_end = portable_binary(e, OP_ADD, start, portable_with(e, OP_MIN, left, length));
    return true;
}

// The test stands at the bottom, behind a guard, so that LLVM may hoist loads out of the body.
Loop loop_begin(Emitter *e, Term begin, Term end, int64_t step) {
    Loop loop = {.end = is_uniform(end) ? hide_long_count(e, end) : largest_lane(e, end), .step = integer(e, step)};
    loop.counter = variable(e, begin, false);
    loop.guard = if_begin(e, portable_binary(e, OP_LT, begin, loop.end));
    loop.lap_end = loop.end;
    bool polls_by_laps = polls_in_loops(e) && begin_lap(e, &loop, begin, step);
    loop.cycle = polls_by_laps ? short_cycle_begin(e) : cycle_begin(e);
    loop.index = get(e, loop.counter);
    loop.outer = enter_where(e, is_uniform(end) ? truth(e, true) : portable_binary(e, OP_LT, loop.index, end));
    return loop;
}

void loop_end(Emitter *e, Loop loop) {
    Term next = portable_binary(e, OP_ADD, loop.index, loop.step);
    set(e, loop.counter, next);
    Branch in_lap = if_begin(e, portable_binary(e, OP_LT, next, loop.lap_end));
    cycle_end(e, (Cycle){loop.cycle.head, in_lap.otherwise});
    if (loop.lap) {
        Branch goes_on = rarely_begin(e, portable_binary(e, OP_LT, next, loop.end));
        cycle_end(e, (Cycle){loop.lap, goes_on.otherwise});
    }
    jump_on(e, loop.cycle.exit);
    if_end(e, loop.guard);
    leave_lanes(e, loop.outer);
}

LaneLoop lanes_begin(Emitter *e, LLVMValueRef mask) {
    LLVMValueRef bits = mask ? mask_bits(e, mask) : integer(e, (int64_t)(UINT64_MAX >> (64 - e->lanes))).ref;
    Variable remaining = variable(e, uniform(PLICA_I64, bits), false);
    LaneLoop loop = {.cycle = cycle_begin(e)};
    loop.outer = enter_lanes(e, 1);
    Term left = get(e, remaining);
    continue_if(e, portable_with(e, OP_NE, left, 0), loop.cycle.exit);
    loop.lane = lowest_bit(e, left.ref);
    set(e, remaining, portable_binary(e, OP_AND, left, portable_with(e, OP_SUB, left, 1)));
    return loop;
}

void lanes_end(Emitter *e, LaneLoop loop) {
    cycle_end(e, loop.cycle);
    leave_lanes(e, loop.outer);
}
