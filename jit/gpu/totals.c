// A total that goes on from one step to the next, for any number of steps. A field that sums floats is kept in two
// parts, so that its error does not grow with that number.
#include "jit/gpu/march.h"

#include "jit/emit/compensation.h"

bool has_two_parts(const Node *sink, int field) {
    return needs_compensation(sink->body) && sums_floats(sink->body, field);
}

static Term nothing_lost(const Emitter *e, Type type) {
    return real(e, type, -0.0);
}

Running start_running(Emitter *e, Piece initial) {
    Running running = {initial.sink, piece_variables(e, initial), NEW_ARRAY(e->arena, Variable, initial.width)};
    for (int field = 0; field < initial.width; field++)
        if (has_two_parts(initial.sink, field))
            running.low[field] = variable(e, nothing_lost(e, initial.terms[field].type), false);
    return running;
}

Piece running_total(Emitter *e, Running running) {
    return get_piece(e, running.sink, running.high);
}

// Returns the total with `next` joined to it, and fills `low` with what the rounding of its sums lost.
static Piece extend(Emitter *e, Running running, Piece next, Term *low) {
    Piece total = running_total(e, running), joined = join(e, total, next);
    for (int field = 0; field < total.width; field++) {
        if (!has_two_parts(running.sink, field))
            continue;
        TwoParts old = {total.terms[field], get(e, running.low[field])};
        TwoParts sum = add_compensated(e, old, next.terms[field]);
        Term adds = pieces_meet(e, total, next);
        Term kept = choose(e, flag_of(next, HEAD), nothing_lost(e, old.low.type), old.low);
        joined.terms[field] = choose(e, adds, sum.high, joined.terms[field]);
        low[field] = choose(e, adds, sum.low, kept);
    }
    return joined;
}

Piece running_with(Emitter *e, Running running, Piece next) {
    return extend(e, running, next, NEW_ARRAY(e->arena, Term, next.width));
}

void add_to_running(Emitter *e, Running running, Piece next) {
    Term *low = NEW_ARRAY(e->arena, Term, next.width);
    set_piece(e, running.high, extend(e, running, next, low));
    for (int field = 0; field < next.width; field++)
        if (low[field].ref)
            set(e, running.low[field], low[field]);
}
