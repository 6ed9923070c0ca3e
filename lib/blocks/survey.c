// Being cut spreads forwards from the arguments. Then the arrays that are made from nothing, as by `fill`, are cut too
// where a cut step wants them so and no other step objects.
#include "lib/blocks/survey.h"

#include "lib/base/numbers.h"

#include <string.h>

void refuse_step(Surveyor *s, const Node *node, const char *reason, const char *hint) {
    if (s->survey->refusal)
        return;
    s->survey->refusal = reason;
    s->survey->hint = hint;
    s->survey->site = node->site;
}

static void cut_all(Surveyor *s, Values values) {
    EACH (value, values) {
        s->changed |= !is_cut(s->survey, value);
        s->survey->cut[value->id] = true;
    }
}

static void wish(Surveyor *s, Value *array) {
    const Node *node = array->node;
    bool can_be_cut = node && (node->op == OP_BLANK || node->op == OP_PERMUTE || node->op == OP_IF || is_loop(node) ||
                               (node->op == OP_STORE && node->parent->parameters.count));
    if (can_be_cut && !enclosing_kernel(array->region) && !is_cut(s->survey, array) &&
        values_find(s->wishes, array) < 0)
        PUSH(s->arena, s->wishes, array);
}

// ---- What a cut kernel makes ----

bool is_cut_across(const Node *node, int axis) {
    Partials partials = skeleton_rows[skeleton_for(node)].partials;
    return partials == PARTIALS_BY_TILE || (partials == PARTIALS_BY_ROW && axis == node->parent->parameters.count - 1);
}

static Passage survey_permute(Surveyor *s, const Node *permute, int axis) {
    Value *result = permute->results.items[0];
    const Value *row = row_touched(permute);
    bool in_step = own_axis(permute->parent->owner, row) == axis && is_in_bounds(row, length_of(result));
    if (in_step)
        wish(s, result);
    if (is_cut(s->survey, result))
        return in_step ? PASS_NOTHING : PASS_UPDATES;
    if (s->survey->streams)
        return needs_stripes(permute, axis) ? PASS_STRIPES : PASS_PARTIAL;
    if (is_known_operator(permute->body))
        return PASS_PARTIAL;
    if (!is_constant(length_of(result))) // it is cut while the updates are made, and so may as well stay so
        wish(s, result);
    return PASS_UPDATES;
}

static Passage survey_sink(Surveyor *s, const Node *node, int axis) {
    if (!is_collective(node))
        return PASS_NOTHING;
    if (node->op == OP_PERMUTE)
        return survey_permute(s, node, axis);
    if (node->traits.whole && needs_stripes(node, axis))
        return PASS_STRIPES;
    bool is_within_segments = node->op != OP_COMPACT && is_cut_by_segments(s->survey, node->parent->owner);
    Passage passage =
        is_cut_across(node, axis) && !is_within_segments ? skeleton_rows[skeleton_for(node)].passage : PASS_NOTHING;
    if (is_sink(node) && passage != PASS_PARTIAL)
        cut_all(s, node->results);
    return passage;
}

// Each rank runs it alone, and the ranks would part ways if their threads took the updates in different orders.
static Passage survey_whole_sink(const Surveyor *s, const Node *node) {
    bool may_differ = node->op == OP_PERMUTE && !node->traits.distinct && !any_cut(s->survey, node->results) &&
                      (!is_known_operator(node->body) || rounds(node->body));
    return may_differ && !s->survey->streams ? PASS_OUTCOME : PASS_NOTHING;
}

static void follow_targets(Surveyor *s, const Node *permute) {
    if (!any_cut(s->survey, permute_targets(permute)) && !any_cut(s->survey, permute->results))
        return;
    cut_all(s, permute->results);
    EACH (target, permute_targets(permute))
        if (made_by(target, OP_BLANK))
            cut_all(s, VALUES(target));
        else
            wish(s, target);
}

typedef struct Wisher {
    Surveyor *s;
    const Node *kernel;
} Wisher;

static void wish_for_read(const Node *node, void *state) {
    const Wisher *w = state;
    int axis = cut_axis(w->s->survey, w->kernel);
    if (node->op == OP_READ && length_of(operand(node, 0)) == operand(w->kernel, axis) &&
        read_reach(w->kernel, node).axis == axis)
        wish(w->s, operand(node, 0));
}

// Whether `length` is `rows`, or is scaled or shifted from it, as n + 1 and 2 * n are.
static bool grows_with(const Value *length, const Value *rows, int depth) {
    enum { MOST_DEPTH = 4 };
    if (length == rows || !length->node || depth == MOST_DEPTH)
        return length == rows;
    switch (length->node->op) {
    case OP_ADD:
    case OP_MUL:
    case OP_MAX: return grows_with(left_of(length), rows, depth + 1) || grows_with(right_of(length), rows, depth + 1);
    case OP_SUB:
    case OP_SHL:
    case OP_SHR:
    case OP_DIV:
    case OP_QUOTIENT: return grows_with(left_of(length), rows, depth + 1);
    default: return false;
    }
}

// An array that grows with a cut argument may well be too large for one rank. With no such argument, any length may be.
static bool may_be_long(const Survey *survey, const Value *length) {
    bool has_blocks = false, found = false;
    EACH (parameter, survey->function->body->parameters) {
        has_blocks |= is_cut(survey, parameter);
        found |= is_cut(survey, parameter) && grows_with(length, length_of(parameter), 0);
    }
    return has_blocks ? found : !is_constant(length);
}

