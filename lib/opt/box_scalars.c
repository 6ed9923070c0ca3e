// Keeps on a GPU the totals that only later kernels need, so that the host does not wait for them. Such a total is a
// box: an array of one element. The arithmetic on it moves into each kernel that uses the outcome.
//
//     s = fold(...);  t = a / s;  kernel { ... t ... }   ->   box = fold(...);  kernel { t = a / box[0]; ... t ... }
//
// A loop carries boxes in place of such scalars, so the host can queue all the trips of an iterative solver at once.
// The elements that a loop reads stay on the device in the same way.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// A value that takes more operations than this gets a box of its own, so that no kernel repeats them.
enum { MOST_REPEATED = 16 };

typedef struct ScalarFacts {
    bool is_for_host; // it decides a size, a branch or a check, is a result, or leads to one that does
    bool is_on_device;
    int operations; // that a kernel needs to make it from boxes
    int brought_to; // the latest kernel that has it
    Value *box;
} ScalarFacts;

typedef struct Boxer {
    Rewriter r;
    ScalarFacts *facts; // by value
    FreeFinder finder;
    int kernels; // so far
    bool has_changed;
} Boxer;

static bool is_step(const Node *node) {
    return !enclosing_kernel(node->parent);
}

static bool any_on_device(const Boxer *x, Values values) {
    EACH (value, values)
        if (x->facts[value->id].is_on_device)
            return true;
    return false;
}

// ---- What the host needs ----

static void need_on_host(Boxer *x, Values values) {
    EACH (value, values) {
        x->has_changed |= !x->facts[value->id].is_for_host;
        x->facts[value->id].is_for_host = true;
    }
}

