// A scan whose operator is costly. Scanning in a register applies the operator to each element once for every halving
// of the lanes. Here each lane first takes the total of a stretch of neighbours, and only those totals are so scanned:
//
//     for (each batch of vectors) {
//         level[0] = the scan's operands;
//         for (k = 0; k < halvings; k++) level[k + 1] = evens(level[k]) + odds(level[k]);
//         level[halvings] = scan(carry, level[halvings]);
//         for (k = halvings - 1; k >= 0; k--) {
//             evens(level[k]) = concat(carry, level[k + 1]) + evens(level[k]);
//             odds(level[k]) = level[k + 1];
//         }
//         for (each vector) body(vector), with the scan's results from level[0];
//     }
//
// That is about two applications for each element (Brent and Kung), none of which waits for the one before. Where only
// the total is wanted, the last level is folded.
#include "jit/cpu/fold/fold.h"
#include "jit/cpu/scan.h"

// The levels lie end to end on the stack, each after a vector's gap whose last element is for the carry.
typedef struct Levels {
    Sweep *s;
    Carrier *carrier;
    LLVMValueRef *fields;
    Term origin; // what to add to an index of the row, for its place in level 0
} Levels;

static Type field_type(const Levels *levels, int field) {
    return levels->carrier->sink->results.items[field]->type;
}

static const Term *load_place(const Levels *levels, Term place) {
    Emitter *e = levels->s->e;
    Term *values = NEW_ARRAY(e->arena, Term, levels->carrier->total.width);
    for (int field = 0; field < levels->carrier->total.width; field++) {
        Type type = field_type(levels, field);
        LLVMValueRef address = nth_element(e, type, levels->fields[field], place.ref);
        values[field] = varying(type, from_memory(e, type, load_vector(e, type, address, NULL)));
    }
    return values;
}

static void store_place(const Levels *levels, Term place, const Term *values) {
    Emitter *e = levels->s->e;
    for (int field = 0; field < levels->carrier->total.width; field++) {
        Type type = field_type(levels, field);
        LLVMValueRef address = nth_element(e, type, levels->fields[field], place.ref);
        store_vector(e, type, address, to_memory(e, type, vector_of(e, values[field])), NULL);
    }
}

// ---- The body ----

static Term own_place(const Levels *levels) {
    return binary(levels->s->e, OP_ADD, uniform(PLICA_I64, lane_index(levels->s).ref), levels->origin);
}

static void leave_operands(Emitter *e, const Carrier *carrier) {
    store_place(carrier->state, own_place(carrier->state), terms_of(e, sink_values(carrier->sink)));
}

static void take_results(Emitter *e, const Carrier *carrier) {
    Term place = with(e, OP_SUB, own_place(carrier->state), carrier->sink->traits.exclusive);
    bind_terms(e, carrier->sink->results, load_place(carrier->state, place));
}

// The body as far as `phase` has it, with another method for its scan.
static void emit_bodies(Levels *levels, const SinkMethod *method, Phase phase, Variable position, Interior interior,
                        Term last) {
    Sweep *s = levels->s;
    Carrier own = *levels->carrier;
    Phase own_phase = s->phase;
    *levels->carrier = (Carrier){own.sink, own.total, method, levels};
    s->phase = phase;
    emit_unmasked(s, position, interior, last, emit_body);
    s->phase = own_phase;
    *levels->carrier = own;
}

// ---- The levels ----

typedef struct Level {
    Variable first, length;
} Level;

static const Term *combine(const Levels *levels, const Term *left, const Term *right) {
    Emitter *e = levels->s->e;
    const Term *values = emit_combine(e, levels->carrier->sink->body, left, right, truth(e, true));
    return as_vectors(e, values, levels->carrier->total.width);
}

// The even or the odd elements of the two vectors at `place`.
static const Term *load_alternate(const Levels *levels, Term place, int parity) {
    Emitter *e = levels->s->e;
    const Term *low = load_place(levels, place), *high = load_place(levels, with(e, OP_ADD, place, e->lanes));
    return pick_each(e, low, high, levels->carrier->total.width, parity, 2);
}

static void store_interleaved(const Levels *levels, Term place, const Term *evens, const Term *odds) {
    Emitter *e = levels->s->e;
    for (int first = 0; first <= e->lanes; first += e->lanes) {
        int order[MOST_LANES];
        for (int lane = 0; lane < e->lanes; lane++)
            order[lane] = lane % 2 * e->lanes + (first + lane) / 2;
        store_place(levels, with(e, OP_ADD, place, first),
                    shuffle_each(e, evens, odds, levels->carrier->total.width, order));
    }
}

static void go_up(const Levels *levels, Level level) {
    Emitter *e = levels->s->e;
    Term below = get(e, level.first), length = get(e, level.length);
    Term above = with(e, OP_ADD, binary(e, OP_ADD, below, length), e->lanes), half = with(e, OP_SHR, length, 1);
    Loop loop = loop_begin(e, integer(e, 0), half, e->lanes);
    Term pair = binary(e, OP_ADD, below, with(e, OP_SHL, loop.index, 1));
    const Term *evens = load_alternate(levels, pair, 0), *odds = load_alternate(levels, pair, 1);
    store_place(levels, binary(e, OP_ADD, above, loop.index), combine(levels, evens, odds));
    loop_end(e, loop);
    set(e, level.first, above);
    set(e, level.length, half);
}

