// An update is made in place only if nothing needs the array's old value afterwards. Where a few old elements are read
// later, the update and all that depends on it wait until they have been:
//
//     let old = w;  w[i] = 0;  s += old[j];        ->        s += w[j];  w[i] = 0;
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"

// A kernel this much shorter than an array along each axis still counts as sweeping all of it.
static const Range MARGIN = {-16, 16};

typedef struct Delayer {
    Arena *arena;
    FreeFinder finder;
    Switches *switches;
    const Node **last_users; // by array, in the region in hand
    int *made, *used;        // by value: the latest attempt in which a waiting node makes it, and uses it
    int attempt;
    bool has_changed;
} Delayer;

typedef struct TargetSearch {
    Arena *arena;
    Values targets;
} TargetSearch;

static void note_targets(const Node *node, void *state) {
    TargetSearch *search = state;
    Values taken = node->op == OP_PERMUTE ? permute_targets(node) : is_loop(node) ? loop_initial(node) : NO_VALUES;
    EACH (array, taken)
        if (array->rank)
            PUSH(search->arena, search->targets, array);
}

// The arrays that the node might update in place.
static Values targets_of(const Delayer *d, const Node *node) {
    TargetSearch search = {d->arena, {0}};
    walk_node(node, note_targets, &search);
    return search.targets;
}

// An argument is copied in any case, and so is an array from outside a loop.
static bool may_take_over(const Region *region, const Value *array) {
    if (values_find(region->yields, array) >= 0)
        return false;
    while (region != array->region && region->owner && region->owner->op == OP_IF)
        region = region->parent;
    return region == array->region && (array->node || region->owner);
}

// A copy costs little beside such a reader, which is better left where it can be fused.
static bool sweeps_all_of(const Node *node, const Value *array) {
    if (node->op != OP_KERNEL)
        return node->op == OP_SORT || node->op == OP_ARGSORT;
    EACH (extent, array->shape) {
        bool is_swept = false;
        EACH (size, kernel_sizes(node))
            is_swept |= exceeds_by(size, extent, MARGIN);
        if (!is_swept)
            return false;
    }
    return true;
}

static bool keeps_its_place(const Node *node) {
    bool meets_host = node->traits.prints || weigh_node(node).externs;
    return node->op == OP_TEST || node->op == OP_DECLARE || is_collective(node) || meets_host;
}

static void note_waiting(Delayer *d, Node *node, Nodes *waiting) {
    Values results = results_of(d->arena, node), uses = free_values(&d->finder, node);
    EACH (value, results)
        d->made[value->id] = d->attempt;
    EACH (value, uses)
        d->used[value->id] = d->attempt;
    PUSH(d->arena, *waiting, node);
}

// Whether the node needs the result of one that waits, or updates an array that such a node has yet to read.
static bool must_wait(Delayer *d, const Node *node, Values uses) {
    EACH (value, uses)
        if (d->made[value->id] == d->attempt)
            return true;
    Values targets = targets_of(d, node);
    EACH (array, targets)
        if (d->used[array->id] == d->attempt)
            return true;
    return false;
}

// Puts the node at `first` after the last use of `array`, if every later use can go ahead of it.
static bool delay(Delayer *d, Region *region, int first, const Value *array) {
    Nodes ahead = {0}, waiting = {0};
    bool check_waits = false;
    d->attempt++;
    note_waiting(d, region->nodes.items[first], &waiting);
    for (int at = first + 1; region->nodes.items[at - 1] != d->last_users[array->id]; at++) {
        Node *node = at < region->nodes.count ? region->nodes.items[at] : NULL;
        if (!node || keeps_its_place(node))
            return false;
        Values uses = free_values(&d->finder, node);
        // Anything but a scalar operator may rely on the checks before it.
        bool waits = must_wait(d, node, uses) || (check_waits && !is_scalar_op(node->op));
        if (values_find(uses, array) >= 0 && (waits || sweeps_all_of(node, array)))
            return false;
        check_waits |= waits && node->op == OP_CHECK;
        if (waits)
            note_waiting(d, node, &waiting);
        else
            PUSH(d->arena, ahead, node);
    }
    if (!take_switch(d->switches, SWITCH_DELAY_UPDATES))
        return false;
    EACH (node, ahead)
        region->nodes.items[first + node_at] = node;
    EACH (node, waiting)
        region->nodes.items[first + ahead.count + node_at] = node;
    d->last_users[array->id] = waiting.items[0];
    return d->has_changed = true;
}

static bool delay_node(Delayer *d, Region *region, int at) {
    const Node *node = region->nodes.items[at];
    Values targets = keeps_its_place(node) ? NO_VALUES : targets_of(d, node);
    EACH (array, targets)
        if (may_take_over(region, array) && d->last_users[array->id] != node && delay(d, region, at, array))
            return true;
    return false;
}

static void delay_in_region(Delayer *d, Region *region) {
    if (!region || !weigh_region(region).arrays)
        return;
    EACH (node, region->nodes) {
        delay_in_region(d, node->body);
        delay_in_region(d, node->otherwise);
    }
    EACH (node, region->nodes) {
        Values uses = free_values(&d->finder, node);
        EACH (value, uses)
            d->last_users[value->id] = node;
    }
    for (int at = 0; at < region->nodes.count;)
        at += !delay_node(d, region, at);
}

Function *delay_updates(Arena *arena, Function *function) {
    int count = function->value_count;
    Delayer d = {arena,
                 free_finder(arena, function),
                 function->switches,
                 NEW_ARRAY(arena, const Node *, count),
                 NEW_ARRAY(arena, int, count),
                 NEW_ARRAY(arena, int, count)};
    delay_in_region(&d, function->body);
    return d.has_changed ? function : NULL;
}
