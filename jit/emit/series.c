#include "jit/emit/series.h"

#include <float.h>
#include <math.h>

Term multiply_add(Emitter *e, Term x, Term y, Term z) {
    return emit_operation(e, OP_FMA, x.type, (Term[]){x, y, z});
}

Term horner(Emitter *e, Term x, const double *coefficients, int count, int step) {
    Term first = real(e, x.type, coefficients[0]);
    return count <= step ? first : multiply_add(e, horner(e, x, coefficients + step, count - step, step), x, first);
}

// A long one is taken as its even and odd halves, which halves the chain of dependent instructions.
Term polynomial(Emitter *e, Term x, const double *coefficients, int count) {
    if (count <= 5)
        return horner(e, x, coefficients, count, 1);
    Term square = binary(e, OP_MUL, x, x);
    return multiply_add(e, horner(e, square, coefficients + 1, count - 1, 2), x,
                        horner(e, square, coefficients, count, 2));
}

int fraction_bits(Type type) {
    return (type == PLICA_F32 ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
}

Term rounder(const Emitter *e, Type type, int places) {
    return real(e, type, ldexp(1.5, fraction_bits(type) - places));
}

Term lost_in_rounding(const Emitter *e, Type type, double near, double rest) {
    return real(e, type, type == PLICA_F32 ? near - (float)near : rest);
}

Term ln2_remainder(const Emitter *e, Type type) {
    return lost_in_rounding(e, type, M_LN2, 2.3190468138462996e-17);
}

Term at_most(Emitter *e, Term x, double limit) {
    return choose(e, binary(e, OP_LT, real(e, x.type, limit), x), real(e, x.type, limit), x);
}

Term less_doublings(Emitter *e, Term x, Term n) {
    Term near = multiply_add(e, n, real(e, x.type, -M_LN2), x);
    return multiply_add(e, n, unary(e, OP_NEG, ln2_remainder(e, x.type)), near);
}
