// The reads and sinks of a kernel's body, as they are for the piece of a block that is being copied.
#include "lib/blocks/splitter.h"

Passage passage_of(const Splitter *s, const Node *node) {
    return s->survey->passages[node->id];
}

bool makes_partial(const Splitter *s, const Node *node) {
    return s->piece->reduces ? passage_of(s, node) == PASS_CARRY
                             : node->op == OP_FOLD && passage_of(s, node) == PASS_PARTIAL;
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

static bool split_read(Splitter *s, const Node *read) {
    const Value *array = operand(read, 0);
    if (is_cut(s->survey, array))
        set_copies(&s->r, read->results, VALUES(read_block(s, read)));
    else
        guard_index(s, copy_of(&s->r, array), copies_of(&s->r, read_index(read)), ir_bool(&s->r.b, true));
    return is_cut(s->survey, array);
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
    s->shares[sink->id].outputs = ir_fold(&s->r.b, values, seeds, combine, (Traits){.whole = sink->traits.whole});
}

static Values follow_carry(Splitter *s, const Node *scan, Values own) {
    Builder *b = &s->r.b;
    Partial carry = s->shares[scan->id].partial;
    Values row = values_slice(b->region->parameters, 0, s->piece->reach.axis), before = {0};
    Node *branch = ir_begin_if(b, carry.present);
    EACH (field, carry.fields)
        PUSH(b->arena, before, field->rank ? ir_read(b, field, row) : field);
    return ir_end_if(b, branch, operate(s, scan, before, own), own);
}

// A carry that is one value and always present is simply the seed.
static void resume_scan(Splitter *s, const Node *scan, Values values) {
    Partial carry = s->shares[scan->id].partial;
    bool seeds = is_integer(carry.present, true) && !carry.fields.items[0]->rank;
    Region *combine = copy_operator(&s->r, scan, values);
    Values results = ir_scan(&s->r.b, values, seeds ? carry.fields : NO_VALUES, combine, scan->traits);
    set_copies(&s->r, scan->results, seeds ? results : follow_carry(s, scan, results));
}

static void split_sink(Splitter *s, const Node *sink) {
    Values values = copies_of(&s->r, sink_values(sink));
    if (sink->op == OP_PERMUTE) {
        split_permute(s, sink);
    } else if (makes_partial(s, sink)) {
        fold_share(s, sink, values);
    } else if (passage_of(s, sink) == PASS_CARRY) {
        resume_scan(s, sink, values);
    } else if (s->shares[sink->id].targets.count) {
        place_elements(s, sink, values);
    } else {
        copy_node(&s->r, sink);
        s->shares[sink->id].outputs = is_sink(sink) ? copies_of(&s->r, sink->results) : NO_VALUES;
    }
}

// The pass that reduces the scans leaves their results without copies, and so drops all that follows from them.
static bool follows_scan(Splitter *s, const Node *node) {
    if (node->op >= OP_SCAN)
        return is_sink(node);
    bool found = false;
    Values used = free_values(&s->finder, node);
    EACH (value, used)
        found |= !copy_of(&s->r, value);
    return found;
}

bool split_inner_node(Splitter *s, const Node *node) {
    bool own = node->parent == s->piece->kernel->body;
    if (own && s->piece->reduces && follows_scan(s, node))
        return true;
    if (node->op == OP_READ)
        return split_read(s, node);
    if (own && node->op >= OP_SCAN)
        split_sink(s, node);
    return own && node->op >= OP_SCAN;
}
