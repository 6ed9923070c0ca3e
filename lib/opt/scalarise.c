// Scalar replacement of small arrays inside kernels. A kernel or a loop with few trips is written out, so that its
// indices become constants, and each small array becomes a LITERAL of its elements. Reads then take an element from the
// LITERAL, branches and loops carry the elements as scalars, and prune() drops the LITERALs that are left unused. Every
// small array thus remains an array too, and each node may choose for itself whether to work on scalars.
#include "lib/opt/passes.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"
#include "lib/opt/rewrite.h"

// Work is counted in the operations that remain once the code is written out.
enum {
    MOST_WORK = 1600,          // of one kernel or loop that is written out
    MOST_WORK_IN_ALL = 4000,   // in one outermost kernel, which bounds LLVM's time
    ENDLESS = MOST_WORK + 1,   // the work of what cannot be written out
    LIBRARY_WORK = 25,         // of a maths function
    MOST_TRIPS = 32,           // along one axis
    MOST_SELECTED = 8,         // the elements among which an index from data chooses by selects
    MOST_SERIAL_ELEMENTS = 16, // in rows that would fill a vector, where no lanes go across the elements
    MOST_SERIAL_SELECTED = 4,
};

typedef struct Scalariser {
    Rewriter r;
    bool *foreseen; // by old value: it is a constant once all the short loops around it are written out
    int *work;      // by old node: its work if it and all inside it are written out
    int work_left;  // in the outermost kernel
    int depth;      // of the nodes that are being written out
} Scalariser;

// ---- What writing out would leave ----

static bool is_foreseen(const Scalariser *s, const Value *value) {
    return is_constant(value) || s->foreseen[value->id];
}

static bool are_foreseen(const Scalariser *s, Values values) {
    EACH (value, values)
        if (!is_foreseen(s, value))
            return false;
    return true;
}

// The most trips that a kernel or a FOR has, or ENDLESS.
static int64_t most_trips(const Scalariser *s, const Node *node) {
    int64_t trips = 1;
    EACH (size, node->op == OP_FOR ? VALUES(operand(node, 0)) : kernel_sizes(node)) {
        if (!is_foreseen(s, size) || size->range.high > MOST_TRIPS)
            return ENDLESS;
        trips = smaller(trips * larger(size->range.high, 1), ENDLESS);
    }
    return trips;
}

static int foresee_region(Scalariser *s, const Region *region);

static int64_t foresee_trips(Scalariser *s, const Node *node) {
    int64_t trips = enclosing_kernel(node->parent) && !carries_large_array(node) ? most_trips(s, node) : ENDLESS;
    EACH (counter, node->body->parameters)
        s->foreseen[counter->id] = counter_limit(counter) && trips <= MOST_SMALL_ELEMENTS;
    int64_t work = trips * larger(foresee_region(s, node->body), 1);
    return trips > MOST_SMALL_ELEMENTS || node->traits.segmented ? ENDLESS : work;
}

static int64_t foresee_node(Scalariser *s, const Node *node) {
    bool is_computed = is_scalar_op(node->op) || node->op == OP_LITERAL || node->op == OP_READ;
    if (is_computed && (s->foreseen[node->results.items[0]->id] = are_foreseen(s, node->operands)))
        return 0;
    if (node->op == OP_KERNEL || node->op == OP_FOR)
        return foresee_trips(s, node);
    int64_t inside = foresee_region(s, node->body) + foresee_region(s, node->otherwise);
    if (node->op == OP_WHILE || node->op == OP_COMPACT || node->op == OP_BORROW || node->traits.on_trial)
        return ENDLESS;
    if (node->op == OP_READ) {
        const Value *array = operand(node, 0);
        return !enclosing_kernel(array->region) || !small_volume(array->shape) || !are_foreseen(s, read_index(node));
    }
    if (node->op == OP_CHECK || node->op == OP_IF)
        return inside + !is_foreseen(s, operand(node, 0));
    if (node->op == OP_PERMUTE && small_volume(node->results.items[0]->shape) && !are_foreseen(s, permute_index(node)))
        return (inside + 2) * MOST_SELECTED;
    return inside + (op_has(node->op, LIBRARY) ? LIBRARY_WORK : is_scalar_op(node->op) || node->op == OP_CALL);
}

static int foresee_region(Scalariser *s, const Region *region) {
    int64_t work = 0;
    EACH (node, region ? region->nodes : (Nodes){0})
        work += s->work[node->id] = (int)smaller(foresee_node(s, node), ENDLESS);
    return (int)smaller(work, ENDLESS);
}

