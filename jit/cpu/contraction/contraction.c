// A contraction's reductions run ahead of its sweep, for the whole box at once. The sweep then finds their totals in
// scratch memory, so whatever follows them is emitted as in any other kernel. The loops are those of Goto and van de
// Geijn, "Anatomy of High-Performance Matrix Multiplication" (2008), but that what is packed is any factor's values:
//
//     for (each element) prologue;
//     for (each reduction) for (each batch) for (each block of the depth)
//         for (each block of columns) {
//             pack the right factor;                                                     into the second cache
//             for (each group of rows) {
//                 if (this is the first block of columns) pack the left factor, unless it is read in place;
//                 for (each register tile of the group) totals += left * right;
//             }
//         }
//
// Without rows nothing is packed, and each block goes once along the columns, with one stream for each of its terms.
//
// No box and no depth is empty, since the schedule knows their sizes.
//
// If the depth is split, PHASE_REDUCE does that for each part of each tile and leaves the totals in the frame's
// `part_totals`. The sweep of PHASE_MAIN combines them in order.
#include "jit/cpu/contraction/contraction.h"

// The totals of a box.
struct Contracted {
    Sweep *s;
    Emitter *e;
    const Contraction *contraction;
    const ContractionSchedule *schedule;
    Axes batches, rows, columns;
    Term pitch, padded_rows; // both cover whole register tiles
    TotalsInMemory *totals;  // by reduction
};

// ---- Where the totals are ----

static Term batch_elements(const Contracted *c) {
    return binary(c->e, OP_MUL, c->padded_rows, c->pitch);
}

static void allocate_totals(Contracted *c) {
    Emitter *e = c->e;
    int64_t bytes_each = 0;
    EACH (reduction, c->contraction->reductions)
        EACH (total, reduction.totals)
            bytes_each += type_size(total->type) * (c->schedule->compensates && is_float_sum(total) ? 2 : 1);
    Term elements = round_up_term(e, binary(e, OP_MUL, c->batches.size, batch_elements(c)), PANEL_ALIGNMENT);
    LLVMValueRef next = reserve_local(e, c->s->kernel->totals_slot, with(e, OP_MUL, elements, bytes_each));
    c->totals = NEW_ARRAY(e->arena, TotalsInMemory, c->contraction->reductions.count);
    EACH (reduction, c->contraction->reductions) {
        int count = reduction.totals.count;
        TotalsInMemory totals = {NEW_ARRAY(e->arena, LLVMValueRef, count), NEW_ARRAY(e->arena, LLVMValueRef, count),
                                 c->pitch};
        EACH (total, reduction.totals) {
            totals.high[total_at] = next;
            if (c->schedule->compensates && is_float_sum(total))
                next = totals.low[total_at] = nth_element(e, total->type, next, elements.ref);
            next = nth_element(e, total->type, next, elements.ref);
        }
        c->totals[reduction_at] = totals;
    }
}

// Sets the strides of these axes in a view of the kernel's rank, given that of the last of them.
static void set_strides(Emitter *e, View *view, const Axes *axes, Term stride) {
    for (int axis = axes->count - 1; axis >= 0; axis--) {
        view->strides[axes->counters[axis]->position] = stride.ref;
        stride = binary(e, OP_MUL, stride, axis == axes->count - 1 ? axes->pitch : axes->extents[axis]);
    }
}

// The place of the current element in an array of totals.
static Address total_in_box(const Contracted *c, Type type, LLVMValueRef array) {
    Emitter *e = c->e;
    View *view = NEW(e->arena, View);
    *view = (View){array, type, c->s->rank};
    set_strides(e, view, &c->columns, integer(e, 1));
    set_strides(e, view, &c->rows, c->pitch);
    set_strides(e, view, &c->batches, batch_elements(c));
    Term *index = terms_of(e, c->s->kernel->node->body->parameters);
    for (int axis = 0; axis < view->rank; axis++)
        index[axis] = binary(e, OP_SUB, index[axis], c->s->begin[axis]);
    return address_of(e, view, index);
}

static Term part_count(const Emitter *e) {
    return load_integer(e, e->frame, offsetof(Frame, parts));
}

