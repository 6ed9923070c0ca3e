// What a GPU does where a CPU's kernel would return a status or call into C:
//
//     fail:   if (!atomic_exchange(grid.signals->stop, 1)) *grid.failure = (status, kernel, shown);  exit;
//     print:  line = atomic_add(grid.signals->printed, 1);  if (line < 100) grid.lines[line] = (status, kernel, shown);
//     grow:   slot = the team's shared memory if it has room, and otherwise grid.heap + atomic_add(taken, bytes);
//             small arrays have their room on the stack from the start, and mostly end up in registers
//     maths:  libdevice's
#include "jit/gpu/sorting.h"
#include "lib/ir/message.h"

enum { TICKS_PER_POLL = 256 };

// More than any device has, yet every thread can ask for it without overflowing the count.
static const int64_t TOO_MANY_BYTES = INT64_C(1) << 40;

static void fill_slot(Emitter *e, LLVMValueRef slot, LLVMValueRef data, Term bytes) {
    LLVMBuildStore(e->builder, data, member_address(e, slot, offsetof(Slot, data)));
    LLVMBuildStore(e->builder, bytes.ref, member_address(e, slot, offsetof(Slot, capacity)));
}

// Slots trade their memory, so all get as much.
static void fill_from_stack(Emitter *e, LLVMValueRef slots, int count, int bytes) {
    for (int slot = 0; slot < count && bytes; slot++) {
        LLVMValueRef room = stack_room(e, LLVMArrayType2(memory_type(e, PLICA_U8), (uint64_t)bytes));
        LLVMSetAlignment(room, WIDEST_ACCESS);
        fill_slot(e, member_address(e, slots, sizeof(Slot) * (size_t)slot), room, integer(e, bytes));
    }
}

// One slot more than the kernel's, for sorting.
void prepare_platform(Gpu *gpu) {
    Emitter *e = &gpu->e;
    LLVMTypeRef word = memory_type(e, PLICA_I64);
    int slot_count = e->root->slot_count + 1;
    LLVMValueRef slots = stack_room(e, LLVMArrayType2(word, slot_count * sizeof(Slot) / sizeof(Word)));
    LLVMBuildStore(e->builder, LLVMConstNull(LLVMGetAllocatedType(slots)), slots);
    fill_from_stack(e, slots, slot_count, gpu->e.schedule->gpu.stack * WIDEST_ACCESS);
    e->worker = stack_room(e, LLVMArrayType2(word, sizeof(Worker) / sizeof(Word)));
    LLVMBuildStore(e->builder, slots, member_address(e, e->worker, offsetof(Worker, slots)));
    e->zero = load_integer(e, e->frame, offsetof(Frame, zero));
    gpu->ticks = variable(e, constant(e, PLICA_U32, (Scalar){0}), false);
    gpu->shared_used = variable(e, integer(e, 0), false);
}

// ---- Failing ----

static LLVMValueRef stop_address(Gpu *gpu) {
    return member_address(&gpu->e, GRID_POINTER(gpu, signals), offsetof(Signals, stop));
}

static void record_failure(Gpu *gpu, LLVMValueRef failure, int status) {
    Emitter *e = &gpu->e;
    LLVMBuildStore(e->builder, integer(e, status).ref, member_address(e, failure, offsetof(Failure, status)));
    LLVMBuildStore(e->builder, GRID_INTEGER(gpu, kernel).ref, member_address(e, failure, offsetof(Failure, kernel)));
    if (status < FIRST_CHECK)
        return;
    EACH (value, shown_operands(e->root->checks.items[status - FIRST_CHECK])) {
        LLVMValueRef shown = member_address(e, failure, offsetof(Failure, shown) + sizeof(Scalar) * (size_t)value_at);
        LLVMBuildStore(e->builder, to_memory(e, value->type, term_of(e, value).ref), shown);
    }
}

