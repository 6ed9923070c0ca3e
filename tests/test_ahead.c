// Programs that are built ahead of time, beside the same ones compiled. `make test-ahead` runs the cases so.
#include "lib/api/program.h"
#include "lib/base/numbers.h"
#include "plica_blocks.h"
#include "tests/support/built.h"
#include "tests/support/calling.h"
#include "tests/support/dice.h"
#include "tests/support/random_program.h"

#include <math.h>
#include <stdlib.h>

// ---- Sizes and strides ----

static const char *const SUMS = "export fn sums(a: f32[m, n]) -> (f32[m], f32) { (sum(a * a, axis(1)), sum(a)) }";

static void add_matrix(Fenced *args, int64_t rows, int64_t columns, bool is_exact, Placement placement) {
    plica_array *matrix = fenced_add(args, PLICA_F32, 2, (int64_t[]){rows, columns}, placement);
    for (int64_t at = 0; at < rows * columns; at++)
        set_element(matrix, at, (Scalar){.f32 = is_exact ? (float)(at % 5) : sinf((float)at)});
}

static void expect_same(const plica_program *compiled, const plica_program *built, Fenced *args) {
    Fenced expected = {0}, found = {0};
    EXPECT_OK(call_allocating(compiled, args, &expected));
    EXPECT_OK(call_allocating(built, args, &found));
    const char *difference = fenced_difference(&expected, &found);
    REQUIRE(!difference, "%s: %s", describe_array(&args->items[0]), difference);
    fenced_free(&expected);
    fenced_free(&found);
    fenced_free(args);
}

// Packed arrays have sums that round, and the others sums that are exact in any order.
START_TEST(every_layout_is_served) {
    static const int64_t shapes[][2] = {{0, 0}, {1, 1}, {5, 7}, {300, 300}, {3, 20000}, {4000, 3}, {500, 40}};
    plica_program *compiled = must_compile(2, SUMS);
    plica_program *built = must_load(must_build((plica_recipe){.source = SUMS}), 3);
    for (int at = 0; at < COUNT_OF(shapes); at++)
        for (Placement placement = PACKED; placement < PLACEMENT_COUNT; placement++) {
            Fenced args = {0};
            add_matrix(&args, shapes[at][0], shapes[at][1], placement != PACKED, placement);
            expect_same(compiled, built, &args);
        }
    ck_assert_int_eq(jit_counts(built->context->engine.jit).compiled, 0);
    plica_program_free(compiled);
    plica_program_free(built);
}
END_TEST

// Each has schedules that group floats differently. Building takes seconds, so all but the first few wait for
// PLICA_SHAPES.
static const char *const GROUPED[] = {
    "f32[m] { generate(m, |i| sum(generate(n, |j| if j > 0 { a[i, j - 1] * a[i, j] } else { 1 }))) }",
    "f32 { sum(matmul(transpose(a), a)) }",
    "f32[m] { generate(m, |i| sum(generate((37, n), |j, k| a[i, k] * a[j % m, k]))) }",
    "f32[n, n] { matmul(transpose(a), a) }",
    "f32[m] { generate(m, |i| { let t = sum(a[i]); sum(abs(a[i] - t)) }) }",
    "f32 { sum(generate(m, |i| fold(1 + a[i] / 64, 1, *))) }",
    "(f32[m], f32[n]) { (sum(a * a, axis(1)), sum(a, axis(0))) }",
    "(f32[m, n], f32[m, n]) { (cumsum(a), cumsum(a, axis(0))) }",
    "f32[m, n] { generate(m, |i| { let e = exp(a[i] - maximum(a[i])); e / sum(e) }) }",
    "f32[m, n] { generate(m, |i| cumsum(a[i]) / sum(a[i])) }",
    "f32[n] { matmul(a[:, 0], a) }",
    "f32[n, n] { generate((n, n), |i, j| { var t = f32(0); for k in 0..m { t += a[k, i] * a[k, j]; } t }) }",
    "f64[64] { bincount(i64(abs(a) * 63), 64, f64(a) / 3) }",
    "f32[n] { var x = a[0]; for _ in 0..3 { x = x / 2 + mean(sum(a * x[NEW, :], axis(1))) / f32(n); } x }",
    "f32[m] { fold_seg(flatten(a), iota(m + 1) * n, 0, +) }",
    "f32 { sum(stencil(a, CLAMP, |c| c[0, -1] * c[1, 0])) + sum(a[1:, 1:]) }",
    "f32 { var t = f32(0); for i in 0..40 { t = sum(sin(flatten(a)[:m * n >> i] + t)) / 1000; } t }",
    "f64[m] { variance(f64(a), axis(1)) }",
};

