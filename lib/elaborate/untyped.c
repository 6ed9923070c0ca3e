// Untyped values, and how they take a type.
//
// An `if`, `where`, `fill` or `[...]` of literals is built at once, in a carrier: a type that holds all its numbers
// exactly. Its span says whether it fits the type that it later meets, and a conversion does the rest.
#include "lib/elaborate/complex.h"

#include <math.h>
#include <string.h>

// A conversion moves this far into a tree of selects, to reach the constants.
enum { SELECTS_CONVERTED = 6 };

// ---- Numbers ----

double real_of(Number number) {
    return number.is_float ? number.real : (double)number.integer;
}

static bool number_fits(Number number, Type type) {
    if (type_in(type, REALS)) {
        Scalar rounded = scalar_convert(PLICA_F64, type, (Scalar){.f64 = real_of(number)});
        return !isinf(scalar_convert(type, PLICA_F64, rounded).f64) || isinf(real_of(number));
    }
    Wide count = (Wide)1 << 8 * type_size(type), lowest = type_in(type, SIGNED) ? -count / 2 : 0;
    return type != PLICA_BOOL && !number.is_float && number.integer >= lowest && number.integer < lowest + count;
}

Scalar number_converted(Number number, Type type) {
    if (number.is_float || type == PLICA_F64 || type == PLICA_F16 || type == PLICA_BOOL)
        return scalar_convert(PLICA_F64, type, (Scalar){.f64 = real_of(number)});
    if (type == PLICA_F32)
        return (Scalar){.f32 = (float)number.integer};
    return scalar_convert(PLICA_U64, type, (Scalar){.u = (uint64_t)number.integer});
}

const char *number_text(Elaborator *e, Number number) {
    Type type = number_fits(number, PLICA_I64) ? PLICA_I64 : number_fits(number, PLICA_U64) ? PLICA_U64 : PLICA_F64;
    ScalarText shortest = scalar_text(type, number_converted(number, type));
    bool looks_whole = number.is_float && !shortest.text[strspn(shortest.text, "-0123456789")];
    return phrase(e, "%s%s", shortest.text, looks_whole ? ".0" : "");
}

Object *literal(Elaborator *e, Number number) {
    Number *kept = NEW(e->arena, Number);
    *kept = number;
    return new_object(e, (Object){OBJECT_LITERAL, .number = kept});
}

Object *integer_literal(Elaborator *e, Wide integer) {
    return literal(e, (Number){.integer = integer});
}

// ---- Spans ----

Span span_of(const Object *untyped) {
    if (untyped->kind == OBJECT_UNTYPED)
        return *untyped->span;
    Number number = isfinite(real_of(*untyped->number)) ? *untyped->number : (Number){.is_float = true};
    return (Span){number, number};
}

Span join_spans(Span a, Span b) {
    if (a.low.is_float || b.low.is_float)
        return (Span){{true, fmin(real_of(a.low), real_of(b.low))}, {true, fmax(real_of(a.high), real_of(b.high))}};
    return (Span){a.low.integer < b.low.integer ? a.low : b.low, a.high.integer > b.high.integer ? a.high : b.high};
}

bool span_fits(Span span, Type type) {
    return number_fits(span.low, type) && number_fits(span.high, type);
}

// Integers that fit neither i64 nor u64 can only ever become floats.
static Type carrier_of(Span span) {
    return span_fits(span, PLICA_I64) ? PLICA_I64 : span_fits(span, PLICA_U64) ? PLICA_U64 : PLICA_F64;
}

Object *untyped_value(Elaborator *e, Value *value, Span span) {
    Span *kept = NEW(e->arena, Span);
    *kept = span;
    return new_object(e, (Object){OBJECT_UNTYPED, .value = value, .span = kept});
}

// ---- Converting ----

static Value *convert_scalar(Elaborator *e, Value *value, Type type, int selects) {
    if (!selects || !made_by(value, OP_SELECT))
        return ir_cast(e->b, type, value);
    Value *yes = convert_scalar(e, operand(value->node, 1), type, selects - 1);
    Value *no = convert_scalar(e, operand(value->node, 2), type, selects - 1);
    return ir_select(e->b, operand(value->node, 0), yes, no);
}

static Value *convert_items(Elaborator *e, Values items, Type type) {
    Values converted = {0};
    spend(e, items.count);
    EACH (item, items)
        PUSH(e->arena, converted, ir_cast(e->b, type, item));
    return ir_literal(e->b, converted);
}

static Value *convert_array(Elaborator *e, Value *array, Type type) {
    if (made_by(array, OP_LITERAL))
        return convert_items(e, array->node->operands, type);
    Node *kernel = ir_begin_kernel(e->b, array->shape, NULL);
    Value *element = ir_cast(e->b, type, ir_read(e->b, array, kernel_index(kernel)));
    return store_elements(e, kernel, typed(e, element), (Traits){0})->value;
}

