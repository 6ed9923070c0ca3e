#include "lib/opt/window_terms.h"

// No sum of a few widths and sizes may wrap.
static const int64_t WIDEST_WINDOW = INT64_C(1) << 40;

static Values outer_index(const SlidingWindow *window) {
    return window->kernel->body->parameters;
}

static Value *copy_affine(Rewriter *r, const SlidingWindow *window, const Value *value) {
    Affine form = affine_of(value, window->kernel->body);
    return copy_of_form(r, &form);
}

// Has the copies of the indices and of the start's clips name the term at `index`.
static void go_to_term(Rewriter *r, const SlidingWindow *window, Values index) {
    set_copies(r, outer_index(window), index);
    set_copies(r, window->inner->body->parameters, VALUES(ir_index(&r->b, 0)));
    for (int at = window->start.clip_count - 1; at >= 0; at--) {
        Clip clip = window->start.clips[at];
        r->copies[clip.value->id] = copy_affine(r, window, operand(clip.value->node, clip.rising));
    }
}

// A DIM that only a shape names has been pruned, and so has no copy.
static Value *copy_size(Rewriter *r, const Value *size) {
    Value *copy = copy_of(r, size);
    return copy ? copy : ir_dim(&r->b, copy_of(r, operand(size->node, 0)), size->node->traits.axis);
}

// ---- The span ----

static void require(Builder *b, WindowSpan *span, Value *condition) {
    span->holds = ir_binary(b, OP_AND, span->holds, condition);
}

static Value *require_small(Builder *b, WindowSpan *span, Value *value) {
    require(b, span, ir_with(b, OP_LE, value, WIDEST_WINDOW));
    require(b, span, ir_with(b, OP_GE, value, -WIDEST_WINDOW));
    return value;
}

static Value *ramp_at(Rewriter *r, const SlidingWindow *window, const Ramp *ramp, Value *place, WindowSpan *span) {
    r->copies[outer_index(window).items[window->axis]->id] = place;
    for (int at = ramp->clip_count - 1; at >= 0; at--) {
        const Value *clip = ramp->clips[at].value;
        Value *left = require_small(&r->b, span, copy_affine(r, window, left_of(clip)));
        Value *right = require_small(&r->b, span, copy_affine(r, window, right_of(clip)));
        r->copies[clip->id] = ir_binary(&r->b, clip->node->op, left, right);
    }
    return require_small(&r->b, span, copy_of_form(r, &ramp->form));
}

// The start may be held only at first, and the end only at last.
static void clip_span(Rewriter *r, const SlidingWindow *window, Value *last, WindowSpan *span) {
    Builder *b = &r->b;
    Value *zero = ir_index(b, 0);
    r->copies[outer_index(window).items[window->axis]->id] = zero;
    Value *origin = copy_of_form(r, &window->start.unclipped), *starts[2], *ends[2];
    span->width = ir_binary(b, OP_SUB, copy_of_form(r, &window->end.unclipped), origin);
    for (int is_last = 0; is_last < 2; is_last++) {
        starts[is_last] = ir_binary(b, OP_SUB, ramp_at(r, window, &window->start, is_last ? last : zero, span), origin);
        ends[is_last] = ir_binary(b, OP_SUB, ramp_at(r, window, &window->end, is_last ? last : zero, span), origin);
    }
    span->low = starts[0];
    span->high = ends[1];
    require(b, span, ir_binary(b, OP_EQ, starts[1], ir_binary(b, OP_MAX, last, span->low)));
    require(b, span, ir_binary(b, OP_EQ, ends[0], ir_binary(b, OP_MIN, span->width, span->high)));
}

static Values first_corner(Rewriter *r, const SlidingWindow *window, Value *place) {
    Values corner = copies_of(r, kernel_sizes(window->kernel));
    for (int axis = 0; axis < corner.count; axis++)
        corner.items[axis] = axis == window->axis ? place : ir_index(&r->b, 0);
    return corner;
}

