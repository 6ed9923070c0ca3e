// Runs plans.
#ifndef PLICA_CALL_EXECUTABLE_H
#define PLICA_CALL_EXECUTABLE_H

#include "jit/jit.h"
#include "lib/plan/plan.h"
#include "lib/plan/target.h"
#include "runtime/memory/pool.h"
#include "runtime/sched/scheduler.h"

typedef struct Backend Backend;

// What the programs of a context share.
typedef struct Engine {
    const Backend *backend;
    Scheduler *scheduler;
    Pool *pool;
    Jit *jit;
    const Maths *maths;           // with the same bits as the JIT's kernels
    const Target *target;         // the instruction set of the CPU's kernels
    struct Tuning *tuning;        // the CPU's, which tests may change before the first call
    struct GpuTuning *gpu_tuning; // likewise
    bool traced;
    bool records;             // it is the start of a Recorder
    const Strategy *strategy; // for tests: how to run every permute that can be run so; NULL to choose
    Pool *device_pool;        // NULL unless plans run on a GPU
    void *stream;             // that GPU's
} Engine;

// A plan with its function table. Any number of threads may use one.
typedef struct Executable Executable;

// Returns NULL when out of memory.
Executable *executable_create(const Engine *engine, const Plan *plan);
void executable_destroy(Executable *executable);

typedef struct Request {
    const plica_array *args;
    int arg_count;
    plica_array *results;
    int result_count;
} Request;

// These do the work of plica_call(), plica_prepare() and plica_explain().
plica_status executable_call(Executable *executable, const Request *request);
plica_status executable_prepare(Executable *executable);
plica_status executable_list(Executable *executable, plica_listing listing, FILE *out);

#endif
