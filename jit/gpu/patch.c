// A map in which each thread has a few rows and columns of the last two axes, its cells:
//
//     for (each node of the body)
//         if (it is a fold)  for (k ...)  for (each of its nodes)  for (each cell)  that node;
//         else               for (each cell)  that node;
//
// Each load that cells have in common is made once, which gives a stencil its neighbours and a matrix product
// its tile in registers. For a transpose the lanes form a block of rows and columns too, so that both sides use whole
// sectors of memory. A thread at an edge takes its cells one by one.
#include "jit/gpu/march.h"

enum { UNROLLING = 4, MOST_COPIES = 2048 }; // of nodes, in all

typedef struct Cell {
    Term row, column;
    Term *terms;        // by value
    Variable **running; // by node of the current fold's body
} Cell;

typedef struct Patch {
    March *m;
    Emitter *e;
    int count;
    Cell *cells;
} Patch;

static void enter(const Patch *p, const Cell *cell) {
    p->e->terms = cell->terms;
    set_index(&p->m->s, p->m->s.rank - 2, cell->row);
    set_index(&p->m->s, p->m->s.rank - 1, cell->column);
}

static void compute(const Patch *p, const Cell *cell, const Node *node) {
    for (const Cell *earlier = p->cells; earlier < cell; earlier++)
        if (borrow_result(p->e, node, earlier->terms))
            return;
    emit_direct_node(p->e, node);
}

// ---- Folds ----

static void add_to_fold(Emitter *e, const Node *node, const Variable *running) {
    Piece own = new_piece(e, node, terms_of(e, sink_values(node)), truth(e, true), truth(e, false));
    set_piece(e, running, join(e, get_piece(e, node, running), own));
}

static void emit_fold_body(const Patch *p, const Node *fold) {
    EACH (node, fold->body->nodes)
        for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
            enter(p, cell);
            if (node->op == OP_FOLD)
                add_to_fold(p->e, node, cell->running[node_at]);
            else
                compute(p, cell, node);
        }
}

static void emit_fold_axis(const Patch *p, const Node *fold, int axis, int64_t copies);

static void emit_trips(const Patch *p, const Node *fold, int axis, Term first, int64_t count, int64_t copies) {
    for (int64_t trip = 0; trip < count; trip++) {
        Term index = with(p->e, OP_ADD, first, trip);
        for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++)
            cell->terms[fold->body->parameters.items[axis]->id] = index;
        if (axis + 1 < kernel_sizes(fold).count)
            emit_fold_axis(p, fold, axis + 1, copies * count);
        else
            emit_fold_body(p, fold);
    }
}

static void emit_loop(const Patch *p, const Node *fold, int axis, Term begin, Term end, int step, int64_t copies) {
    Loop loop = loop_begin(p->e, begin, end, step);
    emit_trips(p, fold, axis, loop.index, step, copies);
    loop_end(p->e, loop);
}

// A short axis is written out, and a long last one is unrolled so that its loads can start early.
static void emit_fold_axis(const Patch *p, const Node *fold, int axis, int64_t copies) {
    Emitter *e = p->e;
    Term size = with(e, OP_MAX, term_of(e, operand(fold, axis)), 0), done = integer(e, 0);
    int64_t count;
    if (p->count > 1 && known_integer(term_of(e, operand(fold, axis)).ref, &count) && count <= MOST_COPIES / copies) {
        emit_trips(p, fold, axis, done, count, copies);
        return;
    }
    if (p->count > 1 && axis + 1 == kernel_sizes(fold).count && copies * UNROLLING <= MOST_COPIES)
        emit_loop(p, fold, axis, integer(e, 0), done = with(e, OP_AND, size, -UNROLLING), UNROLLING, copies);
    emit_loop(p, fold, axis, done, size, 1, copies);
}

static void emit_shared_fold(const Patch *p, const Node *fold) {
    Emitter *e = p->e;
    for (Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
        enter(p, cell);
        cell->running = NEW_ARRAY(e->arena, Variable *, fold->body->nodes.count);
        EACH (node, fold->body->nodes)
            cell->running[node_at] = node->op == OP_FOLD ? piece_variables(e, seed_piece(e, node)) : NULL;
    }
    emit_fold_axis(p, fold, 0, (int64_t)p->count * weigh_region(fold->body).nodes);
    for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
        enter(p, cell);
        EACH (node, fold->body->nodes)
            if (node->op == OP_FOLD)
                bind_terms(e, node->results, get_piece(e, node, cell->running[node_at]).terms);
    }
}

