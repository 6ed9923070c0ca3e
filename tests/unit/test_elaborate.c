// The forms of IR that later stages rely on, signatures, messages and limits. What programs compute is in tests/cases.
#include "lib/elaborate/translate.h"
#include "tests/support/harness.h"
#include "tests/support/translation.h"

#include <pthread.h>
#include <string.h>

static const Function *translated(const char *text) {
    const Function *function;
    REQUIRE(translate_text(text, &function) == PLICA_OK, "%s", error_message());
    return function;
}

static plica_status status_of(const char *text) {
    const Function *function;
    return translate_text(text, &function);
}

// A program whose line 2 is `body`, with parameters of several kinds in sight.
static const char *with_body(const char *body) {
    return FORMAT("export fn f(x: f64[n], y: f64[n], s: f32[n], m: f64[h, w], k: i32[n], i: i64) { let _ = {\n%s\n}; }",
                  body);
}

// ---- Forms ----

static void collect(const Region *region, Op op, Nodes *found) {
    if (region)
        EACH (node, region->nodes) {
            if (node->op == op)
                PUSH(&test_arena, *found, node);
            collect(node->body, op, found);
            collect(node->otherwise, op, found);
        }
}

// Those that `body` adds to the checks of the parameters.
static Nodes nodes_in(const char *body, Op op) {
    Nodes all = {0}, own = {0};
    collect(translated(with_body(body))->body, op, &all);
    EACH (node, all)
        if (site_line(node->site) == 2)
            PUSH(&test_arena, own, node);
    return own;
}

static const Node *only_node(const char *body, Op op) {
    Nodes nodes = nodes_in(body, op);
    ck_assert_int_eq(nodes.count, 1);
    return nodes.items[0];
}

static const struct {
    const char *body;
    Op op;
    int count;
} counts[] = {
    {"x * y", OP_CHECK, 0},
    {"x * y + x", OP_KERNEL, 2},
    {"x + m[0]", OP_CHECK, 2},
    {"zip(x, y) * 2", OP_STORE, 1},
    {"unzip(zip(x, y))", OP_KERNEL, 0},
    {"generate(n, |j| x[j] + y[j])", OP_CHECK, 0},
    {"generate(shape(m), |ix| m[ix])", OP_CHECK, 0},
    {"var t = 0.0; for j in 0..n { t += x[j]; } t", OP_CHECK, 0},
    {"k / 2", OP_CHECK, 0},
    {"2 / k", OP_CHECK, 1},
    {"i > 0 && i < 9 || i == 20", OP_IF, 0},
    {"i < n && x[i] > 0", OP_IF, 1},
    {"if i > 0 { 1 } else { 2 }", OP_IF, 0},
    {"if i > 0 { x[0] } else { 2 }", OP_IF, 1},
    {"if rank(m) == 2 { m } else { x }", OP_IF, 0},
    {"s[0] * if i > 0 { 1 } else { 0.5 }", OP_CAST, 0},
    {"let t: f32[2] = [0.25, 0.75]; t", OP_CAST, 0},
    {"[[1, 2], [3, 4]]", OP_IF, 0},
    {"sum(m)", OP_KERNEL, 1},
    {"sum(m, axis(1))", OP_KERNEL, 1},
    {"scan(m, +)", OP_PERMUTE, 0},
    {"filter(x, |v| v > 0)", OP_COMPACT, 1},
    {"generate(h, |r| m[r] * 2)", OP_IF, 0},
    {"generate(h, |r| { var a = m[r]; for j in 0..w { a[j] += 1; } a })", OP_IF, 0},
    {"stencil(m, CLAMP, |c| c[0, 0] + c[0, 1])", OP_CLAMP, 1},
    {"stencil(m, 0, |c| c[0, 0] + c[1, 1])", OP_IF, 1},
    {"stencil(x, WRAP, m[0], WRAP, |p, q| p[0] + q[0])", OP_WRAP, 0},
};

START_TEST(has_that_many_nodes) {
    ck_assert_int_eq(nodes_in(counts[_i].body, counts[_i].op).count, counts[_i].count);
}
END_TEST