// The counters of a loop that is too large to write out stay unknown, as does all that follows from them.
static void forget_costly_counters(const Node *node, void *state) {
    Scalariser *s = state;
    if ((node->op != OP_KERNEL && node->op != OP_FOR) || s->work[node->id] <= smaller(MOST_WORK, s->work_left))
        return;
    bool were_foreseen = false;
    EACH (counter, node->body->parameters) {
        were_foreseen |= s->foreseen[counter->id];
        s->foreseen[counter->id] = false;
    }
    if (were_foreseen)
        foresee_region(s, node->body);
}

// Whether the old node is to be written out, which is then counted against the outermost kernel.
static bool afford(Scalariser *s, const Node *node) {
    int work = s->depth ? 0 : s->work[node->id];
    if (work > smaller(MOST_WORK, s->work_left) || !may_apply(&s->r, SWITCH_SCALARISE))
        return false;
    s->work_left -= work;
    return true;
}

// ---- Arrays as scalars ----

// Whether no kernel around the new code has an axis for lanes to go along.
static bool is_serial(const Scalariser *s) {
    for (const Node *kernel = enclosing_kernel(s->r.b.region); kernel; kernel = enclosing_kernel(kernel->parent))
        if (kernel_sizes(kernel).count)
            return false;
    return true;
}

static int most_selected(const Scalariser *s) {
    return is_serial(s) ? MOST_SERIAL_SELECTED : MOST_SELECTED;
}

// The number of elements, if an array of these sizes is best held as scalars; otherwise 0.
static int held_volume(const Scalariser *s, Values sizes) {
    int volume = small_volume(sizes);
    if (!volume || !sizes.count)
        return volume;
    int64_t length = constant_of(values_last(sizes)).i;
    bool fills_vectors = length > SHORTEST_VECTOR && length % SHORTEST_VECTOR == 0;
    bool is_long = length >= SHORTEST_VECTOR && volume > MOST_SERIAL_ELEMENTS;
    return fills_vectors || (is_long && is_serial(s)) ? 0 : volume;
}

static Values index_at(Builder *b, int position, Values sizes) {
    return ir_unflatten_index(b, ir_index(b, position), sizes);
}

// `sizes` are the array's, as constants. The list is the caller's to change.
static Values elements_of(Builder *b, Value *array, Values sizes) {
    const Value *literal = literal_behind(array);
    if (literal)
        return values_join(b->arena, literal->node->operands, NO_VALUES);
    Values elements = {0};
    for (int position = 0; position < small_volume(sizes); position++)
        PUSH(b->arena, elements,
             made_by(array, OP_BLANK) ? ir_constant(b, array->type, (Scalar){0})
                                      : ir_read(b, array, index_at(b, position, sizes)));
    return elements;
}

// Whether a loop, a branch or an update has left the new array in memory, where later ones had best leave it too. They
// must, if it is borrowed.
static bool stays_in_memory(const Value *array) {
    if (!enclosing_kernel(array->region))
        return false;
    if (!array->node || made_by(array, OP_BORROW) || array->node->traits.in_place)
        return true;
    return is_loop(array->node) || made_by(array, OP_IF) || made_by(array, OP_PERMUTE);
}

// Whether `index` is that of the element at `position`.
static Value *is_at(Builder *b, Values index, int position, Values sizes) {
    Value *holds = ir_bool(b, true);
    Values own = index_at(b, position, sizes);
    EACH (coordinate, index)
        holds = ir_binary(b, OP_AND, holds, ir_binary(b, OP_EQ, coordinate, own.items[coordinate_at]));
    return holds;
}

// How many elements of an array an old index could still mean, once it is written out.
static int64_t count_choices(const Scalariser *s, Values index, Values sizes) {
    int64_t choices = 1;
    EACH (coordinate, index)
        choices *= is_foreseen(s, coordinate) ? 1 : constant_of(sizes.items[coordinate_at]).i;
    return choices;
}

// The element at an index that is in range, or NULL if there are too many to choose from.
static Value *select_element(Scalariser *s, Values elements, Values index, Values sizes) {
    Builder *b = &s->r.b;
    Value *chosen = NULL;
    int choices = 0;
    EACH (element, elements) {
        Value *is_meant = is_at(b, index, element_at, sizes);
        if (is_integer(is_meant, false))
            continue;
        if (++choices > most_selected(s))
            return NULL;
        chosen = chosen ? ir_select(b, is_meant, element, chosen) : element;
    }
    return chosen;
}

