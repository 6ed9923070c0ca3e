// Float sums over very many chunks of a stream, and over more ranks than a real job could have here.
#include "plica_blocks.h"

#include "lib/base/numbers.h"
#include "tests/support/calling.h"
#include "tests/support/dice.h"

#include <float.h>
#include <math.h>

enum { ROWS = 6000, COLUMNS = 3, MOST_BLOCKS = ROWS, MOST_JOINS = 2, MOST_JOINED_BYTES = 32 };

// One argument that is cut into blocks, and one result. The programs take and give f64s, and convert them.
typedef struct Trial {
    int rank; // of the argument
    int blocks;
    int64_t cuts[MOST_BLOCKS + 1];
    double x[ROWS * COLUMNS], result[ROWS * COLUMNS];
} Trial;

static Trial trial;

static int columns(void) {
    return trial.rank == 1 ? 1 : COLUMNS;
}

// Some blocks are empty.
static void cut_rows(Dice *dice, int most_rows) {
    for (trial.blocks = 0; trial.cuts[trial.blocks] < ROWS; trial.blocks++) {
        int64_t rows = trial.blocks == MOST_BLOCKS - 1 ? ROWS : roll_between(dice, 0, most_rows);
        trial.cuts[trial.blocks + 1] = smaller(trial.cuts[trial.blocks] + rows, ROWS);
    }
}

static plica_array block_of(double *data, int block) {
    int64_t shape[] = {trial.cuts[block + 1] - trial.cuts[block], COLUMNS};
    return plica_packed(data + trial.cuts[block] * columns(), PLICA_F64, (size_t)trial.rank, shape);
}

static plica_array result_for(const plica_function *function, plica_part part, int block) {
    size_t rank = (size_t)plica_function_signature(function)->results[0].rank;
    return part == PLICA_BLOCK ? block_of(trial.result, block)
                               : plica_packed(trial.result, PLICA_F64, rank, (int64_t[]){COLUMNS});
}

// ---- Two ways to run ----

typedef void Runner(const plica_function *function, plica_part result_part);

static void run_as_stream(const plica_function *function, plica_part result_part) {
    plica_stream *stream;
    plica_array arg, result;
    EXPECT_OK(plica_stream_open(function, (plica_part[]){PLICA_BLOCK}, &result_part, &stream));
    for (int block = 0; block < trial.blocks; block++) {
        arg = block_of(trial.x, block);
        result = result_for(function, result_part, block);
        EXPECT_OK(plica_stream_push(stream, &arg, 1, &result, 1));
    }
    EXPECT_OK(plica_stream_finish(stream, &arg, 1, &result, 1));
    plica_stream_close(stream);
}

// What the ranks that have run so far gave to each join.
typedef struct Board {
    int64_t rank;
    int joins; // that this rank has made
    char wholes[MOST_JOINS][MOST_BLOCKS * MOST_JOINED_BYTES];
} Board;

static plica_status join_on_board(void *state, const plica_array *args, int arg_count, plica_array *results,
                                  int result_count) {
    (void)arg_count, (void)result_count;
    Board *board = state;
    size_t bytes = plica_type_size(args[1].type) * (size_t)element_count(&args[1]);
    if (board->joins == MOST_JOINS || bytes > MOST_JOINED_BYTES)
        return plica_set_error(PLICA_ERROR_EXTERN, "the board is too small");
    char *whole = board->wholes[board->joins++];
    memcpy(whole + bytes * (size_t)board->rank, args[1].data, bytes);
    memcpy(results->data, whole, bytes * (size_t)trial.blocks);
    return PLICA_OK;
}

// Only the last step, which has no values, can do without the ranks that have not run yet.
static plica_status pass_nothing(void *state, const plica_array *args, int arg_count, plica_array *results,
                                 int result_count) {
    (void)state, (void)args, (void)results;
    return arg_count || result_count ? plica_set_error(PLICA_ERROR_EXTERN, "the board can only join") : PLICA_OK;
}

