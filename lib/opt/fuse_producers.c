// Producer fusion. A kernel that only stores is a function from index to element, and a READ of it can be that
// function's body. The cost model allows this when each element is then computed once, or is cheaper than a load.
#include "lib/opt/passes.h"

#include "lib/analysis/index.h"
#include "lib/analysis/repeatable.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"
#include "lib/opt/rewrite.h"

#include <limits.h>

// The work of one element, with that of the producers delayed into it.
typedef struct Work {
    int nodes, cost, loads;
    int depth; // of producers within producers
} Work;

// The most that is computed again: for any number of reads per element; for a few; and for a few within a kernel, where
// storing needs local memory.
static const Work TRIVIAL = {.nodes = 40, .cost = 2, .loads = 1};
static const Work WITHOUT_LOADS = {.nodes = 40, .cost = 10};
static const Work CHEAP = {.nodes = 60, .cost = 12, .loads = 2};
static const Work CHEAP_LOCALLY = {.nodes = 80, .cost = 20, .loads = 4};

// LLVM's time grows faster than a kernel does, and the copy recurses once per producer.
enum { MOST_NODES = 2000, MOST_DEPTH = 100, FEW_PASSES = 4, GATHER_LOADS = 3, LOOP_COST = 100 };

// One computed element, which other reads of the same index can share.
typedef struct Element {
    Values index, fields;
    const Region *region;
} Element;

typedef struct Producer {
    LIST(const Node *) reads; // that would each compute an element
    bool stored;              // something needs the array itself
    bool repeated;            // some read may meet an element many times
    int passes;               // reads that sweep the array
    int last_read;            // as a place in program order
    int deadline;             // the place where an array that it reads is updated
    Work work;
    bool unrepeatable; // two copies of that work might disagree
    bool delayed;
    LIST(Element) elements;
} Producer;

typedef struct Delayer {
    Rewriter r;
    Arena *arena;
    Switches *switches;
    Producer *producers; // by node
    int *ends;           // by node: the place in program order of the last node inside it
    int *updates;        // by array: the first place where it might be updated in place, or 0
    int place;
    bool takes_folds;
} Delayer;

static const Node *storing_kernel(const Value *array) {
    return array->rank && (made_by(array, OP_STORE) || made_by(array, OP_FOLD)) ? array->node->parent->owner : NULL;
}

static Producer *producer_of(const Delayer *d, const Value *array) {
    const Node *kernel = storing_kernel(array);
    return kernel ? &d->producers[kernel->id] : NULL;
}

// ---- How arrays are read ----

// Whether `counter` moves one of the coordinates, with no data and no other counter that could move it back.
static bool steers(const Value *counter, Values index, const Region *scope) {
    EACH (coordinate, index) {
        Dependence dependence = dependence_of(coordinate, scope);
        if (dependence.counters & counter_bit(counter, scope) && !dependence.on_data && !dependence.mixes)
            return true;
    }
    return false;
}

// Whether the loops between `outer` and `read` may bring it to the same element again.
static bool may_repeat(const Node *read, const Region *outer) {
    const Region *scope = read->parent;
    while (scope->depth > outer->depth + 1)
        scope = scope->parent;
    for (const Region *region = read->parent; region->depth > outer->depth; region = region->parent) {
        if (region->owner->op == OP_WHILE || is_collective(region->owner))
            return true;
        EACH (parameter, region->parameters)
            if (is_counter(parameter) && !steers(parameter, read_index(read), scope))
                return true;
    }
    return false;
}

// The outermost node around `read` that sweeps an index, inside `outer`; or else the read itself.
static const Node *outermost_sweep(const Node *read, const Region *outer) {
    const Node *sweep = read;
    for (const Region *region = read->parent; region->depth > outer->depth; region = region->parent)
        sweep = region->owner->op == OP_IF ? sweep : region->owner;
    return sweep;
}

static bool is_shared(const Producer *producer, const Node *read) {
    EACH_REVERSED (earlier, producer->reads) {
        if (region_encloses(earlier->parent, read->parent) && values_equal(read_index(earlier), read_index(read)))
            return true;
        if (earlier_at < producer->reads.count - 2 * FEW_PASSES)
            break;
    }
    return false;
}

static void note_read(Delayer *d, Producer *producer, const Node *read) {
    const Region *outer = operand(read, 0)->region;
    const Node *sweep = outermost_sweep(read, outer);
    producer->last_read = (int)larger(producer->last_read, d->ends[sweep->id]);
    if (is_shared(producer, read))
        return;
    PUSH(d->arena, producer->reads, read);
    producer->passes += sweep != read;
    producer->repeated |= may_repeat(read, outer);
}

