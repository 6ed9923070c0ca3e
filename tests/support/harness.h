// What the test programs share around Check: named tests, settings from the environment, and scratch text.
#ifndef PLICA_TESTS_HARNESS_H
#define PLICA_TESTS_HARNESS_H

#include "lib/base/list.h"

#include <check.h>
#include <sys/types.h>

// Unlike ck_assert_msg(), this costs nothing when it holds, and evaluates its message only when it does not.
#define REQUIRE(condition, ...)        \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

// Memory that lasts as long as the test. Only for the test's own thread.
extern Arena test_arena;

#define FORMAT(...) arena_format(&test_arena, __VA_ARGS__)

// The whole of a file, or the end of the program.
const char *read_test_file(const char *path);

// The number in the environment variable `name`, or else `otherwise`.
int64_t integer_setting(const char *name, int64_t otherwise);

// Adds `test`, with `_i` set to `index`, under a name of its own, so that even a crash says what was running.
// The test is left out if PLICA_TEST is set and is no part of `name`. Of PLICA_SHARDS processes, each adds its own
// share of the tests, going by PLICA_SHARD.
void add_named_test(Suite *suite, const char *name, const TTest *test, int index);

#define ADD_TEST(suite, test) add_named_test(suite, #test, test, 0)

// Once for each `_i` below `count`.
#define ADD_TEST_FOR_EACH(suite, test, count)        \
    for (int index_ = 0; index_ < (count); index_++) \
    add_named_test(suite, FORMAT(#test " %d", index_), test, index_)

// If the test crashes before it notes anything else, its report begins with `what`.
void note_progress(const char *what);

// fork(). ASan's allocator stays locked in the child if another thread was in it, as one that is starting may be. So
// under ASan this first gives the others up to a second to fall asleep.
pid_t fork_test(void);

// Returns the exit status for main().
int run_named_tests(Suite *suite);

// The same with a cache of kernels that lasts for the run, for tests that compile each program in several contexts.
int run_sharing_kernels(Suite *suite);

#endif
