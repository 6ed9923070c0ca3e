// On a GPU, has a loop of one light stencil take two steps in each sweep of memory. The second step computes the
// first's elements where it would read them, and a thread's register tile then shares those that its cells have in
// common:
//
//     for (n) u = step(u);      ->      for (n % 2) u = step(u);  for (n / 2) u = step(step(u)) in one kernel;
//
// Each element goes through the same operations as before, and so keeps its bits.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Beyond these the repeated work would cost more than the sweep that it saves.
enum { MOST_AXES = 2, MOST_STATE_READS = 5, MOST_READS = 6, MOST_NODES = 40, NARROWEST_ELEMENT = 4 };

typedef struct SweepPairer {
    Rewriter r;
    const Node *loop; // whose paired form is being made; otherwise NULL
    bool in_first_step;
    int value_count;
} SweepPairer;

// ---- Which loops ----

static const Node *kernel_of_loop(const Node *loop) {
    return loop->body->nodes.items[0];
}

// The kernel's only sinks are the stores of the next state.
static bool stores_whole_state(const Node *loop) {
    const Node *kernel = kernel_of_loop(loop);
    EACH (node, kernel->body->nodes)
        if (is_collective(node) && node->op != OP_STORE)
            return false;
    EACH (next, loop->body->yields) {
        bool keeps_shape = values_equal(loop_state(loop).items[next_at]->shape, kernel_sizes(kernel)) &&
                           values_equal(next->shape, kernel_sizes(kernel));
        bool is_stored = made_by(next, OP_STORE) && next->node->parent == kernel->body;
        if (!keeps_shape || !is_stored || type_size(next->type) < NARROWEST_ELEMENT)
            return false;
    }
    return true;
}

static bool is_light_stencil_loop(const Node *loop) {
    bool has_one_kernel = loop->op == OP_FOR && loop->body->nodes.count == 1 && kernel_of_loop(loop)->op == OP_KERNEL;
    if (!has_one_kernel || enclosing_kernel(loop->parent) || !stores_whole_state(loop))
        return false;
    const Node *kernel = kernel_of_loop(loop);
    Weight weight = weigh_region(kernel->body);
    int state_reads = 0;
    EACH (state, loop_state(loop))
        state_reads += count_uses(kernel, state);
    bool is_plain = is_straight_line(weight) && !weight.checks && !weight.library;
    bool is_light = state_reads <= MOST_STATE_READS && weight.reads <= MOST_READS && weight.nodes <= MOST_NODES;
    bool is_stencil = weight.borders && kernel_sizes(kernel).count <= MOST_AXES;
    return is_plain && is_light && is_stencil && !count_uses(kernel, loop->body->parameters.items[0]);
}

// ---- The first step ----

// The border of a border's neighbour is that of the neighbour itself, wherever the first border changed nothing. Said
// so, the interior needs neither.
static bool join_borders(Rewriter *r, const Node *border) {
    Builder *b = &r->b;
    Value *place = copy_of(r, operand(border, 0)), *size = copy_of(r, operand(border, 1));
    if (!adds_constant(place) || !made_by(left_of(place), border->op) || right_of(left_of(place)) != size)
        return false;
    Value *wanted = left_of(left_of(place));
    Value *joined = ir_binary(b, border->op, ir_binary(b, OP_ADD, wanted, right_of(place)), size);
    if (border->op != OP_WRAP)
        joined = ir_select(b, ir_binary(b, OP_INSIDE, wanted, size), joined, ir_binary(b, border->op, place, size));
    set_copies(r, border->results, VALUES(joined));
    return true;
}

// What the first step would have stored in that field of the state, at `index`.
static Value *first_step_at(SweepPairer *p, int field, Values index) {
    Rewriter *r = &p->r;
    const Region *body = kernel_of_loop(p->loop)->body;
    const Value *next = p->loop->body->yields.items[field];
    Value **second_step = r->copies;
    r->copies = arena_copy(r->b.arena, second_step, sizeof(Value *) * (size_t)p->value_count);
    p->in_first_step = true;
    set_copies(r, body->parameters, index);
    EACH (node, body->nodes)
        if (!is_sink(node))
            rewrite_node(r, node);
    Value *element = copy_of(r, operand(next->node, next->position));
    p->in_first_step = false;
    r->copies = second_step;
    return element;
}

// ---- The loops ----

static Values copy_loop(Rewriter *r, const Node *loop, Value *count, Values initial) {
    copy_node_with(r, loop, values_join(r->b.arena, VALUES(count), initial));
    return copies_of(r, loop->results);
}

// The odd step comes first, so that the last sweep can write into the caller's result.
static void pair_steps(SweepPairer *p, const Node *loop) {
    Rewriter *r = &p->r;
    Value *count = copy_of(r, operand(loop, 0)), *two = ir_index(&r->b, 2);
    Values state = copy_loop(r, loop, ir_binary(&r->b, OP_MOD, count, two), copies_of(r, loop_initial(loop)));
    p->loop = loop;
    copy_loop(r, loop, ir_binary(&r->b, OP_DIV, count, two), state);
    p->loop = NULL;
}

static bool pair_node(Rewriter *r, const Node *node) {
    SweepPairer *p = (SweepPairer *)r;
    if (p->in_first_step)
        return is_border_op(node->op) && join_borders(r, node);
    int field = p->loop && node->op == OP_READ ? values_find(loop_state(p->loop), operand(node, 0)) : -1;
    if (field >= 0) {
        Value *element = first_step_at(p, field, copies_of(r, read_index(node)));
        set_copies(r, node->results, VALUES(element));
        return true;
    }
    if (!is_light_stencil_loop(node))
        return false;
    pair_steps(p, node);
    return true;
}

Function *pair_sweeps(Arena *arena, Function *function) {
    if (!any_node(function->body, is_light_stencil_loop) || !take_switch(function->switches, SWITCH_TIME_TILES))
        return NULL;
    SweepPairer p = {{.hook = pair_node}, .value_count = function->value_count};
    return rewrite(&p.r, arena, function);
}
