// plica_build.h: programs that are built by calls get the plans of their text.
#include "tests/support/calling.h"

#include "plica_build.h"

#include <regex.h>
#include <stdlib.h>

#define APPLY(name, ...) plica_build_apply(b, name, (plica_value *[]){__VA_ARGS__}, COUNT_OF(((void *[]){__VA_ARGS__})))
#define INTEGER(value) plica_build_integer(b, value)
#define NAME(name) plica_build_name(b, name)
#define BODY(name)                                                                                                     \
    static plica_value *name(__attribute__((unused)) plica_builder *b, __attribute__((unused)) plica_value *const *in, \
                             __attribute__((unused)) void *user)

// ---- The same programs both ways ----

static void build_dot(plica_builder *b) {
    plica_value *x = plica_build_parameter(b, "x", "f64[n]"), *y = plica_build_parameter(b, "y", "f64[n]");
    plica_build_export(b, "f", "f64", APPLY("sum", APPLY("*", x, y)));
}

static void build_struct(plica_builder *b) {
    plica_build_struct(b, "P", (const char *[]){"pos", "mass"}, (const char *[]){"f64[3]", "f64"}, 2);
    plica_value *ps = plica_build_parameter(b, "ps", "P[n]"), *mass = APPLY(".mass", ps);
    plica_value *cleared = APPLY(".1=", ps, APPLY("[]=", mass, APPLY("<", mass, INTEGER(0)), INTEGER(0)));
    plica_build_export(b, "f", "P[n]", APPLY("P", APPLY("-", APPLY(".0", ps)), APPLY(".mass", cleared)));
}

static void build_complex(plica_builder *b) {
    plica_value *z = plica_build_parameter(b, "z", "c64[n]");
    plica_build_export(b, "f", "f16[n]", APPLY("f16", APPLY(".im", APPLY("*", APPLY("**", z, INTEGER(2)), NAME("I")))));
}

BODY(halve) {
    return APPLY("/", user, INTEGER(2));
}

BODY(triple) {
    return APPLY("+", APPLY("*", INTEGER(3), user), INTEGER(1));
}

BODY(is_above_one) {
    return APPLY(">", plica_build_field(b, in[0], 0), INTEGER(1));
}

BODY(collatz_step) {
    plica_value *v = plica_build_field(b, in[0], 0);
    plica_value *next = plica_build_if(b, APPLY("==", APPLY("%", v, INTEGER(2)), INTEGER(0)), halve, triple, v);
    return APPLY("(,)", next, APPLY("+", plica_build_field(b, in[0], 1), INTEGER(1)));
}

BODY(collatz_length) {
    return plica_build_field(b, plica_build_while(b, APPLY("(,)", in[0], INTEGER(0)), is_above_one, collatz_step, NULL),
                             1);
}

static void build_collatz(plica_builder *b) {
    plica_value *x = plica_build_parameter(b, "x", "i32[n]");
    plica_build_export(b, "f", "i64[n]", APPLY("map", x, plica_build_lambda(b, 1, collatz_length, NULL)));
}

BODY(blur) {
    plica_value *left = APPLY("[]", in[0], INTEGER(-1)), *right = APPLY("[]", in[0], INTEGER(1));
    return APPLY("*", plica_build_float(b, 0.5), APPLY("+", left, right));
}

BODY(blur_step) {
    return APPLY("stencil", in[1], NAME("WRAP"), user);
}

static void build_blur(plica_builder *b) {
    plica_value *x = plica_build_parameter(b, "x", "f32[n]"), *window = plica_build_lambda(b, 1, blur, NULL);
    plica_build_export(b, "f", "f32[n]", plica_build_for(b, INTEGER(1), NAME("n"), x, blur_step, window));
}

BODY(insist) {
    return APPLY("assert", NAME("false"));
}

static void build_parts(plica_builder *b) {
    plica_value *m = plica_build_parameter(b, "m", "u8[h + 1, 2]");
    plica_build_if(b, APPLY(">", NAME("h"), INTEGER(9)), insist, NULL, NULL);
    plica_value *column = APPLY("(,)", APPLY(":", INTEGER(1), NULL, NULL), INTEGER(0));
    plica_value *updated = APPLY("[]=", m, column, INTEGER(7));
    plica_value *totals =
        APPLY("()", NAME("fold"), APPLY("[]", updated, APPLY(":", NULL, NULL, INTEGER(2))), NAME("+"));
    plica_build_export(b, "f", "(u8[_], i64[2])", APPLY("(,)", totals, APPLY("[,]", NAME("h"), APPLY("-", NAME("h")))));
}

