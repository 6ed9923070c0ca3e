// Runs on a GPU: the cases, random programs against the interpreter, each skeleton in many shapes against the CPU, and
// device memory. With the argument `probe` it only says whether there is a GPU.
#include "lib/api/program.h"
#include "runtime/cuda/driver.h"
#include "tests/support/built.h"
#include "tests/support/calling.h"
#include "tests/support/cases.h"
#include "tests/support/dice.h"
#include "tests/support/gpu.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/random_program.h"
#include "tests/support/switches.h"
#include "tests/support/translation.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const plica_options ON_GPU = {.device = "cuda", .threads = 1, .memory_limit = UINT64_C(2) << 30};
static const plica_array KEPT_ON_DEVICE = {.flags = PLICA_ALLOCATE | PLICA_ON_DEVICE};

static Cases cases;
static plica_context *gpu;
static plica_context *varied_gpu; // whose switches and thresholds each random program sets

static plica_program *compile(const char *text) {
    plica_program *program;
    REQUIRE(plica_compile(gpu, text, &program) == PLICA_OK, "%s\n%s", plica_last_error(), text);
    return program;
}

// ---- The cases and the random programs ----

static void run_trial(const Case *c, const Trial *trial, const plica_program *program) {
    const plica_signature *signature = plica_function_signature(plica_function_at(program, 0));
    Fenced args = {0}, results = {0};
    read_arguments(trial, signature, &args);
    fenced_seal(&args);
    plica_status status = call_allocating(program, &args, &results);
    expect_outcome(c, trial, signature, status, &results, "on the GPU");
    const char *difference = status == PLICA_OK ? call_difference(program, &args, &results, PACKED) : NULL;
    REQUIRE(!difference, "line %d, into the caller's memory: %s", trial->line, difference);
    fenced_free(&args);
    fenced_free(&results);
}

START_TEST(a_case) {
    const Case *c = &cases.items[_i];
    plica_program *program;
    if (expect_compilation(c, plica_compile(gpu, c->text, &program), "compiled"))
        EACH (trial, c->trials)
            run_trial(c, &trial, program);
    plica_program_free(program);
}
END_TEST

START_TEST(a_random_program) {
    Fenced args = {0}, expected = {0};
    RandomProgram random = random_gpu_program((uint64_t)_i, &args);
    const char *text = random_program_text(&random), *problem;
    const Function *function;
    plica_program *program;
    vary_gpu(varied_gpu, _i);
    REQUIRE(plica_compile(varied_gpu, text, &program) == PLICA_OK, "%s\n%s", plica_last_error(), text);
    EXPECT_OK(translate_text_for(engine_of(program)->maths, text, &function));
    plica_status status = interpret(function, args.items, &expected);
    if (status == PLICA_OK)
        problem = call_difference(program, &args, &expected, (Placement)(_i % REPEATED));
    else
        problem = status_difference(&random, status, call_allocating(program, &args, &expected));
    REQUIRE(!problem, "%s, with PLICA_DISABLE=%s\n%s", problem, switch_names(varied_gpu->disabled), text);
    plica_program_free(program);
    fenced_free(&args);
    fenced_free(&expected);
}
END_TEST

// ---- The skeletons ----

// Between them these reach each team, ragged and misaligned ends, and three levels of a scan's descriptors.
static const int64_t shapes[][2] = {{3, 5},     {700, 3},   {2050, 40},  {41, 333},   {2, 9001},    {1, 70000},
                                    {70000, 8}, {40, 4096}, {3000, 130}, {70001, 33}, {2100, 1500}, {1, 9000001}};
enum { SMALL_SHAPES = 6 };

static plica_status call_function(const plica_function *function, const plica_array *argument, Fenced *results) {
    int count = plica_function_signature(function)->result_count;
    plica_array allocated[count];
    for (int at = 0; at < count; at++)
        allocated[at] = (plica_array){.flags = PLICA_ALLOCATE};
    plica_status status = plica_call(function, argument, 1, allocated, count);
    for (int at = 0; at < count; at++) {
        if (status == PLICA_OK)
            fenced_add_copy(results, &allocated[at], PACKED);
        plica_array_release(&allocated[at]);
    }
    return status;
}

