// A map whose elements are rows is no function from index to scalar, so it cannot be fused into its readers. Where the
// rows are only read, and a map makes each, the two maps become one:
//
//     map(x, |p| abs(x - p))                ->       generate((n, n), |i, j| abs(x[j] - x[i]))
//
// Costly work for a whole row goes into a table first:
//
//     map(m, |row| row / sum(row))          ->       let s = map(m, sum);  generate((h, w), |i, j| m[i, j] / s[i])
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Rows that are known to be no longer than this take little memory, and are better kept in registers.
enum { SHORT_ROW = 16 };

typedef struct Flattener {
    Rewriter r;
    FreeFinder finder;
    int *uses, *reads;       // by array
    const Value **stored_in; // by array: the result of a STORE that has it as a row
    bool stores_rows, has_changed;
} Flattener;

static void note_use(const Node *node, void *state) {
    Flattener *f = state;
    if (node->op == OP_READ)
        f->reads[operand(node, 0)->id]++;
    if (node->op != OP_STORE || !store_inner_sizes(node).count)
        return;
    f->stores_rows = true;
    EACH (row, sink_values(node))
        f->stored_in[row->id] = node->results.items[row_at];
}

// Whether nothing needs the array whole, except as a row of another such array.
static bool is_only_read(const Flattener *f, const Value *array) {
    const Value *outer = f->stored_in[array->id];
    return outer ? f->uses[array->id] == 1 && is_only_read(f, outer) : f->uses[array->id] == f->reads[array->id];
}

static bool uses_local_array(Flattener *f, const Node *node) {
    Values uses = free_values(&f->finder, node);
    EACH (value, uses)
        if (value->rank && value->region == node->parent)
            return true;
    return false;
}

// The kernel's only sink, if that stores long rows which are only read; or NULL.
static const Node *store_of_rows(const Flattener *f, const Node *kernel) {
    const Node *store = NULL;
    EACH (node, kernel->body->nodes) {
        if (is_collective(node) && (store || node->op != OP_STORE || node->traits.kept || kernel->traits.prints))
            return NULL;
        store = is_collective(node) ? node : store;
    }
    bool is_long = false;
    EACH (size, store ? store_inner_sizes(store) : NO_VALUES)
        is_long |= size->range.high > SHORT_ROW;
    EACH (array, is_long ? store->results : NO_VALUES)
        if (!is_only_read(f, array))
            return NULL;
    return is_long ? store : NULL;
}

// The one map in the body that makes all the rows, for the store alone and from no local array; or NULL.
static const Node *map_of_rows(Flattener *f, const Node *store) {
    const Value *first = operand(store, 0);
    if (!made_by(first, OP_STORE) || first->region != store->parent)
        return NULL;
    EACH (row, sink_values(store))
        if (!made_by(row, OP_STORE) || row->node->parent != first->node->parent || f->uses[row->id] != 1)
            return NULL;
    const Node *map = first->node->parent->owner;
    bool makes_only_rows = is_plain_map(map) && sinks_of(map).count == store->results.count;
    return makes_only_rows && !uses_local_array(f, map) ? map : NULL;
}

// Whether a node of the outer body is done once for each row, in the table's kernel.
static bool is_tabled(Flattener *f, const Node *node) {
    Weight weight = weigh_node(node);
    return !is_straight_line(weight) || weight.arrays || weight.library || uses_local_array(f, node);
}

// A table's kernel runs only if its results are needed, so work that only checks cannot go there.
static bool can_flatten(Flattener *f, const Node *store) {
    EACH (node, store->parent->nodes)
        if (node != store && !results_of(f->r.b.arena, node).count && is_tabled(f, node))
            return false;
    return true;
}

// Returns a table for each scalar that the tabled nodes make, in order.
static Values make_tables(Flattener *f, const Node *store, const Node *map) {
    Rewriter *r = &f->r;
    const Node *old = store->parent->owner;
    Node *kernel = ir_begin_kernel(&r->b, copies_of(r, kernel_sizes(old)), NULL);
    set_copies(r, old->body->parameters, kernel->body->parameters);
    Values scalars = {0};
    EACH (node, old->body->nodes) {
        if (node == store || node == map)
            continue;
        rewrite_node(r, node);
        Values results = is_tabled(f, node) ? results_of(r->b.arena, node) : NO_VALUES;
        EACH (result, results)
            if (!result->rank)
                PUSH(r->b.arena, scalars, copy_of(r, result));
    }
    Values tables = scalars.count ? ir_store(&r->b, scalars, NO_VALUES, (Traits){0}) : NO_VALUES;
    ir_end_kernel(&r->b, kernel);
    return tables;
}

static void look_up_results(Rewriter *r, const Node *node, Values index, Values *tables) {
    Values results = results_of(r->b.arena, node);
    EACH (result, results) {
        if (result->rank)
            continue;
        set_copies(r, VALUES(result), VALUES(ir_read(&r->b, tables->items[0], index)));
        *tables = values_from(*tables, 1);
    }
}

static void flatten(Flattener *f, const Node *store, const Node *map) {
    Rewriter *r = &f->r;
    const Node *old = store->parent->owner;
    Values tables = make_tables(f, store, map), elements = {0};
    r->b.site = old->site;
    Node *kernel = ir_begin_kernel(&r->b, copies_of(r, store->results.items[0]->shape), NULL);
    Values outer_index = values_slice(kernel->body->parameters, 0, kernel_sizes(old).count);
    set_copies(r, old->body->parameters, outer_index);
    set_copies(r, map->body->parameters, values_from(kernel->body->parameters, outer_index.count));
    EACH (node, old->body->nodes) {
        if (node == store || node == map)
            continue;
        if (is_tabled(f, node))
            look_up_results(r, node, outer_index, &tables);
        else
            rewrite_node(r, node);
    }
    EACH (node, map->body->nodes)
        if (node->op != OP_STORE)
            rewrite_node(r, node);
    EACH (row, sink_values(store))
        PUSH(r->b.arena, elements, copy_of(r, operand(row->node, row->position)));
    set_copies(r, store->results, ir_store(&r->b, elements, NO_VALUES, (Traits){0}));
    ir_end_kernel(&r->b, kernel);
}

static bool flatten_node(Rewriter *r, const Node *node) {
    Flattener *f = (Flattener *)r;
    const Node *store = node->op == OP_KERNEL && kernel_sizes(node).count ? store_of_rows(f, node) : NULL;
    const Node *map = store ? map_of_rows(f, store) : NULL;
    if (!map || !can_flatten(f, store) || !may_apply(r, SWITCH_FLATTEN_ROWS))
        return false;
    flatten(f, store, map);
    return f->has_changed = true;
}

Function *flatten_rows(Arena *arena, Function *function) {
    Flattener f = {.r.hook = flatten_node,
                   .finder = free_finder(arena, function),
                   .uses = count_all_uses(arena, function),
                   .reads = NEW_ARRAY(arena, int, function->value_count),
                   .stored_in = NEW_ARRAY(arena, const Value *, function->value_count)};
    walk_region(function->body, note_use, &f);
    Function *copy = f.stores_rows ? rewrite(&f.r, arena, function) : NULL;
    return f.has_changed ? copy : NULL;
}
