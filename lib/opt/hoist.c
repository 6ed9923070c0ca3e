// Loop-invariant code motion. It takes array work out of the loops and kernels that it does not depend on:
//
//     for ... { let s = sum(a); ... }      ->      let s = if (the body runs) { sum(a) } else { 0 };  for ... { ... }
//
// The branch keeps the work, and its errors, away from a loop that has no trips. Work under a branch of the body waits
// likewise for a probe, which is a fold that finds whether any element takes that branch:
//
//     map(x, |v| if v > 0 { sum(a) } ...)  ->      let s = if any(x > 0) { sum(a) } else { 0 };  map(x, ...)
//
// Work that depends on only some of the counters goes into a table over those:
//
//     generate((h, w), |i, j| sum(m[i]))   ->      let s = generate(h, |i| sum(m[i]));  generate((h, w), |i, j| s[i])
//
// So does work that depends on all of them but not on the next loop out, which the table leaves in the next round.
//
// A `while` is rotated, so that its first test is made once and serves both the branch and the loop:
//
//     while test(x) { x = step(x); }       ->      var go = test(x);  ...  while go { x = step(x); go = test(x); }
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/invariance.h"
#include "lib/analysis/repeatable.h"
#include "lib/analysis/sinks.h"
#include "lib/opt/rewrite.h"

// What stands for a node's results once it has left its loop.
typedef struct Hoisted {
    Values values;
    Values counters; // of the old loop; the values are tables over these
} Hoisted;

typedef struct Hoister {
    Rewriter r;
    const Function *function; // the old one
    Invariance invariance;
    bool adds_kernels; // whether probes and tables are allowed
    bool has_moved;
    bool *needed;     // by value: a WHILE uses it after its test
    Hoisted *hoisted; // by node
    Nodes absent;     // the nodes that have left the loops which are being copied
} Hoister;

// The nodes of one region that leave a loop together.
typedef struct NodeGroup {
    const Node *loop;
    const Region *region; // the loop's body, or a side of a branch there
    const Node *end;      // if not NULL, only nodes before this one belong
    Variation allowed;    // what they may change with
} NodeGroup;

static bool is_hoisted(const Hoister *h, const Node *node) {
    return h->hoisted[node->id].values.count > 0;
}

static bool is_branch(NodeGroup group) {
    return group.region != group.loop->body;
}

// For a group in a branch: the like nodes that precede that branch.
static NodeGroup before_branch(NodeGroup group) {
    const Node *branch = group.region->owner;
    return (NodeGroup){group.loop, branch->parent, branch, group.allowed};
}

static Variation every_counter(const Node *loop) {
    return (1U << counters_of(loop).count) - 1;
}

static Values counters_among(Hoister *h, const Node *loop, Variation chosen) {
    Values counters = {0};
    EACH (counter, counters_of(loop))
        if (chosen >> counter_at & 1)
            PUSH(h->r.b.arena, counters, counter);
    return counters;
}

static Values limits_of(Hoister *h, Values counters) {
    Values limits = {0};
    EACH (counter, counters)
        PUSH(h->r.b.arena, limits, counter_limit(counter));
    return limits;
}

// ---- What leaves ----

// All the group's nodes, cheap ones and checks included.
static Nodes nodes_of(Hoister *h, NodeGroup group) {
    Nodes nodes = {0};
    EACH (node, group.region->nodes) {
        if (node == group.end)
            break;
        if (varies_only(&h->invariance, node, group.allowed))
            PUSH(h->r.b.arena, nodes, node);
    }
    return nodes;
}

// A table of arrays is allowed only if it has the shape of an array that the loop reads or makes anyway, so that it
// cannot raise the order of the memory that a program takes.
static bool fits_table(Hoister *h, NodeGroup group, const Value *array) {
    Arena *arena = h->r.b.arena;
    Values shape = values_join(arena, limits_of(h, counters_among(h, group.loop, group.allowed)), array->shape);
    Values others = values_join(arena, free_values(&h->invariance.finder, group.loop), results_of(arena, group.loop));
    EACH (size, array->shape)
        if (is_within(size, group.loop->body))
            return false;
    EACH (other, others)
        if (values_equal(other->shape, shape))
            return !is_branch(group);
    return false;
}

