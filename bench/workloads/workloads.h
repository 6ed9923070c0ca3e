// The workloads. Each makes its inputs, and works its answers out by plain serial C that no contestant shares.
#ifndef PLICA_BENCH_WORKLOADS_H
#define PLICA_BENCH_WORKLOADS_H

#include "bench/problem.h"

// The core is what the geometric mean is taken over.
typedef enum Group { CORE, APPLICATIONS } Group;

enum {
    STREAMS = 1, // once its arrays outgrow the caches, memory should be its limit
    BASIC = 2,   // one of the plain maps, folds and scans, which have a mean of their own
};

// clang-format off
//    name          group         traits           its program's folder
#define WORKLOADS(X)                                                   \
    X(copy,         CORE,         STREAMS | BASIC, "bench/programs")   \
    X(dot,          CORE,         STREAMS | BASIC, "bench/programs")   \
    X(stats,        CORE,         STREAMS,         "bench/programs")   \
    X(argmax,       CORE,         STREAMS | BASIC, "bench/programs")   \
    X(mss,          CORE,         STREAMS | BASIC, "bench/programs")   \
    X(rowsum,       CORE,         STREAMS,         "bench/programs")   \
    X(spmv,         CORE,         STREAMS,         "bench/programs")   \
    X(cumsum_i32,   CORE,         STREAMS | BASIC, "bench/programs")   \
    X(cumsum_f64,   CORE,         STREAMS | BASIC, "bench/programs")   \
    X(recurrence,   CORE,         STREAMS | BASIC, "bench/programs")   \
    X(filter,       CORE,         STREAMS,         "bench/programs")   \
    X(histogram,    CORE,         STREAMS,         "bench/programs")   \
    X(deposit,      CORE,         0,               "bench/programs")   \
    X(blackscholes, CORE,         BASIC,           "bench/programs")   \
    X(mandelbrot,   CORE,         BASIC,           "bench/programs")   \
    X(heat,         CORE,         0,               "bench/programs")   \
    X(nbody,        CORE,         0,               "examples")         \
    X(sort,         CORE,         0,               "bench/programs")   \
    X(kmeans,       APPLICATIONS, 0,               "examples")         \
    X(tridiagonal,  APPLICATIONS, 0,               "examples")         \
    X(softmax,      APPLICATIONS, 0,               "examples")         \
    X(bfs,          APPLICATIONS, 0,               "examples")         \
    X(cell_list,    APPLICATIONS, 0,               "examples")         \
    X(cg,           APPLICATIONS, 0,               "examples/cg")      \
    X(sod,          APPLICATIONS, 0,               "bench/programs")   \
    X(lattice,      APPLICATIONS, 0,               "bench/programs")   \
    X(plasma,       APPLICATIONS, 0,               "bench/programs")
// clang-format on

#define DECLARE_WORKLOAD(name, group, traits, folder) void pose_##name(Problem *problem, int64_t n);
WORKLOADS(DECLARE_WORKLOAD)

#define NUMBER_WORKLOAD(name, group, traits, folder) WORKLOAD_##name,
enum { WORKLOADS(NUMBER_WORKLOAD) WORKLOAD_COUNT };

typedef struct Workload {
    const char *name;
    Group group;
    int traits;
    const char *program; // a path from the repository's root
    void (*pose)(Problem *problem, int64_t n);
} Workload;

extern const Workload workloads[WORKLOAD_COUNT];

// The same problem every time for one `n`, which is at least 256. The caller frees it.
Problem workload_pose(const Workload *workload, int64_t n);

#endif
