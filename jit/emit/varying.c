// Predicts which values of a branch or a loop will differ between lanes, since its variables need a type before its
// body is emitted. It may err only towards varying.
//
// State that is the same in all *active* lanes stays uniform even when lanes leave at different times; only the loop's
// results then vary.
#include "jit/emit/body.h"

typedef struct Predictor {
    Emitter *e;
    int depth; // of the region around the node; its values and those further out have been emitted
} Predictor;

static bool varies(const Predictor *p, const Value *value) {
    if (is_constant(value))
        return false;
    if (value->region->depth > p->depth)
        return value->rank || p->e->terms[value->id].varying;
    return value->rank ? p->e->views[value->id]->per_lane : !is_uniform(p->e->terms[value->id]);
}

static bool any_varies(const Predictor *p, Values values) {
    EACH (value, values)
        if (varies(p, value))
            return true;
    return false;
}

static void mark(const Predictor *p, Values values, bool varying) {
    EACH (value, values)
        p->e->terms[value->id].varying = varying;
}

static bool predict_node(const Predictor *p, const Node *node);

// Returns whether a TEST in it varies.
static bool predict_region(const Predictor *p, const Region *region) {
    bool diverges = false;
    EACH (node, region->nodes) {
        predict_node(p, node);
        diverges |= node->op == OP_TEST && varies(p, operand(node, 0));
    }
    return diverges;
}

static bool predict_if(const Predictor *p, const Node *node) {
    bool diverges = varies(p, operand(node, 0));
    predict_region(p, node->body);
    predict_region(p, node->otherwise);
    EACH (result, node->results)
        p->e->terms[result->id].varying = diverges || varies(p, node->body->yields.items[result_at]) ||
                                          varies(p, node->otherwise->yields.items[result_at]);
    return diverges;
}

// Marks the state that `sources` makes vary, and returns whether any of that is news.
static bool spread_to_state(const Predictor *p, const Node *loop, Values sources) {
    bool changed = false;
    EACH (state, loop_state(loop))
        if (!p->e->terms[state->id].varying && varies(p, sources.items[state_at]))
            changed = p->e->terms[state->id].varying = true;
    return changed;
}

static bool predict_loop(const Predictor *p, const Node *loop) {
    // What an earlier round of an outer loop found still holds; starting afresh would be exponential in the depth.
    spread_to_state(p, loop, loop_initial(loop));
    bool diverges = predict_region(p, loop->body);
    while (spread_to_state(p, loop, loop->body->yields))
        diverges = predict_region(p, loop->body);
    diverges |= loop->op == OP_FOR && varies(p, operand(loop, 0));
    EACH (result, loop->results)
        p->e->terms[result->id].varying = diverges || p->e->terms[loop_state(loop).items[result_at]->id].varying;
    return diverges;
}

static bool predict_node(const Predictor *p, const Node *node) {
    if (node->op == OP_IF)
        return predict_if(p, node);
    if (is_loop(node))
        return predict_loop(p, node);
    if (node->op == OP_KERNEL)
        EACH (sink, node->body->nodes)
            mark(p, sink->results, true);
    else
        mark(p, node->results, any_varies(p, node->operands));
    return false;
}

static void clear_node(const Node *node, void *state) {
    mark(state, node->results, false);
    mark(state, node->body ? node->body->parameters : NO_VALUES, false);
}

bool predict_varying(Emitter *e, const Node *node) {
    Predictor p = {e, node->parent->depth};
    walk_node(node, clear_node, &p);
    return e->lanes > 1 && predict_node(&p, node);
}
