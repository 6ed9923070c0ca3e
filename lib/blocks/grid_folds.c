// Folds on a grid whose operator may not commute, and folds of several axes that keep others.
//
// In the order of the elements the blocks take turns, as in stripes.c. Each index of the axes before the last cut one
// has a stripe, whose blocks lie along one axis of the grid, and so in the order of their ranks:
//
//     stripes = all absent;
//     for (each stripe that crosses this block)
//         stripes[its index] = the fold of this block's stretch;
//     stripes = combine_among_ranks(stripes);
//     fold the stripes down to the axes that are kept;
//
// An operator that commutes needs a stripe only for each result. So does one that picks by a ranking, as argmax's does:
// it can take any two candidates, as long as it has the earlier on the left. Those therefore carry their positions.
#include "lib/analysis/combiners.h"
#include "lib/analysis/selection.h"
#include "lib/blocks/splitter.h"

typedef struct GridFold {
    const Node *sink;
    Values sizes;       // of the whole kernel
    Values origin, box; // where this block's part of it begins, and its sizes
    int kept;           // how many of its first axes the result has
    int striped;        // and how many pick a stripe
    bool has_positions; // as a last field
} GridFold;

// ---- Candidates with positions ----

static Values pick(Splitter *s, const Node *sink, Values earlier, Values later) {
    int width = sink->results.count;
    operate(s, sink, values_slice(earlier, 0, width), values_slice(later, 0, width));
    const Node *choice = sink->body->yields.items[0]->node;
    bool keeps_left = operand(choice, 1) == sink->body->parameters.items[0];
    return ir_select_each(&s->r.b, copy_of(&s->r, operand(choice, 0)), keeps_left ? earlier : later,
                          keeps_left ? later : earlier);
}

// From within a kernel's body.
static Region *picking_operator(Splitter *s, const Node *sink, Values fields) {
    Builder *b = &s->r.b;
    Region *body = b->region;
    ir_resume(b, body->parent);
    Region *combine = ir_begin_operator(b, fields);
    Values both = combine->parameters;
    ir_end_operator(b, combine, pick(s, sink, values_slice(both, 0, fields.count), values_from(both, fields.count)));
    ir_resume(b, body);
    return combine;
}

// ---- Among the ranks ----

// `operands` are two flattened shares of one stripe.
static Values combine_stretches(Splitter *s, const Node *sink, Values operands) {
    Builder *b = &s->r.b;
    Values left = values_slice(operands, 0, operands.count / 2), right = values_from(operands, left.count);
    bool has_positions = unflatten_partial(left).fields.count > sink->results.count;
    if (!has_positions)
        return flatten_partial(s, combine_shares(s, sink, unflatten_partial(left), unflatten_partial(right)));
    Value *in_order = ir_binary(b, OP_LT, values_last(left), values_last(right));
    Partial earlier = unflatten_partial(ir_select_each(b, in_order, left, right));
    Partial later = unflatten_partial(ir_select_each(b, in_order, right, left));
    Values fields = ir_select_each(b, later.present, pick(s, sink, earlier.fields, later.fields), earlier.fields);
    return flatten_partial(s, (Partial){ir_binary(b, OP_OR, earlier.present, later.present),
                                        ir_select_each(b, earlier.present, fields, later.fields)});
}

// Only `left` can be absent, as it is for the first ranks.
static Partial combine_stripes(Splitter *s, const Node *sink, Partial left, Partial right) {
    Builder *b = &s->r.b;
    Node *branch = ir_begin_if(b, left.present);
    Values both = at_each_element(s, combine_stretches, sink, values_join(b->arena, left.fields, right.fields));
    return (Partial){right.present, ir_end_if(b, branch, both, right.fields)};
}

// ---- Within the block ----

static Value *none_is_zero(Builder *b, Values sizes) {
    Value *holds = ir_bool(b, true);
    EACH (size, sizes)
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_GT, size, 0));
    return holds;
}

