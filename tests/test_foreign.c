// `extern fn`, bound as a step and as a scalar function.
#include "tests/support/guest.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

// What the steps have seen.
typedef struct Log {
    int64_t entries[32];
    int count;
    pthread_t thread;
} Log;

static Log journal;

static plica_status note(void *user, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    Log *log = user;
    ck_assert(arg_count == 1 && result_count == 1 && pthread_equal(log->thread, pthread_self()));
    log->entries[log->count++] = *(int64_t *)results[0].data = *(const int64_t *)args[0].data;
    return PLICA_OK;
}

static plica_program *compile_bound(plica_callback *step, void *user, const char *text) {
    plica_context *context = must_create((plica_options){.threads = 3});
    journal.thread = pthread_self();
    EXPECT_OK(plica_bind(context, "note", note, &journal));
    if (step)
        EXPECT_OK(plica_bind(context, "step", step, user));
    plica_program *program = must_compile_in(context, FORMAT("extern fn note(k: i64) -> i64; %s", text));
    plica_context_free(context);
    return program;
}

static plica_status call_on_integer(plica_program *program, int64_t n, int64_t *result) {
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(result)};
    plica_status status = CALL(program, args, results);
    plica_program_free(program);
    return status;
}

static const struct {
    const char *body;
    int count;
    int64_t entries[8];
} CALL_ORDERS[] = {
    {"let a = note(1); let b = note(1); n", 2, {1, 1}},
    {"let a = note(1); let b = note(2); b - a", 2, {1, 2}},
    {"for i in 0..n { let a = note(7); } n", 3, {7, 7, 7}},
    {"var i = 0; while note(i) < 2 { i += 1; } i", 3, {0, 1, 2}},
    {"if n > 5 { note(1) } else { note(2) }", 1, {2}},
    {"if n > 5 && note(1) > 0 { 1 } else { 0 }", 0},
    {"let x = generate(n, |i| i * n); let a = note(sum(x)); let b = note(2); let c = note(maximum(x)); b",
     3,
     {9, 2, 6}},
    {"let a = note(4); sum(generate(n, |i| i + a)) + sum(generate(n, |i| i * a))", 1, {4}},
};

START_TEST(steps_run_once_and_in_order) {
    plica_program *program =
        compile_bound(NULL, NULL, FORMAT("export fn f(n: i64) -> i64 { %s }", CALL_ORDERS[_i].body));
    EXPECT_OK(call_on_integer(program, 3, &(int64_t){0}));
    ck_assert_int_eq(journal.count, CALL_ORDERS[_i].count);
    ck_assert_mem_eq(journal.entries, CALL_ORDERS[_i].entries, sizeof CALL_ORDERS[_i].entries);
}
END_TEST

// (x: f64[n], k: i8) -> ((f64, bool)[n + 1], i8)
static plica_status extend(void *user, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)user;
    int64_t n = args[0].shape[0];
    ck_assert(arg_count == 2 && result_count == 3 && !args[0].flags && args[1].type == PLICA_I8);
    ck_assert(results[0].shape[0] == n + 1 && results[1].type == PLICA_BOOL && results[2].rank == 0);
    ((double *)memcpy(results[0].data, args[0].data, (size_t)n * sizeof(double)))[n] = 100;
    memset(results[1].data, 1, (size_t)n + 1);
    *(int8_t *)results[2].data = (int8_t)-*(const int8_t *)args[1].data;
    return PLICA_OK;
}

START_TEST(a_step_gets_packed_arrays_of_the_declared_shapes) {
    plica_program *program = compile_bound(extend, NULL,
                                           "extern fn step(x: f64[n], k: i8) -> ((f64, bool)[n + 1], i8);"
                                           "export fn f(x: f64[n]) -> (f64[n + 1], i64) {"
                                           "    let (pairs, k) = step(x, 5); (unzip(pairs).0, i64(k)) }");
    double x[] = {1, -1, 2, -1, 3}, y[7] = {0};
    int64_t k;
    plica_array args[] = {plica_spaced(x, PLICA_F64, 3, 16)};
    plica_array results[] = {plica_spaced(y, PLICA_F64, 4, 16), PLICA_SCALAR(&k)};
    EXPECT_OK(CALL(program, args, results));
    EXPECT_ITEMS(double, y, 1, 0, 2, 0, 3, 0, 100);
    ck_assert_int_eq(k, -5);
    plica_program_free(program);
}
END_TEST

static plica_status fail_as_told(void *user, const plica_array *args, int arg_count, plica_array *results,
                                 int result_count) {
    (void)user, (void)arg_count, (void)results, (void)result_count;
    return (plica_status) * (const int64_t *)args[0].data;
}

START_TEST(a_failed_step_ends_the_call) {
    const char *text = "extern fn step(k: i64) -> f64[8];\n"
                       "export fn f(n: i64) -> i64 { while n != 0 { let a = step(n); let b = note(1); } 0 }";
    EXPECT_STATUS(call_on_integer(compile_bound(fail_as_told, NULL, text), PLICA_ERROR_ASSERT, &(int64_t){0}),
                  PLICA_ERROR_ASSERT);
    EXPECT_MESSAGE(":2:");
    EXPECT_MESSAGE("`step` failed");
    EXPECT_STATUS(call_on_integer(compile_bound(fail_as_told, NULL, text), -1, &(int64_t){0}), PLICA_ERROR_EXTERN);
    ck_assert_int_eq(journal.count, 0);
}
END_TEST

