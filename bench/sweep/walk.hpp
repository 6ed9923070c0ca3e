// Lets a plain loop be written once, for every element type and for packed and strided inputs.
#ifndef PLICA_BENCH_WALK_HPP
#define PLICA_BENCH_WALK_HPP

#include "bench/sweep/operation.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

// ---- Element types ----

// The first two of a list are the ones that the quick sweep favours.
template <class... T> struct Types {};
inline constexpr Types<float, double> FLOATS;
inline constexpr Types<int32_t, uint8_t, int64_t, uint16_t, int8_t, uint32_t, int16_t, uint64_t> INTEGERS;
inline constexpr Types<float, uint8_t, double, int32_t, int16_t, int64_t, uint32_t, int8_t, uint16_t, uint64_t> NUMBERS;
inline constexpr Types<float, uint8_t, double, int32_t, int16_t, int64_t, uint32_t, int8_t, uint16_t, uint64_t, bool>
    SCALARS;
template <class T> inline constexpr Types<T> ONLY;

template <class T> inline constexpr bool IS_FLOAT = std::is_floating_point_v<T>;
template <class T>
using Wide = std::conditional_t<IS_FLOAT<T>, T, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
template <class T> using Real = std::conditional_t<IS_FLOAT<T>, T, double>;

template <class T> constexpr plica_type type_of() {
    return plica_element<T>::type;
}

// ---- Loops ----

// `a` and `b` are the first two inputs, and `out` the first result if it has their type.
template <class T, bool packed> struct Walk {
    Task &task;
    Grid grid = task.grid;
    int64_t size = grid.size, n = grid.sizes[AXES - 1], height = grid.sizes[AXES - grid.rank];
    int64_t step = packed ? 1 : grid.strides[AXES - 1], pitch = grid.strides[AXES - grid.rank];
    const T *a = input(0), *b = input(1);
    T *out = answer();

    template <class E = T> const E *input(int index) const {
        return static_cast<const E *>(task.inputs[index].data);
    }

    template <class E = T> E *answer(int index = 0) const {
        return static_cast<E *>(task.answers[index]);
    }

    // Calls visit(row's number, its offset in the inputs).
    void each_row(auto visit) const {
        rows_of(grid, 0, visit);
    }

    // Calls visit(row-major position, offset in the inputs).
    void each(auto visit) const {
        elements_of(grid, 0, visit);
    }

    // The same within a[index], for ranks above 1.
    void each_within(int64_t index, auto visit) const {
        Grid part = grid;
        part.size = slice_size;
        for (int axis = 0; axis < AXES - 1; axis++)
            part.sizes[axis] = axis == AXES - grid.rank ? 1 : grid.sizes[axis];
        elements_of(part, index * pitch, visit);
    }

    int64_t slice_size = size / height;

    void rows_of(const Grid &part, int64_t start, auto visit) const {
        int64_t row = 0;
        for (int64_t i = 0; i < part.sizes[0]; i++)
            for (int64_t j = 0; j < part.sizes[1]; j++)
                for (int64_t k = 0; k < part.sizes[2]; k++)
                    visit(row++, start + i * part.strides[0] + j * part.strides[1] + k * part.strides[2]);
    }

    void elements_of(const Grid &part, int64_t start, auto visit) const {
        if constexpr (packed)
            for (int64_t i = 0; i < part.size; i++)
                visit(i, start + i);
        else
            rows_of(part, start, [&](int64_t row, int64_t at) {
                for (int64_t i = 0; i < n; i++)
                    visit(row * n + i, at + i * step);
            });
    }
};

// Opens a loop's body, in which T is the element type and `w` the walk.
#define LOOP []<class T, bool packed>(const Walk<T, packed> &w)

template <class T, bool packed, class Body> [[gnu::flatten]] void run_loop(Task &task) {
    Body{}(Walk<T, packed>{task});
}

template <class... T, class Body>
void add(const std::string &name, Types<T...>, const Shapes &shapes, const std::string &source, Body) {
    operations.push_back(
        {name, source, shapes, {{type_of<T>(), run_loop<T, true, Body>, run_loop<T, false, Body>}...}});
}

// For an operation that has no input to lay out.
template <class... T, class Body>
void add_packed(const std::string &name, Types<T...>, const Shapes &shapes, const std::string &source, Body) {
    operations.push_back({name, source, shapes, {{type_of<T>(), run_loop<T, true, Body>, nullptr}...}});
}

// Applies Function to each pair of elements of the first two inputs.
template <class Function> inline constexpr auto MAP_LOOP = LOOP {
    auto *out = w.template answer<decltype(Function{}(T{}, T{}))>();
    w.each([&](int64_t i, int64_t at) { out[i] = Function{}(w.a[at], w.b[at]); });
};

// A loop that gives `expression`, of the elements x and y, as a `Result`.
#define MAP(Result, expression) \
    map_loop([]<class T>([[maybe_unused]] T x, [[maybe_unused]] T y) { return static_cast<Result>(expression); })

template <class Function> constexpr auto map_loop(Function) {
    return MAP_LOOP<Function>;
}

#endif
