// Each kind of fusion: that it happens, by the plan or by what a call leaves behind, and that the results are right.
#include "runtime/cpu/tuning.h"
#include "tests/support/calling.h"
#include "tests/support/inspection.h"
#include "tests/support/switches.h"

#include <stdlib.h>

enum { MEBIBYTE = 1 << 20 };

static const char *program_text(const char *result, const char *body) {
    return FORMAT("export fn f(a: f64[n], b: f64[n], g: i32[m, n], k: i64) -> %s { %s }", result, body);
}

static void expect_on_threads(const Sample *sample, int threads) {
    plica_program *program = must_compile(threads, sample->text);
    expect_agreement(sample, program, PACKED);
    plica_program_free(program);
}

// Returns the program after one call, which was right.
static plica_program *run_once(plica_options options, const char *text, Inputs inputs, Placement placement) {
    Sample sample = make_sample(text, inputs);
    plica_program *program;
    EXPECT_OK(compile_with_options(options, text, &program));
    expect_agreement(&sample, program, placement);
    free_sample(&sample);
    return program;
}

// ---- The plan's structure ----

typedef struct Structure {
    const char *name, *outline, *result, *body;
} Structure;

static const Structure structures[] = {
    {"a map after a backpermute", "map", "f64[n]", "map(backpermute(a, n, |i| n - 1 - i), |x| 2 * x + 1)"},
    {"views into a fold", "fold", "i64", "sum(reverse(transpose(g))[1:] * 3)"},
    {"a map into a permute", "map permute", "i64[4]", "bincount(i64(abs(a * b)) % 4, 4)"},
    {"a map of small arrays into a fold", "fold", "f64", "sum(map(map(a, |x| ([x, x * x], x)), |v, x| dot(v, v) * x))"},
    {"compute is kept", "map fold", "f64", "sum(compute(a * b))"},

    {"sibling folds", "fold", "(f64, f64, f64, f64)", "(minimum(a), maximum(a), sum(a), sum(a * a))"},
    {"sibling maps", "map", "(f64[n], f64[n])", "(a + b, a * b)"},
    {"a fold that needs another", "fold fold", "f64", "sum(a - maximum(a))"},
    {"a stencil and its change", "while(fold)", "(f64[n], i64)",
     "var u = a; var change = INF; var steps = 0; while change > 0.5 { "
     "let next = stencil(u, CLAMP, |c| 0.25 * (c[-1] + c[1])); change = maximum(abs(next - u)); u = next; steps += 1; }"
     "(u, steps)"},

    {"a map on a row fold", "map(fold)", "f64[m]", "sqrt(f64(sum(g * g, axis(1))))"},
    {"a map on a scan", "scan", "f64[n]", "sqrt(cumsum(a * a)) + b"},
    {"a map on a stencil", "stencil", "f64[n]", "stencil(a, MIRROR, |w| w[-1] + w[2]) / 3 + b"},
    {"a scan into a scatter", "scan", "f64[n]", "scatter(b, exscan(i64(a > 0), 0, +), a, a > 0)"},
    {"a scan into a scatter that keeps the last", "scan permute", "f64[n]", "scatter(b, cumsum(a > 0) / 2, a)"},
    {"a filter", "compact", "f64[_]", "filter(a * 2 + b, |x| x > 0)"},
    {"a filter into folds", "fold", "(f64, i64)", "let c = filter(a + b, |x| x > 0); (sum(c * c), len(c))"},
    {"a filter into a fold that needs an element", "fold fold", "f64", "maximum(-filter(a, |x| x > 0))"},
    {"a filter that is wanted too", "compact fold", "(f64[_], f64)", "let c = filter(a, |x| x > 0); (c, sum(c))"},
    {"a filter whose positions matter", "compact fold", "f64", "let c = filter(a, |x| x > 0); dot(c, f64(indices(c)))"},
    {"a sort that moves its values needs no map", "", "(f64[n], f64[n])", "sort_by_key(a, b)"},
    {"narrow keys carry values whose length was checked", "compact map map map", "(i32[_], f64[_])",
     "sort_by_key(compute(i32(a)), filter(b, |x| x == x))"},
    {"a map on a filter", "compact", "f64[_]", "abs(filter(a, |x| x > 0) - 9) * 2"},
    {"a filter of a filter", "compact", "f64[_]", "filter(filter(a, |x| x > 0) - 3, |x| x < 9)"},
    {"three filters into a fold", "fold", "f64", "sum(filter(filter(filter(a, |x| x > 0), |x| x < 40), |x| x != 7))"},
    {"a map on a filter, and its length", "fold compact", "(f64[_], i64)",
     "let c = filter(a, |x| x > 0); (c + 1, len(c))"},
    {"a partition", "compact", "(f64[_], f64[_])", "partition(a, |x| x > 0)"},

    {"an update to an argument", "map", "f64[n]", "var c = a; c[n / 3:] = b[:n - n / 3]; c"},
    {"an update into a fold", "fold", "f64", "var c = a; c[n / 2] = 7; sum(c)"},
    {"updates to a new array", "map", "i32[m, n]", "var c = g * 2; c[0] = 1; c[:, n - 1] = g[:, 0]; c[1:, 2:5] = 9; c"},
    {"a stencil of slices", "for(map)", "f64[n]", "var u = a; for _ in 0..k { u[1:n - 1] = u[:n - 2] - u[2:]; } u"},
    {"a small update to a loop's state", "for(permute)", "f64[n]", "var u = a; for i in 0..k { u[i:i + 2] = 3; } u"},
    {"an update that reads its new array", "map permute", "f64[n]", "var c = a / (b * b + 1); c[0] = c[1]; c"},
    {"an update from its own box", "for(permute)", "f64[n]",
     "var u = a; for i in 0..k { u[i:n / 2] += b[i:n / 2]; } u"},
    {"an update from other rows", "for(permute)", "i32[m, n]",
     "var u = g; for i in 1..3 { u[i] = 3 * u[i - 1] - u[i]; } u"},
    {"an update from before its box", "for(permute)", "i32[m, n]",
     "var u = g; for i in 0..2 { u[i + 1:, i + 1:] -= replicate(u[i, i + 1:], m - i - 1, axis(0)); } u"},
    {"an update from a shifted box", "for(map permute)", "f64[n]",
     "var u = a; for i in 0..k { u[i + 1:i + n / 2] += u[i:i + n / 2 - 1]; } u"},
    {"an update from a row in its box", "for(map permute)", "i32[m, n]",
     "var u = g; for i in 0..2 { u[i:] -= replicate(u[i + 1], m - i, axis(0)); } u"},
    {"an update from its own row backwards", "for(map permute)", "i32[m, n]",
     "var u = g; for i in 0..3 { u[i] = reverse(u[i]); } u"},
    {"an update to the last columns", "for(permute)", "i32[m, n]",
     "var u = g; for i in 0..k { u[i % 2:, 6:] += 1; } u"},
    {"an update with a step", "permute", "f64[n]", "var c = a; c[1:n:2] = 3; c"},

    {"a neighbour by max", "stencil", "f64[n]", "generate(n, |i| a[max(i - 1, 0)])"},
    {"a neighbour by min", "stencil", "f64[n]", "generate(n, |i| a[min(i + 2, n - 1)])"},
    {"a neighbour by floor_mod", "stencil", "f64[n]", "generate(n, |i| a[floor_mod(i - 1, n)])"},
    {"a neighbour by two remainders", "stencil", "f64[n]", "generate(n, |i| a[((i - 3) % n + n) % n])"},

    {"a cheap map used twice", "map", "f64[n]", "let c = a + 3; c + reverse(c)"},
    {"a costly map used twice", "map map", "f64[n]", "let c = a / 3 / (b * b + 1); c + reverse(c)"},
    {"a costly map used twice in step", "map", "f64[n]", "let c = a / 3 / (b * b + 1); c * c + c"},
    {"a cheap map through a window", "stencil", "f64[n]", "stencil(a + 1, CLAMP, |w| w[-1] + w[0] + w[1])"},
    {"a costly map through a window", "map stencil", "f64[n]",
     "stencil(a / 3 / (b * b + 1), CLAMP, |w| w[-1] + w[0] + w[1])"},
    {"a costly map that is repeated", "map map", "f64[m, n]", "replicate(a / 3 / (b * b + 1), m, axis(0)) + f64(g)"},

    {"a while that only counts", "for(map)", "f64[n]",
     "var (u, i) = (a, k); while i > 0 { u = u * reverse(u); i -= 1; } u"},
    {"a loop of elementwise steps", "map", "f64[n]", "var (u, i) = (a, k); while i > 0 { u = u * u; i -= 1; } u"},
    {"sibling updates in place", "for(permute)", "(f64[n], f64[n])",
     "var (u, v) = (a, b); for _ in 0..k { u[1:] += b[:n - 1]; v[:n - 1] -= u[1:]; } (u, v)"},
    {"an update that another's neighbours wait for", "for(permute permute)", "(f64[n], f64[n])",
     "var (u, v) = (a, b); for _ in 0..k { u[1:] += v[1:]; v[:n - 1] -= b[1:]; } (u, v)"},

    {"invariant work leaves a for", "fold for(map)", "f64[n]",
     "var u = a; for _ in 0..k { u = reverse(u) + sum(b); } u"},
    {"invariant work leaves a while", "fold while(map)", "f64[n]",
     "var u = a; var i = 0; while i != k { u += sum(b); i += 1; } u"},
    {"invariant work leaves a while's test", "fold while(map)", "f64[n]",
     "var u = a; var i = 0; while i < k + count(b > 99) { u += 1; i += 1; } u"},
    {"invariant work leaves a lambda", "fold map", "f64[7]", "map(a[:7], |x| x - sum(b))"},
    {"invariant work leaves two loops", "fold for(for(map))", "f64[n]",
     "var u = a; for _ in 0..k { for _ in 0..k { u = reverse(u) + sum(b); } } u"},
    {"work on the state stays", "for(fold map)", "f64[n]", "var u = a; for _ in 0..k { u -= maximum(u); } u"},
};

