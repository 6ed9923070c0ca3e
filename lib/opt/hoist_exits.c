// A `break` in the middle of a loop clears a flag, which the next trip tests. Lanes then pay in every trip for the flag
// and for choosing between two states. So the test looks ahead, and the trip that would leave runs after the loop:
//
//     while going && t { a; if c { going = false; } else { b; } }
//
//     while t && { a; !c } { b; }
//     if t { a; }
//
// All that `a` may do is compute scalars. A read would need a guard, which costs varying lanes more than the flag does.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// The body is compiled twice, and a longer one hardly feels the flag.
enum { MOST_NODES = 150 };

typedef struct Exit {
    int flag;               // in the state
    const Value *condition; // a trip clears the flag just when this has the value `leaves`
    bool leaves;
    const Node *test;
    Nodes before, ahead, rest; // the body's nodes: those before its test, those up to the condition, and the others
} Exit;

// ---- Finding the exit ----

// The field of the state that starts as true and that `condition` requires, or -1.
static int required_flag(const Node *loop, Value *condition) {
    EACH (required, made_by(condition, OP_AND) ? condition->node->operands : VALUES(condition)) {
        int flag = values_find(loop_state(loop), required);
        if (flag >= 0 && is_integer(loop_initial(loop).items[flag], true))
            return flag;
    }
    return -1;
}

// Looks through negations, and through branches that only report which way they went.
static void trace_condition(Exit *exit, const Value *value, bool leaves) {
    const Node *node = value->node;
    exit->condition = value;
    exit->leaves = leaves;
    if (made_by(value, OP_NOT))
        trace_condition(exit, operand(node, 0), !leaves);
    if (!made_by(value, OP_IF))
        return;
    const Value *yes = node->body->yields.items[value->position], *no = node->otherwise->yields.items[value->position];
    if (is_constant(yes) && is_constant(no) && is_integer(yes, true) != is_integer(no, true))
        trace_condition(exit, operand(node, 0), is_integer(yes, leaves));
}

static bool is_small_loop(const Node *loop) {
    if (loop->op != OP_WHILE || !enclosing_kernel(loop->parent))
        return false;
    EACH (state, loop_state(loop))
        if (state->rank)
            return false;
    Weight weight = weigh_region(loop->body);
    return !weight.loops && !weight.kernels && !weight.arrays && weight.nodes <= MOST_NODES;
}

static bool is_harmless(const Node *node) {
    return is_scalar_op(node->op) || node->op == OP_DIM;
}

static bool find_exit(const Node *loop, Exit *exit) {
    if (!is_small_loop(loop))
        return false;
    Nodes nodes = loop->body->nodes;
    int at = 0;
    while (is_harmless(nodes.items[at]))
        at++;
    *exit = (Exit){.test = nodes.items[at], .before = {nodes.items, at}};
    if (exit->test->op != OP_TEST || (exit->flag = required_flag(loop, operand(exit->test, 0))) < 0)
        return false;
    trace_condition(exit, loop->body->yields.items[exit->flag], false);
    for (int first = ++at; at < nodes.count; at++) {
        const Node *node = nodes.items[at];
        if (!is_harmless(node))
            return false;
        exit->ahead = (Nodes){nodes.items + first, at + 1 - first};
        exit->rest = (Nodes){nodes.items + at + 1, nodes.count - at - 1};
        if (node == exit->condition->node)
            return true;
    }
    return false;
}

// ---- The rewrite ----

static void rewrite_nodes(Rewriter *r, Nodes nodes) {
    EACH (node, nodes)
        rewrite_node(r, node);
}

// Has the rest of the trip take the condition for a constant, and likewise those of several exits that it joins.
static void assume(Rewriter *r, const Node *loop, const Value *condition, bool holds) {
    if (!condition->node || condition->node->parent != loop->body)
        return;
    r->copies[condition->id] = ir_bool(&r->b, holds);
    if (made_by(condition, OP_SELECT) && is_integer(operand(condition->node, 1), !holds)) {
        assume(r, loop, operand(condition->node, 0), false);
        assume(r, loop, operand(condition->node, 2), holds);
    }
}

// The flag stays in the state, where nothing uses it, until it is pruned.
static void take_state(Rewriter *r, const Node *loop, const Exit *exit, Values state) {
    set_copies(r, loop_state(loop), state);
    r->copies[loop_state(loop).items[exit->flag]->id] = ir_bool(&r->b, true);
    rewrite_nodes(r, exit->before);
}

static Values copy_all_but_last_trip(Rewriter *r, const Node *node, const Exit *exit) {
    Builder *b = &r->b;
    Node *loop = ir_begin_loop(b, NULL, copies_of(r, node->operands), r->fixed_axes[node->id]);
    take_state(r, node, exit, loop_state(loop));
    rewrite_nodes(r, exit->ahead);
    Value *condition = copy_of(r, exit->condition), *stays = exit->leaves ? ir_unary(b, OP_NOT, condition) : condition;
    ir_test(b, ir_binary(b, OP_AND, copy_of(r, operand(exit->test, 0)), stays));
    assume(r, node, exit->condition, !exit->leaves);
    rewrite_nodes(r, exit->rest);
    return ir_end_loop(b, loop, copies_of(r, node->body->yields));
}

static Values copy_last_trip(Rewriter *r, const Node *node, const Exit *exit, Values state) {
    take_state(r, node, exit, state);
    Values unchanged = copies_of(r, loop_state(node));
    Node *branch = ir_begin_if(&r->b, copy_of(r, operand(exit->test, 0)));
    rewrite_nodes(r, exit->ahead);
    r->copies[exit->condition->id] = ir_bool(&r->b, exit->leaves);
    rewrite_nodes(r, exit->rest);
    Values last = copies_of(r, node->body->yields);
    ir_else(&r->b, branch);
    return ir_end_if(&r->b, branch, last, unchanged);
}

static bool hoist_exit(Rewriter *r, const Node *node) {
    Exit exit;
    if (!find_exit(node, &exit) || !may_apply(r, SWITCH_HOIST_EXITS))
        return false;
    set_copies(r, node->results, copy_last_trip(r, node, &exit, copy_all_but_last_trip(r, node, &exit)));
    return true;
}

static void note_exit(const Node *node, void *found) {
    *(bool *)found |= find_exit(node, &(Exit){0});
}

Function *hoist_exits(Arena *arena, Function *function) {
    bool found = false;
    walk_region(function->body, note_exit, &found);
    return found && is_enabled(function->switches, SWITCH_HOIST_EXITS)
               ? rewrite(&(Rewriter){.hook = hoist_exit}, arena, function)
               : NULL;
}
