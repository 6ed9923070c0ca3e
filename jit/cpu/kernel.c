// A kernel's entry points:
//
//     int32_t phase(Worker *worker) {
//         frame = worker->frame;
//         (arguments) = frame->words;
//         for (tile = worker->first_tile; tile < worker->end_tile && !frame->stop; tile++)
//             sweep(box of tile);
//     }
#include "jit/cpu/cpu.h"

#include "jit/cpu/sweep.h"

#include <string.h>

static size_t word_offset(int word) {
    return offsetof(Frame, words) + (size_t)word * sizeof(Word);
}

// The constant that the schedule has for a word, if it `is_fixed`, or else the frame's.
static Term load_word(const Emitter *e, int word, bool is_fixed, int64_t constant) {
    return is_fixed ? integer(e, constant) : load_integer(e, e->frame, word_offset(word));
}

static Term load_scalar(const Cpu *cpu, Argument argument, const ArgumentSchedule *fixed) {
    const Emitter *e = &cpu->e;
    if (argument.is_size)
        return load_word(e, argument.word, fixed->sizes[0], fixed->sizes[0]);
    Type type = argument.value->type;
    LLVMValueRef address = member_address(e, e->frame, word_offset(argument.word));
    return uniform(type, from_memory(e, type, LLVMBuildLoad2(e->builder, memory_type(e, type), address, "")));
}

static bool is_target(const Kernel *kernel, const Value *array) {
    EACH (node, kernel->node->body->nodes)
        if (node->op == OP_PERMUTE && values_find(permute_targets(node), array) >= 0)
            return true;
    return false;
}

static View *load_view(Cpu *cpu, Argument argument, const ArgumentSchedule *fixed) {
    Emitter *e = &cpu->e;
    View *view = NEW(e->arena, View);
    *view = (View){
        .data = load_pointer(e, e->frame, word_offset(argument.word)), .rank = argument.rank, .flat = fixed->flat};
    view->distant = fixed->distant;
    view->type = argument_type(argument);
    view->argument = argument.role == ROLE_INPUT;
    view->prefetches = fixed->prefetches;
    view->constant = view->argument && !argument.in_step && !is_target(cpu->root, argument.value);
    for (int axis = 0; axis < argument.rank; axis++) {
        view->strides[axis] =
            load_word(e, argument.word + 1 + axis, has_fixed_stride(fixed, axis), fixed->strides[axis]).ref;
        view->sizes[axis] =
            load_word(e, argument.word + 1 + argument.rank + axis, fixed->sizes[axis], fixed->sizes[axis]);
    }
    if (fixed->table_entries)
        hold_table(e, view, fixed->table_entries);
    return view;
}

void bind_frame_words(Cpu *cpu) {
    EACH (argument, cpu->root->arguments) {
        int id = argument.value->id;
        const ArgumentSchedule *fixed = argument_schedule(cpu->schedule, argument_at);
        if (argument.role == ROLE_SCALAR)
            cpu->e.terms[id] = load_scalar(cpu, argument, fixed);
        else if (argument.role == ROLE_PARTIAL)
            cpu->partials[id] = load_view(cpu, argument, fixed);
        else
            cpu->e.views[id] = load_view(cpu, argument, fixed);
    }
}

static void use_private_copies(Cpu *cpu) {
    Emitter *e = &cpu->e;
    LLVMValueRef targets = load_pointer(e, e->worker, offsetof(Worker, targets));
    EACH (result, cpu->root->permute->results)
        e->views[result->id]->data = load_pointer(e, targets, (size_t)result_at * sizeof(void *));
}

Term frame_entry(const Emitter *e, size_t array, int axis) {
    return load_integer(e, e->frame, array + (size_t)axis * sizeof(int64_t));
}

static void find_box(Sweep *s, Term tile) {
    Emitter *e = s->e;
    s->block = tile;
    for (int axis = s->rank - 1; axis >= 0; axis--) {
        Term count = frame_entry(e, offsetof(Frame, counts), axis), place = tile;
        if (axis) {
            tile = uniform(PLICA_I64, LLVMBuildUDiv(e->builder, tile.ref, count.ref, ""));
            place = binary(e, OP_SUB, place, binary(e, OP_MUL, tile, count));
        }
        if (axis == s->rank - 1 && !folds_whole(s->kernel))
            s->block = place;
        Term extent = frame_entry(e, offsetof(Frame, extents), axis);
        Term origin = frame_entry(e, offsetof(Frame, origins), axis);
        s->begin[axis] = binary(e, OP_ADD, origin, binary(e, OP_MUL, place, extent));
        if (axis == s->rank - 1 && s->phase == PHASE_MAIN && is_chained(s->kernel))
            extent = binary(e, OP_MUL, extent,
                            with(e, OP_ADD, load_integer(e, e->worker, offsetof(Worker, joined_tiles)), 1));
        Term left = binary(e, OP_SUB, frame_entry(e, offsetof(Frame, sizes), axis), s->begin[axis]);
        s->end[axis] = binary(e, OP_ADD, s->begin[axis], binary(e, OP_MIN, extent, left));
    }
}

