// The primitives that send elements to places known only at run time: permute, scatter, compaction and sorting.
#include "lib/elaborate/complex.h"

// ---- permute and scatter ----

static Object *written_form(Elaborator *e, Object *values, Object *target) {
    Object *form = meet(e, target, values);
    const char *hint = struct_hint(e, values, target->structure);
    if (!form)
        REJECT(e, hint ? hint : "types never convert by themselves", "cannot write %s into %s", describe(e, values),
               describe(e, target));
    return form;
}

// Checks the shapes that the leaves have within one element.
static void require_inner_shapes(Elaborator *e, Object *values, Object *target) {
    Objects given = numbers_of(e, values), leaves = numbers_of(e, target);
    EACH (leaf, leaves) {
        Values own = values_from(shape_of(given.items[leaf_at]), rank_of(values));
        Values wanted = values_from(shape_of(leaf), rank_of(target));
        if (own.count == wanted.count)
            check_shapes(e, wanted, own, "a field of the new values", "%s must have shape %s, not %s");
        else if (own.count || is_array(values))
            REJECT(e, is_array(values) || holds_arrays(target) ? NULL : "zip makes one array of several",
                   "cannot write %s into %s", describe(e, values), describe(e, target));
    }
}

Object *conform_values(Elaborator *e, Object *values, Object *target, Values sizes) {
    Object *form = written_form(e, values, target);
    values = stretch_to(e, values, sizes);
    if (is_array(values))
        require_shape(e, values, sizes, "the new values");
    require_inner_shapes(e, values, target);
    return conform(e, values, form);
}

Value *read_leaf(Elaborator *e, Value *leaf, Values index) {
    return leaf->rank ? ir_read(e->b, leaf, values_from(index, index.count - leaf->rank)) : leaf;
}

Object *read_value(Elaborator *e, Object *values, Values index) {
    if (!is_array(values) && !holds_arrays(values))
        return values;
    Values leaves = values_of(e, values);
    EACH (leaf, leaves)
        leaves.items[leaf_at] = read_leaf(e, leaf, index);
    return rebuild_scalars(e, values, leaves);
}

// The number of axes of `target` that the elements of `to` address.
static int addressed_axes(Elaborator *e, Object *to, const Object *target) {
    Objects parts = is_tuple(to) ? to->fields : (Objects){&to, 1};
    EACH (part, parts)
        if (!is_leaf(part) || !type_in(type_of(part), INTEGERS) || rank_of(part) != rank_of(to))
            reject_argument(e, is_tuple(to) && !to->zipped ? "zip the arrays of coordinates" : NULL,
                            "indices that are integers or tuples of them", to);
    if (parts.count > rank_of(target))
        REJECT(e, NULL, "%s cannot take %d indices", describe(e, target), parts.count);
    return parts.count;
}

static Object *keep_flags(Elaborator *e, Object *keep, Values shape) {
    if (keep->kind != OBJECT_TYPED || type_of(keep) != PLICA_BOOL)
        reject_argument(e, NULL, "bools to say what is kept", keep);
    keep = stretch_to(e, keep, shape);
    if (is_array(keep))
        require_shape(e, keep, shape, "the flags");
    return keep;
}

// The arguments of one permute or scatter, typed and checked.
typedef struct Permute {
    Object *target, *to, *values, *keep;
    Values sizes; // those of `to`, then those of a row
} Permute;

// (dest, to, values, [keep])
static Permute read_arguments(Elaborator *e, Objects arguments) {
    Object *target = require_array(e, arguments.items[0]), *to = settle(e, arguments.items[1]);
    target = settle(e, conform(e, target, written_form(e, arguments.items[2], target)));
    Values row = values_from(shape_of(target), addressed_axes(e, to, target));
    Values sizes = values_join(e->arena, shape_of(to), row);
    if (is_array(to) && row.count)
        check_new_shape(e, sizes);
    Object *values = conform_values(e, arguments.items[2], target, sizes);
    Object *keep =
        arguments.count == 4 ? keep_flags(e, arguments.items[3], shape_of(to)) : typed(e, ir_bool(e->b, true));
    return (Permute){target, to, values, keep, sizes};
}

static Values checked_place(Elaborator *e, Permute p, Values source, Value *keep) {
    return check_index(e, values_of(e, read_element(e, p.to, source)), p.target, keep);
}

