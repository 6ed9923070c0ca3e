// `print`: its text, its order and its limit, and that no optimisation drops or repeats a line.
#include "lib/base/numbers.h"
#include "plica_build.h"
#include "tests/support/calling.h"
#include "tests/support/random_program.h"
#include "tests/support/switches.h"

#include <pthread.h>
#include <stdlib.h>

enum { RANDOM_PROGRAMS = 12 };

typedef struct Transcript {
    pthread_mutex_t lock;
    char text[8192]; // as much as fits
    int lines, lambda_lines;
    uint64_t sum, serial_hash; // of the lines of lambdas, in any order, and of the others in theirs
} Transcript;

static Transcript transcript = {PTHREAD_MUTEX_INITIALIZER};

static void take_line(void *user, const char *line) {
    Transcript *t = user;
    uint64_t hash = 0;
    for (const char *letter = line; *letter; letter++)
        hash = mix(hash, (uint64_t)*letter);
    pthread_mutex_lock(&t->lock);
    size_t used = strlen(t->text);
    snprintf(t->text + used, sizeof t->text - used, "%s\n", line);
    t->lines++;
    t->lambda_lines += *line == '[';
    t->sum += *line == '[' ? hash : 0;
    t->serial_hash = *line == '[' ? t->serial_hash : mix(t->serial_hash, hash);
    pthread_mutex_unlock(&t->lock);
}

static plica_context *printing_context(int threads) {
    plica_context *context;
    EXPECT_OK(plica_context_create(&(plica_options){.threads = threads}, &context));
    EXPECT_OK(plica_bind_printer(context, take_line, &transcript));
    transcript = (Transcript){PTHREAD_MUTEX_INITIALIZER};
    return context;
}

static plica_program *compile_printing(int threads, const char *text) {
    plica_context *context = printing_context(threads);
    plica_program *program;
    EXPECT_OK(plica_compile(context, text, &program));
    plica_context_free(context);
    return program;
}

// ---- Known lines ----

// The bodies of f(x: i64[n]), where x is [1, 2, 3].
static const struct {
    const char *body, *lines;
    plica_status status;
} scripts[] = {
    {"print(\"%s {{{}}} {} {x}\", f32(0.1), (true, -n)); print(x, 2.5); print(\"\");"
     "print(\"{} {} {}\", iota(12), x[:0], fill((0, 2), 1)); print(\"m {}\", reshape(iota(6), (2, 3)));"
     "print(\"m {}\", reshape(iota(12), (3, 2, 2))); print(\"z {}\", zip(x, x > 1)); print(P(n, [4, 5]));"
     "print(complex(1.5, -2), f64(x[:2]) * I, f16(0.1));",
     "%s {0.1} (true, -3) {x}\n[1, 2, 3] 2.5\n\n"
     "[0, 1, 2, 3, 4, ..., 7, 8, 9, 10, 11] of shape [12] [] [] of shape [0, 2]\nm [[0, 1, 2], [3, 4, 5]]\n"
     "m [[[0, 1], [2, 3]], [[4, ..., 7]], [[8, 9], [10, 11]]] of shape [3, 2, 2]\n"
     "z [(1, false), (2, true), (3, true)]\nP(a: 3, b: [4, 5])\n1.5-2j [0+1j, 0+2j] 0.1\n"},
    {"let unused = map(x, |v| { if v > 1 { print(\"v = {}\", v); } v }); print(\"between\");"
     "let y = generate((1, 2), |i, j| { print(\"same\"); j }); assert(sum(y + reverse(y)) == 2);",
     "[1] v = 2\n[2] v = 3\nbetween\n[0, 0] same\n[0, 1] same\n"},
    {"var y = x; for i in 0..n { y[i] *= 2; print(\"trip\"); } var k = 0;"
     "while { print(\"test\"); k < 1 } { k += sum(x); } print(y); print(x[n]); print(\"never\");",
     "trip\ntrip\ntrip\ntest\ntest\n[2, 4, 6]\n", PLICA_ERROR_INDEX},
    {"var y = x; for k in 0..n { print(k); y[x[2]] += x[k]; } print(y);", "0\n", PLICA_ERROR_INDEX},
    {"let rows = map(x[:2], |v| { print(\"row\"); filter(x, |w| w != v) }); print(len(rows));"
     "print(accumulate(x, 0, |total, v| { print(\"step\"); total + v }));",
     "[0] row\n[1] row\n2\nstep\nstep\nstep\n[1, 3, 6]\n"},
    {"let rows = map(x[1:2], |v| sum(generate(v, |k| { print(k); k })));", "[0][0] 0\n[0][1] 1\n"},
};

