// Induction variable substitution. An index that each trip moves on by the same amount follows from the counter:
//
//     for j in 0..n { y[k] = x[j]; k += 1; }      ->      for j in 0..n { y[k + j] = x[j]; }  k += n;
//
// It then ties no trip to the one before, and the analyses of indices can see where it goes.
#include "lib/opt/passes.h"

#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Whether each trip adds an invariant to that field of the state. If so, that is `*step`.
static bool find_step(const Node *loop, int field, Affine *step) {
    const Value *state = loop_state(loop).items[field];
    if (state->rank || state->type != PLICA_I64)
        return false;
    Affine next = affine_of(loop->body->yields.items[field], loop->body);
    int at = find_summand(&next, state);
    if (at < 0)
        return false;
    *step = affine_without(next, at);
    return is_invariant_form(step, loop->body) && (step->count || step->constant);
}

static bool has_induction(const Node *node) {
    for (int field = 0; node->op == OP_FOR && field < node->results.count; field++)
        if (find_step(node, field, &(Affine){0}))
            return true;
    return false;
}

// Gives each induction among `fields` its value after that many trips.
static Values advanced(Rewriter *r, const Node *loop, Values fields, Value *trips) {
    Builder *b = &r->b;
    fields = values_join(b->arena, fields, NO_VALUES);
    EACH (initial, loop_initial(loop)) {
        Affine step;
        if (find_step(loop, initial_at, &step))
            fields.items[initial_at] =
                ir_binary(b, OP_ADD, copy_of(r, initial), ir_binary(b, OP_MUL, trips, copy_of_form(r, &step)));
    }
    return fields;
}

// Nothing uses the new loop's own inductions, so prune() drops them.
static bool substitute_node(Rewriter *r, const Node *node) {
    if (!has_induction(node) || !may_apply(r, SWITCH_SUBSTITUTE_INDUCTIONS))
        return false;
    Builder *b = &r->b;
    Value *count = copy_of(r, operand(node, 0));
    Node *loop = ir_begin_loop(b, count, copies_of(r, loop_initial(node)), r->fixed_axes[node->id]);
    Value *counter = loop->body->parameters.items[0];
    Values state = advanced(r, node, loop_state(loop), counter);
    Values results = ir_end_loop(b, loop, copy_region(r, node->body, values_join(b->arena, VALUES(counter), state)));
    set_copies(r, node->results, advanced(r, node, results, ir_with(b, OP_MAX, count, 0)));
    return true;
}

Function *substitute_inductions(Arena *arena, Function *function) {
    if (!is_enabled(function->switches, SWITCH_SUBSTITUTE_INDUCTIONS) || !any_node(function->body, has_induction))
        return NULL;
    return rewrite(&(Rewriter){.hook = substitute_node}, arena, function);
}
