// Reductions that run ahead of their kernel, in register tiles: every spelling, at the edges of tiles and blocks.
#include "tests/support/dice.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"
#include "tests/support/tuning.h"

#include <float.h>
#include <math.h>

// Each is the body of a function of a: T[m, k], b: T[k, n] and c: T[m, n], and gives an array that can be made a T.
static const char *const forms[] = {
    // Products, with their producers and what follows them.
    "matmul(a, b)",
    "T(matmul(2 * a, b - 1)) + 3 * c",
    "transpose(matmul(a, b))",
    "matmul(compute(transpose(c)), a)",
    "matmul(c, transpose(b))",
    "matmul(a[::2, ::2], b[::2, 1:])",
    "var d = c; d[1:, 1:] -= T(matmul(a[1:], b[:, 1:])); d",
    "cumsum(matmul(a, b))",
    "maximum(matmul(a, b), axis(1))",
    "argmax(matmul(a, b), axis(1))",
    "[sum(f64(matmul(a, b)))]",
    // Several at once: of one depth, of two, and more than share a register tile.
    "matmul(a, b) - matmul(a + 1, abs(b)) + matmul(a, abs(b))",
    "matmul(a, b) + matmul(a[:, 1:], b[1:])",
    "let p = |s| matmul(a + s, max(b, s)); p(0) + p(1) - p(2) + p(3) - p(4) + p(5)",
    // Other operators.
    "generate((m, n), |i, j| minimum(a[i] + b[:, j]))",
    "generate((m, n), |i, j| { let gap = a[i] - b[:, j]; sum(gap * gap) })",
    "generate((m, n), |i, j| argmin(a[i] * b[:, j]))",
    "generate((m, n), |i, j| count((a[i] > 0) & (b[:, j] < 1)))",
    "generate((m, n), |i, j| any((a[i] > 2) & (b[:, j] < -2)))",
    "generate((m, n), |i, j| { let (s, t) = sum(generate(k, |l| (a[i, l] * b[l, j], T(1)))); s + t + sum(a[i]) })",
    "generate((m, n), |i, j| fold(a[i] * b[:, j], c[i, j], max))",
    ("generate((m, n), |i, j| fold(generate(k, |l| (i32(a[i, l]) | 1, i32(a[i, l] * b[l, j]))), "
     "|(p, q), (r, s)| (p * r, q * r + s)).1)"),
    "generate((m, n), |i, j| sum(generate(k, |l| where(l <= i, a[i, l], 0) * (b[l, j] - b[0, j]))))",
    // Loops keep their order.
    "generate((m, n), |i, j| { var t = c[i, j]; for l in 0..k { t += a[i, l] * b[l, j]; } t })",
    "generate((m, n), |i, j| { var t = 0; for l in 0..k { t = 3 * t % 251 + i64(a[i, l] * b[l, j]); } t })",
    ("generate((m - 1, n), |i, j| { var (t, u) = (T(0), T(1)); "
     "for d in 0..min(m, 2) { for l in 0..k { t += a[i + d, l] * b[l, j]; u = max(u, t); } } t - u })"),
    // Nested kernels.
    "generate(m, |i| generate(n, |j| dot(a[i], b[:, j])))",
    "generate(m, |i| matmul(a[i], b))",
    "generate(m, |i| argmin(generate(n, |j| { let gap = a[i] - b[:, j]; sum(gap * gap) })))",
    "sum(generate((m, n, k), |i, j, l| a[i, l] * b[l, j]), axis(2))",
    "generate(2, |h| matmul(a[h:m - 1 + h], b[:, h:n - 1 + h]))",
    "generate(40, |h| { let p = matmul(a[:3] + T(h), b); p - reverse(p) })",
    // Several axes of rows, of columns, of depth and of batches.
    "generate((m - 1, 3, n), |i, h, j| sum(generate((2, k - 2), |d, l| a[i + d, l + h] * b[l + d, j])))",
    "generate((3, m, n - 2), |h, i, j| sum(generate((3, k), |d, l| a[i, l] * b[l, j + min(d, h)])))",
    "generate((m, 2, n), |i, h, j| sum(generate(k - 1, |l| a[i, l + h] * b[l + h, j])))",
    "generate((m - 1, n), |i, j| sum(generate(2, |d| dot(a[i + d], b[:, j]))))",
    "generate((m, n), |i, j| sum(generate(k, |l| (if l % 3 < i { a[i - 1, l] } else { 1 }) * b[l * 7 % k, j])))",
    // Terms under a guard.
    "generate((m, n), |i, j| sum(generate((3, k), |d, l| if i + d < m { a[i + d, l] * b[l, j] - 1 } else { 2 })))",
    "generate((m, n), |i, j| { var t = T(0); for l in 0..k { if j >= l { t += a[i, l] * b[l, j - l]; } } t })",
    // No rows.
    "matmul(a[0], b)",
    "generate(n, |j| maximum(a[1] + b[:, j]))",
    "generate(n, |j| { var t = c[0, j]; for l in 0..k { t = max(t + a[0, l], b[l, j]); } t })",
};

