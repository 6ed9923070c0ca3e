// Whole codes, each run through libplica_mpi and as hand-written C and MPI, with one thread on each rank.
#ifndef PLICA_BENCH_MPI_CODES_H
#define PLICA_BENCH_MPI_CODES_H

#include "plica_mpi.h"

typedef struct Code {
    const char *name;
    const char *path, *export;
    plica_part arg_parts[8], result_parts[4];

    // Makes this rank's data, about `scale` times the usual amount.
    void (*pose)(int scale);
    void (*in_plica)(plica_mpi_job *job);
    void (*by_hand)(void);

    // After one run of each: the relative difference between their results.
    double (*difference)(void);
    double tolerance;
} Code;

extern const Code CG, FT, LENNARD_JONES, WAVE;
extern int rank, ranks;

// These end the job after an error. The memory is zeroed, and lasts until the next code is posed.
void must(plica_status status);
void *allocate(int64_t count, size_t size);
#define NEW(type, count) ((type *)allocate(count, sizeof(type)))

// Where that rank's block begins, if the first ranks take a row more than the rest.
int64_t even_cut(int64_t rows, int of_rank);

// From 0 to 1, and the same on every rank.
double noise(int64_t index);

static inline int rank_or_none(int number) {
    return number >= 0 && number < ranks ? number : MPI_PROC_NULL;
}

#endif
