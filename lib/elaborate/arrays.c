// What the primitives share: shapes, indices and elements.
#include "lib/elaborate/elaborator.h"

// ---- Lists ----

Values with_replaced(Elaborator *e, Values values, int position, Value *value) {
    Values copy = values_join(e->arena, values, NO_VALUES);
    copy.items[position] = value;
    return copy;
}

Values with_inserted(Elaborator *e, Values values, int position, Value *value) {
    Values before = values_join(e->arena, values_slice(values, 0, position), VALUES(value));
    return values_join(e->arena, before, values_from(values, position));
}

Values with_removed(Elaborator *e, Values values, int position) {
    return values_join(e->arena, values_slice(values, 0, position), values_from(values, position + 1));
}

Values with_moved(Elaborator *e, Values values, int from, int to) {
    return with_inserted(e, with_removed(e, values, from), to, values.items[from]);
}

// ---- Shapes ----

Object *require_array(Elaborator *e, Object *object) {
    if (!is_array(object))
        reject_argument(e,
                        is_tuple(object) && is_array(object->fields.items[0]) ? "zip makes one array of several" : NULL,
                        "an array", object);
    return object;
}

void require_rank_limit(Elaborator *e, int rank) {
    if (rank > MAX_RANK)
        REJECT(e, NULL, "an array cannot have more than %d axes, and this would have %d", MAX_RANK, rank);
}

Value *shapes_equal(Elaborator *e, Values a, Values b) {
    Value *equal = ir_bool(e->b, true);
    EACH (size, a)
        equal = ir_binary(e->b, OP_AND, equal, ir_binary(e->b, OP_EQ, size, b.items[size_at]));
    return equal;
}

Value *all_nonempty(Elaborator *e, Values sizes) {
    Value *nonempty = ir_bool(e->b, true);
    EACH (size, sizes)
        nonempty = ir_binary(e->b, OP_AND, nonempty, ir_binary(e->b, OP_GT, size, ir_index(e->b, 0)));
    return nonempty;
}

void check_shapes(Elaborator *e, Values a, Values b, const char *subject, const char *format) {
    if (values_equal(a, b))
        return;
    const char *sizes = shape_format(e, a.count);
    check_element(e, shapes_equal(e, a, b), (Fault){PLICA_ERROR_SHAPE, phrase(e, format, subject, sizes, sizes)},
                  values_join(e->arena, a, b));
}

static const char ADD_AN_AXIS[] = "add the missing axis with NEW, as in x[:, NEW] or x[NEW, :]";

void require_shape(Elaborator *e, const Object *array, Values shape, const char *what) {
    if (rank_of(array) != shape.count)
        REJECT(e, rank_of(array) && rank_of(array) < shape.count ? ADD_AN_AXIS : NULL,
               "%s must have rank %d, not be %s", what, shape.count, describe(e, array));
    check_shapes(e, shape, shape_of(array), what, "%s must have shape %s, not %s");
}

Values common_shape(Elaborator *e, Objects arrays) {
    Object *first = require_array(e, arrays.items[0]);
    EACH (array, arrays) {
        if (rank_of(require_array(e, array)) != rank_of(first))
            REJECT(e, ADD_AN_AXIS, "`%s` needs equal ranks, not %s and %s", e->callee, describe(e, first),
                   describe(e, array));
        check_shapes(e, shape_of(first), shape_of(array), e->callee, "`%s` needs equal shapes, not %s and %s");
    }
    return shape_of(first);
}

static bool is_shape_of_an_array(Values sizes) {
    EACH (size, sizes)
        if (!made_by(size, OP_DIM) || size->node->traits.axis != size_at ||
            operand(size->node, 0) != operand(sizes.items[0]->node, 0))
            return false;
    return true;
}

