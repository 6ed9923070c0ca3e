// An f16 is only stored: each operation on one is done in f32 and rounded. So is a whole sum.
#include "lib/elaborate/complex.h"

#include "lib/analysis/combiners.h"

static bool is_half(const Object *leaf) {
    return leaf->kind == OBJECT_TYPED && type_of(leaf) == PLICA_F16;
}

static Object *widen_leaf(Elaborator *e, Object *leaf, void *unused) {
    (void)unused;
    return is_half(leaf) ? convert(e, leaf, PLICA_F32) : leaf;
}

Object *widen_halves(Elaborator *e, Object *object) {
    return map_leaves(e, object, widen_leaf, NULL);
}

typedef struct Rounding {
    Objects models;
    int next;
} Rounding;

static Object *round_leaf(Elaborator *e, Object *leaf, void *state) {
    Rounding *rounding = state;
    const Object *model = rounding->models.items[rounding->next++ % rounding->models.count];
    return is_half(model) && is_leaf(leaf) && type_of(leaf) == PLICA_F32 ? convert(e, leaf, PLICA_F16) : leaf;
}

Object *round_halves(Elaborator *e, Object *result, Object *like) {
    return map_leaves(e, result, round_leaf, &(Rounding){leaves_of(e, like)});
}

// ---- Sums ----

static bool has_halves(Elaborator *e, Object *object) {
    Objects leaves = leaves_of(e, object);
    EACH (leaf, leaves)
        if (is_half(leaf))
            return true;
    return false;
}

static const Value *before_conversion(const Value *value) {
    return made_by(value, OP_CAST) ? left_of(value) : value;
}

static bool adds_field(const Region *combine, int field) {
    const Value *result = combine->yields.items[field], *sum = before_conversion(result);
    if (result->type != PLICA_F16 || !made_by(sum, OP_ADD))
        return field_operator(combine, field) == OP_ADD;
    Values terms = VALUES((Value *)before_conversion(left_of(sum)), (Value *)before_conversion(right_of(sum)));
    return values_find(terms, combine->parameters.items[field]) >= 0 &&
           values_find(terms, combine->parameters.items[combine->yields.count + field]) >= 0;
}

// The operator that this builds never joins the function.
static bool is_addition(Elaborator *e, const Object *function, Object *like) {
    if (function->kind != OBJECT_CLOSURE)
        return function->kind == OBJECT_BUILTIN && function->builtin == prelude_value(e, "+")->builtin;
    if (holds_arrays(like) || operand_rank(e, like, (Object *)function))
        return false;
    Object untried = *function;
    untried.vouched = true;
    const Region *combine = make_operator(e, &untried, like, &(Traits){0});
    for (int field = 0; field < combine->yields.count; field++)
        if (!adds_field(combine, field))
            return false;
    return true;
}

// The argument that gives the elements their type, which for an untyped array is a later one; or NULL.
static Object *halves_among(Elaborator *e, BuiltinCall call) {
    Object *first = call.arguments[0];
    EACH (argument, arguments_of(call, 0, call.count - 1))
        if (has_halves(e, argument) && is_array(first) && meet(e, first, argument))
            return settle(e, conform(e, first, meet(e, first, argument)));
    return NULL;
}

Object *combine_in_working_type(Elaborator *e, const Builtin *builtin, BuiltinCall call) {
    Object *like = halves_among(e, call);
    if (!like || !is_addition(e, last_argument(call), like))
        return builtin->run(e, call);
    Objects arguments = {0};
    EACH (argument, arguments_of(call, 0, call.count - 1))
        PUSH(e->arena, arguments, widen_halves(e, argument_at ? argument : like));
    Object addition = *prelude_value(e, "+");
    addition.any_order = last_argument(call)->any_order;
    PUSH(e->arena, arguments, new_object(e, addition));
    call.arguments = arguments.items;
    return round_halves(e, builtin->run(e, call), like);
}
