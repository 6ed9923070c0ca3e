// The new values for a slice most often follow from the old, as in a[s:t] += b, so they are made in an array of their
// own first. Where no element reads what another replaces, the update can compute them itself.
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// The kernel before this one, if nothing between them could change an array or need its results.
static const Node *kernel_before(const Node *kernel, const int *places) {
    for (int at = places[kernel->id] - 1; at >= 0; at--) {
        const Node *node = kernel->parent->nodes.items[at];
        if (!is_scalar_op(node->op) && node->op != OP_CHECK)
            return node->op == OP_KERNEL ? node : NULL;
    }
    return NULL;
}

typedef struct InPlaceUpdater {
    Rewriter r;
    int *uses;   // by value
    int *places; // by node: in its region
} InPlaceUpdater;

// Whether the update only copies all that `map` makes, and nothing else needs that.
static bool only_copies(const InPlaceUpdater *u, const Node *update, const Node *map) {
    EACH (value, sink_values(update)) {
        const Value *array = made_by(value, OP_READ) ? operand(value->node, 0) : NULL;
        bool is_from_map = array && made_by(array, OP_STORE) && array->node->parent == map->body;
        if (!is_from_map || u->uses[array->id] != 1 ||
            !values_equal(read_index(value->node), update->parent->parameters))
            return false;
    }
    return sinks_of(map).count == weigh_region(update->parent).reads;
}

static bool can_fuse(const InPlaceUpdater *u, const Node *update, const Node *map) {
    Weight weight = weigh_region(map->body);
    // Few elements with kernels of their own are spread over the cores, which an update's are not.
    bool is_simple_map = is_plain_map(map) && !weight.kernels;
    if (!is_simple_map || !values_equal(map->operands, update->parent->owner->operands) || !only_copies(u, update, map))
        return false;
    Accesses accesses = list_accesses(u->r.b.arena, map);
    EACH (target, permute_targets(update))
        if (!spares_update(&accesses, target, update))
            return false;
    return true;
}

static void fuse_into_update(Rewriter *r, const Node *update, const Node *map) {
    Node *kernel = ir_begin_kernel(&r->b, copies_of(r, map->operands), NULL);
    set_copies(r, map->body->parameters, kernel->body->parameters);
    set_copies(r, update->parent->parameters, kernel->body->parameters);
    EACH (node, map->body->nodes)
        if (node->op != OP_STORE)
            rewrite_node(r, node);
    EACH (node, update->parent->nodes) {
        const Value *array = node->op == OP_READ ? operand(node, 0) : NULL;
        if (array)
            set_copies(r, node->results, VALUES(copy_of(r, operand(array->node, array->position))));
        else
            rewrite_node(r, node);
    }
    ir_end_kernel(&r->b, kernel);
}

// The map is copied as well, and then pruned.
static bool update_node(Rewriter *r, const Node *node) {
    const InPlaceUpdater *u = (InPlaceUpdater *)r;
    const Node *update = lone_update(node), *map = update ? kernel_before(node, u->places) : NULL;
    if (!map || !can_fuse(u, update, map) || !may_apply(r, SWITCH_IN_PLACE_UPDATES))
        return false;
    fuse_into_update(r, update, map);
    return true;
}

static void note_places(int *places, const Region *region) {
    for (int at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        places[node->id] = at;
        note_places(places, node->body);
        note_places(places, node->otherwise);
    }
}

Function *update_in_place(Arena *arena, Function *function) {
    InPlaceUpdater u = {
        {.hook = update_node}, count_all_uses(arena, function), NEW_ARRAY(arena, int, function->node_count)};
    note_places(u.places, function->body);
    return rewrite(&u.r, arena, function);
}
