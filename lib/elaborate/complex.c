// A complex number is a pair of floats, and an array of them is a pair of arrays. Its arithmetic is in the prelude.
#include "lib/elaborate/complex.h"

#include <string.h>

Object *make_complex(Elaborator *e, Object *real, Object *imaginary) {
    Objects parts = {arena_copy(e->arena, (Object *[]){real, imaginary}, 2 * sizeof(Object *)), 2};
    return new_object(e, (Object){OBJECT_COMPLEX, .fields = parts});
}

int complex_field(Elaborator *e, const Object *z, const char *name) {
    if (strcmp(name, "re") != 0 && strcmp(name, "im") != 0)
        REJECT(e, "its parts are `re` and `im`", "%s has no field `%s`", describe(e, z), name);
    return name[0] == 'i';
}

// ---- Taking a type ----

static Object *constant_element(Elaborator *e, Values index, const void *element) {
    (void)e, (void)index;
    return (Object *)element;
}

// The imaginary part of a real number, or of an array of them.
static Object *zero_beside(Elaborator *e, const Object *real) {
    return tabulate(e, shape_of(real), constant_element, literal(e, (Number){.is_float = true}));
}

static Object *as_complex(Elaborator *e, Object *number) {
    return is_complex(number) ? number : make_complex(e, number, zero_beside(e, number));
}

// The form of all the parts of `numbers`, or NULL.
static Object *form_of_parts(Elaborator *e, Objects numbers) {
    Object *form = literal(e, (Number){.is_float = true});
    EACH (number, numbers) {
        Objects parts = leaves_of(e, number);
        EACH (part, parts)
            form = form ? meet(e, form, part) : NULL;
    }
    return form && type_in(type_of(form), FLOATS) ? form : NULL;
}

// A real number that has a type is not complex, and does not become so by itself.
Object *meet_complex(Elaborator *e, Object *a, Object *b) {
    bool can_be_complex = (is_complex(a) || is_untyped(a)) && (is_complex(b) || is_untyped(b));
    Object *form = can_be_complex ? form_of_parts(e, OBJECTS(a, b)) : NULL;
    return form ? make_complex(e, form, form) : NULL;
}

Object *conform_complex(Elaborator *e, Object *object, const Object *form) {
    Object *z = as_complex(e, object);
    return make_complex(e, conform(e, real_part(z), real_part(form)),
                        conform(e, imaginary_part(z), imaginary_part(form)));
}

static void require_complex_type(Elaborator *e, const Object *number, Type type) {
    if (!is_complex_type(type))
        REJECT(e, "take z.re, z.im or abs(z)", "%s cannot become %s", describe(e, number), type_name(type));
}

Object *give_complex_type(Elaborator *e, Object *number, Type type) {
    require_complex_type(e, number, type);
    Object *z = as_complex(e, number);
    return make_complex(e, give_type(e, real_part(z), part_type(type)),
                        give_type(e, imaginary_part(z), part_type(type)));
}

Object *convert_complex(Elaborator *e, Object *number, Type type) {
    require_complex_type(e, number, type);
    Object *z = as_complex(e, number);
    return make_complex(e, convert(e, real_part(z), part_type(type)), convert(e, imaginary_part(z), part_type(type)));
}

// ---- Operators ----

static const char *const complex_functions[OP_COUNT] = {
    [OP_ADD] = "_complex_sum",      [OP_SUB] = "_complex_difference", [OP_MUL] = "_complex_product",
    [OP_DIV] = "_complex_quotient", [OP_NEG] = "_complex_negative",   [OP_EQ] = "_complex_equal",
    [OP_NE] = "_complex_unequal",   [OP_ABS] = "_complex_abs",        [OP_EXP] = "_complex_exp",
    [OP_LOG] = "_complex_log",      [OP_SQRT] = "_complex_sqrt",      [OP_POW] = "_complex_pow",
    [OP_SIN] = "_complex_sin",      [OP_COS] = "_complex_cos",
};