static void compare_in_shape(const plica_function *on_cpu, const plica_function *on_gpu, const int64_t *shape) {
    Fenced args = {0}, expected = {0}, results = {0};
    const plica_array *x = fenced_add(&args, PLICA_I32, 2, shape, PACKED);
    Dice dice = {(uint64_t)shape[1]};
    for (int64_t at = 0; at < shape[0] * shape[1]; at++)
        ((int32_t *)x->data)[at] = (int32_t)roll_between(&dice, 0, 9);
    plica_status wanted = call_function(on_cpu, x, &expected), status = call_function(on_gpu, x, &results);
    REQUIRE(!wanted || strstr(plica_function_signature(on_cpu)->name, "fails"), "%s", plica_last_error());
    const char *problem = status != wanted ? FORMAT("%s, not %s: %s", plica_status_name(status),
                                                    plica_status_name(wanted), plica_last_error())
                                           : fenced_difference(&expected, &results);
    REQUIRE(!problem, "with %s: %s", describe_array(x), problem);
    fenced_free(&args);
    fenced_free(&expected);
    fenced_free(&results);
}

static plica_program *skeletons_on_cpu;

// The product is large enough for cuBLAS, whose variant a built object may lack.
START_TEST(a_built_object_gives_the_cpus_results) {
    const char *text = "export fn f(x: i32[h, w]) -> (i64[h], i32[h, w], i64[10], f64[_, _]) {"
                       "    let a = compute(f64(x[:, :min(w, 300)]));"
                       "    (sum(x, axis(1)), sort(scan(x, max) - x), bincount(x, 10), transpose(a) @ a - maximum(a))"
                       "}";
    plica_program *on_cpu, *built;
    EXPECT_OK(compile_with_options((plica_options){.device = "cpu", .threads = 1}, text, &on_cpu));
    EXPECT_OK(must_build((plica_recipe){.source = text, .cuda = true})(gpu, &built));
    for (int shape = 0; shape < COUNT_OF(shapes); shape++)
        compare_in_shape(plica_function_at(on_cpu, 0), plica_function_at(built, 0), shapes[shape]);
    plica_program_free(built);
    plica_program_free(on_cpu);
}
END_TEST

START_TEST(a_skeleton) {
    plica_program *program = compile(read_test_file("tests/gpu/skeletons.plica"));
    for (int shape = 0; shape < (getenv("PLICA_SMALL") ? SMALL_SHAPES : COUNT_OF(shapes)); shape++)
        compare_in_shape(plica_function_at(skeletons_on_cpu, _i), plica_function_at(program, _i), shapes[shape]);
    plica_program_free(program);
}
END_TEST

START_TEST(float_scans_and_folds_repeat_their_bits) {
    plica_program *program = compile("export fn f(n: i64) -> (u32, f32) { let x = compute(f32(normal(1, iota(n))));"
                                     "(fold(to_bits(scan(x, +)), ^), sum(x)) }");
    uint32_t bits[2];
    float totals[2];
    for (int run = 0; run < 20; run++) {
        plica_array args[] = {PLICA_SCALAR(&(int64_t){20000003})},
                    results[] = {PLICA_SCALAR(&bits[run > 0]), PLICA_SCALAR(&totals[run > 0])};
        EXPECT_OK(CALL(program, args, results));
        REQUIRE(!run || (bits[0] == bits[1] && totals[0] == totals[1]), "run %d differs from the first", run);
    }
    plica_program_free(program);
}
END_TEST

// It counts the results that differ from an element's: of a scalar, of a constant, and of a short loop's counter, which
// LLVM or the assembler may know.
static const char ONE_VALUE[] =
    "type Real = %s;"
    "fn f(v) { %s(v%s) }"
    "fn point(k) { Real(k) / 21 + %s }"
    "export fn main(n: i64) -> i64 {"
    "    let x = compute(point(iota(n)));"
    "    let y = compute(f(x));"
    "    var differing = count([f(point(0)), f(point(1)), f(point(2)), f(point(3))] != y[:4]);"
    "    for k in 0..n { differing += count(compute(y[k:k + 1] != f(x[k]))); }"
    "    differing + sum(generate(n, |i| { var wrong = 0; for k in 0..4 { wrong += i64(i == k && f(point(k)) != y[i]); "
    "} wrong }))"
    "}";

