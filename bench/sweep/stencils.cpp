// Stencils. The loops treat the ends of each row apart, so that the compiler can vectorise the rest.
#include "bench/sweep/walk.hpp"

namespace {

enum Boundary : uint8_t { CLAMP, MIRROR, WRAP, ZERO }; // ZERO is for rank 1

template <Boundary boundary> int64_t inside(int64_t i, int64_t n) {
    if (i >= 0 && i < n)
        return i;
    if (boundary == WRAP)
        return i < 0 ? i + n : i - n;
    return std::clamp<int64_t>(boundary != MIRROR ? i : i < 0 ? -i : 2 * n - 2 - i, 0, n - 1);
}

// The rows around one, up to `deep` planes and `high` rows away.
template <class T, Boundary boundary, int deep, int high> struct Neighbours {
    const T *rows[2 * deep + 1][2 * high + 1];

    Neighbours(const T *a, const Grid &grid, int64_t plane, int64_t row) {
        for (int z = -deep; z <= deep; z++)
            for (int y = -high; y <= high; y++)
                rows[z + deep][y + high] = a + inside<boundary>(plane + z, grid.sizes[1]) * grid.strides[1] +
                                           inside<boundary>(row + y, grid.sizes[2]) * grid.strides[2];
    }

    T read(int z, int y, int64_t at) const {
        return rows[z + deep][y + high][at];
    }
};

template <Boundary boundary, int wide, class T>
void stencil_row(const auto &w, const auto &near, T *__restrict out, auto formula) {
    auto at_edge = [&](int64_t i) {
        out[i] = formula([&](int z, int y, int x) {
            int64_t column = inside<boundary>(i + x, w.n);
            return boundary == ZERO && column != i + x ? T{} : near.read(z, y, column * w.step);
        });
    };
#pragma GCC ivdep
    for (int64_t i = wide; i < w.n - wide; i++)
        out[i] = formula([&](int z, int y, int x) { return near.read(z, y, (i + x) * w.step); });
    for (int i = 0; i < wide; i++) {
        at_edge(i);
        at_edge(w.n - 1 - i);
    }
}

template <Boundary boundary, int deep, int high, int wide, auto formula> constexpr auto STENCIL = LOOP {
    T *out = w.out;
    for (int64_t plane = 0; plane < w.grid.sizes[1]; plane++)
        for (int64_t row = 0; row < w.grid.sizes[2]; row++, out += w.n)
            stencil_row<boundary, wide>(w, Neighbours<T, boundary, deep, high>(w.a, w.grid, plane, row), out, formula);
};

constexpr auto THREE = [](auto c) { return c(0, 0, -1) + c(0, 0, 0) + c(0, 0, 1); };
constexpr auto FIVE = [](auto c) { return THREE(c) + c(0, -1, 0) + c(0, 1, 0); };
constexpr auto SEVEN = [](auto c) { return FIVE(c) + c(-1, 0, 0) + c(1, 0, 0); };

constexpr auto TWENTY_SEVEN = [](auto c) {
    decltype(c(0, 0, 0)) total = 0;
#pragma GCC unroll 27
    for (int k = 0; k < 27; k++)
        total += c(k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1);
    return total;
};

constexpr auto BLUR = [](auto c) {
    uint16_t total = 0;
#pragma GCC unroll 25
    for (int k = 0; k < 25; k++)
        total += c(0, k / 5 - 2, k % 5 - 2);
    return total / 25;
};

std::string source(const std::string &boundary, const std::string &formula) {
    return "(a: $T[$S]) -> $T[$S] { stencil(a, " + boundary + ", |c| " + formula + ") }";
}

} // namespace

void add_stencils() {
    constexpr Types<float, double, int32_t> some;
    const std::string three = "c[-1] + c[0] + c[1]", five = "c[0, -1] + c[0, 0] + c[0, 1] + c[-1, 0] + c[1, 0]";
    add("stencil_3", NUMBERS, {VECTOR}, source("0", three), STENCIL<ZERO, 0, 0, 1, THREE>);
    add("stencil_5", NUMBERS, MATRICES, source("CLAMP", five), STENCIL<CLAMP, 0, 1, 1, FIVE>);
    add("stencil_5_mirror", some, {SQUARE, SHORT}, source("MIRROR", five), STENCIL<MIRROR, 0, 1, 1, FIVE>);
    add("stencil_5_wrap", some, {SQUARE, SHORT}, source("WRAP", five), STENCIL<WRAP, 0, 1, 1, FIVE>);
    add("stencil_7", some, {CUBE},
        source("CLAMP", "c[0, 0, -1] + c[0, 0, 0] + c[0, 0, 1] + c[0, -1, 0] + c[0, 1, 0] + c[-1, 0, 0] + c[1, 0, 0]"),
        STENCIL<CLAMP, 1, 1, 1, SEVEN>);
    add("stencil_27", some, {CUBE},
        source("CLAMP",
               "{ var s = $T(0); for i in -1..2 { for j in -1..2 { for k in -1..2 { s += c[i, j, k]; } } } s }"),
        STENCIL<CLAMP, 1, 1, 1, TWENTY_SEVEN>);
    add("blur", ONLY<uint8_t>, {SQUARE},
        source("CLAMP", "{ var s = u16(0); for i in -2..3 { for j in -2..3 { s += u16(c[i, j]); } } u8(s / 25) }"),
        STENCIL<CLAMP, 0, 2, 2, BLUR>);
}
