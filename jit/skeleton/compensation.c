// Compensated summation, so that the error of a float sum does not grow with its length. Terms are added plainly for a
// short run. The running part then moves into the base, all but what that addition would lose:
//
//     for (each run) {
//         (base, running) = two_sum(base, running);
//         for (each element or vector of the run) running += element;
//     }
//     result = base + running;
//
// A scan's result at each element is carry_high + (carry_low + (base + running)), where the carry is the sum of the
// tiles before. Rounding keeps order, so that result never falls while `running` does not. A rebase changes no result,
// and a tile's total is grouped just as its last result is, so the same holds from run to run and from tile to tile.
#include "jit/skeleton/accumulator.h"

TwoParts two_sum(Emitter *e, Term x, Term y) {
    Term sum = binary(e, OP_ADD, x, y);
    Term y_share = binary(e, OP_SUB, sum, x), x_share = binary(e, OP_SUB, sum, y_share);
    Term lost = binary(e, OP_ADD, binary(e, OP_SUB, x, x_share), binary(e, OP_SUB, y, y_share));
    // An infinite sum makes `lost` a NaN, which fails this test as a zero does.
    Term counts = binary(e, OP_GT, unary(e, OP_ABS, lost), real(e, sum.type, 0));
    return (TwoParts){sum, choose(e, counts, lost, real(e, sum.type, -0.0))};
}

bool can_compensate(const Node *sink, int field) {
    return needs_compensation(sink->body) && sums_floats(sink->body, field);
}

bool is_compensated(const Accumulator *accumulator, int field) {
    return accumulator->compensation && sums_floats(accumulator->sink->body, field);
}

static Variable *new_parts(Emitter *e, const Accumulator *accumulator) {
    Variable *parts = NEW_ARRAY(e->arena, Variable, accumulator->width);
    for (int field = 0; field < accumulator->width; field++)
        if (is_compensated(accumulator, field))
            parts[field] = variable(e, real(e, accumulator->running[field].type, -0.0), true);
    return parts;
}

void compensate(Emitter *e, Accumulator *accumulator, Compensation compensation) {
    if (!compensation || !needs_compensation(accumulator->sink->body))
        return;
    accumulator->compensation = compensation;
    for (SumPart part = 0; part < SUM_PART_COUNT; part++)
        if (part == SUM_BASE || compensation == COMPENSATED_WITH_CARRY)
            accumulator->parts[part] = new_parts(e, accumulator);
    // Such an accumulator is always as rebase() leaves it, so its initial sum belongs in the base.
    for (int field = 0; field < accumulator->width && compensation == COMPENSATED_EACH_TIME; field++) {
        if (!is_compensated(accumulator, field))
            continue;
        Variable running = accumulator->running[field];
        set(e, accumulator->parts[SUM_BASE][field], get(e, running));
        set(e, running, real(e, running.type, -0.0));
    }
}

void rebase_field(Emitter *e, Accumulator accumulator, int field) {
    Variable base = accumulator.parts[SUM_BASE][field], running = accumulator.running[field];
    LaneScope outer = enter_lanes(e, running.lanes);
    TwoParts sum = two_sum(e, get(e, base), get(e, running));
    set(e, base, sum.high);
    set(e, running, sum.low);
    leave_lanes(e, outer);
}

void rebase(Emitter *e, Accumulator accumulator) {
    for (int field = 0; field < accumulator.width; field++)
        if (is_compensated(&accumulator, field))
            rebase_field(e, accumulator, field);
}

void clear_sum_parts(Emitter *e, Accumulator accumulator, Term condition) {
    for (SumPart part = 0; part < SUM_PART_COUNT && accumulator.parts[part]; part++)
        for (int field = 0; field < accumulator.width; field++) {
            Variable held = accumulator.parts[part][field];
            if (held.address && !is_known(condition, false))
                set(e, held, choose(e, condition, real(e, held.type, -0.0), get(e, held)));
        }
}

Total with_sum_parts(Emitter *e, Accumulator accumulator, Total running, Term head) {
    Total whole = new_total(e, running.sink, running.terms, flag_of(running, PRESENT), flag_of(running, HEAD));
    for (SumPart part = 0; part < SUM_PART_COUNT && accumulator.parts[part]; part++)
        for (int field = 0; field < whole.width; field++)
            if (is_compensated(&accumulator, field))
                whole.terms[field] = binary(e, OP_ADD, get(e, accumulator.parts[part][field]), whole.terms[field]);
    return is_known(head, false) ? whole : choose_total(e, head, running, whole);
}
