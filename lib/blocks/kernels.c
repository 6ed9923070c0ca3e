// A kernel on one block:
//
//     move its inputs to its own cuts, and fetch any boxes;
//     send_edges(block);
//     totals = the scans as folds;  carries = combine_before(totals);
//     kernel over the rows that need no halo;
//     halos = receive_halos();
//     kernel over the first rows;  kernel over the last rows;
//     folds = combine_all(first + inside + last);
//
// A kernel that does more than store elements and fold them all waits for the halos, and then runs in one piece. So
// does one that has ghosts.
#include "lib/blocks/splitter.h"

// ---- Pieces ----

static void forget_copies(const Node *node, void *state) {
    Splitter *s = state;
    EACH (result, node->results)
        s->r.copies[result->id] = NULL;
}

Values piece_sizes(Splitter *s) {
    const Piece *p = s->piece;
    Values sizes = copies_of(&s->r, kernel_sizes(p->kernel));
    return p->cuts ? replaced(s, sizes, p->reach.axis, p->count) : sizes;
}

Values piece_index(Splitter *s) {
    Builder *b = &s->r.b;
    const Piece *p = s->piece;
    Values index = b->region->parameters;
    if (!p->cuts)
        return index;
    Value *row = ir_binary(b, OP_ADD, index.items[p->reach.axis], p->first);
    return replaced(s, index, p->reach.axis, ir_binary(b, OP_ADD, row, first_row(s, p->cuts)));
}

static void copy_body(Splitter *s) {
    Builder *b = &s->r.b;
    const Piece *p = s->piece;
    Node *kernel = ir_begin_kernel(b, piece_sizes(s), p->offsets);
    walk_region(p->kernel->body, forget_copies, s);
    copy_region(&s->r, p->kernel->body, piece_index(s));
    ir_end_kernel(b, kernel);
}

// What the latest copy of the body has made.
static Values outputs_of_piece(Splitter *s) {
    Values all = {0};
    EACH (node, s->piece->kernel->body->nodes) {
        const BlockShare *share = &s->shares[node->id];
        all = values_join(s->r.b.arena, all,
                          s->piece->only == PASS_CARRY && share->locals.count ? share->locals : share->outputs);
    }
    return all;
}

static void replace_outputs(Splitter *s, Values all) {
    EACH (node, s->piece->kernel->body->nodes) {
        BlockShare *share = &s->shares[node->id];
        Values *outputs = s->piece->only == PASS_CARRY && share->locals.count ? &share->locals : &share->outputs;
        *outputs = values_slice(all, 0, outputs->count);
        all = values_from(all, outputs->count);
    }
}

static void copy_body_for_either_ghosts(Splitter *s) {
    Builder *b = &s->r.b;
    Ghosting *g = &s->piece->ghosting;
    Node *branch = ir_begin_if(b, g->has_windows);
    g->reads_windows = true;
    copy_body(s);
    Values with_windows = outputs_of_piece(s);
    ir_else(b, branch);
    g->reads_windows = false;
    copy_body(s);
    replace_outputs(s, ir_end_if(b, branch, with_windows, outputs_of_piece(s)));
}

static void copy_piece(Splitter *s) {
    const Piece *p = s->piece;
    (p->ghosting.has_windows ? copy_body_for_either_ghosts : copy_body)(s);
    EACH (node, p->kernel->body->nodes)
        if (p->only == PASS_STRIPES && folds_in_stripes(s, node))
            s->shares[node->id].outputs = fold_rows_into_stripes(s, node, s->shares[node->id].outputs);
}

// What a kernel with no elements leaves in place of `output`.
static Value *untouched(Splitter *s, const Value *output) {
    Builder *b = &s->r.b;
    while (made_by(output, OP_IF))
        output = output->node->body->yields.items[output->position];
    if (made_by(output, OP_PERMUTE))
        return permute_targets(output->node).items[output->position];
    if (!output->rank)
        return zero_like(s, output);
    return ir_blank(b, output->type, made_by(output, OP_COMPACT) ? VALUES(ir_index(b, 0)) : output->shape);
}

