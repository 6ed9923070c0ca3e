#include "bench/runtimes/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_scan.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include <sched.h>

using Span = tbb::blocked_range<int64_t>;

// Gives each thread a core of its own, as OMP_PROC_BIND does for OpenMP.
struct Pinning : tbb::task_scheduler_observer {
    cpu_set_t allowed;

    Pinning() {
        sched_getaffinity(0, sizeof allowed, &allowed);
        observe(true);
    }

    void on_scheduler_entry(bool) override {
        cpu_set_t own;
        CPU_ZERO(&own);
        for (int core = 0, index = tbb::this_task_arena::current_thread_index(); core < CPU_SETSIZE; core++)
            if (CPU_ISSET(core, &allowed) && index-- == 0)
                CPU_SET(core, &own);
        sched_setaffinity(0, sizeof own, &own);
    }
};

int part_count(void) {
    static const int count = (int)smaller(tbb::this_task_arena::max_concurrency(), MOST_PARTS);
    static Pinning pinning;
    return count;
}

// The static partitioner gives a thread the same part each time, so that its cache stays warm.
void parallel_steps(Problem *problem, int steps, int64_t n, Body *body) {
    int parts = part_count();
    for (int step = 0; step < steps; step++)
        tbb::parallel_for(
            0, parts, [=](int part) { body(problem, share_of(n, part, parts, step)); }, tbb::static_partitioner());
}

void parallel_uneven(Problem *problem, int64_t n, int64_t grain, Body *body) {
    tbb::parallel_for(Span(0, n, grain), [=](const Span &span) { body(problem, {span.begin(), span.end(), 0, 0}); });
}

void parallel_scan(Problem *problem, int64_t n, const Scan *scan) {
    auto pass = [=](const Span &span, Carry before, bool is_final) {
        return is_final ? scan->write(problem, span.begin(), span.end(), before)
                        : scan->combine(before, scan->reduce(problem, span.begin(), span.end()));
    };
    tbb::parallel_scan(Span(0, n, 4096), scan->identity, pass, scan->combine);
}
