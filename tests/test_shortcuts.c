// Where the compiler has a quicker way for some values, indices or sizes, both sides of the line, on each processor.
#include "tests/support/dice.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

#include <string.h>

typedef enum Filling {
    SMALL,
    EDGES,
    NEAR_I32, // runs of small values, and of those around the limits of the 32-bit paths
    ZEROS,    // of one sign, but for a rare other, NaN or number
} Filling;

// `a` and `b` have the type T and the shape [n], or [m, n] if the sizes have two.
static const struct Form {
    const char *result, *body;
    int types;
    Filling filling;
    int rank;
} forms[] = {
    {"(T, T, T, T)[n]", "zip(a / (b | 1), a % (b | 1), a / 7, a % 100)", INTEGERS, NEAR_I32, 1},
    {"(f32, f64, i64, i64)[n]", "zip(f32(a), f64(i64(b)), i64(f32(a)), i64(f64(b) * -1.0000001))", NUMBERS, NEAR_I32,
     1},
    {"(i64, i64, f64, u64)[n]",
     "generate(n, |i| { let k = i64(a[0]); ((k + i) / 3, (k - 1000000 * i) % 8, f64(k + 1048576 * i), u64(k - i) / 5) "
     "})",
     INTEGERS, NEAR_I32, 1},
    {"(u64, u64, f64)[n]", "zip(u64(i64(a)) / (u64(b) | 1), u64(i64(a)) % 10, f64(u64(i64(a))))", INTEGERS, EDGES, 1},
    {"(T, i64)[8]", "permute(fill(8, (T(0), -1)), i64(b) & 7, zip(a, iota(n)), |p, q| if q.0 > p.0 { q } else { p })",
     NUMBERS, SMALL, 1},
    {"(T, i64)[8]", "permute(fill(8, (T(0), -1)), i64(b) & 7, zip(a, iota(n)), |p, q| if p.0 < q.0 { p } else { q })",
     NUMBERS, SMALL, 1},
    {"T[n]", "map(a, |v| if i64(v) >= 0 && i64(v) < n { b[v] } else { 1 })", INTEGERS, EDGES, 1},
    {"T[n]", "generate(n, |i| if a[i] > 0 { b[(i + 1) % n] - b[(i + n - 2) % n] } else { b[(i + 64) % n] })", NUMBERS,
     SMALL, 1},
    {"T[n]", "generate(n, |i| if i == 0 || i + 1 == n { a[i] } else if i > 63 { b[i - 64] } else { b[i + 1] })",
     NUMBERS, SMALL, 1},
    {"T[n]", "generate(n, |i| if i + 64 < n && a[i] > 0 { b[i + 64] } else if n - 3 <= i { 2 } else { b[i + 3] })",
     NUMBERS, SMALL, 1},
    {"T[n]", "let k = i64(a[0]) & 63; generate(n, |i| if i >= k && i - k != 2 { b[i - k] } else { T(i <= n - k) })",
     NUMBERS, SMALL, 1},
    {"T[n]",
     "let (k, l) = (n / 2, n / 3 + 1); generate(n, |i| if i < k { if !(l >= i + 2) { a[i] } else { 1 } }"
     "else if i != k + l && k + 64 > i { b[i] } else if i <= 2 * l || l + l + 64 == i { 2 } else { a[i] - b[i] })",
     NUMBERS, SMALL, 1},
    {"T[n]", "generate(n, |i| if i > n / 128 * 64 { a[i] } else if n / 256 * 64 < i { b[i] } else { 3 })", NUMBERS,
     SMALL, 1},
    {"T[m, n]", "generate((m, n), |i, j| if j <= 63 * i { a[i, j] } else if 128 * i <= j { b[i, j] } else { 3 })",
     NUMBERS, SMALL, 2},
    {"T[n]",
     "generate(n, |i| if i < n / 3 { a[i + n / 2] } else if i + n / 4 < n { b[i - n / 3] } else { b[i - n / 2] })",
     NUMBERS, SMALL, 1},
    {"(T, T, T, T)[n]",
     "generate(n, |i| (a[max(i - 1, 0)], b[min(n - 1, i + 3)], a[clamp(i - 64, 0, n - 1)], b[max(min(i + 2, n - 1), "
     "0)]))",
     NUMBERS, SMALL, 1},
    {"T[_]", "generate(max(n - 1, 0), |i| a[max(i - 1, 0)] + b[min(i + 1, n - 2)] - b[min(i + 5, n - 1)])", NUMBERS,
     SMALL, 1},
    {"(T, T, T)[n]", "generate(n, |i| (a[floor_mod(i - 3, n)], b[floor_mod(i + 1, n)], a[((i - 2) % n + n) % n]))",
     NUMBERS, SMALL, 1},
    {"(T, T, bool)[n]",
     "let (t, u) = (compute(b[:min(n, n % 41)]), compute(a[:min(n, 7)] > 1)); map(a, |v| { let k = i64(v) & 63;"
     "(if k < len(t) { t[k] } else { 0 }, [T(3), 1, 4, 9][k & 3], u[k % len(u)]) })",
     NUMBERS, SMALL, 1},
    {"T[m, n]",
     "let t = compute(generate((3, 5), |i, j| T(7 * i + j))); map(a, indices(a), |v, (i, j)| t[i % 3, i64(v) & 3] - "
     "t[j % 3, 4])",
     NUMBERS, SMALL, 2},
    {"(T, T, T, T)[n]",
     "let k = i64(a[0]) & 255; generate(n, |i| (a[(i + k) % n], b[max(i - k, 0)], a[min(2 * i, n - 1)], b[(3 * n - i - "
     "k) / (k + 130) % n]))",
     INTEGERS, EDGES, 1},
    {"T[n]",
     "generate(n, |i| { var s = T(0); for d in -(n % 11)..n % 4 { s += a[clamp(i + d, 0, n - 1)];"
     "if i + d >= 0 && i + d < n { s -= b[i + d]; } } s })",
     NUMBERS, SMALL, 1},
    {"T[n]", "generate(n, |i| fold(a[max(i - 3, 0):min(i + n % 5, n)], 0, +) + b[if i == 0 { n - 1 } else { i - 1 }])",
     NUMBERS, SMALL, 1},
    {"(T, T)[n]",
     "let (k, w) = (i64(a[0]), n / 3 + 1); generate(n, |i| (if i + k < 5 || k - i == 70 { b[i % w] } else { 1 },"
     "if (i + k) / w > 0 && (k - i) % w != 0 { b[i / w] } else { 2 }))",
     1 << PLICA_I64, EDGES, 1},
    {"(T, T, T)[n]",
     "let k = i32(a[0]); generate(n, |i| (if i32(i) + k > 0 { b[i32(i)] } else { 1 },"
     "if u32(i) - u32(i + 5) > 9 { b[u32(i)] } else { 2 }, if u32(k) - u32(i) < 100 { a[i] } else { 3 }))",
     INTEGERS, NEAR_I32, 1},
    {"(T, i32)[n]",
     "map(a, indices(a), |v, i| { var (x, k) = (v, i32(0)); if i % 67 > 0 { while k < 9 && x < 99 { x = 2 * x + b[i - "
     "1]; k += 1; } } (x, k) })",
     FLOATS, SMALL, 1},
    {"(T, T, T, bool)[_]",
     "generate(4 * n, |i| (a[i / 4], b[min((i + 3) / 2, n - 1)], if a[i >> 3] > 0 && i > 8 { b[(i - 1) / 8 - 1] } else "
     "{ 3 }, a[n - 1 - i / 4] > 1))",
     NUMBERS, SMALL, 1},
    {"T[2 * m, 2 * n]", "generate((2 * m, 2 * n), |i, j| a[i / 2, j / 2] - b[j / 2 % m, min(j / 2 + 1, n - 1)])",
     NUMBERS, SMALL, 2},
    {"T[n]", "generate(n, |i| { var s = a[i]; for j in 0..i % 3 { if s > 0 { s += b[i - j]; } } s })", NUMBERS, SMALL,
     1},
    {"T[n]", "stencil(a, WRAP, b, MIRROR, |p, q| if p[0] > 0 { p[-4] + q[4] } else { p[5] - q[-32] })", NUMBERS, SMALL,
     1},
    {"T[m, n]", "stencil(a, (MIRROR, WRAP), b, 2, |p, q| if q[1, 1] > 0 { p[-3, 4] } else { p[1, -1] + q[0, -9] })",
     NUMBERS, SMALL, 2},
    {"T[m, n]",
     "generate((m, n), |i, j| if i == 0 || j + 1 >= n || i + 1 == m { 1 } else { a[i - 1, j + 1] + b[i + 1, j] })",
     NUMBERS, SMALL, 2},
    {"(T[n, m], T[m, n], T[m])", "(transpose(a) + transpose(b), scan(a, +), fold(b, 1, max))", NUMBERS, SMALL, 2},
    {"(T, T)[n]", "fold(zip(transpose(a), transpose(b)), |(p, q), (r, s)| (max(p, r), min(q, s)))", NUMBERS, SMALL, 2},
    {"T[m, n, 3]", "replicate(replicate(a[:, 0], 3, axis(1)), n, axis(1))", NUMBERS, SMALL, 2},
    {"T[2 * n]", "stencil(concat(a, b), WRAP, |w| w[-4]) + stencil(concat(a, b), CLAMP, |w| w[2])", NUMBERS, SMALL, 1},
    {"T[m, 2 * n]", "stencil(concat(a, b, axis(1)), MIRROR, |w| w[0, -1] + w[0, 3])", NUMBERS, SMALL, 2},
    {"T[n]", "let c = cumsum(b); scatter(a, exscan(i64(c > 0), 0, +), b, c > 0)", NUMBERS, SMALL, 1},
    {"(T[n], T)",
     "let table = compute(generate(600000, |i| T(i))); let at = compute(i32(a) & 0x7ffff); "
     "(gather(table, at), fold(permute(table, at, b, +), ^))",
     1 << PLICA_I64, EDGES, 1},
    {"(f64, bool)[n, m]", "transpose(zip(f64(a), a < b))", NUMBERS, SMALL, 2},
    {"(T, T, T, T)", "(minimum(a), maximum(a), fold(b, 0.0, min), fold(b, -0.0, max))", FLOATS, ZEROS, 1},
    {"(T, T, T)", "(fold(a, b[0], min), fold(a, b[0], max), fold(b, NAN, max))", FLOATS, ZEROS, 1},
    {"(T[m], T[n], T[m], T)", "(minimum(a, axis(1)), maximum(a, axis(0)), generate(m, |i| maximum(b[i])), minimum(b))",
     FLOATS, ZEROS, 2},
    {"(i64, T, T, T)",
     "let c = filter(a, |v| !(v > 0)); (len(c), fold(c, -0.0, +), fold(c, INF, min), fold(c, -INF, max))", FLOATS,
     ZEROS, 1},
    {"(i64, T, bool)", "let c = compact(a, b > 0); (len(c), fold(c * T(len(c)), 1, +), all(c != 5))", INTEGERS, SMALL,
     1},
    {"i64[m]", "generate(m, |i| { let c = filter(a[i], |v| v > b[i, 0]); len(c) + i64(fold(c, 0, max)) })", NUMBERS,
     SMALL, 2},
    {"((T, f64)[_], T[_], bool[_])", "(compact(zip(a, f64(b)), b > 0), filter(a, |v| v != 9), compact(a > b, a == 1))",
     NUMBERS, SMALL, 1},
};