// A loop may run over far more elements than memory could hold. So a table must be bounded by the program's data,
// unless each of its entries saves whole passes over some array. That of the work before a branch saves none.
static bool affords_table(Hoister *h, NodeGroup group, const Node *node) {
    Values sizes = limits_of(h, counters_among(h, group.loop, group.allowed));
    return is_bounded_by_data(h->function, sizes) || (!group.end && has_unbounded_array_work(node));
}

// Whether the results of this node of the group are kept for the body. The body computes the others' again.
static bool is_kept(Hoister *h, NodeGroup group, const Node *node) {
    Values results = results_of(h->r.b.arena, node);
    if (!results.count || is_hoisted(h, node) || !is_worth_keeping(node))
        return false;
    if (!(group.allowed & WITH_COUNTERS))
        return true;
    EACH (result, results)
        if (result->rank && (!fits_table(h, group, result) || (!has_unbounded_work(node) && is_repeatable(node))))
            return false;
    return affords_table(h, group, node);
}

static Nodes kept_nodes(Hoister *h, NodeGroup group) {
    Nodes nodes = nodes_of(h, group), kept = {0};
    EACH (node, nodes)
        if (is_kept(h, group, node))
            PUSH(h->r.b.arena, kept, node);
    return kept;
}

// Whether all that would be computed both ahead of the loop and in it is cheap, and gives the same bits in both places.
static bool copies_agree(Hoister *h, NodeGroup group) {
    Nodes nodes = nodes_of(h, group);
    EACH (node, nodes) {
        bool is_done_twice = !is_hoisted(h, node) && !is_kept(h, group, node);
        bool doubles_the_work = group.end && has_unbounded_work(node) && !affords_table(h, group, node);
        if (is_done_twice && (doubles_the_work || !is_repeatable(node)))
            return false;
    }
    return true;
}

// What the conditions on the way to the group change with.
static Variation variation_of_path(const Hoister *h, NodeGroup group) {
    Variation variation = 0;
    for (; is_branch(group); group = before_branch(group))
        variation |= variation_of(&h->invariance, group.loop, operand(group.region->owner, 0));
    return variation;
}

static bool needs_probe(const Hoister *h, NodeGroup group) {
    return variation_of_path(h, group) & ~group.allowed;
}

// ---- Ahead of the loop ----

static Node *begin_kernel_over(Hoister *h, Values counters) {
    Node *kernel = ir_begin_kernel(&h->r.b, copies_of(&h->r, limits_of(h, counters)), NULL);
    set_copies(&h->r, counters, kernel->body->parameters);
    return kernel;
}

// Ends a branch that gives `values` if its condition holds, and otherwise something that nothing will read.
static Values end_guard(Builder *b, Node *guard, Values values) {
    ir_else(b, guard);
    return ir_end_if(b, guard, values, placeholders_like(b, values));
}

static void copy_nodes_of(Hoister *h, NodeGroup group) {
    Nodes nodes = nodes_of(h, group);
    EACH (node, nodes)
        rewrite_node(&h->r, node);
}

// Copies the group and all that leads up to it, where the branches on the way are known to be taken.
static void copy_path(Hoister *h, NodeGroup group) {
    if (is_branch(group))
        copy_path(h, before_branch(group));
    copy_nodes_of(h, group);
}

