// Statements that should cost nothing.
#include "bench/sweep/walk.hpp"

namespace {

// One loop, in three spellings that should be equally fast.
void add_early_exits() {
    auto steps = LOOP {
        w.each([&](int64_t i, int64_t at) {
            T v = w.a[at];
            for (int k = 0; k < 20 && v < 1000; k++)
                v = v * 2 + 1;
            w.out[i] = v;
        });
    };
    const std::string start = "(x: $T[n]) -> $T[n] { map(x, |p| { var v = p; ", end = " v }) }";
    add("for_break", FLOATS, {VECTOR}, start + "for _ in 0..20 { if v >= 1000 { break; } v = v * 2 + 1; }" + end,
        steps);
    add("for_late_break", FLOATS, {VECTOR},
        start + "for _ in 0..20 { let next = v * 2 + 1; if v >= 1000 { break; } v = next; }" + end, steps);
    add("while", FLOATS, {VECTOR}, start + "var k = 0; while k < 20 && v < 1000 { v = v * 2 + 1; k += 1; }" + end,
        steps);
}

// The same work on structs and on tuples, which should be equally fast.
void add_structs() {
    auto rotate = LOOP {
        T *second = w.answer(1);
        w.each([&](int64_t i, int64_t at) {
            w.out[i] = w.a[at] * 3 - w.b[at] * 4;
            second[i] = w.a[at] * 4 + w.b[at] * 3;
        });
    };
    const std::string start = "(a: $T[n], b: $T[n]) -> ";
    add("struct", FLOATS, {VECTOR},
        start + "P[n] { map(P(a, b), |p| P(p.x * 3 - p.y * 4, p.x * 4 + p.y * 3)) } struct P { x: $T, y: $T }", rotate);
    add("tuple", FLOATS, {VECTOR}, start + "($T, $T)[n] { map(zip(a, b), |p| (p.0 * 3 - p.1 * 4, p.0 * 4 + p.1 * 3)) }",
        rotate);

    auto energies = LOOP {
        w.each_row([&](int64_t row, int64_t at) {
            T x = w.a[at] + 2, y = w.a[at + w.step] + 2, z = w.a[at + 2 * w.step] + 2;
            w.out[row] = w.b[at] * (x * x + y * y + z * z);
        });
    };
    const std::string rows = "(a: $T[h, 3], b: $T[h, 3]) -> $T[h] { ";
    add("struct_with_array", FLOATS, {SHORT},
        rows + "let moved = map(P(a, b[:, 0]), |p| P(p.v + 2, p.m)); map(moved, |p| p.m * sum(p.v * p.v)) }"
               "struct P { v: $T[3], m: $T }",
        energies);
    add("tuple_of_four", FLOATS, {SHORT},
        rows + "let moved = map(a[:, 0], a[:, 1], a[:, 2], b[:, 0], |x, y, z, m| (x + 2, y + 2, z + 2, m));"
               "map(moved, |x, y, z, m| m * (x * x + y * y + z * z)) }",
        energies);
}

void add_masks() {
    add("assign_mask", NUMBERS, ANY_SHAPE, "(a: $T[$S]) -> $T[$S] { var v = a; v[v > 50] = 0; v }",
        MAP(T, x > 50 ? 0 : x));
}

// Each can be repeated, and takes place in the loop's first answer.
void add_inout_faces() {
    const std::string start = "(inout x: $T[$S]) { ";
    add_packed(
        "inout_first_face", ONLY<double>, {CUBE}, start + "x[0] = x[1]; }",
        LOOP { std::copy_n(w.out + w.slice_size, w.slice_size, w.out); });
    operations.back().only_size = 1 << 24;
    add_packed(
        "inout_last_face", ONLY<double>, {CUBE}, start + "x[:, :, n - 1] = x[:, :, n - 2]; }",
        LOOP { w.each_row([&](int64_t, int64_t at) { w.out[at + w.n - 1] = w.out[at + w.n - 2]; }); });
    operations.back().only_size = 1 << 24;
    add_packed(
        "inout_clamp", FLOATS, {VECTOR}, start + "x = min(x, 50); }",
        LOOP { w.each([&](int64_t i, int64_t) { w.out[i] = w.out[i] < 50 ? w.out[i] : 50; }); });
}

} // namespace

void add_statements() {
    add_early_exits();
    add_structs();
    add_masks();
    add_inout_faces();
}
