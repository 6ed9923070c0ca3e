#include "lib/analysis/lockstep.h"

#include "lib/analysis/index.h"

enum { MOST_VISITS = 128, MOST_STATES = 8 };

typedef struct Question {
    const Region *scope;
    int visits;
    int state_count;
    const Value *states[MOST_STATES]; // of loops: taken to be shared, while their next values are looked into
} Question;

static bool are_shared(Question *q, Values values);

// By induction over the trips.
static bool is_shared_state(Question *q, const Value *state) {
    for (int at = 0; at < q->state_count; at++)
        if (q->states[at] == state)
            return true;
    if (q->state_count == MOST_STATES)
        return false;
    q->states[q->state_count++] = state;
    const Node *loop = state->region->owner;
    int field = values_find(loop_state(loop), state);
    return are_shared(q, VALUES(loop_initial(loop).items[field], loop->body->yields.items[field]));
}

static bool is_shared(Question *q, const Value *value) {
    if (is_invariant(value, q->scope))
        return true;
    if (value->rank || ++q->visits > MOST_VISITS)
        return false;
    if (value->node)
        return (is_scalar_op(value->node->op) || value->node->op == OP_READ) && are_shared(q, value->node->operands);
    return is_loop(value->region->owner) && (is_counter(value) || is_shared_state(q, value));
}

static bool are_shared(Question *q, Values values) {
    EACH (value, values)
        if (!is_shared(q, value))
            return false;
    return true;
}

static bool have_shared_shapes(Question *q, Values arrays) {
    EACH (array, arrays)
        if (!are_shared(q, array->shape))
            return false;
    return true;
}

bool runs_in_lockstep(const Node *kernel, const Node *node) {
    Question q = {kernel->body};
    bool is_alike = node->op == OP_WHILE || is_shared(&q, operand(node, 0));
    EACH (test, node->body->nodes)
        is_alike = is_alike && (test->op != OP_TEST || is_shared(&q, operand(test, 0)));
    return is_alike && have_shared_shapes(&q, node->results) && have_shared_shapes(&q, node->body->parameters);
}