// A thread that has left counts as present at every barrier and shuffle.
static void leave(Emitter *e, int status) {
    Gpu *gpu = (Gpu *)e;
    if (status != KERNEL_OK) {
        Term was = atomic_at(e, LLVMAtomicRMWBinOpXchg, row_at(e, PLICA_I32, stop_address(gpu)), integer(e, 0),
                             constant(e, PLICA_I32, (Scalar){.i = 1}));
        Branch first = if_begin(e, with(e, OP_EQ, was, 0));
        record_failure(gpu, GRID_POINTER(gpu, failure), status);
        if_end(e, first);
    }
    fence(e); // whoever misses this thread then sees `stop`
    instruction(e, 0, "exit;", "~{memory}", NULL, 0);
    LLVMBuildUnreachable(e->builder);
}

static Term stop_flag(Gpu *gpu) {
    return instruction(&gpu->e, PLICA_U32, "ld.relaxed.gpu.u32 $0, [$1];", "=r,l", REFS(stop_address(gpu)));
}

static void leave_unless_zero(Emitter *e, Term flag) {
    return_end(e, rarely_begin(e, with(e, OP_NE, flag, 0)), KERNEL_OK);
}

static Branch if_may_be_stopped(Gpu *gpu) {
    return if_begin(&gpu->e, with(&gpu->e, OP_NE, GRID_INTEGER(gpu, may_be_stopped), 0));
}

void leave_together_if_stopped(Gpu *gpu) {
    Emitter *e = &gpu->e;
    Branch may_be_stopped = if_may_be_stopped(gpu);
    Variable seen = variable(e, constant(e, PLICA_U32, (Scalar){0}), false);
    Branch first = if_begin(e, with(e, OP_EQ, team_in_block(e, TEAM_THREAD), 0));
    set(e, seen, stop_flag(gpu));
    if_end(e, first);
    leave_unless_zero(e, count_in_team(e, TEAM_BLOCK, with(e, OP_NE, get(e, seen), 0)));
    if_end(e, may_be_stopped);
}

// Whether some of a team's threads may leave before the rest. A cooperative team meets the outer body's checks
// together.
static bool may_split(const Gpu *gpu) {
    const Kernel *root = gpu->e.root;
    int checks = root->weight.checks;
    EACH (node, root->node->body->nodes)
        checks -= node->op == OP_CHECK && !is_chained(root);
    bool may_be_stopped = root->weight.loops || polls_in_loops(&gpu->e);
    bool may_lack_memory = is_chained(root) && has_local_arrays(root);
    return checks || may_be_stopped || may_lack_memory;
}

// A team that waits for no other need only count itself. Threads that look back also leave one by one, when the part
// that they wait for has not started.
void leave_if_team_broke(Gpu *gpu) {
    Emitter *e = &gpu->e;
    Team team = gpu->e.schedule->gpu.team;
    if (may_split(gpu) && !looks_back(gpu->e.root, team)) {
        leave_unless_zero(e, with(e, OP_SUB, count_in_team(e, team, truth(e, true)), team_threads(team)));
    } else if (may_split(gpu)) {
        leave_unless_zero(e, stop_flag(gpu));
    } else if (is_chained(gpu->e.root)) {
        Branch may_be_stopped = if_may_be_stopped(gpu);
        leave_unless_zero(e, stop_flag(gpu));
        if_end(e, may_be_stopped);
    }
}

// Every thread reading one word on every trip would be all that a short loop did.
static void poll(Emitter *e) {
    Gpu *gpu = (Gpu *)e;
    Term ticks = with(e, OP_ADD, get(e, gpu->ticks), 1);
    set(e, gpu->ticks, ticks);
    Branch due = rarely_begin(e, with(e, OP_EQ, with(e, OP_AND, ticks, TICKS_PER_POLL - 1), 0));
    leave_unless_zero(e, stop_flag(gpu));
    if_end(e, due);
}

// ---- Printing ----

// A cooperative team is one element, and has one line.
static void print(Emitter *e, const Node *node) {
    Gpu *gpu = (Gpu *)e;
    Branch leader = leader_begin(e, gpu->inner_team);
    LLVMValueRef printed = member_address(e, GRID_POINTER(gpu, signals), offsetof(Signals, printed));
    Term line = atomic_at(e, LLVMAtomicRMWBinOpAdd, row_at(e, PLICA_I64, printed), integer(e, 0), integer(e, 1));
    Branch has_room = if_begin(e, with(e, OP_LT, line, MOST_LAMBDA_LINES));
    Term offset = with(e, OP_MUL, line, sizeof(Failure));
    record_failure(gpu, address_of(e, row_at(e, PLICA_U8, GRID_POINTER(gpu, lines)), &offset).base,
                   FIRST_CHECK + e->root->facts[node->id].check);
    if_end(e, has_room);
    if_end(e, leader);
}

