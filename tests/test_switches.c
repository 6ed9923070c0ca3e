// PLICA_DISABLE, and what a plan's listing says of the switches.
#include "tests/support/calling.h"
#include "tests/support/inspection.h"

#include <stdlib.h>
#include <string.h>

static const char program_text[] = "export fn f(x: f64[n], y: f64[n]) -> (f64, f64) { (sum(x * y), maximum(x)) }";

static char *listing_with(const char *disabled, const char *expected_outline) {
    setenv("PLICA_DISABLE", disabled, true);
    plica_program *program = must_compile(2, program_text);
    char *text;
    ck_assert_str_eq(outline(program), expected_outline);
    EXPECT_OK(plica_explain(plica_function_at(program, 0), PLICA_PLAN, &text));
    plica_program_free(program);
    return text;
}

START_TEST(a_listing_names_the_switches_taken) {
    char *text = listing_with("", "fold");
    ck_assert_ptr_nonnull(strstr(text, "// optimisations: fuse_producers, fuse_siblings, "));
    ck_assert_ptr_nonnull(strstr(text, "fix_strides"));
    ck_assert_ptr_nonnull(strstr(text, "quiet_extremes")); // which only the emitter takes
    free(text);
}
END_TEST

START_TEST(named_switches_are_turned_off) {
    char *text = listing_with(" fix_strides, fuse_siblings,", "fold fold");
    ck_assert(strstr(text, "fuse_producers") && !strstr(text, "fuse_siblings") && !strstr(text, "fix_strides"));
    free(text);
}
END_TEST

START_TEST(all_turns_off_every_switch) {
    char *text = listing_with("all", "map fold fold");
    ck_assert_ptr_null(strstr(text, "// optimisations"));
    free(text);
}
END_TEST

START_TEST(an_unknown_name_is_refused) {
    plica_context *context;
    setenv("PLICA_DISABLE", "hoist,fuse", true);
    EXPECT_STATUS(plica_context_create(NULL, &context), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("PLICA_DISABLE names \"fuse\"");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("switches");
    ADD_TEST(suite, a_listing_names_the_switches_taken);
    ADD_TEST(suite, named_switches_are_turned_off);
    ADD_TEST(suite, all_turns_off_every_switch);
    ADD_TEST(suite, an_unknown_name_is_refused);
    return run_named_tests(suite);
}
