// A loop of maps that shuffle each row by itself, as the passes of a transform or a sorting network do, would gather
// every element in every trip. It goes inside a kernel over the rows:
//
//     while span < n { a = generate((h, n), |k, i| a[k, i] + a[k, i ^ span]); span *= 2; }
//
//     generate(h, |k| { var row = a[k]; while span < n { row = generate(n, |i| row[i] + row[i ^ span]); ... } row })
//
// The rows then stay in the cache, and lanes that each take a row all read the same place in theirs.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

enum {
    MOST_LOOP_NODES = 400,
    FEWEST_ROWS = 16,
    LONGEST_ROW = 2048, // of which each lane holds several
};

typedef struct RowLoop {
    const Node *loop;
    Values shape;    // of every array that it carries or makes
    Values versions; // those arrays
    bool shuffles;   // some read is at a place that is alike in every row, but irregular along it
    bool fits;
} RowLoop;

typedef struct RowSinker {
    Rewriter r;
    const int *uses;      // by value
    const RowLoop *found; // while it is being copied for one row
    Values row;           // that row's index
} RowSinker;

// ---- Which loops ----

static bool has_versions(const RowLoop *l, Values values) {
    EACH (value, values)
        if (values_find(l->versions, value) >= 0)
            return true;
    return false;
}

static uint64_t row_counters(const RowLoop *l) {
    return (UINT64_C(1) << (l->shape.count - 1)) - 1;
}

// For a value in one of the loop's maps that depends on no data there.
static bool changes_with_trip(const RowLoop *l, const Value *value) {
    Dependence dependence = dependence_of(value, l->loop->body);
    return dependence.on_data || (l->loop->op == OP_FOR && dependence.counters & 1);
}

// A pattern that every trip repeats, such as i / 2, is quick enough along the rows.
static bool is_shuffle(const RowLoop *l, const Value *coordinate, const Region *body) {
    Dependence dependence = dependence_of(coordinate, body);
    if (dependence.on_data || dependence.counters & row_counters(l))
        return false;
    Affine form = affine_of(coordinate, body);
    for (const Summand *s = form.summands; s < form.summands + form.count; s++) {
        bool is_irregular = !is_invariant(s->value, body) && s->value->node && !is_border_op(s->value->node->op);
        if (is_irregular && changes_with_trip(l, s->value))
            return true;
    }
    return false;
}

// Lanes that each take a row would gather such an element in every trip.
static bool reads_other_rows(const RowLoop *l, const Node *read, const Region *body) {
    uint64_t counters = dependence_of(read->results.items[0], body).counters;
    return counters & row_counters(l) && counters & ~row_counters(l);
}

// For a node in one of the loop's maps, which may only read the versions, and only in its own row.
static void note_use(const Node *node, void *state) {
    RowLoop *l = state;
    const Region *body = node->parent;
    while (body->parent != l->loop->body)
        body = body->parent;
    if (node->op != OP_READ || !has_versions(l, VALUES(operand(node, 0)))) {
        l->fits &= !has_versions(l, node->operands) && !(node->body && has_versions(l, node->body->yields)) &&
                   !(node->otherwise && has_versions(l, node->otherwise->yields));
        l->fits &= node->op != OP_READ || !reads_other_rows(l, node, body);
        return;
    }
    int axes = l->shape.count - 1;
    l->fits &= values_equal(values_slice(read_index(node), 0, axes), values_slice(body->parameters, 0, axes));
    l->shuffles |= is_shuffle(l, values_last(read_index(node)), body);
}

static void note_step(Arena *arena, RowLoop *l, const Node *node) {
    if (node->op != OP_KERNEL) {
        bool is_scalar_step = is_scalar_op(node->op) || node->op == OP_CHECK || node->op == OP_READ;
        l->fits &= node->op == OP_TEST || (is_scalar_step && !has_versions(l, node->operands));
        return;
    }
    Sinks sinks = sinks_of(node);
    l->fits &= is_plain_map(node) && !sinks.stores_arrays && values_equal(node->operands, l->shape);
    if (l->fits)
        walk_region(node->body, note_use, l);
    l->versions = values_join(arena, l->versions, results_of(arena, node));
}

static bool is_candidate(const Node *node) {
    bool carries_rows = false;
    EACH (result, is_loop(node) ? node->results : NO_VALUES)
        carries_rows |= result->rank > 1;
    return carries_rows && !node->traits.prints && !enclosing_kernel(node->parent) &&
           weigh_node(node).nodes <= MOST_LOOP_NODES;
}

