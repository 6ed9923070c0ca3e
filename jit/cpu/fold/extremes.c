// Folds of `min` and `max` on floats. The language's own operators take three instructions or more where the target's
// quiet ones take one. So the loop uses those, and notes on the side what they pass over: NaNs, and the signs of zeros.
#include "jit/cpu/fold/fold.h"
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

void share_nans(Extreme *earlier, const Extreme *later) {
    earlier->borrows = true;
    earlier->nans = later->nans;
}

Extreme *new_extreme(Emitter *e, Op op, const Value *value, int lanes) {
    bool is_float_extreme = (op == OP_MIN || op == OP_MAX) && type_in(value->type, FLOATS);
    if (!is_float_extreme || !has_quiet_extremes(e) || !take_shortcut(e, SWITCH_QUIET_EXTREMES))
        return NULL;
    lanes = (int)smaller(lanes, vector_bytes(e) / type_size(value->type));
    Term none = constant(e, integer_as_wide(value->type), (Scalar){0});
    Variable nans = variable_in_lanes(e, has_mask_registers(e) ? truth(e, false) : none, lanes);
    Extreme *extreme = NEW(e->arena, Extreme);
    *extreme = (Extreme){op, value, false, nans, variable_in_lanes(e, none, lanes)};
    clear_extreme(e, extreme);
    return extreme;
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
    LaneScope outer = enter_lanes(e, extreme->nans.lanes);
    for (int first = 0; first < lanes; first += 2 * e->lanes) {
        int second = first + e->lanes < lanes ? first + e->lanes : first;
        note_pair(e, extreme, lanes_from(e, value, first), lanes_from(e, value, second));
    }
    leave_lanes(e, outer);
}

static Term holds_in_any(Emitter *e, Variable bits, Op op) {
    LaneScope outer = enter_lanes(e, bits.lanes);
    Term holds = any_lane(e, with(e, op, get(e, bits), 0).ref);
    leave_lanes(e, outer);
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
