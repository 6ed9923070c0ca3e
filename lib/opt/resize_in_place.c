// A loop that appends to an array, or drops an end of it, would copy all of it on each trip. Such a state becomes a
// window on a buffer, which doubles when it is full:
//
//     y = y[k:];              ->       start += k;  length -= k;
//     y = concat(y, b);       ->       if (no room) { grow(buffer); }  buffer[start + length:] = b;  length += len(b);
//     y[i]                    ->       buffer[start + i]
//
// The buffer is an ordinary array, so an older value that is still needed keeps its elements as any other would.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/fixed_axes.h"
#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// A range of the first axis of a buffer.
typedef struct BufferWindow {
    Value *buffer, *start, *length;
} BufferWindow;

typedef enum Resizing { RESIZES_NOT, SLICES, APPENDS, UPDATES } Resizing;

typedef struct Resizer {
    Rewriter r;
    Arena *arena;
    Switches *switches;
    unsigned **fixed_axes;
    int *whole_uses;         // by array: the uses that need it as an array of its own
    bool *is_window;         // by array
    const Region **visitors; // by array: the body of the last loop whose examination met it
    BufferWindow *windows;   // by array, once it has been copied
    bool has_windows;

    // For the loop that is being examined.
    const Region *body;
    Values found;  // its windows
    Values passed; // one for each use of theirs that only passes a window on
    bool resizes;
} Resizer;

// ---- Kernels that resize ----

// The kernel's only sink, or NULL.
static const Node *only_sink(const Node *kernel) {
    const Node *sink = NULL;
    EACH (node, kernel->body->nodes) {
        if (is_collective(node) && sink)
            return NULL;
        sink = is_collective(node) ? node : sink;
    }
    return sink;
}

// Whether `element` is read at the kernel's own index along every axis but the first, and those axes are whole.
static bool reads_whole_rows(const Node *kernel, const Value *element) {
    if (!made_by(element, OP_READ) || is_within(operand(element->node, 0), kernel->body))
        return false;
    return values_equal(values_from(read_index(element->node), 1), values_from(kernel->body->parameters, 1)) &&
           values_equal(values_from(operand(element->node, 0)->shape, 1), values_from(kernel_sizes(kernel), 1));
}

// Whether the element is source[i + offset].
static bool is_sliced(const Node *kernel, const Value *element) {
    if (!reads_whole_rows(kernel, element))
        return false;
    Affine form = affine_of(operand(element->node, 1), kernel->body);
    int counter = find_summand(&form, kernel->body->parameters.items[0]);
    Affine offset = counter < 0 ? form : affine_without(form, counter);
    Weight weight = weigh_region(kernel->body);
    return counter >= 0 && is_invariant_form(&offset, kernel->body) && is_straight_line(weight) && !weight.checks;
}

// Whether the element is `if i < len(source) { source[i] } else { ... }`.
static bool is_appended(const Node *kernel, const Value *element) {
    if (!made_by(element, OP_IF) || element->region != kernel->body)
        return false;
    const Value *counter = kernel->body->parameters.items[0], *condition = operand(element->node, 0);
    const Value *old = element->node->body->yields.items[element->position];
    if (!reads_whole_rows(kernel, old) || operand(old->node, 1) != counter || !made_by(condition, OP_LT))
        return false;
    const Value *length = operand(old->node, 0)->shape.items[0];
    Weight weight = weigh_region(kernel->body);
    bool only_copies = is_straight_line(weight) && weight.checks == weigh_region(element->node->otherwise).checks;
    return left_of(condition) == counter && right_of(condition) == length && only_copies;
}

static Resizing resizing_of(const Node *kernel) {
    const Node *sink = only_sink(kernel);
    if (sink && sink->op == OP_PERMUTE)
        return sink->results.count == 1 ? UPDATES : RESIZES_NOT;
    if (!sink || sink->op != OP_STORE || store_inner_sizes(sink).count || !kernel_sizes(kernel).count)
        return RESIZES_NOT;
    bool slices = true, appends = true;
    EACH (element, sink_values(sink)) {
        slices &= is_sliced(kernel, element);
        appends &= is_appended(kernel, element) && element->node == operand(sink, 0)->node;
    }
    return slices ? SLICES : appends ? APPENDS : RESIZES_NOT;
}

// The array that this result of a kernel that resizes is made from.
static Value *source_of(const Value *result) {
    if (made_by(result, OP_PERMUTE))
        return permute_targets(result->node).items[0];
    const Value *element = operand(result->node, result->position);
    const Value *old = made_by(element, OP_IF) ? element->node->body->yields.items[element->position] : element;
    return operand(old->node, 0);
}