START_TEST(structure) {
    static const Inputs inputs[] = {{{0, 5, 7}, 0}, {{0, 3, 20011}, 3}};
    const char *text = program_text(structures[_i].result, structures[_i].body);
    plica_program *program = must_compile(3, text);
    ck_assert_str_eq(outline(program), structures[_i].outline);
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        Sample sample = make_sample(text, inputs[i]);
        expect_agreement(&sample, program, PACKED);
        free_sample(&sample);
    }
    plica_program_free(program);
}
END_TEST

START_TEST(inner_sums_share_a_loop_and_need_no_scratch) {
    const char *body = "unzip(map(a, b, |x, y| { let (dx, dy) = (a - x, b - y); let f = floor(99 / (dx * dx + 1));"
                       "(sum(f * dx), sum(f * dy), sum(f)) }))";
    plica_program *program =
        run_once((plica_options){2}, program_text("(f64[n], f64[n], f64[n])", body), (Inputs){{0, 1, 301}}, PACKED);
    ck_assert_str_eq(outline(program), "map(fold)");
    ck_assert_int_eq(plan_of(program)->slot_count, 0);
    plica_program_free(program);
    program = must_compile(1, read_test_file("examples/nbody.plica"));
    ck_assert_str_eq(outline(program), "map(fold)");
    ck_assert(!plan_of(program)->has_scratch);
    plica_program_free(program);
}
END_TEST

