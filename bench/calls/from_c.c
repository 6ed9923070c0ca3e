// A dot product through plica_call(). Reads a length, calls per batch and batches; prints seconds and the total.
#include "bench/clock.h"

#include <err.h>
#include <math.h>
#include <plica.h>
#include <stdio.h>
#include <stdlib.h>

static double *twos(int length) {
    double *array = malloc(sizeof(double) * length);
    if (!array)
        err(EXIT_FAILURE, "malloc");
    for (int at = 0; at < length; at++)
        array[at] = 2;
    return array;
}

// The views are made for each call, as the other languages must.
static double time_batch(const plica_function *dot, const double *x, const double *y, int length, int calls,
                         double *total) {
    double start = now();
    for (int call = 0; call < calls; call++) {
        plica_array args[] = {PLICA_ARRAY(x, length), PLICA_ARRAY(y, length)}, result = PLICA_SCALAR(total);
        if (plica_call(dot, args, 2, &result, 1))
            errx(EXIT_FAILURE, "%s", plica_last_error());
    }
    return (now() - start) / calls;
}

int main(void) {
    int length, calls, batches;
    plica_program *program;
    if (scanf("%d %d %d", &length, &calls, &batches) != 3)
        errx(EXIT_FAILURE, "expected three numbers");
    if (plica_compile_file(NULL, "bench/programs/dot.plica", &program))
        errx(EXIT_FAILURE, "%s", plica_last_error());
    double *x = twos(length), *y = twos(length), total = 0, best = INFINITY;
    while (batches--)
        best = fmin(best, time_batch(plica_find(program, "main"), x, y, length, calls, &total));
    printf("%g %.17g\n", best, total);
    plica_program_free(program);
    free(x);
    free(y);
}