static void wish_if_long(Surveyor *s, Values arrays) {
    EACH (array, s->survey->streams ? NO_VALUES : arrays)
        if (array->rank && may_be_long(s->survey, length_of(array)))
            wish(s, array);
}

static void survey_kernel(Surveyor *s, const Node *kernel) {
    survey_reads(s, kernel);
    int axis = cut_axis(s->survey, kernel);
    if (axis != UNCUT)
        walk_region(kernel->body, wish_for_read, &(Wisher){s, kernel});
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_PERMUTE)
            follow_targets(s, node);
        s->survey->passages[node->id] = axis == UNCUT ? survey_whole_sink(s, node) : survey_sink(s, node, axis);
        if (is_sink(node))
            wish_if_long(s, node->results);
    }
}

// ---- Branches and loops ----

// `result` is one of two arrays, so it is cut if either is.
static void survey_either(Surveyor *s, const Node *node, Value *result, Value *one, Value *other) {
    if (!any_cut(s->survey, VALUES(result, one, other)))
        return;
    cut_all(s, is_loop(node) ? VALUES(result, loop_state(node).items[result->position]) : VALUES(result));
    wish(s, one);
    wish(s, other);
}

static void survey_region(Surveyor *s, const Region *region);

static void survey_control(Surveyor *s, const Node *node) {
    Values others = is_loop(node) ? loop_initial(node) : node->otherwise->yields;
    survey_region(s, node->body);
    survey_region(s, node->otherwise);
    EACH (result, node->results)
        survey_either(s, node, result, node->body->yields.items[result_at], others.items[result_at]);
}

static void survey_node(Surveyor *s, const Node *node) {
    if (node->op == OP_KERNEL)
        survey_kernel(s, node);
    else if (node->op == OP_IF || is_loop(node))
        survey_control(s, node);
    else if (!any_cut(s->survey, node->operands))
        return;
    else if (node->op == OP_SORT || node->op == OP_ARGSORT || axis_of_parts(node) != UNCUT)
        cut_all(s, node->results);
    else
        s->burdens += node->op == OP_EXTERN || (node->op == OP_READ && node->parent->owner);
}

static void survey_region(Surveyor *s, const Region *region) {
    if (region)
        EACH (node, region->nodes)
            survey_node(s, node);
}

// ---- The whole function ----

// Only the last round's findings stand, since a permute into a whole array may yet become one into a cut array.
static void settle(Surveyor *s) {
    const Survey *survey = s->survey;
    do {
        s->changed = false;
        s->survey->refusal = NULL;
        s->burdens = 0;
        survey_region(s, survey->function->body);
    } while (s->changed);
    if (survey->streams)
        survey_stream(s);
}

static void grant_wishes(Surveyor *s) {
    size_t bytes = sizeof(bool) * (size_t)s->survey->function->value_count;
    bool *before = arena_allocate(s->arena, bytes);
    int burdens = s->burdens;
    for (int at = 0; at < s->wishes.count; at++) {
        Value *array = s->wishes.items[at];
        if (is_cut(s->survey, array))
            continue;
        int wishes = s->wishes.count;
        memcpy(before, s->survey->cut, bytes);
        cut_all(s, is_sink(array->node) ? array->node->results : VALUES(array));
        settle(s);
        if (!s->survey->refusal && s->burdens <= burdens)
            continue;
        memcpy(s->survey->cut, before, bytes);
        s->wishes.count = wishes;
    }
}

static void survey_if_kernel(const Node *node, void *state) {
    if (node->op == OP_KERNEL && !enclosing_kernel(node->parent))
        survey_ghosts(state, node);
}

static void allocate_tables(Arena *arena, Survey *survey) {
    const Function *function = survey->function;
    survey->cut = NEW_ARRAY(arena, bool, function->value_count);
    survey->late = NEW_ARRAY(arena, bool, function->value_count);
    survey->lags = NEW_ARRAY(arena, bool, function->value_count);
    survey->delayed = NEW_ARRAY(arena, bool, function->node_count);
    survey->late_nodes = NEW_ARRAY(arena, bool, function->node_count);
    survey->reaches = NEW_ARRAY(arena, Reach, function->node_count);
    survey->passages = NEW_ARRAY(arena, Passage, function->node_count);
    survey->intakes = NEW_ARRAY(arena, Intake, function->node_count);
    survey->fetches = NEW_ARRAY(arena, Fetch, function->node_count);
    survey->listed_axes = NEW_ARRAY(arena, int, function->node_count);
    survey->slice = (Slice){NEW_ARRAY(arena, bool, function->value_count), NEW_ARRAY(arena, bool, function->node_count),
                            NEW_ARRAY(arena, bool, function->node_count)};
}

void survey_blocks(Arena *arena, Survey *survey) {
    const Region *body = survey->function->body;
    Surveyor s = {arena, survey, free_finder(arena, survey->function)};
    allocate_tables(arena, survey);
    EACH (parameter, body->parameters)
        survey->cut[parameter->id] = survey->arg_parts[parameter_at] == PLICA_BLOCK;
    EACH (result, body->yields)
        if (survey->result_parts && survey->result_parts[result_at] == PLICA_BLOCK)
            wish(&s, result);
    settle(&s);
    grant_wishes(&s);
    settle(&s);
    if (!survey->streams)
        walk_region(body, survey_if_kernel, &s);
}
