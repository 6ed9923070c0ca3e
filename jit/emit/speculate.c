// An index such as max(i - r, 0), (i + k) % n or i / w differs from lane to lane in no fixed way, yet in most vectors
// it is linear or uniform. So it is first worked out on scalars, along with a test of whether that holds for this
// vector:
//
//     if (r <= i) { load the vector at i - r } else { gather at max(i + lanes - r, 0) }
//
// The vectors of indices are made only on the second side.
#include "jit/emit/speculate.h"

#include "jit/emit/body.h"
#include "lib/ir/range.h"

#include <stdlib.h>

// Each read whose guess is wrong works its index out again, which with many divisions costs more than the guess saves.
enum { MOST_NODES = 32, MOST_DIVISIONS = 4 };

// Far enough from overflow that a linear term rises or falls through all its lanes.
static const int64_t FAR = INT64_C(1) << 62;

typedef struct Guess {
    Emitter *e;
    Term holds;    // at run time: the guess is right for this vector
    int nodes;     // how many it has looked at
    int divisions; // and how many of those divide
    bool failed;   // some value has no linear or uniform form
    bool saves;    // it spares a vector of indices
} Guess;

static void require(Guess *g, Term condition) {
    g->holds = binary(g->e, OP_AND, g->holds, condition);
}

static Term give_up(Guess *g) {
    g->failed = true;
    return integer(g->e, 0);
}

typedef struct LaneRange {
    Term low, high;
} LaneRange;

int64_t lane_rise(Term term, int lane) {
    return term.rises ? term.rises[lane] : term.step * lane;
}

Range lane_rises(const Emitter *e, Term term) {
    Range rises = {INT64_MAX, INT64_MIN};
    for (int lane = 0; lane < e->lanes; lane++)
        rises = range_hull(rises, (Range){lane_rise(term, lane), lane_rise(term, lane)});
    return rises;
}

static LaneRange range_in_lanes(Guess *g, Term x) {
    Term first = uniform(PLICA_I64, x.ref);
    Range rises = lane_rises(g->e, x);
    if (x.step)
        require(g, binary(g->e, OP_INSIDE, with(g->e, OP_ADD, first, FAR / 2), integer(g->e, FAR)));
    return (LaneRange){with(g->e, OP_ADD, first, rises.low), with(g->e, OP_ADD, first, rises.high)};
}

// Whether the term goes round the same few values in every vector, so that no comparison is the same for all lanes.
static bool is_periodic(Term x) {
    return x.rises && LLVMIsConstant(x.ref);
}

// ---- Operators, on i64s that stand for integers of any type ----

static Term guess_comparison(Guess *g, Op op, Term x, Term y) {
    Emitter *e = g->e;
    if (is_periodic(x) || is_periodic(y))
        return give_up(g);
    LaneRange left = range_in_lanes(g, x), right = range_in_lanes(g, y);
    Term outcome = binary(e, op, left.low, right.high);
    if (op == OP_EQ || op == OP_NE)
        require(g, binary(e, OP_OR, binary(e, OP_LT, left.high, right.low), binary(e, OP_GT, left.low, right.high)));
    else
        require(g, binary(e, OP_EQ, outcome, binary(e, op, left.high, right.low)));
    return outcome;
}

static Term require_inside(Guess *g, Term x, Term size) {
    LaneRange ends = range_in_lanes(g, x);
    require(g, binary(g->e, OP_AND, with(g->e, OP_GE, ends.low, 0), binary(g->e, OP_LT, ends.high, size)));
    return x;
}

// Guesses that a choice takes its linear side, since the uniform side most often stands for an end of the array.
static Term guess_choice(Guess *g, Term condition, Term yes, Term no) {
    if (yes.step == no.step)
        return yes.rises || no.rises ? give_up(g) : choose(g->e, condition, yes, no);
    require(g, yes.step ? condition : unary(g->e, OP_NOT, condition));
    return yes.step ? yes : no;
}

