// The reads and sinks of a kernel's body, as they are for the piece of a block that is being copied.
#include "lib/blocks/splitter.h"

Passage passage_of(const Splitter *s, const Node *node) {
    return s->survey->passages[node->id];
}

bool folds_in_stripes(const Splitter *s, const Node *node) {
    return node->op == OP_FOLD && passage_of(s, node) == PASS_STRIPES;
}

bool makes_partial(const Splitter *s, const Node *node) {
    if (s->piece->only)
        return passage_of(s, node) == s->piece->only && node->op != OP_PERMUTE && !keeps_local_scan(s, node);
    return node->op == OP_FOLD && passage_of(s, node) == PASS_PARTIAL;
}

// ---- Reads ----

// A halo holds the `reach` rows before the block and then those after it.
static Value *halo_row(Splitter *s, Value *cuts, Value *row) {
    Builder *b = &s->r.b;
    Value *reach = ir_index(b, s->piece->reach.rows);
    Value *before = ir_unary(b, OP_NEG, row), *after = ir_binary(b, OP_SUB, row, row_count(s, cuts));
    if (s->piece->reach.wraps) {
        before = ir_binary(b, OP_WRAP, before, total_rows(s, cuts));
        after = ir_binary(b, OP_WRAP, after, total_rows(s, cuts));
    }
    Value *early = ir_binary(b, OP_SUB, reach, before);
    Value *place = ir_select(b, ir_binary(b, OP_INSIDE, early, reach), early, ir_binary(b, OP_ADD, reach, after));
    ir_check(b, ir_binary(b, OP_INSIDE, place, ir_binary(b, OP_ADD, reach, reach)),
             (Fault){PLICA_ERROR_INTERNAL, "a read lies beyond its block's halo"}, NO_VALUES);
    return place;
}

static Value *read_block(Splitter *s, const Node *read) {
    Builder *b = &s->r.b;
    const Piece *p = s->piece;
    Value *block = copy_of(&s->r, operand(read, 0)), *cuts = s->cuts[operand(read, 0)->id];
    Values index = copies_of(&s->r, read_index(read));
    Value *row = index.items[0] = ir_binary(b, OP_SUB, index.items[0], first_row(s, cuts));
    if (!p->halos.count || !read_reach(p->kernel, read).rows)
        return ir_read(b, block, index);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_INSIDE, row, length_of(block)));
    Value *own = ir_read(b, block, index);
    ir_else(b, branch);
    Value *halo = p->halos.items[values_find(p->edged, operand(read, 0))];
    Value *other = ir_read(b, halo, replaced(s, index, 0, halo_row(s, cuts, row)));
    return ir_end_if(b, branch, VALUES(own), VALUES(other)).items[0];
}

static Value *read_cut(Splitter *s, const Node *read) {
    Values index = copies_of(&s->r, read_index(read));
    if (s->excerpts[read->id].array)
        return read_excerpt(s, s->excerpts[read->id], index);
    return fetch_of(s, read) == FETCH_GHOSTS ? read_with_ghosts(s, read, index) : read_block(s, read);
}

static bool split_read(Splitter *s, const Node *read) {
    const Value *array = operand(read, 0);
    if (holds_block(s, array))
        set_copies(&s->r, read->results, VALUES(read_cut(s, read)));
    else
        guard_index(s, copy_of(&s->r, array), copies_of(&s->r, read_index(read)), ir_bool(&s->r.b, true));
    return holds_block(s, array);
}

// ---- Sinks ----

static void place_elements(Splitter *s, const Node *store, Values values) {
    Builder *b = &s->r.b;
    Values index = b->region->parameters;
    index = replaced(s, index, 0, ir_binary(b, OP_ADD, index.items[0], s->piece->first));
    s->shares[store->id].outputs =
        ir_permute(b, values, s->shares[store->id].targets, ir_bool(b, true), index, NULL, (Traits){.distinct = true});
}

// Seeds count once, and so join after the blocks have been combined.
static void fold_share(Splitter *s, const Node *sink, Values values) {
    Region *combine = copy_operator(&s->r, sink, values);
    Values seeds = is_known_operator(sink->body) ? identities(s, sink) : NO_VALUES;
    Traits traits = sink->traits;
    traits.exclusive = false;
    traits.whole &= !folds_in_stripes(s, sink);
    s->shares[sink->id].outputs = ir_fold(&s->r.b, values, seeds, combine, traits);
}

static void split_sink(Splitter *s, const Node *sink) {
    Values values = copies_of(&s->r, sink_values(sink));
    if (sink->op == OP_PERMUTE) {
        split_permute(s, sink);
    } else if (makes_partial(s, sink)) {
        fold_share(s, sink, values);
    } else if (s->piece->only && keeps_local_scan(s, sink)) {
        scan_locally(s, sink, values);
    } else if (passage_of(s, sink) == PASS_CARRY) {
        set_copies(&s->r, sink->results, resume_scan(s, sink, values));
    } else if (s->shares[sink->id].targets.count) {
        place_elements(s, sink, values);
    } else {
        copy_node(&s->r, sink);
        s->shares[sink->id].outputs = is_sink(sink) ? copies_of(&s->r, sink->results) : NO_VALUES;
    }
}

// A pass of its own leaves the scans' results without copies, and so drops all that follows from them.
static bool is_left_out(Splitter *s, const Node *node) {
    if (!s->piece->only)
        return folds_in_stripes(s, node);
    if (is_collective(node))
        return is_sink(node) && !makes_partial(s, node);
    bool found = false;
    Values used = free_values(&s->finder, node);
    EACH (value, used)
        found |= !copy_of(&s->r, value);
    return found;
}

bool split_inner_node(Splitter *s, const Node *node) {
    bool own = node->parent == s->piece->kernel->body;
    if (own && is_left_out(s, node))
        return true;
    if (node->op == OP_READ)
        return split_read(s, node);
    if (own && is_collective(node))
        split_sink(s, node);
    return own && is_collective(node);
}
