#include "jit/skeleton/carriers.h"

// ---- Serial methods ----

static void fold_element(Emitter *e, const Carrier *carrier) {
    accumulate(e, carrier->total, element_total(e, carrier->sink));
}

// The state is the accumulator of the current block.
static void fold_into_block(Emitter *e, const Carrier *carrier) {
    accumulate(e, *(Accumulator *)carrier->state, element_total(e, carrier->sink));
}

static void flush_block(Emitter *e, const Carrier *carrier) {
    const Accumulator *block = carrier->state;
    accumulate(e, carrier->total, accumulated(e, *block));
    restart(e, *block, empty_total(e, carrier->sink));
}

static void scan_element(Emitter *e, const Carrier *carrier) {
    Total before = accumulated(e, carrier->total);
    fold_element(e, carrier);
    Total result = carrier->sink->traits.exclusive ? before : accumulated(e, carrier->total);
    bind_terms(e, carrier->sink->results, result.terms);
}

Term has_room(Emitter *e, const Node *compact, Term count) {
    Term all = truth(e, true);
    EACH (result, compact->results)
        all = binary(e, OP_AND, all, binary(e, OP_LE, count, e->views[result->id]->sizes[0]));
    return all;
}

// The count goes on past the capacity, so that the runtime learns what is needed.
static void compact_element(Emitter *e, const Carrier *carrier) {
    const Node *compact = carrier->sink;
    Term position = get(e, carrier->total.running[0]);
    fold_element(e, carrier);
    Term fits = has_room(e, compact, get(e, carrier->total.running[0]));
    Branch kept = if_begin(e, binary(e, OP_AND, term_of(e, sink_keep(compact)), fits));
    EACH (result, compact->results)
        emit_store(e, address_of(e, e->views[result->id], &position), term_of(e, operand(compact, result_at)));
    if_end(e, kept);
}

bool folds_in_blocks(const Emitter *e, const Carrier *carrier) {
    bool is_inner = carrier->sink->parent != e->root->node->body;
    return is_inner && rounds(carrier->sink->body) && !carrier->total.compensation;
}

void take_serially(Emitter *e, Carrier *carrier, bool totals_only) {
    static const SinkMethod fold = {fold_element}, blocked_fold = {fold_into_block, flush_block};
    static const SinkMethod scan = {scan_element}, compact = {compact_element};
    Op op = carrier->sink->op;
    if (op != OP_FOLD && !totals_only) {
        carrier->method = op == OP_SCAN ? &scan : &compact;
    } else if (op == OP_FOLD && folds_in_blocks(e, carrier)) {
        unsigned options = carrier->total.under_masks ? UNDER_MASKS : 0;
        Accumulator block = new_accumulator(e, empty_total(e, carrier->sink), options);
        carrier->method = &blocked_fold;
        carrier->state = arena_copy(e->arena, &block, sizeof block);
        carrier->block_length = BLOCK_LENGTH;
    } else {
        carrier->method = &fold;
    }
}

// ---- The carriers of one row ----

RowCarriers new_row_carriers(Emitter *e, bool is_serial, bool flushes_late) {
    return (RowCarriers){.mask = e->mask,
                         .is_serial = is_serial,
                         .flushes_late = flushes_late,
                         .unflushed = variable(e, integer(e, 0), false)};
}

void allow_early_exit(Emitter *e, const Kernel *kernel, RowCarriers *row, int step) {
    enum { STEPS_BETWEEN_TESTS = 32 };
    if (!kernel->early_exit || row->flushes_late || !take_shortcut(e, SWITCH_EARLY_EXIT))
        return;
    row->exit = kernel->early_exit;
    row->all.items[0]->block_length = STEPS_BETWEEN_TESTS * step;
}

void feed_carrier(Emitter *e, const RowCarriers *row, const Node *sink) {
    EACH (carrier, row->all)
        if (carrier->sink == sink)
            carrier->method->take(e, carrier);
}

