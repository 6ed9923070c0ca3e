#include "tests/support/interpreter.h"

#include "lib/ir/message.h"

#include "lib/base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Nothing is fused here, so every array that a program mentions has to fit.
enum { MAX_CELLS = 1 << 27 };

typedef struct Cell {
    Scalar value;
    bool written;
} Cell;

// Row-major, and never changed once the node that makes it has ended.
typedef struct Array {
    int holders;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t count;
    Cell cells[];
} Array;

// What a value is at the moment. A sink builds its results in `array`, even those that end as scalars.
typedef struct Slot {
    Scalar scalar;
    Array *array;
} Slot;

typedef struct Machine {
    Arena arena;
    const Function *function;
    const plica_array *args;
    Fenced *results;
    Slot *slots;      // by value id
    Slot *notes;      // by value id: a SCAN's carry, a COMPACT's count, the places that a PERMUTE has hit
    const Node *node; // the latest to start
    int lambda_lines; // printed so far
} Machine;

// Where a kernel has got to.
typedef struct Cursor {
    int rank;
    int64_t sizes[MAX_RANK];
    const Array *offsets; // NULL unless segmented
    int64_t position, row, column, segment;
} Cursor;

static bool run_region(Machine *m, const Region *region);

static void demand(Machine *m, bool holds, const char *otherwise) {
    if (!holds)
        arena_fail(&m->arena, error_at(PLICA_ERROR_INTERNAL, m->node ? m->node->site : (Site){0}, NULL,
                                       "the interpreter met %s", otherwise));
}

// ---- Slots ----

static Slot hold(Slot slot) {
    if (slot.array)
        slot.array->holders++;
    return slot;
}

// Takes over the caller's hold on `value`.
static void replace(Slot *slot, Slot value) {
    if (slot->array && --slot->array->holders == 0)
        free(slot->array);
    *slot = value;
}

static Scalar scalar_in(const Machine *m, const Value *value) {
    return is_constant(value) ? constant_of(value) : m->slots[value->id].scalar;
}

static void set_scalar(Machine *m, const Value *value, Scalar scalar) {
    m->slots[value->id].scalar = scalar;
}

static Array *array_in(const Machine *m, const Value *value) {
    return m->slots[value->id].array;
}

static void scalars_in(const Machine *m, Values values, Scalar *scalars) {
    EACH (value, values)
        scalars[value_at] = scalar_in(m, value);
}

static void sizes_in(const Machine *m, Values values, int64_t *sizes) {
    EACH (value, values)
        sizes[value_at] = scalar_in(m, value).i;
}

// All at once, since a loop may exchange its state.
static void bind_values(Machine *m, Values names, Values values) {
    Slot moving[values.count + 1];
    EACH (value, values)
        moving[value_at] = value->rank ? hold(m->slots[value->id]) : (Slot){scalar_in(m, value), NULL};
    EACH (name, names)
        replace(&m->slots[name->id], moving[name_at]);
}

// ---- Arrays ----

static int64_t count_of(Machine *m, int rank, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        demand(m, shape[axis] >= 0, "a negative size");
        count = saturating_product(count, shape[axis]);
    }
    return count;
}

static Array *new_array(Machine *m, Slot *slot, int rank, const int64_t *shape) {
    int64_t count = count_of(m, rank, shape);
    Array *array = count > MAX_CELLS ? NULL : calloc(1, sizeof(Array) + (size_t)count * sizeof(Cell));
    if (!array)
        arena_fail(&m->arena, error_set(PLICA_ERROR_MEMORY, "an array is too large to interpret"));
    *array = (Array){.holders = 1, .rank = rank, .count = count};
    memcpy(array->shape, shape, (size_t)rank * sizeof *shape);
    replace(slot, (Slot){.array = array});
    return array;
}

static Array *new_result(Machine *m, const Value *result, const int64_t *shape) {
    return new_array(m, &m->slots[result->id], result->rank, shape);
}

