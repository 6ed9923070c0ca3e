// A fold of several axes, as in sum(a, axis(1), axis(2)), is a kernel within a kernel, and neither has all the grid's
// axes. So it is lifted out as one that has:
//
//     kernel(l) |i| {                              kernel(l, m, n) |i, j, k| { sums = permute(a[i, j, k]) at i }
//         kernel(m, n) |j, k| { sum = fold(...) }  kernel(l) |i| { ... sums[i] ... }
//         ... sum ...
//     }
//
// Such a permute has the number of kept axes as its `axis`. Its targets hold the seeds, or are BLANK if there are none.
// Only fold_on_grid() knows that, so no pass may see the result.
#include "lib/blocks/survey.h"
#include "lib/opt/rewrite.h"

typedef struct Lifter {
    Rewriter r;
    const Survey *survey;
    FreeFinder finder;
    Value **lifted; // by an inner fold's old result: an array of it, with the outer kernel's sizes
} Lifter;

static bool any_within(Values values, const Region *region) {
    EACH (value, values)
        if (is_within(value, region))
            return true;
    return false;
}

static bool is_plain_nest(const Survey *survey, const Node *outer) {
    int axes[MAX_RANK];
    if (outer->op != OP_KERNEL || enclosing_kernel(outer->parent) || !kernel_sizes(outer).count)
        return false;
    bool has_order = outer->traits.segmented || outer->traits.prints || sinks_of(outer).scans;
    return !has_order && !lies_on_grid(survey, outer, axes);
}

static bool can_lift(Lifter *l, const Node *inner) {
    if (inner->op != OP_KERNEL || inner->traits.segmented || any_within(inner->operands, inner->parent))
        return false;
    EACH (sink, inner->body->nodes) {
        bool folds_all = sink->op == OP_FOLD && sink->traits.whole && !sink->traits.boxed;
        if (is_sink(sink) && (!folds_all || any_within(sink_seeds(sink), inner->parent)))
            return false;
    }
    int rank = inner->parent->parameters.count + kernel_sizes(inner).count;
    return rank <= MAX_RANK && any_cut(l->survey, free_values(&l->finder, inner));
}

static Values make_targets(Lifter *l, const Node *fold, Values rows) {
    Builder *b = &l->r.b;
    Values targets = {0};
    if (!sink_seeds(fold).count) {
        EACH (result, fold->results)
            PUSH(b->arena, targets, ir_blank(b, result->type, rows));
        return targets;
    }
    Node *kernel = ir_begin_kernel(b, rows, NULL);
    targets = ir_store(b, copies_of(&l->r, sink_seeds(fold)), NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return targets;
}

static void set_lifted(Lifter *l, const Node *fold, Values arrays) {
    EACH (result, fold->results)
        l->lifted[result->id] = arrays.items[result_at];
}

static void permute_by_rows(Lifter *l, const Node *fold, Values row) {
    Builder *b = &l->r.b;
    Values values = copies_of(&l->r, sink_values(fold)), targets = {0};
    EACH (result, fold->results)
        PUSH(b->arena, targets, l->lifted[result->id]);
    Region *combine = copy_operator(&l->r, fold, values);
    set_lifted(l, fold, ir_permute(b, values, targets, ir_bool(b, true), row, combine, (Traits){.axis = row.count}));
}

// What comes before the inner kernel is repeated for each of its elements, since that may guard or place its reads.
static void lift(Lifter *l, const Node *inner) {
    Rewriter *r = &l->r;
    const Region *outer = inner->parent;
    Values rows = copies_of(r, kernel_sizes(outer->owner));
    EACH (fold, inner->body->nodes)
        if (is_sink(fold))
            set_lifted(l, fold, make_targets(l, fold, rows));
    Node *kernel = ir_begin_kernel(&r->b, values_join(r->b.arena, rows, copies_of(r, kernel_sizes(inner))), NULL);
    Values row = values_slice(kernel->body->parameters, 0, rows.count);
    set_copies(r, outer->parameters, row);
    set_copies(r, inner->body->parameters, values_from(kernel->body->parameters, rows.count));
    for (Node **node = outer->nodes.items; *node != inner; node++)
        if (!is_sink(*node))
            rewrite_node(r, *node);
    EACH (node, inner->body->nodes)
        if (is_sink(node))
            permute_by_rows(l, node, row);
        else
            rewrite_node(r, node);
    ir_end_kernel(&r->b, kernel);
}

// Returns false unless the node is a kernel that has been lifted.
static bool read_lifted(Lifter *l, const Node *inner) {
    bool found = false;
    if (inner->op != OP_KERNEL)
        return false;
    EACH (fold, inner->body->nodes)
        EACH (result, fold->results) {
            if (!l->lifted[result->id])
                continue;
            Value *element = ir_read(&l->r.b, l->lifted[result->id], copies_of(&l->r, inner->parent->parameters));
            set_copies(&l->r, VALUES(result), VALUES(element));
            found = true;
        }
    return found;
}

static bool lift_or_read(Rewriter *r, const Node *node) {
    Lifter *l = (Lifter *)r;
    if (!is_plain_nest(l->survey, node))
        return enclosing_kernel(node->parent) && read_lifted(l, node);
    EACH (inner, node->body->nodes)
        if (can_lift(l, inner))
            lift(l, inner);
    return false;
}

const Function *lift_inner_folds(Arena *arena, const Survey *survey) {
    const Function *function = survey->function;
    Lifter l = {{lift_or_read, .faithful = true},
                survey,
                free_finder(arena, function),
                NEW_ARRAY(arena, Value *, function->value_count)};
    return rewrite(&l.r, arena, function);
}
