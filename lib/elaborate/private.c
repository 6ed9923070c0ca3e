// The built-ins that only the prelude can call, and whose arguments are trusted. prelude.plica says what each does.
#include "lib/elaborate/complex.h"

#include "lib/analysis/uses.h"

// ---- Errors ----

static Object *run_expect(Elaborator *e, BuiltinCall call) {
    if (!is_integer(call.arguments[0]->value, true))
        reject_argument(e, NULL, call.arguments[1]->text, call.arguments[2]);
    return call.arguments[2];
}

static Object *run_check(Elaborator *e, BuiltinCall call) {
    Values shown = {0};
    EACH (object, arguments_of(call, 2, call.count - 2))
        PUSH(e->arena, shown, value_of(e, object));
    check_argument(e, call.arguments[0]->value, call.arguments[1]->text, shown);
    return nothing(e);
}

static Object *run_check_division(Elaborator *e, BuiltinCall call) {
    Fault fault = {PLICA_ERROR_DIVIDE, call.arguments[1]->text};
    check_element(e, call.arguments[0]->value, fault, VALUES(value_of(e, call.arguments[2])));
    return nothing(e);
}

// ---- Types ----

// `variant` is a set of types, or 0 to ask for untyped values.
static Object *run_type_test(Elaborator *e, BuiltinCall call) {
    Objects numbers = numbers_of(e, call.arguments[0]);
    bool holds = true;
    EACH (number, numbers)
        holds &= call.variant ? is_number(number) && type_in(type_of(number), call.variant) : lacks_type(number);
    return typed_constant(e, ir_bool(e->b, holds));
}

static Object *run_is_number(Elaborator *e, BuiltinCall call) {
    return typed_constant(e, ir_bool(e->b, is_number(call.arguments[0])));
}

static Object *run_is_constant(Elaborator *e, BuiltinCall call) {
    Objects leaves = leaves_of(e, call.arguments[0]);
    bool holds = true;
    EACH (leaf, leaves)
        holds &= is_known(leaf);
    return typed_constant(e, ir_bool(e->b, holds));
}

static Object *run_in_f32(Elaborator *e, BuiltinCall call) {
    Objects given = arguments_of(call, 0, call.count - 1), arguments = {0};
    Object *like = given.items[0];
    EACH (argument, given)
        like = like ? meet(e, like, argument) : NULL;
    if (!like)
        return apply(e, last_argument(call), given);
    EACH (argument, given)
        PUSH(e->arena, arguments, widen_halves(e, argument));
    return round_halves(e, apply(e, last_argument(call), arguments), like);
}

static Object *run_holds_arrays(Elaborator *e, BuiltinCall call) {
    return typed_constant(e, ir_bool(e->b, holds_arrays(call.arguments[0])));
}

static Object *run_alike(Elaborator *e, BuiltinCall call) {
    Object *a = call.arguments[0], *b = call.arguments[1];
    return typed_constant(e, ir_bool(e->b, meet(e, a, b) && elements_agree(e, a, b)));
}

static Object *run_held(Elaborator *e, BuiltinCall call) {
    return typed(e, value_of(e, call.arguments[0]));
}

static Object *run_integer(Elaborator *e, BuiltinCall call) {
    return typed(e, index_of(e, call.arguments[0], call.arguments[1]->text));
}

static Object *run_axis_number(Elaborator *e, BuiltinCall call) {
    return integer_literal(e, axis_of(e, call.arguments[0], rank_of(require_array(e, call.arguments[1]))));
}

// ---- Fields ----

static int field_argument(Elaborator *e, BuiltinCall call) {
    return (int)constant_integer(e, call.arguments[1], "a field");
}

static Object *run_width(Elaborator *e, BuiltinCall call) {
    return integer_literal(e, spread_width(e, elements_of(call.arguments[0])));
}

static Object *run_get(Elaborator *e, BuiltinCall call) {
    return leaves_of(e, spread_array(e, elements_of(call.arguments[0]))).items[field_argument(e, call)];
}

static Object *run_put(Elaborator *e, BuiltinCall call) {
    Values index = indices_of(e, call.arguments[0], "an index");
    return index_object(e,
                        with_replaced(e, index, field_argument(e, call), index_of(e, call.arguments[2], "an index")));
}

static Object *run_drop(Elaborator *e, BuiltinCall call) {
    return index_object(e, with_removed(e, indices_of(e, call.arguments[0], "an index"), field_argument(e, call)));
}

static Object *run_append(Elaborator *e, BuiltinCall call) {
    Values index = indices_of(e, call.arguments[0], "an index");
    return index_object(e, with_inserted(e, index, index.count, index_of(e, call.arguments[1], "an index")));
}

static Object *apply_to_fields(Elaborator *e, Object *array, Object *function) {
    if (!is_tuple(array))
        return settle(e, apply(e, function, OBJECTS(settle(e, array))));
    Objects results = {0};
    EACH (field, array->fields)
        PUSH(e->arena, results, apply_to_fields(e, field, function));
    return make_struct(e, array->structure, results, rank_of(results.items[0]));
}

// Spreading would take a complex number apart.
static Object *run_each_field(Elaborator *e, BuiltinCall call) {
    Spreading form = elements_of(require_array(e, call.arguments[0]));
    if (needs_spreading(form) && leaves_of(e, form.array).count != numbers_of(e, form.array).count)
        reject_argument(e, "apply it to each field", "elements that do not have both arrays and complex numbers",
                        form.array);
    return unspread(e, form, apply_to_fields(e, spread_array(e, form), call.arguments[1]));
}

// ---- Elements ----

