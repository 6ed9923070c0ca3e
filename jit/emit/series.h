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

// What ln(2) loses when it is rounded to that type.
Term ln2_remainder(const Emitter *e, Type type);

// x - n * ln(2), with little loss.
Term less_doublings(Emitter *e, Term x, Term n);

// For a target that looks_up_natively(). No lane is unusual.
Term exponential_by_table(Emitter *e, Term x);
Term logarithm_by_table(Emitter *e, Term x);

#endif
