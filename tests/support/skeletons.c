#include "tests/support/skeletons.h"

#include <string.h>

// In its text, T is each of `types` in turn, and `a` and `b` are the arguments.
typedef struct Pattern {
    const char *name;
    int rank;
    Type types[3];
    const char *result, *body;
} Pattern;

// Composing affine maps neither commutes nor forgets an operand, provided that each factor is odd.
static const char helpers[] = "fn then((a, b), (c, d)) { (a * c, b * c + d) }\n"
                              "fn then_modulo((a, b), (c, d)) { (a * c % 13, (b * c + d) % 13) }\n"
                              "fn maps(a, b) { zip(a | 1, b) }\n"
                              "fn cuts(n) { concat(generate(i64(sqrt(f64(n))) + 1, |i| i * (i - i % 2)), [n]) }\n";

static const Pattern exact_patterns[] = {
    {"map", 1, {PLICA_U8, PLICA_F32, PLICA_I64}, "(T, bool)[n]", "zip(a + b, a < b)"},
    {"masked map",
     1,
     {PLICA_I16},
     "T[n]",
     "generate(n, |i| if a[i] > 0 && i + 3 < n { b[i + 3] / a[i] } else { b[n - 1 - i] })"},
    {"tests of the ends",
     1,
     {PLICA_U8, PLICA_F32},
     "T[n + 1]",
     "generate(n + 1, |i| if i == 0 || n <= i { 9 } else if i + 2 < n && 3 < i { a[i + 2] - a[i - 4] } else "
     "{ T(i != n - 1) + T(i - 1 >= 2) + b[i] })"},
    {"pipeline",
     1,
     {PLICA_I32, PLICA_I64},
     "(T[_], T)",
     "let c = stencil(a / (b | 1), MIRROR, |w| w[-5] / (w[1] | 1) + w[2]); "
     "let d = stencil(concat([T(3)], c), CLAMP, |w| w[-2] / (w[3] | 1) + w[0]); "
     "let e = d[1:] / (d[:n] | 1) + stencil(c, 7, |w| w[-1] + w[4]); (e, fold(e, 5, +))"},
    {"commuting fold", 1, {PLICA_I8, PLICA_F32, PLICA_U64}, "(T, T)", "(fold(a, 5, +), fold(b, 1, min))"},
    {"argmax", 1, {PLICA_F32}, "i64", "if n > 0 { argmax(a + T(iota(n))) } else { -1 }"},
    {"ordered fold", 1, {PLICA_U8, PLICA_I64}, "(T, T)", "fold(maps(a, b), (3, 5), then)"},
    {"scan", 1, {PLICA_U8, PLICA_I32, PLICA_F64}, "(T[n], T[n + 1])", "(scan(a, +), full_scan(b, 5, +))"},
    {"ordered scan", 1, {PLICA_I32}, "(T, T)[n]", "exscan(maps(a, b), (3, 5), then)"},
    {"costly scans",
     1,
     {PLICA_U8},
     "((T, T)[n], (T, T)[n])",
     "let (m, f) = (zip(a % 12 + 1, b % 13), associative(then_modulo)); (scan(m, f), exscan_right(m, (3, 5), f))"},
    {"scan from the right", 1, {PLICA_I16}, "(T, T)[n]", "scan_right(maps(a, b), then)"},
    {"filter",
     1,
     {PLICA_I8, PLICA_F32, PLICA_I64},
     "(T[_], T[_])",
     "(filter(a, |v| v > 0), compact(b, iota(n) != 77))"},
    {"stencil", 1, {PLICA_U8, PLICA_F64}, "T[n]", "stencil(a, MIRROR, b, 7, |p, q| p[-2] + p[1] + q[3])"},
    {"segmented fold", 1, {PLICA_I32}, "(T, T)[_]", "fold_seg(maps(a, b), cuts(n), (3, 5), then)"},
    {"gathered segments",
     1,
     {PLICA_I16, PLICA_F64},
     "(T[_], T[_])",
     "let at = concat(generate(n / 60 + 1, |i| i / 3 * 160 + i % 2 * (i % 3) / 2), [n, n]); "
     "let c = gather(a, iota(n) * 7 % max(n, 1)); (fold_seg(c + b, at, 5, +), fold_seg(c, at, 1, max))"},
    {"segmented scan", 1, {PLICA_U16}, "(T, T)[n]", "scan_seg(maps(a, b), cuts(n), then)"},
    {"one segment", 1, {PLICA_F32}, "(T[3], T[n])", "(fold_seg(a, [0, 0, n, n], 5, +), exscan_seg(b, [0, n], 5, +))"},
    {"permute", 1, {PLICA_U8}, "i64[256]", "bincount(a, 256, i64(b))"},
    {"transpose", 2, {PLICA_U8, PLICA_F32}, "T[n, m]", "transpose(a + b)"},
    {"two transposes", 2, {PLICA_I16}, "(T[m, n], T[n, m])", "(a - transpose(compute(transpose(b))), transpose(b))"},
    {"row and column folds", 2, {PLICA_F32}, "(T[m], T[n])", "(fold(a, 5, +), sum(b, axis(0)))"},
    {"ordered row folds", 2, {PLICA_I32}, "(T, T)[m]", "fold(maps(a, b), (3, 5), then)"},
    {"ordered column folds", 2, {PLICA_I32}, "(T, T)[n]", "fold(transpose(maps(a, b)), (3, 5), then)"},
    {"row and column scans", 2, {PLICA_F64}, "(T, T)[m, n]", "zip(exscan(a, 5, +), cumsum(b, axis(0)))"},
    {"plane stencil",
     2,
     {PLICA_U8, PLICA_F32},
     "T[m, n]",
     "stencil(a, (WRAP, CLAMP), |w| w[-1, 0] + w[0, 1] - w[1, -2])"},
    {"nested scans", 2, {PLICA_I32}, "T[m, n]", "generate(m, |i| scan(a[i], +) + fold(b[i], 5, max))"},
    {"extremes",
     1,
     {PLICA_F32, PLICA_F64},
     "(T, T)",
     "(fold(min(a, 0) * b * 0, INF, min), fold(-abs(a) * 0, -1, max))"},
    {"long arithmetic",
     1,
     {PLICA_I64},
     "(T, T, f32, T)[n]",
     "generate(n, |i| { let v = a[i] >> 28 + i / 16 % 8; (v / (b[i] >> 40 | 1), (2013265900 + i) % 7, f32(v), T(f64(v) "
     "* 1.5)) })"},
    {"nested folds", 2, {PLICA_I32}, "T[m]", "generate(m, |i| fold(a[i] * b[i], 5, +))"},
};

