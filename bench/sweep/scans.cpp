// Scans, segments and the operations that choose elements.
#include "bench/sweep/walk.hpp"

namespace {

enum Extent : uint8_t { INCLUSIVE, EXCLUSIVE, WITH_TOTAL, FULL };

// Gives the total. A `direction` of -1 needs `to` and `from` at the right end.
template <bool inclusive, int direction, class Total>
Total scan_run(Total *to, const auto *from, int64_t count, int64_t step) {
    Total total = 0;
    for (int64_t i = 0; i < count; i++) {
        Total next = total + from[direction * i * step];
        to[direction * i] = inclusive ? next : total;
        total = next;
    }
    return total;
}

template <Extent extent, int direction> constexpr auto SCAN = LOOP {
    int64_t width = w.n + (extent == FULL);
    w.each_row([&, totals = w.answer(1)](int64_t row, int64_t at) {
        T *to = w.out + row * width + (direction < 0 ? width - 1 : 0);
        const T *from = w.a + at + (direction < 0 ? (w.n - 1) * w.step : 0);
        T total = scan_run < extent == INCLUSIVE, direction > (to, from, w.n, w.step);
        if (extent >= WITH_TOTAL)
            (extent == FULL ? to[direction * w.n] : totals[row]) = total;
    });
};

constexpr auto CUMSUM = LOOP {
    Wide<T> *out = w.template answer<Wide<T>>();
    w.each_row([&](int64_t row, int64_t at) { scan_run<true, 1>(out + row * w.n, w.a + at, w.n, w.step); });
};

constexpr auto CUMSUM_FIRST = LOOP {
    Wide<T> *out = w.template answer<Wide<T>>();
    w.each_within(0, [&](int64_t i, int64_t at) { out[i] = +w.a[at]; });
    for (int64_t k = 1; k < w.height; k++, out += w.slice_size)
        w.each_within(k, [&](int64_t i, int64_t at) { out[w.slice_size + i] = out[i] + w.a[at]; });
};

constexpr auto OFFSETS = LOOP {
    int64_t *out = w.template answer<int64_t>();
    out[w.n] = scan_run<false, 1>(out, w.a, w.n, w.step);
};

template <int direction> void add_direction(const std::string &side) {
    const std::string head = "(a: $T[$S]) -> ", call = side + "(a, 0, +) }";
    add("scan" + side, NUMBERS, ANY_SHAPE, head + "$T[$S] { scan" + side + "(a, +) }", SCAN<INCLUSIVE, direction>);
    add("exscan" + side, NUMBERS, {VECTOR, SHORT}, head + "$T[$S] { exscan" + call, SCAN<EXCLUSIVE, direction>);
    add("exscan_total" + side, NUMBERS, {VECTOR, CUBE}, head + "($T[$S], $T$R) { exscan_total" + call,
        SCAN<WITH_TOTAL, direction>);
    add("full_scan" + side, NUMBERS, {VECTOR, SQUARE}, head + "$T[$O n + 1] { full_scan" + call, SCAN<FULL, direction>);
}

// ---- Segments ----

// Calls visit(its number among those of all rows, row-major position, offset in the input, length).
void each_segment(const auto &w, auto visit) {
    const int64_t *starts = w.template input<int64_t>(1), count = w.task.inputs[1].shape[0] - 1;
    w.each_row([&](int64_t row, int64_t at) {
        for (int64_t k = 0; k < count; k++)
            visit(row * count + k, row * w.n + starts[k], at + starts[k] * w.step, starts[k + 1] - starts[k]);
    });
}

constexpr auto FOLD_SEGMENTS = LOOP {
    each_segment(w, [&](int64_t segment, int64_t, int64_t at, int64_t length) {
        T total = 0;
        for (int64_t i = 0; i < length; i++)
            total += w.a[at + i * w.step];
        w.out[segment] = total;
    });
};

template <bool inclusive> constexpr auto SCAN_SEGMENTS = LOOP {
    each_segment(w, [&](int64_t, int64_t first, int64_t at, int64_t length) {
        scan_run<inclusive, 1>(w.out + first, w.a + at, length, w.step);
    });
};

void add_segments(const std::string &kind, const Shapes &shapes) {
    std::string head = "(a: $T[$S], " + kind + ": i64[m + 1]) -> ", start = "(a, " + kind;
    add("fold_seg_" + kind, NUMBERS, shapes, head + "$T[$O m] { fold_seg" + start + ", 0, +) }", FOLD_SEGMENTS);
    add("scan_seg_" + kind, NUMBERS, shapes, head + "$T[$S] { scan_seg" + start + ", +) }", SCAN_SEGMENTS<true>);
    add("exscan_seg_" + kind, NUMBERS, {VECTOR}, head + "$T[$S] { exscan_seg" + start + ", 0, +) }",
        SCAN_SEGMENTS<false>);
}

// ---- Choosing ----

// Free of branches, since the choices are random.
void keep_if(const auto &w, int result, auto wanted) {
    auto *out = w.answer(result);
    int64_t count = 0;
    for (int64_t i = 0; i < w.n; i++) {
        out[count] = w.a[i * w.step];
        count += wanted(i, w.a[i * w.step]);
    }
    w.task.lengths[result] = count;
}

constexpr auto FILTER = LOOP {
    keep_if(w, 0, [](int64_t, T value) { return value > 30; });
};

constexpr auto PARTITION = LOOP {
    FILTER(w);
    keep_if(w, 1, [](int64_t, T value) { return value <= 30; });
};

constexpr auto DEDUP = LOOP {
    keep_if(w, 0, [&](int64_t i, T value) { return i == 0 || value != w.a[(i - 1) * w.step]; });
};

constexpr auto COMPACT = LOOP {
    keep_if(w, 0, [keep = w.template input<bool>(1)](int64_t i, T) { return keep[i]; });
};

constexpr auto COMPACT_ROWS = LOOP {
    const bool *keep = w.template input<bool>(1);
    int64_t count = 0;
    for (int64_t k = 0; k < w.height; count += keep[k++] * w.slice_size)
        if (keep[k])
            w.each_within(k, [&](int64_t i, int64_t at) { w.out[count + i] = w.a[at]; });
    w.task.lengths[0] = count;
};

constexpr auto EXPAND = LOOP {
    int64_t count = 0;
    w.each([&](int64_t, int64_t at) {
        for (int64_t k = 0; k < (static_cast<int64_t>(w.a[at]) & 3); k++)
            w.out[count++] = w.a[at] + static_cast<T>(k);
    });
    w.task.lengths[0] = count;
};

void add_choosers() {
    const std::string head = "(a: $T[n]) -> $T[_] ";
    add("filter", NUMBERS, {VECTOR}, head + "{ filter(a, |v| v > 30) }", FILTER);
    add("partition", NUMBERS, {VECTOR}, "(a: $T[n]) -> ($T[_], $T[_]) { partition(a, |v| v > 30) }", PARTITION);
    add("dedup", SCALARS, {VECTOR}, head + "{ dedup(a) }", DEDUP);
    add("compact", SCALARS, {VECTOR}, "(a: $T[n], keep: bool[n]) -> $T[_] { compact(a, keep) }", COMPACT);
    add("compact_rows", SCALARS, {SQUARE, SHORT}, "(a: $T[h, n], keep: bool[h]) -> $T[_, n] { compact(a, keep) }",
        COMPACT_ROWS);
    add("expand", NUMBERS, {VECTOR}, head + "{ expand(a, |v| i64(v) & 3, |v, k| v + $T(k)) }", EXPAND);
}

} // namespace

void add_scans() {
    add_direction<1>("");
    add_direction<-1>("_right");
    add("scan_nested", NUMBERS, MATRICES, "(a: $T[h, n]) -> $T[h, n] { generate(h, |i| scan(a[i], +)) }",
        SCAN<INCLUSIVE, 1>);
    add("cumsum", NUMBERS, ANY_SHAPE, "(a: $T[$S]) -> $W[$S] { cumsum(a) }", CUMSUM);
    add("cumsum_first", NUMBERS, TABLES, "(a: $T[$S]) -> $W[$S] { cumsum(a, axis(0)) }", CUMSUM_FIRST);
    add("offsets", INTEGERS, {VECTOR}, "(y: $T[n]) -> i64[n + 1] { offsets(y) }", OFFSETS);
    add_segments("mixed", {VECTOR, SQUARE, CUBE});
    add_segments("huge", {VECTOR});
    add_segments("empty", {VECTOR});
    add_choosers();
}
