#include "bench/runtimes/parallel.h"

#include <omp.h>

int part_count(void) {
    return (int)smaller(omp_get_max_threads(), MOST_PARTS);
}

// One region holds all the steps, so that each costs a barrier and not a fork and a join.
void parallel_steps(Problem *problem, int steps, int64_t n, Body *body) {
    int parts = part_count();
#pragma omp parallel num_threads(parts)
    for (int step = 0; step < steps; step++) {
        if (step > 0) {
#pragma omp barrier
        }
        body(problem, share_of(n, omp_get_thread_num(), parts, step));
    }
}

void parallel_uneven(Problem *problem, int64_t n, int64_t grain, Body *body) {
#pragma omp parallel for schedule(dynamic) if (n > grain)
    for (int64_t begin = 0; begin < n; begin += grain)
        body(problem, (Range){begin, smaller(begin + grain, n)});
}

// Cuts one more share than there are threads. The first is written while the middle ones are reduced, and the last is
// never reduced, which wins when reducing costs as much as writing.
void parallel_scan(Problem *problem, int64_t n, const Scan *scan) {
    int parts = part_count();
    Carry totals[MOST_PARTS];
#pragma omp parallel num_threads(parts)
    {
        int part = omp_get_thread_num();
        Range own = share_of(n, part, parts + 1, 0), next = share_of(n, part + 1, parts + 1, 1);
        totals[part] = part == 0 ? scan->write(problem, own.begin, own.end, scan->identity)
                                 : scan->reduce(problem, own.begin, own.end);
#pragma omp barrier
        Carry before = totals[0];
        for (int earlier = 1; earlier <= part; earlier++)
            before = scan->combine(before, totals[earlier]);
        scan->write(problem, next.begin, next.end, before);
    }
}
