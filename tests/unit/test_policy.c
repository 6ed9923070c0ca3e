// When jobs are shared. The history's times are set directly, so that nothing here depends on the machine's speed.
#include "runtime/sched/policy.h"
#include "tests/support/harness.h"

enum { MICROSECOND = 1000, MILLISECOND = 1000000 };

START_TEST(width_grows_with_cost) {
    ck_assert_int_eq(policy_width(8, 8, 100, 0), 1);
    ck_assert_int_eq(policy_width(8, 8, 100, MICROSECOND), 1);
    ck_assert_int_eq(policy_width(8, 8, 100, 3 * MICROSECOND), 4);
    ck_assert_int_eq(policy_width(8, 8, 100, MILLISECOND), 8);
    ck_assert_int_eq(policy_width(8, 8, 3, INT64_MAX), 3);
    ck_assert_int_lt(policy_width(128, 128, 1000, 100 * MICROSECOND), 64);
    ck_assert_int_eq(policy_width(128, 128, 1000, MILLISECOND), 128);
}
END_TEST

START_TEST(only_long_jobs_get_more_threads_than_cores) {
    ck_assert_int_eq(policy_width(16, 2, 1000, MILLISECOND), 2);
    ck_assert_int_eq(policy_width(16, 2, 1000, 100 * MILLISECOND), 16);
}
END_TEST

START_TEST(sleepers_are_woken_for_large_jobs_and_streaks) {
    History history = {0};
    ck_assert(policy_shares(&history, MILLISECOND, true));
    ck_assert(policy_shares(&history, 30 * MICROSECOND, false));
    ck_assert(!policy_shares(&history, 30 * MICROSECOND, true));
    history.streak_expiry = 0;
    ck_assert(!policy_shares(&history, 30 * MICROSECOND, true));
    history.streak_expiry = INT64_MAX;
    ck_assert(policy_shares(&history, 30 * MICROSECOND, true));
}
END_TEST

START_TEST(repeated_stalls_keep_small_jobs_inline_for_a_while) {
    History history = {0};
    policy_note_stall(&history, 10 * MICROSECOND, MILLISECOND);
    ck_assert(policy_shares(&history, 10 * MICROSECOND, false));
    history.last_stall = INT64_MAX;
    policy_note_stall(&history, 10 * MICROSECOND, MILLISECOND);
    history.rest_end = INT64_MAX;
    ck_assert(!policy_shares(&history, 10 * MICROSECOND, false));
    ck_assert(policy_shares(&history, MILLISECOND, false));
    history.rest_end = 0;
    ck_assert(policy_shares(&history, 10 * MICROSECOND, false));
}
END_TEST

int main(void) {
    Suite *suite = suite_create("policy");
    ADD_TEST(suite, width_grows_with_cost);
    ADD_TEST(suite, only_long_jobs_get_more_threads_than_cores);
    ADD_TEST(suite, sleepers_are_woken_for_large_jobs_and_streaks);
    ADD_TEST(suite, repeated_stalls_keep_small_jobs_inline_for_a_while);
    return run_named_tests(suite);
}