static Scalar roll_element(Dice *dice, Filling filling, Type type, int64_t phase) {
    static const int64_t limits[] = {0,         0,        1 << 24, INT32_MAX - (1 << 27), -(INT32_MAX - (1 << 27)),
                                     INT32_MAX, INT32_MIN};
    if (filling == EDGES) {
        EdgeValues edges = edge_values(type);
        return edges.items[roll_between(dice, 0, edges.count - 1)];
    }
    if (filling == NEAR_I32)
        return scalar_convert(PLICA_I64, type,
                              (Scalar){.i = limits[phase % COUNT_OF(limits)] + roll_between(dice, -3, 0) + phase % 5});
    static const double others[] = {0.0, -0.0, 0.0, -0.0, 1, -1, __builtin_nan(""), -__builtin_nan("")};
    if (filling == ZEROS)
        return scalar_convert(PLICA_F64, type,
                              (Scalar){.f64 = one_in(dice, 300) ? ROLL_AMONG(dice, others) : others[phase % 2]});
    return roll_small_value(dice, type);
}

static void add_argument(Dice *dice, struct Form form, Type type, const int64_t *shape, Placement placement,
                         Fenced *args) {
    const plica_array *array = fenced_add(args, type, form.rank, shape + 2 - form.rank, placement);
    int64_t phase = roll_between(dice, 0, 1000);
    for (int64_t at = 0, count = element_count(array); at < count; at++)
        set_element(array, at,
                    roll_element(dice, form.filling, type, phase + (form.filling == NEAR_I32 ? at / 100 : 0)));
}

