// plica_submit(), plica_wait(), plica_ready() and plica_cancel(). A test that would never end fails by timing out.
#include "tests/support/guest.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// A call from one integer to another.
typedef struct Pending {
    int64_t n, total;
    plica_array result;
    plica_future *future;
} Pending;

static void submit(const plica_program *program, int64_t n, Pending *pending) {
    *pending = (Pending){n, .result = PLICA_SCALAR(&pending->total)};
    plica_array arg = PLICA_SCALAR(&pending->n); // gone before the call ends
    EXPECT_OK(plica_submit(plica_function_at(program, 0), &arg, 1, &pending->result, 1, &pending->future));
}

static void poll_until_ready(plica_future *future) {
    while (!plica_ready(future))
        usleep(100);
}

START_TEST(futures_progress_without_a_waiter) {
    plica_program *program = must_compile(thread_choices[_i], SQUARES);
    Pending calls[20];
    for (int i = 0; i < COUNT_OF(calls); i++)
        submit(program, 10000 * i, &calls[i]);
    for (Pending *call = calls; call < calls + COUNT_OF(calls); call++) {
        poll_until_ready(call->future);
        ck_assert_int_eq(call->total, (call->n - 1) * call->n * (2 * call->n - 1) / 6);
        EXPECT_OK(plica_wait(call->future));
    }
    plica_program_free(program);
}
END_TEST

START_TEST(errors_reach_the_waiter) {
    plica_program *program = must_compile(2, "export fn f(n: i64) -> i64 { sum(generate(9, |i| 9 / (i + n))) }");
    Pending call;
    submit(program, -4, &call);
    EXPECT_STATUS(plica_wait(call.future), PLICA_ERROR_DIVIDE);
    EXPECT_MESSAGE("9 / (i + n)");
    EXPECT_OK(plica_submit(plica_function_at(program, 0), &call.result, 7, &call.result, 1, &call.future));
    EXPECT_STATUS(plica_wait(call.future), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_submit(NULL, NULL, 0, NULL, 0, &call.future), PLICA_ERROR_ARGUMENT);
    ck_assert_ptr_null(call.future);
    EXPECT_STATUS(plica_wait(NULL), PLICA_ERROR_ARGUMENT);
    plica_program_free(program);
}
END_TEST

// ---- Cancelling ----

static atomic_bool has_begun; // set by whichever thread runs the kernel

static int64_t begin(int64_t k) {
    has_begun = true;
    return k;
}

static void await_beginning(plica_future *future) {
    while (!has_begun && !plica_ready(future))
        usleep(100);
    usleep(2000); // so as to be well inside the loop
}

static plica_program *compile_endless(int threads, const char *text) {
    plica_context *context = must_create((plica_options){.threads = threads});
    EXPECT_OK(plica_bind_scalar(context, "begin", PLICA_FUNCTION(begin)));
    plica_program *program = must_compile_in(context, FORMAT("extern fn begin(k: i64) -> i64; %s", text));
    plica_context_free(context);
    return program;
}

// Each gives 0 for an n of 0, and would take far too long for a large one.
static const char *const ENDLESS[] = {
    "var k = begin(n); while k > 0 { k = k | 1; } k",
    "sum(generate(100000, |i| { var k = begin(n * (i + 1) % 1000); while k > 0 { k = k | 1; } k }))",
    "var k = begin(n); for i in 0..n { k = k * k + i; } k",
    "sum(generate(64, |i| { var k = begin(i) * n; for j in 0..n + i * n { k = k * k + j; } k }))",
    "sum(generate(5000, |i| sum(generate(n, |j| (begin(i) ^ j) % 7))))",
    "sum(generate(min(n, 1 << 34), |i| begin(i) % 7))",
    "var x = generate(4, |i| i * n); for i in 0..n { x = scan(map(x, begin), 0, |a, b| a ^ b); } sum(x)",
    "var x = [n, 0]; while begin(n) > 0 { x = [x[1], x[0]]; } x[0]",
};

