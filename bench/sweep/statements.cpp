// Statements that should cost nothing.
#include "bench/sweep/walk.hpp"

namespace {

// One loop, in two spellings that should be equally fast.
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
    add("while", FLOATS, {VECTOR}, start + "var k = 0; while k < 20 && v < 1000 { v = v * 2 + 1; k += 1; }" + end,
        steps);
}

} // namespace

void add_statements() {
    add_early_exits();
}
