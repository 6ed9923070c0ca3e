#include "lib/analysis/lifetime.h"

#include "lib/analysis/box.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"

typedef struct LifetimeFinder {
    Arena *arena;
    FreeFinder free;
    Lifetime *lifetimes;
    const Region **used_later; // by array: the region in which a later use has been seen
} LifetimeFinder;

bool owns(const Lifetime *lifetimes, const Region *region, const Value *array) {
    const Node *owner = region->owner;
    return array->region == region ||
           (owner && owner->op == OP_IF && values_find(lifetimes[owner->id].dying, array) >= 0);
}

// Whether the node may overwrite `array` while it runs, without disturbing its own reads of it.
static bool may_change(const LifetimeFinder *f, const Node *node, const Value *array) {
    if (count_uses(node, array) == 1)
        return true;
    if (node->op != OP_KERNEL || sinks_of(node).scans || !(updates_boxes(node) || lone_update(node)))
        return false;
    Accesses accesses = list_accesses(f->arena, node);
    EACH (access, accesses.list)
        if (is_update_of(access, array))
            return spares_update(&accesses, array, access.node);
    return false;
}

static void note_taken(LifetimeFinder *f, const Node *node, Values candidates) {
    Lifetime *lifetime = &f->lifetimes[node->id];
    EACH (array, candidates)
        if (values_find(lifetime->dying, array) >= 0 && may_change(f, node, array))
            PUSH(f->arena, lifetime->taken, array);
}

// Adds to `*dying` those of `values` that are arrays of `region` with no use after this point.
static void note_last_uses(LifetimeFinder *f, const Region *region, Values values, Values *dying) {
    EACH (value, values) {
        if (!value->rank || f->used_later[value->id] == region || !owns(f->lifetimes, region, value))
            continue;
        f->used_later[value->id] = region;
        PUSH(f->arena, *dying, value);
    }
}

static Values trace_region(LifetimeFinder *f, const Region *region, Values given);

static void trace_node(LifetimeFinder *f, const Node *node) {
    Lifetime *lifetime = &f->lifetimes[node->id];
    note_last_uses(f, node->parent, free_values(&f->free, node), &lifetime->dying);
    if (is_loop(node))
        note_taken(f, node, loop_initial(node));
    if (node->op == OP_KERNEL)
        EACH (sink, node->body->nodes) {
            if (sink->op == OP_PERMUTE)
                note_taken(f, node, permute_targets(sink));
            else if (sink->traits.in_place)
                note_taken(f, node, VALUES((Value *)in_place_source(sink)));
        }
    const Region *regions[] = {node->body, node->otherwise};
    for (int side = 0; side < 2 && regions[side]; side++)
        lifetime->unused[side] =
            trace_region(f, regions[side], node->op == OP_IF ? lifetime->dying : regions[side]->parameters);
    EACH (array, lifetime->dying)
        f->used_later[array->id] = node->parent;
    note_last_uses(f, node->parent, node->results, &lifetime->dying);
}

// Returns the arrays among `given` that the region never uses.
static Values trace_region(LifetimeFinder *f, const Region *region, Values given) {
    Values yielded = {0}, unused = {0};
    note_last_uses(f, region, region->yields, &yielded);
    EACH_REVERSED (node, region->nodes)
        trace_node(f, node);
    note_last_uses(f, region, given, &unused);
    return unused;
}

Lifetime *find_lifetimes(Arena *arena, const Function *function) {
    LifetimeFinder f = {arena, free_finder(arena, function), NEW_ARRAY(arena, Lifetime, function->node_count),
                        NEW_ARRAY(arena, const Region *, function->value_count)};
    trace_region(&f, function->body, NO_VALUES);
    return f.lifetimes;
}

// ---- Arrays that keep their memory ----

// What one yield of `region` has the memory of. A second yield of the same array would have to be a copy.
static const Value *yielded_memory(const Lifetime *lifetimes, const Region *region, int field) {
    const Value *yield = region->yields.items[field];
    return values_find(region->yields, yield) == field ? first_in_memory(lifetimes, region, yield) : NULL;
}

bool stays_in_place(const Lifetime *lifetimes, const Node *loop, int field) {
    return yielded_memory(lifetimes, loop->body, field) == loop_state(loop).items[field];
}

static const Value *if_among(Values arrays, const Value *array) {
    return values_find(arrays, array) >= 0 ? array : NULL;
}

// The array whose memory a node's result takes over, or NULL.
static const Value *previous_in_memory(const Lifetime *lifetimes, const Value *array) {
    const Node *node = array->node;
    int field = array->position;
    if (node->op == OP_PERMUTE)
        return if_among(lifetimes[node->parent->owner->id].taken, permute_targets(node).items[field]);
    if (node->traits.in_place)
        return if_among(lifetimes[node->parent->owner->id].taken, in_place_source(node));
    if (is_loop(node) && stays_in_place(lifetimes, node, field))
        return if_among(lifetimes[node->id].taken, loop_initial(node).items[field]);
    if (node->op != OP_IF)
        return NULL;
    const Value *source = yielded_memory(lifetimes, node->body, field);
    return source == yielded_memory(lifetimes, node->otherwise, field) ? if_among(lifetimes[node->id].dying, source)
                                                                       : NULL;
}

const Value *first_in_memory(const Lifetime *lifetimes, const Region *region, const Value *array) {
    for (const Value *earlier;
         array->node && array->region == region && (earlier = previous_in_memory(lifetimes, array));)
        array = earlier;
    return array;
}

const Value *earlier_version(const Value *array) {
    const Node *node = array->node, *owner = array->region->owner;
    if (!node)
        return owner && is_loop(owner) ? loop_initial(owner).items[array->position - (owner->op == OP_FOR)] : NULL;
    if (is_loop(node))
        return loop_initial(node).items[array->position];
    if (node->traits.in_place)
        return in_place_source(node);
    switch (node->op) {
    case OP_BORROW: return operand(node, 0);
    case OP_IF: return node->body->yields.items[array->position];
    case OP_PERMUTE: return permute_targets(node).items[array->position];
    default: return NULL;
    }
}

const Value *first_updated(const Node *store) {
    const Value *array = operand(store, 0);
    while (is_within(earlier_version(array), store->parent))
        array = earlier_version(array);
    return array;
}

const Node *returning_store(const Node *borrow) {
    EACH (node, borrow->parent->nodes)
        if (node->traits.in_place && first_updated(node)->node == borrow)
            return node;
    UNEXPECTED(borrow->op);
}

const Value *in_place_source(const Node *store) {
    if (store->traits.in_place)
        return earlier_version(first_updated(store));
    const Value *array = operand(store, 0);
    if (!array->rank || !array->node || !is_loop(array->node) || array->region != store->parent)
        return NULL;
    const Value *source = loop_initial(array->node).items[array->position];
    return is_within(source, store->parent) ? NULL : source;
}
