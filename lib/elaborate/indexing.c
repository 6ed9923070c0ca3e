// a[i, lo:hi:step, ix]: what subscripts select, and the kernel that reads it.
#include "lib/elaborate/selection.h"

#include "lib/analysis/small.h"

static const char *from_the_end(const Elaborator *e) {
    return e->frame->definition->in_prelude ? NULL : "count from the end with END, as in a[END - 1] or a[1:END - 1]";
}

static Value *check_coordinate(Elaborator *e, Value *integer, int axis, const Object *array, Value *keep,
                               const char *hint) {
    Values sizes = shape_of(array);
    Value *index = ir_cast(e->b, PLICA_I64, integer), *size = sizes.items[axis];
    Value *holds = ir_binary(e->b, OP_OR, ir_unary(e->b, OP_NOT, keep), ir_binary(e->b, OP_INSIDE, index, size));
    if (is_integer(holds, true))
        return index;
    const char *along = sizes.count == 1 ? "" : phrase(e, " along axis %d", axis);
    const char *format = phrase(e, "index {} is out of range for size {}%s%s", along, array_in_message(e, array));
    check_element(e, holds, (Fault){PLICA_ERROR_INDEX, format, .hint = hint}, VALUES(integer, size));
    return index;
}

Values check_index(Elaborator *e, Values index, const Object *array, Value *keep) {
    Values checked = {0};
    EACH (integer, index)
        PUSH(e->arena, checked, check_coordinate(e, integer, integer_at, array, keep, NULL));
    return checked;
}

// ---- Selecting ----

static void select_one(Elaborator *e, Subarray *part, Object *subscript) {
    Value *integer = integer_of(e, subscript, "an index");
    Value *index =
        check_coordinate(e, integer, part->coordinates.count, part->array, ir_bool(e->b, true), from_the_end(e));
    PUSH(e->arena, part->coordinates, (AxisRule){index});
}

static void select_range(Elaborator *e, Subarray *part, Value *start, Value *step, Value *size) {
    PUSH(e->arena, part->coordinates, ((AxisRule){start, step, .own_axis = part->sizes.count}));
    PUSH(e->arena, part->sizes, size);
}