static Object *apply_last_argument(Elaborator *e, Objects scalars, BuiltinCall call) {
    return apply(e, last_argument(call), scalars);
}

static Object *run_lift(Elaborator *e, BuiltinCall call) {
    return lift(e, arguments_of(call, 0, call.count - 1), apply_last_argument, call);
}

static Object *run_peek(Elaborator *e, BuiltinCall call) {
    return read_element(e, call.arguments[0], indices_of(e, call.arguments[1], "an index"));
}

static Object *run_poke(Elaborator *e, BuiltinCall call) {
    Object *array = call.arguments[0];
    Values element = values_of(e, conform(e, call.arguments[2], array)),
           index = indices_of(e, call.arguments[1], "an index");
    Node *kernel = ir_begin_kernel(e->b, NO_VALUES, NULL);
    return rebuild(e, array, end_with_placing(e, kernel, element, values_of(e, array), index));
}

static Object *run_blank(Elaborator *e, BuiltinCall call) {
    Object *like = call.arguments[1];
    return rebuild_elements(e, like, blanks_like(e, like, indices_of(e, call.arguments[0], "a size")));
}

static Object *run_flat_index(Elaborator *e, BuiltinCall call) {
    Values index = indices_of(e, call.arguments[0], "an index");
    return typed(e, ir_flatten_index(e->b, index, indices_of(e, call.arguments[1], "a size")));
}

// ---- Where the code will run ----

static Object *run_in_lambda(Elaborator *e, BuiltinCall call) {
    (void)call;
    return typed_constant(e, ir_bool(e->b, enclosing_kernel(e->b->region)));
}

static Object *run_on_gpu(Elaborator *e, BuiltinCall call) {
    (void)call;
    return typed_constant(e, ir_bool(e->b, e->b->function->for_gpu));
}

// `variant` says whether a GPU takes the second way too.
static Object *run_unless_in_blocks(Elaborator *e, BuiltinCall call) {
    Node *branch = ir_begin_if(e->b, ir_bool(e->b, true));
    branch->traits.unless_in_blocks = true;
    branch->traits.unless_on_gpu = call.variant;
    Object *usual = apply(e, call.arguments[1], arguments_of(call, 0, 1));
    ir_else(e->b, branch);
    return end_branch(e, branch, usual, apply(e, call.arguments[2], arguments_of(call, 0, 1)));
}

// (a, k, f). The loop gives axis k a size of its own, so that nothing which depends on that is worked out before it.
static Object *run_in_parts(Elaborator *e, BuiltinCall call) {
    int axis = (int)constant_integer(e, call.arguments[1], "an axis");
    if (axis < 0 || enclosing_kernel(e->b->region))
        return apply(e, call.arguments[2], arguments_of(call, 0, 1));
    Value *array = value_of(e, call.arguments[0]);
    Node *loop = ir_begin_loop(e->b, ir_index(e->b, 1), VALUES(array), &(unsigned){~(1U << axis)});
    loop->traits = (Traits){.in_parts = true, .axis = axis};
    Value *made = value_of(e, apply(e, call.arguments[2], OBJECTS(typed(e, loop_state(loop).items[0]))));
    Value *result = ir_end_loop(e->b, loop, VALUES(made)).items[0];
    result->shape = array->shape;
    return typed(e, result);
}

const Builtin prelude_builtins[] = {
    {"_expect", 3, 3, run_expect},
    {"_check", 2, ANY_COUNT, run_check},
    {"_check_division", 3, 3, run_check_division},
    {"_is_float", 1, 1, run_type_test, REALS},
    {"_is_half", 1, 1, run_type_test, HALVES},
    {"_is_complex", 1, 1, run_type_test, COMPLEXES},
    {"_is_inexact", 1, 1, run_type_test, REALS | COMPLEXES},
    {"_is_f32", 1, 1, run_type_test, 1 << PLICA_F32},
    {"_is_long", 1, 1, run_type_test, 1 << PLICA_I64 | 1 << PLICA_U64},
    {"_is_integer", 1, 1, run_type_test, INTEGERS},
    {"_is_unsigned", 1, 1, run_type_test, UNSIGNED},
    {"_is_bool", 1, 1, run_type_test, BOOLS},
    {"_is_untyped", 1, 1, run_type_test, 0},
    {"_holds_arrays", 1, 1, run_holds_arrays},
    {"_is_number", 1, 1, run_is_number},
    {"_is_constant", 1, 1, run_is_constant},
    {"_in_f32", 2, ANY_COUNT, run_in_f32},
    {"_alike", 2, 2, run_alike},
    {"_held", 1, 1, run_held},
    {"_integer", 2, 2, run_integer},
    {"_axis", 2, 2, run_axis_number},
    {"_width", 1, 1, run_width},
    {"_get", 2, 2, run_get},
    {"_put", 3, 3, run_put},
    {"_drop", 2, 2, run_drop},
    {"_append", 2, 2, run_append},
    {"_each_field", 2, 2, run_each_field},
    {"_lift", 2, ANY_COUNT, run_lift},
    {"_peek", 2, 2, run_peek},
    {"_poke", 3, 3, run_poke},
    {"_blank", 2, 2, run_blank},
    {"_flat_index", 2, 2, run_flat_index},
    {"_in_parts", 3, 3, run_in_parts},
    {"_in_lambda", 0, 0, run_in_lambda},
    {"_on_gpu", 0, 0, run_on_gpu},
    {"_unless_in_blocks", 3, 3, run_unless_in_blocks},
    {"_on_one_cpu", 3, 3, run_unless_in_blocks, true},
    {0},
};
