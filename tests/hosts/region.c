// Calls from inside OpenMP's parallel regions, on Plica's threads and on OpenMP's own.
#include "tests/hosts/host.h"

static void nest(void *user, int count, plica_task *task, void *state) {
    (void)user;
#pragma omp parallel for
    for (int index = 0; index < count; index++)
        task(state, index);
}

static void call_in_region(const plica_host *host) {
    plica_context *context;
    plica_program *program;
    MUST(!plica_context_create(&(plica_options){.threads = 3, .host = host}, &context));
    MUST(!plica_compile(context, HALVES, &program));
#pragma omp parallel for num_threads(4)
    for (int call = 0; call < 40; call++)
        call_halves(plica_call, plica_find(program, "halves"));
    plica_program_free(program);
    plica_context_free(context);
}

// Prints the default number of threads, once OpenMP has had its chance to bind this one.
int main(void) {
    call_in_region(NULL);
    call_in_region(&(plica_host){.parallel_for = nest});
    printf("%d\n", plica_context_threads(NULL));
}