static const struct {
    const char *body;
    Op op;
} plain_folds[] = {{"sum(k)", OP_ADD},
                   {"product(k)", OP_MUL},
                   {"minimum(x)", OP_MIN},
                   {"maximum(m)", OP_MAX},
                   {"fold(x > 0, true, &)", OP_AND},
                   {"all(x > 0)", OP_AND},
                   {"any(m > 0)", OP_OR},
                   {"fold(k, ^)", OP_XOR},
                   {"fold(x > 0, &&)", OP_AND},
                   {"fold(x > 0, |a, b| a || b)", OP_OR}};

START_TEST(the_operator_is_one_instruction) {
    const Node *fold = only_node(plain_folds[_i].body, OP_FOLD);
    ck_assert(fold->traits.whole);
    ck_assert_int_eq(fold->body->nodes.count, 1);
    ck_assert_int_eq(fold->body->nodes.items[0]->op, plain_folds[_i].op);
    ck_assert(values_equal(fold->body->nodes.items[0]->operands, fold->body->parameters));
}
END_TEST

START_TEST(sinks_have_their_traits) {
    ck_assert(only_node("compute(x)", OP_STORE)->traits.kept);
    ck_assert(only_node("exscan(x, 0, +)", OP_SCAN)->traits.exclusive);
    ck_assert(only_node("scan_right(x, +)", OP_PERMUTE)->traits.distinct);
    ck_assert(only_node("var a = x; a[i] = 1; a", OP_PERMUTE)->traits.distinct);
    ck_assert(!only_node("scatter(x, k, y)", OP_PERMUTE)->traits.distinct);
    ck_assert(only_node("scatter(m, k, 0)", OP_PERMUTE)->traits.rows);
}
END_TEST

START_TEST(a_loop_carries_only_what_it_rebinds) {
    const char *body = "var (a, b, c) = (x, y, 0); for j in 0..i { var d = a; d = d + a; b = d; } (a, b, c)";
    ck_assert_int_eq(only_node(body, OP_FOR)->results.count, 1);
}
END_TEST

START_TEST(a_varying_offset_shows_its_bounds) {
    const char *body = "stencil(x, CLAMP, |c| { var t = 0.0; for j in 0..9 { t += c[j - 3 * (j / 3) - 1]; } t })";
    const Node *sum = operand(only_node(body, OP_CLAMP), 0)->node;
    ck_assert_int_eq(operand(sum, 1)->range.low, -1);
    ck_assert_int_eq(operand(sum, 1)->range.high, 1);
}
END_TEST

// ---- Signatures ----

static const char *interface_text(const plica_parameter *parts, int count) {
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = FORMAT("%s%s: %s (%s %d%s); ", text, parts[i].name, parts[i].text, type_name(parts[i].type),
                      parts[i].rank, parts[i].open ? " open" : "");
    return text;
}

START_TEST(signatures_are_flattened) {
    plica_signature signature = translated("export fn g(p: (f32, (u8, bool))[n + 1], (a, b): (i8, f64[_, 2]))"
                                           "-> (i8, f64[_, 2]) { (a, b) }")
                                    ->signature;
    ck_assert_str_eq(signature.name, "g");
    ck_assert_str_eq(interface_text(signature.parameters, signature.parameter_count),
                     "p.0: f32[n + 1] (f32 1); p.1.0: u8[n + 1] (u8 1); p.1.1: bool[n + 1] (bool 1); a: i8 (i8 0); "
                     "b: f64[_, 2] (f64 2 open); ");
    ck_assert_str_eq(interface_text(signature.results, signature.result_count),
                     "result.0: i8 (i8 0); result.1: f64[_, 2] (f64 2 open); ");
}
END_TEST

START_TEST(parameters_with_one_size_share_its_value) {
    Values parameters = translated("export fn g(a: f64[n, 3], b: (i8, i8)[n]) { }")->body->parameters;
    ck_assert_ptr_eq(parameters.items[0]->shape.items[0], parameters.items[2]->shape.items[0]);
    ck_assert(is_integer(parameters.items[0]->shape.items[1], 3));
}
END_TEST