static void build_inout(plica_builder *b) {
    plica_value *u = plica_build_inout(b, "u", "f64[n]"), *first = APPLY("[]", u, INTEGER(0));
    plica_build_assign(b, "u", APPLY("[]=", u, INTEGER(1), first));
    plica_build_export(b, "f", "f64", first);
}

static void build_ends(plica_builder *b) {
    plica_build_type(b, "Real", "f32");
    plica_value *m = plica_build_parameter(b, "m", "Real[h, w]"), *last = APPLY("-", NAME("END"), INTEGER(1));
    plica_value *column = APPLY("[]", m, APPLY(":", NULL, NULL, NULL), last, NAME("NEW"));
    plica_value *less = APPLY("-", m, column);
    plica_build_export(b, "f", "Real[h, w]", APPLY("[]=", less, last, last, APPLY("Real", NAME("h"))));
}

static const struct {
    void (*build)(plica_builder *b);
    const char *text;
} twins[] = {
    {build_struct, "struct P { pos: f64[3], mass: f64 }"
                   "export fn f(ps: P[n]) -> P[n] { var q = ps; q.mass[ps.mass < 0] = 0; P(-ps.pos, q.mass) }"},
    {build_complex, "export fn f(z: c64[n]) -> f16[n] { f16((z ** 2 * I).im) }"},
    {build_ends, "export fn f(m: f32[h, w]) -> f32[h, w] { let column = m[:, END - 1, NEW];"
                 "var a = m - column; let v = f32(h); a[END - 1, END - 1] = v; a }"},
    {build_dot, "export fn f(x: f64[n], y: f64[n]) -> f64 { sum(x * y) }"},
    {build_collatz, "export fn f(x: i32[n]) -> i64[n] { map(x, |first| { var (v, k) = (first, 0);"
                    "while v > 1 { v = if v % 2 == 0 { v / 2 } else { 3 * v + 1 }; k += 1; } k }) }"},
    {build_blur, "export fn f(x: f32[n]) -> f32[n] {"
                 "var u = x; for _ in 1..n { u = stencil(u, WRAP, |w| 0.5 * (w[-1] + w[1])); } u }"},
    {build_inout, "export fn f(inout u: f64[n]) -> f64 { let first = u[0]; u[1] = first; first }"},
    {build_parts, "export fn f(m: u8[h + 1, 2]) -> (u8[_], i64[2]) {"
                  "if h > 9 { assert(false); } var a = m; a[1:, 0] = 7; (fold(a[::2], +), [h, -h]) }"},
};

static plica_program *must_build(void (*build)(plica_builder *b)) {
    plica_program *program;
    plica_builder *b = plica_build_begin();
    build(b);
    EXPECT_OK(plica_build_finish(b, NULL, &program));
    return program;
}

// Without source lines and the names of arrays, which are all that may differ. Frees the program.
static char *plan_of(plica_program *program) {
    char *plan;
    regex_t lines;
    EXPECT_OK(plica_explain(plica_find(program, "f"), PLICA_PLAN, &plan));
    ck_assert_int_eq(regcomp(&lines, ", lines? [0-9-]+| in `[^\"]*", REG_EXTENDED), 0);
    for (regmatch_t match; !regexec(&lines, plan, 1, &match, 0);)
        memmove(plan + match.rm_so, plan + match.rm_eo, strlen(plan + match.rm_eo) + 1);
    regfree(&lines);
    plica_program_free(program);
    return plan;
}

START_TEST(calls_and_text_give_one_plan) {
    char *built = plan_of(must_build(twins[_i].build)), *written = plan_of(must_compile(1, twins[_i].text));
    REQUIRE(strstr(built, "kernel") && !strcmp(built, written), "built:\n%s\nwritten:\n%s", built, written);
    free(built);
    free(written);
}

