// The two ends of a row, in each phase of a fold or a scan. With `partial` indexed by row and block:
//
//     fold P1, scan P1     total = block == 0 ? seed : nothing;                 elements;  partial[block] = total
//     fold P2              result = partial[0] + partial[1] + ...
//     scan P2              partial[block] = partial[block - 1] + partial[block]
//     scan P3              total = block == 0 ? seed : partial[block - 1];      elements
//
// A scan's float sum has a second partial for each block, with the low part of the carry.
//
// A fold of one block has its result for a `partial`, and no P2. A kernel inside another has one block.
#include "jit/cpu/fold/fold.h"
#include "jit/cpu/scan.h"

// A fold's partials are added plainly in runs of this many, which is a power of two.
enum { PARTIALS_IN_A_RUN = 8 };

static bool has_varying_size(const Sweep *s) {
    for (int axis = 0; axis < s->rank; axis++)
        if (!is_uniform(s->end[axis]))
            return true;
    return false;
}

static Compensation compensation_of(const Sweep *s, const Node *sink) {
    RowFit rows = is_outermost(s) ? s->e->schedule->rows : ROWS_WHOLE;
    bool is_one_short_run = s->nest->extent && (s->rank == 1 || takes_rows(s->kernel));
    if (rows == ROWS_SHORT || (is_one_short_run && s->along))
        return UNCOMPENSATED;
    bool has_carry = sink->op == OP_SCAN && rows == ROWS_CUT && s->phase != PHASE_REDUCE;
    return has_carry ? COMPENSATED_WITH_CARRY : COMPENSATED_BY_RUNS;
}

static Carrier *new_carrier(Sweep *s, const Node *sink, bool as_scan) {
    Emitter *e = s->e;
    bool scans_along = s->along && (as_scan || (sink->op == OP_SCAN && s->phase == PHASE_MAIN));
    Carrier *carrier = NEW(e->arena, Carrier);
    LaneScope outer = enter_lanes(e, scans_along ? s->nest->narrow : e->lanes);
    *carrier = (Carrier){sink, new_accumulator(e, empty_total(e, sink), has_varying_size(s) ? UNDER_MASKS : 0)};
    compensate(e, &carrier->total, compensation_of(s, sink));
    leave_lanes(e, outer);
    if (!s->along)
        take_serially(e, carrier, s->phase != PHASE_MAIN);
    else if (scans_along)
        scan_along(s, carrier);
    else if (sink->op == OP_COMPACT)
        compact_along(s, carrier);
    else if (sink->op == OP_SCAN && carrier->total.compensation)
        reduce_as_scan(s, carrier);
    else
        fold_along(s, carrier);
    return carrier;
}

void make_carriers(Sweep *s, bool as_scans) {
    bool pairs_lanes = s->along && s->kernel->sinks.ordered;
    bool flushes_late = folds_whole(s->kernel) && s->rank > 1 && !pairs_lanes;
    s->row = new_row_carriers(s->e, !s->along, flushes_late);
    EACH (node, s->kernel->node->body->nodes)
        if (carries_total(node))
            PUSH(s->e->arena, s->row.all, new_carrier(s, node, as_scans));
    // The runtime tests the tiles of a single row.
    if (s->phase == PHASE_MAIN && !s->nest->extent && (!is_outermost(s) || row_axes(s->kernel)))
        allow_early_exit(s->e, s->kernel, &s->row, s->along ? s->nest->wide : 1);
    if (s->along && has_compensated_sums(&s->row))
        s->run_left = variable(s->e, longest_run(s), false);
}

Address partial_address(const Sweep *s, const Value *field, Term block) {
    return address_of(s->e, s->e->partials[field->id], row_index(s->e, s->kernel, block));
}

static Total load_partial(Sweep *s, const Carrier *carrier, Term block) {
    Term *values = NEW_ARRAY(s->e->arena, Term, carrier->total.width);
    for (int field = 0; field < carrier->total.width; field++)
        values[field] = emit_load(s->e, partial_address(s, carrier->sink->results.items[field], block));
    return as_total(s->e, carrier->sink, values);
}

static bool has_low_partial(const Carrier *carrier, int field) {
    return carrier->sink->op == OP_SCAN && is_compensated(&carrier->total, field);
}

// The low parts follow the partials of all the blocks.
static Address low_partial(Sweep *s, const Carrier *carrier, int field, Term block) {
    return partial_address(s, carrier->sink->results.items[field], binary(s->e, OP_ADD, block, block_count(s->e)));
}