static int64_t roll_size(Dice *dice, int64_t most) {
    return roll_between(dice, 1, smaller(most, INT64_C(2) << roll_between(dice, 1, 16)));
}

START_TEST(packed_arrays_get_the_same_bits) {
    enum { SHAPES = 8, MOST_ELEMENTS = 1 << 19, MOST_COLUMNS = 600 };
    static const int64_t narrow[][2] = {{100000, 8}, {6000, 40}, {20000, 13}};
    const char *source = FORMAT("export fn f(a: f32[m, n]) -> %s", GROUPED[_i]);
    plica_program *compiled = must_compile(1, source),
                  *built = must_load(must_build((plica_recipe){.source = source}), 2);
    Dice dice = {(uint64_t)_i};
    for (int64_t at = 0; at < integer_setting("PLICA_SHAPES", SHAPES); at++) {
        int64_t columns =
            roll_size(&dice, strstr(source, "n, n") || strstr(source, "transpose") ? MOST_COLUMNS : MOST_ELEMENTS);
        int64_t drawn[] = {roll_size(&dice, MOST_ELEMENTS / columns), columns};
        const int64_t *shape = at < COUNT_OF(narrow) ? narrow[at] : drawn;
        Fenced args = {0};
        add_matrix(&args, shape[0], shape[1], false, PACKED);
        expect_same(compiled, built, &args);
    }
    plica_program_free(compiled);
    plica_program_free(built);
}
END_TEST

static char *steps_of(const plica_program *program, const Fenced *args) {
    plica_function *recorder;
    Fenced results = {0};
    char *text;
    EXPECT_OK(plica_recorder_create(plica_function_at(program, 0), &recorder));
    EXPECT_OK(call_function_allocating(recorder, args, &results));
    EXPECT_OK(plica_explain(recorder, PLICA_STEPS, &text));
    plica_recorder_free(recorder);
    fenced_free(&results);
    return text;
}

START_TEST(a_sample_adds_its_variant) {
    const char *source = "export fn product(a: f32[m, k], b: f32[k, n]) -> f32[m, n] { matmul(a, b) }";
    plica_recipe recipe = {.source = source, .samples = STRINGS("product(f32[70, 50], f32[50, 33])"), .small = true};
    plica_program *compiled = must_compile(1, source), *built = must_load(must_build(recipe), 2);
    Fenced args = {0};
    add_matrix(&args, 70, 50, false, PACKED);
    add_matrix(&args, 50, 33, false, PACKED);
    char *steps = steps_of(built, &args);
    REQUIRE(strstr(steps, "register"), "%s", steps);
    free(steps);
    expect_same(compiled, built, &args);
    add_matrix(&args, 40, 3, true, REVERSED);
    add_matrix(&args, 3, 200, true, GAPPED);
    expect_same(compiled, built, &args);
    plica_program_free(compiled);
    plica_program_free(built);
}
END_TEST

START_TEST(random_programs_agree) {
    Fenced args = {0}, expected = {0}, found = {0};
    RandomProgram random = random_program((uint64_t)_i, &args);
    const char *text = random_program_text(&random);
    plica_program *compiled = must_compile(1, text);
    plica_recipe recipe = {.source = text, .small = _i % 8 != 0};
    plica_program *built = must_load(must_build(recipe), thread_choices[_i % THREAD_CHOICES]);
    plica_status status = call_allocating(compiled, &args, &expected);
    const char *problem = status_difference(&random, status, call_allocating(built, &args, &found));
    if (!problem && !status)
        problem = fenced_difference(&expected, &found);
    REQUIRE(!problem, "%s\n%s", problem, text);
    fenced_free(&args);
    fenced_free(&expected);
    fenced_free(&found);
    plica_program_free(compiled);
    plica_program_free(built);
}
END_TEST

// ---- The rest of the interface ----

static plica_status add_user(void *user, const plica_array *args, int arg_count, plica_array *results, int count) {
    (void)arg_count, (void)count;
    *(double *)results[0].data = *(const double *)args[0].data + *(const double *)user;
    return PLICA_OK;
}

static double halve(double x) {
    return x / 2;
}

