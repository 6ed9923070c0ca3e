// What the maths functions that are emitted in line have in common. Coefficients come lowest degree first.
#ifndef PLICA_EMIT_SERIES_H
#define PLICA_EMIT_SERIES_H

#include "jit/target/target.h"

Term multiply_add(Emitter *e, Term x, Term y, Term z);

// Horner's rule on every `step`th coefficient.
Term horner(Emitter *e, Term x, const double *coefficients, int count, int step);
Term polynomial(Emitter *e, Term x, const double *coefficients, int count);

int fraction_bits(Type type);

// Adding this rounds a small number to that many binary places, and leaves its digits in the low bits.
Term rounder(const Emitter *e, Type type, int places);

// What the constant `near + rest` loses when it is rounded to that type.
Term lost_in_rounding(const Emitter *e, Type type, double near, double rest);
Term ln2_remainder(const Emitter *e, Type type);

// x - n * ln(2), with little loss.
Term less_doublings(Emitter *e, Term x, Term n);

// A NaN stays as it is.
Term at_most(Emitter *e, Term x, double limit);

// ---- elementary.c, special.c ----

Term exponential(Emitter *e, Term x);
Term arctangent(Emitter *e, Term x);
Term error_function(Emitter *e, Term x);
Term single_error_complement(Emitter *e, Term x);

// ---- tabled.c ----

// For a target that looks_up_natively(). No lane is unusual.
Term exponential_by_table(Emitter *e, Term x);
Term power_of_two_by_table(Emitter *e, Term x);
Term logarithm_by_table(Emitter *e, Term x);

#endif
