// Finds the slice of a kernel that its inspector runs: all that decides which rows the listed reads and permutes touch.
//
// A row is wanted as soon as it has been worked out, whether or not a branch then reads it. So the slice leaves out
// conditions such as a cut-off on distance, and the list lasts for as long as the indices do.
#include "lib/blocks/survey.h"

typedef struct Slicer {
    Surveyor *s;
    const Node *kernel;
    Intake *intake;
    Slice slice;
    bool needs_scan;
} Slicer;

static void compute(Slicer *c, const Node *node);

static void need(Slicer *c, Value *value) {
    if (is_constant(value))
        return;
    if (!is_within(value, c->kernel->body)) {
        if (values_find(c->intake->deciders, value) < 0)
            PUSH(c->s->arena, c->intake->deciders, value);
        return;
    }
    if (c->slice.needed[value->id])
        return;
    c->slice.needed[value->id] = true;
    const Node *loop = value->region->owner;
    if (made_by(value, OP_SCAN)) {
        c->needs_scan = true;
    } else if (value->node) {
        compute(c, is_sink(value->node) ? value->node->parent->owner : value->node);
    } else if (!is_counter(value)) {
        int field = values_find(loop_state(loop), value);
        need(c, loop_initial(loop).items[field]);
        need(c, loop->body->yields.items[field]);
    }
}

static void need_all(Slicer *c, Values values) {
    EACH (value, values)
        need(c, value);
}

// Whatever touches memory or may not end relies on the CHECKs before it.
static void need_checks_before(Slicer *c, const Node *node) {
    for (int at = 0; node->parent->nodes.items[at] != node; at++)
        if (node->parent->nodes.items[at]->op == OP_CHECK)
            compute(c, node->parent->nodes.items[at]);
}

static void note_ghost_read(const Node *node, void *state) {
    Slicer *c = state;
    c->intake->is_chained |= node->op == OP_READ && c->s->survey->fetches[node->id] == FETCH_GHOSTS;
}

static void compute(Slicer *c, const Node *node) {
    if (c->slice.computed[node->id])
        return;
    c->slice.computed[node->id] = true;
    need_all(c, free_values(&c->s->finder, node));
    walk_node(node, note_ghost_read, c);
    if (!is_scalar_op(node->op) && node->op != OP_CHECK)
        need_checks_before(c, node);
}

static void enter(Slicer *c, const Node *node) {
    if (node == c->kernel || c->slice.entered[node->id])
        return;
    c->slice.entered[node->id] = true;
    if (node->op == OP_KERNEL)
        need_all(c, kernel_sizes(node));
    else if (node->op != OP_WHILE)
        need(c, operand(node, 0));
    EACH (test, node->body->nodes)
        if (test->op == OP_TEST)
            need(c, operand(test, 0));
    need_checks_before(c, node);
    enter(c, node->parent->owner);
}

// Updates of other ranks' rows can be combined before they are sent, if their order does not matter.
static bool can_list_updates(const Survey *survey, const Node *node) {
    return survey->passages[node->id] == PASS_UPDATES && is_cut(survey, node->results.items[0]) &&
           is_known_operator(node->body) && !is_invariant(row_touched(node), node->parent);
}

// A read that goes here and there within a row, as u[i, j, k] does for a particle, should not fetch the whole plane.
static int count_listed_axes(Surveyor *s, const Node *kernel, const Node *node) {
    int axes = 1;
    EACH (coordinate, node->op == OP_READ ? read_index(node) : NO_VALUES)
        if (!has_bounds(s->arena, kernel, cut_axis(s->survey, kernel), coordinate, &(Values){0}))
            axes = coordinate_at + 1;
    return axes;
}

// Within a region, a kernel's results come with the kernel and parameters before all nodes.
static int place_in_region(const Value *value) {
    const Node *maker = value->node && is_sink(value->node) ? value->node->parent->owner : value->node;
    EACH (node, value->region->nodes)
        if (node == maker)
            return node_at;
    return -1;
}

Value *last_coordinate(const Survey *survey, const Node *node) {
    Value *last = row_touched(node);
    EACH (coordinate, ghost_index(survey, node)) {
        bool is_deeper = coordinate->region && coordinate->region->depth > last->region->depth;
        if (is_deeper || (coordinate->region == last->region && place_in_region(coordinate) > place_in_region(last)))
            last = coordinate;
    }
    return last;
}

static void give_up_lists(Surveyor *s, Intake *intake) {
    EACH (node, intake->listed)
        if (node->op == OP_READ && values_find(intake->wholes, operand(node, 0)) < 0)
            PUSH(s->arena, intake->wholes, operand(node, 0));
    EACH (read, intake->reads)
        if (values_find(intake->wholes, operand(read, 0)) >= 0)
            s->survey->fetches[read->id] = FETCH_WHOLE;
    intake->listed.count = 0;
}

void survey_ghosts(Surveyor *s, const Node *kernel) {
    Survey *survey = s->survey;
    Intake *intake = &survey->intakes[kernel->id];
    Slicer c = {s, kernel, intake, survey->slice};
    EACH (read, intake->reads)
        if (survey->fetches[read->id] == FETCH_GHOSTS)
            PUSH(s->arena, intake->listed, read);
    bool has_reads = intake->listed.count;
    EACH (node, kernel->body->nodes)
        if (survey->lists_ghosts && can_list_updates(survey, node))
            PUSH(s->arena, intake->listed, node);
    need_all(&c, kernel_sizes(kernel));
    EACH (node, intake->listed) {
        survey->listed_axes[node->id] = count_listed_axes(s, kernel, node);
        need_all(&c, ghost_index(survey, node));
        enter(&c, last_coordinate(survey, node)->region->owner);
    }
    survey->is_tangled |= c.needs_scan && has_reads;
    if (c.needs_scan || !survey->lists_ghosts)
        give_up_lists(s, intake);
    EACH (node, intake->listed)
        survey->fetches[node->id] = FETCH_GHOSTS;
}
