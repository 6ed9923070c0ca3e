// Angles, distances and the error functions. Each polynomial has the least greatest error in the function's result.
#include "lib/maths/series.h"

#include <math.h>

typedef struct Series {
    double erf_limit; // past this, erf is 1
    int atan_terms, near_terms, far_terms;
    double atan[14]; // (atan(t) - t) / t^3 in t^2, for |t| <= 0.6
    double near[12]; // erf(x) / x - 1 in x^2, for |x| <= 1
    double far[18];  // log(erfc(x)) in x - 1, from there to the limit
} Series;

// clang-format off
static const Series SINGLE = {
    4, 6, 7, 7,
    {-0.33333293, 0.19997676, -0.1424164, 0.107190736, -0.072505176, 0.029691145},
    {0.12837917, -0.37612626, 0.112836, -0.026854444, 0.0051895357, -0.0008020841, 7.889117e-05},
    {-1.8496056, -2.6389668, -0.84311837, -0.041500673, 0.009890867, -0.0018261463, 0.00018556978}};

static const Series DOUBLE = {
    6, 14, 12, 18,
    {-0.3333333333333323, 0.1999999999997338, -0.14285714283311612, 0.11111111001306309, -0.09090906107827418,
     0.07692255040900522, -0.06666029294136622, 0.058768775359844226, -0.05229077993157059, 0.046065156083533024,
     -0.03827017295464888, 0.02719209352259656, -0.013973515024383399, 0.0037100722114035527},
    {0.12837916709551256, -0.3761263890318355, 0.11283791670945253, -0.02686617064327638, 0.005223977607425329,
     -0.0008548325989807272, 0.00012055295324324528, -1.49247447452796e-05, 1.6447518774769875e-06,
     -1.62091848593915e-07, 1.3723016936588707e-08, -7.80126783706283e-10},
    {-1.8496055099332482, -2.6389675142347757, -0.8431072563594132, -0.04156109802507077, 0.010033825179038796,
     -0.001977901215397284, 0.00023731643356474918, 2.6296329329853712e-05, -2.7198976237460502e-05,
     9.671381235133963e-06, -2.1319440511613493e-06, 2.0481527981090763e-07, 5.80095715897799e-08,
     -3.3390367710293955e-08, 8.518498576962595e-09, -1.3190478068466042e-09, 1.1931936066889118e-10,
     -4.864678086087705e-12}};

// erfc(x) * e^(x^2) / t in t = 2 / (2 + x), to the accuracy of an f32, for x up to where that underflows.
static const double COMPLEMENT_LIMIT = 10.2;
static const double COMPLEMENT[] = {
    0.2820885218188429, 0.28225237861671354, 0.2451793290368066, 0.18559409516110473, 0.05488063416470914,
    0.03540026139526554, -0.021952365877825463, -0.28959928701629084, 0.38142395641972854, -0.19103483677442448,
    0.035767316547937675};
// clang-format on

static const Series *series_of(Quantity x) {
    return x.type == PLICA_F32 ? &SINGLE : &DOUBLE;
}

// The angle of a point whose coordinates are not negative is k * pi / 4 + atan(t), where t is y / x, (y - x) / (y + x)
// or -x / y.
typedef struct Angle {
    Quantity eighths, t;
} Angle;

static Angle reduce_angle(Formula *f, Quantity y, Quantity x) {
    Type type = y.type;
    Quantity past_small = binary(f, OP_GT, y, binary(f, OP_MUL, x, real(type, 0.6)));
    Quantity large = binary(f, OP_GT, y, binary(f, OP_ADD, x, x));
    Quantity eighths = choose(f, large, real(type, 2), choose(f, past_small, real(type, 1), real(type, 0)));
    Quantity above = choose(f, large, unary(f, OP_NEG, x), multiply_add(f, eighths, unary(f, OP_NEG, x), y));
    return (Angle){eighths, binary(f, OP_DIV, above, choose(f, large, y, multiply_add(f, y, eighths, x)))};
}

