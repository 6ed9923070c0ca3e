// Random pipelines against the interpreter, with a guard page after each worker's buffers.
//
//     PLICA_SEED=1000 PLICA_COUNT=2000 build/tests/test_strips     other programs, and more of them
#include "tests/support/calling.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/random_pipeline.h"
#include "tests/support/switches.h"
#include "tests/support/translation.h"

#include "lib/base/numbers.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEFAULT_COUNT = 24 };

// ---- The linker sends the library's calls here ----

static const int64_t RESERVED_BYTES = INT64_C(1) << 32;
static char *reserved;
// Nothing is mapped for some way before the first buffer, where the start of its array would be.
static _Atomic int64_t used = 1 << 28, live_blocks;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
bool __wrap_reserve_slot(Pool *pool, Slot *slot, int64_t bytes);
void __wrap_pool_free(void *block), __real_pool_free(void *block);
void __wrap_find_pipelines(Arena *arena, Plan *plan, const Region *region);
void __real_find_pipelines(Arena *arena, Plan *plan, const Region *region);

bool __wrap_reserve_slot(Pool *pool, Slot *slot, int64_t bytes) {
    (void)pool;
    if (bytes <= slot->capacity)
        return true;
    int64_t size = round_up(bytes, getpagesize()), guard = 1 << 20, start = (used += size + guard) - size;
    if (start + size > RESERVED_BYTES - guard || mprotect(reserved + start, (size_t)size, PROT_READ | PROT_WRITE))
        return false;
    memset(reserved + start, CANARY, (size_t)size);
    live_blocks += !slot->data;
    slot->data = reserved + start + size - round_up(bytes, MEMORY_ALIGNMENT);
    slot->capacity = bytes;
    return true;
}

void __wrap_pool_free(void *block) {
    if ((uintptr_t)block - (uintptr_t)reserved >= (uintptr_t)RESERVED_BYTES)
        __real_pool_free(block);
    else
        live_blocks--;
}

