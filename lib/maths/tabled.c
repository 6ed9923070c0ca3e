// exp and log where a table fits in a register. It narrows the range, so that a short polynomial is enough, and the
// processor's own instructions for exponents deal with zeros, subnormals, infinities and NaNs.
#include "lib/maths/series.h"

#include <math.h>

enum { TABLE_PLACES = 4 };
_Static_assert(TABLE_LENGTH == 1 << TABLE_PLACES, "a table is indexed by that many bits");

// The polynomials have the least greatest error.
//
// For k from 15 to 30, entry k % 16 of `inverses` is near 15 / k, and was picked from its neighbours so that minus its
// logarithm is almost exactly the entry of `logarithms`. From k = 22, these also share the rounding error of ln(2),
// which is taken from them just below 1.
typedef struct Tables {
    int exp_terms, log_terms;
    double exp[6]; // (e^r - 1) / r, for |r| <= ln(2) / 32
    double log[8]; // (log(1 + r) - r) / r^2, for |r| <= 1 / 30
    double inverses[TABLE_LENGTH], logarithms[TABLE_LENGTH];
} Tables;

// clang-format off
static const Tables SINGLE = {
    3, 3,
    {1, 0.5000162, 0.16666073},
    {-0.50000024, 0.33350873, -0.2495713},
    {0.93735564, 0.8825551, 0.83336246, 0.78955716, 0.7498367, 0.7143081, 0.68196565, 0.65207237, 0.6250862, 0.59992254,
     0.57688856, 0.5553917, 0.5355915, 0.51731896, 0.5, 1},
    {0.06469252, 0.124934025, 0.1822866, 0.23628305, 0.28789985, 0.33644092, 0.382776, 0.42759973, 0.46986574,
     0.51095474, 0.55010617, 0.5880816, 0.62438357, 0.65909564, M_LN2, 0}};

static const Tables DOUBLE = {
    6, 8,
    {1.0000000000000022, 0.49999999999999656, 0.1666666666284147, 0.04166666668650902, 0.008333496393768153,
     0.0013888724454860827},
    {-0.499999999999996, 0.3333333333334296, -0.2500000000529518, 0.19999999938283866, -0.166666482688593,
     0.14285822065134016, -0.12523519137396874, 0.11063099954864321},
    {0.9373101459339035, 0.8823593603351712, 0.8334411985283445, 0.7892576619204897, 0.7499333227291776,
     0.7143562323470213, 0.6816955505715006, 0.652066589555222, 0.6249376508973534, 0.6000573307037612,
     0.5769582996810955, 0.5555071886840228, 0.5358642554651107, 0.5171605714921834, 0.5, 1},
    {0.06474105264952958, 0.12515586793394173, 0.1821921269363466, 0.23666244374131243, 0.2877709794316526,
     0.33637351620840344, 0.3831721275945037, 0.42760859105085636, 0.47010339278618657, 0.5107300771577779,
     0.5499852860023516, 0.5878737290608518, 0.6238744047150004, 0.6594018695376446, M_LN2, 0}};

// Entry k is 2^(k / 16).
static const double POWERS[TABLE_LENGTH] = {
    1, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916,
    1.189207115002721, 1.241857812073484, 1.2968395546510096, 1.3542555469368927,
    1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
    1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474};
// clang-format on

static const Tables *tables_of(Quantity x) {
    return x.type == PLICA_F32 ? &SINGLE : &DOUBLE;
}

// 2^n * e^r, where `rounded` is n plus the rounder. Far out of range r means nothing, and need only leave e^r positive.
static Quantity scaled_exponential(Formula *f, Quantity rounded, Quantity n, Quantity r) {
    Quantity power = f->look_up(f, POWERS, rounded);
    r = f->native(f, NATIVE_CONFINE, r, real(r.type, 1));
    Quantity series = polynomial(f, r, tables_of(r)->exp, tables_of(r)->exp_terms);
    return f->native(f, NATIVE_SCALE, multiply_add(f, series, binary(f, OP_MUL, power, r), power), n);
}

Quantity exponential_by_table(Formula *f, Quantity x) {
    Quantity shift = rounder(x.type, TABLE_PLACES), rounded = multiply_add(f, x, real(x.type, M_LOG2E), shift);
    Quantity n = binary(f, OP_SUB, rounded, shift);
    return scaled_exponential(f, rounded, n, less_doublings(f, x, n));
}

Quantity power_of_two_by_table(Formula *f, Quantity x) {
    Quantity shift = rounder(x.type, TABLE_PLACES), rounded = binary(f, OP_ADD, x, shift);
    Quantity n = binary(f, OP_SUB, rounded, shift);
    return scaled_exponential(f, rounded, n, binary(f, OP_MUL, binary(f, OP_SUB, x, n), real(x.type, M_LN2)));
}

// log(x) = n * ln(2) - log(inverse) + log(1 + r), where x = 2^n * (1 + r) / inverse.
Quantity logarithm_by_table(Formula *f, Quantity x) {
    const Tables *tables = tables_of(x);
    Quantity fraction = f->native(f, NATIVE_FRACTION, x, x);
    Quantity entry = multiply_add(f, fraction, real(x.type, TABLE_LENGTH - 1), rounder(x.type, 0));
    Quantity r = multiply_add(f, fraction, f->look_up(f, tables->inverses, entry), real(x.type, -1));
    Quantity most = multiply_add(f, f->native(f, NATIVE_EXPONENT, x, x), real(x.type, M_LN2),
                                 f->look_up(f, tables->logarithms, entry));
    Quantity rest = multiply_add(f, polynomial(f, r, tables->log, tables->log_terms), binary(f, OP_MUL, r, r), r);
    return binary(f, OP_ADD, most, rest);
}
