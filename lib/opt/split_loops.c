// Index-set splitting. A loop that updates a row may read one fixed element of the same array in every trip:
//
//     for j in 0..n { d[i, j] = min(d[i, j], d[i, k] + d[k, j]); }
//
// Only one trip can change that element. So the loop is cut after that trip, and each part reads the element ahead:
//
//     for (lo, hi) in [(0, k + 1), (k + 1, n)] { let fixed = d[i, k]; for j in lo..hi { ... fixed ... } }
//
// The trips of each part are then independent.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/overlap.h"
#include "lib/analysis/small.h"
#include "lib/analysis/trips.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Tracing a loop's state takes quadratic time.
enum { MOST_LOOP_NODES = 400 };

typedef struct LoopSplitter {
    Rewriter r;
    Nodes reads;     // of the fixed elements, each in the state that a trip starts with
    Affine trip;     // the one that may change them
    Values elements; // by read, while a part is being copied
} LoopSplitter;

// ---- Which loops ----

// Finds the one trip in which the update can be of the element at `index`.
static bool find_meeting(const Node *loop, StateAccess update, Values index, Affine *trip) {
    EACH (coordinate, update.index) {
        Affine form = affine_of(coordinate, loop->body);
        int at = find_summand(&form, loop->body->parameters.items[0]);
        Affine start = at < 0 ? form : affine_without(form, at);
        *trip = affine_of(index.items[coordinate_at], NULL);
        if (at >= 0 && is_invariant_form(&start, loop->body))
            return add_affine(trip, -1, &start);
    }
    return false;
}

static bool can_read_ahead(LoopSplitter *s, const Node *loop, const StateField *field, StateAccess read) {
    bool is_fixed = read.node->op == OP_READ && are_invariant(read.index, loop->body);
    if (!is_fixed || values_find(loop_state(loop), operand(read.node, 0)) < 0)
        return false;
    bool meets = false;
    Affine trip = s->trip;
    EACH (update, field->accesses) {
        if (update.node->op != OP_PERMUTE || !may_meet(loop, update.index, read.index))
            continue;
        Affine own;
        bool follows = meets || s->reads.count;
        if (!find_meeting(loop, update, read.index, &own) ||
            (follows && !is_near_zero(constant_difference(&own, &trip), 0)))
            return false;
        trip = own;
        meets = true;
    }
    s->trip = trip;
    return meets;
}

// Whether some fixed elements are all that keeps the trips in order.
static bool gains_by_split(LoopSplitter *s, const Node *loop) {
    Arena *arena = s->r.b.arena;
    StateField *fields = trace_state(arena, loop);
    s->reads.count = 0;
    for (StateField *field = fields; field < fields + loop->results.count; field++) {
        StateField whole = *field;
        field->accesses.items = NULL;
        field->accesses.count = field->accesses.capacity = 0;
        EACH (access, whole.accesses)
            if (can_read_ahead(s, loop, &whole, access))
                PUSH(arena, s->reads, (Node *)access.node);
            else
                PUSH(arena, field->accesses, access);
    }
    return s->reads.count && has_independent_trips(loop, fields);
}

static bool is_candidate(const Node *node) {
    if (node->op != OP_FOR || node->traits.prints || operand(node, 0)->range.high < SHORTEST_VECTOR ||
        enclosing_kernel(node->parent))
        return false;
    Weight weight = weigh_node(node);
    return weight.updates && weight.loops == 1 && !weight.sweeps && !weight.externs && weight.nodes <= MOST_LOOP_NODES;
}

// ---- The two parts ----

// The reads keep their checks, which are made in the trips.
static Values copy_part(LoopSplitter *s, const Node *loop, Value *first, Value *end, Values state) {
    Rewriter *r = &s->r;
    Builder *b = &r->b;
    EACH (read, s->reads) {
        Value *array = state.items[values_find(loop_state(loop), operand(read, 0))];
        PUSH(b->arena, s->elements, read_if_inside(b, array, copies_of(r, read_index(read))));
    }
    Node *part = ir_begin_loop(b, ir_binary(b, OP_SUB, end, first), state, r->fixed_axes[loop->id]);
    Value *counter = ir_binary(b, OP_ADD, first, part->body->parameters.items[0]);
    Values next = copy_region(r, loop->body, values_join(b->arena, VALUES(counter), loop_state(part)));
    s->elements = NO_VALUES;
    return ir_end_loop(b, part, next);
}

static void copy_in_parts(LoopSplitter *s, const Node *loop) {
    Rewriter *r = &s->r;
    Builder *b = &r->b;
    Value *count = copy_of(r, operand(loop, 0)), *trip = copy_of_form(r, &s->trip), *zero = ir_index(b, 0);
    Value *cut =
        ir_select(b, ir_binary(b, OP_INSIDE, trip, ir_with(b, OP_MAX, count, 0)), ir_with(b, OP_ADD, trip, 1), zero);
    Node *parts = ir_begin_loop(b, ir_index(b, 2), copies_of(r, loop_initial(loop)), r->fixed_axes[loop->id]);
    Value *is_first = ir_with(b, OP_EQ, parts->body->parameters.items[0], 0);
    Values next =
        copy_part(s, loop, ir_select(b, is_first, zero, cut), ir_select(b, is_first, cut, count), loop_state(parts));
    set_copies(r, loop->results, ir_end_loop(b, parts, next));
}

static bool split_node(Rewriter *r, const Node *node) {
    LoopSplitter *s = (LoopSplitter *)r;
    EACH (element, s->elements)
        if (s->reads.items[element_at] == node) {
            set_copies(r, node->results, VALUES(element));
            return true;
        }
    if (!is_candidate(node) || !gains_by_split(s, node) || !may_apply(r, SWITCH_SPLIT_LOOPS))
        return false;
    copy_in_parts(s, node);
    return true;
}

Function *split_loops(Arena *arena, Function *function) {
    return any_node(function->body, is_candidate) ? rewrite(&(LoopSplitter){.r.hook = split_node}.r, arena, function)
                                                  : NULL;
}
