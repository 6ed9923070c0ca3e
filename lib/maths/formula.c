// Which method gives each function's result: a short form, a series, the library, or the exact evaluator. The choice
// depends on a lane's own operands alone, so an element's bits never depend on its position or its neighbours.
#include "lib/maths/series.h"

#include <float.h>

// ---- The library ----

static Quantity reaches(Formula *f, Quantity x, double single, double twice) {
    return binary(f, OP_GE, unary(f, OP_ABS, x), real(x.type, x.type == PLICA_F32 ? single : twice));
}

static Quantity lies_between(Formula *f, Quantity x, double low, double high) {
    return binary(f, OP_AND, binary(f, OP_GT, x, real(x.type, low)), binary(f, OP_LT, x, real(x.type, high)));
}

// Without fused multiply-add, SLEEF's arithmetic in two parts loses its lower part here.
static Quantity nearly_underflows(Formula *f, Quantity result) {
    return lies_between(f, unary(f, OP_ABS, result), 0, 64 * (result.type == PLICA_F32 ? FLT_MIN : DBL_MIN));
}

// The lanes in which SLEEF 3.5 overflows early or loses accuracy. `a->usual` is its result.
static Quantity doubtful_lanes(Formula *f, const Application *a) {
    switch (a->op) {
    case OP_EXP: return lies_between(f, a->x, 709.78, 709.79);
    case OP_ATAN2:
    case OP_HYPOT:
    case OP_ERF:
    case OP_ERFC: return f->has_fma ? truth(false) : nearly_underflows(f, a->usual);
    case OP_SINH:
    case OP_COSH: return reaches(f, a->x, 88, 709);
    case OP_ASINH:
    case OP_ACOSH: return reaches(f, a->x, 1e18, 1e150);
    case OP_LOG1P: return reaches(f, a->x, 1e37, 1e306);
    case OP_MOD: return reaches(f, binary(f, OP_DIV, a->x, a->y), 1e37, 1e299);
    case OP_POW: return reaches(f, a->usual, INFINITY, INFINITY);
    case OP_LGAMMA: // near its zeros, and as it overflows
        return binary(f, OP_OR, lies_between(f, a->x, -20, -2), reaches(f, a->usual, INFINITY, INFINITY));
    default: break;
    }
    return truth(false);
}

static Quantity replace_where(Formula *f, Quantity condition, Method *method, const Application *a) {
    if (condition.known)
        return condition.value.u ? method(f, a) : a->usual;
    return f->rarely(f, condition, method, a);
}

// SLEEF 3's sin, cos and tan reduce every lane by the method that the largest needs. So the lanes below each size at
// which the method changes get a call of their own, and `beyond` takes the rest.
static Quantity by_library_below(Formula *f, const Application *a, double limit, Method *beyond) {
    Quantity is_below = binary(f, OP_LT, unary(f, OP_ABS, a->x), real(a->x.type, limit));
    Quantity x = choose(f, is_below, a->x, real(a->x.type, 0));
    Application called = {a->op, a->x, a->y, f->call_library(f, &(Application){a->op, x, x})};
    return replace_where(f, unary(f, OP_NOT, is_below), beyond, &called);
}

static Quantity of_large_angle(Formula *f, const Application *a) {
    return a->x.type == PLICA_F32 ? f->call_library(f, a) : by_library_below(f, a, 1e14, f->call_library);
}

static Quantity by_library(Formula *f, const Application *a) {
    bool is_sleef = f->evaluate_exactly, is_wave = a->op == OP_SIN || a->op == OP_COS;
    if (!is_sleef)
        return f->call_library(f, a);
    if (is_wave && f->has_fma) // a series has taken the small angles
        return of_large_angle(f, a);
    if (is_wave || a->op == OP_TAN)
        return by_library_below(f, a, a->x.type == PLICA_F32 ? 125 : 15, of_large_angle);
    Application called = {a->op, a->x, a->y, f->call_library(f, a)};
    return replace_where(f, doubtful_lanes(f, &called), f->evaluate_exactly, &called);
}

static Quantity by_series_or_library(Formula *f, Op op, Quantity x, Quantity y) {
    Application a = {op, x, y};
    Quantity unusual;
    return apply_series(f, op, x, y, &a.usual, &unusual) ? replace_where(f, unusual, by_library, &a)
                                                         : by_library(f, &a);
}

// ---- Short powers ----

// The forms of these are within pow's own 2 ULP.
static const double SHORT_EXPONENTS[] = {-1, -0.5, 0.5, 1, 1.5, 2, 3, 4};

bool is_short_exponent(double exponent) {
    for (int at = 0; at < COUNT_OF(SHORT_EXPONENTS); at++)
        if (exponent == SHORT_EXPONENTS[at])
            return true;
    return false;
}

// pow(x, 0.5), which unlike sqrt() takes -0 to 0 and -inf to inf.
static Quantity half_power(Formula *f, Quantity x) {
    Quantity root = unary(f, OP_ABS, unary(f, OP_SQRT, x));
    return choose(f, binary(f, OP_EQ, x, real(x.type, -INFINITY)), real(x.type, INFINITY), root);
}

Quantity short_power(Formula *f, Quantity x, double exponent) {
    if (exponent < 0)
        return binary(f, OP_DIV, real(x.type, 1), short_power(f, x, -exponent));
    if (exponent == 0.5)
        return half_power(f, x);
    if (exponent == 1)
        return x;
    if (exponent == 1.5)
        return binary(f, OP_MUL, unary(f, OP_ABS, x), half_power(f, x));
    Quantity square = binary(f, OP_MUL, x, x);
    return exponent == 2 ? square : binary(f, OP_MUL, square, exponent == 3 ? x : square);
}

// A quick test that every short exponent passes: none has a bit set after the first of its fraction.
static Quantity may_be_short(Formula *f, Quantity exponent) {
    int64_t low_bits = (INT64_C(1) << (fraction_bits(exponent.type) - 1)) - 1;
    return with(f, OP_EQ, with(f, OP_AND, reinterpret(f, integer_as_wide(exponent.type), exponent), low_bits), 0);
}

static Quantity by_short_power(Formula *f, const Application *a) {
    Quantity result = a->usual;
    for (int at = 0; at < COUNT_OF(SHORT_EXPONENTS); at++) {
        Quantity matches = binary(f, OP_EQ, a->y, real(a->y.type, SHORT_EXPONENTS[at]));
        if (!matches.known || matches.value.u)
            result = choose(f, matches, short_power(f, a->x, SHORT_EXPONENTS[at]), result);
    }
    return result;
}

// ---- Any function ----

// The builder writes out a power whose exponent is a short constant. One that turns out to be short must agree with it.
Quantity apply_formula(Formula *f, Op op, Quantity x, Quantity y) {
    Quantity result = by_series_or_library(f, op, x, y);
    if (op != OP_POW)
        return result;
    return replace_where(f, may_be_short(f, y), by_short_power, &(Application){op, x, y, result});
}