START_TEST(a_built_program_runs) {
    plica_program *program = must_build(build_collatz);
    int64_t lengths[3];
    EXPECT_OK(
        CALL(program, (plica_array[]){PLICA_ARRAY(((int[]){1, 6, 27}), 3)}, (plica_array[]){PLICA_ARRAY(lengths, 3)}));
    EXPECT_ITEMS(int64_t, lengths, 0, 8, 111);
    plica_program_free(program);
}

BODY(skip) {
    plica_build_continue(b, NULL);
    return NULL;
}

BODY(stop) {
    plica_build_break(b, APPLY("-", user));
    return NULL;
}

BODY(give_up) {
    plica_build_return(b, user);
    return NULL;
}

// if row[i] < 0 { continue; } if row[i] == 0 { total = -total; break; } if row[i] > 9 { return i; } total += row[i];
BODY(add_item) {
    plica_value *item = APPLY("[]", user, in[0]);
    plica_build_if(b, APPLY("<", item, INTEGER(0)), skip, NULL, NULL);
    plica_build_if(b, APPLY("==", item, INTEGER(0)), stop, NULL, in[1]);
    plica_build_if(b, APPLY(">", item, INTEGER(9)), give_up, NULL, in[0]);
    return APPLY("+", in[1], item);
}

BODY(add_row) {
    plica_value *row = APPLY("[]", user, in[0]);
    return plica_build_for(b, INTEGER(0), APPLY("len", row), INTEGER(100), add_item, row);
}

BODY(always) {
    return NAME("true");
}

BODY(double_until_large) {
    plica_build_assign(b, "k", APPLY("*", NAME("k"), INTEGER(2)));
    plica_build_if(b, APPLY(">", NAME("k"), INTEGER(40)), give_up, NULL, user);
    return NULL;
}

static void build_jumps(plica_builder *b) {
    plica_value *m = plica_build_parameter(b, "m", "i64[h, w]");
    plica_build_inout(b, "k", "i64");
    plica_value *totals = APPLY("generate", NAME("h"), plica_build_lambda(b, 1, add_row, m));
    plica_build_export(b, "f", "i64[h]", plica_build_while(b, NULL, always, double_until_large, totals));
}

START_TEST(jumps_leave_loops_lambdas_and_exports) {
    plica_program *program = must_build(build_jumps);
    int64_t m[3][3] = {{1, -5, 2}, {3, 0, 4}, {1, 1, 10}}, k = 3, totals[3];
    plica_array args[] = {PLICA_ARRAY(m[0], 3, 3), PLICA_SCALAR(&k)}, result = PLICA_ARRAY(totals, 3);
    EXPECT_OK(plica_call(plica_find(program, "f"), args, 2, &result, 1));
    EXPECT_ITEMS(int64_t, totals, 103, -103, 2);
    ck_assert_int_eq(k, 48);
    plica_program_free(program);
}

START_TEST(files_are_imported) {
    plica_context *context;
    plica_program *program;
    EXPECT_OK(plica_context_create(&(plica_options){.threads = 1, .path = "examples/sod:examples/ft"}, &context));
    plica_builder *b = plica_build_begin();
    plica_build_import(b, "sod.plica", "tube");
    plica_build_import(b, "ft.plica", NULL);
    plica_value *speed = APPLY("tube.sound_speed", plica_build_parameter(b, "gas", "tube.Gas"));
    plica_build_export(b, "f", "f64[3]", APPLY("[,]", speed, NAME("tube.GAMMA"), NAME("DIFFUSIVITY")));
    EXPECT_OK(plica_build_finish(b, context, &program));
    double gas[] = {1.4, 0, 4}, found[3];
    plica_array args[] = {PLICA_SCALAR(gas), PLICA_SCALAR(gas + 1), PLICA_SCALAR(gas + 2)};
    EXPECT_OK(plica_call(plica_find(program, "f"), args, 3, (plica_array[]){PLICA_ARRAY(found, 3)}, 1));
    EXPECT_ITEMS(double, found, 2, 1.4, 1e-6);
    ck_assert_ptr_null(plica_function_at(program, 1));
    plica_program_free(program);
    plica_context_free(context);
}

// As a tree, this would have 2^60 leaves.
static void build_doublings(plica_builder *b) {
    build_dot(b);
    plica_value *x = plica_build_parameter(b, "x", "f64[n]"), *total = APPLY("f", x, x);
    for (int doubling = 0; doubling < 60; doubling++)
        total = APPLY("+", total, total);
    plica_build_export(b, "g", "f64", total);
}

