// The loop nest that every skeleton shares:
//
//     for (each index of the box, the lane axis innermost)       for (each row of the box)
//         body;                                                       start; for (each element) body; finish;
#include "jit/cpu/sweep.h"

#include "jit/cpu/permute/permute.h"
#include "jit/cpu/segments/segments.h"
#include "jit/emit/pacing.h"
#include "lib/analysis/small.h"

Sweep new_sweep(Emitter *e, const Kernel *kernel, Phase phase) {
    Sweep s = {e, kernel, &e->schedule->nests[kernel->number - e->root->number], phase,
               kernel_sizes(kernel->node).count};
    s.block = integer(s.e, 0);
    // Partials are combined in lanes only across the rows.
    bool combines = phase == PHASE_COMBINE;
    s.lane_axis = s.e->lanes > 1 || (combines && s.nest->along) ? NO_LANES : s.nest->lane_axis;
    if (s.lane_axis != NO_LANES) {
        s.along = s.nest->along;
    }
    return s;
}

// ---- The body ----

// While a short row is being unrolled, its members wait for the last, and are then stored together.
static bool store_in_row(Sweep *s, View *view, Term value) {
    Emitter *e = s->e;
    Term *index = current_index(e, s->kernel);
    int last = s->rank - 1;
    int64_t member, length;
    bool is_member = s->rank && is_uniform(index[last]) && known_integer(index[last].ref, &member);
    if (!is_member || !is_short_loop(e, s->begin[last], s->end[last], 1, &length))
        return false;
    index[last] = integer(e, 0);
    Address first = address_of(e, view, index);
    bool has_gaps = e->mask && s->lane_axis == NO_LANES; // an outer kernel's mask need not be of the first few lanes
    if (has_gaps || !are_adjacent_rows(first, (int)length) || !take_shortcut(e, SWITCH_SHORT_ROWS))
        return false;
    if (member == 0)
        view->members = NEW_ARRAY(e->arena, Term, length);
    view->members[member] = value;
    if (member == length - 1)
        store_members(e, first, view->members, e->mask ? s->active : integer(e, e->lanes));
    return true;
}

static bool streams(const Sweep *s, Type type) {
    return is_outermost(s) && s->e->schedule->streams && s->nest->narrow * type_size(type) >= STREAM_ALIGNMENT;
}

static void emit_stores(Sweep *s, const Node *store) {
    Emitter *e = s->e;
    EACH (result, store->results) {
        Term value = term_of(e, operand(store, result_at));
        if (!result->rank && !is_outermost(s)) {
            e->terms[result->id] = value;
            continue;
        }
        View view = *e->views[result->id];
        view.streams = !view.per_lane && streams(s, view.type);
        if (!store_in_row(s, e->views[result->id], value))
            emit_store(e, address_of(e, &view, current_index(e, s->kernel)), value);
    }
}

// Only a kernel's first PERMUTE can keep anything from one element to the next.
static void emit_update(const Sweep *s, const Node *permute) {
    const Carrier *carrier = permute == s->permute->sink ? s->permute : new_permute_carrier(s, permute);
    carrier->method->take(s->e, carrier);
}

// Stores and updates come last, so that a result may take the place of an input.
static void emit_nodes(Sweep *s) {
    Emitter *e = s->e;
    Nodes nodes = s->kernel->node->body->nodes;
    EACH (node, nodes) {
        if (carries_total(node))
            feed_carrier(e, &s->row, node);
        else if (take_totals(s, node))
            continue;
        else if (!is_sink(node) && !is_handed_over(s, node) && !emit_float_index(e, nodes, node_at))
            emit_node(e, node);
        if (s->phase == PHASE_REDUCE && node == s->row.all.items[s->row.all.count - 1]->sink)
            return;
    }
    EACH (node, nodes)
        if (node->op == OP_PERMUTE)
            emit_update(s, node);
        else if (stores_scalars(node))
            emit_stores(s, node);
}

void emit_body(Sweep *s) {
    Pacer *outer = s->e->pacer;
    if (s->lane_axis != NO_LANES)
        s->e->pacer = new_pacer(s->e, s->kernel->node->body);
    emit_nodes(s);
    s->e->pacer = outer;
}

// ---- Loops ----

static void emit_axis(Sweep *s, int axis, Term begin, Term end, SweepPart *part) {
    Emitter *e = s->e;
    bool is_serial_run = part == emit_body && !s->along;
    int64_t count;
    if (axis == s->lane_axis) {
        emit_lanes(s, begin, end, part);
    } else if (is_serial_run && is_unrolled(s->e, s->kernel, begin, end, &count)) {
        for (int64_t index = 0; index < count; index++) {
            set_index(e, s->kernel, axis, integer(e, index));
            part(s);
        }
    } else if (is_serial_run && e->lanes > 1 && is_uniform(end) && has_squares(s)) {
        emit_in_squares(s, begin, end);
    } else {
        Loop loop = loop_begin(e, begin, end, 1);
        set_index(e, s->kernel, axis, loop.index);
        part(s);
        loop_end(e, loop);
    }
    unset_index(e, s->kernel, axis);
}

static int innermost_axis(const Sweep *s) {
    return s->along ? s->lane_axis : s->rank - 1;
}

