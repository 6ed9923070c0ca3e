// The meaning of each scalar operator, for constants and for the scalars between kernels. Those take their maths
// functions from lib/maths/, which comes here only for the operands that its quicker methods get wrong.
#include "lib/scalar/scalar.h"

#include "lib/base/arena.h"
#include "lib/base/numbers.h"

#include <math.h>

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

static long double log_gamma(long double x) {
    int sign; // lgammal() would write it to a global of the host's
    return lgammal_r(x, &sign);
}

// Extended precision makes each of these correct to the last place of an f64, which libm's doubles are not.
static long double (*const unary_functions[OP_COUNT])(long double) = {
    [OP_CBRT] = cbrtl, [OP_EXP] = expl,     [OP_EXP2] = exp2l,       [OP_EXPM1] = expm1l, [OP_LOG] = logl,
    [OP_LOG2] = log2l, [OP_LOG10] = log10l, [OP_LOG1P] = log1pl,     [OP_SIN] = sinl,     [OP_COS] = cosl,
    [OP_TAN] = tanl,   [OP_ASIN] = asinl,   [OP_ACOS] = acosl,       [OP_ATAN] = atanl,   [OP_SINH] = sinhl,
    [OP_COSH] = coshl, [OP_TANH] = tanhl,   [OP_ASINH] = asinhl,     [OP_ACOSH] = acoshl, [OP_ATANH] = atanhl,
    [OP_ERF] = erfl,   [OP_ERFC] = erfcl,   [OP_LGAMMA] = log_gamma,
};

static double real_minimum(double x, double y) {
    if (isnan(x) || isnan(y))
        return x + y;
    return x < y || (x == y && signbit(x)) ? x : y;
}

// An f64 has over twice the digits of an f32, so rounding twice does no harm to + - * / and sqrt.
static double evaluate_real(Op op, double x, double y) {
    if (unary_functions[op])
        return (double)unary_functions[op](x);
    switch (op) {
    case OP_ADD: return x + y;
    case OP_SUB: return x - y;
    case OP_MUL: return x * y;
    case OP_DIV: return x / y;
    case OP_MOD: return fmod(x, y);
    case OP_NEG: return -x;
    case OP_ABS: return fabs(x);
    case OP_MIN: return real_minimum(x, y);
    case OP_MAX: return -real_minimum(-x, -y);
    case OP_FLOOR: return floor(x);
    case OP_CEIL: return ceil(x);
    case OP_TRUNC: return trunc(x);
    case OP_ROUND: return nearbyint(x);
    case OP_SQRT: return sqrt(x);
    case OP_COPYSIGN: return copysign(x, y);
    case OP_POW: return isinf(x) ? pow(x, y) : (double)powl(x, y); // glibc's powl(-inf, -2^63) is inf
    case OP_ATAN2: return (double)atan2l(x, y);
    case OP_HYPOT: return (double)hypotl(x, y);
    default: UNEXPECTED(op);
    }
}

static double real_of(Type type, Scalar value) {
    return type == PLICA_F32 ? value.f32 : value.f64;
}

static Scalar fused_multiply_add(Type type, const Scalar *x) {
    double result = type == PLICA_F32 ? fmaf(x[0].f32, x[1].f32, x[2].f32) : fma(x[0].f64, x[1].f64, x[2].f64);
    return scalar_convert(PLICA_F64, type, (Scalar){.f64 = result});
}

static Wide wide_of(Type type, Scalar value) {
    return type == PLICA_U64 ? (Wide)value.u : (Wide)value.i;
}

static uint64_t rotate_left(uint64_t bits, uint64_t count, unsigned width) {
    count %= width;
    return count ? bits << count | bits >> (width - count) : bits;
}

static uint64_t evaluate_bits(Op op, uint64_t bits, uint64_t count, unsigned width) {
    switch (op) {
    case OP_POPCOUNT: return (uint64_t)__builtin_popcountll(bits);
    case OP_CLZ: return bits ? (uint64_t)__builtin_clzll(bits) - (64 - width) : width;
    case OP_CTZ: return bits ? (uint64_t)__builtin_ctzll(bits) : width;
    case OP_ROTL: return rotate_left(bits, count, width);
    case OP_ROTR: return rotate_left(bits, -count, width);
    default: UNEXPECTED(op);
    }
}

