// The commonest maths functions, emitted in line where the target has fused multiply-add. A call would cost more than
// they do, as it spills every vector register. Each is within 2 ULP.
//
// The polynomials are Chebyshev fits, lowest degree first.
#include "jit/emit/series.h"

#include <float.h>
#include <math.h>

typedef struct Format {
    Type bits;
    double least_normal;
    double exp_limit;  // past this either way, exp is 0 or infinite
    double half_pi[3]; // each part takes up what those before it leave
    double turn_limit; // up to here, those are enough
    int exp_terms, log_terms, turn_terms, tanh_terms;
    double exp[10];  // (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2
    double log[21];  // (log(1 + f) - f) / f^2, for 1 + f from sqrt(1/2) to sqrt(2)
    double sin[7];   // (sin(r) - r) / r^3 in r^2, for |r| <= pi / 4
    double cos[7];   // (cos(r) - 1) / r^2 likewise
    double tanh[12]; // (tanh(x) - x) / x^3 in x^2, for |x| <= 5 / 8
} Format;

// clang-format off
static const Format SINGLE = {
    PLICA_I32, FLT_MIN, 105,
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}, 0x1p17, 5, 9, 4, 5,
    {0.5, 0.166665767, 0.0416665542, 0.00836323288, 0.00139262508},
    {-0.499999976, 0.3333333, -0.250007812, 0.200012345, -0.166266456, 0.14204856, -0.131275557, 0.127226728,
     -0.076736415},
    {-0.166666672, 0.00833333191, -0.000198399895, 2.72375769e-06},
    {-0.5, 0.0416666493, -0.00138874829, 2.44502316e-05},
    {-0.333333284, 0.133327693, -0.0538509078, 0.0209971797, -0.00609671418}};

static const Format DOUBLE = {
    PLICA_I64, DBL_MIN, 750,
    {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}, 0x1p36, 10, 21, 7, 12,
    {0.5000000000000001, 0.16666666666666669, 0.041666666666623824, 0.008333333333330039, 0.0013888888917367081,
     0.00019841269863171557, 2.4801521057868204e-05, 2.7557268276905696e-06, 2.7620201591031547e-07,
     2.5100472505694996e-08},
    {-0.5, 0.3333333333333337, -0.24999999999999434, 0.19999999999975535, -0.16666666666809152, 0.14285714290226392,
     -0.12499999988229632, 0.1111111072996344, -0.10000000293648051, 0.09090926519529235, -0.08333341859605121,
     0.07691846251495121, -0.07142178144931366, 0.06673746435165462, -0.06266871141028912, 0.05825070238646302,
     -0.053492389973253424, 0.054081381753003616, -0.06207496038793952, 0.05647814073538777, -0.02432617491821441},
    {-0.16666666666666666, 0.008333333333333331, -0.00019841269841265017, 2.755731921930192e-06,
     -2.5052106219521895e-08, 1.6058529572267877e-10, -7.586576588171073e-13},
    {-0.5, 0.04166666666666664, -0.0013888888888880693, 2.4801587293630193e-05, -2.7557315544387844e-07,
     2.087588326175103e-09, -1.1367793938832811e-11},
    {-0.3333333333333333, 0.13333333333333042, -0.05396825396789699, 0.021869488519008305, -0.008863235103240878,
     0.0035921217511549622, -0.0014557754120478055, 0.0005896606577757043, -0.0002375906496055562,
     9.257116129556769e-05, -3.12011014257974e-05, 6.485163482793113e-06}};
// clang-format on

static const Format *format_of(Term x) {
    return x.type == PLICA_F32 ? &SINGLE : &DOUBLE;
}

// For an integer exponent that leaves it a normal number.
static Term power_of_two(Emitter *e, Type type, Term exponent) {
    Term one = reinterpret(e, exponent.type, real(e, type, 1));
    return reinterpret(e, type, binary(e, OP_ADD, with(e, OP_SHL, exponent, fraction_bits(type)), one));
}

