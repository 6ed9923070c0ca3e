// A filter whose elements are only counted, folded, mapped or filtered again is never made:
//
//     sum(f(filter(a, p)))      ->      sum(where(p(a), f(a), 0))
//     f(filter(a, p))           ->      compact(f(a), p(a))
#include "lib/opt/passes.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// The filter's work is repeated for each reader, and the reader's is done for the dropped elements too.
enum {
    MOST_COST = 60,     // of the filter, or of a reader that folds, which saves making an array
    MOST_MAP_COST = 12, // of any other reader, since a filter may keep very few
};

typedef struct FilterFuser {
    Rewriter r;
    bool *needed; // by COMPACT: something uses its arrays in another way
} FilterFuser;

static bool is_light(const Node *kernel) {
    Weight weight = weigh_region(kernel->body);
    return weight.cost <= MOST_COST && is_straight_line(weight);
}

static bool is_light_reader(const Node *kernel) {
    Sinks sinks = sinks_of(kernel);
    bool is_cheap = is_light(kernel) && (sinks.folds_whole || weigh_node(kernel).cost <= MOST_MAP_COST);
    return is_cheap && !sinks.kept && !sinks.stores_arrays;
}

// The COMPACT that makes `array`, if its kernel does nothing else.
static const Node *filter_of(const Value *array) {
    if (!made_by(array, OP_COMPACT))
        return NULL;
    const Node *kernel = array->node->parent->owner;
    Sinks sinks = sinks_of(kernel);
    return sinks.count == array->node->results.count && !sinks.scans && is_light(kernel) ? array->node : NULL;
}

// Whether a node of the reader would work on the elements where they stand, at which `index` is not known.
static bool can_fuse(const Node *node, const Node *filter, const Value *index) {
    if (node->op == OP_READ)
        return operand(node, 0)->node == filter && operand(node, 1) == index;
    bool folds = node->op == OP_FOLD && node->traits.whole && is_known_operator(node->body);
    bool keeps = node->op == OP_COMPACT || (node->op == OP_STORE && !sinks_of(node->parent->owner).folds_whole);
    return (folds || keeps || is_scalar_op(node->op)) && values_find(node->operands, index) < 0;
}

// Whether the kernel has an element for each that a filter keeps.
static bool runs_over_filter(const Node *kernel) {
    return made_by(operand(kernel, 0), OP_DIM) && made_by(operand(operand(kernel, 0)->node, 0), OP_COMPACT);
}

// The COMPACT whose elements `kernel` could take where they stand, or NULL.
static const Node *fusible_filter(const Node *kernel) {
    bool is_one_row = kernel && kernel->op == OP_KERNEL && kernel->operands.count == 1;
    const Node *filter = is_one_row && runs_over_filter(kernel) ? filter_of(left_of(operand(kernel, 0))) : NULL;
    if (!filter || filter->parent->parent != kernel->parent || !is_light_reader(kernel))
        return NULL;
    // A filter of a filter is itself rewritten in this round, so its readers wait for the next.
    if (runs_over_filter(filter->parent->owner))
        return NULL;
    EACH (node, kernel->body->nodes)
        if (!can_fuse(node, filter, kernel->body->parameters.items[0]))
            return NULL;
    return filter;
}

static void note_needed(const FilterFuser *s, Values values) {
    EACH (value, values)
        if (made_by(value, OP_COMPACT))
            s->needed[value->node->id] = true;
}

static void note_uses(const Node *node, void *state) {
    bool is_fused = node->op == OP_READ && made_by(operand(node, 0), OP_COMPACT) && fusible_filter(node->parent->owner);
    note_needed(state, node->op == OP_DIM || is_fused ? NO_VALUES : node->operands);
    note_needed(state, node->body ? node->body->yields : NO_VALUES);
    note_needed(state, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

// ---- The rewrite ----

// Begins a kernel with all that the filter's own does before it compacts.
static Node *begin_fused_kernel(Rewriter *r, const Node *filter) {
    Node *kernel = ir_begin_kernel(&r->b, copies_of(r, kernel_sizes(filter->parent->owner)), NULL);
    set_copies(r, filter->parent->parameters, kernel->body->parameters);
    EACH (node, filter->parent->nodes)
        if (node != filter)
            rewrite_node(r, node);
    return kernel;
}

static Value *count_kept(Rewriter *r, const Node *filter) {
    Builder *b = &r->b;
    Values zero = VALUES(ir_index(b, 0));
    Region *add = ir_begin_operator(b, zero);
    ir_end_operator(b, add, VALUES(ir_apply(b, OP_ADD, add->parameters)));
    Node *kernel = begin_fused_kernel(r, filter);
    Value *kept = ir_cast(b, PLICA_I64, copy_of(r, sink_keep(filter)));
    Value *count = ir_fold(b, VALUES(kept), zero, add, (Traits){.whole = true}).items[0];
    ir_end_kernel(b, kernel);
    return count;
}

static void fold_kept(Rewriter *r, const Node *fold, Value *keep) {
    Values operands = copies_of(r, fold->operands);
    EACH (field, fold->results) {
        Value *identity =
            ir_constant(&r->b, field->type, scalar_identity(field_operator(fold->body, field_at), field->type));
        operands.items[field_at] = ir_select(&r->b, keep, operands.items[field_at], identity);
    }
    copy_node_with(r, fold, operands);
}

static void compact_kept(Rewriter *r, const Node *sink, Value *keep) {
    keep = sink->op == OP_COMPACT ? ir_binary(&r->b, OP_AND, keep, copy_of(r, sink_keep(sink))) : keep;
    set_copies(r, sink->results, ir_compact(&r->b, copies_of(r, sink_values(sink)), keep));
}

static void fuse_reader(Rewriter *r, const Node *reader, const Node *filter) {
    Node *kernel = begin_fused_kernel(r, filter);
    EACH (node, reader->body->nodes) {
        if (node->op == OP_READ)
            set_copies(r, node->results, VALUES(copy_of(r, operand(filter, operand(node, 0)->position))));
        else if (node->op == OP_FOLD)
            fold_kept(r, node, copy_of(r, sink_keep(filter)));
        else if (is_sink(node))
            compact_kept(r, node, copy_of(r, sink_keep(filter)));
        else
            copy_node(r, node);
    }
    ir_end_kernel(&r->b, kernel);
}

static bool fuse_node(Rewriter *r, const Node *node) {
    const Node *filter = node->op == OP_DIM ? filter_of(operand(node, 0)) : fusible_filter(node);
    if (!filter || ((FilterFuser *)r)->needed[filter->id] || !may_apply(r, SWITCH_FUSE_FILTERS))
        return false;
    if (node->op == OP_DIM)
        set_copies(r, node->results, VALUES(count_kept(r, filter)));
    else
        fuse_reader(r, node, filter);
    return true;
}

Function *fuse_filters(Arena *arena, Function *function) {
    FilterFuser s = {.r.hook = fuse_node, .needed = NEW_ARRAY(arena, bool, function->node_count)};
    walk_region(function->body, note_uses, &s);
    note_needed(&s, function->body->yields);
    return rewrite(&s.r, arena, function);
}
