// Plica, as any caller would use it. The process ends on any error.
#ifndef PLICA_BENCH_SUBJECT_H
#define PLICA_BENCH_SUBJECT_H

#include "bench/problem.h"

typedef struct Subject {
    plica_program *program;
    const plica_function *function;
    Problem *problem;
} Subject;

// Compiles the function `name` from its source, never from a cache. With no `threads`, it has the default context.
Subject subject_compile(const char *path, const char *name, int threads);

// Runs a Subject on its problem.
void subject_call(void *subject);

// Ends the process unless the last call's results are right.
void subject_check(const Subject *subject);

#endif
