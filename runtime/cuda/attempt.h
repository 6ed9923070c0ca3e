#ifndef PLICA_CUDA_ATTEMPT_H
#define PLICA_CUDA_ATTEMPT_H

#include "runtime/cuda/session.h"

enum { FIRST_HEAP_BYTES = 1 << 20 };

// One try at a launch.
typedef struct LaunchAttempt {
    Launch *launch;
    Call *call;
    DeviceLaunch *device; // whose base is `launch`
    Grid grid;
    int64_t threads; // of the main phase
    char *scratch;
    int64_t scratch_bytes;
    void *workspace; // for cuBLAS
} LaunchAttempt;

// Queues every phase, with scratch memory for them.
plica_status queue_with_scratch(LaunchAttempt *a);

// Queues one phase, which needs no scratch or has it already.
plica_status queue_phase(LaunchAttempt *a, Phase phase);

// ---- library_products.c ----

// Whether cuBLAS can still do the fold. That may depend on scalars that change without a new schedule.
bool suits_library(const Launch *launch);

plica_status queue_library_product(LaunchAttempt *a);

#endif
