// plica_stream, against ordinary calls on the whole array.
#include "tests/support/blocks.h"
#include "tests/support/calling.h"
#include "tests/support/dice.h"
#include "tests/support/random_program.h"

static const char ONE_PASS[] = "tests/blocks/one_pass.plica", MANY_PASSES[] = "tests/blocks/many_passes.plica";

// ---- Against whole arrays ----

typedef struct Flow {
    Trial trial;
    plica_stream *stream;
    plica_array results[MAX_FENCED];
    int64_t given[MAX_FENCED]; // rows, by result
} Flow;

// A result with the stream's length can be made in blocks even if it reads none, as iota(n) does.
static plica_status open_trial(Trial *trial, plica_stream **stream) {
    plica_status status = plica_stream_parts(trial->function, trial->arg_parts, trial->result_parts);
    for (int at = 0; at < trial->signature->result_count; at++)
        if (strstr(trial->signature->results[at].text, "[n"))
            trial->result_parts[at] = PLICA_BLOCK;
    return status ? status : plica_stream_open(trial->function, trial->arg_parts, trial->result_parts, stream);
}

static void compare_part(Flow *flow, plica_part part) {
    for (int at = 0; at < flow->trial.expected.count; at++) {
        if (flow->trial.result_parts[at] != part)
            continue;
        plica_array expected = flow->trial.expected.items[at];
        int64_t first = flow->given[at], end = flow->given[at] += part == PLICA_BLOCK ? flow->results[at].shape[0] : 0;
        if (part == PLICA_BLOCK)
            expected = rows_between(&expected, first, end);
        const char *difference = array_difference(&expected, &flow->results[at], 0);
        REQUIRE(!difference, "%s, from row %d: %s", flow->trial.signature->name, (int)first, difference);
    }
}

static plica_status push_rows(Flow *flow, int64_t first, int64_t end) {
    const Trial *trial = &flow->trial;
    plica_array args[MAX_FENCED];
    for (int at = 0; at < trial->args.count; at++)
        args[at] = trial->arg_parts[at] == PLICA_BLOCK ? rows_between(&trial->args.items[at], first, end)
                                                       : trial->args.items[at];
    plica_status status = (end % 2 ? plica_stream_push : plica_stream_submit)(
        flow->stream, args, trial->args.count, flow->results, trial->signature->result_count);
    status = status ? status : plica_stream_wait(flow->stream);
    if (!status)
        compare_part(flow, PLICA_BLOCK);
    return status;
}

static plica_status flow_through(Flow *flow, int64_t rows) {
    Dice dice = {(uint64_t)rows};
    plica_status status = PLICA_OK;
    for (int64_t first = 0, end; first < rows && !status; first = end) {
        end = first + roll_between(&dice, 0, one_in(&dice, 2) ? 1 : (rows - first + 1) / 2);
        status = push_rows(flow, first, end);
    }
    return status ? status
                  : plica_stream_finish(flow->stream, flow->trial.args.items, flow->trial.args.count, flow->results,
                                        flow->trial.signature->result_count);
}

static void compare_and_close(Flow flow, int64_t rows) {
    for (int at = 0; at < MAX_FENCED; at++)
        flow.results[at].flags = PLICA_ALLOCATE;
    EXPECT_STATUS(flow_through(&flow, rows), flow.trial.status);
    compare_part(&flow, PLICA_WHOLE);
    if (plica_stream_holds_rows(flow.stream))
        compare_part(&flow, PLICA_BLOCK);
    for (int at = 0; at < flow.trial.expected.count; at++)
        REQUIRE(flow.trial.result_parts[at] == PLICA_WHOLE || flow.given[at] == flow.trial.expected.items[at].shape[0],
                "%s gave too few rows", flow.trial.signature->name);
    for (int at = 0; at < MAX_FENCED; at++)
        plica_array_release(&flow.results[at]);
    plica_stream_close(flow.stream);
}

static void compare_with_whole(const plica_function *function, int64_t rows) {
    Flow flow = {trial_of(function)};
    note_progress(FORMAT("%s on %d rows", flow.trial.signature->name, (int)rows));
    EXPECT_OK(open_trial(&flow.trial, &flow.stream));
    trial_roll(&flow.trial, rows, PACKED);
    compare_and_close(flow, rows);
    trial_free(&flow.trial);
}

START_TEST(chunks_give_the_whole_answer) {
    static const int64_t lengths[] = {0, 2, 23, 20000};
    plica_program *program = must_compile(2, read_test_file(ONE_PASS));
    for (int index = 0; plica_function_at(program, index); index++)
        for (int at = 0; at < COUNT_OF(lengths); at++)
            compare_with_whole(plica_function_at(program, index), lengths[at]);
    plica_program_free(program);
}

