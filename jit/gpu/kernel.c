// A kernel's entry points:
//
//     __global__ void phase(Grid grid, Frame frame) {
//         if (grid.wary && grid.signals->stop) return;
//         for (item = this team; item < grid.items; item += all teams)
//             { start; span(the item's part of its row); finish; }
//     }
//
// A whole fold starts and finishes once for each team. Linked items are as many, but come from a counter.
#include "jit/gpu/march.h"

enum { SHARED_REGISTERS = 128, ALL_REGISTERS = 255 };

March new_march(Gpu *gpu, const Kernel *kernel, Phase phase, Team team) {
    Term zero = integer(&gpu->e, 0);
    return (March){&gpu->e,   kernel,      phase,       kernel_sizes(kernel->node).count, gpu, team, .run = 1,
                   .runs = 1, .row = zero, .part = zero};
}

// ---- Items ----

static Term count_along(const March *m, int axis) {
    return frame_entry(m->e, offsetof(Frame, counts), axis);
}

static void enter_row(March *m, Term row) {
    for (int axis = m->rank - 2; axis >= 0; axis--)
        set_index(m->e, m->kernel, axis, axis ? split_off(m->e, &row, count_along(m, axis)) : row);
}

static Term enter_item(March *m, Term item) {
    Emitter *e = m->e;
    Term row = m->rank > 1 ? item : integer(e, 0);
    m->part = item;
    if (m->rank > 1 && m->e->schedule->gpu.across)
        row = split_off(e, &m->part, GRID_INTEGER(m->gpu, share));
    else if (m->rank > 1)
        m->part = split_off(e, &row, count_along(m, m->rank - 1));
    enter_row(m, row);
    return row;
}

// A linked part is one step, so what is left after the wide ones is cut into narrow ones.
static Term linked_begin(March *m, Term size, Term *extent) {
    Emitter *e = m->e;
    int64_t step = (int64_t)BLOCK_THREADS * m->run * m->runs;
    Term wide = binary(e, OP_MIN, m->part, with(e, OP_SHR, size, __builtin_ctzll(step)));
    Term begin =
        binary(e, OP_ADD, with(e, OP_MUL, wide, step - BLOCK_THREADS), with(e, OP_MUL, m->part, BLOCK_THREADS));
    *extent = choose(e, binary(e, OP_LE, with(e, OP_ADD, with(e, OP_MUL, m->part, step), step), size), integer(e, step),
                     integer(e, BLOCK_THREADS));
    return begin;
}

static void emit_part(March *m) {
    Emitter *e = m->e;
    int last = m->rank - 1;
    Term size = last < 0 ? integer(e, 1) : frame_entry(e, offsetof(Frame, sizes), last);
    if (!is_chained(m->kernel) && !m->kernel->sinks.folds_rows) {
        emit_one_step(m, with(e, OP_MUL, m->part, wide_length(m)), size);
        return;
    }
    Term extent = frame_entry(e, offsetof(Frame, extents), last);
    Term begin = m->linked ? linked_begin(m, size, &extent) : binary(e, OP_MUL, m->part, extent);
    emit_span(m, begin, binary(e, OP_ADD, begin, binary(e, OP_MIN, extent, binary(e, OP_SUB, size, begin))));
}

static void emit_row_item(March *m, Term item) {
    m->row = enter_item(m, item);
    start_tallies(m);
    if (m->kernel->node->traits.segmented)
        fill_empty_segments(m);
    emit_part(m);
    finish_tallies(m, m->part);
}

static void emit_items(March *m, Team team) {
    Emitter *e = m->e;
    Loop items = stride_begin(e, team_number(e, team), GRID_INTEGER(m->gpu, items), team_count(e, team));
    if (m->group)
        emit_groups(m, items.index);
    else if (m->e->schedule->gpu.patch)
        emit_patch(m, items.index);
    else
        emit_row_item(m, m->linked ? take_linked_item(m) : items.index);
    loop_end(e, items);
}

// The blocks are fixed by the shape, however many teams there are to run them.
static void emit_whole_fold(March *m, Team team) {
    Emitter *e = m->e;
    Term count = block_count(e), share = GRID_INTEGER(m->gpu, share);
    Term all = GRID_INTEGER(m->gpu, items);
    Loop blocks = stride_begin(e, team_number(e, team), count, team_count(e, team));
    Term first = binary(e, OP_MUL, blocks.index, share);
    start_tallies(m);
    Loop items = m->kernel->sinks.ordered
                     ? loop_begin(e, first, binary(e, OP_MIN, binary(e, OP_ADD, first, share), all), 1)
                     : stride_begin(e, blocks.index, all, count);
    if (!m->kernel->nested && !m->kernel->weight.loops && !is_chained(m->kernel))
        poll_stop(e); // elements that are in no array may be any number, and nothing else here notices a cancellation
    enter_item(m, items.index);
    emit_part(m);
    loop_end(e, items);
    finish_tallies(m, blocks.index);
    loop_end(e, blocks);
}