// With k = 0 the invariant work would fail, or take years.
START_TEST(a_body_that_never_runs_does_nothing) {
    static const char *const works[] = {"sum(gather(b, iota(n) + 1))", "f64(count(iota(n << 50) % 7 == 0))"};
    static const char *const bodies[] = {
        "var u = a; for _ in 0..k { u += work(0); } u",
        "var u = a; var i = 0; while i < k { u += work(0); i += 1; } u",
        "generate(k, |i| a[i] + work(0))",
        "map(a, |x| { var s = x; for _ in 0..k { s += work(0); } s })",
    };
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        const char *text = program_text("f64[_]", FORMAT("let work = |_| %s; %s", works[_i], bodies[i]));
        plica_program_free(run_once((plica_options){2}, text, (Inputs){{0, 1, 100}}, PACKED));
    }
}
END_TEST

// ---- Scratch ----

static void expect_slots(const char *second_use, int slots, const char *listing) {
    const char *body = FORMAT("generate(m, |i| { let p = cumsum(g[i]); let s = sum(p * reverse(p));"
                              "let q = cumsum(i64(g[i]) + s); sum(q * reverse(%s)) })",
                              second_use);
    plica_program *program = run_once((plica_options){2}, program_text("i64[m]", body), (Inputs){{0, 40, 99}}, PACKED);
    char *text;
    ck_assert_int_eq(plan_of(program)->slot_count, slots);
    EXPECT_OK(plica_explain(plica_function_at(program, 0), PLICA_PLAN, &text));
    REQUIRE(strstr(text, listing), "`%s` is not in:\n%s", listing, text);
    free(text);
    plica_program_free(program);
}