START_TEST(each_export_builds_its_own_constants) {
    ck_assert_int_eq(status_of("const T = [1.0, 2.0] * f32(2);"
                               "export fn a(i: i64) -> f32 { if i > 0 { T[i] } else { T[0] } }"
                               "export fn b() -> f32[2] { T }"),
                     PLICA_OK);
}
END_TEST

// ---- Messages ----

static const struct {
    const char *body, *message;
} messages[] = {
    {"x + s", "test:2:3: `+` cannot mix f64[n] and f32[n]\nx + s\n  ^ convert the f32 with f64(...)"},
    {"1 + dot(x, s)", "test:2:5: `dot` cannot mix f64[n] and f32[n]"},
    {"maximum(x, 0)", "test:2:1: `maximum` needs an axis, not 0\nmaximum(x, 0)\n^ for each element use max(a, b)"},
    {"filter(x, |v| v + true)", "test:2:17: `+` cannot mix f64 and bool"},
    {"k + 0.5", "test:2:3: 0.5 does not fit in i32"},
    {"u8(k) * where(x > 0, 1, -1)", "test:2:7: -1 does not fit in u8"},
    {"fold(x, 0, |a, b| a + b * b)", "with a = 2, b = 2 and c = 2, f(f(a, b), c) is 10 but f(a, f(b, c)) is 38"},
    {"scan_right(k, |a, b| a - b)", "with a = 2, b = 2 and c = 2, f(f(a, b), c) is -2 but f(a, f(b, c)) is 2"},
    {"stencil(x, 0, |c| { var t = 0.0; for j in 0..34 { t += c[j]; } t })", "reaches 32 elements each way, not 33"},
    {"_peek(x, i)", "test:2:1: unknown name `_peek`"},
};

START_TEST(explains_the_error) {
    ck_assert_int_eq(status_of(with_body(messages[_i].body)), PLICA_ERROR_COMPILE);
    REQUIRE(strstr(error_message(), messages[_i].message), "%s", error_message());
}
END_TEST

START_TEST(an_error_in_a_generic_function_names_the_call) {
    ck_assert_int_eq(status_of(FORMAT("fn g(v) { sqrt(v) } %s", with_body("g(x) + g(k)"))), PLICA_ERROR_COMPILE);
    REQUIRE(strstr(error_message(), "test:1:11: `sqrt` needs floats, not i32 (in `g`, called on line 2)"), "%s",
            error_message());
}
END_TEST

START_TEST(an_extern_fails_only_if_it_is_called) {
    const char *declaration = "extern fn g(a: f64[n]) -> f64[n];";
    ck_assert_int_eq(status_of(FORMAT("%s %s", declaration, with_body("x"))), PLICA_OK);
    ck_assert_int_eq(status_of(FORMAT("%s %s", declaration, with_body("g(x)"))), PLICA_ERROR_EXTERN);
}
END_TEST

// ---- Limits ----

static const char *repeated(const char *text, int times) {
    size_t length = strlen(text);
    char *all = arena_allocate(&test_arena, length * (size_t)times + 1);
    for (int i = 0; i < times; i++)
        stpcpy(all + length * (size_t)i, text);
    return all;
}

static void require_limit(const char *text, const char *message) {
    REQUIRE(status_of(text) == PLICA_ERROR_LIMIT && strstr(error_message(), message), "%s", error_message());
}

START_TEST(long_programs_are_not_deep) {
    enum { LENGTH = 100000 };
    translated(with_body(FORMAT("let a = i; %s a", repeated("let a = a * i;", LENGTH))));
    translated(with_body(FORMAT("i %s", repeated("+ i", LENGTH))));
    translated(with_body(FORMAT("[%s][i]", repeated("1,", LENGTH))));
    translated(with_body(FORMAT("[%s]", repeated("x, y,", LENGTH / 100))));
}
END_TEST

START_TEST(source_is_limited) {
    ck_assert_int_eq(status_of(repeated(" ", MAX_SOURCE_BYTES)), PLICA_OK);
    require_limit(repeated(" ", MAX_SOURCE_BYTES + 1), "longer than 4 MiB");
}
END_TEST