static Cell cell_of(Scalar value) {
    return (Cell){value, true};
}

static Scalar read_cell(Machine *m, const Array *array, int64_t position) {
    demand(m, array->cells[position].written, "an element that was never written");
    return array->cells[position].value;
}

static void demand_sizes(Machine *m, const Array *array, Values sizes) {
    EACH (size, sizes)
        demand(m, scalar_in(m, size).i == array->shape[size_at], "an array that lacks the sizes claimed for it");
}

static int64_t locate(Machine *m, const Array *array, Values index) {
    int64_t position = 0;
    EACH (part, index) {
        int64_t i = scalar_in(m, part).i;
        demand(m, i >= 0 && i < array->shape[part_at], "an unchecked index that is out of range");
        position = position * array->shape[part_at] + i;
    }
    return position;
}

// ---- Sorting ----

static int compare_scalars(Type type, Scalar a, Scalar b) {
    if (!type_in(type, FLOATS))
        return type == PLICA_U64 ? (a.u > b.u) - (a.u < b.u) : (a.i > b.i) - (a.i < b.i);
    double x = type == PLICA_F32 ? a.f32 : a.f64, y = type == PLICA_F32 ? b.f32 : b.f64;
    return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
}

// For a sort of two arrays together, the positions run on through the second.
static Scalar sorted_element(Machine *m, const Value *field, int64_t position) {
    const Array *array = array_in(m, field);
    return position < array->count ? read_cell(m, array, position)
                                   : read_cell(m, array_in(m, operand(m->node, 1)), position - array->count);
}

// Orders cells that hold positions in the current node's operands. Ties go by position, which makes it stable.
static int compare_positions(const void *left, const void *right, void *machine) {
    Machine *m = machine;
    int64_t i = ((const Cell *)left)->value.i, j = ((const Cell *)right)->value.i;
    bool has_one_key = is_joined_sort(m->node) || m->node->traits.carries;
    EACH (field, has_one_key ? values_slice(m->node->operands, 0, 1) : sort_arrays(m->node)) {
        int order = compare_scalars(field->type, sorted_element(m, field, i), sorted_element(m, field, j));
        if (order)
            return order;
    }
    return (i > j) - (i < j);
}

// The places that a partial sort leaves out count as unwritten.
static bool is_wanted(const Machine *m, const Node *sort, int64_t place) {
    Values bounds = values_from(sort->operands, sort_arrays(sort).count);
    return !bounds.count || (scalar_in(m, bounds.items[0]).i <= place && place <= scalar_in(m, bounds.items[1]).i);
}

static void run_sort(Machine *m, const Node *node) {
    const Array *keys = array_in(m, operand(node, 0));
    int64_t joined = is_joined_sort(node) ? keys->count + array_in(m, operand(node, 1))->count : 0;
    Array *sorted = new_result(m, node->results.items[0], joined ? &joined : keys->shape);
    int64_t length = sorted->shape[keys->rank - 1];
    EACH (field, joined ? NO_VALUES : sort_arrays(node))
        demand_sizes(m, array_in(m, field), operand(node, 0)->shape);
    for (int64_t i = 0; i < sorted->count; i++)
        sorted->cells[i] = cell_of((Scalar){.i = i});
    for (int64_t start = 0; start < sorted->count; start += length)
        qsort_r(sorted->cells + start, (size_t)length, sizeof(Cell), compare_positions, m);
    EACH (result, values_from(node->results, 1)) {
        Array *carried = new_result(m, result, keys->shape);
        for (int64_t i = 0; i < length; i++)
            carried->cells[i] = array_in(m, operand(node, result_at + 1))->cells[sorted->cells[i].value.i];
    }
    for (Cell *cell = sorted->cells; cell < sorted->cells + sorted->count; cell++) {
        Scalar key = sorted_element(m, operand(node, 0), cell->value.i);
        cell->value = node->op == OP_SORT ? key : (Scalar){.i = cell->value.i % length};
        cell->written = is_wanted(m, node, (cell - sorted->cells) % length);
    }
}

