// Declared types. Element types and ranks are matched now; sizes are bound to names, or checked at run time.
#include "lib/elaborate/complex.h"

#include <inttypes.h>

static const char *type_text(Elaborator *e, const Syntax *type) {
    if (type->kind == SYNTAX_SCALAR_TYPE)
        return type_name(type->type);
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return phrase(e, "%s%s", type_text(e, child(type, 0)), type->text);
    if (type->structure)
        return type->structure->name;
    const char *text = "";
    EACH (field, type->children)
        text = phrase(e, "%s%s%s", text, field_at ? ", " : "(", type_text(e, field));
    return phrase(e, "%s)", text);
}

// ---- Element types and ranks ----

// `value` as `type`, or NULL. It has `rank` axes from the arrays around it.
static Object *match_type(Elaborator *e, Object *value, const Syntax *type, int rank) {
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return match_type(e, value, child(type, 0), rank + declared_rank(type));
    if (rank_of(value) != rank)
        return NULL;
    if (type->kind == SYNTAX_SCALAR_TYPE)
        return lacks_type(value) || (is_number(value) && type_of(value) == type->type) ? give_type(e, value, type->type)
                                                                                       : NULL;
    if (!is_tuple(value) || value->structure != type->structure || value->fields.count != type->children.count)
        return NULL;
    Objects fields = {0};
    EACH (field, value->fields) {
        PUSH(e->arena, fields, match_type(e, field, child(type, field_at), rank));
        if (!fields.items[field_at])
            return NULL;
    }
    return with_fields(e, value, fields);
}

static const char *mismatch_hint(Elaborator *e, const Object *value, const Syntax *type) {
    const Syntax *element = declared_rank(type) ? child(type, 0) : type;
    if (value->kind == OBJECT_NOTHING)
        return "a block's value is its last expression, without a `;`";
    bool are_tuples = is_tuple(value) && element->kind == SYNTAX_TUPLE_TYPE;
    if (are_tuples && (value->structure || element->structure))
        return struct_hint(e, value, element->structure);
    if (are_tuples && is_array(value) != (declared_rank(type) > 0))
        return value->zipped ? "unzip makes a tuple of arrays" : "zip makes an array of tuples";
    if (is_complex(value) && element->kind == SYNTAX_SCALAR_TYPE && !is_complex_type(element->type))
        return "take z.re, z.im or abs(z)";
    bool only_type_differs =
        is_number(value) && element->kind == SYNTAX_SCALAR_TYPE && rank_of(value) == declared_rank(type);
    return only_type_differs ? phrase(e, "convert it with %s(...)", type_name(element->type)) : NULL;
}

static Object *require_type(Elaborator *e, Object *value, const Syntax *type, int rank, const char *what) {
    Object *matched = match_type(e, value, type, rank);
    if (!matched && rank)
        REJECT(e, NULL, "%s must be %s, or an array of rank %d of those, not %s", what, type_text(e, type), rank,
               describe(e, value));
    if (!matched)
        REJECT(e, mismatch_hint(e, value, type), "%s must be %s, not %s", what, type_text(e, type), describe(e, value));
    return matched;
}

// ---- Sizes ----

// A value with the type that was declared for it.
typedef struct Declared {
    Object *value;
    const Syntax *type;
    const char *what;
    bool from_host;
    const Syntax *array; // the outermost array type around `type`, or NULL
    int outer_axes;      // that the value has from the arrays around it
} Declared;

static Declared part_of(Declared whole, int position) {
    whole.outer_axes += declared_rank(whole.type);
    if (whole.type->kind == SYNTAX_ARRAY_TYPE)
        whole.array = whole.array ? whole.array : whole.type;
    else
        whole.value = whole.value->fields.items[position];
    whole.type = child(whole.type, position);
    return whole;
}

static const char *name_of(Elaborator *e, Declared array, const Value *field) {
    return array.from_host ? phrase(e, "`%s`", field->name) : array.what;
}

// What a dimension adds to the name that it binds. `sum` may be NULL. In an unsigned type, a subtraction could wrap.
static Value *excess_of(Elaborator *e, const Syntax *sum) {
    if (!sum)
        return ir_index(e->b, 0);
    Object *excess = evaluate(e, sum);
    Value *value = index_of(e, excess, "a size");
    EACH (link, children_from(sum, 1))
        if (link->kind == SYNTAX_BINARY && link->symbol->kind == TOKEN_MINUS && !type_in(type_of(excess), SIGNED))
            REJECT(e, "convert it, as in i64(x)", "a size cannot subtract an unsigned constant");
    return value;
}

static void bind_size(Elaborator *e, Declared array, const Syntax *dimension, Value *size) {
    const Syntax *name = child(dimension, 0);
    Value *bound = ir_binary(e->b, OP_SUB, size, excess_of(e, child(dimension, 1)));
    const char *format = phrase(e, "%s has a size of {}, so `%s` would be {} in its type ",
                                name_of(e, array, values_of(e, array.value).items[0]), name->symbol->text);
    Value *holds = ir_binary(e->b, OP_GE, bound, ir_index(e->b, 0));
    if (!is_integer(holds, true))
        check_element(e, holds, (Fault){PLICA_ERROR_SHAPE, format, type_text(e, array.type)}, VALUES(size, bound));
    if (!bound->name && !is_constant(bound))
        bound->name = name->symbol->text;
    bind_pattern(e, name, size_object(e, bound));
}

