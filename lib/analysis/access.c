#include "lib/analysis/access.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"

typedef struct Lister {
    Arena *arena;
    Accesses accesses;
} Lister;

static void add_accesses(Lister *l, const Node *node, Values arrays, Values index) {
    Affine *forms = NEW_ARRAY(l->arena, Affine, index.count);
    EACH (coordinate, index)
        forms[coordinate_at] = affine_of(coordinate, l->accesses.kernel->body);
    EACH (array, arrays)
        PUSH(l->arena, l->accesses.list, ((Access){node, array, index, forms}));
}

static void note_whole(Lister *l, Values values) {
    EACH (value, values)
        if (value->rank && values_find(l->accesses.whole, value) < 0)
            PUSH(l->arena, l->accesses.whole, value);
}

static void list_node(const Node *node, void *state) {
    Lister *l = state;
    if (node->op == OP_READ)
        add_accesses(l, node, values_slice(node->operands, 0, 1), read_index(node));
    else if (is_sink(node) && !node->traits.in_place)
        add_accesses(l, node, node->results, node->op == OP_PERMUTE ? permute_index(node) : node->parent->parameters);
    bool is_own_permute = node->op == OP_PERMUTE && node->parent == l->accesses.kernel->body;
    if (node->op != OP_READ && !is_own_permute)
        note_whole(l, node->operands);
    note_whole(l, node->body ? node->body->yields : NO_VALUES);
    note_whole(l, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

Accesses list_accesses(Arena *arena, const Node *kernel) {
    Lister l = {arena, {kernel}};
    walk_node(kernel, list_node, &l);
    return l.accesses;
}

// ---- Questions ----

bool only_reads(const Accesses *accesses, const Value *array) {
    EACH (access, accesses->list)
        if (is_update_of(access, array))
            return false;
    return values_find(accesses->whole, array) < 0;
}

bool reads_in_step(const Accesses *accesses, const Value *array) {
    EACH (access, accesses->list)
        if (is_read_of(access, array) && !values_equal(access.index, accesses->kernel->body->parameters))
            return false;
    return only_reads(accesses, array);
}

int array_axis(const Node *kernel, Access access, int axis) {
    return axis < 0 ? -1 : values_find(access.index, kernel->body->parameters.items[axis]);
}

int swept_axis(const Node *kernel, const Value *array, Values index) {
    int found = -1, last = kernel_sizes(kernel).count - 1;
    if (last < 0 || kernel->traits.segmented || is_within(array, kernel->body))
        return -1;
    EACH (coordinate, index) {
        bool sweeps = own_axis(kernel, coordinate) == last;
        bool is_fixed = is_invariant(coordinate, kernel->body) && !weigh_region(kernel->body).checks;
        if ((!is_fixed && counter_limit(coordinate) != array->shape.items[coordinate_at]) || (sweeps && found >= 0))
            return -1;
        found = sweeps ? coordinate_at : found;
    }
    return found;
}