// Returns whether it could run with that argument as a stream.
static bool try_streaming(Trial *trial, int at) {
    Flow flow = {*trial};
    flow.trial.arg_parts[at] = PLICA_BLOCK;
    if (!trial->args.items[at].rank ||
        plica_stream_parts(trial->function, flow.trial.arg_parts, flow.trial.result_parts) == PLICA_ERROR_COMPILE)
        return false;
    EXPECT_OK(plica_stream_open(trial->function, flow.trial.arg_parts, flow.trial.result_parts, &flow.stream));
    trial_expect(&flow.trial);
    compare_and_close(flow, trial->args.items[at].shape[0]);
    fenced_free(&flow.trial.expected);
    return true;
}

static bool try_random_program(uint64_t seed) {
    Trial trial = {0};
    RandomProgram random = random_program(seed, &trial.args);
    plica_program *compiled = must_compile(2, random_program_text(&random));
    note_progress(FORMAT("seed %d", (int)seed));
    trial.signature = plica_function_signature(trial.function = plica_function_at(compiled, 0));
    bool ran = false;
    for (int at = 0; at < trial.args.count && !ran && !random.risky; at++)
        ran = try_streaming(&trial, at);
    trial_free(&trial);
    plica_program_free(compiled);
    return ran;
}

START_TEST(random_programs_give_the_whole_answer) {
    int64_t first = integer_setting("PLICA_SEED", 0), count = integer_setting("PLICA_COUNT", 20), ran = 0;
    for (int64_t seed = first; seed < first + count; seed++)
        ran += try_random_program((uint64_t)seed);
    ck_assert_int_ge(ran, count / 4);
}

// ---- Refusals ----

static void expect_refusal(const plica_function *function, const char *reason) {
    Trial trial = trial_of(function);
    plica_stream *stream = NULL;
    note_progress(trial.signature->name);
    EXPECT_STATUS(open_trial(&trial, &stream), PLICA_ERROR_COMPILE);
    EXPECT_MESSAGE(reason);
    ck_assert_ptr_null(stream);
}

START_TEST(second_passes_are_refused) {
    plica_program *program = must_compile(1, read_test_file(MANY_PASSES));
    for (int index = 0; plica_function_at(program, index); index++)
        expect_refusal(plica_function_at(program, index), "cannot run as a stream");
    expect_refusal(plica_find(program, "centred"), "needs a result of the whole stream, and so a second pass");
    EXPECT_MESSAGE("x - sum(x)");
    expect_refusal(plica_find(program, "global_size"), "needs the length of the whole stream");
    expect_refusal(plica_find(program, "wrapped"), "its first rows need its last");
    expect_refusal(plica_find(program, "rolled_once"), "neither `roll` nor a WRAP boundary");
    plica_program_free(program);
}

// ---- One function at a time ----

static const plica_part BLOCKS[] = {PLICA_BLOCK, PLICA_BLOCK}, WHOLES[] = {PLICA_WHOLE, PLICA_WHOLE};
static const plica_part BLOCK_THEN_WHOLE[] = {PLICA_BLOCK, PLICA_WHOLE};

static plica_program *program;
static plica_stream *stream;

static plica_status open_text(const char *text, const plica_part *arg_parts, const plica_part *result_parts) {
    program = must_compile(2, text);
    return plica_stream_open(plica_function_at(program, 0), arg_parts, result_parts, &stream);
}

static void close_text(void) {
    plica_stream_close(stream);
    plica_program_free(program);
}

START_TEST(failed_chunk_leaves_the_stream_as_it_was) {
    EXPECT_OK(
        open_text("export fn f(x: i64[n]) -> (i64[n], i64) { (cumsum(x), sum(6 / x)) }", BLOCKS, BLOCK_THEN_WHOLE));
    int64_t x[] = {1, 2}, sums[2], total;
    plica_array arg = PLICA_ARRAY(x, 2), results[] = {PLICA_ARRAY(sums, 2), PLICA_SCALAR(&total)};
    EXPECT_OK(plica_stream_push(stream, &arg, 1, results, 2));
    x[1] = 0;
    EXPECT_STATUS(plica_stream_push(stream, &arg, 1, results, 2), PLICA_ERROR_DIVIDE);
    EXPECT_OK(plica_stream_finish(stream, &arg, 1, results, 2));
    ck_assert_int_eq(total, 9);
    x[1] = 3;
    EXPECT_OK(plica_stream_push(stream, &arg, 1, results, 2));
    EXPECT_OK(plica_stream_finish(stream, &arg, 1, results, 2));
    EXPECT_ITEMS(int64_t, sums, 4, 7);
    ck_assert_int_eq(total, 17);
    close_text();
}

