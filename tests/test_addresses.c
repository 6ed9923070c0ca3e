// The library within a process's limits on addresses and mappings.
#include "lib/base/reserve.h"
#include "tests/support/guest.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static int mappings(void) {
    int lines = 0;
    for (const char *byte = read_test_file("/proc/self/maps"); *byte; byte++)
        lines += *byte == '\n';
    return lines;
}

// Each kernel has constants, and calls a maths function. Freeing every other one leaves holes.
START_TEST(kernels_share_mappings) {
#ifdef __SANITIZE_ADDRESS__ // whose allocator makes some
    enum { COUNT = 60, MOST_NEW = COUNT / 2 };
#else
    enum { COUNT = 60, MOST_NEW = 5 };
#endif
    plica_program *programs[COUNT];
    int before = 0;
    for (int at = 0; at < COUNT; at++) {
        programs[at] = must_compile_in(NULL, FORMAT("export fn f(x: f64[n]) -> f64[n] { cbrt(x) * %d.5 }", at));
        EXPECT_OK(plica_prepare(plica_function_at(programs[at], 0)));
        before = at ? before : mappings();
    }
    for (int at = 0; at < COUNT; at += 2)
        plica_program_free(programs[at]);
    ck_assert_int_le(mappings() - before, MOST_NEW);
    for (int at = 1; at < COUNT; at += 2) {
        double x[] = {8, 8}, y[2];
        EXPECT_OK(plica_call(plica_function_at(programs[at], 0), (plica_array[]){PLICA_ARRAY(x, 2)}, 1,
                             (plica_array[]){PLICA_ARRAY(y, 2)}, 1));
        ck_assert_double_eq(y[1], 2 * at + 1);
        plica_program_free(programs[at]);
    }
}
END_TEST

// AddressSanitizer takes terabytes of addresses, and ends the process when it is refused more.
#ifndef __SANITIZE_ADDRESS__

static const int64_t MEBIBYTE = 1 << 20;

