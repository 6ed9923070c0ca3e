// Compiles serial loops. The plan's walker takes hundreds of nanoseconds over a step, which is too slow for a loop of
// scalars, of updates to single elements, or of small array statements. So such a loop goes into a kernel of rank 0,
// where its array statements become vector loops:
//
//     if (the steps are large) { the loop, with its inner loops treated likewise } else { kernel() { the loop } }
//
// A loop whose trips are independent becomes a kernel with an element for each trip (parallel_loops.h).
//
// The kernel updates its state in place where it can. It works on copies of the other arrays, so a loop that has any
// stays with the walker until its trips have cost more than those copies would.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/lifetime.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"
#include "lib/opt/parallel_loops.h"

#include <string.h>

enum {
    ELEMENTS_PER_NODE = 100, // copying this many in and out costs about as much as walking one node
    GUESSED_INNER_TRIPS = 8,
    LARGEST_SMALL_STEP = 64, // in elements
};

// LLVM's time grows faster than a kernel does.
enum { MOST_NEST_NODES = 2000, MOST_STEP_NODES = 500 };

typedef struct LoopCompiler {
    Rewriter r;
    const Lifetime *lifetimes;
    bool takes_nests;             // loops with array statements are compiled too
    const ParallelLoop *parallel; // by node; NULL if all loops stay serial
} LoopCompiler;

static bool is_parallel(const LoopCompiler *c, const Node *node) {
    return c->parallel && c->parallel[node->id].fields;
}

// How many array statements and parallel loops there are in `region`, at any depth.
static int count_steps(const LoopCompiler *c, const Region *region) {
    int steps = 0;
    for (int at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        bool makes_array =
            node->op == OP_SORT || node->op == OP_ARGSORT || node->op == OP_BLANK || node->op == OP_LITERAL;
        steps += makes_array || is_parallel(c, node) || (node->op == OP_KERNEL && kernel_sizes(node).count);
        steps += count_steps(c, node->body) + count_steps(c, node->otherwise);
    }
    return steps;
}

// A kernel's results have their sizes before it starts.
static bool fits_in_kernel(const Node *loop) {
    EACH (state, loop_state(loop))
        if (!values_equal(state->shape, loop_initial(loop).items[state_at]->shape))
            return false;
    return !weigh_node(loop).externs;
}

static bool can_be_nest(const Node *node) {
    return node && is_loop(node) && fits_in_kernel(node) && weigh_node(node).nodes <= MOST_NEST_NODES;
}

// Whether some parallel loop in `region` is so long that its launch is lost in its work.
static bool has_heavy_step(const LoopCompiler *c, const Region *region) {
    for (int at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        if (is_parallel(c, node) ? weigh_node(node).nodes > MOST_STEP_NODES
                                 : has_heavy_step(c, node->body) || has_heavy_step(c, node->otherwise))
            return true;
    }
    return false;
}

// A loop that has all the steps of the loop around it is walked whenever that one is.
static bool is_worth_nest(const LoopCompiler *c, const Node *loop) {
    const Node *outer = loop->parent->owner;
    if (has_heavy_step(c, loop->body))
        return false;
    return can_be_nest(loop) && !(can_be_nest(outer) && count_steps(c, outer->body) == count_steps(c, loop->body));
}

// The arrays whose copies might cost more than the loop's own work: those that it neither keeps in place nor makes
// anew.
static Values copied_state(const LoopCompiler *c, const Node *loop, Values operands) {
    Values copied = {0};
    EACH (next, loop->body->yields) {
        const Value *first = first_in_memory(c->lifetimes, loop->body, next);
        bool in_place = stays_in_place(c->lifetimes, loop, next_at);
        if (next->rank && !in_place && !made_by(first, OP_STORE))
            PUSH(c->r.b.arena, copied, operands.items[next_at + (loop->op == OP_FOR)]);
    }
    return copied;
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
        Value *count = ir_index(b, 1);
        EACH (size, value->shape)
            count = ir_binary(b, OP_MUL, count, size);
        elements = ir_binary(b, OP_ADD, elements, count);
    }
    return ir_binary(b, OP_DIV, elements, ir_index(b, per_trip));
}

static Values walk_loop(Rewriter *r, const Node *loop, Values operands) {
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

// A WHILE's trips are not known beforehand, so the first few are walked.
static Values walk_then_compile(Rewriter *r, const Node *loop, Values operands, Value *trips) {
    Builder *b = &r->b;
    operands = walk_while(r, loop, operands, &trips);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_GT, trips, ir_index(b, 0)));
    ir_else(b, branch);
    return ir_end_if(b, branch, operands, in_kernel(r, loop, operands));
}