static Quantity sum_angle(Formula *f, Angle angle, Quantity sign) {
    Quantity t = angle.t, square = binary(f, OP_MUL, t, t);
    Quantity lost = binary(f, OP_MUL, angle.eighths, lost_in_rounding(t.type, M_PI_4, 3.061616997868383e-17));
    Quantity tail = multiply_add(f, binary(f, OP_MUL, t, square),
                                 polynomial(f, square, series_of(t)->atan, series_of(t)->atan_terms), lost);
    Quantity size = multiply_add(f, angle.eighths, real(t.type, M_PI_4), binary(f, OP_ADD, t, tail));
    return binary(f, OP_COPYSIGN, size, sign);
}

Quantity arctangent(Formula *f, Quantity x) {
    return sum_angle(f, reduce_angle(f, unary(f, OP_ABS, x), real(x.type, 1)), x);
}

// Whether a sum is infinite, a NaN, or so small that its terms may have lost bits to underflow.
static Quantity is_extreme(Formula *f, Quantity sum) {
    Quantity is_large_enough = binary(f, OP_GE, sum, real(sum.type, sum.type == PLICA_F32 ? 0x1p-100 : 0x1p-960));
    return unary(f, OP_NOT, binary(f, OP_AND, is_large_enough, binary(f, OP_LT, sum, real(sum.type, INFINITY))));
}

// A point on the left has pi less the angle of its reflection.
Quantity angle_of_point(Formula *f, Quantity y, Quantity x, Quantity *unusual) {
    Quantity height = unary(f, OP_ABS, y), width = unary(f, OP_ABS, x), is_left = with(f, OP_LT, x, 0);
    *unusual = is_extreme(f, binary(f, OP_ADD, height, width));
    Angle angle = reduce_angle(f, height, width);
    angle.eighths = choose(f, is_left, binary(f, OP_SUB, real(x.type, 4), angle.eighths), angle.eighths);
    angle.t = choose(f, is_left, unary(f, OP_NEG, angle.t), angle.t);
    return sum_angle(f, angle, y);
}

// The root halves the error of the sum, which leaves 1.5 ULP in all.
Quantity hypotenuse(Formula *f, Quantity x, Quantity y, Quantity *unusual) {
    Quantity sum = binary(f, OP_ADD, binary(f, OP_MUL, x, x), binary(f, OP_MUL, y, y));
    *unusual = binary(f, OP_AND, is_extreme(f, sum), binary(f, OP_OR, with(f, OP_NE, x, 0), with(f, OP_NE, y, 0)));
    return unary(f, OP_SQRT, sum);
}

Quantity error_function(Formula *f, Quantity x) {
    const Series *series = series_of(x);
    Quantity size = at_most(f, unary(f, OP_ABS, x), series->erf_limit);
    Quantity near =
        multiply_add(f, size, polynomial(f, binary(f, OP_MUL, size, size), series->near, series->near_terms), size);
    Quantity rest = exponential(f, polynomial(f, with(f, OP_SUB, size, 1), series->far, series->far_terms));
    Quantity far = binary(f, OP_SUB, real(x.type, 1), rest);
    return binary(f, OP_COPYSIGN, choose(f, with(f, OP_LT, size, 1), near, far), x);
}

// In f64, where the square is exact.
Quantity single_error_complement(Formula *f, Quantity x) {
    Quantity size = cast(f, PLICA_F64, at_most(f, unary(f, OP_ABS, x), COMPLEMENT_LIMIT));
    Quantity t = binary(f, OP_DIV, real(PLICA_F64, 2), with(f, OP_ADD, size, 2));
    Quantity scaled = binary(f, OP_MUL, t, polynomial(f, t, COMPLEMENT, COUNT_OF(COMPLEMENT)));
    Quantity bell = exponential(f, binary(f, OP_MUL, unary(f, OP_NEG, size), size));
    Quantity tail = cast(f, PLICA_F32, binary(f, OP_MUL, scaled, bell));
    return choose(f, with(f, OP_LT, x, 0), binary(f, OP_SUB, real(PLICA_F32, 2), tail), tail);
}
