#include "bench/costs.h"

#include "bench/clock.h"
#include "bench/memory.h"
#include "bench/process.h"
#include "bench/subject.h"
#include "bench/table.h"

#include <stdio.h>
#include <stdlib.h>

enum { TINY_SIZE = 256, MEBIBYTE = 1 << 20 };
static const double CALL_SECONDS = 0.02;

// ---- Calls ----

typedef struct TinyCall {
    const Workload *workload;
    double seconds;
} TinyCall;

static void time_tiny_call(void *state) {
    TinyCall *call = state;
    Problem problem = workload_pose(call->workload, TINY_SIZE);
    problem_spoil_results(&problem);
    Subject subject = subject_compile(call->workload->program, "main", 0);
    subject.problem = &problem;
    subject_call(&subject);
    call->seconds = best_time(subject_call, &subject, CALL_SECONDS);
    subject_check(&subject);
}

// ---- The table ----

static double first_result(const Race *race, int index) {
    return has_time(&race->scores[index]) ? race->scores[index].first_result : 0;
}

static double head_start(const Race *race) {
    return first_result(race, PLICA) > 0 ? first_result(race, JAX) / first_result(race, PLICA) : 0;
}

static void print_costs(const Race *first, const Race *last, double call_seconds) {
    printf("| %-12s |", first->workload->name);
    print_figure(1e3 * first_result(first, PLICA));
    print_figure(1e3 * first_result(first, JAX));
    print_figure(head_start(first));
    print_figure(1e6 * call_seconds);
    printf(" %8.1f | %7.1f%% |\n", last->extra_bytes / MEBIBYTE,
           100 * last->extra_bytes / (last->input_bytes + last->result_bytes));
}

static double plica_milliseconds(const Race *race) {
    return 1e3 * first_result(race, PLICA);
}

static void print_median(const char *what, const Race *races, int count, int sizes, double (*figure)(const Race *)) {
    double figures[WORKLOAD_COUNT];
    int known = 0;
    for (int i = 0; i < count; i += sizes)
        if (figure(&races[i]) > 0)
            figures[known++] = figure(&races[i]);
    if (!known)
        return;
    double middle = median(figures, known);
    printf("- %s: median **%.1f**, from %.1f to %.1f.\n", what, middle, figures[0], figures[known - 1]);
}

static void print_costs_heading(const Race *first, const Race *last) {
    printf("\nSource to first result with no cache at %s, a warm call at %d, and the peak memory beyond arguments and "
           "results at %s:\n\n",
           size_label(first->n).text, TINY_SIZE, size_label(last->n).text);
    print_columns("Workload", (const char *[]){"Plica ms", "JAX ms", "Sooner", "Call us", "MiB", "Of data", NULL});
}

bool run_costs(const Race *races, int count, int sizes) {
    print_costs_heading(races, &races[sizes - 1]);
    TinyCall *call = memory_share(sizeof *call);
    bool passed = true;
    for (const Race *race = races; race < races + count; race += sizes) {
        *call = (TinyCall){race->workload};
        passed &= run_forked(race->workload->name, time_tiny_call, call);
        print_costs(race, &race[sizes - 1], call->seconds);
    }
    printf("\n");
    print_median("Milliseconds from source to first result", races, count, sizes, plica_milliseconds);
    print_median("Times sooner than JAX", races, count, sizes, head_start);
    return passed;
}