// The sizes of the value along the axes that its type, an array type, declares.
static Values own_sizes(Declared array) {
    return values_from(shape_of(array.value), array.outer_axes);
}

static void bind_sizes(Elaborator *e, Declared whole) {
    bool is_an_array = whole.type->kind == SYNTAX_ARRAY_TYPE;
    EACH (part, whole.type->children) {
        if (!is_an_array || !part_at)
            bind_sizes(e, part_of(whole, part_at));
        else if (part->kind == SYNTAX_NEW_SIZE)
            bind_size(e, whole, part, own_sizes(whole).items[part_at - 1]);
    }
}

// A helper's sizes may follow from its arguments, in a branch that is never taken; an export's cannot.
static Value *declared_size(Elaborator *e, Declared array, const Syntax *dimension) {
    Value *size = index_of(e, evaluate(e, dimension), "a size");
    if (array.from_host && is_constant(size) && constant_of(size).i < 0)
        REJECT(e, "write `_` for a size that may be any", "%s cannot be %s, since a size there is %" PRId64, array.what,
               type_text(e, array.array ? array.array : array.type), constant_of(size).i);
    return size;
}

static Values declared_sizes(Elaborator *e, Declared array) {
    Values sizes = {0};
    EACH (dimension, children_from(array.type, 1)) {
        bool is_free = dimension->kind == SYNTAX_WILDCARD || dimension->kind == SYNTAX_NEW_SIZE;
        PUSH(e->arena, sizes, is_free ? own_sizes(array).items[dimension_at] : declared_size(e, array, dimension));
    }
    return sizes;
}

static void check_leaf(Elaborator *e, Declared leaf, Values shape) {
    Value *field = values_of(e, leaf.value).items[0];
    if (!values_equal(field->shape, shape)) {
        const char *sizes = shape_format(e, shape.count);
        const char *format = phrase(e, "%s has shape %s, but needs shape %s%s", name_of(e, leaf, field), sizes, sizes,
                                    leaf.array ? " to be " : "");
        Fault fault = {PLICA_ERROR_SHAPE, format, leaf.array ? type_text(e, leaf.array) : NULL};
        check_element(e, shapes_equal(e, field->shape, shape), fault, values_join(e->arena, field->shape, shape));
    }
    if (leaf.from_host)
        declare_shape(e, leaf.value, shape);
}

// `outer` are the sizes that the arrays around it should have. The host passes the fields of an array of tuples one by
// one, so only there may they differ in those.
static void check_sizes(Elaborator *e, Declared whole, Values outer) {
    if (whole.type->kind == SYNTAX_ARRAY_TYPE)
        check_sizes(e, part_of(whole, 0), values_join(e->arena, outer, declared_sizes(e, whole)));
    else if (whole.type->kind == SYNTAX_SCALAR_TYPE && outer.count)
        check_leaf(e, whole, outer);
    else
        EACH (field, is_tuple(whole.value) ? whole.value->fields : (Objects){0})
            check_sizes(e, part_of(whole, field_at),
                        whole.from_host || !field_at ? outer : values_slice(shape_of(field), 0, outer.count));
}

Object *match_within(Elaborator *e, Object *value, const Syntax *type, Values outer, const char *what) {
    Object *matched = require_type(e, value, type, outer.count, what);
    check_sizes(e, (Declared){matched, type, what, .outer_axes = outer.count}, outer);
    return matched;
}

Object *match_declared(Elaborator *e, Object *value, const Syntax *type, const char *what) {
    return type ? match_within(e, value, type, NO_VALUES, what) : value;
}

// ---- Functions ----

static const char *parameter_name(Elaborator *e, const Syntax *parameter, int position) {
    const Syntax *pattern = child(parameter, 0);
    return pattern->kind == SYNTAX_NAME ? phrase(e, "`%s`", pattern->symbol->text)
                                        : phrase(e, "argument %d", position + 1);
}

// A dimension may use any parameter and any new size, so all of those are bound before one is checked.
Objects bind_parameters(Elaborator *e, Objects arguments, bool from_host) {
    LIST(Declared) declared = {0};
    Objects bound = {0};
    EACH (parameter, e->frame->definition->parameters) {
        const Syntax *type = child(parameter, 1);
        Object *argument = arguments.items[parameter_at];
        if (type) {
            const char *what = parameter_name(e, parameter, parameter_at);
            argument = require_type(e, argument, type, 0, what);
            PUSH(e->arena, declared, ((Declared){argument, type, what, from_host}));
        }
        bind_pattern(e, child(parameter, 0), argument);
        PUSH(e->arena, bound, argument);
    }
    for (int pass = 0; pass < 2; pass++)
        EACH (parameter, declared) {
            if (from_host)
                locate(e, e->frame->definition->parameters.items[parameter_at]);
            if (pass)
                check_sizes(e, parameter, NO_VALUES);
            else
                bind_sizes(e, parameter);
        }
    return bound;
}
