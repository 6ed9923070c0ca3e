// Identities on integers, bools and indices. Float arithmetic stays as written, but for some powers.
//
// LLVM would find most of these. They are here for what it cannot see: sizes that are equal, checks that cannot fail
// and reads at a kernel's own index, on which fusion depends.
#include "lib/ir/nodes.h"

#include "lib/base/numbers.h"
#include "lib/ir/range.h"
#include "lib/maths/formula.h"

#include <math.h>

static Range range_of_type(Type type) {
    if (type_size(type) == 8 || type_in(type, REALS))
        return ANY_INDEX;
    return (Range){scalar_identity(OP_MAX, type).i, scalar_identity(OP_MIN, type).i};
}

Range result_range(const Node *node) {
    Range x = node->operands.count > 0 ? operand(node, 0)->range : ANY_INDEX;
    Range y = node->operands.count > 1 ? operand(node, 1)->range : ANY_INDEX;
    switch (node->op) {
    case OP_CONSTANT: return (Range){node->traits.constant.i, node->traits.constant.i};
    case OP_DIM: return (Range){0, INT64_MAX};
    case OP_CAST: return range_of_type(operand(node, 0)->type);
    case OP_ADD: return range_sum(x, y);
    case OP_SUB: return range_sum(x, range_product(y, (Range){-1, -1}));
    case OP_MUL: return range_product(x, y);
    case OP_DIV: return x.low >= 0 && y.low > 0 ? (Range){0, x.high / y.low} : ANY_INDEX;
    case OP_MOD: return x.low >= 0 && y.low > 0 ? (Range){0, y.high - 1} : ANY_INDEX;
    case OP_AND: return y.low >= 0 ? (Range){0, y.high} : ANY_INDEX;
    case OP_MIN: return (Range){smaller(x.low, y.low), smaller(x.high, y.high)};
    case OP_MAX: return (Range){larger(x.low, y.low), larger(x.high, y.high)};
    default: return ANY_INDEX;
    }
}

// x < y, or x <= y with `or_equal`, where their ranges settle it.
static Value *simplify_less(Builder *b, const Value *x, const Value *y, bool or_equal) {
    if (x == y)
        return ir_bool(b, or_equal);
    if (x->type != PLICA_I64)
        return NULL;
    if (counter_limit(x) == y || (or_equal ? x->range.high <= y->range.low : x->range.high < y->range.low))
        return ir_bool(b, true);
    if (counter_limit(y) == x || (or_equal ? x->range.low > y->range.high : x->range.low >= y->range.high))
        return ir_bool(b, false);
    return NULL;
}

// Whether it brings a counter's neighbour into the counter's range, which is then not empty.
static bool borders_counter(const Value *index, const Value *size) {
    if (!index->node || !is_border_op(index->node->op) || operand(index->node, 1) != size)
        return false;
    const Value *wanted = operand(index->node, 0);
    return made_by(wanted, OP_ADD) && counter_limit(operand(wanted->node, 0)) == size;
}

static bool is_inside(const Value *index, const Value *size) {
    return borders_counter(index, size) || counter_limit(index) == size ||
           (index->range.low >= 0 && index->range.high < size->range.low);
}

// Constants move outwards in a sum, where they meet and cancel.
static Value *simplify_add(Builder *b, Value *x, Value *y) {
    if (adds_constant(x) && is_constant(y))
        return ir_binary(b, OP_ADD, left_of(x), ir_binary(b, OP_ADD, right_of(x), y));
    if (made_by(y, OP_SUB) && right_of(y) == x)
        return left_of(y);
    if (made_by(y, OP_SUB) && adds_constant(x) && right_of(y) == left_of(x))
        return ir_binary(b, OP_ADD, left_of(y), right_of(x));
    return NULL;
}

static Value *simplify_subtract(Builder *b, Value *x, Value *y) {
    if (x == y)
        return ir_constant(b, x->type, (Scalar){0});
    if (is_constant(y))
        return ir_binary(b, OP_ADD, x, ir_unary(b, OP_NEG, y));
    if (made_by(x, OP_ADD) && (left_of(x) == y || right_of(x) == y))
        return left_of(x) == y ? right_of(x) : left_of(x);
    if (made_by(y, OP_SUB) && left_of(y) == x)
        return right_of(y);
    if (adds_constant(y) && left_of(y) == x)
        return ir_unary(b, OP_NEG, right_of(y));
    if (adds_constant(x) && adds_constant(y) && left_of(x) == left_of(y))
        return ir_binary(b, OP_SUB, right_of(x), right_of(y));
    return NULL;
}

