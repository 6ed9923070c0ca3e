// Being cut spreads forwards from the arguments. Then the arrays that are made from nothing, as by `fill`, are cut too
// where a cut step wants them so and no other step objects.
#include "lib/blocks/survey.h"

#include "lib/base/numbers.h"

#include <string.h>

static const char PASS_IT_WHOLE[] = "pass that array whole";

void refuse_step(Surveyor *s, const Node *node, const char *reason, const char *hint) {
    if (s->refusal)
        return;
    s->refusal = reason;
    s->hint = hint;
    s->site = node->site;
}

static bool any_cut(const Surveyor *s, Values values) {
    EACH (value, values)
        if (is_cut(s->survey, value))
            return true;
    return false;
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

// ---- What a kernel reads ----

typedef struct Reading {
    Surveyor *s;
    const Node *kernel;
    Reach all;
} Reading;

static void note_read(Reading *r, const Node *read) {
    Reach reach = read_reach(r->kernel, read);
    if (reach.axis == UNCUT)
        refuse_step(r->s, read, "this reads rows that other blocks may hold", PASS_IT_WHOLE);
    else if (r->all.axis != UNCUT && r->all.axis != reach.axis)
        refuse_step(r->s, read, "this pairs each row with the rows of every other block", PASS_IT_WHOLE);
    else
        r->all = (Reach){reach.axis, (int)larger(r->all.rows, reach.rows), r->all.wraps || reach.wraps};
}

static bool yields_cut(const Surveyor *s, const Region *region) {
    return region && any_cut(s, region->yields);
}

static void note_use(const Node *node, void *state) {
    Reading *r = state;
    bool uses = any_cut(r->s, node->operands) || yields_cut(r->s, node->body) || yields_cut(r->s, node->otherwise);
    if (uses && node->op == OP_READ)
        note_read(r, node);
    else if (uses && (node->op != OP_PERMUTE || node->parent != r->kernel->body))
        refuse_step(r->s, node, "this needs all the rows of an array at once", PASS_IT_WHOLE);
}

static void wish_for_read(const Node *node, void *state) {
    const Reading *r = state;
    if (node->op == OP_READ && length_of(operand(node, 0)) == operand(r->kernel, r->all.axis) &&
        read_reach(r->kernel, node).axis == r->all.axis)
        wish(r->s, operand(node, 0));
}

// ---- What a cut kernel makes ----

// Whether blocks along `axis` cut across what the sink or scan combines.
static bool is_cut_across(const Node *node, int axis) {
    Partials partials = skeleton_rows[skeleton_for(node)].partials;
    return partials == PARTIALS_BY_TILE || (partials == PARTIALS_BY_ROW && axis == node->parent->parameters.count - 1);
}

static Passage survey_permute(Surveyor *s, const Node *permute, int axis) {
    Value *result = permute->results.items[0];
    const Value *row = permute_index(permute).items[0];
    bool in_step = own_axis(permute->parent->owner, row) == axis && is_in_bounds(row, length_of(result));
    if (in_step)
        wish(s, result);
    if (is_cut(s->survey, result))
        return in_step ? PASS_NOTHING : PASS_UPDATES;
    if (s->survey->streams)
        return needs_stripes(permute, axis) ? PASS_STRIPES : PASS_PARTIAL;
    return is_known_operator(permute->body) ? PASS_PARTIAL : PASS_UPDATES;
}

static Passage survey_sink(Surveyor *s, const Node *node, int axis) {
    if (!is_collective(node))
        return PASS_NOTHING;
    if (node->op == OP_PERMUTE)
        return survey_permute(s, node, axis);
    if (node->traits.whole && needs_stripes(node, axis))
        return PASS_STRIPES;
    Passage passage = is_cut_across(node, axis) ? skeleton_rows[skeleton_for(node)].passage : PASS_NOTHING;
    if (passage == PASS_CARRY && axis > 0 && sink_seeds(node).count)
        refuse_step(s, node, "this scans several columns from a seed", "combine the seed with the scan's results");
    bool keeps_rows = is_sink(node) && passage != PASS_PARTIAL;
    if (keeps_rows && axis > 0)
        refuse_step(s, node, "this moves the outermost axis inwards", PASS_IT_WHOLE);
    if (keeps_rows)
        cut_all(s, node->results);
    return passage;
}

// Each rank runs it alone, and the ranks would part ways if their threads took the updates in different orders.
static Passage survey_whole_sink(const Surveyor *s, const Node *node) {
    bool may_differ = node->op == OP_PERMUTE && !node->traits.distinct && !any_cut(s, node->results) &&
                      (!is_known_operator(node->body) || rounds(node->body));
    return may_differ && !s->survey->streams ? PASS_OUTCOME : PASS_NOTHING;
}

static void follow_targets(Surveyor *s, const Node *permute) {
    if (!any_cut(s, permute_targets(permute)) && !any_cut(s, permute->results))
        return;
    cut_all(s, permute->results);
    EACH (target, permute_targets(permute))
        if (made_by(target, OP_BLANK))
            cut_all(s, VALUES(target));
        else
            wish(s, target);
}

static Reach find_reach(Surveyor *s, const Node *kernel) {
    Reading reading = {s, kernel, {UNCUT}};
    walk_region(kernel->body, note_use, &reading);
    EACH (node, kernel->body->nodes)
        if (node->op == OP_STORE && any_cut(s, node->results) && reading.all.axis == UNCUT)
            reading.all.axis = 0;
    if (reading.all.axis != UNCUT)
        walk_region(kernel->body, wish_for_read, &reading);
    return reading.all;
}

static void survey_kernel(Surveyor *s, const Node *kernel) {
    int axis = (s->survey->reaches[kernel->id] = find_reach(s, kernel)).axis;
    if (kernel->traits.segmented &&
        (axis == kernel_sizes(kernel).count - 1 || is_cut(s->survey, kernel_offsets(kernel))))
        refuse_step(s, kernel, "its segments may cross from one block to the next", PASS_IT_WHOLE);
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_PERMUTE)
            follow_targets(s, node);
        s->survey->passages[node->id] = axis == UNCUT ? survey_whole_sink(s, node) : survey_sink(s, node, axis);
    }
}

