#include "lib/analysis/windows.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"

enum { MOST_TERM_NODES = 100 };

typedef struct WindowFinder {
    Arena *arena;
    const Region *scope;       // the outer kernel's body
    const Value *place, *step; // i and j
    const Value *clip;         // in the form of the window's start; or NULL
    SlidingWindow window;
    Values sliding; // those that are known to
    Nodes needed;
} WindowFinder;

bool is_listed(Nodes nodes, const Node *node) {
    EACH (listed, nodes)
        if (listed == node)
            return true;
    return false;
}

static int64_t factor_of(const Affine *form, const Value *counter) {
    for (const Summand *s = form->summands; s < form->summands + form->count; s++)
        if (s->value == counter && !s->scale)
            return s->factor;
    return 0;
}

static bool is_own_index(const WindowFinder *f, const Value *value) {
    return value == f->step || value == f->clip || own_axis(f->scope->owner, value) >= 0;
}

static bool moves_along(const WindowFinder *f, const Value *value) {
    return value == f->place || value == f->step || value == f->clip;
}

// Whether the form has the window's start as often as it has j.
static bool keeps_step(const WindowFinder *f, const Affine *form) {
    const Affine *start = &f->window.start.form;
    uint64_t step = (uint64_t)factor_of(form, f->step);
    return (uint64_t)factor_of(form, f->place) == step * (uint64_t)factor_of(start, f->place) &&
           (uint64_t)factor_of(form, f->clip) == step * (uint64_t)factor_of(start, f->clip);
}

// Returns false if the place is not simple enough to be one.
static bool add_bound(WindowFinder *f, const Value *place, const Value *size) {
    Affine form = affine_of(place, f->scope);
    int counters = 0;
    for (const Summand *s = form.summands; s < form.summands + form.count; s++) {
        bool moves = !is_invariant(s->value, f->scope);
        bool steps_by_one = is_own_index(f, s->value) && !s->scale && (s->factor == 1 || s->factor == -1);
        if ((moves && !steps_by_one) || (s->scale && !is_invariant(s->scale, f->scope)))
            return false;
        counters += moves && s->value != f->place && s->value != f->clip;
    }
    if (counters > 1 || !is_invariant(size, f->scope) || !keeps_step(f, &form))
        return false;
    PUSH(f->arena, f->window.bounds, ((WindowBound){place, size, (int)factor_of(&form, f->step)}));
    return true;
}

// Whether bounds can make a READ or a CHECK safe. One under a branch of the term's own need not hold for every term.
static bool add_bounds(WindowFinder *f, const Node *node) {
    if (!region_encloses(node->parent, f->window.inner->body))
        return false;
    const Value *first = operand(node, 0);
    if (node->op == OP_CHECK)
        return made_by(first, OP_INSIDE) && add_bound(f, left_of(first), right_of(first));
    bool is_bounded = true;
    EACH (place, read_index(node))
        is_bounded &= add_bound(f, place, first->shape.items[place_at]);
    return is_bounded;
}

static bool follows_every_index(const WindowFinder *f, const Value *value) {
    uint64_t all = (UINT64_C(1) << f->scope->parameters.count) - 1;
    return (dependence_of(value, f->scope).counters & all) == all;
}

static bool need_node(WindowFinder *f, Node *node);
static bool slides(WindowFinder *f, const Value *value);

// Lists the nodes that `values` need. Returns false unless they can all be moved out of the kernel.
static bool need(WindowFinder *f, Values values) {
    EACH (value, values)
        if (!is_invariant(value, f->scope) && !is_own_index(f, value) && !(value->node && need_node(f, value->node)))
            return false;
    return true;
}

static bool all_slide(WindowFinder *f, Values values) {
    EACH (value, values)
        if (!slides(f, value))
            return false;
    return true;
}

static bool take_values(WindowFinder *f, Values values) {
    return need(f, values) && all_slide(f, values);
}

static bool take_check(WindowFinder *f, Node *check) {
    if (add_bounds(f, check))
        return true;
    PUSH(f->arena, f->needed, check);
    PUSH(f->arena, f->window.hazards, check);
    return take_values(f, values_slice(check->operands, 0, 1));
}

// Takes all that is done for its own sake in the inner kernel's body, or in a branch of a term.
static bool take_region(WindowFinder *f, const Region *region) {
    EACH (node, region->nodes) {
        bool is_taken = node->op == OP_READ || is_scalar_op(node->op);
        if (node->op == OP_FOLD)
            is_taken = take_values(f, sink_values(node));
        else if (node->op == OP_CHECK || node->op == OP_IF)
            is_taken = node->op == OP_IF ? need_node(f, node) : take_check(f, node);
        if (!is_taken)
            return false;
    }
    return take_values(f, region->yields);
}

