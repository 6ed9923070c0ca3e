#include "bench/runtimes/parallel.h"

int part_count(void) {
    return 1;
}

void parallel_steps(Problem *problem, int steps, int64_t n, Body *body) {
    for (int step = 0; step < steps; step++)
        body(problem, (Range){0, n, 0, step});
}

void parallel_uneven(Problem *problem, int64_t n, int64_t grain, Body *body) {
    (void)grain;
    body(problem, (Range){0, n});
}

void parallel_scan(Problem *problem, int64_t n, const Scan *scan) {
    scan->write(problem, 0, n, scan->identity);
}
