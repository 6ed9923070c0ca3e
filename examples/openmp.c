// Runs Plica on OpenMP's threads, so that the two never compete for cores.
//
//     cc -fopenmp examples/openmp.c -lplica
#include "require.h"

#include <stdio.h>

// This is the whole adapter. Keeping the team's usual size spares OpenMP from resizing it.
static void on_openmp(void *user, int count, plica_task *task, void *state) {
    (void)user;
#pragma omp parallel for schedule(static, 1)
    for (int index = 0; index < count; index++)
        task(state, index);
}

enum { COUNT = 1 << 20, STEPS = 4 };
static double x[COUNT];

int main(void) {
    plica_context *context;
    plica_program *program;
    require(plica_context_create(&(plica_options){.host = &(plica_host){.parallel_for = on_openmp}}, &context));
    require(plica_compile(context, "export fn norm(x: f64[n]) -> f64 { sqrt(sum(x * x)) }", &program));

    for (int step = 1; step <= STEPS; step++) {
#pragma omp parallel for
        for (int i = 0; i < COUNT; i++)
            x[i] += 1;

        double norm = 0;
        plica_array argument = PLICA_ARRAY(x, COUNT), result = PLICA_SCALAR(&norm);
        require(plica_call(plica_find(program, "norm"), &argument, 1, &result, 1));
        printf("step %d: %g\n", step, norm);
    }
    plica_program_free(program);
    plica_context_free(context);
}