static void copy_piece_if(Splitter *s, Value *present) {
    Builder *b = &s->r.b;
    Node *branch = ir_begin_if(b, present);
    copy_piece(s);
    ir_else(b, branch);
    Values made = outputs_of_piece(s), otherwise = {0};
    EACH (output, made)
        PUSH(b->arena, otherwise, untouched(s, output));
    replace_outputs(s, ir_end_if(b, branch, made, otherwise));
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
        if (s->shares[node->id].spent) // the rows of later pieces are still there
            s->r.copies[s->shares[node->id].spent->id] = s->shares[node->id].outputs.items[0];
    }
}

// ---- Halos ----

// Any other step would have the whole block brought to the host.
static bool trades_faces(const Splitter *s) {
    return s->survey->on_device && s->exchange->trade_faces;
}

static void send_edges(Splitter *s) {
    Builder *b = &s->r.b;
    Piece *p = s->piece;
    EACH (read, intake_of(s)->reads)
        if (fetch_of(s, read) == FETCH_HALO && read_reach(p->kernel, read).rows &&
            values_find(p->edged, operand(read, 0)) < 0)
            PUSH(b->arena, p->edged, operand(read, 0));
    if (trades_faces(s))
        return;
    Values arguments = VALUES(ir_index(b, p->reach.rows), ir_bool(b, p->reach.wraps));
    EACH (array, p->edged)
        arguments = values_join(b->arena, arguments, VALUES(s->cuts[array->id], copy_of(&s->r, array)));
    exchange_like(s, s->exchange->send_edges, arguments, NO_VALUES);
}

static void trade_all_faces(Splitter *s) {
    Builder *b = &s->r.b;
    Piece *p = s->piece;
    EACH (array, p->edged) {
        Value *block = copy_of(&s->r, array);
        BlockSpan span = {0,
                          s->cuts[array->id],
                          .count = length_of(block),
                          .before = ir_index(b, 0),
                          .depth = ir_index(b, p->reach.rows),
                          .wraps = p->reach.wraps};
        Value *halo = trade_faces(s, block, &span);
        PUSH(b->arena, p->halos, halo);
    }
}

static void receive_halos(Splitter *s) {
    Builder *b = &s->r.b;
    if (trades_faces(s)) {
        trade_all_faces(s);
        return;
    }
    Value *rows = ir_index(b, 2 * s->piece->reach.rows);
    Node *step = begin_exchange(s, s->exchange->receive_halos, NO_VALUES);
    EACH (array, s->piece->edged)
        ir_extern_result(b, step, array->type, replaced(s, copy_of(&s->r, array)->shape, 0, rows));
    ir_end_extern(b, step);
    s->piece->halos = step->results;
}

static bool can_overlap(const Splitter *s) {
    const Piece *p = s->piece;
    Sinks sinks = sinks_of(p->kernel);
    bool is_simple = !works_by_rows(sinks) && !sinks.permutes && !sinks.stores_arrays && !intake_of(s)->listed.count;
    return p->reach.rows && p->reach.axis == 0 && is_simple;
}

// An input that ends with this kernel, and of which each element is needed only for the one that would replace it.
static const Value *spent_input(Splitter *s, const Value *result) {
    const Piece *p = s->piece;
    Accesses accesses = list_accesses(s->r.b.arena, p->kernel);
    EACH (array, s->lifetimes[p->kernel->id].dying) {
        bool is_argument = !array->node && !array->region->owner;
        bool fits = array->type == result->type && values_equal(array->shape, result->shape) && holds_block(s, array) &&
                    s->cuts[array->id] == p->cuts;
        if (fits && !is_argument && values_find(p->spent, array) < 0 && reads_in_step(&accesses, array))
            return array;
    }
    return NULL;
}