// Without an operator it overwrites.
static Object *build_permute(Elaborator *e, Permute p, Region *combine, Traits traits) {
    // A lone index is checked outside the kernel, as in a[i] = x. The passes take such a place to be in the target.
    Values place = is_array(p.to) ? NO_VALUES : checked_place(e, p, NO_VALUES, p.keep->value);
    Node *kernel = ir_begin_kernel(e->b, p.sizes, NULL);
    Values source = values_slice(kernel_index(kernel), 0, rank_of(p.to));
    Values in_row = values_from(kernel_index(kernel), source.count);
    Value *keep = read_element(e, p.keep, source)->value;
    if (is_array(p.to))
        place = checked_place(e, p, source, keep);
    Values element = values_of(e, read_value(e, p.values, kernel_index(kernel)));
    traits.distinct = !combine && !source.count;
    traits.rows = !combine && source.count && in_row.count;
    Values results =
        ir_permute(e->b, element, values_of(e, p.target), keep, values_join(e->arena, place, in_row), combine, traits);
    ir_end_kernel(e->b, kernel);
    return rebuild(e, p.target, results);
}

static bool gives_right_operand(const Region *combine) {
    return !combine->nodes.count &&
           values_equal(combine->yields, values_from(combine->parameters, combine->yields.count));
}

static Object *run_permute(Elaborator *e, BuiltinCall call) {
    Permute permute = read_arguments(e, arguments_of(call, 0, call.count - 1));
    Traits traits = {.any_order = last_argument(call)->any_order};
    Spreading form = elements_of(permute.target);
    permute.target = spread_array(e, form);
    permute.values = is_array(permute.values) ? spread_array(e, elements_of(permute.values))
                                              : spread_element(e, form, permute.values);
    Region *combine = make_operator(e, spread_function(e, form, last_argument(call), 2), permute.target, &traits);
    return unspread(e, form, build_permute(e, permute, gives_right_operand(combine) ? NULL : combine, traits));
}

// Fields of different shapes are scattered one by one, each as rows.
static Object *scatter_fields(Elaborator *e, Permute whole) {
    if (!holds_arrays(whole.target))
        return build_permute(e, whole, NULL, (Traits){0});
    Objects fields = {0};
    EACH (field, whole.target->fields) {
        Values sizes = values_join(e->arena, whole.sizes, values_from(shape_of(field), rank_of(whole.target)));
        check_new_shape(e, sizes);
        PUSH(e->arena, fields,
             scatter_fields(e, (Permute){field, whole.to, whole.values->fields.items[field_at], whole.keep, sizes}));
    }
    return with_fields(e, whole.target, fields);
}

Object *scatter_values(Elaborator *e, Objects arguments) {
    return scatter_fields(e, read_arguments(e, arguments));
}

static Object *run_scatter(Elaborator *e, BuiltinCall call) {
    return scatter_values(e, arguments_of(call, 0, call.count));
}

// ---- Compaction and sorting ----

// (a, keep), of rank 1 and one size
static Object *run_compact(Elaborator *e, BuiltinCall call) {
    Object *array = settle(e, call.arguments[0]);
    Node *kernel = ir_begin_kernel(e->b, shape_of(array), NULL);
    Values element = values_of(e, read_element(e, array, kernel_index(kernel)));
    Values kept = ir_compact(e->b, element, read_element(e, call.arguments[1], kernel_index(kernel))->value);
    ir_end_kernel(e->b, kernel);
    return rebuild(e, array, kept);
}

static Values sorted_fields(Elaborator *e, BuiltinCall call) {
    return values_of(e, spread_array(e, elements_of(widen_halves(e, settle(e, require_array(e, call.arguments[0]))))));
}

static Object *run_sort(Elaborator *e, BuiltinCall call) {
    Value *sorted = ir_sort(e->b, sorted_fields(e, call).items[0]);
    Object *result = is_tuple(call.arguments[0]) ? rebuild(e, call.arguments[0], VALUES(sorted)) : typed(e, sorted);
    return round_halves(e, result, call.arguments[0]);
}

static Object *run_argsort(Elaborator *e, BuiltinCall call) {
    return typed(e, ir_argsort(e->b, sorted_fields(e, call)));
}

const Builtin permute_builtins[] = {
    {"permute", 4, 5, run_permute, .combines = true},
    {"scatter", 3, 4, run_scatter},
    {"_compact", 2, 2, run_compact},
    {"_sort", 1, 1, run_sort},
    {"argsort", 1, 1, run_argsort},
    {0},
};
