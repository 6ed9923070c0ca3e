// A function on a block that is cut along several axes. As with blocks of rows, scalars keep their meaning for the
// whole array. A stencil goes in pieces, so that only a thin shell of its inputs is copied:
//
//     rimmed = add_rim(block);
//     kernel over the inside, reading the block;
//     for (each face of the block)
//         kernel over the elements near that face and no earlier one, reading `rimmed`;
#include "lib/base/numbers.h"
#include "lib/blocks/splitter.h"

typedef struct GridSplitter {
    Splitter s;
    int axes;
    Values firsts, counts, totals; // by axis: where this block begins, its size, and the whole array's
    Values largest;                // by axis: the size of the largest block

    // Of the kernel being copied.
    const Node *kernel;
    int kernel_axes[MAX_RANK]; // by axis
    Values extents;            // by axis: how much of the block it covers
    Values reaches, wraps;     // by axis
    Value **rimmed;            // by old array
    bool reads_rims;
    bool has_printed; // an earlier copy of its body has
    Values corner;    // of the piece, within the block
    Values outputs;   // of its sinks in turn: for a piece of several, what the earlier ones have made
    Values made;
} GridSplitter;

static Values in_block(const GridSplitter *g, Values sizes) {
    return values_join(g->s.r.b.arena, g->counts, values_from(sizes, g->axes));
}

// Applies `op` to the first coordinates, one for each of `amounts`.
static Values moved(GridSplitter *g, Values index, Op op, Values amounts) {
    EACH (amount, amounts)
        index = replaced(&g->s, index, amount_at, ir_binary(&g->s.r.b, op, index.items[amount_at], amount));
    return index;
}

// `values` are by the kernel's axes, and `amounts` by the grid's.
static Values placed(GridSplitter *g, Values values, Values amounts) {
    EACH (amount, amounts)
        values = replaced(&g->s, values, g->kernel_axes[amount_at], amount);
    return values;
}

// The same for amounts that are added to an index.
static Values shifted(GridSplitter *g, Values index, Values amounts) {
    EACH (amount, amounts) {
        int axis = g->kernel_axes[amount_at];
        index = replaced(&g->s, index, axis, ir_binary(&g->s.r.b, OP_ADD, index.items[axis], amount));
    }
    return index;
}

// ---- In a kernel ----

static Value *read_on_grid(GridSplitter *g, const Node *read) {
    Builder *b = &g->s.r.b;
    const Value *array = operand(read, 0);
    Values index = moved(g, copies_of(&g->s.r, read_index(read)), OP_SUB, g->firsts);
    if (!g->reads_rims || !g->rimmed[array->id])
        return ir_read(b, copy_of(&g->s.r, array), index);
    index = moved(g, index, OP_ADD, g->reaches);
    EACH (wraps, g->wraps)
        if (is_integer(wraps, true))
            index.items[wraps_at] = ir_binary(b, OP_WRAP, index.items[wraps_at], g->totals.items[wraps_at]);
    return ir_read(b, g->rimmed[array->id], index);
}

static Value *is_in_block(GridSplitter *g, Values index) {
    Builder *b = &g->s.r.b;
    Value *inside = ir_bool(b, true);
    EACH (count, g->counts)
        inside = ir_binary(b, OP_AND, inside, ir_binary(b, OP_INSIDE, index.items[count_at], count));
    return inside;
}

static void element_on_grid(GridSplitter *g, const Node *read) {
    Values index = moved(g, copies_of(&g->s.r, read_index(read)), OP_SUB, g->firsts);
    share_element(&g->s, read, index, is_in_block(g, index));
}

// Every rank goes through all the updates, and makes those that fall in its block.
static void permute_on_grid(GridSplitter *g, const Node *permute) {
    Rewriter *r = &g->s.r;
    Values index = moved(g, copies_of(r, permute_index(permute)), OP_SUB, g->firsts);
    Value *keep = ir_binary(&r->b, OP_AND, copy_of(r, sink_keep(permute)), is_in_block(g, index));
    Values operands = copies_of(r, values_slice(permute->operands, 0, 2 * permute->results.count));
    copy_node_with(r, permute, values_join(r->b.arena, operands, values_join(r->b.arena, VALUES(keep), index)));
}