// Calls its own program, one level less deep, and leaves the rounding mode changed.
static plica_status recurse(void *user, const plica_array *args, int arg_count, plica_array *results,
                            int result_count) {
    const plica_program *program = *(plica_program **)user;
    plica_status status = plica_call(plica_function_at(program, 0), args, arg_count, results, result_count);
    fesetround(FE_UPWARD);
    return status;
}

START_TEST(a_step_may_call_the_library) {
    static plica_program *program;
    program =
        compile_bound(recurse, &program,
                      "extern fn step(n: i64) -> i64;"
                      "export fn f(n: i64) -> i64 {"
                      "    let below = if n > 0 { step(n - 1) } else { 0 };"
                      "    below + sum(generate(1000000, |i| i % 2 * n)) + i64(f64(n) + 1e-30 > f64(n) && n > 0) }");
    int64_t total;
    EXPECT_OK(call_on_integer(program, 3, &total));
    ck_assert_int_eq(total, 3000000);
    ck_assert_int_eq(fegetround(), FE_TONEAREST);
}
END_TEST

static const struct {
    const char *text;
    plica_status status;
    const char *message;
} MISUSES[] = {
    {"extern fn other(k: i64) -> i64; export fn f() -> i64 { other(1) }", PLICA_ERROR_EXTERN, "`other` is not bound"},
    {"extern fn step(k: i64) -> i64; export fn f() -> i64[4] { generate(4, step) }", PLICA_ERROR_EXTERN,
     "for each element"},
    {"extern fn step(a: i64, b: i64) -> i64; export fn f(x: i64[n]) -> i64 { fold(x, 0, step) }", PLICA_ERROR_EXTERN,
     "for each element"},
    {"extern fn step(k: i64) -> i64[_]; export fn f() -> i64 { sum(step(1)) }", PLICA_ERROR_COMPILE, "`_` size"},
    {"extern fn step(k) -> i64; export fn f() -> i64 { step(1) }", PLICA_ERROR_COMPILE, "needs a type"},
    {"extern fn step(k: i64) -> i64; export fn f(x: f64) -> i64 { step(x) }", PLICA_ERROR_COMPILE, "must be i64"},
    {"extern fn scalar(x: f64[n]) -> f64; export fn f(x: f64[n]) -> f64 { scalar(x) }", PLICA_ERROR_EXTERN,
     "must take scalars"},
};

START_TEST(misuse_is_explained) {
    plica_program *program;
    EXPECT_OK(plica_bind(NULL, "step", note, NULL));
    EXPECT_OK(plica_bind_scalar(NULL, "scalar", PLICA_FUNCTION(j0)));
    EXPECT_STATUS(plica_compile(NULL, MISUSES[_i].text, &program), MISUSES[_i].status);
    EXPECT_MESSAGE(MISUSES[_i].message);
}
END_TEST

START_TEST(a_binding_needs_a_name_and_a_function) {
    EXPECT_STATUS(plica_bind(NULL, NULL, note, NULL), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_bind(NULL, "step", NULL, NULL), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_bind_scalar(NULL, "scalar", NULL), PLICA_ERROR_ARGUMENT);
}
END_TEST

// ---- Scalar functions ----

static atomic_int forbidden_calls; // raised by any worker

// The programs below give it only positive multiples of 3.
static int64_t third(int64_t k) {
    forbidden_calls += k <= 0 || k % 3;
    return k / 3;
}

// Each is 1 + 2 + ... + n.
static const char *const GUARDED[] = {
    "sum(generate(n, |i| third(3 * i + 3)))",
    "sum(generate(3 * n + 1, |i| if i > 0 && i % 3 == 0 { third(i) } else { 0 }))",
    "sum(generate(n + 1, |i| { var t = 0; var k = 3 * i; while k > 0 { t += 1; k = 3 * third(k) - 3; } t }))",
    "sum(generate(n + 1, |i| { var t = 0; for j in 0..i { t += i64(third(3 * (i - j)) > 0); } t }))",
    "sum(generate(n + 1, |i| if i < 0 { third(n - n - 1) } else { i }))",
    "fold(generate(n, |i| i + 1), 0, |a, b| third(3 * (a + b) + 3) - 1)",
    "var t = 0; for i in 0..n { t += third(3 * i + 3); } t",
    "if n < 0 { third(-1) } else { third(3 * n) * (n + 1) / 2 }",
};

START_TEST(a_scalar_function_never_gets_a_masked_lane) {
    int index = enter_processor(_i);
    EXPECT_OK(plica_bind_scalar(NULL, "third", PLICA_FUNCTION(third)));
    plica_program *program = must_compile_in(
        NULL, FORMAT("extern fn third(k: i64) -> i64; export fn f(n: i64) -> i64 { %s }", GUARDED[index]));
    for (int64_t n = 1, total; n < 3000; n = 3 * n + 2) {
        plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
        EXPECT_OK(CALL(program, args, results));
        ck_assert_int_eq(total, n * (n + 1) / 2);
    }
    ck_assert_int_eq(forbidden_calls, 0);
    plica_program_free(program);
}
END_TEST