// ---- Branches and loops ----

// `result` is one of two arrays, so all three must be cut at the same rows.
static void survey_either(Surveyor *s, const Node *node, Value *result, Value *one, Value *other) {
    if (!any_cut(s, VALUES(result, one, other)))
        return;
    if (length_of(one) != length_of(other))
        refuse_step(s, node,
                    is_loop(node) ? "an array's length may change from trip to trip"
                                  : "the branches may give arrays of different lengths",
                    NULL);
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
    else if (node->op == OP_EXTERN && any_cut(s, node->operands))
        refuse_step(s, node, "an extern function would see only one block", PASS_IT_WHOLE);
    else if ((node->op == OP_SORT || node->op == OP_ARGSORT) && any_cut(s, node->operands))
        refuse_step(s, node, "a sort needs all the rows at once", PASS_IT_WHOLE);
}

static void survey_region(Surveyor *s, const Region *region) {
    if (region)
        EACH (node, region->nodes)
            survey_node(s, node);
}

// ---- The whole function ----

// Only the last round's refusal stands, since a permute into a whole array may yet become one into a cut array.
static bool settle(Surveyor *s) {
    do {
        s->changed = false;
        s->refusal = NULL;
        survey_region(s, s->survey->function->body);
    } while (s->changed);
    if (s->survey->streams)
        survey_stream(s);
    return !s->refusal;
}

static void grant_wishes(Surveyor *s) {
    size_t bytes = sizeof(bool) * (size_t)s->survey->function->value_count;
    bool *before = arena_allocate(s->arena, bytes);
    for (int at = 0; at < s->wishes.count; at++) {
        Value *array = s->wishes.items[at];
        int wishes = s->wishes.count;
        memcpy(before, s->survey->cut, bytes);
        cut_all(s, is_sink(array->node) ? array->node->results : VALUES(array));
        if (settle(s))
            continue;
        memcpy(s->survey->cut, before, bytes);
        s->wishes.count = wishes;
    }
}

static void allocate_tables(Arena *arena, Survey *survey) {
    const Function *function = survey->function;
    survey->cut = NEW_ARRAY(arena, bool, function->value_count);
    survey->late = NEW_ARRAY(arena, bool, function->value_count);
    survey->late_nodes = NEW_ARRAY(arena, bool, function->node_count);
    survey->reaches = NEW_ARRAY(arena, Reach, function->node_count);
    survey->passages = NEW_ARRAY(arena, Passage, function->node_count);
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
    if (!settle(&s))
        arena_fail(arena, error_at(PLICA_ERROR_COMPILE, s.site, s.hint, "`%s` cannot run %s: %s",
                                   survey->function->signature.name, survey->streams ? "as a stream" : "in blocks",
                                   s.refusal));
}
