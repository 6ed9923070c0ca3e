// Scalar functions on arrays and tuples: element by element and field by field, with scalars repeated.
#include "lib/elaborate/elaborator.h"

typedef struct Lifting {
    ScalarRule *rule;
    BuiltinCall call;
    Objects operands;
} Lifting;

static Object *lift_element(Elaborator *e, Values index, const void *state) {
    const Lifting *lifting = state;
    return lift(e, read_elements(e, lifting->operands, index), lifting->rule, lifting->call);
}

static bool can_pair(const Object *a, const Object *b) {
    return !a->zipped && a->fields.count == b->fields.count && a->structure == b->structure;
}

static Object *lift_fields(Elaborator *e, const Lifting *lifting, const Object *tuple) {
    EACH (other, lifting->operands)
        if (is_tuple(other) && !can_pair(other, tuple))
            REJECT(e, NULL, "`%s` cannot pair the fields of %s and %s", e->callee, describe(e, tuple),
                   describe(e, other));
    Objects results = {0};
    for (int field = 0; field < tuple->fields.count; field++) {
        Objects fields = {0};
        EACH (other, lifting->operands)
            PUSH(e->arena, fields, is_tuple(other) ? other->fields.items[field] : other);
        PUSH(e->arena, results, lift(e, fields, lifting->rule, lifting->call));
    }
    return make_struct(e, tuple->structure, results, 0);
}

// A tuple of scalars beside an array is one element, and is repeated. A tuple of arrays is taken apart first,
// unless it is a struct beside an array of structs.
Object *lift(Elaborator *e, Objects operands, ScalarRule *rule, BuiltinCall call) {
    operands = stretch_together(e, operands);
    Objects arrays = {0};
    const Object *tuple = NULL;
    bool takes_apart = false, has_structs = false;
    EACH (object, operands) {
        if (is_array(object)) {
            PUSH(e->arena, arrays, object);
            has_structs |= object->structure != NULL;
        } else if (is_tuple(object)) {
            tuple = object;
            takes_apart |= !is_element(e, object);
        } else if (!is_number(object)) {
            reject_argument(e, window_hint(object), "numbers or bools", object);
        }
    }
    Lifting lifting = {rule, call, operands};
    if (arrays.count && (!takes_apart || has_structs))
        return tabulate(e, common_shape(e, arrays), lift_element, &lifting);
    return tuple ? lift_fields(e, &lifting, tuple) : rule(e, operands, call);
}