// Begins a copy of each branch on the way to the group.
static void open_path(Hoister *h, NodeGroup group, Nodes *guards) {
    if (!is_branch(group))
        return;
    Builder *b = &h->r.b;
    const Node *branch = group.region->owner;
    open_path(h, before_branch(group), guards);
    copy_nodes_of(h, before_branch(group));
    Value *condition = copy_of(&h->r, operand(branch, 0));
    Node *guard = ir_begin_if(b, group.region == branch->body ? condition : ir_unary(b, OP_NOT, condition));
    PUSH(b->arena, *guards, guard);
}

// Whether the body enters the group's region, for the counters as they are now copied.
static Value *enters(Hoister *h, NodeGroup group) {
    Builder *b = &h->r.b;
    Nodes guards = {0};
    open_path(h, group, &guards);
    Node *last = guards.items[--guards.count];
    Value *entered = operand(last, 0);
    end_guard(b, last, NO_VALUES);
    EACH_REVERSED (guard, guards)
        entered = end_guard(b, guard, VALUES(entered)).items[0];
    return entered;
}

// Whether the body enters the group's region for any value of the counters that the group does not depend on.
static Value *probe(Hoister *h, NodeGroup group) {
    Builder *b = &h->r.b;
    Value *no = ir_bool(b, false);
    Region *either = ir_begin_operator(b, VALUES(no));
    ir_end_operator(b, either, VALUES(ir_apply(b, OP_OR, either->parameters)));
    Node *kernel = begin_kernel_over(h, counters_among(h, group.loop, ~group.allowed));
    group.allowed |= WITH_COUNTERS;
    Value *any = ir_fold(b, VALUES(enters(h, group)), VALUES(no), either, (Traits){.whole = true}).items[0];
    ir_end_kernel(b, kernel);
    return any;
}

// Computes the group where the body would, and returns the results of the `kept` nodes.
static Values compute_group(Hoister *h, NodeGroup group, Nodes kept) {
    Builder *b = &h->r.b;
    Node *guard = NULL;
    if (is_branch(group))
        guard = ir_begin_if(b, needs_probe(h, group) ? probe(h, group) : enters(h, group));
    copy_path(h, group);
    Values made = {0};
    EACH (node, kept)
        made = values_join(b->arena, made, copies_of(&h->r, results_of(b->arena, node)));
    return guard ? end_guard(b, guard, made) : made;
}

static Values tabulate_group(Hoister *h, NodeGroup group, Nodes kept, Values counters) {
    Builder *b = &h->r.b;
    Node *kernel = begin_kernel_over(h, counters);
    Values made = compute_group(h, group, kept), tables = {0};
    EACH (node, kept) {
        Values results = results_of(b->arena, node);
        EACH (result, results) {
            // A size has left its checks behind, and may be negative. Those checks then fail.
            Values sizes = copies_of(&h->r, result->shape);
            EACH (size, sizes)
                sizes.items[size_at] = ir_binary(b, OP_MAX, size, ir_index(b, 0));
            Value *table = ir_store(b, VALUES(made.items[tables.count]), sizes, (Traits){0}).items[0];
            PUSH(b->arena, tables, table);
        }
    }
    ir_end_kernel(b, kernel);
    return tables;
}

// Copies the group ahead of its loop, in a branch on `runs`.
static void hoist(Hoister *h, NodeGroup group, Value *runs) {
    Builder *b = &h->r.b;
    Nodes kept = kept_nodes(h, group);
    if (!kept.count)
        return;
    Values counters = counters_among(h, group.loop, group.allowed);
    b->site = kept.items[0]->site;
    Node *guard = ir_begin_if(b, runs);
    Values made = counters.count ? tabulate_group(h, group, kept, counters) : compute_group(h, group, kept);
    made = end_guard(b, guard, made);
    EACH (node, kept) {
        int width = results_of(b->arena, node).count;
        h->hoisted[node->id] = (Hoisted){values_slice(made, 0, width), counters};
        made = values_from(made, width);
        PUSH(b->arena, h->absent, node);
    }
    h->has_moved = true;
}

// ---- Loops with counters ----

