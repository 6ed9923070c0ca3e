#include "lib/plan/profile.h"

#include "lib/analysis/index.h"
#include "lib/analysis/selection.h"
#include "lib/base/numbers.h"
#include "lib/plan/kernel.h"

typedef struct Profiler {
    const Kernel *kernel;
    Profile profile;
} Profiler;

// Whether all the lanes along `axis` read one element, as they do the row's number in a gather of rows.
static bool is_same_in_lanes(const Kernel *kernel, const Node *read, int axis) {
    const Region *body = kernel->node->body;
    bool same = is_invariant(operand(read, 0), body);
    EACH (coordinate, read_index(read)) {
        int own = own_axis(kernel->node, coordinate);
        same &= is_invariant(coordinate, body) || (own >= 0 && own != axis);
    }
    return same;
}

// A count takes no vector registers, nor does the position that a selection carries.
static bool is_in_memory(const Node *node, int field) {
    bool selects = node->op == OP_FOLD && only_selects(node->body);
    return node->op == OP_READ || (is_collective(node) && !selects && !counts_truths(node, field));
}

static void note_node(const Node *node, void *state) {
    const Kernel *kernel = ((Profiler *)state)->kernel;
    Profile *profile = &((Profiler *)state)->profile;
    profile->carries_masks |= node->op == OP_IF || is_loop(node);
    if (is_loop(node))
        profile->loop_state = (int)larger(profile->loop_state, node->results.count);
    EACH (result, node->results) {
        profile->carries_masks |= node->body && result->type == PLICA_BOOL;
        if (node == kernel->permute)
            continue;
        for (int axis = 0; axis < kernel_sizes(kernel->node).count; axis++)
            if (node->op != OP_READ || !is_same_in_lanes(kernel, node, axis))
                include_element(&profile->bytes[axis], result->type, is_in_memory(node, result_at));
    }
}

// The cost of the costliest path of scalar operations through the region.
static int longest_chain(Arena *arena, const Region *region) {
    int first = INT32_MAX, last = 0, longest = 0;
    EACH (node, region->nodes) {
        first = (int)smaller(first, node->id);
        last = (int)larger(last, node->id);
    }
    int *depths = NEW_ARRAY(arena, int, larger(last - first + 1, 0)); // by node, from the first
    EACH (node, region->nodes) {
        int depth = 0;
        EACH (value, node->operands)
            if (value->node && value->node->parent == region)
                depth = (int)larger(depth, depths[value->node->id - first]);
        depths[node->id - first] = depth + (is_scalar_op(node->op) ? operators[node->op].cost : 0);
        longest = (int)larger(longest, depths[node->id - first]);
    }
    return longest;
}

// Whether the condition, or a part of it within that depth, compares a counter itself.
static bool tests_counter(const Value *condition, int depth) {
    if (is_counter(condition))
        return true;
    if (condition->type != PLICA_BOOL || !condition->node || !depth)
        return false;
    EACH (part, condition->node->operands)
        if (tests_counter(part, depth - 1))
            return true;
    return false;
}

static void note_own_node(const Kernel *kernel, const Node *node, Profile *profile) {
    enum { TEST_DEPTH = 4 };
    if (node->op == OP_IF)
        profile->branches_on_index |= tests_counter(operand(node, 0), TEST_DEPTH);
    if (node->op == OP_PERMUTE)
        profile->update_nodes =
            (int)larger(profile->update_nodes, (int64_t)weigh_node(node).nodes * node->results.count);
    bool selects = node->body && carries_total(node) && only_selects(node->body);
    profile->selects |= selects;
    if (node->op != OP_FOLD)
        return;
    profile->pairs |= !selects && !is_known_operator(node->body);
    if (selects && kernel->sinks.count == node->results.count)
        profile->only_ranks = find_ranking(node->body).op != OP_COUNT;
}

// Whether all reads of the array differ only in constants, as those of a record's members do.
static bool reads_each_element_once(const Kernel *kernel, const Value *array) {
    Values first = NO_VALUES;
    EACH (access, kernel->accesses.list) {
        if (!is_read_of(access, array))
            continue;
        first = first.count ? first : access.index;
        EACH (coordinate, access.index)
            if (coordinate != first.items[coordinate_at] &&
                !(is_constant(coordinate) && is_constant(first.items[coordinate_at])))
                return false;
    }
    return true;
}

Profile profile_kernel(Arena *arena, const Kernel *kernel) {
    const Region *body = kernel->node->body;
    Profiler p = {kernel, {.reads_once = NEW_ARRAY(arena, bool, kernel->arguments.count)}};
    for (int axis = 0; axis < MAX_RANK; axis++)
        p.profile.bytes[axis] = (ElementBytes){.smallest = sizeof(Scalar), .largest = 1};
    walk_region(body, note_node, &p);
    EACH (node, body->nodes)
        note_own_node(kernel, node, &p.profile);
    p.profile.is_one_chain = 3 * longest_chain(arena, body) >= kernel->weight.cost;
    EACH (argument, kernel->arguments)
        if (argument.role == ROLE_INPUT)
            p.profile.reads_once[argument_at] = argument.in_step || reads_each_element_once(kernel, argument.value);
    return p.profile;
}
