// Kernels that store an element at every index. An element may be an array or hold some, whose shapes must then be
// known beforehand.
#include "lib/elaborate/elaborator.h"

#include "lib/analysis/repeatable.h"

// ---- Parts ----
//
// The values of one STORE have one shape. So an element that holds arrays is stored in parts: its fields, or theirs.

static void collect_parts(Elaborator *e, Object *object, Objects *parts) {
    spend(e, 1);
    if (!holds_arrays(object))
        PUSH(e->arena, *parts, object);
    else
        EACH (field, object->fields)
            collect_parts(e, field, parts);
}

static Objects parts_of(Elaborator *e, Object *element) {
    Objects parts = {0};
    collect_parts(e, element, &parts);
    return parts;
}

// The sizes of all the parts, one part after another. These are the element's inner sizes.
static Values sizes_of_parts(Elaborator *e, Object *element) {
    Objects parts = parts_of(e, element);
    Values sizes = {0};
    EACH (part, parts)
        EACH (size, shape_of(part))
            PUSH(e->arena, sizes, size);
    return sizes;
}

// Takes the sizes of `part` from the front of a list of inner sizes.
static Values next_shape(Values *sizes, const Object *part) {
    Values shape = values_slice(*sizes, 0, rank_of(part));
    *sizes = values_from(*sizes, shape.count);
    return shape;
}

static void append(Elaborator *e, Values *list, Values more) {
    EACH (value, more)
        PUSH(e->arena, *list, value);
}

static Object *end_with_store(Elaborator *e, Node *kernel, Object *element, Values inner, Traits traits) {
    Objects parts = parts_of(e, element);
    Values stored = {0};
    EACH (part, parts)
        append(e, &stored, ir_store(e->b, values_of(e, part), next_shape(&inner, part), traits));
    ir_end_kernel(e->b, kernel);
    return rebuild_elements(e, element, stored);
}

static void require_room(Elaborator *e, const Node *kernel, Object *element) {
    Objects parts = parts_of(e, element);
    EACH (part, parts)
        require_rank_limit(e, kernel_sizes(kernel).count + rank_of(part));
}

static void check_element_counts(Elaborator *e, const Node *kernel, Object *element, Values inner) {
    Objects parts = parts_of(e, element);
    ir_resume(e->b, kernel->parent);
    EACH (part, parts)
        if (is_array(part))
            check_element_count(e, values_join(e->arena, kernel_sizes(kernel), next_shape(&inner, part)));
    ir_resume(e->b, kernel->body);
}

Object *store_elements(Elaborator *e, Node *kernel, Object *element, Traits traits) {
    Values inner = sizes_of_parts(e, element);
    require_room(e, kernel, element);
    check_element_counts(e, kernel, element, inner);
    return end_with_store(e, kernel, element, inner, traits);
}

// ---- Inner sizes ----

static bool any_within(Values values, const Region *region) {
    EACH (value, values)
        if (is_within(value, region))
            return true;
    return false;
}

static Object *run_again(Elaborator *e, ElementRule *rule, Values index, const void *state) {
    bool was_muted = e->is_muted;
    e->is_muted = true;
    Object *element = rule(e, index, state);
    e->is_muted = was_muted;
    return element;
}

static Values zeros(Elaborator *e, int count) {
    Values values = {0};
    while (values.count < count)
        PUSH(e->arena, values, ir_index(e->b, 0));
    return values;
}

static Values original_sizes(Elaborator *e, Object *element) {
    Values sizes = sizes_of_parts(e, element);
    EACH (size, sizes)
        sizes.items[size_at] = sole_origin(e->arena, size);
    return sizes;
}

// The inner sizes of the first element, or zeros if there is none. Only what they need survives optimisation.
static Values probe_shape(Elaborator *e, Values sizes, ElementRule *rule, const void *state) {
    Node *branch = ir_begin_if(e->b, all_nonempty(e, sizes));
    Values shape = sizes_of_parts(e, run_again(e, rule, zeros(e, sizes.count), state));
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
    ir_resume(e->b, kernel->body);
    return inner;
}

static void check_one_shape(Elaborator *e, Values first, Values shape) {
    check_shapes(e, first, shape, e->callee, "`%s` needs elements of one shape, not %s and %s");
}

static void check_each_part(Elaborator *e, Object *element, Values first, Values own) {
    Objects parts = parts_of(e, element);
    EACH (part, parts)
        check_one_shape(e, next_shape(&first, part), next_shape(&own, part));
}

