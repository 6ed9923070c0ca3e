// Loop-invariant code motion. It takes array work out of the loops and kernels that it does not depend on:
//
//     for ... { let s = sum(a); ... }      ->      let s = if (the body runs) { sum(a) } else { 0 };  for ... { ... }
//
// The branch keeps the work, and its errors, away from a loop that has no trips. This runs before fusion, while every
// node still stands behind checks of its own operands, which are then as invariant as it is and go along.
//
// A `while` is rotated, so that its first test is made once and serves both the branch and the loop:
//
//     while test(x) { x = step(x); }       ->      var go = test(x);  ...  while go { x = step(x); go = test(x); }
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// A map that costs less than this is better fused into the loop than stored.
enum { LEAST_MAP_COST = 8 };

typedef struct Hoister {
    Rewriter r;
    FreeFinder finder;
    bool *invariant; // by value, within its own region
    bool *needed;    // by value: a WHILE uses it after its test
    Values *hoisted; // by node: what stands for its results, once it has left its loop
} Hoister;

static bool uses_only_invariants(Hoister *h, const Node *node) {
    if (node->op == OP_TEST || is_collective(node))
        return false;
    Values uses = free_values(&h->finder, node);
    EACH (value, uses)
        if (value->region == node->parent && !h->invariant[value->id])
            return false;
    return true;
}

static bool is_worth_hoisting(const Node *node) {
    if (node->op != OP_KERNEL)
        return node->op == OP_SORT || node->op == OP_ARGSORT || is_loop(node) || weigh_node(node).kernels;
    Sinks sinks = sinks_of(node);
    Weight weight = weigh_region(node->body);
    bool combines = sinks.folds_whole || works_by_rows(sinks) || sinks.collides;
    bool is_costly = weight.loops || weight.kernels || weight.cost >= LEAST_MAP_COST;
    return combines || is_costly;
}

// The body's invariant nodes, or none if none of them is worth it.
static Nodes find_invariants(Hoister *h, const Region *body) {
    Nodes nodes = {0};
    bool worth = false;
    EACH (node, body->nodes) {
        if (weigh_node(node).externs)
            break;
        if (!uses_only_invariants(h, node))
            continue;
        Values made = results_of(h->finder.arena, node);
        EACH (value, made)
            h->invariant[value->id] = true;
        PUSH(h->finder.arena, nodes, node);
        worth |= made.count && is_worth_hoisting(node);
    }
    return worth ? nodes : (Nodes){0};
}

// Whether a FOR or a KERNEL runs its body.
static Value *body_runs(Rewriter *r, const Node *node) {
    Value *runs = ir_bool(&r->b, true);
    EACH (size, node->op == OP_FOR ? values_slice(node->operands, 0, 1) : kernel_sizes(node))
        runs = ir_binary(&r->b, OP_AND, runs, ir_binary(&r->b, OP_GT, copy_of(r, size), ir_index(&r->b, 0)));
    return runs;
}

static Value *placeholder(Builder *b, const Value *like) {
    Values sizes = {0};
    for (int axis = 0; axis < like->rank; axis++)
        PUSH(b->arena, sizes, ir_index(b, 0));
    return like->rank ? ir_blank(b, like->type, sizes) : ir_constant(b, like->type, (Scalar){0});
}

// What precedes a WHILE's test runs even when the body does not.
static bool always_runs(const Node *node) {
    EACH (other, node->parent->nodes)
        if (other == node || other->op == OP_TEST)
            return other == node && node->parent->owner->op == OP_WHILE;
    return false;
}

// Copies the invariants ahead of their loop, in a branch on `condition`. With `before_test`, only those are copied that
// precede the test of a WHILE.
static void hoist(Hoister *h, Nodes invariants, Value *condition, bool before_test) {
    Builder *b = &h->r.b;
    Node *branch = ir_begin_if(b, condition);
    Values made = {0}, unused = {0};
    Nodes leaving = {0};
    EACH (node, invariants) {
        if (before_test && !always_runs(node))
            break;
        rewrite_node(&h->r, node);
        if (is_worth_hoisting(node) && !h->hoisted[node->id].count) {
            PUSH(b->arena, leaving, node);
            made = values_join(b->arena, made, copies_of(&h->r, results_of(b->arena, node)));
        }
    }
    ir_else(b, branch);
    EACH (value, made)
        PUSH(b->arena, unused, placeholder(b, value));
    made = ir_end_if(b, branch, made, unused);
    EACH (node, leaving) {
        h->hoisted[node->id] = values_slice(made, 0, results_of(b->arena, node).count);
        made = values_from(made, h->hoisted[node->id].count);
    }
}

