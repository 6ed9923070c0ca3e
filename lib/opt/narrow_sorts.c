// A sort does only the work that its readers need:
//
//     sort(x)[k], sort(x)[a:b]    is told the places that are read, and becomes a selection
//     sort(concat(a, b))          takes `a` and `b` where they lie, and merges them if they are in order
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

enum {
    MOST_READS = 16,
    DEEPEST_BOUND = 16, // in operations that are made ahead of their turn
};

typedef struct SortFacts {
    LIST(const Node *) reads;
    const Node *first_reader; // the first node of the sort's own region that holds a read
    bool is_partial;
} SortFacts;

typedef struct SortNarrower {
    Rewriter r;
    Arena *arena;
    const int *uses; // by value
    int *places;     // by node, in program order
    int place;
    SortFacts *sorts; // by node
    Nodes *awaited;   // by node: the partial sorts that it is the first reader of
} SortNarrower;

// ---- The places that are read ----

static void note_node(const Node *node, void *state) {
    SortNarrower *n = state;
    n->places[node->id] = n->place++;
    const Node *sort = node->op == OP_READ ? operand(node, 0)->node : NULL;
    if (!sort || !is_sort(sort))
        return;
    SortFacts *facts = &n->sorts[sort->id];
    PUSH(n->arena, facts->reads, node);
    const Region *region = node->parent;
    for (; region != sort->parent; region = region->owner->parent)
        node = region->owner;
    facts->first_reader = facts->first_reader ? facts->first_reader : node;
}

// Whether the value has been made by the time that `reader` starts.
static bool precedes(const SortNarrower *n, const Value *value, const Node *reader) {
    if (is_constant(value))
        return true;
    return region_encloses(value->region, reader->parent) &&
           (!value->node || n->places[value->node->id] < n->places[reader->id]);
}

// Whether it has been, or can be. Scalar operators cannot fail. `budget` bounds the search.
static bool is_at_hand(const SortNarrower *n, const Value *value, const Node *reader, int *budget) {
    if (precedes(n, value, reader))
        return true;
    if (!value->node || !is_scalar_op(value->node->op) || --*budget < 0)
        return false;
    EACH (input, value->node->operands)
        if (!is_at_hand(n, input, reader, budget))
            return false;
    return true;
}

// The place along the row, as values that are at hand and at most one counter, which steps by 1 or -1.
static bool has_bounds(const SortNarrower *n, const Node *read, const Node *reader) {
    Affine place = affine_of(values_last(read->operands), NULL);
    int counters = 0, budget = DEEPEST_BOUND;
    for (const Summand *s = place.summands; s < place.summands + place.count; s++) {
        bool sweeps = !precedes(n, s->value, reader) && counter_limit(s->value);
        if (sweeps && (counters++ || s->scale || (s->factor != 1 && s->factor != -1)))
            return false;
        if (!is_at_hand(n, sweeps ? counter_limit(s->value) : s->value, reader, &budget) ||
            (s->scale && !is_at_hand(n, s->scale, reader, &budget)))
            return false;
    }
    return true;
}

static bool is_read_whole(const Node *read) {
    return counter_limit(values_last(read->operands)) == values_last(operand(read, 0)->shape);
}

static bool may_be_partial(const SortNarrower *n, const Node *sort) {
    const SortFacts *facts = &n->sorts[sort->id];
    if (n->uses[sort->results.items[0]->id] != facts->reads.count || facts->reads.count > MOST_READS)
        return false;
    EACH (read, facts->reads)
        if (is_read_whole(read) || !has_bounds(n, read, facts->first_reader))
            return false;
    return facts->reads.count > 0;
}

static void decide(const Node *node, void *state) {
    SortNarrower *n = state;
    if (!is_sort(node) || !may_be_partial(n, node) || !take_switch(n->r.b.function->switches, SWITCH_PARTIAL_SORTS))
        return;
    n->sorts[node->id].is_partial = true;
    PUSH(n->arena, n->awaited[n->sorts[node->id].first_reader->id], (Node *)node);
}

// ---- Partial sorts ----
// Each is made just before its first reader, when most is known of the places.

static Value *copy_ahead(SortNarrower *n, const Value *value, const Node *reader) {
    if (precedes(n, value, reader))
        return copy_of(&n->r, value);
    Values operands = {0};
    EACH (input, value->node->operands)
        PUSH(n->arena, operands, copy_ahead(n, input, reader));
    return ir_operation(&n->r.b, value->node->op, value->type, operands);
}