// ---- Sinks and scans ----

// Replaces `left` with its combination with the values of `sink`.
static void combine(Machine *m, const Node *sink, Scalar *left) {
    const Region *body = sink->body;
    EACH (value, sink_values(sink)) {
        set_scalar(m, body->parameters.items[value_at], left[value_at]);
        set_scalar(m, body->parameters.items[sink->results.count + value_at], scalar_in(m, value));
    }
    run_region(m, body);
    scalars_in(m, body->yields, left);
}

// Puts the values of `sink` at `position` in its results.
static void deposit(Machine *m, const Node *sink, int64_t position, bool combining) {
    Scalar fields[sink->results.count];
    EACH (result, sink->results)
        fields[result_at] =
            combining ? read_cell(m, array_in(m, result), position) : scalar_in(m, operand(sink, result_at));
    if (combining)
        combine(m, sink, fields);
    EACH (result, sink->results)
        array_in(m, result)->cells[position] = cell_of(fields[result_at]);
}

static void begin_store(Machine *m, const Node *store, Cursor at) {
    sizes_in(m, store_inner_sizes(store), at.sizes + at.rank);
    EACH (result, store->results)
        new_result(m, result, at.sizes);
}

static void store_inner_arrays(Machine *m, const Node *store, const Cursor *at) {
    EACH (result, store->results) {
        const Array *inner = array_in(m, operand(store, result_at));
        demand_sizes(m, inner, store_inner_sizes(store));
        for (int64_t i = 0; i < inner->count; i++)
            array_in(m, result)->cells[at->position * inner->count + i] = cell_of(read_cell(m, inner, i));
    }
}

static void step_store(Machine *m, const Node *store, const Cursor *at) {
    if (store_inner_sizes(store).count)
        store_inner_arrays(m, store, at);
    else
        deposit(m, store, at->position, false);
}

static int64_t segments_per_row(const Cursor *at) {
    return at->offsets ? at->offsets->count - 1 : 1;
}

static void begin_fold(Machine *m, const Node *fold, Cursor at) {
    if (at.offsets)
        at.sizes[at.rank - 1] = segments_per_row(&at);
    EACH (result, fold->results)
        new_result(m, result, at.sizes);
    EACH (seed, sink_seeds(fold)) {
        Array *totals = array_in(m, fold->results.items[seed_at]);
        for (int64_t i = 0; i < totals->count; i++)
            totals->cells[i] = cell_of(scalar_in(m, seed));
    }
}

static void step_fold(Machine *m, const Node *fold, const Cursor *at) {
    int64_t position = fold->traits.whole ? 0 : at->row * segments_per_row(at) + at->segment;
    deposit(m, fold, position, array_in(m, fold->results.items[0])->cells[position].written);
}

static void end_fold(Machine *m, const Node *fold) {
    const Array *totals = array_in(m, fold->results.items[0]);
    for (int64_t i = 0; i < totals->count; i++)
        demand(m, totals->cells[i].written, "a fold of nothing without a seed");
}

static void step_scan(Machine *m, const Node *scan, const Cursor *at) {
    bool first = at->column == (at->offsets ? at->offsets->cells[at->segment].value.i : 0);
    bool seeded = sink_seeds(scan).count > 0;
    Scalar before[scan->results.count], after[scan->results.count];
    EACH (result, scan->results)
        before[result_at] = m->notes[result->id].scalar;
    if (first)
        scalars_in(m, seeded ? sink_seeds(scan) : sink_values(scan), before);
    memcpy(after, before, sizeof after);
    if (seeded || !first)
        combine(m, scan, after);
    EACH (result, scan->results) {
        set_scalar(m, result, (scan->traits.exclusive ? before : after)[result_at]);
        m->notes[result->id].scalar = after[result_at];
    }
}

