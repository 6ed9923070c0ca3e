// `fold` takes several axes by joining them into one, which hides from a grid that each element reads its own place.
// So they are parted again:
//
//     kernel(l, m * n) |i, p| { fold(a[i, p / n, p % n]) }    kernel(l) |i| { kernel(m, n) |j, k| { fold(a[i, j, k]) }
//     }
#include "lib/blocks/survey.h"
#include "lib/opt/rewrite.h"

typedef struct Parter {
    Rewriter r;
    const Survey *survey;
    FreeFinder finder;
    const Node *kernel;  // that is being parted, or NULL
    Values index, sizes; // of both the new kernels
} Parter;

static bool only_folds_rows(const Node *kernel) {
    bool has_rows = kernel_sizes(kernel).count > 1;
    EACH (node, kernel->body->nodes)
        if (is_collective(node) && (node->op != OP_FOLD || node->traits.boxed || (node->traits.whole && has_rows)))
            return false;
    return kernel_sizes(kernel).count && !kernel->traits.segmented;
}

// Whether the node puts the kernel's last coordinate after some others.
static bool appends_last_axis(const Node *kernel, const Node *node) {
    return node->op == OP_LINEAR && operand(node, 1) == values_last(kernel_sizes(kernel)) &&
           operand(node, 2) == values_last(kernel->body->parameters);
}

// What the body divides its position by, one after another, the last first.
static Values find_divisors(Parter *p, const Node *kernel) {
    Values divisors = {0};
    const Value *position = values_last(kernel->body->parameters);
    EACH (node, kernel->body->nodes) {
        bool divides =
            node->op == OP_QUOTIENT && operand(node, 0) == position && !is_within(operand(node, 1), kernel->body);
        if (divides)
            divisors = values_join(p->r.b.arena, VALUES(copy_of(&p->r, operand(node, 1))), divisors);
        if (divides || appends_last_axis(kernel, node))
            position = node->results.items[0];
    }
    return divisors;
}

// Sizes whose product is that of the kernel's last axis, or none. Nothing divides by an array's first size.
static Values find_joined_sizes(Parter *p, const Node *kernel) {
    Builder *b = &p->r.b;
    Values divisors = find_divisors(p, kernel);
    Value *length = copy_of(&p->r, values_last(kernel_sizes(kernel)));
    for (int first = divisors.count - 2; first >= 0; first--)
        if (ir_product(b, values_from(divisors, first)) == length)
            return values_from(divisors, first);
    EACH (size, divisors.count ? first_on_grid(p->survey)->shape : NO_VALUES) {
        Values sizes = values_join(b->arena, VALUES(copy_of(&p->r, size)), divisors);
        if (ir_product(b, sizes) == length)
            return sizes;
    }
    return NO_VALUES;
}

static Value *position_among(Parter *p, int first, int end) {
    return ir_flatten_index(&p->r.b, values_slice(p->index, first, end - first),
                            values_slice(p->sizes, first, end - first));
}

// The node's result in terms of the new index, or NULL unless it joins or parts those coordinates.
static Value *from_new_index(Parter *p, const Node *node) {
    int kept = kernel_sizes(p->kernel).count - 1;
    if (appends_last_axis(p->kernel, node) && copy_of(&p->r, operand(node, 0)) == position_among(p, 0, kept))
        return position_among(p, 0, p->index.count);
    if (node->op != OP_QUOTIENT && node->op != OP_REMAINDER)
        return NULL;
    Value *position = copy_of(&p->r, operand(node, 0)), *divisor = copy_of(&p->r, operand(node, 1));
    for (int first = 0; first <= kept; first++)
        for (int last = first + 1; last < p->index.count; last++)
            if (divisor == p->sizes.items[last] && position == position_among(p, first, last + 1))
                return node->op == OP_QUOTIENT ? position_among(p, first, last) : p->index.items[last];
    return NULL;
}

static void part_kernel(Parter *p, const Node *kernel, Values joined) {
    Rewriter *r = &p->r;
    Builder *b = &r->b;
    Values rows = copies_of(r, values_slice(kernel_sizes(kernel), 0, kernel_sizes(kernel).count - 1));
    Node *outer = rows.count ? ir_begin_kernel(b, rows, NULL) : NULL, *inner = ir_begin_kernel(b, joined, NULL);
    Values row = outer ? outer->body->parameters : NO_VALUES;
    p->kernel = kernel;
    p->index = values_join(b->arena, row, inner->body->parameters);
    p->sizes = values_join(b->arena, rows, joined);
    copy_region(r, kernel->body, values_join(b->arena, row, VALUES(position_among(p, row.count, p->index.count))));
    p->kernel = NULL;
    ir_end_kernel(b, inner);
    if (!outer)
        return;
    EACH (fold, kernel->body->nodes)
        if (is_sink(fold))
            set_copies(r, fold->results, ir_store(b, copies_of(r, fold->results), NO_VALUES, (Traits){0}));
    ir_end_kernel(b, outer);
}

static bool copy_into_parts(Parter *p, const Node *node) {
    Rewriter *r = &p->r;
    if (is_sink(node) && node->parent == p->kernel->body) {
        Values values = copies_of(r, sink_values(node)), seeds = copies_of(r, sink_seeds(node));
        set_copies(r, node->results,
                   ir_fold(&r->b, values, seeds, copy_operator(r, node, values), (Traits){.whole = true}));
        return true;
    }
    Value *result = from_new_index(p, node);
    if (result)
        set_copies(r, node->results, VALUES(result));
    return result;
}

static bool part_or_copy(Rewriter *r, const Node *node) {
    Parter *p = (Parter *)r;
    if (p->kernel)
        return copy_into_parts(p, node);
    bool is_outermost = node->op == OP_KERNEL && !enclosing_kernel(node->parent);
    if (!is_outermost || !only_folds_rows(node) || !any_cut(p->survey, free_values(&p->finder, node)))
        return false;
    Values joined = find_joined_sizes(p, node);
    if (joined.count)
        part_kernel(p, node, joined);
    return joined.count;
}

const Function *part_joined_axes(Arena *arena, const Survey *survey) {
    Parter p = {{part_or_copy, .faithful = true}, survey, free_finder(arena, survey->function)};
    return rewrite(&p.r, arena, survey->function);
}