// ---- Which arrays become windows ----

static void add_window(Resizer *z, Value *array) {
    z->is_window[array->id] = true;
    z->visitors[array->id] = z->body;
    PUSH(z->arena, z->found, array);
}

static bool trace(Resizer *z, Value *array);

// The same as trace(), for a use that passes the array on.
static bool trace_passed(Resizer *z, Value *array) {
    bool is_window = trace(z, array);
    if (is_window)
        PUSH(z->arena, z->passed, array);
    return is_window;
}

static void trace_sink(Resizer *z, const Node *sink) {
    Resizing resizing = resizing_of(sink->parent->owner);
    bool has_windows = resizing != RESIZES_NOT;
    EACH (result, sink->results)
        has_windows = has_windows && (resizing == UPDATES ? trace_passed : trace)(z, source_of(result));
    EACH (result, has_windows ? sink->results : NO_VALUES)
        add_window(z, result);
    z->resizes |= has_windows && resizing != UPDATES;
}

// Follows an array back through the body towards the loop's state, and returns whether it is a window.
static bool trace(Resizer *z, Value *array) {
    if (z->visitors[array->id] == z->body)
        return z->is_window[array->id];
    bool is_another_loops = z->is_window[array->id];
    if (!is_within(array, z->body) || !array->node || is_another_loops)
        return false;
    z->visitors[array->id] = z->body;
    const Node *node = array->node;
    if (is_sink(node)) {
        trace_sink(z, node);
    } else if (node->op == OP_IF) {
        bool first = trace_passed(z, node->body->yields.items[array->position]);
        if (trace_passed(z, node->otherwise->yields.items[array->position]) || first)
            add_window(z, array);
    } else if (is_loop(node) && trace_passed(z, loop_initial(node).items[array->position])) {
        add_window(z, array);
        add_window(z, loop_state(node).items[array->position]);
        trace_passed(z, node->body->yields.items[array->position]);
    }
    return z->is_window[array->id];
}

// Whether every use of the windows that have been found can take a window.
static bool all_uses_fit(const Resizer *z) {
    bool fit = true;
    EACH (array, z->passed)
        z->whole_uses[array->id]--;
    EACH (array, z->found)
        fit &= z->whole_uses[array->id] == 0;
    EACH (array, z->passed)
        z->whole_uses[array->id]++;
    return fit;
}

// Makes windows of the loop's states that change in length, if they are only resized, read and updated.
static void find_windows(const Node *loop, void *state) {
    Resizer *z = state;
    if (!is_loop(loop))
        return;
    const unsigned *fixed_axes = z->fixed_axes[loop->id];
    z->body = loop->body;
    z->found = z->passed = NO_VALUES;
    z->resizes = false;
    EACH (array, loop_state(loop))
        if (array->rank && !(fixed_axes[array_at] & 1) && !z->is_window[array->id])
            add_window(z, array);
    Values states = z->found;
    EACH (array, states)
        trace_passed(z, loop->body->yields.items[values_find(loop_state(loop), array)]);
    bool is_taken = z->resizes && all_uses_fit(z) && take_switch(z->switches, SWITCH_RESIZE_IN_PLACE);
    EACH (array, z->found)
        z->is_window[array->id] = is_taken;
    z->has_windows |= is_taken;
}

// ---- The rewrite ----

// Any other array is a window on all of itself.
static BufferWindow window_of(Resizer *z, const Value *array) {
    if (z->is_window[array->id])
        return z->windows[array->id];
    Value *copy = copy_of(&z->r, array);
    return (BufferWindow){copy, ir_index(&z->r.b, 0), copy->shape.items[0]};
}

static Values index_in_buffer(Builder *b, BufferWindow window, Values index) {
    return values_join(b->arena, VALUES(ir_binary(b, OP_ADD, window.start, index.items[0])), values_from(index, 1));
}

static Node *begin_rows(Builder *b, Value *count, const Value *buffer) {
    return ir_begin_kernel(b, values_join(b->arena, VALUES(count), values_from(buffer->shape, 1)), NULL);
}

