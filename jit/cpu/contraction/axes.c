// Loops over a stretch of several axes that run as one, such as the pixels or the window of a convolution:
//
//     for (position = first; position < end; position += (the rest of this line)) {
//         (counters of the outer axes) = places;
//         for (each vector of the line) visit();
//         (step places on to the next line);
//     }
#include "jit/cpu/contraction/contraction.h"

// Every number here is far from negative, which spares the signed division its corrections.
static Term quotient(Emitter *e, Term x, Term y) {
    return uniform(PLICA_I64, LLVMBuildUDiv(e->builder, x.ref, y.ref, ""));
}

Term round_up_term(Emitter *e, Term number, int64_t multiple) {
    return with(e, OP_MUL, quotient(e, with(e, OP_ADD, number, multiple - 1), integer(e, multiple)), multiple);
}

static void add_axis(Axes *axes, const Value *counter, Term begin, Term extent) {
    axes->counters[axes->count] = counter;
    axes->begins[axes->count] = begin;
    axes->extents[axes->count++] = extent;
}

static void measure_axes(Emitter *e, Axes *axes, int lanes) {
    axes->size = axes->pitch = axes->count ? round_up_term(e, axes->extents[axes->count - 1], lanes) : integer(e, 1);
    for (int axis = 0; axis < axes->count - 1; axis++)
        axes->size = binary(e, OP_MUL, axes->size, axes->extents[axis]);
}

Axes box_axes(const Sweep *s, unsigned chosen, int lanes) {
    Axes axes = {0};
    EACH (counter, s->kernel->node->body->parameters)
        if (chosen >> counter_at & 1)
            add_axis(&axes, counter, s->begin[counter_at],
                     binary(s->e, OP_SUB, s->end[counter_at], s->begin[counter_at]));
    measure_axes(s->e, &axes, lanes);
    return axes;
}

Axes depth_axes(Emitter *e, const Reduction *reduction) {
    Axes axes = {0};
    EACH (counter, reduction->counters)
        add_axis(&axes, counter, integer(e, 0), term_of(e, reduction->sizes.items[counter_at]));
    measure_axes(e, &axes, 1);
    return axes;
}

// ---- Intervals ----

Interval interval_of(Emitter *e, const Axes *axes, Term first, Term end) {
    Interval interval = {axes, first, end};
    Term rest = first;
    for (int axis = axes->count - 1; axis > 0; axis--) {
        Term size = axis == axes->count - 1 ? axes->pitch : axes->extents[axis], outer = quotient(e, rest, size);
        interval.places[axis] = binary(e, OP_SUB, rest, binary(e, OP_MUL, outer, size));
        rest = outer;
    }
    interval.places[0] = rest;
    return interval;
}

Interval block_interval(Emitter *e, const Axes *axes, Term first, int64_t most, Term end) {
    return interval_of(e, axes, first, binary(e, OP_MIN, with(e, OP_ADD, first, most), end));
}

static void bind_places(Emitter *e, const Axes *axes, const Term *places) {
    for (int axis = 0; axis < axes->count; axis++)
        e->terms[axes->counters[axis]->id] = binary(e, OP_ADD, axes->begins[axis], places[axis]);
}

void bind_counters(Emitter *e, const Interval *interval) {
    bind_places(e, interval->axes, interval->places);
}

// ---- Lines ----

static AxisLine line_at(Emitter *e, const Interval *interval, const Term *places, Term position) {
    const Axes *axes = interval->axes;
    int last = axes->count - 1;
    bind_places(e, axes, places);
    Term length = binary(e, OP_MIN, binary(e, OP_SUB, interval->end, position),
                         binary(e, OP_SUB, axes->extents[last], places[last]));
    return (AxisLine){axes->counters[last], term_of(e, axes->counters[last]), length,
                      binary(e, OP_SUB, position, interval->first)};
}

AxisLine lines_begin(Emitter *e, const Interval *interval) {
    const Axes *axes = interval->axes;
    int last = axes->count - 1;
    if (last == 0)
        return line_at(e, interval, interval->places, interval->first);

    Variable next = variable(e, interval->first, false), next_places[MAX_RANK];
    for (int axis = 0; axis <= last; axis++)
        next_places[axis] = variable(e, interval->places[axis], false);
    Cycle cycle = cycle_begin(e);
    Term position = get(e, next), places[MAX_RANK];
    continue_if(e, binary(e, OP_LT, position, interval->end), cycle.exit);
    for (int axis = 0; axis <= last; axis++)
        places[axis] = get(e, next_places[axis]);

    set(e, next, binary(e, OP_ADD, position, binary(e, OP_SUB, axes->pitch, places[last])));
    set(e, next_places[last], integer(e, 0));
    Term carries = truth(e, true);
    for (int axis = last - 1; axis >= 0; axis--) {
        Term place = binary(e, OP_ADD, places[axis], cast_term(e, PLICA_I64, carries));
        carries = binary(e, OP_EQ, place, axes->extents[axis]);
        set(e, next_places[axis], choose(e, carries, integer(e, 0), place));
    }
    AxisLine line = line_at(e, interval, places, position);
    line.loops = true;
    line.cycle = cycle;
    return line;
}

void lines_end(Emitter *e, AxisLine line) {
    if (line.loops)
        cycle_end(e, line.cycle);
}

Loop elements_begin(Emitter *e, AxisLine line) {
    Loop loop = loop_begin(e, integer(e, 0), line.length, 1);
    e->terms[line.counter->id] = binary(e, OP_ADD, line.start, loop.index);
    return loop;
}

// ---- Vectors ----

static void visit_vector(Emitter *e, AxisLine line, Term first, LaneScope outer, VectorVisit *visit, void *state) {
    e->terms[line.counter->id] = (Term){binary(e, OP_ADD, line.start, first).ref, PLICA_I64, false, 1};
    visit(state, binary(e, OP_ADD, line.offset, first));
    leave_lanes(e, outer);
}

void visit_vectors(Emitter *e, AxisLine line, int lanes, VectorVisit *visit, void *state) {
    Term whole = with(e, OP_AND, line.length, -lanes), rest = with(e, OP_AND, line.length, lanes - 1);
    Loop loop = loop_begin(e, integer(e, 0), whole, lanes);
    visit_vector(e, line, loop.index, enter_elements(e, lanes, NULL), visit, state);
    loop_end(e, loop);
    Branch ragged = if_begin(e, with(e, OP_NE, rest, 0));
    visit_vector(e, line, whole, enter_elements(e, lanes, first_lanes(e, rest, lanes)), visit, state);
    if_end(e, ragged);
}
