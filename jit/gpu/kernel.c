// A kernel's entry points:
//
//     __global__ void phase(Grid grid, Frame frame) {
//         if (grid.wary && *grid.stop) return;
//         for (item = this team; item < grid.items; item += all teams)
//             { start; span(the item's part of its row); finish; }
//     }
//
// A whole fold starts and finishes once for each team. A kernel inside one that lends its team has every row in turn.
#include "jit/gpu/march.h"

// A scan whose elements wait in up to half of SHARED_REGISTERS is held to them, so that two blocks run side by side.
enum { MOST_UNROLLED_NODES = 256, SHARED_REGISTERS = 128 };

March new_march(Gpu *gpu, const Kernel *kernel, Phase phase, Team team) {
    Term zero = integer(&gpu->cpu.e, 0);
    return (March){new_sweep(&gpu->cpu, kernel, phase), gpu, team, .run = 1, .runs = 1, .row = zero, .part = zero};
}

// ---- Kernels inside kernels ----

static void emit_rows(March *m, int axis) {
    Emitter *e = m->s.e;
    Term size = term_of(e, operand(m->s.kernel->node, axis));
    if (axis < m->s.rank - 1) {
        Loop loop = loop_begin(e, integer(e, 0), size, 1);
        set_index(&m->s, axis, loop.index);
        emit_rows(m, axis + 1);
        loop_end(e, loop);
    } else if (m->s.kernel->sinks.folds_whole) {
        emit_span(m, integer(e, 0), size);
    } else {
        start_tallies(m);
        emit_span(m, integer(e, 0), size);
        finish_tallies(m, m->part);
    }
}

static void emit_all_rows(March *m) {
    bool whole = m->s.kernel->sinks.folds_whole;
    if (whole)
        start_tallies(m);
    emit_rows(m, 0);
    if (whole)
        finish_tallies(m, m->part);
}

// The barriers keep the readers of a slot's old array, the writers of its new one and their readers apart.
static void emit_shared(Gpu *gpu, const Kernel *kernel) {
    Team team = gpu->inner;
    March m = new_march(gpu, kernel, PHASE_MAIN, team);
    Weight weight = kernel->weight;
    m.runs = weight.kernels || weight.loops ? 1 : (uint8_t)gpu->cpu.variant[VARIANT_RUNS];
    while (m.runs > 1 && m.runs * weight.nodes > MOST_UNROLLED_NODES)
        m.runs /= 2;
    bind_sink_results(&m.s);
    barrier(m.s.e, weight.arrays ? team : TEAM_THREAD);
    gpu->inner = TEAM_THREAD;
    emit_all_rows(&m);
    gpu->inner = team;
    barrier(m.s.e, weight.arrays ? team : TEAM_THREAD);
    leave_if_bereft(gpu);
}

static void emit_inner(Emitter *e, const Node *node) {
    Gpu *gpu = (Gpu *)e;
    if (gpu->inner && node->op == OP_KERNEL)
        emit_shared(gpu, kernel_of(e->plan, node));
    else
        emit_skeleton(e, node);
}

// ---- Items ----

static Term count_along(const March *m, int axis) {
    return frame_entry(m->s.e, offsetof(Frame, counts), axis);
}

static void enter_row(March *m, Term row) {
    for (int axis = m->s.rank - 2; axis >= 0; axis--)
        set_index(&m->s, axis, axis ? split_off(m->s.e, &row, count_along(m, axis)) : row);
}

// Threads that each fold a part take neighbouring rows, which is where such a launch has its neighbouring elements.
static Term enter_item(March *m, Term item) {
    Emitter *e = m->s.e;
    Term row = m->s.rank > 1 ? item : integer(e, 0);
    m->part = item;
    if (m->s.rank > 1 && !m->team && m->s.kernel->sinks.folds_rows)
        row = split_off(e, &m->part, GRID_INTEGER(m->gpu, share));
    else if (m->s.rank > 1)
        m->part = split_off(e, &row, count_along(m, m->s.rank - 1));
    enter_row(m, row);
    return row;
}

// A linked part is one step, so what is left after the wide ones is cut into narrow ones.
static Term linked_begin(March *m, Term size, Term *extent) {
    Emitter *e = m->s.e;
    int64_t step = (int64_t)BLOCK_THREADS * m->run * m->runs;
    Term wide = binary(e, OP_MIN, m->part, with(e, OP_SHR, size, __builtin_ctzll(step)));
    Term begin =
        binary(e, OP_ADD, with(e, OP_MUL, wide, step - BLOCK_THREADS), with(e, OP_MUL, m->part, BLOCK_THREADS));
    *extent = choose(e, binary(e, OP_LE, with(e, OP_ADD, with(e, OP_MUL, m->part, step), step), size), integer(e, step),
                     integer(e, BLOCK_THREADS));
    return begin;
}

