// Every strategy for permutes, forced, while several threads update the same few places.
#include "lib/base/tray.h"
#include "tests/support/calling.h"
#include "tests/support/inspection.h"

#include <math.h>

enum { ELEMENTS = 150001, CALLS = 3 };

static const Strategy strategies[] = {STRATEGY_SERIAL, STRATEGY_PRIVATE, STRATEGY_CHUNKED, STRATEGY_OWNED,
                                      STRATEGY_QUEUED, STRATEGY_ATOMIC,  STRATEGY_LOCKED};
static const char strategy_letters[] = "SPCOQAL";

// `to` has k places. There is one right answer: the operator is exact, and either commutes or is promised an order.
typedef struct Contest {
    const char *name;
    const char *strategies; // the letters of those that can run it
    const char *result, *body;
} Contest;

#define EVERY "SPCOQAL"
#define ORDERED "SOQ"
#define COMPOSE "|(p, x), (q, y)| (p * q, x * q + y)"

static const Contest contests[] = {
    {"sums", EVERY, "i64[k]", "permute(iota(k), to, a, +)"},
    {"counts", EVERY, "i64[k]", "bincount(to, k)"},
    {"narrow sums", EVERY, "u8[k]", "permute(u8(iota(k)), to, u8(a), +)"},
    {"float sums", "CO", "f32[k]", "permute(f32(iota(k)), to, f32(i8(a)), +)"},
    {"float sums in any order", EVERY, "f32[k]", "permute(f32(iota(k)), to, f32(i8(a)), any_order(+))"},
    {"products", EVERY, "i32[k]", "permute(i32(iota(k) + 1), to, i32(a) | 1, *)"},
    {"maxima", EVERY, "f64[k]", "permute(fill(k, 0.0), to, f64(a * iota(n)), max)"},
    {"parities", EVERY, "bool[k]", "permute(iota(k) > 1, to, a > 0, ^)"},
    {"an unknown operator", ORDERED, "i16[k]", "permute(i16(iota(k)), to, i16(a), |p, q| p + q + 1)"},
    {"an unknown operator in any order", "SOQAL", "i16[k]",
     "permute(i16(iota(k)), to, i16(a), any_order(|p, q| p + q + 1))"},
    {"indices from memory", EVERY, "i64[k]", "permute(iota(k), compute(to), a, +)"},
    {"narrow indices from memory", "CO", "f64[k]", "permute(f64(iota(k)), compute(i32(to)), f64(a), +)"},
    {"a mask", EVERY, "i64[k]", "permute(iota(k), where(a > 0, to, -1), a, a > 0, +)"},
    {"two axes", EVERY, "i64[2, k]", "permute(fill((2, k), 1), zip(a & 1, to), a, +)"},
    {"tuples", "CO", "(i64, f64)[k]", "permute(fill(k, (1, 2.0)), to, zip(a, f64(a)), |p, q| p + q)"},
    {"tuples that must not tear", "SOQL", "(i64, i64)[k]",
     "permute(fill(k, (1, 0)), to, zip(a | 1, iota(n)), a != 1, any_order(|(p, x), (q, y)| (p * q, p * y + q * x)))"},
    {"an operator that does not commute", ORDERED, "(i64, i64)[k]",
     "permute(fill(k, (1, 0)), to, zip(a | 1, iota(n)), a != 1, " COMPOSE ")"},
    {"the same from columns", ORDERED, "(i64, i64)[k]",
     "let m = transpose(compute(reshape(to[:n / 30 * 30], (30, n / 30))));"
     "permute(fill(k, (1, 0)), m, generate(shape(m), |i, j| (2 * j + 3, i)), " COMPOSE ")"},
    {"the same from short rows", ORDERED, "(i64, i64)[k]",
     "let m = compute(reshape(to[:n / 3 * 3], (n / 3, 3)));"
     "permute(fill(k, (1, 0)), m, generate(shape(m), |i, j| (2 * j + 3, i)), " COMPOSE ")"},
    {"the same with inner kernels", ORDERED, "(i64, i64)[k]",
     "permute(fill(k, (1, 0)), to, map(a, |v| (3, sort([v, 1, 2 * v])[1])), a != 1, " COMPOSE ")"},
    {"rows", EVERY, "i64[k, 5]", "permute(fill((k, 5), 1), to, generate((n, 5), |i, j| a[i] + j), +)"},
    {"masked rows", EVERY, "i32[k, 3]",
     "permute(fill((k, 3), i32(1)), to, generate((n, 3), |i, j| i32(a[i] + j)), a > 0, +)"},
    {"a scatter", ORDERED, "i64[k]", "scatter(iota(k), to, iota(n), a > 0)"},
    {"a scatter of one value", "SOQAL", "i64[k]", "scatter(iota(k), to, n, a > 0)"},
    {"a scatter after a scan", ORDERED, "i64[k]", "scatter(iota(k), cumsum(to) % k, iota(n))"},
    {"a scatter of tuples", ORDERED, "(i64, i8)[k]", "scatter(fill(k, (1, i8(2))), to, zip(iota(n), i8(a)))"},
    {"a scatter of rows", ORDERED, "i64[k, 3]", "scatter(fill((k, 3), 1), to, generate((n, 3), |i, j| i * j))"},
};

