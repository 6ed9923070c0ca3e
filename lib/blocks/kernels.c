// A kernel on one block:
//
//     send_edges(block);
//     totals = the scans as folds;  carries = combine_before(totals);
//     kernel over the rows that need no halo;
//     halos = receive_halos();
//     kernel over the first rows;  kernel over the last rows;
//     folds = combine_all(first + inside + last);
//
// A kernel that does more than store elements and fold them all waits for the halos, and then runs in one piece.
#include "lib/blocks/splitter.h"

// ---- Pieces ----

static void forget_copies(const Node *node, void *state) {
    Splitter *s = state;
    EACH (result, node->results)
        s->r.copies[result->id] = NULL;
}

static Values piece_sizes(Splitter *s) {
    const Piece *p = s->piece;
    Values sizes = copies_of(&s->r, kernel_sizes(p->kernel));
    return p->cuts ? replaced(s, sizes, p->reach.axis, p->count) : sizes;
}

static void copy_piece(Splitter *s) {
    Builder *b = &s->r.b;
    const Piece *p = s->piece;
    Value *offsets = kernel_offsets(p->kernel), *origin = p->cuts ? first_row(s, p->cuts) : NULL;
    Node *kernel = ir_begin_kernel(b, piece_sizes(s), offsets ? copy_of(&s->r, offsets) : NULL);
    Values index = values_join(b->arena, kernel->body->parameters, NO_VALUES);
    if (p->cuts)
        index.items[p->reach.axis] =
            ir_binary(b, OP_ADD, ir_binary(b, OP_ADD, index.items[p->reach.axis], p->first), origin);
    walk_region(p->kernel->body, forget_copies, s);
    copy_region(&s->r, p->kernel->body, index);
    ir_end_kernel(b, kernel);
    EACH (node, p->kernel->body->nodes)
        if (p->only == PASS_STRIPES && folds_in_stripes(s, node))
            s->shares[node->id].outputs = fold_rows_into_stripes(s, node, s->shares[node->id].outputs);
}

// What a kernel with no elements leaves in place of `output`.
static Value *untouched(Splitter *s, const Value *output) {
    Builder *b = &s->r.b;
    if (made_by(output, OP_PERMUTE))
        return permute_targets(output->node).items[output->position];
    if (!output->rank)
        return zero_like(s, output);
    return ir_blank(b, output->type, made_by(output, OP_COMPACT) ? VALUES(ir_index(b, 0)) : output->shape);
}

static void copy_piece_if(Splitter *s, Value *present) {
    Builder *b = &s->r.b;
    Piece *p = s->piece;
    Values made = {0}, otherwise = {0};
    Node *branch = ir_begin_if(b, present);
    copy_piece(s);
    ir_else(b, branch);
    EACH (node, p->kernel->body->nodes)
        EACH (output, s->shares[node->id].outputs) {
            PUSH(b->arena, made, output);
            PUSH(b->arena, otherwise, untouched(s, output));
        }
    Values results = ir_end_if(b, branch, made, otherwise);
    EACH (node, p->kernel->body->nodes) {
        s->shares[node->id].outputs = values_slice(results, 0, s->shares[node->id].outputs.count);
        results = values_from(results, s->shares[node->id].outputs.count);
    }
}

// NULL if the piece may run with no elements, which a fold without seeds may not.
static Value *has_elements(Splitter *s) {
    Builder *b = &s->r.b;
    Value *present = NULL;
    EACH (node, s->piece->kernel->body->nodes) {
        if (!makes_partial(s, node))
            continue;
        Values sizes = node->traits.whole ? piece_sizes(s) : VALUES(s->piece->count);
        present = ir_bool(b, true);
        EACH (size, sizes)
            present = ir_binary(b, OP_AND, present, ir_binary(b, OP_GT, size, ir_index(b, 0)));
    }
    return present;
}

static void add_share(Splitter *s, const Node *sink, Partial share, bool precedes) {
    Partial *sofar = &s->shares[sink->id].partial;
    *sofar = !sofar->present ? share
             : precedes      ? combine_shares(s, sink, share, *sofar)
                             : combine_shares(s, sink, *sofar, share);
}

// `precedes` says that the rows come before those of the pieces that have run.
static void run_piece(Splitter *s, Value *first, Value *count, bool precedes) {
    Piece *p = s->piece;
    p->first = first;
    p->count = count;
    Value *present = has_elements(s);
    if (present)
        copy_piece_if(s, present);
    else
        copy_piece(s);
    EACH (node, p->kernel->body->nodes) {
        if (makes_partial(s, node))
            add_share(s, node, (Partial){present, s->shares[node->id].outputs}, precedes);
        else if (node->op == OP_STORE)
            s->shares[node->id].targets = s->shares[node->id].outputs;
    }
}

// ---- Halos ----

static void note_edged(const Node *node, void *state) {
    Splitter *s = state;
    Piece *p = s->piece;
    if (node->op == OP_READ && is_cut(s->survey, operand(node, 0)) && read_reach(p->kernel, node).rows &&
        values_find(p->edged, operand(node, 0)) < 0)
        PUSH(s->r.b.arena, p->edged, operand(node, 0));
}

static void send_edges(Splitter *s) {
    Builder *b = &s->r.b;
    const Piece *p = s->piece;
    walk_region(p->kernel->body, note_edged, s);
    Values arguments = VALUES(ir_index(b, p->reach.rows), ir_bool(b, p->reach.wraps));
    EACH (array, p->edged)
        arguments = values_join(b->arena, arguments, VALUES(s->cuts[array->id], copy_of(&s->r, array)));
    exchange_like(s, s->exchange->send_edges, arguments, NO_VALUES);
}