static Term guess_division(Guess *g, Op op, Term x, Term divisor) {
    Emitter *e = g->e;
    int64_t known;
    if (known_integer(divisor.ref, &known) && known < 2 * llabs(x.step) * e->lanes)
        return give_up(g);
    Term low = range_in_lanes(g, x).low, quotient = binary(e, OP_DIV, low, with(e, OP_MAX, divisor, 1));
    require(g, with(e, OP_GE, low, 0));
    Term rest = require_inside(g, binary(e, OP_SUB, x, binary(e, OP_MUL, quotient, divisor)), divisor);
    return op == OP_DIV ? quotient : rest;
}

// The power of two up to 8 that the node divides by, for a quotient or a remainder; or 0.
static int64_t small_divisor(const Node *node) {
    const Value *last = values_last(node->operands);
    int64_t right = is_constant(last) && constant_of(last).u <= 8 ? constant_of(last).i : 0, by = 0;
    if (node->op == OP_DIV || node->op == OP_MOD)
        by = right;
    else if (node->op == OP_SHR || node->op == OP_AND)
        by = node->op == OP_SHR ? INT64_C(1) << right : right + 1;
    return by == 2 || by == 4 || by == 8 ? by : 0;
}

// Guesses (i + c) / 2 or (i + c) % 2, and so for 4 and 8. Most vectors start where i is a multiple of the divisor.
static bool guess_rises(Guess *g, const Node *node, Term x, Term *result) {
    Emitter *e = g->e;
    int64_t by = small_divisor(node);
    if (x.step != 1 || x.rises || !by || by >= e->lanes)
        return false;
    const Value *dividend = operand(node, 0);
    int64_t phase = adds_constant(dividend) ? constant_of(right_of(dividend)).i & (by - 1) : 0;
    Term low = range_in_lanes(g, x).low;
    require(g, with(e, OP_EQ, with(e, OP_AND, low, INT64_MIN + by - 1), phase));
    bool is_remainder = node->op == OP_MOD || node->op == OP_AND;
    int64_t *rises = NEW_ARRAY(e->arena, int64_t, e->lanes);
    for (int lane = 0; lane < e->lanes; lane++)
        rises[lane] = is_remainder ? (phase + lane) % by : (phase + lane) / by;
    Term base = is_remainder ? integer(e, 0) : with(e, OP_SHR, low, __builtin_ctzll((uint64_t)by));
    *result = (Term){base.ref, PLICA_I64, false, 1, rises};
    return true;
}

// Terms with rises can be added and subtracted, and multiplied by small constants, lane by lane.
static Term guess_arithmetic(Guess *g, Op op, const Term *in) {
    enum { MOST_RISE = 1 << 20 };
    Emitter *e = g->e;
    bool has_rises = false;
    for (int at = 0; at < operators[op].arity; at++)
        has_rises |= in[at].rises != NULL;
    if (!has_rises)
        return emit_operation(e, op, PLICA_I64, in);
    int64_t factor = 0;
    bool scales = op == OP_MUL && is_uniform(in[1]) && known_integer(in[1].ref, &factor);
    if (!scales && op != OP_ADD && op != OP_SUB)
        return give_up(g);
    Range factors = {factor, factor};
    if (!is_near_zero(range_hull(factors, range_hull(lane_rises(e, in[0]), lane_rises(e, in[1]))), MOST_RISE))
        return give_up(g);
    int64_t *rises = NEW_ARRAY(e->arena, int64_t, e->lanes);
    for (int lane = 0; lane < e->lanes; lane++) {
        int64_t left = lane_rise(in[0], lane), right = lane_rise(in[1], lane);
        rises[lane] = scales ? left * factor : left + (op == OP_ADD ? right : -right);
    }
    Term base = binary(e, op, uniform(PLICA_I64, in[0].ref), uniform(PLICA_I64, in[1].ref));
    return (Term){base.ref, PLICA_I64, false, 1, rises};
}