// compute() then only keeps stages from being fused, so that any kernel can be one.
void __wrap_find_pipelines(Arena *arena, Plan *plan, const Region *region) {
    EACH (kernel, plan->kernels)
        kernel->sinks.kept = false;
    __real_find_pipelines(arena, plan, region);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// ---- Random programs ----

typedef struct Experiment {
    int seed;
    RandomPipeline pipeline;
    Fenced args, expected;
    Placement placement;
} Experiment;

static void set_bad_row(const Experiment *e, int64_t row) {
    set_element(&e->args.items[e->args.count - 1], 0, (Scalar){.i = row});
}

static void expect_results(const Experiment *e, const plica_program *program, const char *when) {
    const char *problem = call_difference(program, &e->args, &e->expected, e->placement);
    REQUIRE(!problem, "%s on %d threads, from %s into %s results: %s\n%s", when,
            scheduler_threads(engine_of(program)->scheduler), describe_array(e->args.items),
            placement_names[e->placement], problem, e->pipeline.text);
}

// The first call's sum, if it is near the interpreter's, is the one that all must give.
static void adopt_sum(const Experiment *e, const plica_program *program) {
    Fenced results = {0};
    EXPECT_OK(call_into(program, &e->args, &e->expected, e->placement, &results));
    const plica_array *wanted = &e->expected.items[results.count - 1], *found = &results.items[results.count - 1];
    REQUIRE(fabs(element_at(wanted, 0).f64 - element_at(found, 0).f64) <= 1e-9 * element_at(wanted, 0).f64, "%s\n%s",
            array_difference(wanted, found, 0), e->pipeline.text);
    set_element(wanted, 0, element_at(found, 0));
    fenced_free(&results);
}

static void fail_midway(const Experiment *e, const plica_program *program) {
    Fenced results = {0};
    set_bad_row(e, e->args.items[0].shape[0] / 3);
    plica_status status = call_allocating(program, &e->args, &results);
    REQUIRE(status == (e->pipeline.can_fail ? PLICA_ERROR_DIVIDE : PLICA_OK), "%s\n%s", plica_status_name(status),
            e->pipeline.text);
    set_bad_row(e, -1);
    fenced_free(&results);
}

static void cancel_soon(const Experiment *e, const plica_program *program) {
    plica_array results[] = {{.flags = PLICA_ALLOCATE}, {.flags = PLICA_ALLOCATE}};
    plica_future *future;
    EXPECT_OK(
        plica_submit(plica_function_at(program, 0), e->args.items, e->args.count, results, e->expected.count, &future));
    usleep((unsigned)e->seed % 200);
    plica_cancel(future);
    plica_status status = plica_wait(future);
    REQUIRE(status == PLICA_OK || status == PLICA_ERROR_CANCELLED, "%s", plica_last_error());
    const char *problem = status || e->pipeline.rounds ? NULL : array_difference(e->expected.items, results, 0);
    REQUIRE(!problem, "a cancelled call succeeded, but %s\n%s", problem, e->pipeline.text);
    plica_array_release(&results[0]);
    plica_array_release(&results[1]);
}

// Many threads leave too few rows for each, so they run the stages whole.
static void run_on(const Experiment *e, int threads) {
    plica_program *program = must_compile(threads, e->pipeline.text);
    engine_of(program)->tuning->least_buffered_bytes = 1;
    engine_of(program)->tuning->strip_halo_ratio = e->seed % 5;
    if (e->seed % 3 == 0) { // cut along every axis
        engine_of(program)->tuning->largest_strip_bytes = 4096;
        engine_of(program)->tuning->shortest_strip_row = 1;
    }
    if (e->seed % 4 == 0)
        engine_of(program)->tuning->cache_bytes = 1;
    if (threads == 1 && e->pipeline.rounds)
        adopt_sum(e, program);
    expect_results(e, program, "at first");
    if (threads == 3) {
        fail_midway(e, program);
        expect_results(e, program, "after a failure");
        cancel_soon(e, program);
        expect_results(e, program, "after a cancellation");
    }
    plica_program_free(program);
    REQUIRE(!live_blocks, "scratch outlived its program\n%s", e->pipeline.text);
}

START_TEST(agrees) {
    Experiment e = {.seed = _i, .placement = (Placement)(_i / 3 % REPEATED)};
    e.pipeline = random_pipeline((uint64_t)e.seed, &e.args);
    note_progress(e.pipeline.text);
    use_processor(e.seed % processor_count());
    const Function *function;
    REQUIRE(translate_text(e.pipeline.text, &function) == PLICA_OK, "%s\n%s", error_message(), e.pipeline.text);
    REQUIRE(interpret(function, e.args.items, &e.expected) == PLICA_OK, "%s\n%s", error_message(), e.pipeline.text);
    run_on(&e, 1);
    run_on(&e, 3);
    if (e.pipeline.rounds)
        run_on(&e, 64);
    fenced_free(&e.args);
    fenced_free(&e.expected);
}
END_TEST

// ---- Particular programs ----

static const char SETTLING[] =
    "export fn f(a: f32[m, n]) -> (f32[m, n], f32) {"
    "    var (u, total, trips) = (a, f32(0), 0);"
    "    while trips < 4 {"
    "        u = stencil(u / 3 / (u * u + 1), CLAMP, |w| w[0, 0] + w[1, 0] + w[-1, 0] + w[2, 0]);"
    "        (total, trips) = (total + sum(u), trips + 1);"
    "    }"
    "    (u, total) }";

// The loop keeps its state in the caller's result when it can, and the strides there decide the order of the sum.
START_TEST(a_strided_result_gives_the_same_bits) {
    Sample sample = make_sample(SETTLING, (Inputs){{0, 900, 301}});
    plica_program *few = must_compile(1, SETTLING), *many = must_compile(32, SETTLING);
    Fenced results = {0};
    EXPECT_OK(call_into(few, &sample.args, &sample.expected, GAPPED, &results));
    const char *problem = call_difference(many, &sample.args, &results, GAPPED);
    REQUIRE(!problem, "%s", problem);
    plica_program_free(few);
    plica_program_free(many);
    fenced_free(&results);
    free_sample(&sample);
}
END_TEST

// The last stage would rather pack a strided input, which here is not there until the first stage has run.
START_TEST(a_stage_reads_a_strided_result) {
    Sample sample =
        make_sample("export fn f(a: i64[m, n]) -> (i64[m, n], i64[m, n]) {"
                    "    let spread = |x| stencil(x, CLAMP, |w| w[-1, -1] + 3 * w[1, 0] - w[0, 2] * w[1, 1]);"
                    "    let (x, y) = (spread(a), spread(a * a)); (x, spread(x) + spread(y)) }",
                    (Inputs){{0, 900, 301}});
    plica_program *program = must_compile(2, sample.text);
    expect_agreement(&sample, program, (Placement)_i);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// Indices are loaded far ahead, to prefetch by; and a single row may be more than a strip should hold.
static const struct {
    const char *text;
    Inputs inputs;
} particular[] = {
    {"export fn f(a: i64[n]) -> i64[n] { gather(compute(iota(600000) * 3), compute(a * a)) }", {{0, 0, 200000}}},
    {"export fn f(a: f64[m, n]) -> f64[m, n] { stencil(compute(a * a), CLAMP, |w| w[0, -1] + w[0, 1]) }",
     {{0, 8, 20000}}},
    {"export fn f(a: f64[n], k: i64) -> f64[n] { let y = a / 4 / (a * a + 1);"
     "    generate(n, |i| { let at = max(i + k, 0);"
     "                      if at < n + 50 { y[at - 60] + y[at - 61] + y[at - 62] } else { 0 } }) }",
     {{0, 0, 300000}, 77777}},
    {"export fn f(a: f64[n, 3]) -> f64[n - 2] { let y = compute(a * a);"
     "    generate(n - 2, |i| y[i, 0] + y[i + 1, 1] + y[i + 2, 2]) }",
     {{0, 200003, 3}}},
};

START_TEST(runs_in_strips) {
    Sample sample = make_sample(particular[_i].text, particular[_i].inputs);
    plica_program *program = must_compile(1, sample.text);
    int64_t before = used;
    expect_agreement(&sample, program, PACKED);
    REQUIRE(used > before, "the stages ran whole");
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// ---- Time tiles ----

static const struct {
    const char *text;
    Placement placement; // of the arguments
} looped[] = {
    // The row that is written is known only to be one of the first few.
    {"export fn f(a: i64[m, n]) -> (i64[m, n], i64[m, n]) { var (u, v) = (a, a);"
     "    for t in 0..4 { v[1:] += u[:m - 1]; u[:m - 1] += v[1:]; u[(t & 7) * 8] = fill(n, t); } (u, v) }",
     PACKED},
    // An input has other strides in every other trip.
    {"export fn f(a: i64[m, n]) -> i64[m, n] { var u = compute(a + 1); let b = compute(a * 2);"
     "    for t in 0..4 { let s = if t % 2 == 0 { b } else { a };"
     "                    u = stencil(u, CLAMP, |w| w[-1, 0] + 3 * w[1, 0]) + s; } u }",
     GAPPED},
};

START_TEST(trips_that_differ_agree) {
    Sample sample = make_sample(looped[_i].text, (Inputs){{0, 600, 500}, .placement = looped[_i].placement});
    plica_program *program = must_compile(2, sample.text);
    expect_agreement(&sample, program, PACKED);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

// ---- Traces ----

static const struct {
    const char *text;
    Inputs inputs;
    Switch taken;
    const char *lines[2]; // parts of what the trace must say
} traced[] = {
    {"export fn f(a: f64[n]) -> f64[n] { stencil(a / 3 / (a * a + 1), CLAMP, |w| w[-1] + w[0] + w[1]) }",
     {{0, 0, 300000}},
     SWITCH_STRIPS,
     {"f map_0 to stencil_1 in strips: ", " GB/s"}},
    {"export fn f(a: i64[n]) -> i64[n] { var u = a; for t in 0..4 { u = stencil(u, WRAP, |w| w[-1] - w[1]); } u }",
     {{0, 0, 300000}},
     SWITCH_TIME_TILES,
     {"f stencil_0 in time tiles: ", " GB/s"}},
    {"export fn f(a: i64[n]) -> (i64[n], i64[n]) {"
     "    (permute(a, iota(n) * 7 % n, a, |x, y| y), permute(a, iota(n) * 11 % n, a, |x, y| y)) }",
     {{0, 0, 100000}},
     SWITCH_DEFER,
     {"f permute_0: ", "f permute_1: "}},
};

static SwitchSet switches_of_call(const Sample *sample, bool is_traced) {
    static const Strategy serial = STRATEGY_SERIAL;
    plica_program *program = must_compile(2, sample->text);
    engine_of(program)->traced = is_traced;
    engine_of(program)->strategy = &serial;
    expect_agreement(sample, program, PACKED);
    SwitchSet taken = switches_taken_by(program);
    plica_program_free(program);
    return taken;
}

START_TEST(a_traced_call_takes_the_same_switches) {
    Sample sample = make_sample(traced[_i].text, traced[_i].inputs);
    FILE *log = tmpfile();
    int kept = dup(STDERR_FILENO);
    REQUIRE(log && kept >= 0 && dup2(fileno(log), STDERR_FILENO) >= 0, "cannot catch the trace");
    SwitchSet plain = switches_of_call(&sample, false), with_trace = switches_of_call(&sample, true);
    dup2(kept, STDERR_FILENO);
    close(kept);
    ck_assert_uint_eq(with_trace, plain);
    ck_assert(plain >> traced[_i].taken & 1);
    char text[4096] = "";
    REQUIRE(pread(fileno(log), text, sizeof text - 1, 0) > 0, "nothing was traced");
    for (int at = 0; at < COUNT_OF(traced[_i].lines); at++)
        REQUIRE(strstr(text, traced[_i].lines[at]), "the trace lacks \"%s\":\n%s", traced[_i].lines[at], text);
    fclose(log);
    free_sample(&sample);
}
END_TEST

int main(void) {
    reserved = mmap(NULL, (size_t)RESERVED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    Suite *suite = suite_create("strips");
    int first = (int)integer_setting("PLICA_SEED", 1), count = (int)integer_setting("PLICA_COUNT", DEFAULT_COUNT);
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d on %s", seed, processor_name(seed % processor_count())), agrees, seed);
    ADD_TEST(suite, a_strided_result_gives_the_same_bits);
    ADD_TEST_FOR_EACH(suite, a_stage_reads_a_strided_result, REPEATED);
    ADD_TEST_FOR_EACH(suite, runs_in_strips, COUNT_OF(particular));
    ADD_TEST_FOR_EACH(suite, trips_that_differ_agree, COUNT_OF(looped));
    ADD_TEST_FOR_EACH(suite, a_traced_call_takes_the_same_switches, COUNT_OF(traced));
    return run_named_tests(suite);
}
