// A fold inside a register tile, whose cells share one loop, as in a matrix product. Where the tiles are too few to
// fill the card, the loop is split among several (split-K):
//
//     P1  for (k in this item's part)  total += element(k);    partial[part][field][cell] = total;
//     P2  total = seed;  for (each part)  total += partial[part][field][cell];
//
// A long sum of floats is added plainly in short runs. Between them, (base, total) = two_sum(base, total).
#include "jit/gpu/register_tile.h"

// A term of a split sum is rounded in a run of elements, and again in a run of parts.
enum { ELEMENTS_IN_A_RUN = LONGEST_SHORT_FOLD, PARTS_IN_A_RUN = 16 };
_Static_assert(ELEMENTS_IN_A_RUN - LONGEST_PLAIN_RUN <= 0, "a short fold needs no second part");

typedef struct SharedFold {
    const Node *node;
    int longest_run; // zero if the fold is all one run
    Variable in_run; // the elements that the latest run has
} SharedFold;

static bool is_split_in(const RegisterTile *p, Phase phase) {
    return is_split(p->e->schedule) && p->t->phase == phase;
}

// Of the current cell, for one field among those of all the sinks.
static Address partial_address(const RegisterTile *p, const Node *fold, const Value *result, Term part) {
    Emitter *e = p->e;
    int field = result->position;
    for (int at = 0; fold->body->nodes.items[at] != result->node; at++)
        field += fold->body->nodes.items[at]->op == OP_FOLD ? fold->body->nodes.items[at]->results.count : 0;
    Term word = with(e, OP_ADD, with(e, OP_MUL, part, total_fields(fold)), field);
    for (int axis = 0; axis < p->t->rank; axis++)
        word = binary(e, OP_ADD, binary(e, OP_MUL, word, frame_entry(e, offsetof(Frame, sizes), axis)),
                      current_index(p->e, p->t->kernel)[axis]);
    Type unit = total_fields(fold) == 1 ? result->type : PLICA_I64;
    LLVMValueRef address = address_of(e, row_at(e, unit, GRID_POINTER(p->t->gpu, partials)), &word).base;
    return address_of(e, row_at(e, result->type, address), (Term[]){integer(e, 0)});
}

static const Term *load_partial(const RegisterTile *p, const Node *fold, const Node *sink) {
    Term *values = NEW_ARRAY(p->e->arena, Term, sink->results.count);
    EACH (result, sink->results)
        values[result_at] =
            emit_load(p->e, partial_address(p, fold, result, term_of(p->e, fold->body->parameters.items[0])));
    return values;
}

static bool adds_products(const Node *sink) {
    bool adds = sink->traits.may_fuse && is_known_operator(sink->body);
    EACH (value, sink_values(sink))
        adds &= made_by(value, OP_MUL) && value->region == sink->parent && sums_floats(sink->body, value_at);
    return adds;
}

static void add_products(Emitter *e, const Node *sink, Accumulator total) {
    EACH (product, sink_values(sink)) {
        Term operands[] = {term_of(e, left_of(product)), term_of(e, right_of(product)),
                           get(e, total.running[product_at])};
        set(e, total.running[product_at], emit_operation(e, OP_FMA, product->type, operands));
    }
}

static void add_to_total(const RegisterTile *p, const Node *fold, const Node *sink, Accumulator total) {
    Emitter *e = p->e;
    if (is_split_in(p, PHASE_MAIN))
        accumulate(e, total, as_total(e, sink, load_partial(p, fold, sink)));
    else if (adds_products(sink))
        add_products(e, sink, total);
    else
        accumulate(e, total, element_total(e, sink));
}

static void emit_fold_body(const RegisterTile *p, const Node *fold) {
    EACH (node, fold->body->nodes)
        for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++) {
            enter_cell(p, cell);
            if (node->op == OP_FOLD)
                add_to_total(p, fold, node, cell->totals[node_at]);
            else if (!is_split_in(p, PHASE_MAIN))
                compute_in_cell(p, cell, node);
        }
}

