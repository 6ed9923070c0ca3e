// accumulate(a, z, f), the serial scan. It is an ordinary loop for each row:
//
//     state = z;
//     for (i = 0; i < n; i++)
//         row[i] = state = f(state, a[..., i]);
#include "lib/elaborate/elaborator.h"

typedef struct Accumulation {
    Object *array, *seed, *function;
} Accumulation;

// ---- The type of the state ----

typedef struct StateProbe {
    Elaborator *e;
    const Accumulation *accumulation;
    Object *form; // the seed's, met with that of the function's result; NULL if they do not meet
} StateProbe;

// A literal would have the function's branches settled by the seed's value, which is only the first of many.
static Object *disguise_literal(Elaborator *e, Object *leaf, void *unused) {
    (void)unused;
    return leaf->kind == OBJECT_LITERAL ? untyped_value(e, value_of(e, leaf), span_of(leaf)) : leaf;
}

static void apply_to_seed(void *state) {
    StateProbe *probe = state;
    Elaborator *e = probe->e;
    const Accumulation *a = probe->accumulation;
    Node *kernel = ir_begin_kernel(e->b, shape_of(a->array), NULL);
    Object *seed = map_leaves(e, a->seed, disguise_literal, NULL);
    Object *next = apply(e, a->function, OBJECTS(seed, read_element(e, a->array, kernel_index(kernel))));
    probe->form = meet(e, seed, next);
}

// The form that one step gives to the seed, or NULL if the step cannot be taken with untyped values. The step is built
// in a kernel that never ends, and so never joins the function.
static Object *form_after_step(Elaborator *e, const Accumulation *a) {
    StateProbe probe = {e, a};
    compiles(e, apply_to_seed, &probe);
    return probe.form;
}

static int untyped_fields(Elaborator *e, Object *object) {
    Objects leaves = leaves_of(e, object);
    int count = 0;
    EACH (leaf, leaves)
        count += is_untyped(leaf);
    return count;
}

static Object *take_type_if_it_fits(Elaborator *e, Object *leaf, void *type) {
    return is_untyped(leaf) && span_fits(span_of(leaf), *(Type *)type) ? give_type(e, leaf, *(Type *)type) : leaf;
}

// The seed with the type of the elements, as a fold's has, as far as it can take that.
static Object *typed_like_elements(Elaborator *e, const Accumulation *a) {
    if (is_leaf(a->array))
        return map_leaves(e, a->seed, take_type_if_it_fits, &(Type){type_of(a->array)});
    Object *form = meet(e, a->array, a->seed);
    return form ? conform(e, a->seed, form) : a->seed;
}

// An untyped field of the seed takes the type that the function gives it, which may take a step for each field.
static Object *typed_seed(Elaborator *e, Accumulation a) {
    for (int untyped = untyped_fields(e, a.seed), earlier = 0; untyped && untyped != earlier;) {
        Object *form = form_after_step(e, &a);
        a.seed = form ? conform(e, a.seed, form) : typed_like_elements(e, &a);
        earlier = untyped;
        untyped = untyped_fields(e, a.seed);
    }
    return settle(e, a.seed);
}

// ---- The loop ----

static Object *accumulate_row(Elaborator *e, Values row, const void *state) {
    const Accumulation *a = state;
    Value *length = values_last(shape_of(a->array));
    Values seeds = values_of(e, a->seed);
    Values initial = values_join(e->arena, seeds, blanks_like(e, a->seed, VALUES(length)));
    unsigned *fixed_axes = NEW_ARRAY(e->arena, unsigned, initial.count);
    for (int field = seeds.count; field < initial.count; field++)
        fixed_axes[field] = 1;

    Node *loop = ir_begin_loop(e->b, length, initial, fixed_axes);
    Value *position = loop->body->parameters.items[0];
    Object *before = rebuild(e, a->seed, loop_state(loop));
    Object *element = read_element(e, a->array, with_inserted(e, row, row.count, position));
    Values after = values_of(e, coerce(e, apply(e, a->function, OBJECTS(before, element)), before, "the next state"));
    Node *update = ir_begin_kernel(e->b, NO_VALUES, NULL);
    Values written = end_with_placing(e, update, after, values_from(loop_state(loop), seeds.count), VALUES(position));
    Values results = ir_end_loop(e->b, loop, values_join(e->arena, after, written));
    return rebuild_elements(e, a->seed, values_from(results, seeds.count));
}

Object *run_accumulate(Elaborator *e, BuiltinCall call) {
    Accumulation a = {settle(e, require_array(e, call.arguments[0])), call.arguments[1], call.arguments[2]};
    if (is_function(a.seed))
        reject_argument(e, "the seed comes before the function, as in accumulate(a, 0, f)", "a state to start from",
                        a.seed);
    require_storable(e, a.seed);
    a.seed = typed_seed(e, a);
    Spreading state = {a.seed, 0};
    a.seed = spread_array(e, state);
    a.function = spread_function(e, state, a.function, 1);
    Values shape = shape_of(a.array);
    return unspread(e, state, tabulate(e, values_slice(shape, 0, shape.count - 1), accumulate_row, &a));
}
