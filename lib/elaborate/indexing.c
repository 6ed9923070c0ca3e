// a[i, lo:hi:step], to read and to update. Both are a kernel over the part that the subscripts select.
#include "lib/elaborate/elaborator.h"

#include "lib/analysis/small.h"

// Along each axis of the array the part begins at `starts`. Where `steps` is NULL it has no axis of its own.
typedef struct Subarray {
    Values starts, steps;
    Values sizes;
    int own_axes[MAX_RANK]; // for each axis of the array that has a step, the axis of the part
} Subarray;

static const char *from_the_end(const Elaborator *e) {
    return e->frame->definition->in_prelude ? NULL : "count from the end with END, as in a[END - 1] or a[1:END - 1]";
}

static Value *check_coordinate(Elaborator *e, Value *integer, int axis, Values sizes, Value *keep, const char *hint) {
    Value *index = ir_cast(e->b, PLICA_I64, integer), *size = sizes.items[axis];
    Value *holds = ir_binary(e->b, OP_OR, ir_unary(e->b, OP_NOT, keep), ir_binary(e->b, OP_INSIDE, index, size));
    const char *format = sizes.count == 1 ? "index {} is out of range for size {}"
                                          : phrase(e, "index {} is out of range for size {} along axis %d", axis);
    ir_check(e->b, holds, (Fault){PLICA_ERROR_INDEX, format, .hint = hint}, VALUES(integer, size));
    return index;
}

Values check_index(Elaborator *e, Values index, Values sizes, Value *keep) {
    Values checked = {0};
    EACH (integer, index)
        PUSH(e->arena, checked, check_coordinate(e, integer, integer_at, sizes, keep, NULL));
    return checked;
}

static void select_one(Elaborator *e, Subarray *selection, Object *subscript, Values shape) {
    if (is_array(subscript))
        REJECT(e, "look up many elements with gather(a, ix), or keep some with compact(a, keep)",
               "an index must be an integer, not %s", describe(e, subscript));
    Value *integer = integer_of(e, subscript, "an index");
    int axis = selection->starts.count;
    PUSH(e->arena, selection->starts, check_coordinate(e, integer, axis, shape, ir_bool(e->b, true), from_the_end(e)));
    PUSH(e->arena, selection->steps, NULL);
}

static void select_range(Elaborator *e, Subarray *selection, Value *start, Value *step, Value *size) {
    selection->own_axes[selection->starts.count] = selection->sizes.count;
    PUSH(e->arena, selection->starts, start);
    PUSH(e->arena, selection->steps, step);
    PUSH(e->arena, selection->sizes, size);
}

// Rounds up, in u64, where the sum cannot overflow.
static Value *slice_size(Elaborator *e, Value *low, Value *high, Value *step) {
    Builder *b = e->b;
    Value *span = ir_binary(b, OP_SUB, high, low);
    if (is_integer(step, 1))
        return span;
    Value *padded = ir_binary(b, OP_ADD, span, ir_binary(b, OP_SUB, step, ir_index(b, 1)));
    return ir_cast(b, PLICA_I64, ir_binary(b, OP_DIV, ir_cast(b, PLICA_U64, padded), ir_cast(b, PLICA_U64, step)));
}

static Value *slice_part(Elaborator *e, const Object *slice, int part, Value *otherwise) {
    Object *given = slice->fields.items[part];
    return given ? integer_of(e, given, "a part of a slice") : otherwise;
}

static void select_slice(Elaborator *e, Subarray *selection, const Object *slice, Value *size) {
    Builder *b = e->b;
    Value *zero = ir_index(b, 0), *given_low = slice_part(e, slice, 0, zero),
          *given_high = slice_part(e, slice, 1, size);
    Value *given_step = slice_part(e, slice, 2, ir_index(b, 1)), *step = ir_cast(b, PLICA_I64, given_step);
    Value *low = ir_cast(b, PLICA_I64, given_low), *high = ir_cast(b, PLICA_I64, given_high);
    Value *within = ir_binary(b, OP_AND, ir_binary(b, OP_LE, zero, low), ir_binary(b, OP_LE, high, size));
    ir_check(b, ir_binary(b, OP_AND, within, ir_binary(b, OP_LE, low, high)),
             (Fault){PLICA_ERROR_INDEX, "slice {}:{} is out of range for size {}", .hint = from_the_end(e)},
             VALUES(given_low, given_high, size));
    ir_check(b, ir_binary(b, OP_GT, step, zero), (Fault){PLICA_ERROR_INDEX, "a slice's step must be positive, not {}"},
             VALUES(given_step));
    bool is_whole = !slice->fields.items[0] && !slice->fields.items[1] && !slice->fields.items[2];
    select_range(e, selection, low, step, is_whole ? size : slice_size(e, low, high, step));
}