START_TEST(failed_chunk_leaves_its_argument_whole) {
    static const char *const bodies[] = {"100 / x", "cumsum(100 / x)", "100 / i64(cumsum(f32(x)))"};
    for (int at = 0; at < COUNT_OF(bodies); at++) {
        EXPECT_OK(open_text(FORMAT("export fn f(x: i64[n]) -> i64[n] { %s }", bodies[at]), BLOCKS, BLOCKS));
        int64_t x[] = {5, -5, 0};
        plica_array array = PLICA_ARRAY(x, 3);
        EXPECT_STATUS(plica_stream_push(stream, &array, 1, &array, 1), PLICA_ERROR_DIVIDE);
        EXPECT_OK(plica_stream_submit(stream, &array, 1, &array, 1));
        EXPECT_STATUS(plica_stream_wait(stream), PLICA_ERROR_DIVIDE);
        EXPECT_ITEMS(int64_t, x, 5, -5, 0);
        close_text();
    }
}

START_TEST(shapes_are_checked_before_a_chunk_runs) {
    EXPECT_OK(open_text("export fn f(a: i64[n, w], b: i64[n, w]) -> i64 { sum(a * b) }", BLOCKS, WHOLES));
    int64_t a[6] = {0}, total;
    plica_array result = PLICA_SCALAR(&total), square = PLICA_ARRAY(a, 2, 2), wide = PLICA_ARRAY(a, 2, 3);
    EXPECT_STATUS(plica_stream_push(stream, (plica_array[]){wide, square}, 2, &result, 1), PLICA_ERROR_SHAPE);
    EXPECT_STATUS(plica_stream_push(stream, (plica_array[]){square, PLICA_ARRAY(a, 1, 2)}, 2, &result, 1),
                  PLICA_ERROR_SHAPE);
    EXPECT_OK(plica_stream_push(stream, (plica_array[]){square, square}, 2, &result, 1));
    EXPECT_STATUS(plica_stream_push(stream, (plica_array[]){wide, wide}, 2, &result, 1), PLICA_ERROR_SHAPE);
    EXPECT_MESSAGE("`a` had the size 2 along axis 1");
    close_text();
}

START_TEST(stream_cannot_outrun_a_whole_array) {
    EXPECT_OK(open_text("export fn f(x: i64[n], w: i64[m]) -> i64 { sum(x * w) }", BLOCK_THEN_WHOLE, WHOLES));
    int64_t x[] = {1, 2, 3}, total;
    plica_array args[] = {PLICA_ARRAY(x, 2), PLICA_ARRAY(x, 3)}, result = PLICA_SCALAR(&total);
    EXPECT_OK(plica_stream_push(stream, args, 2, &result, 1));
    EXPECT_STATUS(plica_stream_finish(stream, args, 2, &result, 1), PLICA_ERROR_SHAPE);
    EXPECT_STATUS(plica_stream_push(stream, args, 2, &result, 1), PLICA_ERROR_SHAPE);
    close_text();
}

START_TEST(carry_keeps_its_shape) {
    EXPECT_OK(open_text("export fn f(x: i64[n], k: i64) -> i64[k] { bincount(x, k) }", BLOCK_THEN_WHOLE, WHOLES));
    int64_t x = 0, bins = 1;
    plica_array args[] = {PLICA_ARRAY(&x, 1), PLICA_SCALAR(&bins)}, result = {0};
    EXPECT_OK(plica_stream_push(stream, args, 2, &result, 1));
    x = bins++;
    EXPECT_STATUS(plica_stream_push(stream, args, 2, &result, 1), PLICA_ERROR_SHAPE);
    close_text();
}

// 256 chunks of 1 MiB pass through a context that may hold 8.
START_TEST(memory_is_bounded) {
    enum { ROWS = 1 << 17, CHUNKS = 256 };
    static int64_t ones[ROWS];
    EXPECT_OK(compile_with_options((plica_options){.memory_limit = 8 << 20},
                                   "export fn f(x: i64[n]) -> (i64[n], i64) { (cumsum(x + 1), sum(x + 2)) }",
                                   &program));
    EXPECT_OK(plica_stream_open(plica_function_at(program, 0), BLOCKS, BLOCK_THEN_WHOLE, &stream));
    int64_t total;
    plica_array arg = PLICA_ARRAY(ones, ROWS), results[] = {{.flags = PLICA_ALLOCATE}, PLICA_SCALAR(&total)};
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        EXPECT_OK(plica_stream_push(stream, &arg, 1, results, 2));
    EXPECT_OK(plica_stream_finish(stream, &arg, 1, results, 2));
    ck_assert(((int64_t *)results[0].data)[ROWS - 1] == ROWS * CHUNKS && total == 2 * ROWS * CHUNKS);
    plica_array_release(&results[0]);
    close_text();
}

