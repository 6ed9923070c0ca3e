// Gives a contraction the form in which a schedule can see it: one kernel over all its rows and columns, with the
// reduction inside.
//
//     kernel(m) { kernel(n) { reduction; store }; store }  ->  kernel(m, n) { reduction; store }
//     kernel(m) { kernel(n) { reduction; fold }; rest }    ->  kernel(m, n) { reduction; fold }; kernel(m) { rest }
//     kernel(m, n, k) { fold }                             ->  kernel(m, n) { kernel(k) { fold }; store }
//     kernel(n) { folds of rows and of columns; rest }     ->  kernel(n) { those of columns; store }; kernel(n) { ... }
//
// A term that a branch guards, as at the padded border of a convolution, has only its doubtful reads guarded:
//
//     if ok { x[i + k] * w[k, j] } else { 0 }  ->  select(ok, (if ok { x[i + k] } else { 0 }) * w[k, j], 0)
//
// A kernel of one of these forms is rewritten on trial, and the change is kept only if it shares more reads, or
// gives a GPU more threads.
#include "lib/opt/passes.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/contraction.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/invariance.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

typedef enum Nesting { AS_WRITTEN, MAP_OF_MAPS, MAP_OF_FOLDS, FOLD_OF_ROWS, GUARDED_TERMS, CROSSED_WALKS } Nesting;

typedef struct Exposure {
    Nesting nesting;
    const Node *made; // the new kernel that is meant to be a contraction
} Exposure;

typedef struct Exposer {
    Rewriter r;
    Arena *arena;
    const Function *function;
    Exposure *exposures; // by node
    Nodes candidates;
    bool narrows_guards; // a kernel with GUARDED_TERMS is being copied
} Exposer;

// ---- The forms ----

// The first kernel in the body, if it has the same sizes throughout `outermost` and only scalar code comes before it.
static const Node *leading_kernel(const Node *kernel, const Node *outermost) {
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_KERNEL) {
            bool is_regular = !kernel->traits.segmented && !node->traits.segmented && node->operands.count;
            return is_regular && are_invariant(node->operands, outermost->body) ? node : NULL;
        }
        Weight weight = weigh_node(node);
        if (weight.loops || weight.kernels || weight.arrays || is_collective(node))
            return NULL;
    }
    return NULL;
}

static bool only_stores(const Node *kernel) {
    Sinks sinks = sinks_of(kernel);
    return !sinks.folds_whole && !works_by_rows(sinks) && !sinks.permutes;
}

// The kernel whose arrays are all that `kernel` stores, with nothing else after it; or NULL.
static const Node *stored_map(const Node *kernel, const Node *outermost) {
    const Node *inner = leading_kernel(kernel, outermost);
    if (!inner || !only_stores(inner))
        return NULL;
    EACH_REVERSED (node, kernel->body->nodes) {
        if (node == inner)
            return inner;
        if (node->op != OP_STORE)
            return NULL;
        EACH (value, sink_values(node))
            if (!made_by(value, OP_STORE) || value->node->parent != inner->body ||
                !values_equal(value->shape, store_inner_sizes(node)))
                return NULL;
    }
    return NULL;
}

// The sizes of a map and of the maps that it stores, and the innermost of those.
static Values nest_sizes(Arena *arena, const Node *kernel, const Node **innermost) {
    Values sizes = NO_VALUES;
    for (const Node *level = kernel; level; level = stored_map(level, kernel)) {
        sizes = values_join(arena, sizes, kernel_sizes(level));
        *innermost = level;
    }
    return sizes;
}

// Whether the kernel's only sinks are folds that could stand in a kernel beside `outer`.
static bool only_folds(Exposer *x, const Node *kernel, const Node *outer) {
    Sinks sinks = sinks_of(kernel);
    if (sinks.stores || sinks.scans || sinks.compacts || sinks.permutes || kernel->traits.segmented)
        return false;
    EACH (node, kernel->body->nodes)
        if (node->op == OP_FOLD && (!are_invariant(sink_seeds(node), outer->body) ||
                                    !is_closed_operator(x->arena, x->function, node->body, outer->body)))
            return false;
    return true;
}

// Whether the read is in range whatever branches and checks surround it.
static bool is_sure_read(const Node *node) {
    bool is_sure = node->op == OP_READ;
    EACH (coordinate, is_sure ? read_index(node) : NO_VALUES)
        is_sure &= is_in_bounds(coordinate, operand(node, 0)->shape.items[coordinate_at]);
    return is_sure;
}