// A LITERAL that is made outside the kernel costs nothing to look up.
static bool read_scalar(Scalariser *s, const Node *read) {
    Builder *b = &s->r.b;
    Value *array = copy_of(&s->r, operand(read, 0)), *literal = (Value *)literal_behind(array);
    if (!literal || !small_volume(array->shape) || !is_enabled(b->function->switches, SWITCH_SCALARISE))
        return false;
    Values index = copies_of(&s->r, read_index(read));
    Value *position = ir_flatten_index(b, index, array->shape), *element = NULL;
    if (!is_constant(position) && enclosing_kernel(literal->region))
        element = select_element(s, literal->node->operands, index, array->shape);
    set_copies(&s->r, read->results, VALUES(element ? element : ir_read(b, literal, VALUES(position))));
    return true;
}

// ---- Kernels ----

// What a sink or a scan has made of the elements so far.
typedef struct Progress {
    Values *fields;       // for each result, its elements
    Values total;         // of the row, or none before its first element if there are no seeds
    bool in_memory;       // it is a PERMUTE whose targets are not held as scalars
    LIST(Values) updates; // for such a PERMUTE, its operands at each element
} Progress;

static Values result_sizes(Scalariser *s, const Node *sink, Values sizes) {
    if (sink->op == OP_PERMUTE)
        return copy_of(&s->r, permute_targets(sink).items[0])->shape;
    if (sink->op == OP_STORE)
        return values_join(s->r.b.arena, sizes, copies_of(&s->r, store_inner_sizes(sink)));
    return values_slice(sizes, 0, sink->results.items[0]->rank);
}

static bool can_update(Scalariser *s, const Node *permute) {
    Values targets = copies_of(&s->r, permute_targets(permute));
    EACH (target, targets) {
        if (!held_volume(s, target->shape) || stays_in_memory(target))
            return false;
        if (count_choices(s, permute_index(permute), target->shape) > most_selected(s))
            return false;
    }
    return true;
}

// A short slice of an array in memory is best updated one element at a time.
static bool can_update_in_memory(const Node *permute, Values sizes) {
    return sizes.count && small_volume(sizes) < SHORTEST_VECTOR && permute->traits.distinct && !permute->body;
}

// A fold along the rows of a map inside a kernel leaves the lanes to that map.
static bool is_fold_in_rows(const Scalariser *s, const Node *kernel, Values sizes) {
    const Node *map = s->r.b.region->owner;
    if (!map || map->op != OP_KERNEL || kernel_sizes(map).count < 2 || !enclosing_kernel(map->parent))
        return false;
    Sinks sinks = sinks_of(kernel);
    bool only_folds = sinks.folds_whole && !sinks.stores && !sinks.permutes;
    return only_folds && sizes.count == 1 && values_last(kernel_sizes(map)) == sizes.items[0] && small_volume(sizes);
}

static bool can_write_out(Scalariser *s, const Node *kernel, Values sizes) {
    if ((!held_volume(s, sizes) && !is_fold_in_rows(s, kernel, sizes)) || s->work[kernel->id] == ENDLESS)
        return false;
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_PERMUTE && !can_update(s, node) && !can_update_in_memory(node, sizes))
            return false;
        if (node->op == OP_STORE && !held_volume(s, result_sizes(s, node, sizes)))
            return false;
    }
    return true;
}

static Values combine(Scalariser *s, const Node *sink, Values left, Values right) {
    return copy_region(&s->r, sink->body, values_join(s->r.b.arena, left, right));
}

// An operator sees only the operands that the program gives it, unless that can do no harm.
static Values combine_where(Scalariser *s, const Node *permute, Value *wanted, Values left, Values right) {
    Builder *b = &s->r.b;
    if (permute->body && !is_constant(wanted) && !is_pure(weigh_region(permute->body))) {
        Node *branch = ir_begin_if(b, wanted);
        return ir_end_if(b, branch, combine(s, permute, left, right), left);
    }
    Values combined = values_join(b->arena, permute->body ? combine(s, permute, left, right) : right, NO_VALUES);
    EACH (value, combined)
        combined.items[value_at] = ir_select(b, wanted, value, left.items[value_at]);
    return combined;
}

