// Kernels that store an element at every index. An element may be an array, whose shape must then be known beforehand.
#include "lib/elaborate/elaborator.h"

#include "lib/analysis/repeatable.h"

static Object *end_with_store(Elaborator *e, Node *kernel, Object *element, Values inner_sizes, Traits traits) {
    Values stored = ir_store(e->b, values_of(e, element), inner_sizes, traits);
    ir_end_kernel(e->b, kernel);
    return rebuild_elements(e, element, stored);
}

Object *store_elements(Elaborator *e, Node *kernel, Object *element, Traits traits) {
    return end_with_store(e, kernel, element, NO_VALUES, traits);
}

// ---- Elements that are arrays ----

static bool any_within(Values values, const Region *region) {
    EACH (value, values)
        if (is_within(value, region))
            return true;
    return false;
}

static Values zeros(Elaborator *e, int count) {
    Values values = {0};
    while (values.count < count)
        PUSH(e->arena, values, ir_index(e->b, 0));
    return values;
}

static Values original_shape(Elaborator *e, const Object *array) {
    Values shape = {0};
    EACH (size, shape_of(array))
        PUSH(e->arena, shape, sole_origin(e->arena, size));
    return shape;
}

// The shape of the first element, or zeros if there is none. Only what that shape needs survives optimisation.
static Values probe_shape(Elaborator *e, Values sizes, ElementRule *rule, const void *state) {
    Node *branch = ir_begin_if(e->b, all_nonempty(e, sizes));
    Values shape = shape_of(rule(e, zeros(e, sizes.count), state));
    return ir_end_if(e->b, branch, shape, zeros(e, shape.count));
}

// Sizes for the elements of `kernel`, made outside it. A size that left the body has left its checks behind, and may be
// negative; those checks then fail, unless there are no elements.
static Values inner_sizes_of(Elaborator *e, const Node *kernel, Values shape, ElementRule *rule, const void *state) {
    ir_resume(e->b, kernel->parent);
    Values probed = any_within(shape, kernel->body) ? probe_shape(e, kernel_sizes(kernel), rule, state) : shape;
    Values inner = {0};
    EACH (size, shape) {
        Value *outside = is_within(size, kernel->body) ? probed.items[size_at] : size;
        PUSH(e->arena, inner, ir_binary(e->b, OP_MAX, outside, ir_index(e->b, 0)));
    }
    check_element_count(e, values_join(e->arena, kernel_sizes(kernel), inner));
    ir_resume(e->b, kernel->body);
    return inner;
}

static void check_one_shape(Elaborator *e, Values first, Values shape) {
    check_shapes(e, first, shape, e->callee, "`%s` needs elements of one shape, not %s and %s");
}

// ---- Shapes that depend on rounding ----
//
// The probe is a second copy of the first element's work, and may group a fold in another way. So where a shape depends
// on one that rounds, an element that differs from the probe is no fault. It only sends the work to a serial loop, in
// which one copy of the code gives every element, and the first of them the shape.

// `array` if it `fits` these sizes, and otherwise zeros.
static Object *or_zeros(Elaborator *e, Object *array, Value *fits, Values sizes) {
    Node *kernel = ir_begin_kernel(e->b, sizes, NULL), *branch = ir_begin_if(e->b, fits);
    Values fields = values_of(e, read_element(e, array, kernel_index(kernel))), blanks = {0};
    EACH (field, fields)
        PUSH(e->arena, blanks, ir_constant(e->b, field->type, (Scalar){0}));
    return store_elements(e, kernel, rebuild_elements(e, array, ir_end_if(e->b, branch, fields, blanks)), (Traits){0});
}

// Whether `holds` for every element of the kernel that is being built.
static Value *holds_for_all(Elaborator *e, const Node *kernel, Value *holds) {
    ir_resume(e->b, kernel->parent);
    Region *both = ir_begin_operator(e->b, VALUES(holds));
    ir_end_operator(e->b, both, VALUES(ir_apply(e->b, OP_AND, both->parameters)));
    ir_resume(e->b, kernel->body);
    return ir_fold(e->b, VALUES(holds), VALUES(ir_bool(e->b, true)), both, (Traits){.whole = true}).items[0];
}

// `like` has the types and the rank of the result. There is at least one element.
static Values tabulate_serially(Elaborator *e, Values sizes, ElementRule *rule, const void *state, Object *like) {
    Values initial = values_of(e, like);
    unsigned *fixed_axes = NEW_ARRAY(e->arena, unsigned, initial.count);
    for (int field = 0; field < initial.count; field++)
        fixed_axes[field] = (1U << sizes.count) - 1;
    Node *loop = ir_begin_loop(e->b, ir_product(e->b, sizes), initial, fixed_axes);
    Value *position = loop->body->parameters.items[0];
    Values index = ir_unflatten_index(e->b, position, sizes);
    Object *element = rule(e, index, state);
    Node *first = ir_begin_if(e->b, ir_binary(e->b, OP_EQ, position, ir_index(e->b, 0)));
    Values shape = values_join(e->arena, sizes, shape_of(element));
    check_element_count(e, shape);
    Values targets = ir_end_if(e->b, first, blanks_like(e, like, shape), loop_state(loop));
    EACH (target, targets)
        check_one_shape(e, values_from(target->shape, sizes.count), shape_of(element));
    Node *kernel = ir_begin_kernel(e->b, shape_of(element), NULL);
    Values fields = values_of(e, read_element(e, element, kernel_index(kernel)));
    Values place = values_join(e->arena, index, kernel_index(kernel));
    return ir_end_loop(e->b, loop, end_with_placing(e, kernel, fields, targets, place));
}

static Object *store_or_start_again(Elaborator *e, Node *kernel, Object *element, Values inner, ElementRule *rule,
                                    const void *state) {
    Value *fits = shapes_equal(e, inner, shape_of(element)), *all_fit = holds_for_all(e, kernel, fits);
    Object *stored = end_with_store(e, kernel, or_zeros(e, element, fits, inner), inner, (Traits){0});
    Node *branch = ir_begin_if(e->b, all_fit);
    ir_else(e->b, branch);
    Values again = tabulate_serially(e, kernel_sizes(kernel), rule, state, stored);
    return rebuild(e, stored, ir_end_if(e->b, branch, values_of(e, stored), again));
}

// ---- Any elements ----

Object *tabulate(Elaborator *e, Values sizes, ElementRule *rule, const void *state) {
    if (!sizes.count)
        return rule(e, NO_VALUES, state);
    Node *kernel = ir_begin_kernel(e->b, sizes, NULL);
    Object *element = rule(e, kernel_index(kernel), state);
    require_storable(e, element);
    require_rank_limit(e, sizes.count + rank_of(element));
    if (!is_array(element))
        return store_elements(e, kernel, element, (Traits){0});
    Values shape = original_shape(e, element), inner = inner_sizes_of(e, kernel, shape, rule, state);
    if (any_within(shape, kernel->body)) {
        if (!are_repeatable(e->arena, e->b->function, shape, kernel))
            return store_or_start_again(e, kernel, element, inner, rule, state);
        check_one_shape(e, inner, shape);
    }
    return end_with_store(e, kernel, element, inner, (Traits){0});
}
