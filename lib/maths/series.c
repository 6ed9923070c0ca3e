#include "lib/maths/series.h"

#include <math.h>

Quantity horner(Formula *f, Quantity x, const double *coefficients, int count, int step) {
    Quantity first = real(x.type, coefficients[0]);
    return count <= step ? first : multiply_add(f, horner(f, x, coefficients + step, count - step, step), x, first);
}

// A long one is taken as its even and odd halves, which halves the chain of dependent instructions.
Quantity polynomial(Formula *f, Quantity x, const double *coefficients, int count) {
    if (count <= 5)
        return horner(f, x, coefficients, count, 1);
    Quantity square = binary(f, OP_MUL, x, x);
    return multiply_add(f, horner(f, square, coefficients + 1, count - 1, 2), x,
                        horner(f, square, coefficients, count, 2));
}

Quantity rounder(Type type, int places) {
    return real(type, ldexp(1.5, fraction_bits(type) - places));
}

Quantity lost_in_rounding(Type type, double near, double rest) {
    return real(type, type == PLICA_F32 ? near - (float)near : rest);
}

Quantity ln2_remainder(Type type) {
    return lost_in_rounding(type, M_LN2, 2.3190468138462996e-17);
}

Quantity at_most(Formula *f, Quantity x, double limit) {
    return choose(f, binary(f, OP_LT, real(x.type, limit), x), real(x.type, limit), x);
}

Quantity less_doublings(Formula *f, Quantity x, Quantity n) {
    Quantity near = multiply_add(f, n, real(x.type, -M_LN2), x);
    return multiply_add(f, n, unary(f, OP_NEG, ln2_remainder(x.type)), near);
}