// The place of the current element among the frame's `part_totals`.
static Address total_of_part(const Sweep *s, int field, Term part) {
    Emitter *e = s->e;
    View *view = NEW(e->arena, View);
    *view = (View){.type = s->kernel->contraction->reductions.items[0].totals.items[field]->type, .rank = s->rank};
    Term elements = integer(e, 1);
    for (int axis = s->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = elements.ref;
        elements = binary(e, OP_MUL, elements, frame_entry(e, offsetof(Frame, sizes), axis));
    }
    Term array = binary(e, OP_ADD, with(e, OP_MUL, part_count(e), field), part);
    view->data = nth_element(e, PLICA_U64, load_pointer(e, e->frame, offsetof(Frame, part_totals)),
                             binary(e, OP_MUL, array, elements).ref);
    return address_of(e, view, terms_of(e, s->kernel->node->body->parameters));
}

// ---- Each element of the box ----

static void visit_box(Contracted *c, VectorVisit *visit, void *state) {
    Emitter *e = c->e;
    Axes all = box_axes(c->s, ~0U, 1);
    Interval whole = interval_of(e, &all, integer(e, 0), all.size);
    AxisLine line = lines_begin(e, &whole);
    visit_vectors(e, line, c->schedule->lanes, visit, state);
    lines_end(e, line);
}

static void run_prologue(void *state, Term offset) {
    (void)offset;
    const Contracted *c = state;
    EACH (node, c->contraction->prologue)
        emit_node(c->e, node);
    EACH (reduction, c->contraction->reductions)
        EACH (initial, is_serial_reduction(&reduction) ? loop_initial(reduction.node) : NO_VALUES)
            store_whole(c->e, total_in_box(c, initial->type, c->totals[reduction_at].high[initial_at]).base,
                        term_of(c->e, initial));
}

// A FOR computes with its padding too, which is cleared for the reason that pack_rows() gives.
static void start_totals(Contracted *c) {
    Emitter *e = c->e;
    bool has_work = c->contraction->prologue.count;
    EACH (reduction, c->contraction->reductions)
        EACH (total, is_serial_reduction(&reduction) ? reduction.totals : NO_VALUES) {
            clear_elements(e, total->type, c->totals[reduction_at].high[total_at],
                           binary(e, OP_MUL, c->batches.size, batch_elements(c)), c->schedule->lanes);
            has_work = true;
        }
    if (has_work)
        visit_box(c, run_prologue, c);
}

// ---- Blocks ----

// The register tiles of one group of rows in one block of columns. `tile` has the place of the batch's totals.
static void emit_group(const Product *p, TileOfTotals tile, const Interval *rows, const Interval *columns) {
    Emitter *e = p->e;
    Loop row = loop_begin(e, rows->first, rows->end, p->schedule->rows);
    Loop column = loop_begin(e, columns->first, columns->end, tile_columns(p->schedule));
    tile.row = binary(e, OP_SUB, row.index, rows->first);
    tile.column = binary(e, OP_SUB, column.index, columns->first);
    tile.place =
        binary(e, OP_ADD, binary(e, OP_ADD, tile.place, binary(e, OP_MUL, row.index, tile.totals.pitch)), column.index);
    add_to_totals(p, &tile);
    loop_end(e, column);
    loop_end(e, row);
}

// Whether packed rows are kept for later blocks of columns. Otherwise each group takes the place of the last.
static Term keeps_groups(const Product *p) {
    return with(p->e, OP_GT, p->columns.size, p->schedule->block_columns);
}

// The rows of one register tile. The last row stands in for any past the end.
static const Interval *locate_rows(const Product *p, Term first) {
    Emitter *e = p->e;
    Interval *rows = NEW_ARRAY(e->arena, Interval, p->schedule->rows);
    for (int row = 0; row < p->schedule->rows; row++) {
        Term position = binary(e, OP_MIN, with(e, OP_ADD, first, row), with(e, OP_SUB, p->rows.size, 1));
        rows[row] = block_interval(e, &p->rows, position, 1, p->rows.size);
    }
    return rows;
}