static const char *program_text(const char *result, const char *body) {
    return FORMAT("export fn f(a: i64[n], k: i64) -> %s { let to = (iota(n) * 7 + abs(a)) %% k; %s }", result, body);
}

static plica_program *compile_forced(const char *text, int threads, Strategy strategy) {
    plica_program *program = must_compile(threads, text);
    engine_of(program)->strategy = &strategies[strategy];
    return program;
}

static const Launch *permute_launch(const plica_program *program) {
    EACH (kernel, plan_of(program)->kernels)
        if (kernel->permute)
            return latest_launch(program, kernel_at);
    ck_abort_msg("the plan has no permute");
    return NULL;
}

// A strategy that cannot run the permute must be passed over.
START_TEST(contest) {
    Contest c = contests[_i];
    Sample sample = make_sample(program_text(c.result, c.body), (Inputs){{0, 0, ELEMENTS}, 3});
    for (int strategy = 0; strategy < COUNT_OF(strategies); strategy++) {
        plica_program *program = compile_forced(sample.text, thread_choices[1 + (_i + strategy) % 3], strategy);
        note_progress(FORMAT("strategy %c", strategy_letters[strategy]));
        for (int call = 0; call < CALLS; call++)
            expect_agreement(&sample, program, PACKED);
        ck_assert_int_eq(layout_of(permute_launch(program))->strategy == strategy,
                         strchr(c.strategies, strategy_letters[strategy]) != NULL);
        expect_agreement(&sample, program, REVERSED);
        plica_program_free(program);
    }
    free_sample(&sample);
}
END_TEST

// Whichever element wins a place, both fields are its own.
START_TEST(one_element_wins_with_all_its_fields) {
    const char *body = "let (x, y) = unzip(permute(fill(k, (0, 0)), to, zip(iota(n) + 1, -iota(n) - 1),"
                       "any_order(|_, new| new)));"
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
                       "any_order(|p, q| p + q / (if p > 40000 { divisor } else { 1 }))) }";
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

// Few places get many chunks, in several waves; many places get owners; and costly elements get queues.
START_TEST(rounding_is_the_same_on_any_number_of_threads) {
    static const struct {
        const char *body;
        int64_t places;
        Strategy on_many_threads;
    } cases[] = {
        {"permute(fill(k, 0.1), to, 1 / f64(iota(n) + 1), +)", 7, STRATEGY_CHUNKED},
        {"permute(fill(k, 0.1), to, sin(f64(iota(n))), +)", 20000, STRATEGY_CHUNKED},
        {"permute(fill(k, 0.1), compute(to / 4 * 4), compute(1 / f64(iota(n) + 1)), +)", 600000, STRATEGY_OWNED},
        {"permute(fill(k, 0.1), to, 1 + sin(cos(tan(f64(iota(n))))) / 1000, *)", 50, STRATEGY_QUEUED},
    };
    const char *text =
        FORMAT("export fn f(n: i64, k: i64) -> f64[k] { let to = iota(n) * 7919 %% 100003 %% k; %s }", cases[_i].body);
    int64_t n = 1000003, k = cases[_i].places;
    double *first = NEW_ARRAY(&test_arena, double, k), *later = NEW_ARRAY(&test_arena, double, k);
    for (int choice = 0; choice < THREAD_CHOICES; choice++) {
        plica_program *program = must_compile(thread_choices[choice], text);
        plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&k)}, results[] = {PLICA_ARRAY(choice ? later : first, k)};
        EXPECT_OK(CALL(program, args, results));
        REQUIRE(!choice || !memcmp(first, later, (size_t)k * sizeof(double)), "%d threads", thread_choices[choice]);
        if (thread_choices[choice] == 3 && scheduler_width(engine_of(program)->scheduler, 100, 10000) > 1)
            ck_assert_int_eq(layout_of(permute_launch(program))->strategy, cases[_i].on_many_threads);
        plica_program_free(program);
    }
}
END_TEST