static void update_elements(Scalariser *s, const Node *permute, Values *fields) {
    Builder *b = &s->r.b;
    Values values = copies_of(&s->r, sink_values(permute)), index = copies_of(&s->r, permute_index(permute));
    Values sizes = copy_of(&s->r, permute_targets(permute).items[0])->shape;
    for (int position = 0; position < fields[0].count; position++) {
        Value *wanted = ir_binary(b, OP_AND, copy_of(&s->r, sink_keep(permute)), is_at(b, index, position, sizes));
        if (is_integer(wanted, false))
            continue;
        Values before = {0};
        for (int field = 0; field < values.count; field++)
            PUSH(b->arena, before, fields[field].items[position]);
        Values after = combine_where(s, permute, wanted, before, values);
        EACH (value, after)
            fields[value_at].items[position] = value;
    }
}

static void store_elements(Scalariser *s, const Node *store, Values *fields) {
    Builder *b = &s->r.b;
    Values values = copies_of(&s->r, sink_values(store)), inner_sizes = copies_of(&s->r, store_inner_sizes(store));
    EACH (value, values) {
        Values elements = inner_sizes.count ? elements_of(b, value, inner_sizes) : VALUES(value);
        EACH (element, elements)
            PUSH(b->arena, fields[value_at], element);
    }
}

// The total with one more element in it.
static Values next_total(Scalariser *s, const Node *node, Values total, Values values) {
    Value *product = values.items[0];
    bool adds_product = values.count == 1 && sums_floats(node->body, 0) && made_by(product, OP_MUL);
    if (!adds_product || !node->traits.may_fuse || !s->r.b.function->has_fma)
        return combine(s, node, total, values);
    Value *sum = ir_apply(&s->r.b, OP_FMA, VALUES(left_of(product), right_of(product), total.items[0]));
    return values_join(s->r.b.arena, VALUES(sum), NO_VALUES);
}

// For a FOLD or a SCAN, at the element that has `position` among the kernel's `sizes`.
static void add_to_total(Scalariser *s, const Node *node, Progress *progress, int position, Values sizes) {
    int length = node->traits.whole ? small_volume(sizes) : (int)constant_of(values_last(sizes)).i;
    Values before = position % length ? progress->total : copies_of(&s->r, sink_seeds(node));
    Values values = copies_of(&s->r, sink_values(node));
    progress->total = before.count ? next_total(s, node, before, values) : values;
    if (node->op == OP_SCAN)
        set_copies(&s->r, node->results, node->traits.exclusive ? before : progress->total);
    else if (position % length == length - 1)
        EACH (value, progress->total)
            PUSH(s->r.b.arena, progress->fields[value_at], value);
}

static Progress *begin_sinks(Scalariser *s, const Node *kernel) {
    Builder *b = &s->r.b;
    Progress *progress = NEW_ARRAY(b->arena, Progress, kernel->body->nodes.count);
    EACH (node, kernel->body->nodes) {
        if (is_sink(node))
            progress[node_at].fields = NEW_ARRAY(b->arena, Values, node->results.count);
        if (node->op != OP_PERMUTE)
            continue;
        progress[node_at].in_memory = !can_update(s, node);
        Values targets = progress[node_at].in_memory ? NO_VALUES : copies_of(&s->r, permute_targets(node));
        EACH (target, targets)
            progress[node_at].fields[target_at] = elements_of(b, target, target->shape);
    }
    return progress;
}

static void write_out_element(Scalariser *s, const Node *kernel, Progress *progress, int position, Values sizes) {
    set_copies(&s->r, kernel->body->parameters, index_at(&s->r.b, position, sizes));
    EACH (node, kernel->body->nodes) {
        s->r.b.site = node->site;
        if (node->op == OP_STORE)
            store_elements(s, node, progress[node_at].fields);
        else if (progress[node_at].in_memory)
            PUSH(s->r.b.arena, progress[node_at].updates, copies_of(&s->r, node->operands));
        else if (node->op == OP_PERMUTE)
            update_elements(s, node, progress[node_at].fields);
        else if (is_collective(node))
            add_to_total(s, node, &progress[node_at], position, sizes);
        else
            rewrite_node(&s->r, node);
    }
}

// The updates come after all the reads, so that each can be made in place.
static Values update_in_memory(Scalariser *s, const Node *permute, const Progress *progress) {
    Builder *b = &s->r.b;
    int width = permute->results.count;
    Values targets = copies_of(&s->r, permute_targets(permute));
    EACH (operands, progress->updates) {
        Values keep_and_index = values_from(operands, 2 * width);
        Node *kernel = ir_begin_kernel(b, NO_VALUES, NULL);
        targets = ir_permute(b, values_slice(operands, 0, width), targets, keep_and_index.items[0],
                             values_from(keep_and_index, 1), NULL, permute->traits);
        ir_end_kernel(b, kernel);
    }
    return targets;
}

