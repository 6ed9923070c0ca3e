// Parts of matrices, samples, and small linear systems. bench/suites/algorithms has the solvers at more sizes.
#include "bench/sweep/walk.hpp"

namespace {

constexpr auto LOWER_TRIANGLE = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i < w.n; i++)
            w.out[row * w.n + i] = i <= row ? w.a[at + i * w.step] : T{};
    });
};

constexpr auto UPPER_TRIANGLE = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i < w.n; i++)
            w.out[row * w.n + i] = i >= row ? w.a[at + i * w.step] : T{};
    });
};

constexpr auto DIAGONAL = LOOP {
    for (int64_t i = 0; i < w.n; i++)
        w.out[i] = w.a[i * (w.pitch + w.step)];
};

constexpr auto TRACE = LOOP {
    T total = 0;
    for (int64_t i = 0; i < w.n; i++)
        total += w.a[i * (w.pitch + w.step)];
    *w.out = total;
};

constexpr auto PLUS_IDENTITY = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t i = 0; i < w.n; i++)
            w.out[row * w.n + i] = w.a[at + i * w.step] + static_cast<T>(i == row);
    });
};

constexpr auto EVENLY_SPACED = LOOP {
    double step = 1 / static_cast<double>(std::max<int64_t>(w.n - 1, 1));
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at] + static_cast<double>(i) * step; });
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

// Each row is a matrix of 2 by 2 with a large diagonal, whose other elements are equal: [[p, q], [q, r]].
std::string of_each_matrix(const std::string &result, const std::string &call) {
    return "(x: $T[h, n]) -> $T[" + result + "] { generate(h, |i| { " +
           "let m = [[x[i, 0] + 2, x[i, 1]], [x[i, 1], x[i, 2] + 2]]; " + call + " }) }";
}

void each_matrix(const auto &w, auto visit) {
    w.each_row([&](int64_t row, int64_t at) { visit(row, w.a[at] + 2, w.a[at + w.step], w.a[at + 2 * w.step] + 2); });
}

constexpr auto SOLVED = LOOP {
    each_matrix(w, [&](int64_t row, T p, T q, T r) {
        T factor = q / p, second = (1 - factor) / (r - factor * q);
        w.out[2 * row] = (1 - q * second) / p;
        w.out[2 * row + 1] = second;
    });
};

constexpr auto DETERMINANT = LOOP {
    each_matrix(w, [&](int64_t row, T p, T q, T r) { w.out[row] = p * r - q * q; });
};

constexpr auto INVERSE = LOOP {
    each_matrix(w, [&](int64_t row, T p, T q, T r) {
        T scale = 1 / (p * r - q * q), *out = w.out + 4 * row;
        out[0] = r * scale, out[1] = out[2] = -q * scale, out[3] = p * scale;
    });
};

constexpr auto CHOLESKY = LOOP {
    each_matrix(w, [&](int64_t row, T p, T q, T r) {
        T root = std::sqrt(p), below = q / root, *out = w.out + 4 * row;
        out[0] = root, out[1] = 0, out[2] = below, out[3] = std::sqrt(r - below * below);
    });
};

} // namespace

void add_matrices() {
    add("tril", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[h, n] { tril(a) }", LOWER_TRIANGLE);
    add("triu", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[h, n] { triu(a) }", UPPER_TRIANGLE);
    add("diag", FLOATS, {SQUARE}, "(a: $T[h, n]) -> $T[n] { diag(a) }", DIAGONAL);
    add("trace", FLOATS, {SQUARE}, "(a: $T[h, n]) -> $T { trace(a) }", TRACE);
    add("eye", FLOATS, MATRICES, "(a: $T[h, n]) -> $T[h, n] { a + eye(h, n) }", PLUS_IDENTITY);
    add("linspace", ONLY<double>, {VECTOR}, "(x: $T[n]) -> $T[n] { x + linspace(0, 1, n) }", EVENLY_SPACED);
    add("outer", FLOATS, MATRICES, "(a: $T[h, n], b: $T[h, n]) -> $T[h, n] { outer(a[:, 0], b[0]) }", OUTER);
    add("diff", NUMBERS, ANY_SHAPE, "(a: $T[$S]) -> $T[$O n - 1] { diff(a) }", DIFFERENCES);
    add("pad", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[h + 2, n + 2] { pad(a, 1) }", PADDED);
    add("stack", SCALARS, ANY_SHAPE, "(a: $T[$S], b: $T[$S]) -> $T[2, $S] { stack(a, b) }", STACKED);
    add("stack_last", SCALARS, {VECTOR}, "(a: $T[n], b: $T[n]) -> $T[n, 2] { stack(a, b, axis(1)) }", INTERLEAVED);
    add("norm_rows", FLOATS, MATRICES, "(x: $T[h, n]) -> $T[h] { norm(x, axis(1)) }", LENGTHS);
    add("cross", FLOATS, {SHORT}, "(a: $T[h, n], b: $T[h, n]) -> $T[h, n] { cross(a, b) }", CROSS);
    add("interp", ONLY<double>, {VECTOR}, "(x: $T[n], sorted: $T[m]) -> $T[n] { interp(x, sorted, sorted * sorted) }",
        INTERPOLATED);
    add("solve", FLOATS, {SHORT}, of_each_matrix("h, 2", "solve(m, [1, 1])"), SOLVED);
    add("det", FLOATS, {SHORT}, of_each_matrix("h", "det(m)"), DETERMINANT);
    add("inverse", FLOATS, {SHORT}, of_each_matrix("h, 2, 2", "inverse(m)"), INVERSE);
    add("cholesky", FLOATS, {SHORT}, of_each_matrix("h, 2, 2", "cholesky(m)"), CHOLESKY);
}