// Whether a FOR or a KERNEL runs its body.
static Value *body_runs(Hoister *h, const Node *loop) {
    Builder *b = &h->r.b;
    Value *runs = ir_bool(b, true);
    EACH (counter, counters_of(loop))
        runs = ir_binary(b, OP_AND, runs, ir_binary(b, OP_GT, copy_of(&h->r, counter_limit(counter)), ir_index(b, 0)));
    return runs;
}

// The work that leads up to a group's branch is needed both for the group and in the body, so it leaves first.
static NodeGroup leading_work(const Hoister *h, NodeGroup group) {
    NodeGroup leading = before_branch(group);
    leading.allowed |= needs_probe(h, group) ? every_counter(group.loop) : 0;
    return leading;
}

static void hoist_with_path(Hoister *h, NodeGroup group) {
    if (is_branch(group))
        hoist_with_path(h, leading_work(h, group));
    hoist(h, group, body_runs(h, group.loop));
}

static bool path_agrees(Hoister *h, NodeGroup group) {
    return copies_agree(h, group) && (!is_branch(group) || path_agrees(h, leading_work(h, group)));
}

// The walker's loops are left to memoise_invariants(), which needs no kernel.
static bool can_probe(const Hoister *h, NodeGroup group) {
    bool is_walked = group.loop->op == OP_FOR && !enclosing_kernel(group.loop->parent);
    bool has_other_counters = every_counter(group.loop) & ~group.allowed;
    return !is_walked && has_other_counters && !(variation_of_path(h, group) & WITH_STATE);
}

static bool varies_with_outer_loop(Hoister *h, const Node *loop) {
    Values uses = free_values(&h->invariance.finder, loop);
    EACH (value, uses)
        if (variation_of(&h->invariance, loop, value))
            return true;
    return false;
}

// Whether a table or a probe for the group would save more than it costs.
static bool gains_by_leaving(Hoister *h, NodeGroup group) {
    Nodes kept = kept_nodes(h, group);
    bool is_unbounded = false;
    EACH (node, kept)
        is_unbounded |= has_unbounded_work(node);
    if (!is_unbounded || (needs_probe(h, group) && !can_probe(h, group)))
        return false;
    return (group.allowed & WITH_OUTER_LOOP || varies_with_outer_loop(h, group.loop)) && path_agrees(h, group);
}

