// The compiler reasons about constants in indices and bounds, to drop checks and to choose loads. The largest and least
// integers must not overflow that reasoning, so each form here takes each of them, against the interpreter.
#include "tests/support/compiled.h"
#include "tests/support/interpreter.h"
#include "tests/support/notation.h"
#include "tests/support/translation.h"

static const char *const extremes[] = {"-9223372036854775808", "9223372036854775807", "4611686018427387904",
                                       "-4294967296"};

// Each is an element, at the index i of x[n].
static const char *const forms[] = {
    "x[i * K]",
    "x[i + K]",
    "x[K - i]",
    "x[(i * K) * 2]",
    "x[(i + K) + K]",
    "x[i * K + i * K]",
    "at(x, i * K + i)",
    "at(x, K - i * K)",
    "at(x, (i + K) % n)",
    "at(x, (i + n + K) % n)",
    "at(x, (i + 1) % K)",
    "at(x, i / K)",
    "at(x, i >> K)",
    "x[clamp(i + K, 0, n - 1)]",
    "x[floor_mod(i - K, n)]",
    "if i < K { x[i] } else { 0 }",
    "sum(x[i::K])",
    "sum(x[min(K, i):])",
    "{ var s = x[i]; for j in 0..min(K, 3) { s += x[j] * sum(x[:j]); } s }",
    "{ var s = x[i]; for j in 0..min(K, 3) { s += i64(exp(f64(j))); } s }",
    "{ var s = x[i]; for j in K..i by K { s += j; } s }",
    "{ var s = x[i]; for j in i..K by K { s += j; } s }",
};

static plica_status interpret_text(const char *text, Fenced *args, Fenced *expected) {
    const Function *function;
    REQUIRE(translate_text(text, &function) == PLICA_OK, "%s", error_message());
    read_values("range(300)", function->signature.parameters, 1, args, NULL);
    return interpret(function, args->items, expected);
}

static void compare(const char *text) {
    note_progress(text);
    Fenced args = {0}, expected = {0}, results = {0};
    plica_status wanted = interpret_text(text, &args, &expected);
    plica_program *program = must_compile(1, text);
    plica_status status = call_allocating(program, &args, &results);
    REQUIRE(status == wanted, "%s: %s, not %s", text, plica_status_name(status), plica_status_name(wanted));
    REQUIRE(status || !fenced_difference(&expected, &results), "%s: %s", text, fenced_difference(&expected, &results));
    plica_program_free(program);
    fenced_free(&args);
    fenced_free(&expected);
    fenced_free(&results);
}

START_TEST(agrees_with_the_interpreter) {
    for (int at = 0; at < COUNT_OF(extremes); at++)
        compare(FORMAT("const K = i64(%s); fn at(x, i) { if i >= 0 && i < len(x) { x[i] } else { -1 } } "
                       "export fn f(x: i64[n]) -> i64[n] { generate(n, |i| %s) }",
                       extremes[at], forms[_i]));
}
END_TEST

// Preparing lays each launch out for these sizes, and UBSan watches its arithmetic.
START_TEST(the_largest_sizes_can_be_prepared) {
    plica_program *program =
        must_compile(1, "const N = 9223372036854775807; export fn f(x: i64[N], at: i64[N]) -> (i64[_], i64[_]) {"
                        "    (map(x, |v| sum(if v == 1 { x } else { x[v - 1:] })), fold_seg(x, at, 0, +)) }");
    REQUIRE(plica_prepare(plica_function_at(program, 0)) == PLICA_OK, "%s", plica_last_error());
    plica_program_free(program);
}
END_TEST

// A call would fail its check of this size before any launch, but preparing runs no checks.
START_TEST(a_negative_size_can_be_prepared) {
    plica_program *program =
        must_compile(1, "export fn f(at: i64[m]) -> i64[_] { fold_seg(iota(-9223372036854775808), at, 0, +) }");
    REQUIRE(plica_prepare(plica_function_at(program, 0)) == PLICA_OK, "%s", plica_last_error());
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("extremes");
    for (int form = 0; form < COUNT_OF(forms); form++)
        add_named_test(suite, forms[form], agrees_with_the_interpreter, form);
    ADD_TEST(suite, the_largest_sizes_can_be_prepared);
    ADD_TEST(suite, a_negative_size_can_be_prepared);
    return run_named_tests(suite);
}
