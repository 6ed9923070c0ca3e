// A stretch of a row, in wide steps where they fit and narrow ones elsewhere. A wide step that lies inside a stencil
// has no checks or borders.
#include "jit/gpu/march.h"

static bool keeps_order(const March *m) {
    EACH (tally, m->tallies)
        if (tally.ordered)
            return true;
    return false;
}

// Without shuffles the threads past the end can stay out, and must: another may be replacing the last element.
static void emit_narrow_step(March *m, Term position, Term end) {
    Emitter *e = m->e;
    bool ragged = m->team && keeps_order(m);
    Branch real = if_begin(e, ragged ? truth(e, true)
                                     : binary(e, OP_LT, binary(e, OP_ADD, position, member_number(e, m->team)), end));
    emit_step(m, 1, 1, position, ragged ? end : (Term){0});
    if_end(e, real);
}

// Runs a wide step if it fits, and leaves the branch open for what is to run otherwise.
static Branch try_wide_step(March *m, Interior interior, Variable position) {
    Emitter *e = m->e;
    Term here = get(e, position), next = with(e, OP_ADD, here, wide_length(m));
    Branch fits = if_begin(e, both(e, binary(e, OP_GE, here, interior.begin), binary(e, OP_LE, next, interior.end)));
    assume(e, interior, true);
    emit_step(m, m->run, m->runs, with(e, OP_AND, here, -m->run), (Term){0}); // which it is a multiple of
    assume(e, interior, false);
    set(e, position, next);
    if_else(e, &fits);
    return fits;
}

// Unless `interior` has no `ref`, wide steps are taken wherever they lie within it.
static void emit_steps(March *m, Term begin, Term end, Interior interior) {
    Emitter *e = m->e;
    Variable position = variable(e, begin, false);
    Cycle cycle = cycle_begin(e);
    Term here = get(e, position);
    continue_if(e, binary(e, OP_LT, here, end), cycle.exit);
    Branch fits = interior.begin.ref ? try_wide_step(m, interior, position) : (Branch){0};
    emit_narrow_step(m, here, end);
    set(e, position, with(e, OP_ADD, here, team_threads(m->team)));
    if (interior.begin.ref)
        if_end(e, fits);
    continue_if(e, truth(e, !m->linked), cycle.exit);
    cycle_end(e, cycle);
}

static Interior room_for_wide_steps(March *m, Term begin, Term end) {
    bool keeps_runs_aligned = m->team || m->run == 1; // through narrow steps
    return m->linked || !keeps_runs_aligned ? (Interior){begin, end}
                                            : find_interior(m->e, m->kernel, m->rank - 1, 0, begin, end);
}

void emit_one_step(March *m, Term begin, Term size) {
    Emitter *e = m->e;
    if (m->run * m->runs == 1) {
        emit_narrow_step(m, begin, size);
        return;
    }
    Branch fits = try_wide_step(m, room_for_wide_steps(m, integer(e, 0), size), variable(e, begin, false));
    emit_steps(m, begin, binary(e, OP_MIN, with(e, OP_ADD, begin, wide_length(m)), size), (Interior){0});
    if_end(e, fits);
}

void emit_span(March *m, Term begin, Term end) {
    if (is_known(begin, 0) && is_known(end, wide_length(m)))
        emit_one_step(m, begin, end);
    else
        emit_steps(m, begin, end, m->run * m->runs > 1 ? room_for_wide_steps(m, begin, end) : (Interior){0});
}