START_TEST(inlining_is_limited) {
    const char *countdown = "fn g(v, left) { if left == 1 { v } else { 1 + sum([v]) * g(v, left - 1) } }";
    translated(FORMAT("%s %s", countdown, with_body("g(i, 256)")));
    require_limit(FORMAT("%s %s", countdown, with_body("g(i, 257)")), "calls are nested more than 256 deep");
}
END_TEST

START_TEST(steps_are_limited) {
    require_limit(FORMAT("fn g(d) { if d == 0 { 1 } else { g(d - 1) + g(d - 1) } } %s", with_body("g(60)")), "steps");
    require_limit(with_body(FORMAT("let t = i; %s t + t", repeated("let t = (t, t);", 60))), "steps");
}
END_TEST

START_TEST(nodes_are_limited) {
    require_limit(with_body(FORMAT("x %s", repeated("+ y", 250000))), "1000000 operations");
}
END_TEST

START_TEST(tuples_are_limited) {
    require_limit(with_body(FORMAT("let t = i; %s", repeated("let t = (t, i);", 257))), "tuples are nested");
}
END_TEST

START_TEST(signatures_are_limited) {
    ck_assert_int_eq(translated(FORMAT("export fn g(t: (%s)) { }", repeated("i8,", 256)))->signature.parameter_count,
                     256);
    require_limit(FORMAT("export fn g(t: (%s)) { }", repeated("i8,", 257)), "256 parameters or results");
    require_limit(FORMAT("export fn g() -> (%s) { }", repeated("i8,", 257)), "256 parameters or results");
}
END_TEST

static const struct {
    const char *open, *close;
} deep_recursions[] = {{"abs(", ")"}, {"{ let a = ", "; a }"}, {"v > 0 && (", ")"}, {"if v > 0 {", "} else { v }"}};

static void *recurse_deeply(void *row) {
    const char *open = deep_recursions[*(int *)row].open, *close = deep_recursions[*(int *)row].close;
    require_limit(FORMAT("fn g(v) { %s g(v) %s } %s", repeated(open, 250), repeated(close, 250), with_body("g(i)")),
                  "nested too deeply");
    return NULL;
}

// Optimised builds need under 1 MiB. This leaves room for a sanitizer's frames, but not for nesting times inlining.
START_TEST(the_stack_is_bounded) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 6 << 20);
    ck_assert_int_eq(pthread_create(&thread, &attributes, recurse_deeply, &_i), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("elaborate");
    for (int i = 0; i < COUNT_OF(counts); i++)
        add_named_test(suite, FORMAT("`%s` in %s", operators[counts[i].op].spelling, counts[i].body),
                       has_that_many_nodes, i);
    for (int i = 0; i < COUNT_OF(plain_folds); i++)
        add_named_test(suite, plain_folds[i].body, the_operator_is_one_instruction, i);
    for (int i = 0; i < COUNT_OF(messages); i++)
        add_named_test(suite, messages[i].body, explains_the_error, i);
    for (int i = 0; i < COUNT_OF(deep_recursions); i++)
        add_named_test(suite, FORMAT("recursion within %s", deep_recursions[i].open), the_stack_is_bounded, i);
    ADD_TEST(suite, sinks_have_their_traits);
    ADD_TEST(suite, a_loop_carries_only_what_it_rebinds);
    ADD_TEST(suite, a_varying_offset_shows_its_bounds);
    ADD_TEST(suite, signatures_are_flattened);
    ADD_TEST(suite, parameters_with_one_size_share_its_value);
    ADD_TEST(suite, each_export_builds_its_own_constants);
    ADD_TEST(suite, an_error_in_a_generic_function_names_the_call);
    ADD_TEST(suite, an_extern_fails_only_if_it_is_called);
    ADD_TEST(suite, long_programs_are_not_deep);
    ADD_TEST(suite, source_is_limited);
    ADD_TEST(suite, inlining_is_limited);
    ADD_TEST(suite, steps_are_limited);
    ADD_TEST(suite, nodes_are_limited);
    ADD_TEST(suite, tuples_are_limited);
    ADD_TEST(suite, signatures_are_limited);
    return run_named_tests(suite);
}
