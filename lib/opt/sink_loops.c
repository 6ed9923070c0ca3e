// Loop interchange for the nests of lib/analysis/elementwise.h. The loops that are axes become those of one kernel, and
// the rest go inside it, where each element stays in a register from step to step:
//
//     for k in 0..m { y = y * x + c[k]; }
//
//     generate(n, |i| { var e = y[i]; for k in 0..m { e = e * x[i] + c[k]; } e })
//
// Each element has the same operations in the same order. A product of matrices thus becomes a contraction whichever
// way round its loops were written.
#include "lib/opt/passes.h"

#include "lib/analysis/contraction.h"
#include "lib/analysis/elementwise.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// A processor prefetches for about this many rows at once.
enum { MOST_STREAMED_STEPS = 32 };

typedef struct Sinker {
    Rewriter r;
    Arena *arena;
    const int *uses;           // by value
    const Elementwise **nests; // by node
    const Node **made;         // by node: the kernel that the latest rewrite has made of that nest

    // While the steps of an element are being copied. Each version of an array then stands for that element.
    const Elementwise *nest;
    Values index;
} Sinker;

// ---- One element ----

static void set_counters(Sinker *s, Values counters) {
    EACH (counter, counters)
        set_copies(&s->r, VALUES(counter), VALUES(s->index.items[nest_axis(s->nest, counter)]));
}

static void copy_statement(Sinker *s, const Node *kernel) {
    set_counters(s, kernel->body->parameters);
    EACH (node, kernel->body->nodes) {
        if (is_sink(node))
            set_copies(&s->r, node->results, copies_of(&s->r, sink_values(node)));
        else
            rewrite_node(&s->r, node);
    }
}

static void copy_steps(Sinker *s, const Node *loop, Values state) {
    Rewriter *r = &s->r;
    int axis = nest_axis(s->nest, loop->body->parameters.items[0]);
    Value *first = axis < 0 ? copy_of(r, operand(loop, 0)) : s->index.items[axis];
    Values operands = values_join(r->b.arena, VALUES(first), state);
    if (axis < 0)
        copy_node_with(r, loop, operands);
    else
        set_copies(r, loop->results, copy_region(r, loop->body, operands));
}

static bool copy_for_element(Sinker *s, const Node *node) {
    Rewriter *r = &s->r;
    bool is_between = is_between_statements(s->nest, node->parent);
    if (node->op == OP_READ && is_version(s->nest, operand(node, 0)))
        set_copies(r, node->results, VALUES(copy_of(r, operand(node, 0))));
    else if (node->op == OP_KERNEL && is_between)
        copy_statement(s, node);
    else if (node->op == OP_FOR && is_between)
        copy_steps(s, node, copies_of(r, loop_initial(node)));
    else
        return false;
    return true;
}

// ---- The kernel ----

static Values axis_sizes(Rewriter *r, const Elementwise *nest) {
    Values sizes = {0};
    EACH (counter, nest->counters) {
        Value *size = copy_of(r, counter_limit(counter));
        PUSH(r->b.arena, sizes, nest->replaces ? size : ir_binary(&r->b, OP_MAX, size, ir_index(&r->b, 0)));
    }
    return sizes;
}

static Values place_at(Rewriter *r, const Elementwise *nest, Values index) {
    Values place = {0};
    for (const BoxSide *side = nest->place.sides; side < nest->place.sides + nest->shape.count; side++) {
        Value *offset = side->counter ? index.items[nest_axis(nest, side->counter)] : ir_index(&r->b, 0);
        PUSH(r->b.arena, place, ir_binary(&r->b, OP_ADD, offset, copy_of_form(r, &side->start)));
    }
    return place;
}

// The kernel reads each element before the steps have checked its index.
static Value *box_is_in_range(Rewriter *r, const Elementwise *nest) {
    Builder *b = &r->b;
    Values sizes = axis_sizes(r, nest), shape = copies_of(r, nest->shape);
    Value *fits = ir_bool(b, true);
    EACH (size, shape) {
        const BoxSide *side = &nest->place.sides[size_at];
        Value *start = copy_of_form(r, &side->start);
        Value *length = side->counter ? sizes.items[nest_axis(nest, side->counter)] : ir_index(b, 1);
        fits = ir_binary(b, OP_AND, fits, ir_with(b, OP_GE, start, 0));
        fits = ir_binary(b, OP_AND, fits, ir_binary(b, OP_LE, length, ir_binary(b, OP_SUB, size, start)));
    }
    return fits;
}

