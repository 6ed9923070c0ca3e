// A kernel inside a cooperative one, whose team runs one element at a time (Futhark's intra-group parallelism):
//
//     barrier;  for (row = this part of the team; row < rows; row += all its parts) span(row);  barrier;
//
// A part is the whole team unless the rows are short. A kernel that cannot be shared out is left to the leader.
#include "jit/gpu/permute.h"

static void emit_row(Traversal *t) {
    Emitter *e = t->e;
    if (!folds_whole(t->kernel))
        start_running_totals(t);
    emit_span(t, integer(e, 0), term_of(e, operand(t->kernel->node, t->rank - 1)));
    if (!folds_whole(t->kernel))
        finish_running_totals(t, t->part);
}

static void emit_rows_in_turn(Traversal *t, int axis) {
    Emitter *e = t->e;
    if (axis == t->rank - 1) {
        emit_row(t);
        return;
    }
    Loop loop = loop_begin(e, integer(e, 0), term_of(e, operand(t->kernel->node, axis)), 1);
    set_index(e, t->kernel, axis, loop.index);
    emit_rows_in_turn(t, axis + 1);
    loop_end(e, loop);
}

static void emit_rows_side_by_side(Traversal *t, Team part) {
    Emitter *e = t->e;
    Team whole = t->team;
    const Term *sizes = terms_of(e, kernel_sizes(t->kernel->node));
    Term count = integer(e, 1), first = with(e, OP_SHR, member_number(e, whole), __builtin_ctz(team_threads(part)));
    for (int axis = 0; axis < t->rank - 1; axis++)
        count = binary(e, OP_MUL, count, sizes[axis]);
    Loop rows = stride_begin(e, first, count, integer(e, team_threads(whole) / team_threads(part)));
    Term rest = rows.index;
    for (int axis = t->rank - 2; axis >= 0; axis--)
        set_index(e, t->kernel, axis, axis ? split_off(e, &rest, sizes[axis]) : rest);
    t->team = part;
    emit_row(t);
    t->team = whole;
    loop_end(e, rows);
}

static void emit_all_rows(Traversal *t) {
    Team part = t->e->schedule->nests[t->kernel->number - t->e->root->number].row_team;
    if (folds_whole(t->kernel))
        start_running_totals(t);
    if (part == t->team)
        emit_rows_in_turn(t, 0);
    else
        emit_rows_side_by_side(t, part);
    if (folds_whole(t->kernel))
        finish_running_totals(t, t->part);
}

// An array that is updated in place, or made in its part of a result, is in the caller's memory.
static void align_if_local(Traversal *t, const Value *array) {
    const Kernel *root = t->e->root;
    bool is_made = is_within(array, root->node->body) && !is_within(array, t->kernel->node->body);
    if (is_made && root->slots[array->id] != NO_SLOT && !is_stored_whole(array))
        assume_aligned(t->e, t->e->views[array->id]->data);
}

static void align_slots(Traversal *t) {
    EACH (node, t->kernel->node->body->nodes) {
        if (node->op == OP_READ)
            align_if_local(t, operand(node, 0));
        EACH (result, node->op == OP_STORE ? node->results : NO_VALUES)
            align_if_local(t, result);
    }
}

// The barriers keep the readers of a slot's old array, the writers of its new one and their readers apart.
static void emit_cooperatively(Gpu *gpu, const Kernel *kernel) {
    Team team = gpu->inner_team;
    Traversal t = new_traversal(gpu, kernel, PHASE_MAIN, team);
    Weight weight = kernel->weight;
    align_slots(&t);
    barrier(t.e, weight.arrays ? team : TEAM_THREAD);
    gpu->inner_team = TEAM_THREAD;
    emit_all_rows(&t);
    gpu->inner_team = team;
    barrier(t.e, weight.arrays ? team : TEAM_THREAD);
    leave_if_team_broke(gpu);
}

void emit_alone(Emitter *e, const Node *node, void (*emit)(Emitter *, const Node *)) {
    Gpu *gpu = (Gpu *)e;
    Team team = gpu->inner_team;
    if (!team) {
        emit(e, node);
        return;
    }
    barrier(e, team);
    gpu->inner_team = TEAM_THREAD;
    Branch leader = leader_begin(e, team);
    emit(e, node);
    if_end(e, leader);
    gpu->inner_team = team;
    barrier(e, team);
    leave_if_team_broke(gpu);
}

// A local array is one thread's, but others may be adding to the caller's.
static void emit_serially(Emitter *e, const Node *node) {
    const Kernel *kernel = inner_kernel(e->root, node);
    const Node *permute = kernel->permute;
    bool is_single = permute && node->body->nodes.count == 1 && !kernel_sizes(node).count;
    if (is_single && permute->traits.is_shared && e->root->slots[permute->results.items[0]->id] == NO_SLOT)
        update_shared_target((Gpu *)e, find_update(e, permute), ALL_THREADS);
    else
        emit_serial_kernel(e, kernel);
}

void emit_inner(Emitter *e, const Node *node) {
    Gpu *gpu = (Gpu *)e;
    const Kernel *kernel = inner_kernel(e->root, node);
    bind_sink_results(e, kernel);
    if (gpu->inner_team && !is_left_to_leader(kernel))
        emit_cooperatively(gpu, kernel);
    else
        emit_alone(e, node, emit_serially);
}