static Term guess_operation(Guess *g, Op op, const Term *in) {
    Emitter *e = g->e;
    switch (op) {
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE: return guess_comparison(g, op, in[0], in[1]);
    case OP_MIN: return guess_choice(g, guess_comparison(g, OP_LE, in[0], in[1]), in[0], in[1]);
    case OP_MAX: return guess_choice(g, guess_comparison(g, OP_GE, in[0], in[1]), in[0], in[1]);
    case OP_SELECT: return guess_choice(g, in[0], in[1], in[2]);
    case OP_DIV:
    case OP_MOD: return in[1].step || in[0].rises ? give_up(g) : guess_division(g, op, in[0], in[1]);
    case OP_INSIDE: return in[1].step ? give_up(g) : (require_inside(g, in[0], in[1]), truth(e, true));
    case OP_CAST: return in[0];
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_MUL:
    case OP_LINEAR: return guess_arithmetic(g, op, in);
    default: break;
    }
    return give_up(g);
}

// ---- Values ----

// Whether a guess can stand for the value, as a bool or an i64.
static bool is_countable(const Value *value) {
    return value->type == PLICA_BOOL || value->type == PLICA_I64 ||
           (type_in(value->type, INTEGERS) && type_size(value->type) == 4);
}

// Whether the operation is on masks, or makes one without a vector of indices.
static bool is_cheap(const Emitter *e, const Node *node) {
    return values_last(node->operands)->type == PLICA_BOOL || compares_counter(e, node) ||
           (node->op == OP_INSIDE && term_of(e, operand(node, 0)).step == 1);
}

static Term guess(Guess *g, const Value *value);

static Term guess_node(Guess *g, const Node *node) {
    Emitter *e = g->e;
    const Value *result = node->results.items[0];
    Term in[3];
    bool moves = false, logical = true;
    EACH (part, node->operands) {
        in[part_at] = guess(g, part);
        moves |= in[part_at].step != 0;
        logical &= part->type == PLICA_BOOL;
    }
    g->divisions += (node->op == OP_DIV || node->op == OP_MOD) && !small_divisor(node);
    g->failed |= g->divisions > MOST_DIVISIONS;
    if (g->failed || is_border_op(node->op) || (node->op == OP_CAST && result->type == PLICA_BOOL))
        return give_up(g);
    Term with_rises;
    if (guess_rises(g, node, in[0], &with_rises))
        return with_rises;
    if (moves || logical || values_last(node->operands)->type == PLICA_I64)
        return moves ? guess_operation(g, node->op, in) : emit_operation(e, node->op, result->type, in);
    EACH (part, node->operands)
        in[part_at] = cast_term(e, part->type, in[part_at]);
    return emit_operation(e, node->op, result->type, in);
}

static Term guess(Guess *g, const Value *value) {
    Term term = term_of(g->e, value);
    if (g->failed || !is_countable(value))
        return give_up(g);
    bool is_computed = value->node && is_scalar_op(value->node->op);
    if (term.varying && (!is_computed || ++g->nodes > MOST_NODES))
        return give_up(g);
    g->saves |= term.varying && !is_cheap(g->e, value->node);
    term = term.varying ? guess_node(g, value->node) : term;
    if (term.varying || (term.step && value->type == PLICA_BOOL))
        return give_up(g);
    if (term.type != value->type) // the narrow integer must not have wrapped
        require_inside(g, term, integer(g->e, INT32_MAX));
    return value->type == PLICA_BOOL ? term : cast_term(g->e, PLICA_I64, term);
}

bool speculate(Emitter *e, Values values, Term *guesses, Term *holds) {
    Guess g = {e, truth(e, true), .failed = e->lanes == 1};
    EACH (value, values)
        guesses[value_at] = guess(&g, value);
    *holds = g.holds;
    return !g.failed && g.saves && take_shortcut(e, SWITCH_SPECULATE);
}

Term emit_again(Emitter *e, const Value *value) {
    Term in[3], term = term_of(e, value);
    if (!term.varying || compares_counter(e, value->node))
        return term;
    EACH (part, value->node->operands)
        in[part_at] = emit_again(e, part);
    return emit_operation(e, value->node->op, value->type, in);
}

Term speculate_condition(Emitter *e, const Value *condition) {
    Term likely, holds;
    if (!speculate(e, VALUES((Value *)condition), &likely, &holds))
        return term_of(e, condition);
    Variable outcome = variable(e, likely, true);
    Branch wrong = rarely_begin(e, unary(e, OP_NOT, holds));
    set(e, outcome, emit_again(e, condition));
    if_end(e, wrong);
    return get(e, outcome);
}
