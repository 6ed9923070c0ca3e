// Gives each array that lives inside a kernel a slot of its worker's scratch, reusing the slots of dead ones.
//
// A slot grows at run time to fit. An update keeps its target's slot. The arrays given to an IF or a loop keep theirs
// until it ends, and where a region yields another slot than its result's, the two trade their memory.
#include "lib/plan/kernel.h"

#include "lib/analysis/lifetime.h"

typedef struct Allocator {
    Arena *arena;
    Kernel *root;
    const Lifetime *lifetimes; // by node
    LIST(int) holders;         // by slot: the live arrays in it
} Allocator;

static int *slot_of(const Allocator *a, const Value *array) {
    return &a->root->slots[array->id];
}

static void hold(Allocator *a, Values values, int change) {
    EACH (value, values)
        if (value->rank && *slot_of(a, value) != NO_SLOT)
            a->holders.items[*slot_of(a, value)] += change;
}

static void share_slots(Allocator *a, Values values, Values sources) {
    EACH (value, values)
        *slot_of(a, value) = *slot_of(a, sources.items[value_at]);
    hold(a, values, 1);
}

static void take_free_slots(Allocator *a, Values values) {
    EACH (value, values) {
        if (!value->rank)
            continue;
        int slot = 0;
        while (slot < a->holders.count && a->holders.items[slot])
            slot++;
        if (slot == a->holders.count)
            PUSH(a->arena, a->holders, 0);
        a->holders.items[*slot_of(a, value) = slot]++;
    }
}

static bool same_slots(const Allocator *a, Values x, Values y) {
    EACH (value, x)
        if (value->rank && *slot_of(a, value) != *slot_of(a, y.items[value_at]))
            return false;
    return true;
}

// Each of these returns whether some array inside changes its memory.
static bool plan_region(Allocator *a, const Region *region);

static bool plan_branch(Allocator *a, const Node *node, const Region *branch, int side) {
    const Lifetime *lifetime = &a->lifetimes[node->id];
    EACH (array, lifetime->dying)
        hold(a, VALUES(array), array->node != node);
    hold(a, lifetime->unused[side], -1);
    return plan_region(a, branch);
}

static bool plan_if(Allocator *a, const Node *node) {
    // The first branch's yields stay held, so the second cannot make a new array in the same slot.
    bool inner = plan_branch(a, node, node->body, 0);
    inner |= plan_branch(a, node, node->otherwise, 1);
    share_slots(a, node->results, node->body->yields);
    hold(a, node->body->yields, -1);
    hold(a, node->otherwise->yields, -1);
    return inner || !same_slots(a, node->body->yields, node->otherwise->yields);
}

static bool plan_loop(Allocator *a, const Node *node) {
    share_slots(a, loop_state(node), loop_initial(node));
    hold(a, a->lifetimes[node->id].unused[0], -1);
    bool inner = plan_region(a, node->body);
    hold(a, node->body->yields, -1);
    share_slots(a, node->results, loop_initial(node));
    return inner || !same_slots(a, node->body->yields, node->results);
}

static bool plan_kernel(Allocator *a, const Node *kernel) {
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_PERMUTE)
            share_slots(a, node->results, permute_targets(node));
        else if (node->traits.in_place)
            share_slots(a, node->results, VALUES((Value *)in_place_source(node)));
        else if (is_sink(node))
            take_free_slots(a, node->results);
    }
    return plan_region(a, kernel->body);
}

static bool plan_node(Allocator *a, const Node *node) {
    if (node->op == OP_IF || is_loop(node))
        return a->root->facts[node->id].rebinds = node->op == OP_IF ? plan_if(a, node) : plan_loop(a, node);
    if (node->op == OP_KERNEL)
        return plan_kernel(a, node);
    if (node->op == OP_BORROW)
        share_slots(a, node->results, node->operands);
    else if (!is_sink(node))
        take_free_slots(a, node->results);
    return node->body && plan_region(a, node->body);
}

static bool plan_region(Allocator *a, const Region *region) {
    bool rebinds = false;
    EACH (node, region->nodes) {
        rebinds |= plan_node(a, node);
        hold(a, a->lifetimes[node->id].dying, -1);
    }
    return rebinds;
}

void plan_scratch(Arena *arena, Kernel *root) {
    root->slots = NEW_ARRAY(arena, int, root->function->value_count);
    Allocator a = {arena, root, find_lifetimes(arena, root->function)};
    EACH (parameter, root->function->body->parameters)
        root->slots[parameter->id] = NO_SLOT;
    plan_region(&a, root->node->body);
    root->slot_count = a.holders.count;
}
