// A map in register tiles. Each thread has a few rows and columns, its cells:
//
//     for (each node of the body)
//         if (it is a fold)  for (k ...)  for (each of its nodes)  for (each cell)  that node;
//         else               for (each cell)  that node;
//
// Each load that cells have in common is made once, which spares a stencil or a matrix product most of its loads. For a
// transpose the lanes form a block of rows and columns too, so that both sides use whole sectors of memory. A thread at
// an edge takes its cells one by one, unless it has a fold.
#include "jit/gpu/register_tile.h"

static int down_axis(const Traversal *t) {
    return t->e->schedule->gpu.down;
}

void enter_cell(const RegisterTile *p, const Cell *cell) {
    p->e->terms = cell->terms;
    if (down_axis(p->t) >= 0)
        set_index(p->e, p->t->kernel, down_axis(p->t), cell->row);
    set_index(p->e, p->t->kernel, p->t->rank - 1, cell->column);
}

void compute_in_cell(const RegisterTile *p, const Cell *cell, const Node *node) {
    for (const Cell *earlier = p->cells; earlier < cell; earlier++)
        if (borrow_result(p->e, node, earlier->terms))
            return;
    emit_direct_node(p->e, node);
}

// ---- The body ----

static void emit_in_cells(const RegisterTile *p, const Node *node) {
    Emitter *e = p->e;
    for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
        enter_cell(p, cell);
        if (node->op != OP_STORE)
            compute_in_cell(p, cell, node);
        else
            EACH (result, node->results)
                emit_store(e, address_of(e, e->views[result->id], current_index(p->e, p->t->kernel)),
                           term_of(e, operand(node, result_at)));
    }
}

// Stores come last, so that a result may take the place of an input.
static void emit_cells(Traversal *t, Cell *cells, int count) {
    RegisterTile p = {t, t->e, count, cells};
    Term *shared = p.e->terms;
    for (int at = 0; at < count; at++)
        cells[at].terms = own_terms(p.e);
    EACH (node, t->kernel->node->body->nodes) {
        if (node->op != OP_STORE)
            (node->op == OP_KERNEL ? emit_shared_fold : emit_in_cells)(&p, node);
        if (node->op == OP_KERNEL && t->phase == PHASE_REDUCE)
            break;
    }
    EACH (node, t->kernel->node->body->nodes)
        if (node->op == OP_STORE && t->phase == PHASE_MAIN)
            emit_in_cells(&p, node);
    p.e->terms = shared;
}

// ---- The register tile ----

// A thread's cells along one axis.
typedef struct Side {
    Term first, size;
    int count, spacing;
} Side;

static Side side_of(Traversal *t, int axis, Term number, Term lane, int count, int spacing) {
    Emitter *e = t->e;
    return (Side){binary(e, OP_ADD, with(e, OP_MUL, number, count * spacing), lane),
                  axis < 0 ? integer(e, 1) : frame_entry(e, offsetof(Frame, sizes), axis), count, spacing};
}

static Term nth_place(Emitter *e, Side side, int at) {
    return with(e, OP_ADD, side.first, at * side.spacing);
}

static Term lies_within(Emitter *e, Side side, Interior interior) {
    return both(e, binary(e, OP_GE, side.first, interior.begin),
                binary(e, OP_LT, nth_place(e, side, side.count - 1), interior.end));
}

static Loop places_begin(Emitter *e, Side side) {
    return loop_begin(e, side.first, binary(e, OP_MIN, nth_place(e, side, side.count), side.size), side.spacing);
}

static void emit_whole_tile(Traversal *t, Side rows, Side columns, Interior interior) {
    Emitter *e = t->e;
    Cell *cells = NEW_ARRAY(e->arena, Cell, rows.count * columns.count);
    for (int at = 0; at < rows.count * columns.count; at++)
        cells[at] = (Cell){at % columns.count ? cells[at - 1].row : nth_place(e, rows, at / columns.count),
                           at < columns.count ? nth_place(e, columns, at) : cells[at - columns.count].column};
    assume(e, interior, true);
    emit_cells(t, cells, rows.count * columns.count);
    assume(e, interior, false);
}

// Moves a side that crosses the end back by whole cells. It then shares some with another thread, which gives them the
// same values. Taking the cells one by one would keep a product's whole launch waiting for its edges.
static Side moved_inside(Emitter *e, Side side) {
    Term excess = with(e, OP_MAX, binary(e, OP_SUB, nth_place(e, side, side.count), side.size), 0);
    Term cells = with(e, OP_SHR, excess, __builtin_ctz(side.spacing));
    Term first = binary(e, OP_SUB, side.first, with(e, OP_MUL, cells, side.spacing));
    Term has_cells = binary(e, OP_LT, side.first, side.size);
    side.first = choose(e, both(e, has_cells, with(e, OP_GE, first, 0)), first, side.first);
    return side;
}

// A thread with one column finds its borders along the last axis once, and those down the column need not be there.
static void emit_numbered(Traversal *t, Term down, Term along) {
    Emitter *e = t->e;
    int last = t->rank - 1, lanes = t->e->schedule->gpu.tile_lanes;
    Term lane = member_number(e, TEAM_WARP), zero = integer(e, 0);
    Side rows =
        side_of(t, down_axis(t), down, with(e, OP_SHR, lane, __builtin_ctz(lanes)), t->runs, WARP_THREADS / lanes);
    Side columns = side_of(t, last, along, with(e, OP_AND, lane, lanes - 1), t->run, lanes);
    if (t->kernel->nested && !e->schedule->gpu.replaces) {
        rows = moved_inside(e, rows);
        columns = moved_inside(e, columns);
    }
    set_index(t->e, t->kernel, last, columns.first);
    Interior interior = columns.count == 1 && down_axis(t) >= 0
                            ? find_interior(t->e, t->kernel, down_axis(t), 0, zero, rows.size)
                            : (Interior){zero, rows.size};
    Branch whole =
        if_begin(e, both(e, lies_within(e, rows, interior), lies_within(e, columns, (Interior){zero, columns.size})));
    emit_whole_tile(t, rows, columns, interior);
    if_else(e, &whole);
    Loop row = places_begin(e, rows), column = places_begin(e, columns);
    emit_cells(t, &(Cell){row.index, column.index}, 1);
    loop_end(e, column);
    loop_end(e, row);
    if_end(e, whole);
}

void emit_register_tile(Traversal *t, Term item) {
    Emitter *e = t->e;
    Term numbers[MAX_RANK];
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        bool is_all = !axis && t->phase == PHASE_MAIN;
        numbers[axis] = is_all ? item : split_off(e, &item, frame_entry(e, offsetof(Frame, counts), axis));
        set_index(t->e, t->kernel, axis, numbers[axis]);
    }
    t->part = item;
    emit_numbered(t, down_axis(t) < 0 ? integer(e, 0) : numbers[down_axis(t)], numbers[t->rank - 1]);
}