static Slot *sink_note(Machine *m, const Node *sink) {
    return &m->notes[sink->results.items[0]->id];
}

static void begin_permute(Machine *m, const Node *permute) {
    const Value *first = permute_targets(permute).items[0];
    EACH (target, permute_targets(permute)) {
        const Array *old = array_in(m, target);
        demand_sizes(m, old, first->shape);
        Array *copy = new_result(m, permute->results.items[target_at], old->shape);
        memcpy(copy->cells, old->cells, (size_t)old->count * sizeof(Cell));
    }
    if (permute->traits.distinct)
        new_array(m, sink_note(m, permute), first->rank, array_in(m, first)->shape);
}

static void step_permute(Machine *m, const Node *permute) {
    if (!scalar_in(m, sink_keep(permute)).u)
        return;
    int64_t position = locate(m, array_in(m, permute->results.items[0]), permute_index(permute));
    if (permute->traits.distinct) {
        Cell *hit = &sink_note(m, permute)->array->cells[position];
        demand(m, !hit->written, "the same index twice in a distinct permute");
        hit->written = true;
    }
    deposit(m, permute, position, permute->body != NULL);
}

static void begin_compact(Machine *m, const Node *compact, const Cursor *at) {
    EACH (result, compact->results)
        new_result(m, result, at->sizes);
    sink_note(m, compact)->scalar.i = 0;
}

static void step_compact(Machine *m, const Node *compact) {
    if (scalar_in(m, sink_keep(compact)).u)
        deposit(m, compact, sink_note(m, compact)->scalar.i++, false);
}

static void end_compact(Machine *m, const Node *compact) {
    EACH (result, compact->results)
        array_in(m, result)->count = array_in(m, result)->shape[0] = sink_note(m, compact)->scalar.i;
}

static void begin_sink(Machine *m, const Node *sink, const Cursor *at) {
    m->node = sink;
    switch (sink->op) {
    case OP_STORE: begin_store(m, sink, *at); break;
    case OP_FOLD: begin_fold(m, sink, *at); break;
    case OP_PERMUTE: begin_permute(m, sink); break;
    default: begin_compact(m, sink, at); break;
    }
}

static void end_sink(Machine *m, const Node *sink) {
    m->node = sink;
    if (sink->op == OP_FOLD)
        end_fold(m, sink);
    if (sink->op == OP_COMPACT)
        end_compact(m, sink);
    EACH (result, sink->results)
        if (result->rank == 0)
            replace(&m->slots[result->id], (Slot){read_cell(m, array_in(m, result), 0), NULL});
}

// ---- Kernels ----

static void demand_offsets(Machine *m, const Array *offsets, int64_t length) {
    demand(m, offsets->count > 0 && read_cell(m, offsets, 0).i == 0, "offsets that do not start at 0");
    demand(m, read_cell(m, offsets, offsets->count - 1).i == length, "offsets that do not end with the row");
    for (int64_t i = 1; i < offsets->count; i++)
        demand(m, read_cell(m, offsets, i - 1).i <= read_cell(m, offsets, i).i, "offsets that decrease");
}

static Cursor first_cursor(Machine *m, const Node *kernel) {
    Cursor at = {.rank = kernel_sizes(kernel).count};
    sizes_in(m, kernel_sizes(kernel), at.sizes);
    if (kernel_offsets(kernel)) {
        at.offsets = array_in(m, kernel_offsets(kernel));
        demand_offsets(m, at.offsets, at.sizes[at.rank - 1]);
    }
    return at;
}

static void move_cursor(Machine *m, const Node *kernel, Cursor *at, int64_t position) {
    int64_t length = at->rank ? at->sizes[at->rank - 1] : 1;
    at->position = position;
    at->row = position / length;
    at->column = position % length;
    if (at->column == 0)
        at->segment = 0;
    while (at->offsets && at->offsets->cells[at->segment + 1].value.i <= at->column)
        at->segment++;
    for (int axis = at->rank - 1; axis >= 0; position /= at->sizes[axis--])
        set_scalar(m, kernel->body->parameters.items[axis], (Scalar){.i = position % at->sizes[axis]});
}

