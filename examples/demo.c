// A fold and a scan over ten million elements, each checked against a plain loop and timed beside it.
#include "require.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = 10 * 1000 * 1000, REPEATS = 10 };

static const char SOURCE[] =
    "// The largest sum of any run of neighbours. A stretch is (best run, best prefix, best suffix, total).\n"
    "fn join((best1, prefix1, suffix1, total1), (best2, prefix2, suffix2, total2)) {\n"
    "    (max(max(best1, best2), suffix1 + prefix2), max(prefix1, total1 + prefix2),\n"
    "     max(suffix2, suffix1 + total2), total1 + total2)\n"
    "}\n"
    "export fn best_run(x: i32[n]) -> i32 {\n"
    "    fold(map(x, |v| (max(v, 0), max(v, 0), max(v, 0), v)), (0, 0, 0, 0), join).0\n"
    "}\n"
    "export fn running_total(x: i32[n]) -> i32[n] { scan(x, +) }\n";

static void best_run(const int32_t *x, int32_t *result) {
    int32_t best = 0, suffix = 0;
    for (int i = 0; i < COUNT; i++) {
        suffix = suffix + x[i] > 0 ? suffix + x[i] : 0;
        best = suffix > best ? suffix : best;
    }
    *result = best;
}

static void running_total(const int32_t *x, int32_t *result) {
    int32_t total = 0;
    for (int i = 0; i < COUNT; i++)
        result[i] = total += x[i];
}

static int32_t input[COUNT], from_loop[COUNT], from_plica[COUNT];

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static double best_since(double start, double best) {
    double elapsed = milliseconds() - start;
    return elapsed < best ? elapsed : best;
}

// Keeps the best of several times, which leaves out the first call's compiling and page faults.
static bool race(const plica_program *program, const char *name, void (*loop)(const int32_t *, int32_t *),
                 plica_array result) {
    const plica_function *function = plica_find(program, name);
    plica_array argument = PLICA_ARRAY(input, COUNT);
    double loop_time = 1e9, plica_time = 1e9;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = milliseconds();
        loop(input, from_loop);
        loop_time = best_since(start, loop_time);
        start = milliseconds();
        require(plica_call(function, &argument, 1, &result, 1));
        plica_time = best_since(start, plica_time);
    }
    int count = result.rank ? COUNT : 1;
    bool same = memcmp(from_loop, from_plica, count * sizeof *from_loop) == 0;
    printf("%-14s %7.2f ms %7.2f ms %7.1fx   %s%d, %s\n", name, loop_time, plica_time, loop_time / plica_time,
           result.rank ? "ends at " : "", from_plica[count - 1], same ? "as the loop gives" : "WHICH IS WRONG");
    return same;
}

int main(void) {
    for (int i = 0; i < COUNT; i++)
        input[i] = rand() % 101 - 50;

    plica_program *program;
    require(plica_compile(NULL, SOURCE, &program));
    printf("%s\n%d elements, %d threads\n\n", SOURCE, COUNT, plica_context_threads(NULL));
    printf("%-14s %10s %10s %8s   %s\n", "", "plain loop", "Plica", "speed-up", "result");
    bool fold_agrees = race(program, "best_run", best_run, PLICA_SCALAR(from_plica));
    bool scan_agrees = race(program, "running_total", running_total, PLICA_ARRAY(from_plica, COUNT));
    plica_program_free(program);
    return fold_agrees && scan_agrees ? EXIT_SUCCESS : EXIT_FAILURE;
}
