#include "bench/subject.h"

#include "examples/require.h"

#include <err.h>
#include <stdlib.h>

Subject subject_compile(const char *path, const char *name, int threads) {
    setenv("PLICA_CACHE", "off", true);
    Subject subject = {0};
    plica_context *context = NULL;
    if (threads)
        require(plica_context_create(&(plica_options){.threads = threads}, &context));
    require(plica_compile_file(context, path, &subject.program));
    subject.function = plica_find(subject.program, name);
    require(subject.function ? PLICA_OK : PLICA_ERROR_ARGUMENT);
    plica_context_free(context);
    return subject;
}

void subject_call(void *subject) {
    const Subject *called = subject;
    Problem *problem = called->problem;
    require(
        plica_call(called->function, problem->inputs, problem->input_count, problem->results, problem->result_count));
}

void subject_check(const Subject *subject) {
    const char *mistake = problem_mistake(subject->problem, false);
    if (mistake)
        errx(EXIT_FAILURE, "Plica is wrong: %s", mistake);
}
