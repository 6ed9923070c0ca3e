// These times are means, since the best batch would be one that met no contention.
#include "bench/contention.h"

#include "bench/clock.h"
#include "bench/memory.h"
#include "bench/process.h"
#include "bench/subject.h"
#include "bench/table.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

// Long enough for many of the system's time slices.
static const double WARMING_SECONDS = 0.02, SECONDS = 0.15;

enum { CORES = 2, CONDITION_COUNT = 4 };

static const struct Condition {
    const char *name;
    int threads;
    bool crowded; // a busy process has one of the cores
} CONDITIONS[CONDITION_COUNT] = {{"1 thread", 1}, {"2 threads", CORES}, {"16 threads", 16}, {"busy core", CORES, true}};

typedef struct Trial {
    const Workload *workload;
    Problem *problem;
    const struct Condition *condition;
    double seconds;
} Trial;

static void keep_to_cores(int first, int count) {
    cpu_set_t cores = usable_cores(first, count);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0)
        err(EXIT_FAILURE, "cannot choose cores");
}

static pid_t start_busy_process(void) {
    pid_t process = fork_dependent();
    if (process == 0)
        for (keep_to_cores(0, 1);;)
            now();
    return process;
}

static void time_trial(void *state) {
    Trial *trial = state;
    keep_to_cores(0, CORES);
    problem_spoil_results(trial->problem);
    Subject subject = subject_compile(trial->workload->program, "main", trial->condition->threads);
    subject.problem = trial->problem;
    subject_call(&subject);
    mean_time(subject_call, &subject, WARMING_SECONDS);
    double seconds = mean_time(subject_call, &subject, SECONDS);
    subject_check(&subject);
    trial->seconds = seconds;
}

static bool run_trial(Trial *trial) {
    pid_t busy = trial->condition->crowded ? start_busy_process() : 0;
    bool passed = run_forked(trial->workload->name, time_trial, trial);
    if (busy) {
        kill(busy, SIGKILL);
        waitpid(busy, NULL, 0);
    }
    return passed;
}

typedef struct Worst {
    const Race *race;
    double ratio;
} Worst;

static bool run_row(const Race *race, Trial *trials, Worst *worst) {
    Problem problem = workload_pose(race->workload, race->n);
    bool passed = true;
    printf("| %-12s | %8s |", race->workload->name, size_label(race->n).text);
    for (int i = 0; i < CONDITION_COUNT; i++) {
        trials[i] = (Trial){race->workload, &problem, &CONDITIONS[i]};
        passed &= run_trial(&trials[i]);
        double ratio = passed ? trials[i].seconds / trials[0].seconds : 0;
        print_figure(i ? ratio : 1e6 * trials[0].seconds);
        worst[i] = ratio > worst[i].ratio ? (Worst){race, ratio} : worst[i];
    }
    printf("%s\n", passed ? "" : " FAILED");
    problem_free(&problem);
    return passed;
}

bool run_contention(const Race *races, int count) {
    printf("\n### Contention\n\nMean microseconds on one thread, and the other times over that, all on two cores.\n\n");
    print_columns("Workload", (const char *[]){"n", CONDITIONS[0].name, CONDITIONS[1].name, CONDITIONS[2].name,
                                               CONDITIONS[3].name, NULL});
    Trial *trials = memory_share(CONDITION_COUNT * sizeof *trials);
    Worst worst[CONDITION_COUNT] = {0};
    bool passed = true;
    for (int i = 0; i < count; i++)
        passed &= run_row(&races[i], trials, worst);
    printf("\n");
    for (int i = 1; i < CONDITION_COUNT && worst[i].race; i++)
        printf("- Worst for %s: **%.2f** (%s at %s).\n", CONDITIONS[i].name, worst[i].ratio,
               worst[i].race->workload->name, size_label(worst[i].race->n).text);
    return passed;
}
