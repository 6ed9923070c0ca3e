// Sources that a file of cases cannot hold: those at the language's limits, and those with awkward bytes.
#include "bench/limits/programs.h"
#include "tests/support/compiled.h"

#include <stdlib.h>
#include <string.h>

enum { SOURCE_LIMIT = 4 << 20, DEPTH_LIMIT = 256, FIELD_LIMIT = 256, WELL_WITHIN = 50, FAR_PAST = 100000 };

static const char *repeated(const char *text, size_t count) {
    size_t length = strlen(text);
    char *result = arena_allocate(&test_arena, length * count + 1);
    for (size_t i = 0; i < count; i++)
        memcpy(result + i * length, text, length + 1);
    return result;
}

static const char *function_of_x(const char *body) {
    return FORMAT("export fn f(x: i64) -> i64 { %s }", body);
}

static void expect_status(const char *text, plica_status expected) {
    plica_program *program;
    plica_status status = plica_compile(NULL, text, &program);
    ck_assert_msg(status == expected, "%s, not %s, for `%.80s`: %s", plica_status_name(status),
                  plica_status_name(expected), text, status ? plica_last_error() : "");
    plica_program_free(program);
}

static int64_t result_for(const char *text, int64_t x) {
    plica_program *program = must_compile(1, text);
    int64_t value = 0;
    plica_array argument = PLICA_SCALAR(&x), result = PLICA_SCALAR(&value);
    ck_assert_msg(plica_call(plica_function_at(program, 0), &argument, 1, &result, 1) == PLICA_OK, "%s",
                  plica_last_error());
    plica_program_free(program);
    return value;
}

// ---- Limits ----

START_TEST(is_refused) {
    const Sample *sample = &excessive_programs[_i];
    char *text = sample_text(sample->pattern, sample->count);
    expect_status(text, PLICA_ERROR_LIMIT);
    REQUIRE(strstr(plica_last_error(), sample->refusal), "%s", plica_last_error());
    free(text);
}
END_TEST

START_TEST(is_planned) {
    char *text = sample_text(long_programs[_i].pattern, long_programs[_i].count);
    expect_status(text, PLICA_OK);
    free(text);
}
END_TEST

START_TEST(source_size) {
    const char *program = function_of_x("x");
    const char *largest = FORMAT("%s%s", program, repeated(" ", SOURCE_LIMIT - strlen(program)));
    ck_assert_int_eq(result_for(largest, 3), 3);
    expect_status(FORMAT("%s ", largest), PLICA_ERROR_LIMIT);
}
END_TEST

// Each form wraps an expression without changing its value.
static const char *const nestings[][2] = {
    {"(", ")"},
    {"{ ", " }"},
    {"-", " * -1"},
    {"abs(", ")"},
    {"[", "][0]"},
    {"(|x| ", ")(x)"},
    {"if x > 0 { ", " } else { 0 }"},
};

static const char *nested(int form, size_t depth) {
    return function_of_x(FORMAT("%sx%s", repeated(nestings[form][0], depth), repeated(nestings[form][1], depth)));
}

START_TEST(nesting) {
    for (int form = 0; form < COUNT_OF(nestings); form++) {
        ck_assert_int_eq(result_for(nested(form, WELL_WITHIN), 3), 3);
        expect_status(nested(form, DEPTH_LIMIT + 1), PLICA_ERROR_LIMIT);
        expect_status(nested(form, FAR_PAST), PLICA_ERROR_LIMIT);
    }
}
END_TEST

START_TEST(nesting_of_types_and_patterns) {
    const char *opening = repeated("(", FAR_PAST);
    expect_status(FORMAT("export fn f(x: %si64%s) -> i64 { 0 }", opening, repeated(", i64)", FAR_PAST)),
                  PLICA_ERROR_LIMIT);
    expect_status(function_of_x(FORMAT("let %sy%s = x; x", opening, repeated(", _)", FAR_PAST))), PLICA_ERROR_LIMIT);
}
END_TEST

// Whether a long chain counts as nesting is open, but it must not overflow the stack.
START_TEST(long_chains) {
    static const char *const chains[][3] = {
        {"x", " + x", ""},
        {"i64(x > 0", " && x > 1", ")"},
        {"[x]", "[:]", "[0]"},
        {"", "if x == 0 { 1 } else ", "{ 2 }"},
        {"let t = x; ", "let t = (t, x); ", "t.1"},
        {"let f = |v| v; ", "let f = |v| f(v); ", "f(x)"},
    };
    for (int i = 0; i < COUNT_OF(chains); i++) {
        plica_program *program;
        const char *body = FORMAT("%s%s%s", chains[i][0], repeated(chains[i][1], FAR_PAST), chains[i][2]);
        note_progress(chains[i][1]);
        plica_status status = plica_compile(NULL, function_of_x(body), &program);
        REQUIRE(status == PLICA_OK || status == PLICA_ERROR_LIMIT, "%s", plica_last_error());
        plica_program_free(program);
    }
}
END_TEST

static const char *recursion(int depth) {
    return FORMAT("fn up(x, k) { if k == 0 { x } else { up(x + 1, k - 1) } }\n%s",
                  function_of_x(FORMAT("up(x, %d)", depth)));
}

START_TEST(inlining) {
    ck_assert_int_eq(result_for(recursion(DEPTH_LIMIT - 10), 0), DEPTH_LIMIT - 10);
    expect_status(recursion(DEPTH_LIMIT + 1), PLICA_ERROR_LIMIT);
}
END_TEST

