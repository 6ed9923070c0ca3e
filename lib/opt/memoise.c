// Invariant work under a branch cannot leave a serial loop if only running the loop tells whether it is needed. It is
// done on the first trip that reaches it, and its results are carried in the loop's state:
//
//     while ... {                               var (known, s) = (false, 0);
//         if c { ... sum(a) ... }      ->       while ... {
//     }                                             if c { if !known { (known, s) = (true, sum(a)); } ... s ... }
//                                               }
#include "lib/opt/passes.h"

#include "lib/analysis/invariance.h"
#include "lib/opt/rewrite.h"

// The invariant work of one side of a branch.
typedef struct Memo {
    Nodes kept;     // whose results are carried
    int first_cell; // its flag's place among the cells; the results follow
} Memo;

typedef struct Memoiser {
    Rewriter r;
    Invariance invariance;
    const Memo **memos; // by kept node
    bool *carries;      // by IF: there is a memo inside, so it yields the cells too
    Values cells;       // the latest values of the added state of the innermost loop
    bool has_changed;
} Memoiser;

// Makes a memo for the region if it needs one. `*like` gains a value of the type and rank of each new cell.
static bool plan_memo(Memoiser *m, const Region *region, Values *like) {
    Arena *arena = m->r.b.arena;
    Memo *memo = NEW(arena, Memo);
    bool is_unbounded = false;
    EACH (node, region->nodes) {
        if (!varies_only(&m->invariance, node, WITH_OUTER_LOOP) || !is_worth_keeping(node))
            continue;
        PUSH(arena, memo->kept, node);
        is_unbounded |= results_of(arena, node).count && has_unbounded_work(node);
    }
    if (!is_unbounded || !may_apply(&m->r, SWITCH_MEMOISE))
        return false;
    memo->first_cell = like->count;
    PUSH(arena, *like, ir_bool(&m->r.b, false));
    EACH (node, memo->kept) {
        m->memos[node->id] = memo;
        *like = values_join(arena, *like, results_of(arena, node));
    }
    return true;
}

// Returns whether any branch in the region has a memo.
static bool plan_branches(Memoiser *m, const Region *region, Values *like) {
    bool found = false;
    EACH (node, region->nodes) {
        if (node->op != OP_IF || m->memos[node->id])
            continue;
        const Region *sides[] = {node->body, node->otherwise};
        for (int side = 0; side < 2; side++) {
            m->carries[node->id] |= plan_memo(m, sides[side], like);
            m->carries[node->id] |= plan_branches(m, sides[side], like);
        }
        found |= m->carries[node->id];
    }
    return found;
}

// Copies the invariant nodes from the memo's first to its last, and returns the values for its cells.
static Values compute_memo(Memoiser *m, const Memo *memo) {
    Rewriter *r = &m->r;
    Values made = values_join(r->b.arena, VALUES(ir_bool(&r->b, true)), NO_VALUES);
    int done = 0;
    EACH (node, memo->kept.items[0]->parent->nodes) {
        if (done == memo->kept.count)
            break;
        if (node == memo->kept.items[done]) {
            r->b.site = node->site;
            copy_node(r, node);
            made = values_join(r->b.arena, made, copies_of(r, results_of(r->b.arena, node)));
            done++;
        } else if (done && varies_only(&m->invariance, node, WITH_OUTER_LOOP)) {
            rewrite_node(r, node);
        }
    }
    return made;
}

static void fill_cells(Memoiser *m, const Memo *memo) {
    Builder *b = &m->r.b;
    Node *branch = ir_begin_if(b, ir_unary(b, OP_NOT, m->cells.items[memo->first_cell]));
    Values made = compute_memo(m, memo);
    ir_else(b, branch);
    made = ir_end_if(b, branch, made, values_slice(m->cells, memo->first_cell, made.count));
    m->cells = values_join(b->arena, m->cells, NO_VALUES);
    EACH (value, made)
        m->cells.items[memo->first_cell + value_at] = value;
}

static void recall(Memoiser *m, const Memo *memo, const Node *node) {
    if (node == memo->kept.items[0])
        fill_cells(m, memo);
    int cell = memo->first_cell + 1;
    for (int at = 0; memo->kept.items[at] != node; at++)
        cell += results_of(m->r.b.arena, memo->kept.items[at]).count;
    set_copies(&m->r, results_of(m->r.b.arena, node), values_from(m->cells, cell));
}

// Copies a region, and returns its yields followed by the cells.
static Values copy_with_cells(Memoiser *m, const Region *region, Values parameters, Values cells) {
    m->cells = cells;
    Values yields = copy_region(&m->r, region, parameters);
    return values_join(m->r.b.arena, yields, m->cells);
}

static void copy_branch(Memoiser *m, const Node *node) {
    Builder *b = &m->r.b;
    Values before = m->cells;
    Node *branch = ir_begin_if(b, copy_of(&m->r, operand(node, 0)));
    Values yes = copy_with_cells(m, node->body, NO_VALUES, before);
    ir_else(b, branch);
    Values results = ir_end_if(b, branch, yes, copy_with_cells(m, node->otherwise, NO_VALUES, before));
    set_copies(&m->r, node->results, results);
    m->cells = values_from(results, node->results.count);
}

static void copy_loop(Memoiser *m, const Node *node, Values like) {
    Rewriter *r = &m->r;
    Arena *arena = r->b.arena;
    Values outer_cells = m->cells;
    Values initial = values_join(arena, copies_of(r, loop_initial(node)), placeholders_like(&r->b, like));
    unsigned *fixed_axes = NEW_ARRAY(arena, unsigned, initial.count);
    const unsigned *old_axes = r->fixed_axes[node->id];
    for (int state = 0; state < node->results.count; state++)
        fixed_axes[state] = old_axes[state];
    Node *loop = ir_begin_loop(&r->b, node->op == OP_FOR ? copy_of(r, operand(node, 0)) : NULL, initial, fixed_axes);
    Values cells = values_from(loop_state(loop), node->results.count);
    Values next = copy_with_cells(m, node->body, loop->body->parameters, cells);
    set_copies(r, node->results, ir_end_loop(&r->b, loop, next));
    m->cells = outer_cells;
    m->has_changed = true;
}

static bool memoise_node(Rewriter *r, const Node *node) {
    Memoiser *m = (Memoiser *)r;
    if (m->memos[node->id]) {
        recall(m, m->memos[node->id], node);
        return true;
    }
    if (m->carries[node->id]) {
        copy_branch(m, node);
        return true;
    }
    if (!is_loop(node) || !has_nested_work(node))
        return false;
    Values like = {0};
    find_variations(&m->invariance, node);
    if (!plan_branches(m, node->body, &like))
        return false;
    copy_loop(m, node, like);
    return true;
}

static bool might_have_memo(const Node *node) {
    const Node *loop = loop_around(node);
    return loop && is_loop(loop) && node->parent != loop->body && has_unbounded_work(node);
}

// The copy is faithful, so that no loop is unrolled and each is planned only once.
Function *memoise_invariants(Arena *arena, Function *function) {
    if (!any_node(function->body, might_have_memo))
        return NULL;
    Memoiser m = {.r = {.hook = memoise_node, .faithful = true}, .invariance = begin_invariance(arena, function)};
    m.memos = NEW_ARRAY(arena, const Memo *, function->node_count);
    m.carries = NEW_ARRAY(arena, bool, function->node_count);
    Function *copy = rewrite(&m.r, arena, function);
    return m.has_changed ? copy : NULL;
}