// Whole rows have a constant length, so their loop can be written out.
static void use_whole_rows(Sweep *s) {
    s->begin[s->rank - 1] = s->block = integer(s->e, 0);
    s->end[s->rank - 1] = term_of(s->e, operand(s->kernel->node, s->rank - 1));
}

// A scan's last phase finds its tile in the cache, and meanwhile fetches the one that the worker will reduce next.
static Term prefetch_distance(const Sweep *s) {
    Term usual = integer(s->e, s->cpu->schedule->prefetch_distance);
    if (s->phase != PHASE_MAIN || !is_chained(s->kernel) || is_segmented(s->kernel) || !s->along)
        return usual;
    return binary(s->e, OP_MAX, load_integer(s->e, s->e->worker, offsetof(Worker, ahead)), usual);
}

static void emit_tile(Cpu *cpu, Phase phase, Term tile) {
    Emitter *e = &cpu->e;
    Sweep s = new_sweep(cpu, cpu->root, phase);
    if (phase == PHASE_COMBINE && cpu->root->permute) {
        if (cpu->schedule->strategy == STRATEGY_QUEUED)
            drain_tile_queue(&s);
        else
            emit_merge(&s, tile);
        return;
    }
    // A fold's second phase has one tile for all the blocks of a row.
    if (phase == PHASE_COMBINE && !is_chained(cpu->root))
        tile = binary(e, OP_MUL, tile, block_count(e));
    find_box(&s, tile);
    if (s.nest->whole_rows)
        use_whole_rows(&s);
    if (cpu->schedule->strategy == STRATEGY_OWNED) {
        s.first_owned = load_integer(e, e->worker, offsetof(Worker, first_owned));
        s.owned_count = load_integer(e, e->worker, offsetof(Worker, owned_count));
    }
    LLVMValueRef ahead = prefetch_distance(&s).ref;
    EACH (argument, cpu->root->arguments)
        if (argument.role != ROLE_SCALAR && argument.role != ROLE_PARTIAL)
            e->views[argument.value->id]->ahead = ahead;
    emit_sweep(&s);
}

// Otherwise a register that is spilled may straddle two cache lines, or not, as the caller's stack happens to lie.
static void align_stack(const Emitter *e) {
    unsigned kind = LLVMGetEnumAttributeKindForName("alignstack", strlen("alignstack"));
    LLVMAddAttributeAtIndex(function_of(e), (unsigned)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context_of(e), kind, (uint64_t)vector_bytes(e)));
}

static void emit_phase(Cpu *cpu, Phase phase, const char *name) {
    Emitter *e = &cpu->e;
    LLVMTypeRef type = LLVMFunctionType(memory_type(e, PLICA_I32), TYPES(pointer_type(e)), false);
    begin_function(e, name, type);
    align_stack(e);
    e->worker = LLVMGetParam(function_of(e), 0);
    e->frame = load_pointer(e, e->worker, offsetof(Worker, frame));
    e->zero = load_integer(e, e->frame, offsetof(Frame, zero));
    bind_frame_words(cpu);
    if (phase == PHASE_MAIN && updates_copies(cpu->schedule->strategy))
        use_private_copies(cpu);
    if (phase == PHASE_MAIN && cpu->schedule->tallies)
        begin_tally(cpu);
    Loop tiles = loop_begin(e, load_integer(e, e->worker, offsetof(Worker, first_tile)),
                            load_integer(e, e->worker, offsetof(Worker, end_tile)), 1);
    poll_stop(e);
    emit_tile(cpu, phase, tiles.index);
    loop_end(e, tiles);
    if (cpu->tray)
        end_tally(cpu);
    if (phase == PHASE_MAIN && cpu->schedule->streams)
        fence_streams(e);
    LLVMBuildRet(e->builder, int32(e, KERNEL_OK));
}

Cpu new_cpu(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
            const Schedule *schedule) {
    int values = kernel->function->value_count;
    Cpu cpu = {.root = kernel, .schedule = schedule};
    cpu.e = (Emitter){.arena = arena, .root = kernel, .isa = isa, .module = module, .builder = builder, .lanes = 1};
    cpu.e.polls = schedule->polls;
    cpu.e.platform = &cpu_platform;
    cpu.e.terms = NEW_ARRAY(arena, Term, values);
    cpu.e.views = NEW_ARRAY(arena, View *, values);
    cpu.e.assumed = NEW_ARRAY(arena, Assumption, kernel->function->node_count);
    cpu.partials = NEW_ARRAY(arena, View *, values);
    cpu.members = NEW_ARRAY(arena, Term *, values);
    cpu.e.guards = NEW_ARRAY(arena, const Node *, values);
    cpu.placements = NEW_ARRAY(arena, View *, values);
    return cpu;
}

unsigned emit_cpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
                         const Schedule *schedule, const char *const *names) {
    Cpu cpu = new_cpu(arena, module, builder, isa, kernel, schedule);
    unsigned phases = schedule->phases;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (phases >> phase & 1)
            emit_phase(&cpu, phase, names[phase]);
    return phases;
}