static bool is_share(const GridSplitter *g, const Node *node) {
    return passage_of(&g->s, node) == PASS_PARTIAL;
}

static bool runs_apart(const GridSplitter *g, const Node *node) {
    return passage_of(&g->s, node) == PASS_STRIPES;
}

static Values sink_of_piece(GridSplitter *g, const Node *sink) {
    Rewriter *r = &g->s.r;
    if (runs_apart(g, sink))
        return NO_VALUES;
    Values values = copies_of(r, sink_values(sink));
    if (sink->op == OP_PERMUTE)
        return ir_permute(&r->b, values, g->s.shares[sink->id].targets, copy_of(r, sink_keep(sink)),
                          copies_of(r, permute_index(sink)), copy_operator(r, sink, values), sink->traits);
    if (is_share(g, sink))
        return ir_fold(&r->b, values, identities(&g->s, sink), copy_operator(r, sink, values), sink->traits);
    if (!g->outputs.count) {
        copy_node(r, sink);
        return copies_of(r, sink->results);
    }
    Values targets = values_slice(g->outputs, g->made.count, values.count);
    Values index = moved(g, r->b.region->parameters, OP_ADD, g->corner);
    return ir_permute(&r->b, values, targets, ir_bool(&r->b, true), index, NULL, (Traits){.distinct = true});
}

// ---- Kernels ----

static void note_reach(const Node *node, void *state) {
    GridSplitter *g = state;
    Builder *b = &g->s.r.b;
    for (int axis = 0; node->op == OP_READ && is_cut(g->s.survey, operand(node, 0)) && axis < g->axes; axis++) {
        Reach reach = reach_along(g->kernel, node, axis);
        g->reaches.items[axis] = ir_binary(b, OP_MAX, g->reaches.items[axis], ir_index(b, reach.rows));
        g->wraps.items[axis] = ir_binary(b, OP_OR, g->wraps.items[axis], ir_bool(b, reach.wraps));
        if (reach.rows)
            g->rimmed[operand(node, 0)->id] = copy_of(&g->s.r, operand(node, 0));
    }
}

static Values repeated(GridSplitter *g, Value *value) {
    Values values = {0};
    while (values.count < g->axes)
        PUSH(g->s.r.b.arena, values, value);
    return values;
}

// Returns whether any array needs one.
static bool add_rims(GridSplitter *g, bool is_hollow) {
    Splitter *s = &g->s;
    Builder *b = &s->r.b;
    Values used = free_values(&s->finder, g->kernel);
    g->reaches = repeated(g, ir_index(b, 0));
    g->wraps = repeated(g, ir_bool(b, false));
    EACH (array, used)
        g->rimmed[array->id] = NULL;
    walk_region(g->kernel->body, note_reach, g);
    Values rest = values_join(b->arena, g->reaches, values_join(b->arena, g->wraps, VALUES(ir_bool(b, is_hollow))));
    bool found = false;
    EACH (array, used) {
        Value *block = g->rimmed[array->id];
        if (!block)
            continue;
        Values shape = moved(g, moved(g, block->shape, OP_ADD, g->reaches), OP_ADD, g->reaches);
        Values values = values_join(b->arena, VALUES(block), rest);
        g->rimmed[array->id] =
            exchange_values(s, s->exchange->add_rim, NO_VALUES, values, VALUES(EXAMPLE(block->type, shape))).items[0];
        found = true;
    }
    return found;
}

