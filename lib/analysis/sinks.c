#include "lib/analysis/sinks.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/index.h"

Sinks sinks_of(const Node *kernel) {
    return add_sinks((Sinks){0}, kernel);
}

bool is_plain_map(const Node *kernel) {
    Sinks sinks = sinks_of(kernel);
    bool combines = sinks.folds_whole || works_by_rows(sinks) || sinks.permutes;
    bool stores_plain_scalars = !sinks.kept && !sinks.stores_arrays;
    return kernel_sizes(kernel).count && stores_plain_scalars && !combines;
}

// Whether threads cannot simply store the permute's updates. A scatter under flags is given the benefit of the doubt:
// it may be a filter written by hand, which shows only once it has been fused with its scan.
static bool tears(const Node *permute) {
    bool stores_one_element = !permute->body && permute->results.count == 1 && !permute->traits.rows;
    bool surely_needs_order = needs_fixed_order(permute) && is_constant(sink_keep(permute));
    return !permute->traits.distinct && (!stores_one_element || surely_needs_order);
}

Sinks add_sinks(Sinks sinks, const Node *kernel) {
    sinks.kept |= kernel->traits.prints;
    EACH (node, kernel->body->nodes) {
        sinks.count += is_sink(node) ? node->results.count : 0;
        sinks.stores |= node->op == OP_STORE;
        sinks.stores_arrays |= node->op == OP_STORE && store_inner_sizes(node).count;
        sinks.kept |= node->traits.kept;
        sinks.folds_whole |= node->op == OP_FOLD && node->traits.whole;
        sinks.folds_rows |= node->op == OP_FOLD && !node->traits.whole;
        sinks.scans |= node->op == OP_SCAN;
        sinks.compacts |= node->op == OP_COMPACT;
        sinks.permutes |= node->op == OP_PERMUTE;
        sinks.collides |= node->op == OP_PERMUTE && !node->traits.distinct;
        sinks.tears |= node->op == OP_PERMUTE && tears(node);
        sinks.sums |= carries_total(node) && needs_compensation(node->body);
        sinks.ordered |= node->op == OP_FOLD && !is_known_operator(node->body);
    }
    return sinks;
}

// Whether `value` is the running count of the elements that `permute` keeps.
static bool counts_kept_elements(const Node *permute, const Value *value) {
    const Node *kernel = permute->parent->owner;
    bool is_one_row = kernel_sizes(kernel).count == 1 && !kernel->traits.segmented;
    bool is_own_scan = made_by(value, OP_SCAN) && value->region == kernel->body;
    if (!is_one_row || !is_own_scan || field_operator(value->node->body, value->position) != OP_ADD)
        return false;
    const Value *term = operand(value->node, value->position);
    return made_by(term, OP_CAST) && left_of(term) == sink_keep(permute);
}

// Whether the coordinate is that count plus invariants, as in a filter written by hand. No two kept elements then meet.
static bool compacts_by_hand(const Node *permute, const Value *coordinate) {
    Affine form = affine_of(coordinate, permute->parent);
    for (int at = 0; at < form.count; at++) {
        const Value *value = form.summands[at].value;
        Affine rest = affine_without(form, at);
        if (find_summand(&form, value) == at && counts_kept_elements(permute, value))
            return is_invariant_form(&rest, permute->parent);
    }
    return false;
}

bool needs_fixed_order(const Node *permute) {
    EACH (coordinate, permute_index(permute))
        if (compacts_by_hand(permute, coordinate))
            return false;
    if (permute->traits.distinct || permute->traits.any_order)
        return false;
    if (permute->body)
        return !is_known_operator(permute->body) || rounds(permute->body);
    EACH (value, sink_values(permute))
        if (is_within(value, permute->parent))
            return true;
    return false;
}
