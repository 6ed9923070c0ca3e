// The ways in which people write a neighbour's index by hand become border operators. The emitter then loads such
// neighbours as vectors, and the plan knows how far they reach.
#include "lib/ir/nodes.h"

#include "lib/base/numbers.h"

enum { NEAR = 64 };

// Takes a constant term off `*sum`, and returns it.
static int64_t take_constant(Value **sum) {
    int64_t term = adds_constant(*sum) ? constant_of(right_of(*sum)).i : 0;
    *sum = term ? left_of(*sum) : *sum;
    return term;
}

// What `sum` adds to `term`, or NULL.
static Value *other_term(const Value *sum, const Value *term) {
    if (!made_by(sum, OP_ADD) || (left_of(sum) != term && right_of(sum) != term))
        return NULL;
    return left_of(sum) == term ? right_of(sum) : left_of(sum);
}

// The limit of the counter that `x` is `*offset` from, or NULL.
static Value *near_limit(Value *x, int64_t *offset) {
    *offset = take_constant(&x);
    return *offset >= -NEAR && *offset <= NEAR ? counter_limit(x) : NULL;
}

// ---- Round the ends ----

// The WRAP that is `rest` made positive, if that is a neighbour's remainder by `size`.
static Value *wrap_remainder(Builder *b, Value *rest, Value *size) {
    if ((!made_by(rest, OP_MOD) && !made_by(rest, OP_WRAP)) || right_of(rest) != size ||
        near_limit(left_of(rest), &(int64_t){0}) != size)
        return NULL;
    return ir_binary(b, OP_WRAP, left_of(rest), size);
}

// (i + 1) % n, (i + n - 1) % n and ((i - 1) % n + n) % n.
static Value *recognise_remainder(Builder *b, Value *x, Value *size) {
    Value *rest = other_term(x, size), *wrapped = rest ? wrap_remainder(b, rest, size) : NULL;
    if (wrapped || (is_constant(size) && constant_of(size).i > INT32_MAX))
        return wrapped;
    int64_t offset = take_constant(&x), least = 0;
    if (other_term(x, size)) {
        x = other_term(x, size);
        offset = offset ? offset : take_constant(&x);
        least = -2; // any further, and the sum could be negative for some n above 1
    } else if (is_constant(size) && offset > constant_of(size).i / 2 && constant_of(size).i > 0) {
        least = -constant_of(size).i;
        offset += least;
    }
    bool wraps = counter_limit(x) == size && offset >= larger(least, -NEAR) && offset <= NEAR;
    return wraps ? ir_binary(b, OP_WRAP, ir_binary(b, OP_ADD, x, ir_index(b, offset)), size) : NULL;
}

static bool compares_with_zero(const Value *test, Op op, const Value *x) {
    return made_by(test, op) && left_of(test) == x && is_integer(right_of(test), 0);
}

static bool tests_negative(const Value *test, const Value *x) {
    if (made_by(test, OP_AND) && compares_with_zero(left_of(test), OP_NE, x))
        test = right_of(test);
    return compares_with_zero(test, OP_LT, x);
}

// floor_mod(i - 1, n), which is where(r != 0 & r < 0, r + n, r).
static Value *recognise_floor_mod(Builder *b, const Value *test, const Value *raised, Value *rest) {
    Value *size = other_term(raised, rest);
    return size && tests_negative(test, rest) ? wrap_remainder(b, rest, size) : NULL;
}

// ---- Up to the ends ----

static bool is_last_index(Value *index, Value *size) {
    if (is_constant(index) && is_constant(size))
        return constant_of(size).i > 0 && constant_of(index).i == constant_of(size).i - 1;
    return (uint64_t)take_constant(&index) + 1 == (uint64_t)take_constant(&size) && index == size;
}

// max(i - 1, 0) and min(i + 1, n - 1), and each of them after the other.
static Value *recognise_clamp(Builder *b, Op op, Value *x, Value *bound) {
    int64_t offset = 0;
    Value *size = near_limit(made_by(x, OP_CLAMP) ? left_of(x) : x, &offset);
    if (!size || !(op == OP_MAX ? is_integer(bound, 0) : is_last_index(bound, size)))
        return NULL;
    if (made_by(x, OP_CLAMP))
        return right_of(x) == size ? x : NULL;
    return (op == OP_MAX ? offset < 0 : offset > 0) ? ir_binary(b, OP_CLAMP, x, size) : x;
}

Value *recognise_neighbour(Builder *b, Op op, Values operands) {
    Value *first = operands.items[0], *last = values_last(operands), *clamped;
    switch (last->type == PLICA_I64 ? op : OP_COUNT) {
    case OP_MOD: return recognise_remainder(b, first, last);
    case OP_SELECT: return recognise_floor_mod(b, first, operands.items[1], last);
    case OP_MIN:
    case OP_MAX:
        clamped = recognise_clamp(b, op, first, last);
        return clamped ? clamped : recognise_clamp(b, op, last, first);
    default: return NULL;
    }
}
