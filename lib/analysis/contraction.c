#include "lib/analysis/contraction.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"

// What a value depends on is a set with a bit for each axis of the kernel, and these two.
enum {
    ON_STATE = 1 << MAX_RANK,  // the state of the FOR in hand
    ON_UNKNOWN = 2 << MAX_RANK // something that is not known before the reductions run, such as the total of one
};

enum {
    MOST_PRODUCT_COST = 32, // for each total; a costlier product would gain little by sharing its loads
    MOST_TOTALS = 4,        // of folds that share a register tile
    SHORT_DEPTH = 8,
};

// A reduction that has yet to be taken apart.
typedef struct Candidate {
    Reduction reduction;
    Nodes inside; // all that makes its terms, in order
} Candidate;

typedef struct Contractor {
    Arena *arena;
    const Function *function;
    const Node *kernel;
    FreeFinder finder;
    unsigned *dependences;     // by value
    unsigned axes[HAND_COUNT]; // that the reads of each hand change along
    bool needs_rows;
    Nodes before; // the nodes of the kernel's body that can run ahead of the reductions
    LIST(Candidate) candidates;
} Contractor;

// ---- Dependence ----

static unsigned dependence_on(const Contractor *c, Values values) {
    unsigned all = 0;
    EACH (value, values)
        all |= c->dependences[value->id];
    return all;
}

static void set_dependence(const Contractor *c, Values values, unsigned dependence) {
    EACH (value, values)
        c->dependences[value->id] = dependence;
}

// Whether the node only makes scalars of one element, and so can run wherever its operands are known.
static bool is_movable(const Node *node) {
    Weight weight = weigh_node(node);
    return !weight.arrays && !weight.kernels && !is_collective(node);
}

static void mark_unknown(const Node *node, void *contractor) {
    set_dependence(contractor, node->results, ON_UNKNOWN);
}

// Records what the node's results depend on, and returns that.
static unsigned trace_node(Contractor *c, const Node *node) {
    if (!is_movable(node)) {
        walk_node(node, mark_unknown, c);
        return ON_UNKNOWN;
    }
    unsigned dependence = dependence_on(c, free_values(&c->finder, node));
    set_dependence(c, node->results, dependence);
    return dependence;
}

// ---- The loops of a reduction ----

bool is_closed_operator(Arena *arena, const Function *function, const Region *combine, const Region *scope) {
    FreeFinder finder = free_finder(arena, function);
    Values used = combine->yields;
    EACH (node, combine->nodes)
        used = values_join(arena, used, free_values(&finder, node));
    EACH (value, used)
        if (value->region != combine && !is_invariant(value, scope))
            return false;
    return true;
}

static bool is_plain_fold(const Contractor *c, const Node *node) {
    bool is_whole = node->op == OP_FOLD && (node->traits.whole || node->parent->parameters.count == 1);
    return is_whole && !node->parent->owner->traits.segmented && is_pure(weigh_region(node->body)) &&
           is_closed_operator(c->arena, c->function, node->body, c->kernel->body);
}

// The fold whose result is all that `fold` takes, if the two could be one, as in a sum of sums; or NULL.
static const Node *inner_fold(const Contractor *c, const Node *fold) {
    Nodes nodes = fold->parent->nodes;
    const Node *inner = operand(fold, 0)->node;
    bool is_last = nodes.count >= 2 && nodes.items[nodes.count - 1] == fold;
    if (!is_last || !inner || !is_plain_fold(c, inner) || inner->parent->owner != nodes.items[nodes.count - 2])
        return NULL;
    bool are_alone = sinks_of(fold->parent->owner).count == 1 && sinks_of(inner->parent->owner).count == 1;
    Op op = field_operator(fold->body, 0);
    if (!are_alone || !is_known_operator(fold->body) || field_operator(inner->body, 0) != op)
        return NULL;
    // The inner seed is dropped, so it must add nothing to the outer.
    Values seeds = sink_seeds(inner);
    bool is_zero = seeds.count && op == OP_ADD && is_constant(seeds.items[0]) && !constant_of(seeds.items[0]).u;
    return !seeds.count || (is_zero && values_equal(seeds, sink_seeds(fold))) ? inner : NULL;
}

