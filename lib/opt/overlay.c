// An update to a box of an array can be a map over the whole of it:
//
//     a[s:t] = b        generate(len(a), |i| if s <= i && i < t { b[i - s] } else { a[i] })
//
// That saves a pass wherever `a` would have been copied or has just been made, and the map can fuse like any other. So
// a stencil that is written with slices, and then has its edges set, becomes one kernel.
#include "lib/opt/passes.h"

#include "lib/opt/measure.h"
#include "lib/opt/rewrite.h"

enum {
    MOST_MARGIN = 8, // places along one axis that a nearly whole box leaves out
    MOST_LAYERS = 6, // of updates in one map, each of which is a test for every element
    MOST_COST = 100, // of an element of a small box; tiles are sized as if every element cost as much
};

typedef struct Overlayer {
    Rewriter r;
    int *uses, *layers; // by array
} Overlayer;

// Along each axis of the target. Where `counters` is NULL the box has one place.
typedef struct Box {
    const Value *starts[MAX_RANK], *counters[MAX_RANK]; // a NULL start is 0
} Box;

static const Node *lone_update(const Node *kernel) {
    const Node *update = NULL;
    EACH (node, kernel->body->nodes) {
        if (node->op >= OP_SCAN && (update || node->op != OP_PERMUTE))
            return NULL;
        update = node->op == OP_PERMUTE ? node : update;
    }
    return update && update->traits.distinct && !update->body && is_integer(sink_keep(update), true) ? update : NULL;
}

static bool is_counter_of(const Node *kernel, const Value *value) {
    return !value->node && value->region == kernel->body;
}

static bool find_box(const Node *kernel, Values index, Box *box) {
    int counters = 0;
    EACH (coordinate, index) {
        for (int part = 0; part < (made_by(coordinate, OP_ADD) ? 2 : 1); part++) {
            const Value *term = made_by(coordinate, OP_ADD) ? operand(coordinate->node, part) : coordinate;
            if (is_counter_of(kernel, term) && term->position == counters)
                box->counters[coordinate_at] = term, counters++;
            else if (is_within(term, kernel->body))
                return false;
            else
                box->starts[coordinate_at] = box->starts[coordinate_at] ? coordinate : term;
        }
    }
    return counters == kernel_sizes(kernel).count;
}

// ---- When it pays ----

static bool is_nearly(const Value *size, const Value *length) {
    if (is_constant(size) && is_constant(length))
        return constant_of(size).i > constant_of(length).i / 2 &&
               constant_of(size).i >= constant_of(length).i - MOST_MARGIN;
    Range margin =
        made_by(size, OP_ADD) && operand(size->node, 0) == length ? operand(size->node, 1)->range : (Range){1, 1};
    return size == length || (margin.low >= -MOST_MARGIN && margin.high <= 0);
}

static bool is_nearly_whole(const Box *box, const Value *target) {
    EACH (length, target->shape)
        if (!box->counters[length_at] || !is_nearly(counter_limit(box->counters[length_at]), length))
            return false;
    return true;
}

// Whether the map that makes it could be computed inside this one.
static bool is_fresh(const Overlayer *o, const Node *update, const Value *target) {
    const Value *copy = o->r.copies[target->id];
    if (!made_by(copy, OP_STORE) || target->region != update->parent->parent || o->uses[target->id] != 1)
        return false;
    const Node *maker = copy->node->parent->owner;
    return is_plain_map(maker) && sinks_of(maker).count == update->results.count && o->layers[target->id] < MOST_LAYERS;
}

static bool pays(const Overlayer *o, const Node *update, const Box *box) {
    Weight weight = weigh_region(update->parent);
    bool is_light = !weight.kernels && !weight.loops && !weight.calls && weight.cost <= MOST_COST;
    EACH (target, permute_targets(update)) {
        bool is_argument = !target->node && !target->region->owner;
        if (!is_nearly_whole(box, target) && !(is_light && (is_argument || is_fresh(o, update, target))))
            return false;
    }
    return true;
}

// ---- The rewrite ----

// Whether `index` is in the box. The old kernel's counters then stand for its place there.
static Value *enter_box(Rewriter *r, const Box *box, Values index) {
    Builder *b = &r->b;
    Value *inside = ir_bool(b, true);
    EACH (place, index) {
        Value *start = box->starts[place_at] ? copy_of(r, box->starts[place_at]) : ir_index(b, 0);
        const Value *counter = box->counters[place_at];
        if (!counter) {
            inside = ir_binary(b, OP_AND, inside, ir_binary(b, OP_EQ, place, start));
            continue;
        }
        Value *end = ir_binary(b, OP_ADD, copy_of(r, counter_limit(counter)), start);
        inside = ir_binary(b, OP_AND, inside,
                           ir_binary(b, OP_AND, ir_binary(b, OP_GE, place, start), ir_binary(b, OP_LT, place, end)));
        r->copies[counter->id] = ir_binary(b, OP_SUB, place, start);
    }
    return inside;
}

static Values overlay(Rewriter *r, const Node *update, const Box *box) {
    Builder *b = &r->b;
    Values old = copies_of(r, permute_targets(update));
    Node *kernel = ir_begin_kernel(b, old.items[0]->shape, NULL);
    Node *branch = ir_begin_if(b, enter_box(r, box, kernel->body->parameters));
    EACH (node, update->parent->nodes)
        if (node != update)
            rewrite_node(r, node);
    ir_else(b, branch);
    EACH (target, old)
        old.items[target_at] = ir_read(b, target, kernel->body->parameters);
    Values results = ir_store(b, ir_end_if(b, branch, copies_of(r, sink_values(update)), old), NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return results;
}

static bool overlay_node(Rewriter *r, const Node *node) {
    Overlayer *o = (Overlayer *)r;
    const Node *update = node->op == OP_KERNEL && !enclosing_kernel(node->parent) ? lone_update(node) : NULL;
    Box box = {0};
    if (!update || !find_box(node, permute_index(update), &box) || !pays(o, update, &box))
        return false;
    set_copies(r, update->results, overlay(r, update, &box));
    EACH (result, update->results)
        o->layers[result->id] = o->layers[permute_targets(update).items[result_at]->id] + 1;
    return true;
}

static void count_values(Overlayer *o, Values values) {
    EACH (value, values)
        o->uses[value->id]++;
}

static void note_uses(const Node *node, void *state) {
    count_values(state, node->operands);
    count_values(state, node->body ? node->body->yields : NO_VALUES);
    count_values(state, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

Function *overlay_updates(Arena *arena, Function *function) {
    Overlayer o = {{.hook = overlay_node},
                   NEW_ARRAY(arena, int, function->value_count),
                   NEW_ARRAY(arena, int, function->value_count)};
    walk_region(function->body, note_uses, &o);
    count_values(&o, function->body->yields);
    return rewrite(&o.r, arena, function);
}
