// The loop nest that every skeleton shares:
//
//     for (each index of the box, the lane axis innermost)       for (each row of the box)
//         body;                                                       start; for (each element) body; finish;
#include "jit/cpu/sweep.h"

#include "jit/emit/compensation.h"

// Inside a kernel no tile bounds a float fold, nor a selection's places,
// so they start afresh after this many elements in each lane.
enum { BLOCK = 1024 };

Sweep new_sweep(Cpu *cpu, const Kernel *kernel, Phase phase) {
    Sweep s = {.cpu = cpu, .e = &cpu->e, .kernel = kernel, .outermost = kernel == cpu->root, .phase = phase};
    s.rank = kernel_sizes(kernel->node).count;
    s.rows = takes_rows(kernel) ? s.rank - 1 : 0;
    s.nest = &cpu->schedule->nests[kernel->number - cpu->root->number];
    s.block = integer(s.e, 0);
    // Partials are combined without an unmasked loop, and in lanes only across the rows.
    bool combines = phase == PHASE_COMBINE;
    s.lane_axis = s.e->lanes > 1 || (combines && s.nest->along) ? NO_LANES : s.nest->lane_axis;
    if (s.lane_axis != NO_LANES) {
        s.along = s.nest->along;
        s.narrow = s.nest->narrow;
        s.wide = combines ? 0 : s.nest->wide;
        s.turns = s.nest->turns;
    }
    return s;
}

const Term *row_index(const Sweep *s, Term last) {
    Term *index = NEW_ARRAY(s->e->arena, Term, s->rows + 1);
    for (int axis = 0; axis < s->rows; axis++)
        index[axis] = s->index[axis];
    index[s->rows] = last;
    return index;
}

// ---- The body ----

// An array that an element gives is made in its part of the result.
static void place_arrays(Sweep *s, const Node *store) {
    EACH (value, sink_values(store)) {
        View *part = NEW(s->e->arena, View);
        *part = *s->e->views[store->results.items[value_at]->id];
        for (int axis = 0; axis < s->rank; axis++)
            part->at[part->fixed++] = s->index[axis];
        s->cpu->placements[value->id] = part;
    }
}

// While a short row is being written out, its members wait for the last.
static bool store_in_row(Sweep *s, const Value *result, Term value) {
    Emitter *e = s->e;
    const View *view = e->views[result->id];
    int64_t member, length;
    if (!s->rank || !is_uniform(s->index[s->rank - 1]) || !known_integer(s->index[s->rank - 1].ref, &member) ||
        !is_short_loop(s->begin[s->rank - 1], s->end[s->rank - 1], 1, &length))
        return false;
    Term index[MAX_RANK];
    for (int axis = 0; axis < s->rank; axis++)
        index[axis] = axis < s->rank - 1 ? s->index[axis] : integer(e, 0);
    Address first = address_of(e, view, index);
    if ((e->mask && s->lane_axis == NO_LANES) || !are_adjacent_rows(first, (int)length))
        return false;
    if (member == 0)
        s->cpu->members[result->id] = NEW_ARRAY(e->arena, Term, length);
    s->cpu->members[result->id][member] = value;
    if (member == length - 1)
        store_members(e, first, s->cpu->members[result->id], e->mask ? s->active : integer(e, e->lanes));
    return true;
}

static bool streams(const Sweep *s, Type type) {
    return s->outermost && s->cpu->schedule->streams && s->narrow * type_size(type) >= STREAM_ALIGNMENT;
}

static void emit_stores(Sweep *s, const Node *store) {
    Emitter *e = s->e;
    EACH (result, store->results) {
        Term value = term_of(e, operand(store, result_at));
        if (!result->rank && !s->outermost) {
            e->terms[result->id] = value;
            continue;
        }
        View view = *e->views[result->id];
        view.streams = !view.per_lane && streams(s, view.type);
        if (!store_in_row(s, result, value))
            emit_store(e, address_of(e, &view, s->index), value);
    }
}

static bool stores_arrays(const Node *node) {
    return node->op == OP_STORE && store_inner_sizes(node).count;
}

void place_stored_arrays(Sweep *s) {
    EACH (node, s->kernel->node->body->nodes)
        if (stores_arrays(node))
            place_arrays(s, node);
}

// Stores come last, so that a result may take the place of an input.
void emit_body(Sweep *s) {
    Nodes nodes = s->kernel->node->body->nodes;
    place_stored_arrays(s);
    EACH (node, nodes) {
        if (node->op != OP_STORE && !is_handed_over(s, node) && !emit_screened(s->e, nodes, node_at))
            emit_node(s->e, node);
        if (s->phase == PHASE_REDUCE && node == s->carriers.items[s->carriers.count - 1]->sink)
            return;
    }
    EACH (node, nodes)
        if (node->op == OP_STORE && !stores_arrays(node))
            emit_stores(s, node);
}

