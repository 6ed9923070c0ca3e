// Every entry point works from a thread with a tiny stack, with programs that need a deep one.
#include "lib/base/stack.h"
#include "plica_blocks.h"
#include "plica_build.h"
#include "tests/support/guest.h"
#include "tests/support/inspection.h"

#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

// AArch64 allows no thread less than 128 KiB, and the sanitizers' frames are large.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
enum { TINY_STACK = 32 << 10 };
#else
enum { TINY_STACK = 128 << 10 };
#endif

enum { LENGTH = 100000 };

static void on_tiny_stack(void *(*run)(void *), void *state) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, TINY_STACK), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, run, state), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static const char *repeated(const char *text, int count) {
    const char *result = "";
    while (count--)
        result = FORMAT("%s%s", result, text);
    return result;
}

static int64_t *counting(void) {
    static int64_t items[LENGTH];
    for (int at = 0; at < LENGTH; at++)
        items[at] = at;
    return items;
}

// ---- Every way to compile and to run ----

typedef struct Trial {
    const char *text; // from i64[n] to i64
    int64_t expected;
    plica_options options;
} Trial;

static void ignore_future(void *user, plica_future *future) {
    (void)user, (void)future;
}

static void call_every_way(const plica_function *function, int64_t expected) {
    int64_t totals[4] = {0};
    plica_array arg = PLICA_ARRAY(counting(), LENGTH), last = PLICA_SCALAR(&totals[3]);
    plica_future *future;
    EXPECT_OK(plica_call(function, &arg, 1, (plica_array[]){PLICA_SCALAR(&totals[0])}, 1));
    EXPECT_OK(plica_call(function, &arg, 1, (plica_array[]){PLICA_SCALAR(&totals[1])}, 1));
    EXPECT_OK(
        plica_call_cancellable(function, &arg, 1, (plica_array[]){PLICA_SCALAR(&totals[2])}, 1, ignore_future, NULL));
    EXPECT_OK(plica_submit(function, &arg, 1, &last, 1, &future));
    EXPECT_OK(plica_wait(future));
    for (int at = 0; at < COUNT_OF(totals); at++)
        ck_assert_int_eq(totals[at], expected);
}

static void *run_trial(void *state) {
    const Trial *trial = state;
    plica_context *context = must_create(trial->options);
    plica_program *program = must_compile_in(context, trial->text);
    const plica_function *function = plica_function_at(program, 0);
    call_every_way(function, trial->expected);
    EXPECT_OK(plica_prepare(function));
    for (plica_listing listing = PLICA_PLAN; listing <= PLICA_ASSEMBLY; listing++) {
        char *text;
        EXPECT_OK(plica_explain(function, listing, &text));
        free(text);
    }
    plica_program_free(program);
    plica_context_free(context);
    return NULL;
}

static const char INLINING[] = "fn h(v, k) { if k == 0 { v } else { max(h(v, k - 1), v - k) } }"
                               "export fn f(x: i64[n]) -> i64 { sum(map(x, |v| h(v, 240))) }";
static const int64_t TOTAL = (int64_t)LENGTH * (LENGTH - 1) / 2;

START_TEST(deep_inlining) {
    on_tiny_stack(run_trial, &(Trial){INLINING, TOTAL, {.cache = scratch_folder()}});
}
END_TEST

START_TEST(deep_branches_between_kernels) {
    const char *text =
        FORMAT("fn h(x, k) { if k == 0 { sum(x) } else { %s h(x, k - 1) %s } }"
               "export fn f(x: i64[n]) -> i64 { h(x, 60) }",
               "if x[k] > 0 { if x[k + 1] > 0 { if x[k + 2] > 0 { if x[k + 3] > 0 {", repeated("} else { 0 }", 4));
    on_tiny_stack(run_trial, &(Trial){text, TOTAL});
}
END_TEST

static const char SORTING[] = "export fn f(x: i64[n]) -> i64 {"
                              "    sum(sort(1 << x % 60)[0:9]) + i64(sort(i32(n - x))[0])"
                              "        + bincount(x % 7, 7)[6] }";

START_TEST(sorts_and_counts) {
    on_tiny_stack(run_trial, &(Trial){SORTING, 9 + 1 + LENGTH / 7});
}
END_TEST

enum { READS = 1500, WINDOWS = LENGTH / 1000 };

static void *add_up_windows(void *program) {
    int64_t total = 0;
    plica_array args[] = {PLICA_ARRAY(counting(), LENGTH)}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(total, (int64_t)READS * WINDOWS * (READS + WINDOWS - 2) / 2);
    return NULL;
}

// Each read keeps a few values of its own on the stack. The second program finds its code on disk.
START_TEST(a_kernel_with_a_large_frame) {
    const char *reads = "", *folder = scratch_folder();
    for (int at = 0; at < READS; at++)
        reads = FORMAT("%s s += x[i + %d];", reads, at);
    const char *text =
        FORMAT("export fn f(x: i64[n]) -> i64 { sum(generate(n / 1000, |i| { var s = 0; %s s })) }", reads);
    for (int round = 0; round < 2; round++) {
        plica_context *context = must_create((plica_options){.cache = folder});
        plica_program *program = must_compile_in(context, text);
        on_tiny_stack(add_up_windows, program);
        int64_t frame_bytes = latest_launch(program, 0)->entry->frame_bytes;
        ck_assert_int_gt(frame_bytes, USUAL_FRAME);
        ck_assert_int_eq(jit_counts(engine_of(program)->jit).compiled == 0, round);
        plica_program_free(program);
        plica_context_free(context);
    }
}
END_TEST

