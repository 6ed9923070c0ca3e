// Operations that make arrays, or move elements without looking at them.
#include "bench/sweep/walk.hpp"

namespace {

const std::string SAME = "(a: $T[$S]) -> $T[$S] ";

constexpr auto COPY = MAP(T, x);

constexpr auto FILL = LOOP {
    std::fill_n(w.out, w.size, T{1});
};

constexpr auto COUNT_UP = LOOP {
    w.each([&](int64_t i, int64_t) { w.out[i] = static_cast<T>(i); });
};

constexpr auto NUMBER_COLUMNS = LOOP {
    w.each_row([&](int64_t row, int64_t) {
        for (int64_t i = 0; i < w.n; i++)
            w.out[row * w.n + i] = static_cast<T>(i);
    });
};

// Copies `count` elements of a row that are `step` apart.
template <class T> void copy_run(T *to, const T *from, int64_t count, int64_t step) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i * step];
}

constexpr auto REVERSE = LOOP {
    w.each_row(
        [&](int64_t row, int64_t at) { copy_run(w.out + row * w.n, w.a + at + (w.n - 1) * w.step, w.n, -w.step); });
};

constexpr auto REVERSE_FIRST = LOOP {
    for (int64_t k = 0; k < w.height; k++)
        w.each_within(w.height - 1 - k, [&](int64_t i, int64_t at) { w.out[k * w.slice_size + i] = w.a[at]; });
};

constexpr auto ROLL = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        copy_run(w.out + row * w.n, w.a + at + (w.n - 2) * w.step, 2, w.step);
        copy_run(w.out + row * w.n + 2, w.a + at, w.n - 2, w.step);
    });
};

constexpr auto CONCAT = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        copy_run(w.out + 2 * row * w.n, w.a + at, w.n, w.step);
        copy_run(w.out + (2 * row + 1) * w.n, w.b + at, w.n, w.step);
    });
};

constexpr auto STACK = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at]; });
    w.each([&](int64_t i, int64_t at) { w.out[w.size + i] = w.b[at]; });
};

constexpr auto REPLICATE = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[2 * i] = w.out[2 * i + 1] = w.a[at]; });
};

constexpr auto SWAP = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.b[at]; });
    w.each([&, second = w.answer(1)](int64_t i, int64_t at) { second[i] = w.a[at]; });
};

constexpr auto LAST_AXIS_FIRST = LOOP {
    for (int64_t i = 0, rows = w.size / w.n; i < w.n; i++)
        w.each_row([&](int64_t row, int64_t at) { w.out[i * rows + row] = w.a[at + i * w.step]; });
};

constexpr auto SLICE = LOOP {
    copy_run(w.out, w.a + w.step, w.n / 2, 2 * w.step);
};

constexpr auto UPDATE = LOOP {
    copy_run(w.out, w.a, w.n / 2, w.step);
    copy_run(w.out + w.n / 2, w.b, w.n - w.n / 2, w.step);
};

constexpr auto GATHER = LOOP {
    const int32_t *places = w.template input<int32_t>(1);
    for (int64_t i = 0; i < w.n; i++)
        w.out[i] = w.a[places[i] * w.step];
};

constexpr auto GATHER_ROWS = LOOP {
    const int32_t *places = w.template input<int32_t>(1);
    for (int64_t k = 0; k < w.height; k++)
        w.each_within(places[k], [&](int64_t i, int64_t at) { w.out[k * w.slice_size + i] = w.a[at]; });
};

void add_makers() {
    add_packed("fill", SCALARS, ANY_SHAPE, "(a: $T[$S]) -> $T[$S] { fill(shape(a), $T(1)) }", FILL);
    add_packed("iota", NUMBERS, {VECTOR}, SAME + "{ $T(iota(n)) }", COUNT_UP);
    add_packed("indices", ONLY<int64_t>, MATRICES, SAME + "{ unzip(indices(a)).1 }", NUMBER_COLUMNS);
    add_packed("generate", NUMBERS, MATRICES, SAME + "{ generate((h, n), |_, j| $T(j)) }", NUMBER_COLUMNS);
}

void add_copies() {
    add("compute", SCALARS, ANY_SHAPE, SAME + "{ compute(a) }", COPY);
    add("flatten", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[h * n] { flatten(a) }", COPY);
    add("reshape", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[n, h] { reshape(a, (n, h)) }", COPY);
    add("zip", SCALARS, {VECTOR, SQUARE}, "(a: $T[$S], b: $T[$S]) -> ($T, $T)[$S] { zip(b, a) }", SWAP);
    add("stack", SCALARS, {VECTOR, SQUARE, CUBE}, "(a: $T[$S], b: $T[$S]) -> $T[2, $S] { [a, b] }", STACK);
    add("replicate", SCALARS, {VECTOR, SQUARE, CUBE}, "(a: $T[$S]) -> $T[$S, 2] { replicate(a, 2, axis(rank(a))) }",
        REPLICATE);
    add("slice", SCALARS, {VECTOR}, "(a: $T[n]) -> $T[n / 2] { a[1:n:2] }", SLICE);
    add("update", SCALARS, {VECTOR}, "(a: $T[n], b: $T[n]) -> $T[n] { var c = a; c[n / 2:] = b[:n - n / 2]; c }",
        UPDATE);
}

void add_rearrangements() {
    add("reverse", SCALARS, ANY_SHAPE, SAME + "{ reverse(a, axis(rank(a) - 1)) }", REVERSE);
    add("reverse_first", SCALARS, TABLES, SAME + "{ reverse(a) }", REVERSE_FIRST);
    add("backpermute", SCALARS, {VECTOR}, SAME + "{ backpermute(a, n, |i| n - 1 - i) }", REVERSE);
    add("roll", SCALARS, ANY_SHAPE, SAME + "{ roll(a, 2, axis(rank(a) - 1)) }", ROLL);
    add("concat", SCALARS, ANY_SHAPE, "(a: $T[$S], b: $T[$S]) -> $T[$O 2 * n] { concat(a, b, axis(rank(a) - 1)) }",
        CONCAT);
    add("transpose", SCALARS, MATRICES, "(a: $T[h, n]) -> $T[n, h] { transpose(a) }", LAST_AXIS_FIRST);
    add("move_axis", SCALARS, {CUBE, RANK4}, "(a: $T[$S]) -> $T[n, $O] { move_axis(a, rank(a) - 1, 0) }",
        LAST_AXIS_FIRST);
    add("gather", SCALARS, {VECTOR}, "(a: $T[n], places: i32[n]) -> $T[n] { gather(a, places) }", GATHER);
    add("gather_rows", SCALARS, TABLES, "(a: $T[$S], places: i32[h]) -> $T[$S] { gather(a, places) }", GATHER_ROWS);
    add("index_array", SCALARS, {VECTOR}, "(a: $T[n], places: i32[n]) -> $T[n] { a[places] }", GATHER);
    add("index_array_rows", SCALARS, TABLES, "(a: $T[$S], places: i32[h]) -> $T[$S] { a[places] }", GATHER_ROWS);
}

} // namespace

void add_moves() {
    add_makers();
    add_copies();
    add_rearrangements();
}