// ---- Phases ----

// Left alone, the assembler would have too few blocks of a scan or of a product running side by side; and where threads
// are few, too few of their loads in flight.
static void steer_registers(const March *m) {
    const Schedule *schedule = m->e->schedule;
    int elements = m->run * m->runs;
    bool waits = m->linked && elements * waiting_bytes(m->kernel) <= SHARED_REGISTERS / 2 * 4;
    bool multiplies = schedule->gpu.patch && m->kernel->nested && m->run > 1;
    if (waits || multiplies)
        limit_registers(m->e, SHARED_REGISTERS);
    else if (!m->team && elements >= WARP_THREADS)
        limit_registers(m->e, ALL_REGISTERS);
}

static void emit_elements(Gpu *gpu, Phase phase) {
    const Schedule *schedule = gpu->e.schedule;
    Team team = schedule->gpu.team;
    gpu->inner = schedule->gpu.lends ? team : TEAM_THREAD;
    March m = new_march(gpu, gpu->e.root, phase, gpu->inner ? TEAM_THREAD : team);
    m.sharers = gpu->inner;
    m.run = gpu->inner ? 1 : schedule->gpu.run;
    m.runs = gpu->inner ? 1 : schedule->gpu.runs;
    m.linked = is_linked(m.kernel, team);
    m.group = schedule->gpu.group;
    steer_registers(&m);
    begin_private_copy(gpu);
    (m.kernel->sinks.folds_whole ? emit_whole_fold : emit_items)(&m, team);
    merge_private_copy(gpu);
}

static void emit_combination(Gpu *gpu) {
    Emitter *e = &gpu->e;
    gpu->inner = TEAM_THREAD;
    March m = new_march(gpu, gpu->e.root, PHASE_COMBINE, gpu->e.schedule->gpu.combiner);
    Loop rows = stride_begin(e, team_number(e, m.team), GRID_INTEGER(gpu, items), team_count(e, m.team));
    enter_row(&m, m.row = rows.index);
    combine_partials(&m);
    loop_end(e, rows);
}

// Clearing bits that are clear already shows LLVM that they are.
static void describe_view(Gpu *gpu, View *view) {
    Emitter *e = &gpu->e;
    view->constant |= view->argument && !gpu->e.schedule->gpu.replaces;
    if (gpu->e.schedule->gpu.aligned != ALIGNED_ROWS)
        return;
    assume_aligned(e, view->data);
    for (int axis = 0; axis < view->rank - 1; axis++)
        if (!LLVMIsConstant(view->strides[axis]))
            view->strides[axis] = with(e, OP_AND, uniform(PLICA_I64, view->strides[axis]), -LONGEST_RUN).ref;
}

static void emit_phase(Gpu *gpu, Phase phase, const char *name) {
    Emitter *e = &gpu->e;
    begin_entry(e, name, (size_t[]){sizeof(Grid), sizeof(Frame) + sizeof(Word) * (size_t)gpu->e.root->words}, 2);
    gpu->grid = LLVMGetParam(function_of(e), 0);
    e->frame = LLVMGetParam(function_of(e), 1);
    prepare_platform(gpu);
    load_arguments(&gpu->e);
    EACH (argument, gpu->e.root->arguments)
        if (argument.rank && argument.role != ROLE_PARTIAL)
            describe_view(gpu, e->views[argument.value->id]);
    leave_together_if_stopped(gpu);
    if (phase == PHASE_COMBINE)
        emit_combination(gpu);
    else
        emit_elements(gpu, phase);
    LLVMBuildRetVoid(e->builder);
}

static unsigned phases_of(const Kernel *kernel, const Schedule *schedule) {
    bool folds = (kernel->sinks.folds_whole || kernel->sinks.folds_rows) && !is_chained(kernel);
    bool prepares = (kernel->permute && kernel->permute->traits.rows) || schedule->gpu.group || is_split(schedule);
    return 1 << PHASE_MAIN | (unsigned)prepares << PHASE_REDUCE | (unsigned)folds << PHASE_COMBINE;
}

unsigned emit_gpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, const Kernel *kernel,
                         const Schedule *schedule, const char *const *names) {
    if (kernel->weight.calls)
        arena_fail(arena, error_at(PLICA_ERROR_DEVICE, kernel->node->site, NULL,
                                   "a function of the host's cannot be called for each element on a GPU"));
    Gpu gpu = {new_emitter(arena, module, builder, ISA_PTX, kernel, schedule)};
    gpu.e.platform = &gpu_platform;
    unsigned phases = phases_of(kernel, schedule);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (phases >> phase & 1)
            emit_phase(&gpu, phase, names[phase]);
    return phases;
}