static float mixed(int8_t a, uint16_t b, bool c, float d, double e) {
    return (float)(a + b + c) + d + (float)e;
}

static bool is_negative(int16_t a) {
    return a < 0;
}

START_TEST(narrow_types_pass_as_in_c) {
    EXPECT_OK(plica_bind_scalar(NULL, "mixed", PLICA_FUNCTION(mixed)));
    EXPECT_OK(plica_bind_scalar(NULL, "negative", PLICA_FUNCTION(is_negative)));
    plica_program *program = must_compile_in(
        NULL, "extern fn mixed(a: i8, b: u16, c: bool, d: f32, e: f64) -> f32; extern fn negative(a: i16) -> bool;"
              "fn both(k) { mixed(i8(k), 60000, negative(i16(k)), 0.5, 0.25) }"
              "export fn f(x: i32[n]) -> (f32[n], f32) { (map(x, both), both(x[0])) }");
    int32_t x[] = {-100, 100, 0};
    float each[3], first;
    plica_array args[] = {PLICA_ARRAY(x, 3)}, results[] = {PLICA_ARRAY(each, 3), PLICA_SCALAR(&first)};
    EXPECT_OK(CALL(program, args, results));
    EXPECT_ITEMS(float, each, 59901.75F, 60100.75F, 60000.75F);
    ck_assert_float_eq(first, each[0]);
    plica_program_free(program);
}
END_TEST

// The two programs share their machine code, which therefore cannot hold the address.
START_TEST(a_program_keeps_the_binding_that_it_was_compiled_with) {
    double (*const functions[])(double) = {j0, j1};
    plica_program *programs[2];
    for (int i = 0; i < 2; i++) {
        EXPECT_OK(plica_bind_scalar(NULL, "j", PLICA_FUNCTION(functions[i])));
        programs[i] =
            must_compile_in(NULL, "extern fn j(x: f64) -> f64; export fn f(x: f64[n]) -> f64[n] { map(x, j) }");
    }
    for (int i = 0; i < 2; i++) {
        double x[] = {1, 2}, y[2];
        plica_array args[] = {PLICA_ARRAY(x, 2)}, results[] = {PLICA_ARRAY(y, 2)};
        EXPECT_OK(CALL(programs[i], args, results));
        EXPECT_ITEMS(double, y, functions[i](x[0]), functions[i](x[1]));
    }
    plica_program_free(programs[0]);
    plica_program_free(programs[1]);
}
END_TEST

static plica_status scale_by(void *user, const plica_array *args, int arg_count, plica_array *results,
                             int result_count) {
    (void)user, (void)arg_count, (void)result_count;
    ck_assert(args[0].type == PLICA_C128 && args[0].rank == 1 && args[1].type == PLICA_C64 && args[1].rank == 0);
    ck_assert(results[0].type == PLICA_C128 && results[0].rank == 1);
    for (int64_t i = 0; i < results[0].shape[0]; i++)
        ((plica_c128 *)results[0].data)[i] = ((plica_c128 *)args[0].data)[i] * *(plica_c64 *)args[1].data;
    return PLICA_OK;
}

START_TEST(a_step_takes_and_gives_complex_numbers) {
    plica_program *program =
        compile_bound(scale_by, NULL,
                      "extern fn step(z: c128[n], by: c64) -> c128[n]; "
                      "export fn f(n: i64) -> i64 { i64(sum(step(f64(iota(n)) + 5 * I, 2 * I)).re) }");
    int64_t result;
    EXPECT_OK(call_on_integer(program, 3, &result));
    ck_assert_int_eq(result, -30);
}

int main(void) {
    Suite *suite = suite_create("foreign");
    for (int i = 0; i < COUNT_OF(CALL_ORDERS); i++)
        add_named_test(suite, CALL_ORDERS[i].body, steps_run_once_and_in_order, i);
    ADD_TEST(suite, a_step_gets_packed_arrays_of_the_declared_shapes);
    ADD_TEST(suite, a_failed_step_ends_the_call);
    ADD_TEST(suite, a_step_may_call_the_library);
    for (int i = 0; i < COUNT_OF(MISUSES); i++)
        add_named_test(suite, MISUSES[i].text, misuse_is_explained, i);
    ADD_TEST(suite, a_binding_needs_a_name_and_a_function);
    for (int i = 0; i < COUNT_OF(GUARDED); i++)
        add_test_per_processor(suite, GUARDED[i], a_scalar_function_never_gets_a_masked_lane, i);
    ADD_TEST(suite, narrow_types_pass_as_in_c);
    ADD_TEST(suite, a_program_keeps_the_binding_that_it_was_compiled_with);
    ADD_TEST(suite, a_step_takes_and_gives_complex_numbers);
    return run_named_tests(suite);
}