static void compare(Dice *dice, struct Form form, Type type, const char *text, const plica_program *program) {
    static const int64_t lengths[] = {1, 2, 3, 5, 16, 17, 33, 64, 65, 130, 257};
    int64_t shape[] = {ROLL_AMONG(dice, lengths), ROLL_AMONG(dice, lengths)};
    shape[1] = form.rank == 1 && form.filling != EDGES && one_in(dice, 3) ? roll_between(dice, 300, 40000) : shape[1];
    Sample sample = {text};
    for (int at = 0; at < 2; at++)
        add_argument(dice, form, type, shape,
                     one_in(dice, 4) ? (Placement)roll_between(dice, PACKED, REPEATED)
                                     : (Placement)roll_between(dice, PACKED, PACKED_FIRST),
                     &sample.args);
    fenced_seal(&sample.args);
    const Function *function;
    REQUIRE(translate_text(text, &function) == PLICA_OK, "%s", error_message());
    REQUIRE(interpret(function, sample.args.items, &sample.expected) == PLICA_OK, "%s", error_message());
    expect_agreement(&sample, program, one_in(dice, 4) ? (Placement)roll_between(dice, PACKED, GAPPED) : PACKED);
    free_sample(&sample);
}

START_TEST(agrees) {
    enum { TRIES = 8 };
    Dice dice = {(uint64_t)_i};
    struct Form form = forms[_i % COUNT_OF(forms)];
    Type type = form.filling == NEAR_I32 && !one_in(&dice, 3) ? PLICA_I64 : roll_type(&dice, form.types);
    const char *array = form.rank == 1 ? "T[n]" : "T[m, n]";
    const char *text = FORMAT("type T = %s;\nexport fn f(a: %s, b: %s) -> %s { %s }", type_name(type), array, array,
                              form.result, form.body);
    note_progress(text);
    use_processor(_i / COUNT_OF(forms) % processor_count());
    plica_program *program = must_compile(2, text);
    if (one_in(&dice, 2))
        engine_of(program)->tuning->cache_bytes = 1;
    for (int try = 0; try < TRIES; try++)
        compare(&dice, form, type, text, program);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("shortcuts");
    int first = (int)integer_setting("PLICA_SEED", 0), count = (int)integer_setting("PLICA_COUNT", 3 * COUNT_OF(forms));
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d on %s", seed, processor_name(seed / COUNT_OF(forms) % processor_count())),
                       agrees, seed);
    return run_named_tests(suite);
}
