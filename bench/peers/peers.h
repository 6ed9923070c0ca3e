// The workloads as C. Each defines NAME_methods, the ways worth trying, which ends with a zeroed entry.
//
// This folder is compiled several times, with different flags. A peer's time is that of its fastest build and method.
#ifndef PLICA_BENCH_PEERS_H
#define PLICA_BENCH_PEERS_H

#include "bench/memory.h"
#include "bench/runtimes/parallel.h"

#include <math.h>

typedef enum MethodKind {
    ORDINARY,
    THREADED, // pointless on one thread
    BY_HAND,  // reshaped by hand around vector lanes or a fixed size; reported in a column of its own
} MethodKind;

typedef struct Method {
    const char *name;
    void (*run)(Problem *problem);
    MethodKind kind;
} Method;

// Starts the first member of a struct that one thread writes, to keep it off its neighbours' cache lines.
#define APART _Alignas(128)

static inline const void *input(const Problem *problem, int index) {
    return problem->inputs[index].data;
}

static inline void *result(const Problem *problem, int index) {
    return problem->results[index].data;
}

static inline int64_t length(const Problem *problem, int index) {
    return problem->inputs[index].shape[0];
}

static inline int64_t width(const Problem *problem, int index) {
    return problem->inputs[index].shape[1];
}

static inline float greatest_of(const float *x, int64_t begin, int64_t end) {
    float greatest = x[begin];
    for (int64_t i = begin; i < end; i++)
        greatest = fmaxf(greatest, x[i]);
    return greatest;
}

#endif
