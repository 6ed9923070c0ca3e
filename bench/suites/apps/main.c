// Checks and times the mini-apps beside OpenMP. usage: apps [--check] [--tuned | --by_prelude] [APP]...
#include "bench/clock.h"
#include "bench/columns.h"
#include "bench/memory.h"
#include "bench/problem.h"
#include "bench/process.h"
#include "bench/suites/apps/app.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const App *const APPS[] = {&lj_app,    &nek_app, &sweep_app, &align_app, &fdtd_app,
                                  &symgs_app, &fft_app, &wave_app,  &hydro_app};
static const double TURN_SECONDS = 0.08;
enum { APP_COUNT = sizeof APPS / sizeof *APPS, TURNS = 3, PAUSE_MICROSECONDS = 15000 };

typedef struct Options {
    bool check_only;
    const char *entry;
    bool chosen[APP_COUNT], any_chosen;
} Options;

// One app at one size. It lies in shared memory, where the process that runs it leaves the times.
typedef struct Row {
    const App *app;
    const Options *options;
    bool large;
    char label[24];
    double plica, openmp, first_result;
} Row;

// ---- What the apps call ----

static const plica_function *function;

static void require(plica_status status) {
    if (status != PLICA_OK)
        errx(EXIT_FAILURE, "%s", plica_last_error());
}

void *new_array(size_t bytes) {
    return memset(memory_allocate(bytes), 0, bytes);
}

void call_plica(const plica_array *args, int arg_count, plica_array *results, int result_count) {
    require(plica_call(function, args, arg_count, results, result_count));
}

void expect(const char *name, plica_array want, plica_array got, double tolerance) {
    Problem problem = {.answers = {want}, .results = {got}, .result_count = 1, .tolerance = tolerance};
    const char *mistake = problem_mistake(&problem, false);
    if (mistake)
        errx(EXIT_FAILURE, "%s: %s", name, mistake);
}

// ---- Running a row ----

// Every program exports `natural`, as it was first written. Most also export `tuned`, which was reshaped by hand,
// and one whose work the prelude does exports `by_prelude`.
static const plica_function *compile(const App *app, const char *entry) {
    char path[64];
    snprintf(path, sizeof path, "bench/suites/apps/%s.plica", app->name);
    plica_program *program;
    require(plica_compile_file(NULL, path, &program));
    const plica_function *found = plica_find(program, entry);
    if (!found && !(found = plica_find(program, "natural")))
        errx(EXIT_FAILURE, "%s", plica_last_error());
    return found;
}

static void run_step(void *step) {
    (*(void (**)(void))step)();
}

// The pause lets the other contestant's idle threads fall asleep.
static double take_turn(void (*step)(void)) {
    usleep(PAUSE_MICROSECONDS);
    return best_time(run_step, (void *)&step, TURN_SECONDS);
}

static void run_row(void *state) {
    Row *row = state;
    const App *app = row->app;
    app->pose(row->large);
    double start = now();
    function = compile(app, row->options->entry);
    app->plica();
    row->first_result = now() - start;
    app->openmp();
    app->check();
    if (row->options->check_only)
        return;
    row->openmp = row->plica = INFINITY;
    for (int turn = 0; turn < TURNS; turn++) {
        row->openmp = fmin(row->openmp, take_turn(app->openmp));
        row->plica = fmin(row->plica, take_turn(app->plica));
    }
}

// ---- The table ----

// Zero if the row was not timed.
static double ratio_of(const Row *row) {
    return row->plica > 0 ? row->openmp / row->plica : 0;
}

static void print_result(const Row *row, bool right) {
    printf("| %-12s |", row->label);
    print_figure(row->plica * 1e6);
    print_figure(row->openmp * 1e6);
    if (ratio_of(row) > 0)
        print_figure(ratio_of(row));
    else
        printf(" %8s |", right ? "right" : "FAILED");
    print_figure(row->first_result * 1e3);
    printf("\n");
}

static void print_mean(const Row *rows, int count) {
    const Row *worst = NULL;
    double logarithms = 0;
    int timed = 0;
    for (const Row *row = rows; row < rows + count; row++) {
        if (ratio_of(row) == 0)
            continue;
        logarithms += log(ratio_of(row));
        timed++;
        if (!worst || ratio_of(row) < ratio_of(worst))
            worst = row;
    }
    if (worst)
        printf("\nGeometric mean of %d rows: %.2f. Worst: %s, %.2f.\n", timed, exp(logarithms / timed), worst->label,
               ratio_of(worst));
}

// ---- The command line ----

static int find_app(const char *name) {
    for (int i = 0; i < APP_COUNT; i++)
        if (strcmp(APPS[i]->name, name) == 0)
            return i;
    fprintf(stderr, "No app or option is called %s. There are --check --tuned --by_prelude", name);
    for (int i = 0; i < APP_COUNT; i++)
        fprintf(stderr, " %s", APPS[i]->name);
    fprintf(stderr, "\n");
    exit(2);
}

static Options read_options(char **words) {
    Options options = {.entry = "natural"};
    for (; *words; words++)
        if (strcmp(*words, "--check") == 0)
            options.check_only = true;
        else if (strcmp(*words, "--tuned") == 0 || strcmp(*words, "--by_prelude") == 0)
            options.entry = *words + strlen("--");
        else
            options.any_chosen = options.chosen[find_app(*words)] = true;
    return options;
}

static bool measure(Row *row, const App *app, bool large, const Options *options) {
    *row = (Row){.app = app, .options = options, .large = large};
    snprintf(row->label, sizeof row->label, "%s %s", app->name, large ? "memory" : "cache");
    bool right = run_forked(row->label, run_row, row);
    if (!right)
        row->plica = row->openmp = 0;
    print_result(row, right);
    return right;
}

int main(int argc, char **argv) {
    Options options = read_options(argv + (argc > 0));
    setenv("PLICA_CACHE", "off", true); // so that the first result includes compiling
    Row *rows = memory_share(2 * APP_COUNT * sizeof *rows);
    int count = 0;
    bool right = true;
    printf("\n## Mini-apps: %s\n\nCalls are in µs, and the first result is in ms.\n\n", options.entry);
    print_columns("Row", (const char *[]){"Plica", "OpenMP", "Ratio", "First", NULL});
    for (int i = 0; i < APP_COUNT; i++)
        if (options.chosen[i] || !options.any_chosen)
            for (int large = 0; large < 2; large++)
                right &= measure(&rows[count++], APPS[i], large, &options);
    print_mean(rows, count);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