// ---- Runs ----

static bool is_long_sum(const RegisterTile *p, const Node *node) {
    return node->op == OP_FOLD && needs_compensation(node->body) && p->e->schedule->gpu.folding != FOLDING_SHORT;
}

static int run_limit(const RegisterTile *p, const Node *fold) {
    EACH (node, fold->body->nodes)
        if (is_long_sum(p, node))
            return is_split_in(p, PHASE_MAIN) ? PARTS_IN_A_RUN : ELEMENTS_IN_A_RUN;
    return 0;
}

static void end_run(Emitter *e, Accumulator total) {
    for (int field = 0; field < total.width; field++)
        if (is_compensated(&total, field)) {
            forget_value(e, total.parts[SUM_BASE][field]);
            rebase_field(e, total, field);
        }
}

// Starts a new run if the latest cannot take `count` more elements. Unrolling does not change where that happens, so a
// cell at an edge gets the same bits as one in a whole register tile.
static void make_room_in_run(const RegisterTile *p, const SharedFold *fold, Term count) {
    Emitter *e = p->e;
    set(e, fold->in_run, binary(e, OP_ADD, get(e, fold->in_run), count));
    Branch full = rarely_begin(e, with(e, OP_GT, get(e, fold->in_run), fold->longest_run));
    for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++)
        EACH (node, fold->node->body->nodes)
            if (is_long_sum(p, node))
                end_run(e, cell->totals[node_at]);
    set(e, fold->in_run, count);
    if_end(e, full);
}

// ---- Loops ----

static bool is_last_axis(const SharedFold *fold, int axis) {
    return axis + 1 == kernel_sizes(fold->node).count;
}

static void emit_fold_axis(const RegisterTile *p, const SharedFold *fold, int axis, int64_t copies);

static void emit_trips(const RegisterTile *p, const SharedFold *fold, int axis, Term first, int64_t count,
                       int64_t copies) {
    for (int64_t trip = 0; trip < count; trip++) {
        Term index = with(p->e, OP_ADD, first, trip);
        for (const Cell *cell = p->cells; cell < p->cells + p->count; cell++)
            cell->terms[fold->node->body->parameters.items[axis]->id] = index;
        if (is_last_axis(fold, axis))
            emit_fold_body(p, fold->node);
        else
            emit_fold_axis(p, fold, axis + 1, copies * count);
    }
}

static void emit_loop(const RegisterTile *p, const SharedFold *fold, int axis, Term begin, Term end, int step,
                      int64_t copies) {
    Loop loop = loop_begin(p->e, begin, end, step);
    emit_trips(p, fold, axis, loop.index, step, copies);
    loop_end(p->e, loop);
}

// The last axis is unrolled, so that its loads can start early. `begin` is a multiple of TILE_UNROLLING.
static void emit_unrolled(const RegisterTile *p, const SharedFold *fold, int axis, Term begin, Term end,
                          int64_t copies) {
    bool gains = p->count > 1 || is_split(p->e->schedule);
    bool unrolls = gains && is_last_axis(fold, axis) && copies * TILE_UNROLLING <= p->e->schedule->gpu.loop_nodes;
    Term middle = unrolls ? with(p->e, OP_AND, end, -TILE_UNROLLING) : begin;
    if (unrolls)
        emit_loop(p, fold, axis, begin, middle, TILE_UNROLLING, copies);
    emit_loop(p, fold, axis, middle, end, 1, copies);
}

static void emit_range(const RegisterTile *p, const SharedFold *fold, int axis, Term begin, Term end, int64_t copies) {
    Emitter *e = p->e;
    if (!fold->longest_run || !is_last_axis(fold, axis)) {
        emit_unrolled(p, fold, axis, begin, end, copies);
        return;
    }
    Loop runs = loop_begin(e, begin, end, fold->longest_run);
    Term first = with(e, OP_AND, runs.index, -TILE_UNROLLING); // which shows LLVM that it is a multiple
    Term count = with(e, OP_MIN, binary(e, OP_SUB, end, first), fold->longest_run);
    make_room_in_run(p, fold, count);
    emit_unrolled(p, fold, axis, first, binary(e, OP_ADD, first, count), copies);
    loop_end(e, runs);
}