void seed_carriers(Emitter *e, const RowCarriers *row) {
    EACH (carrier, row->all)
        set_running_part(e, carrier->total, seed_total(e, carrier->sink));
}

void flush_carriers(Emitter *e, const RowCarriers *row) {
    LaneScope outer = enter_mask(e, row->mask);
    EACH (carrier, row->all)
        if (carrier->method->flush)
            carrier->method->flush(e, carrier);
    leave_lanes(e, outer);
}

void rebase_carriers(Emitter *e, const RowCarriers *row) {
    EACH (carrier, row->all)
        rebase(e, carrier->total);
}

bool has_compensated_sums(const RowCarriers *row) {
    EACH (carrier, row->all)
        if (carrier->total.compensation)
            return true;
    return false;
}

void store_results(Emitter *e, const Kernel *kernel, const RowCarriers *row, Term place) {
    EACH (carrier, row->all) {
        const Term *values = accumulated(e, carrier->total).terms;
        EACH (result, carrier->sink->results) {
            if (carrier->sink->op == OP_COMPACT)
                e->views[result->id]->sizes[0] = values[0];
            else if (carrier->sink->op == OP_FOLD && !result->rank && kernel != e->root)
                e->terms[result->id] = values[result_at];
            else if (carrier->sink->op == OP_FOLD)
                emit_store(e, address_of(e, e->views[result->id], row_index(e, kernel, place)), values[result_at]);
        }
    }
}

// ---- Blocks ----

int64_t block_length(const RowCarriers *row) {
    // Up to two blocks go by between late flushes.
    if (row->is_serial && has_compensated_sums(row))
        return row->flushes_late ? LONGEST_PLAIN_RUN / 2 : LONGEST_PLAIN_RUN;
    int64_t length = 0;
    EACH (carrier, row->all)
        if (carrier->block_length && (!length || carrier->block_length < length))
            length = carrier->block_length;
    return length;
}

BlockLoop blocks_begin(Emitter *e, const RowCarriers *row, Term begin, Term end, int64_t length) {
    Loop loop = loop_begin(e, begin, end, length);
    if (row->is_serial && !row->flushes_late && has_compensated_sums(row)) {
        Branch later = if_begin(e, binary(e, OP_NE, loop.index, begin));
        rebase_carriers(e, row);
        if_end(e, later);
    }
    Term taken = with(e, OP_MIN, binary(e, OP_SUB, end, loop.index), length);
    return (BlockLoop){loop.index, binary(e, OP_ADD, loop.index, taken), taken, loop};
}

static void flush_when_full(Emitter *e, const RowCarriers *row, BlockLoop blocks) {
    Term unflushed = binary(e, OP_ADD, get(e, row->unflushed), largest_lane(e, blocks.length));
    set(e, row->unflushed, unflushed);
    Branch full = if_begin(e, binary(e, OP_GE, unflushed, blocks.loop.step));
    flush_carriers(e, row);
    rebase_carriers(e, row);
    set(e, row->unflushed, integer(e, 0));
    if_end(e, full);
}

// Lanes that each have a row go on until all are settled.
static void leave_if_settled(Emitter *e, const RowCarriers *row, BlockLoop blocks) {
    Term total = accumulated(e, row->all.items[0]->total).terms[0];
    Term is_open = row->exit == EXIT_IF_PASSED ? binary(e, OP_GE, total, blocks.end)
                                               : binary(e, OP_EQ, total, truth(e, row->exit == EXIT_IF_FALSE));
    continue_if(e, is_uniform(is_open) ? is_open : any_lane(e, mask_where(e, is_open)), blocks.loop.cycle.exit);
}

void blocks_end(Emitter *e, const RowCarriers *row, BlockLoop blocks) {
    if (row->flushes_late)
        flush_when_full(e, row, blocks);
    else
        flush_carriers(e, row);
    if (row->exit)
        leave_if_settled(e, row, blocks);
    loop_end(e, blocks.loop);
}
