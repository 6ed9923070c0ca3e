// axis(k) on the library's functions of rows, and several axes on its reductions. The functions themselves know nothing
// of this: the axes are moved to the end of their first argument, and back in the result.
#include "lib/elaborate/axes.h"

#include "lib/analysis/uses.h"

#include <string.h>

typedef enum AxisUse {
    KEEPS_ROWS, // it works on the last axis, which each result of the argument's rank has too
    SCANS,      // it takes one axis by itself, as the state of its call
    DROPS_ROWS, // it works on the last axis, and its result lacks that
    SUMS_UP,    // the same, but several axes can stand for one
    FOLDS,      // like SCANS for one axis, and like SUMS_UP for several
    REDUCES,    // it works on all the elements, and has an overload for one axis
} AxisUse;

typedef struct AxisTaker {
    const char *name;
    AxisUse use;
} AxisTaker;

// clang-format off
static const AxisTaker takers[] = {
    {"scan", SCANS}, {"scan_right", SCANS}, {"exscan", SCANS}, {"exscan_right", SCANS},
    {"exscan_total", KEEPS_ROWS}, {"exscan_total_right", KEEPS_ROWS}, {"full_scan", KEEPS_ROWS},
    {"full_scan_right", KEEPS_ROWS}, {"accumulate", KEEPS_ROWS},
    {"fold_seg", KEEPS_ROWS}, {"scan_seg", KEEPS_ROWS}, {"exscan_seg", KEEPS_ROWS}, {"sort_seg", KEEPS_ROWS},
    {"sort", KEEPS_ROWS}, {"argsort", KEEPS_ROWS}, {"top_k", KEEPS_ROWS}, {"rolling", KEEPS_ROWS},
    {"select", DROPS_ROWS}, {"find", DROPS_ROWS},
    {"fold", FOLDS}, {"median", SUMS_UP}, {"quantile", SUMS_UP},
    {"sum", REDUCES}, {"exact_sum", REDUCES}, {"product", REDUCES}, {"minimum", REDUCES}, {"maximum", REDUCES},
    {"argmin", REDUCES}, {"argmax", REDUCES}, {"mean", REDUCES}, {"variance", REDUCES}, {"std", REDUCES},
    {"norm", REDUCES}, {"any", REDUCES}, {"all", REDUCES}, {"count", REDUCES},
};
// clang-format on

static const AxisTaker *taker_of(const Object *function) {
    const Definition *definition = function->kind == OBJECT_CLOSURE ? function->definition : NULL;
    if (definition && (!definition->in_prelude || !definition->name))
        return NULL;
    for (const AxisTaker *taker = takers; taker < takers + COUNT_OF(takers); taker++)
        if (!strcmp(taker->name, definition ? definition->name->text : function->builtin->name))
            return taker;
    return NULL;
}

typedef struct AxisCall {
    Object *function;
    Objects others; // the arguments that are no axes, from the array on
    int count;      // of the axes
    unsigned axes;  // a bit for each
} AxisCall;

static AxisCall read_call(Elaborator *e, Object *function, Objects arguments) {
    AxisCall call = {function};
    int rank = rank_of(require_array(e, arguments.items[0]));
    EACH (argument, arguments) {
        if (argument->kind != OBJECT_AXIS) {
            PUSH(e->arena, call.others, argument);
            continue;
        }
        int axis = axis_of(e, argument, rank);
        if (call.axes >> axis & 1)
            REJECT(e, NULL, "`%s` is given axis %d twice", e->callee, axis);
        call.axes |= 1U << axis;
        call.count++;
    }
    return call;
}

static Object *apply_to(Elaborator *e, const AxisCall *call, Object *array) {
    Objects arguments = {0};
    EACH (argument, call->others)
        PUSH(e->arena, arguments, argument_at ? argument : array);
    return apply(e, call->function, arguments);
}

// The array with the call's axes after the others, in their own order.
static Object *with_axes_last(Elaborator *e, const AxisCall *call) {
    Object *array = call->others.items[0];
    int rank = rank_of(array), end = rank;
    for (int axis = rank - 1; axis >= 0; axis--)
        if (call->axes >> axis & 1)
            array = move_axis(e, array, axis, --end);
    return array;
}

// ---- One axis ----

