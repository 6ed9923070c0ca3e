// Which functions can run on blocks that are cut along several axes: those of maps, stencils, folds, permutes into
// whole arrays whose order does not matter, and updates at given places.
#include "lib/blocks/survey.h"

static const char USE_ROWS[] = "pass blocks of rows, as PLICA_BLOCK";
static const char NOT_NEAR[] = "this reads elements that are not neighbours of its own";

const Value *first_on_grid(const Survey *survey) {
    EACH (parameter, survey->function->body->parameters)
        if (survey->arg_parts[parameter_at] == PLICA_GRID)
            return parameter;
    return NULL;
}

bool spans_grid(const Survey *survey, Values sizes) {
    int axes = survey->grid_axes;
    return sizes.count >= axes &&
           values_equal(values_slice(sizes, 0, axes), values_slice(first_on_grid(survey)->shape, 0, axes));
}

static void mark_values(Surveyor *s, Values values) {
    EACH (value, values)
        s->survey->cut[value->id] = spans_grid(s->survey, value->shape) && !enclosing_kernel(value->region);
}

static void mark_node(const Node *node, void *state) {
    mark_values(state, node->results);
    if (is_loop(node))
        mark_values(state, loop_state(node));
}

// ---- Kernels ----

typedef struct AxisSearch {
    const Survey *survey;
    const Node *kernel;
    int *axes;
    bool found;
} AxisSearch;

static bool is_shifted_index(const Node *kernel, const Value *coordinate) {
    Affine form = affine_of(coordinate, kernel->body);
    return form.count == 1 && own_axis(kernel, form.summands[0].value) >= 0;
}

// An axis of the kernel is no longer than the grid's if it has the same size, or if every element reads along it.
static void take_axes_of_read(const Node *read, void *state) {
    AxisSearch *a = state;
    if (a->found || read->op != OP_READ || !is_cut(a->survey, operand(read, 0)))
        return;
    unsigned taken = 0;
    for (int axis = 0; axis < a->survey->grid_axes; axis++) {
        int own = a->axes[axis] = reach_along(a->kernel, read, axis).axis;
        if (own < 0 || taken >> own & 1)
            return;
        bool is_sure = read->parent == a->kernel->body && is_shifted_index(a->kernel, read_index(read).items[axis]);
        if (!is_sure && operand(a->kernel, own) != first_on_grid(a->survey)->shape.items[axis])
            return;
        taken |= 1U << own;
    }
    a->found = true;
}

bool lies_on_grid(const Survey *survey, const Node *kernel, int *axes) {
    AxisSearch search = {survey, kernel, axes};
    bool makes_blocks = false;
    EACH (node, kernel->body->nodes)
        makes_blocks |= is_sink(node) && any_cut(survey, node->results);
    if (!makes_blocks)
        walk_region(kernel->body, take_axes_of_read, &search);
    for (int axis = 0; !search.found && axis < survey->grid_axes; axis++)
        axes[axis] = axis;
    return search.found || spans_grid(survey, kernel_sizes(kernel));
}

// ---- What is refused ----

static void require_alike(Surveyor *s, const Node *node, Values some, Values others) {
    EACH (value, some)
        if (is_cut(s->survey, value) != is_cut(s->survey, others.items[value_at]))
            refuse_step(s, node, "this needs an array both cut and whole, or changes its size", USE_ROWS);
}

static void require_whole(Surveyor *s, const Node *node, Values values) {
    EACH (value, values)
        if (is_cut(s->survey, value))
            refuse_step(s, node, "this is no map, stencil or fold of the whole grid", USE_ROWS);
}

static void check_read(Surveyor *s, const Node *kernel, const Node *read) {
    int axes[MAX_RANK];
    bool is_near = lies_on_grid(s->survey, kernel, axes);
    for (int axis = 0; axis < s->survey->grid_axes; axis++)
        is_near &= reach_along(kernel, read, axis).axis == axes[axis];
    if (!is_near)
        refuse_step(s, read, NOT_NEAR, USE_ROWS);
}

