// Float sums of any length. A total is added up plainly for a short run, and then moved into its base, all but what
// that addition would lose:
//
//     for (each run) {
//         (base, running) = two_sum(base, running);
//         for (each element or vector of the run) running += element;
//     }
//     result = base + running;
//
// A scan's result at each element is carry_high + (carry_low + (base + running)), where the carry is the sum of the
// tiles before. Rounding keeps order, so that never falls while `running` does not. Moving a part outwards changes no
// result, and a tile's total is grouped just as its last result is, so the same holds from run to run and from tile
// to tile.
#include "jit/cpu/sweep.h"

#include "jit/emit/compensation.h"

_Static_assert(LONGEST_SHORT_ROW <= 2 * LONGEST_PLAIN_RUN, "a short row is one run, even in two lanes");

bool is_compensated(const Total *total, int field) {
    return total->offset_count && sums_floats(total->combine, field);
}

void compensate_total(Emitter *e, Total *total, bool has_carry) {
    if (!needs_compensation(total->combine))
        return;
    total->offset_count = has_carry ? OFFSET_COUNT : OFFSET_BASE + 1;
    for (int level = 0; level < total->offset_count; level++) {
        total->offsets[level] = NEW_ARRAY(e->arena, Variable, total->width);
        for (int field = 0; field < total->width; field++)
            if (is_compensated(total, field))
                total->offsets[level][field] = variable(e, real(e, total->fields[field].type, -0.0), true);
    }
}

void clear_offsets(Emitter *e, Total total, Term keeps) {
    for (int level = 0; level < total.offset_count; level++)
        for (int field = 0; field < total.width; field++) {
            Variable offset = total.offsets[level][field];
            if (is_compensated(&total, field))
                set(e, offset, choose(e, keeps, get(e, offset), real(e, offset.type, -0.0)));
        }
}

Term *with_offsets(Emitter *e, Total total, const Term *running) {
    Term *values = arena_copy(e->arena, running, (size_t)total.width * sizeof(Term));
    for (int field = 0; field < total.width; field++)
        for (int level = 0; level < total.offset_count && is_compensated(&total, field); level++)
            values[field] = binary(e, OP_ADD, get(e, total.offsets[level][field]), values[field]);
    return values;
}

void rebase_total(Emitter *e, Total total) {
    int lanes = e->lanes;
    e->lanes = total.fields[0].lanes;
    for (int field = 0; field < total.width; field++) {
        if (!is_compensated(&total, field))
            continue;
        Variable base = total.offsets[OFFSET_BASE][field], running = total.fields[field];
        TwoParts sum = two_sum(e, get(e, base), get(e, running));
        set(e, base, sum.high);
        set(e, running, sum.low);
    }
    e->lanes = lanes;
}

// ---- Runs ----

bool has_compensated_sums(const Sweep *s) {
    EACH (carrier, s->carriers)
        if (carrier->total.offset_count)
            return true;
    return false;
}

void rebase_carriers(Sweep *s) {
    EACH (carrier, s->carriers)
        rebase_total(s->e, carrier->total);
}

// A scan adds to its total once for each register, and a fold once for all the registers of a wide vector.
int elements_per_addition(const Sweep *s) {
    return s->flagged || s->kernel->sinks.scans || !s->wide ? s->narrow : s->wide;
}

Term longest_run(const Sweep *s) {
    return integer(s->e, LONGEST_PLAIN_RUN * (int64_t)elements_per_addition(s));
}

void end_run_if_due(Sweep *s) {
    Branch due = rarely_begin(s->e, with(s->e, OP_LE, get(s->e, s->run_left), 0));
    flush_carriers(s);
    rebase_carriers(s);
    set(s->e, s->run_left, longest_run(s));
    if_end(s->e, due);
}

Term shorten_run(Sweep *s, Term elements) {
    Term left = binary(s->e, OP_SUB, get(s->e, s->run_left), elements);
    set(s->e, s->run_left, left);
    return left;
}
