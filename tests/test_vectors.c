// Loops that the emitter reshapes for speed, against the interpreter: on each processor, for each type, and at lengths
// round the edges of vectors, batches and tiles.
#include "tests/support/inspection.h"

// `a` and `b` have the type T and the shape [n], and `c` has [m, n]. chain() is long enough to be cut in two.
static const char PREAMBLE[] =
    "fn stir(p, times) { if times == 0 { p } else { stir(3.7 * (p * (1 - p)), times - 1) } }"
    "fn chain(v, w) { let p = stir(1 / (abs(v) + abs(w) + 1.1), 4); let big = p > 0.5; let q = stir(p, 6);"
    "    where(big, q, -q) * stir(q, 1) + v }"
    "fn affine((p, q), (r, s)) { (p * r, q * r + s) }"
    "fn odd(v) { (v | 1, v) }"
    "fn peaks(a, b, top) { generate(len(a), |i| if (i * i + 7 * len(a)) % 211 == i64(b[0]) & 3 { top } else { a[i] }) }"
    "fn best(a, wins) { fold(zip(a, iota(len(a))), associative(|p, q| where(wins(p, q), q, p))) }";

static const struct Form {
    const char *result, *body;
    int types;
} forms[] = {
    {"T[n]", "map(a, b, chain)", FLOATS},
    {"(T[n], T[n])", "unzip(generate(n, |i| (chain(a[i] + T(i), b[0]) * T(i), a[i] + 1)))", FLOATS},
    {"T[n]", "var u = a; for t in 0..3 { u = stencil(u, CLAMP, |w| chain(w[-1], w[1])); } map(u, u, chain)", FLOATS},
    {"T[n]", "((a * b) % 251 % 127 * 3) % 61 % 29 + a", 1 << PLICA_U8},
    {"(T, i64)", "let x = map(a, b, chain); (maximum(x), count(x > 0))", FLOATS},
    {"T[m]", "map(iota(m), |i| minimum(map(c[i], a, chain)))", FLOATS},
    {"(u32, u32)", "fold(map(a, b, |v, w| odd(u32(to_bits(chain(v, w))))), affine)", FLOATS},
    {"(T, T)", "fold(map(a, odd), affine)", 1 << PLICA_U8 | 1 << PLICA_I16 | 1 << PLICA_I32 | 1 << PLICA_U64},
    {"(T, T)", "fold(zip(a | 1, b), affine)", 1 << PLICA_I32 | 1 << PLICA_I64},
    {"(T, T)[m]", "fold(map(c, |v| (T(31), v)), affine)", 1 << PLICA_I32},
    {"(i64, i64)", "fold(generate(n, |i| odd(i64(a[i]) + i)), affine)", 1 << PLICA_I8},
    {"(T, T, i64)", "fold(map(a, |v| (v, v, i64(0))), |(p, q, k), (r, s, l)| (p, s, k + l + i64(q < r)))",
     1 << PLICA_U8 | 1 << PLICA_F32},
    {"i64", "argmax(compute(peaks(a, b, 99)))", 1 << PLICA_U16 | 1 << PLICA_F32},
    {"i64", "argmin(compute(peaks(a, b, -99)))", 1 << PLICA_I64 | 1 << PLICA_F64},
    {"i64", "argmax(compute(peaks(a, b, NAN)))", FLOATS},
    {"(T, i64)", "best(compute(peaks(a, b, 99)), |p, q| q.0 >= p.0)", 1 << PLICA_I32},
    {"(T, i64)", "best(compute(peaks(a, b, NAN)), |p, q| (p.0 != p.0) | (q.0 < p.0))", 1 << PLICA_F32},
    {"(T, i64)", "best(a, |p, q| (q.0 > p.0) | ((q.0 == p.0) & (q.1 > p.1)))", 1 << PLICA_I32},
    {"(bool, bool[m], T[m])", "(all(peaks(a, b, 99) != 99), all(c != 3 + a[0], axis(1)), minimum(c | 8, axis(1)))",
     1 << PLICA_U8 | 1 << PLICA_U32},
    {"(T, T, T, T)", "let x = compute(peaks(a, b, NAN)); (minimum(x), maximum(b), maximum(x), sum(b))", FLOATS},
    {"(T[m], T[m], T[m])",
     "let x = compute(generate((m, n), |i, j| if i == 0 && j == n / 2 { NAN } else { c[i, j] }));"
     "(maximum(x, axis(1)), minimum(x, axis(1)), sum(x, axis(1)))",
     1 << PLICA_F32},
};

static void check_form(struct Form form, Type type) {
    static const int64_t lengths[] = {1, 15, 16, 17, 63, 64, 65, 129, 255, 257, 511, 512, 577, 1100, 9001};
    const char *text = FORMAT("type T = %s; %s export fn f(a: T[n], b: T[n], c: T[m, n]) -> %s { %s }", type_name(type),
                              PREAMBLE, form.result, form.body);
    note_progress(text);
    plica_program *program = must_compile(2, text);
    for (int at = 0; at < COUNT_OF(lengths); at++) {
        Sample sample = make_sample(text, (Inputs){{1, 2, lengths[at]}, .placement = PACKED});
        expect_agreement(&sample, program, PACKED);
        free_sample(&sample);
    }
    plica_program_free(program);
}

START_TEST(agrees) {
    struct Form form = forms[enter_processor(_i)];
    for (Type type = PLICA_BOOL; type <= PLICA_F64; type++)
        if (type_in(type, form.types))
            check_form(form, type);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("vectors");
    for (int form = 0; form < COUNT_OF(forms); form++)
        add_test_per_processor(suite, forms[form].body, agrees, form);
    return run_named_tests(suite);
}