static void note_stored(const Delayer *d, Values values) {
    EACH (value, values)
        if (producer_of(d, value))
            producer_of(d, value)->stored = true;
}

static void note_uses(const Node *node, void *state) {
    Delayer *d = state;
    Producer *producer = node->op == OP_READ ? producer_of(d, operand(node, 0)) : NULL;
    if (producer)
        note_read(d, producer, node);
    note_stored(d, values_from(node->operands, producer != NULL));
    note_stored(d, node->body ? node->body->yields : NO_VALUES);
    note_stored(d, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

static void note_updates(Delayer *d, Values arrays) {
    EACH (array, arrays)
        if (!d->updates[array->id] && (array->node || array->region->owner))
            d->updates[array->id] = d->place;
}

static void number_places(Delayer *d, const Region *region) {
    EACH (node, region->nodes) {
        d->place++;
        note_updates(d, node->op == OP_PERMUTE ? permute_targets(node) : is_loop(node) ? node->operands : NO_VALUES);
        if (node->body)
            number_places(d, node->body);
        if (node->otherwise)
            number_places(d, node->otherwise);
        d->ends[node->id] = d->place;
    }
}

// ---- The cost model ----

typedef struct Weighing {
    const Delayer *d;
    const Node *kernel;
    Producer *producer;
} Weighing;

// Arithmetic on counters runs once per vector.
static bool follows_counters(const Value *value, const Node *kernel) {
    return value->type == PLICA_I64 && !dependence_of(value, kernel->body).on_data;
}

static void weigh_read(const Weighing *w, const Node *read) {
    const Value *array = operand(read, 0);
    const Producer *source = producer_of(w->d, array);
    Work *work = &w->producer->work;
    int update = w->d->updates[array->id], loads = 1;
    EACH (coordinate, read_index(read))
        loads = follows_counters(coordinate, w->kernel) ? loads : GATHER_LOADS;
    if (source && source->delayed) {
        *work = (Work){work->nodes + source->work.nodes, work->cost + source->work.cost,
                       work->loads + loads * source->work.loads, (int)larger(work->depth, source->work.depth + 1)};
        update = source->deadline;
        w->producer->unrepeatable |= source->unrepeatable;
    } else {
        work->loads += loads;
    }
    if (update > w->d->ends[w->kernel->id])
        w->producer->deadline = (int)smaller(w->producer->deadline, update);
}

static void weigh_work(const Node *node, void *state) {
    const Weighing *w = state;
    Work *work = &w->producer->work;
    work->nodes++;
    if (node->op == OP_READ)
        weigh_read(w, node);
    else if (is_loop(node) || node->op == OP_KERNEL || node->op == OP_CALL)
        work->cost += LOOP_COST;
    else if (is_scalar_op(node->op) && (operators[node->op].cost > 2 || !follows_counters(operand(node, 0), w->kernel)))
        work->cost += operators[node->op].cost;
}

static bool within(Work work, Work most) {
    return work.nodes <= most.nodes && work.cost <= most.cost && work.loads <= most.loads;
}

static void note_column_read(const Node *node, void *state) {
    const Value **along = state;
    if (node->op == OP_READ && *along &&
        values_find(values_slice(read_index(node), 0, node->operands.count - 2), *along) >= 0)
        *along = NULL;
}

// A fold of rows can become a fold inside its reader. One down columns keeps its own kernel, which is cache-blocked.
static bool only_folds_rows(const Node *kernel) {
    int folded = 0;
    EACH (node, kernel->body->nodes)
        folded += node->op == OP_FOLD && !node->traits.whole ? node->results.count : 0;
    if (!folded || folded != sinks_of(kernel).count || kernel->traits.segmented)
        return false;
    const Value *along = values_last(kernel->body->parameters);
    walk_region(kernel->body, note_column_read, &along);
    return along;
}

// Whether all its readers are maps over its own shape, which stay as parallel with a fold inside.
static bool feeds_maps(const Producer *p) {
    EACH (read, p->reads) {
        const Node *reader = read->parent->owner;
        if (!reader || reader->op != OP_KERNEL || !is_plain_map(reader) ||
            !values_equal(read_index(read), reader->body->parameters))
            return false;
    }
    return p->reads.count == 1;
}

static bool should_delay(const Producer *p, const Node *kernel) {
    // Reading an array after its update would turn that update into a copy of the whole.
    if (p->deadline <= p->last_read || p->work.depth > MOST_DEPTH)
        return false;
    if (p->unrepeatable && (p->stored || p->reads.count > 1))
        return false;
    if (within(p->work, TRIVIAL) || within(p->work, WITHOUT_LOADS))
        return true;
    if (p->stored || p->repeated || p->work.nodes * (int64_t)p->reads.count > MOST_NODES)
        return false;
    Work cheap = enclosing_kernel(kernel->parent) ? CHEAP_LOCALLY : CHEAP;
    return p->passes <= 1 || (p->passes <= FEW_PASSES && within(p->work, cheap));
}

static void decide(Delayer *d, const Region *region) {
    if (!region)
        return;
    EACH (node, region->nodes) {
        decide(d, node->body);
        decide(d, node->otherwise);
        Producer *producer = &d->producers[node->id];
        bool folds = node->op == OP_KERNEL && d->takes_folds && only_folds_rows(node) && feeds_maps(producer);
        if (node->op != OP_KERNEL || !(folds || is_plain_map(node)))
            continue;
        producer->work.cost = folds ? LOOP_COST : 0;
        producer->deadline = INT_MAX;
        producer->unrepeatable = !is_repeatable(node);
        walk_region(node->body, weigh_work, &(Weighing){d, node, producer});
        producer->delayed = should_delay(producer, node) &&
                            take_switch(d->switches, folds ? SWITCH_FUSE_ROW_FOLDS : SWITCH_FUSE_PRODUCERS);
    }
}

// ---- The rewrite ----

static Values stored_arrays(Arena *arena, const Node *kernel) {
    Values arrays = {0};
    EACH (node, kernel->body->nodes)
        if (is_sink(node))
            EACH (result, node->results)
                PUSH(arena, arrays, result);
    return arrays;
}

static Values stored_values(Delayer *d, const Node *kernel, Values index) {
    Values fields = {0};
    set_copies(&d->r, kernel->body->parameters, index);
    EACH (node, kernel->body->nodes) {
        if (node->op != OP_STORE)
            rewrite_node(&d->r, node);
        else
            fields = values_join(d->arena, fields, copies_of(&d->r, sink_values(node)));
    }
    return fields;
}

static Values fold_row(Delayer *d, const Node *kernel, Values index) {
    Node *row = ir_begin_kernel(&d->r.b, VALUES(copy_of(&d->r, values_last(kernel_sizes(kernel)))), NULL);
    copy_region(&d->r, kernel->body, values_join(d->arena, index, row->body->parameters));
    ir_end_kernel(&d->r.b, row);
    return copies_of(&d->r, stored_arrays(d->arena, kernel));
}

static Values compute_element(Delayer *d, const Node *kernel, Values index) {
    Producer *producer = &d->producers[kernel->id];
    EACH_REVERSED (known, producer->elements) {
        if (values_equal(known.index, index) && region_encloses(known.region, d->r.b.region))
            return known.fields;
        if (known_at < producer->elements.count - 2 * FEW_PASSES)
            break;
    }
    bool folds = index.count < kernel_sizes(kernel).count;
    Element element = {index, folds ? fold_row(d, kernel, index) : stored_values(d, kernel, index), d->r.b.region};
    PUSH(d->arena, producer->elements, element);
    return element.fields;
}

static bool delay_node(Rewriter *r, const Node *node) {
    Delayer *d = (Delayer *)r;
    if (node->op == OP_KERNEL) {
        Producer *producer = &d->producers[node->id];
        producer->elements.count = 0; // a region may be copied many times, with other values around it
        return producer->delayed && !producer->stored;
    }
    const Node *kernel = node->op == OP_READ ? storing_kernel(operand(node, 0)) : NULL;
    if (!kernel || !d->producers[kernel->id].delayed)
        return false;
    Values fields = compute_element(d, kernel, copies_of(r, read_index(node)));
    set_copies(r, node->results, values_from(fields, values_find(stored_arrays(d->arena, kernel), operand(node, 0))));
    return true;
}

static Function *delay(Arena *arena, Function *function, bool takes_folds) {
    Delayer d = {.r.hook = delay_node,
                 .arena = arena,
                 .switches = function->switches,
                 .takes_folds = takes_folds,
                 .producers = NEW_ARRAY(arena, Producer, function->node_count),
                 .ends = NEW_ARRAY(arena, int, function->node_count),
                 .updates = NEW_ARRAY(arena, int, function->value_count)};
    number_places(&d, function->body);
    walk_region(function->body, note_uses, &d);
    note_stored(&d, function->body->yields);
    decide(&d, function->body);
    return rewrite(&d.r, arena, function);
}

Function *fuse_producers(Arena *arena, Function *function) {
    return delay(arena, function, false);
}

Function *fuse_row_folds(Arena *arena, Function *function) {
    return delay(arena, function, true);
}