// ---- Loops ----

static bool is_short_run(const Sweep *s, Term begin, Term end, int64_t *count) {
    Weight weight = s->kernel->weight;
    return !s->along && !weight.kernels && !weight.loops &&
           is_short_loop(begin, end, weight.nodes + 20 * weight.library, count);
}

static void emit_axis(Sweep *s, int axis, Term begin, Term end, SweepPart *part) {
    int64_t count;
    if (axis == s->lane_axis) {
        emit_lanes(s, begin, end, part);
    } else if (part == emit_body && is_short_run(s, begin, end, &count)) {
        for (int64_t index = 0; index < count; index++) {
            set_index(s, axis, integer(s->e, index));
            part(s);
        }
    } else if (part == emit_body && !s->along && s->e->lanes > 1 && is_uniform(end) && has_squares(s)) {
        emit_in_squares(s, begin, end, part);
    } else {
        Loop loop = loop_begin(s->e, begin, end, 1);
        set_index(s, axis, loop.index);
        part(s);
        loop_end(s->e, loop);
    }
    s->bound[axis] = false;
}

static int innermost_axis(const Sweep *s) {
    return s->along ? s->lane_axis : s->rank - 1;
}

void flush_carriers(Sweep *s) {
    LLVMValueRef mask = s->e->mask;
    s->e->mask = s->carrier_mask;
    EACH (carrier, s->carriers)
        if (carrier->buffered)
            (carrier->trays ? flush_compact : flush_fold)(s, carrier);
    s->e->mask = mask;
}

// Whether a fold of several rows keeps its vectors from one to the next.
static bool flushes_late(const Sweep *s) {
    return folds_whole(s->kernel) && s->rank > 1 && !(s->along && s->kernel->sinks.ordered);
}

static bool drains_by_blocks(const Sweep *s) {
    return s->queue && !s->queue->holds_tile;
}

// The most elements that may go by between two flushes, or 0.
static int64_t block_length(const Sweep *s) {
    // Serial sums are rebased between blocks. Up to two blocks go by between late flushes.
    if (!s->along && has_compensated_sums(s))
        return flushes_late(s) ? LONGEST_PLAIN_RUN / 2 : LONGEST_PLAIN_RUN;
    int64_t length = drains_by_blocks(s) ? s->nest->buffer_length : 0;
    EACH (carrier, s->carriers) {
        if (carrier->trays)
            return s->nest->buffer_length;
        if (carrier->buffered && ((carrier->selects && !s->outermost) || folds_in_blocks(s, carrier)))
            length = s->along ? BLOCK * s->narrow : BLOCK;
    }
    return length;
}

static void flush_when_full(Sweep *s, Term added, int64_t block) {
    Emitter *e = s->e;
    Term unflushed = binary(e, OP_ADD, get(e, s->unflushed), largest_lane(e, added));
    set(e, s->unflushed, unflushed);
    Branch full = if_begin(e, with(e, OP_GE, unflushed, block));
    flush_carriers(s);
    rebase_carriers(s);
    set(e, s->unflushed, integer(e, 0));
    if_end(e, full);
}

static void emit_blocks(Sweep *s, Term begin, Term end) {
    Emitter *e = s->e;
    int64_t block = block_length(s);
    Loop loop = loop_begin(e, begin, end, block);
    if (!s->along && !flushes_late(s) && has_compensated_sums(s)) {
        Branch later = if_begin(e, binary(e, OP_NE, loop.index, begin));
        rebase_carriers(s);
        if_end(e, later);
    }
    Term length = with(e, OP_MIN, binary(e, OP_SUB, end, loop.index), block);
    emit_axis(s, innermost_axis(s), loop.index, binary(e, OP_ADD, loop.index, length), emit_body);
    if (drains_by_blocks(s))
        drain_queue(s);
    else if (flushes_late(s))
        flush_when_full(s, length, block);
    else
        flush_carriers(s);
    loop_end(e, loop);
}

void emit_run(Sweep *s, Term begin, Term end) {
    if (block_length(s) && (flushes_late(s) || !is_short_run(s, begin, end, &(int64_t){0}))) {
        emit_blocks(s, begin, end);
        return;
    }
    emit_axis(s, innermost_axis(s), begin, end, emit_body);
    if (!flushes_late(s))
        flush_carriers(s);
}

static void emit_innermost(Sweep *s) {
    emit_run(s, s->begin[innermost_axis(s)], s->end[innermost_axis(s)]);
}

