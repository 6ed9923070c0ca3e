#include "lib/analysis/lifetime.h"

#include "lib/analysis/box.h"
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
    Box box;
    if (count_uses(node, array) == 1)
        return true;
    if (!box_update(node, &box))
        return false;
    Accesses accesses = list_accesses(f->arena, node);
    return spares_box(&accesses, array, &box);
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
        EACH (sink, node->body->nodes)
            note_taken(f, node, sink->op == OP_PERMUTE ? permute_targets(sink) : NO_VALUES);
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