static void make_targets(Splitter *s) {
    Builder *b = &s->r.b;
    Piece *p = s->piece;
    Values sizes = piece_sizes(s);
    EACH (node, p->kernel->body->nodes)
        EACH (result, node->op == OP_STORE ? node->results : NO_VALUES) {
            BlockShare *share = &s->shares[node->id];
            const Value *spent = node->results.count == 1 ? spent_input(s, result) : NULL;
            if (spent)
                PUSH(b->arena, p->spent, (Value *)(share->spent = spent));
            PUSH(b->arena, share->targets, spent ? copy_of(&s->r, spent) : ir_blank(b, result->type, sizes));
        }
}

static void run_overlapped(Splitter *s) {
    Builder *b = &s->r.b;
    Value *count = s->piece->count, *reach = ir_index(b, s->piece->reach.rows), *held = count;
    EACH (array, s->piece->edged)
        held = ir_binary(b, OP_MIN, held, length_of(copy_of(&s->r, array)));
    Value *begin = ir_binary(b, OP_MIN, reach, count);
    Value *end = ir_binary(b, OP_MAX, begin, ir_binary(b, OP_SUB, held, reach));
    make_targets(s);
    Values unspent = copies_of(&s->r, s->piece->spent); // another branch may still need these
    run_piece(s, begin, ir_binary(b, OP_SUB, end, begin), false);
    receive_halos(s);
    run_piece(s, ir_index(b, 0), begin, true);
    run_piece(s, end, ir_binary(b, OP_SUB, count, end), false);
    set_copies(&s->r, s->piece->spent, unspent);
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
    find_ghosts(s);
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
        all = fold_stripes(s, fold, all, 0);
    set_copies(&s->r, fold->results, after_seeds(s, fold, copies_of(&s->r, sink_seeds(fold)), all).fields);
}

static void end_rows(Splitter *s, const Node *sink) {
    Values outputs = s->shares[sink->id].outputs;
    Value *cuts = sink->op == OP_FOLD && s->piece->segment_cuts ? s->piece->segment_cuts : s->piece->cuts;
    if (cuts && sink->op == OP_COMPACT)
        cuts = measure_cuts(s, length_of(outputs.items[0]));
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

// The kernel is cut as its inputs are.
static void cut_piece(Splitter *s, Replacements *replacements) {
    Piece *p = s->piece;
    Values inputs = {0};
    EACH (read, intake_of(s)->reads)
        if (fetch_of(s, read) == FETCH_HALO && values_find(inputs, operand(read, 0)) < 0)
            PUSH(s->r.b.arena, inputs, operand(read, 0));
    if (s->survey->delayed[p->kernel->id]) {
        delay_piece(s, inputs);
        return;
    }
    const Value *length = operand(p->kernel, p->reach.axis);
    if (is_cut_by_segments(s->survey, p->kernel))
        cut_by_segments(s);
    else
        p->cuts = cuts_for(s, length, copy_of(&s->r, length), inputs.count ? s->cuts[inputs.items[0]->id] : NULL);
    p->count = row_count(s, p->cuts);
    EACH (input, inputs)
        take_aligned(s, replacements, input);
}

void split_kernel(Splitter *s, const Node *kernel) {
    Piece *p = s->piece = &(Piece){kernel, s->survey->reaches[kernel->id], .first = ir_index(&s->r.b, 0)};
    Replacements replacements = {0};
    EACH (array, intake_of(s)->wholes)
        take_whole(s, &replacements, array);
    if (p->reach.axis != UNCUT)
        cut_piece(s, &replacements);
    if (kernel->traits.segmented && !p->offsets)
        p->offsets = copy_of(&s->r, kernel_offsets(kernel));
    fetch_boxes(s);
    if (p->reach.rows)
        send_edges(s);
    (can_overlap(s) ? run_overlapped : run_at_once)(s);
    EACH (node, kernel->body->nodes)
        if (is_sink(node))
            end_sink(s, node);
    restore_arrays(s, replacements);
    s->piece = NULL;
}
