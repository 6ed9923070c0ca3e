// The commonest maths functions, as series, where the processor has fused multiply-add. A call would cost more than
// they do, as it spills every vector register. Each is within 2 ULP.
//
// The polynomials are Chebyshev fits, lowest degree first, which mk/fit_series.py makes.
#include "lib/maths/series.h"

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
    double log[21];  // (log(1 + u) - u) / u^2, for 1 + u from sqrt(1/2) to sqrt(2)
    double sin[7];   // (sin(r) - r) / r^3 in r^2, for |r| <= pi / 4
    double cos[7];   // (cos(r) - 1) / r^2 likewise
    double tanh[12]; // (tanh(x) - x) / x^3 in x^2, for |x| <= 5 / 8
} Format;

// clang-format off
static const Format SINGLE = {
    PLICA_I32, FLT_MIN, 105,
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}, 0x1p17, 5, 9, 4, 5,
    {0.5, 0.166665767, 0.0416665542, 0.00836323288, 0.00139262508},
    {-0.499999976, 0.3333333, -0.250007812, 0.200012345, -0.166266456, 0.14204856, -0.13127555, 0.127226728,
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

static const Format *format_of(Quantity x) {
    return x.type == PLICA_F32 ? &SINGLE : &DOUBLE;
}

// For an integer exponent that leaves it a normal number.
static Quantity power_of_two(Formula *f, Type type, Quantity exponent) {
    Quantity one = reinterpret(f, exponent.type, real(type, 1));
    return reinterpret(f, type, binary(f, OP_ADD, with(f, OP_SHL, exponent, fraction_bits(type)), one));
}

// x * 2^exponent, in two steps, since the power itself may not be a normal number.
static Quantity scale_by_bits(Formula *f, Quantity x, Quantity rounded) {
    const Format *format = format_of(x);
    Quantity exponent =
        binary(f, OP_SUB, reinterpret(f, format->bits, rounded), reinterpret(f, format->bits, rounder(x.type, 0)));
    Quantity unsigned_half = reinterpret(f, x.type == PLICA_F32 ? PLICA_U32 : PLICA_U64, exponent);
    Quantity half = reinterpret(f, format->bits, with(f, OP_SHR, unsigned_half, 1)); // its top bit is shifted out below
    x = binary(f, OP_MUL, x, power_of_two(f, x.type, half));
    return binary(f, OP_MUL, x, power_of_two(f, x.type, binary(f, OP_SUB, exponent, half)));
}

static Quantity at_least(Formula *f, Quantity x, double limit) {
    return choose(f, binary(f, OP_GT, real(x.type, limit), x), real(x.type, limit), x);
}

// e^x = 2^n * e^r, where x = n * ln(2) + r.
Quantity exponential(Formula *f, Quantity x) {
    if (f->has_tables)
        return exponential_by_table(f, x);
    const Format *format = format_of(x);
    x = at_least(f, at_most(f, x, format->exp_limit), -format->exp_limit);
    Quantity rounded = multiply_add(f, x, real(x.type, M_LOG2E), rounder(x.type, 0));
    Quantity r = less_doublings(f, x, binary(f, OP_SUB, rounded, rounder(x.type, 0))), one = real(x.type, 1);
    Quantity power = multiply_add(f, multiply_add(f, polynomial(f, r, format->exp, format->exp_terms), r, one), r, one);
    return scale_by_bits(f, power, rounded);
}

// e^x - 1 = (2^n - 1 + 2^n * r) + 2^n * (e^r - 1 - r). What cancels is in the first part, which is then exact.
static Quantity exponential_less_one(Formula *f, Quantity x, Quantity *unusual) {
    enum { NEGLIGIBLE = -40 };
    const Format *format = format_of(x);
    *unusual = binary(f, OP_GT, x, real(x.type, -log(format->least_normal)));
    Quantity bounded = at_least(f, x, NEGLIGIBLE);
    Quantity rounded = multiply_add(f, bounded, real(x.type, M_LOG2E), rounder(x.type, 0));
    Quantity n = binary(f, OP_SUB, rounded, rounder(x.type, 0));
    Quantity r = multiply_add(f, n, real(x.type, -M_LN2), bounded);
    Quantity lost = binary(f, OP_MUL, n, unary(f, OP_NEG, ln2_remainder(x.type)));
    Quantity tail = binary(f, OP_MUL, binary(f, OP_MUL, r, r), polynomial(f, r, format->exp, format->exp_terms));
    tail = multiply_add(f, lost, with(f, OP_ADD, binary(f, OP_ADD, r, tail), 1), tail);
    Quantity scale = power_of_two(f, x.type, reinterpret(f, format->bits, rounded));
    Quantity most = multiply_add(f, scale, r, with(f, OP_SUB, scale, 1));
    return binary(f, OP_COPYSIGN, multiply_add(f, scale, tail, most), x);
}

// x = 2^n * (1 + u), with 1 + u from sqrt(1/2) to sqrt(2).
typedef struct Split {
    Quantity exponent, n, u; // `exponent` is n as an integer
} Split;

// The lanes that are not normal, positive and below `limit` are unusual.
static Split split(Formula *f, Quantity x, double limit, Quantity *unusual) {
    const Format *format = format_of(x);
    Quantity normal = binary(f, OP_GE, x, real(x.type, format->least_normal));
    *unusual = unary(f, OP_NOT, binary(f, OP_AND, normal, binary(f, OP_LT, x, real(x.type, limit))));
    Quantity bits = reinterpret(f, format->bits, x), least = reinterpret(f, format->bits, real(x.type, M_SQRT1_2));
    Quantity exponent = with(f, OP_SHR, binary(f, OP_SUB, bits, least), fraction_bits(x.type));
    Quantity fraction = binary(f, OP_SUB, bits, with(f, OP_SHL, exponent, fraction_bits(x.type)));
    Quantity rounded = binary(f, OP_ADD, exponent, reinterpret(f, format->bits, rounder(x.type, 0)));
    return (Split){exponent, binary(f, OP_SUB, reinterpret(f, x.type, rounded), rounder(x.type, 0)),
                   with(f, OP_SUB, reinterpret(f, x.type, fraction), 1)};
}

// log(1 + u) - u + extra.
static Quantity log_tail(Formula *f, Quantity u, Quantity extra) {
    const Format *format = format_of(u);
    return multiply_add(f, binary(f, OP_MUL, u, u), polynomial(f, u, format->log, format->log_terms), extra);
}

// n * ln(2) + log(1 + u).
static Quantity natural_logarithm(Formula *f, Quantity n, Quantity u) {
    Quantity tail = log_tail(f, u, binary(f, OP_MUL, n, ln2_remainder(u.type)));
    return multiply_add(f, n, real(u.type, M_LN2), binary(f, OP_ADD, u, tail));
}

static Quantity logarithm(Formula *f, Quantity x, Quantity *unusual) {
    if (f->has_tables)
        return logarithm_by_table(f, x);
    Split parts = split(f, x, INFINITY, unusual);
    return natural_logarithm(f, parts.n, parts.u);
}

// The fraction is taken again from x, whose low bits 1 + x has lost.
static Quantity logarithm_past_one(Formula *f, Quantity x, Quantity *unusual) {
    Split parts = split(f, with(f, OP_ADD, x, 1), 0.5 / format_of(x)->least_normal, unusual);
    Quantity scale = power_of_two(f, x.type, unary(f, OP_NEG, parts.exponent));
    Quantity u = multiply_add(f, x, scale, with(f, OP_SUB, scale, 1));
    return binary(f, OP_COPYSIGN, natural_logarithm(f, parts.n, u), x);
}

// The logarithms of e and of 2 in some base, each as a double and what that leaves.
typedef struct Base {
    double e[2], two[2];
} Base;

static const Base BINARY = {{M_LOG2E, 2.0355273740931033e-17}, {1, 0}};
static const Base DECIMAL = {{M_LOG10E, 1.098319650216765e-17}, {0.3010299956639812, -2.8037281277851704e-18}};

static Quantity logarithm_in_base(Formula *f, const Base *base, Quantity x, Quantity *unusual) {
    Split parts = split(f, x, INFINITY, unusual);
    Quantity factor = real(x.type, base->e[0]);
    Quantity small = binary(f, OP_MUL, parts.u, lost_in_rounding(x.type, base->e[0], base->e[1]));
    if (base->two[1] != 0)
        small = multiply_add(f, parts.n, lost_in_rounding(x.type, base->two[0], base->two[1]), small);
    small = multiply_add(f, log_tail(f, parts.u, real(x.type, -0.0)), factor, small);
    return multiply_add(f, parts.n, real(x.type, base->two[0]), multiply_add(f, parts.u, factor, small));
}

// |x| = n * pi / 2 + r + tail. Both series are summed, so a sine and a cosine of one angle share nearly all their work.
static Quantity sine_or_cosine(Formula *f, Op op, Quantity x, Quantity *unusual) {
    const Format *format = format_of(x);
    Quantity size = unary(f, OP_ABS, x);
    *unusual = binary(f, OP_GE, size, real(x.type, format->turn_limit));
    Quantity rounded = multiply_add(f, size, real(x.type, M_2_PI), rounder(x.type, 0));
    Quantity n = binary(f, OP_SUB, rounded, rounder(x.type, 0)), middle = real(x.type, -format->half_pi[1]);
    Quantity exact = multiply_add(f, n, real(x.type, -format->half_pi[0]), size);
    Quantity product = binary(f, OP_MUL, n, middle), r = binary(f, OP_ADD, exact, product),
             square = binary(f, OP_MUL, r, r);
    Quantity lost = multiply_add(f, n, middle, unary(f, OP_NEG, product));
    Quantity tail = binary(f, OP_ADD, binary(f, OP_ADD, binary(f, OP_SUB, exact, r), product),
                           multiply_add(f, n, real(x.type, -format->half_pi[2]), lost));
    Quantity odd = horner(f, square, format->sin, format->turn_terms, 1),
             even = horner(f, square, format->cos, format->turn_terms, 1);
    Quantity sine = binary(f, OP_ADD, r, multiply_add(f, binary(f, OP_MUL, r, square), odd, tail));
    Quantity cosine = with(f, OP_ADD, multiply_add(f, square, even, binary(f, OP_MUL, unary(f, OP_NEG, r), tail)), 1);
    Quantity quarters = with(f, OP_ADD, reinterpret(f, format->bits, rounded), op == OP_COS);
    Quantity value = choose(f, with(f, OP_NE, with(f, OP_AND, quarters, 1), 0), cosine, sine);
    Quantity sign = with(f, OP_SHL, quarters, 8 * type_size(x.type) - 2);
    sign = op == OP_SIN ? binary(f, OP_XOR, sign, reinterpret(f, format->bits, x)) : sign;
    sign = binary(f, OP_AND, sign, reinterpret(f, format->bits, real(x.type, -0.0)));
    return reinterpret(f, x.type, binary(f, OP_XOR, reinterpret(f, format->bits, value), sign));
}

// 1 - 2 / (e^2x + 1), but a series near zero, where that would cancel.
static Quantity hyperbolic_tangent(Formula *f, Quantity x) {
    const Format *format = format_of(x);
    Quantity size = unary(f, OP_ABS, x), square = binary(f, OP_MUL, x, x);
    Quantity near =
        multiply_add(f, binary(f, OP_MUL, size, square), polynomial(f, square, format->tanh, format->tanh_terms), size);
    Quantity short_of_one =
        binary(f, OP_DIV, real(x.type, 2), with(f, OP_ADD, exponential(f, with(f, OP_MUL, size, 2)), 1));
    Quantity far = binary(f, OP_SUB, real(x.type, 1), short_of_one);
    return binary(f, OP_COPYSIGN, choose(f, binary(f, OP_LT, size, real(x.type, 0.625)), near, far), x);
}

// An f64 has bits to spare for e^(y * log(x)).
static Quantity single_power(Formula *f, Quantity x, Quantity y, Quantity *unusual) {
    Quantity exponent = binary(f, OP_MUL, cast(f, PLICA_F64, y), logarithm(f, cast(f, PLICA_F64, x), unusual));
    *unusual = binary(f, OP_OR, binary(f, OP_OR, *unusual, with(f, OP_LE, x, 0)), binary(f, OP_NE, exponent, exponent));
    return cast(f, PLICA_F32, exponential(f, exponent));
}

static bool is_in_line(const Formula *f, Op op, Type type) {
    if (op == OP_POW || op == OP_ERFC)
        return f->has_fma && type == PLICA_F32;
    return op == OP_EXP2 ? f->has_tables : f->has_fma;
}

bool apply_series(Formula *f, Op op, Quantity x, Quantity y, Quantity *result, Quantity *unusual) {
    *unusual = truth(false);
    switch (is_in_line(f, op, x.type) ? op : OP_COUNT) {
    case OP_EXP: *result = exponential(f, x); return true;
    case OP_LOG: *result = logarithm(f, x, unusual); return true;
    case OP_EXP2: *result = power_of_two_by_table(f, x); return true;
    case OP_EXPM1: *result = exponential_less_one(f, x, unusual); return true;
    case OP_LOG2: *result = logarithm_in_base(f, &BINARY, x, unusual); return true;
    case OP_LOG10: *result = logarithm_in_base(f, &DECIMAL, x, unusual); return true;
    case OP_LOG1P: *result = logarithm_past_one(f, x, unusual); return true;
    case OP_ATAN: *result = arctangent(f, x); return true;
    case OP_ATAN2: *result = angle_of_point(f, x, y, unusual); return true;
    case OP_HYPOT: *result = hypotenuse(f, x, y, unusual); return true;
    case OP_ERF: *result = error_function(f, x); return true;
    case OP_ERFC: *result = single_error_complement(f, x); return true;
    case OP_SIN:
    case OP_COS: *result = sine_or_cosine(f, op, x, unusual); return true;
    case OP_TANH: *result = hyperbolic_tangent(f, x); return true;
    case OP_POW: *result = single_power(f, x, y, unusual); return true;
    default: return false;
    }
}
