#include "lib/analysis/measure.h"

void walk_node(const Node *node, Visit *visit, void *state) {
    visit(node, state);
    walk_region(node->body, visit, state);
    walk_region(node->otherwise, visit, state);
}

void walk_region(const Region *region, Visit *visit, void *state) {
    if (region)
        EACH (node, region->nodes)
            walk_node(node, visit, state);
}

static bool tests_inside(const Value *condition) {
    return made_by(condition, OP_INSIDE) ||
           (made_by(condition, OP_AND) && made_by(operand(condition->node, 1), OP_INSIDE));
}

static void add_weight(const Node *node, void *state) {
    Weight *weight = state;
    weight->nodes++;
    weight->cost += operators[node->op].cost;
    weight->reads += node->op == OP_READ;
    weight->checks += node->op == OP_CHECK;
    weight->calls += node->op == OP_CALL;
    weight->externs += node->op == OP_EXTERN;
    weight->borders += is_border_op(node->op) || (node->op == OP_IF && tests_inside(operand(node, 0)));
    weight->loops += is_loop(node);
    weight->kernels += node->op == OP_KERNEL;
    weight->filters += node->op == OP_COMPACT;
    weight->updates += node->op == OP_PERMUTE && node->traits.distinct;
    weight->sweeps += node->op == OP_KERNEL && kernel_sizes(node).count;
    weight->library += (op_has(node->op, LIBRARY)) != 0;
    EACH (result, node->results)
        weight->arrays += result->rank > 0;
}

Weight weigh_region(const Region *region) {
    Weight weight = {0};
    walk_region(region, add_weight, &weight);
    return weight;
}

Weight weigh_node(const Node *node) {
    Weight weight = {0};
    walk_node(node, add_weight, &weight);
    return weight;
}

Sinks sinks_of(const Node *kernel) {
    return add_sinks((Sinks){0}, kernel);
}

bool is_plain_map(const Node *kernel) {
    Sinks sinks = sinks_of(kernel);
    return kernel_sizes(kernel).count && !sinks.kept && !sinks.stores_arrays && !sinks.folds_whole &&
           !works_by_rows(sinks) && !sinks.permutes;
}

// A scatter under flags may be a filter written by hand. It is let into its scan, where that can be seen.
static bool tears(const Node *permute) {
    bool stores_one_element = !permute->body && permute->results.count == 1 && !permute->traits.rows;
    bool surely_needs_order = needs_fixed_order(permute) && is_constant(sink_keep(permute));
    return !permute->traits.distinct && (!stores_one_element || surely_needs_order);
}

Sinks add_sinks(Sinks sinks, const Node *kernel) {
    EACH (node, kernel->body->nodes) {
        sinks.count += is_sink(node) ? node->results.count : 0;
        sinks.stores |= node->op == OP_STORE;
        sinks.stores_arrays |= node->op == OP_STORE && store_inner_sizes(node).count;
        sinks.kept |= node->traits.kept;
        sinks.folds_whole |= node->op == OP_FOLD && node->traits.whole;
        sinks.folds_rows |= node->op == OP_FOLD && !node->traits.whole;
        sinks.scans |= node->op == OP_SCAN;
        sinks.compacts |= node->op == OP_COMPACT;
        sinks.permutes |= node->op == OP_PERMUTE;
        sinks.collides |= node->op == OP_PERMUTE && !node->traits.distinct;
        sinks.tears |= node->op == OP_PERMUTE && tears(node);
        sinks.sums |= carries_total(node) && needs_compensation(node->body);
        sinks.ordered |= node->op == OP_FOLD && !is_known_operator(node->body);
    }
    return sinks;
}

Op field_operator(const Region *combine, int field) {
    const Node *node = combine->yields.items[field]->node;
    if (!node || !op_has(node->op, ASSOCIATES))
        return OP_COUNT;
    Value *left = combine->parameters.items[field], *right = combine->parameters.items[combine->yields.count + field];
    return values_find(node->operands, left) >= 0 && values_find(node->operands, right) >= 0 ? node->op : OP_COUNT;
}

static bool treats_fields_apart(const Region *combine) {
    if (!combine || combine->nodes.count != combine->yields.count)
        return false;
    for (int field = 0; field < combine->yields.count; field++)
        if (field_operator(combine, field) == OP_COUNT)
            return false;
    return true;
}

bool is_known_operator(const Region *combine) {
    if (!treats_fields_apart(combine))
        return false;
    EACH (field, combine->yields)
        if (field_operator(combine, field_at) == OP_MUL && type_in(field->type, FLOATS))
            return false;
    return true;
}

bool sums_floats(const Region *combine, int field) {
    return combine && field_operator(combine, field) == OP_ADD && type_in(combine->yields.items[field]->type, FLOATS);
}

bool has_float_sum(const Region *combine) {
    for (int field = 0; combine && field < combine->yields.count; field++)
        if (sums_floats(combine, field))
            return true;
    return false;
}

bool needs_compensation(const Region *combine) {
    return treats_fields_apart(combine) && has_float_sum(combine);
}

bool only_selects(const Region *combine) {
    const Value *first = combine->yields.items[0];
    if (!made_by(first, OP_SELECT) || !is_pure(weigh_region(combine)))
        return false;
    bool left_first = operand(first->node, 1) == combine->parameters.items[0];
    EACH (field, combine->yields) {
        Value *left = combine->parameters.items[field_at],
              *right = combine->parameters.items[combine->yields.count + field_at];
        Values wanted = VALUES(operand(first->node, 0), left_first ? left : right, left_first ? right : left);
        if (!made_by(field, OP_SELECT) || !values_equal(field->node->operands, wanted))
            return false;
    }
    return true;
}

