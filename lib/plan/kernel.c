// Works out what the runtime and the emitter need to know of a closed kernel, from its function alone.
#include "lib/plan/kernel.h"

#include "lib/analysis/join.h"
#include "lib/analysis/lockstep.h"

// ---- Arguments ----

static void add_argument(Arena *arena, Kernel *root, Argument argument) {
    argument.word = root->words;
    root->words += 1 + 2 * argument.rank;
    PUSH(arena, root->arguments, argument);
}

typedef struct SizeFinder {
    Arena *arena;
    bool *is_size, *affects_sizes; // by value
    LIST(const Node *) scalar_steps;
} SizeFinder;

static void note_sizes(const Node *node, void *state) {
    SizeFinder *f = state;
    Values sizes = node->op == OP_KERNEL  ? kernel_sizes(node)
                   : node->op == OP_STORE ? store_inner_sizes(node)
                                          : values_slice(node->operands, 0, node->op == OP_FOR);
    EACH (size, sizes)
        f->is_size[size->id] = f->affects_sizes[size->id] = true;
    if (is_scalar_op(node->op))
        PUSH(f->arena, f->scalar_steps, node);
}

static SizeFinder find_sizes(Arena *arena, const Kernel *root) {
    int values = root->function->value_count;
    SizeFinder f = {arena, NEW_ARRAY(arena, bool, values), NEW_ARRAY(arena, bool, values)};
    walk_node(root->node, note_sizes, &f);
    EACH_REVERSED (node, f.scalar_steps)
        EACH (part, node->operands)
            f.affects_sizes[part->id] |= f.affects_sizes[node->results.items[0]->id];
    return f;
}

static void add_free_values(Arena *arena, Kernel *root) {
    SizeFinder sizes = find_sizes(arena, root);
    FreeFinder finder = free_finder(arena, root->function);
    Values free = free_values(&finder, root->node);
    EACH (value, free) {
        Argument argument = {value, value->rank ? ROLE_INPUT : ROLE_SCALAR, value->rank};
        argument.is_size = sizes.is_size[value->id];
        argument.affects_sizes = sizes.affects_sizes[value->id];
        argument.in_step = value->rank && values_equal(value->shape, kernel_sizes(root->node)) &&
                           reads_in_step(&root->accesses, value);
        add_argument(arena, root, argument);
    }
}

static void add_results(Arena *arena, Kernel *root) {
    Nodes nodes = root->node->body->nodes;
    EACH (node, nodes)
        if (is_sink(node))
            EACH (result, node->results)
                add_argument(arena, root, (Argument){result, ROLE_OUTPUT, result->rank});
    int rank = folds_whole(root) ? 1 : kernel_sizes(root->node).count;
    EACH (node, nodes)
        if (carries_total(node))
            for (int field = 0; field < (node->op == OP_COMPACT ? 1 : node->results.count); field++)
                add_argument(arena, root, (Argument){node->results.items[field], ROLE_PARTIAL, rank});
}

// ---- Each loop nest ----

typedef struct Describer {
    Arena *arena;
    Kernel *root;
    Kernel *kernel; // the one in hand
} Describer;

static void note_collective(Kernel *kernel, const Node *node) {
    if (node->op == OP_PERMUTE && is_scan(kernel))
        kernel->serial |= needs_fixed_order(node);
    else if (node->op == OP_PERMUTE && !node->traits.distinct)
        kernel->permute = node;
    if (node->op == OP_SCAN && rounds(node->body)) {
        kernel->exact = false;
        kernel->one_pass &= is_known_operator(node->body);
    }
}

static void note_inner_node(const Node *node, void *state) {
    const Describer *d = state;
    Kernel *kernel = d->kernel;
    bool sorts = node->op == OP_SORT || node->op == OP_ARGSORT;
    bool is_inner_filter = node->op == OP_COMPACT && node->parent != kernel->node->body;
    bool trades_apart = d->root->facts[node->id].rebinds && !(runs_in_lockstep(kernel->node, node) &&
                                                              is_enabled(kernel->function->switches, SWITCH_LOCKSTEP));
    if (sorts || is_inner_filter || node->traits.segmented || trades_apart)
        kernel->takes_lanes = false;
    kernel->spreads &= node->op != OP_BORROW;
    kernel->unflattens |= node->op == OP_REMAINDER;
    // The walker would interpret this loop.
    if (is_loop(node) && enclosing_kernel(node->parent) == kernel->node && !weigh_node(node).sweeps)
        kernel->spreads = false;
}

