// Repeatable random inputs.
#ifndef PLICA_BENCH_RANDOM_H
#define PLICA_BENCH_RANDOM_H

#include "bench/problem.h"

void random_restart(void);
uint64_t random_bits(void);

// In [0, 1).
double random_unit(void);

// In [low, high).
int64_t random_integer(int64_t low, int64_t high);

// These fill `values` from [low, high) and return it.
float *random_floats(float *values, int64_t count, float low, float high);
double *random_doubles(double *values, int64_t count, double low, double high);
int32_t *random_integers(int32_t *values, int64_t count, int64_t low, int64_t high);

// These add an input of `n` values from [0, 1).
float *uniform_floats(Problem *problem, int64_t n);
double *uniform_doubles(Problem *problem, int64_t n);

#endif
