// How far from its own row a kernel reads, which says what a block of rows needs from its neighbours.
#include "lib/plan/plan.h"

#include "lib/base/numbers.h"

enum { MOST_REACH = 64 };

static const Reach ANYWHERE = {.axis = -1};

static Reach widened(Reach reach, Range offset) {
    bool is_small = offset.low >= -MOST_REACH && offset.high <= MOST_REACH;
    reach.rows += is_small ? (int)larger(-offset.low, offset.high) : 0;
    return is_small && reach.rows <= MOST_REACH ? reach : ANYWHERE;
}

static bool is_last_index(const Value *value, const Value *size) {
    return made_by(value, OP_ADD) && operand(value->node, 0) == size && is_integer(operand(value->node, 1), -1);
}

// Whether `node` only brings its operand on that `side` back towards the indices below `size`.
static bool holds_back(const Node *node, int side, const Value *size) {
    const Value *limit = operand(node, !side);
    switch (node->op) {
    case OP_MAX: return is_integer(limit, 0);
    case OP_MIN: return is_last_index(limit, size);
    case OP_CLAMP:
    case OP_MIRROR: return limit == size;
    default: return false;
    }
}

// `length` is that of the array, which a CHECK may have found equal to the kernel's.
static Reach index_reach(const Node *kernel, const Value *index, const Value *length) {
    const Node *node = index->node;
    if (!node)
        return index->region == kernel->body ? (Reach){index->position} : ANYWHERE;
    if (!is_scalar_op(node->op) || node->operands.count != 2 || !is_within(index, kernel->body))
        return ANYWHERE;
    // Operands that commute stand oldest first, so only a value from outside can precede the kernel's index.
    int side = op_has(node->op, COMMUTES) && !is_within(operand(node, 0), kernel->body);
    Reach inner = index_reach(kernel, operand(node, side), length);
    if (inner.axis < 0)
        return ANYWHERE;
    if (node->op == OP_ADD || node->op == OP_SUB)
        return widened(inner, operand(node, !side)->range);
    if (holds_back(node, side, operand(kernel, inner.axis)))
        return inner;
    // Past the end of a shorter array, this goes on reading the row before that end.
    inner.rows = (int)larger(inner.rows, 1);
    return holds_back(node, side, length) ? inner : ANYWHERE;
}

static Reach coordinate_reach(const Node *kernel, const Node *read, int axis) {
    const Value *row = operand(read, 1 + axis), *length = operand(read, 0)->shape.items[axis];
    bool wraps = made_by(row, OP_WRAP);
    Reach reach = index_reach(kernel, wraps ? operand(row->node, 0) : row, length);
    reach.wraps = wraps;
    return !wraps || operand(row->node, 1) == length ? reach : ANYWHERE;
}

Reach read_reach(const Node *kernel, const Node *read) {
    return coordinate_reach(kernel, read, 0);
}

typedef struct Reaching {
    const Node *kernel;
    const Value *array;
    int axis;
    bool may_wrap;
    int reads, reach;
} Reaching;

static void note_read(const Node *node, void *state) {
    Reaching *r = state;
    Reach reach =
        node->op == OP_READ && operand(node, 0) == r->array ? coordinate_reach(r->kernel, node, r->axis) : ANYWHERE;
    if (reach.axis == r->axis && (r->may_wrap || !reach.wraps)) {
        r->reads++;
        r->reach = (int)larger(r->reach, reach.rows);
    }
}

int array_reach(const Node *kernel, const Value *array, int axis, bool may_wrap) {
    Reaching r = {kernel, array, axis, may_wrap};
    walk_region(kernel->body, note_read, &r);
    return r.reads == count_uses(kernel, array) ? r.reach : -1;
}

static bool is_stepped(const Node *loop, const Node *kernel, int field) {
    const Value *next = loop->body->yields.items[field];
    return made_by(next, OP_STORE) && next->region == loop->body && values_find(loop->body->yields, next) == field &&
           values_equal(loop_state(loop).items[field]->shape, kernel_sizes(kernel));
}

int leader_of(const Node *loop, int field) {
    return values_find(loop_state(loop), loop->body->yields.items[field]);
}

// It shares its buffer with the step that reads it, which may thus read it only in step.
static bool lags(const Node *loop, const Node *kernel, int field) {
    const Value *state = loop_state(loop).items[field];
    int leader = leader_of(loop, field);
    return leader >= 0 && is_stepped(loop, kernel, leader) && values_equal(state->shape, kernel_sizes(kernel)) &&
           reads_in_step(kernel, state);
}

static bool only_steps_state(const Node *loop, const Node *kernel) {
    Sinks sinks = sinks_of(kernel);
    Weight weight = weigh_region(kernel->body);
    int stepped = 0, lagging = 0;
    for (int field = 0; field < loop->results.count; field++) {
        stepped += is_stepped(loop, kernel, field);
        lagging += lags(loop, kernel, field);
    }
    return sinks.count == stepped && stepped + lagging == loop->results.count && weight.arrays == sinks.count &&
           !weight.loops && !weight.kernels && !works_by_rows(sinks) && !sinks.stores_arrays;
}

// The last node of a FOR's body, if only sums on the counter and checks of them precede it; or NULL.
static const Node *lone_step(const Node *loop) {
    Nodes nodes = loop->body->nodes;
    EACH (node, nodes)
        if (loop->op == OP_FOR && !is_scalar_op(node->op) && node->op != OP_CHECK)
            return node_at == nodes.count - 1 ? node : NULL;
    return NULL;
}

int stencil_loop_reach(const Node *loop, int axis) {
    const Node *kernel = lone_step(loop);
    if (!kernel || kernel->op != OP_KERNEL || axis >= kernel_sizes(kernel).count || !only_steps_state(loop, kernel))
        return -1;
    int most = 0;
    EACH (state, loop_state(loop)) {
        int reach = array_reach(kernel, state, axis, true);
        if (reach < 0)
            return -1;
        most = (int)larger(most, reach);
    }
    return most;
}