START_TEST(a_maths_function_has_one_set_of_bits) {
    for (Type type = PLICA_F32; type <= PLICA_F64; type++) {
        const char *second = operators[_i].arity > 1 ? ", v + 1" : "", *least = _i == OP_ACOSH ? "1.03" : "0.03";
        plica_program *program = compile(FORMAT(ONE_VALUE, type_name(type), operators[_i].spelling, second, least));
        int64_t differing;
        plica_array args[] = {PLICA_SCALAR(&(int64_t){20})}, results[] = {PLICA_SCALAR(&differing)};
        EXPECT_OK(CALL(program, args, results));
        REQUIRE(!differing, "%lld results differ in %s", (long long)differing, type_name(type));
        plica_program_free(program);
    }
}
END_TEST

// ---- Device memory ----

START_TEST(arrays_stay_on_the_device_between_calls) {
    plica_program *program = compile("export fn f(x: i32[n], k: i32) -> (i32[n], i32) { (x * k, x[0]) }");
    int32_t host[] = {1, 2, 3};
    plica_array args[] = {KEPT_ON_DEVICE, PLICA_SCALAR(&(int32_t){2})}, results[] = {KEPT_ON_DEVICE, KEPT_ON_DEVICE};
    plica_array view = PLICA_ARRAY(host, 3);
    EXPECT_OK(plica_upload(gpu, &view, &args[0]));
    EXPECT_OK(CALL(program, args, results));
    plica_array again[] = {results[0], results[1]}, in_place[] = {results[0], PLICA_SCALAR(&host[0])};
    in_place[0].flags = PLICA_ON_DEVICE;
    again[1] = args[1];
    EXPECT_OK(CALL(program, again, in_place));
    ck_assert_int_eq(host[0], 2);
    EXPECT_OK(plica_download(gpu, &results[0], &view));
    EXPECT_ITEMS(int32_t, host, 4, 8, 12);
    plica_array mixed[] = {view, results[1]}, back[] = {view, results[1]};
    EXPECT_OK(CALL(program, mixed, back));
    EXPECT_ITEMS(int32_t, host, 4, 8, 12);
    plica_program_free(program);
    plica_array_release(&args[0]);
    plica_array_release(&results[0]);
    plica_array_release(&results[1]);
}
END_TEST

START_TEST(device_arrays_may_be_strided) {
    plica_program *program = compile("export fn f(x: i16[n]) -> i16[n] { sort(x) }");
    int16_t host[] = {5, 0, 3, 0, 4, 0};
    plica_array view = PLICA_ARRAY(host, 6), device = KEPT_ON_DEVICE;
    EXPECT_OK(plica_upload(gpu, &view, &device));
    plica_array args[] = {plica_spaced(device.data, PLICA_I16, 3, 4)},
                results[] = {plica_spaced((int16_t *)device.data + 5, PLICA_I16, 3, -4)};
    args[0].flags |= PLICA_ON_DEVICE, results[0].flags |= PLICA_ON_DEVICE;
    EXPECT_OK(CALL(program, args, results));
    EXPECT_OK(plica_download(gpu, &device, &view));
    EXPECT_ITEMS(int16_t, host, 5, 5, 3, 4, 4, 3);
    EXPECT_STATUS(plica_download(gpu, &view, &view), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_upload(gpu, &view, &args[0]), PLICA_ERROR_SHAPE);
    plica_array_release(&device);
    plica_program_free(program);
}
END_TEST

START_TEST(a_failed_call_leaves_an_overlapped_argument_whole) {
    plica_program *program = compile("export fn f(x: i32[n]) -> i32[n] { 12 / x }");
    int32_t host[] = {1, 0, 3};
    plica_array view = PLICA_ARRAY(host, 3), args[] = {KEPT_ON_DEVICE};
    EXPECT_OK(plica_upload(gpu, &view, args));
    plica_array results[] = {args[0]};
    results[0].flags = PLICA_ON_DEVICE;
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_DIVIDE);
    EXPECT_OK(plica_download(gpu, args, &view));
    EXPECT_ITEMS(int32_t, host, 1, 0, 3);
    plica_array_release(args);
    plica_program_free(program);
}
END_TEST