static int64_t addresses_in_use(void) {
    return strtoll(read_test_file("/proc/self/statm"), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void limit_addresses(rlim_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0, "cannot limit addresses");
}

static void leave_addresses(int64_t bytes) {
    limit_addresses((rlim_t)(addresses_in_use() + bytes));
}

static plica_status make_and_drop(const plica_program *program, int64_t n) {
    plica_array result = {.flags = PLICA_ALLOCATE};
    plica_status status = plica_call(plica_function_at(program, 0), (plica_array[]){PLICA_SCALAR(&n)}, 1, &result, 1);
    plica_array_release(&result);
    return status;
}

static const char BYTES[] = "export fn f(n: i64) -> u8[n] { u8(iota(n)) }";

static void *allocate(void *user, size_t bytes, size_t alignment) {
    (void)user;
    return aligned_alloc(alignment, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
    (void)user, (void)bytes;
    free(memory);
}

// The memory is kept by the compiling context, by another, or by the first from its host's allocator.
START_TEST(kept_memory_goes_to_llvm) {
    plica_host host = {NULL, allocate, release};
    plica_context *own = must_create((plica_options){.threads = 1, .host = _i == 2 ? &host : NULL});
    plica_context *other = must_create((plica_options){.threads = 1});
    plica_program *large = must_compile_in(_i == 1 ? other : own, BYTES), *squares = must_compile_in(own, SQUARES);
    EXPECT_OK(make_and_drop(large, 64 * MEBIBYTE));
    leave_addresses(-16 * MEBIBYTE);
    bool is_right = squares_are_right(squares);
    limit_addresses(RLIM_INFINITY);
    ck_assert_msg(is_right, "%s", plica_last_error());
}
END_TEST

// Each step either works or says MEMORY, at every amount of room up to enough.
static void *compile_in_shortage(void *folder) {
    const char *text = "export fn f(n: i64) -> f64[n] { cumsum(normal(1, iota(n))) }";
    int refusals = 0;
    plica_status status = PLICA_ERROR_MEMORY;
    for (int64_t room = 0; status; room += room / 4 + MEBIBYTE / 16) {
        plica_context *context = NULL;
        plica_program *program = NULL;
        give_back_memory();
        leave_addresses(room);
        status = plica_context_create(&(plica_options){.threads = 2, .cache = folder}, &context);
        status = status ? status : plica_compile(context, text, &program);
        status = status ? status : make_and_drop(program, 100000);
        plica_program_free(program);
        plica_context_free(context);
        limit_addresses(RLIM_INFINITY);
        REQUIRE(!status || (status == PLICA_ERROR_MEMORY && room < 256 * MEBIBYTE), "%s", plica_last_error());
        refusals += status != PLICA_OK;
    }
    ck_assert_int_gt(refusals, 0);
    return NULL;
}

// The second round finds the code on disk.
START_TEST(llvm_is_not_entered_without_a_reserve) {
    void *folder = (void *)scratch_folder();
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        if (_i)
            ck_assert(!pthread_create(&thread, NULL, compile_in_shortage, folder) && !pthread_join(thread, NULL));
        else
            compile_in_shortage(folder);
    }
}
END_TEST

START_TEST(freeing_survives_a_shortage) {
    plica_context *context = must_create((plica_options){.threads = 1});
    plica_program *program = must_compile_in(context, SQUARES);
    ck_assert(squares_are_right(program));
    give_back_memory();
    leave_addresses(0);
    plica_program_free(program);
    limit_addresses(RLIM_INFINITY);
    program = must_compile_in(context, SQUARES);
    ck_assert(squares_are_right(program));
    plica_program_free(program);
    plica_context_free(context);
}
END_TEST

// The lambda has scratch, which each worker allocates for itself.
START_TEST(workers_take_a_small_share_of_addresses) {
    const char *text = "export fn f(n: i64) -> i64[n] { generate(n, |i| sum(sort(iota(200 + i % 2) * i % 101))) }";
    plica_program *program = must_compile_in(must_create((plica_options){.threads = 128}), text);
    EXPECT_OK(plica_prepare(plica_function_at(program, 0)));
    int64_t before = addresses_in_use();
    leave_addresses(1024 * MEBIBYTE);
    EXPECT_OK(make_and_drop(program, 500000));
    limit_addresses(RLIM_INFINITY);
    ck_assert_int_gt(thread_count(), 16);
    ck_assert_int_le(addresses_in_use() - before, 80 * MEBIBYTE);
}
END_TEST

START_TEST(the_pool_keeps_a_quarter_of_the_addresses_at_most) {
    plica_program *program = must_compile_in(must_create((plica_options){.threads = 1}), BYTES);
    EXPECT_OK(make_and_drop(program, 1));
    int64_t before = addresses_in_use(), bytes = before / 2;
    leave_addresses(bytes + 32 * MEBIBYTE);
    for (int round = 0; round < 3; round++)
        EXPECT_OK(make_and_drop(program, bytes));
    limit_addresses(RLIM_INFINITY);
    ck_assert_int_lt(addresses_in_use() - before, bytes);
}
END_TEST

#endif

int main(void) {
    Suite *suite = suite_create("addresses");
    ADD_TEST(suite, kernels_share_mappings);
#ifndef __SANITIZE_ADDRESS__
    ADD_TEST_FOR_EACH(suite, kept_memory_goes_to_llvm, 3);
    ADD_TEST_FOR_EACH(suite, llvm_is_not_entered_without_a_reserve, 2);
    ADD_TEST(suite, freeing_survives_a_shortage);
    ADD_TEST(suite, workers_take_a_small_share_of_addresses);
    ADD_TEST(suite, the_pool_keeps_a_quarter_of_the_addresses_at_most);
#endif
    return run_named_tests(suite);
}
