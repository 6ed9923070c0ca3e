// A kernel inside a cooperative one, whose team runs one element at a time (Futhark's intra-group parallelism). All the
// team's threads go along each row of the inner kernel in turn.
#include "jit/gpu/traversal.h"

static void emit_rows(Traversal *t, int axis) {
    Emitter *e = t->e;
    Term size = term_of(e, operand(t->kernel->node, axis));
    if (axis < t->rank - 1) {
        Loop loop = loop_begin(e, integer(e, 0), size, 1);
        set_index(t->e, t->kernel, axis, loop.index);
        emit_rows(t, axis + 1);
        loop_end(e, loop);
    } else if (folds_whole(t->kernel)) {
        emit_span(t, integer(e, 0), size);
    } else {
        start_running_totals(t);
        emit_span(t, integer(e, 0), size);
        finish_running_totals(t, t->part);
    }
}

static void emit_all_rows(Traversal *t) {
    bool whole = folds_whole(t->kernel);
    if (whole)
        start_running_totals(t);
    emit_rows(t, 0);
    if (whole)
        finish_running_totals(t, t->part);
}

static void align_if_local(Traversal *t, const Value *array) {
    const View *view = t->e->views[array->id];
    if (is_within(array, t->e->root->node->body) && !view->fixed && !view->argument)
        assume_aligned(t->e, view->data);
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
    bind_sink_results(t.e, t.kernel);
    align_slots(&t);
    barrier(t.e, weight.arrays ? team : TEAM_THREAD);
    gpu->inner_team = TEAM_THREAD;
    emit_all_rows(&t);
    gpu->inner_team = team;
    barrier(t.e, weight.arrays ? team : TEAM_THREAD);
    leave_if_team_broke(gpu);
}

void emit_inner(Emitter *e, const Node *node) {
    Gpu *gpu = (Gpu *)e;
    const Kernel *kernel = inner_kernel(e->root, node);
    if (gpu->inner_team) {
        emit_cooperatively(gpu, kernel);
        return;
    }
    bind_sink_results(e, kernel);
    emit_serial_kernel(e, kernel);
}