START_TEST(the_context_survives_running_out_of_memory) {
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.device = "cuda", .memory_limit = UINT64_C(1) << 46},
                                   "export fn f(n: i64) -> i64 { sum(compute(iota(n))) }", &program));
    int64_t n = INT64_C(1) << 40, total;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_MEMORY);
    n = 100;
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(total, 4950);
    plica_program_free(program);
}
END_TEST

// Every thread's array together would take more than the limit, and in the end one alone does.
START_TEST(local_arrays_spill_and_then_take_turns) {
    plica_program *program;
    EXPECT_OK(compile_with_options(
        (plica_options){.device = "cuda", .memory_limit = 64 << 20},
        "export fn f(n: i64) -> i64 { sum(generate(500, |i| compute(iota(n) + i)[n - 1 - i])) }", &program));
    int64_t n = 200000, total;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(total, 500 * (n - 1));
    n = 20000000;
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_MEMORY);
    n = 1000;
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(total, 500 * (n - 1));
    plica_program_free(program);
}
END_TEST

// ---- Large copies ----

enum { LONG = 5000003 }; // several times round the ring of pinned chunks

static const char TWO_STAGES[] =
    "export fn f(x: i32[n], y: i32[n], unused: i32[n], z: i32[n]) -> (i32[n], i32[n], i32[n]) {"
    "let s = compute(scan(x, +)); (s, reverse(s) / y, z) }";

static plica_status call_in_stages(const plica_program *program, int32_t *const *in, int32_t *const *out) {
    plica_array args[4], results[3];
    for (int at = 0; at < 4; at++)
        args[at] = PLICA_ARRAY(in[at % 3], LONG);
    for (int at = 0; at < 3; at++)
        results[at] = PLICA_ARRAY(out[at], LONG);
    return CALL(program, args, results);
}

static void expect_stages(int32_t *const *out, int32_t step) {
    int64_t at = 0;
    while (at < LONG && out[0][at] == (at + 1) * step && out[1][at] == (LONG - at) * step / 2 && out[2][at] == step)
        at++;
    REQUIRE(at == LONG, "element %lld is wrong with a step of %d", (long long)at, step);
}

// The same memory holds new values in each call. In the second turn it is pinned.
START_TEST(large_arguments_and_results_cross_beside_the_kernels) {
    plica_program *program = compile(TWO_STAGES);
    size_t bytes = 6 * sizeof(int32_t) * LONG;
    int32_t *memory = _i ? NULL : malloc(bytes), *rows[6];
    driver_enter();
    ck_assert_int_eq(_i ? cuda.allocate_host((void **)&memory, bytes) : 0, 0);
    for (int row = 0; row < 6; row++)
        rows[row] = memory + (int64_t)row * LONG;
    for (int32_t step = 1; step <= 3; step++) {
        for (int64_t at = 0; at < LONG; at++)
            rows[0][at] = step, rows[1][at] = 2;
        EXPECT_OK(call_in_stages(program, rows, rows + 3));
        expect_stages(rows + 3, step);
    }
    rows[1][LONG - 1] = 0;
    EXPECT_STATUS(call_in_stages(program, rows, rows), PLICA_ERROR_DIVIDE);
    REQUIRE(rows[0][LONG - 1] == 3 && rows[1][0] == 2, "a failed call changed its arguments");
    rows[1][LONG - 1] = 2;
    EXPECT_OK(call_in_stages(program, rows, rows));
    expect_stages(rows, 3);
    _i ? (void)cuda.release_host(memory) : free(memory);
    driver_leave();
    plica_program_free(program);
}
END_TEST

// ---- Blocks ----

static int favoured_size, launched_size;
static Driver real;

static int favour_one_size(int *blocks, Entrance *entrance, int threads, size_t shared_bytes) {
    int result = real.occupancy(blocks, entrance, threads, shared_bytes);
    *blocks *= threads == favoured_size;
    return result;
}

static int note_size(Entrance *entrance, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned height,
                     unsigned depth, unsigned shared_bytes, void *stream, void **parameters, void **extra) {
    launched_size = launched_size ? launched_size : (int)threads;
    return real.launch(entrance, x, y, z, threads, height, depth, shared_bytes, stream, parameters, extra);
}

