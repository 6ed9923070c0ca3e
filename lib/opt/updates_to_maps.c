// An update to a box of an array can be a map over the whole of it:
//
//     a[s:t] = b        generate(len(a), |i| if s <= i && i < t { b[i - s] } else { a[i] })
//
// That saves a pass wherever `a` would have been copied or has just been made, and the map can fuse like any other. So
// a stencil that is written with slices, and then has its edges set, becomes one kernel.
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/analysis/contraction.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/patches.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/ir/inout.h"
#include "lib/opt/rewrite.h"

enum {
    MOST_MARGIN = 8, // places along one axis that a nearly whole box leaves out
    MOST_LAYERS = 6, // of updates in one map, each of which is a test for every element
    MOST_COST = 100, // of an element of a small box; tiles are sized as if every element cost as much
};

typedef struct UpdateMapper {
    Rewriter r;
    int *uses;          // by value
    int *layers;        // by array: how many updates have gone into the map that makes it
    Nodes patches;      // which stay updates, so that a call in place need touch nothing else
    bool spares_inouts; // likewise
} UpdateMapper;

// ---- When it pays ----

// Whether `index` is `length` less at most `margin`. Of a constant length it must be the greater part.
static bool is_nearly(Affine index, const Value *length, int margin) {
    Affine end = affine_of(length, NULL);
    if (!index.count && !end.count)
        return index.constant > end.constant / 2 && index.constant >= end.constant - margin;
    return range_within(constant_difference(&index, &end), (Range){-margin, 0});
}

static bool is_nearly_whole(const Box *box, const Value *target, int margin) {
    EACH (length, target->shape) {
        const Value *counter = box->sides[length_at].counter;
        if (!counter || !is_nearly(affine_of(counter_limit(counter), NULL), length, margin))
            return false;
    }
    return true;
}

// Whether the new values had to be made first, because they read the target round about.
static bool needs_neighbours(Arena *arena, const Node *update, const Box *box, const Value *target) {
    EACH (value, sink_values(update)) {
        const Value *array = made_by(value, OP_READ) ? operand(value->node, 0) : NULL;
        if (!array || !made_by(array, OP_STORE))
            continue;
        Accesses accesses = list_accesses(arena, array->node->parent->owner);
        if (!spares_box(&accesses, target, box))
            return true;
    }
    return false;
}

// An axis may turn out to be hardly longer than the margin, and the box then small. A stencil's seldom is.
static bool is_stencil(Arena *arena, const Node *update, const Box *box, const Value *target) {
    if (needs_neighbours(arena, update, box, target))
        return is_nearly_whole(box, target, MOST_MARGIN);
    return weigh_region(update->parent).reads > 1 && is_nearly_whole(box, target, 2);
}

// Whether each side starts near an end of its axis. The interior of the map then has no tests for the box.
static bool starts_near_ends(const Box *box, const Value *target) {
    EACH (length, target->shape) {
        Affine start = box->sides[length_at].start;
        if (!range_within(affine_range(&start), (Range){0, MOST_MARGIN}) && !is_nearly(start, length, MOST_MARGIN))
            return false;
    }
    return true;
}

// Whether the map that makes `target` could be computed inside this one.
static bool is_fresh(const UpdateMapper *m, const Node *update, const Box *box, const Value *target) {
    const Value *copy = m->r.copies[target->id];
    if (!made_by(copy, OP_STORE) || target->region != update->parent->parent || m->uses[target->id] != 1)
        return false;
    const Node *maker = copy->node->parent->owner;
    return is_plain_map(maker) && sinks_of(maker).count == update->results.count &&
           m->layers[target->id] < (starts_near_ends(box, target) ? MOST_LAYERS : 1);
}

static bool pays(const UpdateMapper *m, const Node *update, const Box *box) {
    Weight weight = weigh_region(update->parent);
    bool is_light = is_straight_line(weight) && weight.cost <= MOST_COST;
    EACH (target, permute_targets(update)) {
        bool is_argument = !target->node && !target->region->owner;
        bool is_copied = is_argument && !(m->spares_inouts && is_inout(m->r.b.function, target));
        bool saves_pass = is_light && (is_copied || is_fresh(m, update, box, target));
        if (!saves_pass && !is_stencil(m->r.b.arena, update, box, target))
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
        Value *start = copy_of_form(r, &box->sides[place_at].start);
        const Value *counter = box->sides[place_at].counter;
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

static Values make_map(Rewriter *r, const Node *update, const Box *box) {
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

static bool map_update(Rewriter *r, const Node *node) {
    UpdateMapper *m = (UpdateMapper *)r;
    Box box;
    const Node *update = box_update(node, &box);
    // Under the map's branch, a contraction would lose its tiles.
    if (is_patch(m->patches, node) && may_apply(r, SWITCH_PATCH_ARGUMENTS))
        return false;
    if (!update || enclosing_kernel(node->parent) || likeness_to_contraction(node) != UNLIKE_CONTRACTION)
        return false;
    if (!pays(m, update, &box) || !may_apply(r, SWITCH_UPDATES_TO_MAPS))
        return false;
    set_copies(r, update->results, make_map(r, update, &box));
    EACH (result, update->results)
        m->layers[result->id] = m->layers[permute_targets(update).items[result_at]->id] + 1;
    return true;
}

static Function *map_updates(Arena *arena, Function *function, Nodes patches, bool spares_inouts) {
    UpdateMapper m = {{.hook = map_update},
                      count_all_uses(arena, function),
                      NEW_ARRAY(arena, int, function->value_count),
                      patches,
                      spares_inouts};
    return rewrite(&m.r, arena, function);
}

Function *turn_updates_into_maps(Arena *arena, Function *function) {
    return map_updates(arena, function, function->for_gpu ? (Nodes){0} : find_patches(arena, function), true);
}

Function *turn_patches_too_into_maps(Arena *arena, Function *function) {
    return map_updates(arena, function, (Nodes){0}, false);
}
