#include "lib/plan/grid.h"

#include "lib/analysis/lifetime.h"
#include "lib/base/numbers.h"

// What a kernel's body holds, at any depth.
typedef struct BodyContents {
    const Kernel *root;
    bool has_arrays;   // of its own
    bool needs_thread; // something in it cannot be shared among a team
} BodyContents;

// Whether the node's arrays are borrowed, or are later versions of such.
static bool is_in_arguments(const int *slots, const Node *node) {
    EACH (result, node->results)
        if (result->rank && slots[result->id] != NO_SLOT)
            return false;
    return true;
}

bool is_stored_whole(const Value *array) {
    EACH (node, array->region->nodes)
        if (node->op == OP_STORE && values_find(sink_values(node), array) >= 0)
            return true;
    return false;
}

// An update has its target's memory, and an array that is stored as an element has its part of the outer result.
static bool fills_slot(const Kernel *root, const Node *node) {
    EACH (result, node->results)
        if (result->rank && !earlier_version(result) && !(is_sink(node) && is_stored_whole(result)))
            return true;
    return root->facts[node->id].rebinds;
}

bool is_left_to_leader(const Kernel *inner) {
    bool scatters_rows = inner->permute && inner->permute->traits.rows;
    return !kernel_sizes(inner->node).count || is_segmented(inner) || scatters_rows;
}

// The rest of a team would not learn a scalar or a length that its leader had made alone.
static bool tells_leader_alone(const Kernel *root, const Node *sink) {
    bool gives_scalar = sink->op == OP_COMPACT || !sink->results.items[0]->rank;
    return gives_scalar && is_left_to_leader(inner_kernel(root, sink->parent->owner));
}

// Whether all of a cooperative team's threads run the node together.
static bool is_run_together(const Kernel *root, const Node *node) {
    const Node *owner = node->parent->owner;
    return owner == root->node || ((owner->op == OP_IF || is_loop(owner)) && is_run_together(root, owner));
}

static void note_contents(const Node *node, void *state) {
    BodyContents *contents = state;
    const Kernel *root = contents->root;
    const Node *maker = is_sink(node) ? node->parent->owner : node;
    if (maker == root->node)
        return;
    contents->has_arrays |= !is_in_arguments(root->slots, node);
    // A team has one set of slots, which only what all its threads run together may fill.
    if (!is_run_together(root, maker))
        contents->needs_thread |= fills_slot(root, node);
    else if (is_sink(node))
        contents->needs_thread |= tells_leader_alone(root, node);
}

static BodyContents contents_of(const Kernel *kernel) {
    BodyContents contents = {kernel};
    walk_region(kernel->node->body, note_contents, &contents);
    return contents;
}

bool has_local_arrays(const Kernel *kernel) {
    return contents_of(kernel).has_arrays;
}

bool can_cooperate(const Kernel *kernel) {
    return kernel->nested && !is_chained(kernel) && !contents_of(kernel).needs_thread;
}

bool can_cooperate_in_quarters(const Kernel *kernel) {
    EACH (inner, kernel->nests)
        if (inner != kernel && (is_chained(inner) || inner->sinks.ordered))
            return false;
    return true;
}

// Whether all the elements of the kernel around it have the same loop for this one.
static bool is_plain_fold(const Kernel *inner, const Region *around) {
    bool plain = kernel_sizes(inner->node).count && !inner->nested && folds_whole(inner);
    EACH (size, inner->node->operands)
        plain &= !is_within(size, around);
    return plain;
}

bool can_tile_registers(const Kernel *kernel) {
    const Region *body = kernel->node->body;
    if (kernel->node->traits.prints) // tiles overlap at edges, and a split fold runs the body twice
        return false;
    EACH (inner, kernel->nests)
        if (inner != kernel && (inner->node->parent != body || !is_plain_fold(inner, body)))
            return false;
    bool maps_scalars = kernel->skeleton == SKELETON_MAP && body->parameters.count && !kernel->sinks.stores_arrays;
    return maps_scalars && !kernel->weight.loops && !has_local_arrays(kernel);
}

int total_fields(const Node *kernel) {
    int fields = 0;
    EACH (node, kernel->body->nodes)
        fields += node->op == OP_FOLD ? node->results.count : 0;
    return fields;
}

bool can_group_segments(const Kernel *kernel) {
    bool only_folds = kernel->skeleton == SKELETON_SEGMENTED_FOLD && !kernel->sinks.stores && !kernel->sinks.permutes;
    bool is_one_row = kernel_sizes(kernel->node).count == 1;
    return only_folds && is_one_row && !kernel->sinks.ordered && !has_local_arrays(kernel);
}

int waiting_bytes(const Kernel *kernel) {
    int bytes = 0;
    EACH (node, kernel->node->body->nodes)
        if (carries_total(node))
            EACH (result, node->results)
                bytes += type_size(result->type) == 8 ? 8 : 4;
    return bytes;
}

static bool adds_in_one_instruction(const Node *permute, int field) {
    Type type = permute->results.items[field]->type;
    bool is_native = type == PLICA_F64 || (type_in(type, INTEGERS) && type_size(type) >= 4);
    return is_native && field_operator(permute->body, field) == OP_ADD;
}

bool updates_fields_apart(const Node *permute) {
    if (permute->results.count == 1)
        return true;
    bool adds = is_known_operator(permute->body);
    for (int field = 0; adds && field < permute->results.count; field++)
        adds = adds_in_one_instruction(permute, field);
    return adds;
}

bool can_copy_target(const Node *permute) {
    return !permute->traits.rows && (permute->body || permute->results.count > 1);
}

bool locks_copies(const Node *permute) {
    return !is_known_operator(permute->body) || !updates_fields_apart(permute);
}

int private_fields(const Node *permute) {
    return permute->results.count + locks_copies(permute);
}

// Shared memory adds only 32 bits in one instruction, so a count is kept narrow.
Type private_type(const Node *permute, int field) {
    if (field == permute->results.count)
        return PLICA_I32;
    bool adds = !locks_copies(permute) && field_operator(permute->body, field) == OP_ADD;
    return adds && is_integer(operand(permute, field), 1) ? PLICA_U32 : permute->results.items[field]->type;
}

int64_t private_pair_bytes(const Node *permute, int fields) {
    int64_t bytes = 0;
    for (int field = 0; field < fields; field++)
        bytes += larger(type_size(private_type(permute, field)), locks_copies(permute) ? 4 : 1);
    return 2 * bytes;
}
