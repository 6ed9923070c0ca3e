// The operators and scalar functions. Each is a rule for scalars, which lift() extends to arrays and tuples.
#include "lib/elaborate/complex.h"

#include <string.h>

// ---- Errors ----

static const char *types_text(int types) {
    switch (types) {
    case BOOLS: return "bools";
    case FLOATS: return "floats";
    case INTEGERS: return "integers";
    case LOGICAL: return "integers or bools";
    default: return "numbers";
    }
}

static const char *types_hint(Elaborator *e, int types, Type given) {
    if (!strcmp(e->callee, "^"))
        return "a power is x ** y";
    if (is_complex_type(given))
        return "take z.re, z.im or abs(z)";
    if (types == BOOLS)
        return "compare it first, as in x != 0; on integers the operators are ~ & |";
    if (given == PLICA_BOOL)
        return "convert it, as in i64(x); the opposite of a bool is !x";
    return types == FLOATS ? "convert it, as in f64(x)" : "convert it, as in i64(x)";
}

static void require_type_in(Elaborator *e, const Object *leaf, int types) {
    if (!type_in(working_type(type_of(leaf)), types))
        REJECT(e, types_hint(e, types, type_of(leaf)), "`%s` needs %s, not %s", e->callee, types_text(types),
               type_name(type_of(leaf)));
}

// Of two types, the one that loses less when the other is converted to it.
static Type roomier(Type a, Type b) {
    if (is_complex_type(a) != is_complex_type(b))
        return is_complex_type(a) ? a : b;
    if (type_in(a, REALS) != type_in(b, REALS))
        return type_in(a, REALS) ? a : b;
    return type_size(a) > type_size(b) || b == PLICA_BOOL ? a : b;
}

// Two operands are shown whole, not as the scalars that were read from them.
static _Noreturn void reject_mixture(Elaborator *e, BuiltinCall call, const Object *a, const Object *b) {
    Type wanted = roomier(type_of(a), type_of(b));
    const char *hint =
        phrase(e, "convert the %s with %s(...)", type_name(type_of(wanted == type_of(a) ? b : a)), type_name(wanted));
    if (call.count == 2)
        a = call.arguments[0], b = call.arguments[1];
    REJECT(e, hint, "`%s` cannot mix %s and %s", e->callee, describe(e, a), describe(e, b));
}

static Object *common_form(Elaborator *e, Objects scalars, BuiltinCall call) {
    Object *form = scalars.items[0];
    for (int i = 1; i < scalars.count; i++) {
        Object *joined = meet(e, form, scalars.items[i]);
        if (!joined)
            reject_mixture(e, call, form, scalars.items[i]);
        form = joined;
    }
    return form;
}

// ---- Operators ----

static bool all_are(Objects objects, bool (*test)(const Object *object)) {
    EACH (object, objects)
        if (!test(object))
            return false;
    return true;
}

static Object *result_of(Elaborator *e, Value *value, Objects operands) {
    return (all_are(operands, is_known) ? typed_constant : typed)(e, value);
}

void check_divisor(Elaborator *e, Value *divisor) {
    Value *nonzero = ir_binary(e->b, OP_NE, divisor, ir_constant(e->b, divisor->type, (Scalar){0}));
    check_element(e, nonzero, (Fault){PLICA_ERROR_DIVIDE, "integer division by zero"}, NO_VALUES);
}

static Object *apply_typed(Elaborator *e, Op op, Objects scalars, BuiltinCall call) {
    Object *form = common_form(e, scalars, call);
    require_type_in(e, form, operators[op].types);
    Type type = type_of(form);
    Values values = {0};
    EACH (scalar, scalars)
        PUSH(e->arena, values, ir_cast(e->b, working_type(type), give_type(e, scalar, type)->value));
    if ((op == OP_DIV || op == OP_MOD) && type_in(type, INTEGERS))
        check_divisor(e, values_last(values));
    Value *result = ir_apply(e->b, op, values);
    return result_of(e, op_has(op, COMPARES) ? result : ir_cast(e->b, type, result), scalars);
}

