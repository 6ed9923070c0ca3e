// Recorders, and what their listings say of a call.
#include "tests/support/calling.h"

#include <stdlib.h>

static plica_function *recorder_for(const plica_program *program) {
    plica_function *recorder;
    EXPECT_OK(plica_recorder_create(plica_function_at(program, 0), &recorder));
    return recorder;
}

static void expect_listed(const plica_function *recorder, plica_listing listing, const char *part) {
    char *text;
    EXPECT_OK(plica_explain(recorder, listing, &text));
    REQUIRE(strstr(text, part), "`%s` is not in:\n%s", part, text);
    free(text);
}

START_TEST(a_recorder_keeps_only_its_own_latest_call) {
    plica_program *program = must_compile(2, "export fn f(x: f64[n]) -> f64 { sum(x * x) }");
    plica_function *recorder = recorder_for(program);
    double x[1000], plain, recorded;
    for (int at = 0; at < COUNT_OF(x); at++)
        x[at] = 1.0 / (at + 1);
    for (int round = 0; round < 3; round++)
        EXPECT_OK(plica_call(recorder, (plica_array[]){PLICA_ARRAY(x, 1000)}, 1,
                             (plica_array[]){PLICA_SCALAR(&recorded)}, 1));
    for (int length = 999; length <= 1000; length++)
        EXPECT_OK(CALL(program, (plica_array[]){PLICA_ARRAY(x, length)}, (plica_array[]){PLICA_SCALAR(&plain)}));
    ck_assert_mem_eq(&plain, &recorded, sizeof plain);
    expect_listed(recorder, PLICA_STEPS, "f: 1 launch\n");
    expect_listed(recorder, PLICA_STEPS, "over 1000 elements");
    expect_listed(recorder, PLICA_PROFILE, "1     8.0 kB  fold_0\n");
    plica_recorder_free(recorder);
    plica_program_free(program);
}
END_TEST

START_TEST(a_copied_target_is_listed) {
    plica_program *program =
        must_compile(1, "export fn f(x: i32[n], at: i64[m]) -> i32[n] {\n permute(x, at, fill(m, i32(1)), +)\n}");
    plica_function *recorder = recorder_for(program);
    int32_t x[500] = {0}, y[500];
    int64_t at[] = {3, 3};
    plica_array args[] = {PLICA_ARRAY(x, 500), PLICA_ARRAY(at, 2)}, result = PLICA_ARRAY(y, 500);
    EXPECT_OK(plica_call(recorder, args, 2, &result, 1));
    expect_listed(recorder, PLICA_STEPS, "copy, line 2: 1 time, of i32[500]");
    at[1] = 500;
    EXPECT_STATUS(plica_call(recorder, args, 2, &result, 1), PLICA_ERROR_INDEX);
    expect_listed(recorder, PLICA_PROFILE, "The call failed");
    plica_recorder_free(recorder);
    plica_program_free(program);
}
END_TEST

static plica_status list_meanwhile(void *recorder, const plica_array *args, int arg_count, plica_array *results,
                                   int result_count) {
    (void)args, (void)arg_count, (void)results, (void)result_count;
    EXPECT_STATUS(plica_explain(*(plica_function **)recorder, PLICA_STEPS, &(char *){NULL}), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("is in use");
    return PLICA_OK;
}

START_TEST(a_recorder_takes_one_use_at_a_time) {
    plica_function *recorder;
    plica_program *program;
    EXPECT_OK(plica_bind(NULL, "look", list_meanwhile, (void *)&recorder));
    EXPECT_OK(plica_compile(
        NULL, "extern fn look(i: i64) -> i64;\nexport fn f() -> i64 { var t = 0; for i in 0..3 { t += look(i); } t }",
        &program));
    recorder = recorder_for(program);
    EXPECT_OK(plica_call(recorder, NULL, 0, (plica_array[]){PLICA_SCALAR(&(int64_t){0})}, 1));
    expect_listed(recorder, PLICA_STEPS, "look, line 2: 3 times\n");
    plica_recorder_free(recorder);
    plica_program_free(program);
}
END_TEST

START_TEST(misuse_is_explained) {
    plica_program *program = must_compile(1, "export fn f(x: i64) -> i64 { x }");
    plica_function *recorder;
    char *text;
    EXPECT_STATUS(plica_recorder_create(NULL, &recorder), PLICA_ERROR_ARGUMENT);
    ck_assert_ptr_null(recorder);
    EXPECT_STATUS(plica_recorder_create(plica_function_at(program, 0), NULL), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_explain(plica_function_at(program, 0), PLICA_PROFILE, &text), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("plica_recorder_create");
    recorder = recorder_for(program);
    EXPECT_STATUS(plica_explain(recorder, PLICA_STEPS, &text), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("has not been called");
    plica_recorder_free(recorder);
    plica_recorder_free(NULL);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("recorder");
    ADD_TEST(suite, a_recorder_keeps_only_its_own_latest_call);
    ADD_TEST(suite, a_copied_target_is_listed);
    ADD_TEST(suite, a_recorder_takes_one_use_at_a_time);
    ADD_TEST(suite, misuse_is_explained);
    return run_named_tests(suite);
}