// Runs the kernel from the `corner` of the block up to `end`, and adds what it makes to the outputs.
static void run_box(GridSplitter *g, Values corner, Values end) {
    Rewriter *r = &g->s.r;
    Values sizes = placed(g, copies_of(r, kernel_sizes(g->kernel)), moved(g, end, OP_SUB, corner));
    Value *offsets = kernel_offsets(g->kernel);
    Node *kernel = ir_begin_kernel(&r->b, sizes, offsets ? copy_of(r, offsets) : NULL);
    g->corner = corner;
    g->made = NO_VALUES;
    copy_region(r, g->kernel->body, shifted(g, shifted(g, kernel->body->parameters, corner), g->firsts));
    ir_end_kernel(&r->b, kernel);
    int done = 0;
    EACH (sink, g->kernel->body->nodes) {
        int width = is_sink(sink) ? sink->results.count : 0;
        Values both =
            is_share(g, sink) && g->outputs.count
                ? operate(&g->s, sink, values_slice(g->outputs, done, width), values_slice(g->made, done, width))
                : NO_VALUES;
        EACH (field, both)
            g->made.items[done + field_at] = field;
        done += width;
    }
    g->outputs = g->made;
}

static Values first_outputs(GridSplitter *g) {
    Builder *b = &g->s.r.b;
    Values outputs = {0}, sizes = in_block(g, copies_of(&g->s.r, kernel_sizes(g->kernel)));
    EACH (sink, g->kernel->body->nodes)
        EACH (result, is_sink(sink) ? sink->results : NO_VALUES)
            PUSH(b->arena, outputs,
                 is_share(g, sink) ? identities(&g->s, sink).items[result_at] : ir_blank(b, result->type, sizes));
    return outputs;
}

// The faces share one kernel, in a loop.
static void run_in_pieces(GridSplitter *g) {
    Builder *b = &g->s.r.b;
    Values low = moved(g, g->reaches, OP_MIN, g->extents);
    Values high = moved(g, moved(g, moved(g, g->counts, OP_SUB, g->reaches), OP_MIN, g->extents), OP_MAX, low);
    Values corner = {0}, end = {0};
    g->outputs = first_outputs(g);
    run_box(g, low, high);
    unsigned *fixed_axes = NEW_ARRAY(b->arena, unsigned, g->outputs.count);
    for (int at = 0; at < g->outputs.count; at++)
        fixed_axes[at] = ~0U;
    Node *loop = ir_begin_loop(b, ir_index(b, 2 * (int64_t)g->axes), g->outputs, fixed_axes);
    for (int axis = 0; axis < g->axes; axis++) {
        Value *face = ir_binary(b, OP_SUB, loop->body->parameters.items[0], ir_index(b, 2 * (int64_t)axis));
        Value *is_near = ir_binary(b, OP_EQ, face, ir_index(b, 0)), *is_far = ir_binary(b, OP_EQ, face, ir_index(b, 1));
        Value *is_done = ir_binary(b, OP_GT, face, ir_index(b, 1)), *lo = low.items[axis], *hi = high.items[axis];
        PUSH(b->arena, corner, ir_select(b, is_done, lo, ir_select(b, is_far, hi, ir_index(b, 0))));
        PUSH(b->arena, end, ir_select(b, is_done, hi, ir_select(b, is_near, lo, g->extents.items[axis])));
    }
    g->outputs = loop_state(loop);
    g->reads_rims = true;
    run_box(g, corner, end);
    g->outputs = ir_end_loop(b, loop, g->outputs);
}

// A kernel that is longer than the grid would read past its end, on elements that no rank has.
static void find_extents(GridSplitter *g) {
    Builder *b = &g->s.r.b;
    Values sizes = copies_of(&g->s.r, kernel_sizes(g->kernel));
    Value *zero = ir_index(b, 0), *is_empty = ir_bool(b, false);
    EACH (size, sizes)
        is_empty = ir_binary(b, OP_OR, is_empty, ir_binary(b, OP_EQ, size, zero));
    g->extents = g->counts;
    EACH (total, g->totals) {
        Value *size = sizes.items[g->kernel_axes[total_at]];
        if (size == total)
            continue;
        ir_check(b, ir_binary(b, OP_OR, is_empty, ir_binary(b, OP_LE, size, total)),
                 (Fault){PLICA_ERROR_INDEX, "this reads {} places along an axis of size {}"}, VALUES(size, total));
        Value *left = ir_binary(b, OP_MAX, ir_binary(b, OP_SUB, size, g->firsts.items[total_at]), zero);
        g->extents = replaced(&g->s, g->extents, total_at, ir_binary(b, OP_MIN, left, g->counts.items[total_at]));
    }
}

