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

// ---- Kernels that hold rows back ----

static bool any_lags(const Surveyor *s, Values values) {
    EACH (value, values)
        if (s->survey->lags[value->id])
            return true;
    return false;
}

typedef struct BorderCount {
    const Value *length;
    int reach, count;
} BorderCount;

static void count_border(const Node *node, void *state) {
    BorderCount *borders = state;
    bool is_border = node->op == OP_INSIDE || node->op == OP_CLAMP || node->op == OP_MIRROR;
    if (is_border && operand(node, 1) == borders->length)
        borders->count += is_near_zero(offset_from_counter(node), borders->reach);
}

// How often a step may use its length. Rows that are held back cannot tell that from the length so far at a border.
static int harmless_uses(const Surveyor *s, const Node *node, const Value *length) {
    BorderCount borders = {length, s->survey->reaches[node->id].rows};
    if (s->survey->delayed[node->id])
        walk_node(node, count_border, &borders);
    return 1 + borders.count;
}

// As in x[1:] - x[:n - 1], a kernel that holds rows back may be a little shorter than its inputs.
static bool follows_input(const Surveyor *s, const Node *node, const Value *length) {
    EACH (read, s->survey->intakes[node->id].reads)
        if (s->survey->delayed[node->id] && exceeds_by(length_of(operand(read, 0)), length, (Range){0, INT32_MAX}))
            return true;
    return false;
}

static void survey_delay(Surveyor *s, const Node *kernel) {
    Survey *survey = s->survey;
    Reach reach = survey->reaches[kernel->id];
    bool is_delayed = survey->delayed[kernel->id] = reach.rows || any_lags(s, free_values(&s->finder, kernel));
    survey->holds_rows |= is_delayed;
    if (reach.wraps)
        refuse_step(s, kernel, "its first rows need its last, and so a second pass",
                    "use neither `roll` nor a WRAP boundary down the rows");
    EACH (node, kernel->body->nodes)
        EACH (result, is_delayed && is_sink(node) ? node->results : NO_VALUES) {
            survey->lags[result->id] = is_cut(survey, result);
            if (node->op == OP_PERMUTE && is_cut(survey, result))
                refuse_step(s, node, "this writes to rows that a stencil holds back", NULL);
        }
}

// ---- Steps on the rows ----

// The length of the cut axis is late, but that is harmless if it only says how far the kernel runs. So is a
// parameter that is declared with that length, since every read of it is guarded.
static void require_early(Surveyor *s, const Node *node, const Value *length) {
    Values used = free_values(&s->finder, node);
    EACH (value, used) {
        if (!value->node || !is_late(s, value) ||
            (value == length && count_uses(node, value) == harmless_uses(s, node, length)))
            continue;
        refuse_step(s, node,
                    has_cut_length(s, value) ? "this needs the length of the whole stream, and so a second pass"
                                             : "this needs a result of the whole stream, and so a second pass",
                    TWO_STREAMS);
    }
    if (length && !has_cut_length(s, length) && !follows_input(s, node, length))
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
    survey_delay(s, kernel);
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
    s->survey->lags[sort->results.items[0]->id] = any_lags(s, sort->operands);
    if (any_lags(s, sort->operands) && sort->operands.count > 1)
        refuse_step(s, sort, "this sorts tuples whose rows a stencil holds back", NULL);
    require_early(s, sort, NULL);
}

static void survey_parts(Surveyor *s, const Node *step) {
    const Value *result = step->results.items[0];
    if (axis_of_parts(step))
        refuse_step(s, step, "this needs all the rows of an array at once", PASS_IT_WHOLE);
    s->survey->lags[result->id] = any_lags(s, step->operands);
    require_early(s, step, length_of(result));
}

// ---- Other steps ----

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
    bool calls_host = weigh_node(node).externs && axis_of_parts(node) == UNCUT;
    bool late = measures ? !node->traits.axis : any_late(s, free_values(&s->finder, node)) || calls_host;
    s->survey->late_nodes[node->id] = late;
    if (late)
        walk_node(node, make_results_late, s);
}

void survey_stream(Surveyor *s) {
    const Function *function = s->survey->function;
    memset(s->survey->late, 0, sizeof(bool) * (size_t)function->value_count);
    memset(s->survey->lags, 0, sizeof(bool) * (size_t)function->value_count);
    s->survey->holds_rows = false;
    memset(s->survey->late_nodes, 0, sizeof(bool) * (size_t)function->node_count);
    EACH (node, function->body->nodes) {
        if (node->op == OP_KERNEL && cut_axis(s->survey, node) != UNCUT)
            survey_cut_kernel(s, node);
        else if (node->op == OP_BLANK && is_cut(s->survey, node->results.items[0]))
            require_early(s, node, operand(node, 0));
        else if ((node->op == OP_SORT || node->op == OP_ARGSORT) && is_cut(s->survey, node->results.items[0]))
            survey_sort(s, node);
        else if (axis_of_parts(node) != UNCUT && is_cut(s->survey, node->results.items[0]))
            survey_parts(s, node);
        else
            survey_whole_step(s, node);
    }
}