START_TEST(foreign_functions_are_bound_at_load) {
    const char *source = "extern fn shift(x: f64) -> f64;\n"
                         "extern fn scale(x: f64) -> f64;\n"
                         "export fn f(x: f64[n]) -> f64 { shift(sum(map(x, |v| scale(v)))) }";
    ProgramLoader *load = must_build((plica_recipe){
        .source = source, .steps = STRINGS("shift"), .scalars = STRINGS("unused", "scale"), .small = true});
    plica_context *context;
    plica_program *program;
    double x[] = {2, 4, 6}, offset = 100, total = 0;
    EXPECT_OK(plica_context_create(NULL, &context));
    EXPECT_OK(plica_bind_scalar(context, "scale", PLICA_FUNCTION(halve)));
    EXPECT_STATUS(load(context, &program), PLICA_ERROR_EXTERN);
    EXPECT_MESSAGE("`shift` must be given to plica_bind()");
    EXPECT_OK(plica_bind_scalar(context, "shift", PLICA_FUNCTION(halve)));
    EXPECT_STATUS(load(context, &program), PLICA_ERROR_EXTERN);
    ck_assert_ptr_null(program);
    EXPECT_OK(plica_bind(context, "shift", add_user, &offset));
    EXPECT_OK(load(context, &program));

    plica_future *future;
    plica_array argument = PLICA_ARRAY(x, 3), result = PLICA_SCALAR(&total);
    EXPECT_OK(plica_prepare(plica_find(program, "f")));
    EXPECT_OK(plica_submit(plica_find(program, "f"), &argument, 1, &result, 1, &future));
    EXPECT_OK(plica_wait(future));
    ck_assert(total == 106);
    EXPECT_STATUS(plica_explain(plica_find(program, "f"), PLICA_ASSEMBLY, &(char *){NULL}), PLICA_ERROR_ARGUMENT);
    plica_program_free(program);
    plica_context_free(context);
}
END_TEST

static void keep_line(void *user, const char *line) {
    *(const char **)user = FORMAT("%s", line);
}

START_TEST(lines_and_faults_are_as_when_compiled) {
    const char *source = "fn inverse(v) { print(\"v = {}\", v); 6 / v }\n"
                         "export fn f(inout x: i64[n]) { x = map(x, inverse); }",
               *line = NULL;
    ProgramLoader *load = must_build((plica_recipe){.source = source, .small = true});
    plica_context *context;
    plica_program *program;
    EXPECT_OK(plica_context_create(&(plica_options){.threads = 1}, &context));
    EXPECT_OK(plica_bind_printer(context, keep_line, (void *)&line));
    EXPECT_OK(load(context, &program));
    int64_t x[] = {2, 7};
    plica_array argument = PLICA_ARRAY(x, 2);
    EXPECT_OK(plica_call(plica_find(program, "f"), &argument, 1, NULL, 0));
    EXPECT_ITEMS(int64_t, x, 3, 0);
    ck_assert_str_eq(line, "[1] v = 7");
    EXPECT_STATUS(plica_call(plica_find(program, "f"), &argument, 1, NULL, 0), PLICA_ERROR_DIVIDE);
    EXPECT_MESSAGE("(computing element [1])");
    EXPECT_MESSAGE("in `inverse`, called on line 2 by `f`");
    plica_program_free(program);
    plica_context_free(context);
}
END_TEST

