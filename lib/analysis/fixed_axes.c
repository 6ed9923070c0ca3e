// By induction over all the loops at once: it supposes that every size is fixed, and withdraws those that some trip
// does not then keep, until none is left to withdraw.
#include "lib/analysis/fixed_axes.h"

#include "lib/analysis/uses.h"

typedef struct Induction {
    Arena *arena;
    unsigned **fixed_axes;
    LIST(const Node *) loops;
} Induction;

static void suppose_fixed(const Node *node, void *state) {
    Induction *induction = state;
    if (!is_loop(node))
        return;
    PUSH(induction->arena, induction->loops, node);
    unsigned *axes = induction->fixed_axes[node->id] = NEW_ARRAY(induction->arena, unsigned, node->results.count);
    for (int field = 0; field < node->results.count; field++)
        axes[field] = ~0U;
}

// The earliest size that `size` is supposed to equal.
static const Value *resolve(const Induction *induction, const Value *size) {
    while (made_by(size, OP_DIM)) {
        const Value *array = operand(size->node, 0);
        const Node *loop = array->node ? array->node : array->region->owner;
        if (!loop || !is_loop(loop))
            break;
        int axis = size->node->traits.axis, field = array->position - (!array->node && loop->op == OP_FOR);
        if (!(induction->fixed_axes[loop->id][field] >> axis & 1))
            break;
        size = loop_initial(loop).items[field]->shape.items[axis];
    }
    return size;
}

// Returns whether it withdrew any.
static bool withdraw_changing_axes(const Induction *induction, const Node *loop) {
    unsigned *axes = induction->fixed_axes[loop->id];
    bool withdrew = false;
    EACH (next, loop->body->yields)
        EACH (size, next->shape) {
            const Value *initial = loop_initial(loop).items[next_at]->shape.items[size_at];
            if (axes[next_at] >> size_at & 1 && resolve(induction, size) != resolve(induction, initial)) {
                axes[next_at] &= ~(1U << size_at);
                withdrew = true;
            }
        }
    return withdrew;
}

unsigned **find_fixed_axes(Arena *arena, const Function *function) {
    Induction induction = {arena, NEW_ARRAY(arena, unsigned *, function->node_count)};
    walk_region(function->body, suppose_fixed, &induction);
    // An inner loop's change shows in the loops around it, so the inner ones go first.
    for (bool withdrew = true; withdrew;) {
        withdrew = false;
        EACH_REVERSED (loop, induction.loops)
            withdrew |= withdraw_changing_axes(&induction, loop);
    }
    return induction.fixed_axes;
}