START_TEST(values_are_shared_and_exports_call_each_other) {
    plica_program *program = must_build(build_doublings);
    double x = 2, total;
    EXPECT_OK(plica_call(plica_find(program, "g"), (plica_array[]){PLICA_ARRAY(&x, 1)}, 1,
                         (plica_array[]){PLICA_SCALAR(&total)}, 1));
    ck_assert_double_eq(total, 0x1p62);
    plica_program_free(program);
}

// ---- Errors ----

// Makes `mistake` in an export of x: f32[n].
#define EXPECT_REFUSAL(mistake, status, message)                                          \
    do {                                                                                  \
        plica_builder *b = plica_build_begin();                                           \
        __attribute__((unused)) plica_value *x = plica_build_parameter(b, "x", "f32[n]"); \
        expect_refusal(b, mistake, PLICA_ERROR_##status, message);                        \
    } while (0)

static void expect_refusal(plica_builder *b, plica_value *result, plica_status status, const char *message) {
    plica_program *program;
    plica_build_export(b, "f", "f32[n]", result);
    plica_find(NULL, "another error, which must not hide the builder's");
    EXPECT_STATUS(plica_build_finish(b, NULL, &program), status);
    EXPECT_MESSAGE(message);
    ck_assert_ptr_null(program);
}

START_TEST(type_errors_point_at_the_call) {
    EXPECT_REFUSAL(APPLY("+", x, APPLY("f64", x)), COMPILE,
                   "<builder>:3:1: `+` cannot mix f32[n] and f64[n]\n#3 = + x #2");
    EXPECT_REFUSAL(APPLY("cumsun", x), COMPILE, "did you mean `cumsum`?");
    EXPECT_REFUSAL(APPLY("_widen", x), COMPILE, "unknown name");
    EXPECT_REFUSAL(APPLY("sum", x), COMPILE, "the result must be f32[n], not f32\nexport f -> f32[n]");
    EXPECT_REFUSAL(APPLY(":", x, x, x), COMPILE, "not a slice");
    EXPECT_REFUSAL(plica_build_lambda(b, 0, stop, x), COMPILE, "`break` is outside any loop\nbreak #2");
    EXPECT_REFUSAL(APPLY("+", x, NAME("END")), COMPILE, "only inside a[...]");
    EXPECT_REFUSAL((plica_build_import(b, "none.plica", NULL), x), COMPILE, "<builder>:2:1: cannot find");
    EXPECT_REFUSAL(plica_build_if(b, x, NULL, NULL, NULL), COMPILE, "a condition must be a bool");
}

START_TEST(strings_are_never_code) {
    EXPECT_REFUSAL(APPLY(".a.b", x), ARGUMENT, "cannot be a name");
    EXPECT_REFUSAL((plica_build_struct(b, "P", (const char *[]){"a"}, (const char *[]){"i8, b: i8"}, 1), x), COMPILE,
                   "expected the end of the type");
    EXPECT_REFUSAL((plica_build_struct(b, "P", (const char *[]){"a", "a"}, (const char *[]){"i8", "i8"}, 2), x),
                   COMPILE, "already has a field `a`");
    EXPECT_REFUSAL(NAME("x + x"), COMPILE, "unknown name `x + x`");
    EXPECT_REFUSAL(plica_build_parameter(b, "y, z", "f32[n]"), ARGUMENT, "cannot be a name");
    EXPECT_REFUSAL(plica_build_parameter(b, "y", "f32[n], z: i8"), COMPILE, "expected the end of the type");
}

static double twice(double x) {
    return 2 * x;
}

START_TEST(an_extern_is_declared_and_called) {
    plica_builder *b = plica_build_begin();
    plica_build_parameter(b, "v", "f64");
    plica_build_extern(b, "twice", "f64");
    plica_value *x = plica_build_parameter(b, "x", "f64[n]");
    plica_build_export(b, "f", "f64", APPLY("sum", APPLY("map", x, NAME("twice"))));
    plica_program *program;
    double values[] = {1, 2, 3}, total = 0;
    plica_array argument = PLICA_ARRAY(values, 3), result = PLICA_SCALAR(&total);
    EXPECT_STATUS(plica_bind_scalar(NULL, "twice", PLICA_FUNCTION(twice)), PLICA_OK);
    EXPECT_STATUS(plica_build_finish(b, NULL, &program), PLICA_OK);
    EXPECT_STATUS(plica_call(plica_function_at(program, 0), &argument, 1, &result, 1), PLICA_OK);
    ck_assert(total == 12 && !plica_function_at(program, 1));
    plica_program_free(program);
}

BODY(leak) {
    return *(plica_value **)user = in[0];
}

BODY(recurse) {
    return plica_build_lambda(b, 0, recurse, NULL);
}

BODY(add_parameter) {
    return plica_build_parameter(b, "y", "i8");
}

BODY(finish_early) {
    EXPECT_STATUS(plica_build_finish(b, NULL, &(plica_program *){0}), PLICA_ERROR_ARGUMENT);
    return NULL;
}

START_TEST(misuse_is_refused) {
    plica_value *leaked;
    plica_builder *other = plica_build_begin();
    EXPECT_REFUSAL((plica_build_lambda(b, 1, leak, &leaked), leaked), ARGUMENT, "after the end of the callback");
    EXPECT_REFUSAL(plica_build_integer(other, 1), ARGUMENT, "another builder");
    EXPECT_REFUSAL(APPLY("+", x, NULL), ARGUMENT, "not NULL");
    EXPECT_REFUSAL((plica_build_extern(b, "g", NULL), x), ARGUMENT, "needs a result type");
    EXPECT_REFUSAL((INTEGER(1), plica_build_extern(b, "g", "f32"), x), ARGUMENT, "only its parameters");
    EXPECT_REFUSAL((plica_build_assign(b, "x", x), x), ARGUMENT, "no inout parameter");
    EXPECT_REFUSAL(plica_build_while(b, NULL, always, stop, x), ARGUMENT, "has no state");
    EXPECT_REFUSAL(plica_build_while(b, x, always, NULL, NULL), ARGUMENT, "not NULL");
    EXPECT_REFUSAL(plica_build_lambda(b, 0, double_until_large, x), ARGUMENT, "a lambda cannot assign");
    EXPECT_REFUSAL(NAME(NULL), ARGUMENT, "a name is NULL");
    EXPECT_REFUSAL(APPLY("[]", x), ARGUMENT, "2 or more");
    EXPECT_REFUSAL(plica_build_field(b, x, -1), ARGUMENT, "no field -1");
    EXPECT_REFUSAL(plica_build_lambda(b, 0, add_parameter, NULL), ARGUMENT, "in a callback");
    EXPECT_REFUSAL(plica_build_lambda(b, 0, finish_early, NULL), ARGUMENT, "from a callback");
    EXPECT_REFUSAL(plica_build_lambda(b, 0, recurse, NULL), LIMIT, "nested");
    EXPECT_REFUSAL(plica_build_lambda(b, INT32_MAX, NULL, NULL), LIMIT, "4 MiB");
    EXPECT_STATUS(plica_build_finish(other, NULL, &(plica_program *){0}), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("belong to no export");
    EXPECT_STATUS(plica_build_finish(plica_build_begin(), NULL, NULL), PLICA_ERROR_ARGUMENT);
    expect_refusal(NULL, plica_build_lambda(NULL, 0, recurse, NULL), PLICA_ERROR_MEMORY, "no memory");
}

int main(void) {
    Suite *suite = suite_create("builder");
    for (int twin = 0; twin < COUNT_OF(twins); twin++)
        add_named_test(suite, "calls_and_text_give_one_plan", calls_and_text_give_one_plan, twin);
    ADD_TEST(suite, a_built_program_runs);
    ADD_TEST(suite, jumps_leave_loops_lambdas_and_exports);
    ADD_TEST(suite, files_are_imported);
    ADD_TEST(suite, values_are_shared_and_exports_call_each_other);
    ADD_TEST(suite, type_errors_point_at_the_call);
    ADD_TEST(suite, strings_are_never_code);
    ADD_TEST(suite, an_extern_is_declared_and_called);
    ADD_TEST(suite, misuse_is_refused);
    return run_named_tests(suite);
}