// From the folds of this block's `rows` to arrays for all the kernel's rows, with identities for those of other blocks.
static Values among_all_rows(GridSplitter *g, const Node *fold, Values rows) {
    Splitter *s = &g->s;
    Builder *b = &s->r.b;
    Values sizes = copies_of(&s->r, kernel_sizes(g->kernel));
    Values targets = filled(s, identities(s, fold), values_slice(sizes, 0, sizes.count - 1));
    Node *kernel = ir_begin_kernel(b, rows.items[0]->shape, NULL);
    Values own = kernel->body->parameters;
    Values index =
        values_slice(shifted(g, values_join(b->arena, own, VALUES(ir_index(b, 0))), g->firsts), 0, own.count);
    Values all =
        ir_permute(b, read_each(s, rows, own), targets, ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, kernel);
    return all;
}

static Values combine_blocks(GridSplitter *g, const Node *sink, Values own) {
    Splitter *s = &g->s;
    if (sink->op == OP_FOLD && own.items[0]->rank)
        own = among_all_rows(g, sink, own);
    Partial all = combine_all(s, sink, (Partial){ir_bool(&s->r.b, true), own});
    return after_seeds(s, sink, copies_of(&s->r, sink->op == OP_FOLD ? sink_seeds(sink) : permute_targets(sink)), all)
        .fields;
}

static void fold_apart(GridSplitter *g, const Node *sink) {
    Values sizes = copies_of(&g->s.r, kernel_sizes(g->kernel)), origin = {0};
    int last_cut_axis = 0;
    while (origin.count < sizes.count)
        PUSH(g->s.r.b.arena, origin, ir_index(&g->s.r.b, 0));
    for (int axis = 0; axis < g->axes; axis++)
        last_cut_axis = (int)larger(last_cut_axis, g->kernel_axes[axis]);
    g->has_printed = true;
    fold_on_grid(&g->s, sink, placed(g, origin, g->firsts), placed(g, sizes, g->extents), last_cut_axis);
    g->has_printed = false;
}

static void split_grid_kernel(GridSplitter *g, const Node *kernel) {
    Splitter *s = &g->s;
    Sinks sinks = sinks_of(kernel);
    bool goes_in_pieces = !works_by_rows(sinks) && !sinks.permutes && !sinks.stores_arrays && sinks.count;
    g->kernel = kernel;
    g->outputs = NO_VALUES;
    find_extents(g);
    EACH (sink, kernel->body->nodes)
        if (runs_apart(g, sink))
            goes_in_pieces = false;
        else if (sink->op == OP_PERMUTE)
            s->shares[sink->id].targets =
                filled(s, identities(s, sink), copy_of(&s->r, permute_targets(sink).items[0])->shape);
    bool has_rims = add_rims(g, goes_in_pieces);
    g->reads_rims = !goes_in_pieces;
    if (has_rims && goes_in_pieces)
        run_in_pieces(g);
    else
        run_box(g, repeated(g, ir_index(&s->r.b, 0)), g->extents);
    Values outputs = g->outputs;
    EACH (sink, kernel->body->nodes) {
        if (runs_apart(g, sink))
            fold_apart(g, sink);
        if (!is_sink(sink) || runs_apart(g, sink))
            continue;
        Values own = values_slice(outputs, 0, sink->results.count);
        outputs = values_from(outputs, sink->results.count);
        set_copies(&s->r, sink->results, is_share(g, sink) ? combine_blocks(g, sink, own) : own);
    }
    g->kernel = NULL;
}

// ---- The whole function ----

