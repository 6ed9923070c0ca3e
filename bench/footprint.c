#include "bench/footprint.h"

#include "bench/subject.h"

#include <err.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

// Reads a line of /proc/self/status, such as "VmRSS: %lf".
static double status_bytes(const char *format) {
    FILE *file = fopen("/proc/self/status", "r");
    char line[256];
    double kibibytes = 0;
    while (file && fgets(line, sizeof line, file) && sscanf(line, format, &kibibytes) != 1) {
    }
    if (!file || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot read the process's status");
    return 1024 * kibibytes;
}

static void forget_peak(void) {
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (!file || fputs("5", file) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot reset the process's peak memory");
}

static Subject fresh_subject(const Workload *workload, Problem *problem) {
    Subject subject = subject_compile(workload->program, "main", plica_context_threads(NULL));
    subject.problem = problem;
    return subject;
}

// A first context brings the library's own pages in, and takes its pooled memory with it when it ends.
double measure_extra_bytes(const Workload *workload, Problem *problem) {
    problem_spoil_results(problem);
    Subject subject = fresh_subject(workload, problem);
    subject_call(&subject);
    plica_program_free(subject.program);
    subject = fresh_subject(workload, problem);
    plica_prepare(subject.function);
    malloc_trim(0);
    forget_peak();
    double before = status_bytes("VmRSS: %lf");
    subject_call(&subject);
    return status_bytes("VmHWM: %lf") - before;
}