// Each of these two adds the nodes that make the terms to `*inside`, and returns whether the loop has the right form.
static bool read_folds(Contractor *c, Reduction *r, const Node *kernel, Nodes *inside) {
    r->body = kernel->body;
    r->counters = values_join(c->arena, r->counters, kernel->body->parameters);
    r->sizes = values_join(c->arena, r->sizes, kernel_sizes(kernel));
    EACH (node, kernel->body->nodes) {
        if (!is_collective(node)) {
            PUSH(c->arena, *inside, node);
            continue;
        }
        if (!is_plain_fold(c, node))
            return false;
        if (kernel == r->node) {
            PUSH(c->arena, r->folds, node);
            r->totals = values_join(c->arena, r->totals, node->results);
        }
        const Node *inner = inner_fold(c, node);
        if (inner) {
            inside->count--; // the inner fold's kernel
            return read_folds(c, r, inner->parent->owner, inside);
        }
        r->terms = values_join(c->arena, r->terms, sink_values(node));
    }
    return r->sizes.count && r->sizes.count <= MAX_RANK;
}

static bool read_loops(Contractor *c, Reduction *r, const Node *loop, Nodes *inside) {
    PUSH(c->arena, r->counters, loop->body->parameters.items[0]);
    PUSH(c->arena, r->sizes, operand(loop, 0));
    Nodes nodes = loop->body->nodes;
    const Node *last = nodes.count ? nodes.items[nodes.count - 1] : NULL;
    bool hands_on = last && last->op == OP_FOR && values_equal(loop_initial(last), loop_state(loop)) &&
                    values_equal(last->results, loop->body->yields);
    for (int at = 0; at < nodes.count - hands_on; at++)
        PUSH(c->arena, *inside, nodes.items[at]);
    set_dependence(c, loop_state(loop), hands_on ? ON_UNKNOWN : ON_STATE);
    if (hands_on)
        return r->sizes.count < MAX_RANK && read_loops(c, r, last, inside);
    r->body = loop->body;
    r->totals = r->node->results;
    r->terms = loop->body->yields;
    return !(dependence_on(c, loop_initial(r->node)) & ON_UNKNOWN) && !weigh_node(r->node).arrays;
}

// ---- Rows and columns ----

static unsigned last_axis_bit(const Contractor *c) {
    return 1U << (kernel_sizes(c->kernel).count - 1);
}

// Whether the node may be part of a product. The operators on indices are only ever part of a read.
static bool is_arithmetic(const Node *node) {
    return is_scalar_op(node->op) && operators[node->op].types != INDICES;
}

// Adds a dependence that must lie wholly in one factor to the axes of that hand. Returns false if it cannot.
static bool add_to_hand(const Contractor *c, unsigned *axes, unsigned dependence) {
    axes[dependence & last_axis_bit(c) ? RIGHT_HAND : LEFT_HAND] |= dependence;
    return !(dependence & (ON_STATE | ON_UNKNOWN));
}

static bool add_earlier_values(const Contractor *c, unsigned *axes, Values values) {
    bool fits = true;
    EACH (value, values) {
        fits &= !(c->dependences[value->id] & ON_UNKNOWN);
        if (value->node && value->region == c->kernel->body)
            fits &= add_to_hand(c, axes, c->dependences[value->id]);
    }
    return fits;
}

// Whether the node reads a matrix that has the kernel's last axis on one side and the reduction's depth on another.
static bool reads_matrix(const Contractor *c, const Reduction *r, const Node *node) {
    const Region *scope = c->kernel->body;
    uint64_t column = counter_bit(values_last(scope->parameters), scope);
    uint64_t depth = counter_bit(values_last(r->counters), scope);
    bool has_columns = false, has_depth = false;
    EACH (coordinate, node->op == OP_READ ? read_index(node) : NO_VALUES) {
        uint64_t counters = dependence_of(coordinate, scope).counters & (column | depth);
        has_columns |= counters == column;
        has_depth |= counters == depth;
    }
    return has_columns && has_depth;
}

// Without rows, a register tile starts each run from the identity.
static bool gains_without_rows(const Contractor *c, const Reduction *r, Nodes inside) {
    bool has_matrix = false;
    EACH (node, inside)
        has_matrix |= reads_matrix(c, r, node);
    EACH (fold, r->folds)
        has_matrix &= is_known_operator(fold->body);
    return has_matrix;
}

// Whether the reduction shares its reads both along the last axis and along another that those before it do too. If
// so, its axes are added to theirs.
static bool shares_reads(Contractor *c, const Reduction *r, Nodes inside) {
    unsigned axes[HAND_COUNT] = {0};
    int cost = 0;
    bool fits = true;
    EACH (node, inside) {
        unsigned dependence = trace_node(c, node);
        fits &= is_arithmetic(node) ? add_earlier_values(c, axes, node->operands) : add_to_hand(c, axes, dependence);
    }
    fits &= add_earlier_values(c, axes, r->terms);
    unsigned rows = axes[LEFT_HAND] & ~(axes[RIGHT_HAND] | c->axes[RIGHT_HAND]);
    EACH (node, inside) {
        unsigned dependence = dependence_on(c, node->results);
        if (dependence & ON_STATE || (dependence & rows && dependence & last_axis_bit(c)))
            cost += operators[node->op].cost;
    }
    EACH (fold, r->folds)
        cost += weigh_region(fold->body).cost;
    bool gains = rows || (!c->needs_rows && gains_without_rows(c, r, inside));
    if (!fits || !gains || !axes[RIGHT_HAND] || cost > MOST_PRODUCT_COST * r->totals.count)
        return false;
    for (Hand hand = 0; hand < HAND_COUNT; hand++)
        c->axes[hand] |= axes[hand];
    return true;
}