START_TEST(scratch_is_reused_by_liveness) {
    expect_slots("q", 1, "slot 0 holds 8 * n bytes, slot 0 holds 8 * n bytes");
    expect_slots("p", 2, "slot 0 holds 8 * n bytes, slot 1 holds 8 * n bytes");
}
END_TEST

// ---- Jobs ----

// A host that counts the jobs that are shared, and runs their tasks one by one.
static void count_job(void *jobs, int count, plica_task *task, void *state) {
    ++*(int *)jobs;
    for (int index = 0; index < count; index++)
        task(state, index);
}

static int shared_jobs(const char *text, Inputs inputs) {
    int jobs = 0;
    plica_host host = {count_job, .user = &jobs};
    plica_program_free(run_once((plica_options){2, .host = &host}, text, inputs, PACKED));
    return jobs;
}

START_TEST(independent_serial_steps_overlap) {
    const char *loops =
        "var p = 1; for i in 0..k { p = 3 * p + i; } var q = %s; for i in 0..k { q = 5 * q - i; } (p, q)";
    Inputs inputs = {{0, 1, 1}, 400000};
    ck_assert_int_eq(shared_jobs(program_text("(i64, i64)", FORMAT(loops, "2")), inputs), 1);
    ck_assert_int_eq(shared_jobs(program_text("(i64, i64)", FORMAT(loops, "p")), inputs), 0);
}
END_TEST

// The first permute is put off, and must still see `c` as it was.
START_TEST(a_deferred_step_keeps_its_inputs) {
    const char *body = "let c = compute(a + b); let to = i64(abs(a));"
                       "let p = permute(fill(n, 0.0), to, c, |x, y| x + y + 1);"
                       "var d = c; d[0] = 99; d[n - 1] = 77; (p, d)";
    Sample sample = make_sample(program_text("(f64[n], f64[n])", body), (Inputs){{0, 1, 100000}});
    for (int choice = 0; choice < THREAD_CHOICES; choice++)
        expect_on_threads(&sample, thread_choices[choice]);
    free_sample(&sample);
}
END_TEST

START_TEST(overlapping_steps_that_both_fail_report_their_own_values) {
    const char *text = "export fn f(n: i64) -> (i64[n], i64[n + 1]) {\n"
                       "    let (p, q) = (compute(iota(n)), compute(iota(n + 1)));\n"
                       "    (permute(p, iota(n) * 2, 1, +),\n"
                       "     permute(q, -iota(n), 1, +)) }";
    static const Strategy serial = STRATEGY_SERIAL;
    int jobs = 0;
    plica_program *program;
    EXPECT_OK(
        compile_with_options((plica_options){2, .host = &(plica_host){count_job, .user = &jobs}}, text, &program));
    engine_of(program)->strategy = &serial;
    int64_t n = 1000000;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {{.flags = PLICA_ALLOCATE}, {.flags = PLICA_ALLOCATE}};
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_INDEX);
    EXPECT_MESSAGE(strstr(plica_last_error(), ":3:") ? "index 1000000 is out of range for size 1000000"
                                                     : "index -1 is out of range for size 1000001");
    plica_program_free(program);
}
END_TEST

static bool spreads(const char *result, const char *body, Inputs inputs) {
    plica_program *program = run_once((plica_options){3}, program_text(result, body), inputs, PACKED);
    bool spread = layout_of(latest_launch(program, 0))->estimate.spreads;
    plica_program_free(program);
    return spread;
}

START_TEST(few_large_elements_spread) {
    const char *sums = "generate(k, |i| sum(floor(a / f64(i + 1)) + floor(b / f64(i + 2))))";
    ck_assert(spreads("f64[k]", sums, (Inputs){{0, 1, 200000}, 2}));
    ck_assert(!spreads("f64[k]", sums, (Inputs){{0, 1, 100}, 2}));
    ck_assert(!spreads("f64[k]", sums, (Inputs){{0, 1, 1000}, 200}));
    // Spread, this loop would be walked.
    ck_assert(!spreads("f64[k]",
                       "generate(k, |i| { var u = a; for j in 1..n { u[j] += u[j - 1] + f64(i); } maximum(u) })",
                       (Inputs){{0, 1, 50000}, 2}));
    ck_assert(spreads("f64", FORMAT("sum(%s)", sums), (Inputs){{0, 1, 200000}, 2}));
    ck_assert(spreads("f64", FORMAT("fold(%s, min)", sums), (Inputs){{0, 1, 200000}, 2}));
    ck_assert(spreads("f64[k, n]", "generate(k, |i| cumsum(floor(a / f64(i + 1))))", (Inputs){{0, 1, 200000}, 2}));
}
END_TEST