static void receive_halos(Splitter *s) {
    Builder *b = &s->r.b;
    Value *rows = ir_index(b, 2 * s->piece->reach.rows);
    Node *step = begin_exchange(s, s->exchange->receive_halos, NO_VALUES);
    EACH (array, s->piece->edged)
        ir_extern_result(b, step, array->type, replaced(s, copy_of(&s->r, array)->shape, 0, rows));
    ir_end_extern(b, step);
    s->piece->halos = step->results;
}

static bool can_overlap(const Piece *p) {
    Sinks sinks = sinks_of(p->kernel);
    return p->reach.rows && p->reach.axis == 0 && !works_by_rows(sinks) && !sinks.permutes && !sinks.stores_arrays;
}

static void make_targets(Splitter *s) {
    Piece *p = s->piece;
    Values sizes = piece_sizes(s);
    EACH (node, p->kernel->body->nodes)
        if (node->op == OP_STORE)
            EACH (result, node->results)
                PUSH(s->r.b.arena, s->shares[node->id].targets, ir_blank(&s->r.b, result->type, sizes));
}

static void run_overlapped(Splitter *s) {
    Builder *b = &s->r.b;
    Value *count = s->piece->count, *reach = ir_index(b, s->piece->reach.rows), *held = count;
    EACH (array, s->piece->edged)
        held = ir_binary(b, OP_MIN, held, length_of(copy_of(&s->r, array)));
    Value *begin = ir_binary(b, OP_MIN, reach, count);
    Value *end = ir_binary(b, OP_MAX, begin, ir_binary(b, OP_SUB, held, reach));
    make_targets(s);
    run_piece(s, begin, ir_binary(b, OP_SUB, end, begin), false);
    receive_halos(s);
    run_piece(s, ir_index(b, 0), begin, true);
    run_piece(s, end, ir_binary(b, OP_SUB, count, end), false);
}

// ---- The whole kernel ----

// Finds the shares of the scans or folds with that passage, if there are any.
static void run_pass_for(Splitter *s, Passage passage) {
    Piece *p = s->piece;
    bool is_needed = false;
    EACH (node, p->kernel->body->nodes)
        is_needed |= passage_of(s, node) == passage && node->op != OP_PERMUTE;
    p->only = passage;
    if (is_needed)
        run_piece(s, p->first, p->count, false);
    p->only = PASS_NOTHING;
    EACH (node, p->kernel->body->nodes)
        s->shares[node->id].outputs = NO_VALUES;
}

static void find_carries(Splitter *s) {
    Nodes nodes = s->piece->kernel->body->nodes;
    EACH (node, nodes)
        if (keeps_local_scan(s, node))
            begin_local_scan(s, node);
    run_pass_for(s, PASS_CARRY);
    EACH (node, nodes)
        if (passage_of(s, node) == PASS_CARRY)
            find_carry(s, node);
}

static void run_at_once(Splitter *s) {
    Piece *p = s->piece;
    if (p->reach.rows)
        receive_halos(s);
    find_carries(s);
    run_pass_for(s, PASS_STRIPES);
    EACH (node, p->kernel->body->nodes)
        if (node->op == OP_PERMUTE)
            begin_permute(s, node);
    run_piece(s, p->first, p->count, false);
}

static void end_fold(Splitter *s, const Node *fold) {
    Partial all = combine_all(s, fold, s->shares[fold->id].partial);
    if (folds_in_stripes(s, fold))
        all = fold_stripes(s, fold, all);
    set_copies(&s->r, fold->results, after_seeds(s, fold, copies_of(&s->r, sink_seeds(fold)), all).fields);
}

static void end_rows(Splitter *s, const Node *sink) {
    Values outputs = s->shares[sink->id].outputs;
    Value *cuts =
        sink->op == OP_COMPACT && s->piece->cuts ? measure_cuts(s, length_of(outputs.items[0])) : s->piece->cuts;
    set_copies(&s->r, sink->results, outputs);
    EACH (result, sink->results)
        if (cuts)
            set_cuts(s, result, cuts);
}

static void end_sink(Splitter *s, const Node *sink) {
    s->r.b.site = sink->site;
    if (sink->op == OP_PERMUTE)
        end_permute(s, sink);
    else if (makes_partial(s, sink) || folds_in_stripes(s, sink))
        end_fold(s, sink);
    else
        end_rows(s, sink);
}

static bool reads_rows(const Node *kernel, const Value *array) {
    int written = 0;
    EACH (node, kernel->body->nodes)
        written += node->op == OP_PERMUTE ? count_uses(node, array) : 0;
    return count_uses(kernel, array) > written;
}

// The kernel is cut as its inputs are.
static Value *align_inputs(Splitter *s, const Node *kernel) {
    Values used = free_values(&s->finder, kernel), inputs = {0};
    EACH (value, used)
        if (is_cut(s->survey, value) && reads_rows(kernel, value))
            PUSH(s->r.b.arena, inputs, s->cuts[value->id]);
    Value *cuts = cuts_for(s, operand(kernel, cut_axis(s->survey, kernel)), inputs.count ? inputs.items[0] : NULL);
    EACH (input, inputs)
        check_within(s, cuts, input);
    return cuts;
}

void split_kernel(Splitter *s, const Node *kernel) {
    Piece *p = s->piece = &(Piece){kernel, s->survey->reaches[kernel->id], .first = ir_index(&s->r.b, 0)};
    p->cuts = p->reach.axis == UNCUT ? NULL : align_inputs(s, kernel);
    p->count = p->cuts ? row_count(s, p->cuts) : NULL;
    if (p->reach.rows)
        send_edges(s);
    (can_overlap(p) ? run_overlapped : run_at_once)(s);
    EACH (node, kernel->body->nodes)
        if (is_sink(node))
            end_sink(s, node);
    s->piece = NULL;
}