// ---- Loops with a test ----

static int test_position(const Node *loop) {
    int position = 0;
    while (loop->body->nodes.items[position]->op != OP_TEST)
        position++;
    return position;
}

// Copies what precedes a WHILE's test, for this state, and returns the condition.
static Value *test_state(Rewriter *r, const Node *loop, Values state) {
    int test = test_position(loop);
    set_copies(r, loop->body->parameters, state);
    for (int at = 0; at < test; at++)
        rewrite_node(r, loop->body->nodes.items[at]);
    return copy_of(r, operand(loop->body->nodes.items[test], 0));
}

static void note_needed(bool *needed, Values values) {
    EACH (value, values)
        needed[value->id] = true;
}

// Says, by position, which nodes a trip needs once it has passed its test: all that follow the test, and those before
// it whose results they use.
static const bool *nodes_after_test(Hoister *h, const Node *loop) {
    Nodes nodes = loop->body->nodes;
    bool *wanted = NEW_ARRAY(h->finder.arena, bool, nodes.count);
    int test = test_position(loop);
    note_needed(h->needed, loop->body->yields);
    EACH_REVERSED (node, nodes) {
        Values made = results_of(h->finder.arena, node);
        wanted[node_at] = node_at > test;
        EACH (value, made)
            wanted[node_at] |= h->needed[value->id];
        if (wanted[node_at])
            note_needed(h->needed, free_values(&h->finder, node));
    }
    return wanted;
}

static void copy_rotated(Hoister *h, const Node *loop, Value *first_test) {
    Rewriter *r = &h->r;
    Arena *arena = r->b.arena;
    const bool *wanted = nodes_after_test(h, loop);
    Values initial = values_join(arena, copies_of(r, loop->operands), VALUES(first_test));
    Node *rotated = ir_begin_loop(&r->b, NULL, initial, r->fixed_axes[loop->id]);
    set_copies(r, loop->body->parameters, rotated->body->parameters);
    ir_test(&r->b, values_last(rotated->body->parameters));
    EACH (node, loop->body->nodes)
        if (wanted[node_at])
            rewrite_node(r, node);
    Values next = copies_of(r, loop->body->yields);
    next = values_join(arena, next, VALUES(test_state(r, loop, next)));
    set_copies(r, loop->results, ir_end_loop(&r->b, rotated, next));
}

static bool leaves_after_test(Nodes invariants) {
    EACH (node, invariants)
        if (!always_runs(node) && is_worth_hoisting(node))
            return true;
    return false;
}

static void hoist_from_while(Hoister *h, const Node *loop, Nodes invariants) {
    Rewriter *r = &h->r;
    hoist(h, invariants, ir_bool(&r->b, true), true);
    if (!leaves_after_test(invariants)) {
        r->b.site = loop->site;
        copy_node(r, loop);
        return;
    }
    Value *first_test = test_state(r, loop, copies_of(r, loop->operands));
    hoist(h, invariants, first_test, false);
    r->b.site = loop->site;
    copy_rotated(h, loop, first_test);
}

// ---- Any loop ----

// The cheap invariants are copied into the body as well, where pruning drops those that nothing needs.
static bool hoist_node(Rewriter *r, const Node *node) {
    Hoister *h = (Hoister *)r;
    if (h->hoisted[node->id].count) {
        set_copies(r, results_of(r->b.arena, node), h->hoisted[node->id]);
        return true;
    }
    Weight weight = is_loop(node) || node->op == OP_KERNEL ? weigh_region(node->body) : (Weight){0};
    bool hides_steps = node->op == OP_WHILE && weight.externs;
    bool has_array_work = weight.arrays || weight.kernels || weight.loops;
    Nodes invariants = has_array_work && !hides_steps ? find_invariants(h, node->body) : (Nodes){0};
    if (!invariants.count || !may_apply(r, SWITCH_HOIST))
        return false;
    if (node->op == OP_WHILE) {
        hoist_from_while(h, node, invariants);
    } else {
        hoist(h, invariants, body_runs(r, node), false);
        r->b.site = node->site;
        copy_node(r, node);
    }
    EACH (invariant, invariants)
        h->hoisted[invariant->id] = NO_VALUES;
    return true;
}

Function *hoist_invariants(Arena *arena, Function *function) {
    Hoister h = {.r.hook = hoist_node, .finder = free_finder(arena, function)};
    h.invariant = NEW_ARRAY(arena, bool, function->value_count);
    h.needed = NEW_ARRAY(arena, bool, function->value_count);
    h.hoisted = NEW_ARRAY(arena, Values, function->node_count);
    return rewrite(&h.r, arena, function);
}