// Returns false unless the node is a loop of stencils.
static bool split_stencil_loop(GridSplitter *g, const Node *node) {
    Splitter *s = &g->s;
    const StencilLoop *loop = s->exchange->trade_faces ? find_stencil_loop(&s->finder, s->survey, node) : NULL;
    if (!loop)
        return false;
    BlockSpan spans[MAX_RANK];
    for (int at = 0; at < g->axes; at++)
        spans[at] =
            (BlockSpan){at, NULL, g->firsts.items[at], g->counts.items[at], g->totals.items[at], g->largest.items[at]};
    DeepLoop deep = begin_deep_loop(s, loop, spans);
    Values results = run_deep_loop(s, deep, copies_of(&s->r, loop_initial(node)), copies_of(&s->r, loop->constants));
    ir_else(&s->r.b, deep.branch);
    copy_node(&s->r, node);
    set_copies(&s->r, node->results, ir_end_if(&s->r.b, deep.branch, results, copies_of(&s->r, node->results)));
    return true;
}

static bool split_grid_node(Rewriter *r, const Node *node) {
    GridSplitter *g = (GridSplitter *)r;
    const Survey *survey = g->s.survey;
    bool takes_block = node->operands.count && is_cut(survey, operand(node, 0));
    bool makes_block = node->results.count && is_cut(survey, node->results.items[0]);
    if (node->op == OP_PRINT)
        return g->has_printed;
    if (node->op == OP_DIM && takes_block && node->traits.axis < g->axes)
        set_copies(r, node->results, values_from(g->totals, node->traits.axis));
    else if (node->op == OP_DECLARE && takes_block)
        ir_declare_shape(&r->b, copy_of(r, operand(node, 0)),
                         in_block(g, copies_of(r, values_from(node->operands, 1))));
    else if (node->op == OP_BLANK && makes_block)
        copy_node_with(r, node, in_block(g, copies_of(r, node->operands)));
    else if (node->op == OP_READ && takes_block && !g->kernel)
        element_on_grid(g, node);
    else if (node->op == OP_READ && takes_block)
        set_copies(r, node->results, VALUES(read_on_grid(g, node)));
    else if (node->op == OP_PERMUTE && makes_block)
        permute_on_grid(g, node);
    else if (is_sink(node) && node->parent->owner == g->kernel)
        g->made = values_join(r->b.arena, g->made, sink_of_piece(g, node));
    else if (node->op == OP_KERNEL && !enclosing_kernel(node->parent) && lies_on_grid(survey, node, g->kernel_axes))
        split_grid_kernel(g, node);
    else
        return split_stencil_loop(g, node);
    return true;
}

static void place_block(GridSplitter *g) {
    Splitter *s = &g->s;
    Builder *b = &s->r.b;
    g->counts = values_slice(copy_of(&s->r, first_on_grid(s->survey))->shape, 0, g->axes);
    Values examples = values_join(b->arena, g->counts, values_join(b->arena, g->counts, g->counts));
    Values place = exchange_like(s, s->exchange->place_block, g->counts, examples);
    g->firsts = values_slice(place, 0, g->axes);
    g->totals = values_slice(place, g->axes, g->axes);
    g->largest = values_from(place, 2 * g->axes);
    EACH (parameter, s->survey->function->body->parameters)
        EACH (count, is_cut(s->survey, parameter) ? g->counts : NO_VALUES) {
            Value *own = copy_of(&s->r, parameter)->shape.items[count_at];
            ir_check(b, ir_binary(b, OP_EQ, own, count),
                     (Fault){PLICA_ERROR_SHAPE, "blocks on a grid must be cut alike, but have {} and {} along axis {}"},
                     VALUES(count, own, ir_index(b, count_at)));
        }
}

Function *split_for_grid(Arena *arena, const Survey *survey, const plica_exchange *exchange) {
    const Function *function = survey->function;
    GridSplitter g = {{{split_grid_node, .faithful = true}, survey, free_finder(arena, function), exchange},
                      survey->grid_axes,
                      .rimmed = NEW_ARRAY(arena, Value *, function->value_count)};
    g.s.shares = NEW_ARRAY(arena, BlockShare, function->node_count);
    begin_copying(&g.s.r, arena, function);
    copy_parameters(&g.s);
    place_block(&g);
    Values yields = copy_region(&g.s.r, function->body, copies_of(&g.s.r, function->body->parameters));
    return sign_with_results(&g.s, yields);
}
