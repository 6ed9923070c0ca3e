// Which form of a serial loop runs, and the steps that a compiled one launches.
#include "tests/support/calling.h"
#include "tests/support/inspection.h"

// Many tiny steps, and in each trip one over all of x.
static const char mixed[] = "export fn f(x: f64[n], last: i64) -> (f64[n], f64) {"
                            "  var (y, small) = (x, compute(x[:4]));"
                            "  for t in 0..3 {"
                            "    for k in 0..300 { small[k % 4:] += 1; }"
                            "    y[t:] += generate(n - t, |i| x[i * last / (n - 1)]);"
                            "    small[0] += sum(y * y);"
                            "  }"
                            "  (y, small[0]) }";

static const char triangular[] = "export fn f(x: f64[n], trips: i64) -> f64[n] {"
                                 "  var y = x; for t in 0..trips { y[t:] += x[:n - t]; } y }";

static bool has_taken(const plica_program *program, Switch which) {
    return switch_uses(plan_of(program)->function->switches, which);
}

static bool ran_compiled_nest(const plica_program *program) {
    const Plan *plan = plan_of(program);
    EACH (kernel, plan->kernels)
        if (is_compiled_nest(plan, kernel) && latest_launch(program, kernel_at)->entry)
            return true;
    return false;
}

