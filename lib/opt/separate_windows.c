// Separable filters. A fold over a window of two axes is a fold down the window's rows of a fold along each, if its
// operator commutes. Those of the rows are stored, since the windows above and below need them too:
//
//     generate(s, |i, j| sum(x[i:i + p, j:j + q]))
//
//     let t = generate(..., |i, j| sum(x[i, j:j + q])); generate(s, |i, j| sum(t[i:i + p, j]))
//
// An element then costs p + q terms and not p * q, and slide_windows() can make that fewer still.
//
// Each of the two folds may round as often as one sum is allowed to. So in a large window, the rows add their floats in
// two parts, and are rounded only once.
#include "lib/opt/passes.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

enum {
    MOST_TERM_NODES = 24,
    LEAST_AREA = 36,
    MOST_ROUNDINGS = 128, // that a float sum may take on the way from a term to its result
};

typedef struct Separable {
    const Node *kernel, *window;
    int axes[2]; // of the kernel, along which each of the window's moves; -1 until a read shows it
    Nodes reads, folds;
    bool spans_array; // some read follows all the kernel's indices, so the rows' totals are no more than its elements
} Separable;

typedef struct Separator {
    Rewriter r;
    const Separable *found; // while its kernel is being copied
    Values rows;            // their totals, by field
} Separator;

// ---- Which windows ----

// The coordinate must be invariants, plus perhaps an index of the kernel, plus perhaps the window's that goes with
// that.
static bool take_coordinate(Separable *s, const Value *coordinate, unsigned *used, unsigned *slid) {
    Affine form = affine_of(coordinate, s->kernel->body);
    int axis = -1, side = -1;
    for (int at = form.count - 1; at >= 0; at--) {
        const Value *value = form.summands[at].value;
        int *found = own_axis(s->kernel, value) >= 0 ? &axis : own_axis(s->window, value) >= 0 ? &side : NULL;
        if (!found || *found >= 0 || find_summand(&form, value) != at)
            continue;
        *found = value->position;
        form = affine_without(form, at);
    }
    if (!is_invariant_form(&form, s->kernel->body) || (side >= 0 && axis < 0))
        return false;
    if (side < 0) {
        *used |= axis < 0 ? 0 : 1U << axis;
        return true;
    }
    *slid |= 1U << axis;
    s->axes[side] = s->axes[side] < 0 ? axis : s->axes[side];
    return s->axes[side] == axis;
}

// `used` gets the kernel's axes that some read follows without the window.
static bool take_term(Arena *arena, Separable *s, const Value *term, unsigned *used) {
    if (is_invariant(term, s->kernel->body))
        return true;
    Node *node = term->node;
    if (!node || node->parent != s->window->body)
        return false;
    if (node->op == OP_READ) {
        unsigned own = 0, slid = 0;
        EACH (coordinate, read_index(node))
            if (!take_coordinate(s, coordinate, &own, &slid))
                return false;
        *used |= own;
        s->spans_array |= (own | slid) == (1U << kernel_sizes(s->kernel).count) - 1;
        PUSH(arena, s->reads, node);
        return is_invariant(operand(node, 0), s->kernel->body);
    }
    EACH (part, node->operands)
        if (!take_term(arena, s, part, used))
            return false;
    return is_scalar_op(node->op);
}

static bool is_light_window(const Node *node, const Node *kernel) {
    if (node->op != OP_KERNEL || node->operands.count != 2 || kernel_sizes(node).count != 2)
        return false;
    Weight weight = weigh_region(node->body);
    bool may_be_large = operand(node, 0)->range.high > 1 && operand(node, 1)->range.high > 1 &&
                        (double)operand(node, 0)->range.high * (double)operand(node, 1)->range.high >= LEAST_AREA;
    bool is_light = is_straight_line(weight) && !weight.checks && weight.nodes <= MOST_TERM_NODES;
    return is_light && may_be_large && are_invariant(node->operands, kernel->body);
}

static bool find_separable(Arena *arena, const Node *kernel, const Node *window, Separable *s) {
    *s = (Separable){kernel, window, {-1, -1}};
    unsigned used = 0;
    EACH (node, window->body->nodes) {
        if (!is_collective(node))
            continue;
        if (node->op != OP_FOLD || !node->traits.whole || !is_known_operator(node->body))
            return false;
        PUSH(arena, s->folds, node);
        EACH (term, sink_values(node))
            if (!take_term(arena, s, term, &used))
                return false;
    }
    bool slides_both_ways = s->axes[0] >= 0 && s->axes[1] >= 0 && s->axes[0] != s->axes[1];
    return slides_both_ways && s->spans_array && !(used >> s->axes[0] & 1);
}

