// Arenas, lists, sums on sizes, and error messages.
#include "lib/base/error.h"
#include "lib/base/numbers.h"
#include "lib/base/setting.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <stdalign.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

START_TEST(allocations_are_zeroed_aligned_and_apart) {
    enum { COUNT = 200 };
    Arena arena = {0};
    unsigned char *blocks[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        blocks[i] = arena_allocate(&arena, i * i);
        REQUIRE((uintptr_t)blocks[i] % alignof(max_align_t) == 0, "block %zu is not aligned", i);
        for (size_t at = 0; at < i * i; at++)
            REQUIRE(blocks[i][at] == 0, "block %zu is not zeroed", i);
        memset(blocks[i], (int)i, i * i);
    }
    for (size_t i = 1; i < COUNT; i++)
        REQUIRE(blocks[i][0] == i && blocks[i][i * i - 1] == i, "block %zu was overwritten", i);
    arena_free(&arena);
    ck_assert_ptr_null(arena.chunks);
}
END_TEST

#ifdef __SANITIZE_ADDRESS__
START_TEST(the_sanitizer_sees_past_each_allocation) {
    for (size_t bytes = 1; bytes < 20000; bytes += bytes < 64 ? 1 : 999) {
        char *memory = arena_allocate(&test_arena, bytes);
        arena_allocate(&test_arena, 1);
        REQUIRE(!__asan_region_is_poisoned(memory, bytes) && __asan_address_is_poisoned(memory + bytes), "%zu", bytes);
    }
}
END_TEST
#endif

START_TEST(copies_and_formats_end_with_a_zero) {
    ck_assert_str_eq(arena_copy(&test_arena, "abcdef", 3), "abc");
    ck_assert_str_eq(arena_copy(&test_arena, NULL, 0), "");
    ck_assert_uint_eq(strlen(FORMAT("%*d", 100000, 7)), 100000);
}
END_TEST

static void fail_with_shape(void *arena) {
    arena_fail(arena, PLICA_ERROR_SHAPE);
}

static void recover_and_fail_again(void *arena) {
    arena_fail(arena, arena_try(arena, fail_with_shape, arena) == PLICA_ERROR_SHAPE ? PLICA_ERROR_INDEX : PLICA_OK);
}

static void allocate_a_little(void *arena) {
    arena_allocate(arena, 8);
}

START_TEST(a_failure_ends_only_the_innermost_try) {
    Arena arena = {0};
    ck_assert_int_eq(arena_try(&arena, recover_and_fail_again, &arena), PLICA_ERROR_INDEX);
    ck_assert_ptr_null(arena.escape);
    ck_assert_int_eq(arena_try(&arena, allocate_a_little, &arena), PLICA_OK);
    arena_free(&arena);
}
END_TEST

START_TEST(lists_keep_their_items_as_they_grow) {
    LIST(int) list = {0};
    for (int i = 0; i < 1000; i++)
        PUSH(&test_arena, list, 3 * i);
    int next = 0;
    EACH (item, list)
        REQUIRE(item_at == next++ && item == 3 * item_at, "item %d is %d", item_at, item);
    ck_assert_int_eq(next, 1000);
    EACH_REVERSED (item, list) {
        REQUIRE(item == 3 * --next, "item %d is %d", item_at, item);
        if (item_at == 500)
            break;
    }
    ck_assert_int_eq(next, 500);
}
END_TEST

START_TEST(sums_on_sizes_do_not_overflow) {
    ck_assert_int_eq(divide_up(0, 7), 0);
    ck_assert_int_eq(divide_up(INT64_MAX, 2), INT64_C(1) << 62);
    ck_assert_int_eq(round_up(64, 64), 64);
    ck_assert_int_eq(round_up(65, 64), 128);
    ck_assert_int_eq(saturating_product(INT64_C(1) << 31, INT64_C(1) << 31), INT64_C(1) << 62);
    ck_assert_int_eq(saturating_product(INT64_C(1) << 31, INT64_C(1) << 32), INT64_MAX);
    ck_assert_int_eq(saturating_product(INT64_MAX, 0), 0);
}
END_TEST

START_TEST(an_empty_setting_is_unset) {
    setenv("PLICA_EXAMPLE", "", true);
    ck_assert(!setting("PLICA_EXAMPLE") && !setting_is_on("PLICA_EXAMPLE"));
    setenv("PLICA_EXAMPLE", "0", true);
    ck_assert(setting("PLICA_EXAMPLE") && !setting_is_on("PLICA_EXAMPLE"));
    setenv("PLICA_EXAMPLE", "yes", true);
    ck_assert(setting_is_on("PLICA_EXAMPLE"));
}
END_TEST

START_TEST(a_switch_takes_the_usual_words) {
    static const char *const off[] = {"0", "off", "OFF", "No", "false", "FALSE", "none"};
    static const char *const on[] = {"1", "on", "ON", "Yes", "true"}, *const names[] = {"offset", "./0", "o", "10"};
    for (int at = 0; at < COUNT_OF(off); at++)
        ck_assert(means_off(off[at]) && !means_on(off[at]));
    for (int at = 0; at < COUNT_OF(on); at++)
        ck_assert(means_on(on[at]) && !means_off(on[at]));
    for (int at = 0; at < COUNT_OF(names); at++)
        ck_assert(!means_on(names[at]) && !means_off(names[at]));
}
END_TEST

START_TEST(a_message_shows_its_line_and_caret) {
    Source source = {"a.plica", "one\n\t\xc3\xa9 two\nthree", 17};
    ck_assert_int_eq(error_at(PLICA_ERROR_SHAPE, (Site){&source, 8}, "hint", "%d", 5), PLICA_ERROR_SHAPE);
    ck_assert_str_eq(error_message(), "a.plica:2:4: 5\n\t\xc3\xa9 two\n\t  ^ hint");
    error_at(PLICA_ERROR_SHAPE, (Site){0}, NULL, "nowhere");
    ck_assert_str_eq(error_message(), "nowhere");
    error_set(PLICA_ERROR_SHAPE, "%*d", 2 * MESSAGE_CAPACITY, 1);
    ck_assert_uint_eq(strlen(error_message()), MESSAGE_CAPACITY - 1);
}
END_TEST

static void *set_another_message(void *unused) {
    error_set(PLICA_ERROR_INDEX, "theirs");
    return unused;
}

START_TEST(each_thread_has_its_own_message) {
    pthread_t thread;
    error_set(PLICA_ERROR_SHAPE, "mine");
    ck_assert(!pthread_create(&thread, NULL, set_another_message, NULL) && !pthread_join(thread, NULL));
    ck_assert_str_eq(error_message(), "mine");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("base");
    ADD_TEST(suite, allocations_are_zeroed_aligned_and_apart);
#ifdef __SANITIZE_ADDRESS__
    ADD_TEST(suite, the_sanitizer_sees_past_each_allocation);
#endif
    ADD_TEST(suite, copies_and_formats_end_with_a_zero);
    ADD_TEST(suite, a_failure_ends_only_the_innermost_try);
    ADD_TEST(suite, lists_keep_their_items_as_they_grow);
    ADD_TEST(suite, sums_on_sizes_do_not_overflow);
    ADD_TEST(suite, an_empty_setting_is_unset);
    ADD_TEST(suite, a_switch_takes_the_usual_words);
    ADD_TEST(suite, a_message_shows_its_line_and_caret);
    ADD_TEST(suite, each_thread_has_its_own_message);
    return run_named_tests(suite);
}
