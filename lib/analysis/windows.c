#include "lib/analysis/windows.h"

#include "lib/analysis/uses.h"

enum { MOST_TERM_NODES = 100 };

typedef struct WindowFinder {
    Arena *arena;
    const Region *scope;       // the outer kernel's body
    const Value *start, *step; // i and j
    SlidingWindow window;
    Values sliding; // those that are known to
    Nodes needed;
} WindowFinder;

static int64_t factor_of(const Affine *form, const Value *counter) {
    for (const Summand *s = form->summands; s < form->summands + form->count; s++)
        if (s->value == counter && !s->scale)
            return s->factor;
    return 0;
}

static bool is_own_index(const WindowFinder *f, const Value *value) {
    return value == f->step || own_axis(f->scope->owner, value) >= 0;
}

static bool add_bound(WindowFinder *f, const Value *place, const Value *size) {
    Affine form = affine_of(place, f->scope);
    int counters = 0;
    for (const Summand *s = form.summands; s < form.summands + form.count; s++) {
        bool moves = !is_invariant(s->value, f->scope);
        bool steps_by_one = is_own_index(f, s->value) && !s->scale && (s->factor == 1 || s->factor == -1);
        if ((moves && !steps_by_one) || (s->scale && !is_invariant(s->scale, f->scope)))
            return false;
        counters += moves && s->value != f->step;
    }
    PUSH(f->arena, f->window.bounds, ((WindowBound){place, size}));
    return counters <= 1 && is_invariant(size, f->scope) && factor_of(&form, f->start) == factor_of(&form, f->step);
}

static bool is_needed(const WindowFinder *f, const Node *node) {
    EACH (needed, f->needed)
        if (needed == node)
            return true;
    return false;
}

static bool follows_every_index(const WindowFinder *f, const Value *value) {
    uint64_t all = (UINT64_C(1) << f->scope->parameters.count) - 1;
    return (dependence_of(value, f->scope).counters & all) == all;
}

// Lists the nodes that `value` needs. Returns false unless they can all be moved out of the kernel.
static bool need(WindowFinder *f, const Value *value) {
    Node *node = value->node;
    if (is_invariant(value, f->scope) || is_own_index(f, value) || is_needed(f, node))
        return true;
    if (f->needed.count == MOST_TERM_NODES)
        return false;
    PUSH(f->arena, f->needed, node);
    if (node->op == OP_READ ? !is_invariant(operand(node, 0), f->scope) : !is_scalar_op(node->op))
        return false;
    EACH (place, node->op == OP_READ ? read_index(node) : NO_VALUES)
        if (!add_bound(f, place, operand(node, 0)->shape.items[place_at]))
            return false;
    EACH (input, node->operands)
        if (!need(f, input))
            return false;
    f->window.spans_array |= node->op == OP_READ && follows_every_index(f, value);
    return true;
}

// For a value that need() has taken. A read slides, since its places do.
static bool slides(WindowFinder *f, const Value *value) {
    if (value == f->start || value == f->step)
        return false;
    if (is_invariant(value, f->scope) || !value->node || made_by(value, OP_READ) || values_find(f->sliding, value) >= 0)
        return true;
    Affine form = affine_of(value, f->scope);
    bool holds = factor_of(&form, f->start) == factor_of(&form, f->step);
    for (const Summand *s = form.summands; s < form.summands + form.count && holds; s++) {
        if (s->value == value)
            EACH (input, value->node->operands)
                holds = holds && slides(f, input);
        else if (s->scale)
            holds = slides(f, s->value) && slides(f, s->scale);
        else
            holds = s->value == f->start || s->value == f->step || slides(f, s->value);
    }
    if (holds)
        PUSH(f->arena, f->sliding, (Value *)value);
    return holds;
}

static bool take_node(WindowFinder *f, Node *node) {
    if (node->op == OP_CHECK) {
        const Value *holds = operand(node, 0);
        return made_by(holds, OP_INSIDE) && add_bound(f, left_of(holds), right_of(holds));
    }
    if (node->op != OP_FOLD)
        return node->op == OP_READ || is_scalar_op(node->op);
    PUSH(f->arena, f->window.folds, node);
    EACH (value, sink_values(node))
        if (!need(f, value) || !slides(f, value))
            return false;
    return true;
}

typedef struct OperatorCheck {
    const Region *scope, *combine;
    bool is_free;
} OperatorCheck;

static void check_values(OperatorCheck *check, Values values) {
    EACH (value, values)
        check->is_free &= is_invariant(value, check->scope) || is_within(value, check->combine);
}

static void check_operator_node(const Node *node, void *state) {
    check_values(state, node->operands);
    check_values(state, node->body ? node->body->yields : NO_VALUES);
    check_values(state, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

// Whether every element of the outer kernel has the same operator.
static bool has_one_operator(const WindowFinder *f, const Node *fold) {
    OperatorCheck check = {f->scope, fold->body, true};
    walk_region(fold->body, check_operator_node, &check);
    check_values(&check, fold->body->yields);
    return check.is_free;
}

static bool is_window(WindowFinder *f, const Node *inner) {
    EACH (node, inner->body->nodes)
        if (!take_node(f, node) || (node->op == OP_FOLD && !has_one_operator(f, node)))
            return false;
    const Region *regions[] = {f->scope, inner->body};
    for (int at = 0; at < COUNT_OF(regions); at++)
        EACH (node, regions[at]->nodes)
            if (is_needed(f, node))
                PUSH(f->arena, f->window.terms, node);
    return f->window.folds.count > 0;
}

static void find_along(Arena *arena, SlidingWindows *windows) {
    const Region *scope = windows->kernel->body;
    EACH (inner, scope->nodes) {
        if (inner->op != OP_KERNEL || inner->operands.count != 1 || inner->traits.segmented)
            continue;
        WindowFinder f = {
            arena, scope, scope->parameters.items[windows->axis], inner->body->parameters.items[0], {inner}};
        const Value *width = operand(inner, 0);
        if (width->range.high >= NARROWEST_WINDOW && is_invariant(width, scope) && is_window(&f, inner))
            PUSH(arena, windows->all, f.window);
    }
}

SlidingWindows find_windows(Arena *arena, const Node *kernel) {
    SlidingWindows windows = {kernel, kernel_sizes(kernel).count};
    while (!windows.all.count && windows.axis-- > 0)
        find_along(arena, &windows);
    return windows;
}