static const Pattern inexact_patterns[] = {
    {"reproducible folds", 1, {PLICA_F32, PLICA_F64}, "(T, T)", "(dot(a, b), variance(a))"},
    {"reproducible scans",
     1,
     {PLICA_F32, PLICA_F64},
     "(T, T)[n]",
     "zip(cumsum(a), unzip(scan_right(zip(a, b), then)).1)"},
    {"reproducible segments",
     1,
     {PLICA_F32},
     "(T[_], T[n])",
     "(fold_seg(a, cuts(n), 1, +), scan_seg(b, [0, 3, n], +))"},
    {"reproducible axes",
     2,
     {PLICA_F32},
     "(T, T[m], T[n], T[m, n])",
     "(sum(a), sum(a, axis(1)), sum(b, axis(0)), cumsum(a, axis(0)))"},
    {"reproducible nesting", 2, {PLICA_F32}, "T[m]", "generate(m, |i| dot(a[i], b[i]))"},
};

static const char *with_type(const char *text, Type type) {
    const char *mark = strchr(text, 'T');
    return mark ? FORMAT("%.*s%s%s", (int)(mark - text), text, type_name(type), with_type(mark + 1, type)) : text;
}

static Specimen instantiate(const Pattern *pattern, Type type) {
    const char *array = pattern->rank == 1 ? "T[n]" : "T[m, n]";
    const char *text =
        FORMAT("export fn f(a: %s, b: %s) -> %s { %s }\n%s", array, array, pattern->result, pattern->body, helpers);
    return (Specimen){FORMAT("%s of %s", pattern->name, type_name(type)), with_type(text, type), type, pattern->rank};
}

static Specimens instantiate_all(const Pattern *patterns, int count) {
    Specimens skeletons = {0};
    for (const Pattern *pattern = patterns; pattern < patterns + count; pattern++)
        for (int i = 0; i < COUNT_OF(pattern->types) && pattern->types[i]; i++)
            PUSH(&test_arena, skeletons, instantiate(pattern, pattern->types[i]));
    return skeletons;
}

Specimens exact_skeletons(void) {
    return instantiate_all(exact_patterns, COUNT_OF(exact_patterns));
}

Specimens inexact_skeletons(void) {
    return instantiate_all(inexact_patterns, COUNT_OF(inexact_patterns));
}