// Under a branch, the terms that are out of bounds are most likely those that the branch avoids.
static void trim_span(Rewriter *r, const SlidingWindow *window, WindowSpan *span) {
    Builder *b = &r->b;
    go_to_term(r, window, first_corner(r, window, ir_index(b, 0)));
    EACH (bound, window->bounds) {
        if (!bound.step)
            continue;
        Value *place = copy_affine(r, window, bound.place), *size = copy_size(r, bound.size);
        Value *high = bound.step > 0 ? ir_binary(b, OP_SUB, size, place) : ir_with(b, OP_ADD, place, 1);
        span->low = ir_binary(b, OP_MAX, span->low, ir_binary(b, OP_SUB, high, size));
        span->high = ir_binary(b, OP_MIN, span->high, high);
    }
}

// If the first term and the last are within their bounds, all are.
static void require_bounds(Rewriter *r, const SlidingWindow *window, WindowSpan *span) {
    Builder *b = &r->b;
    Values last = values_with(b->arena, copies_of(r, kernel_sizes(window->kernel)), window->axis, span->high);
    EACH (size, last)
        last.items[size_at] = ir_with(b, OP_SUB, size, 1);
    Values corners[] = {first_corner(r, window, span->low), last};
    for (int at = 0; at < COUNT_OF(corners); at++) {
        go_to_term(r, window, corners[at]);
        EACH (bound, window->bounds)
            require(b, span, ir_binary(b, OP_INSIDE, copy_affine(r, window, bound.place), copy_size(r, bound.size)));
    }
}

WindowSpan measure_window(Rewriter *r, const SlidingWindow *window) {
    Builder *b = &r->b;
    Value *count = copy_of(r, kernel_sizes(window->kernel).items[window->axis]), *last = ir_with(b, OP_SUB, count, 1);
    WindowSpan span = {.low = ir_index(b, 0), .end = count, .holds = ir_bool(b, true)};
    if (is_clipped(window)) {
        clip_span(r, window, last, &span);
    } else {
        span.width = copy_affine(r, window, operand(window->inner, 0));
        span.high = ir_binary(b, OP_ADD, last, span.width);
    }
    require_small(b, &span, span.width);
    if (window->is_guarded && !is_clipped(window))
        trim_span(r, window, &span);
    if (window->is_guarded || is_clipped(window)) {
        span.end = ir_binary(b, OP_MAX, span.low, ir_with(b, OP_ADD, ir_binary(b, OP_SUB, span.high, span.width), 1));
        require(b, &span, ir_binary(b, OP_LT, span.low, span.high));
    }
    require_bounds(r, window, &span);
    return span;
}

// ---- Terms ----

typedef struct TermCopier {
    Rewriter *r;
    const SlidingWindow *window;
    Value *is_safe; // whether the term has met no hazard so far; NULL if it is known to meet none
} TermCopier;

static void copy_terms_in(TermCopier *c, const Region *region);

static Values copy_side(TermCopier c, const Region *side) {
    copy_terms_in(&c, side);
    return values_join(c.r->b.arena, copies_of(c.r, side->yields), c.is_safe ? VALUES(c.is_safe) : NO_VALUES);
}

static void copy_branch(TermCopier *c, const Node *node) {
    Builder *b = &c->r->b;
    Node *branch = ir_begin_if(b, copy_of(c->r, operand(node, 0)));
    Values yes = copy_side(*c, node->body);
    ir_else(b, branch);
    Values results = ir_end_if(b, branch, yes, copy_side(*c, node->otherwise));
    set_copies(c->r, node->results, results);
    c->is_safe = c->is_safe ? values_last(results) : NULL;
}

static void try_read(TermCopier *c, const Node *read) {
    Builder *b = &c->r->b;
    EACH (place, read_index(read)) {
        Value *size = ir_dim(b, copy_of(c->r, operand(read, 0)), place_at);
        c->is_safe = ir_binary(b, OP_AND, c->is_safe, ir_binary(b, OP_INSIDE, copy_of(c->r, place), size));
    }
    Node *branch = ir_begin_if(b, c->is_safe);
    copy_node(c->r, read);
    ir_else(b, branch);
    set_copies(c->r, read->results,
               ir_end_if(b, branch, copies_of(c->r, read->results), placeholders_like(b, read->results)));
}