void emit_run(Sweep *s, Term begin, Term end) {
    Emitter *e = s->e;
    bool drains = s->permute && s->permute->block_length;
    int64_t length = drains ? s->permute->block_length : block_length(&s->row);
    bool is_short = !s->along && !s->row.flushes_late && is_unrolled(s->e, s->kernel, begin, end, &(int64_t){0});
    if (!length || is_short) {
        emit_axis(s, innermost_axis(s), begin, end, emit_body);
        if (!s->row.flushes_late)
            flush_carriers(e, &s->row);
        return;
    }
    BlockLoop blocks = blocks_begin(e, &s->row, begin, end, length);
    emit_axis(s, innermost_axis(s), blocks.begin, blocks.end, emit_body);
    if (drains)
        s->permute->method->flush(e, s->permute);
    blocks_end(e, &s->row, blocks);
}

static void emit_innermost(Sweep *s) {
    emit_run(s, s->begin[innermost_axis(s)], s->end[innermost_axis(s)]);
}

// The next axis below `count` to loop over, or -1. The lane axis comes last, and when it is the first of the array,
// as in column-major order, the others go backwards.
static int next_axis(const Sweep *s, int count) {
    const Term *index = current_index(s->e, s->kernel);
    bool backwards = s->lane_axis == 0 && s->along;
    for (int at = 0; at < count; at++) {
        int axis = backwards ? count - 1 - at : at;
        if (!index[axis].ref && axis != s->lane_axis && axis != innermost_axis(s))
            return axis;
    }
    return s->lane_axis >= 0 && !s->along && !index[s->lane_axis].ref ? s->lane_axis : -1;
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
    emit_elements(s);
    if (s->row.flushes_late)
        flush_carriers(s->e, &s->row);
}

static void emit_rows(Sweep *s) {
    int axis = next_axis(s, row_axes(s->kernel));
    if (axis >= 0)
        emit_axis(s, axis, s->begin[axis], s->end[axis], emit_rows);
    else if (is_segmented(s->kernel))
        emit_segments(s);
    else
        emit_row(s, emit_innermost);
}

// A launch that streams the totals of rows has one block, so its partials are its results.
static void stream_row_totals(const Sweep *s) {
    EACH (argument, s->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && is_outermost(s) && only_totals_rows(s->kernel))
            s->e->partials[argument.value->id]->streams = streams(s, argument.value->type);
}

static void stream_shifted_scans(const Sweep *s) {
    EACH (argument, s->kernel->arguments)
        if (argument.role == ROLE_OUTPUT && is_outermost(s) && is_shifted_scan(s->kernel, argument.value)) {
            View *view = s->e->views[argument.value->id];
            view->streams = streams(s, view->type);
            view->is_shifted = true;
        }
}

void emit_sweep(Sweep *s) {
    if (is_contracted(s) && s->phase == PHASE_MAIN)
        contract_box(s);
    stream_row_totals(s);
    stream_shifted_scans(s);
    EACH (node, s->kernel->node->body->nodes)
        if (node->op == OP_PERMUTE && !s->permute)
            s->permute = new_permute_carrier(s, node);
    if (is_segmented(s->kernel))
        prepare_segments(s);
    if (takes_rows(s->kernel))
        emit_rows(s);
    else if (folds_whole(s->kernel))
        emit_row(s, emit_whole);
    else
        emit_elements(s);
    if (is_outermost(s) && s->e->schedule->strategy == STRATEGY_QUEUED)
        close_tile_queue(s->e, s->permute);
}

// Stores the literal's elements straight from their registers.
static void emit_reshape(Emitter *e, const Kernel *kernel, const Value *literal) {
    Nodes nodes = kernel->node->body->nodes;
    const Value *array = nodes.items[nodes.count - 1]->results.items[0];
    View own = *e->views[array->id], *view = &own;
    own.streams = e->schedule->streams && own.fixed && !own.per_lane && kernel->node->parent == e->root->node->body;
    const Term *elements = terms_of(e, literal->node->operands);
    int members = adjacent_members(view, array, array->rank);
    if (e->lanes == 1 || members == 1 || !take_shortcut(e, SWITCH_SHORT_ROWS))
        members = 1;
    own.streams &= members > 1 && members == literal->node->operands.count;
    for (int position = 0; position < literal->node->operands.count; position += members) {
        Term index[MAX_RANK];
        int64_t rest = position;
        EACH_REVERSED (size, array->shape) {
            index[size_at] = integer(e, rest % constant_of(size).i);
            rest /= constant_of(size).i;
        }
        if (members > 1)
            store_records(e, address_of(e, view, index), elements + position, members);
        else
            emit_store(e, address_of(e, view, index), elements[position]);
    }
}

void emit_nested(Emitter *e, const Node *node) {
    if (emit_record_update(e, node))
        return;
    const Value *literal = reshaped_literal(node);
    if (literal) {
        emit_reshape(e, inner_kernel(e->root, node), literal);
        return;
    }
    Sweep s = new_sweep(e, inner_kernel(e->root, node), PHASE_MAIN);
    if (e->lanes == 1 && s.lane_axis == NO_LANES) {
        emit_serial_kernel(e, s.kernel);
        return;
    }
    EACH (size, kernel_sizes(node)) {
        s.begin[size_at] = integer(e, 0);
        s.end[size_at] = term_of(e, size);
    }
    emit_sweep(&s);
}