static Values compile_if_affordable(LoopCompiler *c, const Node *loop, Values operands) {
    Rewriter *r = &c->r;
    Values copied = copied_state(c, loop, operands);
    if (!copied.count)
        return in_kernel(r, loop, operands);
    Value *trips = affordable_trips(&r->b, loop, copied);
    if (loop->op == OP_WHILE)
        return walk_then_compile(r, loop, operands, trips);
    Node *branch = ir_begin_if(&r->b, ir_binary(&r->b, OP_LE, operands.items[0], trips));
    Values walked = walk_loop(r, loop, operands);
    ir_else(&r->b, branch);
    return ir_end_if(&r->b, branch, walked, in_kernel(r, loop, operands));
}

static Values compile_if_steps_are_small(LoopCompiler *c, const Node *loop, Values operands) {
    Builder *b = &c->r.b;
    bool weighs_copies = loop->op == OP_FOR && !b->function->for_gpu; // a GPU's runtime weighs them itself
    Values copied = weighs_copies ? copied_state(c, loop, operands) : NO_VALUES;
    Value *few =
        copied.count ? ir_binary(b, OP_LE, operands.items[0], affordable_trips(b, loop, copied)) : ir_bool(b, false);
    Node *branch = ir_begin_if(b, few);
    branch->traits.if_steps_are_large = true;
    Values walked = walk_loop(&c->r, loop, operands);
    ir_else(b, branch);
    return ir_end_if(b, branch, walked, in_kernel(&c->r, loop, operands));
}

// Whether some step of `region` could be large enough to share among the cores.
static bool may_have_large_steps(const LoopCompiler *c, const Region *region) {
    for (int at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        bool is_short = node->op == OP_KERNEL && !weigh_region(node->body).loops && !weigh_region(node->body).sweeps;
        int64_t most = 1;
        EACH (size, is_short ? kernel_sizes(node) : NO_VALUES)
            most = saturating_product(most, size->range.high);
        if (node->op == OP_KERNEL ? !is_short || most > LARGEST_SMALL_STEP
                                  : node->op == OP_SORT || node->op == OP_ARGSORT || is_parallel(c, node))
            return true;
        if (may_have_large_steps(c, node->body) || may_have_large_steps(c, node->otherwise))
            return true;
    }
    return false;
}

// A few trips of large steps are walked, so that each step has all the cores.
static Values run_in_parallel(LoopCompiler *c, const Node *loop) {
    Rewriter *r = &c->r;
    const ParallelLoop *parallel = &c->parallel[loop->id];
    if (enclosing_kernel(r->b.region) || !may_have_large_steps(c, parallel->innermost->body))
        return copy_as_kernel(r, loop, parallel);
    Node *branch = ir_begin_if(&r->b, ir_bool(&r->b, false));
    branch->traits.if_steps_are_large = true;
    Values walked = walk_loop(r, loop, copies_of(r, loop->operands));
    ir_else(&r->b, branch);
    return ir_end_if(&r->b, branch, walked, copy_as_kernel(r, loop, parallel));
}

static bool makes_large_array(const Node *node) {
    EACH (result, node->results)
        if (result->rank && !earlier_version(result) && !small_volume(result->shape))
            return true;
    return false;
}

// A GPU's team could not share out the kernel around trips that each had arrays of their own.
static bool would_break_team(const LoopCompiler *c, const Node *loop) {
    return c->r.b.function->for_gpu && enclosing_kernel(c->r.b.region) && any_node(loop->body, makes_large_array);
}

static bool compile_loop(Rewriter *r, const Node *node) {
    LoopCompiler *c = (LoopCompiler *)r;
    if (is_parallel(c, node) && !would_break_team(c, node) && may_apply(r, SWITCH_PARALLEL_LOOPS)) {
        set_copies(r, node->results, run_in_parallel(c, node));
        return true;
    }
    if (!is_loop(node) || enclosing_kernel(r->b.region) || enclosing_kernel(node->parent))
        return false;
    if (node->traits.prints && r->b.function->for_gpu) // a GPU's kernel has room for only a few lines
        return false;
    bool is_nest = count_steps(c, node->body);
    bool compiles = is_nest ? c->takes_nests && is_worth_nest(c, node) : fits_in_kernel(node);
    if (!compiles || !may_apply(r, is_nest ? SWITCH_COMPILE_NESTS : SWITCH_COMPILE_LOOPS))
        return false;
    Values operands = copies_of(r, node->operands);
    set_copies(r, node->results, (is_nest ? compile_if_steps_are_small : compile_if_affordable)(c, node, operands));
    return true;
}

static Function *compile(Arena *arena, Function *function, bool takes_nests) {
    LoopCompiler c = {{.hook = compile_loop}, find_lifetimes(arena, function), takes_nests};
    // The trial of an operator could copy an array that a parallel loop has to update in place.
    if (takes_nests && is_enabled(function->switches, SWITCH_PARALLEL_LOOPS) && !awaits_trials(function))
        c.parallel = find_parallel_loops(arena, function, c.lifetimes);
    return rewrite(&c.r, arena, function);
}

Function *compile_nests(Arena *arena, Function *function) {
    return compile(arena, function, true);
}

Function *compile_loops(Arena *arena, Function *function) {
    return compile(arena, function, false);
}