static bool read_reduction(Contractor *c, Reduction *r, Nodes *inside) {
    bool has_form = r->node->op == OP_KERNEL ? read_folds(c, r, r->node, inside)
                                             : r->node->op == OP_FOR && read_loops(c, r, r->node, inside);
    return has_form && r->totals.count && are_invariant(r->sizes, c->kernel->body) && shares_reads(c, r, *inside);
}

// ---- Factors and products ----

// The nodes that make `values` or can fail, in order. One of `inside` that can fail is left out if it depends on any of
// `other_axes`. Those of `before` are taken for their checks only if there is nothing `inside`.
static Nodes slice(Contractor *c, Values values, Nodes inside, unsigned other_axes) {
    bool *needed = NEW_ARRAY(c->arena, bool, c->function->value_count);
    EACH (value, values)
        needed[value->id] = true;
    Nodes reversed = {0}, nodes = {0};
    for (int at = c->before.count + inside.count - 1; at >= 0; at--) {
        bool is_inside = at >= c->before.count;
        Node *node = is_inside ? inside.items[at - c->before.count] : c->before.items[at];
        Values used = free_values(&c->finder, node);
        bool is_own = (is_inside || !inside.count) && !(dependence_on(c, used) & other_axes);
        bool is_needed = is_own && weigh_node(node).checks;
        EACH (result, node->results)
            is_needed |= needed[result->id];
        if (!is_needed)
            continue;
        EACH (value, used)
            needed[value->id] = true;
        PUSH(c->arena, reversed, node);
    }
    EACH_REVERSED (node, reversed)
        PUSH(c->arena, nodes, node);
    return nodes;
}

static bool is_in_product(const Contraction *found, unsigned dependence) {
    return dependence & ON_STATE || (dependence & found->rows && dependence & found->columns);
}

static void take_operands(const Contractor *c, Contraction *found, Reduction *r, Values operands) {
    EACH (value, operands) {
        unsigned dependence = c->dependences[value->id];
        Values *values = &r->factors[dependence & found->columns || !found->rows ? RIGHT_HAND : LEFT_HAND].values;
        bool is_packed = !is_invariant(value, c->kernel->body) && !is_in_product(found, dependence);
        if (is_packed && values_find(*values, value) < 0)
            PUSH(c->arena, *values, value);
        found->widest = (int)larger(found->widest, type_size(value->type));
    }
}

static bool only_reads_along(const Contractor *c, Factor factor, const Value *counter) {
    Values moving = values_join(c->arena, VALUES((Value *)counter), NO_VALUES);
    EACH (node, factor.nodes) {
        bool moves = false;
        EACH (value, moving)
            moves |= count_uses(node, value) > 0;
        bool is_affine = node->op == OP_ADD || node->op == OP_SUB ||
                         (node->op == OP_LINEAR && values_find(moving, operand(node, 0)) < 0);
        if (moves && is_affine && node->results.items[0]->type == PLICA_I64)
            PUSH(c->arena, moving, node->results.items[0]);
        else if (moves && (node->op != OP_READ || values_find(factor.values, node->results.items[0]) < 0))
            return false;
        EACH (value, factor.values)
            if (made_by(value, OP_READ) && count_uses(node, value))
                return false;
    }
    EACH (value, factor.values)
        if (!made_by(value, OP_READ))
            return false;
    return true;
}

static void take_apart(Contractor *c, Contraction *found, Reduction r, Nodes inside) {
    Nodes wanted = slice(c, r.terms, inside, found->rows | found->columns);
    EACH (node, wanted)
        if (node->parent != c->kernel->body && is_in_product(found, dependence_on(c, node->results))) {
            PUSH(c->arena, r.product, node);
            take_operands(c, found, &r, node->operands);
        }
    take_operands(c, found, &r, r.terms);
    if (found->rows)
        r.factors[LEFT_HAND].nodes = slice(c, r.factors[LEFT_HAND].values, inside, found->columns);
    r.factors[RIGHT_HAND].nodes = slice(c, r.factors[RIGHT_HAND].values, inside, found->rows);
    r.factors[LEFT_HAND].only_reads = only_reads_along(c, r.factors[LEFT_HAND], values_last(r.counters));
    PUSH(c->arena, found->reductions, r);
}

