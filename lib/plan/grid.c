#include "lib/plan/grid.h"

typedef struct Survey {
    const Node *kernel;
    bool has_arrays, shares;
} Survey;

static void survey_node(const Node *node, void *state) {
    Survey *survey = state;
    const Node *around = enclosing_kernel(node->parent);
    bool makes_array = node->results.count && node->results.items[0]->rank;
    if (is_sink(node) && around == survey->kernel)
        return;
    survey->has_arrays |= makes_array;
    // A team has one set of slots, which only kernels that all its threads share may fill.
    const Node *maker = is_sink(node) ? enclosing_kernel(around->parent) : around;
    bool serial = node->op == OP_LITERAL || node->traits.rows || (node->op == OP_KERNEL && !kernel_sizes(node).count);
    if (serial || node->traits.segmented || (makes_array && maker != survey->kernel))
        survey->shares = false;
}

static Survey survey_kernel(const Kernel *kernel) {
    Survey survey = {kernel->node, false, kernel->nested && !is_chained(kernel)};
    walk_region(kernel->node->body, survey_node, &survey);
    return survey;
}

bool has_local_arrays(const Kernel *kernel) {
    return survey_kernel(kernel).has_arrays;
}

bool can_share_elements(const Kernel *kernel) {
    return survey_kernel(kernel).shares;
}

bool can_share_in_quarters(const Kernel *kernel) {
    EACH (inner, kernel->nests)
        if (inner != kernel && (is_chained(inner) || inner->sinks.ordered))
            return false;
    return true;
}

static bool is_plain_fold(const Node *kernel, const Region *around) {
    Weight weight = weigh_region(kernel->body);
    bool plain = kernel_sizes(kernel).count && !weight.kernels && sinks_of(kernel).folds_whole &&
                 !works_by_rows(sinks_of(kernel));
    EACH (size, kernel->operands)
        plain &= !is_within(size, around);
    return plain;
}

bool can_take_patches(const Kernel *kernel) {
    const Region *body = kernel->node->body;
    int folds = 0;
    EACH (node, body->nodes) {
        if (node->op == OP_SCAN || (is_sink(node) && node->op != OP_STORE))
            return false;
        folds += node->op == OP_KERNEL && is_plain_fold(node, body);
    }
    return body->parameters.count && folds == kernel->nested && !kernel->weight.loops && !kernel->sinks.stores_arrays &&
           !is_segmented(kernel) && !has_local_arrays(kernel);
}

int total_fields(const Node *kernel) {
    int fields = 0;
    EACH (node, kernel->body->nodes)
        fields += node->op == OP_FOLD ? node->results.count : 0;
    return fields;
}

bool can_group_segments(const Kernel *kernel) {
    EACH (node, kernel->node->body->nodes)
        if (node->op == OP_SCAN || (is_sink(node) && node->op != OP_FOLD))
            return false;
    return is_segmented(kernel) && kernel_sizes(kernel->node).count == 1 && !kernel->sinks.ordered &&
           !has_local_arrays(kernel);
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

// Shared memory adds only 32 bits in one instruction, so a count is kept narrow.
Type private_type(const Node *permute, int field) {
    bool counts = field_operator(permute->body, field) == OP_ADD && is_integer(operand(permute, field), 1);
    return counts ? PLICA_U32 : permute->results.items[field]->type;
}

int64_t private_pair_bytes(const Node *permute, int fields) {
    int64_t bytes = 0;
    for (int field = 0; field < fields; field++)
        bytes += type_size(private_type(permute, field));
    return 2 * bytes;
}

bool can_copy_target(const Node *permute) {
    return is_known_operator(permute->body) && updates_fields_apart(permute);
}
