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
#include "jit/cpu/sweep.h"

#include "jit/emit/compensation.h"

// A fold's partials are added plainly in runs of this many, which is a power of two.
enum { PARTIALS_IN_A_RUN = 8 };

static bool has_varying_size(const Sweep *s) {
    for (int axis = 0; axis < s->rank; axis++)
        if (!is_uniform(s->end[axis]))
            return true;
    return false;
}

static Carrier *new_carrier(Sweep *s, const Node *sink) {
    Emitter *e = s->e;
    Carrier *carrier = NEW(e->arena, Carrier);
    bool scans = s->flagged || (sink->op == OP_SCAN && s->phase == PHASE_MAIN);
    int lanes = e->lanes;
    e->lanes = scans && s->along ? s->narrow : lanes;
    *carrier = (Carrier){sink, new_total(e, sink, has_varying_size(s))};
    RowFit rows = s->outermost ? s->cpu->schedule->rows : ROWS_WHOLE;
    if (rows != ROWS_SHORT)
        compensate_total(e, &carrier->total, sink->op == OP_SCAN && rows == ROWS_CUT && s->phase != PHASE_REDUCE);
    e->lanes = lanes;
    if (sink->op == OP_COMPACT)
        prepare_compact(s, carrier);
    else if (!scans && s->phase != PHASE_COMBINE && !reduces_as_scan(carrier))
        prepare_fold(s, carrier);
    return carrier;
}

static void make_carriers(Sweep *s) {
    s->carriers.count = 0;
    s->carrier_mask = s->e->mask;
    EACH (node, s->kernel->node->body->nodes)
        if (carries_total(node))
            PUSH(s->e->arena, s->carriers, new_carrier(s, node));
    if (s->along && has_compensated_sums(s))
        s->run_left = variable(s->e, longest_run(s), false);
}

Carrier *carrier_of(const Sweep *s, const Node *sink) {
    int at = 0;
    while (s->carriers.items[at]->sink != sink)
        at++;
    return s->carriers.items[at];
}

Address carrier_partial(Sweep *s, const Carrier *carrier, int field, Term block) {
    return address_of(s->e, s->cpu->partials[carrier->sink->results.items[field]->id], row_index(s, block));
}

static Term *load_partial(Sweep *s, const Carrier *carrier, Term block) {
    Term *values = NEW_ARRAY(s->e->arena, Term, carrier->total.width);
    for (int field = 0; field < carrier->total.width; field++)
        values[field] = emit_load(s->e, carrier_partial(s, carrier, field, block));
    return values;
}

static bool has_low_partial(const Carrier *carrier, int field) {
    return carrier->sink->op == OP_SCAN && is_compensated(&carrier->total, field);
}

// The low parts follow the partials of all the blocks.
static Address low_partial(Sweep *s, const Carrier *carrier, int field, Term block) {
    return carrier_partial(s, carrier, field, binary(s->e, OP_ADD, block, block_count(s->e)));
}

// Takes up the carry of the blocks before this one. A float sum keeps it apart from the block's own sum.
static void resume_carrier(Sweep *s, const Carrier *carrier) {
    Emitter *e = s->e;
    Total total = carrier->total;
    Term before = with(e, OP_SUB, s->block, 1), *values = load_partial(s, carrier, before);
    for (int field = 0; field < total.width; field++) {
        if (!has_low_partial(carrier, field))
            continue;
        set(e, total.offsets[OFFSET_CARRY_HIGH][field], values[field]);
        set(e, total.offsets[OFFSET_CARRY_LOW][field], emit_load(e, low_partial(s, carrier, field, before)));
        values[field] = real(e, values[field].type, -0.0);
    }
    total_set(e, total, values);
}

