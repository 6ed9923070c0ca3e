// That time and memory grow no faster than the job needs, as shown by the plan or by counts.
#include "lib/analysis/uses.h"
#include "tests/support/calling.h"
#include "tests/support/inspection.h"
#include "tests/support/switches.h"

static const char *program_text(const char *result, const char *body) {
    return FORMAT("export fn f(a: i64[n], g: i64[m, n], k: i64) -> %s { %s }", result, body);
}

// Returns the program after calls that were right.
static plica_program *compile_and_check(const char *text) {
    static const Inputs inputs[] = {{{0, 40, 40}, 0}, {{0, 37, 301}, 9}};
    plica_program *program = must_compile(3, text);
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        Sample sample = make_sample(text, inputs[i]);
        expect_agreement(&sample, program, PACKED);
        free_sample(&sample);
    }
    return program;
}

// ---- Repeated work ----

typedef struct Structure {
    const char *name, *outline, *result, *body;
} Structure;

static const Structure structures[] = {
    {"a fold under a branch", "fold fold map", "i64[n]", "map(a, |v| if v > 0 { v - sum(a) } else { 0 })"},
    {"a fold behind &&", "fold fold compact", "i64[_]", "filter(a, |v| v > 0 && v * n > sum(a))"},
    {"a fold under an invariant branch", "fold map", "i64[n]", "map(a, |v| if k > 0 { v - sum(a) } else { v })"},
    {"a fold under a costly branch", "map(fold) fold fold map", "i64[m]",
     "generate(m, |i| if sum(g[i]) > 0 { sum(a) } else { i })"},
    {"a fold under a branch in a lambda's loop", "map(fold) fold fold map", "i64[n]",
     "map(a, |v| { var s = 0; for t in 0..k { if v > t { s = 3 * s + sum(a); } } s })"},
    {"a fold of the row", "map(fold) map", "i64[m, n]", "generate((m, n), |i, j| g[i, j] - maximum(g[i]))"},
    {"a fold of the column", "map(fold) map", "i64[m, n]", "generate((m, n), |i, j| g[i, j] - maximum(g[:, j]))"},
    {"a fold of the column in nested lambdas", "map(fold) map(map)", "i64[m, n]",
     "generate(m, |i| generate(n, |j| g[i, j] - maximum(g[:, j])))"},
    {"a fold of the row under a branch", "map(fold fold) map", "i64[m, n]",
     "generate((m, n), |i, j| if g[i, j] > 0 { maximum(g[i]) } else { j })"},
    {"a scan of the row", "map(scan) map", "i64[m, n]", "generate((m, n), |i, j| cumsum(g[i])[n - 1 - j])"},
    {"a loop over a size that no array has", "fold", "i64",
     "sum(generate((k, 3 * k), |i, j| { var v = j + 1; while v & 1 == 0 { v = v >> 1; } v * i }))"},
    {"a loop over the size of an argument", "map fold", "i64",
     "sum(generate((k, n), |i, j| { var v = j + 1; while v & 1 == 0 { v = v >> 1; } v * i }))"},
    {"a costly branch over a size that no array has", "fold(fold)", "i64",
     "sum(generate(k, |j| { var v = j + 1; while v & 1 == 0 { v = v >> 1; } if v > 1 { sum(a) } else { v } }))"},
    {"a product over a size that no array has", "fold(fold(fold))", "i64",
     "sum(generate(k, |i| { let u = i * 7 % 5; minimum(generate(m, |j| sum(g[j] * u))) }))"},
    {"a costly map that is stretched", "map map", "i64[_]",
     "let c = a / (k + 1) / (k + 2); generate(9 * n, |i| c[i / 9])"},
    {"a costly map that is tiled", "map map", "i64[_]", "let c = a / (k + 1) / (k + 2); generate(9 * n, |i| c[i % n])"},
    {"a costly map that is reshaped", "map", "i64[_]", "flatten(g / (k + 1) / (k + 2))"},
    {"rows from a lambda", "fold", "i64", "sum(map(a, |p| abs(a - p)))"},
    {"rows of rows", "fold", "i64", "sum(map(a[:9], |p| map(a, |q| abs(a - p) * q)))"},
    {"rows that each need a fold", "map(fold) fold", "i64", "sum(map(a, |p| a - maximum(a * p)))"},
};

START_TEST(structure) {
    plica_program *program = compile_and_check(program_text(structures[_i].result, structures[_i].body));
    ck_assert_str_eq(outline(program), structures[_i].outline);
    plica_program_free(program);
}
END_TEST

// ---- Copies in loops ----

typedef struct Loop {
    const char *name, *body;
    Switch which;
} Loop;

