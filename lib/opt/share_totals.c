// For a GPU: trips that only add integers into an array, at places that may collide, give the same result in any order.
// Each such statement becomes a PERMUTE with an operator, which trips may make at once, and so the loop can be a
// kernel:
//
//     for i in 0..n { h[bin(i)] += 1; }      for i in 0..n { h = permute(h, bin(i), 1, +); }
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/analysis/uses.h"
#include "lib/opt/parallel_loops.h"

typedef struct TotalSharer {
    Rewriter r;
    Arena *arena;
    const int *uses; // by value
    Value **terms;   // by the kernel of a statement that is to change: what it combines into its place
} TotalSharer;

// What the write combines with the old element of its place, which nothing else needs; or NULL. The hardware has
// atomics only for wide integers, and none that multiplies.
static Value *combined_term(const TotalSharer *s, const Node *write) {
    const Value *total = operand(write, 0);
    const Node *step = total->node;
    bool is_atomic = step && type_in(total->type, INTEGERS) && type_size(total->type) >= 4 && step->op != OP_MUL;
    if (!is_single_write(write) || write->results.count > 1 || !is_atomic || s->uses[total->id] > 1)
        return NULL;
    for (int side = 0; side < (op_has(step->op, ASSOCIATES) ? 2 : step->op == OP_SUB); side++) {
        const Value *old = operand(step, side);
        bool is_own = made_by(old, OP_READ) && left_of(old) == permute_targets(write).items[0] &&
                      values_equal(read_index(old->node), permute_index(write));
        if (is_own && s->uses[old->id] == 1)
            return operand(step, !side);
    }
    return NULL;
}

static Op operator_of(const Node *write) {
    Op op = operand(write, 0)->node->op;
    return op == OP_SUB ? OP_ADD : op;
}

// Whether all the field's accesses are such writes, by one operator, and their own reads.
static bool is_total(const TotalSharer *s, const StateField *field) {
    int writes = 0;
    Op op = OP_COUNT;
    EACH (access, field->accesses) {
        if (access.node->op != OP_PERMUTE)
            continue;
        if (!combined_term(s, access.node) || (writes++ && op != operator_of(access.node)))
            return false;
        op = operator_of(access.node);
    }
    return !field->is_opaque && writes && 2 * writes == field->accesses.count;
}

// Marks the statements, if only totals keep the trips from being independent. Returns whether it did.
static bool mark_totals(TotalSharer *s, const Node *loop) {
    const StateField *fields = trace_if_candidate(s->arena, loop);
    if (!fields)
        return false;
    LIST(const StateField *) totals = {0};
    for (const StateField *field = fields; field < fields + loop->results.count; field++) {
        if (has_independent_field(s->arena, loop, field))
            continue;
        if (!is_total(s, field))
            return false;
        PUSH(s->arena, totals, field);
    }
    EACH (field, totals)
        EACH (access, field->accesses)
            if (access.node->op == OP_PERMUTE)
                s->terms[access.node->parent->owner->id] = combined_term(s, access.node);
    return totals.count;
}

static bool mark_region(TotalSharer *s, const Region *region) {
    bool has_marked = false;
    EACH (node, region ? region->nodes : (Nodes){0}) {
        if (node->op == OP_KERNEL)
            continue;
        has_marked |= mark_totals(s, node) || mark_region(s, node->body);
        has_marked |= mark_region(s, node->otherwise);
    }
    return has_marked;
}

static bool share_node(Rewriter *r, const Node *node) {
    const Value *old_term = ((TotalSharer *)r)->terms[node->id];
    if (!old_term)
        return false;
    Builder *b = &r->b;
    const Node *write = node->body->nodes.items[0];
    Value *term = copy_of(r, old_term);
    if (made_by(operand(write, 0), OP_SUB))
        term = ir_binary(b, OP_SUB, ir_constant(b, term->type, (Scalar){0}), term);
    Region *combine = ir_begin_operator(b, VALUES(term));
    ir_end_operator(b, combine, VALUES(ir_apply(b, operator_of(write), combine->parameters)));
    Node *kernel = ir_begin_kernel(b, NO_VALUES, NULL);
    Values results = ir_permute(b, VALUES(term), copies_of(r, permute_targets(write)), ir_bool(b, true),
                                copies_of(r, permute_index(write)), combine, (Traits){.is_shared = true});
    ir_end_kernel(b, kernel);
    set_copies(r, write->results, results);
    return true;
}

Function *share_totals(Arena *arena, Function *function) {
    TotalSharer s = {
        {.hook = share_node}, arena, count_all_uses(arena, function), NEW_ARRAY(arena, Value *, function->node_count)};
    bool gains = is_enabled(function->switches, SWITCH_PARALLEL_LOOPS) && mark_region(&s, function->body);
    return gains && take_switch(function->switches, SWITCH_GPU_SHARED_TOTALS) ? rewrite(&s.r, arena, function) : NULL;
}