// ---- Local arrays ----

static void grow_in_heap(Gpu *gpu, LLVMValueRef slot, Term bytes) {
    Emitter *e = &gpu->e;
    Variable taken = variable(e, integer(e, 0), false);
    Branch leader = leader_begin(e, gpu->inner_team);
    set(e, taken,
        atomic_at(e, LLVMAtomicRMWBinOpAdd, row_at(e, PLICA_I64, GRID_POINTER(gpu, heap)), integer(e, 0), bytes));
    if_end(e, leader);
    Term start = with(e, OP_ADD, from_leader(e, gpu->inner_team, get(e, taken)), HEAP_HEADER);
    if (gpu->inner_team)
        leave_if_team_broke(gpu);
    Term fits = binary(e, OP_INSIDE, binary(e, OP_ADD, start, bytes), GRID_INTEGER(gpu, heap_bytes));
    return_end(e, rarely_begin(e, unary(e, OP_NOT, fits)), KERNEL_OUT_OF_MEMORY);
    fill_slot(e, slot, address_of(e, row_at(e, PLICA_U8, GRID_POINTER(gpu, heap)), &start).base, bytes);
}

// Nothing is given back until the kernel ends, so a slot at least doubles.
static void grow(Emitter *e, LLVMValueRef slot, Term bytes) {
    Gpu *gpu = (Gpu *)e;
    if (gpu->e.schedule->gpu.stack) {
        return_end(e, rarely_begin(e, truth(e, true)), KERNEL_OUT_OF_MEMORY);
        return;
    }
    bytes = binary(e, OP_MAX, bytes, with(e, OP_MUL, load_integer(e, slot, offsetof(Slot, capacity)), 2));
    bytes = with(e, OP_AND, with(e, OP_ADD, with(e, OP_MIN, bytes, TOO_MANY_BYTES), WIDEST_ACCESS - 1), -WIDEST_ACCESS);
    Term used = get(e, gpu->shared_used), room = GRID_INTEGER(gpu, shared_bytes), next = binary(e, OP_ADD, used, bytes);
    Branch fits = if_begin(e, binary(e, OP_LE, next, room));
    Term start = binary(e, OP_ADD, binary(e, OP_MUL, team_in_block(e, gpu->inner_team), room), used);
    fill_slot(e, slot, address_of(e, shared_row(e, PLICA_U8, 0), &start).base, bytes);
    set(e, gpu->shared_used, next);
    if_else(e, &fits);
    grow_in_heap(gpu, slot, bytes);
    if_end(e, fits);
}

// ---- Maths ----

// A copy of a float that no compiler can know. Every grid has one dimension, so a block's third coordinate is zero. It
// goes into the highest word, since some instructions read no other.
static LLVMValueRef concealed(Emitter *e, Term term) {
    Term words[2], zero = uniform(PLICA_U32, call_intrinsic(e, "llvm.nvvm.read.ptx.sreg.ctaid.z", NULL, 0, NULL, 0));
    int count = word_count(term.type);
    for (int word = 0; word < count; word++)
        words[word] = nth_word(e, term, word);
    words[count - 1] = binary(e, OP_XOR, words[count - 1], zero);
    return from_words(e, term.type, words).ref;
}

// libdevice uses approximate instructions. Given a constant, such as an unrolled loop's counter, the assembler would
// work one out itself, to other bits than the device's.
static LLVMValueRef maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef operands[] = {concealed(e, uniform(type, x)), concealed(e, uniform(type, y))};
    const char *name = arena_format(e->arena, "__nv_%s%s", op == OP_MOD ? "fmod" : operators[op].spelling,
                                    type == PLICA_F32 ? "f" : "");
    return call_pure(e, name, scalar_type(e, type), operands, operators[op].arity);
}

const Platform gpu_platform = {emit_inner, leave, poll, grow, sort_locally, print, maths, emit_alone};
