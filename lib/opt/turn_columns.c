// On a GPU, a team that scans one of a few long columns would use one element of each line of memory that it touched.
// So the columns are first turned into rows, and the results turned back, by maps that move whole lines:
//
//     kernel(w, h) |j, i| { y[i, j] = scan(x[i, j]) }      ->      y = transpose(scan(transpose(x)))
#include "lib/opt/passes.h"

#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Fewer columns waste little of a line, and more have a thread each. Fewer elements would not repay two launches.
enum { FEWEST_COLUMNS = 4, MOST_COLUMNS = 1023, FEWEST_ELEMENTS = 1 << 21 };

typedef struct ColumnPacker {
    Rewriter r;
    const Node *kernel; // whose packed form is being made; otherwise NULL
    Value **rows;       // by READ: its array, turned
} ColumnPacker;

// Whether the kernel goes over all of `array` at this index, and its own last axis is not the array's.
static bool goes_down_columns(const Node *kernel, const Value *array, Values index) {
    Values counters = kernel->body->parameters;
    if (index.count != counters.count || values_last(index) == values_last(counters) || is_within(array, kernel->body))
        return false;
    EACH (counter, counters) {
        int axis = values_find(index, counter);
        if (axis < 0 || array->shape.items[axis] != operand(kernel, counter_at))
            return false;
    }
    return true;
}

static bool reads_columns(const Node *kernel, const Node *node) {
    return node->op == OP_READ && goes_down_columns(kernel, operand(node, 0), read_index(node));
}

static bool writes_columns(const Node *kernel, const Node *node) {
    bool overwrites = node->op == OP_PERMUTE && !node->body && is_integer(sink_keep(node), true);
    EACH (target, overwrites ? permute_targets(node) : NO_VALUES)
        overwrites &= goes_down_columns(kernel, target, permute_index(node));
    return overwrites;
}

static bool scans_columns(const Node *kernel) {
    if (kernel->op != OP_KERNEL || enclosing_kernel(kernel->parent) || kernel_sizes(kernel).count < 2)
        return false;
    bool scans = false, has_columns = false;
    EACH (node, kernel->body->nodes) {
        scans |= node->op == OP_SCAN;
        has_columns |= reads_columns(kernel, node) || writes_columns(kernel, node);
    }
    return scans && has_columns;
}

// The items of `values`, which stand for those of `from`, in the order of `to`.
static Values reordered(Arena *arena, Values values, Values from, Values to) {
    Values items = {0};
    EACH (wanted, to)
        PUSH(arena, items, values.items[values_find(from, wanted)]);
    return items;
}

// A copy of `array`, whose axes are the counters `from`, with those axes in the order of `to`.
static Value *turned(Rewriter *r, Value *array, Values from, Values to) {
    Builder *b = &r->b;
    Values sizes = {0};
    EACH (counter, to)
        PUSH(b->arena, sizes, copy_of(r, counter_limit(counter)));
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    Value *element = ir_read(b, array, reordered(b->arena, kernel->body->parameters, to, from));
    Value *copy = ir_store(b, VALUES(element), NO_VALUES, (Traits){.kept = true}).items[0];
    ir_end_kernel(b, kernel);
    return copy;
}

static void copy_packed(ColumnPacker *p, const Node *kernel) {
    Rewriter *r = &p->r;
    Values counters = kernel->body->parameters;
    EACH (node, kernel->body->nodes)
        if (reads_columns(kernel, node))
            p->rows[node->id] = turned(r, copy_of(r, operand(node, 0)), read_index(node), counters);
    p->kernel = kernel;
    copy_node(r, kernel);
    p->kernel = NULL;
    EACH (node, kernel->body->nodes)
        EACH (result, writes_columns(kernel, node) ? node->results : NO_VALUES)
            r->copies[result->id] = turned(r, copy_of(r, result), counters, permute_index(node));
}

static Value *gains_by_packing(Builder *b, Values sizes) {
    Value *columns = ir_index(b, 1);
    EACH (size, values_slice(sizes, 0, sizes.count - 1))
        columns = ir_binary(b, OP_MUL, columns, size);
    Value *are_few = ir_binary(b, OP_AND, ir_binary(b, OP_GE, columns, ir_index(b, FEWEST_COLUMNS)),
                               ir_binary(b, OP_LE, columns, ir_index(b, MOST_COLUMNS)));
    Value *elements = ir_binary(b, OP_MUL, columns, values_last(sizes));
    return ir_binary(b, OP_AND, are_few, ir_binary(b, OP_GE, elements, ir_index(b, FEWEST_ELEMENTS)));
}

static void copy_both_ways(ColumnPacker *p, const Node *kernel) {
    Rewriter *r = &p->r;
    Values results = results_of(r->b.arena, kernel);
    Node *branch = ir_begin_if(&r->b, gains_by_packing(&r->b, copies_of(r, kernel_sizes(kernel))));
    copy_packed(p, kernel);
    Values packed = copies_of(r, results);
    ir_else(&r->b, branch);
    copy_node(r, kernel);
    set_copies(r, results, ir_end_if(&r->b, branch, packed, copies_of(r, results)));
}

static bool pack_node(Rewriter *r, const Node *node) {
    ColumnPacker *p = (ColumnPacker *)r;
    bool is_direct = p->kernel && node->parent == p->kernel->body;
    if (is_direct && p->rows[node->id])
        set_copies(r, node->results, VALUES(ir_read(&r->b, p->rows[node->id], copies_of(r, node->parent->parameters))));
    else if (is_direct && writes_columns(p->kernel, node))
        set_copies(r, node->results,
                   ir_store(&r->b, copies_of(r, sink_values(node)), NO_VALUES, (Traits){.kept = true}));
    else if (scans_columns(node))
        copy_both_ways(p, node);
    else
        return false;
    return true;
}

Function *turn_columns(Arena *arena, Function *function) {
    if (!any_node(function->body, scans_columns) || !take_switch(function->switches, SWITCH_PACK))
        return NULL;
    ColumnPacker p = {{.hook = pack_node}, .rows = NEW_ARRAY(arena, Value *, function->node_count)};
    return rewrite(&p.r, arena, function);
}