START_TEST(streams_have_the_parts_that_were_named) {
    const char *source = "export fn total(x: i64[n], k: i64) -> (i64[n], i64) { (x * k, sum(x)) }";
    plica_recipe recipe = {.source = source, .streams = STRINGS("total(block, whole) -> block, whole"), .small = true};
    plica_program *program = must_load(must_build(recipe), 2);
    const plica_function *function = plica_function_at(program, 0);
    plica_part given[] = {PLICA_BLOCK, PLICA_WHOLE}, made[2], wholes[] = {PLICA_WHOLE, PLICA_WHOLE};
    plica_stream *stream;
    EXPECT_STATUS(plica_stream_open(function, wholes, wholes, &stream), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("--stream");
    EXPECT_OK(plica_stream_parts(function, given, made));
    EXPECT_OK(plica_stream_open(function, given, made, &stream));
    int64_t x[] = {1, 2, 3}, y[3], k = 10, total;
    plica_array args[] = {PLICA_ARRAY(x, 3), PLICA_SCALAR(&k)}, results[] = {PLICA_ARRAY(y, 3), PLICA_SCALAR(&total)};
    EXPECT_OK(plica_stream_push(stream, args, 2, results, 2));
    EXPECT_OK(plica_stream_push(stream, args, 2, results, 2));
    EXPECT_OK(plica_stream_finish(stream, args, 2, results, 2));
    EXPECT_ITEMS(int64_t, y, 10, 20, 30);
    ck_assert_int_eq(total, 12);
    plica_stream_close(stream);
    plica_program_free(program);
}
END_TEST

// ---- Refusals ----

static const char *const GROWTH = "export fn f(x: f64[n]) -> f64[n] { cbrt(x) + exp(0.5) }";

START_TEST(the_best_instruction_set_is_chosen) {
    if (processor_count() < 3)
        return;
    ProgramLoader *both =
        must_build((plica_recipe){.source = GROWTH, .cpus = STRINGS("x86-64-v3", "x86-64-v2"), .small = true});
    ProgramLoader *newer = must_build((plica_recipe){.source = GROWTH, .cpus = STRINGS("x86-64-v4"), .small = true});
    for (int processor = 0; processor < processor_count(); processor++) {
        use_processor(processor);
        plica_program *built = must_load(both, 1);
        ck_assert_str_eq(built->origin.engine.target->level, processor == 1 ? "x86-64-v2" : "x86-64-v3");
        double x[] = {8, 27}, y[2];
        plica_array args[] = {PLICA_ARRAY(x, 2)}, results[] = {PLICA_ARRAY(y, 2)};
        EXPECT_OK(CALL(built, args, results));
        ck_assert_double_eq_tol(y[1], 3 + exp(0.5), 1e-14);
        plica_program_free(built);
    }
    plica_program *program;
    EXPECT_STATUS(newer(NULL, &program), PLICA_ERROR_DEVICE);
    EXPECT_MESSAGE("built for x86-64-v4, but this processor runs only x86-64-v3");
}
END_TEST

START_TEST(mistakes_are_named) {
    const struct {
        plica_recipe recipe;
        const char *message;
    } mistakes[] = {
        {{"a-b", .source = GROWTH}, "must be a C identifier"},
        {{"f"}, "either a `file` or a `source`"},
        {{"f", .source = GROWTH, .cpus = STRINGS("z80")}, "no processor \"z80\""},
        {{"f", .source = GROWTH, .samples = STRINGS("g(f64[3])")}, "has no `export fn g`"},
        {{"f", .source = GROWTH, .samples = STRINGS("f(f32[3])")}, "expected a shape for `x: f64[n]`"},
        {{"f", .source = GROWTH, .samples = STRINGS("f(f64[-3])")}, "expected a size"},
        {{"f", .source = GROWTH, .samples = STRINGS("f(f64[3, 4])")}, "expected ']' before ', 4])'"},
        {{"f", .source = GROWTH, .ranks = STRINGS("f(block)"), .small = true}, "expected '->' at the end"},
    };
    for (int at = 0; at < COUNT_OF(mistakes); at++) {
        EXPECT_STATUS(write_object(mistakes[at].recipe, "/dev/null"), PLICA_ERROR_ARGUMENT);
        EXPECT_MESSAGE(mistakes[at].message);
    }
    plica_program *program;
    EXPECT_STATUS(plica_load("0.0.9 (1234)", NULL, NULL, NULL, &program), PLICA_ERROR_COMPILE);
    EXPECT_MESSAGE("built by Plica 0.0.9 (1234), but this library is " PLICA_VERSION);
}
END_TEST

int main(void) {
    enum { RANDOM_PROGRAMS = 6, GROUPED_PROGRAMS = 3 };
    Suite *suite = suite_create("ahead");
    ADD_TEST(suite, every_layout_is_served);
    ADD_TEST(suite, a_sample_adds_its_variant);
    ADD_TEST(suite, foreign_functions_are_bound_at_load);
    ADD_TEST(suite, lines_and_faults_are_as_when_compiled);
    ADD_TEST(suite, streams_have_the_parts_that_were_named);
    ADD_TEST(suite, the_best_instruction_set_is_chosen);
    ADD_TEST(suite, mistakes_are_named);
    for (int at = 0; at < (getenv("PLICA_SHAPES") ? COUNT_OF(GROUPED) : GROUPED_PROGRAMS); at++)
        add_named_test(suite, FORMAT("same bits: %s", GROUPED[at]), packed_arrays_get_the_same_bits, at);
    int first = (int)integer_setting("PLICA_SEED", 1);
    for (int seed = first; seed < first + integer_setting("PLICA_COUNT", RANDOM_PROGRAMS); seed++)
        add_named_test(suite, FORMAT("seed %d", seed), random_programs_agree, seed);
    return run_named_tests(suite);
}
