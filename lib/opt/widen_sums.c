// Has a permute add up f32s in f64, and round once. A place may get any number of terms, one after another, and an f32
// total would stall once it dwarfed them.
//
//     result = f32(permute(f64(target), index, f64(value), +))
//
// That takes time for every place. A few updates of a large target widen only the places they meet:
//
//     wide = permute(scatter(blank, index, f64(target[index])), index, f64(value), +)
//     result = scatter(target, index, f32(wide[index]))
#include "lib/opt/passes.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"
#include "lib/opt/rewrite.h"

enum {
    FEW_TERMS = 96,         // an f32 total of this many is within the language's bound
    PLACES_PER_UPDATE = 16, // from here it is quicker to widen only the places that are met
};

static bool needs_widening(const Node *permute, int field) {
    return sums_floats(permute->body, field) && permute->results.items[field]->type == PLICA_F32;
}

static bool has_few_elements(const Node *kernel) {
    int64_t most = 1;
    EACH (size, kernel_sizes(kernel))
        most = saturating_product(most, larger(size->range.high, 0));
    return most <= FEW_TERMS;
}

static const Node *narrow_sum_of(const Node *kernel) {
    if (kernel->op != OP_KERNEL || has_few_elements(kernel))
        return NULL;
    EACH (node, kernel->body->nodes)
        if (node->op == OP_PERMUTE && !node->traits.distinct && needs_compensation(node->body))
            for (int field = 0; field < node->results.count; field++)
                if (needs_widening(node, field))
                    return node;
    return NULL;
}

static void note_narrow_sum(const Node *node, void *found) {
    *(bool *)found |= narrow_sum_of(node) != NULL;
}

bool has_narrow_sums(const Function *function) {
    bool found = false;
    walk_region(function->body, note_narrow_sum, &found);
    return found;
}

// ---- What both forms share ----

