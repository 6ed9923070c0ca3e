// Operators, conversions and the scalar functions of integers, element by element.
#include "bench/sweep/walk.hpp"

#include <bit>

namespace {

const std::string UNARY = "(x: $T[$S]) -> $T[$S] ", BINARY = "(x: $T[$S], y: $T[$S]) -> $T[$S] ";

template <class T> auto unsigned_of(T value) {
    return static_cast<std::make_unsigned_t<T>>(value);
}

template <class T> T remainder_of(T x, T y) {
    if constexpr (IS_FLOAT<T>)
        return std::fmod(x, y);
    else
        return x % y;
}

// These two are for a positive `y`.
template <class T> T floored_remainder(T x, T y) {
    T remainder = remainder_of(x, y);
    return remainder < T{} ? remainder + y : remainder;
}

template <class T> T floored_quotient(T x, T y) {
    if constexpr (IS_FLOAT<T>)
        return std::nearbyint((x - floored_remainder(x, y)) / y);
    else
        return x / y - (remainder_of(x, y) < T{});
}

template <class T> T high_product(T x, T y) {
    using Double = std::conditional_t<sizeof(T) == 8, __int128, Wide<T>>;
    return static_cast<Double>(x) * y >> 8 * sizeof(T);
}

void add_arithmetic() {
    add("add", NUMBERS, ANY_SHAPE, BINARY + "{ x + y }", MAP(T, x + y));
    add("map", NUMBERS, ANY_SHAPE, BINARY + "{ map(x, y, |p, q| p * q - p) }", MAP(T, (x * y) - x));
    add("divide", NUMBERS, {VECTOR}, BINARY + "{ x / y }", MAP(T, x / y));
    add("remainder", NUMBERS, {VECTOR}, BINARY + "{ x % y }", MAP(T, remainder_of(x, y)));
    add("floor_div", NUMBERS, {VECTOR}, BINARY + "{ floor_div(x, y) }", MAP(T, floored_quotient(x, y)));
    add("floor_mod", NUMBERS, {VECTOR}, BINARY + "{ floor_mod(x, y) }", MAP(T, floored_remainder(x, y)));
    add("abs", NUMBERS, {VECTOR}, "(a: $T[n]) -> $T[n] { abs(a) }", MAP(T, x < T{} ? -x : x));
    add("sign", NUMBERS, {VECTOR}, "(a: $T[n]) -> $T[n] { sign(a) }", MAP(T, (x > T{}) - (x < T{})));
}

void add_choices() {
    add("less", SCALARS, ANY_SHAPE, "(a: $T[$S], b: $T[$S]) -> bool[$S] { a < b }", MAP(bool, x < y));
    add("min", SCALARS, {VECTOR}, BINARY + "{ min(x, y) }", MAP(T, x < y ? x : y));
    add("max", SCALARS, {VECTOR}, BINARY + "{ max(x, y) }", MAP(T, x > y ? x : y));
    add("clamp", NUMBERS, {VECTOR}, "(a: $T[n]) -> $T[n] { clamp(a, 9, 60) }", MAP(T, x < 9 ? 9 : x > 60 ? 60 : x));
    add("where", NUMBERS, {VECTOR}, "(a: $T[n], b: $T[n]) -> $T[n] { where(a > 30, a, b) }", MAP(T, x > 30 ? x : y));
}

void add_conversions() {
    add("to_f32", SCALARS, {VECTOR}, "(a: $T[n]) -> f32[n] { f32(a) }", MAP(float, x));
    add("to_i32", SCALARS, {VECTOR}, "(a: $T[n]) -> i32[n] { i32(a) }", MAP(int32_t, x));
    add("cast", SCALARS, {VECTOR}, "(a: $T[n]) -> f64[n] { cast(a, f64(0)) }", MAP(double, x));
}

void add_bits() {
    add("bitwise", INTEGERS, {VECTOR}, BINARY + "{ (x & y) ^ (~x | 5) }", MAP(T, (x & y) ^ (~x | 5)));
    add("shift", INTEGERS, {VECTOR}, BINARY + "{ x >> (y & 7) }", MAP(T, x >> (y & 7)));
    add("popcount", INTEGERS, {VECTOR}, UNARY + "{ popcount(x) }", MAP(T, std::popcount(unsigned_of(x))));
    add("leading_zeros", INTEGERS, {VECTOR}, UNARY + "{ leading_zeros(x) }", MAP(T, std::countl_zero(unsigned_of(x))));
    add("trailing_zeros", INTEGERS, {VECTOR}, UNARY + "{ trailing_zeros(x) }",
        MAP(T, std::countr_zero(unsigned_of(x))));
    add("rotate_left", INTEGERS, {VECTOR}, BINARY + "{ rotate_left(x, y) }", MAP(T, std::rotl(unsigned_of(x), y)));
    add("rotate_right", INTEGERS, {VECTOR}, UNARY + "{ rotate_right(x, 3) }", MAP(T, std::rotr(unsigned_of(x), 3)));
    add("mul_high", INTEGERS, {VECTOR}, BINARY + "{ mul_high(x, y) }", MAP(T, high_product(x, y)));
}

} // namespace

void add_maps() {
    add_arithmetic();
    add_choices();
    add_conversions();
    add_bits();
}
