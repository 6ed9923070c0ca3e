#include "lib/analysis/lines.h"

#include "lib/analysis/box.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/overlap.h"
#include "lib/analysis/trips.h"

enum {
    MOST_MARGIN = 8,       // elements of a row that its loop may leave out
    SHORTEST_ROW = 17,     // a row of a smaller constant length is better written out
    MOST_LINE_NODES = 600, // which bounds both the search and the kernel
};

// ---- Coordinates ----

static Range excess_over_count(const Value *size, const Value *count) {
    Affine length = affine_of(size, NULL), trips = plain_count(count);
    return constant_difference(&length, &trips);
}

bool is_shifted_within(const Value *coordinate, const Value *counter, const Value *size, int64_t *offset) {
    Affine form = affine_of(coordinate, NULL);
    *offset = form.constant;
    if (form.count != 1 || find_summand(&form, counter) != 0 || *offset < 0)
        return false;
    return range_within(excess_over_count(size, counter_limit(counter)), (Range){*offset, MOST_MARGIN});
}

static bool spans(const Node *loop, const Value *length) {
    bool is_short = is_constant(length) && constant_of(length).i < SHORTEST_ROW;
    return !is_short && is_near_zero(excess_over_count(length, operand(loop, 0)), MOST_MARGIN);
}

bool sweeps_row(const Node *loop, const Value *coordinate, const Value *length) {
    Affine form = affine_of(coordinate, loop->body);
    for (int at = 0; at < form.count; at++) {
        Summand s = form.summands[at];
        if (s.value == loop->body->parameters.items[0] && !s.scale && (s.factor == 1 || s.factor == -1))
            return spans(loop, length);
    }
    return false;
}

// ---- Parts of arrays ----

typedef struct LineFinder {
    Arena *arena;
    Lines lines;
    Values counters;        // those that stand for the line in the node in hand; none between statements
    const Node *recurrence; // a serial loop that updates a row from end to end
    bool reads_part;        // the latest statement reads an array that the lines have made
} LineFinder;

LinePart *part_of(const Lines *lines, const Value *array) {
    int at = values_find(lines->arrays, array);
    return at < 0 ? NULL : lines->parts.items[at];
}

static void set_part(LineFinder *f, Value *array, LinePart *part) {
    if (!part)
        return;
    PUSH(f->arena, f->lines.arrays, array);
    PUSH(f->arena, f->lines.parts, part);
}

static bool has_parts(const LineFinder *f, Values values) {
    EACH (value, values)
        if (part_of(&f->lines, value))
            return true;
    return false;
}

// The part that the next version of `array` has. An array that was made within a line's own code needs none.
static LinePart *continued_part(LineFinder *f, const Value *array) {
    LinePart *part = part_of(&f->lines, array);
    bool is_private = f->counters.count && is_within(array, f->counters.items[0]->region);
    if (part || !array->rank || is_private)
        return part;
    return arena_copy(f->arena, &(LinePart){.source = array}, sizeof(LinePart));
}

static bool are_same_places(const LineFinder *f, const LinePart *one, const LinePart *other) {
    for (int axis = 0; axis < f->lines.sizes.count; axis++)
        if (one->axes[axis] != other->axes[axis] || one->offsets[axis] != other->offsets[axis])
            return false;
    return true;
}

// Whether the access stays in the line's own part. The first access to an array says which that is.
static bool stays_in_part(const LineFinder *f, LinePart *part, const Value *array, Values index) {
    LinePart found = {part->source, .row_axis = -1, .is_known = true, .is_whole = true, .is_carried = part->is_carried};
    int matched = 0;
    EACH (coordinate, index) {
        const Value *size = array->shape.items[coordinate_at];
        int axis = 0;
        int64_t offset = 0;
        while (axis < f->counters.count && !is_shifted_within(coordinate, f->counters.items[axis], size, &offset))
            axis++;
        if (axis == f->counters.count ? found.row_axis >= 0 : matched >> axis & 1)
            return false;
        if (axis == f->counters.count) {
            found.row_axis = coordinate_at;
            continue;
        }
        matched |= 1 << axis;
        found.axes[axis] = coordinate_at;
        found.offsets[axis] = offset;
        found.is_whole &= axis == coordinate_at && size == f->lines.sizes.items[axis];
    }
    if (matched != (1 << f->lines.sizes.count) - 1 || (part->is_known && !are_same_places(f, part, &found)))
        return false;
    *part = found;
    return true;
}

// Whether a branch or a loop may yield either array for the other.
static bool are_alike(const LineFinder *f, const Value *one, const Value *other) {
    const LinePart *first = part_of(&f->lines, one), *second = part_of(&f->lines, other);
    bool are_whole = first && second && first->is_whole && second->is_whole;
    return first == second ? !first || values_equal(one->shape, other->shape)
                           : are_whole && values_equal(one->shape, other->shape);
}

// ---- Nodes ----

static bool add_region(LineFinder *f, const Region *region);

