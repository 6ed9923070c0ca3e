// The memory that Plica needs for a call.
#ifndef PLICA_BENCH_FOOTPRINT_H
#define PLICA_BENCH_FOOTPRINT_H

#include "bench/workloads/workloads.h"

// How far the process's resident memory rises during a first call, with its arguments and results already in place.
double measure_extra_bytes(const Workload *workload, Problem *problem);

#endif