// ---- The body ----

static void emit_in_cells(const Patch *p, const Node *node) {
    Emitter *e = p->e;
    for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
        enter(p, cell);
        if (node->op != OP_STORE)
            compute(p, cell, node);
        else
            EACH (result, node->results)
                emit_store(e, address_of(e, e->views[result->id], p->m->s.index), term_of(e, operand(node, result_at)));
    }
}

// Stores come last, so that a result may take the place of an input.
static void emit_cells(March *m, Cell *cells, int count) {
    Patch p = {m, m->s.e, count, cells};
    Term *shared = p.e->terms;
    for (int at = 0; at < count; at++)
        cells[at].terms = own_terms(p.e);
    EACH (node, m->s.kernel->node->body->nodes)
        if (node->op != OP_STORE)
            (node->op == OP_KERNEL ? emit_shared_fold : emit_in_cells)(&p, node);
    EACH (node, m->s.kernel->node->body->nodes)
        if (node->op == OP_STORE)
            emit_in_cells(&p, node);
    p.e->terms = shared;
}

// ---- The patch ----

// A thread's cells along one axis.
typedef struct Side {
    Term first, size;
    int count, spacing;
} Side;

static Side side_of(March *m, int axis, Term number, Term lane, int count, int spacing) {
    Emitter *e = m->s.e;
    return (Side){binary(e, OP_ADD, with(e, OP_MUL, number, count * spacing), lane),
                  frame_entry(e, offsetof(Frame, sizes), axis), count, spacing};
}

static Term nth_place(Emitter *e, Side side, int at) {
    return with(e, OP_ADD, side.first, at * side.spacing);
}

static Term lies_within(Emitter *e, Side side, Inside inside) {
    return both(e, binary(e, OP_GE, side.first, inside.begin),
                binary(e, OP_LT, nth_place(e, side, side.count - 1), inside.end));
}

static Loop places_begin(Emitter *e, Side side) {
    return loop_begin(e, side.first, binary(e, OP_MIN, nth_place(e, side, side.count), side.size), side.spacing);
}

static void emit_whole_patch(March *m, Side rows, Side columns, Inside inside) {
    Emitter *e = m->s.e;
    Cell *cells = NEW_ARRAY(e->arena, Cell, rows.count * columns.count);
    for (int at = 0; at < rows.count * columns.count; at++)
        cells[at] = (Cell){at % columns.count ? cells[at - 1].row : nth_place(e, rows, at / columns.count),
                           at < columns.count ? nth_place(e, columns, at) : cells[at - columns.count].column};
    assume(e, inside, true);
    emit_cells(m, cells, rows.count * columns.count);
    assume(e, inside, false);
}

// A thread with one column finds its borders along the last axis once, and those down the column need not be there.
void emit_patch(March *m, Term down, Term along) {
    Emitter *e = m->s.e;
    int last = m->s.rank - 1, lanes = m->s.cpu->variant[VARIANT_PATCH];
    Term lane = member_number(e, TEAM_WARP), zero = integer(e, 0);
    Side rows = side_of(m, last - 1, down, with(e, OP_SHR, lane, __builtin_ctz(lanes)), m->runs, WARP_THREADS / lanes);
    Side columns = side_of(m, last, along, with(e, OP_AND, lane, lanes - 1), m->run, lanes);
    set_index(&m->s, last, columns.first);
    Inside inside = columns.count == 1 ? inside_along(m, last - 1, zero, rows.size) : (Inside){zero, rows.size};
    Branch whole =
        if_begin(e, both(e, lies_within(e, rows, inside), lies_within(e, columns, (Inside){zero, columns.size})));
    emit_whole_patch(m, rows, columns, inside);
    if_else(e, &whole);
    Loop row = places_begin(e, rows), column = places_begin(e, columns);
    emit_cells(m, &(Cell){row.index, column.index}, 1);
    loop_end(e, column);
    loop_end(e, row);
    if_end(e, whole);
}