// Whether the node is a branch round reads and arithmetic, in which some read needs no guard. One that tests
// an element may be there to skip most of the work, and is left alone.
static bool is_wide_guard(const Node *node) {
    if (node->op != OP_IF || node->otherwise->nodes.count || weigh_node(node).arrays)
        return false;
    if (dependence_of(operand(node, 0), enclosing_kernel(node->parent)->body).on_data)
        return false;
    bool has_sure_read = false;
    EACH (inner, node->body->nodes) {
        if (!is_scalar_op(inner->op) && inner->op != OP_READ && inner->op != OP_CHECK)
            return false;
        has_sure_read |= is_sure_read(inner);
    }
    return has_sure_read;
}

static void note_wide_guard(const Node *node, void *found) {
    *(bool *)found |= is_wide_guard(node);
}

static bool has_guarded_terms(const Node *kernel) {
    if (kernel_sizes(kernel).count < 2 || !has_long_reduction(kernel))
        return false;
    bool found = false;
    EACH (node, kernel->body->nodes)
        walk_region(node->op == OP_KERNEL || node->op == OP_FOR ? node->body : NULL, note_wide_guard, &found);
    return found;
}

// How the terms of a fold in a kernel of rank 1 go through matrices. Each way wants the lanes along another axis.
enum { ALONG_ROWS = 1, DOWN_COLUMNS = 2, UNKNOWN_WALK = 4, LONGEST_TERM = 6 };

static unsigned walks_of(const Value *term, const Node *kernel, const Node *inner, int depth) {
    if (is_invariant(term, kernel->body) || is_counter(term))
        return 0;
    const Node *node = term->node;
    if (depth > LONGEST_TERM || (!is_scalar_op(node->op) && node->op != OP_READ))
        return UNKNOWN_WALK;
    unsigned walks = 0;
    EACH (part, node->operands)
        walks |= walks_of(part, kernel, inner, depth + 1);
    if (node->op != OP_READ || operand(node, 0)->rank != 2)
        return walks;
    uint64_t own = counter_bit(kernel->body->parameters.items[0], kernel->body);
    uint64_t folded = counter_bit(inner->body->parameters.items[0], kernel->body);
    uint64_t row = dependence_of(operand(node, 1), kernel->body).counters;
    uint64_t column = dependence_of(operand(node, 2), kernel->body).counters;
    return walks | (row == own && column == folded ? ALONG_ROWS : 0) |
           (row == folded && column == own ? DOWN_COLUMNS : 0);
}

static bool is_simple_fold(const Node *node, const Node *kernel) {
    bool is_whole = node->op == OP_FOLD && node->traits.whole && node->results.count == 1;
    return is_whole && is_known_operator(node->body) && are_invariant(sink_seeds(node), kernel->body);
}

// The folds directly inside the kernel that go through matrices in just that way.
static Nodes folds_that_walk(Arena *arena, const Node *kernel, unsigned way) {
    Nodes folds = {0};
    EACH (inner, kernel->body->nodes) {
        bool is_long = inner->op == OP_KERNEL && kernel_sizes(inner).count == 1 && !is_constant(operand(inner, 0));
        EACH (fold, is_long && are_invariant(inner->operands, kernel->body) ? inner->body->nodes : (Nodes){0})
            if (is_simple_fold(fold, kernel) && walks_of(operand(fold, 0), kernel, inner, 0) == way)
                PUSH(arena, folds, fold);
    }
    return folds;
}

static bool has_crossed_walks(Arena *arena, const Node *kernel) {
    if (kernel_sizes(kernel).count != 1 || enclosing_kernel(kernel->parent) || !is_plain_map(kernel))
        return false;
    Weight weight = weigh_region(kernel->body);
    if (weight.checks || weight.externs)
        return false;
    return folds_that_walk(arena, kernel, ALONG_ROWS).count && folds_that_walk(arena, kernel, DOWN_COLUMNS).count;
}

// A GPU needs a thread for each total, however short its reduction is.
static bool has_reduction_to_expose(const Function *function, const Node *kernel) {
    Weight weight = weigh_region(kernel->body);
    return function->for_gpu ? weight.kernels || weight.loops : has_long_reduction(kernel);
}