// Only the low bits of the result matter.
static uint64_t evaluate_integer(Op op, Type type, Scalar x, Scalar y) {
    unsigned width = 8 * (unsigned)type_size(type);
    Wide left = wide_of(type, x), right = wide_of(type, y);
    switch (op) {
    case OP_ADD: return x.u + y.u;
    case OP_SUB: return x.u - y.u;
    case OP_MUL: return x.u * y.u;
    case OP_DIV: return left >= 0 && right > 0 ? x.u / y.u : right ? (uint64_t)(left / right) : 0;
    case OP_MOD: return right ? (uint64_t)(left % right) : 0;
    case OP_AND: return x.u & y.u;
    case OP_OR: return x.u | y.u;
    case OP_XOR: return x.u ^ y.u;
    case OP_SHL: return y.u < width ? x.u << y.u : 0;
    case OP_SHR: return (uint64_t)(left >> (y.u < width ? y.u : width));
    case OP_NEG: return -x.u;
    case OP_NOT: return type == PLICA_BOOL ? !x.u : ~x.u;
    case OP_ABS: return left < 0 ? -x.u : x.u;
    case OP_MIN: return left < right ? x.u : y.u;
    case OP_MAX: return left > right ? x.u : y.u;
    case OP_MUL_HIGH: return (uint64_t)((UnsignedWide)left * (UnsignedWide)right >> width);
    default: break;
    }
    return evaluate_bits(op, x.u << (64 - width) >> (64 - width), y.u, width);
}

static bool compare(Op op, Type type, Scalar x, Scalar y) {
    bool real = type_in(type, FLOATS);
    bool less = real ? real_of(type, x) < real_of(type, y) : wide_of(type, x) < wide_of(type, y);
    bool greater = real ? real_of(type, x) > real_of(type, y) : wide_of(type, x) > wide_of(type, y);
    bool equal = real ? real_of(type, x) == real_of(type, y) : x.u == y.u;
    switch (op) {
    case OP_EQ: return equal;
    case OP_NE: return !equal;
    case OP_LT: return less;
    case OP_LE: return less || equal;
    case OP_GT: return greater;
    case OP_GE: return greater || equal;
    default: UNEXPECTED(op);
    }
}

static int64_t floor_modulo(Wide index, Wide period) {
    return (int64_t)((index % period + period) % period);
}

static int64_t mirror(int64_t index, int64_t size) {
    Wide period = 2 * (Wide)size - 2, place = period ? (index % period + period) % period : 0;
    return (int64_t)(place < size ? place : period - place);
}

static int64_t evaluate_index(Op op, int64_t index, int64_t size) {
    if (size <= 0)
        return 0;
    switch (op) {
    case OP_INSIDE: return index >= 0 && index < size;
    case OP_CLAMP: return smaller(larger(index, 0), size - 1);
    case OP_MIRROR: return mirror(index, size);
    case OP_WRAP: return floor_modulo(index, size);
    case OP_QUOTIENT: return index / size;
    case OP_REMAINDER: return index % size;
    default: UNEXPECTED(op);
    }
}

Scalar scalar_evaluate(Op op, Type type, Type result_type, const Scalar *operands) {
    Scalar x = operands[0], y = operands[operators[op].arity > 1];
    switch (op) {
    case OP_SELECT: return x.u ? y : operands[2];
    case OP_CAST: return scalar_convert(type, result_type, x);
    case OP_BITCAST: return scalar_load(result_type, &x);
    case OP_FMA: return fused_multiply_add(type, operands);
    case OP_LINEAR: return (Scalar){.u = x.u * y.u + operands[2].u};
    default: break;
    }
    if (operators[op].types == INDICES)
        return (Scalar){.i = evaluate_index(op, x.i, y.i)};
    if (op_has(op, COMPARES))
        return (Scalar){.u = compare(op, type, x, y)};
    if (type_in(type, FLOATS))
        return scalar_convert(PLICA_F64, type, (Scalar){.f64 = evaluate_real(op, real_of(type, x), real_of(type, y))});
    Scalar bits = {.u = evaluate_integer(op, type, x, y)};
    return type_size(type) == 8 ? bits : scalar_convert(PLICA_U64, type, bits);
}
