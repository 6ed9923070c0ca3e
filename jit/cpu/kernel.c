// A kernel's entry points:
//
//     int32_t phase(Worker *worker) {
//         frame = worker->frame;
//         (arguments) = frame->words;
//         for (tile = worker->first_tile; tile < worker->end_tile && !frame->stop; tile++)
//             sweep(box of tile);
//     }
#include "jit/cpu/cpu.h"
#include "jit/cpu/permute/permute.h"

#include <string.h>

static void use_private_copies(Emitter *e) {
    LLVMValueRef targets = load_pointer(e, e->worker, offsetof(Worker, targets));
    EACH (result, e->root->permute->results)
        e->views[result->id]->data = load_pointer(e, targets, (size_t)result_at * sizeof(void *));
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
    Term usual = integer(s->e, s->e->schedule->prefetch_distance);
    if (s->phase != PHASE_MAIN || !is_chained(s->kernel) || is_segmented(s->kernel) || !s->along)
        return usual;
    return binary(s->e, OP_MAX, load_integer(s->e, s->e->worker, offsetof(Worker, ahead)), usual);
}

static void emit_tile(Emitter *e, Phase phase, Term tile, Carrier *tally) {
    Sweep s = new_sweep(e, e->root, phase);
    if (phase == PHASE_COMBINE && e->root->permute) {
        if (e->schedule->strategy == STRATEGY_QUEUED)
            drain_tile_queue(&s);
        else
            emit_merge(&s, tile);
        return;
    }
    // A fold's second phase has one tile for all the blocks of a row.
    if (phase == PHASE_COMBINE && !is_chained(e->root))
        tile = binary(e, OP_MUL, tile, block_count(e));
    bool takes_part = phase == PHASE_REDUCE && is_contracted(&s);
    Term parts = takes_part ? load_integer(e, e->frame, offsetof(Frame, parts)) : integer(e, 1);
    find_box(&s, takes_part ? binary(e, OP_DIV, tile, parts) : tile);
    if (s.nest->whole_rows)
        use_whole_rows(&s);
    s.permute = tally;
    LLVMValueRef ahead = prefetch_distance(&s).ref;
    EACH (argument, e->root->arguments)
        if (argument.role != ROLE_SCALAR && argument.role != ROLE_PARTIAL)
            e->views[argument.value->id]->ahead = ahead;
    if (takes_part)
        contract_part(&s, binary(e, OP_MOD, tile, parts));
    else
        emit_sweep(&s);
}

// Aligns the stack to a register, so that no spilled register straddles two cache lines, wherever the caller's stack
// lies.
static void align_stack(const Emitter *e) {
    unsigned kind = LLVMGetEnumAttributeKindForName("alignstack", strlen("alignstack"));
    LLVMAddAttributeAtIndex(function_of(e), (unsigned)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context_of(e), kind, (uint64_t)vector_bytes(e)));
}

static void emit_phase(Emitter *e, Phase phase, const char *name) {
    LLVMTypeRef type = LLVMFunctionType(memory_type(e, PLICA_I32), TYPES(pointer_type(e)), false);
    begin_function(e, name, type);
    align_stack(e);
    e->worker = LLVMGetParam(function_of(e), 0);
    e->frame = load_pointer(e, e->worker, offsetof(Worker, frame));
    e->zero = load_integer(e, e->frame, offsetof(Frame, zero));
    load_arguments(e);
    if (phase == PHASE_MAIN && updates_copies(e->schedule->strategy))
        use_private_copies(e);
    Carrier *tally = phase == PHASE_MAIN && e->schedule->tallies ? begin_tally(e) : NULL;
    Loop tiles = loop_begin(e, load_integer(e, e->worker, offsetof(Worker, first_tile)),
                            load_integer(e, e->worker, offsetof(Worker, end_tile)), 1);
    poll_stop(e);
    emit_tile(e, phase, tiles.index, tally);
    loop_end(e, tiles);
    if (tally)
        end_tally(e, tally);
    if (phase == PHASE_MAIN && e->schedule->streams)
        fence_streams(e);
    LLVMBuildRet(e->builder, int32(e, KERNEL_OK));
}

unsigned emit_cpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
                         const Schedule *schedule, const char *const *names) {
    Emitter e = new_emitter(arena, module, builder, isa, kernel, schedule);
    e.platform = &cpu_platform;
    unsigned phases = schedule->phases;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (phases >> phase & 1)
            emit_phase(&e, phase, names[phase]);
    return phases;
}