static bool is_outermost_kernel(const Node *node) {
    return node->op == OP_KERNEL && !enclosing_kernel(node->parent) && !node->traits.segmented && !node->traits.prints;
}

// ---- The two folds ----

static Values read_place(Rewriter *r, const Separable *s, const Node *read) {
    Values place = {0};
    EACH (coordinate, read_index(read)) {
        Affine form = affine_of(coordinate, s->kernel->body);
        PUSH(r->b.arena, place, copy_of_form(r, &form));
    }
    return place;
}

// The rows are folded before the kernel has checked its slices, so the first and last terms must be in range. No sum
// here overflows unnoticed, since a term of it would be out of range.
static Value *may_separate(Rewriter *r, const Separable *s) {
    Builder *b = &r->b;
    Values counters = values_join(b->arena, s->kernel->body->parameters, s->window->body->parameters);
    Values sizes = copies_of(r, values_join(b->arena, kernel_sizes(s->kernel), kernel_sizes(s->window)));
    Value *height = sizes.items[sizes.count - 2], *width = values_last(sizes);
    Value *holds = ir_binary(b, OP_AND, ir_with(b, OP_GT, height, 1), ir_with(b, OP_GT, width, 1));
    holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_GE, ir_binary(b, OP_MUL, height, width), LEAST_AREA));
    EACH (size, sizes)
        holds =
            ir_binary(b, OP_AND, holds, ir_binary(b, OP_INSIDE, ir_with(b, OP_SUB, size, 1), ir_index(b, INT32_MAX)));
    for (int is_last = 0; is_last < 2; is_last++) {
        EACH (counter, counters)
            set_copies(r, VALUES(counter),
                       VALUES(is_last ? ir_with(b, OP_SUB, sizes.items[counter_at], 1) : ir_index(b, 0)));
        EACH (read, s->reads) {
            Values place = read_place(r, s, read), shape = copy_of(r, operand(read, 0))->shape;
            EACH (coordinate, place)
                holds = ir_binary(b, OP_AND, holds, ir_binary(b, OP_INSIDE, coordinate, shape.items[coordinate_at]));
        }
    }
    return holds;
}

// A term may be rounded once for each other in its row, and then once for each other row. With `in_parts`, it is the
// low part's roundings that add up, with the square of the row's length.
static Value *keeps_error_bound(Rewriter *r, const Separable *s, bool in_parts) {
    Builder *b = &r->b;
    Value *height = copy_of(r, operand(s->window, 0)), *width = copy_of(r, operand(s->window, 1));
    Value *holds = ir_bool(b, true), *length = in_parts ? width : ir_binary(b, OP_ADD, height, width);
    EACH (fold, s->folds)
        EACH (total, fold->results) {
            int64_t most = !in_parts ? MOST_ROUNDINGS : total->type == PLICA_F32 ? 1 << 12 : 1 << 26;
            if (sums_floats(fold->body, total_at))
                holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_LE, length, most));
        }
    return holds;
}

static Value *copy_term(Rewriter *r, const Separable *s, const Value *term) {
    if (is_invariant(term, s->kernel->body))
        return copy_of(r, term);
    if (made_by(term, OP_READ))
        return ir_read(&r->b, copy_of(r, left_of(term)), read_place(r, s, term->node));
    Values operands = {0};
    EACH (part, term->node->operands)
        PUSH(r->b.arena, operands, copy_term(r, s, part));
    return ir_operation(&r->b, term->node->op, term->type, operands);
}

// Folds (term, 0) by Knuth's TwoSum. The total is the first result plus the second, unless that is NaN.
static Values fold_in_parts(Builder *b, Value *term) {
    Values parts = VALUES(term, ir_constant(b, term->type, (Scalar){0}));
    Region *body = b->region;
    ir_resume(b, body->parent);
    Region *combine = ir_begin_operator(b, parts);
    Value **left = combine->parameters.items, **right = left + 2;
    Value *high = ir_binary(b, OP_ADD, left[0], right[0]), *right_share = ir_binary(b, OP_SUB, high, left[0]);
    Value *lost = ir_binary(b, OP_ADD, ir_binary(b, OP_SUB, left[0], ir_binary(b, OP_SUB, high, right_share)),
                            ir_binary(b, OP_SUB, right[0], right_share));
    ir_end_operator(b, combine, VALUES(high, ir_binary(b, OP_ADD, ir_binary(b, OP_ADD, left[1], right[1]), lost)));
    ir_resume(b, body);
    return ir_fold(b, parts, NO_VALUES, combine, (Traits){.whole = true});
}

