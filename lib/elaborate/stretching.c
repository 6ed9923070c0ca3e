// Broadcasting, which is only ever along an axis that NEW made. The kernel that repeats an array fuses into its
// readers.
#include "lib/elaborate/elaborator.h"

static Object *repeated_element(Elaborator *e, Values index, const void *state) {
    Object *array = (Object *)state;
    EACH (size, shape_of(array))
        if (stretches(e, size))
            index = with_replaced(e, index, size_at, ir_index(e->b, 0));
    return read_element(e, array, index);
}

// `own`, with the sizes of `other` for those that stretch. Unequal ranks are for the caller to refuse.
static Values stretched_shape(Elaborator *e, Values own, Values other) {
    Values shape = own;
    EACH (size, own)
        if (stretches(e, size) && other.count == own.count)
            shape = with_replaced(e, shape, size_at, other.items[size_at]);
    return shape;
}

Object *stretch_to(Elaborator *e, Object *object, Values shape) {
    Values stretched = stretched_shape(e, shape_of(object), shape);
    if (values_equal(stretched, shape_of(object)))
        return object;
    check_element_count(e, stretched);
    return tabulate(e, stretched, repeated_element, object);
}

Objects stretch_together(Elaborator *e, Objects objects) {
    if (!e->b->new_size)
        return objects;
    Values shape = NO_VALUES;
    EACH (object, objects)
        shape = shape.count ? stretched_shape(e, shape, shape_of(object)) : shape_of(object);
    Objects stretched = {0};
    EACH (object, objects)
        PUSH(e->arena, stretched, stretch_to(e, object, shape));
    return stretched;
}
