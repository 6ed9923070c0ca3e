// The vector loop. Its body is emitted twice:
//
//     for (i = begin; i < end;)
//         if (interior.begin <= i && i + wide <= interior.end)
//             do { body(i, unmasked, without bounds checks or borders); i += wide; } while (i + wide <= interior.end);
//         else
//             { body(i, masked by end); i += narrow; }
//
// An axis with a short, constant extent has its vectors written out instead.
//
// Unrolling is done by width: LLVM splits a vector of several registers into independent instructions.
#include "jit/cpu/sweep.h"

#include "lib/base/numbers.h"

// ---- Runs of a compensated sum ----

_Static_assert(LONGEST_SHORT_ROW <= 2 * LONGEST_PLAIN_RUN, "a short row is one run, even in two lanes");

// A scan adds to its total once for each register, and a fold once for all the registers of a wide vector.
static int elements_per_addition(const Sweep *s) {
    bool scans = s->kernel->sinks.scans || s->row.all.items[0]->total.running[0].lanes > 1;
    return scans ? s->nest->narrow : s->nest->wide;
}

Term longest_run(const Sweep *s) {
    return integer(s->e, LONGEST_PLAIN_RUN * (int64_t)elements_per_addition(s));
}

static void end_run_if_due(Sweep *s) {
    Branch due = rarely_begin(s->e, with(s->e, OP_LE, get(s->e, s->run_left), 0));
    flush_carriers(s->e, &s->row);
    rebase_carriers(s->e, &s->row);
    set(s->e, s->run_left, longest_run(s));
    if_end(s->e, due);
}

// Returns how many elements are left.
static Term shorten_run(Sweep *s, Term elements) {
    Term left = binary(s->e, OP_SUB, get(s->e, s->run_left), elements);
    set(s->e, s->run_left, left);
    return left;
}

// ---- The loop ----

Term lane_index(const Sweep *s) {
    return current_index(s->e, s->kernel)[s->lane_axis];
}

static void emit_vector_at(Sweep *s, Term first, int lanes, Term active, SweepPart *part) {
    Emitter *e = s->e;
    LaneScope outer = enter_elements(e, lanes, is_known(active, lanes) ? NULL : first_lanes(e, active, lanes));
    s->active = active;
    set_index(s->e, s->kernel, s->lane_axis, (Term){first.ref, PLICA_I64, false, 1});
    part(s);
    leave_lanes(e, outer);
}

void emit_vector(Sweep *s, Variable position, int lanes, Term active, SweepPart *part) {
    Term first = get(s->e, position);
    emit_vector_at(s, first, lanes, active, part);
    set(s->e, position, with(s->e, OP_ADD, first, lanes));
}

void emit_unmasked(Sweep *s, Variable position, Interior interior, Term last, SweepPart *part) {
    Emitter *e = s->e;
    EACH (carrier, s->row.all)
        if (carrier->method->begin_unmasked)
            carrier->method->begin_unmasked(e, carrier, get(e, position));
    Cycle cycle = short_cycle_begin(e);
    assume(e, interior, true);
    for (s->turn = 0; s->turn < s->nest->turns; s->turn++) {
        emit_vector(s, position, s->nest->wide, integer(e, s->nest->wide), part);
        continue_if(e, binary(e, OP_LE, get(e, position), last), cycle.exit);
    }
    assume(e, interior, false);
    cycle_end(e, cycle);
    EACH (carrier, s->row.all)
        if (carrier->method->end_unmasked)
            carrier->method->end_unmasked(e, carrier);
}

// Where the last unmasked vector may start, in a run from `first` that crosses no cut.
static Term last_start(Sweep *s, Interior interior, Term first) {
    Emitter *e = s->e;
    Term end = interior.end;
    EACH (cut, interior.cuts)
        end = choose(e, binary(e, OP_LT, first, cut), binary(e, OP_MIN, end, cut), end);
    return with(e, OP_SUB, end, s->nest->wide);
}

// A run of a sum that is still compensated goes on from one row to the next.
static void emit_straight_vectors(Sweep *s, SweepPart *part) {
    Emitter *e = s->e;
    int lanes = s->nest->narrow;
    bool has_runs = has_compensated_sums(&s->row);
    for (int first = 0; first < s->nest->extent; first += lanes) {
        if (has_runs)
            end_run_if_due(s);
        emit_vector_at(s, integer(e, first), lanes, integer(e, smaller(lanes, s->nest->extent - first)), part);
        if (has_runs)
            shorten_run(s, integer(e, lanes));
    }
}

void emit_lanes(Sweep *s, Term begin, Term end, SweepPart *part) {
    Emitter *e = s->e;
    if (s->nest->extent && is_known(begin, 0) && is_known(end, s->nest->extent)) {
        emit_straight_vectors(s, part);
        return;
    }
    bool has_unmasked = s->phase != PHASE_COMBINE && !s->nest->only_masked;
    Interior interior =
        has_unmasked ? find_interior(e, s->kernel, s->lane_axis, s->nest->wide, begin, end) : (Interior){begin, end};
    bool has_runs = s->along && has_compensated_sums(&s->row);
    bool takes_laps = polls_in_loops(e) && !has_runs && !is_outermost(s);
    Variable position = variable(e, begin, false);
    Cycle cycle = cycle_begin(e);
    if (has_runs)
        end_run_if_due(s);
    if (has_unmasked) {
        Term here = get(e, position), last = last_start(s, interior, here);
        Term has_room = s->nest->halvings ? can_take_stretches(s, here, last) : binary(e, OP_LE, here, last);
        Branch fits = if_begin(e, binary(e, OP_AND, binary(e, OP_GE, here, interior.begin), has_room));
        if (has_runs)
            last = binary(e, OP_MIN, last, binary(e, OP_ADD, here, with(e, OP_SUB, get(e, s->run_left), 1)));
        Term final = last;
        if (takes_laps)
            last = binary(e, OP_ADD, here,
                          with(e, OP_MIN, binary(e, OP_SUB, last, here), trips_per_lap(e) * s->nest->wide - 1));
        if (s->nest->halvings)
            emit_stretches(s, position, interior, last);
        else if (s->nest->batch_length)
            emit_split_loop(s, position, interior, last);
        else
            emit_unmasked(s, position, interior, last, part);
        if (has_runs)
            continue_if(e, with(e, OP_GT, shorten_run(s, binary(e, OP_SUB, get(e, position), here)), 0), cycle.head);
        if (takes_laps)
            continue_if(e, binary(e, OP_GT, get(e, position), final), cycle.head);
        if_end(e, fits);
    }
    Term left = binary(e, OP_SUB, end, get(e, position));
    continue_if(e, with(e, OP_GT, left, 0), cycle.exit);
    emit_vector(s, position, s->nest->narrow, with(e, OP_MIN, left, s->nest->narrow), part);
    if (has_runs)
        shorten_run(s, integer(e, elements_per_addition(s)));
    cycle_end(e, cycle);
}
