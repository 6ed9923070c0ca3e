// A kernel inside another, on one thread and in one lane:
//
//     for (each row, or each segment of each row) {
//         total = seed;
//         for (each element) body;
//         result = total;
//     }
//
// A whole fold has one row, of all its elements.
#include "jit/skeleton/carriers.h"
#include "jit/skeleton/update.h"

typedef struct SerialNest {
    Emitter *e;
    const Kernel *kernel;
    int rank;
    RowCarriers row;
} SerialNest;

static void emit_update(Emitter *e, const Node *permute) {
    Branch kept = if_begin(e, term_of(e, sink_keep(permute)));
    update_plainly(e, find_update(e, permute));
    if_end(e, kept);
}

// Stores and updates come last, so that a result may take the place of an input.
static void emit_element(const SerialNest *nest) {
    Emitter *e = nest->e;
    Nodes nodes = nest->kernel->node->body->nodes;
    EACH (node, nodes)
        if (carries_total(node))
            feed_carrier(e, &nest->row, node);
        else if (!is_sink(node))
            emit_node(e, node);
    EACH (node, nodes)
        if (node->op == OP_PERMUTE)
            emit_update(e, node);
    EACH (node, nodes)
        EACH (result, stores_scalars(node) ? node->results : NO_VALUES) {
            Term value = term_of(e, operand(node, result_at));
            if (result->rank)
                emit_store(e, address_of(e, e->views[result->id], current_index(e, nest->kernel)), value);
            else
                e->terms[result->id] = value;
        }
}

static void emit_last_axis(const SerialNest *nest, Term begin, Term end) {
    Emitter *e = nest->e;
    int64_t count;
    if (is_unrolled(nest->e, nest->kernel, begin, end, &count)) {
        for (int64_t index = 0; index < count; index++) {
            set_index(e, nest->kernel, nest->rank - 1, integer(e, index));
            emit_element(nest);
        }
    } else {
        Loop loop = loop_begin(e, begin, end, 1);
        set_index(e, nest->kernel, nest->rank - 1, loop.index);
        emit_element(nest);
        loop_end(e, loop);
    }
    unset_index(e, nest->kernel, nest->rank - 1);
}

static void emit_elements(const SerialNest *nest, Term begin, Term end) {
    const RowCarriers *row = &nest->row;
    if (block_length(row) && (row->flushes_late || !is_unrolled(nest->e, nest->kernel, begin, end, &(int64_t){0}))) {
        BlockLoop blocks = blocks_begin(nest->e, row, begin, end, block_length(row));
        emit_last_axis(nest, blocks.begin, blocks.end);
        blocks_end(nest->e, row, blocks);
        return;
    }
    emit_last_axis(nest, begin, end);
    if (!row->flushes_late)
        flush_carriers(nest->e, row);
}

static void start_row(SerialNest *nest) {
    Emitter *e = nest->e;
    nest->row = new_row_carriers(e, true, folds_whole(nest->kernel) && nest->rank > 1);
    EACH (node, nest->kernel->node->body->nodes) {
        if (!carries_total(node))
            continue;
        Carrier *carrier = NEW(e->arena, Carrier);
        *carrier = (Carrier){node, new_accumulator(e, seed_total(e, node), 0)};
        compensate(e, &carrier->total, COMPENSATED_BY_RUNS);
        take_serially(e, carrier, false);
        PUSH(e->arena, nest->row.all, carrier);
    }
    allow_early_exit(e, nest->kernel, &nest->row, 1);
}

static void emit_row(SerialNest *nest, Term begin, Term end, Term place) {
    start_row(nest);
    emit_elements(nest, begin, end);
    store_results(nest->e, nest->kernel, &nest->row, place);
}

static void emit_segments(SerialNest *nest) {
    Emitter *e = nest->e;
    const View *offsets = e->views[kernel_offsets(nest->kernel->node)->id];
    Loop segments = loop_begin(e, integer(e, 0), with(e, OP_SUB, offsets->sizes[0], 1), 1);
    Term begin = emit_load(e, address_of(e, offsets, &segments.index));
    Term end = emit_load(e, address_of(e, offsets, (Term[]){with(e, OP_ADD, segments.index, 1)}));
    emit_row(nest, begin, end, segments.index);
    loop_end(e, segments);
}

static void emit_axes_from(SerialNest *nest, int axis) {
    Emitter *e = nest->e;
    const Kernel *kernel = nest->kernel;
    Term zero = integer(e, 0), size = term_of(e, operand(kernel->node, axis));
    if (axis < nest->rank - 1) {
        Loop loop = loop_begin(e, zero, size, 1);
        set_index(e, kernel, axis, loop.index);
        emit_axes_from(nest, axis + 1);
        unset_index(e, kernel, axis);
        loop_end(e, loop);
    } else if (is_segmented(kernel)) {
        emit_segments(nest);
    } else if (folds_whole(kernel)) {
        emit_elements(nest, zero, size);
    } else {
        emit_row(nest, zero, size, zero);
    }
}

void emit_serial_kernel(Emitter *e, const Kernel *kernel) {
    SerialNest nest = {e, kernel, kernel_sizes(kernel->node).count};
    if (folds_whole(kernel))
        start_row(&nest);
    if (nest.rank)
        emit_axes_from(&nest, 0);
    else
        emit_element(&nest);
    if (nest.row.flushes_late)
        flush_carriers(e, &nest.row);
    if (folds_whole(kernel))
        store_results(e, kernel, &nest.row, integer(e, 0));
}