static uint64_t bits_with_blocks_of(int size) {
    plica_program *program = compile("export fn f(n: i64) -> u64 { sum(to_bits(compute(generate(n, |i| {"
                                     "let v = compute(sqrt(f32(iota(300) + i))); sum(v / sum(v)) + sum(v) })))) }");
    uint64_t bits;
    plica_array args[] = {PLICA_SCALAR(&(int64_t){100000})}, results[] = {PLICA_SCALAR(&bits)};
    real = cuda, favoured_size = size, launched_size = 0;
    cuda.occupancy = favour_one_size, cuda.launch = note_size;
    plica_status status = CALL(program, args, results);
    cuda = real;
    EXPECT_OK(status);
    ck_assert_int_eq(launched_size, size);
    plica_program_free(program);
    return bits;
}

START_TEST(the_occupancy_query_sizes_blocks_and_changes_no_bit) {
    ck_assert_uint_eq(bits_with_blocks_of(64), bits_with_blocks_of(512));
}
END_TEST

static int halve_grid(Entrance *entrance, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned height,
                      unsigned depth, unsigned shared_bytes, void *stream, void **parameters, void **extra) {
    return real.launch(entrance, (x + 1) / 2, y, z, threads, height, depth, shared_bytes, stream, parameters, extra);
}

// Each block takes two parts, and most have not started when the first ones come to their second.
START_TEST(a_scan_waits_for_no_block_that_is_not_resident) {
    plica_program *program = compile("export fn f(n: i64) -> i32 { compute(scan(fill(n, i32(1)), +))[n - 1] }");
    int32_t last;
    plica_array args[] = {PLICA_SCALAR(&(int64_t){1 << 28})}, results[] = {PLICA_SCALAR(&last)};
    real = cuda, cuda.launch = halve_grid;
    plica_status status = CALL(program, args, results);
    cuda = real;
    EXPECT_OK(status);
    ck_assert_int_eq(last, 1 << 28);
    plica_program_free(program);
}
END_TEST

// Each would fill MOST_SHARED_BYTES, and has static shared memory for its fold as well. Both give n.
static const char *const FILLING_SHARED_MEMORY[] = {
    "sum(generate(n / 24576, |i| sum(reverse(compute(scan(generate(24576, |k| i32(k == i % 7) - i32(k == 1 + i % 7)), "
    "+))))"
    " * 24576))",
    "let keys = compute(i32(iota(n) % 24576)); (sum(bincount(keys, 24576)) + count(keys >= 0)) / 2",
};

START_TEST(static_shared_memory_counts_on_a_small_card) {
    plica_program *program = compile(FORMAT("export fn f(n: i64) -> i64 { %s }", FILLING_SHARED_MEMORY[_i]));
    int64_t n = INT64_C(24576) * 2048, total;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
    real = cuda, cuda.shared_bytes = MOST_SHARED_BYTES;
    plica_status status = CALL(program, args, results);
    cuda = real;
    EXPECT_OK(status);
    ck_assert_int_eq(total, n);
    plica_program_free(program);
}
END_TEST

// ---- Graphs ----

static const char REPEATED_LAUNCHES[] = "export fn f(n: i64, k: i64) -> i64 { var x = iota(n);"
                                        "for t in 0..200 { x = reverse(x) + 6 / (k - t / 150 + x % 1); } sum(x) }";
static atomic_int replays;

static int count_replay(void *graph, void *stream) {
    replays++;
    return real.replay(graph, stream);
}

// Each argument comes often enough to get its graphs. With a `k` of 1, a late trip divides by zero.
static void *repeat_launches(void *program) {
    bool right = true;
    for (int turn = 0; turn < 24; turn++) {
        int64_t n = 200000 + turn / 12, k = 1 + turn / 4 % 3, total = 0, added = k == 2 ? 750 : 450;
        plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&k)}, results[] = {PLICA_SCALAR(&total)};
        plica_status status = CALL(program, args, results);
        right &= k == 1 ? status == PLICA_ERROR_DIVIDE : !status && total == n * (n - 1) / 2 + n * added;
    }
    return right ? program : NULL;
}