// A scatter under flags shares its scan's kernel, whether or not its indices turn out to be distinct.
START_TEST(a_scatter_in_a_scan_keeps_the_last) {
    static const char *const bodies[] = {
        "scatter(sort(a), exscan(i64(a > 0), 0, +), iota(n) * 3, a > 0)",
        "scatter(sort(a), exscan(i64(a > 0), 0, +) % k, iota(n) * 3, a > 0)",
        "scatter(sort(a), exscan(i64(a > 1000), 0, +), iota(n) * 3, a > 0)",
        ("let m = reshape(a[:n / 100 * 100], (n / 100, 100));"
         "scatter(sort(a), exscan(i64(m > 0), 0, +), generate(shape(m), |i, j| i), m > 0)"),
    };
    Sample sample = make_sample(program_text("i64[n]", bodies[_i]), (Inputs){{0, 0, ELEMENTS}, 3});
    plica_program *program = must_compile(3, sample.text);
    for (int call = 0; call < 10 * CALLS; call++)
        expect_agreement(&sample, program, PACKED);
    int serial_kernels = 0;
    EACH (kernel, plan_of(program)->kernels)
        serial_kernels += kernel->serial;
    ck_assert_int_eq(serial_kernels, _i > 0);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// ---- A target that is still needed ----

// The last task then takes every tile, and worker 0, which would have copied the target, gets none.
static void run_backwards(void *user, int count, void (*task)(void *, int), void *state) {
    (void)user;
    while (count--)
        task(state, count);
}

START_TEST(the_target_is_copied_whoever_takes_part) {
    static const int64_t shapes[][2] = {{ELEMENTS, 3}, {ELEMENTS, 20000}, {0, 3}, {50, 3}}; // n and k
    const char *text = program_text("i64[k]", "let old = compute(iota(k) + n); permute(old, to, a, +) * old");
    plica_program *program = must_compile(3, text);
    if (_i)
        scheduler_use_host(engine_of(program)->scheduler, (plica_host){.parallel_for = run_backwards});
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        Sample sample = make_sample(text, (Inputs){{0, 0, shapes[shape][0]}, shapes[shape][1]});
        expect_agreement(&sample, program, PACKED);
        ck_assert_int_eq(layout_of(permute_launch(program))->strategy == STRATEGY_PRIVATE,
                         shapes[shape][0] == ELEMENTS);
        free_sample(&sample);
    }
    plica_program_free(program);
}
END_TEST

// ---- Counting ----

typedef struct Count {
    const char *result, *body;
    bool tallies; // if k is at most MOST_TALLIED_BINS
} Count;

static const Count counts[] = {
    {"i64[k]", "bincount(to, k)", true},
    {"i64[k]", "bincount(compute(u16(to)), k)", true},
    {"i64[k]", "bincount(compute(u8(to)), k)", true},
    {"i64[k]", "bincount(i32(compute(f32(to)) - 0.5), k)", true},
    {"i64[k]", "bincount(fill(n, k - 1), k)", true},
    {"i64[k]", "histogram(to, 3, 200, k)", true},
    {"u8[k]", "permute(u8(iota(k)), compute(i32(to)), u8(k), +)", true},
    {"i16[k]", "permute(i16(iota(k)), where(a > 0, to, -1), -3, a > 0, +)", true},
    {"i32[k]", "permute(i32(iota(k)), to, 1, k > 20, +)", true},
    {"i64[k]", "permute(iota(k), generate((n, 3), |i, j| to[i] / (j + 1)), 5, +)", true},
    {"i64[k]", "bincount(map(to, |t| sum(iota(t % 40)) % k), k)", true},
    {"i64[_, 3]", "permute(fill((max(k / 3, 1), 3), 1), zip(to % max(k / 3, 1), abs(a) % 3), 1, +)", true},
    {"f32[k]", "permute(f32(iota(k)), to, 1, +)", false},
    {"i64[k]", "permute(iota(k), to, 100, max)", false},
    {"i64[k]", "permute(iota(k), to, a, +)", false},
};