// ---- Shapes that depend on rounding ----
//
// The probe is a second copy of the first element's work, and may group a fold in another way. So where a shape depends
// on one that rounds, an element that differs from the probe is no fault. It only sends the work to a serial loop, in
// which one copy of the code gives every element, and the first of them the shape.

// `array` if it `fits` these sizes, and otherwise zeros.
static Object *array_or_zeros(Elaborator *e, Object *array, Value *fits, Values sizes) {
    Node *kernel = ir_begin_kernel(e->b, sizes, NULL), *branch = ir_begin_if(e->b, fits);
    Values fields = values_of(e, read_element(e, array, kernel_index(kernel))), blanks = {0};
    EACH (field, fields)
        PUSH(e->arena, blanks, ir_constant(e->b, field->type, (Scalar){0}));
    return store_elements(e, kernel, rebuild_elements(e, array, ir_end_if(e->b, branch, fields, blanks)), (Traits){0});
}

static Object *or_zeros(Elaborator *e, Object *element, Value *fits, Values inner) {
    Objects parts = parts_of(e, element);
    Values fields = {0};
    EACH (part, parts)
        append(e, &fields,
               values_of(e, is_array(part) ? array_or_zeros(e, part, fits, next_shape(&inner, part)) : part));
    return rebuild(e, element, fields);
}

// Whether `holds` for every element of the kernel that is being built.
static Value *holds_for_all(Elaborator *e, const Node *kernel, Value *holds) {
    ir_resume(e->b, kernel->parent);
    Region *both = ir_begin_operator(e->b, VALUES(holds));
    ir_end_operator(e->b, both, VALUES(ir_apply(e->b, OP_AND, both->parameters)));
    ir_resume(e->b, kernel->body);
    return ir_fold(e->b, VALUES(holds), VALUES(ir_bool(e->b, true)), both, (Traits){.whole = true}).items[0];
}

// Writes `part` into `targets` at `index`. If that `is_first` among `sizes`, new targets take their place.
static Values place_part(Elaborator *e, Object *part, Values targets, Values sizes, Values index, Value *is_first) {
    Node *first = ir_begin_if(e->b, is_first);
    Values shape = values_join(e->arena, sizes, shape_of(part));
    check_element_count(e, shape);
    targets = ir_end_if(e->b, first, blanks_like(e, part, shape), targets);
    EACH (target, targets)
        check_one_shape(e, values_from(target->shape, sizes.count), shape_of(part));
    Node *kernel = ir_begin_kernel(e->b, shape_of(part), NULL);
    Values fields = values_of(e, read_element(e, part, kernel_index(kernel)));
    return end_with_placing(e, kernel, fields, targets, values_join(e->arena, index, kernel_index(kernel)));
}

// `like` has the types and the rank of the result. There is at least one element.
static Values tabulate_serially(Elaborator *e, Values sizes, ElementRule *rule, const void *state, Object *like) {
    Values initial = values_of(e, like), next = {0};
    unsigned *fixed_axes = NEW_ARRAY(e->arena, unsigned, initial.count);
    for (int field = 0; field < initial.count; field++)
        fixed_axes[field] = (1U << sizes.count) - 1;
    Node *loop = ir_begin_loop(e->b, ir_product(e->b, sizes), initial, fixed_axes);
    Value *position = loop->body->parameters.items[0];
    Values index = ir_unflatten_index(e->b, position, sizes);
    Objects parts = parts_of(e, run_again(e, rule, index, state));
    Value *is_first = ir_binary(e->b, OP_EQ, position, ir_index(e->b, 0));
    EACH (part, parts) {
        Values targets = values_slice(loop_state(loop), next.count, leaves_of(e, part).count);
        append(e, &next, place_part(e, part, targets, sizes, index, is_first));
    }
    return ir_end_loop(e->b, loop, next);
}

static Object *store_or_start_again(Elaborator *e, Node *kernel, Object *element, Values inner, ElementRule *rule,
                                    const void *state) {
    Value *fits = shapes_equal(e, inner, sizes_of_parts(e, element)), *all_fit = holds_for_all(e, kernel, fits);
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
    require_room(e, kernel, element);
    Values own = original_sizes(e, element), inner = inner_sizes_of(e, kernel, own, rule, state);
    check_element_counts(e, kernel, element, inner);
    if (any_within(own, kernel->body)) {
        if (!are_repeatable(e->arena, e->b->function, own, kernel))
            return store_or_start_again(e, kernel, element, inner, rule, state);
        check_each_part(e, element, inner, own);
    }
    return end_with_store(e, kernel, element, inner, (Traits){0});
}
