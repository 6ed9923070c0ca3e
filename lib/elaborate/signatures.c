// Declared types. Element types and ranks are matched now; sizes are bound to names, or checked at run time.
#include "lib/elaborate/elaborator.h"

static int declared_rank(const Syntax *type) {
    return type->kind == SYNTAX_ARRAY_TYPE ? type->children.count - 1 : 0;
}

static const char *type_text(Elaborator *e, const Syntax *type) {
    if (type->kind == SYNTAX_SCALAR_TYPE)
        return type_name(type->type);
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return phrase(e, "%s%s", type_text(e, child(type, 0)), type->text);
    const char *text = "";
    EACH (field, type->children)
        text = phrase(e, "%s%s%s", text, field_at ? ", " : "(", type_text(e, field));
    return phrase(e, "%s)", text);
}

// ---- Element types and ranks ----

// `value` as `type`, or NULL. Within an array type, `rank` is the array's.
static Object *match_type(Elaborator *e, Object *value, const Syntax *type, int rank) {
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return match_type(e, value, child(type, 0), declared_rank(type));
    if (rank_of(value) != rank)
        return NULL;
    if (type->kind == SYNTAX_SCALAR_TYPE)
        return is_untyped(value) || (is_leaf(value) && type_of(value) == type->type) ? give_type(e, value, type->type)
                                                                                     : NULL;
    if (!is_tuple(value) || value->fields.count != type->children.count)
        return NULL;
    Objects fields = {0};
    EACH (field, value->fields) {
        PUSH(e->arena, fields, match_type(e, field, child(type, field_at), rank));
        if (!fields.items[field_at])
            return NULL;
    }
    return make_tuple(e, fields, value->zipped);
}

static const char *mismatch_hint(Elaborator *e, const Object *value, const Syntax *type) {
    const Syntax *element = declared_rank(type) ? child(type, 0) : type;
    if (value->kind == OBJECT_NOTHING)
        return "a block's value is its last expression, without a `;`";
    if (is_tuple(value) && element->kind == SYNTAX_TUPLE_TYPE && value->zipped != (declared_rank(type) > 0))
        return value->zipped ? "unzip makes a tuple of arrays" : "zip makes an array of tuples";
    bool only_type_differs =
        is_leaf(value) && element->kind == SYNTAX_SCALAR_TYPE && rank_of(value) == declared_rank(type);
    return only_type_differs ? phrase(e, "convert it, as in %s(x)", type_name(element->type)) : NULL;
}

static Object *require_type(Elaborator *e, Object *value, const Syntax *type, const char *what) {
    Object *matched = match_type(e, value, type, 0);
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
} Declared;

typedef void ArrayVisitor(Elaborator *e, Declared array);

static void visit_arrays(Elaborator *e, Declared whole, ArrayVisitor *visit) {
    if (whole.type->kind == SYNTAX_ARRAY_TYPE)
        visit(e, whole);
    else
        EACH (field, whole.type->children)
            visit_arrays(e, (Declared){whole.value->fields.items[field_at], field, whole.what, whole.from_host}, visit);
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
        ir_check(e->b, holds, (Fault){PLICA_ERROR_SHAPE, format, type_text(e, array.type)}, VALUES(size, bound));
    if (!bound->name && !is_constant(bound))
        bound->name = name->symbol->text;
    bind_pattern(e, name, size_object(e, bound));
}

static void bind_sizes(Elaborator *e, Declared array) {
    EACH (dimension, children_from(array.type, 1))
        if (dimension->kind == SYNTAX_NEW_SIZE)
            bind_size(e, array, dimension, shape_of(array.value).items[dimension_at]);
}

static Values declared_shape(Elaborator *e, Declared array) {
    Values shape = {0};
    EACH (dimension, children_from(array.type, 1)) {
        bool is_free = dimension->kind == SYNTAX_WILDCARD || dimension->kind == SYNTAX_NEW_SIZE;
        PUSH(e->arena, shape,
             is_free ? shape_of(array.value).items[dimension_at] : index_of(e, evaluate(e, dimension), "a size"));
    }
    return shape;
}

static void check_field(Elaborator *e, Declared array, const Value *field, Values shape) {
    if (values_equal(field->shape, shape))
        return;
    const char *sizes = shape_format(e, shape.count);
    const char *format =
        phrase(e, "%s has shape %s, but needs shape %s to be ", name_of(e, array, field), sizes, sizes);
    ir_check(e->b, shapes_equal(e, field->shape, shape), (Fault){PLICA_ERROR_SHAPE, format, type_text(e, array.type)},
             values_join(e->arena, field->shape, shape));
}

// The host passes the fields of an array of tuples one by one, so only there may they differ in shape.
static void check_sizes(Elaborator *e, Declared array) {
    Values shape = declared_shape(e, array), fields = values_of(e, array.value);
    EACH (field, values_slice(fields, 0, array.from_host ? fields.count : 1)) {
        check_field(e, array, field, shape);
        if (array.from_host)
            ir_declare_shape(e->b, field, shape);
    }
}

Object *match_declared(Elaborator *e, Object *value, const Syntax *type, const char *what) {
    if (!type)
        return value;
    Object *matched = require_type(e, value, type, what);
    visit_arrays(e, (Declared){matched, type, what}, check_sizes);
    return matched;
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
            argument = require_type(e, argument, type, what);
            PUSH(e->arena, declared, ((Declared){argument, type, what, from_host}));
        }
        bind_pattern(e, child(parameter, 0), argument);
        PUSH(e->arena, bound, argument);
    }
    for (int pass = 0; pass < 2; pass++)
        EACH (parameter, declared) {
            if (from_host)
                locate(e, e->frame->definition->parameters.items[parameter_at]);
            visit_arrays(e, parameter, pass ? check_sizes : bind_sizes);
        }
    return bound;
}
