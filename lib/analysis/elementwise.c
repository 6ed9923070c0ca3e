#include "lib/analysis/elementwise.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"

enum { MOST_NEST_NODES = 400, MOST_SHARED_COST = 24 };

typedef struct NestFinder {
    Elementwise nest;
    const Region *innermost; // the body of the innermost axis
    uint64_t axis_bits, step_bits;
    int shared_cost; // of the work outside that body
    bool fits;
} NestFinder;

bool is_between_statements(const Elementwise *nest, const Region *region) {
    return enclosing_kernel(region) == enclosing_kernel(nest->loop->parent);
}

bool is_version(const Elementwise *nest, const Value *value) {
    return value->rank && is_within(value, nest->loop->body) && is_between_statements(nest, value->region);
}

int nest_axis(const Elementwise *nest, const Value *counter) {
    const Node *owner = counter->region->owner;
    bool is_statement = owner->op == OP_KERNEL && is_between_statements(nest, owner->parent);
    Values own = nest->writer->body->parameters;
    return values_find(nest->counters,
                       is_statement && counter->position < own.count ? own.items[counter->position] : counter);
}

// ---- The place ----

// Returns false unless the coordinate is invariants plus at most one counter.
static bool split_coordinate(const Node *loop, const Value *coordinate, BoxSide *side) {
    Affine form = affine_of(coordinate, loop->body);
    *side = (BoxSide){form};
    for (int at = 0; at < form.count; at++) {
        const Value *value = form.summands[at].value;
        if (is_counter(value) && !is_invariant(value, loop->body) && find_summand(&form, value) == at)
            *side = (BoxSide){affine_without(form, at), value};
    }
    return is_invariant_form(&side->start, loop->body);
}

// The first sink of the first statement in `region`, or NULL.
static const Node *first_sink(const Region *region) {
    EACH (node, region ? region->nodes : (Nodes){0}) {
        EACH (inner, node->op == OP_KERNEL ? node->body->nodes : (Nodes){0})
            if (is_sink(inner))
                return inner;
        const Node *sink = first_sink(node->body);
        sink = sink ? sink : first_sink(node->otherwise);
        if (sink)
            return sink;
    }
    return NULL;
}

static bool find_place(Arena *arena, NestFinder *f) {
    Elementwise *nest = &f->nest;
    const Node *sink = first_sink(nest->loop->body);
    if (!sink)
        return false;
    nest->writer = sink->parent->owner;
    nest->replaces = sink->op != OP_PERMUTE;
    Values index = nest->replaces ? sink->parent->parameters : permute_index(sink);
    nest->shape = nest->replaces ? kernel_sizes(nest->writer) : sink->results.items[0]->shape;
    EACH (coordinate, index) {
        BoxSide *side = &nest->place.sides[coordinate_at];
        if (!split_coordinate(nest->loop, coordinate, side))
            return false;
        Value *counter = (Value *)side->counter;
        if (!counter)
            continue;
        const Value *size = counter_limit(counter);
        if (values_find(nest->counters, counter) >= 0 || !is_invariant(size, nest->loop->body))
            return false;
        PUSH(arena, nest->counters, counter);
        f->axis_bits |= counter_bit(counter, nest->loop->body);
        if (!f->innermost || counter->region->depth > f->innermost->depth)
            f->innermost = counter->region;
    }
    EACH (counter, sink->parent->parameters)
        if (values_find(nest->counters, counter) < 0)
            return false;
    return nest->counters.count && are_invariant(nest->shape, nest->loop->body);
}

static bool is_at_place(const Elementwise *nest, Values index) {
    if (index.count != nest->shape.count)
        return false;
    EACH (coordinate, index) {
        BoxSide side, wanted = nest->place.sides[coordinate_at];
        if (!split_coordinate(nest->loop, coordinate, &side) || !side.counter != !wanted.counter)
            return false;
        Range gap = constant_difference(&side.start, &wanted.start);
        if (gap.low || gap.high || (side.counter && nest_axis(nest, side.counter) != nest_axis(nest, wanted.counter)))
            return false;
    }
    return true;
}

// ---- The arrays ----

// The field of the outermost loop's state that an updated version began as, if each loop keeps to its own fields.
static int field_of(const Elementwise *nest, const Value *version) {
    while (is_version(nest, version) && (version->node || version->region != nest->loop->body)) {
        const Node *node = version->node ? version->node : version->region->owner;
        if (node->op == OP_PERMUTE)
            version = permute_targets(node).items[version->position];
        else if (node->op == OP_IF)
            version = node->body->yields.items[version->position];
        else if (node->op == OP_FOR)
            version = loop_initial(node).items[version->position - !version->node];
        else
            return -1;
    }
    return is_version(nest, version) ? version->position - 1 : -1;
}

// Whether `one` may become `other`. Updated arrays may not change places, which would move what lies outside the box.
static bool may_become(const Elementwise *nest, const Value *one, const Value *other) {
    if (!one->rank)
        return true;
    if (!is_version(nest, one) || !is_version(nest, other))
        return false;
    if (!values_equal(one->shape, nest->shape) || !values_equal(other->shape, nest->shape))
        return false;
    return nest->replaces || (field_of(nest, one) >= 0 && field_of(nest, one) == field_of(nest, other));
}

static bool all_may_become(const Elementwise *nest, Values ones, Values others) {
    EACH (one, ones)
        if (!may_become(nest, one, others.items[one_at]))
            return false;
    return true;
}