static Nesting find_nesting(Exposer *x, const Node *kernel) {
    int rank = kernel_sizes(kernel).count;
    if (rank >= 3 && sinks_of(kernel).folds_rows && only_folds(x, kernel, kernel))
        return is_constant(values_last(kernel_sizes(kernel))) ? AS_WRITTEN : FOLD_OF_ROWS;
    if (has_crossed_walks(x->arena, kernel))
        return CROSSED_WALKS;
    const Node *inner = rank ? leading_kernel(kernel, kernel) : NULL;
    if (!inner || !has_reduction_to_expose(x->function, inner))
        return has_guarded_terms(kernel) ? GUARDED_TERMS : AS_WRITTEN;
    if (stored_map(kernel, kernel))
        return nest_sizes(x->arena, kernel, &inner).count <= MAX_RANK ? MAP_OF_MAPS : AS_WRITTEN;
    // The totals are stored, which must take no more memory than the kernel's inputs or results do.
    bool has_room = sinks_of(kernel).stores || (rank == 1 && is_bounded_by_data(x->function, kernel_sizes(kernel)));
    bool may_store = !enclosing_kernel(kernel->parent) && rank < MAX_RANK && has_room && !x->function->for_gpu;
    return may_store && kernel_sizes(inner).count == 1 && only_folds(x, inner, kernel) ? MAP_OF_FOLDS : AS_WRITTEN;
}

static void note_candidate(const Node *node, void *state) {
    if (node->traits.prints)
        return;
    Exposer *x = state;
    if (node->op == OP_KERNEL && (x->exposures[node->id].nesting = find_nesting(x, node)) != AS_WRITTEN)
        PUSH(x->arena, x->candidates, (Node *)node);
}

// ---- The rewrites, each of which returns the kernel that holds the reduction ----

static void copy_level(Rewriter *r, const Node *kernel, const Node *outermost, Values index) {
    const Node *inner = stored_map(kernel, outermost);
    set_copies(r, kernel->body->parameters, index);
    EACH (node, kernel->body->nodes) {
        if (node == inner)
            copy_level(r, inner, outermost, values_from(index, kernel_sizes(kernel).count));
        else if (inner && node->op == OP_STORE)
            set_copies(r, node->results, copies_of(r, sink_values(node)));
        else
            rewrite_node(r, node);
    }
}

static const Node *join_maps(Rewriter *r, const Node *kernel) {
    const Node *innermost;
    Node *joined = ir_begin_kernel(&r->b, copies_of(r, nest_sizes(r->b.arena, kernel, &innermost)), NULL);
    copy_level(r, kernel, kernel, joined->body->parameters);
    ir_end_kernel(&r->b, joined);
    return joined;
}

// Copies the body of a kernel of folds, which become folds of the current kernel's last axis. Returns their results.
static Values copy_as_row_folds(Rewriter *r, const Node *kernel) {
    Values results = NO_VALUES;
    EACH (node, kernel->body->nodes) {
        Node copy = *node;
        copy.traits.whole = false;
        rewrite_node(r, node->op == OP_FOLD ? &copy : node);
        results = values_join(r->b.arena, results, node->op == OP_FOLD ? node->results : NO_VALUES);
    }
    return results;
}

// The checks before `inner` that are the same for all elements, made once if there are any elements. One of them keeps
// empty rows from a fold without a seed, which a check inside that fold's kernel could not do.
static void check_ahead(Rewriter *r, const Node *kernel, const Node *inner) {
    Builder *b = &r->b;
    Value *is_empty = ir_bool(b, false);
    EACH (size, kernel_sizes(kernel))
        is_empty = ir_binary(b, OP_OR, is_empty, ir_binary(b, OP_EQ, copy_of(r, size), ir_index(b, 0)));
    for (Node **node = kernel->body->nodes.items; *node != inner; node++) {
        if ((*node)->op != OP_CHECK || !are_invariant((*node)->operands, kernel->body))
            continue;
        Values operands = copies_of(r, (*node)->operands);
        operands.items[0] = ir_binary(b, OP_OR, operands.items[0], is_empty);
        b->site = (*node)->site;
        copy_node_with(r, *node, operands);
    }
    b->site = kernel->site;
}