// A count that is too large for the shifted type must stay too large, not wrap.
static Value *shift_count(Elaborator *e, Object *count, Type type) {
    int width = 8 * type_size(type);
    if (count->kind == OBJECT_LITERAL) {
        Wide wide = count->number->integer;
        return ir_constant(e->b, type, scalar_of(type, wide < 0 || wide > width ? width : (int64_t)wide));
    }
    Value *value = settle(e, count)->value;
    if (type_size(value->type) > type_size(type)) {
        Type as_unsigned = type_in(value->type, SIGNED) ? value->type - PLICA_I8 + PLICA_U8 : value->type;
        Value *most = ir_constant(e->b, as_unsigned, scalar_of(as_unsigned, width));
        value = ir_binary(e->b, OP_MIN, ir_cast(e->b, as_unsigned, value), most);
    }
    return ir_cast(e->b, type, value);
}

// The count may have any integer type, and does not give its type to the other operand.
static Object *apply_shift(Elaborator *e, Op op, Objects scalars) {
    Object *count = scalars.items[1];
    EACH (scalar, scalars)
        require_type_in(e, scalar, INTEGERS);
    Value *value = settle(e, scalars.items[0])->value;
    Value *by =
        op == OP_SHL || op == OP_SHR ? shift_count(e, count, value->type) : convert(e, count, value->type)->value;
    return result_of(e, ir_binary(e->b, op, value, by), scalars);
}

static Object *operate(Elaborator *e, Objects scalars, BuiltinCall call) {
    Op op = call.variant;
    if (!all_are(scalars, is_leaf))
        return operate_on_complex(e, op, scalars);
    if (op_has(op, COMPARES) && are_mixed_integers(scalars))
        return result_of(e, compare_by_value(e->b, op, scalars.items[0]->value, scalars.items[1]->value), scalars);
    Object *untyped = all_are(scalars, is_untyped) ? compute_untyped(e, op, scalars) : NULL;
    if (untyped)
        return untyped;
    bool shifts = op == OP_SHL || op == OP_SHR || op == OP_ROTL || op == OP_ROTR;
    return shifts ? apply_shift(e, op, scalars) : apply_typed(e, op, scalars, call);
}

static Object *lift_call(Elaborator *e, BuiltinCall call, ScalarRule *rule) {
    return lift(e, arguments_of(call, 0, call.count), rule, call);
}

Object *run_operator(Elaborator *e, BuiltinCall call) {
    if (op_has(call.variant, COMPARES))
        EACH (object, arguments_of(call, 0, call.count))
            if (is_tuple(object))
                REJECT(e, "compare their fields", "tuples do not compare");
    return lift_call(e, call, operate);
}

static Object *run_minus(Elaborator *e, BuiltinCall call) {
    call.variant = call.count == 1 ? OP_NEG : OP_SUB;
    return run_operator(e, call);
}

// `state` points to the set of types, which is narrower than that of the IR's operator.
static Object *operate_on_some(Elaborator *e, Objects scalars, BuiltinCall call) {
    EACH (scalar, scalars)
        require_type_in(e, scalar, *(const int *)call.state);
    return operate(e, scalars, call);
}

static Object *run_narrowed(Elaborator *e, BuiltinCall call) {
    return lift_call(e, call, operate_on_some);
}

// ---- where ----

static Object *choose(Elaborator *e, Objects scalars, BuiltinCall call) {
    Object *condition = scalars.items[0], *yes = scalars.items[1], *no = scalars.items[2];
    require_type_in(e, condition, BOOLS);
    Object *form = common_form(e, OBJECTS(yes, no), call);
    if (is_complex(form)) {
        Objects parts = {0};
        yes = conform(e, yes, form), no = conform(e, no, form);
        EACH (part, yes->fields)
            PUSH(e->arena, parts, choose(e, OBJECTS(condition, part, no->fields.items[part_at]), call));
        return with_fields(e, form, parts);
    }
    if (condition->constant && yes->kind == OBJECT_LITERAL && no->kind == OBJECT_LITERAL) {
        Object *chosen = is_integer(condition->value, true) ? yes : no;
        return type_of(form) == PLICA_F64 ? literal(e, (Number){true, real_of(*chosen->number)}) : chosen;
    }
    Value *value = ir_select(e->b, condition->value, conform(e, yes, form)->value, conform(e, no, form)->value);
    return is_untyped(form) ? untyped_value(e, value, span_of(form)) : result_of(e, value, scalars);
}

