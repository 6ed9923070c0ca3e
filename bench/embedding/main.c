// What it costs to live inside another program. Each measurement has a process of its own, and prints its rows.
// Words on the command line choose among `openmp`, `futures`, `foreign`, `cache` and `churn`.
#include "bench/clock.h"
#include "bench/memory.h"
#include "bench/process.h"
#include "examples/require.h"

#include <err.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 7 }; // of which the median counts

static const char DOT[] = "export fn dot(x: f64[n], y: f64[n]) -> f64 { sum(x * y) }";

static void print_row(const char *what, double value, const char *unit) {
    printf("| %s | %.3g %s |\n", what, value, unit);
}

// A function of one result, which is a scalar of 8 bytes, and its arguments.
typedef struct Subject {
    plica_program *program;
    const plica_function *function;
    plica_array args[2], result;
    int arg_count;
    int64_t n, answer;
    double *x;
} Subject;

static void compile(Subject *s, plica_context *context, const char *text) {
    require(plica_compile(context, text, &s->program));
    s->function = plica_function_at(s->program, 0);
    const plica_signature *signature = plica_function_signature(s->function);
    s->arg_count = signature->parameter_count;
    s->args[0] = s->args[1] = signature->parameters[0].rank ? PLICA_ARRAY(s->x, s->n) : PLICA_SCALAR(&s->n);
    s->result = plica_packed(&s->answer, signature->results[0].type, 0, NULL);
}

static void call(void *subject) {
    Subject *s = subject;
    require(plica_call(s->function, s->args, s->arg_count, &s->result, 1));
}

static plica_future *submit(Subject *s) {
    plica_future *future;
    require(plica_submit(s->function, s->args, s->arg_count, &s->result, 1, &future));
    return future;
}

static void submit_and_wait(void *subject) {
    require(plica_wait(submit(subject)));
}

static plica_context *create(plica_options options) {
    plica_context *context;
    require(plica_context_create(&options, &context));
    return context;
}

// ---- Taking turns with OpenMP ----

static void on_openmp(void *user, int count, plica_task *task, void *state) {
    (void)user;
#pragma omp parallel for schedule(static, 1)
    for (int index = 0; index < count; index++)
        task(state, index);
}

static void run_region(void *subject) {
    const Subject *s = subject;
    double *x = s->x;
#pragma omp parallel for simd
    for (int64_t i = 0; i < s->n; i++)
        x[i] += 1;
}

static void alternate(void *subject) {
    run_region(subject);
    call(subject);
}

// A mean, since the best time would hide just the stalls that are in question. The pause lets idle threads fall asleep.
static double settled_time(void (*action)(void *), void *subject) {
    usleep(20000);
    best_time(action, subject, 0.005);
    return mean_time(action, subject, 0.04);
}

static void time_alternation(void *host) {
    plica_context *context = create((plica_options){.host = host});
    for (int power = 16; power <= 22; power += 3) {
        Subject s = {.n = 1 << power, .x = memory_allocate(sizeof(double) << power)};
        compile(&s, context, DOT);
        double ratios[ROUNDS];
        for (int round = 0; round < ROUNDS; round++)
            ratios[round] = settled_time(alternate, &s) / (settled_time(run_region, &s) + settled_time(call, &s));
        printf("| An OpenMP loop and a dot of 2^%d in turn, %s the adapter | %.2f times the two apart |\n", power,
               host ? "with" : "without", median(ratios, ROUNDS));
    }
}

static bool measure_openmp(void) {
    bool passed = run_forked("openmp", time_alternation, &(plica_host){on_openmp});
    return run_forked("openmp", time_alternation, NULL) && passed;
}

// ---- Futures ----

static void time_cancelling(const char *what, const char *text) {
    Subject s = {0};
    compile(&s, NULL, text);
    submit_and_wait(&s);
    s.n = INT64_C(1) << 40;
    double worst = 0;
    for (int round = 0; round < 20; round++) {
        plica_future *future = submit(&s);
        usleep(5000);
        double start = now();
        plica_cancel(future);
        if (plica_wait(future) != PLICA_ERROR_CANCELLED)
            errx(EXIT_FAILURE, "the call was not cancelled");
        worst = fmax(worst, now() - start);
    }
    print_row(what, worst * 1e3, "ms");
}

static void time_futures(void *unused) {
    (void)unused;
    Subject small = {.n = 1000, .x = memory_allocate(1000 * sizeof(double))}, loops = {.n = 1 << 22};
    compile(&small, NULL, DOT);
    print_row("A dot of 1,000, submitted and waited for", best_time(submit_and_wait, &small, 0.1) * 1e6, "µs");
    compile(&loops, NULL,
            "export fn f(n: i64) -> f64 { sum(generate(n, |i| sum(generate(n >> 16, |j| f64(i ^ j))))) }");
    print_row("Nested sums as a future, whose loops poll",
              best_time(submit_and_wait, &loops, 0.3) / best_time(call, &loops, 0.3), "times a call");
    time_cancelling(
        "Cancelling an endless `while` in a kernel, worst of 20",
        "export fn f(n: i64) -> i64 { sum(generate(99999, |i| { var k = n * (i + 1); while k > 0 { k |= 1; } k })) }");
    time_cancelling("Cancelling long nested sums, worst of 20",
                    "export fn f(n: i64) -> i64 { sum(generate(9999, |i| sum(generate(n, |j| i ^ j)))) }");
}

