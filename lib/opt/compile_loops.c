// The plan's walker takes a hundred nanoseconds over a step, which is too slow for a loop of scalars or of updates to
// single elements. So such a loop goes into a kernel of rank 0.
//
// A kernel works on copies of its array state. A loop with such state therefore stays with the walker until its trips
// have cost more than those copies would, which keeps a few updates to a large array cheap.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

#include <string.h>

enum {
    ELEMENTS_PER_NODE = 100, // copying this many in and out costs about as much as walking one node
    GUESSED_INNER_TRIPS = 8,
};

static void note_parallel_step(const Node *node, void *state) {
    bool sorts = node->op == OP_SORT || node->op == OP_ARGSORT;
    bool makes_array = node->op == OP_BLANK || node->op == OP_LITERAL;
    *(bool *)state |= sorts || makes_array || node->op == OP_EXTERN;
}

static bool is_serial(const Node *loop) {
    bool parallel = weigh_node(loop).sweeps;
    walk_node(loop, note_parallel_step, &parallel);
    EACH (state, loop_state(loop))
        parallel |= !values_equal(state->shape, loop_initial(loop).items[state_at]->shape);
    return !parallel;
}

// Copies the loop into a kernel of rank 0, and returns its results.
static Values in_kernel(Rewriter *r, const Node *loop, Values operands) {
    Builder *b = &r->b;
    Node *kernel = ir_begin_kernel(b, NO_VALUES, NULL);
    copy_node_with(r, loop, operands);
    Values results = copies_of(r, loop->results);
    EACH (value, results) {
        Values sizes = values_from(operands, loop->op == OP_FOR).items[value_at]->shape;
        results.items[value_at] = ir_store(b, VALUES(value), sizes, (Traits){0}).items[0];
    }
    // The CHECK of this result keeps alive a loop that only asserts.
    Value *ran = ir_store(b, VALUES(ir_bool(b, true)), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(b, kernel);
    if (weigh_node(loop).checks)
        ir_check(b, ran, (Fault){PLICA_ERROR_INTERNAL, "a loop did not run", NULL}, NO_VALUES);
    return results;
}

// How many trips the walker can make in the time that copying the state in and out would take.
static Value *affordable_trips(Builder *b, const Node *loop, Values state) {
    Weight weight = weigh_node(loop);
    int64_t per_trip = (int64_t)ELEMENTS_PER_NODE * weight.nodes * (weight.loops > 1 ? GUESSED_INNER_TRIPS : 1);
    Value *elements = ir_index(b, 0);
    EACH (value, state) {
        Value *count = ir_index(b, value->rank > 0);
        EACH (size, value->shape)
            count = ir_binary(b, OP_MUL, count, size);
        elements = ir_binary(b, OP_ADD, elements, count);
    }
    return ir_binary(b, OP_DIV, elements, ir_index(b, per_trip));
}

static Values walk_for(Rewriter *r, const Node *loop, Values operands) {
    copy_node_with(r, loop, operands);
    return copies_of(r, loop->results);
}

// The WHILE, cut short after `*trips`, which becomes the number that it did not need.
static Values walk_while(Rewriter *r, const Node *loop, Values operands, Value **trips) {
    Builder *b = &r->b;
    unsigned *fixed_axes =
        memset(NEW_ARRAY(b->arena, unsigned, operands.count + 1), 0xff, sizeof(unsigned) * (size_t)operands.count);
    Node *walked = ir_begin_loop(b, NULL, values_join(b->arena, operands, VALUES(*trips)), fixed_axes);
    Value *left = values_last(walked->body->parameters);
    set_copies(r, loop->body->parameters, walked->body->parameters);
    EACH (node, loop->body->nodes) {
        if (node->op == OP_TEST)
            ir_test(b, ir_binary(b, OP_AND, copy_of(r, operand(node, 0)), ir_binary(b, OP_GT, left, ir_index(b, 0))));
        else
            rewrite_node(r, node);
    }
    Values next =
        values_join(b->arena, copies_of(r, loop->body->yields), VALUES(ir_binary(b, OP_SUB, left, ir_index(b, 1))));
    Values results = ir_end_loop(b, walked, next);
    *trips = values_last(results);
    return values_slice(results, 0, operands.count);
}

static Values walk_or_compile(Rewriter *r, const Node *loop, Values operands) {
    Builder *b = &r->b;
    Value *trips = affordable_trips(b, loop, operands), *few;
    if (loop->op == OP_FOR) {
        few = ir_binary(b, OP_LE, operands.items[0], trips);
    } else {
        operands = walk_while(r, loop, operands, &trips);
        few = ir_binary(b, OP_GT, trips, ir_index(b, 0));
    }
    Node *branch = ir_begin_if(b, few);
    Values walked = loop->op == OP_FOR ? walk_for(r, loop, operands) : operands;
    ir_else(b, branch);
    return ir_end_if(b, branch, walked, in_kernel(r, loop, operands));
}

static bool compile_loop(Rewriter *r, const Node *node) {
    bool is_walked = is_loop(node) && !enclosing_kernel(r->b.region) && !enclosing_kernel(node->parent);
    if (!is_walked || !is_serial(node) || !may_apply(r, SWITCH_COMPILE_LOOPS))
        return false;
    bool updates = weigh_node(node).arrays;
    Values operands = copies_of(r, node->operands);
    set_copies(r, node->results, updates ? walk_or_compile(r, node, operands) : in_kernel(r, node, operands));
    return true;
}

Function *compile_loops(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = compile_loop}, arena, function);
}