static Values end_sink(Scalariser *s, const Node *sink, const Progress *progress, Values sizes) {
    if (progress->in_memory)
        return update_in_memory(s, sink, progress);
    Values results = {0};
    for (int field = 0; field < sink->results.count; field++) {
        Value *result = small_array(&s->r.b, progress->fields[field], result_sizes(s, sink, sizes));
        PUSH(s->r.b.arena, results, result);
    }
    return results;
}

static bool write_out_kernel(Scalariser *s, const Node *kernel) {
    Values sizes = copies_of(&s->r, kernel_sizes(kernel));
    if (!can_write_out(s, kernel, sizes) || !afford(s, kernel))
        return false;
    Progress *progress = begin_sinks(s, kernel);
    s->depth++;
    for (int position = 0; position < small_volume(sizes); position++)
        write_out_element(s, kernel, progress, position, sizes);
    s->depth--;
    EACH (node, kernel->body->nodes)
        if (is_sink(node))
            set_copies(&s->r, node->results, end_sink(s, node, &progress[node_at], sizes));
    return true;
}

// ---- Branches and loops ----

// `held` has, for each value, the sizes of an array that is carried as scalars, and otherwise none.
static Values unpack(Builder *b, Values values, const Values *held) {
    Values scalars = {0};
    EACH (value, values) {
        Values parts = held[value_at].count ? elements_of(b, value, held[value_at]) : VALUES(value);
        EACH (part, parts)
            PUSH(b->arena, scalars, part);
    }
    return scalars;
}

static Values pack(Builder *b, Values scalars, const Values *held) {
    Values values = {0};
    for (int at = 0; at < scalars.count;) {
        Values sizes = held[values.count];
        Value *value = small_array(b, values_slice(scalars, at, small_volume(sizes)), sizes);
        PUSH(b->arena, values, value);
        at += small_volume(sizes);
    }
    return values;
}

static bool carry_through_branch(Scalariser *s, const Node *node) {
    Builder *b = &s->r.b;
    Value *condition = copy_of(&s->r, operand(node, 0));
    if (is_constant(condition))
        return false;
    Node *branch = ir_begin_if(b, condition);
    Values yes = copy_region(&s->r, node->body, NO_VALUES);
    ir_else(b, branch);
    Values no = copy_region(&s->r, node->otherwise, NO_VALUES), *held = NEW_ARRAY(b->arena, Values, no.count);
    EACH (one, yes) {
        const Value *other = no.items[one_at];
        bool is_small = one->rank && held_volume(s, one->shape) && values_equal(one->shape, other->shape);
        if (is_small && !stays_in_memory(one) && !stays_in_memory(other) && may_apply(&s->r, SWITCH_SCALARISE))
            held[one_at] = one->shape;
    }
    no = unpack(b, no, held);
    ir_resume(b, branch->body);
    yes = unpack(b, yes, held);
    set_copies(&s->r, node->results, pack(b, ir_end_if(b, branch, yes, no), held));
    return true;
}

// How the nodes in a loop index small arrays.
typedef struct Indexing {
    const Scalariser *s;
    const Value *state; // one of the loop's, or NULL
    bool by_counter;    // some coordinate along a short axis becomes a constant only when loops are written out
    bool by_data;       // an array like `state` has an index that leaves too many elements to choose from
} Indexing;

static void note_indexing(const Node *node, void *state) {
    Indexing *indexing = state;
    if (node->op != OP_READ && node->op != OP_PERMUTE)
        return;
    const Value *array = node->op == OP_READ ? operand(node, 0) : permute_targets(node).items[0];
    Values index = node->op == OP_READ ? read_index(node) : permute_index(node);
    EACH (coordinate, index)
        if (!is_constant(coordinate) && is_foreseen(indexing->s, coordinate))
            indexing->by_counter |= is_constant(array->shape.items[coordinate_at]);
    bool is_alike =
        indexing->state && enclosing_kernel(array->region) && values_equal(array->shape, indexing->state->shape);
    indexing->by_data |= is_alike && count_choices(indexing->s, index, array->shape) > most_selected(indexing->s);
}