static void select_whole_axes(Elaborator *e, Subarray *part, int count) {
    for (int axis = 0; axis < count; axis++)
        select_range(e, part, ir_index(e->b, 0), ir_index(e->b, 1), part->whole.items[part->coordinates.count]);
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

static void select_slice(Elaborator *e, Subarray *part, const Object *slice) {
    Builder *b = e->b;
    Value *size = part->whole.items[part->coordinates.count];
    Value *zero = ir_index(b, 0), *given_low = slice_part(e, slice, 0, zero),
          *given_high = slice_part(e, slice, 1, size);
    Value *given_step = slice_part(e, slice, 2, ir_index(b, 1)), *step = ir_cast(b, PLICA_I64, given_step);
    Value *low = ir_cast(b, PLICA_I64, given_low), *high = ir_cast(b, PLICA_I64, given_high);
    Value *within = ir_binary(b, OP_AND, ir_binary(b, OP_LE, zero, low), ir_binary(b, OP_LE, high, size));
    check_element(e, ir_binary(b, OP_AND, within, ir_binary(b, OP_LE, low, high)),
                  (Fault){PLICA_ERROR_INDEX,
                          phrase(e, "slice {}:{} is out of range for size {}%s", array_in_message(e, part->array)),
                          .hint = from_the_end(e)},
                  VALUES(given_low, given_high, size));
    check_element(e, ir_binary(b, OP_GT, step, zero),
                  (Fault){PLICA_ERROR_INDEX, "a slice's step must be positive, not {}"}, VALUES(given_step));
    bool is_whole = !slice->fields.items[0] && !slice->fields.items[1] && !slice->fields.items[2];
    select_range(e, part, low, step, is_whole ? size : slice_size(e, low, high, step));
}

static bool is_mask(const Object *subscript) {
    return is_array(subscript) && is_leaf(subscript) && type_of(subscript) == PLICA_BOOL;
}

static void select_by_mask(Elaborator *e, Subarray *part, Object *mask) {
    if (part->mask)
        REJECT(e, "join them into one, as in a[rows[:, NEW] & columns[NEW, :]]", "only one subscript can be a mask");
    Values covered = values_slice(part->whole, part->coordinates.count, rank_of(mask));
    part->mask = stretch_to(e, mask, covered);
    part->mask_axis = part->sizes.count;
    require_shape(e, part->mask, covered, "the mask");
    select_whole_axes(e, part, covered.count);
}

// Arrays of indices go together, element by element, and so give the part their axes only once.
static void select_by_lookup(Elaborator *e, Subarray *part, Object *indices) {
    if (!is_leaf(indices) || !type_in(type_of(indices), INTEGERS))
        REJECT(e, "convert them, as in i64(x)", "indices must be integers, not %s", describe(e, indices));
    if (part->lookups++) {
        Values earlier = {0};
        EACH (coordinate, part->coordinates)
            earlier = coordinate.lookup ? shape_of(coordinate.lookup) : earlier;
        require_shape(e, indices, earlier, "each array of indices");
    } else {
        part->sizes = values_join(e->arena, part->sizes, shape_of(indices));
    }
    AxisRule coordinate = {.lookup = settle(e, indices), .own_axis = part->sizes.count - rank_of(indices)};
    PUSH(e->arena, part->coordinates, coordinate);
}

// NumPy would move the axes of such indices to the front, which few expect.
static void require_adjacent_indices(Elaborator *e, Objects subscripts) {
    int runs = 0;
    bool has_arrays = false;
    EACH (subscript, subscripts) {
        bool is_index = subscript->kind != OBJECT_SLICE;
        runs += is_index && (!subscript_at || subscripts.items[subscript_at - 1]->kind == OBJECT_SLICE);
        has_arrays |= is_array(subscript) && !is_mask(subscript);
    }
    if (has_arrays && runs > 1)
        REJECT(e, "index in two steps, as in a[i][:, ix]",
               "a slice cannot stand between an array of indices and another index");
}

static void require_subscripts(Elaborator *e, const Object *array, Objects subscripts) {
    int count = 0, masks = 0, arrays = 0;
    EACH (subscript, subscripts) {
        count += is_mask(subscript) ? rank_of(subscript) : !is_new_axis(subscript);
        masks += is_mask(subscript);
        arrays += is_array(subscript);
    }
    if (!is_array(array))
        REJECT(e, is_tuple(array) ? "a tuple's fields are t.0, t.1 and so on" : NULL,
               "only an array can be indexed, not %s", describe(e, array));
    if (count > rank_of(array))
        REJECT(e, holds_arrays(array) ? "choose the field first, as in a[i].field[j]" : NULL,
               "%s cannot take %d indices", describe(e, array), count);
    if (masks && arrays > masks)
        REJECT(e, "turn the mask into indices, with compact(indices(mask), mask)",
               "a mask cannot go with an array of indices");
    require_adjacent_indices(e, subscripts);
}

// A lone tuple, or an array of them, has a subscript in each field. Masks aside, arrays stretch to one another.
static Objects separate_subscripts(Elaborator *e, Objects subscripts) {
    if (subscripts.count == 1 && is_tuple(subscripts.items[0]))
        subscripts = subscripts.items[0]->fields;
    return stretch_together(e, subscripts);
}

Subarray select_part(Elaborator *e, const Object *array, Objects subscripts, const Subarray *outer) {
    subscripts = separate_subscripts(e, subscripts);
    require_subscripts(e, array, subscripts);
    Subarray part = {outer, shape_of(array), array};
    EACH (subscript, subscripts) {
        if (is_new_axis(subscript))
            PUSH(e->arena, part.sizes, ir_new_size(e->b));
        else if (subscript->kind == OBJECT_SLICE)
            select_slice(e, &part, subscript);
        else
            (is_mask(subscript)    ? select_by_mask
             : is_array(subscript) ? select_by_lookup
                                   : select_one)(e, &part, subscript);
    }
    select_whole_axes(e, &part, part.whole.count - part.coordinates.count);
    return part;
}

// ---- From the part to the array ----

Values part_shape(Elaborator *e, const Subarray *part, const Object *array) {
    Values whole = part->outer ? part_shape(e, part->outer, array) : shape_of(array);
    Values shape = values_join(e->arena, part->sizes, values_from(whole, part->coordinates.count));
    require_rank_limit(e, shape.count);
    if (part->lookups && shape.count > 1)
        check_element_count(e, shape);
    return shape;
}

static Value *coordinate_at(Elaborator *e, const Subarray *part, int axis, Values index) {
    AxisRule coordinate = part->coordinates.items[axis];
    if (coordinate.lookup) {
        Value *integer = ir_read(e->b, coordinate.lookup->value,
                                 values_slice(index, coordinate.own_axis, rank_of(coordinate.lookup)));
        return check_coordinate(e, integer, axis, part->array, ir_bool(e->b, true), NULL);
    }
    if (!coordinate.step)
        return coordinate.start;
    return ir_binary(e->b, OP_ADD, coordinate.start,
                     ir_binary(e->b, OP_MUL, index.items[coordinate.own_axis], coordinate.step));
}

Values array_index(Elaborator *e, const Subarray *part, Values index) {
    Values whole = {0};
    while (whole.count < part->coordinates.count)
        PUSH(e->arena, whole, coordinate_at(e, part, whole.count, index));
    whole = values_join(e->arena, whole, values_from(index, part->sizes.count));
    return part->outer ? array_index(e, part->outer, whole) : whole;
}

// ---- Reading ----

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

// Fields of different shapes are each read by a kernel of their own, which can fuse into its readers.
Object *read_part(Elaborator *e, const Subarray *part, Object *array) {
    Values shape = part_shape(e, part, array);
    if (holds_arrays(array)) {
        Objects fields = {0};
        EACH (field, array->fields)
            PUSH(e->arena, fields, read_part(e, part, field));
        return make_struct(e, array->structure, fields, shape.count);
    }
    if (!shape.count)
        return (is_untyped(array) ? read_untyped : read_element)(e, array, array_index(e, part, NO_VALUES));
    Node *kernel = ir_begin_kernel(e->b, shape, NULL);
    return store_elements(e, kernel, read_element(e, array, array_index(e, part, kernel_index(kernel))), (Traits){0});
}

Object *index_array(Elaborator *e, Object *array, Objects subscripts) {
    Subarray part = select_part(e, array, subscripts, NULL);
    if (part.mask)
        REJECT(e, "keep some elements with compact(a, keep), or choose with where(keep, a, b)",
               "a mask can only say where to assign");
    return read_part(e, &part, array);
}
