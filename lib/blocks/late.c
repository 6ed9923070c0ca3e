// A stream sees each block once, and learns its length and its folds only at the end. What needs those is late: it
// runs once, after the last block, and so no step on the blocks may need it.
#include "lib/blocks/survey.h"

#include <string.h>

static const char PASS_IT_WHOLE[] = "pass that array whole";
static const char TWO_STREAMS[] = "find that value with one stream, and pass it to another";

static bool is_late(const Surveyor *s, const Value *value) {
    bool late = s->survey->late[value->id];
    EACH (size, values_from(value->shape, is_cut(s->survey, value)))
        late |= s->survey->late[size->id];
    return late;
}

static bool any_late(const Surveyor *s, Values values) {
    EACH (value, values)
        if (is_late(s, value))
            return true;
    return false;
}

static void make_late(const Surveyor *s, Values values) {
    EACH (value, values)
        s->survey->late[value->id] = true;
}

static bool has_cut_length(const Surveyor *s, const Value *length) {
    EACH (parameter, s->survey->function->body->parameters)
        if (is_cut(s->survey, parameter) && length_of(parameter) == length)
            return true;
    return made_by(length, OP_DIM) && !length->node->traits.axis && is_cut(s->survey, operand(length->node, 0));
}

// The length of the cut axis is late, but that is harmless if it only says how far the kernel runs. So is a
// parameter that is declared with that length, since every read of it is guarded.
static void require_early(Surveyor *s, const Node *node, const Value *length) {
    Values used = free_values(&s->finder, node);
    EACH (value, used) {
        if (!value->node || !is_late(s, value) || (value == length && count_uses(node, value) == 1))
            continue;
        refuse_step(s, node,
                    has_cut_length(s, value) ? "this needs the length of the whole stream, and so a second pass"
                                             : "this needs a result of the whole stream, and so a second pass",
                    TWO_STREAMS);
    }
    if (length && !has_cut_length(s, length))
        refuse_step(s, node, "this does not run over exactly the rows of the stream", NULL);
}

static void refuse_fetches(Surveyor *s, const Node *kernel) {
    const Intake *intake = &s->survey->intakes[kernel->id];
    if (intake->wholes.count)
        refuse_step(s, kernel, "this needs all the rows of an array at once", PASS_IT_WHOLE);
    EACH (read, intake->reads)
        if (s->survey->fetches[read->id] != FETCH_HALO)
            refuse_step(s, read, "this reads rows that other chunks may hold", PASS_IT_WHOLE);
    if (is_cut_by_segments(s->survey, kernel))
        refuse_step(s, kernel, "its segments may cross from one chunk to the next", PASS_IT_WHOLE);
}

static void survey_cut_kernel(Surveyor *s, const Node *kernel) {
    Reach reach = s->survey->reaches[kernel->id];
    refuse_fetches(s, kernel);
    if (reach.rows)
        refuse_step(s, kernel, "this reads the rows of neighbouring chunks", NULL);
    require_early(s, kernel, operand(kernel, reach.axis));
    EACH (node, kernel->body->nodes) {
        Passage passage = s->survey->passages[node->id];
        if (passage == PASS_UPDATES)
            refuse_step(s, node, "this writes to the rows of other chunks", "make the result whole");
        if (passage == PASS_PARTIAL || passage == PASS_STRIPES)
            make_late(s, node->results);
    }
}

static void survey_sort(Surveyor *s, const Node *sort) {
    if (operand(sort, 0)->rank == 1)
        refuse_step(s, sort, "a sort needs all the rows at once", PASS_IT_WHOLE);
    require_early(s, sort, NULL);
}

static void make_results_late(const Node *node, void *state) {
    make_late(state, node->results);
}

static const char *why_not_streamed(const Node *node) {
    if (node->op == OP_EXTERN)
        return "an extern function would see only one chunk";
    if (node->op == OP_READ || node->op == OP_PERMUTE)
        return "this needs particular rows of the stream, or a pass that depends on a branch or loop";
    return "a branch or loop over the whole stream may need a second pass";
}

static void refuse_cut_use(const Node *node, void *state) {
    Surveyor *s = state;
    Values touched = values_join(s->arena, node->operands, node->results);
    EACH (value, touched)
        if (is_cut(s->survey, value) && node->op != OP_DIM && node->op != OP_DECLARE)
            refuse_step(s, node, why_not_streamed(node), NULL);
}

// A bound step runs exactly once, so it waits for the end too.
static void survey_whole_step(Surveyor *s, const Node *node) {
    walk_node(node, refuse_cut_use, s);
    bool measures = node->op == OP_DIM && is_cut(s->survey, operand(node, 0));
    bool late = measures ? !node->traits.axis : any_late(s, free_values(&s->finder, node)) || weigh_node(node).externs;
    s->survey->late_nodes[node->id] = late;
    if (late)
        walk_node(node, make_results_late, s);
}

void survey_stream(Surveyor *s) {
    const Function *function = s->survey->function;
    memset(s->survey->late, 0, sizeof(bool) * (size_t)function->value_count);
    memset(s->survey->late_nodes, 0, sizeof(bool) * (size_t)function->node_count);
    EACH (node, function->body->nodes) {
        if (node->op == OP_KERNEL && cut_axis(s->survey, node) != UNCUT)
            survey_cut_kernel(s, node);
        else if (node->op == OP_BLANK && is_cut(s->survey, node->results.items[0]))
            require_early(s, node, operand(node, 0));
        else if ((node->op == OP_SORT || node->op == OP_ARGSORT) && is_cut(s->survey, node->results.items[0]))
            survey_sort(s, node);
        else
            survey_whole_step(s, node);
    }
}