static void emit_fold_axis(const RegisterTile *p, const SharedFold *fold, int axis, int64_t copies) {
    Emitter *e = p->e;
    Term size = term_of(e, operand(fold->node, axis));
    bool counts_run = fold->longest_run && is_last_axis(fold, axis);
    int64_t count;
    bool is_written_out =
        p->count > 1 && known_integer(size.ref, &count) && count <= p->e->schedule->gpu.loop_nodes / copies;
    if (!is_written_out || (counts_run && count > fold->longest_run)) {
        emit_range(p, fold, axis, integer(e, 0), with(e, OP_MAX, size, 0), copies);
        return;
    }
    if (counts_run)
        make_room_in_run(p, fold, size);
    emit_trips(p, fold, axis, integer(e, 0), count, copies);
}

static void emit_loops(const RegisterTile *p, const Node *node) {
    Emitter *e = p->e;
    SharedFold fold = {node, run_limit(p, node), variable(e, integer(e, 0), false)};
    int64_t copies = (int64_t)p->count * weigh_region(node->body).nodes;
    Term extent = frame_entry(e, offsetof(Frame, extents), 0);
    Term begin = with(e, OP_AND, binary(e, OP_MUL, p->t->part, extent), -TILE_UNROLLING);
    if (is_split_in(p, PHASE_REDUCE))
        emit_range(p, &fold, 0, begin,
                   binary(e, OP_MIN, binary(e, OP_ADD, begin, extent), term_of(e, operand(node, 0))), copies);
    else if (is_split_in(p, PHASE_MAIN))
        emit_range(p, &fold, 0, integer(e, 0), block_count(e), copies);
    else
        emit_fold_axis(p, &fold, 0, copies);
}

// ---- The two ends ----

// The bases are seldom used, so they stay in memory, and leave the registers for loads in flight.
static void compensate_in_memory(Emitter *e, Accumulator *total) {
    compensate(e, total, COMPENSATED_BY_RUNS);
    for (int field = 0; field < total->width; field++)
        if (is_compensated(total, field))
            total->parts[SUM_BASE][field] = variable_in_memory(e, get(e, total->parts[SUM_BASE][field]));
}

static void start_totals(const RegisterTile *p, Cell *cell, const Node *fold) {
    Emitter *e = p->e;
    enter_cell(p, cell);
    cell->totals = NEW_ARRAY(e->arena, Accumulator, fold->body->nodes.count);
    EACH (node, fold->body->nodes) {
        if (node->op == OP_FOLD)
            cell->totals[node_at] = hold_total(e, (is_split_in(p, PHASE_REDUCE) ? empty_total : seed_total)(e, node));
        if (is_long_sum(p, node))
            compensate_in_memory(e, &cell->totals[node_at]);
    }
}

static void finish_totals(const RegisterTile *p, const Cell *cell, const Node *fold) {
    Emitter *e = p->e;
    enter_cell(p, cell);
    EACH (node, fold->body->nodes) {
        if (node->op != OP_FOLD)
            continue;
        bind_terms(e, node->results, accumulated(e, cell->totals[node_at]).terms);
        EACH (result, is_split_in(p, PHASE_REDUCE) ? node->results : NO_VALUES)
            emit_store(e, partial_address(p, fold, result, p->t->part), term_of(e, result));
    }
}

void emit_shared_fold(const RegisterTile *p, const Node *fold) {
    for (int at = 0; at < p->count; at++)
        start_totals(p, &p->cells[at], fold);
    emit_loops(p, fold);
    for (int at = 0; at < p->count; at++)
        finish_totals(p, &p->cells[at], fold);
}