// x * 2^exponent, in two steps, since the power itself may not be a normal number.
static Term scale_by_bits(Emitter *e, Term x, Term rounded) {
    const Format *format = format_of(x);
    Term exponent =
        binary(e, OP_SUB, reinterpret(e, format->bits, rounded), reinterpret(e, format->bits, rounder(e, x.type, 0)));
    Term unsigned_half = reinterpret(e, x.type == PLICA_F32 ? PLICA_U32 : PLICA_U64, exponent);
    Term half = reinterpret(e, format->bits, with(e, OP_SHR, unsigned_half, 1)); // its top bit is shifted out below
    x = binary(e, OP_MUL, x, power_of_two(e, x.type, half));
    return binary(e, OP_MUL, x, power_of_two(e, x.type, binary(e, OP_SUB, exponent, half)));
}

static Term at_least(Emitter *e, Term x, double limit) {
    return choose(e, binary(e, OP_GT, real(e, x.type, limit), x), real(e, x.type, limit), x);
}

// e^x = 2^n * e^r, where x = n * ln(2) + r.
Term exponential(Emitter *e, Term x) {
    if (looks_up_natively(e))
        return exponential_by_table(e, x);
    const Format *format = format_of(x);
    x = at_least(e, at_most(e, x, format->exp_limit), -format->exp_limit);
    Term rounded = multiply_add(e, x, real(e, x.type, M_LOG2E), rounder(e, x.type, 0));
    Term r = less_doublings(e, x, binary(e, OP_SUB, rounded, rounder(e, x.type, 0))), one = real(e, x.type, 1);
    Term power = multiply_add(e, multiply_add(e, polynomial(e, r, format->exp, format->exp_terms), r, one), r, one);
    return scale_by_bits(e, power, rounded);
}

// e^x - 1 = (2^n - 1 + 2^n * r) + 2^n * (e^r - 1 - r). What cancels is in the first part, which is then exact.
static Term exponential_less_one(Emitter *e, Term x, Term *unusual) {
    enum { NEGLIGIBLE = -40 };
    const Format *format = format_of(x);
    *unusual = binary(e, OP_GT, x, real(e, x.type, -log(format->least_normal)));
    Term bounded = at_least(e, x, NEGLIGIBLE);
    Term rounded = multiply_add(e, bounded, real(e, x.type, M_LOG2E), rounder(e, x.type, 0));
    Term n = binary(e, OP_SUB, rounded, rounder(e, x.type, 0));
    Term r = multiply_add(e, n, real(e, x.type, -M_LN2), bounded);
    Term lost = binary(e, OP_MUL, n, unary(e, OP_NEG, ln2_remainder(e, x.type)));
    Term tail = binary(e, OP_MUL, binary(e, OP_MUL, r, r), polynomial(e, r, format->exp, format->exp_terms));
    tail = multiply_add(e, lost, with(e, OP_ADD, binary(e, OP_ADD, r, tail), 1), tail);
    Term scale = power_of_two(e, x.type, reinterpret(e, format->bits, rounded));
    Term most = multiply_add(e, scale, r, with(e, OP_SUB, scale, 1));
    return binary(e, OP_COPYSIGN, multiply_add(e, scale, tail, most), x);
}

// x = 2^n * (1 + f), with 1 + f from sqrt(1/2) to sqrt(2).
typedef struct Split {
    Term exponent, n, f; // `exponent` is n as an integer
} Split;

// The lanes that are not normal, positive and below `limit` are unusual.
static Split split(Emitter *e, Term x, double limit, Term *unusual) {
    const Format *format = format_of(x);
    Term normal = binary(e, OP_GE, x, real(e, x.type, format->least_normal));
    *unusual = unary(e, OP_NOT, binary(e, OP_AND, normal, binary(e, OP_LT, x, real(e, x.type, limit))));
    Term bits = reinterpret(e, format->bits, x), least = reinterpret(e, format->bits, real(e, x.type, M_SQRT1_2));
    Term exponent = with(e, OP_SHR, binary(e, OP_SUB, bits, least), fraction_bits(x.type));
    Term fraction = binary(e, OP_SUB, bits, with(e, OP_SHL, exponent, fraction_bits(x.type)));
    Term rounded = binary(e, OP_ADD, exponent, reinterpret(e, format->bits, rounder(e, x.type, 0)));
    return (Split){exponent, binary(e, OP_SUB, reinterpret(e, x.type, rounded), rounder(e, x.type, 0)),
                   with(e, OP_SUB, reinterpret(e, x.type, fraction), 1)};
}