START_TEST(cancelling_stops_any_loop) {
    plica_program *program =
        compile_endless(1 + _i % 2 * 2, FORMAT("export fn f(n: i64) -> i64 { %s }", ENDLESS[_i / 2]));
    Pending call;
    submit(program, (INT64_C(1) << 46) + 1, &call);
    await_beginning(call.future);
    plica_cancel(call.future);
    EXPECT_STATUS(plica_wait(call.future), PLICA_ERROR_CANCELLED);
    submit(program, 0, &call);
    EXPECT_OK(plica_wait(call.future));
    ck_assert_int_eq(call.total, 0);
    plica_program_free(program);
}
END_TEST

static void *cancel_inside_loop(void *future) {
    while (!has_begun)
        usleep(100);
    usleep(2000);
    plica_cancel(future);
    return NULL;
}

static void *cancel_once_begun(void *future) {
    await_beginning(future);
    plica_cancel(future);
    return NULL;
}

// The second notice waits for the watchdog, after which the future may go.
static void keep_watchdog(void *watchdog, plica_future *future) {
    if (future)
        pthread_create(watchdog, NULL, cancel_inside_loop, future);
    else
        pthread_join(*(pthread_t *)watchdog, NULL);
}

START_TEST(a_call_on_this_thread_can_be_cancelled) {
    plica_program *program =
        compile_endless(1 + _i % 2 * 2, FORMAT("export fn f(n: i64) -> i64 { %s }", ENDLESS[_i / 2]));
    const plica_function *function = plica_function_at(program, 0);
    int64_t n = (INT64_C(1) << 46) + 1, total;
    plica_array arg = PLICA_SCALAR(&n), result = PLICA_SCALAR(&total);
    pthread_t watchdog;
    EXPECT_STATUS(plica_call_cancellable(function, &arg, 1, &result, 1, keep_watchdog, &watchdog),
                  PLICA_ERROR_CANCELLED);
    EXPECT_STATUS(plica_call_cancellable(function, &arg, 1, &result, 1, NULL, NULL), PLICA_ERROR_ARGUMENT);
    n = 0;
    EXPECT_OK(plica_call(function, &arg, 1, &result, 1));
    ck_assert_int_eq(total, 0);
    plica_program_free(program);
}
END_TEST

static plica_future *observed;

static void observe(void *user, plica_future *future) {
    (void)user;
    observed = future;
}

static int64_t cancel_observed(int64_t k) {
    plica_cancel(observed);
    return k;
}

START_TEST(an_update_on_this_thread_is_never_left_half_done) {
    plica_context *context = must_create((plica_options){.threads = 1});
    EXPECT_OK(plica_bind_scalar(context, "cancel", PLICA_FUNCTION(cancel_observed)));
    plica_program *program = must_compile_in(
        context, "extern fn cancel(k: i64) -> i64; export fn f(x: i64[n]) -> i64[n] { map(x, |v| cancel(v) + 1) }");
    static int64_t x[100000];
    plica_array array = PLICA_ARRAY(x, COUNT_OF(x));
    EXPECT_OK(plica_call_cancellable(plica_function_at(program, 0), &array, 1, &array, 1, observe, NULL));
    ck_assert(x[0] == 1 && x[COUNT_OF(x) - 1] == 1 && !observed);
    plica_program_free(program);
    plica_context_free(context);
}
END_TEST

START_TEST(a_future_updates_in_place_with_no_second_array) {
    static int64_t x[1 << 20];
    plica_context *context = must_create((plica_options){.threads = 1, .memory_limit = sizeof x / 2});
    plica_program *program = must_compile_in(context, "export fn f(x: i64[n]) -> i64[n] { x + 1 }");
    plica_array array = PLICA_ARRAY(x, COUNT_OF(x));
    plica_future *future;
    EXPECT_OK(plica_submit(plica_function_at(program, 0), &array, 1, &array, 1, &future));
    EXPECT_OK(plica_wait(future));
    ck_assert(x[0] == 1 && x[COUNT_OF(x) - 1] == 1);
    plica_program_free(program);
    plica_context_free(context);
}
END_TEST

START_TEST(a_cancelled_update_leaves_its_argument_whole) {
    plica_program *program = compile_endless(
        1, "export fn f(x: i64[n]) -> i64[n] { map(x, |v| { var k = v; while k > 0 { k = begin(k); } k + 1 }) }");
    static int64_t x[10000] = {[9999] = 1};
    plica_array array = PLICA_ARRAY(x, COUNT_OF(x));
    plica_future *future;
    pthread_t watchdog;
    EXPECT_OK(plica_submit(plica_function_at(program, 0), &array, 1, &array, 1, &future));
    pthread_create(&watchdog, NULL, cancel_once_begun, future);
    EXPECT_STATUS(plica_wait(future), PLICA_ERROR_CANCELLED);
    pthread_join(watchdog, NULL);
    ck_assert_int_eq(x[0], 0);
    plica_program_free(program);
}
END_TEST