// ---- Time tiles ----

// In `step`, u and v are the state, t is the counter, and B the boundary.
typedef struct StencilLoop {
    const char *name, *sizes, *step;
    int reach;
    Inputs inputs; // the scalar is the number of steps
} StencilLoop;

static const StencilLoop stencil_loops[] = {
    {"a line", "n", "u = stencil(u, B, |w| w[-1] - 3 * w[1]);", 1, {{0, 0, 8209}, 11}},
    {"a far line", "n", "u = stencil(u, B, |w| w[-32] - 3 * w[5]);", 32, {{0, 0, 8200}, 4}},
    {"a plane", "h, n", "u = stencil(u, B, v, CLAMP, |w, x| w[-1, 1] - 3 * w[2, 0] + x[9, 0]);", 2, {{0, 211, 41}, 6}},
    {"wide rows", "h, n", "u = stencil(u, B, |w| w[-1, 1] - 3 * w[1, -9] + w[0, 17]);", 1, {{0, 70, 2101}, 5}},
    {"wide rows that lag",
     "h, n",
     "(u, v) = (stencil(u, B, |w| w[-1, -1] - 3 * w[1, 8]) - v, u);",
     1,
     {{0, 33, 2048}, 4}},
    {"large planes", "d, h, n", "u = stencil(u, B, |w| w[-1, 2, 1] - 3 * w[1, -1, 0]);", 1, {{26, 301, 31}, 4}},
    {"wide rows read anywhere",
     "h, n",
     "u = reverse(stencil(u, B, |w| w[-1, 0] - 3 * w[1, 0]), axis(1));",
     1,
     {{0, 24, 2101}, 3}},
    {"no neighbours", "n", "(u, v) = (3 * u - v, u + t);", 0, {{0, 0, 98317}, 3}},
    {"no neighbours, and joined axes", "d, h, n", "u = 3 * u - v;", 0, {{67, 78, 19}, 2}},
    {"few rows", "h, n", "u = stencil(u, B, |w| w[-1, 1] - 3 * w[1, 0]);", 1, {{0, 8, 1031}, 5}},
    {"a volume", "d, h, n", "u = stencil(u, B, |w| w[-1, 0, 1] - 3 * w[1, -1, 0]);", 1, {{67, 7, 19}, 7}},
    {"two fields",
     "h, n",
     "(u, v) = unzip(stencil(u, B, v, B, |w, x| (w[1, 0] - x[-3, 1], 3 * w[-1, 0] + x[0, 0])));",
     3,
     {{0, 250, 33}, 5}},
    {"a field read in step", "n", "(v, u) = (v + stencil(u, B, |w| w[-1] - w[1]), 3 * u - v);", 1, {{0, 0, 8300}, 6}},
    {"slices", "h, n", "u[1:h - 1, 1:] = u[2:, 1:] - 3 * u[:h - 2, :n - 1];", 1, {{0, 211, 41}, 6}},
    {"set edges",
     "h, n",
     "u = stencil(u, B, |w| w[-1, 1] - 3 * w[1, 0]); u[0] = t; u[:, n - 1] = 4;",
     1,
     {{0, 211, 41}, 6}},
    {"two steps to a trip",
     "h, n",
     "u = stencil(stencil(u, B, |w| w[-1, 1] / 3 - w[1, 0] / 5), B, |w| w[2, 0] - w[0, 1] * w[0, 0]);",
     2,
     {{0, 211, 41}, 6}},
    {"updates in place",
     "h, n",
     "v[0] = t; v[1:] -= 3 * (u[1:] - u[:h - 1]); u[:h - 1, 1:] += v[1:, 1:] - v[:h - 1, :n - 1];",
     1,
     {{0, 70, 2101}, 5}},
    {"periodic edges",
     "h, n",
     "u[1:h - 1] += v[2:] - v[:h - 2]; u[0] = u[h - 2]; u[h - 1] = u[1]; u[:, 0] = u[:, n - 2]; (u, v) = (v, u);",
     2,
     {{0, 70, 2101}, 5}},
    {"an edge from another field",
     "h, n",
     "v = stencil(u, B, |w| w[-1, 1] - 3 * w[1, 0]); v[0] = u[1]; (u, v) = (v, u);",
     1,
     {{0, 211, 41}, 6}},
    {"point sources",
     "d, h, n",
     "u = permute(stencil(u, B, |w| w[-1, 2, 1] - 3 * w[1, -1, 0]), generate(9, |p| (p * p % d, 37 * p % h, t)), t + "
     "1, +);",
     1,
     {{26, 301, 31}, 4}},
    {"a sum now and then",
     "n",
     "u = stencil(u, B, |w| w[-1] - 3 * w[1]); if t % 4 == 2 { v += sum(u); }",
     1,
     {{0, 0, 8209}, 11}},
    {"a field that lags", "n", "(u, v) = (stencil(u, B, |w| w[-1] - 3 * w[2]) - v, u);", 2, {{0, 0, 8209}, 35}},
    {"two steps of that", "n", "(v, u) = (stencil(v, B, |w| w[-1] - 3 * w[2]) - u, v);", 2, {{0, 0, 8209}, 2}},
    {"a swap", "n", "v[1:n - 1] = u[2:] - 3 * u[:n - 2]; (u, v) = (v, u);", 1, {{0, 0, 8209}, 7}},
    {"a lagging field's neighbours", "n", "(u, v) = (stencil(v, B, |w| w[-1]) - u, u);", 1, {{0, 0, 8209}, 4}},
    {"the counter", "n", "u = stencil(u, B, |w| w[-1] - 3 * w[1] + t);", 1, {{0, 0, 8209}, 35}},
    {"a function of the counter",
     "n",
     "u = stencil(u, B, |w| w[-1] - 3 * w[1] + i64(f64(t + 1) * 2.5));",
     1,
     {{0, 0, 8209}, 35}},
};