static void note_rounding(const Node *node, void *state) {
    bool exact = node->op == OP_MIN || node->op == OP_MAX || node->op == OP_SELECT || node->op == OP_ABS;
    if ((is_scalar_op(node->op) || node->op == OP_CALL) && !exact && type_in(node->results.items[0]->type, FLOATS))
        *(bool *)state = true;
}

bool rounds(const Region *combine) {
    bool found = false;
    walk_region(combine, note_rounding, &found);
    return found;
}

// Whether the index is the running count of the elements that are kept, plus anything that is the same for all.
static bool counts_kept_elements(const Node *permute, const Value *index) {
    const Region *body = permute->parent;
    bool is_shifted = (made_by(index, OP_ADD) || made_by(index, OP_SUB)) && !is_within(right_of(index), body);
    if (is_shifted)
        return counts_kept_elements(permute, left_of(index));
    bool is_one_row = kernel_sizes(body->owner).count == 1 && !body->owner->traits.segmented;
    if (!is_one_row || !made_by(index, OP_SCAN) || index->region != body ||
        field_operator(index->node->body, index->position) != OP_ADD)
        return false;
    const Value *term = operand(index->node, index->position);
    return made_by(term, OP_CAST) && left_of(term) == sink_keep(permute);
}

bool needs_fixed_order(const Node *permute) {
    EACH (coordinate, permute_index(permute))
        if (counts_kept_elements(permute, coordinate))
            return false;
    if (permute->traits.distinct || permute->traits.any_order)
        return false;
    if (permute->body)
        return !is_known_operator(permute->body) || rounds(permute->body);
    EACH (value, sink_values(permute))
        if (is_within(value, permute->parent))
            return true;
    return false;
}

// ---- Uses ----

typedef struct UseVisit {
    void (*use)(const Node *user, Value *value, void *state);
    void *state;
} UseVisit;

static void visit_values(const UseVisit *visit, const Node *user, Values values) {
    EACH (value, values)
        visit->use(user, value, visit->state);
}

static void visit_uses(const Node *node, void *state) {
    visit_values(state, node, node->operands);
    if (node->body)
        visit_values(state, node, node->body->yields);
    if (node->otherwise)
        visit_values(state, node, node->otherwise->yields);
}

FreeFinder free_finder(Arena *arena, const Function *function) {
    return (FreeFinder){arena, NEW_ARRAY(arena, int, function->value_count), 0};
}

typedef struct FreeSearch {
    FreeFinder *finder;
    int depth;
    Values found;
} FreeSearch;

static void note_free(const Node *user, Value *value, void *state) {
    (void)user;
    FreeSearch *search = state;
    FreeFinder *finder = search->finder;
    if (!value->region || value->region->depth > search->depth || finder->seen[value->id] == finder->search)
        return;
    finder->seen[value->id] = finder->search;
    PUSH(finder->arena, search->found, value);
}

Values free_values(FreeFinder *finder, const Node *node) {
    finder->search++;
    FreeSearch search = {finder, node->parent->depth, {0}};
    walk_node(node, visit_uses, &(UseVisit){note_free, &search});
    return search.found;
}

typedef struct Tally {
    const Value *value;
    Values index; // READs at this index are not counted
    int count;
} Tally;

static void tally_use(const Node *user, Value *value, void *state) {
    Tally *tally = state;
    tally->count += value == tally->value && !(user->op == OP_READ && values_equal(read_index(user), tally->index));
}

static int tally_uses(const Node *node, Tally tally) {
    walk_node(node, visit_uses, &(UseVisit){tally_use, &tally});
    return tally.count;
}

int count_uses(const Node *node, const Value *value) {
    return tally_uses(node, (Tally){value, NO_VALUES, 0});
}

static void count_values(int *uses, Values values) {
    EACH (value, values)
        uses[value->id]++;
}

static void count_node_uses(const Node *node, void *uses) {
    count_values(uses, node->operands);
    count_values(uses, node->body ? node->body->yields : NO_VALUES);
    count_values(uses, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

int *count_all_uses(Arena *arena, const Function *function) {
    int *uses = NEW_ARRAY(arena, int, function->value_count);
    walk_region(function->body, count_node_uses, uses);
    count_values(uses, function->body->yields);
    return uses;
}

bool reads_in_step(const Node *kernel, const Value *array) {
    return tally_uses(kernel, (Tally){array, kernel->body->parameters, 0}) == 0;
}

int swept_axis(const Node *kernel, const Value *array, Values index) {
    int found = -1;
    if (kernel->traits.segmented || is_within(array, kernel->body))
        return -1;
    EACH (coordinate, index) {
        bool sweeps = kernel_sizes(kernel).count && coordinate == values_last(kernel->body->parameters);
        if (counter_limit(coordinate) != array->shape.items[coordinate_at] || (sweeps && found >= 0))
            return -1;
        found = sweeps ? coordinate_at : found;
    }
    return found;
}

const Node *enclosing_kernel(const Region *region) {
    for (; region; region = region->parent) {
        if (region->owner && region->owner->op == OP_KERNEL)
            return region->owner;
        if (region->owner && is_collective(region->owner))
            return region->owner->parent->owner;
    }
    return NULL;
}
