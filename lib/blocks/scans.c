// A scan down the cut axis. A first pass over the block finds its share, and the second starts from what the blocks
// before it come to:
//
//     before = combine_before(fold(x));
//     result = scan(x, before);
//
// A running sum of floats must not fall at the edge of a block, nor change at a zero there. So its share has to be, bit
// for bit, where the block's own running sum ends, and every element joins the total just as that share does:
//
//     local = scan(x);
//     before = combine_before(local[last]);
//     result[i] = add_to_total(before, local[i]);
#include "lib/blocks/splitter.h"

bool keeps_local_scan(const Splitter *s, const Node *node) {
    return passage_of(s, node) == PASS_CARRY && needs_compensation(node->body);
}

// A local scan has the cut axis first, as the arguments have, and then the kernel's `outer` axes.
static Values local_order(Splitter *s, Value *along, Values outer) {
    return values_join(s->r.b.arena, VALUES(along), outer);
}

// ---- The first pass ----

void begin_local_scan(Splitter *s, const Node *scan) {
    Builder *b = &s->r.b;
    Values outer = outer_sizes(s);
    EACH (result, outer.count ? scan->results : NO_VALUES) {
        Value *blank = ir_blank(b, result->type, local_order(s, s->piece->count, outer));
        PUSH(b->arena, s->shares[scan->id].targets, blank);
    }
}

void scan_locally(Splitter *s, const Node *scan, Values values) {
    Builder *b = &s->r.b;
    BlockShare *share = &s->shares[scan->id];
    Values results = ir_scan(b, values, NO_VALUES, copy_operator(&s->r, scan, values), (Traits){0});
    Values index = local_order(s, values_last(b->region->parameters), outer_index(s));
    if (share->targets.count)
        share->locals =
            ir_permute(b, results, share->targets, ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    else
        share->locals = ir_store(b, results, NO_VALUES, (Traits){0});
}

static Partial last_results(Splitter *s, Values locals) {
    Builder *b = &s->r.b;
    Value *count = s->piece->count, *present = ir_binary(b, OP_GT, count, ir_index(b, 0));
    Values lasts = {0}, stand_ins = {0};
    Node *branch = ir_begin_if(b, present);
    EACH (local, locals) {
        Value *last = row_of(s, local, ir_binary(b, OP_SUB, count, ir_index(b, 1)));
        PUSH(b->arena, lasts, last);
    }
    ir_else(b, branch);
    EACH (last, lasts)
        PUSH(b->arena, stand_ins, zero_like(s, last));
    return (Partial){present, ir_end_if(b, branch, lasts, filled(s, stand_ins, outer_sizes(s)))};
}

// A store of just the scan's results can go over the local scan, which is then made in the caller's memory. A stream
// has no need of that, since it knows the total beforehand and so both passes become one kernel.
static void store_over_local_scan(Splitter *s, const Node *scan) {
    if (s->survey->streams || scan->traits.exclusive || s->piece->reach.axis > 0)
        return;
    EACH (node, s->piece->kernel->body->nodes)
        if (node->op == OP_STORE && values_equal(sink_values(node), scan->results))
            s->shares[node->id].targets = s->shares[scan->id].locals;
}

void find_carry(Splitter *s, const Node *scan) {
    BlockShare *share = &s->shares[scan->id];
    Partial own = keeps_local_scan(s, scan) ? last_results(s, share->locals) : share->partial;
    Values seeds = copies_of(&s->r, sink_seeds(scan));
    if (!seeds.count && is_known_operator(scan->body))
        seeds = identities(s, scan);
    share->partial = combine_before(s, scan, seeds, own);
    if (keeps_local_scan(s, scan))
        store_over_local_scan(s, scan);
}

// ---- The second pass ----

// What the blocks before come to, for the row that the kernel is in.
static Partial carry_of_row(Splitter *s, const Node *scan) {
    Partial carry = s->shares[scan->id].partial;
    return (Partial){carry.present, read_each(s, carry.fields, outer_index(s))};
}

// The block's own scan up to this element or, for an exclusive scan, up to the one before.
static Partial read_local_scan(Splitter *s, const Node *scan) {
    Builder *b = &s->r.b;
    Value *row = values_last(b->region->parameters), *present = ir_bool(b, true);
    if (scan->traits.exclusive) {
        present = ir_binary(b, OP_GT, row, ir_index(b, 0));
        row = ir_binary(b, OP_MAX, ir_binary(b, OP_SUB, row, ir_index(b, 1)), ir_index(b, 0));
    }
    return (Partial){present, read_each(s, s->shares[scan->id].locals, local_order(s, row, outer_index(s)))};
}

// A carry that is one value and always present is simply the seed.
static bool is_seeded_by_carry(const Splitter *s, const Node *scan) {
    return is_integer(s->shares[scan->id].partial.present, true) && s->piece->reach.axis == 0;
}

static Values scan_from(Splitter *s, const Node *scan, Values values, Values seeds) {
    return ir_scan(&s->r.b, values, seeds, copy_operator(&s->r, scan, values), scan->traits);
}

Values resume_scan(Splitter *s, const Node *scan, Values values) {
    Partial own = {ir_bool(&s->r.b, true)};
    if (keeps_local_scan(s, scan))
        own = read_local_scan(s, scan);
    else if (is_seeded_by_carry(s, scan))
        return scan_from(s, scan, values, s->shares[scan->id].partial.fields);
    else
        own.fields = scan_from(s, scan, values, NO_VALUES);
    return round_total(s, scan, add_to_total(s, scan, carry_of_row(s, scan), own).fields);
}
