// Structs, which are tuples that carry their Structure: how they are made, and how their fields are found.
#include "lib/elaborate/complex.h"

#include "lib/syntax/hints.h"

#include <string.h>

// ---- Fields ----

enum { FIELDS_LISTED = 12 };

static const char *unknown_field_hint(Elaborator *e, const Structure *structure, const char *name) {
    EACH (field, structure->fields)
        if (strlen(name) > 2 && is_near(name, field))
            return phrase(e, "did you mean `%s`?", field);
    const char *text = structure->fields.count == 1 ? "its field is " : "its fields are ";
    EACH (field, structure->fields) {
        if (field_at == FIELDS_LISTED)
            return phrase(e, "%s and more", text);
        const char *separator = !field_at ? "" : field_at + 1 == structure->fields.count ? " and " : ", ";
        text = phrase(e, "%s%s`%s`", text, separator, field);
    }
    return text;
}

static int named_field(Elaborator *e, const Object *object, const char *name) {
    const Structure *structure = object->structure;
    if (is_complex(object))
        return complex_field(e, object, name);
    if (!structure)
        REJECT(e,
               is_tuple(object) ? "a tuple's fields are t.0, t.1 and so on; a struct's have names"
                                : "there are no methods; call a function, as in sum(x) or shape(x)",
               "%s has no field `%s`", describe(e, object), name);
    spend(e, structure->fields.count);
    EACH (field, structure->fields)
        if (!strcmp(field, name))
            return field_at;
    REJECT(e, unknown_field_hint(e, structure, name), "%s has no field `%s`", structure->name, name);
}

int numbered_field(Elaborator *e, const Object *object, Wide field) {
    spend(e, 1);
    if (!is_tuple(object))
        REJECT(e, NULL, "only a tuple has fields, not %s", describe(e, object));
    if (field < 0 || field >= object->fields.count)
        REJECT(e, "fields count from 0", "%s has no field %s", describe(e, object),
               number_text(e, (Number){.integer = field}));
    return (int)field;
}

int linked_field(Elaborator *e, const Object *object, const Syntax *link) {
    return link->symbol ? named_field(e, object, link->symbol->text) : numbered_field(e, object, link->field);
}

// ---- Types ----

static bool has_type(Elaborator *e, const Object *object, const Syntax *type, int rank) {
    spend(e, 1);
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return has_type(e, object, child(type, 0), rank + declared_rank(type));
    if (rank_of(object) != rank)
        return false;
    if (type->kind == SYNTAX_SCALAR_TYPE)
        return is_number(object) && type_of(object) == type->type;
    if (!is_tuple(object) || object->structure != type->structure || object->fields.count != type->children.count)
        return false;
    EACH (field, object->fields)
        if (!has_type(e, field, child(type, field_at), rank))
            return false;
    return true;
}

bool has_declared_types(Elaborator *e, const Object *object) {
    return has_type(e, object, object->structure->type, object->zipped);
}

const char *struct_hint(Elaborator *e, const Object *given, const Structure *wanted) {
    if (given->structure == wanted)
        return NULL;
    if (given->structure && wanted && !strcmp(given->structure->name, wanted->name))
        return phrase(e, "two files each declare a `%s`, and those are different types", wanted->name);
    return wanted ? phrase(e, "make one from its fields, as in %s(...)", wanted->name)
                  : "a struct has a type of its own; take its fields";
}

// ---- Constant sizes ----

