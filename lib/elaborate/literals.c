// [x, y, ...]: a LITERAL for each field of scalar items, and a kernel that picks among items that are arrays.
#include "lib/elaborate/elaborator.h"

static Objects conform_items(Elaborator *e, Objects items) {
    Object *first = items.items[0], *form = first;
    EACH (item, items) {
        require_storable(e, item);
        Object *joined = meet(e, form, item);
        if (!joined || !ranks_agree(e, item, first))
            REJECT(e, "an array's items have one type and rank", "cannot put %s in an array with %s", describe(e, item),
                   describe(e, items.items[item_at - 1]));
        form = joined;
    }
    Objects conformed = {0};
    EACH (item, items)
        PUSH(e->arena, conformed, conform(e, item, form));
    return conformed;
}

static Object *list_elements(Elaborator *e, Objects elements) {
    Values fields = values_of(e, elements.items[0]);
    Values *columns = NEW_ARRAY(e->arena, Values, fields.count);
    EACH (element, elements) {
        Values row = values_of(e, element);
        EACH (value, row)
            PUSH(e->arena, columns[value_at], value);
    }
    for (int field = 0; field < fields.count; field++)
        fields.items[field] = ir_literal(e->b, columns[field]);
    return rebuild_elements(e, elements.items[0], fields);
}

// The elements of `rows` one after another, if all are lists of scalars of one length; otherwise none.
static Objects elements_of_lists(Elaborator *e, Objects rows) {
    Objects elements = {0};
    EACH (row, rows) {
        if (!is_leaf(row) || !made_by(row->value, OP_LITERAL) || !values_equal(shape_of(row), shape_of(rows.items[0])))
            return (Objects){0};
        EACH (value, row->value->node->operands)
            PUSH(e->arena, elements, rebuild(e, row, VALUES(value)));
    }
    return elements;
}

// The element at `index`, which is in the rows from `first` up to `end`. Halving them keeps the branches shallow.
static Object *read_row(Elaborator *e, Objects rows, int first, int end, Values index) {
    if (end - first == 1)
        return read_element(e, rows.items[first], values_from(index, 1));
    int middle = first + (end - first) / 2;
    Node *branch = ir_begin_if(e->b, ir_binary(e->b, OP_LT, index.items[0], ir_index(e->b, middle)));
    Object *earlier = read_row(e, rows, first, middle, index);
    ir_else(e->b, branch);
    return end_branch(e, branch, earlier, read_row(e, rows, middle, end, index));
}

// A matrix written out in full is one table, which needs no branches.
static Object *stack_rows(Elaborator *e, Objects rows) {
    Values row_shape = shape_of(rows.items[0]), sizes = with_inserted(e, row_shape, 0, ir_index(e->b, rows.count));
    EACH (row, rows)
        require_shape(e, row, row_shape, "each item of the array");
    check_new_shape(e, sizes);
    Objects elements = elements_of_lists(e, rows);
    Object *table = elements.count ? list_elements(e, elements) : NULL;
    Node *kernel = ir_begin_kernel(e->b, sizes, NULL);
    Object *element = table ? read_element(e, table, VALUES(ir_flatten_index(e->b, kernel_index(kernel), sizes)))
                            : read_row(e, rows, 0, rows.count, kernel_index(kernel));
    return store_elements(e, kernel, element, (Traits){0});
}

static Object *stack_fields(Elaborator *e, Objects tuples) {
    const Object *first = tuples.items[0];
    Objects fields = {0};
    while (fields.count < first->fields.count) {
        Objects column = {0};
        EACH (tuple, tuples)
            PUSH(e->arena, column, tuple->fields.items[fields.count]);
        PUSH(e->arena, fields, stack_items(e, column));
    }
    return make_struct(e, first->structure, fields, first->zipped + 1);
}

Object *stack_items(Elaborator *e, Objects items) {
    Objects conformed = conform_items(e, items);
    if (holds_arrays(conformed.items[0]))
        return stack_fields(e, conformed);
    return is_array(conformed.items[0]) ? stack_rows(e, conformed) : list_elements(e, conformed);
}