static bool measure_futures(void) {
    return run_forked("futures", time_futures, NULL);
}

// ---- Foreign calls ----

static int64_t same(int64_t k) {
    return k;
}

static plica_status pass_on(void *user, const plica_array *args, int arg_count, plica_array *results,
                            int result_count) {
    (void)user, (void)arg_count, (void)result_count;
    *(int64_t *)results->data = *(const int64_t *)args->data;
    return PLICA_OK;
}

static void time_foreign(void *unused) {
    (void)unused;
    plica_context *context = create((plica_options){.threads = 1});
    require(plica_bind(context, "step", pass_on, NULL));
    require(plica_bind_scalar(context, "same", PLICA_FUNCTION(same)));
    Subject s = {.n = 10000};
    compile(
        &s, context,
        "extern fn step(k: i64) -> i64; export fn f(n: i64) -> i64 { var t = 0; for i in 0..n { t = step(i); } t }");
    print_row("A bound step in a loop", best_time(call, &s, 0.1) * 1e9 / (double)s.n, "ns");
    compile(&s, context, "extern fn same(k: i64) -> i64; export fn f(n: i64) -> i64 { sum(generate(n, same)) }");
    print_row("A bound scalar function, per element", best_time(call, &s, 0.1) * 1e9 / (double)s.n, "ns");
}

static bool measure_foreign(void) {
    return run_forked("foreign", time_foreign, NULL);
}

// ---- The cache ----

static double time_to_result(void) {
    static double x[1000];
    Subject s = {.n = 1000, .x = x};
    double start = now();
    compile(&s, NULL, DOT);
    call(&s);
    return now() - start;
}

// Seconds to a result in each round's process: for its first program, and then for an equal one.
typedef struct Starts {
    int round;
    double first[ROUNDS], second[ROUNDS];
} Starts;

static void time_start(void *state) {
    Starts *starts = state;
    starts->first[starts->round] = time_to_result();
    starts->second[starts->round] = time_to_result();
}

static bool time_starts(const char *cache, Starts *starts) {
    bool passed = setenv("PLICA_CACHE", cache, true) == 0;
    for (starts->round = 0; starts->round < ROUNDS; starts->round++)
        passed &= run_forked("cache", time_start, starts);
    return passed;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static bool measure_cache(void) {
    char folder[] = "/tmp/plica-bench-XXXXXX";
    Starts *hits = memory_share(sizeof(Starts)), *misses = memory_share(sizeof(Starts));
    bool passed = mkdtemp(folder) && time_starts(folder, hits);
    passed &= time_starts("off", misses);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    print_row("A dot's source to its first result in a new process, compiled", median(misses->first, ROUNDS) * 1e3,
              "ms");
    print_row("The same from the cache on disk", median(hits->first, ROUNDS) * 1e3, "ms");
    print_row("An equal program, from the cache in memory", median(hits->second, ROUNDS) * 1e3, "ms");
    return passed;
}

static double resident_mebibytes(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1)
        err(EXIT_FAILURE, "/proc/self/statm");
    fclose(file);
    return (double)(pages * sysconf(_SC_PAGESIZE)) / (1 << 20);
}

static double churn(int first, int end) {
    char text[100];
    for (int i = first; i < end; i++) {
        Subject s = {.n = 1 << 20};
        snprintf(text, sizeof text, "export fn f(n: i64) -> i64 { var k = n; while k > %d { k >>= 1; } k }", i);
        compile(&s, NULL, text);
        call(&s);
        plica_program_free(s.program);
    }
    return resident_mebibytes();
}

static void watch_churn(void *unused) {
    (void)unused;
    print_row("Resident memory after compiling and freeing 100 different programs", churn(0, 100), "MiB");
    print_row("After 10,000", churn(100, 10000), "MiB");
}

static bool measure_churn(void) {
    return run_forked("churn", watch_churn, NULL);
}

static const struct {
    const char *name;
    bool (*measure)(void);
} PARTS[] = {{"openmp", measure_openmp}, {"futures", measure_futures}, {"foreign", measure_foreign},
             {"cache", measure_cache},   {"churn", measure_churn},     {0}};

static bool is_chosen(const char *name, char **words) {
    return *words && (!strcmp(*words, name) || is_chosen(name, words + 1));
}

int main(int count, char **words) {
    setenv("PLICA_CACHE", "off", true);
    setlinebuf(stdout);
    printf("\n## Embedding\n\n| What | Measured |\n|---|---|\n");
    bool passed = true;
    for (int i = 0; PARTS[i].name; i++)
        if (count == 1 || is_chosen(PARTS[i].name, words + 1))
            passed &= PARTS[i].measure();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
