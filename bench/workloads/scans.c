// Workloads in which each element depends on all before it.
#include "bench/workloads/random.h"
#include "bench/workloads/workloads.h"

void pose_cumsum_i32(Problem *problem, int64_t n) {
    const int32_t *x = random_integers(INPUT(problem, int32_t, n), n, 0, 10);
    int32_t *totals = ANSWER(problem, int32_t, n), total = 0;
    for (int64_t i = 0; i < n; i++)
        totals[i] = total += x[i];
}

void pose_cumsum_f64(Problem *problem, int64_t n) {
    const double *x = uniform_doubles(problem, n);
    double *totals = ANSWER(problem, double, n);
    long double total = 0;
    for (int64_t i = 0; i < n; i++)
        totals[i] = (double)(total += x[i]);
    problem->tolerance = 1e-11;
}

void pose_recurrence(Problem *problem, int64_t n) {
    const float *a = uniform_floats(problem, n), *b = uniform_floats(problem, n);
    float *values = ANSWER(problem, float, n);
    double value = 0;
    for (int64_t i = 0; i < n; i++)
        values[i] = (float)(value = a[i] * value + b[i]);
    problem->tolerance = 2e-6;
}

void pose_filter(Problem *problem, int64_t n) {
    const float *x = uniform_floats(problem, n);
    float *kept = ANSWER(problem, float, n);
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++)
        if (x[i] > 0.5)
            kept[count++] = x[i];
    problem->answers[0].shape[0] = count;
}