static int count_arrays(Values values) {
    int arrays = 0;
    EACH (value, values)
        arrays += value->rank > 0;
    return arrays;
}

static bool has_versions(const Elementwise *nest, Values values) {
    EACH (value, values)
        if (is_version(nest, value))
            return true;
    return false;
}

// ---- Each node ----

static bool fits_loop(NestFinder *f, const Node *loop) {
    Elementwise *nest = &f->nest;
    const Value *counter = loop->body->parameters.items[0], *count = operand(loop, 0);
    bool passes_arrays = all_may_become(nest, loop->body->yields, loop_state(loop)) &&
                         (loop == nest->loop || all_may_become(nest, loop_initial(loop), loop_state(loop)));
    if (nest_axis(nest, counter) >= 0)
        return passes_arrays && count_arrays(loop->results) == loop->results.count;
    bool is_outside = !region_encloses(f->innermost, loop->parent);
    nest->has_steps_outside |= is_outside;
    nest->steps = saturating_product(nest->steps, is_constant(count) ? larger(constant_of(count).i, 1) : INT64_MAX);
    f->step_bits |= counter_bit(counter, nest->loop->body);
    return passes_arrays && (!is_outside || count_arrays(loop->results));
}

// Whether the index names rows that belong to one element of the kernel around the nest, and are found without data.
static bool names_own_rows(const Elementwise *nest, Values index) {
    const Node *host = enclosing_kernel(nest->loop->parent);
    EACH (coordinate, host ? index : NO_VALUES) {
        Dependence dependence = dependence_of(coordinate, host->body);
        if (!dependence.on_data && dependence.counters & ((UINT64_C(1) << kernel_sizes(host).count) - 1))
            return true;
    }
    return false;
}

static bool fits_read(NestFinder *f, const Node *read) {
    if (is_version(&f->nest, operand(read, 0)))
        return is_at_place(&f->nest, read_index(read));
    Dependence all = {0};
    EACH (coordinate, read_index(read)) {
        Dependence dependence = dependence_of(coordinate, f->nest.loop->body);
        all.counters |= dependence.counters;
        all.on_data |= dependence.on_data;
    }
    bool streams = (all.counters & f->step_bits) && ((all.counters & ~f->step_bits) || all.on_data);
    f->nest.streams |= streams;
    f->nest.streams_own_rows |= streams && names_own_rows(&f->nest, read_index(read));
    return true;
}

static bool fits_sink(const Elementwise *nest, const Node *sink) {
    if (nest->replaces)
        return sink->op == OP_STORE && !count_arrays(sink_values(sink)) && !sink->traits.in_place;
    bool overwrites = sink->op == OP_PERMUTE && !sink->body && is_integer(sink_keep(sink), true);
    return overwrites && is_at_place(nest, permute_index(sink)) &&
           all_may_become(nest, permute_targets(sink), sink->results);
}

// Each element would go through all the steps that such a branch skips, however seldom it is taken.
static bool may_skip_steps(const Elementwise *nest, const Node *branch) {
    bool is_one_sided = !first_sink(branch->body) || !first_sink(branch->otherwise);
    return is_one_sided && (region_encloses(branch->body, nest->writer->parent) ||
                            region_encloses(branch->otherwise, nest->writer->parent));
}

// For a node that stands between the statements.
static bool fits_between(NestFinder *f, const Node *node) {
    const Elementwise *nest = &f->nest;
    bool is_shared = !region_encloses(f->innermost, node->parent);
    switch (node->op) {
    case OP_FOR: return fits_loop(f, node);
    case OP_KERNEL: return values_equal(node->operands, kernel_sizes(nest->writer));
    case OP_IF:
        return !(is_shared && may_skip_steps(nest, node)) && all_may_become(nest, node->body->yields, node->results) &&
               all_may_become(nest, node->otherwise->yields, node->results);
    case OP_CHECK: return node->traits.fault->status != PLICA_ERROR_ASSERT; // it must be made even for no elements
    default: break;
    }
    f->shared_cost += is_shared ? weigh_node(node).cost : 0;
    return (is_scalar_op(node->op) || !is_shared) && !count_arrays(node->results) && !count_arrays(node->operands);
}

static bool fits_node(NestFinder *f, const Node *node) {
    if (node->op == OP_READ)
        return fits_read(f, node);
    if (is_collective(node) && is_between_statements(&f->nest, node->parent->parent))
        return fits_sink(&f->nest, node);
    if (is_between_statements(&f->nest, node->parent))
        return fits_between(f, node);
    bool yields_versions = (node->body && has_versions(&f->nest, node->body->yields)) ||
                           (node->otherwise && has_versions(&f->nest, node->otherwise->yields));
    return !yields_versions && !has_versions(&f->nest, node->operands);
}

static void note_node(const Node *node, void *state) {
    NestFinder *f = state;
    f->fits = f->fits && fits_node(f, node);
}

const Elementwise *find_elementwise(Arena *arena, const Node *loop) {
    Weight weight = weigh_node(loop);
    bool has_effects = weight.externs || weight.calls || loop->traits.prints;
    NestFinder f = {{.loop = loop, .steps = 1}, .fits = true};
    if (has_effects || weight.nodes > MOST_NEST_NODES || !count_arrays(loop->results) || !find_place(arena, &f))
        return NULL;
    walk_node(loop, note_node, &f);
    return f.fits && f.shared_cost <= MOST_SHARED_COST ? arena_copy(arena, &f.nest, sizeof f.nest) : NULL;
}
