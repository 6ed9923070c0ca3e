// What the formulas are written in. Coefficients come lowest degree first.
#ifndef PLICA_MATHS_SERIES_H
#define PLICA_MATHS_SERIES_H

#include "lib/base/list.h"
#include "lib/maths/formula.h"

#include <math.h>

static inline Quantity real(Type type, double value) {
    Scalar scalar = {0};
    if (type == PLICA_F32)
        scalar.f32 = (float)value;
    else
        scalar.f64 = value;
    return known_quantity(type, scalar);
}

static inline Quantity truth(bool value) {
    return known_quantity(PLICA_BOOL, (Scalar){.u = value});
}

static inline Quantity operate(Formula *f, Op op, Type type, Quantity x, Quantity y, Quantity z) {
    if (x.known && y.known && z.known)
        return known_quantity(type, scalar_evaluate(op, z.type, type, (Scalar[]){x.value, y.value, z.value}));
    return f->operate(f, op, type, (Quantity[]){x, y, z});
}

static inline Quantity unary(Formula *f, Op op, Quantity x) {
    return operate(f, op, x.type, x, x, x);
}

static inline Quantity binary(Formula *f, Op op, Quantity x, Quantity y) {
    return operate(f, op, op_has(op, COMPARES) ? PLICA_BOOL : x.type, x, y, y);
}

// `op` with a whole number on the right.
static inline Quantity with(Formula *f, Op op, Quantity x, int64_t y) {
    return binary(f, op, x, known_quantity(x.type, scalar_of(x.type, y)));
}

static inline Quantity choose(Formula *f, Quantity condition, Quantity yes, Quantity no) {
    return operate(f, OP_SELECT, no.type, condition, yes, no);
}

static inline Quantity multiply_add(Formula *f, Quantity x, Quantity y, Quantity z) {
    return operate(f, OP_FMA, x.type, x, y, z);
}

static inline Quantity cast(Formula *f, Type type, Quantity x) {
    return operate(f, OP_CAST, type, x, x, x);
}

static inline Quantity reinterpret(Formula *f, Type type, Quantity x) {
    return operate(f, OP_BITCAST, type, x, x, x);
}

// Horner's rule on every `step`th coefficient.
Quantity horner(Formula *f, Quantity x, const double *coefficients, int count, int step);
Quantity polynomial(Formula *f, Quantity x, const double *coefficients, int count);

// Adding this rounds a small number to that many binary places, and leaves its digits in the low bits.
Quantity rounder(Type type, int places);

// What the constant `near + rest` loses when it is rounded to that type.
Quantity lost_in_rounding(Type type, double near, double rest);
Quantity ln2_remainder(Type type);

// x - n * ln(2), with little loss.
Quantity less_doublings(Formula *f, Quantity x, Quantity n);

// A NaN stays as it is.
Quantity at_most(Formula *f, Quantity x, double limit);

// ---- elementary.c, special.c ----

// Whether the function has a series on this processor. If so, `result` is right but in the `unusual` lanes.
bool apply_series(Formula *f, Op op, Quantity x, Quantity y, Quantity *result, Quantity *unusual);

Quantity exponential(Formula *f, Quantity x);
Quantity arctangent(Formula *f, Quantity x);
Quantity angle_of_point(Formula *f, Quantity y, Quantity x, Quantity *unusual);
Quantity hypotenuse(Formula *f, Quantity x, Quantity y, Quantity *unusual);
Quantity error_function(Formula *f, Quantity x);
Quantity single_error_complement(Formula *f, Quantity x);

// ---- tabled.c ----

// For a processor that has tables. No lane is unusual.
Quantity exponential_by_table(Formula *f, Quantity x);
Quantity power_of_two_by_table(Formula *f, Quantity x);
Quantity logarithm_by_table(Formula *f, Quantity x);

#endif