static const char *const boundaries[] = {"CLAMP", "MIRROR", "WRAP", "7", "|at| 5"};

static const char *loop_text(const StencilLoop *loop, const char *boundary) {
    const char *type = FORMAT("i64[%s]", loop->sizes);
    return FORMAT("export fn f(a: %s, b: %s, k: i64) -> (%s, %s) {"
                  "let B = %s; var u = a; var v = b; for t in 0..k { %s } (u, v) }",
                  type, type, type, type, boundary, loop->step);
}

typedef struct TiledLoop {
    const Plan *plan;
    int reach;
} TiledLoop;

static void note_reach(const Node *node, void *state) {
    TiledLoop *found = state;
    const Pipeline *pipeline = found->plan->steps[node->id].pipeline;
    if (pipeline && pipeline->loop)
        found->reach = pipeline->reach;
}

// Each boundary meets each thread count and both parities in some of the loops.
START_TEST(time_tiles) {
    const StencilLoop *loop = &stencil_loops[_i];
    disable_switches((SwitchSet)1 << SWITCH_SINK_LOOPS); // it would take the loops that read no neighbours
    for (int i = 0; i < COUNT_OF(boundaries); i++) {
        Inputs inputs = loop->inputs;
        inputs.scalar += i % 2;
        const char *text = loop_text(loop, boundaries[i]);
        plica_options options = {thread_choices[(_i + i) % THREAD_CHOICES]};
        Sample sample = make_sample(text, inputs);
        plica_program *program;
        EXPECT_OK(compile_with_options(options, text, &program));
        engine_of(program)->tuning->least_tiled_rows = 0; // some threads get only a few
        expect_agreement(&sample, program, PACKED);
        free_sample(&sample);
        TiledLoop found = {plan_of(program), -1};
        walk_region(found.plan->function->body, note_reach, &found);
        REQUIRE(found.reach == loop->reach, "the reach is %d in %s", found.reach, text);
        REQUIRE(switches_taken_by(program) >> SWITCH_TIME_TILES & 1, "no time tiles in %s", text);
        plica_program_free(program);
    }
}
END_TEST

START_TEST(time_tiles_take_several_steps_to_a_job) {
    const char *text = loop_text(&stencil_loops[0], "WRAP");
    ck_assert_int_eq(shared_jobs(text, (Inputs){{0, 0, 100000}, 12}), 2); // the trapezoids, and the triangles
}
END_TEST