START_TEST(only_small_steps_are_compiled) {
    static const int64_t lengths[] = {100, 1000000};
    Sample sample = make_sample(triangular, (Inputs){{1, 1, lengths[_i]}, 3});
    plica_program *program = must_compile(2, triangular);
    expect_agreement(&sample, program, PACKED);
    ck_assert_int_eq(ran_compiled_nest(program), _i == 0);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// The walker's branch only passes a reference on.
START_TEST(a_nest_that_would_copy_much_is_walked) {
    static const char text[] = "export fn f(a: f64[n], b: f64[n], trips: i64) -> f64[16] {"
                               "  var y = compute(a[:16]);"
                               "  for i in 0..trips { let z = if y[0] > 0 { a } else { b }; y = z[i:i + 16] - y; } y }";
    static const int64_t lengths[] = {100, 30000};
    Sample sample = make_sample(text, (Inputs){{1, 1, lengths[_i]}, 50});
    plica_program *program = must_compile(2, text);
    expect_agreement(&sample, program, PACKED);
    ck_assert_int_eq(ran_compiled_nest(program), _i == 0);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// Every other one of these touches a single row or column.
static const char *const recurrences[] = {
    "for i in 0..m { for k in 1..n { c[i, k] += c[i, k - 1]; } }",
    "for i in 0..m { if i == at { for k in 1..n { c[i, k] += c[i, k - 1]; } } }",
    "for k in 0..n { if k == 0 { c[:, k] += at; } else { c[:, k] += c[:, k - 1]; } }",
    "for k in 1..n { if k == at { c[:, k] += c[:, k - 1]; } }",
};

START_TEST(a_sparse_recurrence_is_not_interchanged) {
    const char *text = FORMAT("export fn f(x: i64[m, n], at: i64) -> i64[m, n] { var c = x; %s c }", recurrences[_i]);
    Sample sample = make_sample(text, (Inputs){{1, 40, 50}, 3});
    plica_program *program = must_compile(2, text);
    expect_agreement(&sample, program, PACKED);
    ck_assert_int_eq(has_taken(program, SWITCH_INTERCHANGE), _i % 2 == 0);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

START_TEST(a_large_step_is_launched) {
    enum { LENGTH = 300000 };
    Sample sample = make_sample(mixed, (Inputs){{1, 1, LENGTH}, LENGTH - 1});
    plica_program *program = must_compile(thread_choices[_i], mixed);
    expect_agreement(&sample, program, PACKED);
    expect_agreement(&sample, program, REVERSED);
    ck_assert(ran_compiled_nest(program) && has_taken(program, SWITCH_SHARE_STEPS));
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

START_TEST(a_launched_step_reports_its_fault) {
    enum { LENGTH = 300000 };
    static double x[LENGTH], y[LENGTH];
    double total;
    int64_t last = LENGTH;
    plica_program *program = must_compile(2, mixed);
    plica_array args[] = {PLICA_ARRAY(x, LENGTH), PLICA_SCALAR(&last)};
    plica_array results[] = {PLICA_ARRAY(y, LENGTH), PLICA_SCALAR(&total)};
    EXPECT_STATUS(plica_call(plica_function_at(program, 0), args, 2, results, 2), PLICA_ERROR_INDEX);
    EXPECT_MESSAGE("index 300000 is out of range for size 300000");
    ck_assert(has_taken(program, SWITCH_SHARE_STEPS));
    last = 0;
    EXPECT_OK(plica_call(plica_function_at(program, 0), args, 2, results, 2));
    plica_program_free(program);
}
END_TEST

START_TEST(a_state_in_a_strided_result_is_sorted) {
    static const char text[] = "export fn f(x: i64[n]) -> i64[n] {"
                               "  var y = x; for i in 0..n { y[i] += sort(y)[i] + argsort(y)[i]; } y }";
    Sample sample = make_sample(text, (Inputs){{1, 1, 40}});
    plica_program *program = must_compile(1, text);
    expect_agreement(&sample, program, GAPPED);
    expect_agreement(&sample, program, REVERSED);
    ck_assert(ran_compiled_nest(program));
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// The width decides where the lanes go, and so how the sums are grouped.
START_TEST(an_earlier_call_changes_no_bit) {
    enum { SIDE = 1000 };
    static const char text[] = "export fn f(x: f32[m, n], width: i64) -> f32[m] {"
                               "  generate(m, |i| sum(generate(min(i + 1, width), |j| x[i, j]))) }";
    static float x[SIDE * SIDE], sums[2][SIDE];
    for (int at = 0; at < SIDE * SIDE; at++)
        x[at] = 1.0F / (float)(1 + at % 997);
    for (int is_fresh = 0; is_fresh < 2; is_fresh++) {
        int64_t width = is_fresh ? SIDE : 2;
        plica_array args[] = {PLICA_ARRAY(x, SIDE, SIDE), PLICA_SCALAR(&width)};
        plica_array results[] = {PLICA_ARRAY(sums[is_fresh], SIDE)};
        plica_program *program = must_compile(1, text);
        EXPECT_OK(CALL(program, args, results));
        width = SIDE;
        EXPECT_OK(CALL(program, args, results));
        plica_program_free(program);
    }
    ck_assert_mem_eq(sums[0], sums[1], sizeof sums[0]);
}
END_TEST

START_TEST(the_state_needs_no_memory_but_the_results) {
    enum { SIDE = 500 };
    static double x[SIDE * SIDE], y[SIDE * SIDE];
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.memory_limit = sizeof x / 4},
                                   "export fn f(x: f64[n, n]) -> f64[n, n] {"
                                   "  var a = x; for i in 1..n { a[i] += a[i - 1] + 1; } a }",
                                   &program));
    plica_array arg = PLICA_ARRAY(x, SIDE, SIDE), result = PLICA_ARRAY(y, SIDE, SIDE);
    EXPECT_OK(plica_call(plica_function_at(program, 0), &arg, 1, &result, 1));
    ck_assert(ran_compiled_nest(program) && y[SIDE * SIDE - 1] == SIDE - 1 && x[SIDE * SIDE - 1] == 0);
    plica_program_free(program);
}
END_TEST

START_TEST(heavy_elements_spread_only_for_large_steps) {
    static const char text[] =
        "export fn f(x: f64[m, n], trips: i64) -> f64[m] {"
        "  generate(m, |i| { var y = x[i]; for _ in 0..trips { y = reverse(y) - y / 2; y -= y[0]; }"
        "                    maximum(min(y, 0)) }) }";
    static const Inputs inputs[] = {{{1, 4, 24}, 20000}, {{1, 2, 300000}, 2}};
    static double x[600000], y[4];
    int64_t trips = inputs[_i].scalar;
    const int64_t *sizes = inputs[_i].sizes;
    plica_program *program = must_compile(2, text);
    plica_array args[] = {PLICA_ARRAY(x, sizes[1], sizes[2]), PLICA_SCALAR(&trips)}, result = PLICA_ARRAY(y, sizes[1]);
    EXPECT_OK(plica_call(plica_function_at(program, 0), args, 2, &result, 1));
    ck_assert_int_eq(has_taken(program, SWITCH_SPREAD), _i == 1);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("nests");
    ADD_TEST_FOR_EACH(suite, only_small_steps_are_compiled, 2);
    ADD_TEST_FOR_EACH(suite, a_nest_that_would_copy_much_is_walked, 2);
    ADD_TEST_FOR_EACH(suite, a_sparse_recurrence_is_not_interchanged, COUNT_OF(recurrences));
    ADD_TEST_FOR_EACH(suite, a_large_step_is_launched, THREAD_CHOICES);
    ADD_TEST(suite, a_launched_step_reports_its_fault);
    ADD_TEST(suite, a_state_in_a_strided_result_is_sorted);
    ADD_TEST(suite, an_earlier_call_changes_no_bit);
    ADD_TEST(suite, the_state_needs_no_memory_but_the_results);
    ADD_TEST_FOR_EACH(suite, heavy_elements_spread_only_for_large_steps, 2);
    return run_sharing_kernels(suite);
}
