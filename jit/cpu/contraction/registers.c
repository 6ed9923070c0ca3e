// A register tile: a few rows of a few vectors of totals, which stay in registers through a run of the depth.
//
//     for (each run of the block) {
//         sums[rows][vectors] = identity;
//         for (each term of the run)
//             for (row) for (vector)                                                                     written out
//                 sums[row][vector] = combine(sums[row][vector], product(left[row][term], right[vector][term]));
//         totals = combine(totals, sums);
//     }
//
// A FOR instead goes on from its totals, so it keeps the order that it was written in.
#include "jit/cpu/contraction/contraction.h"

bool is_float_sum(const Value *total) {
    return made_by(total, OP_FOLD) && can_compensate(total->node, total->position);
}

Term *combine_totals(Emitter *e, const Reduction *reduction, const Term *left, const Term *right) {
    Term *combined = NEW_ARRAY(e->arena, Term, reduction->totals.count);
    int first = 0;
    EACH (fold, reduction->folds) {
        const Term *fields = emit_combine(e, fold->body, left + first, right + first, truth(e, true));
        for (int field = 0; field < fold->results.count; field++)
            combined[first++] = fields[field];
    }
    return combined;
}

typedef struct Registers {
    Emitter *e;
    const Product *p;
    const Reduction *reduction;
    const TileOfTotals *tile;
    int cells;      // each is one vector of one row
    int width;      // the totals of each cell
    Variable *sums; // by cell, and then by total
} Registers;

static Term *sums_of(const Registers *r, int cell) {
    Term *sums = NEW_ARRAY(r->e->arena, Term, r->width);
    for (int field = 0; field < r->width; field++)
        sums[field] = get(r->e, r->sums[cell * r->width + field]);
    return sums;
}

static void set_sums(const Registers *r, int cell, const Term *sums) {
    for (int field = 0; field < r->width; field++)
        set(r->e, r->sums[cell * r->width + field], sums[field]);
}

static Values left_values(const Registers *r) {
    return r->reduction->factors[LEFT_HAND].values;
}

// ---- One term ----

static bool is_in_product(const Reduction *reduction, const Value *value) {
    EACH (node, reduction->product)
        if (node == value->node)
            return true;
    return false;
}

static bool fuses(const Registers *r, int field) {
    const Value *total = r->reduction->totals.items[field], *term = r->reduction->terms.items[field];
    bool is_allowed = total->node->traits.may_fuse && is_float_sum(total) && instruction_sets[r->e->isa].has_fma;
    return is_allowed && made_by(term, OP_MUL) && is_in_product(r->reduction, term);
}

// How many more instructions of floats the adders have than the multipliers.
static int adders_surplus(Nodes nodes) {
    int surplus = 0;
    EACH (node, nodes) {
        bool on_floats = is_scalar_op(node->op) && type_in(node->results.items[0]->type, FLOATS);
        bool adds = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MIN || node->op == OP_MAX;
        surplus += !on_floats ? 0 : adds ? operators[node->op].cost : node->op == OP_MUL ? -1 : 0;
    }
    return surplus;
}

// Whether the next addition of floats should go to a multiplier, because the adders have had more to do so far.
static bool relieves_adders(int *surplus) {
    bool relieves = *surplus >= 2;
    *surplus -= relieves ? 2 : 0;
    return relieves;
}

// The next sums of a cell whose factors are bound. With no `sums`, this is the first term of a run.
static const Term *add_term(const Registers *r, const Term *sums, int *surplus) {
    Emitter *e = r->e;
    const Reduction *reduction = r->reduction;
    *surplus += adders_surplus(reduction->product);
    EACH (fold, reduction->folds)
        *surplus += adders_surplus(fold->body->nodes);
    if (is_serial_reduction(reduction))
        bind_terms(e, loop_state(reduction->body->owner), sums);
    EACH (node, reduction->product) {
        const Value *result = node->results.items[0];
        const Term *operands = terms_of(e, node->operands);
        bool adds_vectors =
            node->op == OP_ADD && type_in(result->type, FLOATS) && operands[0].varying && operands[1].varying;
        e->terms[result->id] = adds_vectors && relieves_adders(surplus)
                                   ? add_on_multipliers(e, operands[0], operands[1])
                                   : emit_operation(e, node->op, result->type, operands);
    }
    Term *terms = terms_of(e, reduction->terms);
    if (is_serial_reduction(reduction) || !sums)
        return terms;
    Term *next = combine_totals(e, reduction, sums, terms);
    EACH (term, reduction->terms) {
        if (fuses(r, term_at)) {
            Term operands[] = {term_of(e, left_of(term)), term_of(e, right_of(term)), sums[term_at]};
            next[term_at] = emit_operation(e, OP_FMA, term->type, operands);
        } else if (is_float_sum(reduction->totals.items[term_at]) && terms[term_at].varying &&
                   relieves_adders(surplus)) {
            next[term_at] = add_on_multipliers(e, sums[term_at], terms[term_at]);
        }
    }
    return next;
}