// The next axis below `count` to loop over, or -1. The lane axis comes last, and when it is the first of the array,
// as in column-major order, the others go backwards.
static int next_axis(const Sweep *s, int count) {
    bool backwards = s->lane_axis == 0 && s->along;
    for (int at = 0; at < count; at++) {
        int axis = backwards ? count - 1 - at : at;
        if (!s->bound[axis] && axis != s->lane_axis && axis != innermost_axis(s))
            return axis;
    }
    return s->lane_axis >= 0 && !s->along && !s->bound[s->lane_axis] ? s->lane_axis : -1;
}

static void emit_elements(Sweep *s) {
    int axis = next_axis(s, s->rank);
    if (axis >= 0)
        emit_axis(s, axis, s->begin[axis], s->end[axis], emit_elements);
    else if (s->rank)
        emit_innermost(s);
    else
        emit_body(s);
}

static void emit_whole(Sweep *s) {
    s->unflushed = variable(s->e, integer(s->e, 0), false);
    emit_elements(s);
    if (flushes_late(s))
        flush_carriers(s);
}

static void emit_rows(Sweep *s) {
    int axis = next_axis(s, s->rows);
    if (axis >= 0)
        emit_axis(s, axis, s->begin[axis], s->end[axis], emit_rows);
    else if (is_segmented(s->kernel))
        emit_segments(s);
    else
        emit_row(s, emit_innermost);
}

// A launch that streams those has one block, so its partials are its results.
static void stream_row_totals(const Sweep *s) {
    EACH (argument, s->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && s->outermost && only_totals_rows(s->kernel))
            s->cpu->partials[argument.value->id]->streams = streams(s, argument.value->type);
}

void emit_sweep(Sweep *s) {
    Sweep *outer = s->cpu->sweep;
    s->cpu->sweep = s;
    stream_row_totals(s);
    prepare_queue(s);
    if (is_segmented(s->kernel))
        prepare_segments(s);
    if (takes_rows(s->kernel))
        emit_rows(s);
    else if (folds_whole(s->kernel))
        emit_row(s, emit_whole);
    else
        emit_elements(s);
    close_queue(s);
    s->cpu->sweep = outer;
}

// ---- Kernels inside kernels ----

static const Term *result_sizes(Sweep *s, const Node *sink) {
    Emitter *e = s->e;
    const Node *kernel = s->kernel->node;
    Term *sizes = terms_of(
        e, values_join(e->arena, kernel_sizes(kernel), sink->op == OP_STORE ? store_inner_sizes(sink) : NO_VALUES));
    if (sink->op == OP_FOLD && kernel->traits.segmented)
        sizes[s->rank - 1] = with(e, OP_SUB, e->views[kernel_offsets(kernel)->id]->sizes[0], 1);
    return sizes;
}

static void bind_results(Sweep *s, const Node *sink) {
    Emitter *e = s->e;
    EACH (result, sink->results) {
        if (sink->op == OP_PERMUTE)
            e->views[result->id] = e->views[permute_targets(sink).items[result_at]->id];
        else if (s->cpu->placements[result->id])
            e->views[result->id] = s->cpu->placements[result->id];
        else if (result->rank)
            allocate_local(e, result, result_sizes(s, sink));
    }
}

void bind_sink_results(Sweep *s) {
    EACH (node, s->kernel->node->body->nodes)
        if (is_sink(node))
            bind_results(s, node);
}

static void emit_nested(Cpu *cpu, const Node *kernel) {
    Sweep s = new_sweep(cpu, inner_kernel(cpu->root, kernel), PHASE_MAIN);
    EACH (size, kernel_sizes(kernel)) {
        s.begin[size_at] = integer(s.e, 0);
        s.end[size_at] = term_of(s.e, size);
    }
    bind_sink_results(&s);
    emit_sweep(&s);
}

static void emit_combination(Sweep *s, const Node *sink) {
    if (s->flagged)
        emit_flagged(s, carrier_of(s, sink));
    else if (s->stages)
        stage_values(s, sink, terms_of(s->e, sink_values(sink)));
    else if (sink->op == OP_SCAN && s->phase == PHASE_MAIN)
        emit_scan(s, carrier_of(s, sink));
    else
        (s->crossing ? fold_across : emit_fold)(s, carrier_of(s, sink), terms_of(s->e, sink_values(sink)));
}

void emit_skeleton(Emitter *e, const Node *node) {
    Cpu *cpu = (Cpu *)e;
    Sweep *s = cpu->sweep;
    switch (node->op) {
    case OP_KERNEL: emit_nested(cpu, node); break;
    case OP_PERMUTE: emit_permute(s, node); break;
    case OP_COMPACT: emit_compact(s, carrier_of(s, node)); break;
    default: emit_combination(s, node);
    }
}
