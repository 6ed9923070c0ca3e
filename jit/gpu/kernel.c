// A kernel's entry points, each a grid-stride loop:
//
//     __global__ void phase(Grid grid, Frame frame) {
//         if (grid.may_be_stopped && grid.signals->stop) return;
//         for (item = this team; item < grid.items; item += all teams)
//             { start; span(the item's part of its row); finish; }
//     }
//
// A whole fold starts and finishes once for each team. A scan that looks back takes its items from a counter.
#include "jit/gpu/traversal.h"

Traversal new_traversal(Gpu *gpu, const Kernel *kernel, Phase phase, Team team) {
    Term zero = integer(&gpu->e, 0);
    NestSchedule nest = gpu->e.schedule->nests[kernel->number - gpu->e.root->number];
    return (Traversal){&gpu->e,     kernel,      phase,           kernel_sizes(kernel->node).count,
                       gpu,         team,        .run = nest.run, .runs = nest.runs,
                       .row = zero, .part = zero};
}

// ---- Items ----

static Term count_along(const Traversal *t, int axis) {
    return frame_entry(t->e, offsetof(Frame, counts), axis);
}

static void enter_row(Traversal *t, Term row) {
    for (int axis = t->rank - 2; axis >= 0; axis--)
        set_index(t->e, t->kernel, axis, axis ? split_off(t->e, &row, count_along(t, axis)) : row);
}

static Term enter_item(Traversal *t, Term item) {
    Emitter *e = t->e;
    Term row = t->rank > 1 ? item : integer(e, 0);
    t->part = item;
    if (t->rank > 1 && t->e->schedule->gpu.across)
        row = split_off(e, &t->part, GRID_INTEGER(t->gpu, share));
    else if (t->rank > 1)
        t->part = split_off(e, &row, count_along(t, t->rank - 1));
    enter_row(t, row);
    return row;
}

// A part that looks back is one step, so what is left after the wide ones is cut into narrow ones.
static Term single_step_begin(Traversal *t, Term size, Term *extent) {
    Emitter *e = t->e;
    int64_t step = (int64_t)BLOCK_THREADS * t->run * t->runs;
    Term wide = binary(e, OP_MIN, t->part, with(e, OP_SHR, size, __builtin_ctzll(step)));
    Term begin =
        binary(e, OP_ADD, with(e, OP_MUL, wide, step - BLOCK_THREADS), with(e, OP_MUL, t->part, BLOCK_THREADS));
    *extent = choose(e, binary(e, OP_LE, with(e, OP_ADD, with(e, OP_MUL, t->part, step), step), size), integer(e, step),
                     integer(e, BLOCK_THREADS));
    return begin;
}

static void emit_part(Traversal *t) {
    Emitter *e = t->e;
    int last = t->rank - 1;
    Term size = last < 0 ? integer(e, 1) : frame_entry(e, offsetof(Frame, sizes), last);
    if (!takes_rows(t->kernel)) {
        emit_one_step(t, with(e, OP_MUL, t->part, wide_length(t)), size);
        return;
    }
    Term extent = frame_entry(e, offsetof(Frame, extents), last);
    Term begin = t->looks_back ? single_step_begin(t, size, &extent) : binary(e, OP_MUL, t->part, extent);
    emit_span(t, begin, binary(e, OP_ADD, begin, binary(e, OP_MIN, extent, binary(e, OP_SUB, size, begin))));
}

static void emit_row_item(Traversal *t, Term item) {
    t->row = enter_item(t, item);
    start_running_totals(t);
    if (is_segmented(t->kernel))
        fill_empty_segments(t);
    emit_part(t);
    finish_running_totals(t, t->part);
}

static void emit_items(Traversal *t, Team team) {
    Emitter *e = t->e;
    Loop items = stride_begin(e, team_number(e, team), GRID_INTEGER(t->gpu, items), team_count(e, team));
    if (t->group)
        emit_groups(t, items.index);
    else if (t->e->schedule->gpu.tile_lanes)
        emit_register_tile(t, items.index);
    else
        emit_row_item(t, t->looks_back ? take_next_item(t) : items.index);
    loop_end(e, items);
}

// The blocks are fixed by the shape, however many teams there are to run them.
static void emit_whole_fold(Traversal *t, Team team) {
    Emitter *e = t->e;
    Term count = block_count(e), share = GRID_INTEGER(t->gpu, share);
    Term all = GRID_INTEGER(t->gpu, items);
    Loop blocks = stride_begin(e, team_number(e, team), count, team_count(e, team));
    Term first = binary(e, OP_MUL, blocks.index, share);
    start_running_totals(t);
    Loop items = t->kernel->sinks.ordered
                     ? loop_begin(e, first, binary(e, OP_MIN, binary(e, OP_ADD, first, share), all), 1)
                     : stride_begin(e, blocks.index, all, count);
    if (!t->kernel->nested && !t->kernel->weight.loops)
        poll_stop(e); // elements that are in no array may be any number, and nothing else here notices a cancellation
    enter_item(t, items.index);
    emit_part(t);
    loop_end(e, items);
    finish_running_totals(t, blocks.index);
    loop_end(e, blocks);
}

// ---- Phases ----

static void emit_elements(Gpu *gpu, Phase phase) {
    const Schedule *schedule = gpu->e.schedule;
    Team team = schedule->gpu.team;
    gpu->inner_team = schedule->gpu.cooperates ? team : TEAM_THREAD;
    Traversal t = new_traversal(gpu, gpu->e.root, phase, gpu->inner_team ? TEAM_THREAD : team);
    t.sharers = gpu->inner_team;
    t.looks_back = looks_back(t.kernel, team);
    t.group = schedule->gpu.group;
    if (schedule->gpu.register_limit)
        limit_registers(t.e, schedule->gpu.register_limit);
    if (schedule->gpu.in_windows && phase == PHASE_MAIN)
        begin_window(gpu);
    begin_private_copy(gpu);
    (folds_whole(t.kernel) ? emit_whole_fold : emit_items)(&t, team);
    merge_private_copy(gpu);
}

static void emit_combination(Gpu *gpu) {
    Emitter *e = &gpu->e;
    gpu->inner_team = TEAM_THREAD;
    Traversal t = new_traversal(gpu, gpu->e.root, PHASE_COMBINE, gpu->e.schedule->gpu.combiner);
    Loop rows = stride_begin(e, team_number(e, t.team), GRID_INTEGER(gpu, items), team_count(e, t.team));
    enter_row(&t, t.row = rows.index);
    combine_partials(&t);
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
    bool folds = skeleton_of(kernel)->coupling == TILES_COMBINED;
    bool scatters_rows = kernel->permute && kernel->permute->traits.rows;
    bool prepares =
        scatters_rows || schedule->gpu.group || schedule->gpu.in_windows || schedule->gpu.folding == FOLDING_SPLIT;
    return 1 << PHASE_MAIN | (unsigned)prepares << PHASE_REDUCE | (unsigned)folds << PHASE_COMBINE;
}

unsigned emit_gpu_kernel(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, const Kernel *kernel,
                         const Schedule *schedule, const char *const *names) {
    if (kernel->weight.calls > kernel->weight.claims)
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