static void run_node(Machine *m, const Node *node);

static void step_node(Machine *m, const Node *node, const Cursor *at) {
    m->node = node;
    switch (node->op) {
    case OP_SCAN: step_scan(m, node, at); break;
    case OP_STORE: step_store(m, node, at); break;
    case OP_FOLD: step_fold(m, node, at); break;
    case OP_PERMUTE: step_permute(m, node); break;
    case OP_COMPACT: step_compact(m, node); break;
    default: run_node(m, node); break;
    }
}

static void run_kernel(Machine *m, const Node *kernel) {
    Cursor at = first_cursor(m, kernel);
    int64_t count = count_of(m, at.rank, at.sizes);
    EACH (node, kernel->body->nodes)
        if (is_sink(node))
            begin_sink(m, node, &at);
    for (int64_t position = 0; position < count; position++) {
        move_cursor(m, kernel, &at, position);
        EACH (node, kernel->body->nodes)
            step_node(m, node, &at);
    }
    EACH (node, kernel->body->nodes)
        if (is_sink(node))
            end_sink(m, node);
}

// ---- Control ----

static void run_if(Machine *m, const Node *branch) {
    const Region *taken = scalar_in(m, operand(branch, 0)).u ? branch->body : branch->otherwise;
    run_region(m, taken);
    bind_values(m, branch->results, taken->yields);
}

static void run_for(Machine *m, const Node *loop) {
    bind_values(m, loop_state(loop), loop_initial(loop));
    for (int64_t counter = 0, count = scalar_in(m, operand(loop, 0)).i; counter < count; counter++) {
        set_scalar(m, loop->body->parameters.items[0], (Scalar){.i = counter});
        run_region(m, loop->body);
        bind_values(m, loop_state(loop), loop->body->yields);
    }
    bind_values(m, loop->results, loop_state(loop));
}

static void run_while(Machine *m, const Node *loop) {
    bind_values(m, loop_state(loop), loop_initial(loop));
    while (run_region(m, loop->body))
        bind_values(m, loop_state(loop), loop->body->yields);
}

// ---- Other nodes ----

static void run_scalar_operator(Machine *m, const Node *node) {
    Scalar operands[3] = {0};
    const Value *result = node->results.items[0];
    scalars_in(m, node->operands, operands);
    const Maths *maths = m->function->maths;
    Scalar value;
    if (operators[node->op].flags & LIBRARY)
        maths->evaluate(maths, node->op, result->type, operands[0], operands[node->operands.count - 1], &value);
    else
        value = scalar_evaluate(node->op, values_last(node->operands)->type, result->type, operands);
    set_scalar(m, result, value);
}

static void run_dim(Machine *m, const Node *dim) {
    set_scalar(m, dim->results.items[0], (Scalar){.i = array_in(m, operand(dim, 0))->shape[dim->traits.axis]});
}

static void run_read(Machine *m, const Node *read) {
    const Array *array = array_in(m, operand(read, 0));
    demand_sizes(m, array, operand(read, 0)->shape);
    set_scalar(m, read->results.items[0], read_cell(m, array, locate(m, array, read_index(read))));
}

static void run_check(Machine *m, const Node *check) {
    if (scalar_in(m, operand(check, 0)).u)
        return;
    Scalar shown[MAX_SHOWN] = {0};
    scalars_in(m, values_from(check->operands, 1), shown);
    arena_fail(&m->arena, report_fault(check, shown));
}

static void run_print(Machine *m, const Node *print) {
    Scalar shown[MAX_SHOWN] = {0};
    scalars_in(m, print->operands, shown);
    int lambda_lines = print->traits.fault->element ? m->lambda_lines++ : 0;
    if (lambda_lines < MOST_LAMBDA_LINES)
        report_line(print, shown, lambda_lines, NULL);
}

