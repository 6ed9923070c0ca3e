// Operations whose data decides where each element goes.
#include "bench/sweep/walk.hpp"

#include <numeric>

namespace {

template <bool adds, bool masked> constexpr auto PERMUTE = LOOP {
    const int32_t *places = w.template input<int32_t>(2);
    const bool *keep = w.template input<bool>(3);
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at]; });
    for (int64_t i = 0; i < w.n; i++)
        if (!masked || keep[i])
            w.out[places[i]] = adds ? w.out[places[i]] + w.b[i * w.step] : w.b[i * w.step];
};

constexpr auto PERMUTE_ROWS = LOOP {
    const int32_t *places = w.template input<int32_t>(2);
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at]; });
    for (int64_t k = 0; k < w.height; k++)
        w.each_within(k, [&, to = w.out + places[k] * w.slice_size](int64_t i, int64_t at) { to[i] += w.b[at]; });
};

template <class Count> void tally(const auto &w, Count *bins, auto visit) {
    std::fill_n(bins, BINS, 0);
    w.each([&](int64_t, int64_t at) { visit(bins, at); });
}

constexpr auto BINCOUNT = LOOP {
    tally(w, w.template answer<int64_t>(), [&](int64_t *bins, int64_t at) { bins[w.a[at]]++; });
};

constexpr auto WEIGHTED_BINCOUNT = LOOP {
    tally(w, w.out, [&](T *bins, int64_t at) { bins[static_cast<int>(w.a[at] * 100)] += w.b[at]; });
};

constexpr auto HISTOGRAM = LOOP {
    tally(w, w.template answer<int64_t>(), [&](int64_t *bins, int64_t at) {
        double value = w.a[at];
        if (value >= -128 && value <= 128)
            bins[std::min(static_cast<int>(value + 128), BINS - 1)]++;
    });
};

constexpr auto GROUP = LOOP {
    int64_t *order = w.template answer<int64_t>(), *starts = w.template answer<int64_t>(1), next[BINS];
    tally(w, next, [&](int64_t *bins, int64_t at) { bins[w.a[at]]++; });
    starts[0] = 0;
    std::partial_sum(next, next + BINS, starts + 1);
    std::copy_n(starts, BINS, next);
    w.each([&](int64_t i, int64_t at) { order[next[w.a[at]]++] = i; });
};

// ---- Sorting, by the standard library ----

template <class T> [[gnu::noinline]] void sort_run(T *values, int64_t count) {
    std::sort(values, values + count);
}

template <class T> [[gnu::noinline]] void order_run(int64_t *order, const T *keys, int64_t count, int64_t step) {
    std::iota(order, order + count, 0);
    std::stable_sort(order, order + count, [=](int64_t i, int64_t j) { return keys[i * step] < keys[j * step]; });
}

constexpr auto SORT = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at]; });
    w.each_row([&](int64_t row, int64_t) { sort_run(w.out + row * w.n, w.n); });
};

constexpr auto ARGSORT = LOOP {
    int64_t *order = w.template answer<int64_t>();
    w.each_row([&](int64_t row, int64_t at) { order_run(order + row * w.n, w.a + at, w.n, w.step); });
};

constexpr auto SORT_BY_KEY = LOOP {
    std::vector<int64_t> order(w.n);
    order_run(order.data(), w.a, w.n, w.step);
    T *values = w.answer(1);
    for (int64_t i = 0; i < w.n; i++) {
        w.out[i] = w.a[order[i] * w.step];
        values[i] = w.b[order[i] * w.step];
    }
};

constexpr auto SEARCH = LOOP {
    w.each([&, out = w.template answer<int64_t>(), end = w.b + w.task.inputs[1].shape[0]](int64_t i, int64_t at) {
        out[i] = std::lower_bound(w.b, end, w.a[at]) - w.b;
    });
};

void add_scatters() {
    const std::string head = "(a: $T[$S], b: $T[$S], ", result = ") -> $T[$S] ";
    add("permute", NUMBERS, {VECTOR}, head + "places: i32[n]" + result + "{ permute(a, places, b, +) }",
        PERMUTE<true, false>);
    add("permute_masked", NUMBERS, {VECTOR},
        head + "places: i32[n], keep: bool[n]" + result + "{ permute(a, places, b, keep, +) }", PERMUTE<true, true>);
    add("permute_rows", NUMBERS, TABLES, head + "places: i32[h]" + result + "{ permute(a, places, b, +) }",
        PERMUTE_ROWS);
    add("scatter", SCALARS, {VECTOR}, head + "shuffle: i32[n]" + result + "{ scatter(a, shuffle, b) }",
        PERMUTE<false, false>);
}

void add_counts() {
    add("bincount", INTEGERS, {VECTOR, SQUARE, SHORT}, "(y: $T[$S]) -> i64[256] { bincount(y, 256) }", BINCOUNT);
    add("bincount_weighted", FLOATS, {VECTOR}, "(x: $T[n], b: $T[n]) -> $T[256] { bincount(i32(x * 100), 256, b) }",
        WEIGHTED_BINCOUNT);
    add("histogram", NUMBERS, {VECTOR, CUBE}, "(a: $T[$S]) -> i64[256] { histogram(a, -128, 128, 256) }", HISTOGRAM);
    add("group", INTEGERS, {VECTOR}, "(y: $T[n]) -> (i64[n], i64[257]) { group(y, 256) }", GROUP);
}

void add_sorts() {
    add("sort", SCALARS, {VECTOR, SQUARE, RANK4, SHORT}, "(x: $T[$S]) -> $T[$S] { sort(x) }", SORT);
    add("argsort", SCALARS, {VECTOR, CUBE, SHORT}, "(x: $T[$S]) -> i64[$S] { argsort(x) }", ARGSORT);
    add("sort_by_key", SCALARS, {VECTOR}, "(x: $T[n], b: $T[n]) -> ($T[n], $T[n]) { sort_by_key(x, b) }", SORT_BY_KEY);
    add("search_sorted", NUMBERS, {VECTOR}, "(x: $T[n], sorted: $T[m]) -> i64[n] { search_sorted(sorted, x) }", SEARCH);
}

} // namespace

void add_permutes() {
    add_scatters();
    add_counts();
    add_sorts();
}