static void emit_part(March *m) {
    Emitter *e = m->s.e;
    int last = m->s.rank - 1;
    Term extent = last < 0 ? integer(e, 1) : frame_entry(e, offsetof(Frame, extents), last);
    Term size = last < 0 ? extent : frame_entry(e, offsetof(Frame, sizes), last);
    Term begin = m->linked ? linked_begin(m, size, &extent) : binary(e, OP_MUL, m->part, extent);
    emit_span(m, begin, binary(e, OP_ADD, begin, binary(e, OP_MIN, extent, binary(e, OP_SUB, size, begin))));
}

static void emit_items(March *m, Team team) {
    Emitter *e = m->s.e;
    Loop items = stride_begin(e, team_number(e, team), GRID_INTEGER(m->gpu, items), team_count(e, team));
    m->row = enter_item(m, items.index);
    start_tallies(m);
    if (m->s.kernel->node->traits.segmented)
        fill_empty_segments(m);
    emit_part(m);
    finish_tallies(m, m->part);
    loop_end(e, items);
}

// The blocks are fixed by the shape, however many teams there are to run them.
static void emit_whole_fold(March *m, Team team) {
    Emitter *e = m->s.e;
    Term count = load_integer(e, e->frame, offsetof(Frame, blocks)), share = GRID_INTEGER(m->gpu, share);
    Term all = GRID_INTEGER(m->gpu, items);
    Loop blocks = stride_begin(e, team_number(e, team), count, team_count(e, team));
    Term first = binary(e, OP_MUL, blocks.index, share);
    start_tallies(m);
    Loop items = m->s.kernel->sinks.ordered
                     ? loop_begin(e, first, binary(e, OP_MIN, binary(e, OP_ADD, first, share), all), 1)
                     : stride_begin(e, blocks.index, all, count);
    enter_item(m, items.index);
    emit_part(m);
    loop_end(e, items);
    finish_tallies(m, blocks.index);
    loop_end(e, blocks);
}

// ---- Phases ----

static void emit_elements(Gpu *gpu, Phase phase) {
    const Variant *variant = gpu->cpu.variant;
    Team team = (Team)variant[VARIANT_TEAM];
    gpu->inner = variant[VARIANT_LENDS] ? team : TEAM_THREAD;
    March m = new_march(gpu, gpu->cpu.root, phase, gpu->inner ? TEAM_THREAD : team);
    m.sharers = gpu->inner;
    m.run = (uint8_t)variant[VARIANT_RUN];
    m.runs = gpu->inner ? 1 : (uint8_t)variant[VARIANT_RUNS];
    m.linked = is_linked(m.s.kernel, team);
    if (m.linked && m.run * m.runs * waiting_bytes(m.s.kernel) <= SHARED_REGISTERS / 2 * 4)
        limit_registers(m.s.e, SHARED_REGISTERS);
    begin_private_copy(gpu);
    (m.s.kernel->sinks.folds_whole ? emit_whole_fold : emit_items)(&m, team);
    merge_private_copy(gpu);
}

static void emit_combination(Gpu *gpu) {
    Emitter *e = &gpu->cpu.e;
    March m = new_march(gpu, gpu->cpu.root, PHASE_COMBINE, combining_team(gpu->cpu.root));
    Loop rows = stride_begin(e, team_number(e, m.team), GRID_INTEGER(gpu, items), team_count(e, m.team));
    enter_row(&m, m.row = rows.index);
    combine_partials(&m);
    loop_end(e, rows);
}

static void emit_phase(Gpu *gpu, Phase phase, const char *name) {
    Emitter *e = &gpu->cpu.e;
    begin_entry(e, name, (size_t[]){sizeof(Grid), sizeof(Frame) + sizeof(Word) * (size_t)gpu->cpu.root->words}, 2);
    gpu->grid = LLVMGetParam(e->function, 0);
    e->frame = LLVMGetParam(e->function, 1);
    prepare_platform(gpu);
    bind_frame_words(&gpu->cpu);
    leave_together_if_stopped(gpu);
    if (phase == PHASE_COMBINE)
        emit_combination(gpu);
    else
        emit_elements(gpu, phase);
    LLVMBuildRetVoid(e->builder);
}

static unsigned phases_of(const Kernel *kernel) {
    bool folds = (kernel->sinks.folds_whole || kernel->sinks.folds_rows) && !is_chained(kernel);
    bool claims = kernel->permute && kernel->permute->traits.rows;
    return 1 << PHASE_MAIN | (unsigned)claims << PHASE_REDUCE | (unsigned)folds << PHASE_COMBINE;
}

unsigned emit_gpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, const Plan *plan,
                         const Kernel *kernel, const Variant *variant, const char *const *names) {
    if (kernel->weight.calls)
        arena_fail(arena, error_at(PLICA_ERROR_DEVICE, kernel->node->site, NULL,
                                   "a function of the host's cannot be called for each element on a GPU"));
    Gpu gpu = {new_cpu(arena, module, builder, ISA_PTX, plan, kernel, variant)};
    gpu.cpu.e.emit_skeleton = emit_inner;
    gpu.cpu.e.platform = &gpu_platform;
    unsigned phases = phases_of(kernel);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (phases >> phase & 1)
            emit_phase(&gpu, phase, names[phase]);
    return phases;
}
