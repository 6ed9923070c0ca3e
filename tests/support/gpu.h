// The random programs that a GPU runs.
#ifndef PLICA_TESTS_GPU_H
#define PLICA_TESTS_GPU_H

#include "plica.h"

enum { DEFAULT_GPU_PROGRAMS = 300 };

// Gives the programs that `gpu` compiles next the switches and thresholds that go with the seed. Most seeds lower the
// thresholds, so that small arrays take the paths of large ones.
void vary_gpu(plica_context *gpu, int seed);

#endif
