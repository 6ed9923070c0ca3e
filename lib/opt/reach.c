// How far from its own row a kernel reads, which says what a block of rows needs from its neighbours.
#include "lib/opt/plan.h"

#include "lib/base/numbers.h"

enum { MOST_REACH = 64 };

typedef struct Reaching {
    const Node *kernel;
    const Value *array;
    int reads, reach;
} Reaching;

// The most that `coordinate` differs from the kernel's first index, going round the ends; or more than MOST_REACH.
static int64_t distance(const Node *kernel, const Value *coordinate) {
    const Value *row = kernel->body->parameters.items[0];
    if (coordinate->node && is_border_op(coordinate->node->op) && operand(coordinate->node, 1) == operand(kernel, 0))
        coordinate = operand(coordinate->node, 0);
    if (coordinate == row)
        return 0;
    int side = made_by(coordinate, OP_ADD) ? values_find(coordinate->node->operands, row) : -1;
    Range offset = side >= 0 ? operand(coordinate->node, !side)->range : (Range){0, INT64_MAX};
    return offset.low < -MOST_REACH ? INT64_MAX : larger(-offset.low, offset.high);
}

static void note_read(const Node *node, void *state) {
    Reaching *r = state;
    int64_t far =
        node->op == OP_READ && operand(node, 0) == r->array ? distance(r->kernel, operand(node, 1)) : INT64_MAX;
    if (far <= MOST_REACH) {
        r->reads++;
        r->reach = (int)larger(r->reach, far);
    }
}

int row_reach(const Node *kernel, const Value *array) {
    Reaching r = {kernel, array, 0, 0};
    walk_region(kernel->body, note_read, &r);
    return r.reads == count_uses(kernel, array) ? r.reach : -1;
}

static bool only_steps_state(const Node *loop, const Node *kernel) {
    Sinks sinks = sinks_of(kernel);
    Weight weight = weigh_region(kernel->body);
    if (sinks.count != loop->results.count || weight.arrays != sinks.count || weight.loops || weight.kernels ||
        works_by_rows(sinks) || sinks.stores_arrays)
        return false;
    EACH (next, loop->body->yields)
        if (!made_by(next, OP_STORE) || next->region != loop->body ||
            values_find(loop->body->yields, next) != next_at ||
            !values_equal(loop_state(loop).items[next_at]->shape, kernel_sizes(kernel)))
            return false;
    return true;
}

int stencil_loop_reach(const Node *loop) {
    const Node *kernel = loop->op == OP_FOR && loop->body->nodes.count == 1 ? loop->body->nodes.items[0] : NULL;
    if (!kernel || kernel->op != OP_KERNEL || !kernel_sizes(kernel).count || !only_steps_state(loop, kernel))
        return -1;
    int most = 0;
    EACH (state, loop_state(loop)) {
        int reach = row_reach(kernel, state);
        if (reach < 0)
            return -1;
        most = (int)larger(most, reach);
    }
    return most;
}
