// Code that `plica build` has made ahead of time.
#ifndef PLICA_PLAN_VARIANT_H
#define PLICA_PLAN_VARIANT_H

#include "lib/plan/frame.h"

// A row of a built object's table of addresses. A GPU's has only the PTX, whose functions have PTX_NAMES.
typedef union Addresses {
    Code code;
    const char *ptx;
} Addresses;

#define PTX_NAMES ((const char *const[PHASE_COUNT]){"kernel", "kernel_reduce", "kernel_combine"})

typedef struct BuiltCode {
    int row;             // in that table
    unsigned phases;     // a bit for each function
    int64_t frame_bytes; // as jit_frame_bytes() gives
} BuiltCode;

typedef struct Variant {
    const Schedule *schedule;
    BuiltCode code;
} Variant;

typedef LIST(Variant) Variants;

#endif