static Object *run_where(Elaborator *e, BuiltinCall call) {
    return lift_call(e, call, choose);
}

// ---- Conversions ----

static Object *convert_leaf(Elaborator *e, Object *leaf, void *type) {
    if (!is_number(leaf))
        reject_argument(e, NULL, "numbers or bools", leaf);
    return convert(e, leaf, *(Type *)type);
}

Object *run_conversion(Elaborator *e, BuiltinCall call) {
    return map_numbers(e, call.arguments[0], convert_leaf, &(Type){call.variant});
}

static Object *convert_like(Elaborator *e, Objects scalars, BuiltinCall call) {
    (void)call;
    return convert(e, scalars.items[0], type_of(scalars.items[1]));
}

// `scalars` has one for each leaf of `array`. They fill the arrays that its elements hold.
static Object *filled_element(Elaborator *e, Object *scalars, Object *array) {
    Objects leaves = leaves_of(e, array), given = leaves_of(e, scalars);
    Values fields = {0};
    EACH (leaf, leaves)
        PUSH(e->arena, fields, repeated(e, given.items[leaf_at], values_from(shape_of(leaf), rank_of(array)))->value);
    return rebuild_elements(e, array, fields);
}

static Object *run_cast(Elaborator *e, BuiltinCall call) {
    Object *like = call.arguments[1];
    Objects leaves = leaves_of(e, like);
    Values samples = {0};
    EACH (leaf, leaves)
        PUSH(e->arena, samples, ir_constant(e->b, value_of(e, leaf)->type, (Scalar){0}));
    Object *cast = lift(e, OBJECTS(call.arguments[0], rebuild_scalars(e, like, samples)), convert_like, call);
    bool lacks_axes = is_tuple(like) && is_array(like) && holds_arrays(like) && is_element(e, cast);
    return lacks_axes && leaves_of(e, cast).count == leaves.count ? filled_element(e, cast, like) : cast;
}

// `variant` says whether this is to_bits. An untyped operand has 64 bits.
static Object *reinterpret(Elaborator *e, Objects scalars, BuiltinCall call) {
    Object *scalar = give_type(e, scalars.items[0], call.variant ? PLICA_F64 : PLICA_U64);
    int accepted = call.variant ? REALS : 1 << PLICA_U16 | 1 << PLICA_U32 | 1 << PLICA_U64;
    if (!type_in(type_of(scalar), accepted))
        reject_argument(e, NULL, call.variant ? "floats" : "u16, u32 or u64", scalar);
    int size = type_size(type_of(scalar));
    Type type = type_with(call.variant ? CLASS_UNSIGNED : size == 2 ? CLASS_HALF : CLASS_FLOAT, size);
    return result_of(e, ir_bitcast(e->b, type, scalar->value), scalars);
}

static Object *run_reinterpret(Elaborator *e, BuiltinCall call) {
    return lift_call(e, call, reinterpret);
}

// ---- Operators that the prelude defines ----

// `state` is the function's name.
static Object *run_in_prelude(Elaborator *e, BuiltinCall call) {
    return apply_prelude(e, call.state, arguments_of(call, 0, call.count));
}

static const int ONLY_BOOLS = BOOLS, ONLY_INTEGERS = INTEGERS;

const Builtin scalar_builtins[] = {
    {"-", 1, 2, run_minus},
    {"!", 1, 1, run_narrowed, OP_NOT, &ONLY_BOOLS},
    {"~", 1, 1, run_narrowed, OP_NOT, &ONLY_INTEGERS},
    {"&&", 2, 2, run_narrowed, OP_AND, &ONLY_BOOLS},
    {"||", 2, 2, run_narrowed, OP_OR, &ONLY_BOOLS},
    {"**", 2, 2, run_in_prelude, .state = "_power"},
    {"@", 2, 2, run_in_prelude, .state = "matmul"},
    {"where", 3, 3, run_where},
    {"cast", 2, 2, run_cast},
    {"to_bits", 1, 1, run_reinterpret, true},
    {"from_bits", 1, 1, run_reinterpret, false},
    {0},
};
