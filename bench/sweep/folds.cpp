// Reductions of a whole array, along its last axis and along its first.
#include "bench/sweep/walk.hpp"

namespace {

// A reduction starts from its first element, takes the others with their positions, and finishes with their count.
template <class T, class Total, auto combine> struct Running {
    Total total;

    void start(T value) {
        total = value;
    }
    void take(T value, int64_t) {
        total = combine(total, static_cast<Total>(value));
    }
    Total finish(int64_t) const {
        return total;
    }
};

constexpr auto PLUS = [](auto left, auto right) { return left + right; };
constexpr auto TIMES = [](auto left, auto right) { return left * right; };
constexpr auto LESSER = [](auto left, auto right) { return right < left ? right : left; };
constexpr auto GREATER = [](auto left, auto right) { return right > left ? right : left; };
constexpr auto BOTH = [](auto left, auto right) { return left & right; };
constexpr auto EITHER = [](auto left, auto right) { return left | right; };

template <class T> using Fold = Running<T, T, PLUS>;
template <class T> using Sum = Running<T, Wide<T>, PLUS>;
template <class T> using Product = Running<T, Wide<T>, TIMES>;
template <class T> using Minimum = Running<T, T, LESSER>;
template <class T> using Maximum = Running<T, T, GREATER>;
template <class T> using All = Running<T, uint8_t, BOTH>;
template <class T> using Any = Running<T, uint8_t, EITHER>;

template <class T> struct Mean : Running<T, Real<T>, PLUS> {
    Real<T> finish(int64_t count) const {
        return this->total / count;
    }
};

// One pass is exact here, as the data are small integers.
template <class T> struct Variance {
    double total, squares;

    void start(T value) {
        *this = {};
        take(value, 0);
    }
    void take(T value, int64_t) {
        total += value;
        squares += static_cast<double>(value) * value;
    }
    Real<T> finish(int64_t count) const {
        return (squares * count - total * total) / (static_cast<double>(count) * count);
    }
};

template <class T, bool highest> struct Best {
    T best;
    int64_t where;

    void start(T value) {
        *this = {value, 0};
    }
    void take(T value, int64_t position) {
        if (highest ? value > best : value < best)
            *this = {value, position};
    }
    int64_t finish(int64_t) const {
        return where;
    }
};

template <class T> using Argmin = Best<T, false>;
template <class T> using Argmax = Best<T, true>;

template <class State> auto *answer_of(const auto &w) {
    return w.template answer<decltype(State{}.finish(0))>();
}

template <class State>
void take_run(State &state, const auto *row, int64_t step, int64_t first, int64_t end, int64_t base) {
    for (int64_t i = first; i < end; i++)
        state.take(row[i * step], base + i);
}

template <template <class> class State> constexpr auto WHOLE = LOOP {
    State<T> state;
    state.start(*w.a);
    if constexpr (packed)
        take_run(state, w.a, 1, 1, w.size, 0);
    else
        w.each_row([&](int64_t row, int64_t at) { take_run(state, w.a + at, w.step, row == 0, w.n, row * w.n); });
    *answer_of<State<T>>(w) = state.finish(w.size);
};

template <template <class> class State> constexpr auto ALONG_LAST = LOOP {
    w.each_row([&, out = answer_of<State<T>>(w)](int64_t row, int64_t at) {
        State<T> state;
        state.start(w.a[at]);
        take_run(state, w.a + at, w.step, 1, w.n, 0);
        out[row] = state.finish(w.n);
    });
};

// Sweeps row by row, as memory lies. The states stand in the unused second answer.
template <template <class> class State> constexpr auto ALONG_FIRST = LOOP {
    State<T> *states = w.template answer<State<T>>(1);
    w.each_within(0, [&](int64_t i, int64_t at) { states[i].start(w.a[at]); });
    for (int64_t k = 1; k < w.height; k++)
        w.each_within(k, [&](int64_t i, int64_t at) { states[i].take(w.a[at], k); });
    auto *out = answer_of<State<T>>(w);
    for (int64_t i = 0; i < w.slice_size; i++)
        out[i] = states[i].finish(w.height);
};

template <template <class> class State>
void add_reduction(const std::string &name, auto types, const std::string &input, const std::string &result) {
    std::string head = "(" + input + ": $T[$S]) -> " + result, call = " { " + name + "(" + input;
    add(name, types, {VECTOR, SQUARE, RANK4, SHORT}, head + call + ") }", WHOLE<State>);
    add(name + "_last", types, TABLES, head + "$R" + call + ", axis(rank(" + input + ") - 1)) }", ALONG_LAST<State>);
    add(name + "_first", types, TABLES, head + "$C" + call + ", axis(0)) }", ALONG_FIRST<State>);
}

} // namespace

void add_folds() {
    add("fold", NUMBERS, ANY_SHAPE, "(a: $T[$S]) -> $T$R { fold(a, 0, +) }", ALONG_LAST<Fold>);
    add("fold_nested", NUMBERS, MATRICES, "(a: $T[h, n]) -> $T[h] { generate(h, |i| fold(a[i], +)) }",
        ALONG_LAST<Fold>);
    add_reduction<Sum>("sum", NUMBERS, "a", "$W");
    add_reduction<Sum>("exact_sum", FLOATS, "a", "$W");
    add_reduction<Product>("product", NUMBERS, "odd", "$W");
    add_reduction<Minimum>("minimum", SCALARS, "x", "$T");
    add_reduction<Maximum>("maximum", SCALARS, "x", "$T");
    add_reduction<Mean>("mean", NUMBERS, "a", "$F");
    add_reduction<Variance>("variance", NUMBERS, "a", "$F");
    add_reduction<Argmin>("argmin", NUMBERS, "x", "i64");
    add_reduction<Argmax>("argmax", NUMBERS, "x", "i64");
    add_reduction<All>("all", ONLY<bool>, "a", "bool");
    add_reduction<Any>("any", ONLY<bool>, "a", "bool");
    add_reduction<Sum>("count", ONLY<bool>, "a", "i64");
}
