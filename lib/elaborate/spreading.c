// Elements that are arrays of constant size, or hold some, as flat tuples of scalars. The maps that go back and forth
// fuse into the fold, scan or permute between them.
#include "lib/elaborate/elaborator.h"

#include "lib/analysis/small.h"
#include "lib/base/numbers.h"

// Each scalar takes registers in every lane, and code in every copy of an operator.
enum { MOST_SPREAD = 256 };

static Values inner_shape(Spreading form, const Object *leaf) {
    return values_from(shape_of(leaf), form.axes);
}

static int volume_of(Elaborator *e, Spreading form, const Object *leaf) {
    int64_t volume = 1;
    EACH (size, inner_shape(form, leaf)) {
        if (!is_constant(size) || constant_of(size).i < 1)
            REJECT(e, "declare the sizes, as in f64[n, 3] or in a struct; or work on each field or column by itself",
                   "`%s` needs the arrays in an element to have a constant size above 0, unlike those of %s", e->callee,
                   describe(e, form.array));
        volume = smaller(volume * smaller(constant_of(size).i, MOST_SPREAD + 1), MOST_SPREAD + 1);
    }
    return (int)volume;
}

int spread_width(Elaborator *e, Spreading form) {
    Objects leaves = leaves_of(e, form.array);
    int64_t width = 0;
    EACH (leaf, leaves)
        width += volume_of(e, form, leaf);
    if (width > MOST_SPREAD && needs_spreading(form))
        fail_with(e, PLICA_ERROR_LIMIT, "use a `for` loop, or work on each field or column by itself",
                  "`%s` cannot take elements whose arrays have more than %d scalars in all", e->callee, MOST_SPREAD);
    return (int)width;
}

// ---- Spreading ----

// The scalars of the element of `object` at `index`.
static Object *flat_element(Elaborator *e, Spreading form, Object *object, Values index) {
    spend(e, spread_width(e, form));
    Objects leaves = leaves_of(e, form.array), scalars = {0};
    Values given = values_of(e, object);
    EACH (leaf, leaves)
        for (int position = 0, volume = volume_of(e, form, leaf); position < volume; position++) {
            Values inner = inner_shape(form, leaf);
            inner = inner.count ? ir_unflatten_index(e->b, ir_index(e->b, position), inner) : inner;
            PUSH(e->arena, scalars, typed(e, read_leaf(e, given.items[leaf_at], values_join(e->arena, index, inner))));
        }
    return make_tuple(e, scalars, 0);
}

static Object *own_flat_element(Elaborator *e, Values index, const void *state) {
    const Spreading *form = state;
    return flat_element(e, *form, form->array, index);
}

Object *spread_array(Elaborator *e, Spreading form) {
    if (!needs_spreading(form))
        return form.array;
    return tabulate(e, values_slice(shape_of(form.array), 0, form.axes), own_flat_element, &form);
}

Object *spread_element(Elaborator *e, Spreading form, Object *element) {
    if (!needs_spreading(form))
        return element;
    return flat_element(e, form, conform_values(e, element, form.array, inner_shape(form, form.array)), NO_VALUES);
}

// ---- The way back ----

typedef struct Unspreading {
    Spreading form;
    Object *flat;
} Unspreading;

static Object *whole_element(Elaborator *e, Values index, const void *state) {
    const Unspreading *u = state;
    Values scalars = values_of(e, read_element(e, u->flat, index)), fields = {0};
    Objects leaves = leaves_of(e, u->form.array);
    EACH (leaf, leaves) {
        int volume = volume_of(e, u->form, leaf);
        PUSH(e->arena, fields, small_array(e->b, values_slice(scalars, 0, volume), inner_shape(u->form, leaf)));
        scalars = values_from(scalars, volume);
    }
    return rebuild_elements(e, u->form.array, fields);
}

Object *unspread(Elaborator *e, Spreading form, Object *flat) {
    return needs_spreading(form) ? tabulate(e, shape_of(flat), whole_element, &(Unspreading){form, flat}) : flat;
}

// ---- Functions ----

typedef struct SpreadFunction {
    Spreading form;
    Object *function;
} SpreadFunction;

// `variant` is the number of arguments that are spread.
static Object *run_spread_function(Elaborator *e, BuiltinCall call) {
    const SpreadFunction *f = call.state;
    Objects arguments = {0};
    EACH (argument, arguments_of(call, 0, call.count))
        PUSH(e->arena, arguments, argument_at < call.variant ? unspread(e, f->form, argument) : argument);
    Object *result = coerce(e, apply(e, f->function, arguments), arguments.items[0], "the operator's result");
    return spread_element(e, f->form, result);
}

Object *spread_function(Elaborator *e, Spreading form, Object *function, int count) {
    bool acts_on_each_scalar = function->kind == OBJECT_BUILTIN && function->builtin->run == run_operator && count == 2;
    if (!needs_spreading(form) || acts_on_each_scalar)
        return function;
    SpreadFunction state = {form, function};
    Builtin builtin = {e->callee, 2, 2, run_spread_function, count, arena_copy(e->arena, &state, sizeof state)};
    return new_object(e, (Object){OBJECT_BUILTIN, .vouched = function->vouched, .any_order = function->any_order,
                                  .builtin = arena_copy(e->arena, &builtin, sizeof builtin)});
}

// ---- What an operator takes for its elements ----

typedef struct OperatorProbe {
    Elaborator *e;
    Object *array, *function;
    int axes;
} OperatorProbe;

// The kernel never ends, and so never joins the function.
static void apply_to_elements(void *state) {
    const OperatorProbe *probe = state;
    Elaborator *e = probe->e;
    Node *kernel = ir_begin_kernel(e->b, values_slice(shape_of(probe->array), 0, probe->axes), NULL);
    Object *element = read_element(e, probe->array, kernel_index(kernel));
    coerce(e, apply(e, probe->function, OBJECTS(element, element)), element, "the operator's result");
}

static int declared_operand_rank(const Object *closure) {
    const Definition *definition = closure->definition;
    const Syntax *type = definition->parameters.count == 2 ? child(definition->parameters.items[0], 1) : NULL;
    return type && !definition->overload ? declared_rank(type) : 0;
}

int operand_rank(Elaborator *e, Object *array, Object *function) {
    Values shape = shape_of(array);
    if (function->kind != OBJECT_CLOSURE || shape.count < 2 || e->frame->definition->in_prelude)
        return 0;
    if (declared_operand_rank(function))
        return declared_operand_rank(function) < shape.count ? declared_operand_rank(function) : 0;
    if (!is_constant(values_last(shape)))
        return 0;
    for (int rank = 0; rank < shape.count && (!rank || is_constant(shape.items[shape.count - rank])); rank++)
        if (compiles(e, apply_to_elements, &(OperatorProbe){e, array, function, shape.count - rank}))
            return rank;
    return 0;
}