static Value *converted_array(Builder *b, Value *array, Type type) {
    Node *kernel = ir_begin_kernel(b, array->shape, NULL);
    Value *element = ir_cast(b, type, ir_read(b, array, kernel->body->parameters));
    Values converted = ir_store(b, VALUES(element), NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return converted.items[0];
}

// From within a kernel: the permute again, into these targets, some of which are wider than its own.
static Values permute_widely(Builder *b, const Node *permute, Values values, Values targets, Value *keep,
                             Values index) {
    Values fields = values_join(b->arena, values, NO_VALUES);
    EACH (value, values)
        fields.items[value_at] = ir_cast(b, targets.items[value_at]->type, value);
    Region *body = b->region;
    ir_resume(b, body->parent);
    Region *combine = ir_begin_operator(b, fields);
    Values yields = values_join(b->arena, fields, NO_VALUES);
    for (int field = 0; field < fields.count; field++)
        yields.items[field] = ir_binary(b, field_operator(permute->body, field), combine->parameters.items[field],
                                        combine->parameters.items[fields.count + field]);
    ir_end_operator(b, combine, yields);
    ir_resume(b, body);
    return ir_permute(b, fields, targets, keep, index, combine, permute->traits);
}

// Copies the permute's kernel but for the permute itself, and leaves it open.
static Node *copy_all_but(Rewriter *r, const Node *permute) {
    const Node *old = permute->parent->owner;
    Node *kernel = ir_begin_kernel(&r->b, copies_of(r, kernel_sizes(old)), NULL);
    set_copies(r, old->body->parameters, kernel->body->parameters);
    EACH (node, old->body->nodes)
        if (node != permute)
            rewrite_node(r, node);
    r->b.site = permute->site;
    return kernel;
}

// ---- Every place ----

static void widen_every_place(Rewriter *r, const Node *permute) {
    Builder *b = &r->b;
    Values targets = copies_of(r, permute_targets(permute));
    EACH (target, targets)
        if (needs_widening(permute, target_at))
            targets.items[target_at] = converted_array(b, target, PLICA_F64);
    Node *kernel = copy_all_but(r, permute);
    Values wide = permute_widely(b, permute, copies_of(r, sink_values(permute)), targets,
                                 copy_of(r, sink_keep(permute)), copies_of(r, permute_index(permute)));
    ir_end_kernel(b, kernel);
    Values results = values_join(b->arena, wide, NO_VALUES);
    EACH (result, wide)
        if (needs_widening(permute, result_at))
            results.items[result_at] = converted_array(b, result, PLICA_F32);
    set_copies(r, permute->results, results);
}

// ---- Only the places that are met ----

// The updates, in arrays. One that is not kept adds nothing to the first place.
typedef struct Updates {
    Values sizes, values, index;
} Updates;

static Updates store_updates(Rewriter *r, const Node *permute) {
    Builder *b = &r->b;
    Node *kernel = copy_all_but(r, permute);
    Value *keep = copy_of(r, sink_keep(permute));
    Values values = copies_of(r, sink_values(permute)), index = copies_of(r, permute_index(permute));
    EACH (value, values) {
        Scalar identity = scalar_identity(field_operator(permute->body, value_at), value->type);
        values.items[value_at] = ir_select(b, keep, value, ir_constant(b, value->type, identity));
    }
    EACH (coordinate, index)
        index.items[coordinate_at] = ir_select(b, keep, coordinate, ir_index(b, 0));
    Values stored = ir_store(b, values_join(b->arena, values, index), NO_VALUES, (Traits){.kept = true});
    ir_end_kernel(b, kernel);
    return (Updates){kernel_sizes(kernel), values_slice(stored, 0, values.count), values_from(stored, values.count)};
}

// `to`, with the elements of `from` at the places that the updates meet.
static Value *convert_places(Builder *b, const Updates *updates, Value *from, Value *to) {
    Node *kernel = ir_begin_kernel(b, updates->sizes, NULL);
    Values place = ir_read_each(b, updates->index, kernel->body->parameters);
    Value *element = ir_cast(b, to->type, ir_read(b, from, place));
    Values placed =
        ir_permute(b, VALUES(element), VALUES(to), ir_bool(b, true), place, NULL, (Traits){.any_order = true});
    ir_end_kernel(b, kernel);
    return placed.items[0];
}

static void widen_places_met(Rewriter *r, const Node *permute) {
    Builder *b = &r->b;
    Updates updates = store_updates(r, permute);
    Values narrow = copies_of(r, permute_targets(permute)), targets = values_join(b->arena, narrow, NO_VALUES);
    EACH (target, narrow)
        if (needs_widening(permute, target_at))
            targets.items[target_at] = convert_places(b, &updates, target, ir_blank(b, PLICA_F64, target->shape));
    Node *kernel = ir_begin_kernel(b, updates.sizes, NULL);
    Values wide = permute_widely(b, permute, ir_read_each(b, updates.values, kernel->body->parameters), targets,
                                 ir_bool(b, true), ir_read_each(b, updates.index, kernel->body->parameters));
    ir_end_kernel(b, kernel);
    Values results = values_join(b->arena, wide, NO_VALUES);
    EACH (result, wide)
        if (needs_widening(permute, result_at))
            results.items[result_at] = convert_places(b, &updates, result, narrow.items[result_at]);
    set_copies(r, permute->results, results);
}

// ---- Either ----

// Whether each target is made just before from no other array, so that it can as well be made wide.
static bool has_new_targets(const Node *permute) {
    EACH (target, permute_targets(permute)) {
        bool is_made = made_by(target, OP_STORE) || made_by(target, OP_LITERAL);
        if (!is_made || target->region != permute->parent->parent)
            return false;
        if (made_by(target, OP_STORE) && weigh_region(target->node->parent).reads)
            return false;
    }
    return true;
}

// An f32 total of very few terms needs no widening. Inside a kernel, that is not worth a third copy of the code.
static void widen_few(Rewriter *r, const Node *permute, Value *updates) {
    Builder *b = &r->b;
    const Node *kernel = permute->parent->owner;
    if (enclosing_kernel(kernel->parent)) {
        widen_places_met(r, permute);
        return;
    }
    Values results = results_of(b->arena, kernel);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_LE, updates, ir_index(b, FEW_TERMS)));
    copy_node(r, kernel);
    Values narrow = copies_of(r, results);
    ir_else(b, branch);
    widen_places_met(r, permute);
    set_copies(r, results, ir_end_if(b, branch, narrow, copies_of(r, results)));
}

static bool widen_node(Rewriter *r, const Node *node) {
    Builder *b = &r->b;
    const Node *permute = narrow_sum_of(node);
    if (!permute)
        return false;
    if (has_new_targets(permute)) {
        widen_every_place(r, permute);
        return true;
    }
    Value *places = ir_product(b, copy_of(r, permute_targets(permute).items[0])->shape);
    Value *updates = ir_product(b, copies_of(r, kernel_sizes(node)));
    Value *few = ir_binary(b, OP_LT, updates, ir_binary(b, OP_DIV, places, ir_index(b, PLACES_PER_UPDATE)));
    Values results = results_of(b->arena, node);
    Node *branch = ir_begin_if(b, few);
    widen_few(r, permute, updates);
    Values sparse = copies_of(r, results);
    ir_else(b, branch);
    widen_every_place(r, permute);
    set_copies(r, results, ir_end_if(b, branch, sparse, copies_of(r, results)));
    return true;
}

Function *widen_sums(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = widen_node}, arena, function);
}

static bool widen_whole_node(Rewriter *r, const Node *node) {
    const Node *permute = narrow_sum_of(node);
    if (permute)
        widen_every_place(r, permute);
    return permute;
}

Function *widen_whole_sums(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = widen_whole_node}, arena, function);
}
