#include "lib/elaborate/complex.h"

#include "lib/base/numbers.h"

Values shape_of(const Object *object) {
    if (is_complex(object))
        return shape_of(real_part(object));
    if (is_tuple(object) && object->zipped)
        return values_slice(shape_of(object->fields.items[0]), 0, object->zipped);
    bool has_value = (object->kind == OBJECT_TYPED || object->kind == OBJECT_UNTYPED) && object->value;
    return has_value ? object->value->shape : NO_VALUES;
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

Object *make_struct(Elaborator *e, const Structure *structure, Objects fields, int zipped) {
    Object tuple = {OBJECT_TUPLE, .depth = 1, .zipped = zipped, .structure = structure};
    EACH (field, fields) {
        tuple.depth = (int)larger(tuple.depth, field->depth + 1);
        tuple.has_inner_axes |= holds_arrays(field) || rank_of(field) > zipped;
    }
    if (tuple.depth > MAX_NESTING)
        fail_with(e, PLICA_ERROR_LIMIT, NULL, "tuples are nested more than %d deep", MAX_NESTING);
    spend(e, fields.count);
    tuple.fields = (Objects){arena_copy(e->arena, fields.items, (size_t)fields.count * sizeof(Object *)), fields.count};
    return new_object(e, tuple);
}

Object *make_tuple(Elaborator *e, Objects fields, int zipped) {
    return make_struct(e, NULL, fields, zipped);
}

Object *with_fields(Elaborator *e, const Object *like, Objects fields) {
    if (is_complex(like))
        return make_complex(e, fields.items[0], fields.items[1]);
    return make_struct(e, like->structure, fields, like->zipped);
}

static void collect_leaves(Elaborator *e, Object *object, bool (*divides)(const Object *object), Objects *leaves) {
    spend(e, 1);
    if (!divides(object))
        PUSH(e->arena, *leaves, object);
    else
        EACH (field, object->fields)
            collect_leaves(e, field, divides, leaves);
}

Objects leaves_of(Elaborator *e, Object *object) {
    Objects leaves = {0};
    collect_leaves(e, object, has_fields, &leaves);
    return leaves;
}

Objects numbers_of(Elaborator *e, Object *object) {
    Objects numbers = {0};
    collect_leaves(e, object, is_tuple, &numbers);
    return numbers;
}

Values values_of(Elaborator *e, Object *object) {
    Objects leaves = leaves_of(e, object);
    Values values = {0};
    EACH (leaf, leaves)
        PUSH(e->arena, values, value_of(e, leaf));
    return values;
}

// `rule` gives each leaf `more` axes, which may be fewer than none.
static Object *map_tree(Elaborator *e, Object *object, LeafRule *rule, void *state, int more) {
    if (!has_fields(object))
        return rule(e, object, state);
    Objects fields = {0};
    EACH (field, object->fields)
        PUSH(e->arena, fields, map_tree(e, field, rule, state, more));
    if (is_complex(object))
        return with_fields(e, object, fields);
    return make_struct(e, object->structure, fields, (int)larger(object->zipped + more, 0));
}

Object *map_leaves(Elaborator *e, Object *object, LeafRule *rule, void *state) {
    return map_tree(e, object, rule, state, 0);
}

Object *map_numbers(Elaborator *e, Object *object, LeafRule *rule, void *state) {
    if (!is_tuple(object))
        return rule(e, object, state);
    Objects fields = {0};
    EACH (field, object->fields)
        PUSH(e->arena, fields, map_numbers(e, field, rule, state));
    return with_fields(e, object, fields);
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
    const Object *first = form;
    while (is_tuple(first))
        first = first->fields.items[0];
    return map_tree(e, form, take_next_value, &values.items, values.items[0]->rank - rank_of(first));
}

Object *rebuild_scalars(Elaborator *e, Object *form, Values values) {
    return map_tree(e, form, take_next_value, &values.items, -MAX_RANK);
}

bool is_element(Elaborator *e, Object *object) {
    if (!is_tuple(object))
        return is_number(object) && !is_array(object);
    spend(e, object->fields.count);
    EACH (field, object->fields)
        if (!is_element(e, field))
            return false;
    return true;
}

static bool ranks_differ_by(Elaborator *e, const Object *a, const Object *b, int more) {
    if (rank_of(a) - rank_of(b) != more)
        return false;
    Objects fields = is_tuple(a) ? a->fields : (Objects){0};
    spend(e, fields.count);
    EACH (field, fields)
        if (!ranks_differ_by(e, field, b->fields.items[field_at], more))
            return false;
    return true;
}

bool ranks_agree(Elaborator *e, const Object *a, const Object *b) {
    return ranks_differ_by(e, a, b, 0);
}

bool elements_agree(Elaborator *e, const Object *a, const Object *b) {
    return ranks_differ_by(e, a, b, rank_of(a) - rank_of(b));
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

static const char *describe_part(Elaborator *e, const Object *object, int depth, int outer_axes);

static const char *describe_fields(Elaborator *e, const Object *tuple, int depth) {
    const char *text = "";
    EACH (field, tuple->fields) {
        if (field_at == FIELDS_DESCRIBED || depth == DEPTH_DESCRIBED)
            return phrase(e, "(%s%s...)", text, field_at ? ", " : "");
        text = phrase(e, "%s%s%s", text, field_at ? ", " : "", describe_part(e, field, depth + 1, tuple->zipped));
    }
    return phrase(e, "(%s)", text);
}

// Arithmetic and conversions keep a struct's names, but may change its types. Those are then shown.
static const char *describe_struct(Elaborator *e, const Object *object, int depth) {
    bool as_declared = has_declared_types(e, object);
    return phrase(e, "%s%s", object->structure->name, as_declared ? "" : describe_fields(e, object, depth));
}

static const char *describe_element(Elaborator *e, const Object *object, int depth) {
    switch (object->kind) {
    case OBJECT_TYPED:
    case OBJECT_COMPLEX:
    case OBJECT_UNTYPED: return type_name(type_of(object));
    case OBJECT_LITERAL: return number_text(e, *object->number);
    case OBJECT_TUPLE: return (object->structure ? describe_struct : describe_fields)(e, object, depth);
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

static const char *describe_part(Elaborator *e, const Object *object, int depth, int outer_axes) {
    const char *shape = describe_shape(e, values_from(shape_of(object), outer_axes));
    return phrase(e, "%s%s", describe_element(e, object, depth), shape);
}

const char *describe(Elaborator *e, const Object *object) {
    return describe_part(e, object, 0, 0);
}