typedef struct HostTask {
    plica_task *run;
    void *state;
    int index;
} HostTask;

static void *run_task(void *state) {
    const HostTask *task = state;
    task->run(task->state, task->index);
    return NULL;
}

static void run_on_tiny_threads(void *user, int count, plica_task *run, void *state) {
    (void)user;
    for (int index = 0; index < count; index++)
        on_tiny_stack(run_task, &(HostTask){run, state, index});
}

START_TEST(a_hosts_threads) {
    run_trial(&(Trial){SORTING, 9 + 1 + LENGTH / 7, {.threads = 2, .host = &(plica_host){run_on_tiny_threads}}});
}
END_TEST

// ---- Streams and the builder ----

static void *stream_deeply(void *state) {
    plica_program *program = must_compile_in(NULL, INLINING);
    const plica_function *function = plica_function_at(program, 0);
    int64_t total = 0;
    plica_array chunk = PLICA_ARRAY(counting(), LENGTH), result = PLICA_SCALAR(&total);
    plica_part arg_part = PLICA_BLOCK, result_part;
    plica_stream *stream;
    EXPECT_OK(plica_stream_parts(function, &arg_part, &result_part));
    EXPECT_OK(plica_stream_open(function, &arg_part, &result_part, &stream));
    EXPECT_OK(plica_stream_push(stream, &chunk, 1, &result, 1));
    EXPECT_OK(plica_stream_finish(stream, &chunk, 1, &result, 1));
    ck_assert_int_eq(total, TOTAL);
    plica_stream_close(stream);
    plica_program_free(program);
    return state;
}

START_TEST(a_stream) {
    on_tiny_stack(stream_deeply, NULL);
}
END_TEST

static void *build_deeply(void *type) {
    plica_builder *builder = plica_build_begin();
    plica_value *value = plica_build_parameter(builder, "x", "i64[n]");
    for (int depth = 0; depth < 200; depth++)
        value = plica_build_apply(builder, "abs", &value, 1);
    plica_build_export(builder, "f", type, plica_build_apply(builder, "sum", &value, 1));
    plica_program *program;
    EXPECT_OK(plica_build_finish(builder, NULL, &program));
    call_every_way(plica_function_at(program, 0), TOTAL);
    plica_program_free(program);
    return NULL;
}

START_TEST(the_builder) {
    on_tiny_stack(build_deeply, FORMAT("%si64%s", repeated("(", 200), repeated(")", 200)));
}
END_TEST

// ---- The host's own stack ----

static bool is_on_threads_stack(void) {
    pthread_attr_t attributes;
    void *low;
    size_t bytes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)low < bytes;
}

static plica_status reenter(void *user, const plica_array *args, int arg_count, plica_array *results, int count) {
    (void)args, (void)arg_count, (void)count;
    *(int64_t *)results->data = is_on_threads_stack() && squares_are_right(user) && is_on_threads_stack();
    return PLICA_OK;
}

static void *call_back(void *state) {
    plica_program *inner = must_compile_in(NULL, SQUARES);
    EXPECT_OK(plica_bind(NULL, "reenter", reenter, inner));
    plica_program *outer = must_compile_in(
        NULL, "extern fn reenter(n: i64) -> i64; export fn f(x: i64[n]) -> i64 { reenter(n) + sum(x) }");
    call_every_way(plica_function_at(outer, 0), TOTAL + 1);
    plica_program_free(outer);
    plica_program_free(inner);
    return state;
}

START_TEST(a_bound_step_runs_on_the_hosts_stack) {
    on_tiny_stack(call_back, NULL);
}
END_TEST

#ifndef __SANITIZE_ADDRESS__ // which warns of swapcontext()
static bool coroutine_ended;

static void run_as_coroutine(void) {
    run_trial(&(Trial){INLINING, TOTAL});
    coroutine_ended = true;
}

START_TEST(a_coroutine) {
    static char stack[TINY_STACK];
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, run_as_coroutine, 0);
    swapcontext(&outside, &inside);
    ck_assert(coroutine_ended);
}
END_TEST
#endif

static plica_status descend(void *state) {
    enum { FRAME = 1 << 20 };
    int *levels = state;
    volatile char frame[FRAME];
    for (int at = FRAME - 1; at >= 0; at -= 1024)
        frame[at] = 0;
    plica_status status = --*levels ? descend(levels) : PLICA_ERROR_ASSERT;
    return frame[FRAME - 1] ? PLICA_OK : status;
}

START_TEST(work_gets_as_much_as_it_asks_for) {
    int levels = 20;
    ck_assert_int_eq(run_with_stack(21 << 20, descend, &levels), PLICA_ERROR_ASSERT);
    ck_assert_int_eq(levels, 0);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("stacks");
    ADD_TEST(suite, deep_inlining);
    ADD_TEST(suite, deep_branches_between_kernels);
    ADD_TEST(suite, sorts_and_counts);
    ADD_TEST(suite, a_kernel_with_a_large_frame);
    ADD_TEST(suite, a_hosts_threads);
    ADD_TEST(suite, a_stream);
    ADD_TEST(suite, the_builder);
    ADD_TEST(suite, a_bound_step_runs_on_the_hosts_stack);
#ifndef __SANITIZE_ADDRESS__
    ADD_TEST(suite, a_coroutine);
#endif
    ADD_TEST(suite, work_gets_as_much_as_it_asks_for);
    return run_named_tests(suite);
}