// log(1 + f) - f + extra.
static Term log_tail(Emitter *e, Term f, Term extra) {
    const Format *format = format_of(f);
    return multiply_add(e, binary(e, OP_MUL, f, f), polynomial(e, f, format->log, format->log_terms), extra);
}

// n * ln(2) + log(1 + f).
static Term natural_logarithm(Emitter *e, Term n, Term f) {
    Term tail = log_tail(e, f, binary(e, OP_MUL, n, ln2_remainder(e, f.type)));
    return multiply_add(e, n, real(e, f.type, M_LN2), binary(e, OP_ADD, f, tail));
}

static Term logarithm(Emitter *e, Term x, Term *unusual) {
    if (looks_up_natively(e))
        return logarithm_by_table(e, x);
    Split parts = split(e, x, INFINITY, unusual);
    return natural_logarithm(e, parts.n, parts.f);
}

// The fraction is taken again from x, whose low bits 1 + x has lost.
static Term logarithm_past_one(Emitter *e, Term x, Term *unusual) {
    Split parts = split(e, with(e, OP_ADD, x, 1), 0.5 / format_of(x)->least_normal, unusual);
    Term scale = power_of_two(e, x.type, unary(e, OP_NEG, parts.exponent));
    Term f = multiply_add(e, x, scale, with(e, OP_SUB, scale, 1));
    return binary(e, OP_COPYSIGN, natural_logarithm(e, parts.n, f), x);
}

// The logarithms of e and of 2 in some base, each as a double and what that leaves.
typedef struct Base {
    double e[2], two[2];
} Base;

static const Base BINARY = {{M_LOG2E, 2.0355273740931033e-17}, {1, 0}};
static const Base DECIMAL = {{M_LOG10E, 1.098319650216765e-17}, {0.3010299956639812, -2.8037281277851704e-18}};

static Term logarithm_in_base(Emitter *e, const Base *base, Term x, Term *unusual) {
    Split parts = split(e, x, INFINITY, unusual);
    Term factor = real(e, x.type, base->e[0]);
    Term small = binary(e, OP_MUL, parts.f, lost_in_rounding(e, x.type, base->e[0], base->e[1]));
    if (base->two[1] != 0)
        small = multiply_add(e, parts.n, lost_in_rounding(e, x.type, base->two[0], base->two[1]), small);
    small = multiply_add(e, log_tail(e, parts.f, real(e, x.type, -0.0)), factor, small);
    return multiply_add(e, parts.n, real(e, x.type, base->two[0]), multiply_add(e, parts.f, factor, small));
}

// |x| = n * pi / 2 + r + tail. Both series are summed, so a sine and a cosine of one angle share nearly all their work.
static Term sine_or_cosine(Emitter *e, Op op, Term x, Term *unusual) {
    const Format *format = format_of(x);
    Term size = unary(e, OP_ABS, x);
    *unusual = binary(e, OP_GE, size, real(e, x.type, format->turn_limit));
    Term rounded = multiply_add(e, size, real(e, x.type, M_2_PI), rounder(e, x.type, 0));
    Term n = binary(e, OP_SUB, rounded, rounder(e, x.type, 0)), middle = real(e, x.type, -format->half_pi[1]);
    Term exact = multiply_add(e, n, real(e, x.type, -format->half_pi[0]), size);
    Term product = binary(e, OP_MUL, n, middle), r = binary(e, OP_ADD, exact, product),
         square = binary(e, OP_MUL, r, r);
    Term lost = multiply_add(e, n, middle, unary(e, OP_NEG, product));
    Term tail = binary(e, OP_ADD, binary(e, OP_ADD, binary(e, OP_SUB, exact, r), product),
                       multiply_add(e, n, real(e, x.type, -format->half_pi[2]), lost));
    Term odd = horner(e, square, format->sin, format->turn_terms, 1),
         even = horner(e, square, format->cos, format->turn_terms, 1);
    Term sine = binary(e, OP_ADD, r, multiply_add(e, binary(e, OP_MUL, r, square), odd, tail));
    Term cosine = with(e, OP_ADD, multiply_add(e, square, even, binary(e, OP_MUL, unary(e, OP_NEG, r), tail)), 1);
    Term quarters = with(e, OP_ADD, reinterpret(e, format->bits, rounded), op == OP_COS);
    Term value = choose(e, with(e, OP_NE, with(e, OP_AND, quarters, 1), 0), cosine, sine);
    Term sign = with(e, OP_SHL, quarters, 8 * type_size(x.type) - 2);
    sign = op == OP_SIN ? binary(e, OP_XOR, sign, reinterpret(e, format->bits, x)) : sign;
    sign = binary(e, OP_AND, sign, reinterpret(e, format->bits, real(e, x.type, -0.0)));
    return reinterpret(e, x.type, binary(e, OP_XOR, reinterpret(e, format->bits, value), sign));
}