static Object *move_back(Elaborator *e, Object *result, int rank, int axis) {
    if (!is_tuple(result) || result->zipped)
        return rank_of(result) == rank ? move_axis(e, result, rank - 1, axis) : result;
    Objects fields = {0};
    EACH (field, result->fields)
        PUSH(e->arena, fields, move_back(e, field, rank, axis));
    return with_fields(e, result, fields);
}

static Object *apply_to_rows(Elaborator *e, const AxisCall *call, AxisUse use) {
    int axis = __builtin_ctz(call->axes), rank = rank_of(call->others.items[0]);
    const Builtin *builtin = use == SCANS || use == FOLDS ? call->function->builtin : NULL;
    if (builtin && call->others.count >= builtin->fewest && call->others.count <= builtin->most)
        return builtin->run(e, (BuiltinCall){call->others.items, call->others.count, builtin->variant,
                                             &(Object){OBJECT_AXIS, .axis = axis}});
    Object *result = apply_to(e, call, with_axes_last(e, call));
    return use == KEEPS_ROWS ? move_back(e, result, rank, axis) : result;
}

// ---- Several axes ----

// The call's array has its axes last.
static Object *reduce_part(Elaborator *e, Values index, const void *state) {
    const AxisCall *call = state;
    Objects subscripts = {0};
    EACH (coordinate, index)
        PUSH(e->arena, subscripts, typed(e, coordinate));
    Object *array = call->others.items[0];
    return apply_to(e, call, index.count ? index_array(e, array, subscripts) : array);
}

// With the first axes reduced and the last kept, a GPU's team that took one result would use little of each line of
// memory. A fold of columns has neighbouring threads read neighbours.
static bool reduces_long_columns(const Elaborator *e, const AxisCall *call) {
    bool keeps_last = !(call->axes >> (rank_of(call->others.items[0]) - 1) & 1);
    return e->b->function->for_gpu && !enclosing_kernel(e->b->region) && (call->axes & 1) && keeps_last;
}

static Object *with_last_axes_joined(Elaborator *e, Object *array, int kept) {
    Values rows = values_slice(shape_of(array), 0, kept), rest = values_from(shape_of(array), kept);
    Node *kernel = ir_begin_kernel(e->b, with_inserted(e, rows, kept, ir_product(e->b, rest)), NULL);
    Values index = kernel_index(kernel);
    index = values_join(e->arena, values_slice(index, 0, kept), ir_unflatten_index(e->b, values_last(index), rest));
    return store_elements(e, kernel, read_element(e, array, index), (Traits){0});
}

static Object *apply_to_several(Elaborator *e, AxisCall call, AxisUse use) {
    if (use != SUMS_UP && use != FOLDS && use != REDUCES)
        REJECT(e, NULL, "`%s` works along one axis, not %d", e->callee, call.count);
    bool reduces_columns = reduces_long_columns(e, &call);
    Object *array = call.others.items[0] = with_axes_last(e, &call);
    int kept = rank_of(array) - call.count;
    Values rows = values_slice(shape_of(array), 0, kept);
    if (use == REDUCES && reduces_columns) {
        PUSH(e->arena, call.others, new_object(e, (Object){OBJECT_AXIS, .axis = kept}));
        return apply_to(e, &call, with_last_axes_joined(e, array, kept));
    }
    if (use == REDUCES)
        return tabulate(e, rows, reduce_part, &call);
    Value *length = ir_product(e->b, values_from(shape_of(array), kept));
    return apply_to(e, &call, reshape_array(e, array, with_inserted(e, rows, kept, length)));
}

// ---- Any call ----

bool needs_axes_moved(const Object *function, Objects arguments) {
    int axes = 0;
    EACH (argument, arguments)
        axes += argument->kind == OBJECT_AXIS;
    const AxisTaker *taker = axes ? taker_of(function) : NULL;
    return taker && axes > (taker->use == REDUCES);
}

Object *apply_along_axes(Elaborator *e, Object *function, Objects arguments) {
    const AxisTaker *taker = taker_of(function);
    const char *outer = name_callee(e, taker->name);
    AxisCall call = read_call(e, function, arguments);
    Object *result = call.count == 1 ? apply_to_rows(e, &call, taker->use) : apply_to_several(e, call, taker->use);
    e->callee = outer;
    return result;
}