static bool find_row_loop(const RowSinker *s, const Node *loop, RowLoop *l) {
    *l = (RowLoop){loop, .fits = true};
    EACH (state, loop_state(loop)) {
        l->shape = l->shape.count ? l->shape : state->shape;
        if (state->rank)
            PUSH(s->r.b.arena, l->versions, state);
        l->fits &= state->rank ? values_equal(state->shape, l->shape) : !s->uses[loop->results.items[state_at]->id];
    }
    l->fits &= l->shape.count > 1 && are_invariant(l->shape, loop->body);
    EACH (node, loop->body->nodes)
        note_step(s->r.b.arena, l, node);
    EACH (next, loop->body->yields)
        l->fits &= !next->rank || has_versions(l, VALUES(next));
    return l->fits && l->shuffles;
}

// ---- One row ----

static bool copy_for_row(RowSinker *s, const Node *node) {
    Rewriter *r = &s->r;
    Builder *b = &r->b;
    if (node->op == OP_READ && has_versions(s->found, VALUES(operand(node, 0)))) {
        Values place = VALUES(copy_of(r, values_last(node->operands)));
        set_copies(r, node->results, VALUES(ir_read(b, copy_of(r, operand(node, 0)), place)));
        return true;
    }
    if (node->op != OP_KERNEL || node->parent != s->found->loop->body)
        return false;
    Node *kernel = ir_begin_kernel(b, VALUES(copy_of(r, values_last(node->operands))), NULL);
    copy_region(r, node->body, values_join(b->arena, s->row, kernel->body->parameters));
    ir_end_kernel(b, kernel);
    return true;
}

static Value *take_row(Builder *b, Value *array, Values row) {
    Node *kernel = ir_begin_kernel(b, VALUES(values_last(array->shape)), NULL);
    Value *element = ir_read(b, array, values_join(b->arena, row, kernel->body->parameters));
    Values copy = ir_store(b, VALUES(element), NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return copy.items[0];
}

// Nothing uses the loop's scalar results, so they stay as they began.
static Values copy_by_rows(RowSinker *s, const RowLoop *l) {
    Rewriter *r = &s->r;
    Builder *b = &r->b;
    Values shape = copies_of(r, l->shape), operands = copies_of(r, l->loop->operands);
    Values results = copies_of(r, loop_initial(l->loop));
    Node *kernel = ir_begin_kernel(b, values_slice(shape, 0, shape.count - 1), NULL);
    s->row = kernel->body->parameters;
    EACH (value, operands)
        operands.items[value_at] = value->rank ? take_row(b, value, s->row) : value;
    s->found = l;
    copy_node_with(r, l->loop, operands);
    s->found = NULL;
    EACH (result, l->loop->results)
        if (result->rank)
            results.items[result_at] =
                ir_store(b, VALUES(copy_of(r, result)), VALUES(values_last(shape)), (Traits){0}).items[0];
    ir_end_kernel(b, kernel);
    return results;
}

static bool sink_node(Rewriter *r, const Node *node) {
    RowSinker *s = (RowSinker *)r;
    if (s->found)
        return copy_for_row(s, node);
    RowLoop l;
    if (!is_candidate(node) || !find_row_loop(s, node, &l) || !may_apply(r, SWITCH_SINK_INTO_ROWS))
        return false;
    Builder *b = &r->b;
    Values shape = copies_of(r, l.shape);
    Value *are_many = ir_with(b, OP_GE, ir_product(b, values_slice(shape, 0, shape.count - 1)), FEWEST_ROWS);
    Value *are_short = ir_binary(b, OP_INSIDE, ir_with(b, OP_SUB, values_last(shape), 1), ir_index(b, LONGEST_ROW));
    Node *branch = ir_begin_if(b, ir_binary(b, OP_AND, are_many, are_short));
    Values sunk = copy_by_rows(s, &l);
    ir_else(b, branch);
    copy_node(r, node);
    set_copies(r, node->results, ir_end_if(b, branch, sunk, copies_of(r, node->results)));
    return true;
}

Function *sink_into_rows(Arena *arena, Function *function) {
    if (function->for_gpu || !any_node(function->body, is_candidate))
        return NULL;
    return rewrite(&(RowSinker){{.hook = sink_node}, count_all_uses(arena, function)}.r, arena, function);
}