// The product is taken in f64, where it cannot overflow, and the bound allows for the rounding.
// A zero does not excuse the other sizes, since a fold could drop it.
Value *count_fits(Elaborator *e, Values sizes) {
    if (sizes.count == 1 || is_shape_of_an_array(sizes))
        return ir_bool(e->b, true);
    Value *count = NULL, *bound = ir_constant(e->b, PLICA_F64, (Scalar){.f64 = 0x1p63 - 0x1p16});
    EACH (size, sizes) {
        Value *factor = ir_cast(e->b, PLICA_F64, ir_binary(e->b, OP_MAX, size, ir_index(e->b, 1)));
        count = count ? ir_binary(e->b, OP_MUL, count, factor) : factor;
    }
    return ir_binary(e->b, OP_LT, count, bound);
}

void check_element_count(Elaborator *e, Values sizes) {
    const char *format = phrase(e, "the shape %s has too many elements", shape_format(e, sizes.count));
    check_element(e, count_fits(e, sizes), (Fault){PLICA_ERROR_MEMORY, format}, sizes);
}

void check_new_shape(Elaborator *e, Values sizes) {
    require_rank_limit(e, sizes.count);
    EACH (size, sizes)
        check_argument(e, ir_binary(e->b, OP_GE, size, ir_index(e->b, 0)), "was given a negative size, {}",
                       VALUES(size));
    check_element_count(e, sizes);
}

// ---- Indices ----

Value *integer_of(Elaborator *e, Object *integer, const char *what) {
    bool is_scalar = is_leaf(integer) && !is_array(integer);
    if (!is_scalar || !type_in(type_of(integer), INTEGERS))
        REJECT(e, is_scalar ? "convert it, as in i64(x)" : NULL, "%s must be an integer, not %s", what,
               describe(e, integer));
    return settle(e, integer)->value;
}

Value *index_of(Elaborator *e, Object *integer, const char *what) {
    return ir_cast(e->b, PLICA_I64, integer_of(e, integer, what));
}

Objects index_parts(Object **index) {
    return is_tuple(*index) && !(*index)->zipped ? (*index)->fields : (Objects){index, 1};
}

Values indices_of(Elaborator *e, Object *object, const char *what) {
    Values indices = {0};
    EACH (part, index_parts(&object))
        PUSH(e->arena, indices, index_of(e, part, what));
    return indices;
}

Object *index_object(Elaborator *e, Values index) {
    Objects fields = {0};
    EACH (coordinate, index)
        PUSH(e->arena, fields, typed(e, coordinate));
    return index.count == 1 ? fields.items[0] : make_tuple(e, fields, false);
}

// ---- Elements ----

// The part of a leaf at an index along its first axes.
static Value *read_inner(Elaborator *e, Value *field, Values index) {
    if (field->rank == index.count)
        return ir_read(e->b, field, index);
    Node *kernel = ir_begin_kernel(e->b, values_from(field->shape, index.count), NULL);
    Value *scalar = ir_read(e->b, field, values_join(e->arena, index, kernel_index(kernel)));
    return store_elements(e, kernel, typed(e, scalar), (Traits){0})->value;
}

Object *read_element(Elaborator *e, Object *array, Values index) {
    if (!is_array(array))
        return array;
    Values fields = values_of(e, array);
    EACH (field, fields)
        fields.items[field_at] = read_inner(e, field, index);
    return rebuild_elements(e, array, fields);
}

Objects read_elements(Elaborator *e, Objects arrays, Values index) {
    Objects elements = {0};
    EACH (array, arrays)
        PUSH(e->arena, elements, read_element(e, array, index));
    return elements;
}

void require_storable(Elaborator *e, Object *object) {
    Objects leaves = leaves_of(e, object);
    EACH (leaf, leaves)
        if (!is_leaf(leaf))
            REJECT(e, window_hint(object), "an array cannot hold %s", describe(e, object));
}

static Object *same_element(Elaborator *e, Values index, const void *element) {
    (void)e, (void)index;
    return (Object *)element;
}

Object *repeated(Elaborator *e, Object *element, Values sizes) {
    return tabulate(e, sizes, same_element, element);
}
