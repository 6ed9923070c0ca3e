// Each of the library's requests for memory, a file or a thread fails in turn. The step that meets the failure either
// does without or says PLICA_ERROR_MEMORY, and then works when it is tried again; and nothing is left over.
#include "lib/base/reserve.h"
#include "plica_blocks.h"
#include "plica_build.h"
#include "tests/shortage/shortage.h"
#include "tests/support/guest.h"
#include "tests/support/inspection.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 4, MOST_RESULTS = 4, FIRST_DESCRIPTORS = 64, ARENA_STRIDE = 97, LAST_REQUESTS = 60 };

static int refusals;

// Check itself allocates, so nothing here calls it until the shortage is over.
static bool met_shortage(plica_status status, const char *step) {
    if (!status)
        return false;
    const char *request = relieve_shortage();
    REQUIRE(request && status == PLICA_ERROR_MEMORY && strstr(plica_last_error(), "memory"),
            "%s gave %s when %s failed: %s", step, plica_status_name(status), request ? request : "nothing",
            plica_last_error());
    refusals++;
    return true;
}

#define STEP(call)                     \
    do {                               \
        if (met_shortage(call, #call)) \
            EXPECT_OK(call);           \
    } while (0)

// ---- Ways to get a program, and to run it ----

typedef struct Story Story;
typedef plica_status Making(const Story *story, plica_context *context, plica_program **program);
typedef void Running(const Story *story, const plica_function *function, plica_array *results);

typedef struct Plot {
    const char *name, *text;
    Inputs inputs;
    Running *run;
    Making *make;
    enum { WARM_CACHE, COLD_CACHE } cache;
} Plot;

struct Story {
    const Plot *plot;
    Sample sample;
    const char *folder, *file;
};

static plica_status from_text(const Story *story, plica_context *context, plica_program **program) {
    return plica_compile(context, story->plot->text, program);
}

static plica_status from_file(const Story *story, plica_context *context, plica_program **program) {
    return plica_compile_file(context, story->file, program);
}

static plica_value *square(plica_builder *builder, plica_value *const *in, void *user) {
    (void)user;
    return plica_build_apply(builder, "*", (plica_value *[]){in[0], in[0]}, 2);
}

static plica_status from_builder(const Story *story, plica_context *context, plica_program **program) {
    (void)story;
    plica_builder *b = plica_build_begin();
    plica_value *x = plica_build_parameter(b, "x", "i64[n]");
    plica_value *squares = plica_build_apply(b, "map", (plica_value *[]){x, plica_build_lambda(b, 1, square, NULL)}, 2);
    plica_build_export(b, "f", "i64", plica_build_apply(b, "sum", &squares, 1));
    return plica_build_finish(b, context, program);
}

static plica_status copy_elements(void *user, const plica_array *args, int arg_count, plica_array *results,
                                  int result_count) {
    (void)user, (void)arg_count, (void)result_count;
    memcpy(results->data, args->data, sizeof(int64_t) * (size_t)args->shape[0]);
    return PLICA_OK;
}

// The sample's text is the same, less the step that changes nothing.
static plica_status with_a_binding(const Story *story, plica_context *context, plica_program **program) {
    (void)story;
    STEP(plica_bind(context, "same", copy_elements, NULL));
    return plica_compile(context,
                         "extern fn same(x: i64[n]) -> i64[n];"
                         "export fn f(x: i64[n]) -> i64 { sum(same(x) * x) }",
                         program);
}

static void call(const Story *story, const plica_function *function, plica_array *results) {
    const Sample *sample = &story->sample;
    STEP(plica_call(function, sample->args.items, sample->args.count, results, sample->expected.count));
}

static void prepare_and_explain(const Story *story, const plica_function *function, plica_array *results) {
    STEP(plica_prepare(function));
    for (plica_listing listing = PLICA_PLAN; listing <= PLICA_LLVM; listing++) {
        char *text;
        STEP(plica_explain(function, listing, &text));
        REQUIRE(strstr(text, "fold_0"), "listing %d is: %s", listing, text);
        free(text);
    }
    call(story, function, results);
}

static plica_status submit_and_wait(const Sample *sample, const plica_function *function, plica_array *results) {
    plica_future *future;
    plica_status status =
        plica_submit(function, sample->args.items, sample->args.count, results, sample->expected.count, &future);
    return status ? status : plica_wait(future);
}

static void as_a_future(const Story *story, const plica_function *function, plica_array *results) {
    STEP(submit_and_wait(&story->sample, function, results));
}

// A record that lost an event is only mended by another call.
static plica_status call_and_list(const Sample *sample, const plica_function *recorder, plica_array *results,
                                  char **text) {
    plica_status status = plica_call(recorder, sample->args.items, sample->args.count, results, sample->expected.count);
    return status ? status : plica_explain(recorder, PLICA_STEPS, text);
}

static void with_a_recorder(const Story *story, const plica_function *function, plica_array *results) {
    plica_function *recorder;
    char *text;
    STEP(plica_recorder_create(function, &recorder));
    STEP(call_and_list(&story->sample, recorder, results, &text));
    REQUIRE(strstr(text, "fold_0"), "the steps are: %s", text);
    free(text);
    plica_recorder_free(recorder);
}

static plica_status submit_chunk(plica_stream *stream, const plica_array *chunk, plica_array *results) {
    plica_status status = plica_stream_submit(stream, chunk, 1, results, 1);
    return status ? status : plica_stream_wait(stream);
}

// A chunk that fails must count for nothing.
static void as_a_stream(const Story *story, const plica_function *function, plica_array *results) {
    const plica_array *whole = story->sample.args.items;
    int64_t *items = whole->data, half = whole->shape[0] / 2;
    plica_array first = PLICA_ARRAY(items, half), second = PLICA_ARRAY(items + half, whole->shape[0] - half);
    plica_part arg_part = PLICA_BLOCK, result_part;
    plica_stream *stream;
    STEP(plica_stream_parts(function, &arg_part, &result_part));
    STEP(plica_stream_open(function, &arg_part, &result_part, &stream));
    STEP(plica_stream_push(stream, &first, 1, results, 1));
    STEP(submit_chunk(stream, &second, results));
    STEP(plica_stream_finish(stream, &second, 1, results, 1));
    plica_stream_close(stream);
}

#define OF_VECTOR(result, body) \
    "export fn f(x: i64[n]) -> " result " { " body " }", {{0, 0, 70001}}
#define OF_MATRIX(result, body, placement)                    \
    "export fn f(a: i32[h, w]) -> " result " { " body " }", { \
        {0, 300, 301}, 0, placement                           \
    }
#define SUM_OF_SQUARES OF_VECTOR("i64", "sum(x * x)")

static const Plot plots[] = {
    {"a fold", SUM_OF_SQUARES},
    {"filling the cache", SUM_OF_SQUARES, .cache = COLD_CACHE},
    {"a file", SUM_OF_SQUARES, .make = from_file},
    {"the builder", SUM_OF_SQUARES, .make = from_builder},
    {"a bound step", "export fn f(x: i64[n]) -> i64 { sum(x * x) }", {{0, 0, 999}, 0, GAPPED}, .make = with_a_binding},
    {"listings", SUM_OF_SQUARES, prepare_and_explain},
    {"recorder", SUM_OF_SQUARES, with_a_recorder},
    {"a future", SUM_OF_SQUARES, as_a_future},
    {"a stream", OF_VECTOR("i64", "maximum(scan(x, +))"), as_a_stream},
    {"a scan and a filter", OF_VECTOR("(i64[n], i64[_])", "(scan(x, +), filter(x, |v| v > 0))")},
    {"segments", OF_VECTOR("i64[_]", "fold_seg(x, [0, 5, 5, n / 2, n], 0, +)")},
    {"private copies", OF_VECTOR("i64[64]", "bincount(x & 63, 64)")},
    {"serial permutes side by side",
     OF_VECTOR("(i64[n], i64[n])",
               "(permute(x, abs(x), 1, |p, q| p + q + 1), permute(x, abs(x) + 1, 2, |p, q| p + q + 2))")},
    {"sorts", OF_VECTOR("(i64[n], i64[n])", "(sort(x * iota(n)), argsort(zip(x, iota(n) % 1001 << 50)))")},
    {"results that are copies", OF_VECTOR("(i64[n], i64[n], i64)", "(x, x, x[1])")},
    {"loops", OF_VECTOR("i64[n]", "var u = x; while u[0] < 40 { u = reverse(u) + 9 + minimum(u) % 2; } u")},
    {"time tiles",
     OF_MATRIX("i32[h, w]", "var u = a; for t in 0..9 { u = stencil(u, WRAP, |c| c[-1, 0] ^ c[0, 1]); } u", PACKED)},
    {"packing", OF_MATRIX("i32[h, w]", "sort(stencil(a, CLAMP, |c| c[-1, 0] + c[1, 0] + c[0, 1]))", GAPPED)},
    {"local arrays", OF_MATRIX("i64[h]", "generate(h, |i| sum(sort(scan(a[i], +))[0:9]))", PACKED)},
};

// ---- One story, with each request failing in turn ----

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < FIRST_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void empty_cache(const char *folder) {
    glob_t entries;
    glob(FORMAT("%s/*/*", folder), 0, NULL, &entries);
    for (size_t at = 0; at < entries.gl_pathc; at++)
        unlink(entries.gl_pathv[at]);
    globfree(&entries);
}

static void check_results(const Fenced *expected, plica_array *results) {
    for (int at = 0; at < expected->count; at++) {
        const plica_array *right = &expected->items[at];
        size_t bytes = (size_t)(element_count(right) * type_size(right->type));
        REQUIRE(element_count(&results[at]) == element_count(right) && !memcmp(results[at].data, right->data, bytes),
                "%s", array_difference(right, &results[at], 0));
        plica_array_release(&results[at]);
    }
}

// Returns whether a request failed.
static bool tell(const Story *story, Shortage kind, long requests) {
    const Plot *plot = story->plot;
    plica_options options = {THREADS, .cache = story->folder};
    if (plot->cache == COLD_CACHE)
        empty_cache(story->folder);
    plica_context *context;
    plica_program *program;
    plica_array results[MOST_RESULTS];
    for (int at = 0; at < MOST_RESULTS; at++)
        results[at] = (plica_array){.flags = PLICA_ALLOCATE};
    int descriptors = open_descriptors();
    begin_shortage(kind, requests);
    STEP(plica_context_create(&options, &context));
    STEP((plot->make ? plot->make : from_text)(story, context, &program));
    (plot->run ? plot->run : call)(story, plica_function_at(program, 0), results);
    const char *failed = relieve_shortage();
    check_results(&story->sample.expected, results);
    plica_program_free(program);
    plica_context_free(context);
    give_back_memory(); // the spare stacks
    const char *kept = end_shortage();
    REQUIRE(!kept && open_descriptors() == descriptors, "when request %ld, %s, failed, what %s gave was kept", requests,
            failed ? failed : "which was none", kept ? kept : "open()");
    return failed;
}

static const char *write_source(const char *folder, const char *text) {
    const char *path = FORMAT("%s/f.plica", folder);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    return path;
}

// Returns the first request that it tried and the story did not make.
static long fail_in_turn(const Story *story, Shortage kind, long first, long stride) {
    long requests = first;
    refusals = 0;
    for (; tell(story, kind, requests); requests += stride)
        note_progress(FORMAT("after a shortage of kind %d at request %ld", kind, requests));
    // The last requests alone may all be for work that a call can do without.
    ck_assert_int_gt(first ? requests - first : refusals, 0);
    return requests;
}

// The compiler asks its arena thousands of times, and has nothing to undo, so only some of those are tried. The last
// requests, which make a call's state, all are.
START_TEST(each_request_fails_in_turn) {
    const Plot *plot = &plots[_i];
    const char *folder = scratch_folder();
    Story story = {plot, make_sample(plot->text, plot->inputs), folder, write_source(folder, plot->text)};
    ck_assert(!tell(&story, SHORT_ONCE, LONG_MAX));
    fail_in_turn(&story, SHORT_ONCE, 0, 1);
    fail_in_turn(&story, SHORT_FOR_GOOD, 0, 1);
    long stride = integer_setting("PLICA_ARENA_STRIDE", ARENA_STRIDE);
    long end = fail_in_turn(&story, SHORT_IN_ARENA, 0, stride);
    if (plot->cache == WARM_CACHE && plot->run != prepare_and_explain && plot->run != with_a_recorder)
        fail_in_turn(&story, SHORT_IN_ARENA, end - stride - LAST_REQUESTS, 1);
    free_sample(&story.sample);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("shortage");
    for (int i = 0; i < COUNT_OF(plots); i++)
        add_named_test(suite, plots[i].name, each_request_fails_in_turn, i);
    return run_named_tests(suite);
}