START_TEST(graphs_replay_a_loop_and_follow_its_arguments) {
    plica_program *program = compile(REPEATED_LAUNCHES);
    real = cuda, cuda.replay = count_replay;
    void *outcome = repeat_launches(program);
    cuda = real;
    REQUIRE(outcome && replays, "wrong results, or no graph");
    pthread_t threads[4];
    for (int at = 0; at < COUNT_OF(threads); at++)
        pthread_create(&threads[at], NULL, repeat_launches, program);
    for (int at = 0; at < COUNT_OF(threads); at++)
        REQUIRE(!pthread_join(threads[at], &outcome) && outcome, "thread %d got a wrong result or status", at);
    plica_program_free(program);
}
END_TEST

// ---- Streams, threads and the cache ----

static const char LAST_SUM[] = "export fn f(n: i64, k: i64) -> i64 { scan(iota(n) / k, +)[n - 1] }";

static plica_status last_sum(const plica_program *program, int64_t n, int64_t divisor, int64_t *total) {
    plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&divisor)}, results[] = {PLICA_SCALAR(total)};
    return CALL(program, args, results);
}

static void *call_often(void *program) {
    bool right = true;
    for (int64_t n = 100000, total; n < 100050; n++)
        right &= last_sum(program, n, n % 2, &total) == (n % 2 ? PLICA_OK : PLICA_ERROR_DIVIDE) &&
                 (n % 2 == 0 || total == n * (n - 1) / 2);
    return right ? program : NULL;
}

START_TEST(threads_share_the_hosts_stream_and_keep_their_errors_apart) {
    plica_options options = ON_GPU;
    plica_program *program;
    pthread_t threads[4];
    driver_enter();
    ck_assert_int_eq(cuda.create_stream(&options.stream, CUDA_NON_BLOCKING), 0);
    EXPECT_OK(compile_with_options(options, LAST_SUM, &program));
    for (int at = 0; at < COUNT_OF(threads); at++)
        pthread_create(&threads[at], NULL, call_often, program);
    void *outcome;
    for (int at = 0; at < COUNT_OF(threads); at++)
        REQUIRE(!pthread_join(threads[at], &outcome) && outcome, "thread %d got a wrong result or status", at);
    plica_program_free(program);
    cuda.destroy_stream(options.stream);
    driver_leave();
}
END_TEST

START_TEST(a_future_follows_the_per_thread_stream_of_its_submitter) {
    enum { BYTES = 1 << 28, FILLS = 200 };
    plica_options options = ON_GPU;
    options.stream = (void *)CUDA_STREAM_PER_THREAD;
    plica_program *program;
    EXPECT_OK(compile_with_options(options, "export fn f(x: u8[n]) -> u8 { minimum(x) }", &program));
    uint8_t *bytes, least;
    driver_enter();
    ck_assert_int_eq(cuda.allocate((void **)&bytes, BYTES), 0);
    plica_array args[] = {PLICA_ARRAY(bytes, BYTES)}, results[] = {PLICA_SCALAR(&least)};
    args->flags = PLICA_ON_DEVICE;
    for (int turn = 1; turn <= 3; turn++) {
        for (int fill = 1; fill <= FILLS; fill++)
            cuda.fill(bytes, fill == FILLS ? turn : 0, BYTES, options.stream);
        plica_future *future;
        EXPECT_OK(plica_submit(plica_function_at(program, 0), args, 1, results, 1, &future));
        EXPECT_OK(plica_wait(future));
        ck_assert_int_eq(least, turn);
    }
    cuda.release(bytes);
    driver_leave();
    plica_program_free(program);
}
END_TEST

START_TEST(a_second_context_finds_its_kernels_on_disk) {
    char folder[] = "/tmp/plica-cache-XXXXXX";
    for (int turn = 0; turn < 2; turn++) {
        plica_program *program;
        int64_t total;
        EXPECT_OK(compile_with_options((plica_options){.device = "cuda", .cache = turn ? folder : mkdtemp(folder)},
                                       LAST_SUM, &program));
        EXPECT_OK(last_sum(program, 100, 1, &total));
        JitCounts counts = jit_counts(program->context->engine.jit);
        REQUIRE(total == 4950 && (turn ? counts.loaded && !counts.compiled : counts.compiled), "wrong in turn %d",
                turn);
        plica_program_free(program);
    }
    ck_assert_int_eq(system(FORMAT("rm -r %s", folder)), 0);
}
END_TEST