// The ranks run one after another. A scan needs only those before it, and a fold is right on the last.
static void run_on_ranks(const plica_function *function, plica_part result_part) {
    static Board board;
    plica_exchange exchange = {pass_nothing, pass_nothing, pass_nothing, join_on_board, pass_nothing,
                               pass_nothing, pass_nothing, pass_nothing, &board};
    plica_program *split;
    EXPECT_OK(plica_split(function, (plica_part[]){PLICA_BLOCK}, &result_part, &exchange, &split));
    int64_t ranks = trial.blocks;
    plica_array cuts = PLICA_ARRAY(trial.cuts, ranks + 1);
    for (board.rank = 0; board.rank < ranks; board.rank++) {
        plica_array block = block_of(trial.x, (int)board.rank);
        plica_array args[] = {block, PLICA_SCALAR(&board.rank), PLICA_SCALAR(&ranks), cuts, cuts};
        plica_array result = result_for(function, result_part, (int)board.rank);
        board.joins = 0;
        EXPECT_OK(plica_call(plica_function_at(split, 0), args, 4 + (result_part == PLICA_BLOCK), &result, 1));
    }
    plica_program_free(split);
}

// ---- Programs ----

typedef struct Precision {
    const char *type;
    double epsilon;
} Precision;

static const Precision PRECISIONS[] = {{"f32", FLT_EPSILON}, {"f64", DBL_EPSILON}};

typedef struct Sum {
    int rank;
    const char *result, *body; // of the array `a`
    bool is_exclusive;
    bool only_streams; // ranks would need more than joins
} Sum;

static const Sum FOLDS[] = {
    {1, "f64", "sum(a)"},
    {1, "f64", "fold(zip(a, a), |(s, p), (t, q)| (s + t, p * q)).0"},
    {1, "f64", "sum(zip(indices(a), a)).1"},
    {2, "f64[w]", "sum(a, axis(0))", .only_streams = true},
};

static const Sum SCANS[] = {
    {1, "f64[n]", "cumsum(a)"},
    {1, "f64[n]", "scan(a, 0.1, +)"},
    {1, "f64[n]", "exscan(a, 0.1, +)", true},
    {1, "f64[n]", "unzip(scan(zip(a, a), |(s, p), (t, q)| (s + t, p * q))).0"},
    {2, "f64[n, w]", "cumsum(a, axis(0))"},
};

static double seed_of(Sum sum, Precision precision) {
    return !strstr(sum.body, "0.1") ? 0 : precision.epsilon == FLT_EPSILON ? (double)0.1F : 0.1;
}

static void run_sum(Runner *run, Sum sum, Precision precision, plica_part result_part) {
    const char *text = FORMAT("export fn f(x: f64[%s]) -> %s { let a = %s(x); f64(%s) }", sum.rank == 1 ? "n" : "n, w",
                              sum.result, precision.type, sum.body);
    note_progress(text);
    plica_program *program = must_compile(1, text);
    trial.rank = sum.rank;
    run(plica_function_at(program, 0), result_part);
    plica_program_free(program);
}

// ---- Accuracy ----

// After a first row of ones, each block is too small to change a plain running total.
static double fill_with_crumbs(Sum sum, Precision precision) {
    double crumb = precision.epsilon / 16;
    for (int at = 0; at < ROWS * COLUMNS; at++)
        trial.x[at] = at < (sum.rank == 1 ? 1 : COLUMNS) ? 1 : crumb;
    cut_rows(&(Dice){1}, 4);
    return crumb;
}

static void expect_near(double got, double expected, Precision precision) {
    REQUIRE(fabs(got - expected) <= 4 * precision.epsilon, "%.17g is not %.17g", got, expected);
}

static Runner *const RUNNERS[] = {run_as_stream, run_on_ranks};

START_TEST(folds_lose_nothing_between_blocks) {
    Precision precision = PRECISIONS[_i % 2];
    Runner *run = RUNNERS[_i / 2];
    for (int at = 0; at < COUNT_OF(FOLDS); at++) {
        if (FOLDS[at].only_streams && run != run_as_stream)
            continue;
        double crumb = fill_with_crumbs(FOLDS[at], precision);
        run_sum(run, FOLDS[at], precision, PLICA_WHOLE);
        for (int column = 0; column < columns(); column++)
            expect_near(trial.result[column], 1 + crumb * (ROWS - 1), precision);
    }
}

