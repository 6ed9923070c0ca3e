// Complex numbers and their transforms, f16 and powers. This file is built with -fcx-limited-range.
#include "bench/sweep/walk.hpp"

#include <numbers>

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

// ---- Transforms ----

using Complex = std::complex<double>;

// Cooley and Tukey's method, by the least factor first. `roots` has every `turn`th root of unity that this length
// needs.
void transform(const Complex *from, int64_t step, int64_t n, const Complex *roots, int64_t turn, Complex *to) {
    if (n == 1) {
        *to = *from;
        return;
    }
    int64_t radix = 2;
    while (n % radix)
        radix++;
    int64_t part = n / radix;
    for (int64_t j = 0; j < radix; j++)
        transform(from + j * step, step * radix, part, roots, turn * radix, to + j * part);
    static std::vector<Complex> terms;
    terms.resize(std::max<size_t>(terms.size(), radix));
    for (int64_t k = 0; k < part; k++) {
        for (int64_t j = 0; j < radix; j++)
            terms[j] = to[j * part + k];
        for (int64_t frequency = k; frequency < n; frequency += part) {
            Complex total = terms[0];
            for (int64_t j = 1, power = 0; j < radix; j++) {
                power += frequency - (power + frequency < n ? 0 : n);
                total += terms[j] * roots[power * turn];
            }
            to[frequency] = total;
        }
    }
}

// Transforms term(row's offset, i) in each row, and calls finish(place in the result, frequency / n) for `count` of
// them.
void transform_rows(const auto &w, int64_t count, auto term, auto finish) {
    static std::vector<Complex> roots, line, spectrum;
    if (std::ssize(roots) != w.n) {
        roots = line = spectrum = std::vector<Complex>(w.n);
        for (int64_t k = 0; k < w.n; k++)
            roots[k] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(w.n));
    }
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i < w.n; i++)
            line[i] = term(at, i);
        transform(line.data(), 1, w.n, roots.data(), 1, spectrum.data());
        for (int64_t k = 0; k < count; k++)
            finish(row * count + k, spectrum[k] / static_cast<double>(w.n));
    });
}

constexpr auto FORWARD = LOOP {
    auto term = [&](int64_t at, int64_t i) { return Complex(w.a[at + i * w.step]); };
    transform_rows(w, w.n, term, [&](int64_t place, Complex z) { w.out[place] = T(z); });
};

constexpr auto BACKWARD = LOOP {
    auto term = [&](int64_t at, int64_t i) { return std::conj(Complex(w.a[at + i * w.step])); };
    transform_rows(w, w.n, term, [&](int64_t place, Complex z) { w.out[place] = T(std::conj(z)); });
};

constexpr auto FROM_REALS = LOOP {
    auto *out = w.template answer<std::complex<T>>();
    auto term = [&](int64_t at, int64_t i) { return Complex(w.a[at + i * w.step]); };
    transform_rows(w, w.n / 2 + 1, term, [&](int64_t place, Complex z) { out[place] = z; });
};

constexpr auto TO_REALS = LOOP {
    auto *out = w.template answer<double>();
    auto term = [&](int64_t at, int64_t i) {
        return 2 * i <= w.n ? std::conj(w.a[at + i * w.step]) : w.a[at + (w.n - i) * w.step];
    };
    transform_rows(w, w.n, term, [&](int64_t place, Complex z) { out[place] = z.real(); });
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
    add("fft", COMPLEXES, {VECTOR, SQUARE}, "(x: $T[$S]) -> $T[$S] { fft(x) / $T(n) }", FORWARD);
    add("ifft", COMPLEXES, {VECTOR, SQUARE}, "(x: $T[$S]) -> $T[$S] { ifft(x) }", BACKWARD);
    add("rfft", ONLY<double>, {VECTOR, SQUARE}, "(x: $T[$S]) -> c128[$O n / 2 + 1] { rfft(x) / f64(n) }", FROM_REALS);
    add("irfft", ONLY<Complex>, {VECTOR, SQUARE}, "(x: $T[$S]) -> f64[$S] { irfft(x, n) }", TO_REALS);
    add("complex_arg", COMPLEXES, {VECTOR}, UNARY + "{ complex(arg(x), 0) }", MAP(T, std::arg(x)));
    add("cube", NUMBERS, {VECTOR}, "(a: $T[n]) -> $T[n] { a ** 3 }", MAP(T, x * x * x));
#ifdef __FLT16_MANT_DIG__
    add("half_multiply_add", ONLY<plica_f16>, {VECTOR}, BINARY + "{ x * y + x }", MAP(T, T(x * y) + x));
#endif
}