// Takes up the carry of the blocks before this one. A float sum keeps the carry apart from the block's own sum.
static void resume_carrier(Sweep *s, const Carrier *carrier) {
    Emitter *e = s->e;
    Term before = with(e, OP_SUB, s->block, 1);
    Total carry = load_partial(s, carrier, before);
    for (int field = 0; field < carry.width; field++) {
        if (!has_low_partial(carrier, field))
            continue;
        set(e, carrier->total.parts[SUM_CARRY_HIGH][field], carry.terms[field]);
        set(e, carrier->total.parts[SUM_CARRY_LOW][field], emit_load(e, low_partial(s, carrier, field, before)));
        carry.terms[field] = real(e, carry.terms[field].type, -0.0);
    }
    set_running_part(e, carrier->total, carry);
}

void start_carriers(Sweep *s, Term starts, bool resumes) {
    Emitter *e = s->e;
    Branch first = if_begin(e, starts);
    seed_carriers(e, &s->row);
    if_else(e, &first);
    EACH (carrier, s->row.all)
        if (resumes)
            resume_carrier(s, carrier);
    if_end(e, first);
}

// A scan along the row keeps its total in every lane.
static Term final_value(Emitter *e, Variable variable) {
    Term value = get(e, variable);
    return e->lanes == 1 && value.varying ? lanes_from(e, value, 0) : value;
}

static void store_partial(Sweep *s, const Carrier *carrier, int field) {
    Emitter *e = s->e;
    const Accumulator *total = &carrier->total;
    Term value = final_value(e, total->running[field]);
    if (is_compensated(total, field))
        value = binary(e, OP_ADD, final_value(e, total->parts[SUM_BASE][field]), value);
    if (has_low_partial(carrier, field)) {
        TwoParts sum = {value, real(e, value.type, -0.0)};
        if (total->compensation == COMPENSATED_WITH_CARRY) {
            Term with_low = binary(e, OP_ADD, final_value(e, total->parts[SUM_CARRY_LOW][field]), value);
            sum = two_sum(e, final_value(e, total->parts[SUM_CARRY_HIGH][field]), with_low);
        }
        value = sum.high;
        emit_store(e, low_partial(s, carrier, field, s->block), sum.low);
    }
    emit_store(e, partial_address(s, carrier->sink->results.items[field], s->block), value);
}

void store_partials(Sweep *s) {
    EACH (carrier, s->row.all)
        for (int field = 0; field < carrier->total.width; field++)
            store_partial(s, carrier, field);
}

void pass_carries(Sweep *s) {
    make_carriers(s, false);
    EACH (carrier, s->row.all) {
        resume_carrier(s, carrier);
        accumulate(s->e, carrier->total, load_partial(s, carrier, s->block));
    }
    store_partials(s);
}

void add_up_partials(Sweep *s, Term first, Term end) {
    Emitter *e = s->e;
    make_carriers(s, false);
    EACH (carrier, s->row.all)
        set_running_part(e, carrier->total, load_partial(s, carrier, first));
    Loop blocks = loop_begin(e, with(e, OP_ADD, first, 1), end, 1);
    if (has_compensated_sums(&s->row)) {
        Branch due = if_begin(e, with(e, OP_EQ, with(e, OP_AND, blocks.index, PARTIALS_IN_A_RUN - 1), 0));
        rebase_carriers(s->e, &s->row);
        if_end(e, due);
    }
    EACH (carrier, s->row.all)
        accumulate(e, carrier->total, load_partial(s, carrier, blocks.index));
    loop_end(e, blocks);
}

// The last block of a COMPACT leaves its count for the runtime.
static void leave_carries(Sweep *s) {
    Emitter *e = s->e;
    if (!s->kernel->one_pass)
        return;
    Term leaves = with(e, OP_NE, load_integer(e, e->worker, offsetof(Worker, passes_carry)), 0);
    if (s->kernel->skeleton == SKELETON_COMPACT)
        leaves = binary(e, OP_OR, leaves, binary(e, OP_EQ, with(e, OP_ADD, s->block, 1), block_count(s->e)));
    Branch branch = if_begin(e, leaves);
    store_partials(s);
    if_end(e, branch);
}

static void combine_row(Sweep *s) {
    if (!is_chained(s->kernel)) {
        add_up_partials(s, integer(s->e, 0), block_count(s->e));
        store_results(s->e, s->kernel, &s->row, integer(s->e, 0));
        return;
    }
    Branch later = if_begin(s->e, with(s->e, OP_GT, s->block, 0));
    pass_carries(s);
    if_end(s->e, later);
}

void emit_row(Sweep *s, SweepPart *elements) {
    if (s->phase == PHASE_COMBINE) {
        combine_row(s);
        return;
    }
    bool finishes_chain = is_outermost(s) && s->phase == PHASE_MAIN && is_chained(s->kernel);
    bool has_carries = finishes_chain && s->e->schedule->rows == ROWS_CUT;
    make_carriers(s, false);
    start_carriers(s, with(s->e, OP_EQ, s->block, 0), has_carries);
    elements(s);
    if (has_carries)
        leave_carries(s);
    else if (!is_outermost(s))
        store_results(s->e, s->kernel, &s->row, s->block);
    else if (!finishes_chain)
        store_partials(s);
}