static const Loop loops[] = {
    {"an old element", "let old = u; u[i] = 0; s += old[i];", SWITCH_DELAY_UPDATES},
    {"an old element after a branch", "let old = u; if s > 0 { u[i] = 0; } s += old[i + 1];", SWITCH_DELAY_UPDATES},
    {"old slices", "let old = u; u[i:i + 4] = old[i + 9:i + 13]; u[i + 9:i + 13] = old[i:i + 4];",
     SWITCH_DELAY_UPDATES},
    {"a push", "u = concat(u, [s]); s += u[i];", SWITCH_RESIZE_IN_PLACE},
    {"a push or a pop", "if a[i] > 0 { u = concat(u, a[:i]); } else { u = u[:len(u) - 1]; } u[i] += 1;",
     SWITCH_RESIZE_IN_PLACE},
    {"a push in an inner loop", "for j in 0..i { u = concat(u, [j]); } u = u[1:];", SWITCH_RESIZE_IN_PLACE},
    {"a memo", "s += a[i]; if s > 0 { s -= sum(a); }", SWITCH_MEMOISE},
};

// Every update in a loop must take its target over.
static void expect_no_copy(const Node *node, void *state) {
    const Plan *plan = state;
    const Node *kernel = node->op == OP_PERMUTE ? node->parent->owner : NULL;
    EACH (target, kernel ? permute_targets(node) : NO_VALUES)
        ck_assert_int_ge(values_find(plan->lifetimes[kernel->id].taken, target), 0);
}

START_TEST(loop_copies_nothing) {
    const char *body = FORMAT("var (u, s) = (a, 0); for i in 0..k { %s } (u, s)", loops[_i].body);
    plica_program *program = compile_and_check(program_text("(i64[_], i64)", body));
    ck_assert(switches_taken_by(program) >> loops[_i].which & 1);
    walk_region(plan_of(program)->function->body, expect_no_copy, (void *)plan_of(program));
    plica_program_free(program);
}
END_TEST

// ---- Memory ----

START_TEST(a_filter_needs_room_only_for_what_it_keeps) {
    static const int64_t steps[] = {1 << 20, 32};
    const char *text = "export fn f(n: i64, k: i64) -> (i64, i64) {"
                       "let kept = compute(filter(iota(n), |i| i & (k - 1) == 4)); (len(kept), kept[len(kept) - 1]) }";
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2, .memory_limit = 8 << 20}, text, &program));
    int64_t n = 1 << 23, k = steps[_i], count = 0, last = 0;
    plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&k)}, results[] = {PLICA_SCALAR(&count), PLICA_SCALAR(&last)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(count, n / k);
    ck_assert_int_eq(last, n - k + 4);
    plica_program_free(program);
}
END_TEST

// Either call has far more terms than the limit has room for.
START_TEST(windows_over_no_array_need_no_room) {
    static const int64_t shapes[][3] = {{1, 3 << 23, 20}, {1 << 12, 8, 1 << 12}};
    const char *text = "export fn f(rows: i64, n: i64, w: i64) -> i64 {"
                       "maximum(generate((rows, n), |row, i| sum(generate(w, |j| (i + j & 3) + row)))) }";
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2, .memory_limit = 8 << 20}, text, &program));
    int64_t rows = shapes[_i][0], n = shapes[_i][1], w = shapes[_i][2], most = 0;
    plica_array args[] = {PLICA_SCALAR(&rows), PLICA_SCALAR(&n), PLICA_SCALAR(&w)}, results[] = {PLICA_SCALAR(&most)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert(most == w / 4 * 6 + w * (rows - 1) && switches_taken_by(program) >> SWITCH_SLIDE_WINDOWS & 1);
    plica_program_free(program);
}
END_TEST

START_TEST(padded_windows_still_slide) {
    const char *text = "export fn f(n: i64, w: i64) -> i64 {"
                       "sum(concat(fill(w - 1, 1), rolling(compute(iota(n)), w, max) * 2)) }";
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2}, text, &program));
    int64_t n = 1000, w = 300, total = 0;
    plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&w)}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(total, w - 1 + (n - w + 1) * (w - 1 + n - 1));
    ck_assert(switches_taken_by(program) >> SWITCH_SLIDE_WINDOWS & 1);
    plica_program_free(program);
}
END_TEST