START_TEST(counting) {
    static const int64_t shapes[][2] = {{0, 5},  {1, 1},      {67, 256},  {500, 16},          {TALLY_LENGTH, 64},
                                        {9, 17}, {9001, 300}, {20011, 9}, {ELEMENTS / 4, 256}}; // n and k
    Count count = counts[enter_processor(_i)];
    const char *text = program_text(count.result, count.body);
    plica_program *program = compile_forced(text, 3, STRATEGY_PRIVATE);
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        Sample sample = make_sample(text, (Inputs){{0, 0, shapes[shape][0]}, shapes[shape][1]});
        note_progress(FORMAT("shape %d", shape));
        expect_agreement(&sample, program, PACKED);
        ck_assert_int_eq(permute_launch(program)->schedule->tallies,
                         count.tallies && shapes[shape][1] <= MOST_TALLIED_BINS);
        free_sample(&sample);
    }
    plica_program_free(program);
}
END_TEST

// ---- Indices from floats ----

// One unusual element, in the middle of a whole vector.
typedef struct Stray {
    double value;
    int64_t bin; // or -1 if it has none
} Stray;

typedef struct Conversion {
    const char *from, *to;
    Stray strays[8];
} Conversion;

static const Conversion conversions[] = {
    {"f32", "i32", {{-0.0, 0}, {-0.9, 0}, {NAN, 0}, {299.9, 299}, {300, -1}, {-1, -1}, {INFINITY, -1}, {5e9, -1}}},
    {"f64", "i64", {{-0.0, 0}, {-0.9, 0}, {NAN, 0}, {299.9, 299}, {300, -1}, {-1, -1}, {0x1p32, -1}, {1e30, -1}}},
    {"f32", "u8", {{-7, 0}, {255.5, 255}, {256, 255}, {299, 255}, {NAN, 0}, {INFINITY, 255}, {128, 128}, {0, 0}}},
    {"f64", "i8", {{-7, -1}, {127.5, 127}, {128, 127}, {256, 127}, {NAN, 0}, {INFINITY, 127}, {-0.5, 0}, {0, 0}}},
};

START_TEST(indices_from_floats) {
    enum { LENGTH = 256, BINS = 300 };
    Conversion c = conversions[enter_processor(_i)];
    plica_program *program =
        must_compile(1, FORMAT("export fn f(x: f64[n]) -> i64[300] { bincount(%s(%s(x)), 300) }", c.to, c.from));
    for (int at = 0; at < COUNT_OF(c.strays); at++) {
        double x[LENGTH];
        int64_t bins[BINS];
        for (int i = 0; i < LENGTH; i++)
            x[i] = i == 70 + 9 * at ? c.strays[at].value : 5.5;
        plica_array args[] = {PLICA_ARRAY(x, LENGTH)}, results[] = {PLICA_ARRAY(bins, BINS)};
        note_progress(FORMAT("%g", c.strays[at].value));
        EXPECT_STATUS(CALL(program, args, results), c.strays[at].bin < 0 ? PLICA_ERROR_INDEX : PLICA_OK);
        ck_assert(c.strays[at].bin < 0 || (bins[c.strays[at].bin] == 1 && bins[5] == LENGTH - 1));
    }
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("permute");
    for (int i = 0; i < COUNT_OF(contests); i++)
        add_named_test(suite, contests[i].name, contest, i);
    ADD_TEST_FOR_EACH(suite, one_element_wins_with_all_its_fields, COUNT_OF(strategies));
    ADD_TEST_FOR_EACH(suite, a_failure_leaves_the_strategy_usable, COUNT_OF(strategies));
    ADD_TEST_FOR_EACH(suite, rounding_is_the_same_on_any_number_of_threads, 4);
    ADD_TEST_FOR_EACH(suite, a_scatter_in_a_scan_keeps_the_last, 4);
    ADD_TEST_FOR_EACH(suite, the_target_is_copied_whoever_takes_part, 2);
    for (int i = 0; i < COUNT_OF(counts); i++)
        add_test_per_processor(suite, FORMAT("counting %s", counts[i].body), counting, i);
    for (int i = 0; i < COUNT_OF(conversions); i++)
        add_test_per_processor(suite, FORMAT("indices from floats %d", i), indices_from_floats, i);
    return run_sharing_kernels(suite);
}
