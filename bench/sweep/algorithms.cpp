// Selection, windows, searches and keys, beside the standard library.
#include "bench/sweep/walk.hpp"

#include <deque>
#include <map>
#include <numeric>

namespace {

constexpr Types<float, uint8_t, double, int64_t> KEYS;

template <class T, bool packed> std::vector<T> row_at(const Walk<T, packed> &w, const T *first) {
    std::vector<T> row(w.n);
    for (int64_t i = 0; i < w.n; i++)
        row[i] = first[i * w.step];
    return row;
}

template <class T> [[gnu::noinline]] T nth(std::vector<T> &row, int64_t k) {
    std::nth_element(row.begin(), row.begin() + k, row.end());
    return row[k];
}

constexpr auto SELECT = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        std::vector<T> copy = row_at(w, w.a + at);
        w.out[row] = nth(copy, w.n / 3);
    });
};

template <int quarters> constexpr auto QUARTILE = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        std::vector<T> copy = row_at(w, w.a + at);
        int64_t place = (w.n - 1) * quarters;
        Real<T> low = nth(copy, place / 4), high = place % 4 ? nth(copy, place / 4 + 1) : low;
        w.template answer<Real<T>>()[row] = low + (high - low) * Real<T>(place % 4) / 4;
    });
};

constexpr auto TOP_K = LOOP {
    std::vector<int64_t> order(w.n);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + w.n / 100, order.end(), [&](int64_t i, int64_t j) {
        return std::pair(w.a[j * w.step], i) < std::pair(w.a[i * w.step], j);
    });
    std::copy_n(order.begin(), w.n / 100, w.template answer<int64_t>());
};

// The queue holds the positions that could yet be a window's greatest.
constexpr auto ROLLING = LOOP {
    std::deque<int64_t> queue;
    for (int64_t i = 0, width = std::min<int64_t>(w.n, 100); i < w.n; i++) {
        while (!queue.empty() && w.a[queue.back() * w.step] <= w.a[i * w.step])
            queue.pop_back();
        queue.push_back(i);
        if (queue.front() == i - width)
            queue.pop_front();
        if (i + 1 >= width)
            w.out[i + 1 - width] = w.a[queue.front() * w.step];
    }
    w.task.lengths[0] = w.n - std::min<int64_t>(w.n, 100) + 1;
};

constexpr auto FIND = LOOP {
    w.each_row([&](int64_t row, int64_t at) {
        int64_t i = 0;
        while (i < w.n && w.a[at + i * w.step] != w.a[at + w.n / 2 * w.step])
            i++;
        w.template answer<int64_t>()[row] = i;
    });
};

constexpr auto MERGE = LOOP {
    int64_t count = w.task.inputs[1].shape[0];
    std::merge(w.b, w.b + count, w.b + count / 2, w.b + count, w.out);
    w.task.lengths[0] = 2 * count - count / 2;
};

constexpr auto SORT_SEG = LOOP {
    w.each([&](int64_t i, int64_t at) { w.out[i] = w.a[at]; });
    for (int64_t first = 0; first < w.n; first += 50)
        std::sort(w.out + first, w.out + std::min(first + 50, w.n));
};

template <bool counts> constexpr auto BY_KEY = LOOP {
    std::map<T, int64_t> totals;
    w.each([&](int64_t i, int64_t at) { totals[w.a[at]] += counts ? 1 : i; });
    w.task.lengths[0] = 0;
    for (auto [key, total] : totals) {
        w.out[w.task.lengths[0]] = key;
        w.template answer<int64_t>(1)[w.task.lengths[0]++] = total;
    }
    w.task.lengths[1] = w.task.lengths[0];
};

} // namespace

void add_algorithms() {
    const Shapes rows = {VECTOR, SQUARE, SHORT};
    add("select", KEYS, rows, "(x: $T[$S]) -> $T$R { select(x, n / 3) }", SELECT);
    add("median", KEYS, rows, "(x: $T[$S]) -> $F$R { median(x) }", QUARTILE<2>);
    add("quantile", KEYS, rows, "(x: $T[$S]) -> $F$R { quantile(x, 0.25) }", QUARTILE<1>);
    add("top_k", KEYS, {VECTOR}, "(x: $T[n]) -> i64[n / 100] { top_k(x, n / 100).1 }", TOP_K);
    add("rolling", KEYS, {VECTOR}, "(x: $T[n]) -> $T[_] { rolling(x, min(n, 100), max) }", ROLLING);
    add("find", KEYS, {VECTOR}, "(x: $T[n]) -> i64 { find(x, |v| v == x[n / 2]) }", FIND);
    add("merge", KEYS, {VECTOR}, "(x: $T[n], sorted: $T[m]) -> $T[_] { merge(sorted, sorted[m / 2:]) }", MERGE);
    add("sort_seg", KEYS, {VECTOR}, "(x: $T[n]) -> $T[n] { sort_seg(x, min(iota(n / 50 + 2) * 50, n)) }", SORT_SEG);
    add("unique", KEYS, {VECTOR}, "(a: $T[n]) -> ($T[_], i64[_]) { unique(a) }", BY_KEY<true>);
    add("reduce_by_key", KEYS, {VECTOR}, "(a: $T[n]) -> ($T[_], i64[_]) { reduce_by_key(a, iota(n), +) }",
        BY_KEY<false>);
}