// 1 - 2 / (e^2x + 1), but a series near zero, where that would cancel.
static Term hyperbolic_tangent(Emitter *e, Term x) {
    const Format *format = format_of(x);
    Term size = unary(e, OP_ABS, x), square = binary(e, OP_MUL, x, x);
    Term near =
        multiply_add(e, binary(e, OP_MUL, size, square), polynomial(e, square, format->tanh, format->tanh_terms), size);
    Term short_of_one =
        binary(e, OP_DIV, real(e, x.type, 2), with(e, OP_ADD, exponential(e, with(e, OP_MUL, size, 2)), 1));
    Term far = binary(e, OP_SUB, real(e, x.type, 1), short_of_one);
    return binary(e, OP_COPYSIGN, choose(e, binary(e, OP_LT, size, real(e, x.type, 0.625)), near, far), x);
}

// An f64 has bits to spare for e^(y * log(x)).
static Term single_power(Emitter *e, Term x, Term y, Term *unusual) {
    Term exponent = binary(e, OP_MUL, cast_term(e, PLICA_F64, y), logarithm(e, cast_term(e, PLICA_F64, x), unusual));
    *unusual = binary(e, OP_OR, binary(e, OP_OR, *unusual, with(e, OP_LE, x, 0)), binary(e, OP_NE, exponent, exponent));
    return cast_term(e, PLICA_F32, exponential(e, exponent));
}

static bool is_in_line(const Emitter *e, Op op, Type type) {
    if (op == OP_POW || op == OP_ERFC)
        return has_fma(e) && type == PLICA_F32;
    return op == OP_EXP2 ? looks_up_natively(e) : has_fma(e);
}

bool emit_elementary(Emitter *e, Op op, Term x, Term y, Term *result, Term *unusual) {
    *unusual = truth(e, false);
    switch (is_in_line(e, op, x.type) ? op : OP_COUNT) {
    case OP_EXP: *result = exponential(e, x); return true;
    case OP_LOG: *result = logarithm(e, x, unusual); return true;
    case OP_EXP2: *result = power_of_two_by_table(e, x); return true;
    case OP_EXPM1: *result = exponential_less_one(e, x, unusual); return true;
    case OP_LOG2: *result = logarithm_in_base(e, &BINARY, x, unusual); return true;
    case OP_LOG10: *result = logarithm_in_base(e, &DECIMAL, x, unusual); return true;
    case OP_LOG1P: *result = logarithm_past_one(e, x, unusual); return true;
    case OP_ATAN: *result = arctangent(e, x); return true;
    case OP_ERF: *result = error_function(e, x); return true;
    case OP_ERFC: *result = single_error_complement(e, x); return true;
    case OP_SIN:
    case OP_COS: *result = sine_or_cosine(e, op, x, unusual); return true;
    case OP_TANH: *result = hyperbolic_tangent(e, x); return true;
    case OP_POW: *result = single_power(e, x, y, unusual); return true;
    default: return false;
    }
}
