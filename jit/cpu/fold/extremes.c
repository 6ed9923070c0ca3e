// Folds of `min` and `max` on floats. The language's own operators take three instructions or more where the target's
// quiet ones take one. So the loop uses those, and notes on the side what they pass over: NaNs, and the signs of zeros.
#include "jit/cpu/sweep.h"

#include "lib/base/numbers.h"

#include <math.h>

static Op sign_operator(const Extreme *extreme) {
    return extreme->op == OP_MIN ? OP_OR : OP_AND;
}

static void clear_extreme(Emitter *e, const Extreme *extreme) {
    Type bits = extreme->signs.type;
    if (!extreme->borrows)
        set(e, extreme->nans, constant(e, extreme->nans.type, (Scalar){0}));
    set(e, extreme->signs, constant(e, bits, scalar_identity(sign_operator(extreme), bits)));
}

// A minimum and a maximum of one value meet the same NaNs, and are settled in the order that they are made.
static void lend_nans(const Sweep *s, const Extreme *extreme) {
    EACH (carrier, s->carriers)
        for (int field = 0; carrier->extremes && field < carrier->total.width; field++) {
            Extreme *earlier = carrier->extremes[field];
            if (earlier && earlier->value == extreme->value) {
                earlier->borrows = true;
                earlier->nans = extreme->nans;
            }
        }
}

static Extreme *new_extreme(Sweep *s, Op op, const Value *value) {
    Emitter *e = s->e;
    Extreme *extreme = NEW(e->arena, Extreme);
    Term none = constant(e, integer_as_wide(value->type), (Scalar){0});
    *extreme = (Extreme){op, value, false, variable(e, has_mask_registers(e) ? truth(e, false) : none, true),
                         variable(e, none, true)};
    clear_extreme(e, extreme);
    lend_nans(s, extreme);
    return extreme;
}

Extreme **new_extremes(Sweep *s, const Carrier *carrier) {
    Emitter *e = s->e;
    Extreme **extremes = NEW_ARRAY(e->arena, Extreme *, carrier->total.width);
    EACH (field, carrier->sink->results) {
        Op op = carrier->total.has_identity ? field_operator(carrier->sink->body, field_at) : OP_COUNT;
        e->lanes = (int)smaller(s->narrow, vector_bytes(e) / type_size(field->type));
        if ((op == OP_MIN || op == OP_MAX) && type_in(field->type, FLOATS) && has_quiet_extremes(e))
            extremes[field_at] = new_extreme(s, op, sink_values(carrier->sink).items[field_at]);
    }
    e->lanes = 1;
    return extremes;
}

bool has_extremes(const Sweep *s) {
    EACH (carrier, s->carriers)
        for (int field = 0; carrier->extremes && field < carrier->total.width; field++)
            if (carrier->extremes[field])
                return true;
    return false;
}

// One comparison looks at two registers.
static void note_pair(Emitter *e, const Extreme *extreme, Term low, Term high) {
    Term unordered = varying(PLICA_BOOL, LLVMBuildFCmp(e->builder, LLVMRealUNO, low.ref, high.ref, ""));
    Term found = cast_term(e, extreme->nans.type, unordered);
    found = found.type == PLICA_BOOL ? found : unary(e, OP_NEG, found); // as the comparison leaves it
    if (!extreme->borrows)
        set(e, extreme->nans, binary(e, OP_OR, get(e, extreme->nans), found));
    if (quietly_orders_zeros(e))
        return;
    Type bits = extreme->signs.type;
    Term signs = binary(e, sign_operator(extreme), reinterpret(e, bits, low), reinterpret(e, bits, high));
    set(e, extreme->signs, binary(e, sign_operator(extreme), get(e, extreme->signs), signs));
}

void note_extreme(Emitter *e, const Extreme *extreme, Term value) {
    if (e->mask)
        value = choose(e, varying(PLICA_BOOL, e->mask), value,
                       constant(e, value.type, scalar_identity(extreme->op, value.type)));
    int lanes = e->lanes;
    e->lanes = extreme->nans.lanes;
    for (int first = 0; first < lanes; first += 2 * e->lanes)
        note_pair(e, extreme, *pick_each(e, &value, NULL, 1, first, 1),
                  *pick_each(e, &value, NULL, 1, first + e->lanes < lanes ? first + e->lanes : first, 1));
    e->lanes = lanes;
}

static Term holds_in_any(Emitter *e, Variable bits, Op op) {
    e->lanes = bits.lanes;
    Term holds = any_lane(e, with(e, op, get(e, bits), 0).ref);
    e->lanes = 1;
    return holds;
}

// A minimum is negative if any value is, and a maximum is positive if any value is.
Term settle_extreme(Emitter *e, const Extreme *extreme, Term quiet) {
    if (!quietly_orders_zeros(e)) {
        bool least = extreme->op == OP_MIN;
        Term signed_zero = binary(e, OP_COPYSIGN, quiet, real(e, quiet.type, least ? -1 : 1));
        quiet = choose(e, holds_in_any(e, extreme->signs, least ? OP_LT : OP_GE), signed_zero, quiet);
    }
    Term exact = choose(e, holds_in_any(e, extreme->nans, OP_NE), real(e, quiet.type, NAN), quiet);
    clear_extreme(e, extreme);
    return exact;
}