// Elements that differ along an axis which is itself a coordinate of the index never meet. Along any one other axis,
// every loop nest takes them in order.
static bool permutes_in_row_major_order(const Kernel *kernel) {
    const Node *permute = kernel->permute;
    if (!permute || !needs_fixed_order(permute) || is_known_operator(permute->body))
        return false;
    int colliding_axes = 0;
    EACH (counter, kernel->node->body->parameters)
        colliding_axes += values_find(permute_index(permute), counter) < 0;
    return colliding_axes > 1;
}

// The sweep that follows the reductions runs in lanes, over tiles of any shape and in any order.
static void note_contraction(const Describer *d, Kernel *kernel) {
    if (!takes_any_tiles(kernel->sinks) || is_segmented(kernel) || !kernel->takes_lanes || kernel->function->for_gpu)
        return;
    kernel->contraction = find_contraction(d->arena, kernel->function, kernel->node);
    if (kernel->contraction) {
        kernel->totals_slot = d->root->slot_count++;
        kernel->panels_slot = d->root->slot_count++;
    }
}

static void describe_nest(Describer *d, const Node *node) {
    Kernel *root = d->root, *kernel = node == root->node ? root : NEW(d->arena, Kernel);
    d->kernel = root->facts[node->id].kernel = kernel;
    kernel->function = root->function;
    kernel->node = node;
    kernel->number = root->number + root->nests.count;
    PUSH(d->arena, root->nests, kernel);

    kernel->skeleton = find_skeleton(node);
    Sinks sinks = kernel->sinks = sinks_of(node);
    kernel->weight = weigh_region(node->body);
    kernel->nested = kernel->weight.kernels;
    kernel->early_exit = kernel->function->for_gpu ? EXIT_NEVER : find_early_exit(node);
    kernel->joinable = joinable_axes(node);
    kernel->takes_lanes = kernel_sizes(node).count > 0;
    kernel->spreads = kernel->takes_lanes && kernel->weight.sweeps && !takes_rows(kernel) && !sinks.permutes;
    kernel->fission = plan_fission(d->arena, node);
    kernel->exact = kernel->one_pass = true;
    EACH (inner, node->body->nodes)
        note_collective(kernel, inner);
    walk_region(node->body, note_inner_node, d);

    bool scans_segments = kernel->skeleton == SKELETON_SEGMENTED_SCAN;
    bool folds_in_order = folds_whole(kernel) && sinks.ordered;
    kernel->row_major = scans_segments || folds_in_order || kernel->serial || permutes_in_row_major_order(kernel);
    note_contraction(d, kernel);
}

static void describe_node(const Node *node, void *state) {
    Describer *d = state;
    if (node->op == OP_KERNEL)
        describe_nest(d, node);
    if (node->op == OP_CHECK || node->op == OP_PRINT) {
        d->root->facts[node->id].check = d->root->checks.count;
        PUSH(d->arena, d->root->checks, node);
    }
}

Kernel *describe_kernel(Arena *arena, const Function *function, int number) {
    Kernel *root = NEW(arena, Kernel);
    Nodes nodes = function->body->nodes;
    *root = (Kernel){function, nodes.items[nodes.count - 1], number};
    root->facts = NEW_ARRAY(arena, NodeFacts, function->node_count);
    root->accesses = list_accesses(arena, root->node);
    root->steps = find_steps(arena, function, root->node);
    plan_scratch(arena, root);
    walk_node(root->node, describe_node, &(Describer){arena, root});
    add_free_values(arena, root);
    add_results(arena, root);
    EACH (kernel, root->nests)
        kernel->profile = profile_kernel(arena, kernel);
    return root;
}

// ---- Names ----

const char *skeleton_name(const Kernel *kernel) {
    return kernel->skeleton == SKELETON_MAP && kernel->weight.borders ? "stencil" : skeleton_of(kernel)->name;
}

KernelName kernel_name(const Kernel *kernel) {
    KernelName name;
    snprintf(name.text, sizeof name.text, "%s_%d", skeleton_name(kernel), kernel->number);
    return name;
}

bool is_shifted_scan(const Kernel *kernel, const Value *output) {
    if (kernel->skeleton != SKELETON_SCAN || !made_by(output, OP_PERMUTE) || output->node->body)
        return false;
    if (output->rank != 1 || kernel_sizes(kernel->node).count != 1 || type_size(output->type) != 8)
        return false;
    Affine place = affine_of(permute_index(output->node).items[0], NULL);
    return place.count == 1 && find_summand(&place, kernel->node->body->parameters.items[0]) == 0;
}
