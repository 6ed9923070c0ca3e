// A span of a row, in wide steps where they fit and narrow ones elsewhere. A wide step that lies inside a stencil
// has no checks or borders.
#include "jit/gpu/traversal.h"

static bool keeps_order(const Traversal *t) {
    EACH (running, t->totals)
        if (running.ordered)
            return true;
    return false;
}

// Without shuffles the threads past the end can stay out, and must: another may be replacing the last element.
static void emit_narrow_step(Traversal *t, Term position, Term end) {
    Emitter *e = t->e;
    bool ragged = t->team && keeps_order(t);
    Branch real = if_begin(e, ragged ? truth(e, true)
                                     : binary(e, OP_LT, binary(e, OP_ADD, position, member_number(e, t->team)), end));
    emit_step(t, 1, 1, position, ragged ? end : (Term){0});
    if_end(e, real);
}

// Runs a wide step if it fits, and leaves the branch open for what is to run otherwise.
static Branch try_wide_step(Traversal *t, Interior interior, Variable position) {
    Emitter *e = t->e;
    Term here = get(e, position), next = with(e, OP_ADD, here, wide_length(t));
    Branch fits = if_begin(e, both(e, binary(e, OP_GE, here, interior.begin), binary(e, OP_LE, next, interior.end)));
    assume(e, interior, true);
    emit_step(t, t->run, t->runs, with(e, OP_AND, here, -t->run), (Term){0}); // which it is a multiple of
    assume(e, interior, false);
    set(e, position, next);
    if_else(e, &fits);
    return fits;
}

// Unless `interior` has no `ref`, wide steps are taken wherever they lie within it.
static void emit_steps(Traversal *t, Term begin, Term end, Interior interior) {
    Emitter *e = t->e;
    Variable position = variable(e, begin, false);
    Cycle cycle = cycle_begin(e);
    Term here = get(e, position);
    continue_if(e, binary(e, OP_LT, here, end), cycle.exit);
    Branch fits = interior.begin.ref ? try_wide_step(t, interior, position) : (Branch){0};
    emit_narrow_step(t, here, end);
    set(e, position, with(e, OP_ADD, here, team_threads(t->team)));
    if (interior.begin.ref)
        if_end(e, fits);
    continue_if(e, truth(e, !t->looks_back), cycle.exit);
    cycle_end(e, cycle);
}

static Interior room_for_wide_steps(Traversal *t, Term begin, Term end) {
    bool keeps_runs_aligned = t->team || t->run == 1; // through narrow steps
    return t->looks_back || !keeps_runs_aligned ? (Interior){begin, end}
                                                : find_interior(t->e, t->kernel, t->rank - 1, 0, begin, end);
}

void emit_one_step(Traversal *t, Term begin, Term size) {
    Emitter *e = t->e;
    if (t->run * t->runs == 1) {
        emit_narrow_step(t, begin, size);
        return;
    }
    Branch fits = try_wide_step(t, room_for_wide_steps(t, integer(e, 0), size), variable(e, begin, false));
    emit_steps(t, begin, binary(e, OP_MIN, with(e, OP_ADD, begin, wide_length(t)), size), (Interior){0});
    if_end(e, fits);
}

void emit_span(Traversal *t, Term begin, Term end) {
    if (is_known(begin, 0) && is_known(end, wide_length(t)))
        emit_one_step(t, begin, end);
    else
        emit_steps(t, begin, end, t->run * t->runs > 1 ? room_for_wide_steps(t, begin, end) : (Interior){0});
}
