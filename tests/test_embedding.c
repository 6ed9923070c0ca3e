// Plica as a guest: the host's threads and memory, fork(), signals and the floating-point mode.
// What needs other software is in tests/hosts.
#include "tests/support/guest.h"

#include <fenv.h>
#include <link.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// ---- The host's threads ----

static void run_backwards(void *user, int count, plica_task *task, void *state) {
    ++*(int *)user;
    while (count--)
        task(state, count);
}

typedef struct Task {
    plica_task *run;
    void *state;
    int index;
    pthread_t thread;
} Task;

// The host's threads need not be in the default mode, and must get theirs back.
static void *run_task(void *state) {
    const Task *task = state;
    fesetround(FE_UPWARD);
    task->run(task->state, task->index);
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    return NULL;
}

static void run_on_new_threads(void *user, int count, plica_task *run, void *state) {
    ++*(int *)user;
    Task tasks[count];
    for (int index = 0; index < count; index++) {
        tasks[index] = (Task){run, state, index};
        pthread_create(&tasks[index].thread, NULL, run_task, &tasks[index]);
    }
    for (int index = 0; index < count; index++)
        pthread_join(tasks[index].thread, NULL);
}

static const char EVERY_SKELETON[] =
    "export fn f() -> (f64, f64[_], f64[_], f64[_], i64[_]) {"
    "    let x = compute(generate(300000, |i| sin(f64(i)) / 3.0));"
    "    (sum(x), scan(x, |a, b| a + b), filter(x, |v| v > 0.0), sort(x), histogram(x, -1.0, 1.0, 16)) }";

static void run_skeletons(const plica_host *host, Fenced *results) {
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.threads = host ? 3 : 1, .host = host}, EVERY_SKELETON, &program));
    EXPECT_OK(call_allocating(program, &(Fenced){0}, results));
    plica_program_free(program);
}

START_TEST(a_hosts_parallel_for_gives_the_same_bits) {
    int regions = 0;
    Fenced own = {0}, hosted = {0};
    run_skeletons(NULL, &own);
    run_skeletons(&(plica_host){_i ? run_on_new_threads : run_backwards, .user = &regions}, &hosted);
    const char *difference = fenced_difference(&own, &hosted);
    ck_assert_msg(!difference, "%s", difference);
    ck_assert_int_ge(regions, 5);
    fenced_free(&own);
    fenced_free(&hosted);
}
END_TEST

START_TEST(a_hosted_context_starts_no_threads) {
    int regions = 0, before = thread_count();
    plica_program *program;
    EXPECT_OK(compile_with_options(
        (plica_options){.threads = 4, .host = &(plica_host){run_backwards, .user = &regions}}, SQUARES, &program));
    ck_assert(squares_are_right(program) && regions > 0);
    ck_assert_int_eq(thread_count(), before);
    plica_program_free(program);
}
END_TEST

// ---- The host's memory ----

typedef struct Ledger {
    _Atomic size_t bytes; // written by any thread
    bool refuses;
} Ledger;

