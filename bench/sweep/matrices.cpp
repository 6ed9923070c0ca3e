// Parts of matrices, samples, and small linear systems. bench/suites/algorithms has the solvers at more sizes.
#include "bench/sweep/walk.hpp"

namespace {

constexpr auto LOWER_TRIANGLE = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i < w.n; i++)
            w.out[row * w.n + i] = i <= row ? w.a[at + i * w.step] : T{};
    });
};

constexpr auto OUTER = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i < w.n; i++)
            w.out[row * w.n + i] = w.a[at] * w.b[i * w.step];
    });
};

constexpr auto DIFFERENCES = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i + 1 < w.n; i++)
            w.out[row * (w.n - 1) + i] = w.a[at + (i + 1) * w.step] - w.a[at + i * w.step];
    });
};

constexpr auto PADDED = LOOP {
    int64_t width = w.n + 2;
    std::fill_n(w.out, width, T{});
    std::fill_n(w.out + (w.height + 1) * width, width, T{});
    w.each_row([&](int64_t row, int64_t at) {
        T *out = w.out + (row + 1) * width;
        out[0] = out[width - 1] = T{};
        for (int64_t i = 0; i < w.n; i++)
            out[i + 1] = w.a[at + i * w.step];
    });
};

constexpr auto STACKED = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at], w.out[w.size + i] = w.b[at]; });
};

constexpr auto INTERLEAVED = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[2 * i] = w.a[at], w.out[2 * i + 1] = w.b[at]; });
};

constexpr auto LENGTHS = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        double total = 0;
        for (int64_t i = 0; i < w.n; i++)
            total += w.a[at + i * w.step] * w.a[at + i * w.step];
        w.out[row] = static_cast<T>(std::sqrt(total));
    });
};

constexpr auto CROSS = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int i = 0; i < 3; i++) {
            int64_t next = at + (i + 1) % 3 * w.step, last = at + (i + 2) % 3 * w.step;
            w.out[3 * row + i] = w.a[next] * w.b[last] - w.a[last] * w.b[next];
        }
    });
};

constexpr auto INTERPOLATED = LOOP {
    const T *first = w.b, *last = first + w.task.inputs[1].shape[0] - 1;
    w.each([&](int64_t i, int64_t at) {
        T x = std::clamp(w.a[at], *first, *last);
        const T *right = std::lower_bound(first + 1, last, x), *left = right - 1;
        w.out[i] = (*right * *right - *left * *left) / (*right - *left) * (x - *left) + *left * *left;
    });
};

// Each row is a matrix of 2 by 2 with a large diagonal, whose other elements are equal.
constexpr auto SOLVED = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        T p = w.a[at] + 2, q = w.a[at + w.step], r = w.a[at + 2 * w.step] + 2, factor = q / p;
        T second = (1 - factor) / (r - factor * q);
        w.out[2 * row] = (1 - q * second) / p;
        w.out[2 * row + 1] = second;
    });
};

} // namespace

void add_matrices() {
    add("tril", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[h, n] { tril(a) }", LOWER_TRIANGLE);
    add("outer", FLOATS, MATRICES, "(a: $T[h, n], b: $T[h, n]) -> $T[h, n] { outer(a[:, 0], b[0]) }", OUTER);
    add("diff", NUMBERS, ANY_SHAPE, "(a: $T[$S]) -> $T[$O n - 1] { diff(a) }", DIFFERENCES);
    add("pad", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[h + 2, n + 2] { pad(a, 1) }", PADDED);
    add("stack", SCALARS, ANY_SHAPE, "(a: $T[$S], b: $T[$S]) -> $T[2, $S] { stack(a, b) }", STACKED);
    add("stack_last", SCALARS, {VECTOR}, "(a: $T[n], b: $T[n]) -> $T[n, 2] { stack(a, b, axis(1)) }", INTERLEAVED);
    add("norm_rows", FLOATS, MATRICES, "(x: $T[h, n]) -> $T[h] { norm(x, axis(1)) }", LENGTHS);
    add("cross", FLOATS, {SHORT}, "(a: $T[h, n], b: $T[h, n]) -> $T[h, n] { cross(a, b) }", CROSS);
    add("interp", ONLY<double>, {VECTOR}, "(x: $T[n], sorted: $T[m]) -> $T[n] { interp(x, sorted, sorted * sorted) }",
        INTERPOLATED);
    add("solve", FLOATS, {SHORT},
        "(x: $T[h, n]) -> $T[h, 2] { generate(h, |i| solve([[x[i, 0] + 2, x[i, 1]], [x[i, 1], x[i, 2] + 2]], [1, 1])) "
        "}",
        SOLVED);
}