START_TEST(a_loop_that_resizes_nothing_copies_nothing) {
    enum { LENGTH = 1 << 18 };
    const char *text =
        "export fn f(x: i64[n], k: i64) -> i64 { var (z, s) = (compute(x + 1), 0);"
        "for i in 0..k { while z[0] > 1 { z = z[1:]; } s += len(z); if i == n { s += sort(z)[i]; } } s }";
    static int64_t x[LENGTH];
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2, .memory_limit = 3 * sizeof x / 2}, text, &program));
    int64_t k = 3, total = 0;
    plica_array args[] = {PLICA_ARRAY(x, LENGTH), PLICA_SCALAR(&k)}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert(total == k * LENGTH && switches_taken_by(program) >> SWITCH_RESIZE_IN_PLACE & 1);
    plica_program_free(program);
}
END_TEST

// The last two updates fail for a large k, when the first two have been made.
START_TEST(faces_are_set_in_place) {
    enum { SIDE = 600 };
    const char *text = "export fn f(u: i64[m, n], k: i64) -> i64[m, n] {"
                       "var v = u; v[0] = v[1]; v[:, 0] = 7; v[m - 1, :] = v[k, :] + 1; v[k, k] = 9; v }";
    Sample sample = make_sample(text, (Inputs){{0, SIDE, SIDE}, 5});
    Fenced arrays = {0};
    const plica_array *given = &sample.args.items[0], *u = fenced_add_copy(&arrays, given, (Placement)_i);
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2, .memory_limit = 4 * SIDE * SIDE}, text, &program));
    for (int64_t k = SIDE; k > 0; k -= SIDE - 5) {
        plica_array args[] = {*u, PLICA_SCALAR(&k)}, results[] = {*u};
        EXPECT_STATUS(CALL(program, args, results), k == SIDE ? PLICA_ERROR_INDEX : PLICA_OK);
        const plica_array *expected = k == SIDE ? given : &sample.expected.items[0];
        for (int64_t at = 0; at < (int64_t)SIDE * SIDE; at++)
            REQUIRE(element_at(u, at).i == element_at(expected, at).i, "element %d differs", (int)at);
    }
    fenced_free(&arrays);
    free_sample(&sample);
    plica_program_free(program);
}
END_TEST

// The second argument is the same memory, and must be seen as it was.
START_TEST(a_shared_argument_is_not_patched) {
    plica_program *program =
        must_compile(2, "export fn f(u: i64[n], w: i64[n]) -> i64[n] { var v = u; v[0] = 9; v[1] = w[v[0] - 9]; v }");
    int64_t u[] = {1, 2, 3};
    plica_array args[] = {PLICA_ARRAY(u, 3), PLICA_ARRAY(u, 3)}, results[] = {PLICA_ARRAY(u, 3)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert(u[0] == 9 && u[1] == 1 && u[2] == 3);
    plica_program_free(program);
}
END_TEST

// ---- Variants ----

START_TEST(mixed_strides_share_one_variant) {
    static const Placement odd[] = {COLUMN_MAJOR, REVERSED, GAPPED};
    const char *text = "export fn f(x: i64[m, n], y: i64[m, n]) -> i64[m, n] { 3 * x + y }";
    plica_program *program = must_compile(2, text);
    Sample sample = make_sample(text, (Inputs){{0, 30, 50}});
    const Schedule *first = NULL;
    for (int x = 0; x < COUNT_OF(odd); x++)
        for (int y = 0; y < COUNT_OF(odd); y++) {
            if (x == y)
                continue;
            Sample mixed = {text, .expected = sample.expected};
            fenced_add_copy(&mixed.args, &sample.args.items[0], odd[x]);
            fenced_add_copy(&mixed.args, &sample.args.items[1], odd[y]);
            expect_agreement(&mixed, program, PACKED);
            const Schedule *schedule = latest_launch(program, 0)->schedule;
            first = first ? first : arena_copy(&test_arena, schedule, schedule_bytes(schedule));
            ck_assert(schedules_equal(schedule, first));
            fenced_free(&mixed.args);
        }
    free_sample(&sample);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("growth");
    for (int i = 0; i < COUNT_OF(structures); i++)
        add_named_test(suite, structures[i].name, structure, i);
    for (int i = 0; i < COUNT_OF(loops); i++)
        add_named_test(suite, loops[i].name, loop_copies_nothing, i);
    ADD_TEST_FOR_EACH(suite, a_filter_needs_room_only_for_what_it_keeps, 2);
    ADD_TEST_FOR_EACH(suite, windows_over_no_array_need_no_room, 2);
    ADD_TEST(suite, padded_windows_still_slide);
    ADD_TEST(suite, a_loop_that_resizes_nothing_copies_nothing);
    ADD_TEST_FOR_EACH(suite, faces_are_set_in_place, REPEATED);
    ADD_TEST(suite, a_shared_argument_is_not_patched);
    ADD_TEST(suite, mixed_strides_share_one_variant);
    return run_named_tests(suite);
}