static Value *join_parts(Builder *b, Value *high, Value *low) {
    Value *counts = ir_binary(b, OP_GT, ir_unary(b, OP_ABS, low), ir_constant(b, low->type, (Scalar){0}));
    return ir_select(b, counts, ir_binary(b, OP_ADD, high, low), high);
}

static Values store_rows(Rewriter *r, const Separable *s, bool in_parts) {
    Builder *b = &r->b;
    Values sizes = copies_of(r, kernel_sizes(s->kernel)), window = copies_of(r, kernel_sizes(s->window)), totals = {0};
    Value **rows = &sizes.items[s->axes[0]];
    *rows = ir_binary(b, OP_ADD, *rows, ir_with(b, OP_SUB, window.items[0], 1));
    Node *kernel = ir_begin_kernel(b, sizes, NULL), *row = ir_begin_kernel(b, values_from(window, 1), NULL);
    set_copies(r, s->kernel->body->parameters, kernel->body->parameters);
    set_copies(r, s->window->body->parameters, VALUES(ir_index(b, 0), row->body->parameters.items[0]));
    Values lows = {0}; // by total; NULL for one that has a single part
    EACH (fold, s->folds) {
        Values terms = {0};
        EACH (term, sink_values(fold))
            PUSH(b->arena, terms, copy_term(r, s, term));
        Values whole = ir_fold(b, terms, NO_VALUES, copy_operator(r, fold, terms), fold->traits);
        EACH (term, terms) {
            bool has_parts = in_parts && sums_floats(fold->body, term_at);
            Values parts = has_parts ? fold_in_parts(b, term) : NO_VALUES;
            PUSH(b->arena, totals, has_parts ? parts.items[0] : whole.items[term_at]);
            PUSH(b->arena, lows, has_parts ? parts.items[1] : NULL);
        }
    }
    ir_end_kernel(b, row);
    EACH (low, lows)
        if (low)
            totals.items[low_at] = join_parts(b, totals.items[low_at], low);
    totals = ir_store(b, totals, NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return totals;
}

static void fold_rows(Separator *x) {
    Rewriter *r = &x->r;
    Builder *b = &r->b;
    const Separable *s = x->found;
    Node *column = ir_begin_kernel(b, VALUES(copy_of(r, operand(s->window, 0))), NULL);
    Values place = copies_of(r, s->kernel->body->parameters);
    place.items[s->axes[0]] = ir_binary(b, OP_ADD, place.items[s->axes[0]], column->body->parameters.items[0]);
    Values totals = ir_read_each(b, x->rows, place);
    EACH (fold, s->folds) {
        copy_node_with(
            r, fold,
            values_join(b->arena, values_slice(totals, 0, fold->results.count), copies_of(r, sink_seeds(fold))));
        totals = values_from(totals, fold->results.count);
    }
    ir_end_kernel(b, column);
}

// Separated if that may be done, with plain rows if they will do, and otherwise as it is written.
static void copy_each_way(Separator *x, const Separable *s, bool in_parts) {
    Rewriter *r = &x->r;
    Values results = results_of(r->b.arena, s->kernel);
    Value *is_accurate = keeps_error_bound(r, s, in_parts);
    Node *branch = ir_begin_if(&r->b, ir_binary(&r->b, OP_AND, may_separate(r, s), is_accurate));
    x->rows = store_rows(r, s, in_parts);
    x->found = s;
    copy_node(r, s->kernel);
    x->found = NULL;
    Values separated = copies_of(r, results);
    ir_else(&r->b, branch);
    if (in_parts || is_integer(is_accurate, true))
        copy_node(r, s->kernel);
    else
        copy_each_way(x, s, true);
    set_copies(r, results, ir_end_if(&r->b, branch, separated, copies_of(r, results)));
}

static bool separate_node(Rewriter *r, const Node *node) {
    Separator *x = (Separator *)r;
    if (x->found && node == x->found->window) {
        fold_rows(x);
        return true;
    }
    EACH (window, is_outermost_kernel(node) ? node->body->nodes : (Nodes){0}) {
        Separable s;
        if (is_light_window(window, node) && find_separable(r->b.arena, node, window, &s) &&
            may_apply(r, SWITCH_SEPARATE_WINDOWS)) {
            copy_each_way(x, &s, false);
            return true;
        }
    }
    return false;
}

static bool is_candidate(const Node *node) {
    return node->parent->owner && is_outermost_kernel(node->parent->owner) &&
           is_light_window(node, node->parent->owner);
}

Function *separate_windows(Arena *arena, Function *function) {
    return any_node(function->body, is_candidate) ? rewrite(&(Separator){.r.hook = separate_node}.r, arena, function)
                                                  : NULL;
}