static void *allocate(void *user, size_t bytes, size_t alignment) {
    Ledger *ledger = user;
    ledger->bytes += ledger->refuses ? 0 : bytes;
    return ledger->refuses ? NULL : aligned_alloc(alignment, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
    ((Ledger *)user)->bytes -= bytes;
    free(memory);
}

static const char ONES[] = "export fn f(n: i64) -> f64[n] { generate(n, |i| 1.0) }";

static plica_status make_ones(const plica_program *program, int64_t n, plica_array *result) {
    return plica_call(plica_function_at(program, 0), (plica_array[]){PLICA_SCALAR(&n)}, 1, result, 1);
}

START_TEST(a_hosts_allocator_gets_everything_back) {
    Ledger ledger = {0};
    plica_context *context = must_create((plica_options){.host = &(plica_host){NULL, allocate, release, &ledger}});
    plica_program *program = must_compile_in(context, ONES);
    plica_array result = {.flags = PLICA_ALLOCATE};
    EXPECT_OK(make_ones(program, 1 << 20, &result));
    plica_array_release(&result);
    ck_assert_uint_ge(ledger.bytes, 8 << 20); // kept for reuse
    EXPECT_OK(plica_context_trim(context));
    ck_assert_uint_eq(ledger.bytes, 0);
    ledger.refuses = true;
    EXPECT_STATUS(make_ones(program, 1 << 20, &result), PLICA_ERROR_MEMORY);
    ledger.refuses = false;
    EXPECT_OK(make_ones(program, 10, &result));
    plica_program_free(program);
    plica_context_free(context);
    plica_array_release(&result);
    ck_assert_uint_eq(ledger.bytes, 0);
    EXPECT_STATUS(plica_context_create(&(plica_options){.host = &(plica_host){.allocate = allocate}}, &context),
                  PLICA_ERROR_ARGUMENT);
}
END_TEST

START_TEST(more_than_the_machine_has_is_an_error) {
    plica_program *program = must_compile_in(NULL, ONES);
    int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    EXPECT_STATUS(make_ones(program, machine / 8 + 1, &(plica_array){.flags = PLICA_ALLOCATE}), PLICA_ERROR_MEMORY);
    plica_program_free(program);
}
END_TEST

START_TEST(a_short_result_holds_little_memory) {
    plica_program *program = must_compile_in(NULL, "export fn f(n: i64) -> i64[_] { dedup(sort(iota(n) % 5)) }");
    for (int64_t n = 10; n <= 1000000; n *= 10) {
        plica_array result = {.flags = PLICA_ALLOCATE};
        EXPECT_OK(plica_call(plica_function_at(program, 0), (plica_array[]){PLICA_SCALAR(&n)}, 1, &result, 1));
        ck_assert(result.shape[0] == 5 && ((int64_t *)result.data)[4] == 4);
        ck_assert_int_le(result.capacity, 64);
        plica_array_release(&result);
    }
    plica_program_free(program);
}
END_TEST

// ---- fork() and signals ----

static bool compiles_and_runs(void) {
    plica_program *program;
    bool right = !plica_compile(NULL, SQUARES, &program) && squares_are_right(program);
    plica_program_free(program);
    return right;
}

static atomic_bool is_over; // set by the test's thread

static void *keep_compiling(void *state) {
    while (!is_over)
        ck_assert(compiles_and_runs());
    return state;
}

static bool works_in_child(void *inherited) {
    return squares_are_right(inherited) && compiles_and_runs();
}

// ASan's allocator can itself be left locked by a fork, so there the parent stays quiet.
START_TEST(a_child_works_whatever_its_parent_was_doing) {
#ifdef __SANITIZE_ADDRESS__
    is_over = true;
#endif
    setenv("PLICA_THREADS", "3", true);
    plica_program *program =
        must_compile_in(NULL, "export fn f(n: i64) -> i64 { sum(generate(n, |i| (i + 1) * i - i)) }");
    pthread_t thread;
    ck_assert(squares_are_right(program) && pthread_create(&thread, NULL, keep_compiling, NULL) == 0);
    for (int round = 0; round < 15; round++)
        ck_assert(child_succeeded(start_child(works_in_child, program)));
    is_over = true;
    pthread_join(thread, NULL);
    plica_program_free(program);
}
END_TEST

static bool makes_a_cached_context(void *folder) {
    plica_context *context;
    alarm(60);
    bool made = !plica_context_create(&(plica_options){.threads = 1, .cache = folder}, &context);
    plica_context_free(context);
    return made;
}

static pthread_barrier_t meeting;

static int linger_in_loader(struct dl_phdr_info *object, size_t size, void *state) {
    (void)object, (void)size, (void)state;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return true;
}

static void *hold_loaders_lock(void *state) {
    dl_iterate_phdr(linger_in_loader, NULL);
    return state;
}

// Any thread that unwinds its stack may hold that lock.
START_TEST(a_child_needs_no_lock_of_the_loaders) {
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    ck_assert_int_eq(pthread_create(&thread, NULL, hold_loaders_lock, NULL), 0);
    pthread_barrier_wait(&meeting);
    pid_t child = start_child(makes_a_cached_context, (void *)scratch_folder());
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    ck_assert(child_succeeded(child));
}
END_TEST

typedef struct Handlers {
    void (*of[NSIG])(int);
} Handlers;

static Handlers current_handlers(void) {
    Handlers handlers = {0};
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        handlers.of[number] = sigaction(number, NULL, &action) == 0 ? action.sa_handler : NULL;
    return handlers;
}

START_TEST(handlers_are_left_alone) {
    Handlers before = current_handlers();
    ck_assert(compiles_and_runs());
    Handlers after = current_handlers();
    ck_assert_mem_eq(&before, &after, sizeof before);
}
END_TEST

// SIGUSR1 ends the process if any thread takes it.
START_TEST(no_thread_of_the_librarys_takes_a_signal) {
    plica_program *program = must_compile(
        2, "export fn f() -> i64 { sum(generate(1 << 20, |i| { var k = i + 1; while k > 0 { k |= 1; } k })) }");
    plica_array result = PLICA_SCALAR(&(int64_t){0});
    plica_future *future;
    int threads = thread_count(), number;
    EXPECT_OK(plica_submit(plica_function_at(program, 0), NULL, 0, &result, 1, &future));
    while (thread_count() < threads + 2)
        usleep(1000);
    sigset_t user;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &user, NULL);
    ck_assert(kill(getpid(), SIGUSR1) == 0 && sigwait(&user, &number) == 0);
    plica_cancel(future);
    EXPECT_STATUS(plica_wait(future), PLICA_ERROR_CANCELLED);
    plica_program_free(program);
}
END_TEST

