// The scalar functions of floats, and random numbers.
#include "bench/sweep/walk.hpp"

#include <array>
#include <bit>

namespace {

// Plica and C spell these alike.
// clang-format off
#define OF_ONE(X)                                                                                                     \
    X(sqrt) X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos)     \
    X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(atanh) X(erf) X(erfc) X(lgamma) X(floor) X(ceil) X(trunc)
#define OF_TWO(X) X(pow) X(atan2) X(hypot) X(copysign)
// clang-format on

const std::string UNARY = "(x: $T[n]) -> $T[n] ", BINARY = "(x: $T[n], y: $T[n]) -> $T[n] ";
const std::string TEST = "(x: $T[n]) -> bool[n] ";

#define ADD_OF_ONE(name) add(#name, FLOATS, {VECTOR}, UNARY + "{ " #name "(x) }", MAP(T, std::name(x)));
#define ADD_OF_TWO(name) add(#name, FLOATS, {VECTOR}, BINARY + "{ " #name "(x, y) }", MAP(T, std::name(x, y)));

template <class T> using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

void add_functions() {
    OF_ONE(ADD_OF_ONE)
    OF_TWO(ADD_OF_TWO)
    add("acosh", FLOATS, {VECTOR}, UNARY + "{ acosh(x + 1) }", MAP(T, std::acosh(x + 1)));
    add("round", FLOATS, {VECTOR}, UNARY + "{ round(x) }", MAP(T, std::nearbyint(x)));
    add("fma", FLOATS, {VECTOR}, BINARY + "{ fma(x, y, x) }", MAP(T, std::fma(x, y, x)));
    add("is_nan", FLOATS, {VECTOR}, TEST + "{ is_nan(x) }", MAP(bool, std::isnan(x)));
    add("is_inf", FLOATS, {VECTOR}, TEST + "{ is_inf(x) }", MAP(bool, std::isinf(x)));
    add("is_finite", FLOATS, {VECTOR}, TEST + "{ is_finite(x) }", MAP(bool, std::isfinite(x)));
    add("to_bits", FLOATS, {VECTOR}, "(x: $T[n]) -> $U[n] { to_bits(x) }", MAP(Bits<T>, std::bit_cast<Bits<T>>(x)));
    add("from_bits", FLOATS, {VECTOR}, UNARY + "{ from_bits(to_bits(x) >> 1) }",
        MAP(T, std::bit_cast<T>(std::bit_cast<Bits<T>>(x) >> 1)));
}

// Philox4x32-10 with the key 7.
std::array<uint64_t, 2> philox(uint64_t counter) {
    uint32_t first = counter, second = counter >> 32, third = 0, fourth = 0;
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t left = first * 0xd2511f53ULL, right = third * 0xcd9e8d57ULL;
        first = (right >> 32) ^ second ^ (7 + round * 0x9e3779b9);
        third = (left >> 32) ^ fourth ^ (round * 0xbb67ae85);
        second = right;
        fourth = left;
    }
    return {first | uint64_t{second} << 32, third | uint64_t{fourth} << 32};
}

double unit(uint64_t bits) {
    return static_cast<double>(bits >> 11) * 0x1p-53;
}

double normal(std::array<uint64_t, 2> bits) {
    return std::sqrt(-2 * std::log(1 - unit(bits[0]))) * std::cos(2 * M_PI * unit(bits[1]));
}

void add_random_numbers() {
    const std::string head = "(a: $T[n]) -> ";
    add("random", ONLY<uint64_t>, {VECTOR}, head + "u64[n] { random(7, a) }", MAP(uint64_t, philox(x)[0]));
    add("uniform", ONLY<uint64_t>, {VECTOR}, head + "f64[n] { uniform(7, a) }", MAP(double, unit(philox(x)[0])));
    add("normal", ONLY<uint64_t>, {VECTOR}, head + "f64[n] { normal(7, a) }", MAP(double, normal(philox(x))));
}

} // namespace

void add_maths() {
    add_functions();
    add_random_numbers();
}