START_TEST(cancelling_at_any_moment_harms_no_later_call) {
    plica_program *program = must_compile(3, SQUARES);
    for (int delay = 0; delay < 400; delay += 2) {
        Pending call;
        submit(program, SQUARES_COUNT, &call);
        usleep(delay);
        plica_cancel(call.future);
        plica_status status = plica_wait(call.future);
        ck_assert(status == PLICA_ERROR_CANCELLED ||
                  (!status && call.total == (call.n - 1) * call.n * (2 * call.n - 1) / 6));
        ck_assert(squares_are_right(program));
    }
    plica_program_free(program);
}
END_TEST

static bool wait_is_refused(void *future) {
    return plica_ready(future) && plica_wait(future) == PLICA_ERROR_CANCELLED;
}

START_TEST(a_child_does_not_wait_for_its_parents_future) {
    plica_program *program = compile_endless(1, FORMAT("export fn f(n: i64) -> i64 { %s }", ENDLESS[0]));
    Pending call;
    submit(program, 1, &call);
    await_beginning(call.future);
    ck_assert(child_succeeded(start_child(wait_is_refused, call.future)));
    plica_cancel(call.future);
    EXPECT_STATUS(plica_wait(call.future), PLICA_ERROR_CANCELLED);
    plica_program_free(program);
}
END_TEST

// ---- Bound steps ----

static _Thread_local int steps_here;

static plica_status count_step(void *user, const plica_array *args, int arg_count, plica_array *results,
                               int result_count) {
    (void)user, (void)args, (void)arg_count, (void)result_count;
    *(int64_t *)results[0].data = ++steps_here;
    return PLICA_OK;
}

START_TEST(steps_run_inside_the_wait_or_not_at_all) {
    EXPECT_OK(plica_bind(NULL, "step", count_step, NULL));
    plica_program *program =
        must_compile_in(NULL, "extern fn step() -> i64; export fn f(n: i64) -> i64 { step() * n + step() }");
    Pending call;
    submit(program, 10, &call);
    poll_until_ready(call.future);
    ck_assert_int_eq(steps_here, 0);
    EXPECT_OK(plica_wait(call.future));
    ck_assert_int_eq(call.total, 12);
    submit(program, 10, &call);
    poll_until_ready(call.future);
    plica_cancel(call.future);
    EXPECT_STATUS(plica_wait(call.future), PLICA_ERROR_CANCELLED);
    ck_assert_int_eq(steps_here, 2);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("futures");
    for (int i = 0; i < THREAD_CHOICES; i++)
        add_named_test(suite, FORMAT("progress on %d threads", thread_choices[i]), futures_progress_without_a_waiter,
                       i);
    ADD_TEST(suite, errors_reach_the_waiter);
    for (int i = 0; i < 2 * COUNT_OF(ENDLESS); i++)
        add_named_test(suite, FORMAT("%s (%s)", ENDLESS[i / 2], i % 2 ? "shared" : "alone"), cancelling_stops_any_loop,
                       i);
    for (int i = 0; i < 2 * COUNT_OF(ENDLESS); i++)
        add_named_test(suite, FORMAT("%s (%s, on this thread)", ENDLESS[i / 2], i % 2 ? "shared" : "alone"),
                       a_call_on_this_thread_can_be_cancelled, i);
    ADD_TEST(suite, an_update_on_this_thread_is_never_left_half_done);
    ADD_TEST(suite, a_future_updates_in_place_with_no_second_array);
    ADD_TEST(suite, a_cancelled_update_leaves_its_argument_whole);
    ADD_TEST(suite, cancelling_at_any_moment_harms_no_later_call);
    ADD_TEST(suite, a_child_does_not_wait_for_its_parents_future);
    ADD_TEST(suite, steps_run_inside_the_wait_or_not_at_all);
    return run_named_tests(suite);
}
