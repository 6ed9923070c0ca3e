// The workloads. Each makes its inputs, and works its answers out by plain serial C that no contestant shares.
#ifndef PLICA_BENCH_WORKLOADS_H
#define PLICA_BENCH_WORKLOADS_H

#include "bench/problem.h"

// The core is what the geometric mean is taken over.
typedef enum Group { CORE, APPLICATIONS } Group;

// clang-format off
//    name          group         its program's folder
#define WORKLOADS(X)                                \
    X(copy,         CORE,         "bench/programs") \
    X(dot,          CORE,         "bench/programs") \
    X(stats,        CORE,         "bench/programs") \
    X(argmax,       CORE,         "bench/programs") \
    X(mss,          CORE,         "bench/programs") \
    X(rowsum,       CORE,         "bench/programs") \
    X(spmv,         CORE,         "bench/programs") \
    X(cumsum_i32,   CORE,         "bench/programs") \
    X(cumsum_f64,   CORE,         "bench/programs") \
    X(recurrence,   CORE,         "bench/programs") \
    X(filter,       CORE,         "bench/programs") \
    X(histogram,    CORE,         "bench/programs") \
    X(deposit,      CORE,         "bench/programs") \
    X(blackscholes, CORE,         "bench/programs") \
    X(mandelbrot,   CORE,         "bench/programs") \
    X(heat,         CORE,         "bench/programs") \
    X(nbody,        CORE,         "examples")       \
    X(sort,         CORE,         "bench/programs") \
    X(kmeans,       APPLICATIONS, "examples")       \
    X(tridiagonal,  APPLICATIONS, "examples")       \
    X(softmax,      APPLICATIONS, "examples")       \
    X(bfs,          APPLICATIONS, "examples")       \
    X(cell_list,    APPLICATIONS, "examples")
// clang-format on

#define DECLARE_WORKLOAD(name, group, folder) void pose_##name(Problem *problem, int64_t n);
WORKLOADS(DECLARE_WORKLOAD)

#define NUMBER_WORKLOAD(name, group, folder) WORKLOAD_##name,
enum { WORKLOADS(NUMBER_WORKLOAD) WORKLOAD_COUNT };

typedef struct Workload {
    const char *name;
    Group group;
    const char *program; // a path from the repository's root
    void (*pose)(Problem *problem, int64_t n);
} Workload;

extern const Workload workloads[WORKLOAD_COUNT];

// The same problem every time for one `n`, which is at least 256. The caller frees it.
Problem workload_pose(const Workload *workload, int64_t n);

#endif
