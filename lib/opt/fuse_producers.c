// Producer-consumer fusion. A kernel that only stores is a function from index to element, so a READ of its array can
// be replaced by that function's body. This is done when each element is then computed once, or is cheaper than a load.
#include "lib/opt/passes.h"

#include "lib/analysis/access.h"
#include "lib/analysis/contraction.h"
#include "lib/analysis/repeatable.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/analysis/windows.h"
#include "lib/base/numbers.h"
#include "lib/ir/inout.h"
#include "lib/opt/rewrite.h"

#include <limits.h>

// The work of one element, with that of the producers inlined into it.
typedef struct Work {
    int nodes, cost, loads;
    int depth; // of producers within producers
} Work;

// Work that is computed again for any number of reads of an element.
static const Work TRIVIAL = {.nodes = 40, .cost = 2, .loads = 1};
static const Work WITHOUT_LOADS = {.nodes = 40, .cost = 10};

// Work that is computed again for a few reads of an element.
static const Work CHEAP = {.nodes = 60, .cost = 12, .loads = 2};

// More is computed again within a kernel, where storing the elements would need local memory.
static const Work CHEAP_LOCALLY = {.nodes = 80, .cost = 20, .loads = 4};

enum {
    MOST_NODES = 2000, // in all copies of one producer, since LLVM's time grows faster than a kernel does
    MOST_DEPTH = 100,  // of producers within producers, since the copy recurses once for each
    FEW_PASSES = 4,    // over an array that is CHEAP
    GATHER_LOADS = 3,  // what a read at an index from data counts as
    LOOP_COST = 100,   // what a loop or a call counts as
};

// One computed element, which other reads of the same index can share.
typedef struct ComputedElement {
    Values index, fields;
    const Region *region;
} ComputedElement;

typedef struct Producer {
    LIST(const Node *) reads; // that would each compute an element
    bool stored;              // something needs the array itself
    bool repeated;            // some read may meet an element many times
    int passes;               // reads that sweep the array; one that stretches it counts twice
    int last_read;            // as a place in program order
    int deadline;             // the place where an array that it reads is updated
    Work work;
    bool unrepeatable; // two copies of that work might disagree
    Likeness likeness; // of that work to a contraction
    bool has_windows;  // that slide, or may prove to once the producers inside it are inlined
    bool inlined;
    LIST(ComputedElement) elements;
} Producer;

typedef struct ProducerFuser {
    Rewriter r;
    Arena *arena;
    const Function *function;
    Switches *switches;
    Producer *producers; // by node
    int *ends;           // by node: the place in program order of the last node inside it
    int *updates;        // by array: the first place where it might be updated in place, or 0
    int place;
    bool takes_folds;
} ProducerFuser;

static const Node *storing_kernel(const Value *array) {
    return array->rank && (made_by(array, OP_STORE) || made_by(array, OP_FOLD)) ? array->node->parent->owner : NULL;
}

static Producer *producer_of(const ProducerFuser *f, const Value *array) {
    const Node *kernel = storing_kernel(array);
    return kernel ? &f->producers[kernel->id] : NULL;
}

// ---- How arrays are read ----

// Whether `counter` moves one of the coordinates, with no data and no other counter that could move it back.
static bool moves_alone(const Value *counter, Values index, const Region *scope) {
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
            if (is_counter(parameter) && !moves_alone(parameter, read_index(read), scope))
                return true;
    }
    return false;
}

static bool divides(const Value *value) {
    return made_by(value, OP_DIV) || made_by(value, OP_QUOTIENT) || made_by(value, OP_SHR);
}

static bool takes_remainder(const Value *value) {
    return made_by(value, OP_MOD) || made_by(value, OP_REMAINDER) || made_by(value, OP_WRAP) || made_by(value, OP_AND);
}