static Value *end_rows(Builder *b, Node *kernel, Value *element) {
    Value *stored = ir_store(b, VALUES(element), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(b, kernel);
    return stored;
}

static Value *contents(Builder *b, BufferWindow window) {
    Node *kernel = begin_rows(b, window.length, window.buffer);
    return end_rows(b, kernel, ir_read(b, window.buffer, index_in_buffer(b, window, kernel->body->parameters)));
}

// What stands for `array` after its loop. If it cannot be fused into its readers, it is copied only when the loop has
// resized it, as an inner one often has not.
static Value *leave_window(Resizer *z, const Value *array) {
    Builder *b = &z->r.b;
    BufferWindow window = z->windows[array->id];
    if (!z->whole_uses[array->id])
        return contents(b, window);
    Node *is_part = ir_begin_if(b, ir_binary(b, OP_NE, window.length, window.buffer->shape.items[0]));
    Value *part = contents(b, window);
    ir_else(b, is_part);
    return ir_end_if(b, is_part, VALUES(part), VALUES(window.buffer)).items[0];
}

// The same elements, with room for `needed` rows from their start.
static BufferWindow with_room(Builder *b, BufferWindow window, Value *needed) {
    Value *room = ir_binary(b, OP_SUB, window.buffer->shape.items[0], window.start);
    Node *is_full = ir_begin_if(b, ir_binary(b, OP_GT, needed, room));
    // The sum can wrap if the rows are empty.
    Value *capacity = ir_binary(b, OP_MAX, needed, ir_binary(b, OP_ADD, needed, window.length));
    Node *kernel = begin_rows(b, capacity, window.buffer);
    Node *is_old = ir_begin_if(b, ir_binary(b, OP_LT, kernel->body->parameters.items[0], window.length));
    Value *old = ir_read(b, window.buffer, index_in_buffer(b, window, kernel->body->parameters));
    ir_else(b, is_old);
    Value *grown = end_rows(b, kernel, ir_end_if(b, is_old, VALUES(old), placeholders_like(b, VALUES(old))).items[0]);
    ir_else(b, is_full);
    Values chosen = ir_end_if(b, is_full, VALUES(grown, ir_index(b, 0)), VALUES(window.buffer, window.start));
    return (BufferWindow){chosen.items[0], chosen.items[1], window.length};
}

static void append(Resizer *z, const Node *store) {
    Rewriter *r = &z->r;
    Builder *b = &r->b;
    const Node *old = store->parent->owner, *branch = operand(store, 0)->node;
    Value *total = copy_of(r, operand(old, 0)), *length = copy_of(r, right_of(operand(branch, 0)));
    EACH (result, store->results)
        z->windows[result->id] = with_room(b, window_of(z, source_of(result)), total);
    Value *added = ir_binary(b, OP_MAX, ir_binary(b, OP_SUB, total, length), ir_index(b, 0));
    EACH (result, store->results) {
        BufferWindow *window = &z->windows[result->id];
        Node *kernel = begin_rows(b, added, window->buffer);
        Values index = index_in_buffer(b, (BufferWindow){.start = length}, kernel->body->parameters);
        set_copies(r, old->body->parameters, index);
        EACH (node, old->body->nodes) {
            if (node == branch)
                set_copies(r, branch->results, copy_region(r, branch->otherwise, NO_VALUES));
            else if (node != store)
                rewrite_node(r, node);
        }
        Values placed =
            ir_permute(b, VALUES(copy_of(r, operand(store, result_at))), VALUES(window->buffer), ir_bool(b, true),
                       index_in_buffer(b, *window, index), NULL, (Traits){.distinct = true});
        ir_end_kernel(b, kernel);
        *window = (BufferWindow){placed.items[0], window->start, total};
    }
}

// The start of an empty slice may be anything, so its window goes back to the front.
static void slice(Resizer *z, const Node *store) {
    Rewriter *r = &z->r;
    Builder *b = &r->b;
    const Node *kernel = store->parent->owner;
    Value *length = copy_of(r, operand(kernel, 0)), *zero = ir_index(b, 0);
    EACH (result, store->results) {
        Affine form = affine_of(operand(operand(store, result_at)->node, 1), kernel->body);
        form = affine_without(form, find_summand(&form, kernel->body->parameters.items[0]));
        BufferWindow window = window_of(z, source_of(result));
        Value *start = ir_binary(b, OP_ADD, window.start, copy_of_form(r, &form));
        start = ir_select(b, ir_binary(b, OP_GT, length, zero), start, zero);
        z->windows[result->id] = (BufferWindow){window.buffer, start, length};
    }
}

static void update(Resizer *z, const Node *permute) {
    Rewriter *r = &z->r;
    BufferWindow window = window_of(z, permute_targets(permute).items[0]);
    Values values = copies_of(r, sink_values(permute));
    Values index = index_in_buffer(&r->b, window, copies_of(r, permute_index(permute)));
    window.buffer = ir_permute(&r->b, values, VALUES(window.buffer), copy_of(r, sink_keep(permute)), index,
                               copy_operator(r, permute, values), permute->traits)
                        .items[0];
    z->windows[permute->results.items[0]->id] = window;
}

// The copies of `values`, which are to become `fields`. Each window's buffer has its place, and the starts and lengths
// come at the end.
static Values pass_windows(Resizer *z, Values values, Values fields) {
    Arena *arena = z->r.b.arena;
    Values passed = {0}, ranges = {0};
    EACH (value, values) {
        bool is_window = z->is_window[fields.items[value_at]->id];
        BufferWindow window = is_window ? window_of(z, value) : (BufferWindow){copy_of(&z->r, value)};
        PUSH(arena, passed, window.buffer);
        if (is_window)
            ranges = values_join(arena, ranges, VALUES(window.start, window.length));
    }
    return values_join(arena, passed, ranges);
}

// Takes what pass_windows() made for `fields` as the copies of `values`.
static void receive_windows(Resizer *z, Values values, Values fields, Values passed) {
    Value **range = passed.items + fields.count;
    EACH (value, values) {
        Value *copy = passed.items[value_at];
        if (z->is_window[fields.items[value_at]->id]) {
            z->windows[value->id] = (BufferWindow){copy, range[0], range[1]};
            range += 2;
            copy = z->is_window[value->id] ? copy : leave_window(z, value);
        }
        set_copies(&z->r, VALUES(value), VALUES(copy));
    }
}

static Values copy_passing(Resizer *z, const Region *region, Values fields) {
    EACH (node, region->nodes)
        rewrite_node(&z->r, node);
    return pass_windows(z, region->yields, fields);
}

static void copy_branch(Resizer *z, const Node *node) {
    Builder *b = &z->r.b;
    Node *branch = ir_begin_if(b, copy_of(&z->r, operand(node, 0)));
    Values yes = copy_passing(z, node->body, node->results);
    ir_else(b, branch);
    Values no = copy_passing(z, node->otherwise, node->results);
    receive_windows(z, node->results, node->results, ir_end_if(b, branch, yes, no));
}

static void copy_loop(Resizer *z, const Node *node) {
    Rewriter *r = &z->r;
    Values state = loop_state(node), initial = pass_windows(z, loop_initial(node), state);
    Node *loop = ir_begin_loop(&r->b, node->op == OP_FOR ? copy_of(r, operand(node, 0)) : NULL, initial, NULL);
    set_copies(r, values_slice(node->body->parameters, 0, node->op == OP_FOR), loop->body->parameters);
    receive_windows(z, state, state, loop_state(loop));
    Values results = ir_end_loop(&r->b, loop, copy_passing(z, node->body, state));
    r->b.site = node->site;
    receive_windows(z, node->results, state, results);
}

static bool any_window(const Resizer *z, Values values) {
    EACH (value, values)
        if (z->is_window[value->id])
            return true;
    return false;
}

static void copy_use(Resizer *z, const Node *node) {
    Rewriter *r = &z->r;
    BufferWindow window = window_of(z, operand(node, 0));
    Value *result;
    if (node->op == OP_READ)
        result = ir_read(&r->b, window.buffer, index_in_buffer(&r->b, window, copies_of(r, read_index(node))));
    else
        result = node->traits.axis ? ir_dim(&r->b, window.buffer, node->traits.axis) : window.length;
    set_copies(r, node->results, VALUES(result));
}

static bool resize_node(Rewriter *r, const Node *node) {
    Resizer *z = (Resizer *)r;
    const Node *sink = node->op == OP_KERNEL ? only_sink(node) : NULL;
    if (sink && sink->op == OP_STORE && any_window(z, sink->results))
        (resizing_of(node) == SLICES ? slice : append)(z, sink);
    else if (node->op == OP_PERMUTE && any_window(z, node->results))
        update(z, node);
    else if (node->op == OP_IF && any_window(z, node->results))
        copy_branch(z, node);
    else if (is_loop(node) && any_window(z, loop_state(node)))
        copy_loop(z, node);
    else if ((node->op == OP_READ || node->op == OP_DIM) && z->is_window[operand(node, 0)->id])
        copy_use(z, node);
    else
        return false;
    return true;
}

Function *resize_in_place(Arena *arena, Function *function) {
    if (!any_node(function->body, is_loop))
        return NULL;
    int count = function->value_count;
    Resizer z = {.r = {.hook = resize_node, .faithful = true},
                 .arena = arena,
                 .switches = function->switches,
                 .fixed_axes = find_fixed_axes(arena, function),
                 .whole_uses = count_whole_uses(arena, function),
                 .is_window = NEW_ARRAY(arena, bool, count),
                 .visitors = NEW_ARRAY(arena, const Region *, count)};
    walk_region(function->body, find_windows, &z);
    z.windows = z.has_windows ? NEW_ARRAY(arena, BufferWindow, count) : NULL;
    return z.has_windows ? rewrite(&z.r, arena, function) : NULL;
}