static void need_operands_on_host(const Node *node, void *state) {
    need_on_host(state, node->operands);
    need_on_host(state, node->body ? node->body->yields : NO_VALUES);
    need_on_host(state, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

// Seeds and operators cannot see what a kernel's body makes.
static void find_needs_in_kernel(const Node *node, void *state) {
    if (node->op == OP_FOLD || node->op == OP_SCAN)
        need_on_host(state, sink_seeds(node));
    if (is_collective(node) && node->body) {
        need_on_host(state, node->body->yields);
        walk_region(node->body, need_operands_on_host, state);
    }
}

// An integer may be a size, on which a schedule depends.
static bool stays_on_host(const Boxer *x, const Value *value) {
    return x->facts[value->id].is_for_host || value->rank || type_in(value->type, INTEGERS);
}

static void find_needs(Boxer *x, const Region *region) {
    EACH_REVERSED (node, region ? region->nodes : (Nodes){0}) {
        if (node->op == OP_KERNEL) {
            walk_region(node->body, find_needs_in_kernel, x);
            continue;
        }
        if (node->op == OP_TEST)
            need_on_host(x, VALUES(operand(node, 0)));
        else if (!is_loop(node) && (!is_scalar_op(node->op) || stays_on_host(x, node->results.items[0])))
            need_operands_on_host(node, x);
        find_needs(x, node->body);
        find_needs(x, node->otherwise);
        EACH (state, is_loop(node) ? loop_state(node) : NO_VALUES)
            if (stays_on_host(x, state))
                need_on_host(x, VALUES(loop_initial(node).items[state_at], node->body->yields.items[state_at]));
    }
}

// ---- What stays on the device ----

static void keep_on_device(Boxer *x, Values values) {
    EACH (value, values) {
        x->has_changed |= !x->facts[value->id].is_on_device;
        x->facts[value->id].is_on_device = true;
    }
}

// A kernel with others inside may be run by the host, an element at a time.
static bool can_box(const Boxer *x, const Node *fold) {
    const Region *body = fold->parent;
    bool can = fold->op == OP_FOLD && fold->traits.whole && is_step(body->owner);
    EACH (total, fold->results)
        can &= !stays_on_host(x, total);
    return can && !weigh_region(body).kernels;
}

// The body of the innermost loop around `region`, or NULL.
static const Region *loop_around(const Region *region) {
    return !region->owner ? NULL : is_loop(region->owner) ? region : loop_around(region->parent);
}

static bool is_resident(const Boxer *x, const Node *node) {
    if (node->op == OP_FOLD)
        return can_box(x, node);
    if (!is_step(node))
        return false;
    if (node->op == OP_READ) // the host would wait for it in every trip
        return loop_around(node->parent) && !stays_on_host(x, node->results.items[0]);
    return is_scalar_op(node->op) && any_on_device(x, node->operands);
}

static void find_residents(const Node *node, void *state) {
    Boxer *x = state;
    if (is_resident(x, node))
        keep_on_device(x, node->results);
    EACH (carried, is_loop(node) && is_step(node) ? loop_state(node) : NO_VALUES)
        if (any_on_device(x, VALUES(loop_initial(node).items[carried_at], node->body->yields.items[carried_at])))
            keep_on_device(x, VALUES(carried));
}

// ---- The rewrite ----

// Gives `value` a copy in the kernel that is being built.
static void bring_in(Boxer *x, const Value *value) {
    ScalarFacts *facts = &x->facts[value->id];
    if (!facts->is_on_device || facts->brought_to == x->kernels)
        return;
    facts->brought_to = x->kernels;
    if (facts->box) {
        x->r.copies[value->id] = ir_read(&x->r.b, facts->box, VALUES(ir_index(&x->r.b, 0)));
        return;
    }
    EACH (part, value->node->operands)
        bring_in(x, part);
    copy_node(&x->r, value->node);
}

static Value *box_of(Boxer *x, const Value *value) {
    Builder *b = &x->r.b;
    if (x->facts[value->id].box)
        return x->facts[value->id].box;
    Node *kernel = ir_begin_kernel(b, VALUES(ir_index(b, 1)), NULL);
    x->kernels++;
    bring_in(x, value);
    Values box = ir_store(b, VALUES(copy_of(&x->r, value)), NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return box.items[0];
}

// The builder would take a read that is known to be in range out of the kernel, unless it depended on the kernel's
// index.
static Value *box_element(Boxer *x, const Node *read) {
    Builder *b = &x->r.b;
    Values index = copies_of(&x->r, read_index(read));
    Node *kernel = ir_begin_kernel(b, VALUES(ir_index(b, 1)), NULL);
    index.items[0] = ir_binary(b, OP_ADD, index.items[0], kernel->body->parameters.items[0]);
    Value *element = ir_read(b, copy_of(&x->r, operand(read, 0)), index);
    Value *box = ir_store(b, VALUES(element), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(b, kernel);
    return box;
}

// A read of the loop's own array is made at once, since that may be updated before the value is used.
static void put_off(Boxer *x, const Node *node) {
    const Value *result = node->results.items[0];
    ScalarFacts *facts = &x->facts[result->id];
    facts->operations = 1;
    EACH (part, node->operands)
        facts->operations += x->facts[part->id].box ? 0 : x->facts[part->id].operations;
    if (node->op == OP_READ && is_within(operand(node, 0), loop_around(node->parent)))
        facts->box = box_element(x, node);
    else if (facts->operations > MOST_REPEATED)
        facts->box = box_of(x, result);
}

static void box_fold(Boxer *x, const Node *fold) {
    Node boxed = *fold;
    boxed.traits.boxed = true;
    copy_node(&x->r, &boxed);
    EACH (total, fold->results)
        x->facts[total->id].box = copy_of(&x->r, total);
}

static Values box_carried(Boxer *x, const Node *loop, Values values) {
    Values copies = {0};
    EACH (state, loop_state(loop)) {
        const Value *value = values.items[state_at];
        PUSH(x->r.b.arena, copies, x->facts[state->id].is_on_device ? box_of(x, value) : copy_of(&x->r, value));
    }
    return copies;
}

static void carry_boxes(Boxer *x, const Node *node) {
    Rewriter *r = &x->r;
    unsigned *fixed_axes = r->fixed_axes[node->id];
    EACH (state, loop_state(node))
        fixed_axes[state_at] |= x->facts[state->id].is_on_device;
    Value *count = node->op == OP_FOR ? copy_of(r, operand(node, 0)) : NULL;
    Node *loop = ir_begin_loop(&r->b, count, box_carried(x, node, loop_initial(node)), fixed_axes);
    EACH (state, loop_state(node))
        x->facts[state->id].box = x->facts[state->id].is_on_device ? loop_state(loop).items[state_at] : NULL;
    copy_region(r, node->body, loop->body->parameters);
    Values results = ir_end_loop(&r->b, loop, box_carried(x, node, node->body->yields));
    EACH (state, loop_state(node)) {
        Value *result = results.items[state_at];
        r->copies[node->results.items[state_at]->id] =
            x->facts[state->id].is_on_device ? ir_read(&r->b, result, VALUES(ir_index(&r->b, 0))) : result;
    }
}

static bool box_node(Rewriter *r, const Node *node) {
    Boxer *x = (Boxer *)r;
    const Node *owner = node->parent->owner;
    if (owner && owner->op == OP_KERNEL && is_step(owner) && node == node->parent->nodes.items[0]) {
        x->kernels++;
        Values used = free_values(&x->finder, owner);
        EACH (value, used)
            bring_in(x, value);
    }
    if (is_loop(node) && any_on_device(x, loop_state(node)))
        carry_boxes(x, node);
    else if (any_on_device(x, node->results))
        (node->op == OP_FOLD ? box_fold : put_off)(x, node);
    else
        return false;
    return true;
}

Function *box_scalars(Arena *arena, Function *function) {
    Boxer x = {{.hook = box_node, .faithful = true},
               NEW_ARRAY(arena, ScalarFacts, function->value_count),
               free_finder(arena, function)};
    need_on_host(&x, function->body->yields);
    do {
        x.has_changed = false;
        find_needs(&x, function->body);
    } while (x.has_changed);
    walk_region(function->body, find_residents, &x);
    if (!x.has_changed || !take_switch(function->switches, SWITCH_GPU_BOXED_SCALARS))
        return NULL;
    while (x.has_changed) {
        x.has_changed = false;
        walk_region(function->body, find_residents, &x);
    }
    return rewrite(&x.r, arena, function);
}
