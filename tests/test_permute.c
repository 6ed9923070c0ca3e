// Every strategy for permutes, forced, while several threads update the same few places.
#include "tests/support/calling.h"
#include "tests/support/inspection.h"

enum { ELEMENTS = 150001, CALLS = 3 };

static const Strategy strategies[] = {STRATEGY_SERIAL, STRATEGY_PRIVATE, STRATEGY_ATOMIC, STRATEGY_LOCKED};
static const char strategy_letters[] = "SPAL";

// `to` has k places. Operators commute exactly, and a scatter's duplicates are equal, so there is one right answer.
typedef struct Contest {
    const char *name;
    const char *strategies; // the letters of those that can run it
    const char *result, *body;
} Contest;

static const Contest contests[] = {
    {"sums", "SPAL", "i64[k]", "permute(iota(k), to, a, +)"},
    {"narrow sums", "SPAL", "u8[k]", "permute(u8(iota(k)), to, u8(a), +)"},
    {"float sums", "SPAL", "f32[k]", "permute(f32(iota(k)), to, f32(i8(a)), +)"},
    {"products", "SPAL", "i32[k]", "permute(i32(iota(k) + 1), to, i32(a) | 1, *)"},
    {"maxima", "SPAL", "f64[k]", "permute(fill(k, 0.0), to, f64(a * iota(n)), max)"},
    {"parities", "SPAL", "bool[k]", "permute(iota(k) > 1, to, a > 0, ^)"},
    {"an unknown operator", "SAL", "i16[k]", "permute(i16(iota(k)), to, i16(a), |p, q| p + q + 1)"},
    {"indices from memory", "SPAL", "i64[k]", "permute(iota(k), compute(to), a, +)"},
    {"a mask", "SPAL", "i64[k]", "permute(iota(k), where(a > 0, to, -1), a, a > 0, +)"},
    {"two axes", "SPAL", "i64[2, k]", "permute(fill((2, k), 1), zip(a & 1, to), a, +)"},
    {"tuples", "SPL", "(i64, f64)[k]", "permute(fill(k, (1, 2.0)), to, zip(a, f64(a)), |p, q| p + q)"},
    {"tuples that must not tear", "SL", "(i64, i64)[k]",
     "permute(fill(k, (1, 0)), to, zip(a | 1, iota(n)), a != 1, |(p, x), (q, y)| (p * q, p * y + q * x))"},
    {"rows", "SPAL", "i64[k, 5]", "permute(fill((k, 5), 1), to, generate((n, 5), |i, j| a[i] + j), +)"},
    {"masked rows", "SPAL", "i32[k, 3]",
     "permute(fill((k, 3), i32(1)), to, generate((n, 3), |i, j| i32(a[i] + j)), a > 0, +)"},
    {"a scatter", "SAL", "i64[k]", "scatter(iota(k), to, to * 3, a > 0)"},
    {"a scatter of tuples", "SL", "(i64, i8)[k]", "scatter(fill(k, (1, i8(2))), to, zip(to * 3, i8(to)))"},
    {"a scatter of rows", "S", "i64[k, 3]", "scatter(fill((k, 3), 1), to, generate((n, 3), |i, j| to[i] * j))"},
};

static const char *program_text(const char *result, const char *body) {
    return FORMAT("export fn f(a: i64[n], k: i64) -> %s { let to = (iota(n) * 7 + abs(a)) %% k; %s }", result, body);
}

static plica_program *compile_forced(const char *text, int threads, Strategy strategy) {
    plica_program *program = must_compile(threads, text);
    engine_of(program)->strategy = &strategies[strategy];
    return program;
}

static Strategy strategy_used(const plica_program *program) {
    EACH (kernel, plan_of(program)->kernels)
        if (kernel->permute)
            return latest_launch(program, kernel_at)->strategy;
    ck_abort_msg("the plan has no permute");
    return STRATEGY_SERIAL;
}

// A strategy that cannot run the permute must be passed over.
START_TEST(contest) {
    Contest c = contests[_i];
    Sample sample = make_sample(program_text(c.result, c.body), (Inputs){{0, 0, ELEMENTS}, 3});
    for (Strategy strategy = 0; strategy < COUNT_OF(strategies); strategy++) {
        plica_program *program = compile_forced(sample.text, thread_choices[1 + (_i + strategy) % 3], strategy);
        note_progress(FORMAT("strategy %c", strategy_letters[strategy]));
        for (int call = 0; call < CALLS; call++)
            expect_agreement(&sample, program, PACKED);
        ck_assert_int_eq(strategy_used(program) == strategy, strchr(c.strategies, strategy_letters[strategy]) != NULL);
        expect_agreement(&sample, program, REVERSED);
        plica_program_free(program);
    }
    free_sample(&sample);
}
END_TEST

// Whichever element wins a place, both fields are its own.
START_TEST(one_element_wins_with_all_its_fields) {
    const char *body = "let (x, y) = unzip(scatter(fill(k, (0, 0)), to, zip(iota(n) + 1, -iota(n) - 1)));"
                       "all(x > 0 && x == -y)";
    Sample sample = make_sample(program_text("bool", body), (Inputs){{0, 0, ELEMENTS}, 3});
    plica_program *program = compile_forced(sample.text, 3, _i);
    ck_assert(element_at(sample.expected.items, 0).u);
    for (int call = 0; call < 10 * CALLS; call++)
        expect_agreement(&sample, program, PACKED);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// The operator fails while it holds a lock, which must not strand the others or the next call.
START_TEST(a_failure_leaves_the_strategy_usable) {
    const char *text = "export fn f(n: i64, divisor: i64, last: i64) -> i64[2] {"
                       "permute([0, 0], generate(n, |i| if i == n - 1 { last } else { i % 2 }), 1,"
                       "|p, q| p + q / (if p > 40000 { divisor } else { 1 })) }";
    plica_program *program = compile_forced(text, 3, _i);
    int64_t n = 200000, divisor = 0, last = 1, counts[2];
    plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&divisor), PLICA_SCALAR(&last)};
    plica_array results[] = {PLICA_ARRAY(counts, 2)};
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_DIVIDE);
    divisor = 1, last = 2;
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_INDEX);
    last = 1;
    EXPECT_OK(CALL(program, args, results));
    EXPECT_ITEMS(int64_t, counts, 100000, 100000);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("permute");
    for (int i = 0; i < COUNT_OF(contests); i++)
        add_named_test(suite, contests[i].name, contest, i);
    ADD_TEST_FOR_EACH(suite, one_element_wins_with_all_its_fields, COUNT_OF(strategies));
    ADD_TEST_FOR_EACH(suite, a_failure_leaves_the_strategy_usable, COUNT_OF(strategies));
    return run_named_tests(suite);
}