// The least place that the read may take, or the greatest. If either wraps, the read is never reached.
static Value *extreme_place(SortNarrower *n, const Node *read, const Node *reader, bool greatest) {
    Builder *b = &n->r.b;
    Affine place = affine_of(values_last(read->operands), NULL);
    Value *sum = ir_index(b, place.constant);
    for (const Summand *s = place.summands; s < place.summands + place.count; s++) {
        const Value *limit = precedes(n, s->value, reader) ? NULL : counter_limit(s->value);
        if (limit && (s->factor > 0) != greatest)
            continue;
        Value *term = limit ? ir_binary(b, OP_SUB, copy_ahead(n, limit, reader), ir_index(b, 1))
                            : copy_ahead(n, s->value, reader);
        term = s->scale ? ir_binary(b, OP_MUL, term, copy_ahead(n, s->scale, reader)) : term;
        sum = ir_binary(b, OP_ADD, sum, ir_binary(b, OP_MUL, term, ir_index(b, s->factor)));
    }
    return sum;
}

static void make_partial_sort(SortNarrower *n, const Node *sort, const Node *reader) {
    Builder *b = &n->r.b;
    b->site = sort->site;
    Value *bounds[2] = {0};
    EACH (read, n->sorts[sort->id].reads)
        for (int greatest = 0; greatest < 2; greatest++) {
            Value *place = extreme_place(n, read, reader, greatest);
            bounds[greatest] = read_at ? ir_binary(b, greatest ? OP_MAX : OP_MIN, bounds[greatest], place) : place;
        }
    Values operands = values_join(n->arena, copies_of(&n->r, sort->operands), VALUES(bounds[0], bounds[1]));
    set_copies(&n->r, sort->results, VALUES(ir_any_sort(b, sort->op, operands, (Traits){.partial = true})));
}

// ---- Sorts of two arrays ----

// The array of which the region only gives the element at `place`; or NULL.
static Value *array_read_at(const Region *region, const Node *kernel, const Affine *place) {
    const Value *element = region->yields.items[0];
    if (!made_by(element, OP_READ) || operand(element->node, 0)->rank != 1)
        return NULL;
    Value *array = operand(element->node, 0);
    Affine index = affine_of(operand(element->node, 1), NULL);
    Range difference = constant_difference(&index, place);
    return !difference.low && !difference.high && !is_within(array, kernel->body) ? array : NULL;
}

// The two arrays that the sort's own is no more than a concatenation of; or none.
static Values joined_arrays(const SortNarrower *n, const Node *sort) {
    const Value *array = operand(sort, 0);
    if (sort->op != OP_SORT || array->rank != 1 || !made_by(array, OP_STORE) || n->uses[array->id] != 1)
        return NO_VALUES;
    if (store_inner_sizes(array->node).count) // a compiled loop gives its whole array, and has no index
        return NO_VALUES;
    const Node *kernel = array->node->parent->owner, *branch = operand(array->node, array->position)->node;
    if (enclosing_kernel(sort->parent) || !branch || branch->op != OP_IF || branch->results.count != 1)
        return NO_VALUES;
    const Value *test = operand(branch, 0), *counter = kernel->body->parameters.items[0];
    if (!made_by(test, OP_LT) || left_of(test) != counter || weigh_node(kernel).checks)
        return NO_VALUES;
    Affine place = affine_of(counter, NULL), cut = affine_of(right_of(test), NULL);
    Affine rest = affine_of(array->shape.items[0], NULL);
    Value *first = array_read_at(branch->body, kernel, &place);
    if (!first || first->shape.items[0] != right_of(test) || !add_affine(&place, -1, &cut) ||
        !add_affine(&rest, -1, &cut))
        return NO_VALUES;
    Value *second = array_read_at(branch->otherwise, kernel, &place);
    if (!second)
        return NO_VALUES;
    Affine length = affine_of(second->shape.items[0], NULL);
    Range difference = constant_difference(&rest, &length);
    return difference.low || difference.high ? NO_VALUES : values_join(n->arena, VALUES(first, second), NO_VALUES);
}

// ---- The pass ----

static bool narrow(Rewriter *r, const Node *node) {
    SortNarrower *n = (SortNarrower *)r;
    EACH (sort, n->awaited[node->id])
        make_partial_sort(n, sort, node);
    r->b.site = node->site;
    if (!is_sort(node) || n->sorts[node->id].is_partial)
        return is_sort(node);
    Values joined = joined_arrays(n, node);
    if (!joined.count || !may_apply(r, SWITCH_JOINED_SORTS))
        return false;
    Value *sorted = ir_any_sort(&r->b, OP_SORT, copies_of(r, joined), node->traits);
    set_copies(r, node->results, VALUES(sorted));
    return true;
}

bool has_sorts(const Function *function) {
    return any_node(function->body, is_sort);
}

Function *narrow_sorts(Arena *arena, Function *function) {
    SortNarrower n = {{.hook = narrow, .faithful = true, .b.function = function},
                      arena,
                      .uses = count_all_uses(arena, function),
                      .places = NEW_ARRAY(arena, int, function->node_count),
                      .sorts = NEW_ARRAY(arena, SortFacts, function->node_count),
                      .awaited = NEW_ARRAY(arena, Nodes, function->node_count)};
    walk_region(function->body, note_node, &n);
    walk_region(function->body, decide, &n);
    return rewrite(&n.r, arena, function);
}