START_TEST(a_check_between_steps_stops_the_time_tiles) {
    const char *text = "export fn f(n: i64) -> i64[n] { var u = iota(n);"
                       "for t in 0..99 { assert(t < 70, \"late\"); u = stencil(u, WRAP, |w| w[-1] - w[1]); } u }";
    plica_program *program = must_compile(2, text);
    plica_array args[] = {PLICA_SCALAR(&(int64_t){100000})}, results[] = {{.flags = PLICA_ALLOCATE}};
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_ASSERT);
    EXPECT_MESSAGE("late");
    plica_program_free(program);
}
END_TEST

START_TEST(time_tiles_suit_any_layout) {
    static const StencilLoop lagging = {.sizes = "h, n", .step = "(u, v) = (stencil(u, B, |w| w[1, -1]) - 3 * v, u);"};
    const char *text = loop_text(_i / 2 % 2 ? &lagging : &stencil_loops[5], "WRAP");
    Sample sample = make_sample(text, (Inputs){{0, 250, 33}, 2 + _i % 2, _i});
    plica_program *program = must_compile(2, sample.text);
    for (Placement placement = PACKED; placement < REPEATED; placement++)
        expect_agreement(&sample, program, placement);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// ---- Memory ----

static plica_status status_within(const char *body, uint64_t limit) {
    Sample sample = make_sample(program_text("f64", body), (Inputs){{0, 1, MEBIBYTE / 8}});
    Fenced results = {0};
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2, limit}, sample.text, &program));
    plica_status status = call_into(program, &sample.args, &sample.expected, PACKED, &results);
    ck_assert(status || !fenced_difference(&sample.expected, &results));
    plica_program_free(program);
    fenced_free(&results);
    free_sample(&sample);
    return status;
}

START_TEST(dead_inputs_are_reused) {
    const char *chain = "let c = compute(a + b); let d = compute(c * 2 - maximum(c)); let e = compute(cumsum(d));";
    EXPECT_OK(status_within(FORMAT("%s maximum(e)", chain), 3 * MEBIBYTE / 2));
    EXPECT_STATUS(status_within(FORMAT("%s maximum(e - reverse(c))", chain), 3 * MEBIBYTE / 2), PLICA_ERROR_MEMORY);
}
END_TEST

static const char *const update_loops[] = {
    "for i in 0..k { u[i * 7 % n] += u[i % n] + 1; }",
    "var i = 0; while i < k { u[i * 7 % n] += u[i % n] + 1; i += 1; }",
};

static const char *update_text(const char *loop) {
    return FORMAT("export fn f(a: i64[n], k: i64) -> i64[n] { var u = a; %s u }", loop);
}

static bool ran_compiled_loop(const plica_program *program) {
    EACH (kernel, plan_of(program)->kernels)
        if (kernel->weight.loops && latest_launch(program, kernel_at)->entry)
            return true;
    return false;
}

// A kernel would have to copy arrays that change places.
START_TEST(swapping_loops_are_walked_while_short) {
    static const char *const loops[] = {
        "var v = -a; for i in 0..k { u[i * 7 % n] += v[i % n] + 1; (u, v) = (v, u); }",
        "var (v, i) = (-a, 0); while i * i < k * k { u[i * 7 % n] += v[i % n] + 1; (u, v) = (v, u); i += 1; }",
    };
    static const int trips[] = {0, 1, 5, 5000};
    for (int i = 0; i < COUNT_OF(trips); i++) {
        plica_program *program =
            run_once((plica_options){2}, update_text(loops[_i]), (Inputs){{0, 0, 50000}, trips[i]}, PACKED);
        ck_assert_int_eq(ran_compiled_loop(program), trips[i] == 5000);
        plica_program_free(program);
    }
}
END_TEST

START_TEST(update_loops_are_compiled_in_place) {
    plica_options options = {2, .memory_limit = 50000};
    plica_program *program = run_once(options, update_text(update_loops[_i]), (Inputs){{0, 0, 50000}, 5}, PACKED);
    ck_assert(ran_compiled_loop(program));
    plica_program_free(program);
}
END_TEST

// The limit has no room for the array, so the updates must all go straight into the result.
START_TEST(no_stride_makes_an_update_loop_copy) {
    const char *text = "export fn f(a: i64[m, n], k: i64) -> i64[m, n] { var u = a;"
                       "for i in 0..k { u[i, i] += 1; u[i + 1, :] = a[i] * 2; u[:, i] = i; } u }";
    Sample sample = make_sample(text, (Inputs){{0, 256, 256}, 4, _i});
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){2, MEBIBYTE / 4}, text, &program));
    for (Placement placement = PACKED; placement < REPEATED; placement++)
        expect_agreement(&sample, program, placement);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