// Whether a remainder only rotates a counter within its own range.
static bool rotates(const Value *remainder, const Region *scope) {
    Affine form = affine_of(left_of(remainder), scope);
    for (int at = 0; at < form.count; at++)
        if (counter_limit(form.summands[at].value) == right_of(remainder))
            return true;
    return false;
}

// Whether the index brings several counts to one element, as i / k and i % k do unless they stand together.
static bool stretches(const Node *read, const Region *scope) {
    bool has_quotient = false, has_remainder = false;
    EACH (coordinate, read_index(read)) {
        Affine form = affine_of(coordinate, scope);
        for (int at = 0; at < form.count; at++) {
            const Value *value = form.summands[at].value;
            if (is_invariant(value, scope))
                continue;
            has_quotient |= divides(value);
            has_remainder |= takes_remainder(value) && !rotates(value, scope);
        }
    }
    return has_quotient != has_remainder;
}

// The outermost node around `read` that sweeps an index, inside `outer`; or else the read itself.
static const Node *outermost_sweep(const Node *read, const Region *outer) {
    const Node *sweep = read;
    for (const Region *region = read->parent; region->depth > outer->depth; region = region->parent)
        sweep = region->owner->op == OP_IF ? sweep : region->owner;
    return sweep;
}

// Whether an earlier read, which is in sight, has the same index.
static bool is_shared(const Producer *producer, const Node *read) {
    EACH_REVERSED (earlier, producer->reads) {
        if (region_encloses(earlier->parent, read->parent) && values_equal(read_index(earlier), read_index(read)))
            return true;
        if (earlier_at < producer->reads.count - 2 * FEW_PASSES)
            break;
    }
    return false;
}

static void note_read(ProducerFuser *f, Producer *producer, const Node *read) {
    const Region *outer = operand(read, 0)->region;
    const Node *sweep = outermost_sweep(read, outer);
    producer->last_read = (int)larger(producer->last_read, f->ends[sweep->id]);
    if (is_shared(producer, read))
        return;
    PUSH(f->arena, producer->reads, read);
    if (sweep != read)
        producer->passes += stretches(read, sweep->body) ? 2 : 1;
    producer->repeated |= may_repeat(read, outer);
}

static void note_stored(const ProducerFuser *f, Values values) {
    EACH (value, values)
        if (producer_of(f, value))
            producer_of(f, value)->stored = true;
}