static Indexing indexing_in(const Scalariser *s, const Node *loop, const Value *state) {
    Indexing indexing = {s, state};
    walk_region(loop->body, note_indexing, &indexing);
    return indexing;
}

static bool write_out_loop(Scalariser *s, const Node *loop) {
    Builder *b = &s->r.b;
    const Value *count = copy_of(&s->r, operand(loop, 0));
    if (!is_constant(count) || s->work[loop->id] == ENDLESS || !indexing_in(s, loop, NULL).by_counter)
        return false;
    if (!afford(s, loop))
        return false;
    Values state = copies_of(&s->r, loop_initial(loop));
    s->depth++;
    for (int64_t trip = 0; trip < constant_of(count).i; trip++)
        state = copy_region(&s->r, loop->body, values_join(b->arena, VALUES(ir_index(b, trip)), state));
    s->depth--;
    set_copies(&s->r, loop->results, state);
    return true;
}

// The sizes of each state that is to be carried as scalars, as unpack() takes them; or NULL if none is.
static const Values *choose_held_state(Scalariser *s, const Node *loop) {
    Values *held = NEW_ARRAY(s->r.b.arena, Values, loop->results.count);
    bool holds_any = false;
    EACH (state, loop_state(loop)) {
        if (!state->rank || !held_volume(s, state->shape) || indexing_in(s, loop, state).by_data)
            continue;
        if (stays_in_memory(copy_of(&s->r, loop_initial(loop).items[state_at])) || !may_apply(&s->r, SWITCH_SCALARISE))
            continue;
        held[state_at] = copies_of(&s->r, state->shape);
        holds_any = true;
    }
    return holds_any ? held : NULL;
}

static bool carry_through_loop(Scalariser *s, const Node *node) {
    Builder *b = &s->r.b;
    if (!s->depth)
        walk_node(node, forget_costly_counters, s);
    const Values *held = choose_held_state(s, node);
    if (!held)
        return false;
    Values initial = unpack(b, copies_of(&s->r, loop_initial(node)), held);
    const unsigned *were_fixed = s->r.fixed_axes[node->id];
    unsigned *fixed_axes = NEW_ARRAY(b->arena, unsigned, initial.count);
    for (int state = 0, at = 0; state < node->results.count; at += small_volume(held[state++]))
        fixed_axes[at] = were_fixed[state];

    int counters = node->op == OP_FOR;
    Node *loop = ir_begin_loop(b, counters ? copy_of(&s->r, operand(node, 0)) : NULL, initial, fixed_axes);
    Values state = pack(b, loop_state(loop), held), counter = values_slice(loop->body->parameters, 0, counters);
    Values next = unpack(b, copy_region(&s->r, node->body, values_join(b->arena, counter, state)), held);
    set_copies(&s->r, node->results, pack(b, ir_end_loop(b, loop, next), held));
    return true;
}

// ---- The pass ----

static bool scalarise_node(Rewriter *r, const Node *node) {
    Scalariser *s = (Scalariser *)r;
    if (!enclosing_kernel(node->parent)) {
        s->work_left = r->b.function->node_count < MAX_NODES / 4 ? MOST_WORK_IN_ALL : 0;
        return false;
    }
    switch (node->op) {
    case OP_READ: return read_scalar(s, node);
    case OP_KERNEL: return write_out_kernel(s, node);
    case OP_IF: return carry_through_branch(s, node);
    case OP_FOR: return write_out_loop(s, node) || carry_through_loop(s, node);
    case OP_WHILE: return carry_through_loop(s, node);
    default: return false;
    }
}

static void note_small_work(const Node *node, void *found) {
    bool is_short =
        node->op == OP_KERNEL ? small_volume(kernel_sizes(node)) : node->op == OP_FOR && is_constant(operand(node, 0));
    EACH (result, node->results)
        is_short |= result->rank && !is_sink(node) && small_volume(result->shape);
    *(bool *)found |= is_short && enclosing_kernel(node->parent);
}

bool has_small_arrays(const Function *function) {
    bool found = false;
    walk_region(function->body, note_small_work, &found);
    return found;
}

Function *scalarise(Arena *arena, Function *function) {
    Scalariser s = {.r.hook = scalarise_node,
                    .foreseen = NEW_ARRAY(arena, bool, function->value_count),
                    .work = NEW_ARRAY(arena, int, function->node_count)};
    foresee_region(&s, function->body);
    return rewrite(&s.r, arena, function);
}