static bool need_node(WindowFinder *f, Node *node) {
    if (is_listed(f->needed, node))
        return true;
    if (f->needed.count >= MOST_TERM_NODES)
        return false;
    PUSH(f->arena, f->needed, node);
    if (node->op == OP_IF)
        return take_values(f, node->operands) && take_region(f, node->body) && take_region(f, node->otherwise);
    if (node->op != OP_READ)
        return is_scalar_op(node->op) && need(f, node->operands);
    if (!is_invariant(operand(node, 0), f->scope) || !take_values(f, read_index(node)))
        return false;
    if (!add_bounds(f, node))
        PUSH(f->arena, f->window.hazards, node);
    else if (follows_every_index(f, node->results.items[0]))
        f->window.spans_array = true;
    return true;
}

// For a value that need() has taken. That has already seen to reads and branches.
static bool slides(WindowFinder *f, const Value *value) {
    if (moves_along(f, value))
        return false;
    bool is_settled = is_invariant(value, f->scope) || !value->node || !is_scalar_op(value->node->op);
    if (is_settled || values_find(f->sliding, value) >= 0)
        return true;
    Affine form = affine_of(value, f->scope);
    bool holds = keeps_step(f, &form);
    for (const Summand *s = form.summands; s < form.summands + form.count && holds; s++) {
        if (s->value == value)
            holds = all_slide(f, value->node->operands);
        else if (s->scale)
            holds = slides(f, s->value) && slides(f, s->scale);
        else
            holds = moves_along(f, s->value) || slides(f, s->value);
    }
    if (holds)
        PUSH(f->arena, f->sliding, (Value *)value);
    return holds;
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

// Under a branch, the operator will also meet terms that the program never gives it.
static bool suits_operator(const WindowFinder *f, const Node *fold) {
    bool is_harmless = is_pure(weigh_region(fold->body)) && !fold->traits.on_trial;
    return has_one_operator(f, fold) && (is_harmless || !f->window.is_guarded);
}

static void list_if_needed(const Node *node, void *state) {
    WindowFinder *f = state;
    if (is_listed(f->needed, node))
        PUSH(f->arena, f->window.terms, (Node *)node);
}

static bool may_be_wide(const SlidingWindow *window) {
    Range width = is_clipped(window) ? constant_difference(&window->end.unclipped, &window->start.unclipped)
                                     : operand(window->inner, 0)->range;
    return width.high >= narrowest_to_slide(window);
}

// Adds the window if its start is `start`.
static bool try_start(WindowFinder f, Affine start, SlidingWindows *windows) {
    SlidingWindow *window = &f.window;
    Affine end = affine_of(operand(window->inner, 0), f.scope);
    if (!add_affine(&end, 1, &start) || !find_ramp(start, f.place, f.scope, &window->start) ||
        !find_ramp(end, f.place, f.scope, &window->end))
        return false;
    f.clip = window->start.clips[0].value;
    if (!may_be_wide(window) || !take_region(&f, window->inner->body))
        return false;
    EACH (node, window->inner->body->nodes) {
        if (node->op == OP_FOLD && !suits_operator(&f, node))
            return false;
        if (node->op == OP_FOLD)
            PUSH(f.arena, window->folds, node);
    }
    walk_region(f.scope, list_if_needed, &f);
    if (window->folds.count)
        PUSH(f.arena, *windows, *window);
    return window->folds.count > 0;
}

// A start that is clipped shows in the width: as max(i - w, 0) does, or as the min(i, w) of i - min(i, w).
static void try_window(WindowFinder f, SlidingWindows *windows) {
    Summand place = {1, f.place};
    Affine width = affine_of(operand(f.window.inner, 0), f.scope);
    if (try_start(f, (Affine){0, 1, {place}}, windows))
        return;
    for (const Summand *s = width.summands; s < width.summands + width.count; s++)
        for (int count = 1; count <= 2 && (s->factor == 1 || s->factor == -1); count++)
            if (s->value != f.place && try_start(f, (Affine){0, count, {{-s->factor, s->value}, place}}, windows))
                return;
}

static void find_in(Arena *arena, const Node *kernel, int axis, const Region *region, SlidingWindows *windows) {
    EACH (node, region->nodes) {
        if (node->op == OP_IF) {
            find_in(arena, kernel, axis, node->body, windows);
            find_in(arena, kernel, axis, node->otherwise, windows);
        }
        if (node->op != OP_KERNEL || kernel_sizes(node).count != 1 || node->traits.segmented)
            continue;
        try_window((WindowFinder){arena, kernel->body, kernel->body->parameters.items[axis],
                                  node->body->parameters.items[0],
                                  .window = {kernel, axis, node, .is_guarded = region != kernel->body}},
                   windows);
    }
}

SlidingWindows find_windows(Arena *arena, const Node *kernel) {
    SlidingWindows windows = {0};
    for (int axis = kernel_sizes(kernel).count - 1; axis >= 0 && !windows.count; axis--)
        find_in(arena, kernel, axis, kernel->body, &windows);
    return windows;
}
