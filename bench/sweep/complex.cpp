// Complex numbers, f16 and powers. This file is built with -fcx-limited-range.
#include "bench/sweep/walk.hpp"

namespace {

constexpr Types<std::complex<double>, std::complex<float>> COMPLEXES;

const std::string UNARY = "(x: $T[n]) -> $T[n] ", BINARY = "(x: $T[n], y: $T[n]) -> $T[n] ";

constexpr auto TOTAL = LOOP {
    T total = 0;
    w.each([&](int64_t, int64_t at) { total += w.a[at]; });
    *w.out = total;
};

constexpr auto INNER_PRODUCT = LOOP {
    T total = 0;
    w.each([&](int64_t, int64_t at) { total += std::conj(w.a[at]) * w.b[at]; });
    *w.out = total;
};

constexpr auto RUNNING_TOTAL = LOOP {
    T total = 0;
    w.each([&](int64_t i, int64_t at) { w.out[i] = total += w.a[at]; });
};

} // namespace

void add_complex() {
    add("complex_add", COMPLEXES, {VECTOR, SQUARE}, "(x: $T[$S], y: $T[$S]) -> $T[$S] { x + y }", MAP(T, x + y));
    add("complex_multiply", COMPLEXES, {VECTOR}, BINARY + "{ x * y }", MAP(T, x * y));
    add("complex_divide", COMPLEXES, {VECTOR}, BINARY + "{ x / y }", MAP(T, x / y));
    add("complex_cube", COMPLEXES, {VECTOR}, UNARY + "{ x ** 3 }", MAP(T, x * x * x));
    add("complex_abs", COMPLEXES, {VECTOR}, UNARY + "{ complex(abs(x), 0) }", MAP(T, std::abs(x)));
    add("complex_exp", COMPLEXES, {VECTOR}, UNARY + "{ exp(x) }", MAP(T, std::exp(x)));
    add("complex_log", COMPLEXES, {VECTOR}, UNARY + "{ log(x) }", MAP(T, std::log(x)));
    add("complex_sqrt", COMPLEXES, {VECTOR}, UNARY + "{ sqrt(x) }", MAP(T, std::sqrt(x)));
    add("complex_sum", COMPLEXES, {VECTOR}, "(a: $T[n]) -> $T { sum(a) }", TOTAL);
    add("complex_dot", ONLY<std::complex<double>>, {VECTOR}, "(a: $T[n], b: $T[n]) -> $T { dot(conj(a), b) }",
        INNER_PRODUCT);
    add("complex_cumsum", COMPLEXES, {VECTOR}, "(a: $T[n]) -> $T[n] { cumsum(a) }", RUNNING_TOTAL);
    add("cube", NUMBERS, {VECTOR}, "(a: $T[n]) -> $T[n] { a ** 3 }", MAP(T, x * x * x));
#ifdef __FLT16_MANT_DIG__
    add("half_multiply_add", ONLY<plica_f16>, {VECTOR}, BINARY + "{ x * y + x }", MAP(T, T(x * y) + x));
#endif
}
