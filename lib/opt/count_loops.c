// A WHILE that only counts becomes a FOR, whose trips are known before it starts:
//
//     var t = a; while t < b { ...; t += 1; }        for k in 0..max(b - a, 0) { let t = a + k; ... }
#include "lib/opt/passes.h"

#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// A loop that goes on while `low < high`, or `low <= high`. One of the two is its counter, and the other is invariant.
typedef struct Counting {
    const Value *low, *high;
    bool is_strict;
    int field;    // of the state, that is the counter
    int64_t step; // what each trip adds to the counter; it is positive if that is `low`
} Counting;

// The loop's TEST, if no step that could fail or take time stands before it; or NULL.
static const Node *opening_test(const Node *loop) {
    EACH (node, loop->body->nodes)
        if (!is_scalar_op(node->op) && node->op != OP_DIM)
            return node->op == OP_TEST ? node : NULL;
    return NULL;
}

// Whether the counter passes `limit` before it could wrap round.
static bool cannot_wrap(const Counting *c, const Value *limit) {
    if (c->step > 0)
        return limit->range.high <= INT64_MAX - (c->step - c->is_strict);
    return limit->range.low >= INT64_MIN - (c->step + c->is_strict);
}

// Returns false if `condition` is no comparison of order.
static bool find_ends(const Value *condition, Counting *c) {
    bool is_less = made_by(condition, OP_LT) || made_by(condition, OP_LE);
    if (!is_less && !made_by(condition, OP_GT) && !made_by(condition, OP_GE))
        return false;
    c->low = operand(condition->node, !is_less);
    c->high = operand(condition->node, is_less);
    c->is_strict = made_by(condition, OP_LT) || made_by(condition, OP_GT);
    return true;
}

static bool find_counting(const Node *loop, Counting *c) {
    const Node *test = loop->op == OP_WHILE ? opening_test(loop) : NULL;
    if (!test || !find_ends(operand(test, 0), c))
        return false;
    bool counts_down = !is_within(c->low, loop->body);
    const Value *counter = counts_down ? c->high : c->low, *limit = counts_down ? c->low : c->high;
    c->field = values_find(loop_state(loop), counter);
    if (c->field < 0 || counter->type != PLICA_I64 || is_within(limit, loop->body))
        return false;
    Affine next = affine_of(loop->body->yields.items[c->field], loop->body);
    c->step = next.constant;
    bool adds_step =
        next.count == 1 && find_summand(&next, counter) == 0 && is_near_zero((Range){c->step, c->step}, INT32_MAX);
    return adds_step && (counts_down ? c->step < 0 : c->step > 0) && cannot_wrap(c, limit);
}

static Value *count_trips(Rewriter *r, const Counting *c, Value *first) {
    Builder *b = &r->b;
    Value *end = copy_of(r, c->step > 0 ? c->high : c->low);
    if (!c->is_strict)
        end = ir_binary(b, OP_ADD, end, ir_index(b, c->step > 0 ? 1 : -1));
    return ir_trip_count(b, first, end, ir_index(b, c->step));
}

static Value *counter_after(Builder *b, const Counting *c, Value *first, Value *trips) {
    return ir_binary(b, OP_ADD, first, ir_binary(b, OP_MUL, trips, ir_index(b, c->step)));
}

// The old counter stays in the state, where nothing uses it, until it is pruned.
static bool count_loop(Rewriter *r, const Node *node) {
    Builder *b = &r->b;
    Counting c;
    if (!find_counting(node, &c) || !may_apply(r, SWITCH_COUNT_LOOPS))
        return false;
    Values initial = copies_of(r, node->operands);
    Value *first = initial.items[c.field], *trips = count_trips(r, &c, first);
    Node *loop = ir_begin_loop(b, trips, initial, r->fixed_axes[node->id]);
    set_copies(r, loop_state(node), loop_state(loop));
    r->copies[loop_state(node).items[c.field]->id] = counter_after(b, &c, first, loop->body->parameters.items[0]);
    EACH (inner, node->body->nodes)
        if (inner->op != OP_TEST)
            rewrite_node(r, inner);
    set_copies(r, node->results, ir_end_loop(b, loop, copies_of(r, node->body->yields)));
    r->copies[node->results.items[c.field]->id] =
        counter_after(b, &c, first, ir_binary(b, OP_MAX, trips, ir_index(b, 0)));
    return true;
}

static void note_counting(const Node *node, void *found) {
    *(bool *)found |= find_counting(node, &(Counting){0});
}

bool has_counting_while(const Function *function) {
    bool found = false;
    walk_region(function->body, note_counting, &found);
    return found;
}

Function *count_loops(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = count_loop}, arena, function);
}