// The offset is added last, so that it becomes a constant in the instruction.
static LLVMValueRef member_at(Emitter *e, const Panels *panels, int value, Term first, int offset, Term term) {
    return nth_element(e, panels->values.items[value]->type, panel_address(e, panels, value, first, term),
                       integer(e, offset * panels->member_stride).ref);
}

// `left` has the address of each value of the left factor, by row.
static void add_terms(const Registers *r, const LLVMValueRef *left, Term term, bool is_first) {
    Emitter *e = r->e;
    const ContractionSchedule *schedule = r->p->schedule;
    const Panels *right = &r->p->panels[RIGHT_HAND];
    LaneScope outer = enter_lanes(e, schedule->lanes);
    Term *columns = NEW_ARRAY(e->arena, Term, schedule->vectors * right->values.count), *next = columns;
    for (int vector = 0; vector < schedule->vectors; vector++)
        EACH (value, right->values)
            *next++ =
                load_whole(e, value->type, member_at(e, right, value_at, r->tile->column, vector * e->lanes, term));
    int surplus = 0;
    for (int row = 0; row < schedule->rows; row++) {
        EACH (value, left_values(r)) {
            LLVMValueRef element = LLVMBuildLoad2(e->builder, memory_type(e, value->type), *left++, "");
            e->terms[value->id] = varying(value->type, splat(e, from_memory(e, value->type, element), e->lanes));
        }
        for (int vector = 0; vector < schedule->vectors; vector++) {
            int cell = row * schedule->vectors + vector;
            bind_terms(e, right->values, columns + vector * right->values.count);
            set_sums(r, cell, add_term(r, is_first ? NULL : sums_of(r, cell), &surplus));
        }
    }
    leave_lanes(e, outer);
}

static void add_packed_terms(const Registers *r, Term term, bool is_first) {
    LIST(LLVMValueRef) left = {0};
    for (int row = 0; row < r->p->schedule->rows; row++)
        for (int value = 0; value < left_values(r).count; value++)
            PUSH(r->e->arena, left, member_at(r->e, &r->tile->left, value, r->tile->row, row, term));
    add_terms(r, left.items, term, is_first);
}

// ---- The totals in memory ----

static LLVMValueRef total_address(const Registers *r, LLVMValueRef *arrays, int cell, int field) {
    Emitter *e = r->e;
    const ContractionSchedule *schedule = r->p->schedule;
    Type type = r->reduction->totals.items[field]->type;
    Term row = binary(e, OP_ADD, r->tile->place, with(e, OP_MUL, r->tile->totals.pitch, cell / schedule->vectors));
    return nth_element(e, type, nth_element(e, type, arrays[field], row.ref),
                       integer(e, cell % schedule->vectors * schedule->lanes).ref);
}

static Term *load_totals(const Registers *r, int cell) {
    Term *totals = NEW_ARRAY(r->e->arena, Term, r->width);
    EACH (total, r->reduction->totals)
        totals[total_at] = load_whole(r->e, total->type, total_address(r, r->tile->totals.high, cell, total_at));
    return totals;
}

// Stores the sums as the totals, or if `combines` adds them to the totals.
static void store_totals(const Registers *r, bool combines) {
    Emitter *e = r->e;
    TotalsInMemory totals = r->tile->totals;
    LaneScope outer = enter_lanes(e, r->p->schedule->lanes);
    for (int cell = 0; cell < r->cells; cell++) {
        const Term *sums = sums_of(r, cell), *old = combines ? load_totals(r, cell) : NULL;
        const Term *next = combines ? combine_totals(e, r->reduction, old, sums) : sums;
        EACH (total, r->reduction->totals) {
            TwoParts sum = {next[total_at]};
            if (totals.low[total_at]) {
                LLVMValueRef low = total_address(r, totals.low, cell, total_at);
                sum.low = combines ? load_whole(e, total->type, low) : real(e, total->type, -0.0);
                if (combines)
                    sum = two_sum(e, old[total_at], binary(e, OP_ADD, sum.low, sums[total_at]));
                store_whole(e, low, sum.low);
            }
            store_whole(e, total_address(r, totals.high, cell, total_at), sum.high);
        }
    }
    leave_lanes(e, outer);
}

// ---- Runs ----

static bool starts_from_identity(const Reduction *reduction) {
    EACH (fold, reduction->folds)
        if (!has_identity(fold))
            return false;
    return !is_serial_reduction(reduction);
}

// Makes the sums' variables, which start as the identity if there is one.
static void start_sums(Registers *r) {
    Emitter *e = r->e;
    r->sums = NEW_ARRAY(e->arena, Variable, r->cells * r->width);
    for (int at = 0; at < r->cells * r->width; at++) {
        const Value *total = r->reduction->totals.items[at % r->width];
        Scalar initial = {0};
        if (starts_from_identity(r->reduction))
            initial = scalar_identity(field_operator(total->node->body, total->position), total->type);
        r->sums[at] = variable_in_lanes(e, constant(e, total->type, initial), r->p->schedule->lanes);
    }
}