static void check_sink(Surveyor *s, const Node *kernel, const Node *sink) {
    const Survey *survey = s->survey;
    int axes[MAX_RANK];
    bool was_lifted = sink->op == OP_PERMUTE && sink->traits.axis;
    if (!lies_on_grid(survey, kernel, axes)) {
        require_whole(s, sink, sink->op == OP_PERMUTE ? NO_VALUES : sink->results);
        if (was_lifted)
            refuse_step(s, sink, NOT_NEAR, USE_ROWS);
        else if (sink->op == OP_PERMUTE)
            require_alike(s, sink, sink->results, permute_targets(sink));
        return;
    }
    bool has_own_rows = !sink->traits.whole && sink->op != OP_PERMUTE;
    for (int axis = 0; axis < survey->grid_axes; axis++)
        has_own_rows &= axes[axis] != kernel_sizes(kernel).count - 1;
    bool is_whole = is_sink(sink) && !any_cut(survey, sink->results);
    bool combines = is_whole && !kernel->traits.segmented && (sink->op == OP_FOLD || sink->op == OP_PERMUTE);
    bool is_plain_fold = was_lifted || (sink->op == OP_FOLD && !sink->traits.boxed);
    if (combines && !was_lifted && is_known_operator(sink->body))
        survey->passages[sink->id] = PASS_PARTIAL;
    else if (combines && is_plain_fold)
        survey->passages[sink->id] = PASS_STRIPES;
    else if (combines)
        refuse_step(s, sink, "this needs its elements in order", USE_ROWS);
    else if (is_whole)
        refuse_step(s, sink, "this makes an array that does not have the grid's sizes", USE_ROWS);
    else if (sink->op != OP_STORE && !has_own_rows)
        refuse_step(s, sink, "this combines or moves elements along an axis that is cut", USE_ROWS);
}

// Whether a step outside the kernels may have cut operands or results.
static bool takes_blocks(const Node *node) {
    return node->op == OP_DIM || node->op == OP_DECLARE || node->op == OP_TEST || node->op == OP_BLANK ||
           node->op == OP_READ;
}

static void check_node(const Node *node, void *state) {
    Surveyor *s = state;
    const Node *kernel = enclosing_kernel(node->parent);
    while (kernel && enclosing_kernel(kernel->parent))
        kernel = enclosing_kernel(kernel->parent);
    bool is_own_sink = kernel && is_collective(node) && node->parent == kernel->body;
    if (kernel && node->op == OP_READ && is_cut(s->survey, operand(node, 0))) {
        check_read(s, kernel, node);
    } else if (is_own_sink) {
        check_sink(s, kernel, node);
        require_whole(s, node, sink_values(node));
    } else if (!kernel && (node->op == OP_IF || is_loop(node))) {
        require_alike(s, node, node->results, node->body->yields);
        require_alike(s, node, node->results, is_loop(node) ? loop_initial(node) : node->otherwise->yields);
        require_alike(s, node, node->results, is_loop(node) ? loop_state(node) : node->results);
    } else if (kernel || !takes_blocks(node)) {
        require_whole(s, node, values_join(s->arena, node->operands, node->results));
        require_whole(s, node, node->body ? node->body->yields : NO_VALUES);
        require_whole(s, node, node->otherwise ? node->otherwise->yields : NO_VALUES);
    }
    if (node->op == OP_KERNEL && !kernel && node->traits.segmented &&
        kernel_sizes(node).count == s->survey->grid_axes && spans_grid(s->survey, kernel_sizes(node)))
        refuse_step(s, node, "its segments may cross from one block to the next", USE_ROWS);
}

static void check_part(Arena *arena, const Survey *survey, const char *name, bool is_cut, plica_part part) {
    const char *function = survey->function->signature.name;
    if (part == PLICA_BLOCK)
        arena_fail(arena, error_set(PLICA_ERROR_ARGUMENT, "`%s` is PLICA_BLOCK, but others are PLICA_GRID", name));
    if (is_cut != (part == PLICA_GRID))
        arena_fail(arena, error_set(PLICA_ERROR_COMPILE, "`%s` cannot run on a grid: `%s` %s", function, name,
                                    is_cut ? "has the grid's sizes, so it must be PLICA_GRID"
                                           : "does not have the sizes of the first argument on the grid"));
}

void survey_grid(Arena *arena, Survey *survey) {
    const Function *function = survey->function;
    Surveyor s = {arena, survey};
    if (!first_on_grid(survey))
        arena_fail(arena, error_set(PLICA_ERROR_ARGUMENT, "a result is PLICA_GRID, but no argument is"));
    survey->refusal = NULL;
    survey->passages = NEW_ARRAY(arena, Passage, function->node_count);
    survey->cut = NEW_ARRAY(arena, bool, function->value_count);
    EACH (parameter, function->body->parameters) {
        plica_part part = survey->arg_parts[parameter_at];
        survey->cut[parameter->id] = part == PLICA_GRID && spans_grid(survey, parameter->shape);
        check_part(arena, survey, function->signature.parameters[parameter_at].name, is_cut(survey, parameter), part);
    }
    walk_region(function->body, mark_node, &s);
    walk_region(function->body, check_node, &s);
    EACH (result, survey->refusal ? NO_VALUES : function->body->yields)
        check_part(arena, survey, function->signature.results[result_at].name, is_cut(survey, result),
                   survey->result_parts[result_at]);
}