// `shape` has the sizes that the object should have along the axes around `type`.
static Object *pin_to_type(Elaborator *e, Object *object, const Syntax *type, Values shape) {
    if (type->kind == SYNTAX_ARRAY_TYPE) {
        EACH (dimension, children_from(type, 1)) {
            Value *size = dimension->kind == SYNTAX_WILDCARD ? NULL : index_of(e, evaluate(e, dimension), "a size");
            shape = with_inserted(e, shape, shape.count, size);
        }
        return pin_to_type(e, object, child(type, 0), shape);
    }
    if (is_tuple(object)) {
        Objects fields = {0};
        EACH (field, object->fields)
            PUSH(e->arena, fields, pin_to_type(e, field, child(type, field_at), shape));
        return with_fields(e, object, fields);
    }
    Values sizes = shape_of(object);
    EACH (size, shape)
        if (size && size->range.low >= 0 && !is_constant(sizes.items[size_at]))
            sizes = with_replaced(e, sizes, size_at, size);
    if (values_equal(sizes, shape_of(object)))
        return object;
    Node *kernel = ir_begin_kernel(e->b, sizes, NULL);
    return store_elements(e, kernel, read_element(e, object, kernel_index(kernel)), (Traits){0});
}

Object *with_declared_sizes(Elaborator *e, Object *object) {
    if (!object->structure || !holds_arrays(object) || !has_declared_types(e, object))
        return object;
    return pin_to_type(e, object, object->structure->type,
                       (Values){NEW_ARRAY(e->arena, Value *, object->zipped), object->zipped});
}

typedef LIST(unsigned) AxisSets;

// `type` is NULL outside any struct. Bit k of `declared` says that a struct declares the size along axis k.
static void list_declared_axes(Elaborator *e, const Object *object, const Syntax *type, int rank, unsigned declared,
                               AxisSets *sets) {
    if (!type && object->structure && has_declared_types(e, object)) {
        list_declared_axes(e, object, object->structure->type, object->zipped, 0, sets);
    } else if (type && type->kind == SYNTAX_ARRAY_TYPE) {
        EACH (dimension, children_from(type, 1))
            declared |= (unsigned)(dimension->kind != SYNTAX_WILDCARD) << rank++;
        list_declared_axes(e, object, child(type, 0), rank, declared, sets);
    } else if (is_tuple(object)) {
        EACH (field, object->fields)
            list_declared_axes(e, field, type ? child(type, field_at) : NULL, rank, declared, sets);
    } else {
        PUSH(e->arena, *sets, declared);
    }
}

const unsigned *declared_axes(Elaborator *e, const Object *object, int count) {
    AxisSets sets = {0};
    list_declared_axes(e, object, NULL, 0, 0, &sets);
    while (sets.count < count)
        PUSH(e->arena, sets, 0);
    return sets.items;
}

// ---- Constructors ----

// How many more axes the argument for a field has than that field's type.
static int extra_axes(BuiltinCall call, int field) {
    const Structure *structure = call.state;
    return rank_of(call.arguments[field]) - declared_rank(child(structure->type, field));
}

// Arguments with extra axes make an array of structs, in which the other arguments are repeated.
static Object *run_constructor(Elaborator *e, BuiltinCall call) {
    const Structure *structure = call.state;
    int first = 0;
    while (first + 1 < call.count && extra_axes(call, first) <= 0)
        first++;
    int axes = extra_axes(call, first) > 0 ? extra_axes(call, first) : 0;
    Values sizes = values_slice(shape_of(call.arguments[first]), 0, axes);
    Objects fields = {0};
    EACH (type, structure->type->children) {
        const char *what = phrase(e, "the field `%s` of %s", structure->fields.items[type_at], structure->name);
        bool is_repeated = extra_axes(call, type_at) <= 0;
        Object *field = match_within(e, call.arguments[type_at], type, is_repeated ? NO_VALUES : sizes, what);
        PUSH(e->arena, fields, is_repeated ? repeated(e, field, sizes) : field);
    }
    return with_declared_sizes(e, make_struct(e, structure, fields, axes));
}

Object *constructor_of(Elaborator *e, const Structure *structure) {
    Builtin constructor = {structure->name, structure->fields.count, structure->fields.count, run_constructor,
                           .state = structure};
    return new_object(e, (Object){OBJECT_BUILTIN, .builtin = arena_copy(e->arena, &constructor, sizeof constructor)});
}