START_TEST(scans_lose_nothing_between_blocks) {
    Precision precision = PRECISIONS[_i % 2];
    for (int at = 0; at < COUNT_OF(SCANS); at++) {
        double crumb = fill_with_crumbs(SCANS[at], precision), seed = seed_of(SCANS[at], precision);
        run_sum(RUNNERS[_i / 2], SCANS[at], precision, PLICA_BLOCK);
        for (int place = 0; place < ROWS * columns(); place++) {
            int terms = place / columns() + !SCANS[at].is_exclusive;
            expect_near(trial.result[place], terms ? seed + 1 + crumb * (terms - 1) : seed, precision);
        }
    }
}

START_TEST(permutes_of_f32_lose_nothing_between_chunks) {
    Sum sum = {1, "f64[3]", "bincount(indices(a) * 0 + 1, 3, a)"};
    double crumb = fill_with_crumbs(sum, PRECISIONS[0]);
    run_sum(run_as_stream, sum, PRECISIONS[0], PLICA_WHOLE);
    expect_near(trial.result[1], 1 + crumb * (ROWS - 1), PRECISIONS[0]);
}

// The second field collects what the first has lost, so the first must not find that again by itself.
START_TEST(a_program_may_compensate_its_own_sum) {
    Sum sum = {1, "f64",
               "{ let (high, low) = fold(zip(a, a * 0), associative(|(s, p), (t, q)| {"
               "      let share = (s + t) - s;"
               "      (s + t, p + q + ((s - ((s + t) - share)) + (t - share))) }));"
               "  high + low }"};
    Precision precision = PRECISIONS[_i % 2];
    double crumb = fill_with_crumbs(sum, precision);
    run_sum(RUNNERS[_i / 2], sum, precision, PLICA_WHOLE);
    expect_near(trial.result[0], 1 + crumb * (ROWS - 1), precision);
}

// ---- Running sums ----

// A third are zeros, and a few are negative. The rest differ widely in size, so that most additions round.
static void fill_with_weights(Dice *dice) {
    for (int at = 0; at < ROWS * COLUMNS; at++) {
        double size = ldexp((double)roll_between(dice, 1, INT64_C(1) << 53), (int)roll_between(dice, -80, -53));
        trial.x[at] = one_in(dice, 3) ? 0 : one_in(dice, 20) ? -size : size;
    }
}

static void expect_steps_to_follow_terms(Sum sum) {
    for (int place = columns(); place < ROWS * columns(); place++) {
        double term = trial.x[sum.is_exclusive ? place - columns() : place];
        double before = trial.result[place - columns()], after = trial.result[place];
        bool follows = term == 0 ? after == before : term < 0 || after >= before;
        REQUIRE(follows, "%s went from %a to %a at %a, in place %d", sum.body, before, after, term, place);
    }
}

START_TEST(running_sums_follow_their_terms) {
    static const int most_rows[] = {4, 100, ROWS / 2};
    Dice dice = {(uint64_t)_i};
    for (int at = 0; at < COUNT_OF(SCANS); at++)
        for (int size = 0; size < COUNT_OF(most_rows); size++) {
            fill_with_weights(&dice);
            cut_rows(&dice, most_rows[size]);
            run_sum(RUNNERS[_i / 2], SCANS[at], PRECISIONS[_i % 2], PLICA_BLOCK);
            expect_steps_to_follow_terms(SCANS[at]);
        }
}

