// Folds and permutes whose order matters, in a kernel that is not cut along its first axis, as over `transpose(a)`.
//
// The blocks then take turns: for each index of the axes before the cut one, every block has a stretch of elements. The
// stretches with one such index make a stripe. Each stripe is combined from block to block by itself, and the stripes
// are combined with each other only at the end.
#include "lib/blocks/splitter.h"

Value *stripe_number(Splitter *s) {
    return ir_flatten_index(&s->r.b, outer_index(s), outer_sizes(s));
}

// ---- Folds ----

// The arrays must not be empty.
static Values fold_arrays(Splitter *s, const Node *fold, Values arrays, Traits traits) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, arrays.items[0]->shape, NULL);
    Values values = read_each(s, arrays, kernel->body->parameters);
    Values results = ir_fold(b, values, NO_VALUES, copy_operator(&s->r, fold, values), traits);
    ir_end_kernel(b, kernel);
    return results;
}

static Values fold_later_axes(Splitter *s, const Node *fold, Values arrays, int kept) {
    while (arrays.items[0]->rank > kept)
        arrays = fold_arrays(s, fold, arrays, (Traits){.whole = !kept});
    return arrays;
}

Values fold_rows_into_stripes(Splitter *s, const Node *fold, Values rows) {
    return fold_later_axes(s, fold, rows, s->piece->reach.axis);
}

Partial fold_stripes(Splitter *s, const Node *fold, Partial stripes, int kept) {
    Builder *b = &s->r.b;
    Values stand_ins = {0};
    EACH (result, fold->results)
        PUSH(b->arena, stand_ins, zero_like(s, result));
    stand_ins = filled(s, stand_ins, values_slice(stripes.fields.items[0]->shape, 0, kept));
    Node *branch = ir_begin_if(b, stripes.present);
    Values fields = fold_later_axes(s, fold, stripes.fields, kept);
    return (Partial){stripes.present, ir_end_if(b, branch, fields, stand_ins)};
}

// ---- Permutes in a stream ----
// Each stripe has a flattened target of its own, with a first field that says which places have had an update.

static Values targets_of(Splitter *s, const Node *permute) {
    return copies_of(&s->r, permute_targets(permute));
}

Values empty_stripes(Splitter *s, const Node *permute) {
    Builder *b = &s->r.b;
    Values fields = {0}, targets = targets_of(s, permute);
    PUSH(b->arena, fields, ir_bool(b, false));
    EACH (target, targets)
        PUSH(b->arena, fields, zero_like(s, target));
    Value *stripes = ir_product(b, outer_sizes(s)), *places = ir_product(b, targets.items[0]->shape);
    return filled(s, fields, VALUES(stripes, places));
}

// From within the kernel's body: the permute's operator, on such flagged `fields`.
static Region *flagged_operator(Splitter *s, const Node *permute, Values fields) {
    Builder *b = &s->r.b;
    Region *body = b->region;
    ir_resume(b, body->parent);
    Region *combine = ir_begin_operator(b, fields);
    Partial left = unflatten_partial(values_slice(combine->parameters, 0, fields.count));
    Partial right = unflatten_partial(values_from(combine->parameters, fields.count));
    ir_end_operator(b, combine, flatten_partial(s, combine_shares(s, permute, left, right)));
    ir_resume(b, body);
    return combine;
}

Values permute_into_stripes(Splitter *s, const Node *permute, Value *keep, Values index, Values values) {
    Builder *b = &s->r.b;
    const Value *target = targets_of(s, permute).items[0];
    guard_index(s, target, index, keep);
    Values fields = flatten_partial(s, (Partial){ir_bool(b, true), values});
    Value *stripe = stripe_number(s), *place = ir_flatten_index(b, index, target->shape);
    Region *combine = permute->body ? flagged_operator(s, permute, fields) : NULL;
    return ir_permute(b, fields, s->shares[permute->id].targets, keep, VALUES(stripe, place), combine, permute->traits);
}

Values apply_stripes(Splitter *s, const Node *permute, Values stripes) {
    Builder *b = &s->r.b;
    Values targets = targets_of(s, permute), shape = targets.items[0]->shape;
    Node *kernel = ir_begin_kernel(b, shape, NULL);
    Value *place = ir_flatten_index(b, kernel->body->parameters, shape);
    Node *loop = ir_begin_for(b, length_of(stripes.items[0]), read_each(s, targets, kernel->body->parameters));
    Partial update = unflatten_partial(read_each(s, stripes, VALUES(loop->body->parameters.items[0], place)));
    Partial updated = combine_shares(s, permute, (Partial){ir_bool(b, true), loop_state(loop)}, update);
    return end_storing(b, kernel, ir_end_loop(b, loop, updated.fields));
}
