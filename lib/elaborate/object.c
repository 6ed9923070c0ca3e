#include "lib/elaborate/elaborator.h"

#include "lib/base/numbers.h"

Values shape_of(const Object *object) {
    while (is_tuple(object) && object->zipped)
        object = object->fields.items[0];
    return object->kind == OBJECT_TYPED || object->kind == OBJECT_UNTYPED ? object->value->shape : NO_VALUES;
}

Object *new_object(Elaborator *e, Object object) {
    spend(e, 1);
    Object *made = NEW(e->arena, Object);
    *made = object;
    return made;
}

Object *typed(Elaborator *e, Value *value) {
    return new_object(e, (Object){OBJECT_TYPED, .value = value});
}

Object *typed_constant(Elaborator *e, Value *value) {
    return new_object(e, (Object){OBJECT_TYPED, .constant = true, .value = value});
}

Object *nothing(Elaborator *e) {
    return new_object(e, (Object){OBJECT_NOTHING});
}

Object *make_tuple(Elaborator *e, Objects fields, bool zipped) {
    int depth = 1;
    EACH (field, fields)
        depth = (int)larger(depth, field->depth + 1);
    if (depth > MAX_NESTING)
        fail_with(e, PLICA_ERROR_LIMIT, NULL, "tuples are nested more than %d deep", MAX_NESTING);
    spend(e, fields.count);
    Objects copy = {arena_copy(e->arena, fields.items, (size_t)fields.count * sizeof(Object *)), fields.count};
    return new_object(e, (Object){OBJECT_TUPLE, .zipped = zipped, .depth = depth, .fields = copy});
}

static void collect_leaves(Elaborator *e, Object *object, Objects *leaves) {
    spend(e, 1);
    if (!is_tuple(object))
        PUSH(e->arena, *leaves, object);
    else
        EACH (field, object->fields)
            collect_leaves(e, field, leaves);
}

Objects leaves_of(Elaborator *e, Object *object) {
    Objects leaves = {0};
    collect_leaves(e, object, &leaves);
    return leaves;
}

Values values_of(Elaborator *e, Object *object) {
    Objects leaves = leaves_of(e, object);
    Values values = {0};
    EACH (leaf, leaves)
        PUSH(e->arena, values, value_of(e, leaf));
    return values;
}

typedef enum Zipping { KEEP_ZIPPING, ZIP_ALL, ZIP_NONE } Zipping;

static Object *map_tree(Elaborator *e, Object *object, LeafRule *rule, void *state, Zipping zipping) {
    if (!is_tuple(object))
        return rule(e, object, state);
    Objects fields = {0};
    EACH (field, object->fields)
        PUSH(e->arena, fields, map_tree(e, field, rule, state, zipping));
    return make_tuple(e, fields, zipping == KEEP_ZIPPING ? object->zipped : zipping == ZIP_ALL);
}

Object *map_leaves(Elaborator *e, Object *object, LeafRule *rule, void *state) {
    return map_tree(e, object, rule, state, KEEP_ZIPPING);
}

static Object *take_next_value(Elaborator *e, Object *leaf, void *cursor) {
    Value ***next = cursor;
    Value *value = *(*next)++;
    return is_untyped(leaf) ? untyped_value(e, value, span_of(leaf)) : typed(e, value);
}

Object *rebuild(Elaborator *e, Object *form, Values values) {
    return map_leaves(e, form, take_next_value, &values.items);
}

Object *rebuild_elements(Elaborator *e, Object *form, Values values) {
    return map_tree(e, form, take_next_value, &values.items, values.items[0]->rank ? ZIP_ALL : ZIP_NONE);
}

bool is_element(Elaborator *e, Object *object) {
    if (!is_tuple(object))
        return is_leaf(object) && !is_array(object);
    spend(e, object->fields.count);
    EACH (field, object->fields)
        if (!is_element(e, field))
            return false;
    return true;
}

bool ranks_agree(Elaborator *e, const Object *a, const Object *b) {
    if (!is_tuple(a) || a->zipped || b->zipped)
        return rank_of(a) == rank_of(b);
    spend(e, a->fields.count);
    EACH (field, a->fields)
        if (!ranks_agree(e, field, b->fields.items[field_at]))
            return false;
    return true;
}

// ---- Describing ----

// A description stays short, however large the tuple.
enum { FIELDS_DESCRIBED = 8, DEPTH_DESCRIBED = 3 };

static const char *describe_size(Elaborator *e, const Value *size) {
    if (stretches(e, size))
        return "NEW";
    return is_constant(size) ? number_text(e, (Number){.integer = constant_of(size).i}) : size->name ? size->name : "_";
}

static const char *describe_shape(Elaborator *e, Values shape) {
    const char *text = "";
    EACH (size, shape)
        text = phrase(e, "%s%s%s", text, size_at ? ", " : "[", describe_size(e, size));
    return shape.count ? phrase(e, "%s]", text) : text;
}

static const char *describe_part(Elaborator *e, const Object *object, int depth, bool in_array);

static const char *describe_fields(Elaborator *e, const Object *tuple, int depth) {
    const char *text = "";
    EACH (field, tuple->fields) {
        if (field_at == FIELDS_DESCRIBED || depth == DEPTH_DESCRIBED)
            return phrase(e, "(%s%s...)", text, field_at ? ", " : "");
        text = phrase(e, "%s%s%s", text, field_at ? ", " : "", describe_part(e, field, depth + 1, tuple->zipped));
    }
    return phrase(e, "(%s)", text);
}

static const char *describe_element(Elaborator *e, const Object *object, int depth) {
    switch (object->kind) {
    case OBJECT_TYPED:
    case OBJECT_UNTYPED: return type_name(type_of(object));
    case OBJECT_LITERAL: return number_text(e, *object->number);
    case OBJECT_TUPLE: return describe_fields(e, object, depth);
    case OBJECT_CLOSURE:
    case OBJECT_BUILTIN: return "a function";
    case OBJECT_AXIS: return "an axis";
    case OBJECT_MODE: return "a boundary mode";
    case OBJECT_SLICE: return is_new_axis(object) ? "NEW" : "a slice";
    case OBJECT_WINDOW: return "a window";
    case OBJECT_STRING: return "a string";
    default: return "nothing";
    }
}

static const char *describe_part(Elaborator *e, const Object *object, int depth, bool in_array) {
    const char *shape = in_array ? "" : describe_shape(e, shape_of(object));
    return phrase(e, "%s%s", describe_element(e, object, depth), shape);
}

const char *describe(Elaborator *e, const Object *object) {
    return describe_part(e, object, 0, false);
}