// The terms cancel their neighbours, so a block's share must not be found by adding every other one.
START_TEST(running_sums_add_only_neighbours) {
    for (int at = 0; at < ROWS; at++)
        trial.x[at] = at % 2 ? -3e38 : 3e38;
    for (trial.blocks = 0; trial.blocks < ROWS / 1000; trial.blocks++)
        trial.cuts[trial.blocks + 1] = trial.cuts[trial.blocks] + 1000;
    run_sum(RUNNERS[_i], SCANS[0], PRECISIONS[0], PLICA_BLOCK);
    for (int at = 0; at < ROWS; at++)
        REQUIRE(trial.result[at] == (at % 2 ? 0 : (double)3e38F), "element %d is %g", at, trial.result[at]);
}

START_TEST(infinities_and_signed_zeros_pass_between_blocks) {
    cut_rows(&(Dice){2}, 40);
    for (int at = 0; at < ROWS; at++)
        trial.x[at] = at < 1000 ? -0.0 : 0.1;
    trial.x[2000] = INFINITY;
    trial.x[3000] = -INFINITY;
    run_sum(RUNNERS[_i / 2], SCANS[0], PRECISIONS[_i % 2], PLICA_BLOCK);
    ck_assert(trial.result[999] == 0 && signbit(trial.result[999]));
    ck_assert(trial.result[2000] == INFINITY && trial.result[2999] == INFINITY);
    ck_assert(isnan(trial.result[3000]) && isnan(trial.result[ROWS - 1]));
}

// ---- Threads ----

enum { LONG_CHUNK = 1 << 18, LONG_CHUNKS = 3, BINS = 50 };

static void stream_on_threads(int threads, const char *text, double *bins) {
    static double x[LONG_CHUNK];
    Dice dice = {3};
    plica_program *program = must_compile(threads, text);
    plica_stream *stream;
    plica_array arg = PLICA_ARRAY(x, LONG_CHUNK), result = PLICA_ARRAY(bins, BINS);
    EXPECT_OK(plica_stream_open(plica_function_at(program, 0), (plica_part[]){PLICA_BLOCK}, (plica_part[]){PLICA_WHOLE},
                                &stream));
    for (int chunk = 0; chunk < LONG_CHUNKS; chunk++) {
        for (int at = 0; at < LONG_CHUNK; at++)
            x[at] = (double)roll_between(&dice, 0, INT64_C(1) << 40) / 3;
        EXPECT_OK(plica_stream_push(stream, &arg, 1, &result, 1));
    }
    EXPECT_OK(plica_stream_finish(stream, &arg, 1, &result, 1));
    plica_stream_close(stream);
    plica_program_free(program);
}

START_TEST(permutes_have_the_same_bits_on_any_threads) {
    static const char *const bodies[] = {"bincount(i64(x) % 50, 50, x)", "scatter(fill(50, 0), i64(x) % 50, x)"};
    for (int at = 0; at < COUNT_OF(bodies); at++) {
        const char *text = FORMAT("export fn f(x: f64[n]) -> f64[50] { %s }", bodies[at]);
        double serial[BINS], parallel[BINS];
        stream_on_threads(1, text, serial);
        stream_on_threads(3, text, parallel);
        ck_assert_mem_eq(serial, parallel, sizeof serial);
    }
}

int main(void) {
    enum { PAIRINGS = COUNT_OF(RUNNERS) * COUNT_OF(PRECISIONS) };
    Suite *suite = suite_create("block sums");
    ADD_TEST_FOR_EACH(suite, folds_lose_nothing_between_blocks, PAIRINGS);
    ADD_TEST_FOR_EACH(suite, scans_lose_nothing_between_blocks, PAIRINGS);
    ADD_TEST(suite, permutes_of_f32_lose_nothing_between_chunks);
    ADD_TEST_FOR_EACH(suite, a_program_may_compensate_its_own_sum, PAIRINGS);
    ADD_TEST_FOR_EACH(suite, running_sums_follow_their_terms, PAIRINGS);
    ADD_TEST_FOR_EACH(suite, running_sums_add_only_neighbours, COUNT_OF(RUNNERS));
    ADD_TEST_FOR_EACH(suite, infinities_and_signed_zeros_pass_between_blocks, PAIRINGS);
    ADD_TEST(suite, permutes_have_the_same_bits_on_any_threads);
    return run_named_tests(suite);
}