START_TEST(lines_come_once_and_in_order) {
    plica_program *program =
        compile_printing(2, FORMAT("struct P { a: i64, b: i64[2] } export fn f(x: i64[n]) { %s }", scripts[_i].body));
    int64_t x[] = {1, 2, 3};
    plica_array argument = PLICA_ARRAY(x, 3);
    for (int call = 0; call < 2; call++) {
        transcript.text[0] = '\0';
        EXPECT_STATUS(plica_call(plica_function_at(program, 0), &argument, 1, NULL, 0), scripts[_i].status);
        ck_assert_str_eq(transcript.text, scripts[_i].lines);
    }
    plica_program_free(program);
}
END_TEST

START_TEST(only_lambdas_stop_after_100_lines_a_call) {
    plica_program *program = compile_printing(3, "export fn f(n: i64) -> i64 { for i in 0..150 { print(i); }"
                                                 "    sum(generate(n, |i| { print(i); i })) }");
    int64_t n = 1000000, total;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
    for (int call = 1; call <= 2; call++) {
        EXPECT_OK(CALL(program, args, results));
        ck_assert(transcript.lines == 250 * call && transcript.lambda_lines == 100 * call && total == n * (n - 1) / 2);
    }
    ck_assert(strstr(transcript.text, "(lambdas print no more in this call)\n"));
    plica_program_free(program);
}
END_TEST

START_TEST(a_builder_prints_and_asserts) {
    plica_builder *b = plica_build_begin();
    plica_value *holds = plica_build_parameter(b, "holds", "bool"), *text = plica_build_text(b, "\"); {}");
    plica_build_apply(b, "print", (plica_value *[]){text, plica_build_integer(b, 7)}, 2);
    plica_build_apply(b, "assert", (plica_value *[]){holds, text, holds}, 3);
    plica_build_export(b, "f", NULL, NULL);
    plica_context *context = printing_context(1);
    plica_program *program;
    EXPECT_OK(plica_build_finish(b, context, &program));
    plica_array argument = PLICA_SCALAR(&(bool){false});
    EXPECT_STATUS(plica_call(plica_function_at(program, 0), &argument, 1, NULL, 0), PLICA_ERROR_ASSERT);
    EXPECT_MESSAGE("assertion failed: \"); false");
    ck_assert_str_eq(transcript.text, "\"); 7\n");
    plica_program_free(program);
    plica_context_free(context);
}
END_TEST

// ---- Random programs ----

static Transcript lines_of(const char *text, const Fenced *args, int threads, SwitchSet disabled) {
    disable_switches(disabled);
    plica_program *program = compile_printing(threads, text);
    Fenced results = {0};
    REQUIRE(call_allocating(program, args, &results) == PLICA_OK, "%s\n%s", plica_last_error(), text);
    fenced_free(&results);
    plica_program_free(program);
    return transcript;
}

// Which lines fall within the limit may differ.
START_TEST(optimisations_change_no_line) {
    Fenced args = {0};
    RandomProgram program = random_printing_program((uint64_t)_i, &args);
    const char *text = random_program_text(&program);
    Transcript plain = lines_of(text, &args, 1, ~(SwitchSet)0), optimised = lines_of(text, &args, 3, 0);
    bool agree = plain.lines == optimised.lines && plain.serial_hash == optimised.serial_hash &&
                 (plain.lambda_lines == 100 || plain.sum == optimised.sum);
    REQUIRE(agree, "%d lines, and not %d:\n%.500s\n%.500s\n%s", optimised.lines, plain.lines, optimised.text,
            plain.text, text);
    fenced_free(&args);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("print");
    for (int script = 0; script < COUNT_OF(scripts); script++)
        add_named_test(suite, FORMAT("script %d", script), lines_come_once_and_in_order, script);
    ADD_TEST(suite, only_lambdas_stop_after_100_lines_a_call);
    ADD_TEST(suite, a_builder_prints_and_asserts);
    int first = (int)integer_setting("PLICA_SEED", 1), count = (int)integer_setting("PLICA_COUNT", RANDOM_PROGRAMS);
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d", seed), optimisations_change_no_line, seed);
    return run_named_tests(suite);
}
