// The primitives that make an array from its indices or from other arrays' elements, and those that ask about shapes.
#include "lib/elaborate/axes.h"
#include "lib/elaborate/elaborator.h"

#include <string.h>

// ---- generate and map ----

// `variant` says whether untyped elements stay so, as they do in the prelude's _generate.
static Object *generated_element(Elaborator *e, Values index, const void *state) {
    const BuiltinCall *call = state;
    Object *element = apply(e, last_argument(*call), OBJECTS(index_object(e, index)));
    return call->variant ? element : settle(e, element);
}

static Object *run_generate(Elaborator *e, BuiltinCall call) {
    Values sizes = indices_of(e, call.arguments[0], "a size");
    check_new_shape(e, sizes);
    return tabulate(e, sizes, generated_element, &call);
}

static Object *mapped_element(Elaborator *e, Values index, const void *state) {
    const BuiltinCall *call = state;
    Objects elements = read_elements(e, arguments_of(*call, 0, call->count - 1), index);
    EACH (element, elements)
        elements.items[element_at] = settle(e, element);
    return settle(e, apply(e, last_argument(*call), elements));
}

static Object *run_map(Elaborator *e, BuiltinCall call) {
    if (is_function(call.arguments[0]))
        reject_argument(e, "the function comes last, as in map(a, f)", "an array", call.arguments[0]);
    call.arguments = stretch_together(e, arguments_of(call, 0, call.count)).items;
    return tabulate(e, common_shape(e, arguments_of(call, 0, call.count - 1)), mapped_element, &call);
}

static Object *run_compute(Elaborator *e, BuiltinCall call);

static Object *compute_fields(Elaborator *e, const Object *tuple) {
    Objects fields = {0};
    EACH (field, tuple->fields)
        PUSH(e->arena, fields, run_compute(e, (BuiltinCall){&field, 1}));
    return with_fields(e, tuple, fields);
}

// A scalar is never fused away, so there is nothing to do for one.
static Object *run_compute(Elaborator *e, BuiltinCall call) {
    Object *array = call.arguments[0];
    if (!is_array(array) || holds_arrays(array))
        return is_tuple(array) ? compute_fields(e, array) : array;
    array = settle(e, array);
    Node *kernel = ir_begin_kernel(e->b, shape_of(array), NULL);
    return store_elements(e, kernel, read_element(e, array, kernel_index(kernel)), (Traits){.kept = true});
}

// ---- zip and unzip ----

static Object *run_zip(Elaborator *e, BuiltinCall call) {
    Objects arrays = stretch_together(e, arguments_of(call, 0, call.count));
    return settle(e, make_tuple(e, arrays, common_shape(e, arrays).count));
}

static Object *run_unzip(Elaborator *e, BuiltinCall call) {
    Object *array = call.arguments[0];
    if (!is_tuple(array) || !array->zipped)
        reject_argument(e, NULL, "an array of tuples", array);
    return make_tuple(e, array->fields, 0);
}

// ---- Asking ----

static Values shape_argument(Elaborator *e, BuiltinCall call) {
    return shape_of(require_array(e, call.arguments[0]));
}

// The prelude's branches on sizes take their types from both sides, so there no size is a constant. The prelude
// also passes a NEW axis on to its result, while a program's own 1 never stretches.
Object *size_object(Elaborator *e, Value *size) {
    bool in_prelude = e->frame && e->frame->definition->in_prelude;
    return is_constant(size) && !in_prelude ? typed_constant(e, ir_index(e->b, constant_of(size).i)) : typed(e, size);
}

static Object *run_shape(Elaborator *e, BuiltinCall call) {
    Objects sizes = {0};
    EACH (size, shape_argument(e, call))
        PUSH(e->arena, sizes, size_object(e, size));
    return sizes.count == 1 ? sizes.items[0] : make_tuple(e, sizes, false);
}

static Object *run_len(Elaborator *e, BuiltinCall call) {
    return size_object(e, shape_argument(e, call).items[0]);
}

static Object *run_size(Elaborator *e, BuiltinCall call) {
    return size_object(e, ir_product(e->b, shape_argument(e, call)));
}

static Object *run_rank(Elaborator *e, BuiltinCall call) {
    return typed_constant(e, ir_index(e->b, rank_of(call.arguments[0])));
}

// ---- Axes ----

static int axis_below(Elaborator *e, Wide axis, int rank) {
    if (axis < 0 || axis >= rank)
        REJECT(e, axis < 0 ? "the last axis is rank(a) - 1" : "axes count from 0",
               "`%s` needs an axis from 0 to %d, not %s", e->callee, rank - 1,
               number_text(e, (Number){.integer = axis}));
    return (int)axis;
}