// ---- The floating-point mode ----

START_TEST(traps_and_flags_stay_the_hosts) {
    plica_program *program = must_compile(
        2, "export fn f(x: f64) -> (f64, f64) { (cbrt(x) + log(x - x), sum(generate(99999, |i| x / f64(i)))) }");
    double x = 2, first, second;
    plica_array arg = PLICA_SCALAR(&x), results[] = {PLICA_SCALAR(&first), PLICA_SCALAR(&second)};
    plica_future *future;
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    int traps = fegetexcept();
    plica_status called = plica_call(plica_function_at(program, 0), &arg, 1, results, 2);
    plica_status submitted = plica_submit(plica_function_at(program, 0), &arg, 1, results, 2, &future);
    plica_status waited = plica_wait(future);
    plica_program_free(program);
    bool untouched = fegetexcept() == traps && !fetestexcept(FE_ALL_EXCEPT);
    fesetenv(FE_DFL_ENV);
    ck_assert(!called && !submitted && !waited && untouched && isinf(first) && isinf(second));
}
END_TEST

int main(void) {
    Suite *suite = suite_create("embedding");
    add_named_test(suite, "a parallel-for that runs backwards", a_hosts_parallel_for_gives_the_same_bits, 0);
    add_named_test(suite, "a parallel-for on new threads", a_hosts_parallel_for_gives_the_same_bits, 1);
    ADD_TEST(suite, a_hosted_context_starts_no_threads);
    ADD_TEST(suite, a_hosts_allocator_gets_everything_back);
    ADD_TEST(suite, more_than_the_machine_has_is_an_error);
    ADD_TEST(suite, a_short_result_holds_little_memory);
    ADD_TEST(suite, a_child_works_whatever_its_parent_was_doing);
    ADD_TEST(suite, a_child_needs_no_lock_of_the_loaders);
    ADD_TEST(suite, handlers_are_left_alone);
    ADD_TEST(suite, no_thread_of_the_librarys_takes_a_signal);
    ADD_TEST(suite, traps_and_flags_stay_the_hosts);
    return run_named_tests(suite);
}
