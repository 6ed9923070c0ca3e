// Fences and barriers are inline PTX: LLVM 19 cannot select the first, and later versions rename the second.
#include "jit/gpu/threads.h"

#include <string.h>

enum { SHARED_SPACE = 3, LINE_BYTES = 128 };

static unsigned attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static LLVMAttributeRef attribute(const Emitter *e, const char *name, uint64_t value) {
    return LLVMCreateEnumAttribute(context_of(e), attribute_kind(name), value);
}

void begin_entry(Emitter *e, const char *name, const size_t *sizes, int count) {
    LLVMTypeRef pointers[] = {pointer_type(e), pointer_type(e)};
    begin_function(e, name, LLVMFunctionType(LLVMVoidTypeInContext(context_of(e)), pointers, (unsigned)count, false));
    LLVMSetFunctionCallConv(function_of(e), LLVMPTXKernelCallConv);
    LLVMAddAttributeAtIndex(function_of(e), (unsigned)LLVMAttributeFunctionIndex, attribute(e, "convergent", 0));
    for (int at = 0; at < count; at++) {
        LLVMTypeRef words = LLVMArrayType2(memory_type(e, PLICA_I64), sizes[at] / sizeof(Word));
        LLVMAddAttributeAtIndex(function_of(e), at + 1,
                                LLVMCreateTypeAttribute(context_of(e), attribute_kind("byval"), words));
        LLVMAddAttributeAtIndex(function_of(e), at + 1, attribute(e, "align", sizeof(Word)));
    }
}

// LLVM reads the annotation up to version 20, and the attribute from then on.
void limit_registers(const Emitter *e, int count) {
    LLVMValueRef name = LLVMMDStringInContext(context_of(e), "maxnreg", strlen("maxnreg"));
    LLVMAddNamedMetadataOperand(e->module, "nvvm.annotations",
                                LLVMMDNodeInContext(context_of(e), REFS(function_of(e), name, int32(e, count))));
    LLVMAddTargetDependentFunctionAttr(function_of(e), "nvvm.maxnreg", arena_format(e->arena, "%d", count));
}