void start_carriers(Sweep *s, Term starts, bool resumes) {
    Emitter *e = s->e;
    make_carriers(s);
    Branch first = if_begin(e, starts);
    EACH (carrier, s->carriers)
        if (carrier->sink->op != OP_COMPACT && sink_seeds(carrier->sink).count)
            total_set(e, carrier->total, terms_of(e, sink_seeds(carrier->sink)));
    if_else(e, &first);
    EACH (carrier, s->carriers)
        if (resumes)
            resume_carrier(s, carrier);
    if_end(e, first);
}

// A scan along the row keeps its total in every lane.
static Term final_value(Emitter *e, Variable variable) {
    Term value = get(e, variable);
    return e->lanes == 1 && value.varying ? *pick_each(e, &value, NULL, 1, 0, 1) : value;
}

static void store_partial(Sweep *s, const Carrier *carrier, int field) {
    Emitter *e = s->e;
    const Total *total = &carrier->total;
    Term value = final_value(e, total->fields[field]);
    if (is_compensated(total, field))
        value = binary(e, OP_ADD, final_value(e, total->offsets[OFFSET_BASE][field]), value);
    if (has_low_partial(carrier, field)) {
        TwoParts sum = {value, real(e, value.type, -0.0)};
        if (total->offset_count == OFFSET_COUNT) {
            TwoParts carry = {final_value(e, total->offsets[OFFSET_CARRY_HIGH][field]),
                              final_value(e, total->offsets[OFFSET_CARRY_LOW][field])};
            sum = add_compensated(e, carry, value);
        }
        value = sum.high;
        emit_store(e, low_partial(s, carrier, field, s->block), sum.low);
    }
    emit_store(e, carrier_partial(s, carrier, field, s->block), value);
}

void store_partials(Sweep *s) {
    EACH (carrier, s->carriers)
        for (int field = 0; field < carrier->total.width; field++)
            store_partial(s, carrier, field);
}

void store_results(Sweep *s, Term place) {
    Emitter *e = s->e;
    EACH (carrier, s->carriers) {
        const Term *values = total_values(e, carrier->total);
        EACH (result, carrier->sink->results) {
            if (carrier->sink->op == OP_COMPACT)
                e->views[result->id]->sizes[0] = values[0];
            else if (carrier->sink->op == OP_FOLD && !result->rank && !s->outermost)
                e->terms[result->id] = values[result_at];
            else if (carrier->sink->op == OP_FOLD)
                emit_store(e, address_of(e, e->views[result->id], row_index(s, place)), values[result_at]);
        }
    }
}

void pass_carries(Sweep *s) {
    make_carriers(s);
    EACH (carrier, s->carriers) {
        resume_carrier(s, carrier);
        total_add(s->e, carrier->total, load_partial(s, carrier, s->block), truth(s->e, true));
    }
    store_partials(s);
}

void add_up_partials(Sweep *s, Term first, Term end) {
    Emitter *e = s->e;
    make_carriers(s);
    EACH (carrier, s->carriers)
        total_set(e, carrier->total, load_partial(s, carrier, first));
    Loop blocks = loop_begin(e, with(e, OP_ADD, first, 1), end, 1);
    if (has_compensated_sums(s)) {
        Branch due = if_begin(e, with(e, OP_EQ, with(e, OP_AND, blocks.index, PARTIALS_IN_A_RUN - 1), 0));
        rebase_carriers(s);
        if_end(e, due);
    }
    EACH (carrier, s->carriers)
        total_add(e, carrier->total, load_partial(s, carrier, blocks.index), truth(e, true));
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
        store_results(s, integer(s->e, 0));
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
    bool finishes_chain = s->outermost && s->phase == PHASE_MAIN && is_chained(s->kernel);
    bool has_carries = finishes_chain && s->cpu->schedule->rows == ROWS_CUT;
    start_carriers(s, with(s->e, OP_EQ, s->block, 0), has_carries);
    elements(s);
    if (has_carries)
        leave_carries(s);
    else if (!s->outermost)
        store_results(s, s->block);
    else if (!finishes_chain)
        store_partials(s);
}