static void hoist_lazily(Hoister *h, const Node *loop, const Region *region) {
    // A set of counters comes after all its subsets.
    Variation every = every_counter(loop);
    for (Variation counters = 0; counters <= every; counters++) {
        NodeGroup group = {loop, region, NULL, counters == every ? every : counters | WITH_OUTER_LOOP};
        bool is_met = false;
        EACH (node, region->nodes)
            is_met |= (h->invariance.variations[node->id] & ~WITH_OUTER_LOOP) == counters && is_worth_keeping(node);
        if (is_met && gains_by_leaving(h, group) && may_apply(&h->r, SWITCH_HOIST_LAZILY))
            hoist_with_path(h, group);
    }
    EACH (node, region->nodes) {
        if (node->op != OP_IF || is_hoisted(h, node))
            continue;
        hoist_lazily(h, loop, node->body);
        hoist_lazily(h, loop, node->otherwise);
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
    bool *wanted = NEW_ARRAY(h->invariance.finder.arena, bool, nodes.count);
    int test = test_position(loop);
    note_needed(h->needed, loop->body->yields);
    EACH_REVERSED (node, nodes) {
        Values made = results_of(h->invariance.finder.arena, node);
        wanted[node_at] = node_at > test;
        EACH (value, made)
            wanted[node_at] |= h->needed[value->id];
        if (wanted[node_at])
            note_needed(h->needed, free_values(&h->invariance.finder, node));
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

// What precedes the test runs even when the body does not.
static void hoist_from_while(Hoister *h, NodeGroup invariants) {
    Rewriter *r = &h->r;
    const Node *loop = invariants.loop;
    NodeGroup before_test = invariants;
    before_test.end = loop->body->nodes.items[test_position(loop)];
    hoist(h, before_test, ir_bool(&r->b, true));
    r->b.site = loop->site;
    if (!kept_nodes(h, invariants).count) {
        copy_node(r, loop);
        return;
    }
    Value *first_test = test_state(r, loop, copies_of(r, loop->operands));
    hoist(h, invariants, first_test);
    r->b.site = loop->site;
    copy_rotated(h, loop, first_test);
}

// ---- Any loop ----

static Value *look_up(Rewriter *r, Value *table, Values counters) {
    Builder *b = &r->b;
    Values index = copies_of(r, counters);
    if (!index.count || table->rank == index.count)
        return index.count ? ir_read(b, table, index) : table;
    Node *row = ir_begin_kernel(b, values_from(table->shape, index.count), NULL);
    Value *element = ir_read(b, table, values_join(b->arena, index, row->body->parameters));
    Value *stored = ir_store(b, VALUES(element), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(b, row);
    return stored;
}

// The cheap invariants are copied into the body as well, where pruning drops those that nothing needs.
static bool prints_before_test(const Node *loop) {
    bool prints = false;
    EACH (node, loop->body->nodes) {
        if (node->op == OP_TEST)
            return prints;
        prints |= node->traits.prints;
    }
    return false;
}

static void copy_loop_without_invariants(Hoister *h, const Node *loop) {
    Rewriter *r = &h->r;
    NodeGroup invariants = {loop, loop->body, NULL, WITH_OUTER_LOOP};
    bool has_steps = weigh_node(loop).externs || prints_before_test(loop);
    bool may_leave = !(loop->op == OP_WHILE && has_steps);
    bool leaves = may_leave && kept_nodes(h, invariants).count && may_apply(r, SWITCH_HOIST);
    if (leaves && loop->op == OP_WHILE) {
        hoist_from_while(h, invariants);
        return;
    }
    if (leaves)
        hoist(h, invariants, body_runs(h, loop));
    if (h->adds_kernels && counters_of(loop).count && !has_steps)
        hoist_lazily(h, loop, loop->body);
    r->b.site = loop->site;
    copy_node(r, loop);
}

static bool hoist_node(Rewriter *r, const Node *node) {
    Hoister *h = (Hoister *)r;
    if (is_hoisted(h, node)) {
        Hoisted hoisted = h->hoisted[node->id];
        Values results = results_of(r->b.arena, node);
        EACH (result, results)
            set_copies(r, VALUES(result), VALUES(look_up(r, hoisted.values.items[result_at], hoisted.counters)));
        return true;
    }
    if (!has_nested_work(node))
        return false;
    int already_absent = h->absent.count;
    find_variations(&h->invariance, node);
    copy_loop_without_invariants(h, node);
    while (h->absent.count > already_absent)
        h->hoisted[h->absent.items[--h->absent.count]->id] = (Hoisted){0};
    return true;
}

static bool has_work_in_loop(const Node *node) {
    return loop_around(node) && is_worth_keeping(node);
}

static Function *hoist_all(Arena *arena, Function *function, bool adds_kernels) {
    if (!any_node(function->body, has_work_in_loop))
        return NULL;
    Hoister h = {.r.hook = hoist_node,
                 .function = function,
                 .invariance = begin_invariance(arena, function),
                 .adds_kernels = adds_kernels};
    h.needed = NEW_ARRAY(arena, bool, function->value_count);
    h.hoisted = NEW_ARRAY(arena, Hoisted, function->node_count);
    Function *copy = rewrite(&h.r, arena, function);
    return h.has_moved ? copy : NULL;
}

Function *hoist_invariants(Arena *arena, Function *function) {
    return hoist_all(arena, function, true);
}

Function *hoist_for_blocks(Arena *arena, Function *function) {
    return hoist_all(arena, function, false);
}