static void require_subscripts(Elaborator *e, const Object *array, Objects subscripts) {
    int count = 0;
    EACH (subscript, subscripts)
        count += !is_new_axis(subscript);
    if (!is_array(array))
        REJECT(e, is_tuple(array) ? "a tuple's fields are t.0, t.1 and so on" : NULL,
               "only an array can be indexed, not %s", describe(e, array));
    if (count > rank_of(array))
        REJECT(e, NULL, "%s cannot take %d indices", describe(e, array), count);
}

static Subarray select_part(Elaborator *e, const Object *array, Objects subscripts) {
    if (subscripts.count == 1)
        subscripts = index_parts(subscripts.items);
    require_subscripts(e, array, subscripts);
    Subarray selection = {0};
    Values shape = shape_of(array);
    EACH (subscript, subscripts) {
        if (is_new_axis(subscript))
            PUSH(e->arena, selection.sizes, ir_new_size(e->b));
        else if (subscript->kind == OBJECT_SLICE)
            select_slice(e, &selection, subscript, shape.items[selection.starts.count]);
        else
            select_one(e, &selection, subscript, shape);
    }
    while (selection.starts.count < shape.count)
        select_range(e, &selection, ir_index(e->b, 0), ir_index(e->b, 1), shape.items[selection.starts.count]);
    require_rank_limit(e, selection.sizes.count);
    return selection;
}

// From an index into the part to the index into the array.
static Values array_index(Elaborator *e, const Subarray *selection, Values index) {
    Values whole = {0};
    EACH (start, selection->starts) {
        Value *step = selection->steps.items[start_at];
        Value *offset = step ? ir_binary(e->b, OP_MUL, index.items[selection->own_axes[start_at]], step) : NULL;
        PUSH(e->arena, whole, offset ? ir_binary(e->b, OP_ADD, start, offset) : start);
    }
    return whole;
}

// An untyped element whose number is known need only fit a type by itself, and not with the rest of its array.
static Object *read_untyped(Elaborator *e, Object *array, Values index) {
    Value *literal = (Value *)literal_behind(array->value);
    Value *element = literal ? ir_read(e->b, literal, VALUES(ir_flatten_index(e->b, index, shape_of(array)))) : NULL;
    if (!element || !is_constant(element) || type_of(array) != element->type)
        return read_element(e, array, index);
    Scalar known = constant_of(element);
    Number number = element->type == PLICA_I64 ? (Number){.integer = known.i} : (Number){true, known.f64};
    return untyped_value(e, element, span_of(&(Object){OBJECT_LITERAL, .number = &number}));
}

Object *index_array(Elaborator *e, Object *array, Objects subscripts) {
    Subarray selection = select_part(e, array, subscripts);
    if (!selection.sizes.count)
        return (is_untyped(array) ? read_untyped : read_element)(e, array, selection.starts);
    Node *kernel = ir_begin_kernel(e->b, selection.sizes, NULL);
    Object *element = read_element(e, array, array_index(e, &selection, kernel_index(kernel)));
    return store_elements(e, kernel, element, (Traits){0});
}

Object *update_array(Elaborator *e, Object *array, Objects subscripts, Object *value) {
    Subarray selection = select_part(e, array, subscripts);
    value = conform_values(e, value, array, selection.sizes);
    Node *kernel = ir_begin_kernel(e->b, selection.sizes, NULL);
    Values fields = values_of(e, read_element(e, value, kernel_index(kernel)));
    Values updated = ir_permute(e->b, fields, values_of(e, array), ir_bool(e->b, true),
                                array_index(e, &selection, kernel_index(kernel)), NULL, (Traits){.distinct = true});
    ir_end_kernel(e->b, kernel);
    return rebuild(e, array, updated);
}
