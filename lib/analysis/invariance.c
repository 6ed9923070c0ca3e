#include "lib/analysis/invariance.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/sinks.h"
#include "lib/base/numbers.h"

enum {
    LEAST_MAP_COST = 8, // a map that costs less than this is better fused into the loop than stored
    FEW_ELEMENTS = 16,  // or trips
    SMALL_TABLE = 1 << 16,
};

static const Range NO_LONGER = {-SMALL_TABLE, FEW_ELEMENTS};

Invariance begin_invariance(Arena *arena, const Function *function) {
    return (Invariance){free_finder(arena, function), NEW_ARRAY(arena, Variation, function->node_count)};
}

Values counters_of(const Node *loop) {
    Values parameters = loop->body->parameters;
    return loop->op == OP_KERNEL ? parameters : values_slice(parameters, 0, loop->op == OP_FOR);
}

const Node *loop_around(const Node *node) {
    const Node *owner = node->parent->owner;
    while (owner && owner->op == OP_IF)
        owner = owner->parent->owner;
    return owner && !is_collective(owner) ? owner : NULL;
}

// For a value that is a result.
static Variation variation_of_maker(const Invariance *invariance, const Value *value) {
    const Node *maker = is_sink(value->node) ? value->node->parent->owner : value->node;
    return invariance->variations[maker->id];
}

Variation variation_of(const Invariance *invariance, const Node *loop, const Value *value) {
    if (!is_within(value, loop->body)) {
        const Node *outer = loop_around(loop);
        if (!outer || !is_within(value, outer->body))
            return 0;
        return !value->node || variation_of_maker(invariance, value) & ~WITH_OUTER_LOOP ? WITH_OUTER_LOOP : 0;
    }
    if (value->node)
        return variation_of_maker(invariance, value);
    const Value *limit = counter_limit(value);
    return limit ? 1U << value->position | variation_of(invariance, loop, limit) : WITH_STATE;
}

// Every node has at least the variation `least`.
static void vary_region(Invariance *invariance, const Node *loop, const Region *region, Variation least) {
    EACH (node, region->nodes) {
        bool must_stay = node->op == OP_TEST || is_collective(node) || node->traits.prints;
        Variation variation = least | (must_stay ? WITH_STATE : 0);
        Values uses = free_values(&invariance->finder, node);
        EACH (value, uses)
            variation |= variation_of(invariance, loop, value);
        if (node->op == OP_IF) {
            vary_region(invariance, loop, node->body, least);
            vary_region(invariance, loop, node->otherwise, least);
        }
        // Nothing may move ahead of a step of the host.
        if (weigh_node(node).externs)
            least |= WITH_STATE;
        // A check's message may show more than its condition depends on. What follows may rely on that condition.
        Variation relied_on = node->op == OP_CHECK ? variation_of(invariance, loop, operand(node, 0)) : WITH_STATE;
        if (!(relied_on & WITH_STATE))
            least |= variation & ~relied_on;
        invariance->variations[node->id] = variation | least;
    }
}

void find_variations(Invariance *invariance, const Node *loop) {
    vary_region(invariance, loop, loop->body, 0);
}

// ---- What is worth moving ----

bool has_nested_work(const Node *node) {
    Weight weight = is_loop(node) || node->op == OP_KERNEL ? weigh_region(node->body) : (Weight){0};
    return weight.arrays || weight.kernels || weight.loops;
}

bool is_worth_keeping(const Node *node) {
    if (node->op != OP_KERNEL)
        return node->op == OP_SORT || node->op == OP_ARGSORT || is_loop(node) || weigh_node(node).kernels ||
               has_unbounded_work(node);
    Sinks sinks = sinks_of(node);
    Weight weight = weigh_region(node->body);
    bool combines = sinks.folds_whole || works_by_rows(sinks) || sinks.collides;
    bool is_costly = weight.loops || weight.kernels || weight.cost >= LEAST_MAP_COST;
    return combines || is_costly;
}

static Values trip_counts(const Node *node) {
    switch (node->op) {
    case OP_KERNEL: return kernel_sizes(node);
    case OP_FOR: return values_slice(node->operands, 0, 1);
    case OP_SORT:
    case OP_ARGSORT: return operand(node, 0)->shape;
    default: return NO_VALUES;
    }
}

// A plain map does not count, since fusion computes only those of its elements that are read.
static void note_unbounded(const Node *node, void *state) {
    bool *is_unbounded = state;
    *is_unbounded |= node->op == OP_WHILE;
    if (node->op == OP_KERNEL && is_plain_map(node))
        return;
    EACH (count, trip_counts(node))
        *is_unbounded |= count->range.high > FEW_ELEMENTS;
}

bool has_unbounded_work(const Node *node) {
    bool is_unbounded = false;
    walk_node(node, note_unbounded, &is_unbounded);
    return is_unbounded;
}

static void note_unbounded_array_work(const Node *node, void *state) {
    if (!is_loop(node))
        note_unbounded(node, state);
}

bool has_unbounded_array_work(const Node *node) {
    bool is_unbounded = false;
    walk_node(node, note_unbounded_array_work, &is_unbounded);
    return is_unbounded;
}

// ---- What is worth the memory ----

// Whether `size` is about that of some axis of an array in memory, or less. Only such an array has a DIM.
static bool follows_data(const Value *size) {
    while (made_by(size, OP_DIV) || (adds_constant(size) && constant_of(right_of(size)).i <= SMALL_TABLE))
        size = left_of(size);
    return made_by(size, OP_DIM);
}

static bool are_axes_of(const Value *array, Values sizes) {
    unsigned used = 0;
    EACH (size, sizes) {
        int axis = 0;
        while (axis < array->rank && (used >> axis & 1 || !exceeds_by(size, array->shape.items[axis], NO_LONGER)))
            axis++;
        if (axis == array->rank)
            return false;
        used |= 1U << axis;
    }
    return true;
}

bool is_bounded_by_data(const Function *function, Values shape) {
    Value *long_sizes[MAX_RANK];
    Values sizes = {long_sizes, 0, 0};
    int64_t most_entries = 1;
    EACH (size, shape) {
        if (size->range.high <= FEW_ELEMENTS)
            continue;
        long_sizes[sizes.count++] = size;
        most_entries = saturating_product(most_entries, size->range.high);
    }
    if (most_entries <= SMALL_TABLE || (sizes.count == 1 && follows_data(long_sizes[0])))
        return true;
    EACH (parameter, function->body->parameters)
        if (are_axes_of(parameter, sizes))
            return true;
    return false;
}
