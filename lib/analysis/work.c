#include "lib/analysis/work.h"

#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"

#include <math.h>

enum {
    DEEPEST_SIZE = 10, // in operations; a size that takes more is guessed
    GUESSED_TRIPS = 16,
    VECTOR_BYTES = 64,
    RAGGED_SLOWDOWN = 8, // of segments, and of a loop whose count each element reads, which runs in one lane
    SORT_COST = 20,      // for each element
};

// ---- Sizes ----

static bool find_typical(const Surroundings *around, const Value *value, int depth, Scalar *typical) {
    if (is_invariant(value, around->scope)) {
        *typical = is_constant(value) ? constant_of(value) : around->scalars[value->origin];
        return true;
    }
    if (depth == DEEPEST_SIZE)
        return false;
    if (is_counter(value)) {
        bool is_known = find_typical(around, counter_limit(value), depth + 1, typical);
        typical->i = is_known ? typical->i / 2 : 0;
        return is_known;
    }
    const Node *node = value->node;
    if (!node || !is_scalar_op(node->op))
        return false;
    Scalar operands[3];
    EACH (part, node->operands)
        if (!find_typical(around, part, depth + 1, &operands[part_at]))
            return false;
    *typical = scalar_evaluate(node->op, values_last(node->operands)->type, value->type, operands);
    return true;
}

double typical_size(const Surroundings *around, const Value *size, double guess) {
    Scalar typical;
    return find_typical(around, size, 0, &typical) ? fmax(0, (double)typical.i) : guess;
}

// For a space that is gone through `repeats` times. Sizes that depend on data most often share an array out among
// those.
static double typical_volume(const Surroundings *around, Values sizes, double repeats) {
    double volume = 1, least = 1;
    EACH (size, sizes) {
        double typical = typical_size(around, size, -1);
        volume *= fmax(1, typical);
        least = typical < 0 ? around->largest_array / repeats : least;
    }
    return fmax(volume, least);
}

// ---- Work ----

// One element's share of the vector instructions. Checks and the arithmetic of indices are done once for many vectors.
static double element_cost(const Node *node) {
    if (!node->results.count)
        return 0;
    bool is_scalar = is_scalar_op(node->op);
    bool may_be_index = is_scalar && values_last(node->operands)->type == PLICA_I64;
    if (may_be_index && !dependence_of(node->results.items[0], node->parent).on_data)
        return 0;
    Type type = is_scalar ? values_last(node->operands)->type : node->results.items[0]->type;
    return (double)(is_scalar ? operators[node->op].cost : node->results.count) * type_size(type) / VECTOR_BYTES;
}

static void add_region(const Surroundings *around, const Region *region, double repeats, Workload *total);

static void add_kernel(const Surroundings *around, const Node *kernel, double repeats, Workload *total) {
    Workload inside = {0};
    add_region(around, kernel->body, repeats * typical_volume(around, kernel_sizes(kernel), repeats), &inside);
    inside.instructions *= kernel->traits.segmented ? RAGGED_SLOWDOWN : 1;
    EACH (size, kernel_sizes(kernel))
        total->has_varying_sizes |= !is_invariant(size, around->scope);
    total->has_ragged_loops |= inside.has_ragged_loops;
    total->steps += repeats;
    total->instructions += inside.instructions;
    EACH (node, kernel->body->nodes)
        total->copy_instructions += node->traits.is_copy ? inside.instructions : 0;
}

static void add_for(const Surroundings *around, const Node *loop, double repeats, Workload *total) {
    double before = total->instructions;
    add_region(around, loop->body, repeats * typical_volume(around, values_slice(loop->operands, 0, 1), repeats),
               total);
    const Node *kernel = enclosing_kernel(loop->parent);
    if (kernel && kernel_sizes(kernel).count && dependence_of(operand(loop, 0), kernel->body).on_data) {
        total->instructions += (RAGGED_SLOWDOWN - 1) * (total->instructions - before);
        total->has_ragged_loops = true;
    }
}

static void add_node(const Surroundings *around, const Node *node, double repeats, Workload *total) {
    switch (node->op) {
    case OP_KERNEL: add_kernel(around, node, repeats, total); return;
    case OP_FOR: add_for(around, node, repeats, total); return;
    case OP_WHILE: add_region(around, node->body, repeats * GUESSED_TRIPS, total); return;
    case OP_IF:
        add_region(around, node->body, repeats, total);
        // The other side is the same work again, compiled.
        if (!node->traits.if_steps_are_large)
            add_region(around, node->otherwise, repeats, total);
        return;
    case OP_SORT:
    case OP_ARGSORT:
        total->steps += repeats;
        total->instructions += repeats * SORT_COST * typical_volume(around, operand(node, 0)->shape, repeats);
        return;
    default: break;
    }
    total->instructions += repeats * element_cost(node);
    total->scalar_instructions += repeats * element_cost(node);
}

static void add_region(const Surroundings *around, const Region *region, double repeats, Workload *total) {
    EACH (node, region->nodes)
        add_node(around, node, repeats, total);
}

Workload typical_workload(const Surroundings *around, const Node *node) {
    Workload total = {0};
    add_node(around, node, 1, &total);
    return total;
}

Workload region_workload(const Surroundings *around, const Region *region) {
    Workload total = {0};
    add_region(around, region, 1, &total);
    return total;
}