static Object *run_axis(Elaborator *e, BuiltinCall call) {
    int axis = axis_below(e, constant_integer(e, call.arguments[0], "an axis"), MAX_RANK);
    return new_object(e, (Object){OBJECT_AXIS, .axis = axis});
}

// NumPy's `minimum` and `maximum` are element-wise, so a second operand is more likely meant for `min` or `max`.
static const char *axis_hint(Elaborator *e) {
    if (strcmp(e->callee, "minimum") != 0 && strcmp(e->callee, "maximum") != 0)
        return "mark it, as in axis(0)";
    return phrase(e, "for each element use %.3s(a, b); along an axis write axis(0)", e->callee);
}

int axis_of(Elaborator *e, const Object *axis, int rank) {
    if (axis->kind != OBJECT_AXIS)
        reject_argument(e, axis_hint(e), "an axis", axis);
    return axis_below(e, axis->axis, rank);
}

// Nothing else could be meant in move_axis, so the mark is optional there.
static int moved_axis(Elaborator *e, const Object *axis, int rank) {
    return axis_below(e, axis->kind == OBJECT_AXIS ? axis->axis : constant_integer(e, axis, "an axis"), rank);
}

// ---- Rearranging ----

Object *move_axis(Elaborator *e, Object *array, int from, int to) {
    if (from == to)
        return array;
    Node *kernel = ir_begin_kernel(e->b, with_moved(e, shape_of(array), from, to), NULL);
    Object *element = read_element(e, array, with_moved(e, kernel_index(kernel), to, from));
    return store_elements(e, kernel, element, (Traits){0});
}

static Object *run_move_axis(Elaborator *e, BuiltinCall call) {
    int rank = shape_argument(e, call).count, from = moved_axis(e, call.arguments[1], rank);
    return move_axis(e, call.arguments[0], from, moved_axis(e, call.arguments[2], rank));
}

static Object *run_replicate(Elaborator *e, BuiltinCall call) {
    Object *array = call.arguments[0];
    require_storable(e, array);
    int axis = axis_of(e, call.arguments[2], rank_of(array) + 1);
    Values sizes = with_inserted(e, shape_of(array), axis, index_of(e, call.arguments[1], "a count"));
    check_new_shape(e, sizes);
    Node *kernel = ir_begin_kernel(e->b, sizes, NULL);
    return store_elements(e, kernel, read_element(e, array, with_removed(e, kernel_index(kernel), axis)), (Traits){0});
}

static void check_reshape(Elaborator *e, Values from, Values to) {
    require_rank_limit(e, to.count);
    const char *format =
        phrase(e, "cannot turn shape %s into %s", shape_format(e, from.count), shape_format(e, to.count));
    Value *holds = ir_binary(e->b, OP_EQ, ir_product(e->b, from), ir_product(e->b, to));
    EACH (size, to)
        holds = ir_binary(e->b, OP_AND, holds, ir_binary(e->b, OP_GE, size, ir_index(e->b, 0)));
    check_argument(e, ir_binary(e->b, OP_AND, holds, count_fits(e, to)), format, values_join(e->arena, from, to));
}

Object *reshape_array(Elaborator *e, Object *array, Values shape) {
    Node *kernel = ir_begin_kernel(e->b, shape, NULL);
    Values source = ir_unflatten_index(e->b, ir_flatten_index(e->b, kernel_index(kernel), shape), shape_of(array));
    return store_elements(e, kernel, read_element(e, array, source), (Traits){0});
}

static Object *run_reshape(Elaborator *e, BuiltinCall call) {
    Values from = shape_argument(e, call), to = indices_of(e, call.arguments[1], "a size");
    if (values_equal(from, to))
        return call.arguments[0];
    check_reshape(e, from, to);
    return reshape_array(e, call.arguments[0], to);
}

const Builtin shape_builtins[] = {
    {"generate", 2, 2, run_generate, false},
    {"_generate", 2, 2, run_generate, true},
    {"map", 2, ANY_COUNT, run_map},
    {"compute", 1, 1, run_compute},
    {"zip", 2, ANY_COUNT, run_zip},
    {"unzip", 1, 1, run_unzip},
    {"shape", 1, 1, run_shape},
    {"len", 1, 1, run_len},
    {"size", 1, 1, run_size},
    {"rank", 1, 1, run_rank},
    {"axis", 1, 1, run_axis},
    {"move_axis", 3, 3, run_move_axis},
    {"replicate", 3, 3, run_replicate},
    {"reshape", 2, 2, run_reshape},
    {0},
};
