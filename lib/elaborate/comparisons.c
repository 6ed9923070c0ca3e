// Integers of different types compare by value.
#include "lib/elaborate/elaborator.h"

#include "lib/base/numbers.h"

bool are_mixed_integers(Objects scalars) {
    EACH (scalar, scalars)
        if (scalar->kind != OBJECT_TYPED || !type_in(type_of(scalar), INTEGERS))
            return false;
    return type_of(scalars.items[0]) != type_of(scalars.items[1]);
}

// The bytes of the narrowest signed type that holds every value of `type`.
static int signed_size(Type type) {
    return type_size(type) * (type_in(type, SIGNED) ? 1 : 2);
}

// The narrowest type that holds every value of both. There is none for a u64 and a signed type, which gives 0.
static Type holder_of(Type a, Type b) {
    if (type_in(a, SIGNED) == type_in(b, SIGNED))
        return type_size(a) > type_size(b) ? a : b;
    return type_with(CLASS_SIGNED, (int)larger(signed_size(a), signed_size(b)));
}

static Value *compare_as(Builder *b, Op op, Type type, Value *left, Value *right) {
    return ir_binary(b, op, ir_cast(b, type, left), ir_cast(b, type, right));
}

Value *compare_by_value(Builder *b, Op op, Value *left, Value *right) {
    Type holder = holder_of(left->type, right->type);
    if (holder)
        return compare_as(b, op, holder, left, right);

    // A negative number is below every u64, as 0 is below 1.
    bool left_is_signed = type_in(left->type, SIGNED);
    Value *with_sign = left_is_signed ? left : right;
    Value *is_negative = ir_binary(b, OP_LT, with_sign, ir_constant(b, with_sign->type, (Scalar){0}));
    Value *if_negative = ir_binary(b, op, ir_index(b, !left_is_signed), ir_index(b, left_is_signed));
    return ir_select(b, is_negative, if_negative, compare_as(b, op, PLICA_U64, left, right));
}