static void note_uses(const Node *node, void *state) {
    ProducerFuser *f = state;
    Producer *producer = node->op == OP_READ ? producer_of(f, operand(node, 0)) : NULL;
    if (producer)
        note_read(f, producer, node);
    note_stored(f, values_from(node->operands, producer != NULL));
    note_stored(f, node->body ? node->body->yields : NO_VALUES);
    note_stored(f, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

static void note_updates(ProducerFuser *f, Values arrays) {
    EACH (array, arrays)
        if (!f->updates[array->id] && (array->node || array->region->owner || is_inout(f->function, array)))
            f->updates[array->id] = f->place;
}

// Numbers the nodes in program order, and notes where each array might first be updated.
static void number_places(ProducerFuser *f, const Region *region) {
    EACH (node, region->nodes) {
        f->place++;
        note_updates(f, node->op == OP_PERMUTE ? permute_targets(node) : is_loop(node) ? node->operands : NO_VALUES);
        if (node->body)
            number_places(f, node->body);
        if (node->otherwise)
            number_places(f, node->otherwise);
        f->ends[node->id] = f->place;
    }
}

// ---- The cost model ----

typedef struct Weighing {
    const ProducerFuser *f;
    const Node *kernel;
    Producer *producer;
} Weighing;

// Whether the value is arithmetic on counters and invariants, which runs once for a whole vector.
static bool follows_counters(const Value *value, const Node *kernel) {
    return value->type == PLICA_I64 && !dependence_of(value, kernel->body).on_data;
}

// Such as an imaginary part, which is loaded with the real one.
static bool is_second_of_pair(const Node *read) {
    const Value *array = operand(read, 0);
    Values index = read_index(read);
    return index.count == array->rank && is_integer(values_last(array->shape), 2) && is_integer(values_last(index), 1);
}

static void weigh_read(const Weighing *w, const Node *read) {
    const Value *array = operand(read, 0);
    const Producer *source = producer_of(w->f, array);
    Work *work = &w->producer->work;
    int update = w->f->updates[array->id], loads = !is_second_of_pair(read) || (source && source->inlined);
    EACH (coordinate, read_index(read))
        loads = follows_counters(coordinate, w->kernel) ? loads : GATHER_LOADS;
    if (source && source->inlined) {
        *work = (Work){work->nodes + source->work.nodes, work->cost + source->work.cost,
                       work->loads + loads * source->work.loads, (int)larger(work->depth, source->work.depth + 1)};
        update = source->deadline;
        w->producer->unrepeatable |= source->unrepeatable;
        w->producer->has_windows |= source->has_windows;
        w->producer->likeness = (Likeness)larger(w->producer->likeness, source->likeness);
    } else {
        work->loads += loads;
    }
    if (update > w->f->ends[w->kernel->id])
        w->producer->deadline = (int)smaller(w->producer->deadline, update);
}

static void weigh_work(const Node *node, void *state) {
    const Weighing *w = state;
    Work *work = &w->producer->work;
    work->nodes++;
    w->producer->has_windows |= w->f->producers[node->id].inlined && !enclosing_kernel(w->kernel->parent);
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

// Whether the kernel's last index is the coordinate of some read along any axis but the array's last.
static bool reads_down_columns(Arena *arena, const Node *kernel) {
    Accesses accesses = list_accesses(arena, kernel);
    EACH (access, accesses.list) {
        int axis = array_axis(kernel, access, kernel_sizes(kernel).count - 1);
        if (access.node->op == OP_READ && axis >= 0 && axis < access.index.count - 1)
            return true;
    }
    return false;
}

// A fold of rows can become a fold inside its reader. One down columns keeps its own kernel, which is cache-blocked.
static bool only_folds_rows(Arena *arena, const Node *kernel) {
    int folded = 0;
    EACH (node, kernel->body->nodes)
        folded += node->op == OP_FOLD && !node->traits.whole ? node->results.count : 0;
    bool only_folds = folded && folded == sinks_of(kernel).count;
    return only_folds && !kernel->traits.segmented && !reads_down_columns(arena, kernel);
}

// Whether the producer's one reader is a map over the same shape, which stays as parallel with a fold inside.
static bool feeds_one_map(const Producer *p) {
    if (p->reads.count != 1)
        return false;
    const Node *read = p->reads.items[0], *reader = read->parent->owner;
    bool is_map = reader && reader->op == OP_KERNEL && is_plain_map(reader);
    return is_map && values_equal(read_index(read), reader->body->parameters);
}

// Whether a contraction that is computed at this read would still run in tiles of rows and columns.
static bool keeps_tiles(const Node *read, const Node *kernel) {
    const Node *reader = read->parent->owner;
    if (!reader || reader->op != OP_KERNEL || enclosing_kernel(reader->parent) != enclosing_kernel(kernel->parent))
        return false;
    Sinks sinks = sinks_of(reader);
    if (!takes_any_tiles(sinks) || reader->traits.segmented)
        return false;
    if (sinks.folds_whole || sinks.folds_rows)
        return values_equal(read_index(read), reader->body->parameters);
    uint64_t used = 0;
    EACH (coordinate, read_index(read)) {
        Dependence dependence = dependence_of(coordinate, reader->body);
        if (dependence.on_data || dependence.counters & used)
            return false;
        used |= dependence.counters;
    }
    return true;
}

// Whether the read takes only a row, a column or a diagonal.
static bool takes_line(const Node *read) {
    int moving = 0;
    EACH (coordinate, read_index(read))
        moving += values_find(read_index(read), coordinate) == coordinate_at &&
                  !is_invariant(coordinate, operand(read, 0)->node->parent);
    return moving < 2;
}

// A contraction runs many times as fast in its own tiles. But a table of all pairs may be far larger than its inputs,
// so one that is not known for a product or a convolution is stored only for a reader that stores as much.
static bool is_best_stored(const Producer *p, const Node *kernel) {
    EACH (read, p->reads) {
        if (p->likeness == UNLIKE_CONTRACTION || keeps_tiles(read, kernel) || takes_line(read))
            continue;
        const Node *reader = enclosing_kernel(read->parent);
        bool is_beside = reader && enclosing_kernel(reader->parent) == enclosing_kernel(kernel->parent);
        if (p->likeness == KNOWN_CONTRACTION || (is_beside && sinks_of(reader).stores))
            return true;
    }
    return false;
}

static bool is_matmul(const Node *node) {
    return node->traits.in_matmul;
}

// A GPU multiplies matrices fastest if they lie in memory, so it computes a factor once beforehand.
static bool is_factor_on_gpu(const ProducerFuser *f, const Producer *p, const Node *kernel) {
    if (!f->function->for_gpu || !p->repeated || enclosing_kernel(kernel->parent))
        return false;
    bool is_view = true, is_factor = false;
    EACH (node, kernel->body->nodes)
        is_view &= node->op != OP_STORE || made_by(operand(node, 0), OP_READ);
    EACH (read, p->reads) {
        const Node *depth = enclosing_kernel(read->parent), *product = depth ? enclosing_kernel(depth->parent) : NULL;
        is_factor |= product && any_node(product->body, is_matmul);
    }
    return is_factor && !is_view;
}

// Inside a map, each of a few long columns would have a team, which used one element of each line of memory.
static bool folds_columns_on_gpu(const ProducerFuser *f, const Node *kernel) {
    Values index = kernel->body->parameters;
    bool is_step = f->function->for_gpu && !enclosing_kernel(kernel->parent);
    if (!is_step || index.count != 2 || !sinks_of(kernel).folds_rows || is_constant(operand(kernel, 1)))
        return false;
    EACH (node, kernel->body->nodes)
        if (node->op == OP_READ && read_index(node).count > 1 && values_last(read_index(node)) == index.items[0])
            return true;
    return false;
}

// Under a branch, as of a `concat`, windows share their work only if the branch is along their own axis, and their
// operator cannot fail.
static bool would_hide_windows(const ProducerFuser *f, const Producer *p) {
    EACH (read, p->reads)
        if (p->has_windows && enclosing_kernel(read->parent) && read->parent->owner->op == OP_IF)
            return is_enabled(f->switches, SWITCH_SLIDE_WINDOWS);
    return false;
}

static bool should_inline(const Producer *p, const Node *kernel) {
    // Reading an array after its update would turn that update into a copy of the whole.
    if (p->deadline <= p->last_read || p->work.depth > MOST_DEPTH)
        return false;
    if ((p->unrepeatable && (p->stored || p->reads.count > 1)) || is_best_stored(p, kernel))
        return false;
    if (within(p->work, TRIVIAL) || within(p->work, WITHOUT_LOADS))
        return true;
    if (p->stored || p->repeated || p->work.nodes * (int64_t)p->reads.count > MOST_NODES)
        return false;
    Work cheap = enclosing_kernel(kernel->parent) ? CHEAP_LOCALLY : CHEAP;
    return p->passes <= 1 || (p->passes <= FEW_PASSES && within(p->work, cheap));
}

static void decide(ProducerFuser *f, const Region *region) {
    if (!region)
        return;
    EACH (node, region->nodes) {
        decide(f, node->body);
        decide(f, node->otherwise);
        Producer *producer = &f->producers[node->id];
        if (node->op != OP_KERNEL)
            continue;
        bool folds = f->takes_folds && feeds_one_map(producer) && only_folds_rows(f->arena, node);
        if (!folds && !is_plain_map(node))
            continue;
        producer->work.cost = folds ? LOOP_COST : 0;
        producer->deadline = INT_MAX;
        producer->unrepeatable = !is_repeatable(node);
        producer->has_windows = !enclosing_kernel(node->parent) && find_windows(f->arena, node).count;
        producer->likeness = folds ? UNLIKE_CONTRACTION : likeness_to_contraction(node);
        walk_region(node->body, weigh_work, &(Weighing){f, node, producer});
        producer->inlined = should_inline(producer, node) && !would_hide_windows(f, producer) &&
                            !is_factor_on_gpu(f, producer, node) && !folds_columns_on_gpu(f, node) &&
                            take_switch(f->switches, folds ? SWITCH_FUSE_ROW_FOLDS : SWITCH_FUSE_PRODUCERS);
    }
}

// ---- The rewrite ----

static Values stored_values(ProducerFuser *f, const Node *kernel, Values index) {
    Values fields = {0};
    set_copies(&f->r, kernel->body->parameters, index);
    EACH (node, kernel->body->nodes) {
        if (node->op != OP_STORE)
            rewrite_node(&f->r, node);
        else
            fields = values_join(f->arena, fields, copies_of(&f->r, sink_values(node)));
    }
    return fields;
}

static Values fold_row(ProducerFuser *f, const Node *kernel, Values index) {
    Node *row = ir_begin_kernel(&f->r.b, VALUES(copy_of(&f->r, values_last(kernel_sizes(kernel)))), NULL);
    copy_region(&f->r, kernel->body, values_join(f->arena, index, row->body->parameters));
    ir_end_kernel(&f->r.b, row);
    return copies_of(&f->r, results_of(f->arena, kernel));
}

static Values compute_element(ProducerFuser *f, const Node *kernel, Values index) {
    Producer *producer = &f->producers[kernel->id];
    EACH_REVERSED (known, producer->elements) {
        if (values_equal(known.index, index) && region_encloses(known.region, f->r.b.region))
            return known.fields;
        if (known_at < producer->elements.count - 2 * FEW_PASSES)
            break;
    }
    bool folds = index.count < kernel_sizes(kernel).count;
    ComputedElement element = {index, folds ? fold_row(f, kernel, index) : stored_values(f, kernel, index),
                               f->r.b.region};
    PUSH(f->arena, producer->elements, element);
    return element.fields;
}

static bool inline_node(Rewriter *r, const Node *node) {
    ProducerFuser *f = (ProducerFuser *)r;
    if (node->op == OP_KERNEL) {
        Producer *producer = &f->producers[node->id];
        producer->elements.count = 0; // a region may be copied many times, with other values around it
        return producer->inlined && !producer->stored;
    }
    const Node *kernel = node->op == OP_READ ? storing_kernel(operand(node, 0)) : NULL;
    if (!kernel || !f->producers[kernel->id].inlined)
        return false;
    Values fields = compute_element(f, kernel, copies_of(r, read_index(node)));
    set_copies(r, node->results, values_from(fields, values_find(results_of(f->arena, kernel), operand(node, 0))));
    return true;
}

static Function *inline_producers(Arena *arena, Function *function, bool takes_folds) {
    ProducerFuser f = {.r.hook = inline_node,
                       .arena = arena,
                       .function = function,
                       .switches = function->switches,
                       .takes_folds = takes_folds,
                       .producers = NEW_ARRAY(arena, Producer, function->node_count),
                       .ends = NEW_ARRAY(arena, int, function->node_count),
                       .updates = NEW_ARRAY(arena, int, function->value_count)};
    number_places(&f, function->body);
    walk_region(function->body, note_uses, &f);
    note_stored(&f, function->body->yields);
    decide(&f, function->body);
    return rewrite(&f.r, arena, function);
}

Function *fuse_producers(Arena *arena, Function *function) {
    return inline_producers(arena, function, false);
}

Function *fuse_row_folds(Arena *arena, Function *function) {
    return inline_producers(arena, function, true);
}