static bool packs(const char *value, Placement placement) {
    const char *text = FORMAT("export fn f(a: f32[m, n]) -> f32[m, n] { %s }", value);
    Sample sample = make_sample(text, (Inputs){{0, 100, 200}, 0, placement});
    plica_program *program = must_compile(2, text);
    for (int call = 0; call < 2; call++) // the second knows at once
        expect_agreement(&sample, program, PACKED);
    bool packed = layout_of(latest_launch(program, 0))->packed_hash;
    plica_program_free(program);
    free_sample(&sample);
    return packed;
}

// ---- Pipelines ----

// Each has arrays between its stages that would not fit the limit.
static const char *const pipelines[] = {
    "stencil(stencil(a / 3 / (a * a + 1), CLAMP, blur), MIRROR, blur)",
    ("let b = stencil(a / 3 / (a * a + 1), 2, blur); let c = stencil(b, (MIRROR, WRAP), blur); stencil(c, CLAMP, blur) "
     "- b"),
    "let b = concat(a[:1], a / 3 / (a * a + 1)); let c = stencil(b, CLAMP, blur); c[1:] - c[:m]",
};

START_TEST(a_pipeline_needs_no_whole_arrays) {
    const char *text = FORMAT("fn blur(w) { (w[-2, 0] + w[0, -1] + w[0, 1]) / 7 + w[1, 0] } "
                              "export fn f(a: f64[m, n]) -> f64[m, n] { %s }",
                              pipelines[_i]);
    Sample sample = make_sample(text, (Inputs){{0, 2999, 101}});
    for (int threads = 1; threads <= 3; threads += 2) {
        plica_program *program;
        EXPECT_OK(compile_with_options((plica_options){threads, 2 * (uint64_t)MEBIBYTE}, text, &program));
        expect_agreement(&sample, program, PACKED);
        plica_program_free(program);
    }
    free_sample(&sample);
}
END_TEST

START_TEST(inputs_that_would_be_gathered_are_packed_first) {
    const char *window = "stencil(a, CLAMP, |w| w[-1, -1] + w[-1, 0] + w[0, -1] + w[0, 1] + w[1, 0] + w[1, 1])";
    ck_assert(packs(window, GAPPED));
    ck_assert(!packs(window, COLUMN_MAJOR)); // its result is transposed in registers
    ck_assert(!packs(window, PACKED));
    ck_assert(!packs("a + 1", REVERSED));
}
END_TEST

int main(void) {
    Suite *suite = suite_create("fusion");
    for (int i = 0; i < COUNT_OF(structures); i++)
        add_named_test(suite, structures[i].name, structure, i);
    for (int i = 0; i < COUNT_OF(stencil_loops); i++)
        add_named_test(suite, FORMAT("time tiles of %s", stencil_loops[i].name), time_tiles, i);
    ADD_TEST(suite, inner_sums_share_a_loop_and_need_no_scratch);
    ADD_TEST_FOR_EACH(suite, a_body_that_never_runs_does_nothing, 2);
    ADD_TEST(suite, scratch_is_reused_by_liveness);
    ADD_TEST(suite, independent_serial_steps_overlap);
    ADD_TEST(suite, a_deferred_step_keeps_its_inputs);
    ADD_TEST(suite, overlapping_steps_that_both_fail_report_their_own_values);
    ADD_TEST(suite, few_large_elements_spread);
    ADD_TEST(suite, time_tiles_take_several_steps_to_a_job);
    ADD_TEST(suite, a_check_between_steps_stops_the_time_tiles);
    ADD_TEST_FOR_EACH(suite, time_tiles_suit_any_layout, PLACEMENT_COUNT);
    ADD_TEST(suite, dead_inputs_are_reused);
    ADD_TEST_FOR_EACH(suite, swapping_loops_are_walked_while_short, 2);
    ADD_TEST_FOR_EACH(suite, update_loops_are_compiled_in_place, COUNT_OF(update_loops));
    ADD_TEST_FOR_EACH(suite, no_stride_makes_an_update_loop_copy, PLACEMENT_COUNT);
    for (int i = 0; i < COUNT_OF(pipelines); i++)
        add_named_test(suite, FORMAT("a pipeline: %s", pipelines[i]), a_pipeline_needs_no_whole_arrays, i);
    ADD_TEST(suite, inputs_that_would_be_gathered_are_packed_first);
    return run_sharing_kernels(suite);
}