static _Noreturn void reject_precisions(Elaborator *e, Objects scalars) {
    const Object *a = scalars.items[0], *b = scalars.items[1];
    bool is_wide = part_type(type_of(a)) == PLICA_F64 || part_type(type_of(b)) == PLICA_F64;
    bool has_real = !is_complex(a) || !is_complex(b);
    const char *hint =
        has_real ? phrase(e, "convert the real side, as in %s(x)", type_name(part_type(type_of(is_complex(a) ? a : b))))
                 : phrase(e, "convert one side, as in %s(z)", is_wide ? "c128" : "c64");
    REJECT(e, hint, "`%s` cannot mix %s and %s", e->callee, describe(e, a), describe(e, b));
}

static Object *give_part_type(Elaborator *e, Object *part, void *type) {
    return give_type(e, part, *(Type *)type);
}

// Arithmetic among untyped values is done in f64, and its results are untyped again.
static Object *drop_type(Elaborator *e, Object *part, void *unused) {
    (void)unused;
    if (type_of(part) != PLICA_F64)
        return part;
    if (is_known(part) && is_constant(part->value))
        return literal(e, (Number){true, constant_of(part->value).f64});
    return untyped_value(e, part->value, (Span){{true}, {true}});
}

Object *operate_on_complex(Elaborator *e, Op op, Objects scalars) {
    if (!complex_functions[op])
        REJECT(e,
               op_has(op, ORDERS) || op == OP_MIN || op == OP_MAX ? "complex numbers have no order; use z.re or abs(z)"
                                                                  : "apply it to z.re and z.im",
               "`%s` does not take complex numbers", e->callee);
    Object *form = form_of_parts(e, scalars);
    if (!form)
        reject_precisions(e, scalars);
    Objects operands = {0};
    EACH (scalar, scalars)
        PUSH(e->arena, operands, map_leaves(e, scalar, give_part_type, &(Type){type_of(form)}));
    Object *result = apply_prelude(e, complex_functions[op], operands);
    return is_untyped(form) ? map_leaves(e, result, drop_type, NULL) : result;
}

// ---- Built-ins ----

static Object *as_part(Elaborator *e, Object *real, const Object *form) {
    bool stays_literal = real->kind == OBJECT_LITERAL && is_untyped(form);
    return stays_literal ? literal(e, (Number){true, real_of(*real->number)}) : conform(e, real, form);
}

static Object *pair_parts(Elaborator *e, Objects parts, BuiltinCall call) {
    Object *form = is_leaf(parts.items[0]) && is_leaf(parts.items[1]) ? form_of_parts(e, parts) : NULL;
    if (!form)
        REJECT(e, "convert them, as in f64(x)", "`%s` needs two of f32 or two of f64, not %s and %s", e->callee,
               describe(e, call.arguments[0]), describe(e, call.arguments[1]));
    return make_complex(e, as_part(e, parts.items[0], form), as_part(e, parts.items[1], form));
}

static Object *run_complex(Elaborator *e, BuiltinCall call) {
    return lift(e, arguments_of(call, 0, 2), pair_parts, call);
}

static bool is_known_zero(const Object *part) {
    return part->constant && is_constant(part->value) &&
           scalar_convert(type_of(part), PLICA_F64, constant_of(part->value)).f64 == 0;
}

// Zero itself does not count, so that its products still pass a NaN on.
static Object *run_is_imaginary(Elaborator *e, BuiltinCall call) {
    const Object *z = call.arguments[0];
    return typed_constant(e, ir_bool(e->b, is_known_zero(real_part(z)) && !is_known_zero(imaginary_part(z))));
}

static Object *run_as_parts(Elaborator *e, BuiltinCall call) {
    return typed(e, for_host(e, call.arguments[0]).items[0]);
}

static Object *run_from_parts(Elaborator *e, BuiltinCall call) {
    return from_host(e, complex_type(type_of(call.arguments[0])), call.arguments[0]->value);
}

const Builtin complex_builtins[] = {
    {"_as_parts", 1, 1, run_as_parts},
    {"_from_parts", 1, 1, run_from_parts},
    {"complex", 2, 2, run_complex},
    {"_is_imaginary", 1, 1, run_is_imaginary},
    {0},
};