// Folds beyond the first few get register tiles of their own.
static void add_reductions(Contractor *c, Contraction *found, Candidate candidate) {
    Reduction whole = candidate.reduction, part = whole;
    for (int first_fold = 0, first = 0; first < whole.totals.count; first_fold += part.folds.count) {
        int count = is_serial_reduction(&whole) ? whole.totals.count : 0;
        part.folds = (Nodes){whole.folds.count ? whole.folds.items + first_fold : NULL};
        while (first_fold + part.folds.count < whole.folds.count && count < MOST_TOTALS)
            count += part.folds.items[part.folds.count++]->results.count;
        part.totals = values_slice(whole.totals, first, count);
        part.terms = values_slice(whole.terms, first, count);
        take_apart(c, found, part, candidate.inside);
        first += count;
    }
}

// ---- The kernel ----

static void list_reductions(Contractor *c) {
    int wanted = 0; // of the nodes in `before`
    EACH (node, c->kernel->body->nodes) {
        Candidate candidate = {{node}};
        if (read_reduction(c, &candidate.reduction, &candidate.inside)) {
            PUSH(c->arena, c->candidates, candidate);
            set_dependence(c, candidate.reduction.totals, ON_UNKNOWN);
            wanted = c->before.count;
        } else if (!(trace_node(c, node) & ON_UNKNOWN)) {
            PUSH(c->arena, c->before, node);
        } else if (weigh_node(node).checks) {
            break; // a later reduction may rely on them
        }
    }
    c->before.count = wanted;
}

const Contraction *find_contraction(Arena *arena, const Function *function, const Node *kernel) {
    Weight weight = weigh_region(kernel->body);
    if (!kernel_sizes(kernel).count || kernel->traits.prints || (!weight.kernels && !weight.loops))
        return NULL;
    Contractor c = {arena, function, kernel, free_finder(arena, function),
                    NEW_ARRAY(arena, unsigned, function->value_count)};
    EACH (index, kernel->body->parameters)
        c.dependences[index->id] = 1U << index_at;
    c.needs_rows = true;
    list_reductions(&c);
    c.needs_rows = false;
    if (!c.candidates.count)
        list_reductions(&c);
    if (!c.candidates.count)
        return NULL;

    Contraction *found = NEW(arena, Contraction);
    bool has_rows = c.axes[LEFT_HAND] & ~c.axes[RIGHT_HAND];
    found->rows = has_rows ? (2 * last_axis_bit(&c) - 1) & ~c.axes[RIGHT_HAND] : 0;
    found->columns = c.axes[RIGHT_HAND] & ~c.axes[LEFT_HAND];
    Values initial = NO_VALUES;
    EACH (candidate, c.candidates) {
        add_reductions(&c, found, candidate);
        if (is_serial_reduction(&candidate.reduction))
            initial = values_join(arena, initial, loop_initial(candidate.reduction.node));
    }
    found->prologue = slice(&c, initial, (Nodes){0}, 0);
    return found;
}

const Reduction *find_reduction(const Contraction *contraction, const Node *node) {
    for (int at = 0; contraction && at < contraction->reductions.count; at++)
        if (contraction->reductions.items[at].node == node)
            return &contraction->reductions.items[at];
    return NULL;
}

// ---- Before fusion ----

typedef struct Reducers {
    int long_axes; // of folds and FORs
    int axes;
    bool in_matmul;
} Reducers;

static void note_reducer(const Node *node, void *state) {
    Reducers *reducers = state;
    reducers->in_matmul |= node->traits.in_matmul;
    bool folds = node->op == OP_KERNEL && (sinks_of(node).folds_whole || sinks_of(node).folds_rows);
    EACH (size, folds ? kernel_sizes(node) : values_slice(node->operands, 0, node->op == OP_FOR)) {
        reducers->long_axes += !is_constant(size) || constant_of(size).i > SHORT_DEPTH;
        reducers->axes++;
    }
}

static Reducers find_reducers(const Node *kernel) {
    Reducers reducers = {0};
    walk_region(kernel->body, note_reducer, &reducers);
    return reducers;
}

bool has_long_reduction(const Node *kernel) {
    return find_reducers(kernel).long_axes;
}

Likeness likeness_to_contraction(const Node *kernel) {
    int rank = kernel_sizes(kernel).count;
    Reducers reducers = rank >= 2 ? find_reducers(kernel) : (Reducers){0};
    if (!reducers.long_axes || weigh_region(kernel->body).reads < 2)
        return UNLIKE_CONTRACTION;
    if (reducers.in_matmul || (rank >= 3 && reducers.axes >= 3))
        return KNOWN_CONTRACTION;
    return LIKE_CONTRACTION;
}