static Value *converted_value(Elaborator *e, const Object *leaf, Type type) {
    if (leaf->kind == OBJECT_LITERAL)
        return ir_constant(e->b, type, number_converted(*leaf->number, type));
    if (leaf->value->type == type)
        return leaf->value;
    if (is_array(leaf))
        return convert_array(e, leaf->value, type);
    return convert_scalar(e, leaf->value, type, is_untyped(leaf) ? SELECTS_CONVERTED : 0);
}

Object *convert(Elaborator *e, Object *leaf, Type type) {
    if (is_complex(leaf) || is_complex_type(type))
        return convert_complex(e, leaf, type);
    return (is_known(leaf) ? typed_constant : typed)(e, converted_value(e, leaf, type));
}

// ---- Taking a type ----

Type type_of(const Object *leaf) {
    if (is_complex(leaf))
        return complex_type(type_of(real_part(leaf)));
    return !is_untyped(leaf) ? leaf->value->type : span_of(leaf).low.is_float ? PLICA_F64 : PLICA_I64;
}

Value *value_of(Elaborator *e, Object *leaf) {
    if (!is_leaf(leaf))
        REJECT(e, NULL, "expected numbers, bools or arrays, not %s", describe(e, leaf));
    return leaf->kind == OBJECT_LITERAL ? converted_value(e, leaf, carrier_of(span_of(leaf))) : leaf->value;
}

static _Noreturn void reject_misfit(Elaborator *e, const Object *leaf, Type type) {
    Span span = span_of(leaf);
    Number misfit = leaf->kind == OBJECT_LITERAL ? *leaf->number : number_fits(span.high, type) ? span.low : span.high;
    const char *hint = type == PLICA_BOOL                           ? "a bool is `true` or `false`"
                       : misfit.is_float && type_in(type, INTEGERS) ? "convert the other side, as in f64(x)"
                                                                    : "use a wider type, or convert it to let it wrap";
    REJECT(e, hint, "%s does not fit in %s", number_text(e, misfit), type_name(type));
}

Object *give_type(Elaborator *e, Object *leaf, Type type) {
    if (!lacks_type(leaf))
        return leaf;
    if (is_complex(leaf) || is_complex_type(type))
        return give_complex_type(e, leaf, type);
    if (!span_fits(span_of(leaf), type))
        reject_misfit(e, leaf, type);
    return convert(e, leaf, type);
}

static Object *settle_leaf(Elaborator *e, Object *leaf, void *unused) {
    (void)unused;
    return is_untyped(leaf) ? give_type(e, leaf, type_of(leaf)) : leaf;
}

Object *settle(Elaborator *e, Object *object) {
    return map_leaves(e, object, settle_leaf, NULL);
}

static Object *meet_fields(Elaborator *e, const Object *a, const Object *b) {
    Objects fields = {0};
    EACH (field, a->fields) {
        PUSH(e->arena, fields, meet(e, field, b->fields.items[field_at]));
        if (!fields.items[field_at])
            return NULL;
    }
    return make_struct(e, a->structure, fields, 0);
}

Object *meet(Elaborator *e, Object *a, Object *b) {
    if (is_tuple(a) && is_tuple(b))
        return a->fields.count == b->fields.count && a->structure == b->structure ? meet_fields(e, a, b) : NULL;
    if (is_complex(a) || is_complex(b))
        return meet_complex(e, a, b);
    if (!is_leaf(a) || !is_leaf(b))
        return NULL;
    if (is_untyped(a) && is_untyped(b))
        return untyped_value(e, NULL, join_spans(span_of(a), span_of(b)));
    return is_untyped(a) ? b : is_untyped(b) || type_of(a) == type_of(b) ? a : NULL;
}

Object *conform(Elaborator *e, Object *object, const Object *form) {
    if (is_complex(form))
        return conform_complex(e, object, form);
    if (is_untyped(form))
        return untyped_value(e, converted_value(e, object, carrier_of(span_of(form))), span_of(form));
    if (!is_tuple(form))
        return give_type(e, object, type_of(form));
    Objects fields = {0};
    EACH (field, object->fields)
        PUSH(e->arena, fields, conform(e, field, form->fields.items[field_at]));
    return with_fields(e, object, fields);
}

Object *coerce(Elaborator *e, Object *object, Object *like, const char *what) {
    bool types_meet = meet(e, like, object);
    if (!types_meet || !ranks_agree(e, like, object))
        REJECT(e,
               !types_meet && is_number(object) && is_number(like) ? "types never convert by themselves"
                                                                   : struct_hint(e, object, like->structure),
               "%s must be %s, not %s", what, describe(e, like), describe(e, object));
    return conform(e, object, like);
}