static void emit_packed_block(const Product *p, TileOfTotals tile) {
    Emitter *e = p->e;
    const Interval *depth = tile.depth;
    Loop block = loop_begin(e, integer(e, 0), p->columns.size, p->schedule->block_columns);
    Interval columns = block_interval(e, &p->columns, block.index, p->schedule->block_columns, p->columns.size);
    pack_columns(p, &columns, depth);
    Variable number = variable(e, integer(e, 0), false);
    Loop group = loop_begin(e, integer(e, 0), p->rows.size, group_rows(p->schedule));
    Interval rows = block_interval(e, &p->rows, group.index, group_rows(p->schedule), p->rows.size);
    tile.left = group_panels(p, get(e, number));
    set(e, number, binary(e, OP_ADD, get(e, number), cast_term(e, PLICA_I64, keeps_groups(p))));
    if (p->schedule->left_in_place) {
        tile.rows = locate_rows(p, group.index);
    } else {
        Branch is_first = if_begin(e, with(e, OP_EQ, block.index, 0));
        pack_rows(p, tile.left, &rows, depth);
        if_end(e, is_first);
    }
    emit_group(p, tile, &rows, &columns);
    loop_end(e, group);
    loop_end(e, block);
}

typedef struct UnpackedBlock {
    const Product *p;
    TileOfTotals tile;
} UnpackedBlock;

static void emit_unpacked_tile(void *state, Term offset) {
    const UnpackedBlock *block = state;
    TileOfTotals tile = block->tile;
    tile.place = binary(block->p->e, OP_ADD, tile.place, offset);
    add_to_totals(block->p, &tile);
}

static void emit_unpacked_block(const Product *p, TileOfTotals tile) {
    Emitter *e = p->e;
    Interval columns = interval_of(e, &p->columns, integer(e, 0), p->columns.size);
    AxisLine line = lines_begin(e, &columns);
    visit_vectors(e, line, p->schedule->lanes, emit_unpacked_tile, &(UnpackedBlock){p, tile});
    lines_end(e, line);
}

// Runs the terms from `first` of one reduction, up to `most` of them.
static void emit_reduction(const Contracted *c, int number, Term first, Term most) {
    Emitter *e = c->e;
    const Reduction *reduction = &c->contraction->reductions.items[number];
    Product p = {e, reduction, c->schedule, c->rows, c->columns, depth_axes(e, reduction)};
    Term groups = with(e, OP_ADD, with(e, OP_DIV, c->rows.size, group_rows(c->schedule)), 1);
    if (c->rows.count)
        allocate_panels(&p, c->s->kernel->panels_slot, choose(e, keeps_groups(&p), groups, integer(e, 1)));
    Term end = binary(e, OP_MIN, binary(e, OP_ADD, first, most), p.depth.size);

    Loop batch = loop_begin(e, integer(e, 0), c->batches.size, 1);
    Interval own = block_interval(e, &c->batches, batch.index, 1, c->batches.size);
    bind_counters(e, &own);
    Loop block = loop_begin(e, first, end, c->schedule->block_depth);
    Interval depth = block_interval(e, &p.depth, block.index, c->schedule->block_depth, end);
    TileOfTotals tile = {.totals = c->totals[number],
                         .place = binary(e, OP_MUL, batch.index, batch_elements(c)),
                         .depth = &depth,
                         .starts = binary(e, OP_EQ, block.index, first)};
    (c->rows.count ? emit_packed_block : emit_unpacked_block)(&p, tile);
    loop_end(e, block);
    loop_end(e, batch);
}

static Contracted *emit_reductions(Sweep *s, Term first, Term most) {
    Emitter *e = s->e;
    const Contraction *contraction = s->kernel->contraction;
    Contracted *c = NEW(e->arena, Contracted);
    *c = (Contracted){s, e, contraction, &s->nest->contraction};
    c->batches = box_axes(s, ~(contraction->rows | contraction->columns), 1);
    c->rows = box_axes(s, contraction->rows, 1);
    c->columns = box_axes(s, contraction->columns, c->schedule->lanes);
    c->pitch = round_up_term(e, c->columns.size, tile_columns(c->schedule));
    c->padded_rows = round_up_term(e, c->rows.size, c->schedule->rows);
    allocate_totals(c);
    start_totals(c);
    for (int number = 0; number < contraction->reductions.count; number++)
        emit_reduction(c, number, first, most);
    return c;
}