START_TEST(a_recursion_may_branch) {
    const char *twice = "fn twice(x, k) { if k == 0 { x * x + 1 } else { twice(twice(x, k - 1), k - 1) } }";
    ck_assert_int_eq(result_for(FORMAT("%s%s", twice, function_of_x("twice(x, 2)")), 0), 26);
    expect_status(FORMAT("%s%s", twice, function_of_x("twice(x, 10)")), PLICA_OK);
}
END_TEST

START_TEST(parameters) {
    const char *form = "export fn f(x: (%si64)) -> i64 { x.0 }";
    expect_status(FORMAT(form, repeated("i64, ", FIELD_LIMIT - 1)), PLICA_OK);
    expect_status(FORMAT(form, repeated("i64, ", FIELD_LIMIT)), PLICA_ERROR_LIMIT);
}
END_TEST

static const char *with_results(size_t count) {
    return FORMAT("export fn f(x: i64) -> (%s) { (%s) }", repeated("i64, ", count), repeated("x, ", count));
}

START_TEST(results) {
    expect_status(with_results(FIELD_LIMIT), PLICA_OK);
    expect_status(with_results(FIELD_LIMIT + 1), PLICA_ERROR_LIMIT);
}
END_TEST

// A pass that forgot that each array is used twice would take 2^60 steps.
START_TEST(sharing_is_kept) {
    const char *text = function_of_x(FORMAT("let a = iota(x); %s sum(a)", repeated("let a = a + a; ", 60)));
    ck_assert_int_eq(result_for(text, 3), INT64_C(3) << 60);
}
END_TEST

// Fusing every step into the next would read 2^40 neighbours for each element.
START_TEST(fusion_does_not_multiply_work) {
    const char *text = function_of_x(FORMAT("let a = iota(x); %s sum(a)", repeated("let a = a + reverse(a); ", 40)));
    ck_assert_int_eq(result_for(text, 3), INT64_C(3) << 40);
}
END_TEST

// ---- Bytes ----

START_TEST(byte_order_mark_and_line_endings) {
    ck_assert_int_eq(result_for("export fn f(x: i64) -> i64 {\r  x // one\r  + 1\n}", 1), 2);
    ck_assert_int_eq(result_for("\xef\xbb\xbf// one\r\nexport fn f(x: i64) -> i64 {\r\n\tx + 1 // two\r\n}\r\n", 1), 2);
}
END_TEST

static void expect_message(const char *text, const char *position, const char *line_and_caret) {
    expect_status(text, PLICA_ERROR_COMPILE);
    const char *message = plica_last_error();
    ck_assert_msg(strstr(message, position) && strstr(message, line_and_caret), "%s", message);
}

START_TEST(crlf_stays_out_of_messages) {
    expect_message("export fn f() -> i64 {\r\n  what\r\n}\r\n", ":2:3: ", "\n  what\n  ^");
}
END_TEST

START_TEST(columns_count_characters) {
    expect_message("export fn f() -> i64 {\n\t/* é→ */ what\n}", ":2:11: ", "\n\t/* é→ */ what\n\t         ^");
}
END_TEST

START_TEST(a_byte_order_mark_takes_no_column) {
    expect_message("\xef\xbb\xbfwhat", ":1:1: ", "what\n^");
}
END_TEST

START_TEST(a_long_line_keeps_its_caret) {
    expect_message(function_of_x(FORMAT("%swhat", repeated(" ", FAR_PAST))), ":1:100030: ", " ^");
}
END_TEST

START_TEST(every_prefix_of_a_program_is_an_error) {
    const char *text = "export fn f(x: (f64, u8)[n + 1]) -> f64 { /* é */ var t = 0x1f * .5e1; assert(n > 0, \"n\"); "
                       "for i in 0..n by 2 { t += fold(map(x[i::2], |p| p.0), +); } if t <= 1 { t } else { -t } }";
    expect_status(text, PLICA_OK);
    for (int length = 1; text[length]; length++)
        expect_status(FORMAT("%.*s", length, text), PLICA_ERROR_COMPILE);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("limits");
    for (int at = 0; excessive_programs[at].name; at++)
        add_named_test(suite, FORMAT("is_refused %s", excessive_programs[at].name), is_refused, at);
    for (int at = 0; long_programs[at].name; at++)
        add_named_test(suite, FORMAT("is_planned %s", long_programs[at].name), is_planned, at);
    ADD_TEST(suite, source_size);
    ADD_TEST(suite, nesting);
    ADD_TEST(suite, nesting_of_types_and_patterns);
    ADD_TEST(suite, long_chains);
    ADD_TEST(suite, inlining);
    ADD_TEST(suite, a_recursion_may_branch);
    ADD_TEST(suite, parameters);
    ADD_TEST(suite, results);
    ADD_TEST(suite, sharing_is_kept);
    ADD_TEST(suite, fusion_does_not_multiply_work);
    ADD_TEST(suite, byte_order_mark_and_line_endings);
    ADD_TEST(suite, crlf_stays_out_of_messages);
    ADD_TEST(suite, columns_count_characters);
    ADD_TEST(suite, a_byte_order_mark_takes_no_column);
    ADD_TEST(suite, a_long_line_keeps_its_caret);
    ADD_TEST(suite, every_prefix_of_a_program_is_an_error);
    return run_named_tests(suite);
}