// An unaligned load would wait for the stores that it straddles.
static const Term *load_previous(const Levels *levels, Term place) {
    Emitter *e = levels->s->e;
    const Term *low = load_place(levels, with(e, OP_SUB, place, e->lanes)), *high = load_place(levels, place);
    return pick_each(e, low, high, levels->carrier->total.width, e->lanes - 1, 1);
}

static void go_down(const Levels *levels, Level level, const Term *carry) {
    Emitter *e = levels->s->e;
    Term above = get(e, level.first), half = get(e, level.length), length = with(e, OP_SHL, half, 1);
    Term gap = with(e, OP_SUB, above, e->lanes), below = binary(e, OP_SUB, gap, length);
    store_place(levels, gap, carry);
    Loop loop = loop_begin(e, integer(e, 0), half, e->lanes);
    Term pair = binary(e, OP_ADD, below, with(e, OP_SHL, loop.index, 1)), place = binary(e, OP_ADD, above, loop.index);
    const Term *before = load_previous(levels, place), *evens = load_alternate(levels, pair, 0);
    store_interleaved(levels, pair, combine(levels, before, evens), load_place(levels, place));
    loop_end(e, loop);
    set(e, level.first, below);
    set(e, level.length, length);
}

static void take_last_level(const Levels *levels, Level level) {
    Emitter *e = levels->s->e;
    Term first = get(e, level.first);
    Loop loop = loop_begin(e, first, binary(e, OP_ADD, first, get(e, level.length)), e->lanes);
    const Term *totals = load_place(levels, loop.index);
    if (levels->s->phase == PHASE_REDUCE)
        fold_next_vector(e, levels->carrier, totals);
    else
        store_place(levels, loop.index, scan_next_vector(levels->s, levels->carrier, totals));
    loop_end(e, loop);
}

static void work_through_levels(const Levels *levels, Term length) {
    Emitter *e = levels->s->e;
    const NestSchedule *nest = levels->s->nest;
    Level level = {variable(e, integer(e, nest->narrow), false), variable(e, length, false)};
    const Term *carry = running_part(e, levels->carrier->total).terms;
    LaneScope outer = enter_elements(e, nest->narrow, NULL);
    Loop up = loop_begin(e, integer(e, 0), integer(e, nest->halvings), 1);
    go_up(levels, level);
    loop_end(e, up);
    take_last_level(levels, level);
    if (levels->s->phase != PHASE_REDUCE) {
        Loop down = loop_begin(e, integer(e, 0), integer(e, nest->halvings), 1);
        go_down(levels, level, carry);
        loop_end(e, down);
        store_place(levels, integer(e, 0), carry);
    }
    leave_lanes(e, outer);
}

// ---- The loop ----

static int64_t shortest_batch(const Sweep *s) {
    return (int64_t)s->nest->narrow << s->nest->halvings;
}

Term can_take_stretches(Sweep *s, Term first, Term last) {
    Emitter *e = s->e;
    Term fits = binary(e, OP_LE, with(e, OP_ADD, first, shortest_batch(s) - s->nest->wide), last);
    Term has_carry = flag_of(running_part(e, s->row.all.items[0]->total), PRESENT);
    return s->phase == PHASE_REDUCE ? fits : both(e, fits, has_carry.varying ? any_lane(e, has_carry.ref) : has_carry);
}

void emit_stretches(Sweep *s, Variable position, Interior interior, Term last) {
    static const SinkMethod leaving = {leave_operands}, taking = {take_results};
    Emitter *e = s->e;
    const NestSchedule *nest = s->nest;
    Levels levels = {s, s->row.all.items[0]};
    levels.fields = NEW_ARRAY(e->arena, LLVMValueRef, levels.carrier->total.width);
    for (int field = 0; field < levels.carrier->total.width; field++) {
        int64_t room = 2 * (int64_t)nest->batch_length + (int64_t)nest->halvings * nest->narrow;
        levels.fields[field] = stack_room(e, LLVMArrayType2(memory_type(e, field_type(&levels, field)), room));
        LLVMSetAlignment(levels.fields[field], (unsigned)vector_bytes(e));
    }
    Term first = get(e, position), left = with(e, OP_ADD, binary(e, OP_SUB, last, first), nest->wide);
    Term end = binary(e, OP_ADD, first, with(e, OP_AND, left, -shortest_batch(s)));
    Loop batches = loop_begin(e, first, end, nest->batch_length);
    Term length = with(e, OP_MIN, binary(e, OP_SUB, end, batches.index), nest->batch_length);
    Term stop = with(e, OP_SUB, binary(e, OP_ADD, batches.index, length), nest->wide);
    levels.origin = binary(e, OP_SUB, integer(e, nest->narrow), batches.index);
    emit_bodies(&levels, &leaving, PHASE_REDUCE, variable(e, batches.index, false), interior, stop);
    work_through_levels(&levels, length);
    if (s->phase != PHASE_REDUCE)
        emit_bodies(&levels, &taking, s->phase, variable(e, batches.index, false), interior, stop);
    loop_end(e, batches);
    set(e, position, end);
}