static plica_status count_calls(void *calls, const plica_array *args, int arg_count, plica_array *results, int count) {
    (void)args, (void)arg_count, (void)count;
    *(int64_t *)results->data = ++*(int *)calls;
    return PLICA_OK;
}

START_TEST(bound_step_runs_once) {
    static int calls;
    EXPECT_OK(plica_bind(NULL, "tick", count_calls, &calls));
    EXPECT_OK(
        plica_compile(NULL, "extern fn tick() -> i64; export fn f(x: i64[n]) -> i64 { tick() + sum(x) }", &program));
    EXPECT_OK(plica_stream_open(plica_function_at(program, 0), BLOCKS, WHOLES, &stream));
    int64_t x = 10, total;
    plica_array arg = PLICA_ARRAY(&x, 1), result = PLICA_SCALAR(&total);
    EXPECT_OK(plica_stream_push(stream, &arg, 1, &result, 1));
    EXPECT_OK(plica_stream_push(stream, &arg, 1, &result, 1));
    EXPECT_OK(plica_stream_finish(stream, &arg, 1, &result, 1));
    ck_assert_int_eq(total, 21);
    close_text();
}

// The chunk never ends by itself.
START_TEST(submit_returns_at_once_and_close_cancels) {
    EXPECT_OK(
        open_text("export fn f(x: i64[n]) -> i64 { sum(map(x, |v| { var w = v; while w % 2 == 0 { w += 2; } w })) }",
                  BLOCKS, WHOLES));
    int64_t x = 0, total;
    plica_array arg = PLICA_ARRAY(&x, 1), result = PLICA_SCALAR(&total);
    EXPECT_OK(plica_stream_submit(stream, &arg, 1, &result, 1));
    EXPECT_STATUS(plica_stream_push(stream, &arg, 1, &result, 1), PLICA_ERROR_ARGUMENT);
    close_text();
}

START_TEST(misuse_is_explained) {
    EXPECT_STATUS(open_text("export fn f(x: i64[n], k: i64) -> i64[n] { x + k }", BLOCKS, BLOCKS),
                  PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("`k` is a scalar");
    const plica_function *function = plica_function_at(program, 0);
    EXPECT_STATUS(plica_stream_open(function, BLOCK_THEN_WHOLE, WHOLES, &stream), PLICA_ERROR_COMPILE);
    EXPECT_MESSAGE("must be PLICA_BLOCK");
    EXPECT_STATUS(plica_stream_open(function, WHOLES, BLOCKS, &stream), PLICA_ERROR_COMPILE);
    EXPECT_STATUS(plica_stream_open(function, NULL, BLOCKS, &stream), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_stream_open(NULL, WHOLES, BLOCKS, &stream), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_stream_push(NULL, NULL, 0, NULL, 0), PLICA_ERROR_ARGUMENT);
    EXPECT_OK(plica_stream_open(function, BLOCK_THEN_WHOLE, BLOCKS, &stream));
    EXPECT_STATUS(plica_stream_push(stream, NULL, 2, NULL, 1), PLICA_ERROR_ARGUMENT);
    close_text();
}

int main(void) {
    Suite *suite = suite_create("streams");
    ADD_TEST(suite, chunks_give_the_whole_answer);
    ADD_TEST(suite, random_programs_give_the_whole_answer);
    ADD_TEST(suite, second_passes_are_refused);
    ADD_TEST(suite, failed_chunk_leaves_the_stream_as_it_was);
    ADD_TEST(suite, failed_chunk_leaves_its_argument_whole);
    ADD_TEST(suite, shapes_are_checked_before_a_chunk_runs);
    ADD_TEST(suite, stream_cannot_outrun_a_whole_array);
    ADD_TEST(suite, carry_keeps_its_shape);
    ADD_TEST(suite, memory_is_bounded);
    ADD_TEST(suite, bound_step_runs_once);
    ADD_TEST(suite, submit_returns_at_once_and_close_cancels);
    ADD_TEST(suite, misuse_is_explained);
    return run_named_tests(suite);
}
