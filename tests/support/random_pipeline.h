// Random chains of kernels that each read the ones before near their own rows, on arrays large enough to run in strips.
#ifndef PLICA_TESTS_RANDOM_PIPELINE_H
#define PLICA_TESTS_RANDOM_PIPELINE_H

#include "tests/support/fenced.h"

typedef struct RandomPipeline {
    const char *text;
    bool rounds; // its last result is a float sum, whose bits only have to be the same on any number of threads
    bool can_fail;
} RandomPipeline;

// Adds the arguments to `args`. The last is an i64: the row in which the program fails, if it can, or -1.
RandomPipeline random_pipeline(uint64_t seed, Fenced *args);

#endif