// Whether the node stands under a test of equality in its loop, which few trips are likely to pass.
static bool is_seldom_reached(const Node *node) {
    for (const Node *branch; (branch = node->parent->owner) && branch->op == OP_IF; node = branch)
        if (node->parent == branch->body && made_by(operand(branch, 0), OP_EQ))
            return true;
    return false;
}

static bool add_update(LineFinder *f, const Node *permute) {
    Values index = permute_index(permute);
    const Node *kernel = permute->parent->owner, *loop = kernel->parent->owner;
    EACH (result, permute->results) {
        LinePart *part = continued_part(f, permute_targets(permute).items[result_at]);
        if (!part != !continued_part(f, permute_targets(permute).items[0]))
            return false;
        if (!part)
            continue;
        bool is_statement = f->counters.items[0]->region == kernel->body;
        bool has_one_element = kernel_sizes(kernel).count == f->counters.count;
        bool overwrites = !permute->body && is_integer(sink_keep(permute), true);
        bool is_single = is_statement ? has_one_element && overwrites : is_single_write(permute);
        if (!is_single || !stays_in_part(f, part, result, index))
            return false;
        set_part(f, result, part);
        while (loop && loop->op == OP_IF)
            loop = loop->parent->owner;
        bool may_sweep = !f->recurrence && loop && loop->op == OP_FOR && part->row_axis == index.count - 1;
        may_sweep &= !(is_statement && is_seldom_reached(kernel));
        if (may_sweep && sweeps_row(loop, values_last(index), values_last(result->shape)) &&
            !has_independent_trips(loop, trace_state(f->arena, loop)))
            f->recurrence = loop;
    }
    return true;
}

// For a sink of a statement, which has a line's counters for its first axes.
static bool add_store(LineFinder *f, const Node *sink) {
    if (sink->op != OP_STORE || store_inner_sizes(sink).count)
        return false;
    EACH (result, sink->results) {
        LinePart *part = NEW(f->arena, LinePart);
        if (!stays_in_part(f, part, result, sink->parent->parameters))
            return false;
        set_part(f, result, part);
    }
    return true;
}

static bool add_statement(LineFinder *f, const Node *kernel) {
    Values sizes = kernel_sizes(kernel), lines = f->lines.sizes;
    if (kernel->traits.segmented || sizes.count < lines.count ||
        !values_equal(values_slice(sizes, 0, lines.count), lines))
        return false;
    f->counters = values_slice(kernel->body->parameters, 0, lines.count);
    bool fits = !weigh_region(kernel->body).sweeps && add_region(f, kernel->body);
    f->counters = NO_VALUES;
    return fits;
}

static bool add_state(LineFinder *f, const Node *loop) {
    EACH (state, loop_state(loop)) {
        const Value *initial = loop_initial(loop).items[state_at];
        LinePart *part = continued_part(f, initial);
        if ((!part && !f->counters.count) || (part && !values_equal(state->shape, initial->shape)))
            return false;
        if (part)
            part->is_carried = true;
        set_part(f, state, part);
    }
    return true;
}

static bool add_results(LineFinder *f, const Node *node, Values others) {
    EACH (result, node->results) {
        if (!are_alike(f, others.items[result_at], node->body->yields.items[result_at]))
            return false;
        set_part(f, result, part_of(&f->lines, others.items[result_at]));
    }
    return true;
}

static bool add_node(LineFinder *f, const Node *node) {
    bool is_in_statement = f->counters.count && node->parent == f->counters.items[0]->region;
    LinePart *read = node->op == OP_READ ? part_of(&f->lines, operand(node, 0)) : NULL;
    f->reads_part |= read != NULL;
    if (read)
        return stays_in_part(f, read, operand(node, 0), read_index(node));
    if (node->op == OP_FOR)
        return add_state(f, node) && add_region(f, node->body) && add_results(f, node, loop_state(node));
    if (node->op == OP_IF)
        return add_region(f, node->body) && add_region(f, node->otherwise) &&
               add_results(f, node, node->otherwise->yields);
    if (node->op == OP_KERNEL && !f->counters.count)
        return add_statement(f, node);
    if (node->op == OP_PERMUTE)
        return add_update(f, node) && add_region(f, node->body);
    if (is_collective(node) && is_in_statement)
        return add_store(f, node);
    bool is_scalar_step = is_scalar_op(node->op) || node->op == OP_READ || node->op == OP_CHECK;
    if (node->op == OP_EXTERN || node->op == OP_PRINT || (!is_scalar_step && !f->counters.count) ||
        has_parts(f, node->operands))
        return false;
    return add_region(f, node->body) && !(node->body && has_parts(f, node->body->yields));
}

static bool add_region(LineFinder *f, const Region *region) {
    if (region)
        EACH (node, region->nodes)
            if (!add_node(f, node))
                return false;
    return true;
}

// Whether there is a recurrence, and each row that would be copied in is one that a loop goes along.
static bool is_worthwhile(const LineFinder *f) {
    EACH (part, f->lines.parts) {
        if (!f->recurrence || !part->is_known || (part->source && !part->is_carried))
            return false;
        if (part->source && part->row_axis >= 0 && !spans(f->recurrence, part->source->shape.items[part->row_axis]))
            return false;
    }
    return f->recurrence;
}