static void add_unpacked_term(const Registers *r) {
    EACH (node, r->reduction->factors[RIGHT_HAND].nodes)
        emit_node(r->e, node);
    set_sums(r, 0, add_term(r, sums_of(r, 0), &(int){0}));
}

// The run is then the whole block. If that is short it is written out, so that each row of the matrix has loads of its
// own, by which the processor's prefetcher tells streams apart.
static void add_unpacked_run(const Registers *r) {
    Emitter *e = r->e;
    AxisLine line = lines_begin(e, r->tile->depth);
    int64_t count;
    int nodes = r->reduction->factors[RIGHT_HAND].nodes.count;
    if (!e->mask && is_short_loop(e, integer(e, 0), integer(e, r->p->schedule->block_depth), nodes, &count)) {
        Branch is_full = if_begin(e, with(e, OP_EQ, line.length, count));
        for (int64_t term = 0; term < count; term++) {
            e->terms[line.counter->id] = with(e, OP_ADD, line.start, term);
            add_unpacked_term(r);
        }
        if_end(e, is_full);
        line.length = choose(e, with(e, OP_EQ, line.length, count), integer(e, 0), line.length);
    }
    Loop loop = elements_begin(e, line);
    add_unpacked_term(r);
    loop_end(e, loop);
    lines_end(e, line);
}

// Makes the left factor's checks for the current line of the depth, and returns where each of its values starts, by
// row.
static const LLVMValueRef *find_rows_in_place(const Registers *r) {
    Emitter *e = r->e;
    LIST(LLVMValueRef) starts = {0};
    for (int row = 0; row < r->p->schedule->rows; row++) {
        bind_counters(e, &r->tile->rows[row]);
        EACH (node, r->reduction->factors[LEFT_HAND].nodes)
            emit_node(e, node);
        EACH (value, left_values(r))
            PUSH(e->arena, starts,
                 address_of(e, e->views[left_of(value)->id], terms_of(e, read_index(value->node))).base);
    }
    return starts.items;
}

static void add_run_in_place(const Registers *r, Term first, Term end) {
    Emitter *e = r->e;
    const Interval *block = r->tile->depth;
    Interval run =
        interval_of(e, block->axes, binary(e, OP_ADD, block->first, first), binary(e, OP_ADD, block->first, end));
    AxisLine line = lines_begin(e, &run);
    const LLVMValueRef *starts = find_rows_in_place(r);
    Loop loop = loop_begin(e, integer(e, 0), line.length, 1);
    LIST(LLVMValueRef) left = {0};
    for (int row = 0; row < r->p->schedule->rows; row++)
        EACH (value, left_values(r))
            PUSH(e->arena, left, nth_element(e, value->type, *starts++, loop.index.ref));
    add_terms(r, left.items, binary(e, OP_ADD, binary(e, OP_ADD, first, line.offset), loop.index), false);
    loop_end(e, loop);
    lines_end(e, line);
}

static void add_run(const Registers *r, Term first, Term end) {
    if (!r->p->rows.count) {
        add_unpacked_run(r);
    } else if (r->p->schedule->left_in_place) {
        add_run_in_place(r, first, end);
    } else {
        Loop loop = loop_begin(r->e, first, end, 1);
        add_packed_terms(r, loop.index, false);
        loop_end(r->e, loop);
    }
}

static void continue_loop(Registers *r) {
    start_sums(r);
    LaneScope outer = enter_lanes(r->e, r->p->schedule->lanes);
    for (int cell = 0; cell < r->cells; cell++)
        set_sums(r, cell, load_totals(r, cell));
    leave_lanes(r->e, outer);
    add_run(r, integer(r->e, 0), interval_length(r->e, r->tile->depth));
    store_totals(r, false);
}

static void fold_runs(Registers *r) {
    Emitter *e = r->e;
    int64_t length = r->p->schedule->run_depth;
    Term depth = interval_length(e, r->tile->depth);
    for (int at = 0; r->p->rows.count && at < r->cells * r->width; at++)
        prefetch(e, total_address(r, r->tile->totals.high, at / r->width, at % r->width));
    Loop run = loop_begin(e, integer(e, 0), depth, length);
    start_sums(r);
    if (!starts_from_identity(r->reduction))
        add_packed_terms(r, run.index, true);
    add_run(r, with(e, OP_ADD, run.index, !starts_from_identity(r->reduction)),
            binary(e, OP_MIN, with(e, OP_ADD, run.index, length), depth));
    Branch is_first = if_begin(e, binary(e, OP_AND, r->tile->starts, with(e, OP_EQ, run.index, 0)));
    store_totals(r, false);
    if_else(e, &is_first);
    store_totals(r, true);
    if_end(e, is_first);
    loop_end(e, run);
}

void add_to_totals(const Product *p, const TileOfTotals *tile) {
    Registers r = {p->e, p, p->reduction, tile, p->schedule->rows * p->schedule->vectors, p->reduction->totals.count};
    (is_serial_reduction(p->reduction) ? continue_loop : fold_runs)(&r);
}