START_TEST(a_function_can_be_prepared_and_listed) {
    plica_program *program = compile(LAST_SUM);
    char *text;
    int64_t total;
    EXPECT_OK(plica_prepare(plica_function_at(program, 0)));
    EXPECT_OK(plica_explain(plica_function_at(program, 0), PLICA_ASSEMBLY, &text));
    REQUIRE(strstr(text, ".entry scan_0"), "this is not the scan's PTX:\n%s", text);
    EXPECT_OK(last_sum(program, 1000, 1, &total));
    ck_assert_int_eq(total, 499500);
    free(text);
    plica_program_free(program);
}
END_TEST

START_TEST(a_map_loads_whole_runs_through_the_read_only_cache) {
    plica_program *program = compile("export fn f(x: f32[n]) -> f32[n] { x + 1 }");
    char *text;
    EXPECT_OK(plica_explain(plica_function_at(program, 0), PLICA_ASSEMBLY, &text));
    REQUIRE(strstr(text, "ld.global.nc.v4") && strstr(text, "st.global.v4"), "it does not:\n%s", text);
    free(text);
    plica_program_free(program);
}
END_TEST

// ---- The host's functions, and futures ----

static plica_status negate(void *user, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)user, (void)arg_count, (void)result_count;
    for (int64_t at = 0; at < args->shape[0]; at++)
        ((int64_t *)results->data)[at] = -((const int64_t *)args->data)[at];
    return PLICA_OK;
}

START_TEST(a_bound_step_gets_host_arrays) {
    EXPECT_OK(plica_bind(gpu, "negate", negate, NULL));
    plica_program *program =
        compile("extern fn negate(x: i64[n]) -> i64[n]; export fn f(n: i64) -> i64 { sum(negate(iota(n))) }");
    int64_t total;
    plica_array args[] = {PLICA_SCALAR(&(int64_t){100})}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_int_eq(total, -4950);
    plica_program_free(program);
}
END_TEST

START_TEST(a_function_bound_per_element_is_refused) {
    EXPECT_OK(plica_bind_scalar(gpu, "magnitude", PLICA_FUNCTION(labs)));
    plica_program *program =
        compile("extern fn magnitude(x: i64) -> i64; export fn f(n: i64) -> i64 { sum(map(iota(n), magnitude)) }");
    plica_array args[] = {PLICA_SCALAR(&(int64_t){100})}, results[] = {PLICA_SCALAR(&(int64_t){0})};
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_DEVICE);
    EXPECT_MESSAGE("for each element");
    plica_program_free(program);
}
END_TEST

static const char *const ENDLESS[] = {
    "sum(generate(1000, |i| { var k = 2 * (i + n); while k != 1 { k = k * 3 + 2; } k + i }))",
    "sum(iota(n) % 7)",
    "sum(generate(5000, |i| sum(compute(iota(64) + sum((iota(n) ^ i) % 7)))))",
};

static plica_status cancel_after(const plica_program *program, int64_t n, useconds_t delay, int64_t *total) {
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(total)};
    plica_future *future;
    EXPECT_OK(plica_submit(plica_function_at(program, 0), args, 1, results, 1, &future));
    usleep(delay);
    plica_cancel(future);
    return plica_wait(future);
}

START_TEST(an_endless_kernel_can_be_cancelled) {
    plica_program *program = compile(FORMAT("export fn f(n: i64) -> i64 { %s }", ENDLESS[_i]));
    EXPECT_STATUS(cancel_after(program, INT64_C(1) << 50, 1000000, &(int64_t){0}), PLICA_ERROR_CANCELLED);
    plica_program_free(program);
}
END_TEST

