// How quickly programs past the language's limits are refused, and how compiling grows with programs below them.
// Times are the processor's, each from a fresh process. Arguments pick the rows whose names contain one of them.
#include "bench/limits/programs.h"
#include "bench/process.h"
#include "plica.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum { MOST_SECONDS = 2, MOST_MIB = 1024, GROWTH = 10 };

typedef struct Trial {
    const Sample *sample;
    int count;
    double plan_seconds, code_seconds, mebibytes; // zero if it did not get that far
} Trial;

static double seconds_since(clock_t start) {
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

static plica_status prepare_all(const plica_program *program) {
    plica_status status = PLICA_OK;
    for (int index = 0; !status && plica_function_at(program, index); index++)
        status = plica_prepare(plica_function_at(program, index));
    return status;
}

static void compile(void *state) {
    Trial *trial = state;
    const char *text = sample_text(trial->sample->pattern, trial->count);
    plica_program *program;
    clock_t start = clock();
    plica_status status = plica_compile(NULL, text, &program);
    trial->plan_seconds = seconds_since(start);
    start = clock();
    status = status ? status : prepare_all(program);
    if (status != (trial->sample->refusal ? PLICA_ERROR_LIMIT : PLICA_OK))
        errx(EXIT_FAILURE, "%s: %s: %s", trial->sample->name, plica_status_name(status), plica_last_error());
    trial->code_seconds = seconds_since(start);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    trial->mebibytes = (double)usage.ru_maxrss / 1024;
}

static Trial measure(const Sample *sample, int count) {
    Trial *shared = mmap(NULL, sizeof(Trial), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(EXIT_FAILURE, "cannot share memory");
    *shared = (Trial){sample, count};
    run_forked(sample->name, compile, shared);
    Trial trial = *shared;
    munmap(shared, sizeof(Trial));
    return trial;
}

// Each prints a row, and gives whether it is as it should be.
static bool report_refusal(const Sample *sample) {
    Trial trial = measure(sample, sample->count);
    bool within = trial.mebibytes > 0 && trial.mebibytes <= MOST_MIB && trial.plan_seconds <= MOST_SECONDS;
    printf("| %s | %.2f | %.0f |%s\n", sample->name, trial.plan_seconds, trial.mebibytes, within ? "" : " MISSED");
    return within;
}

static void print_growth(double small, double large) {
    if (large < 1e-3)
        printf(" none | | |");
    else
        printf(" %.3f | %.3f | %.1f |", small, large, large / small);
}

static bool report_growth(const Sample *sample) {
    Trial small = measure(sample, sample->count), large = measure(sample, GROWTH * sample->count);
    printf("| %s |", sample->name);
    print_growth(small.plan_seconds, large.plan_seconds);
    print_growth(small.code_seconds, large.code_seconds);
    printf(" %.0f |%s\n", large.mebibytes, large.mebibytes > 0 ? "" : " FAILED");
    return large.mebibytes > 0;
}

static bool is_picked(const Sample *sample, char **words) {
    bool picked = !*words;
    for (; *words; words++)
        picked |= strstr(sample->name, *words) != NULL;
    return picked;
}

static bool report_each(const Sample *samples, bool (*report)(const Sample *), char **words) {
    bool all_well = true;
    for (; samples->name; samples++)
        all_well &= !is_picked(samples, words) || report(samples);
    return all_well;
}

int main(int argc, char **argv) {
    (void)argc;
    printf("| Past a limit | Refused in (s) | Peak MiB |\n|---|--:|--:|\n");
    bool refused = report_each(excessive_programs, report_refusal, argv + 1);
    printf("\n| 1,000 and 10,000 lines | Plan (s) | | Ratio | Machine code (s) | | Ratio | Peak MiB |\n"
           "|---|--:|--:|--:|--:|--:|--:|--:|\n");
    return report_each(long_programs, report_growth, argv + 1) && refused ? EXIT_SUCCESS : EXIT_FAILURE;
}
