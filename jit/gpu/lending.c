// A kernel inside one that lends its team. All the team's threads go along each of its rows in turn.
#include "jit/gpu/march.h"

#include "lib/base/numbers.h"

enum { MOST_UNROLLED_NODES = 256 };

static void emit_rows(March *m, int axis) {
    Emitter *e = m->e;
    Term size = term_of(e, operand(m->kernel->node, axis));
    if (axis < m->rank - 1) {
        Loop loop = loop_begin(e, integer(e, 0), size, 1);
        set_index(m->e, m->kernel, axis, loop.index);
        emit_rows(m, axis + 1);
        loop_end(e, loop);
    } else if (m->kernel->sinks.folds_whole) {
        emit_span(m, integer(e, 0), size);
    } else {
        start_tallies(m);
        emit_span(m, integer(e, 0), size);
        finish_tallies(m, m->part);
    }
}

static void emit_all_rows(March *m) {
    bool whole = m->kernel->sinks.folds_whole;
    if (whole)
        start_tallies(m);
    emit_rows(m, 0);
    if (whole)
        finish_tallies(m, m->part);
}

static void align_if_local(March *m, const Value *array) {
    const View *view = m->e->views[array->id];
    if (is_within(array, m->e->root->node->body) && !view->fixed && !view->argument)
        assume_aligned(m->e, view->data);
}

static void align_slots(March *m) {
    EACH (node, m->kernel->node->body->nodes) {
        if (node->op == OP_READ)
            align_if_local(m, operand(node, 0));
        EACH (result, node->op == OP_STORE ? node->results : NO_VALUES)
            align_if_local(m, result);
    }
}

// Whether neighbouring elements read only their neighbours, so that a run can be one access.
static bool takes_runs(const Kernel *kernel) {
    int reads = 0;
    EACH (node, kernel->node->body->nodes)
        reads += node->op == OP_READ && values_last(read_index(node)) == values_last(kernel->node->body->parameters);
    return reads == kernel->weight.reads && !kernel->sinks.compacts && !kernel->sinks.permutes;
}

static void set_runs(March *m, const Schedule *schedule) {
    Weight weight = m->kernel->weight;
    int most = weight.kernels || weight.loops ? 1 : (int)larger(MOST_UNROLLED_NODES / larger(weight.nodes, 1), 1);
    m->run = most >= schedule->gpu.run && takes_runs(m->kernel) ? schedule->gpu.run : 1;
    m->runs = (int)even_share(schedule->gpu.run * schedule->gpu.runs / m->run, most / m->run);
}

// The barriers keep the readers of a slot's old array, the writers of its new one and their readers apart.
static void emit_shared(Gpu *gpu, const Kernel *kernel) {
    Team team = gpu->inner;
    March m = new_march(gpu, kernel, PHASE_MAIN, team);
    Weight weight = kernel->weight;
    set_runs(&m, gpu->e.schedule);
    bind_sink_results(m.e, m.kernel);
    align_slots(&m);
    barrier(m.e, weight.arrays ? team : TEAM_THREAD);
    gpu->inner = TEAM_THREAD;
    emit_all_rows(&m);
    gpu->inner = team;
    barrier(m.e, weight.arrays ? team : TEAM_THREAD);
    leave_if_bereft(gpu);
}

void emit_inner(Emitter *e, const Node *node) {
    Gpu *gpu = (Gpu *)e;
    const Kernel *kernel = inner_kernel(e->root, node);
    if (gpu->inner)
        emit_shared(gpu, kernel);
    else
        emit_serial_kernel(e, kernel);
}
