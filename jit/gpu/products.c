// A fold inside a patch, whose cells share one loop. That is a matrix product's tile in registers. Where the patches
// are too few to fill the card, the loop is split:
//
//     P1  for (k in this item's part)  total += element(k);    partial[part][field][cell] = total;
//     P2  total = seed;  for (each part)  total += partial[part][field][cell];
#include "jit/gpu/patch.h"

enum { UNROLLING = 4, MOST_COPIES = 2048 }; // of nodes, in all

static bool is_split(const Patch *p, Phase phase) {
    return p->m->s.cpu->variant[VARIANT_SPLITS] && p->m->s.phase == phase;
}

// Of the current cell, for one field among those of all the sinks.
static Address partial_address(const Patch *p, const Node *fold, const Value *result, Term part) {
    Emitter *e = p->e;
    int field = result->position;
    for (int at = 0; fold->body->nodes.items[at] != result->node; at++)
        field += fold->body->nodes.items[at]->op == OP_FOLD ? fold->body->nodes.items[at]->results.count : 0;
    Term word = with(e, OP_ADD, with(e, OP_MUL, part, total_fields(fold)), field);
    for (int axis = 0; axis < p->m->s.rank; axis++)
        word = binary(e, OP_ADD, binary(e, OP_MUL, word, frame_entry(e, offsetof(Frame, sizes), axis)),
                      p->m->s.index[axis]);
    LLVMValueRef address = address_of(e, row_at(e, PLICA_I64, GRID_POINTER(p->m->gpu, claims)), &word).base;
    return address_of(e, row_at(e, result->type, address), (Term[]){integer(e, 0)});
}

static const Term *load_partial(const Patch *p, const Node *fold, const Node *sink) {
    Term *values = NEW_ARRAY(p->e->arena, Term, sink->results.count);
    EACH (result, sink->results)
        values[result_at] =
            emit_load(p->e, partial_address(p, fold, result, term_of(p->e, fold->body->parameters.items[0])));
    return values;
}

static void add_to_total(const Patch *p, const Node *fold, const Node *sink, const Variable *running) {
    Emitter *e = p->e;
    const Term *values = is_split(p, PHASE_MAIN) ? load_partial(p, fold, sink) : terms_of(e, sink_values(sink));
    set_piece(e, running,
              join(e, get_piece(e, sink, running), new_piece(e, sink, values, truth(e, true), truth(e, false))));
}

static void emit_fold_body(const Patch *p, const Node *fold) {
    EACH (node, fold->body->nodes)
        for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
            enter_cell(p, cell);
            if (node->op == OP_FOLD)
                add_to_total(p, fold, node, cell->running[node_at]);
            else if (!is_split(p, PHASE_MAIN))
                compute_in_cell(p, cell, node);
        }
}

// ---- Loops ----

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

// The last axis is unrolled, so that its loads can start early. `begin` is a multiple of UNROLLING.
static void emit_range(const Patch *p, const Node *fold, int axis, Term begin, Term end, int64_t copies) {
    bool unrolls = (p->count > 1 || p->m->s.cpu->variant[VARIANT_SPLITS]) && axis + 1 == kernel_sizes(fold).count &&
                   copies * UNROLLING <= MOST_COPIES;
    Term middle = unrolls ? with(p->e, OP_AND, end, -UNROLLING) : begin;
    if (unrolls)
        emit_loop(p, fold, axis, begin, middle, UNROLLING, copies);
    emit_loop(p, fold, axis, middle, end, 1, copies);
}

static void emit_fold_axis(const Patch *p, const Node *fold, int axis, int64_t copies) {
    Emitter *e = p->e;
    Term size = term_of(e, operand(fold, axis));
    int64_t count;
    if (p->count > 1 && known_integer(size.ref, &count) && count <= MOST_COPIES / copies)
        emit_trips(p, fold, axis, integer(e, 0), count, copies);
    else
        emit_range(p, fold, axis, integer(e, 0), with(e, OP_MAX, size, 0), copies);
}

static void emit_loops(const Patch *p, const Node *fold) {
    Emitter *e = p->e;
    int64_t copies = (int64_t)p->count * weigh_region(fold->body).nodes;
    Term extent = frame_entry(e, offsetof(Frame, extents), 0);
    Term begin = with(e, OP_AND, binary(e, OP_MUL, p->m->part, extent), -UNROLLING);
    if (is_split(p, PHASE_REDUCE))
        emit_range(p, fold, 0, begin, binary(e, OP_MIN, binary(e, OP_ADD, begin, extent), term_of(e, operand(fold, 0))),
                   copies);
    else if (is_split(p, PHASE_MAIN))
        emit_range(p, fold, 0, integer(e, 0), block_count(e), copies);
    else
        emit_fold_axis(p, fold, 0, copies);
}

// ---- The two ends ----

static void start_totals(const Patch *p, Cell *cell, const Node *fold) {
    Emitter *e = p->e;
    enter_cell(p, cell);
    cell->running = NEW_ARRAY(e->arena, Variable *, fold->body->nodes.count);
    EACH (node, fold->body->nodes)
        if (node->op == OP_FOLD)
            cell->running[node_at] = piece_variables(e, (is_split(p, PHASE_REDUCE) ? no_piece : seed_piece)(e, node));
}

static void finish_totals(const Patch *p, const Cell *cell, const Node *fold) {
    Emitter *e = p->e;
    enter_cell(p, cell);
    EACH (node, fold->body->nodes) {
        if (node->op != OP_FOLD)
            continue;
        bind_terms(e, node->results, get_piece(e, node, cell->running[node_at]).terms);
        EACH (result, is_split(p, PHASE_REDUCE) ? node->results : NO_VALUES)
            emit_store(e, partial_address(p, fold, result, p->m->part), term_of(e, result));
    }
}

void emit_shared_fold(const Patch *p, const Node *fold) {
    for (int at = 0; at < p->count; at++)
        start_totals(p, &p->cells[at], fold);
    emit_loops(p, fold);
    for (int at = 0; at < p->count; at++)
        finish_totals(p, &p->cells[at], fold);
}
