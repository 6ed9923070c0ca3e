// The vector loop. Its body is emitted twice:
//
//     for (i = begin; i < end;)
//         if (inside.begin <= i && i + wide <= inside.end)
//             do { body(i, unmasked, without bounds checks or borders); i += wide; } while (i + wide <= inside.end);
//         else
//             { body(i, masked by end); i += narrow; }
//
// Unrolling is done by width: LLVM splits a vector of several registers into independent instructions.
#include "jit/cpu/sweep.h"

void set_index(Sweep *s, int axis, Term index) {
    s->index[axis] = s->e->terms[s->kernel->node->body->parameters.items[axis]->id] = index;
    s->bound[axis] = true;
}

void emit_vector(Sweep *s, Variable position, int lanes, Term active, SweepPart *part) {
    Emitter *e = s->e;
    Term first = get(e, position);
    e->lanes = lanes;
    e->mask = is_known(active, lanes) ? NULL : first_lanes(e, active, lanes);
    e->full = !e->mask;
    s->active = active;
    set_index(s, s->lane_axis, (Term){first.ref, PLICA_I64, false, 1});
    part(s);
    e->lanes = 1;
    e->mask = NULL;
    e->full = false;
    set(e, position, with(e, OP_ADD, first, lanes));
}

void assume(Emitter *e, Inside inside, bool assumed) {
    EACH (node, inside.nodes) {
        e->assumed[node->id] = assumed ? HOLDS : NOT_ASSUMED;
        e->guards[(node->op == OP_INSIDE ? operand(node, 0) : node->results.items[0])->id] = assumed ? node : NULL;
    }
    EACH (node, inside.holding)
        e->assumed[node->id] = assumed ? HOLDS : NOT_ASSUMED;
    EACH (node, inside.failing)
        e->assumed[node->id] = assumed ? FAILS : NOT_ASSUMED;
    EACH (node, inside.parting)
        e->assumed[node->id] = assumed ? LANES_AGREE : NOT_ASSUMED;
}

void emit_inside(Sweep *s, Variable position, Inside inside, Term last, SweepPart *part) {
    Emitter *e = s->e;
    EACH (carrier, s->carriers)
        if (s->along && carrier->selects)
            begin_selection(s, carrier, get(e, position));
        else if (s->along)
            begin_late_stores(s, carrier);
    Cycle cycle = cycle_begin(e);
    assume(e, inside, true);
    for (s->turn = 0; s->turn < s->turns; s->turn++) {
        emit_vector(s, position, s->wide, integer(e, s->wide), part);
        continue_if(e, binary(e, OP_LE, get(e, position), last), cycle.exit);
    }
    assume(e, inside, false);
    cycle_end(e, cycle);
    EACH (carrier, s->carriers)
        if (s->along && carrier->selects)
            end_selection(s, carrier, part);
        else
            end_late_stores(s, carrier);
}

// Where the last unmasked vector may start, in a run from `first` that crosses no cut.
static Term last_start(Sweep *s, Inside inside, Term first) {
    Emitter *e = s->e;
    Term end = inside.end;
    EACH (cut, inside.cuts)
        end = choose(e, binary(e, OP_LT, first, cut), binary(e, OP_MIN, end, cut), end);
    return with(e, OP_SUB, end, s->wide);
}

void emit_lanes(Sweep *s, Term begin, Term end, SweepPart *part) {
    Emitter *e = s->e;
    Inside inside = s->wide ? find_inside(s, begin, end) : (Inside){begin, end};
    bool has_runs = s->along && has_compensated_sums(s);
    Variable position = variable(e, begin, false);
    Cycle cycle = cycle_begin(e);
    if (has_runs)
        end_run_if_due(s);
    if (s->wide) {
        Term here = get(e, position), last = last_start(s, inside, here);
        Branch fits =
            if_begin(e, binary(e, OP_AND, binary(e, OP_GE, here, inside.begin), binary(e, OP_LE, here, last)));
        if (has_runs)
            last = binary(e, OP_MIN, last, binary(e, OP_ADD, here, with(e, OP_SUB, get(e, s->run_left), 1)));
        if (s->nest->batch_length)
            emit_split_loop(s, position, inside, last);
        else
            emit_inside(s, position, inside, last, part);
        if (has_runs)
            continue_if(e, with(e, OP_GT, shorten_run(s, binary(e, OP_SUB, get(e, position), here)), 0), cycle.head);
        if_end(e, fits);
    }
    Term left = binary(e, OP_SUB, end, get(e, position));
    continue_if(e, with(e, OP_GT, left, 0), cycle.exit);
    emit_vector(s, position, s->narrow, with(e, OP_MIN, left, s->narrow), part);
    if (has_runs)
        shorten_run(s, integer(e, elements_per_addition(s)));
    cycle_end(e, cycle);
}
