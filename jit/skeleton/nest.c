#include "jit/skeleton/nest.h"

#include "lib/analysis/lifetime.h"

// ---- Indices ----

void set_index(Emitter *e, const Kernel *kernel, int axis, Term index) {
    e->terms[kernel->node->body->parameters.items[axis]->id] = index;
}

void unset_index(Emitter *e, const Kernel *kernel, int axis) {
    set_index(e, kernel, axis, (Term){0});
}

Term *current_index(const Emitter *e, const Kernel *kernel) {
    return terms_of(e, kernel->node->body->parameters);
}

int row_axes(const Kernel *kernel) {
    return takes_rows(kernel) ? kernel_sizes(kernel->node).count - 1 : 0;
}

const Term *row_index(const Emitter *e, const Kernel *kernel, Term last) {
    Term *index = NEW_ARRAY(e->arena, Term, row_axes(kernel) + 1);
    for (int axis = 0; axis < row_axes(kernel); axis++)
        index[axis] = term_of(e, kernel->node->body->parameters.items[axis]);
    index[row_axes(kernel)] = last;
    return index;
}

bool is_unrolled(const Emitter *e, const Kernel *kernel, Term begin, Term end, int64_t *count) {
    enum { NODES_IN_A_MATHS_FUNCTION = 20 };
    Weight weight = kernel->weight;
    return !weight.kernels && !weight.loops &&
           is_short_loop(e, begin, end, weight.nodes + NODES_IN_A_MATHS_FUNCTION * weight.library, count);
}

// ---- Results ----

bool stores_scalars(const Node *node) {
    return node->op == OP_STORE && !store_inner_sizes(node).count;
}

// If the kernel around `inner` stores this array of its as an element: that part of the outer result. Otherwise NULL.
static View *place_in_outer_result(Emitter *e, const Node *inner, const Value *array) {
    const Region *body = inner->parent;
    EACH (node, body->nodes) {
        int field = node->op == OP_STORE && array->rank ? values_find(sink_values(node), array) : -1;
        if (field < 0)
            continue;
        View *part = arena_copy(e->arena, e->views[node->results.items[field]->id], sizeof(View));
        EACH (index, body->parameters)
            part->at[part->fixed++] = term_of(e, index);
        return part;
    }
    return NULL;
}

static const Term *result_sizes(Emitter *e, const Node *kernel, const Node *sink) {
    Values inner_sizes = sink->op == OP_STORE ? store_inner_sizes(sink) : NO_VALUES;
    Term *sizes = terms_of(e, values_join(e->arena, kernel_sizes(kernel), inner_sizes));
    if (sink->op == OP_FOLD && kernel->traits.segmented)
        sizes[kernel_sizes(kernel).count - 1] = with(e, OP_SUB, e->views[kernel_offsets(kernel)->id]->sizes[0], 1);
    return sizes;
}

static void bind_result(Emitter *e, const Node *kernel, const Value *result) {
    const Node *sink = result->node;
    const Value *updated = result->rank ? earlier_version(result) : NULL;
    View *existing = updated ? e->views[updated->id] : place_in_outer_result(e, kernel, result);
    if (existing)
        e->views[result->id] = existing;
    else if (result->rank)
        allocate_local(e, result, result_sizes(e, kernel, sink));
}

void bind_sink_results(Emitter *e, const Kernel *kernel) {
    EACH (node, kernel->node->body->nodes)
        EACH (result, is_sink(node) ? node->results : NO_VALUES)
            bind_result(e, kernel->node, result);
}