static Values in_whole_kernel(Builder *b, const GridFold *f, Values own) {
    Values index = {0};
    EACH (coordinate, own)
        PUSH(b->arena, index, ir_binary(b, OP_ADD, coordinate, f->origin.items[coordinate_at]));
    return index;
}

// Gives a flattened share of the stripe that has this index within the block.
static Values fold_stretch(Splitter *s, const GridFold *f, Values stripe) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, values_from(f->box, f->striped), NULL);
    Values index = in_whole_kernel(b, f, values_join(b->arena, stripe, kernel->body->parameters));
    set_copies(&s->r, f->sink->parent->parameters, index);
    EACH (node, f->sink->parent->nodes)
        if (!is_sink(node))
            rewrite_node(&s->r, node);
    Values values = copies_of(&s->r, sink_values(f->sink));
    if (f->has_positions) {
        Value *position = ir_flatten_index(b, values_from(index, f->kept), values_from(f->sizes, f->kept));
        values = values_join(b->arena, values, VALUES(position));
    }
    Region *combine = f->has_positions ? picking_operator(s, f->sink, values) : copy_operator(&s->r, f->sink, values);
    Values fields = ir_fold(b, values, NO_VALUES, combine, (Traits){.whole = true});
    ir_end_kernel(b, kernel);
    return flatten_partial(s, (Partial){ir_bool(b, true), fields});
}

static Values fold_stretches(Splitter *s, const GridFold *f, Values stripes) {
    Builder *b = &s->r.b;
    if (!f->striped)
        return fold_stretch(s, f, NO_VALUES);
    Node *kernel = ir_begin_kernel(b, values_slice(f->box, 0, f->striped), NULL);
    Values share = fold_stretch(s, f, kernel->body->parameters),
           index = in_whole_kernel(b, f, kernel->body->parameters);
    stripes = ir_permute(b, share, stripes, ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, kernel);
    return stripes;
}

// The first field says which stripes the block has a stretch of.
static Partial share_of_block(Splitter *s, const GridFold *f) {
    Builder *b = &s->r.b;
    Values absent = {0};
    PUSH(b->arena, absent, ir_bool(b, false));
    EACH (result, f->sink->results)
        PUSH(b->arena, absent, zero_like(s, result));
    if (f->has_positions)
        PUSH(b->arena, absent, ir_index(b, 0));
    Values stripes = filled(s, absent, values_slice(f->sizes, 0, f->striped));
    Node *branch = ir_begin_if(b, none_is_zero(b, f->box));
    return (Partial){ir_bool(b, true), ir_end_if(b, branch, fold_stretches(s, f, stripes), stripes)};
}

// ---- The whole fold ----

static Values seeds_of(const Node *sink) {
    if (sink->op == OP_FOLD)
        return sink_seeds(sink);
    return made_by(permute_targets(sink).items[0], OP_BLANK) ? NO_VALUES : permute_targets(sink);
}

void fold_on_grid(Splitter *s, const Node *sink, Values origin, Values box, int last_cut_axis) {
    GridFold f = {sink, copies_of(&s->r, kernel_sizes(sink->parent->owner)), origin, box, sink->results.items[0]->rank};
    bool takes_turns = last_cut_axis > f.kept && !is_known_operator(sink->body);
    f.has_positions = takes_turns && only_selects(sink->body) && find_ranking(sink->body).op != OP_COUNT;
    f.striped = takes_turns && !f.has_positions ? last_cut_axis : f.kept;
    Values stripes = combine_among_ranks(s, combine_stripes, sink, share_of_block(s, &f)).fields;
    Partial all = {none_is_zero(&s->r.b, values_from(f.sizes, f.kept)), values_slice(stripes, 1, sink->results.count)};
    if (f.striped > f.kept)
        all = fold_stripes(s, sink, all, f.kept);
    set_copies(&s->r, sink->results, after_seeds(s, sink, copies_of(&s->r, seeds_of(sink)), all).fields);
}