START_TEST(cancelling_at_any_moment_harms_no_later_call) {
    plica_program *program = compile("export fn f(n: i64) -> i64 { sum(compute(scan(fill(n, 1), +))) }");
    int64_t n = 1 << 22, total;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
    for (useconds_t delay = 0; delay < 400; delay += 10) {
        plica_status status = cancel_after(program, n, delay, &total);
        ck_assert(status == PLICA_ERROR_CANCELLED || (!status && total == n * (n + 1) / 2));
        total = 0;
        EXPECT_OK(CALL(program, args, results));
        ck_assert_int_eq(total, n * (n + 1) / 2);
    }
    plica_program_free(program);
}
END_TEST

static void add_tests(Suite *suite) {
    for (int at = 0; plica_function_at(skeletons_on_cpu, at); at++)
        add_named_test(suite,
                       FORMAT("skeleton %s", plica_function_signature(plica_function_at(skeletons_on_cpu, at))->name),
                       a_skeleton, at);
    ADD_TEST(suite, a_built_object_gives_the_cpus_results);
    ADD_TEST(suite, float_scans_and_folds_repeat_their_bits);
    for (Op op = 0; op < OP_COUNT; op++)
        if (operators[op].flags & LIBRARY)
            add_named_test(suite, FORMAT("the bits of %s", operators[op].spelling),
                           a_maths_function_has_one_set_of_bits, (int)op);
    ADD_TEST(suite, arrays_stay_on_the_device_between_calls);
    ADD_TEST(suite, device_arrays_may_be_strided);
    ADD_TEST(suite, a_failed_call_leaves_an_overlapped_argument_whole);
    ADD_TEST(suite, the_context_survives_running_out_of_memory);
    ADD_TEST(suite, local_arrays_spill_and_then_take_turns);
    add_named_test(suite, "large pageable copies", large_arguments_and_results_cross_beside_the_kernels, 0);
    add_named_test(suite, "large pinned copies", large_arguments_and_results_cross_beside_the_kernels, 1);
    ADD_TEST(suite, the_occupancy_query_sizes_blocks_and_changes_no_bit);
    ADD_TEST(suite, a_scan_waits_for_no_block_that_is_not_resident);
    ADD_TEST_FOR_EACH(suite, static_shared_memory_counts_on_a_small_card, COUNT_OF(FILLING_SHARED_MEMORY));
    ADD_TEST(suite, a_future_follows_the_per_thread_stream_of_its_submitter);
    ADD_TEST(suite, a_map_loads_whole_runs_through_the_read_only_cache);
    ADD_TEST(suite, threads_share_the_hosts_stream_and_keep_their_errors_apart);
    ADD_TEST(suite, graphs_replay_a_loop_and_follow_its_arguments);
    ADD_TEST(suite, a_second_context_finds_its_kernels_on_disk);
    ADD_TEST(suite, a_function_can_be_prepared_and_listed);
    ADD_TEST(suite, a_bound_step_gets_host_arrays);
    ADD_TEST(suite, a_function_bound_per_element_is_refused);
    ADD_TEST_FOR_EACH(suite, an_endless_kernel_can_be_cancelled, COUNT_OF(ENDLESS));
    ADD_TEST(suite, cancelling_at_any_moment_harms_no_later_call);
    EACH (c, cases)
        if (!c.cpu_only)
            add_named_test(suite, c.name, a_case, c_at);
    int first = (int)integer_setting("PLICA_SEED", 1),
        count = (int)integer_setting("PLICA_COUNT", DEFAULT_GPU_PROGRAMS);
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d", seed), a_random_program, seed);
}

int main(int argc, char **argv) {
    setenv("PLICA_CACHE", "off", true);
    setenv("CK_FORK", "no", true); // CUDA does not survive fork()
    if (plica_context_create(&ON_GPU, &gpu) || plica_context_create(&ON_GPU, &varied_gpu))
        return puts(plica_last_error()), EXIT_FAILURE;
    if (argc > 1 && !strcmp(argv[1], "probe"))
        return EXIT_SUCCESS;
    if (compile_with_options((plica_options){.device = "cpu", .threads = 1},
                             read_test_file("tests/gpu/skeletons.plica"), &skeletons_on_cpu))
        return puts(plica_last_error()), EXIT_FAILURE;
    Suite *suite = suite_create("device");
    cases = read_cases();
    add_tests(suite);
    return run_named_tests(suite);
}