static void run_literal(Machine *m, const Node *literal) {
    Array *array = new_result(m, literal->results.items[0], &(int64_t){literal->operands.count});
    EACH (item, literal->operands)
        array->cells[item_at] = cell_of(scalar_in(m, item));
}

static void run_blank(Machine *m, const Node *blank) {
    int64_t shape[MAX_RANK] = {0};
    sizes_in(m, blank->operands, shape);
    new_result(m, blank->results.items[0], shape);
}

static void run_node(Machine *m, const Node *node) {
    m->node = node;
    switch (node->op) {
    case OP_DIM: run_dim(m, node); break;
    case OP_DECLARE: demand_sizes(m, array_in(m, operand(node, 0)), values_from(node->operands, 1)); break;
    case OP_READ: run_read(m, node); break;
    case OP_CHECK: run_check(m, node); break;
    case OP_PRINT: run_print(m, node); break;
    case OP_IF: run_if(m, node); break;
    case OP_FOR: run_for(m, node); break;
    case OP_WHILE: run_while(m, node); break;
    case OP_LITERAL: run_literal(m, node); break;
    case OP_BLANK: run_blank(m, node); break;
    case OP_SORT:
    case OP_ARGSORT: run_sort(m, node); break;
    case OP_KERNEL: run_kernel(m, node); break;
    default:
        demand(m, is_scalar_op(node->op), "a node that is out of place");
        run_scalar_operator(m, node);
        break;
    }
}

// Returns false if a TEST has left the loop.
static bool run_region(Machine *m, const Region *region) {
    EACH (node, region->nodes) {
        if (node->op != OP_TEST) {
            run_node(m, node);
        } else if (!scalar_in(m, operand(node, 0)).u) {
            bind_values(m, region->owner->results, values_from(node->operands, 1));
            return false;
        }
    }
    return true;
}

// ---- Functions ----

static void take_argument(Machine *m, const Value *parameter, const plica_array *argument) {
    if (parameter->rank == 0) {
        set_scalar(m, parameter, element_at(argument, 0));
        return;
    }
    plica_array parts = as_parts(argument);
    Array *array = new_result(m, parameter, parts.shape);
    for (int64_t i = 0; i < array->count; i++)
        array->cells[i] = cell_of(element_at(&parts, i));
}

static void give_result(Machine *m, const Value *value, int position) {
    if (value->rank == 0) {
        set_element(fenced_add(m->results, value->type, 0, NULL, PACKED), 0, scalar_in(m, value));
        return;
    }
    const Array *array = array_in(m, value);
    demand_sizes(m, array, value->shape);
    const plica_parameter *declared = m->function->signature.results;
    Type type = declared ? (Type)declared[position].type : value->type;
    plica_array result =
        as_parts(fenced_add(m->results, type, array->rank - is_complex_type(type), array->shape, PACKED));
    for (int64_t i = 0; i < array->count; i++)
        set_element(&result, i, read_cell(m, array, i));
}

static void run_function(void *machine) {
    Machine *m = machine;
    const Region *body = m->function->body;
    EACH (parameter, body->parameters)
        take_argument(m, parameter, &m->args[parameter_at]);
    run_region(m, body);
    EACH (value, body->yields)
        give_result(m, value, value_at);
}

plica_status interpret(const Function *function, const plica_array *args, Fenced *results) {
    int slot_count = 2 * function->value_count;
    Slot *slots = calloc((size_t)slot_count + 1, sizeof(Slot));
    Machine m = {{0}, function, args, results, slots, slots + function->value_count, NULL};
    plica_status status = arena_try(&m.arena, run_function, &m);
    for (int i = 0; i < slot_count; i++)
        replace(&slots[i], (Slot){0});
    free(slots);
    return status;
}
