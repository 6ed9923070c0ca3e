#include "lib/analysis/uses.h"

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

bool any_node(const Region *region, bool test(const Node *node)) {
    if (region)
        EACH (node, region->nodes)
            if (test(node) || any_node(node->body, test) || any_node(node->otherwise, test))
                return true;
    return false;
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

Values results_of(Arena *arena, const Node *node) {
    if (node->op != OP_KERNEL)
        return node->results;
    Values results = {0};
    EACH (sink, node->body->nodes)
        EACH (result, is_sink(sink) ? sink->results : NO_VALUES)
            PUSH(arena, results, result);
    return results;
}

// ---- Uses ----

typedef struct UseVisit {
    void (*use)(Value *value, void *state);
    void *state;
} UseVisit;

static void visit_values(const UseVisit *visit, Values values) {
    EACH (value, values)
        visit->use(value, visit->state);
}

static void visit_uses(const Node *node, void *visit) {
    visit_values(visit, node->operands);
    if (node->body)
        visit_values(visit, node->body->yields);
    if (node->otherwise)
        visit_values(visit, node->otherwise->yields);
}

FreeFinder free_finder(Arena *arena, const Function *function) {
    return (FreeFinder){arena, NEW_ARRAY(arena, int, function->value_count), 0};
}

typedef struct FreeSearch {
    FreeFinder *finder;
    int depth;
    Values found;
} FreeSearch;

static void note_free(Value *value, void *state) {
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

typedef struct UseCount {
    const Value *value;
    int count;
} UseCount;

static void count_use(Value *value, void *state) {
    UseCount *uses = state;
    uses->count += value == uses->value;
}

int count_uses(const Node *node, const Value *value) {
    UseCount uses = {value};
    walk_node(node, visit_uses, &(UseVisit){count_use, &uses});
    return uses.count;
}

static void count_any_use(Value *value, void *state) {
    int *uses = state;
    uses[value->id]++;
}

int *count_all_uses(Arena *arena, const Function *function) {
    UseVisit visit = {count_any_use, NEW_ARRAY(arena, int, function->value_count)};
    walk_region(function->body, visit_uses, &visit);
    visit_values(&visit, function->body->yields);
    return visit.state;
}

static void discount_use(const Node *node, void *state) {
    int *uses = state;
    bool looks_into_array = node->op == OP_READ || node->op == OP_DIM || node->op == OP_DECLARE;
    EACH (value, node->op == OP_TEST ? node->operands : values_slice(node->operands, 0, looks_into_array))
        uses[value->id]--;
}

int *count_whole_uses(Arena *arena, const Function *function) {
    int *uses = count_all_uses(arena, function);
    walk_region(function->body, discount_use, uses);
    return uses;
}