static const Node *fold_ahead(Rewriter *r, const Node *kernel) {
    Builder *b = &r->b;
    const Node *inner = leading_kernel(kernel, kernel);
    Values sizes = copies_of(r, values_join(b->arena, kernel_sizes(kernel), kernel_sizes(inner)));
    check_ahead(r, kernel, inner);
    Node *folds = ir_begin_kernel(b, sizes, NULL);
    set_copies(r, kernel->body->parameters, folds->body->parameters);
    set_copies(r, inner->body->parameters, values_from(folds->body->parameters, sizes.count - 1));
    for (int at = 0; kernel->body->nodes.items[at] != inner; at++)
        rewrite_node(r, kernel->body->nodes.items[at]);
    Values totals = copy_as_row_folds(r, inner);
    ir_end_kernel(b, folds);

    Node *rest = ir_begin_kernel(b, copies_of(r, kernel_sizes(kernel)), NULL);
    set_copies(r, kernel->body->parameters, rest->body->parameters);
    EACH (node, kernel->body->nodes) {
        if (node != inner)
            rewrite_node(r, node);
        EACH (total, node == inner ? totals : NO_VALUES)
            set_copies(r, VALUES(total), VALUES(ir_read(b, copy_of(r, total), rest->body->parameters)));
    }
    ir_end_kernel(b, rest);
    return folds;
}

// The length of the first reduction in the kernel's inner one, if that is known before the kernel starts; or NULL.
static const Value *known_depth(const Node *kernel) {
    EACH (node, leading_kernel(kernel, kernel)->body->nodes)
        if (node->op == OP_FOR || (node->op == OP_KERNEL && kernel_sizes(node).count == 1))
            return is_within(operand(node, 0), kernel->body) ? NULL : operand(node, 0);
    return NULL;
}

// A short reduction is quicker as it was written, where each lane keeps its row in registers.
static const Node *fold_ahead_if_deep(Rewriter *r, const Node *kernel) {
    enum { MOST_SHALLOW_DEPTH = 8 }; // the longest loop that a schedule writes out: its MOST_FIXED_SIZE
    Builder *b = &r->b;
    const Value *depth = known_depth(kernel);
    if (!depth || is_constant(depth))
        return fold_ahead(r, kernel);
    Values results = results_of(b->arena, kernel);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_GT, copy_of(r, depth), ir_index(b, MOST_SHALLOW_DEPTH)));
    const Node *folds = fold_ahead(r, kernel);
    Values deep = copies_of(r, results);
    ir_else(b, branch);
    copy_node(r, kernel);
    set_copies(r, results, ir_end_if(b, branch, deep, copies_of(r, results)));
    return folds;
}

static const Node *nest_fold(Rewriter *r, const Node *kernel) {
    Builder *b = &r->b;
    Values sizes = copies_of(r, kernel_sizes(kernel));
    Node *map = ir_begin_kernel(b, values_slice(sizes, 0, sizes.count - 1), NULL);
    Node *row = ir_begin_kernel(b, VALUES(values_last(sizes)), NULL);
    set_copies(r, kernel->body->parameters, values_join(b->arena, map->body->parameters, row->body->parameters));
    Values totals = copy_as_row_folds(r, kernel);
    ir_end_kernel(b, row);
    set_copies(r, totals, ir_store(b, copies_of(r, totals), NO_VALUES, (Traits){0}));
    ir_end_kernel(b, map);
    return map;
}

// Both kernels get the whole body, and pruning leaves each what it needs.
static const Node *fold_columns_ahead(Rewriter *r, const Node *kernel) {
    Builder *b = &r->b;
    Nodes folds = folds_that_walk(b->arena, kernel, DOWN_COLUMNS);
    Values sizes = copies_of(r, kernel_sizes(kernel)), totals = NO_VALUES;
    Node *columns = ir_begin_kernel(b, sizes, NULL);
    copy_region(r, kernel->body, columns->body->parameters);
    EACH (fold, folds)
        totals = values_join(b->arena, totals, ir_store(b, copies_of(r, fold->results), NO_VALUES, (Traits){0}));
    ir_end_kernel(b, columns);

    Node *rest = ir_begin_kernel(b, sizes, NULL);
    set_copies(r, kernel->body->parameters, rest->body->parameters);
    EACH (node, kernel->body->nodes) {
        rewrite_node(r, node);
        EACH (fold, folds)
            if (fold->parent == node->body)
                set_copies(r, fold->results, VALUES(ir_read(b, totals.items[fold_at], rest->body->parameters)));
    }
    ir_end_kernel(b, rest);
    return columns;
}

