// Where each element of a kernel runs a recurrence along a row of an input, lanes across the elements would gather
// every value. So the row is first copied into a local array, which the lanes do in transposed squares:
//
//     kernel(n) |i| { for k { ... a[i, k] ... } }          kernel(n) |i| { row = a[i]; for k { ... row[k] ... } }
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/lines.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

typedef struct StagedRow {
    const Node *read; // the first that reads it
    Value *copy;
} StagedRow;

typedef struct RowStager {
    Rewriter r;
    const Node *kernel, *loop; // the ones in hand
    LIST(StagedRow) rows;      // of that kernel
} RowStager;

// Whether the READ is in a row that no other element has, and that exists whatever checks and branches say.
static bool reads_own_row(const Node *kernel, const Node *read) {
    const Value *array = operand(read, 0);
    unsigned axes = 0;
    EACH (coordinate, values_slice(read_index(read), 0, array->rank - 1)) {
        const Value *size = array->shape.items[coordinate_at];
        bool exists = is_invariant(coordinate, kernel->body) && is_in_bounds(coordinate, size);
        EACH (counter, kernel->body->parameters) {
            bool follows = is_shifted_within(coordinate, counter, size, &(int64_t){0});
            axes |= (unsigned)follows << counter_at;
            exists |= follows;
        }
        if (!exists)
            return false;
    }
    return is_invariant(array, kernel->body) && axes == (1U << kernel_sizes(kernel).count) - 1;
}

static Values row_named(const Node *read) {
    return values_slice(read->operands, 0, read->operands.count - 1);
}

static Value *staged_row(const RowStager *s, const Node *read) {
    EACH (row, s->rows)
        if (values_equal(row_named(row.read), row_named(read)))
            return row.copy;
    return NULL;
}

// The coordinates may be computed further down, so they are made afresh.
static Value *copy_coordinate(RowStager *s, const Value *coordinate) {
    if (is_invariant(coordinate, s->kernel->body))
        return copy_of(&s->r, coordinate);
    Affine form = affine_of(coordinate, NULL);
    return ir_binary(&s->r.b, OP_ADD, copy_of(&s->r, form.summands[0].value), ir_index(&s->r.b, form.constant));
}

static void stage_read(const Node *node, void *state) {
    RowStager *s = state;
    if (node->op != OP_READ || staged_row(s, node) || !reads_own_row(s->kernel, node))
        return;
    const Value *array = operand(node, 0);
    if (!sweeps_row(s->loop, values_last(node->operands), values_last(array->shape)) ||
        !may_apply(&s->r, SWITCH_STAGE_ROWS))
        return;
    Builder *b = &s->r.b;
    Values index = {0};
    EACH (coordinate, values_from(row_named(node), 1))
        PUSH(b->arena, index, copy_coordinate(s, coordinate));
    Node *kernel = ir_begin_kernel(b, VALUES(copy_of(&s->r, values_last(array->shape))), NULL);
    Value *element = ir_read(b, copy_of(&s->r, array), values_join(b->arena, index, kernel->body->parameters));
    Value *copy = ir_store(b, VALUES(element), NO_VALUES, (Traits){.kept = true}).items[0];
    ir_end_kernel(b, kernel);
    PUSH(b->arena, s->rows, ((StagedRow){node, copy}));
}

// A loop that updates no array of its own may well be a sum over a very long row, which needs no scratch as it is.
static bool is_recurrence(const Node *node) {
    const Node *kernel = node->parent->owner;
    bool is_in_map =
        kernel && kernel->op == OP_KERNEL && kernel_sizes(kernel).count && !enclosing_kernel(kernel->parent);
    return node->op == OP_FOR && is_in_map && weigh_node(node).updates && !weigh_node(node).sweeps;
}

static bool stage_node(Rewriter *r, const Node *node) {
    RowStager *s = (RowStager *)r;
    if (node->op == OP_KERNEL && !enclosing_kernel(node->parent)) {
        s->kernel = node;
        s->rows.count = 0;
        copy_node(r, node);
        s->rows.count = 0;
        return true;
    }
    if (node->op == OP_FOR && is_recurrence(node)) {
        s->loop = node;
        walk_node(node, stage_read, s);
    }
    Value *row = node->op == OP_READ ? staged_row(s, node) : NULL;
    if (row)
        set_copies(r, node->results, VALUES(ir_read(&r->b, row, VALUES(copy_of(r, values_last(node->operands))))));
    return row;
}

Function *stage_rows(Arena *arena, Function *function) {
    RowStager s = {{.hook = stage_node}};
    return rewrite(&s.r, arena, function);
}