// A sweep finds the axes that it has yet to loop over by their unset indices.
static void unset_indices(const Sweep *s) {
    for (int axis = 0; axis < s->rank; axis++)
        unset_index(s->e, s->kernel, axis);
}

// ---- Parts of the depth ----

typedef struct PartOfDepth {
    const Contracted *c;
    Term number;
} PartOfDepth;

static void keep_part(void *state, Term offset) {
    (void)offset;
    const PartOfDepth *part = state;
    const Contracted *c = part->c;
    EACH (total, c->contraction->reductions.items[0].totals)
        emit_store(c->e, total_of_part(c->s, total_at, part->number),
                   load_whole(c->e, total->type, total_in_box(c, total->type, c->totals[0].high[total_at]).base));
}

void contract_part(Sweep *s, Term part) {
    Term depth = load_integer(s->e, s->e->frame, offsetof(Frame, part_depth));
    Contracted *c = emit_reductions(s, binary(s->e, OP_MUL, part, depth), depth);
    visit_box(c, keep_part, &(PartOfDepth){c, part});
    unset_indices(s);
}

static Term *load_part(const Sweep *s, const Reduction *reduction, Term part) {
    Term *totals = NEW_ARRAY(s->e->arena, Term, reduction->totals.count);
    for (int field = 0; field < reduction->totals.count; field++)
        totals[field] = emit_load(s->e, total_of_part(s, field, part));
    return totals;
}

static Term *combine_parts(const Sweep *s, const Reduction *reduction) {
    Emitter *e = s->e;
    int count = reduction->totals.count;
    Term *totals = load_part(s, reduction, integer(e, 0));
    Variable *kept = NEW_ARRAY(e->arena, Variable, count);
    for (int field = 0; field < count; field++)
        kept[field] = variable(e, totals[field], true);
    Loop part = loop_begin(e, integer(e, 1), part_count(e), 1);
    for (int field = 0; field < count; field++)
        totals[field] = get(e, kept[field]);
    const Term *next = combine_totals(e, reduction, totals, load_part(s, reduction, part.index));
    for (int field = 0; field < count; field++)
        set(e, kept[field], next[field]);
    loop_end(e, part);
    for (int field = 0; field < count; field++)
        totals[field] = get(e, kept[field]);
    return totals;
}

// ---- The sweep ----

void contract_box(Sweep *s) {
    if (s->nest->contraction.splits)
        return;
    s->contracted = emit_reductions(s, integer(s->e, 0), integer(s->e, INT64_MAX));
    unset_indices(s);
}

static Term *load_totals(const Contracted *c, int number) {
    const Reduction *reduction = &c->contraction->reductions.items[number];
    const TotalsInMemory *kept = &c->totals[number];
    Term *totals = NEW_ARRAY(c->e->arena, Term, reduction->totals.count);
    EACH (total, reduction->totals)
        totals[total_at] = emit_load(c->e, total_in_box(c, total->type, kept->high[total_at]));
    return totals;
}

static void add_seeds(Emitter *e, const Node *fold) {
    const Term *seeds = terms_of(e, sink_seeds(fold));
    bind_terms(e, fold->results, emit_combine(e, fold->body, seeds, terms_of(e, fold->results), truth(e, true)));
}

bool take_totals(Sweep *s, const Node *node) {
    const Contraction *contraction = s->kernel->contraction;
    if (!is_contracted(s) || !find_reduction(contraction, node))
        return false;
    EACH (reduction, contraction->reductions) {
        if (reduction.node != node)
            continue;
        bind_terms(s->e, reduction.totals,
                   s->contracted ? load_totals(s->contracted, reduction_at) : combine_parts(s, &reduction));
        EACH (fold, reduction.folds)
            if (sink_seeds(fold).count)
                add_seeds(s->e, fold);
    }
    return true;
}