enum { SEEDS = 3 };

static void add_matrix(Dice *dice, Type type, int64_t rows, int64_t columns, Placement placement, Fenced *args) {
    const plica_array *array = fenced_add(args, type, 2, (int64_t[]){rows, columns}, placement);
    for (int64_t at = 0; at < element_count(array); at++)
        set_element(array, at, roll_small_value(dice, type));
}

static const char *function_text(Type type, const char *body) {
    return FORMAT("type T = %s;\nexport fn f(a: T[m, k], b: T[k, n], c: T[m, n]) -> f64[_] { f64(flatten({ %s })) }",
                  type_name(type), body);
}

// The sizes are m, k and n. Returns the interpreter's status.
static plica_status fill_sample(Sample *sample, Dice *dice, Type type, const int64_t *sizes, Placement placement) {
    add_matrix(dice, type, sizes[0], sizes[1], placement, &sample->args);
    add_matrix(dice, type, sizes[1], sizes[2], placement, &sample->args);
    add_matrix(dice, type, sizes[0], sizes[2], placement, &sample->args);
    fenced_seal(&sample->args);
    const Function *function;
    REQUIRE(translate_text(sample->text, &function) == PLICA_OK, "%s", error_message());
    return interpret(function, sample->args.items, &sample->expected);
}

static plica_program *compile_contracting(int threads, const char *text, int seed) {
    plica_program *program = must_compile(threads, text);
    force_contractions(engine_of(program), seed);
    return program;
}

static bool has_contracted(const plica_program *program) {
    return switch_uses(plan_of(program)->function->switches, SWITCH_CONTRACT);
}