static Values copy_as_one_kernel(Sinker *s, const Elementwise *nest) {
    Rewriter *r = &s->r;
    Builder *b = &r->b;
    Values results = copies_of(r, loop_initial(nest->loop)), arrays = {0}, state = {0}, last = {0};
    Node *kernel = ir_begin_kernel(b, axis_sizes(r, nest), NULL);
    Values place = place_at(r, nest, kernel->body->parameters);
    EACH (initial, results)
        PUSH(b->arena, state, initial->rank ? ir_read(b, initial, place) : initial);
    s->nest = nest;
    s->index = kernel->body->parameters;
    copy_steps(s, nest->loop, state);
    s->nest = NULL;

    b->site = nest->writer->site;
    EACH (initial, results)
        if (initial->rank) {
            PUSH(b->arena, arrays, initial);
            PUSH(b->arena, last, copy_of(r, nest->loop->results.items[initial_at]));
        }
    arrays = nest->replaces ? ir_store(b, last, NO_VALUES, (Traits){0})
                            : ir_permute(b, last, arrays, ir_bool(b, true), place, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, kernel);
    s->made[nest->loop->id] = kernel;
    int taken = 0;
    EACH (initial, results)
        results.items[initial_at] = initial->rank ? arrays.items[taken++] : initial; // nothing uses the scalars
    return results;
}

// A kernel of no elements would skip the checks between the statements. Pruning leaves only those of this copy.
static void check_if_empty(Rewriter *r, const Elementwise *nest) {
    Builder *b = &r->b;
    Values sizes = axis_sizes(r, nest);
    Value *is_empty = ir_bool(b, false);
    EACH (size, sizes)
        is_empty = ir_binary(b, OP_OR, is_empty, ir_with(b, OP_EQ, size, 0));
    if (is_integer(is_empty, false))
        return;
    Node *branch = ir_begin_if(b, is_empty);
    copy_node(r, nest->loop);
    ir_end_if(b, branch, NO_VALUES, NO_VALUES);
}

static bool sink_node(Rewriter *r, const Node *node) {
    Sinker *s = (Sinker *)r;
    if (s->nest)
        return copy_for_element(s, node);
    const Elementwise *nest = s->nests[node->id];
    if (!nest)
        return false;
    if (!enclosing_kernel(node->parent)) // no result depends on an element's own empty array
        check_if_empty(r, nest);
    Value *fits = box_is_in_range(r, nest);
    if (is_integer(fits, true)) {
        set_copies(r, node->results, copy_as_one_kernel(s, nest));
        return true;
    }
    Node *branch = ir_begin_if(&r->b, fits);
    Values sunk = copy_as_one_kernel(s, nest);
    ir_else(&r->b, branch);
    copy_node(r, node);
    set_copies(r, node->results, ir_end_if(&r->b, branch, sunk, copies_of(r, node->results)));
    return true;
}

// ---- Which nests ----

static bool gives_scalars(const Sinker *s, const Node *loop) {
    EACH (result, loop->results)
        if (!result->rank && s->uses[result->id])
            return true;
    return false;
}

// Within a kernel, a small array is better written out, and an update's test of its range would double the code.
static bool suits_its_place(const Elementwise *nest) {
    return !enclosing_kernel(nest->loop->parent) || (nest->replaces && !small_volume(nest->shape));
}

// Lists the outermost nests in `region`.
static void find_nests(Sinker *s, const Region *region, Nodes *loops) {
    EACH (node, region ? region->nodes : (Nodes){0}) {
        const Elementwise *nest =
            node->op == OP_FOR && !gives_scalars(s, node) ? find_elementwise(s->arena, node) : NULL;
        if (nest && nest->has_steps_outside && suits_its_place(nest)) {
            s->nests[node->id] = nest;
            PUSH(s->arena, *loops, node);
        } else {
            find_nests(s, node->body, loops);
            find_nests(s, node->otherwise, loops);
        }
    }
}

// Steps that stream through an array would walk down its columns. A GPU likes that, and a contraction takes them in
// blocks. Rows that the elements of a kernel share are in the cache.
static bool gains(const Sinker *s, const Function *trial, const Node *loop) {
    const Elementwise *nest = s->nests[loop->id];
    if (!nest->streams || nest->steps <= MOST_STREAMED_STEPS || trial->for_gpu)
        return true;
    if (enclosing_kernel(loop->parent))
        return !nest->streams_own_rows;
    return s->made[loop->id] && find_contraction(s->arena, trial, s->made[loop->id]);
}

Function *sink_loops(Arena *arena, Function *function) {
    Sinker s = {{.hook = sink_node},
                arena,
                count_all_uses(arena, function),
                NEW_ARRAY(arena, const Elementwise *, function->node_count),
                NEW_ARRAY(arena, const Node *, function->node_count)};
    Nodes loops = {0};
    find_nests(&s, function->body, &loops);
    if (!loops.count || !is_enabled(function->switches, SWITCH_SINK_LOOPS))
        return NULL;
    Function *trial = prune(arena, rewrite(&s.r, arena, function));
    int kept = 0;
    EACH (loop, loops) {
        if (gains(&s, trial, loop) && take_switch(function->switches, SWITCH_SINK_LOOPS))
            kept++;
        else
            s.nests[loop->id] = NULL;
    }
    return kept == loops.count ? trial : kept ? rewrite(&s.r, arena, function) : NULL;
}