Term instruction(const Emitter *e, Type type, const char *text, const char *constraints, LLVMValueRef *operands,
                 int count) {
    LLVMTypeRef result = type ? scalar_type(e, type) : LLVMVoidTypeInContext(context_of(e));
    LLVMValueRef code = LLVMGetInlineAsm(function_type(e, result, operands, count), text, strlen(text), constraints,
                                         strlen(constraints), true, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = call_address(e, code, result, operands, count);
    LLVMAddCallSiteAttribute(call, (unsigned)LLVMAttributeFunctionIndex, attribute(e, "convergent", 0));
    return uniform(type, call);
}

Term pinned(const Emitter *e, Term term) {
    return term.type == PLICA_F32 ? instruction(e, term.type, "mov.f32 $0, $1;", "=f,f", REFS(term.ref))
                                  : instruction(e, term.type, "mov.f64 $0, $1;", "=d,d", REFS(term.ref));
}

// ---- Teams ----

static Term special(const Emitter *e, const char *name) {
    return uniform(PLICA_U32,
                   call_intrinsic(e, arena_format(e->arena, "llvm.nvvm.read.ptx.sreg.%s", name), NULL, 0, NULL, 0));
}

Term member_number(Emitter *e, Team team) {
    if (team == TEAM_THREAD)
        return integer(e, 0);
    return cast_term(e, PLICA_I64, with(e, OP_AND, special(e, "tid.x"), team_threads(team) - 1));
}

static Term in_teams(Emitter *e, Team team, const char *threads) {
    return cast_term(e, PLICA_I64, with(e, OP_SHR, special(e, threads), __builtin_ctz(team_threads(team))));
}

Term team_in_block(Emitter *e, Team team) {
    return team == TEAM_BLOCK ? integer(e, 0) : in_teams(e, team, "tid.x");
}

Term teams_per_block(Emitter *e, Team team) {
    return team == TEAM_BLOCK ? integer(e, 1) : in_teams(e, team, "ntid.x");
}

static Term teams_in(Emitter *e, Team team, const char *blocks) {
    return binary(e, OP_MUL, cast_term(e, PLICA_I64, special(e, blocks)), teams_per_block(e, team));
}

Term team_number(Emitter *e, Team team) {
    return binary(e, OP_ADD, teams_in(e, team, "ctaid.x"), team_in_block(e, team));
}

Term team_count(Emitter *e, Team team) {
    return teams_in(e, team, "nctaid.x");
}

Term is_leader(Emitter *e, Team team) {
    return with(e, OP_EQ, member_number(e, team), 0);
}

Branch leader_begin(Emitter *e, Team team) {
    return if_begin(e, is_leader(e, team));
}

static Term leader_lane(Emitter *e, Team team) {
    return with(e, OP_AND, special(e, "tid.x"), WARP_THREADS - team_threads(team));
}

// The lanes of this thread's warp that are in its team, as bits.
static LLVMValueRef team_lanes(Emitter *e, Team team) {
    if (team != TEAM_QUARTER)
        return int32(e, -1);
    Term first = leader_lane(e, team);
    return LLVMBuildShl(e->builder, int32(e, (1 << team_threads(team)) - 1), first.ref, "");
}

void barrier(Emitter *e, Team team) {
    if (team == TEAM_BLOCK)
        instruction(e, 0, "barrier.sync 0;", "~{memory}", NULL, 0);
    else if (team)
        instruction(e, 0, "bar.warp.sync $0;", "r,~{memory}", REFS(team_lanes(e, team)));
}

void fence(const Emitter *e) {
    instruction(e, 0, "fence.acq_rel.gpu;", "~{memory}", NULL, 0);
}

void fence_in_block(const Emitter *e) {
    instruction(e, 0, "fence.acq_rel.cta;", "~{memory}", NULL, 0);
}

// ---- Within a warp ----

int word_count(Type type) {
    return type_size(type) == 8 ? 2 : 1;
}

static Type bits_type(Type type) {
    return type_in(type, FLOATS) || type == PLICA_F16 ? integer_as_wide(type) : type;
}

Term nth_word(Emitter *e, Term term, int word) {
    Term bits = reinterpret(e, bits_type(term.type), term);
    return cast_term(e, PLICA_U32, word ? with(e, OP_SHR, bits, 32) : bits);
}

Term from_words(Emitter *e, Type type, const Term *words) {
    Term bits = cast_term(e, bits_type(type), words[0]);
    if (word_count(type) == 2)
        bits = binary(e, OP_OR, bits, with(e, OP_SHL, cast_term(e, bits.type, words[1]), 32));
    return reinterpret(e, type, bits);
}

static Term exchange(Emitter *e, LLVMValueRef lanes, const char *name, Term term, LLVMValueRef lane, int last) {
    if (LLVMIsConstant(term.ref))
        return term;
    Term words[2];
    for (int word = 0; word < word_count(term.type); word++)
        words[word] =
            uniform(PLICA_U32,
                    call_intrinsic(e, name, NULL, 0, REFS(lanes, nth_word(e, term, word).ref, lane, int32(e, last))));
    return from_words(e, term.type, words);
}

Term from_lane(Emitter *e, Term term, Term lane) {
    return exchange(e, int32(e, -1), "llvm.nvvm.shfl.sync.idx.i32", term, cast_term(e, PLICA_I32, lane).ref,
                    WARP_THREADS - 1);
}

Term from_below(Emitter *e, Term term, int distance) {
    return exchange(e, int32(e, -1), "llvm.nvvm.shfl.sync.up.i32", term, int32(e, distance), 0);
}

// The second byte of a shuffle's last operand has the bits of the lane's number that it keeps.
Term from_group(Emitter *e, Term term, int lanes, int member) {
    return exchange(e, int32(e, -1), "llvm.nvvm.shfl.sync.idx.i32", term, int32(e, member),
                    (WARP_THREADS - lanes) << 8 | (WARP_THREADS - 1));
}

Term from_first(Emitter *e, Team team, Term term) {
    Term first = leader_lane(e, team);
    return exchange(e, team_lanes(e, team), "llvm.nvvm.shfl.sync.idx.i32", term, first.ref, WARP_THREADS - 1);
}

Term from_leader(Emitter *e, Team team, Term term) {
    if (team != TEAM_BLOCK)
        return team ? from_first(e, team, term) : term;
    const View *shared = shared_row(e, term.type, 1);
    barrier(e, team);
    Branch leader = leader_begin(e, team);
    store_at(e, shared, integer(e, 0), term);
    if_end(e, leader);
    barrier(e, team);
    return load_at(e, shared, integer(e, 0));
}

Term from_partner(Emitter *e, Team team, Term term, int flipped_bits) {
    return exchange(e, team_lanes(e, team), "llvm.nvvm.shfl.sync.bfly.i32", term, int32(e, flipped_bits),
                    WARP_THREADS - 1);
}

Term lanes_with(Emitter *e, LLVMValueRef address) {
    static const char match[] = "{ .reg .b32 active; activemask.b32 active; match.any.sync.b64 $0, $1, active; }";
    return instruction(e, PLICA_U32, match, "=r,l", REFS(address));
}

Term from_peer(Emitter *e, Term peers, Term term, Term lane) {
    return exchange(e, peers.ref, "llvm.nvvm.shfl.sync.idx.i32", term, lane.ref, WARP_THREADS - 1);
}

static Term vote(Emitter *e, Team team, Term condition) {
    return uniform(PLICA_U32,
                   call_intrinsic(e, "llvm.nvvm.vote.ballot.sync", NULL, 0, REFS(team_lanes(e, team), condition.ref)));
}

Term ballot(Emitter *e, Term condition) {
    return vote(e, TEAM_WARP, condition);
}

Term count_in_team(Emitter *e, Team team, Term condition) {
    static const char count[] = "{ .reg .pred p; setp.ne.u32 p, $1, 0; barrier.red.popc.u32 $0, 0, p; }";
    if (team == TEAM_BLOCK)
        return instruction(e, PLICA_U32, count, "=r,r", REFS(cast_term(e, PLICA_U32, condition).ref));
    return unary(e, OP_POPCOUNT, binary(e, OP_AND, vote(e, team, condition), uniform(PLICA_U32, team_lanes(e, team))));
}

Term lanes_before(Emitter *e, Term lanes) {
    return unary(e, OP_POPCOUNT, binary(e, OP_AND, lanes, special(e, "lanemask.lt")));
}

// ---- Memory ----

View *row_at(const Emitter *e, Type type, LLVMValueRef data) {
    return arena_copy(e->arena, &(View){data, type, 1, {integer(e, 1).ref}}, sizeof(View));
}

View *shared_row(const Emitter *e, Type type, int count) {
    LLVMTypeRef array = LLVMArrayType2(memory_type(e, type), (uint64_t)count);
    LLVMValueRef global = count ? NULL : LLVMGetNamedGlobal(e->module, "launched");
    global =
        global ? global : LLVMAddGlobalInAddressSpace(e->module, array, count ? "shared" : "launched", SHARED_SPACE);
    LLVMSetAlignment(global, WIDEST_ACCESS);
    if (count) {
        LLVMSetInitializer(global, LLVMGetUndef(array));
        LLVMSetLinkage(global, LLVMInternalLinkage);
    }
    return row_at(e, type, LLVMConstAddrSpaceCast(global, pointer_type(e)));
}

static Address place_in(Emitter *e, const View *row, Term index) {
    return address_of(e, row, (Term[]){cast_term(e, PLICA_I64, index)});
}

Term load_at(Emitter *e, const View *row, Term index) {
    return emit_load(e, place_in(e, row, index));
}

void store_at(Emitter *e, const View *row, Term index, Term value) {
    emit_store(e, place_in(e, row, index), value);
}

void prefetch_span(Emitter *e, Team team, const View *row, Term begin, Term end) {
    int line = LINE_BYTES / type_size(row->type);
    Term own = binary(e, OP_ADD, begin, with(e, OP_MUL, member_number(e, team), line));
    Loop lines = loop_begin(e, own, end, (int64_t)team_threads(team) * line);
    instruction(e, 0, "prefetch.L2 [$0];", "l", REFS(place_in(e, row, lines.index).base));
    loop_end(e, lines);
}

Variable variable_in_memory(Emitter *e, Term initial) {
    const View *room = row_at(e, PLICA_U8, stack_room(e, scalar_type(e, initial.type)));
    Variable made = {place_in(e, room, e->zero).base, initial.type, 1};
    set(e, made, initial);
    return made;
}

void forget_value(const Emitter *e, Variable variable) {
    instruction(e, 0, "", "l,~{memory}", REFS(variable.address));
}

void assume_aligned(Emitter *e, LLVMValueRef address) {
    Term bits = uniform(PLICA_I64, LLVMBuildPtrToInt(e->builder, address, scalar_type(e, PLICA_I64), ""));
    call_intrinsic(e, "llvm.assume", NULL, 0, REFS(with(e, OP_EQ, with(e, OP_AND, bits, WIDEST_ACCESS - 1), 0).ref));
}

Term atomic_at(Emitter *e, LLVMAtomicRMWBinOp op, const View *row, Term index, Term value) {
    return uniform(value.type, LLVMBuildAtomicRMW(e->builder, op, place_in(e, row, index).base, value.ref,
                                                  LLVMAtomicOrderingMonotonic, false));
}

// ---- Arithmetic ----

Term split_off(Emitter *e, Term *position, Term size) {
    Term whole = *position;
    *position = uniform(PLICA_I64, LLVMBuildUDiv(e->builder, whole.ref, size.ref, ""));
    return binary(e, OP_SUB, whole, binary(e, OP_MUL, *position, size));
}

Loop stride_begin(Emitter *e, Term begin, Term end, Term step) {
    Loop loop = loop_begin(e, begin, end, 1);
    loop.step = step;
    return loop;
}
