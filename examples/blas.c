// Power iteration, with BLAS for the matrix product and Plica for the rest.
//
//     cc examples/blas.c -lplica -lblas
#include "plica.h"

#include <cblas.h>
#include <limits.h>
#include <stdio.h>

static const char SOURCE[] = "extern fn gemv(a: f64[m, n], x: f64[n]) -> f64[m];\n"
                             "export fn largest_eigenvalue(a: f64[n, n]) -> f64 {\n"
                             "    var x = generate(n, |i| 1.0);\n"
                             "    for step in 0..100 {\n"
                             "        let y = gemv(a, x);\n"
                             "        x = y / sqrt(sum(y * y));\n"
                             "    }\n"
                             "    sum(x * gemv(a, x))\n"
                             "}\n";

// Plica has checked the shapes, packed the arguments and allocated the result.
static plica_status gemv(void *user, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)user, (void)arg_count, (void)result_count;
    int64_t m = args[0].shape[0], n = args[0].shape[1];
    if (m > INT_MAX || n > INT_MAX || n == 0)
        return PLICA_ERROR_SHAPE;
    cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)m, (int)n, 1, args[0].data, (int)n, args[1].data, 1, 0,
                results[0].data, 1);
    return PLICA_OK;
}

int main(void) {
    double a[] = {2, 1, 0, 1, 2, 1, 0, 1, 2}, eigenvalue = 0; // 2 + sqrt(2)
    plica_array argument = PLICA_ARRAY(a, 3, 3), result = PLICA_SCALAR(&eigenvalue);
    plica_program *program = NULL;
    bool failed = plica_bind(NULL, "gemv", gemv, NULL) || plica_compile(NULL, SOURCE, &program) ||
                  plica_call(plica_find(program, "largest_eigenvalue"), &argument, 1, &result, 1);
    if (failed)
        fprintf(stderr, "%s\n", plica_last_error());
    else
        printf("%.6f\n", eigenvalue);
    plica_program_free(program);
    return failed;
}
