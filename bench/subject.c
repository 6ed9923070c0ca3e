#include "bench/subject.h"

#include <err.h>
#include <stdlib.h>

static void require(bool succeeded) {
    if (!succeeded)
        errx(EXIT_FAILURE, "%s", plica_last_error());
}

Subject subject_compile(const char *path, const char *name, int threads) {
    setenv("PLICA_CACHE", "off", true);
    Subject subject = {0};
    plica_context *context = NULL;
    require(!threads || plica_context_create(&(plica_options){.threads = threads}, &context) == PLICA_OK);
    require(plica_compile_file(context, path, &subject.program) == PLICA_OK);
    subject.function = plica_find(subject.program, name);
    require(subject.function);
    plica_context_free(context);
    return subject;
}

void subject_call(void *subject) {
    const Subject *called = subject;
    Problem *problem = called->problem;
    require(plica_call(called->function, problem->inputs, problem->input_count, problem->results,
                       problem->result_count) == PLICA_OK);
}

void subject_check(const Subject *subject) {
    const char *mistake = problem_mistake(subject->problem, false);
    if (mistake)
        errx(EXIT_FAILURE, "Plica is wrong: %s", mistake);
}
