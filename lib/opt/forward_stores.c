// Predictive commoning: what a recurrence wrote in its last few trips is carried in scalars, so that no trip waits for
// a store to reach a load.
//
//     for k in 1..n { c[k] += c[k - 1]; }            var last = c[0]; for k in 1..n { last = c[k] + last; c[k] = last;
//     }
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/opt/rewrite.h"

#include <string.h>

enum { MOST_TRIPS_BACK = 3 };

// One array of the loop's state.
typedef struct Recurrence {
    const Node *update; // the only one
    int field;          // among the update's
    const Value *state;
    int depth; // how many trips back it is read
} Recurrence;

typedef LIST(Recurrence) Recurrences;

// How many trips earlier the update wrote the element that `node` reads, or 0.
static int trips_back(const Node *loop, const Recurrence *recurrence, const Node *node) {
    if (node->op != OP_READ || operand(node, 0) != recurrence->state)
        return 0;
    int64_t back = 0;
    EACH (coordinate, permute_index(recurrence->update)) {
        Affine written = affine_of(coordinate, loop->body),
               read = affine_of(read_index(node).items[coordinate_at], NULL);
        Range ahead = constant_difference(&written, &read);
        int64_t step = 0;
        for (const Summand *s = written.summands; s < written.summands + written.count; s++) {
            bool moves =
                s->value == loop->body->parameters.items[0] && !s->scale && (s->factor == 1 || s->factor == -1);
            step = moves ? s->factor : step;
            if (!moves && !is_invariant_form(&(Affine){0, 1, {*s}}, loop->body))
                return 0;
        }
        if (!is_near_zero(ahead, step ? MOST_TRIPS_BACK : 0) || (step && (back || ahead.low * step <= 0)))
            return 0;
        back += ahead.low * step;
    }
    return (int)back;
}

static Recurrences find_recurrences(Arena *arena, const Node *loop) {
    Recurrences found = {0};
    EACH (next, loop->body->yields) {
        const Value *state = loop_state(loop).items[next_at];
        if (!made_by(next, OP_PERMUTE) || permute_targets(next->node).items[next->position] != state ||
            !is_single_write(next->node) || next->region != loop->body)
            continue;
        Recurrence recurrence = {next->node, next->position, state};
        EACH (node, loop->body->nodes)
            recurrence.depth = (int)larger(recurrence.depth, trips_back(loop, &recurrence, node));
        if (recurrence.depth)
            PUSH(arena, found, recurrence);
    }
    return found;
}

// The element that a trip so long before the first would have written. If there is none, no trip gets to read it.
static Value *first_value(Rewriter *r, const Node *loop, const Recurrence *recurrence, int back) {
    Builder *b = &r->b;
    Value *array = copy_of(r, loop_initial(loop).items[recurrence->state->position - 1]);
    Values index = {0};
    r->copies[loop->body->parameters.items[0]->id] = ir_index(b, -back);
    EACH (coordinate, permute_index(recurrence->update)) {
        Affine form = affine_of(coordinate, loop->body);
        PUSH(b->arena, index, copy_of_form(r, &form));
    }
    return read_if_inside(b, array, index);
}

// `carried` has each recurrence's last values in turn, the latest first.
static void copy_step(Rewriter *r, const Node *node, Recurrences recurrences, Values carried) {
    EACH (recurrence, recurrences) {
        int back = trips_back(node->parent->owner, &recurrence, node);
        if (back) {
            set_copies(r, node->results, values_slice(carried, back - 1, 1));
            return;
        }
        carried = values_from(carried, recurrence.depth);
    }
    rewrite_node(r, node);
}

static bool forward_node(Rewriter *r, const Node *node) {
    Builder *b = &r->b;
    Recurrences recurrences = node->op == OP_FOR ? find_recurrences(b->arena, node) : (Recurrences){0};
    if (!recurrences.count || !may_apply(r, SWITCH_FORWARD_STORES))
        return false;
    Values initial = copies_of(r, loop_initial(node));
    EACH (recurrence, recurrences)
        for (int back = 1; back <= recurrence.depth; back++)
            initial = values_join(b->arena, initial, VALUES(first_value(r, node, &recurrence, back)));
    unsigned *fixed_axes = NEW_ARRAY(b->arena, unsigned, initial.count);
    memcpy(fixed_axes, r->fixed_axes[node->id], sizeof(unsigned) * (size_t)node->results.count);

    Node *loop = ir_begin_loop(b, copy_of(r, operand(node, 0)), initial, fixed_axes);
    Values carried = values_from(loop_state(loop), node->results.count);
    set_copies(r, node->body->parameters, loop->body->parameters);
    EACH (step, node->body->nodes)
        copy_step(r, step, recurrences, carried);
    Values next = copies_of(r, node->body->yields);
    EACH (recurrence, recurrences) {
        next = values_join(b->arena, next, VALUES(copy_of(r, operand(recurrence.update, recurrence.field))));
        next = values_join(b->arena, next, values_slice(carried, 0, recurrence.depth - 1));
        carried = values_from(carried, recurrence.depth);
    }
    set_copies(r, node->results, ir_end_loop(b, loop, next));
    return true;
}

Function *forward_stores(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = forward_node}, arena, function);
}
