// Parity survives wrapping round 2^64, so nothing here needs a range but the reading of `!=`.
#include "lib/analysis/colours.h"

#include "lib/analysis/index.h"

enum { MOST_TERMS = 12, MOST_DEPTH = 4 };

// is_odd + terms[0] + terms[1] + ..., modulo 2.
typedef struct Parity {
    bool is_odd, is_unknown;
    int count;
    const Value *terms[MOST_TERMS]; // no two are the same
} Parity;

static void toggle_term(Parity *parity, const Value *term) {
    int at = 0;
    while (at < parity->count && parity->terms[at] != term)
        at++;
    if (at < parity->count)
        parity->terms[at] = parity->terms[--parity->count];
    else if (at < MOST_TERMS)
        parity->terms[parity->count++] = term;
    else
        parity->is_unknown = true;
}

// Whether the value has the parity of its first operand, as x % 2 and x & 1 do.
static bool keeps_parity(const Value *value) {
    bool takes_remainder = made_by(value, OP_MOD);
    if ((!takes_remainder && !made_by(value, OP_AND)) || !is_constant(right_of(value)))
        return false;
    int64_t right = constant_of(right_of(value)).i;
    return takes_remainder ? right > 0 && right % 2 == 0 : right & 1;
}

static void add_parity(Parity *parity, const Value *value, int depth) {
    Affine form = affine_of(value, NULL);
    parity->is_odd ^= form.constant & 1;
    parity->is_unknown |= value->type != PLICA_I64;
    for (const Summand *s = form.summands; s < form.summands + form.count; s++) {
        if (s->factor % 2 == 0)
            continue;
        parity->is_unknown |= s->scale != NULL;
        if (depth < MOST_DEPTH && keeps_parity(s->value))
            add_parity(parity, left_of(s->value), depth + 1);
        else
            toggle_term(parity, s->value);
    }
}

static bool is_fixed(const Parity *parity, const Node *loop) {
    for (int at = 0; at < parity->count; at++)
        if (!is_invariant(parity->terms[at], loop->body))
            return false;
    return !parity->is_unknown;
}

// Whether two values that differ must differ by one.
static bool are_close(const Value *one, const Value *other) {
    return is_near_zero(range_sum(one->range, range_product(other->range, (Range){-1, -1})), 1);
}

// Adds to `colour` what a condition that `holds`, or does not, shows to be even, if that makes it fixed.
static void use_condition(Parity *colour, const Node *loop, const Value *condition, bool holds, int depth) {
    if (!condition->node || depth > MOST_DEPTH || is_fixed(colour, loop))
        return;
    Op op = condition->node->op;
    if (op == OP_NOT || op == (holds ? OP_AND : OP_OR))
        EACH (part, condition->node->operands)
            use_condition(colour, loop, part, holds != (op == OP_NOT), depth + 1);
    if (op != OP_EQ && op != OP_NE)
        return;
    bool are_equal = holds == (op == OP_EQ);
    Parity sum = *colour;
    sum.is_odd ^= !are_equal;
    EACH (side, condition->node->operands)
        add_parity(&sum, side, 0);
    if (is_fixed(&sum, loop) && (are_equal || are_close(left_of(condition), right_of(condition))))
        *colour = sum;
}

static Parity colour_of(const Node *loop, StateAccess access) {
    Parity colour = {0};
    EACH (coordinate, access.index)
        add_parity(&colour, coordinate, 0);
    for (const Region *region = access.node->parent; region->depth > loop->body->depth; region = region->parent)
        if (region->owner->op == OP_IF)
            use_condition(&colour, loop, operand(region->owner, 0), region == region->owner->body, 0);
    return colour;
}

bool differ_in_colour(const Node *loop, StateAccess one, StateAccess other) {
    Parity first = colour_of(loop, one), second = colour_of(loop, other);
    if (!is_fixed(&first, loop) || !is_fixed(&second, loop))
        return false;
    for (int at = 0; at < second.count; at++)
        toggle_term(&first, second.terms[at]);
    return !first.count && !first.is_unknown && first.is_odd != second.is_odd;
}
