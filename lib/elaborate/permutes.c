// The primitives that send elements to places known only at run time: permute, scatter, compaction and sorting.
#include "lib/elaborate/elaborator.h"

// ---- permute and scatter ----

static Object *written_form(Elaborator *e, Object *values, Object *target) {
    Object *form = meet(e, target, values);
    if (!form || (!is_array(values) && !is_element(e, values)))
        REJECT(e, form ? "zip makes one array of several" : "types never convert by themselves",
               "cannot write %s into %s", describe(e, values), describe(e, target));
    return form;
}

Object *conform_values(Elaborator *e, Object *values, Object *target, Values sizes) {
    Object *form = written_form(e, values, target);
    if (is_array(values))
        require_shape(e, values, sizes, "the new values");
    return conform(e, values, form);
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
    if (is_array(keep))
        require_shape(e, keep, shape, "the flags");
    return keep;
}

// (dest, to, values, [keep], [f]), where `variant` says whether there is an f
static Object *run_permute(Elaborator *e, Call call) {
    Object *target = require_array(e, call.arguments[0]), *to = settle(e, call.arguments[1]);
    target = settle(e, conform(e, target, written_form(e, call.arguments[2], target)));
    Values outer = shape_of(to), row = values_from(shape_of(target), addressed_axes(e, to, target));
    Values sizes = values_join(e->arena, outer, row);
    if (outer.count && row.count)
        check_new_shape(e, sizes);
    Object *values = conform_values(e, call.arguments[2], target, sizes);
    Object *keep =
        call.count - call.variant == 4 ? keep_flags(e, call.arguments[3], outer) : typed(e, ir_bool(e->b, true));
    Region *combine = call.variant ? make_operator(e, last_argument(call), target, false) : NULL;

    Node *kernel = ir_begin_kernel(e->b, sizes, NULL);
    Values source = values_slice(kernel_index(kernel), 0, outer.count);
    Value *kept = read_element(e, keep, source)->value;
    Values place = check_index(e, values_of(e, read_element(e, to, source)), shape_of(target), kept);
    Values index = values_join(e->arena, place, values_from(kernel_index(kernel), outer.count));
    Values element = values_of(e, read_element(e, values, kernel_index(kernel)));
    Traits traits = {.distinct = !outer.count && !combine, .rows = outer.count && row.count && !combine};
    Values results = ir_permute(e->b, element, values_of(e, target), kept, index, combine, traits);
    ir_end_kernel(e->b, kernel);
    return rebuild(e, target, results);
}

// ---- Compaction and sorting ----

// (a, keep), of rank 1 and one size
static Object *run_compact(Elaborator *e, Call call) {
    Object *array = settle(e, call.arguments[0]);
    Node *kernel = ir_begin_kernel(e->b, shape_of(array), NULL);
    Values element = values_of(e, read_element(e, array, kernel_index(kernel)));
    Values kept = ir_compact(e->b, element, read_element(e, call.arguments[1], kernel_index(kernel))->value);
    ir_end_kernel(e->b, kernel);
    return rebuild(e, array, kept);
}

static Values sorted_fields(Elaborator *e, Call call) {
    return values_of(e, settle(e, require_array(e, call.arguments[0])));
}

static Object *run_sort(Elaborator *e, Call call) {
    return typed(e, ir_sort(e->b, sorted_fields(e, call).items[0]));
}

static Object *run_argsort(Elaborator *e, Call call) {
    return typed(e, ir_argsort(e->b, sorted_fields(e, call)));
}

const Builtin permute_builtins[] = {
    {"permute", 4, 5, run_permute, true}, {"scatter", 3, 4, run_permute, false},
    {"_compact", 2, 2, run_compact},      {"_sort", 1, 1, run_sort},
    {"argsort", 1, 1, run_argsort},       {0},
};