static void copy_term(TermCopier *c, const Node *node) {
    bool is_tried = c->is_safe && is_listed(c->window->hazards, node);
    if (node->op == OP_IF)
        copy_branch(c, node);
    else if (node->op == OP_CHECK && is_tried)
        c->is_safe = ir_binary(&c->r->b, OP_AND, c->is_safe, copy_of(c->r, operand(node, 0)));
    else if (is_tried)
        try_read(c, node);
    else if (node->op != OP_CHECK)
        copy_node(c->r, node);
}

static void copy_terms_in(TermCopier *c, const Region *region) {
    EACH (node, c->window->terms)
        if (node->parent == region)
            copy_term(c, node);
}

static void copy_terms_down_to(TermCopier *c, const Region *region) {
    if (region != c->window->kernel->body)
        copy_terms_down_to(c, region->parent);
    copy_terms_in(c, region);
}

// The body's own copies are kept.
static Values copy_term_at(TermCopier *c, Values index) {
    Rewriter *r = c->r;
    Arena *arena = r->b.arena;
    Values replaced_values = values_join(arena, outer_index(c->window), NO_VALUES), fields = {0};
    EACH (node, c->window->terms)
        replaced_values = values_join(arena, replaced_values, node->results);
    for (int at = 0; at < c->window->start.clip_count; at++)
        PUSH(arena, replaced_values, (Value *)c->window->start.clips[at].value);
    Values kept = copies_of(r, replaced_values);
    go_to_term(r, c->window, index);
    copy_terms_down_to(c, c->window->inner->body);
    EACH (fold, c->window->folds)
        fields = values_join(arena, fields, copies_of(r, sink_values(fold)));
    EACH (value, replaced_values)
        r->copies[value->id] = kept.items[value_at];
    return fields;
}

static Values moved_along(Builder *b, const SlidingWindow *window, Values index, Value *ahead) {
    return values_with(b->arena, index, window->axis, ir_binary(b, OP_ADD, index.items[window->axis], ahead));
}

Values term_at(Rewriter *r, const SlidingWindow *window, Values index, Value *ahead) {
    return copy_term_at(&(TermCopier){r, window}, moved_along(&r->b, window, index, ahead));
}

Value *avoids_hazards(Rewriter *r, const SlidingWindow *window, WindowSpan span) {
    Builder *b = &r->b;
    TermCopier c = {r, window, ir_bool(b, true)};
    if (!window->hazards.count)
        return c.is_safe;
    Region *both = ir_begin_operator(b, VALUES(c.is_safe));
    ir_end_operator(b, both, VALUES(ir_apply(b, OP_AND, both->parameters)));
    Values sizes = copies_of(r, kernel_sizes(window->kernel));
    sizes.items[window->axis] = ir_binary(b, OP_SUB, span.high, span.low);
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    copy_term_at(&c, moved_along(b, window, kernel->body->parameters, span.low));
    Values all = ir_fold(b, VALUES(c.is_safe), VALUES(ir_bool(b, true)), both, (Traits){.whole = true});
    ir_end_kernel(b, kernel);
    return all.items[0];
}

void check_stray_term(Rewriter *r, const SlidingWindow *window, WindowSpan span) {
    Builder *b = &r->b;
    Value *place = copy_of(r, outer_index(window).items[window->axis]);
    Value *inside = ir_with(b, OP_MAX, ir_binary(b, OP_SUB, span.high, place), 0);
    Value *step = ir_select(b, ir_binary(b, OP_LT, place, span.low), ir_index(b, 0), inside);
    set_copies(r, window->inner->body->parameters, VALUES(step));
    EACH (node, window->inner->body->nodes)
        if (node->op != OP_FOLD)
            copy_node(r, node);
}