// ---- Loops over the rows ----

// The one FOR that `loop` holds among scalar operations, if it has all the state and the same count in every trip.
static const Node *only_inner_loop(const Node *loop, const Node *outermost) {
    const Node *inner = NULL;
    EACH (node, loop->body->nodes) {
        if (is_scalar_op(node->op))
            continue;
        if (inner || node->op != OP_FOR)
            return NULL;
        inner = node;
    }
    bool passes_state = inner && values_equal(loop_initial(inner), loop_state(loop)) &&
                        values_equal(inner->results, loop->body->yields);
    return passes_state && is_invariant(operand(inner, 0), outermost->body) ? inner : NULL;
}

// Every line copies its rows, which would be most of the work if few lines took the branch.
static bool is_under_branch(const Node *recurrence, const Node *innermost) {
    for (const Node *node = recurrence; node != innermost; node = node->parent->owner)
        if (node->op == OP_IF)
            return true;
    return false;
}

static Lines *find_loops_over_rows(Arena *arena, Nodes only) {
    const Node *outermost = only.items[0], *loop = outermost;
    LineFinder f = {arena, {only}};
    int rank = 0;
    EACH (state, loop_state(loop))
        rank = (int)larger(rank, state->rank);
    Values counters = {0};
    for (; loop && counters.count < rank - 1 && add_state(&f, loop); loop = only_inner_loop(loop, outermost)) {
        PUSH(arena, counters, loop->body->parameters.items[0]);
        PUSH(arena, f.lines.sizes, operand(loop, 0));
        f.lines.innermost = loop;
    }
    f.counters = counters;
    loop = f.lines.innermost;
    if (!loop || counters.count < rank - 1 || !add_region(&f, loop->body))
        return NULL;
    for (; loop != outermost->parent->owner; loop = loop->parent->owner)
        if (!add_results(&f, loop, loop_state(loop)))
            return NULL;
    // An array from outside that the trips update for themselves would have been taken for a part.
    EACH (part, f.lines.parts)
        if (part->source && values_find(loop_initial(outermost), part->source) < 0)
            return NULL;
    bool gains = is_worthwhile(&f) && !is_under_branch(f.recurrence, f.lines.innermost);
    return gains ? arena_copy(arena, &f.lines, sizeof f.lines) : NULL;
}

// ---- Statements on columns ----

// The sizes of the first update in the loop, if it has any and they never change.
static Values column_sizes(const Node *loop, const Region *region) {
    EACH (node, region->nodes) {
        Values sizes = node->op == OP_IF ? column_sizes(loop, node->body) : NO_VALUES;
        if (node->op == OP_KERNEL && weigh_node(node).updates)
            sizes = kernel_sizes(node);
        EACH (size, sizes)
            if (!is_invariant(size, loop->body))
                return NO_VALUES;
        if (sizes.count)
            return sizes;
    }
    return NO_VALUES;
}

// The longest run that starts with the first of `nodes` and is at least that long, or NULL. It ends with a loop, or
// with a statement that uses what the lines have made.
static Lines *find_run(Arena *arena, Nodes nodes, int least_length, Values sizes) {
    LineFinder f = {arena, {.sizes = sizes}};
    Lines *longest = NULL;
    int weight = 0;
    EACH (node, nodes) {
        weight += weigh_node(node).nodes;
        f.reads_part = false;
        if (weight > MOST_LINE_NODES || node->op == OP_IF || !add_node(&f, node))
            break;
        f.lines.nodes = (Nodes){nodes.items, node_at + 1, 0};
        if (node_at + 1 >= least_length && (f.reads_part || is_loop(node)) && is_worthwhile(&f))
            longest = arena_copy(arena, &f.lines, sizeof f.lines);
    }
    return longest;
}

Lines *find_lines(Arena *arena, Nodes nodes, int place) {
    const Node *loop = nodes.items[place];
    Weight weight = weigh_node(loop);
    if (!weight.updates || weight.nodes > MOST_LINE_NODES)
        return NULL;
    Values sizes = column_sizes(loop, loop->body);
    Lines *lines = sizes.count ? find_run(arena, (Nodes){nodes.items + place, nodes.count - place, 0}, 1, sizes) : NULL;
    if (!lines)
        return find_loops_over_rows(arena, (Nodes){nodes.items + place, 1, 0});
    // Each earlier statement that can join does.
    for (int first = place - 1; first >= 0; first--) {
        if (nodes.items[first]->op != OP_KERNEL && nodes.items[first]->op != OP_FOR)
            continue;
        int length = (int)(lines->nodes.items + lines->nodes.count - (nodes.items + first));
        Lines *longer = find_run(arena, (Nodes){nodes.items + first, nodes.count - first, 0}, length, sizes);
        if (!longer)
            break;
        lines = longer;
    }
    return lines;
}