static void narrow_guard(Rewriter *r, const Node *guard) {
    Builder *b = &r->b;
    Value *condition = copy_of(r, operand(guard, 0));
    Values doubtful = {0}, zeros = {0};
    EACH (node, guard->body->nodes)
        if (node->op == OP_READ && !is_sure_read(node)) {
            PUSH(b->arena, doubtful, node->results.items[0]);
            PUSH(b->arena, zeros, ir_constant(b, node->results.items[0]->type, (Scalar){0}));
        }
    Node *branch = ir_begin_if(b, condition);
    copy_region(r, guard->body, NO_VALUES);
    Values elements = copies_of(r, doubtful);
    ir_else(b, branch);
    set_copies(r, doubtful, ir_end_if(b, branch, elements, zeros));
    EACH (node, guard->body->nodes)
        if (is_scalar_op(node->op) || is_sure_read(node))
            rewrite_node(r, node);
    EACH (result, guard->results) {
        Value *yes = copy_of(r, guard->body->yields.items[result_at]);
        Value *no = copy_of(r, guard->otherwise->yields.items[result_at]);
        set_copies(r, VALUES(result), VALUES(ir_select(b, condition, yes, no)));
    }
}

static const Node *narrow_guards(Exposer *x, const Node *kernel) {
    bool outer = x->narrows_guards;
    x->narrows_guards = true;
    copy_node(&x->r, kernel);
    x->narrows_guards = outer;
    Nodes nodes = x->r.b.region->nodes;
    return nodes.items[nodes.count - 1];
}

static bool expose_node(Rewriter *r, const Node *node) {
    Exposer *x = (Exposer *)r;
    if (x->narrows_guards && is_wide_guard(node)) {
        narrow_guard(r, node);
        return true;
    }
    Exposure *exposure = &x->exposures[node->id];
    switch (exposure->nesting) {
    case AS_WRITTEN: return false;
    case MAP_OF_MAPS: exposure->made = join_maps(r, node); return true;
    case MAP_OF_FOLDS: exposure->made = fold_ahead_if_deep(r, node); return true;
    case FOLD_OF_ROWS: exposure->made = nest_fold(r, node); return true;
    case GUARDED_TERMS: exposure->made = narrow_guards(x, node); return true;
    case CROSSED_WALKS: exposure->made = fold_columns_ahead(r, node); return true;
    default: UNEXPECTED(exposure->nesting);
    }
}

// ---- The trial ----

static int count_row_axes(Arena *arena, const Function *function, const Node *kernel) {
    const Contraction *contraction = find_contraction(arena, function, kernel);
    return contraction ? __builtin_popcount(contraction->rows) : 0;
}

static bool gains(const Exposer *x, const Function *trial, const Node *kernel) {
    Exposure exposure = x->exposures[kernel->id];
    const Node *reducer = kernel;
    if (exposure.nesting == CROSSED_WALKS || (exposure.nesting == MAP_OF_MAPS && trial->for_gpu))
        return exposure.made;
    if (exposure.nesting == MAP_OF_MAPS)
        nest_sizes(x->arena, kernel, &reducer);
    // A kernel that has become part of another was not rewritten by itself.
    return exposure.made &&
           count_row_axes(x->arena, trial, exposure.made) > count_row_axes(x->arena, x->function, reducer);
}

Function *expose_contractions(Arena *arena, Function *function) {
    Exposer x = {{.hook = expose_node}, arena, function, NEW_ARRAY(arena, Exposure, function->node_count)};
    walk_region(function->body, note_candidate, &x);
    Function *trial = prune(arena, rewrite(&x.r, arena, function));
    bool is_kept = true;
    EACH (kernel, x.candidates)
        if (!gains(&x, trial, kernel) || !take_switch(function->switches, SWITCH_EXPOSE_CONTRACTIONS)) {
            x.exposures[kernel->id].nesting = AS_WRITTEN;
            is_kept = false;
        }
    return is_kept ? trial : rewrite(&x.r, arena, function);
}

static void note_hidden(const Node *node, void *state) {
    if (node->op != OP_KERNEL)
        return;
    bool folds_rows = kernel_sizes(node).count >= 3 && sinks_of(node).folds_rows;
    *(bool *)state |=
        (kernel_sizes(node).count == 1 && weigh_region(node->body).reads > 2 && has_long_reduction(node)) ||
        folds_rows || has_guarded_terms(node) || (enclosing_kernel(node->parent) && has_long_reduction(node));
}

static bool is_inner_kernel(const Node *node) {
    return node->op == OP_KERNEL && enclosing_kernel(node->parent);
}

bool may_hide_contractions(const Function *function) {
    bool may_hide = false;
    walk_region(function->body, note_hidden, &may_hide);
    return may_hide || (function->for_gpu && any_node(function->body, is_inner_kernel));
}