// The first seed of each form has this machine's own processor and packed arguments.
START_TEST(agrees_with_the_interpreter) {
    static const Type types[] = {PLICA_F32, PLICA_F64, PLICA_F64, PLICA_I16};
    static const Placement placements[] = {PACKED, PACKED_SHIFTED, COLUMN_MAJOR, REVERSED, GAPPED};
    int seed = _i + (int)integer_setting("PLICA_SEED", 0) * COUNT_OF(forms) * SEEDS;
    bool is_plain = _i % SEEDS == 0;
    Dice dice = {(uint64_t)seed};
    use_processor(_i % SEEDS % processor_count());
    Type type = ROLL_AMONG(&dice, types);
    int64_t sizes[] = {roll_between(&dice, 3, 30), roll_between(&dice, 17, 70), roll_between(&dice, 3, 90)};
    Sample sample = {function_text(type, forms[_i / SEEDS])};
    Placement placement = is_plain ? PACKED : ROLL_AMONG(&dice, placements);
    REQUIRE(fill_sample(&sample, &dice, type, sizes, placement) == PLICA_OK, "%s", error_message());
    plica_program *program = compile_contracting(thread_choices[seed % THREAD_CHOICES], sample.text, seed);
    expect_agreement(&sample, program, PACKED);
    REQUIRE(!is_plain || has_contracted(program), "this was not contracted:\n%s", sample.text);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// ---- Errors, and sizes at which nothing may run ----

static const struct {
    const char *body;
    int64_t sizes[3];
} failing[] = {
    {"generate((m, n), |i, j| sum(generate(k, |l| a[i + 1, l] * b[l, j])))", {9, 20, 33}},
    {"generate((m, n), |i, j| sum(generate(k, |l| a[i, l] * b[l + 1, j])))", {9, 20, 33}},
    {"generate((m, n), |i, j| sum(generate(k, |l| a[i, l] * b[l, j + 1])))", {9, 20, 32}},
    {"generate((m, n), |i, j| sum(a[i:i + 2, :] * b[j:j + 2, :k]))", {9, 20, 33}},
    {"generate((m, n), |i, j| { var t = c[i, j + 1]; for l in 0..k { t += a[i, l] * b[l, j]; } t })", {9, 20, 33}},
    {"generate((m, n), |i, j| minimum(a[i] + b[:, j]))", {9, 0, 33}},
    {"generate(m, |i| argmin(generate(n, |j| dot(a[i], b[:, j]))))", {9, 20, 0}},
    {"generate((m, n), |i, j| sum(generate(k, |l| a[i, l] * b[l + 1, j])))", {0, 20, 33}},
    {"generate((m, n), |i, j| sum(generate(k, |l| a[i + 1, l] * b[l, j])))", {9, 0, 33}},
    {"generate(m, |i| argmin(generate(n, |j| dot(a[i], b[:, j]))))", {0, 20, 0}},
};

START_TEST(fails_as_the_interpreter_does) {
    Sample sample = {function_text(PLICA_F32, failing[_i].body)};
    plica_status expected = fill_sample(&sample, &(Dice){0}, PLICA_F32, failing[_i].sizes, PACKED);
    plica_program *program = compile_contracting(2, sample.text, _i);
    Fenced results = {0};
    ck_assert_int_eq(call_allocating(program, &sample.args, &results), expected);
    ck_assert(expected != PLICA_OK || !fenced_difference(&sample.expected, &results));
    fenced_free(&results);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// ---- Rounding, with the usual tuning ----

static const struct {
    const char *body;
    int64_t sizes[3];
    double epsilons;
} long_sums[] = {
    {"matmul(a, b)", {8, 300000, 16}, 1024},
    {"generate((m, n), |i, j| dot(a[i], b[:, j]))", {8, 300000, 16}, 64},
    {"generate((m, n), |i, j| dot(a[i], b[:, j]))", {130, 20000, 130}, 64},
    {"generate(n, |j| dot(a[0], b[:, j]))", {1, 20000, 300}, 64},
    {"[sum(matmul(a, b)) / T(m * n)]", {300, 100, 300}, 1024},
};

// Equal terms lose the same part at every addition, so their errors add up.
START_TEST(keeps_its_bound_and_its_bits) {
    const int64_t *sizes = long_sums[_i].sizes;
    const char *text = function_text(PLICA_F32, long_sums[_i].body);
    Fenced args = {0}, results[2] = {0};
    for (int at = 0; at < 3; at++) {
        const plica_array *array =
            fenced_add(&args, PLICA_F32, 2, (int64_t[]){sizes[at == 1], sizes[at == 0 ? 1 : 2]}, PACKED);
        for (int64_t position = 0, count = element_count(array); position < count; position++)
            ((float *)array->data)[position] = at == 0 ? 0.1F : 1;
    }
    for (int run = 0; run < 2; run++) {
        plica_program *program = must_compile(run ? 3 : 1, text);
        ck_assert_int_eq(call_allocating(program, &args, &results[run]), PLICA_OK);
        ck_assert(has_contracted(program));
        plica_program_free(program);
    }
    ck_assert_ptr_null(fenced_difference(&results[0], &results[1]));
    double exact = (double)0.1F * (double)sizes[1];
    for (int64_t at = 0; at < element_count(results[0].items); at++)
        ck_assert_double_le(fabs(element_at(results[0].items, at).f64 - exact),
                            long_sums[_i].epsilons * FLT_EPSILON * exact);
    fenced_free(&args);
    fenced_free(&results[0]);
    fenced_free(&results[1]);
}
END_TEST

// Thirds are not exact, so any other order, or a fused multiply-add, would show.
START_TEST(a_loop_rounds_as_written) {
    enter_processor(_i);
    Sample sample = {function_text(PLICA_F32, "generate((m, n), |i, j| { var t = T(0); "
                                              "for l in 0..k { t += a[i, l] / 3 * (b[l, j] / 7); } t })")};
    ck_assert_int_eq(fill_sample(&sample, &(Dice){0}, PLICA_F32, (int64_t[]){13, 300, 37}, PACKED), PLICA_OK);
    plica_program *program = must_compile(2, sample.text);
    expect_agreement(&sample, program, PACKED);
    ck_assert(has_contracted(program));
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

START_TEST(a_small_product_packs_nothing) {
    Sample sample = {function_text(PLICA_F64, "matmul(a, b)")};
    ck_assert_int_eq(fill_sample(&sample, &(Dice){0}, PLICA_F64, (int64_t[]){4, 4, 4}, PACKED), PLICA_OK);
    plica_program *program = must_compile(2, sample.text);
    expect_agreement(&sample, program, PACKED);
    ck_assert(!has_contracted(program));
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("contractions");
    ADD_TEST_FOR_EACH(suite, agrees_with_the_interpreter, COUNT_OF(forms) * SEEDS);
    ADD_TEST_FOR_EACH(suite, fails_as_the_interpreter_does, COUNT_OF(failing));
    ADD_TEST_FOR_EACH(suite, keeps_its_bound_and_its_bits, COUNT_OF(long_sums));
    add_test_per_processor(suite, "a loop rounds as written", a_loop_rounds_as_written, 0);
    ADD_TEST(suite, a_small_product_packs_nothing);
    return run_sharing_kernels(suite);
}