static Value *simplify_linear(Value *outer, Value *size, Value *inner) {
    if (is_integer(outer, 0))
        return inner;
    if (is_integer(size, 1))
        return outer;
    bool undone = made_by(outer, OP_QUOTIENT) && made_by(inner, OP_REMAINDER) &&
                  values_equal(outer->node->operands, inner->node->operands) && right_of(outer) == size;
    return undone ? left_of(outer) : NULL;
}

static Value *simplify_unflatten(Builder *b, Op op, Value *position, Value *size) {
    if (made_by(position, OP_LINEAR) && right_of(position) == size)
        return operand(position->node, op == OP_QUOTIENT ? 0 : 2);
    if (is_integer(size, 1))
        return op == OP_QUOTIENT ? position : ir_index(b, 0);
    return NULL;
}

static Value *simplify_extreme(Builder *b, Op op, Value *x, Value *y) {
    Value *below = simplify_less(b, x, y, true), *above = simplify_less(b, y, x, true);
    if (below && is_integer(below, true))
        return op == OP_MIN ? x : y;
    return above && is_integer(above, true) ? (op == OP_MIN ? y : x) : NULL;
}

static Value *simplify_integer(Builder *b, Op op, Value *x, Value *y) {
    if (op_has(op, ASSOCIATES) && is_integer(y, scalar_identity(op, y->type).i))
        return x;
    switch (op) {
    case OP_ADD: return simplify_add(b, x, y);
    case OP_SUB: return simplify_subtract(b, x, y);
    case OP_MUL: return is_integer(y, 0) ? y : NULL;
    case OP_DIV: return is_integer(y, 1) ? x : NULL;
    case OP_AND: return x == y || is_integer(y, 0) ? y : NULL;
    case OP_OR: return x == y || is_integer(y, scalar_of(y->type, -1).i) ? y : NULL;
    case OP_NOT: return made_by(x, OP_NOT) ? left_of(x) : NULL;
    case OP_MIN:
    case OP_MAX: return simplify_extreme(b, op, x, y);
    case OP_EQ: return x == y ? ir_bool(b, true) : NULL;
    case OP_NE: return x == y ? ir_bool(b, false) : x->type == PLICA_BOOL && is_integer(y, false) ? x : NULL;
    case OP_LT:
    case OP_LE: return simplify_less(b, x, y, op == OP_LE);
    case OP_GT:
    case OP_GE: return simplify_less(b, y, x, op == OP_GE);
    case OP_INSIDE: return is_inside(x, y) ? ir_bool(b, true) : NULL;
    case OP_CLAMP:
    case OP_MIRROR:
    case OP_WRAP: return is_inside(x, y) ? x : NULL;
    case OP_QUOTIENT:
    case OP_REMAINDER: return simplify_unflatten(b, op, x, y);
    default: return NULL;
    }
}

// ---- Powers ----

// A formula that makes IR. A quantity's handle is a Value.
typedef struct Writing {
    Formula formula;
    Builder *b;
} Writing;

static Quantity write_operation(Formula *f, Op op, Type type, const Quantity *operands) {
    Builder *b = ((Writing *)f)->b;
    Value *values[3];
    for (int at = 0; at < operators[op].arity; at++)
        values[at] = operands[at].known ? ir_constant(b, operands[at].type, operands[at].value) : operands[at].handle;
    return unknown_quantity(type, ir_operation(b, op, type, (Values){values, operators[op].arity, 0}));
}

// A short power is written out here so that the passes see how little it costs.
static Value *simplify_power(Builder *b, Value *x, const Value *y) {
    double exponent = is_constant(y) ? scalar_convert(y->type, PLICA_F64, constant_of(y)).f64 : NAN;
    if (!is_short_exponent(exponent))
        return NULL;
    Writing writing = {{.operate = write_operation}, b};
    return short_power(&writing.formula, unknown_quantity(x->type, x), exponent).handle;
}

// ---- Any operator ----

Value *simplify(Builder *b, Op op, Values operands) {
    Value *first = operands.items[0], *last = values_last(operands);
    if (op == OP_SELECT && (is_constant(first) || operands.items[1] == last))
        return is_integer(first, true) ? operands.items[1] : last;
    Value *neighbour = recognise_neighbour(b, op, operands);
    if (neighbour)
        return neighbour;
    if (op == OP_POW)
        return simplify_power(b, first, last);
    if (op == OP_LINEAR)
        return simplify_linear(first, operands.items[1], last);
    return type_in(last->type, REALS) || op == OP_SELECT ? NULL : simplify_integer(b, op, first, last);
}
